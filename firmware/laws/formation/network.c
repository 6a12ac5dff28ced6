#include "laws/formation/network.h"

#include "math/vector.h"

#include <stddef.h>

enum { AVERAGED = 16 };

#define SECOND INT32_C(1000000) /* clocks count microseconds */
/* A clock offset that changes by more than this is no jitter: the clock has been restarted. */
#define CLOCK_JUMP (SECOND / 4)
#define MAX_ROUND_TRIP (4 * SECOND)
/* An older time stamp is moved forward to stay at this age, so that its age never wraps. */
#define OLDEST (60 * SECOND)
#define MAX_SLOT TC_WHOLE(4000, TC_Q_POSITION)

/* From microseconds to TC_Q_TIME. */
static int32_t seconds(int32_t span) {
    return tc_multiply_high(tc_clamp(span, 0, OLDEST), TC_RATIO(1, SECOND, TC_Q_TIME + TC_Q_HIGH));
}

void tc_network_configure(tc_network *network, tc_setup *setup) {
    *network = (tc_network){
        .member = tc_setup_fixed(setup, TC_FORM_MEMBER, 0),
        .hears_leader = tc_setup_fixed(setup, TC_FORM_LEADER, 0),
        .timeout = tc_setup_fixed(setup, TC_FORM_TIMEOUT, TC_Q_TIME),
        .smoothing_time = tc_setup_fixed(setup, TC_NAV_SMOOTH, TC_Q_TIME),
    };
    for (int axis = 0; axis < 3; axis++) {
        network->slot[axis] = tc_setup_fixed(setup, TC_FORM_SLOT + axis, TC_Q_POSITION);
    }
    for (int index = 0; index < TC_MAX_NEIGHBOURS; index++) {
        const int32_t member = tc_setup_fixed(setup, TC_FORM_HEARS + index, 0);
        if (member == TC_LEADER) {
            continue;
        }
        bool repeated = member == network->member;
        for (int other = 0; other < network->neighbours; other++) {
            repeated = repeated || network->companions[other].member == member;
        }
        if (repeated) {
            tc_setup_refuse(setup, TC_FORM_HEARS + index);
        }
        network->companions[network->neighbours++].member = member;
    }
    if (network->member != TC_LEADER && network->hears_leader == 0 && network->neighbours == 0) {
        tc_setup_refuse(setup, TC_FORM_LEADER);
    }
}

int32_t tc_network_clock(const tc_network *network, int32_t clock) {
    return network->member == TC_LEADER
               ? clock
               : tc_clock_later(tc_clock_later(clock, network->clock_offset), network->delay);
}

TC_INLINE bool within(const int32_t v[3], int32_t limit) {
    return !tc_exceeds(v[0], limit) && !tc_exceeds(v[1], limit) && !tc_exceeds(v[2], limit);
}

static bool is_plausible(const tc_beacon *beacon) {
    return within(beacon->position, TC_FORMATION_REACH) &&
           within(beacon->velocity, TC_FORMATION_SPEED) &&
           within(beacon->state, TC_FORMATION_REACH) &&
           within(beacon->state_rate, TC_FORMATION_SPEED) &&
           within(beacon->leader_position, TC_FORMATION_REACH) &&
           within(beacon->leader_velocity, TC_FORMATION_SPEED) &&
           within(beacon->leader_acceleration, TC_FORMATION_ACCELERATION);
}

/* The plain mean of the first AVERAGED samples, and after that an exponential moving average. */
static int32_t average(int32_t mean, int32_t sample, int32_t *count) {
    *count = tc_min(*count + 1, AVERAGED);
    return tc_clock_later(mean, tc_clock_since(sample, mean) / *count);
}

static void measure_delay(tc_network *network, const tc_beacon *beacon, int32_t clock) {
    const int32_t round_trip = tc_clock_since(clock, beacon->echo_clock);
    if (beacon->echo_member == network->member && round_trip >= 0 && round_trip < MAX_ROUND_TRIP) {
        network->delay = average(network->delay, round_trip / 2, &network->delay_samples);
    }
}

/* Once the leader is lost, stamps are no longer compared, because it may have restarted its clock.
 * Any record is then taken that is at least a second younger than the timeout. */
