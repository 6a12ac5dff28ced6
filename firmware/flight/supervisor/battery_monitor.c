#include "flight/supervisor/battery_monitor.h"

#include "math/filter.h"
#include "tables/records.h"

#include <stddef.h>

/* Below this the board is running from USB, or has no sensor. */
#define MIN_BATTERY TC_MILLI(2500, TC_Q_VOLTAGE)
#define FULL_CELL TC_MILLI(4200, TC_Q_VOLTAGE)
#define MAX_CELL TC_MILLI(4450, TC_Q_VOLTAGE)
/* A cell sags under load, so to arm it must be this far above the failsafe's threshold. */
#define SAG_MARGIN TC_MILLI(150, TC_Q_VOLTAGE)

void tc_battery_monitor_update(tc_battery_monitor *battery, bool armed, const tc_limits *limits) {
    if (armed) {
        const int32_t two_second_share =
            limits->cycle_time * TC_RATIO(1, 2, TC_Q_SHARE - TC_Q_TIME);
        battery->voltage = tc_lag(battery->voltage, battery->reading, two_second_share);
    } else {
        battery->voltage = battery->reading;
        battery->alarms = 0;
    }
    if (!battery->measured || limits->cells <= 0) {
        battery->percent = TC_CHARGE_UNKNOWN;
        return;
    }
    const int32_t cell = battery->voltage / limits->cells;
    const int32_t one_percent = tc_max((FULL_CELL - limits->cell_empty) / 100, 1);
    battery->percent = tc_clamp((cell - limits->cell_empty) / one_percent, 0, 100);
    battery->alarms |= (cell < limits->cell_low ? TC_ALARM_BATTERY_LOW : 0) |
                       (cell < limits->cell_empty ? TC_ALARM_BATTERY_EMPTY : 0);
}

/* The cells are never guessed: a flat pack has the voltage of a full one with a cell fewer. Every
 * board reports a voltage, so only a simulated vehicle has none. */
const char *tc_battery_monitor_refusal(const tc_battery_monitor *battery, const tc_limits *limits) {
    if (!battery->measured || limits->cells < 0) {
        return NULL;
    }
    if (limits->cells == 0) {
        return battery->reading > MIN_BATTERY ? "set BAT_CELLS for this battery"
                                              : "no battery reading: see BAT_CELLS";
    }
    if (battery->reading <= MIN_BATTERY) {
        return "no battery is connected";
    }
    if (battery->reading > limits->cells * MAX_CELL) {
        return "the battery has more than BAT_CELLS";
    }
    const int32_t min_cell = tc_max(limits->cell_low, limits->cell_empty) + SAG_MARGIN;
    return battery->reading < limits->cells * min_cell ? "the battery is low" : NULL;
}
