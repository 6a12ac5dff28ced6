#include "drivers/battery.h"

#include "tables/parameters.h"

enum {
    Q_ADC = 16, /* a conversion, as a fraction of the reference */
    REFERENCE = TC_MILLI(3300, TC_Q_VOLTAGE)
};
_Static_assert(TC_Q_VOLTAGE == TC_Q_CURRENT, "measure() gives either");

/* Volts or amperes. The scale is the REAL32 `parameter`, or the board's if that is 0. */
static int32_t measure(uint16_t conversion, uint32_t parameter, int32_t board_scale) {
    int32_t scale = 0;
    (void)tc_real32_to_fixed(parameter, TC_Q_BATTERY_SCALE, &scale);
    const int32_t volts = tc_round(tc_wide(conversion, REFERENCE), Q_ADC);
    return tc_round(tc_wide(volts, scale != 0 ? scale : board_scale), TC_Q_BATTERY_SCALE);
}

void tc_battery_step(tc_battery *battery, const tc_battery_wiring *wiring,
                     const uint32_t *parameters, tc_flight_input *input) {
    uint16_t conversion = 0;
    if (battery->converting) {
        if (!tc_port_adc_result(&conversion)) {
            return;
        }
        if (battery->on_current) {
            input->battery_voltage = battery->voltage;
            input->battery_current =
                measure(conversion, parameters[TC_BAT_AMP_SCALE], wiring->amp_scale);
            input->fresh |= TC_FRESH_BATTERY;
        } else {
            battery->voltage =
                measure(conversion, parameters[TC_BAT_VOLT_SCALE], wiring->volt_scale);
        }
        battery->on_current = !battery->on_current;
    }
    battery->converting =
        tc_port_adc_start(battery->on_current ? wiring->current : wiring->voltage);
}
