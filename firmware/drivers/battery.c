#include "drivers/battery.h"

#include "tables/parameters.h"

static int32_t measure(uint16_t share, uint32_t parameter, int32_t usual) {
    int32_t scale = 0;
    (void)tc_real32_to_fixed(parameter, 16, &scale);
    const int32_t volts = tc_round(tc_wide(share, TC_RATIO(33, 10, 20)), 16);
    return tc_round(tc_wide(volts, scale != 0 ? scale : usual), 16);
}

void tc_battery_step(tc_battery *battery, const tc_battery_wiring *wiring,
                     const uint32_t *parameters, tc_flight_input *input) {
    uint16_t share = 0;
    if (battery->converting) {
        if (!tc_port_adc_result(&share)) {
            return;
        }
        if (battery->on_current) {
            input->battery_voltage = battery->voltage;
            input->battery_current =
                measure(share, parameters[TC_BAT_AMP_SCALE], wiring->amp_scale);
            input->fresh |= TC_FRESH_BATTERY;
        } else {
            battery->voltage = measure(share, parameters[TC_BAT_VOLT_SCALE], wiring->volt_scale);
        }
        battery->on_current = !battery->on_current;
    }
    battery->converting =
        tc_port_adc_start(battery->on_current ? wiring->current : wiring->voltage);
}
