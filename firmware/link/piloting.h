/* The commands that fly the vehicle. */
#ifndef TC_LINK_PILOTING_H
#define TC_LINK_PILOTING_H

#include "link/commands.h"

/* Returns a TC_MAV_RESULT_, TC_RESULT_RETRY or TC_RESULT_FORWARDED. */
int tc_pilot_command(const tc_request *request, const tc_mav_command *command);

#endif