static bool has_newer_record(const tc_network *network, const tc_beacon *beacon) {
    if (beacon->has_leader == 0) {
        return false;
    }
    const int32_t age = tc_clock_since(beacon->clock, beacon->leader_clock);
    if (tc_network_has_leader(network)) {
        return age > -SECOND && tc_clock_since(beacon->leader_clock, network->leader.clock) > 0;
    }
    return age > -SECOND && seconds(age) < network->timeout - TC_ONE(TC_Q_TIME);
}

static void take_leader_record(tc_network *network, const tc_beacon *beacon, int32_t clock) {
    const int32_t offset = tc_clock_since(beacon->clock, clock);
    if (tc_exceeds(tc_clock_since(offset, network->clock_offset), CLOCK_JUMP)) {
        network->offset_samples = 0;
    }
    network->clock_offset = average(network->clock_offset, offset, &network->offset_samples);
    tc_leader_news *leader = &network->leader;
    const tc_streamed_motion motion = {
        .smoothed = {leader->position, leader->velocity, leader->acceleration},
        .q = TC_Q_FORMATION,
        .elapsed = tc_network_has_leader(network)
                       ? seconds(tc_clock_since(beacon->leader_clock, leader->clock))
                       : INT32_MAX,
        .memory = network->smoothing_time,
    };
    tc_smooth(&network->smoother, &motion, TC_ACCELERATION_ORDER, beacon->leader_acceleration);
    tc_smooth(&network->smoother, &motion, TC_VELOCITY_ORDER, beacon->leader_velocity);
    tc_smooth(&network->smoother, &motion, TC_POSITION_ORDER, beacon->leader_position);
    leader->clock = beacon->leader_clock;
    network->contact = TC_CONTACT_FRESH;
}

/* The sender's own entry, or else a free one, or that of a member who is farther away. A
 * neighbour's entry is never given away. Returns NULL if there is none. */
static tc_companion *entry_for(tc_network *network, int32_t member, int32_t range) {
    tc_companion *spare = NULL;
    for (int index = 0; index < TC_COMPANIONS; index++) {
        tc_companion *entry = &network->companions[index];
        const bool not_neighbour = index >= network->neighbours;
        if (entry->member == member && (!not_neighbour || entry->heard != 0)) {
            return entry;
        }
        const bool free = entry->heard == 0 || entry->age > TC_FORMATION_HORIZON;
        if (not_neighbour && (free || entry->range > range)) {
            spare = entry;
            range = free ? INT32_MAX : entry->range;
        }
    }
    return spare;
}

/* When a beacon was made, on our own clock. Its stamp says so if both members follow the leader's
 * clock. Otherwise it is taken to be one radio delay old. */
static int32_t time_of_sending(const tc_network *network, const tc_beacon *beacon, int32_t clock) {
    const int32_t by_stamp = tc_clock_since(tc_network_clock(network, clock), beacon->clock);
    const bool shared = beacon->has_leader != 0 && tc_network_has_leader(network) &&
                        !tc_exceeds(tc_clock_since(by_stamp, network->delay), CLOCK_JUMP);
    return tc_clock_since(clock, shared ? by_stamp : network->delay);
}

void tc_network_hear(tc_network *network, const tc_beacon *beacon, const tc_member_input *input) {
    if (beacon->member == network->member || beacon->frame != input->frame ||
        !is_plausible(beacon)) {
        return;
    }
    const int32_t range =
        tc_max(tc_abs(beacon->position[0] - tc_clip(input->position[0], TC_FORMATION_REACH)),
               tc_abs(beacon->position[1] - tc_clip(input->position[1], TC_FORMATION_REACH)));
    tc_companion *entry = entry_for(network, beacon->member, range);
    if (network->member != TC_LEADER) {
        const bool listens =
            beacon->member == TC_LEADER
                ? network->hears_leader != 0
                : entry != NULL && entry - network->companions < network->neighbours;
        measure_delay(network, beacon, input->clock);
        if (listens && has_newer_record(network, beacon)) {
            take_leader_record(network, beacon, input->clock);
        }
    }
    if (entry == NULL || (beacon->member == TC_LEADER && beacon->airborne == 0)) {
        return;
    }
    const int32_t taken_at = time_of_sending(network, beacon, input->clock);
    if (entry->heard != 0 && entry->member == beacon->member &&
        tc_clock_since(taken_at, entry->taken_at) < 0 && entry->age < TC_FORMATION_HORIZON) {
        return; /* it arrived out of order, after a newer one */
    }
    entry->member = beacon->member;
    entry->heard = 1;
    entry->airborne = beacon->airborne;
    entry->agrees = beacon->has_leader;
    entry->taken_at = taken_at;
    entry->age = 0;
    entry->echo = tc_clock_since(beacon->own_clock, input->clock);
    entry->range = range;
    tc_copy(entry->position, beacon->position, 2);
    tc_copy(entry->velocity, beacon->velocity, 2);
    tc_copy(entry->state, beacon->state, 3);
    tc_copy(entry->state_rate, beacon->state_rate, 3);
}

