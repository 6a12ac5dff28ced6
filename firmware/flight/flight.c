/* The flight tick. */
#include "flight/flight.h"

#include "flight/round.h"
#include "math/filter.h"
#include "math/quaternion.h"

#include <stddef.h>

/* Only the onboard estimate carries over from before arming. */
static void start(tc_flight *flight) {
    tc_attitude_input *vehicle = &flight->attitude_input;
    *vehicle = (tc_attitude_input){0};
    tc_copy(vehicle->attitude, flight->estimate.attitude, 4);
    tc_reference_filter_reset(vehicle);
    tc_notches_reset(&flight->notches);
    if (flight->mode == TC_MODE_RIG) { /* elsewhere, a second take-off must not begin it again */
        tc_excitation_reset(&flight->excitation);
    }
    tc_copy(flight->setpoint.attitude, vehicle->attitude, 4);
    tc_copy(flight->trim, vehicle->applied, 3);
    tc_copy(flight->carry, vehicle->applied, 3);
    flight->thrust = flight->mode == TC_MODE_RIG ? TC_ONE(27) : flight->airframe.mixer.thrust_min;
    tc_position_stop(&flight->position, flight->thrust);
    flight->saturations.count = 0;
}

static void sense(tc_flight *flight) {
    const tc_estimate *estimate = &flight->estimate;
    tc_attitude_input *vehicle = &flight->attitude_input;
    int32_t velocity[3];
    tc_copy(vehicle->gyro, estimate->rates, 3);
    tc_copy(vehicle->attitude, estimate->attitude, 4);
    tc_rotate_back(velocity, &estimate->rotation, estimate->velocity, &flight->saturations);
    vehicle->airspeed[0] = velocity[1];
    vehicle->airspeed[1] = tc_subtract(0, velocity[0], &flight->saturations);
    vehicle->tilt[0] = estimate->rotation.rows[2][1];
    vehicle->tilt[1] = -estimate->rotation.rows[2][0];
}

static void take_setpoint(tc_setpoint *setpoint, const tc_flight_input *input) {
    setpoint->kind = input->setpoint_kind;
    tc_quaternion_accept(setpoint->attitude, input->setpoint_attitude);
    setpoint->thrust = input->setpoint_thrust;
    tc_copy(setpoint->position, input->setpoint_position, 3);
    tc_copy(setpoint->velocity, input->setpoint_velocity, 3);
    tc_copy(setpoint->acceleration, input->setpoint_acceleration, 3);
    tc_copy(setpoint->jerk, input->setpoint_jerk, 3);
    setpoint->yaw = input->setpoint_yaw;
    setpoint->yaw_rate = input->setpoint_yaw_rate;
}

/* The position stage, where the setpoint needs it, and then the reference filter. */
static void follow_setpoint(tc_flight *flight) {
    const tc_setpoint *setpoint = &flight->setpoint;
    tc_attitude_input *vehicle = &flight->attitude_input;
    tc_position_stage *position = &flight->position;
    if (TC_UNLIKELY(flight->formation.steers)) {
        tc_position_stop(position, flight->thrust);
        vehicle->payload_changed = 0;
        vehicle->thrust = flight->formation.thrust;
        tc_reference_filter_step(&flight->formation.reference_filter, vehicle,
                                 flight->formation.attitude, &flight->saturations);
        return;
    }
    const bool steers = setpoint->kind == TC_SETPOINT_KIND_POSITION;
    if (steers || setpoint->kind == TC_SETPOINT_KIND_ALTITUDE) {
        tc_position_step(position, setpoint, &flight->estimate, flight->law, flight->thrust,
                         vehicle->airborne != 0, &flight->saturations);
        vehicle->thrust = position->thrust;
    } else {
        tc_position_stop(position, flight->thrust);
        vehicle->thrust = setpoint->thrust;
    }
    vehicle->payload_changed = position->payload_changed;
    if (TC_UNLIKELY(flight->guidance.turning) && !steers) {
        tc_reference_filter_step_rates(&flight->reference_filter, vehicle,
                                       flight->guidance.stream.rates, &flight->saturations);
        return;
    }
    tc_reference_filter_step(steers ? &position->settings.reference_filters[position->laws.law]
                                    : &flight->reference_filter,
                             vehicle, steers ? position->attitude : setpoint->attitude,
                             &flight->saturations);
}

