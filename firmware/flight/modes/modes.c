#include "flight/modes/modes.h"

/* Each need is the condition that says that it is missing. */
enum {
    STICKS = TC_ALARM_STICKS_LOST,
    HEIGHT = TC_ALARM_HEIGHT_LOST,
    POSITION = TC_ALARM_POSITION_LOST | HEIGHT,
    HOME = TC_ALARM_NO_HOME,
    STREAM = TC_ALARM_SETPOINTS_LOST
};

/* Every chain of fallbacks ends in descend, which needs nothing. */
const tc_mode_row tc_mode_table[TC_MODE_COUNT] = {
    [TC_MODE_STABILIZED] = {STICKS, TC_MODE_RETURN, 0, "Mode: stabilized"},
    [TC_MODE_ALTITUDE] = {STICKS | HEIGHT, TC_MODE_STABILIZED, 0, "Mode: altitude"},
    [TC_MODE_POSITION] = {STICKS | POSITION, TC_MODE_ALTITUDE, 0, "Mode: position"},
    [TC_MODE_HOLD] = {POSITION, TC_MODE_LAND, 0, "Mode: hold"},
    [TC_MODE_TAKEOFF] = {POSITION, TC_MODE_LAND, TC_ACTION_TAKEOFF, "Mode: take-off"},
    [TC_MODE_LAND] = {POSITION, TC_MODE_DESCEND, TC_ACTION_LAND, "Mode: land"},
    [TC_MODE_RETURN] = {POSITION | HOME, TC_MODE_LAND, TC_ACTION_RETURN, "Mode: return"},
    [TC_MODE_MISSION] = {POSITION, TC_MODE_LAND, 0, "Mode: mission"},
    [TC_MODE_OFFBOARD] = {POSITION | STREAM, TC_MODE_HOLD, 0, "Mode: offboard"},
    [TC_MODE_DESCEND] = {0, TC_MODE_DESCEND, 0, "Mode: descend"},
};

int32_t tc_mode_or_fallback(int32_t mode, int32_t conditions, bool direct_offboard) {
    while ((tc_mode_needs(mode, direct_offboard) & conditions) != 0) {
        mode = tc_mode_table[mode].fallback;
    }
    return mode;
}
