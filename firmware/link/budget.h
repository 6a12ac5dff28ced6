/* How much work the link may do in one poll. It is counted in Cortex-M instructions, from estimates
 * that err on the high side. Work that does not fit waits for the next poll. */
#ifndef TC_LINK_BUDGET_H
#define TC_LINK_BUDGET_H

#include "math/fixed.h"

enum { TC_POLL_BUDGET = 2000 };

typedef struct {
    int32_t left; /* instructions; below 0 once overspent */
    /* Nothing has been spent yet. Then even work that costs more than the whole budget is let
     * through, or it would never be done. */
    bool untouched;
} tc_budget;

/* Returns false, and spends nothing, if the work must wait. */
TC_INLINE bool tc_budget_spend(tc_budget *budget, int32_t cost) {
    if (cost > budget->left && !budget->untouched) {
        return false;
    }
    budget->left -= cost;
    budget->untouched = false;
    return true;
}

#endif
