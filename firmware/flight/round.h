/* The part of a tick that belongs to the modes and the supervisor. */
#ifndef TC_FLIGHT_ROUND_H
#define TC_FLIGHT_ROUND_H

#include "flight/flight.h"

/* Every tick outside the rig's mode, armed or not. It may arm or disarm the vehicle, and it leaves
 * this tick's setpoint. */
void tc_round_step(tc_flight *flight, const tc_flight_input *input);

#endif
