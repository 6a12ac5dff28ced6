/* The slow half of it2-lag: the network, learning and the governor (steps 6 to 10). */
#ifndef TC_LAWS_IT2_LAG_LEARNING_H
#define TC_LAWS_IT2_LAG_LEARNING_H

#include "laws/it2_lag.h"

enum { TC_IT2_LAG_TURNS = 3 };

/* Learning sees rates within +-16 rad/s, Q25, which leaves its filters room. The reference never
 * turns that fast, so a vehicle that does is upset and not learning. */
TC_INLINE int32_t tc_it2_lag_limit_rate(int32_t rate) {
    return tc_clamp(rate, -TC_ONE(29), TC_ONE(29) - 1);
}

void tc_it2_lag_learning_configure(tc_it2_lag_learning *settings, tc_setup *setup, int axis);

/* Goes back to the first guesses at t1 and t2, which err on the safe side. */
void tc_it2_lag_forget(const tc_it2_lag_learning *settings, tc_it2_lag_state *state);

/* That, and settles the filters on the present inputs. */
void tc_it2_lag_learning_reset(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                               const tc_axis_input *input);

/* Consumes the means that the fast half has gathered since the last call. */
void tc_it2_lag_learn(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                      const tc_axis_input *input, tc_saturations *saturations);

#endif
