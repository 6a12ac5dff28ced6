/* Hardware in the loop with Tercel's own messages, which carry the flight core's records whole:
 * TERCEL_INPUT comes in and TERCEL_OUTPUT goes out, each in as many parts as it needs.
 *
 * A poll reads an input, the next tick flies it, and the poll after that answers. So a tick shares
 * its millisecond with no more work than it does outside HIL. */
#ifndef TC_LINK_HIL_H
#define TC_LINK_HIL_H

#include "link/standard_hil.h"

/* A sender with this component id, which MAVLink has not assigned, is heard only in HIL. */
enum { TC_HIL_COMPONENT = 249 };

typedef struct {
    tc_channel *channel;    /* the one that entered HIL; inputs on any other are ignored */
    bool started;           /* a whole TERCEL_INPUT has come */
    bool tick_due;          /* an input waits for its tick */
    bool answer_due;        /* an output waits to be sent */
    uint32_t tick;          /* the number of the last whole input */
    uint32_t arriving_tick; /* the number of the input whose parts are arriving */
    uint16_t arrived_parts; /* of that input, in order */
    tc_simulator simulator; /* for the standard messages */
} tc_hil;

/* Begins a new simulation on `channel`, and ends any trace, which could not be replayed past it. */
void tc_hil_open(tc_link *link, tc_channel *channel);

bool tc_handle_hil_input(const tc_request *request);

/* Call it after each tick in HIL. A tick that flew a new input is answered. */
TC_INLINE void tc_hil_note_tick(tc_hil *hil) {
    hil->answer_due = hil->answer_due || hil->tick_due;
    hil->tick_due = false;
}

/* Sends the last tick's output if that is due, and returns whether it was. */
bool tc_hil_answer(tc_link *link);

#endif
