#include "laws/formation/tracking.h"

#include "math/vector.h"

enum {
    Q_GAP_SUM = 2 * TC_Q_FORMATION, /* a weighted sum over the neighbours */
    Q_GAP = TC_Q_POSITION - 3,      /* the same in a word, with room for six neighbours */
};

#define ONE TC_ONE(TC_Q_FORMATION)
#define MAX_PUSH TC_WHOLE(500, TC_Q_FORMATION) /* m/s^2 */
/* An error up to this counts at once, so that noise does not weaken the loop. */
#define SMALL_ERROR TC_MILLI(200, TC_Q_FORMATION)

void tc_tracking_configure(tc_tracking_settings *settings, tc_setup *setup) {
    const tc_real caution = tc_setup_get(setup, TC_FORM_CAUTION);
    const tc_real time =
        tc_real_divide(tc_setup_get(setup, TC_FORM_KD), tc_setup_get(setup, TC_FORM_KP));
    *settings = (tc_tracking_settings){
        .position_gain = tc_setup_fixed(setup, TC_FORM_KP, TC_Q_FORMATION),
        .velocity_gain = tc_setup_fixed(setup, TC_FORM_KD, TC_Q_FORMATION),
        .error_limit =
            tc_setup_fit(setup, tc_real_multiply(tc_setup_get(setup, TC_FORM_APPROACH), time),
                         TC_Q_FORMATION, TC_FORM_KP),
        .error_step = tc_setup_fit(setup, tc_setup_per_tick(setup, TC_FORM_APPROACH),
                                   TC_Q_FORMATION, TC_FORM_APPROACH),
        .spacing = tc_setup_fixed(setup, TC_FORM_SPACING, TC_Q_FORMATION),
        .caution = tc_setup_fixed(setup, TC_FORM_CAUTION, TC_Q_FORMATION),
        .stiffness = tc_setup_fit(setup, tc_real_multiply(caution, caution), TC_Q_FORMATION - 1,
                                  TC_FORM_CAUTION),
        .predicts = tc_setup_fixed(setup, TC_FORM_PREDICT, 0),
    };
}

void tc_track_leader(tc_slot_error *tracking, const tc_network *network,
                     const tc_member_input *input, int32_t age) {
    const tc_leader_news *leader = &network->leader;
    const int32_t accelerating = tc_min(age, TC_FORMATION_HORIZON);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t gained = tc_extrapolate(0, leader->acceleration[axis], accelerating);
        const int32_t moved =
            tc_round(tc_wide(leader->velocity[axis], age) + tc_wide(gained, age - accelerating / 2),
                     TC_Q_TIME);
        const int32_t gap =
            tc_clip(input->position[axis] - leader->position[axis], TC_FORMATION_REACH / 2);
        tracking->error[axis] = tc_clip(gap - network->slot[axis] - moved, TC_FORMATION_REACH);
        tracking->error_rate[axis] =
            tc_clip(input->velocity[axis] - leader->velocity[axis] - gained, TC_FORMATION_SPEED);
        tracking->acceleration[axis] = age < TC_FORMATION_HORIZON ? leader->acceleration[axis] : 0;
    }
}

bool tc_track_floor(tc_slot_error *tracking, const tc_member_input *input,
                    const tc_tracking_settings *settings) {
    const int32_t below =
        tc_narrow_clip((int64_t)input->position[2] - input->floor, 0, TC_FORMATION_ERROR);
    const int64_t more_lift =
        tc_wide(settings->position_gain, below - tracking->error[2]) +
        tc_wide(settings->velocity_gain, input->velocity[2] - tracking->error_rate[2]) +
        tc_widen(tracking->acceleration[2], TC_Q_FORMATION);
    if (more_lift <= 0) {
        return false;
    }
    tracking->error[2] = below;
    tracking->error_rate[2] = input->velocity[2];
    tracking->acceleration[2] = 0;
    return true;
}

