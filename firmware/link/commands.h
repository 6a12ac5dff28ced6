/* MAVLink's command protocol. Every command gets an acknowledgement, and every refusal of a known
 * one a reason. Senders retry, so a repeat changes nothing. */
#ifndef TC_LINK_COMMANDS_H
#define TC_LINK_COMMANDS_H

#include "link/request.h"

enum { TC_NO_FRAME = 0x100 };

typedef struct {
    uint32_t id;
    uint32_t values[4]; /* param1 to param4, REAL32 */
    uint32_t place[3];  /* x, y and z; with no frame, param5 to param7 */
    uint32_t frame;
} tc_asked;

bool tc_take_command_long(const tc_request *request);
bool tc_take_command_int(const tc_request *request);

#endif
