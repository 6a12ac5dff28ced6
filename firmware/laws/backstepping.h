/* backstepping: the slung-load paper's RBF backstepping sliding-mode law (its equations 23 to 25),
 * with the repairs that docs/laws/backstepping.md lists. With a = alpha - k and s = e' + a e:
 *
 *   u = yd'' - a e' - gamma s - h sat(s / phi) - W . psi(e, e') - delta      delta' = eta2 s */
#ifndef TC_LAWS_BACKSTEPPING_H
#define TC_LAWS_BACKSTEPPING_H

#include "laws/rbf_channel.h"

typedef struct {
    tc_rbf_settings sliding;
    int32_t per_limit;    /* Q28: 1 / U */
    int32_t damping;      /* Q24: a / U */
    int32_t compensation; /* Q30: eta2 / U times the period */
} tc_backstepping_channel_settings;

/* `compensation` is the index of the parameter eta2. */
void tc_backstepping_channel_configure(tc_backstepping_channel_settings *settings, tc_setup *setup,
                                       tc_rbf_gains gains, int compensation, tc_real limit);

/* Starts with the compensator holding `trim`, Q27. */
void tc_backstepping_channel_reset(tc_backstepping_channel *state, int32_t trim);

/* Returns the demand as a share of the limit, Q27. */
int32_t tc_backstepping_channel_step(const tc_backstepping_channel_settings *settings,
                                     tc_backstepping_channel *state, const tc_tracking *tracking,
                                     tc_saturations *saturations);

typedef struct {
    tc_backstepping_channel_settings channel;
    tc_biquad gyro_filter;
} tc_backstepping_settings;

TC_DECLARE_ATTITUDE_LAW(backstepping);

#endif