void tc_track_slot(int32_t wanted[3], int32_t *admitted, const tc_slot_error *tracking,
                   const tc_network *network, const tc_tracking_settings *settings) {
    const int count = tc_network_has_leader(network) ? (int)network->neighbours : 0;
    int32_t weights[TC_MAX_NEIGHBOURS], weighted_ages[TC_MAX_NEIGHBOURS], total = 0;
    TC_NO_UNROLL
    for (int index = 0; index < count; index++) {
        const tc_companion *other = &network->companions[index];
        weights[index] = other->agrees != 0 ? tc_clamp(2 * (ONE - other->age), 0, ONE) : 0;
        weighted_ages[index] = tc_extrapolate(0, weights[index], other->age);
        total += weights[index];
    }
    /* 1 / (4 total), in TC_Q_UNIT. The - 2 is the quarter. */
    const int32_t share = tc_inverse(tc_max(total, ONE), TC_Q_FORMATION + TC_Q_UNIT - 2);
    int32_t error[3], rate[3];
    for (int axis = 0; axis < 3; axis++) {
        int64_t gap = tc_wide(-total, tracking->error[axis]); /* theirs less ours */
        int64_t rate_gap = tc_wide(-total, tracking->error_rate[axis]);
        TC_NO_UNROLL
        for (int index = 0; index < count; index++) {
            const tc_companion *other = &network->companions[index];
            gap += tc_wide(weights[index], other->state[axis]);
            gap += tc_wide(weighted_ages[index], other->state_rate[axis]);
            rate_gap += tc_wide(weights[index], other->state_rate[axis]);
        }
        error[axis] =
            tracking->error[axis] - tc_round(tc_wide(tc_round(gap, Q_GAP_SUM - Q_GAP), share),
                                             Q_GAP + TC_Q_UNIT - TC_Q_POSITION);
        rate[axis] =
            tracking->error_rate[axis] -
            tc_round(tc_wide(tc_round(rate_gap, Q_GAP_SUM - TC_Q_FORMATION), share), TC_Q_UNIT);
    }
    const int32_t length = tc_length(error);
    const int32_t longest =
        tc_min(tc_max(*admitted + settings->error_step, SMALL_ERROR), settings->error_limit);
    *admitted = tc_min(length, longest);
    if (length > longest) {
        tc_saturations none = {0};
        const int32_t shrink = tc_divide(longest, length, TC_Q_UNIT, &none);
        TC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            error[axis] = tc_round(tc_wide(error[axis], shrink), TC_Q_UNIT);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        wanted[axis] = tracking->acceleration[axis] -
                       tc_narrow_clip(tc_wide(settings->position_gain, error[axis]) +
                                          tc_wide(settings->velocity_gain, rate[axis]),
                                      TC_Q_FORMATION, TC_MAX_WANTED);
    }
}

/* A barrier on the distance r: r'' >= -2 a r' - a^2 (r - R), of which each of the pair
 * does half. */
static tc_barrier barrier_against(const tc_companion *other, const tc_member_input *input,
                                  const tc_tracking_settings *settings) {
    const int32_t age = tc_min(other->age, TC_FORMATION_HORIZON);
    int32_t north =
        input->position[0] - tc_extrapolate(other->position[0], other->velocity[0], age);
    int32_t east = input->position[1] - tc_extrapolate(other->position[1], other->velocity[1], age);
    if (tc_exceeds(north, TC_FORMATION_ERROR) || tc_exceeds(east, TC_FORMATION_ERROR)) {
        return (tc_barrier){0};
    }
    int32_t distance = tc_sqrt_wide((uint64_t)(tc_wide(north, north) + tc_wide(east, east)));
    if (distance == 0) { /* one is exactly above the other, so any direction will do */
        north = distance = 1;
    }
    const int zeros = tc_leading_zeros((uint32_t)distance);
    const int32_t inverse = tc_reciprocal((uint32_t)distance << zeros);
    /* The distance was scaled to Q32 for that. Its parts are scaled by two bits less, to keep their
     * signs, so both factors are in TC_Q_UNIT. */
    const int shift = 2 * TC_Q_UNIT - TC_Q_BARRIER_DIRECTION;
    north = tc_round(tc_wide(north * TC_ONE(zeros - 2), inverse), shift);
    east = tc_round(tc_wide(east * TC_ONE(zeros - 2), inverse), shift);
    const int32_t closing = tc_round(tc_wide(north, other->velocity[0] - input->velocity[0]) +
                                         tc_wide(east, other->velocity[1] - input->velocity[1]),
                                     TC_Q_BARRIER_DIRECTION);
    const int64_t least = tc_wide(settings->stiffness, settings->spacing - distance) +
                          tc_wide(settings->caution, closing);
    return (tc_barrier){north, east, tc_round(least, TC_Q_FORMATION)};
}

