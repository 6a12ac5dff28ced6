/* What one member of a formation knows of the others, all of it from their beacons.
 *
 * The leader's newest record floods along the graph, and the leader's clock with it: a beacon that
 * brings a newer record also sets the time. The radio's delay is half the round trip of an echo, so
 * it is taken to be the same on every link and in both directions. */
#ifndef TC_LAWS_FORMATION_NETWORK_H
#define TC_LAWS_FORMATION_NETWORK_H

#include "laws/setup.h"
#include "tables/records.h"

enum { TC_LEADER = 0, TC_MOST_NEIGHBOURS = 6, TC_COMPANIONS = 8 };

/* Q16 limits of what goes in and what is believed. Differences of two such values cannot overflow.
 */
#define TC_FORMATION_REACH (16000 * TC_ONE(16))
#define TC_FORMATION_SPEED (120 * TC_ONE(16))
#define TC_FORMATION_ACCELERATION (60 * TC_ONE(16))
/* s Q16: nothing is extrapolated as if it went on changing for longer. */
#define TC_FORMATION_HORIZON (2 * TC_ONE(16))

typedef struct {
    tc_leader_news leader;
    tc_companion companions[TC_COMPANIONS]; /* the neighbours, then the nearest of the others */
    int32_t neighbours;                     /* how many of those it listens to */
    int32_t slot[3];                        /* m Q16 */
    int32_t contact;                        /* a TC_CONTACT_ */

    int32_t member, hears_leader;
    int32_t timeout;           /* s Q16 */
    int32_t waited;            /* s Q16, for the first news */
    int32_t lead, lead_count;  /* us: a beacon's clock less ours on its arrival; samples of it */
    int32_t delay, echo_count; /* us, of the radio; samples of it */
    int32_t echo_turn;         /* the companion that was echoed last */
} tc_network;

void tc_network_configure(tc_network *network, tc_setup *setup);

/* Ignores a beacon from another frame, or with a value beyond the limits. */
void tc_network_hear(tc_network *network, const tc_beacon *beacon, const tc_member_input *input);

/* Obeys an order for this member, if the slot is within FORM_SLOT's range. */
void tc_network_move(tc_network *network, const tc_slot *order);

/* Once a step of `period` (s Q16): brings each age and the contact up to date. */
void tc_network_age(tc_network *network, int32_t clock, int32_t period);

/* For the leader: its own motion becomes the newest record. */
void tc_network_lead(tc_network *network, const tc_member_input *input);

/* Fills all of a beacon but its state. */
void tc_network_tell(tc_network *network, const tc_member_input *input, tc_beacon *beacon);

/* The leader's clock, when the member's own reads `clock`. */
int32_t tc_network_clock(const tc_network *network, int32_t clock);

TC_INLINE bool tc_network_has_leader(const tc_network *network) {
    return network->contact == TC_CONTACT_FRESH || network->contact == TC_CONTACT_COASTING;
}

/* Sums and differences of clocks, which wrap. */
TC_INLINE int32_t tc_clock_signed(uint32_t time) {
    return time <= INT32_MAX ? (int32_t)time : -(int32_t)~time - 1;
}

TC_INLINE int32_t tc_clock_since(int32_t now, int32_t then) {
    return tc_clock_signed((uint32_t)now - (uint32_t)then);
}

TC_INLINE int32_t tc_clock_later(int32_t time, int32_t span) {
    return tc_clock_signed((uint32_t)time + (uint32_t)span);
}

/* value + rate age, all Q16, for an age of at most a minute. */
TC_INLINE int32_t tc_ahead(int32_t value, int32_t rate, int32_t age) {
    return value + tc_round(tc_wide(rate, age), 16);
}

#endif
