/* The table of flight modes. docs/reference/modes.md describes each. */
#ifndef TC_FLIGHT_MODES_MODES_H
#define TC_FLIGHT_MODES_MODES_H

#include "math/fixed.h"
#include "tables/records.h"

typedef struct {
    int32_t needs; /* the TC_ALARM_ conditions under which it cannot be flown */
    int32_t
        fallback;   /* the mode to try instead, when a failsafe wants this one and cannot fly it */
    int32_t action; /* the TC_ACTION_ that the navigator starts with, or 0 for none */
    const char *announcement; /* the event that tells the operator of it */
} tc_mode_row;

/* The failsafes that land a vehicle which cannot fly on. No stick overrules them. */
#define TC_EMERGENCIES                                                                             \
    (TC_ALARM_IMU_FAULTY | TC_ALARM_MOTOR_DEAD | TC_ALARM_THRUST_SHORT | TC_ALARM_NO_LAW |         \
     TC_ALARM_BATTERY_EMPTY | TC_ALARM_HARDWARE | TC_ALARM_LOOP_OVERRUN | TC_ALARM_NO_CLIMB)

extern const tc_mode_row tc_mode_table[TC_MODE_COUNT];

TC_INLINE bool tc_mode_uses_sticks(int32_t mode) {
    return mode >= TC_MODE_STABILIZED && mode <= TC_MODE_POSITION;
}

/* Whether the mode leaves the ground by itself. */
TC_INLINE bool tc_mode_departs(int32_t mode) {
    return mode == TC_MODE_TAKEOFF || mode == TC_MODE_MISSION;
}

/* The TC_ALARM_ conditions under which a mode cannot be flown. `direct_offboard` says that the
 * offboard stream gives attitudes or body rates, which need neither a position nor a height. */
TC_INLINE int32_t tc_mode_needs(int32_t mode, bool direct_offboard) {
    return mode == TC_MODE_OFFBOARD && direct_offboard ? TC_ALARM_SETPOINTS_LOST
                                                       : tc_mode_table[mode].needs;
}

/* The mode itself if `conditions` allow it, or else the first of its fallbacks that they allow. */
int32_t tc_mode_or_fallback(int32_t mode, int32_t conditions, bool direct_offboard);

#endif