void tc_network_move(tc_network *network, const tc_slot *slot) {
    if (slot->member == network->member && within(slot->offset, MAX_SLOT)) {
        tc_copy(network->slot, slot->offset, 3);
    }
}

static int32_t update_contact(tc_network *network, int32_t clock, int32_t period) {
    if (network->contact == TC_CONTACT_WAITING) {
        network->waited += period;
        return network->waited > network->timeout ? TC_CONTACT_LOST : TC_CONTACT_WAITING;
    }
    const int32_t age =
        seconds(tc_clock_since(tc_network_clock(network, clock), network->leader.clock));
    network->leader.age = age;
    if (network->contact == TC_CONTACT_LOST || age > network->timeout) {
        return TC_CONTACT_LOST;
    }
    return age > TC_FORMATION_HORIZON ? TC_CONTACT_COASTING : TC_CONTACT_FRESH;
}

void tc_network_age(tc_network *network, int32_t clock, int32_t period) {
    network->contact = update_contact(network, clock, period);
    for (tc_companion *entry = network->companions; entry < network->companions + TC_COMPANIONS;
         entry++) {
        if (entry->heard != 0) {
            const int32_t age = tc_clamp(tc_clock_since(clock, entry->taken_at), -SECOND, OLDEST);
            entry->taken_at = tc_clock_since(clock, age);
            entry->age = seconds(age);
        }
    }
}

void tc_network_lead(tc_network *network, const tc_member_input *input) {
    network->contact = input->engaged != 0 ? TC_CONTACT_FRESH : TC_CONTACT_LOST;
    network->leader.clock = input->clock;
    tc_copy(network->leader.position, input->position, 3);
    tc_copy(network->leader.velocity, input->velocity, 3);
    for (int axis = 0; axis < 3; axis++) {
        network->leader.acceleration[axis] =
            tc_clip(input->acceleration[axis], TC_FORMATION_ACCELERATION);
    }
}

/* Returns a companion's time stamp to it, so that it can measure the round trip. Companions take
 * turns. An old stamp is not echoed, because the two clocks would have drifted apart since. */
static void echo(tc_network *network, int32_t clock, tc_beacon *beacon) {
    beacon->echo_member = beacon->echo_clock = 0;
    for (int tries = 0; tries < TC_COMPANIONS; tries++) {
        network->echo_turn = (network->echo_turn + 1) & (TC_COMPANIONS - 1);
        const tc_companion *entry = &network->companions[network->echo_turn];
        if (entry->heard != 0 && entry->member != TC_LEADER && entry->age < TC_FORMATION_HORIZON) {
            beacon->echo_member = entry->member;
            beacon->echo_clock = tc_clock_later(clock, entry->echo);
            return;
        }
    }
}

void tc_network_fill_beacon(tc_network *network, const tc_member_input *input, tc_beacon *beacon) {
    beacon->member = network->member;
    beacon->frame = input->frame;
    beacon->airborne = input->airborne;
    beacon->own_clock = input->clock;
    echo(network, input->clock, beacon);
    tc_copy(beacon->position, input->position, 3);
    tc_copy(beacon->velocity, input->velocity, 3);
    beacon->has_leader = tc_network_has_leader(network);
    beacon->clock = tc_network_clock(network, input->clock);
    beacon->leader_clock = network->leader.clock;
    tc_copy(beacon->leader_position, network->leader.position, 3);
    tc_copy(beacon->leader_velocity, network->leader.velocity, 3);
    tc_copy(beacon->leader_acceleration, network->leader.acceleration, 3);
}
