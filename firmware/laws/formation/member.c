#include "laws/formation/member.h"

#include "math/vector.h"

void tc_member_configure(tc_member *member, tc_setup *setup, int step) {
    tc_member_settings *settings = &member->settings;
    if (step == 0) {
        settings->law = tc_setup_fixed(setup, TC_FORM_LAW, 0);
        member->running = TC_FORMATION_LAW_NONE;
        member->beacon_is_due = member->holding = 0;
    }
    if (settings->law == TC_FORMATION_LAW_NONE) {
        return;
    }
    switch (step) {
    case 0:
        tc_network_configure(&member->network, setup);
        break;
    case 1:
        settings->period = tc_setup_fit(setup, setup->period, 16, TC_LOOP_RATE);
        settings->beacon_share =
            tc_setup_fit(setup, tc_setup_per_tick(setup, TC_FORM_RATE), 24, TC_FORM_RATE);
        /* Members speak in turn, not all at once. */
        member->beacon_phase = member->network.member * TC_RATIO(618, 1000, 23) % TC_ONE(23) * 2;
        tc_tracking_configure(&settings->tracking, setup);
        break;
    case 2:
        tc_rotor_configure(&settings->rotor, setup);
        break;
    case 3:
        tc_wing_configure(&settings->wing, setup);
        break;
    default:
        tc_rbf_consensus_configure(&settings->rbf[0], setup, settings->law, 0);
        tc_rbf_consensus_configure(&settings->rbf[1], setup, settings->law, 1);
    }
}

static void begin_step(tc_member *member) {
    tc_member_input *input = &member->input;
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        input->position[axis] = tc_clip(input->position[axis], TC_FORMATION_REACH);
        input->velocity[axis] = tc_clip(input->velocity[axis], TC_FORMATION_SPEED);
    }
    tc_network_age(&member->network, input->clock, member->settings.period);
}

static void end_step(tc_member *member) {
    member->output.contact = member->network.contact;
    member->output.clock = tc_network_clock(&member->network, member->input.clock);
    member->beacon_phase += tc_min(member->settings.beacon_share, TC_ONE(24));
    member->beacon_is_due = member->beacon_phase >= TC_ONE(24);
    if (member->beacon_is_due != 0) {
        member->beacon_phase -= TC_ONE(24);
        member->beacon_count = (member->beacon_count + 1) & 0xFF;
        tc_network_tell(&member->network, &member->input, &member->beacon);
    }
}

void tc_member_lead(tc_member *member) {
    begin_step(member);
    tc_network_lead(&member->network, &member->input);
    end_step(member);
}

/* Compares the member with its slot, and puts what its law agrees on into the beacon. */
static void track(tc_member *member, tc_slot_error *tracking) {
    const tc_member_input *input = &member->input;
    const bool relayed = member->settings.law == TC_FORMATION_LAW_RELAYED;
    const bool predicts = relayed || member->settings.tracking.predicts != 0;
    tc_track_leader(tracking, &member->network, input, predicts ? member->network.leader.age : 0);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t own = input->position[axis] - member->network.slot[axis];
        member->beacon.state[axis] =
            relayed ? tracking->error[axis] : tc_clip(own, TC_FORMATION_REACH);
        member->beacon.state_rate[axis] =
            relayed ? tracking->error_rate[axis] : input->velocity[axis];
    }
}

/* Whether the law's state must start afresh. */
static bool starts(tc_member *member, int32_t law) {
    const bool afresh = member->running != law;
    if (afresh) {
        member->avoidance.turn = 0;
        for (int index = 0; index < TC_COMPANIONS; index++) {
            member->avoidance.barriers[index].north = 0;
            member->avoidance.barriers[index].east = 0;
            member->avoidance.barriers[index].least = 0;
        }
    }
    member->running = member->input.engaged != 0 ? law : TC_FORMATION_LAW_NONE;
    return afresh;
}

