/* MAVLink's command protocol. Every command gets an acknowledgement, and every refusal of a known
 * one a reason. Senders retry, so a repeat changes nothing. */
#ifndef TC_LINK_COMMANDS_H
#define TC_LINK_COMMANDS_H

#include "link/request.h"

bool tc_take_command_long(const tc_request *request);
bool tc_take_command_int(const tc_request *request);

#endif
