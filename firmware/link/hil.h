/* Hardware in the loop: the flight tick takes its input from a channel and answers on it. */
#ifndef TC_LINK_HIL_H
#define TC_LINK_HIL_H

#include "link/simulator.h"
#include "tables/records.h"

typedef union {
    tc_flight_input record;
    int32_t words[TC_INPUT_WORDS];
} tc_input_words;

typedef union {
    tc_flight_output record;
    int32_t words[TC_OUTPUT_WORDS];
} tc_output_words;

typedef struct {
    tc_channel *channel; /* the one that entered HIL; no other may feed it */
    int32_t options;     /* TC_TERCEL_HIL_OPTION_ bits */
    bool restart_is_due;
    bool fed; /* any input at all */
    /* A poll takes an input, the next tick flies it, and the poll after that answers. So a tick
     * shares its millisecond with no more work than it does outside HIL. */
    bool tick_due, answer_due;
    uint32_t tick; /* of the last whole input */
    uint32_t arriving_tick;
    uint16_t arrived_parts;
    uint16_t waited; /* milliseconds since the last tick, up to a few */
    tc_simulator simulator;
} tc_hil;

/* Returns a TC_MAV_RESULT_. `layout` is the sender's TERCEL_RECORD_LAYOUT. */
int tc_hil_enter(const tc_request *request, int32_t mode, int32_t options, int32_t layout);

/* Makes the flight core as it is after a boot. Too costly to share a poll with anything else. */
void tc_hil_restart(tc_autopilot *autopilot);

bool tc_hil_take_input(const tc_request *request);

/* The board's millisecond, in HIL. Returns false if it should not be counted: telemetry would run
 * ahead of a lockstep flight by the few that each input takes to arrive. */
bool tc_hil_tick(tc_autopilot *autopilot);

/* Sends the last tick's output, if it is owed, and says whether it was. */
bool tc_hil_answer(tc_autopilot *autopilot);

#endif
