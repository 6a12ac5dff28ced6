#include "flight/flight.h"

enum { STEP_RATE = 100 };
enum { NEEDED = TC_VALID_POSITION | TC_VALID_HEIGHT | TC_VALID_HEADING };

/* A PD loop through a first-order lag is stable only while kd > kp lag. */
static void refuse_if_unstable(tc_setup *setup, int position_gain, int velocity_gain, int lag) {
    const tc_real least =
        tc_real_multiply(tc_setup_get(setup, position_gain), tc_setup_get(setup, lag));
    if (!tc_real_less(least, tc_setup_get(setup, velocity_gain))) {
        tc_setup_refuse(setup, velocity_gain);
    }
}

static void configure_vehicle(tc_formation *formation, tc_setup *setup) {
    const int32_t law = formation->member.settings.law;
    formation->tick_time = tc_setup_fit(
        setup, tc_real_multiply(setup->period, tc_real_whole(INT32_C(1000000))), 0, TC_LOOP_RATE);
    formation->floor_height = tc_setup_fixed(setup, TC_FORM_FLOOR, 16);
    formation->port = tc_setup_fixed(setup, TC_FORM_PORT, 0);
    tc_reference_filter_configure(&formation->reference_filter, setup,
                                  (const int[3]){TC_FORM_POLE, TC_FORM_POLE, TC_REF_POLE + 2});
    if (law == TC_FORMATION_LAW_WING_CONSENSUS) {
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
        formation->turns = (tc_setup_fixed(setup, TC_LOOP_RATE, 0) + STEP_RATE / 2) / STEP_RATE;
        formation->turn = 0;
        formation->steers = formation->speaks = false;
    }
    if (step < TC_MEMBER_SETUP_STEPS) {
        setup->period = tc_real_multiply(setup->period, tc_real_whole(formation->turns));
        tc_member_configure(&formation->member, setup, step);
    } else if (tc_formation_is_on(formation)) {
        configure_vehicle(formation, setup);
    }
}

/* Vehicles that took different origins cannot compare positions, and must not try. */
static int32_t frame_name(const tc_estimator *estimator) {
    const tc_location *place = &estimator->origin.location;
    return estimator->has_origin ? place->latitude ^ (place->longitude >> 1) ^ place->altitude : 0;
}

static void step_member(tc_flight *flight) {
    tc_formation *formation = &flight->formation;
    tc_member *member = &formation->member;
    const tc_estimate *estimate = &flight->estimate;
    const bool rig = flight->mode == TC_MODE_RIG, leads = member->network.member == TC_LEADER;
    const bool airborne = flight->armed && (rig || flight->phase == TC_PHASE_AIRBORNE) &&
                          (estimate->valid & NEEDED) == NEEDED;
    const bool joins = airborne && !leads && (rig || flight->mode == TC_MODE_OFFBOARD);
    if (!formation->steers) {
        formation->yaw = tc_atan2(estimate->rotation.rows[1][0], estimate->rotation.rows[0][0]);
    }
    member->input.frame = frame_name(&flight->estimator);
    member->input.airborne = airborne;
    member->input.engaged = leads ? airborne : joins;
    member->input.has_floor = !rig;
    member->input.floor =
        tc_subtract(flight->home.position[2], formation->floor_height, &flight->saturations);
    for (int axis = 0; axis < 3; axis++) {
        member->input.position[axis] = estimate->position[axis];
        member->input.velocity[axis] = tc_round(estimate->velocity[axis], 6);
        member->input.acceleration[axis] = tc_round(flight->setpoint.acceleration[axis], 6);
    }
    if (leads) {
        tc_member_lead(member);
    } else {
        tc_member_fly_rotor(member);
    }
}

static void feed_stream(tc_flight *flight) {
    const tc_formation *formation = &flight->formation;
    tc_stream *stream = &flight->guidance.stream;
    stream->age = 0;
    stream->direct = true;
    stream->by_rates = false;
    tc_copy(stream->attitude, formation->attitude, 4);
    stream->thrust = tc_min(
        tc_divide(formation->thrust, flight->airframe.mixer.thrust_max, 30, &flight->saturations),
        TC_ONE(30));
}

static void find_attitude(tc_flight *flight) {
    tc_formation *formation = &flight->formation;
    const tc_member *member = &formation->member;
    for (int axis = 0; axis < 3; axis++) {
        formation->acceleration[axis] = member->output.acceleration[axis] * TC_ONE(6);
    }
    tc_thrust_limit(&flight->position.settings.limits, formation->acceleration);
    tc_thrust_attitude(formation->attitude, formation->acceleration, formation->yaw);
    formation->steers = member->input.engaged != 0 && member->network.member != TC_LEADER;
}

/* A step's work is spread over its first ticks: the law, the attitude, the beacon. */
void tc_formation_tick(tc_flight *flight) {
    tc_formation *formation = &flight->formation;
    tc_member *member = &formation->member;
    const int32_t last = formation->turns - 1;
    if (tc_flight_settings_verdict(flight) != TC_VERDICT_OK) {
        formation->speaks = false;
        return;
    }
    if (formation->turn == 0) {
        step_member(flight);
    }
    if (formation->turn == tc_min(1, last)) {
        find_attitude(flight);
    }
    formation->thrust =
        tc_thrust_at_tilt(formation->acceleration[TC_DOWN], flight->estimate.rotation.rows[2][2]);
    const bool speaking = formation->turn == tc_min(2, last);
    formation->speaks = speaking && member->beacon_is_due != 0;
    if (flight->mode != TC_MODE_RIG) {
        formation->steers = formation->steers && flight->mode == TC_MODE_OFFBOARD &&
                            flight->phase == TC_PHASE_AIRBORNE;
        if (speaking && member->input.airborne != 0 && member->network.member != TC_LEADER &&
            tc_network_has_leader(&member->network)) {
            feed_stream(flight);
        }
    }
    formation->turn = formation->turn == last ? 0 : formation->turn + 1;
    member->input.clock = tc_clock_later(member->input.clock, formation->tick_time);
}

void tc_formation_hear(tc_member *member, const tc_command *command) {
    if (command->kind == TC_COMMAND_BEACON) {
        tc_network_hear(&member->network, &command->with.beacon, &member->input);
    } else {
        tc_network_move(&member->network, &command->with.slot);
    }
}
