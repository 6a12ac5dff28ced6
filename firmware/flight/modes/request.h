/* A request to change the mode, to arm or to disarm. Guidance, the supervisor and the commands
 * return one of these, and only flight/commander.c carries it out. */
#ifndef TC_FLIGHT_MODES_REQUEST_H
#define TC_FLIGHT_MODES_REQUEST_H

#include "flight/events.h"
#include "flight/modes/nav_command.h"

enum {
    TC_REQUEST_NONE,
    /* An operator's choice of mode, which is checked first and may be refused. */
    TC_REQUEST_SELECT_MODE,
    /* Starts the mode afresh, with no checks: the requester knows that it can be flown. */
    TC_REQUEST_START_MODE,
    /* Changes the mode and nothing else. The goal stays, and the change is not announced. */
    TC_REQUEST_CONTINUE_IN_MODE,
    /* Starts the mode, then arms if the pre-arm checks pass. */
    TC_REQUEST_ARM_IN_MODE,
    /* Stops an armed vehicle's motors, even in the air. */
    TC_REQUEST_DISARM,
    /* Only posts the texts. */
    TC_REQUEST_NOTIFY
};

/* What becomes of the stations' lockout once the mode has started: see lockout.h. */
enum { TC_LOCKOUT_KEEP, TC_LOCKOUT_BEGIN, TC_LOCKOUT_END };

typedef struct {
    int32_t kind;                  /* a TC_REQUEST_ */
    int32_t mode;                  /* a TC_MODE_, for the kinds that name one */
    const tc_nav_command *command; /* what a selected mode is to fly; NULL for its default */
    uint16_t severity;             /* a TC_EVENT_, for the texts */
    uint16_t lockout;              /* a TC_LOCKOUT_, for the kinds that start a mode */
    const char *text;              /* an event to post before anything changes, or NULL */
    const char *detail;            /* a second event, after that one, or NULL */
} tc_mode_request;

TC_INLINE tc_mode_request tc_no_request(void) {
    return (tc_mode_request){.kind = TC_REQUEST_NONE};
}

TC_INLINE tc_mode_request tc_disarm_request(uint16_t severity, const char *text) {
    return (tc_mode_request){.kind = TC_REQUEST_DISARM, .severity = severity, .text = text};
}

#endif