/* The laws are set free as the rotors take the whole weight, before any motion can show it. */
static void aim(tc_flight *flight, const tc_flight_input *input) {
    const bool rig = flight->mode == TC_MODE_RIG;
    if (flight->starting) {
        start(flight);
    }
    flight->attitude_input.airborne = rig || flight->phase == TC_PHASE_AIRBORNE ||
                                      (flight->guidance.intent.up && flight->thrust > TC_ONE(27));
    sense(flight);
    if (rig) {
        take_setpoint(&flight->setpoint, input);
    }
    follow_setpoint(flight);
    tc_notches_step(&flight->notches, &flight->attitude_input, flight->thrust,
                    &flight->saturations);
}

static void estimate(tc_flight *flight, const tc_flight_input *input, bool armed) {
    if (!flight->estimator.external) {
        const bool grounded = flight->mode != TC_MODE_RIG && flight->guidance.ground.standing;
        tc_virtual_imu_drive(&flight->estimator.virtual_imu, flight->attitude_input.applied,
                             flight->thrust, armed && !flight->starting && !grounded,
                             flight->phase == TC_PHASE_TOUCHING);
    }
    tc_estimator_step(&flight->estimator, &flight->estimate, input, armed);
}

void tc_flight_guide(tc_flight *flight, const tc_flight_input *input) {
    estimate(flight, input, true);
    aim(flight, input);
}

/* A law that takes over inherits the torque that has held the vehicle lately, not the last
 * command, which may be the very fault that it is replacing. */
static void run_law(tc_flight *flight) {
    if (flight->starting || flight->law != flight->attitude.state.law) {
        tc_attitude_input trimmed = flight->attitude_input;
        tc_copy(trimmed.applied, flight->trim, 3);
        tc_attitude_reset(&flight->attitude, flight->law, &trimmed, &flight->saturations);
    }
    tc_attitude_step(&flight->attitude, &flight->attitude_input, flight->torque,
                     &flight->saturations);
}

/* Cascade is never abandoned, as nothing could take its place. */
static void run_law_in_time(tc_flight *flight, bool known_to_overrun) {
    if (flight->law == TC_LAW_CASCADE || (flight->guard == NULL && !known_to_overrun)) {
        run_law(flight);
        return;
    }
    const tc_saturations before = flight->saturations;
    if (known_to_overrun || !flight->guard(run_law, flight)) {
        flight->saturations = before;
        flight->attitude.state.law = flight->law; /* whatever was left, cascade starts afresh */
        tc_supervisor_hand_over(flight, TC_HANDOVER_OVERRAN);
        run_law(flight);
    }
}

/* A change of law makes no step: the difference is carried, and dies away over some 10 ms. */
static void control(tc_flight *flight, bool known_to_overrun, int32_t torque[3]) {
    const int32_t last_law = flight->attitude.state.law;
    run_law_in_time(flight, known_to_overrun);
    const bool changed = !flight->starting && flight->law != last_law;
    int32_t *carry = flight->carry;
    tc_copy(torque, flight->torque, 3);
    if (TC_UNLIKELY(changed || (carry[0] | carry[1] | carry[2]) != 0)) {
        for (int axis = 0; axis < 3; axis++) {
            const int32_t left = tc_lag(carry[axis], 0, flight->carry_share);
            carry[axis] = changed ? flight->attitude_input.applied[axis] - torque[axis]
                                  : left - tc_clip(left, TC_ONE(8));
            torque[axis] = tc_clip(torque[axis] + carry[axis], TC_FULL_TORQUE);
        }
    }
}

void tc_flight_control(tc_flight *flight, int32_t torque[3]) {
    control(flight, false, torque);
}

static void report(const tc_flight *flight, tc_flight_output *output) {
    output->law = flight->law;
    output->mode = flight->mode;
    output->phase = flight->phase;
    output->alarms = flight->supervisor.alarms;
    output->handover = flight->supervisor.handover;
    tc_estimator_report(&flight->estimator, &flight->estimate, output);
}

