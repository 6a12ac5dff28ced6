/* The low-pass filter on yaw torque, which every attitude law flies through.
 *
 * A rotor that is told to turn faster twists the body at once, by the torque that spins it up, long
 * before its drag has grown. So yaw answers a command as (1 + T s) / (1 + lag s), where T is
 * AF_YAW_LEAD and several times the motor lag. A law that expects 1 / (1 + lag s), as in roll and
 * pitch, would be unstable. The filter 1 / (1 + T s) gives it what it expects.
 *
 * This is PX4's yaw torque filter, with its cut-off set to the zero. Around indi it is also the G2
 * term of Smeur, Chu and de Croon (2016). */
#ifndef TC_LAWS_YAW_FILTER_H
#define TC_LAWS_YAW_FILTER_H

#include "laws/attitude_law.h"
#include "math/filter.h"

typedef struct {
    int32_t share;    /* TC_Q_SHARE, for a tick */
    int32_t output;   /* TC_Q_TORQUE, within +-1 */
    int32_t withheld; /* TC_Q_TORQUE: the latest input less the output */
} tc_yaw_filter;

TC_INLINE void tc_yaw_filter_configure(tc_yaw_filter *filter, const tc_setup *setup) {
    filter->share = tc_lag_share(tc_setup_get(setup, TC_AF_YAW_LEAD), setup->period);
}

/* As if `torque` had always been asked for. */
TC_INLINE void tc_yaw_filter_reset(tc_yaw_filter *filter, int32_t torque) {
    filter->output = torque;
    filter->withheld = 0;
}

/* Takes the law's torque, within +-TC_FULL_TORQUE, and returns the mixer's. */
TC_INLINE int32_t tc_yaw_filter_step(tc_yaw_filter *filter, int32_t torque) {
    filter->output = tc_lag(filter->output, torque, filter->share);
    filter->withheld = torque - filter->output;
    return filter->output;
}

/* What the law is told was applied, when the mixer gave `mixed`. The spinning up of the rotors
 * makes good what the filter withheld. */
TC_INLINE int32_t tc_yaw_filter_applied(const tc_yaw_filter *filter, int32_t mixed) {
    return tc_clip(mixed + filter->withheld, TC_FULL_TORQUE);
}

#endif
