/* Finds the frames on a channel and hands each to its service. */
#ifndef TC_LINK_RECEIVE_H
#define TC_LINK_RECEIVE_H

#include "link/request.h"

/* Work is charged in Cortex-M instructions, by estimates that err on the high side. A frame that
 * the rest of the budget cannot pay for waits for the next poll. */
enum { TC_POLL_BUDGET = 2000 };

typedef struct {
    int32_t left;
    bool untouched; /* then even a frame that costs more than the whole budget is taken */
} tc_budget;

/* Returns false if the budget ran out first. */
bool tc_receive(tc_request *request, tc_budget *budget);

#endif