void tc_avoid_collisions(int32_t wanted[3], const int32_t drift[3], tc_avoidance *avoidance,
                         const tc_network *network, const tc_member_input *input,
                         const tc_tracking_settings *settings) {
    if (settings->spacing == 0) {
        return;
    }
    for (int index = (int)avoidance->turn; index < TC_COMPANIONS; index += TC_AVOIDANCE_TURNS) {
        const tc_companion *other = &network->companions[index];
        const bool counts = other->airborne != 0 && other->age <= network->timeout;
        avoidance->barriers[index] =
            counts ? barrier_against(other, input, settings) : (tc_barrier){0};
    }
    avoidance->turn = (avoidance->turn + 1) & (TC_AVOIDANCE_TURNS - 1);

    int32_t north = wanted[0] - drift[0], east = wanted[1] - drift[1];
    TC_NO_UNROLL
    for (int index = 0; index < TC_COMPANIONS; index++) {
        const tc_barrier *barrier = &avoidance->barriers[index];
        const int32_t short_by =
            barrier->least - tc_round(tc_wide(barrier->north, north) + tc_wide(barrier->east, east),
                                      TC_Q_BARRIER_DIRECTION);
        if (short_by > 0) {
            const int32_t push = tc_min(short_by, MAX_PUSH);
            /* The push, plus half as much at a right angle to it. */
            north += tc_round(tc_wide(push, barrier->north + (barrier->east >> 1)),
                              TC_Q_BARRIER_DIRECTION);
            east += tc_round(tc_wide(push, barrier->east - (barrier->north >> 1)),
                             TC_Q_BARRIER_DIRECTION);
        }
    }
    wanted[0] = north + drift[0];
    wanted[1] = east + drift[1];
}

void tc_consensus_error(int32_t error[3], int32_t rate[3], const int32_t own[3],
                        const tc_slot_error *tracking, const tc_network *network,
                        const tc_member_input *input, bool predicts) {
    const tc_companion *heard[TC_MAX_NEIGHBOURS];
    int32_t ages[TC_MAX_NEIGHBOURS], total_age = 0, total_half_square = 0;
    int count = 0;
    TC_NO_UNROLL
    for (int index = 0; index < network->neighbours; index++) {
        const tc_companion *other = &network->companions[index];
        if (other->heard != 0) {
            const int32_t age = predicts ? tc_min(other->age, TC_FORMATION_HORIZON) : 0;
            total_age += age;
            total_half_square += tc_round(tc_wide(age, age), TC_Q_TIME + 1); /* halved */
            ages[count] = age;
            heard[count++] = other;
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        const int32_t acceleration = tracking->acceleration[axis];
        int64_t ahead = tc_wide(acceleration, total_half_square) + /* theirs less ours */
                        tc_wide(network->hears_leader * -ONE, tracking->error[axis]);
        rate[axis] = network->hears_leader * tracking->error_rate[axis] +
                     count * input->velocity[axis] - tc_extrapolate(0, acceleration, total_age);
        TC_NO_UNROLL
        for (int index = 0; index < count; index++) {
            ahead += tc_wide(ONE, heard[index]->state[axis] - own[axis]);
            ahead += tc_wide(ages[index], heard[index]->state_rate[axis]);
            rate[axis] -= heard[index]->state_rate[axis];
        }
        error[axis] = -tc_narrow_clip(ahead, TC_Q_FORMATION, TC_FORMATION_REACH);
    }
}
