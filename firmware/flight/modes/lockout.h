/* Keeps a program from taking the vehicle back from the pilot, or from a failsafe that must not be
 * undone unattended.
 *
 * A script's commands look like a person's. MAVSDK even asks for hold before each reposition, a
 * moment ahead of it. So a hold waits, and it acts and ends the lockout only if nothing follows. */
#ifndef TC_FLIGHT_MODES_LOCKOUT_H
#define TC_FLIGHT_MODES_LOCKOUT_H

#include "flight/modes/request.h"

typedef struct {
    bool locked;
    int32_t hold_wait; /* TC_Q_TIME until a station's hold acts; 0 if none has been asked for */
} tc_lockout;

/* Call for each mode that is granted. It overtakes a hold that waits. RC_TAKEOVER = 0 locks
 * nothing. */
TC_INLINE void tc_lockout_on_mode(tc_lockout *lockout, int32_t change, const tc_limits *limits) {
    lockout->hold_wait = 0;
    if (change != TC_LOCKOUT_KEEP) {
        lockout->locked = change == TC_LOCKOUT_BEGIN && limits->takeover_stick != 0;
    }
}

/* Whether a station's request for `mode` is the lockout's to answer. */
bool tc_lockout_covers(const tc_lockout *lockout, int32_t mode);

/* Answers such a request: with a refusal, or with NULL for a hold that now waits. */
const char *tc_lockout_answer(tc_lockout *lockout, const tc_mode_request *request, bool steering);

/* Once a cycle while a hold waits. Returns the request for it when it is due. */
tc_mode_request tc_lockout_take_hold(tc_lockout *lockout, bool steering, const tc_limits *limits);

#endif
