/* An analogue power module. */
#ifndef TC_DRIVERS_BATTERY_H
#define TC_DRIVERS_BATTERY_H

#include "drivers/port.h"
#include "math/real.h"
#include "tables/records.h"

/* Volts or amperes of the battery, per volt at the ADC's pin. */
enum { TC_Q_BATTERY_SCALE = 16 };
#define TC_SCALE(thousandths) TC_MILLI(thousandths, TC_Q_BATTERY_SCALE)

typedef struct {
    tc_adc_input voltage, current;
    int32_t volt_scale, amp_scale; /* TC_Q_BATTERY_SCALE, of the board's usual module */
} tc_battery_wiring;

typedef struct {
    bool converting; /* the ADC has been started */
    bool on_current; /* on the current's pin, and not the voltage's */
    int32_t voltage; /* TC_Q_VOLTAGE: kept until the current that goes with it is known */
} tc_battery;

/* Collects one conversion and starts the next. Every second call gives a sample. */
void tc_battery_step(tc_battery *battery, const tc_battery_wiring *wiring,
                     const uint32_t *parameters, tc_flight_input *input);

#endif
