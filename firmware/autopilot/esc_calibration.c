#include "autopilot/esc_calibration.h"

#include "math/constants.h"

#include <stddef.h>

/* A flat battery of two cells has more than the first, and no ESC runs on the second. */
#define PRESENT TC_WHOLE(5, TC_Q_VOLTAGE)
#define ABSENT TC_WHOLE(2, TC_Q_VOLTAGE)

#define OWNER_TIMEOUT_MS INT32_C(60000)
enum {
    /* An ESC that has had power for a while is armed, and starts its motor well within this. */
    TRY_MS = 3000,
    DRAIN_MS = 3000,
    PLUG_IN_TIMEOUT_MS = 30000,
    /* BLHeli_S needs about 2 s for each end. Others open a menu after some 7 s of full throttle. */
    HIGH_MS = 5000,
    LOW_MS = 5000,
    UNASKED_TIMEOUT_MS = 1000,
    UNSENSED_TIMEOUT_MS = 100
};

static void enter(tc_esc_calibration *calibration, int32_t stage) {
    calibration->stage = stage;
    calibration->stage_ms = 0;
}

const char *tc_esc_calibration_start(tc_esc_calibration *calibration,
                                     const tc_flight_input *input) {
    /* A sender that misses the answer asks again. */
    if (tc_esc_calibration_is_on(calibration) && calibration->stage != TC_TERCEL_ESC_STAGE_UNPLUG) {
        return "one is under way";
    }
    if (input->battery_voltage < PRESENT) {
        return "it must measure the battery first";
    }
    *calibration = (tc_esc_calibration){.stage = TC_TERCEL_ESC_STAGE_UNPLUG};
    return NULL;
}

const char *tc_esc_calibration_continue(tc_esc_calibration *calibration) {
    calibration->unasked_ms = 0;
    return calibration->failure;
}

const char *tc_esc_calibration_confirm(tc_esc_calibration *calibration) {
    if (calibration->stage == TC_TERCEL_ESC_STAGE_ASK) {
        enter(calibration, TC_TERCEL_ESC_STAGE_DRAIN);
    }
    const char *failure = tc_esc_calibration_continue(calibration);
    return failure != NULL || calibration->stage == TC_TERCEL_ESC_STAGE_DRAIN
               ? failure
               : "the motors have not been tried";
}

/* An ESC that has seen full throttle takes the next width for its low end, so that must be the
 * resting one, and not a motor test's or the idle. */
void tc_esc_calibration_abort(tc_esc_calibration *calibration, const char *reason) {
    if (tc_esc_calibration_is_on(calibration) && calibration->stage != TC_TERCEL_ESC_STAGE_LOW) {
        calibration->failure = reason;
        enter(calibration, tc_esc_calibration_is_high(calibration) ? TC_TERCEL_ESC_STAGE_LOW
                                                                   : TC_TERCEL_ESC_STAGE_OFF);
    }
}

/* The stages between the unplugging and full throttle. It returns what advance() does. */
static const char *prove_no_power(tc_esc_calibration *calibration, int32_t voltage) {
    const int32_t elapsed = calibration->stage_ms;
    const bool drained = calibration->stage == TC_TERCEL_ESC_STAGE_DRAIN && elapsed > DRAIN_MS;
    if (voltage >= (drained ? ABSENT : PRESENT)) {
        return "the battery came back too soon";
    }
    if (drained) {
        enter(calibration, TC_TERCEL_ESC_STAGE_PLUG_IN);
    } else if (calibration->stage == TC_TERCEL_ESC_STAGE_TRY && elapsed > TRY_MS) {
        enter(calibration, TC_TERCEL_ESC_STAGE_ASK);
    } else if (calibration->stage == TC_TERCEL_ESC_STAGE_ASK) {
        calibration->unasked_ms = 0; /* The sender is waiting for its owner, and the pins rest. */
    }
    return elapsed > OWNER_TIMEOUT_MS ? "nobody said that no motor turned" : NULL;
}

/* Moves on when a stage is complete. Returns why it cannot be completed, or NULL. */
static const char *advance(tc_esc_calibration *calibration, int32_t voltage) {
    const int32_t elapsed = calibration->stage_ms;
    switch (calibration->stage) {
    case TC_TERCEL_ESC_STAGE_UNPLUG:
        if (voltage < ABSENT) {
            enter(calibration, TC_TERCEL_ESC_STAGE_TRY);
        }
        return elapsed > OWNER_TIMEOUT_MS ? "the battery was not unplugged" : NULL;
    case TC_TERCEL_ESC_STAGE_TRY:
    case TC_TERCEL_ESC_STAGE_ASK:
    case TC_TERCEL_ESC_STAGE_DRAIN:
        return prove_no_power(calibration, voltage);
    case TC_TERCEL_ESC_STAGE_PLUG_IN:
        if (voltage >= PRESENT) {
            enter(calibration, TC_TERCEL_ESC_STAGE_HIGH);
        }
        return elapsed > PLUG_IN_TIMEOUT_MS ? "the battery was not plugged in" : NULL;
    default:
        if (elapsed > HIGH_MS) {
            enter(calibration, TC_TERCEL_ESC_STAGE_LOW);
        }
        return voltage < ABSENT ? "the battery was unplugged again" : NULL;
    }
}

void tc_esc_calibration_step(tc_esc_calibration *calibration, const tc_flight_input *input,
                             const char *inhibit) {
    calibration->stage_ms++;
    if (calibration->stage == TC_TERCEL_ESC_STAGE_LOW) {
        if (calibration->stage_ms > LOW_MS) {
            enter(calibration, TC_TERCEL_ESC_STAGE_OFF);
        }
        return;
    }
    if ((input->fresh & TC_FRESH_BATTERY) != 0) {
        calibration->unsensed_ms = 0;
    }
    const char *reason = inhibit;
    if (++calibration->unasked_ms > UNASKED_TIMEOUT_MS) {
        reason = "the link was lost";
    } else if (++calibration->unsensed_ms > UNSENSED_TIMEOUT_MS) {
        reason = "the battery is not measured";
    } else if (reason == NULL) {
        reason = advance(calibration, input->battery_voltage);
    }
    if (reason != NULL) {
        tc_esc_calibration_abort(calibration, reason);
    }
}
