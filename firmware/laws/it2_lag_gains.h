/* The gains that it2-lag's fast half uses. The governor and the switching gain adapt here (steps 7
 * and 8), and their products and quotients are formed once a period instead of in every tick. */
#ifndef TC_LAWS_IT2_LAG_GAINS_H
#define TC_LAWS_IT2_LAG_GAINS_H

#include "laws/it2_lag.h"

/* The gains use a pace of 1 at most. What lies above is a reserve, so that one jolt
 * slows nothing. */
#define TC_IT2_LAG_MAX_PACE TC_PERCENT(115, TC_Q_UNIT)

/* `period` is H, and `pole` the fastest that a filter may have at that period. */
void tc_it2_lag_gains_configure(tc_it2_lag_gains *gains, tc_setup *setup, int axis, tc_real period,
                                tc_real pole);

/* The share, in TC_Q_HIGH, of a first-order lag with this pole. */
int32_t tc_it2_lag_share(tc_setup *setup, tc_real pole, tc_real period);

/* Adapts the pace and the switching gain, by one period. */
void tc_it2_lag_govern(const tc_it2_lag_gains *gains, tc_it2_lag_state *state);

/* Forms the gains of the fast half. Call after any change of t1, t2, the pace or the switching
 * gain. */
void tc_it2_lag_derive(const tc_it2_lag_gains *gains, tc_it2_lag_state *state);

#endif
