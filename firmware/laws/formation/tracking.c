#include "laws/formation/tracking.h"

#include "math/vector.h"

#define MOST_PUSH (500 * TC_ONE(16))

void tc_tracking_configure(tc_tracking_settings *settings, tc_setup *setup) {
    const tc_real caution = tc_setup_get(setup, TC_FORM_CAUTION);
    const tc_real time =
        tc_real_divide(tc_setup_get(setup, TC_FORM_KD), tc_setup_get(setup, TC_FORM_KP));
    *settings = (tc_tracking_settings){
        .position_gain = tc_setup_fixed(setup, TC_FORM_KP, 16),
        .velocity_gain = tc_setup_fixed(setup, TC_FORM_KD, 16),
        .error_limit = tc_setup_fit(
            setup, tc_real_multiply(tc_setup_get(setup, TC_FORM_APPROACH), time), 16, TC_FORM_KP),
        .spacing = tc_setup_fixed(setup, TC_FORM_SPACING, 16),
        .caution = tc_setup_fixed(setup, TC_FORM_CAUTION, 16),
        .stiffness = tc_setup_fit(setup, tc_real_multiply(caution, caution), 15, TC_FORM_CAUTION),
        .predicts = tc_setup_fixed(setup, TC_FORM_PREDICT, 0),
    };
}

void tc_track_leader(tc_slot_error *tracking, const tc_network *network,
                     const tc_member_input *input, int32_t age) {
    const tc_leader_news *leader = &network->leader;
    const int32_t bending = tc_min(age, TC_FORMATION_HORIZON);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t gained = tc_ahead(0, leader->acceleration[axis], bending);
        const int32_t moved =
            tc_round(tc_wide(leader->velocity[axis], age) + tc_wide(gained, age - bending / 2), 16);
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
        tc_widen(tracking->acceleration[2], 16);
    if (more_lift <= 0) {
        return false;
    }
    tracking->error[2] = below;
    tracking->error_rate[2] = input->velocity[2];
    tracking->acceleration[2] = 0;
    return true;
}

void tc_track_slot(int32_t wanted[3], const tc_slot_error *tracking, const tc_network *network,
                   const tc_tracking_settings *settings) {
    const int count = tc_network_has_leader(network) ? (int)network->neighbours : 0;
    int32_t weights[TC_MOST_NEIGHBOURS], leads[TC_MOST_NEIGHBOURS], total = 0;
    TC_NO_UNROLL
    for (int index = 0; index < count; index++) {
        const tc_companion *other = &network->companions[index];
        weights[index] =
            other->agrees != 0 ? tc_clamp(2 * (TC_ONE(16) - other->age), 0, TC_ONE(16)) : 0;
        leads[index] = tc_ahead(0, weights[index], other->age);
        total += weights[index];
    }
    const int32_t share = tc_inverse(tc_max(total, TC_ONE(16)), 44); /* Q30: a quarter of 1/total */
    int32_t error[3], rate[3];
    for (int axis = 0; axis < 3; axis++) {
        int64_t gap = tc_wide(-total, tracking->error[axis]); /* Q32, theirs less ours */
        int64_t rate_gap = tc_wide(-total, tracking->error_rate[axis]);
        TC_NO_UNROLL
        for (int index = 0; index < count; index++) {
            const tc_companion *other = &network->companions[index];
            gap += tc_wide(weights[index], other->state[axis]);
            gap += tc_wide(leads[index], other->state_rate[axis]);
            rate_gap += tc_wide(weights[index], other->state_rate[axis]);
        }
        /* Three bits are dropped so that six neighbours' gaps fit a word. */
        error[axis] = tracking->error[axis] - tc_round(tc_wide(tc_round(gap, 19), share), 27);
        rate[axis] =
            tracking->error_rate[axis] - tc_round(tc_wide(tc_round(rate_gap, 16), share), 30);
    }
    const int32_t length = tc_length(error);
    if (length > settings->error_limit) {
        tc_saturations none = {0};
        const int32_t shrink = tc_divide(settings->error_limit, length, 30, &none);
        TC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            error[axis] = tc_round(tc_wide(error[axis], shrink), 30);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        wanted[axis] = tracking->acceleration[axis] -
                       tc_narrow_clip(tc_wide(settings->position_gain, error[axis]) +
                                          tc_wide(settings->velocity_gain, rate[axis]),
                                      16, TC_MOST_WANTED);
    }
}

