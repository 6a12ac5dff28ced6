/* The settings of the modes and the supervisor.
 *
 * Their slow work is spread over a round of ticks, one slot a tick, and their clocks count rounds.
 * Times are s Q16, lengths m Q16 and speeds m/s Q22. */
#ifndef TC_FLIGHT_MODES_LIMITS_H
#define TC_FLIGHT_MODES_LIMITS_H

#include "laws/setup.h"

enum { TC_ROUND_TICKS = 8, TC_LIMITS_STEPS = 3 };

#define TC_CLOCK_MS(count) TC_RATIO(count, 1000, 16)
#define TC_MILLIMETRES(count) TC_RATIO(count, 1000, 16)
#define TC_MILLIMETRES_A_SECOND(count) TC_RATIO(count, 1000, 22)
/* Where a clock stops, and the time of a limit that is switched off. */
#define TC_LONG_AGO TC_ONE(30)
#define TC_NEVER INT32_MAX
/* No place is further from the origin on any axis. */
#define TC_WORLD_EDGE (30000 * TC_ONE(16))

typedef struct {
    int32_t period; /* s Q32, of a tick */
    int32_t round_time;
    int32_t support_share; /* Q31, a tick */

    int32_t speed, speed_max, climb, sink, land_speed;
    int32_t acceleration; /* m/s^2 Q22 */
    int32_t braking;      /* s^2/m Q24: half its inverse */
    int32_t jerk;         /* m/s^3 Q18 */
    int32_t turn_rate;    /* rad/s Q25 */
    int32_t agility;      /* 1/s Q24: the acceleration that an error of velocity asks for */
    int32_t closing;      /* 1/s Q24: the speed that an error of position asks for */
    int32_t knee;         /* nearer than this, the speed of an approach falls with the distance */
    int32_t radius, takeoff_height, return_height;
    int32_t offboard_tilt, stick_tilt; /* Q30: the sine of half the angle */
    int32_t mode_channel, kill_channel;

    int32_t cells;
    int32_t cell_low, cell_empty; /* V Q20 */
    int32_t fence_radius, fence_height, fence_depth;
    int32_t link_time, idle_time, sticks_time, offboard_time;
} tc_limits;

/* Call with each step from 0 to TC_LIMITS_STEPS - 1. They need no airframe. */
void tc_limits_configure(tc_limits *limits, tc_setup *setup, int step);

/* The sine of half the angle that a parameter holds, Q30. */
int32_t tc_half_sine(tc_setup *setup, int index);

/* A clock, one round later. */
TC_INLINE int32_t tc_older(int32_t clock, const tc_limits *limits) {
    return tc_min(clock + limits->round_time, TC_LONG_AGO);
}

#endif
