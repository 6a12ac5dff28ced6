/* Finds the frames on a channel and hands each to its service. */
#ifndef TC_LINK_RECEIVE_H
#define TC_LINK_RECEIVE_H

#include "link/budget.h"
#include "link/request.h"

/* Handles the unread frames of the request's channel. False if the budget ran out first. */
bool tc_receive(tc_request *request, tc_budget *budget);

#endif
