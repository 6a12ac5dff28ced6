/* rbf-smc on a world axis. Its demand is limited to 1 g. */
#ifndef TC_LAWS_RBF_SMC_POSITION_H
#define TC_LAWS_RBF_SMC_POSITION_H

#include "laws/position_law.h"
#include "laws/rbf_smc.h"

typedef tc_rbf_smc_channel_settings tc_rbf_smc_position_settings;

TC_DECLARE_POSITION_LAW(rbf_smc_position);

#endif