/* Any trouble, or an order to come back or down, ends it for this flight. */
static void excite(tc_flight *flight, int32_t torque[3]) {
    const int32_t mode = flight->mode;
    if (flight->supervisor.alarms != 0 || flight->supervisor.handover != TC_HANDOVER_NONE ||
        mode == TC_MODE_LAND || mode == TC_MODE_RETURN) {
        tc_excitation_cancel(&flight->excitation);
    } else if (mode == TC_MODE_RIG ||
               (flight->phase == TC_PHASE_AIRBORNE && mode != TC_MODE_TAKEOFF)) {
        flight->attitude_input.shaken = tc_excitation_step(&flight->excitation, torque);
    }
}

void tc_flight_actuate(tc_flight *flight, const int32_t torque[3], tc_flight_output *output) {
    tc_attitude_input *vehicle = &flight->attitude_input;
    tc_mix mix;
    int32_t wanted[3] = {torque[0], torque[1], torque[2]};
    vehicle->shaken = 0;
    if (TC_UNLIKELY(tc_excitation_pending(&flight->excitation))) {
        excite(flight, wanted);
    }
    int32_t asked[3] = {wanted[0], wanted[1], wanted[2]};
    int32_t thrust = vehicle->thrust;
    if (TC_UNLIKELY(flight->supervisor.strain.time > 0)) {
        tc_strain_relieve(flight, asked, &thrust);
    }
    tc_mixer_mix(&flight->airframe.mixer, asked, thrust, &mix);
    tc_strain_boost(&flight->supervisor.strain, mix.motors);
    for (int axis = 0; axis < 3; axis++) {
        vehicle->applied[axis] = mix.torque[axis];
        vehicle->shortfall[axis] = wanted[axis] - mix.torque[axis];
        flight->trim[axis] = tc_lag(flight->trim[axis], mix.torque[axis], flight->trim_share);
    }
    vehicle->tick = (int32_t)(((uint32_t)vehicle->tick + 1U) % TC_TICK_CYCLE);
    flight->thrust = mix.thrust;
    flight->starting = false;

    tc_copy(output->motors, mix.motors, TC_MAX_ROTORS);
    tc_copy(output->reference, vehicle->reference, 4);
    tc_copy(output->torque, torque, 3);
    tc_copy(output->applied, mix.torque, 3);
    output->thrust = mix.thrust;
    output->saturations = (int32_t)(flight->saturations.count & INT32_MAX);
    report(flight, output);
}

/* No law runs, so none can learn or wind up, and each starts afresh with the thrust. */
static void idle(tc_flight *flight, tc_flight_output *output) {
    const tc_mixer *mixer = &flight->airframe.mixer;
    const int32_t command = tc_mixer_command(mixer, mixer->idle);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        output->motors[rotor] = command;
    }
    output->thrust = mixer->thrust_min;
    flight->starting = true;
}

void tc_flight_tick(tc_flight *flight, const tc_flight_input *input, tc_flight_output *output) {
    const bool rig = flight->mode == TC_MODE_RIG;
    /* The rig holds its vehicle, with the safety switch on, while the estimator aligns. */
    const bool held = rig && flight->starting && (input->hardware & TC_HARDWARE_SAFETY_ON) != 0;
    estimate(flight, input, flight->armed && !held);
    if (!rig) {
        tc_round_step(flight, input);
    } else if (flight->supervisor.watch_settings.in_rig && flight->armed) {
        tc_supervisor_watch(flight, flight->attitude_input.tick % TC_ROUND_TICKS == 0);
    }
    if (TC_UNLIKELY(tc_formation_is_on(&flight->formation))) {
        tc_formation_tick(flight);
    }
    if (!flight->armed || held || flight->phase == TC_PHASE_IDLE) {
        *output = (tc_flight_output){0};
        if (flight->phase == TC_PHASE_IDLE) {
            idle(flight, output);
        }
        report(flight, output);
        return;
    }
    int32_t torque[3];
    aim(flight, input);
    control(flight, (input->hardware & TC_HARDWARE_LAW_OVERRUN) != 0, torque);
    tc_flight_actuate(flight, torque, output);
    tc_attitude_diagnose(&flight->attitude, output->diagnostics);
}
