/* rbf-smc: the RBF-network sliding-mode law of Li et al. (2021), with the repairs that
 * docs/reference/paper-laws.md lists. It has no feed-forward: the network, on (e, e', yd, yd',
 * yd''), is to learn that too. */
#ifndef TC_LAWS_RBF_SMC_H
#define TC_LAWS_RBF_SMC_H

#include "laws/rbf_channel.h"

enum { TC_RBF_SMC_INPUTS = 5 };

typedef struct {
    tc_rbf_settings sliding;
    int32_t centres[TC_RBF_NODES][TC_RBF_SMC_INPUTS]; /* TC_Q_RBF_INPUT */
    int32_t inverse_width[TC_RBF_NODES]; /* TC_Q_RBF_INVERSE_WIDTH: 1 / (sqrt(2) width) */
} tc_rbf_smc_channel_settings;

/* `nodes` is the first of 30 parameters: five for each input's centres, then the five widths. */
void tc_rbf_smc_channel_configure(tc_rbf_smc_channel_settings *settings, tc_setup *setup,
                                  tc_rbf_gains gains, int nodes, tc_real limit);

/* Starts with the network holding `trim`, in TC_Q_RBF_DEMAND. */
void tc_rbf_smc_channel_reset(const tc_rbf_smc_channel_settings *settings,
                              tc_rbf_smc_channel *state, const tc_tracking *tracking, int32_t trim);

/* Returns the demand as a share of the limit, in TC_Q_RBF_DEMAND. */
int32_t tc_rbf_smc_channel_step(const tc_rbf_smc_channel_settings *settings,
                                tc_rbf_smc_channel *state, const tc_tracking *tracking,
                                tc_saturations *saturations);

typedef struct {
    tc_rbf_smc_channel_settings channel;
    tc_biquad gyro_filter;
} tc_rbf_smc_settings;

TC_DECLARE_ATTITUDE_LAW(rbf_smc);

#endif
