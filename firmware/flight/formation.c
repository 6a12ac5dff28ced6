#include "flight/formation.h"

#include "laws/position_law.h"

enum { STEP_RATE = 100 }; /* Hz */
enum { NEEDED_ESTIMATES = TC_VALID_POSITION | TC_VALID_HEIGHT | TC_VALID_HEADING };

/* A PD loop through a first-order lag is stable only while kd > kp lag. */
static void refuse_if_unstable(tc_setup *setup, int position_gain, int velocity_gain, int lag) {
    const tc_real min_gain =
        tc_real_multiply(tc_setup_get(setup, position_gain), tc_setup_get(setup, lag));
    if (!tc_real_less(min_gain, tc_setup_get(setup, velocity_gain))) {
        tc_setup_refuse(setup, velocity_gain);
    }
}

static void configure_vehicle(tc_formation *formation, tc_setup *setup) {
    const int32_t law = formation->member.settings.law;
    formation->tick_time = tc_setup_fit(
        setup, tc_real_multiply(setup->period, tc_real_whole(INT32_C(1000000))), 0, TC_LOOP_RATE);
    formation->floor_height = tc_setup_fixed(setup, TC_FORM_FLOOR, TC_Q_POSITION);
    formation->port = tc_setup_fixed(setup, TC_FORM_PORT, 0);
    tc_reference_filter_configure(&formation->reference_filter, setup,
                                  (const int[3]){TC_FORM_POLE, TC_FORM_POLE, TC_REF_POLE + 2});
    if (law == TC_FORMATION_LAW_WING_CONSENSUS) { /* It cannot fly a multirotor. */
        tc_setup_refuse(setup, TC_FORM_LAW);
    }
    for (int vertical = 0; vertical < 2; vertical++) {
        refuse_if_unstable(setup, TC_FORM_KP, TC_FORM_KD, TC_FORM_LAG + vertical);
        if (law != TC_FORMATION_LAW_RELAYED) {
            refuse_if_unstable(setup, TC_RBFC_KP + vertical, TC_RBFC_KD + vertical,
                               TC_FORM_LAG + vertical);
        }
    }
}

void tc_formation_configure(tc_formation *formation, tc_setup *setup, int step) {
    if (step == 0) {
        formation->ticks_per_step =
            (tc_setup_fixed(setup, TC_LOOP_RATE, 0) + STEP_RATE / 2) / STEP_RATE;
        formation->tick = 0;
        formation->in_control = false;
        formation->sends_beacon = false;
    }
    if (step < TC_MEMBER_SETUP_STEPS) {
        setup->period = tc_real_multiply(setup->period, tc_real_whole(formation->ticks_per_step));
        tc_member_configure(&formation->member, setup, step);
    } else if (tc_formation_is_on(formation)) {
        configure_vehicle(formation, setup);
    }
}

/* Identifies the world frame. Vehicles with different origins cannot compare their positions, and
 * this tells them not to try. */
static int32_t frame_id(const tc_origin *origin) {
    const tc_location *location = &origin->location;
    return location->latitude ^ (location->longitude >> 1) ^ location->altitude;
}

static bool is_leader(const tc_member *member) {
    return member->network.member == TC_LEADER;
}

static void step_law(tc_formation *formation, const tc_vehicle_state *state, bool has_origin,
                     tc_saturations *saturations) {
    tc_member *member = &formation->member;
    const tc_estimate *estimate = state->estimate;
    const bool rig = state->mode == TC_MODE_RIG;
    const bool airborne = state->armed && (rig || tc_is_airborne(state)) &&
                          (estimate->valid & NEEDED_ESTIMATES) == NEEDED_ESTIMATES;
    if (!formation->in_control) {
        formation->yaw = tc_heading(estimate);
    }
    member->input.frame = has_origin ? frame_id(state->origin) : 0;
    member->input.airborne = airborne;
    member->input.engaged =
        airborne && (is_leader(member) || rig || state->mode == TC_MODE_OFFBOARD);
    member->input.has_floor = !rig;
    member->input.floor =
        tc_subtract(state->home->position[2], formation->floor_height, saturations);
    for (int axis = 0; axis < 3; axis++) {
        member->input.position[axis] = estimate->position[axis];
        member->input.velocity[axis] =
            tc_round(estimate->velocity[axis], TC_Q_VELOCITY - TC_Q_FORMATION);
        member->input.acceleration[axis] =
            tc_round(state->setpoint->acceleration[axis], TC_Q_ACCELERATION - TC_Q_FORMATION);
    }
    if (is_leader(member)) {
        tc_member_lead(member);
    } else {
        tc_member_fly_rotor(member);
    }
}

static void find_attitude(tc_formation *formation, const tc_thrust_limits *thrust_limits) {
    const tc_member *member = &formation->member;
    for (int axis = 0; axis < 3; axis++) {
        formation->acceleration[axis] =
            member->output.acceleration[axis] * TC_ONE(TC_Q_ACCELERATION - TC_Q_FORMATION);
    }
    tc_thrust_limit(thrust_limits, formation->acceleration);
    tc_thrust_attitude(formation->attitude, formation->acceleration, formation->yaw);
    formation->in_control = member->input.engaged != 0 && !is_leader(member);
}

/* Gives the offboard mode the formation's command, as if another computer had sent it. */
static void feed_stream(const tc_formation *formation, int32_t thrust_max,
                        tc_offboard_stream *stream, tc_saturations *saturations) {
    stream->age = 0;
    stream->direct = true;
    stream->uses_rates = false;
    tc_copy(stream->attitude, formation->attitude, 4);
    stream->thrust =
        tc_min(tc_divide(formation->thrust, thrust_max, TC_Q_UNIT, saturations), TC_ONE(TC_Q_UNIT));
}

/* A step's work is spread over its first three ticks: the law, the attitude and the beacon. In a
 * slow loop a step has fewer ticks, and its last one does what is left. */
void tc_formation_step(tc_formation *formation, const tc_vehicle_state *state, bool has_origin,
                       const tc_thrust_limits *thrust_limits, tc_offboard_stream *stream,
                       tc_saturations *saturations) {
    tc_member *member = &formation->member;
    const int32_t last_tick = formation->ticks_per_step - 1;
    if (formation->tick == 0) {
        step_law(formation, state, has_origin, saturations);
    }
    if (formation->tick == tc_min(1, last_tick)) {
        find_attitude(formation, thrust_limits);
    }
    formation->thrust =
        tc_thrust_at_tilt(formation->acceleration[TC_DOWN], tc_tilt_cosine(state->estimate));
    const bool beacon_tick = formation->tick == tc_min(2, last_tick);
    formation->sends_beacon = beacon_tick && member->beacon_is_due != 0;
    if (state->mode != TC_MODE_RIG) {
        /* A change of mode takes the vehicle back at once, without waiting for the next step. */
        if (state->mode != TC_MODE_OFFBOARD || !tc_is_airborne(state)) {
            formation->in_control = false;
        }
        if (beacon_tick && member->input.airborne != 0 && !is_leader(member) &&
            tc_network_has_leader(&member->network)) {
            feed_stream(formation, state->thrust_max, stream, saturations);
        }
    }
    formation->tick = formation->tick == last_tick ? 0 : formation->tick + 1;
    member->input.clock = tc_clock_later(member->input.clock, formation->tick_time);
}

void tc_formation_receive(tc_member *member, const tc_command *command) {
    if (command->kind == TC_COMMAND_BEACON) {
        tc_network_hear(&member->network, &command->with.beacon, &member->input);
    } else {
        tc_network_move(&member->network, &command->with.slot);
    }
}
