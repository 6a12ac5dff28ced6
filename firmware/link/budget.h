/* The link's work in one poll. It is charged in Cortex-M instructions, by estimates that err on the
 * high side. What the rest of the budget cannot pay for waits for the next poll. */
#ifndef TC_LINK_BUDGET_H
#define TC_LINK_BUDGET_H

#include "math/fixed.h"

enum { TC_POLL_BUDGET = 2000 };

typedef struct {
    int32_t left;
    bool untouched; /* then even work that costs more than the whole budget is done */
} tc_budget;

TC_INLINE bool tc_budget_spend(tc_budget *budget, int32_t cost) {
    if (cost > budget->left && !budget->untouched) {
        return false;
    }
    budget->left -= cost;
    budget->untouched = false;
    return true;
}

#endif
