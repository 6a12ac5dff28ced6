#include "laws/formation/member.h"

#include "math/vector.h"

enum {
    Q_SPREAD = 23,   /* a first phase before it is wrapped, below 256 for 250 members */
    Q_PER_GAIN = 24, /* 1 / FORM_KP, at most 20 */
};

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
        settings->period = tc_setup_fit(setup, setup->period, TC_Q_TIME, TC_LOOP_RATE);
        settings->beacon_share = tc_setup_fit(setup, tc_setup_per_tick(setup, TC_FORM_RATE),
                                              TC_Q_BEACON_PHASE, TC_FORM_RATE);
        /* Multiples of the golden ratio spread the members' phases evenly, so that they do not all
         * send at once. */
        member->beacon_phase = member->network.member * TC_MILLI(618, Q_SPREAD) % TC_ONE(Q_SPREAD) *
                               TC_ONE(TC_Q_BEACON_PHASE - Q_SPREAD);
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
    member->beacon_phase += tc_min(member->settings.beacon_share, TC_ONE(TC_Q_BEACON_PHASE));
    member->beacon_is_due = member->beacon_phase >= TC_ONE(TC_Q_BEACON_PHASE);
    if (member->beacon_is_due != 0) {
        member->beacon_phase -= TC_ONE(TC_Q_BEACON_PHASE);
        member->beacon_count = (member->beacon_count + 1) & 0xFF;
        tc_network_fill_beacon(&member->network, &member->input, &member->beacon);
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

/* Makes `law` the running one, and returns whether its state must be reset. A member that is not
 * engaged runs none, so it resets in every step and learns nothing. */
static bool select_law(tc_member *member, int32_t law) {
    const bool changed = member->running != law;
    if (changed) {
        member->admitted = member->avoidance.turn = 0;
        for (int index = 0; index < TC_COMPANIONS; index++) {
            member->avoidance.barriers[index].north = 0;
            member->avoidance.barriers[index].east = 0;
            member->avoidance.barriers[index].least = 0;
        }
    }
    member->running = member->input.engaged != 0 ? law : TC_FORMATION_LAW_NONE;
    return changed;
}

/* Tracks a fixed place instead of the slot. The place is chosen kd / kp seconds ahead, where the
 * two terms of the PD cancel, so that the command makes no step. */
static void track_hold(tc_member *member, tc_slot_error *tracking) {
    const tc_member_input *input = &member->input;
    const tc_tracking_settings *settings = &member->settings.tracking;
    if (member->holding == 0 || input->engaged == 0) {
        const int32_t time = tc_narrow_clip(
            tc_wide(settings->velocity_gain,
                    tc_inverse(settings->position_gain, TC_Q_FORMATION + Q_PER_GAIN)),
            Q_PER_GAIN, TC_FORMATION_HORIZON);
        for (int axis = 0; axis < 3; axis++) {
            member->hold[axis] = tc_extrapolate(input->position[axis], input->velocity[axis], time);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        tracking->error[axis] =
            tc_clip(input->position[axis] - member->hold[axis], TC_FORMATION_ERROR);
        tracking->error_rate[axis] = input->velocity[axis];
        tracking->acceleration[axis] = 0;
    }
}

/* Under the law `formation` the beacon carries the error from the floor while that is tracked, or
 * the neighbours would follow an error that this member is not correcting. */
static bool keep_above_floor(tc_member *member, tc_slot_error *tracking) {
    const bool at_floor = tc_track_floor(tracking, &member->input, &member->settings.tracking);
    if (at_floor && member->settings.law == TC_FORMATION_LAW_RELAYED) {
        member->beacon.state[2] = tracking->error[2];
        member->beacon.state_rate[2] = tracking->error_rate[2];
    }
    return at_floor;
}

static void fly_rotor_consensus(tc_member *member, const tc_slot_error *tracking) {
    const tc_member_settings *settings = &member->settings;
    if (select_law(member, settings->law)) {
        for (int axis = 0; axis < 3; axis++) {
            member->state.rbf[axis] = (tc_rbf_consensus_state){0};
        }
        member->learner = -1; /* clearing took the time that learning has in this step */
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
    const bool has_leader = tc_network_has_leader(&member->network);
    if (!has_leader) {
        track_hold(member, &tracking);
    }
    const bool at_floor = member->input.has_floor != 0 && keep_above_floor(member, &tracking);
    if (has_leader && !at_floor && settings->law != TC_FORMATION_LAW_RELAYED) {
        fly_rotor_consensus(member, &tracking);
    } else {
        if (select_law(member, TC_FORMATION_LAW_RELAYED)) {
            tc_rotor_reset(&member->state.rotor, &member->input);
        }
        int32_t wanted[3];
        tc_track_slot(wanted, &member->admitted, &tracking, &member->network, &settings->tracking);
        tc_avoid_collisions(wanted, tracking.acceleration, &member->avoidance, &member->network,
                            &member->input, &settings->tracking);
        tc_rotor_step(member->output.acceleration, wanted, &settings->rotor, &member->state.rotor,
                      &member->input);
    }
    member->holding = !has_leader;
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
                                      TC_Q_FORMATION, TC_MAX_WANTED);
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
    const bool has_leader = tc_network_has_leader(&member->network);
    if (has_leader && settings->law != TC_FORMATION_LAW_RELAYED) {
        fly_wing_consensus(member, &tracking, model);
    } else {
        int32_t wanted[3];
        if (select_law(member, TC_FORMATION_LAW_RELAYED)) {
            tc_wing_reset(&member->state.wing, input);
        }
        if (has_leader) {
            tracking.error[2] = tracking.error_rate[2] = 0; /* the law is planar */
            tc_track_slot(wanted, &member->admitted, &tracking, &member->network,
                          &settings->tracking);
        } else {
            tc_wing_cruise(wanted, &settings->wing, input,
                           member->network.contact == TC_CONTACT_LOST);
            tc_copy(tracking.acceleration, wanted, 3);
        }
        tc_avoid_collisions(wanted, tracking.acceleration, &member->avoidance, &member->network,
                            input, &settings->tracking);
        tc_wing_step(&member->output, wanted, tracking.acceleration, &settings->wing, model,
                     &member->state.wing, input);
    }
    end_step(member);
}
