/* The gains that it2-lag's fast half uses: the governor, the switching gain (steps 7 and 8), and
 * every product and quotient that the fast half is spared. */
#ifndef TC_LAWS_IT2_LAG_GAINS_H
#define TC_LAWS_IT2_LAG_GAINS_H

#include "laws/it2_lag.h"

#define TC_IT2_LAG_MOST_PACE TC_RATIO(115, 100, 30)

/* `period` is H, and `pole` the fastest that a filter may have at that period. */
void tc_it2_lag_gains_configure(tc_it2_lag_gains *gains, tc_setup *setup, int axis, tc_real period,
                                tc_real pole);

/* The share, Q32, of a first-order lag with this pole. */
int32_t tc_it2_lag_share(tc_setup *setup, tc_real pole, tc_real period);

/* Moves the pace and the switching gain on by a period. */
void tc_it2_lag_govern(const tc_it2_lag_gains *gains, tc_it2_lag_state *state);

/* Call after any change of t1, t2, the pace or the switching gain. */
void tc_it2_lag_derive(const tc_it2_lag_gains *gains, tc_it2_lag_state *state);

#endif
