/* Turns motor commands into pulse widths on the MAIN or the AUX pins, or into DShot on AUX. */
#ifndef TC_AUTOPILOT_HARDWARE_OUTPUTS_H
#define TC_AUTOPILOT_HARDWARE_OUTPUTS_H

#include "autopilot/autopilot.h"
#include "autopilot/hardware/dshot_escs.h"
#include "drivers/io.h"
#include "drivers/wiring.h"

/* Parameters, as integers. They are not read again while a motor may be turning, nor in HIL. */
typedef struct {
    int32_t rotors;
    int32_t on_aux;     /* PWM_PORT: the motors are on AUX, and not on MAIN */
    int32_t has_switch; /* SAFETY_SWITCH */
    int32_t disarmed;   /* us: the width that stops a motor */
    int32_t min, max;   /* us: the widths for commands of 0 and 1 */
    bool idle_is_known; /* PWM_MIN has been set */
    int32_t protocol;   /* a TC_ESC_PROTOCOL_ */
    int32_t poles;      /* ESC_POLES */
    int32_t idle;       /* TC_Q_UNIT: ESC_IDLE */
} tc_output_settings;

typedef struct {
    tc_output_settings settings;
    uint16_t aux[TC_MAX_ROTORS]; /* us, as last written */
    tc_io_outputs main;          /* for the IO coprocessor's driver */
    uint8_t settling;            /* ms until every pin is sure to be back at rest */
    bool has_sent;               /* anything on AUX, since start-up */
    int32_t protocol;        /* the one that has the pins, which follows the settings' at rest */
    uint16_t change_over_ms; /* for which the pins are yet to stay silent */
    tc_dshot_escs dshot;
} tc_outputs;

/* Writes the AUX pins, and leaves the MAIN pins' widths in `main` and each motor's in the
 * autopilot's status. A pin with no motor on it has no pulses, and in HIL none has. */
void tc_outputs_update(tc_outputs *outputs, tc_autopilot *autopilot, const tc_wiring *wiring);

/* Why the pins cannot drive the motors as the settings ask, or NULL. */
const char *tc_outputs_fault(const tc_outputs *outputs, const tc_wiring *wiring);

/* Why a motor might stand still if the vehicle were armed now, or NULL. */
const char *tc_outputs_unready(const tc_outputs *outputs);

#endif
