/* The slow half of it2-lag: its schedule, the network and learning (steps 5, 6, 9 and 10). */
#ifndef TC_LAWS_IT2_LAG_LEARNING_H
#define TC_LAWS_IT2_LAG_LEARNING_H

#include "laws/it2_lag.h"

/* The signals that learning filters are confined to 4 authorities or 16 rad/s, which leaves its
 * sums room. The reference never turns that fast, so a vehicle that does is upset and
 * not learning. */
enum { TC_IT2_LAG_SIGNAL_BITS = TC_Q_TORQUE + 2 };

void tc_it2_lag_learning_configure(tc_it2_lag_settings *settings, tc_setup *setup, int axis);

/* Goes back to the first guesses at t1 and t2, which err on the safe side. */
void tc_it2_lag_reset_estimates(const tc_it2_lag_settings *settings, tc_it2_lag_state *state);

/* Resets the estimates and the pace, and settles the filters on the present inputs. */
void tc_it2_lag_learning_reset(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                               const tc_axis_input *input);

/* One turn of the slow half. To keep every tick short, only one axis has a turn in each. Sets
 * `wait` for this axis's next turn. */
void tc_it2_lag_slow_step(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                          const tc_axis_input *input, tc_saturations *saturations);

#endif
