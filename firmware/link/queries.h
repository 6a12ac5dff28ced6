/* Questions whose answers need no state. */
#ifndef TC_LINK_QUERIES_H
#define TC_LINK_QUERIES_H

#include "link/request.h"

bool tc_take_ping(const tc_request *request);
bool tc_take_timesync(const tc_request *request);

#endif
