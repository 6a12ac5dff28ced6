/* Turns motor commands into pulse widths, on the MAIN or the AUX pins. */
#ifndef TC_AUTOPILOT_HARDWARE_OUTPUTS_H
#define TC_AUTOPILOT_HARDWARE_OUTPUTS_H

#include "autopilot/autopilot.h"
#include "drivers/io.h"

typedef struct {
    int32_t rotors, on_aux, has_switch;
    int32_t disarmed, least, most; /* us */
} tc_output_settings;

typedef struct {
    tc_output_settings settings;
    uint16_t aux[TC_MAX_ROTORS]; /* as last written */
    tc_io_orders main;
    uint8_t settling; /* ms until every pin is sure to be back at rest */
} tc_outputs;

/* Writes the AUX pins, and leaves the MAIN pins' orders in `main` and each motor's width in the
 * autopilot's `hardware`. A pin with no motor on it has no pulses, and in HIL none has. */
void tc_outputs_update(tc_outputs *outputs, tc_autopilot *autopilot);

#endif