/* A barrier on the distance r: r'' >= -2 a r' - a^2 (r - R), of which each of the pair does half.
 */
static tc_barrier barrier_against(const tc_companion *other, const tc_member_input *input,
                                  const tc_tracking_settings *settings) {
    const int32_t age = tc_min(other->age, TC_FORMATION_HORIZON);
    int32_t north = input->position[0] - tc_ahead(other->position[0], other->velocity[0], age);
    int32_t east = input->position[1] - tc_ahead(other->position[1], other->velocity[1], age);
    if (tc_exceeds(north, TC_FORMATION_ERROR) || tc_exceeds(east, TC_FORMATION_ERROR)) {
        return (tc_barrier){0};
    }
    int32_t distance = tc_sqrt_wide((uint64_t)(tc_wide(north, north) + tc_wide(east, east)));
    if (distance == 0) { /* exactly above the other: any way will do */
        north = distance = 1;
    }
    const int zeros = tc_leading_zeros((uint32_t)distance);
    const int32_t inverse = tc_reciprocal((uint32_t)distance << zeros);
    north = tc_round(tc_wide(north * TC_ONE(zeros - 2), inverse), 31);
    east = tc_round(tc_wide(east * TC_ONE(zeros - 2), inverse), 31);
    const int32_t closing = tc_round(tc_wide(north, other->velocity[0] - input->velocity[0]) +
                                         tc_wide(east, other->velocity[1] - input->velocity[1]),
                                     29);
    const int64_t least = tc_wide(settings->stiffness, settings->spacing - distance) +
                          tc_wide(settings->caution, closing);
    return (tc_barrier){north, east, tc_round(least, 16)};
}

void tc_keep_apart(int32_t wanted[3], const int32_t drift[3], tc_avoidance *avoidance,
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
            barrier->least -
            tc_round(tc_wide(barrier->north, north) + tc_wide(barrier->east, east), 29);
        if (short_by > 0) {
            const int32_t push = tc_min(short_by, MOST_PUSH);
            north += tc_round(tc_wide(push, barrier->north + (barrier->east >> 1)), 29);
            east += tc_round(tc_wide(push, barrier->east - (barrier->north >> 1)), 29);
        }
    }
    wanted[0] = north + drift[0];
    wanted[1] = east + drift[1];
}

void tc_consensus_error(int32_t error[3], int32_t rate[3], const int32_t own[3],
                        const tc_slot_error *tracking, const tc_network *network,
                        const tc_member_input *input, bool predicts) {
    const tc_companion *heard[TC_MOST_NEIGHBOURS];
    int32_t ages[TC_MOST_NEIGHBOURS], total_age = 0, total_square = 0;
    int count = 0;
    TC_NO_UNROLL
    for (int index = 0; index < network->neighbours; index++) {
        const tc_companion *other = &network->companions[index];
        if (other->heard != 0) {
            const int32_t age = predicts ? tc_min(other->age, TC_FORMATION_HORIZON) : 0;
            total_age += age;
            total_square += tc_round(tc_wide(age, age), 17);
            ages[count] = age;
            heard[count++] = other;
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        const int32_t acceleration = tracking->acceleration[axis];
        int64_t ahead = tc_wide(acceleration, total_square) + /* Q32: theirs less ours */
                        tc_wide(network->hears_leader * -TC_ONE(16), tracking->error[axis]);
        rate[axis] = network->hears_leader * tracking->error_rate[axis] +
                     count * input->velocity[axis] - tc_ahead(0, acceleration, total_age);
        TC_NO_UNROLL
        for (int index = 0; index < count; index++) {
            ahead += tc_wide(TC_ONE(16), heard[index]->state[axis] - own[axis]);
            ahead += tc_wide(ages[index], heard[index]->state_rate[axis]);
            rate[axis] -= heard[index]->state_rate[axis];
        }
        error[axis] = -tc_narrow_clip(ahead, 16, TC_FORMATION_REACH);
    }
}
