/* Watches the attitude law from outside, by what the vehicle does and the torque that it is given.
 */
#ifndef TC_FLIGHT_SUPERVISOR_WATCH_H
#define TC_FLIGHT_SUPERVISOR_WATCH_H

#include "flight/modes/limits.h"
#include "tables/records.h"

typedef struct {
    int32_t handover; /* a TC_HANDOVER_: the last in this flight */
    int32_t tilt;     /* Q30: the squared sine of half the angle between thrust and its reference */
} tc_watch;

/* Once a round. */
void tc_watch_step(tc_watch *watch, const tc_attitude_input *vehicle);

#endif