/* The place is where the vehicle's own momentum points, so that the command makes no step. */
static void track_hold(tc_member *member, tc_slot_error *tracking) {
    const tc_member_input *input = &member->input;
    const tc_tracking_settings *settings = &member->settings.tracking;
    if (member->holding == 0 || input->engaged == 0) {
        const int32_t time = tc_narrow_clip(
            tc_wide(settings->velocity_gain, tc_inverse(settings->position_gain, 40)), 24,
            TC_FORMATION_HORIZON);
        for (int axis = 0; axis < 3; axis++) {
            member->hold[axis] = tc_ahead(input->position[axis], input->velocity[axis], time);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        tracking->error[axis] =
            tc_clip(input->position[axis] - member->hold[axis], TC_FORMATION_ERROR);
        tracking->error_rate[axis] = input->velocity[axis];
        tracking->acceleration[axis] = 0;
    }
}

/* Neighbours that share errors are told of the one that is being flown. */
static bool keep_above_floor(tc_member *member, tc_slot_error *tracking) {
    const bool floored = tc_track_floor(tracking, &member->input, &member->settings.tracking);
    if (floored && member->settings.law == TC_FORMATION_LAW_RELAYED) {
        member->beacon.state[2] = tracking->error[2];
        member->beacon.state_rate[2] = tracking->error_rate[2];
    }
    return floored;
}

static void fly_rotor_consensus(tc_member *member, const tc_slot_error *tracking) {
    const tc_member_settings *settings = &member->settings;
    if (starts(member, settings->law)) {
        for (int axis = 0; axis < 3; axis++) {
            member->state.rbf[axis] = (tc_rbf_consensus_state){0};
        }
        member->learner = -1; /* the clearing has had this step's time */
    }
    int32_t error[3], rate[3];
    tc_consensus_error(error, rate, member->beacon.state, tracking, &member->network,
                       &member->input, settings->tracking.predicts != 0);
    tc_rbf_consensus_step(member->output.acceleration, settings->law, settings->rbf,
                          &settings->rotor, member->state.rbf, error, rate, tracking,
                          &member->input, (int)member->learner);
    member->learner = member->learner == 2 ? 0 : member->learner + 1;
}

void tc_member_fly_rotor(tc_member *member) {
    const tc_member_settings *settings = &member->settings;
    tc_slot_error tracking;
    begin_step(member);
    track(member, &tracking);
    const bool led = tc_network_has_leader(&member->network);
    if (!led) {
        track_hold(member, &tracking);
    }
    const bool floored = member->input.has_floor != 0 && keep_above_floor(member, &tracking);
    if (led && !floored && settings->law != TC_FORMATION_LAW_RELAYED) {
        fly_rotor_consensus(member, &tracking);
    } else {
        if (starts(member, TC_FORMATION_LAW_RELAYED)) {
            tc_rotor_reset(&member->state.rotor, &member->input);
        }
        int32_t wanted[3];
        tc_track_slot(wanted, &tracking, &member->network, &settings->tracking);
        tc_keep_apart(wanted, tracking.acceleration, &member->avoidance, &member->network,
                      &member->input, &settings->tracking);
        tc_rotor_step(member->output.acceleration, wanted, &settings->rotor, &member->state.rotor,
                      &member->input);
    }
    member->holding = !led;
    end_step(member);
}

static void fly_wing_consensus(tc_member *member, const tc_slot_error *tracking,
                               const tc_wing_model *model) {
    const tc_wing_settings *settings = &member->settings.wing;
    int32_t error[3], rate[3], wanted[3];
    member->running = TC_FORMATION_LAW_NONE;
    tc_consensus_error(error, rate, member->beacon.state, tracking, &member->network,
                       &member->input, member->settings.tracking.predicts != 0);
    for (int axis = 0; axis < 3; axis++) {
        wanted[axis] = tracking->acceleration[axis] -
                       tc_narrow_clip(tc_wide(settings->consensus_position, error[axis]) +
                                          tc_wide(settings->consensus_velocity, rate[axis]),
                                      16, TC_MOST_WANTED);
    }
    tc_wing_invert(&member->output, wanted, settings, model, &member->input);
}

void tc_member_fly_wing(tc_member *member, const tc_wing_model *model) {
    const tc_member_settings *settings = &member->settings;
    tc_member_input *input = &member->input;
    tc_slot_error tracking;
    input->airspeed = tc_clamp(input->airspeed, 0, TC_FORMATION_SPEED);
    begin_step(member);
    track(member, &tracking);
    const bool led = tc_network_has_leader(&member->network);
    if (led && settings->law != TC_FORMATION_LAW_RELAYED) {
        fly_wing_consensus(member, &tracking, model);
    } else {
        int32_t wanted[3];
        if (led) {
            tracking.error[2] = tracking.error_rate[2] = 0; /* the law is planar */
            tc_track_slot(wanted, &tracking, &member->network, &settings->tracking);
        } else {
            tc_wing_cruise(wanted, &settings->wing, input,
                           member->network.contact == TC_CONTACT_LOST);
            tc_copy(tracking.acceleration, wanted, 3);
        }
        if (starts(member, TC_FORMATION_LAW_RELAYED)) {
            tc_wing_reset(&member->state.wing, input);
        }
        tc_keep_apart(wanted, tracking.acceleration, &member->avoidance, &member->network, input,
                      &settings->tracking);
        tc_wing_step(&member->output, wanted, tracking.acceleration, &settings->wing, model,
                     &member->state.wing, input);
    }
    end_step(member);
}
