#include "flight/supervisor/gauge.h"

#include "math/filter.h"
#include "tables/records.h"

#include <stddef.h>

#define HIGHEST (100 * TC_ONE(20))
/* Below this the board is running from USB, or has no sensor. */
#define PRESENT TC_RATIO(25, 10, 20)
#define FULL_CELL TC_RATIO(42, 10, 20)
#define OVERFULL_CELL TC_RATIO(445, 100, 20)
/* What a cell must have in hand at rest, as it sags under load. */
#define RESERVE TC_RATIO(15, 100, 20)

void tc_gauge_take(tc_gauge *battery, int32_t voltage) {
    battery->reading = tc_clamp(voltage, 0, HIGHEST);
    if (!battery->measured) {
        battery->voltage = battery->reading;
    }
    battery->measured = true;
}

void tc_gauge_step(tc_gauge *battery, bool armed, const tc_limits *limits) {
    battery->voltage = armed ? tc_lag(battery->voltage, battery->reading, limits->round_time << 14)
                             : battery->reading;
    battery->alarms = armed ? battery->alarms : 0;
    battery->percent = -1;
    if (!battery->measured || limits->cells <= 0) {
        return;
    }
    const int32_t cell = battery->voltage / limits->cells;
    const int32_t step = tc_max((FULL_CELL - limits->cell_empty) / 100, 1);
    battery->percent = tc_clamp((cell - limits->cell_empty) / step, 0, 100);
    battery->alarms |= (cell < limits->cell_low ? TC_ALARM_BATTERY_LOW : 0) |
                       (cell < limits->cell_empty ? TC_ALARM_BATTERY_EMPTY : 0);
}

/* The cells are never guessed: a flat pack has the voltage of a full one with a cell fewer. Every
 * board reports a voltage, so only a simulated vehicle has none. */
const char *tc_gauge_objection(const tc_gauge *battery, const tc_limits *limits) {
    if (!battery->measured || limits->cells < 0) {
        return NULL;
    }
    if (limits->cells == 0) {
        return battery->reading > PRESENT ? "set BAT_CELLS for this battery"
                                          : "no battery reading: see BAT_CELLS";
    }
    if (battery->reading <= PRESENT) {
        return "no battery is connected";
    }
    if (battery->reading > limits->cells * OVERFULL_CELL) {
        return "the battery has more than BAT_CELLS";
    }
    const int32_t least = tc_max(limits->cell_low, limits->cell_empty) + RESERVE;
    return battery->reading < limits->cells * least ? "the battery is low" : NULL;
}
