/* What one member of a formation knows of the others, all of it from their beacons.
 *
 * The leader's newest record floods along the graph, and the leader's clock with it: a beacon that
 * brings a newer record also sets the time. The radio's delay is half the round trip of an echo, so
 * it is taken to be the same on every link and in both directions. */
#ifndef TC_LAWS_FORMATION_NETWORK_H
#define TC_LAWS_FORMATION_NETWORK_H

#include "laws/smoother.h"
#include "tables/records.h"

enum { TC_LEADER = 0, TC_MAX_NEIGHBOURS = 6, TC_COMPANIONS = 8 };

/* The formation laws mix positions, velocities, accelerations, times and gains in one format. */
_Static_assert(TC_Q_POSITION - TC_Q_FORMATION == 0 && TC_Q_TIME - TC_Q_FORMATION == 0,
               "positions and times are in TC_Q_FORMATION");

/* The limits of a member's own inputs, in m, m/s and m/s^2. A beacon beyond them is ignored. They
 * are low enough that the difference of two values cannot overflow. */
#define TC_FORMATION_REACH TC_WHOLE(16000, TC_Q_POSITION)
#define TC_FORMATION_SPEED TC_WHOLE(120, TC_Q_FORMATION)
#define TC_FORMATION_ACCELERATION TC_WHOLE(60, TC_Q_FORMATION)
/* The longest time over which a beacon's derivatives are trusted to stay as they were. */
#define TC_FORMATION_HORIZON TC_WHOLE(2, TC_Q_TIME)

typedef struct {
    tc_leader_news leader;                  /* the newest record of the leader's motion */
    tc_companion companions[TC_COMPANIONS]; /* the neighbours, then the nearest of the others */
    int32_t neighbours;                     /* how many of those it listens to */
    int32_t slot[3];                        /* TC_Q_POSITION: its place, from the leader */
    int32_t contact;                        /* a TC_CONTACT_ */

    int32_t member, hears_leader; /* FORM_MEMBER and FORM_LEADER */
    int32_t timeout;              /* TC_Q_TIME: the age at which the leader counts as lost */
    int32_t waited;               /* TC_Q_TIME: how long it has waited for the first record */
    int32_t clock_offset;         /* us: the mean of a beacon's clock less ours on its arrival */
    int32_t offset_samples;       /* how many samples that mean holds */
    int32_t delay;                /* us: the mean delay of the radio */
    int32_t delay_samples;        /* how many samples that mean holds */
    int32_t echo_turn;            /* the companion that was echoed last */
    int32_t smoothing_time;       /* TC_Q_TIME: the most, for the leader's records */
    tc_smoother smoother;
} tc_network;

void tc_network_configure(tc_network *network, tc_setup *setup);

/* Takes in a beacon, unless it is from another world frame or has a value beyond the limits. */
void tc_network_hear(tc_network *network, const tc_beacon *beacon, const tc_member_input *input);

/* Takes a new slot, if it is meant for this member and is within FORM_SLOT's range. */
void tc_network_move(tc_network *network, const tc_slot *slot);

/* Once a step of `period`: brings each age and the contact up to date. */
void tc_network_age(tc_network *network, int32_t clock, int32_t period);

/* For the leader: its own motion becomes the newest record. */
void tc_network_lead(tc_network *network, const tc_member_input *input);

/* Fills all of a beacon but its state. */
void tc_network_fill_beacon(tc_network *network, const tc_member_input *input, tc_beacon *beacon);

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

/* value + rate age, for an age of at most a minute. */
TC_INLINE int32_t tc_extrapolate(int32_t value, int32_t rate, int32_t age) {
    return value + tc_round(tc_wide(rate, age), TC_Q_TIME);
}

#endif
