/* An analogue power module. */
#ifndef TC_DRIVERS_BATTERY_H
#define TC_DRIVERS_BATTERY_H

#include "drivers/port.h"
#include "math/real.h"
#include "tables/records.h"

/* Volts or amperes per volt, Q16. */
#define TC_SCALE(thousandths) TC_RATIO(thousandths, 1000, 16)

typedef struct {
    tc_adc_input voltage, current;
    int32_t volt_scale, amp_scale; /* of the board's usual module */
} tc_battery_wiring;

typedef struct {
    bool converting, on_current;
    int32_t voltage; /* V, Q20 */
} tc_battery;

/* Collects one conversion and starts the next. Every second call gives a sample. */
void tc_battery_step(tc_battery *battery, const tc_battery_wiring *wiring,
                     const uint32_t *parameters, tc_flight_input *input);

#endif
