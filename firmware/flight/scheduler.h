/* Runs guidance and the supervisor. Their slow work is spread over a cycle of TC_CYCLE_TICKS ticks,
 * so that no tick is much longer than another. The table in scheduler.c is the schedule. */
#ifndef TC_FLIGHT_SCHEDULER_H
#define TC_FLIGHT_SCHEDULER_H

#include "flight/flight.h"

/* Every tick outside the rig's mode, armed or not. It may change the mode, arm or disarm, and it
 * leaves this tick's setpoint. */
void tc_scheduler_step(tc_flight *flight, const tc_flight_input *input);

/* The rig has no guidance or failsafes. With WATCH_RIG, call this in each of its armed ticks. */
void tc_scheduler_monitor_rig(tc_flight *flight);

#endif
