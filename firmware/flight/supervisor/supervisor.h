/* The supervisor: pre-arm checks, the kill switch and the failsafes. It knows nothing of the laws.
 * docs/safety.md describes it. */
#ifndef TC_FLIGHT_SUPERVISOR_SUPERVISOR_H
#define TC_FLIGHT_SUPERVISOR_SUPERVISOR_H

#include "flight/supervisor/events.h"
#include "flight/supervisor/gauge.h"
#include "flight/supervisor/strain.h"
#include "flight/supervisor/watch.h"

struct tc_flight;

typedef struct {
    int32_t alarms;    /* TC_ALARM_ bits that set off a failsafe and still stand */
    int32_t surveyed;  /* those that the last survey found */
    int32_t hardware;  /* the board's latest TC_HARDWARE_ bits */
    bool doubted;      /* cascade itself has failed the watch in this flight */
    bool lawless;      /* it has oscillated, so no law is left to trust */
    bool beyond_fence; /* or unable to stop short of it, if it went any further */
    int32_t silence;   /* s Q16, since a command, sticks or a setpoint was heard */
    int32_t lateness;  /* s Q16: grows with each late pass of the loop, and drains in real time */
    int32_t stranded;  /* s Q16, spent still and far from the reference attitude */
    int32_t stalled;   /* s Q16, spent failing to climb */
    tc_strain strain;
    tc_gauge battery;
    int32_t handover; /* a TC_HANDOVER_: the last in this flight */
    tc_watch_settings watch_settings;
    tc_watch watch;
    tc_events events;
} tc_supervisor;

/* Every tick: the receiver, the battery and the board's own report. */
void tc_supervisor_listen(struct tc_flight *flight, const tc_flight_input *input);

/* Once a round each: the clocks and the battery; the fence; the receiver's sticks; its mode switch
 * and gestures. */
void tc_supervisor_survey(struct tc_flight *flight);
void tc_supervisor_patrol(struct tc_flight *flight);
void tc_supervisor_read_receiver(struct tc_flight *flight);
void tc_supervisor_obey_receiver(struct tc_flight *flight);

/* Once a round: takes at most one failsafe transition, and returns whether it did. */
bool tc_supervisor_judge(struct tc_flight *flight);

/* Every armed tick, on what the law saw and did in the last. `judges` is true once a round. */
void tc_supervisor_watch(struct tc_flight *flight, bool judges);

/* Replaces the attitude law with cascade, for a TC_HANDOVER_ reason. */
void tc_supervisor_hand_over(struct tc_flight *flight, int32_t reason);

/* Every TC_ALARM_ bit that is true now, whether or not the mode cares. */
int32_t tc_supervisor_findings(const struct tc_flight *flight);

/* Takes sticks, unless they come from a source that has to wait. Returns whether it did. */
bool tc_supervisor_take_sticks(struct tc_flight *flight, const tc_sticks *sticks, bool receiver);

/* Disarms, and says why. */
void tc_supervisor_stop(struct tc_flight *flight, uint16_t severity, const char *text);

#endif
