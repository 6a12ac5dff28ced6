/* Notices that the pilot has moved a stick to take the vehicle from an automatic mode.
 *
 * Only a move away from the centre counts. So neither a stick that is let go, nor a throttle that
 * was left closed or is centred in readiness, takes anything. */
#ifndef TC_FLIGHT_MODES_TAKEOVER_H
#define TC_FLIGHT_MODES_TAKEOVER_H

#include "flight/modes/nav_command.h"
#include "flight/modes/transmitter.h"

/* Within this of its centre, the throttle holds the height. Its ends are TC_FULL_STICK away. */
enum { TC_THROTTLE_DEAD_ZONE = 150 };

typedef struct {
    int16_t rest[TC_STICKS]; /* the nearest to its centre that each stick has been */
    int16_t frames;          /* in a row in which a stick was far from its rest */
    int16_t parked_throttle; /* where it lay off centre at a takeover, until it has been centred */
    int32_t wait;            /* TC_Q_TIME left before sticks that were flying may take over */
} tc_takeover;

/* Call with each set of sticks. `unbroken` is false for the first from a source, or after a loss.
 */
void tc_takeover_watch(tc_takeover *takeover, const tc_sticks *sticks, bool unbroken,
                       const tc_vehicle_state *state);

/* Once a cycle. */
void tc_takeover_update_timer(tc_takeover *takeover, const tc_vehicle_state *state);

/* Returns true once for each takeover. */
bool tc_takeover_take(tc_takeover *takeover, const tc_vehicle_state *state);

/* A throttle that was only lying off its centre would send the vehicle down or up unasked. Returns
 * true if it was, and is now ignored. */
bool tc_takeover_park_throttle(tc_takeover *takeover, const tc_sticks *sticks,
                               const tc_limits *limits);

/* The throttle about its centre, from -TC_FULL_STICK when closed. */
TC_INLINE int32_t tc_centred_throttle(const tc_sticks *sticks) {
    return 2 * sticks->throttle - TC_FULL_STICK;
}

#endif
