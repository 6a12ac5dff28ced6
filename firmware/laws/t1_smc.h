/* t1-smc: it2-smc with no uncertainty in the means, so that each rule has one firing strength and
 * the two ends of its weight stay equal. Nothing else differs, which makes the two a controlled
 * comparison. */
#ifndef TC_LAWS_T1_SMC_H
#define TC_LAWS_T1_SMC_H

#include "laws/it2_smc.h"

typedef tc_it2_smc_settings tc_t1_smc_settings;

TC_DECLARE_ATTITUDE_LAW(t1_smc);

#endif
