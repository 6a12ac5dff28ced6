/* backstepping: the slung-load paper's RBF backstepping sliding-mode law (its equations 23 to 25),
 * with the repairs that docs/reference/paper-laws.md lists. With a = alpha - k and s = e' + a e:
 *
 *   u = yd'' - a e' - gamma s - h sat(s / phi) - W . psi(e, e') - delta      delta' = eta2 s */
#ifndef TC_LAWS_BACKSTEPPING_H
#define TC_LAWS_BACKSTEPPING_H

#include "laws/rbf_channel.h"

enum { TC_Q_BACKSTEPPING_PER_LIMIT = 28 }; /* 1 / U, at most 2 */

typedef struct {
    tc_rbf_settings sliding;
    int32_t per_limit;    /* TC_Q_BACKSTEPPING_PER_LIMIT */
    int32_t damping;      /* TC_Q_RBF_GAIN: a / U */
    int32_t compensation; /* TC_Q_LEARNING_STEP: eta2 / U times the period */
} tc_backstepping_channel_settings;

/* `compensation` is the index of the parameter eta2. */
void tc_backstepping_channel_configure(tc_backstepping_channel_settings *settings, tc_setup *setup,
                                       tc_rbf_gains gains, int compensation, tc_real limit);

/* Starts with the compensator holding `trim`, in TC_Q_RBF_DEMAND. */
void tc_backstepping_channel_reset(tc_backstepping_channel *state, int32_t trim);

/* Returns the demand as a share of the limit, in TC_Q_RBF_DEMAND. */
int32_t tc_backstepping_channel_step(const tc_backstepping_channel_settings *settings,
                                     tc_backstepping_channel *state, const tc_tracking *tracking,
                                     tc_saturations *saturations);

typedef struct {
    tc_backstepping_channel_settings channel;
    tc_biquad gyro_filter;
} tc_backstepping_settings;

TC_DECLARE_ATTITUDE_LAW(backstepping);

#endif
