/* Teaches PWM speed controllers (ESCs) their end points. One that powers up with full throttle on
 * its pin stores that width, and then the low one that follows. One that has power already would
 * run its motor at full speed instead, so full throttle is sent only while the board can tell that
 * the ESCs had none:
 *
 *   - the battery must be measured first, and then be seen to go. A board with no power module
 *     also reads 0 V, so a low reading alone proves nothing;
 *   - so does a module whose lead was pulled, and no module sees a second battery. So the motors
 *     are tried gently, and the owner must say that none turned;
 *   - the pulses then stop, while the ESCs' capacitors empty. Most ESCs disarm without them;
 *   - the sender must keep asking, every stage has a time limit, and no stage leads back;
 *   - nothing is stored, so a reboot cannot resume it. */
#ifndef TC_AUTOPILOT_ESC_CALIBRATION_H
#define TC_AUTOPILOT_ESC_CALIBRATION_H

#include "tables/mavlink.h"
#include "tables/records.h"

typedef struct {
    int32_t stage;       /* a TC_TERCEL_ESC_STAGE_ */
    int32_t stage_ms;    /* since it began */
    int16_t unasked_ms;  /* since the sender last asked */
    int16_t unsensed_ms; /* since the last sample of the battery */
    const char *failure; /* why the last calibration ended early, or NULL */
} tc_esc_calibration;

/* Each of these three returns NULL, or why it is refused. `input` is that of the last tick. */
const char *tc_esc_calibration_start(tc_esc_calibration *calibration, const tc_flight_input *input);
const char *tc_esc_calibration_continue(tc_esc_calibration *calibration);
const char *tc_esc_calibration_confirm(tc_esc_calibration *calibration);

/* Takes full throttle off the pins at once, if a calibration is under way. */
void tc_esc_calibration_abort(tc_esc_calibration *calibration, const char *reason);

/* Call every millisecond while it is on. `inhibit` is why no motor may be driven, or NULL. */
void tc_esc_calibration_step(tc_esc_calibration *calibration, const tc_flight_input *input,
                             const char *inhibit);

static inline bool tc_esc_calibration_is_on(const tc_esc_calibration *calibration) {
    return calibration->stage != TC_TERCEL_ESC_STAGE_OFF;
}

static inline bool tc_esc_calibration_is_high(const tc_esc_calibration *calibration) {
    return calibration->stage == TC_TERCEL_ESC_STAGE_PLUG_IN ||
           calibration->stage == TC_TERCEL_ESC_STAGE_HIGH;
}

#endif
