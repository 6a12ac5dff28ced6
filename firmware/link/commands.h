/* MAVLink's command protocol. Every command gets an acknowledgement, and every refusal of a known
 * one a reason. Senders retry, so a repeat must change nothing. */
#ifndef TC_LINK_COMMANDS_H
#define TC_LINK_COMMANDS_H

#include "link/actions.h"

enum { TC_NO_FRAME = 0x100 };

/* A COMMAND_LONG or a COMMAND_INT. */
typedef struct {
    uint32_t id;          /* a MAV_CMD */
    uint32_t params[4];   /* param1 to param4, REAL32 */
    uint32_t position[3]; /* a COMMAND_INT's x, y and z, or else param5 to param7 */
    uint32_t frame;       /* a COMMAND_INT's MAV_FRAME, or else TC_NO_FRAME */
} tc_mav_command;

/* What a command may give in place of a TC_MAV_RESULT_. Neither is acknowledged yet. */
enum {
    TC_RESULT_RETRY = -1,    /* it stays unread until the next poll */
    TC_RESULT_FORWARDED = -2 /* the autopilot will answer it */
};

bool tc_handle_command_long(const tc_request *request);
bool tc_handle_command_int(const tc_request *request);

/* Leaves the command in the link's actions for the autopilot, and returns TC_RESULT_FORWARDED. */
int tc_forward(const tc_request *request, tc_system_command_kind kind);

/* Sends the COMMAND_ACK for the MAV_CMD `id`. `result` is a TC_MAV_RESULT_. */
void tc_acknowledge(const tc_request *request, uint32_t id, int result);

#endif
