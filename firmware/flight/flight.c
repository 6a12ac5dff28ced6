/* The flight tick. */
#include "flight/flight.h"

#include "math/filter.h"
#include "math/quaternion.h"

/* Only the onboard estimate carries over from before arming. */
static void start(tc_flight *flight) {
    tc_attitude_input *vehicle = &flight->attitude_input;
    *vehicle = (tc_attitude_input){.airborne = 1};
    tc_copy(vehicle->attitude, flight->estimate.attitude, 4);
    tc_shaper_reset(vehicle);
    tc_copy(flight->setpoint.attitude, vehicle->attitude, 4);
    tc_copy(flight->trim, vehicle->applied, 3);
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

void tc_flight_guide(tc_flight *flight, const tc_flight_input *input) {
    tc_estimator_step(&flight->estimator, &flight->estimate, input, true);
    if (flight->starting) {
        start(flight);
    }
    sense(flight);
    take_setpoint(&flight->setpoint, input);
    tc_shaper_step(&flight->shaper, &flight->attitude_input, flight->setpoint.attitude,
                   &flight->saturations);
    flight->attitude_input.thrust = flight->setpoint.thrust;
}

/* A law that takes over inherits the torque that has held the vehicle lately, not the last
 * command, which may be the very fault that it is replacing. */
void tc_flight_control(tc_flight *flight, int32_t torque[3]) {
    if (flight->starting || flight->law != flight->attitude.state.law) {
        tc_attitude_input trimmed = flight->attitude_input;
        tc_copy(trimmed.applied, flight->trim, 3);
        tc_attitude_reset(&flight->attitude, flight->law, &trimmed, &flight->saturations);
    }
    tc_attitude_step(&flight->attitude, &flight->attitude_input, torque, &flight->saturations);
}

void tc_flight_actuate(tc_flight *flight, const int32_t torque[3], tc_flight_output *output) {
    tc_attitude_input *vehicle = &flight->attitude_input;
    tc_mix mix;
    tc_mixer_mix(&flight->airframe.mixer, torque, vehicle->thrust, &mix);
    for (int axis = 0; axis < 3; axis++) {
        vehicle->applied[axis] = mix.torque[axis];
        vehicle->shortfall[axis] = torque[axis] - mix.torque[axis];
        flight->trim[axis] = tc_lag(flight->trim[axis], mix.torque[axis], flight->trim_share);
    }
    vehicle->tick = (int32_t)(((uint32_t)vehicle->tick + 1U) % TC_TICK_CYCLE);
    flight->starting = false;

    tc_copy(output->motors, mix.motors, TC_MAX_ROTORS);
    tc_copy(output->reference, vehicle->reference, 4);
    tc_copy(output->torque, torque, 3);
    tc_copy(output->applied, mix.torque, 3);
    output->thrust = mix.thrust;
    output->law = flight->law;
    output->saturations = (int32_t)(flight->saturations.count & INT32_MAX);
    tc_estimator_report(&flight->estimator, &flight->estimate, output);
}

void tc_flight_tick(tc_flight *flight, const tc_flight_input *input, tc_flight_output *output) {
    /* The rig holds its vehicle, with the safety switch on, while the estimator aligns. */
    const bool held = flight->mode == TC_MODE_RIG && flight->starting &&
                      (input->hardware & TC_HARDWARE_SAFETY_ON) != 0;
    if (!flight->armed || held) {
        tc_estimator_step(&flight->estimator, &flight->estimate, input, false);
        *output = (tc_flight_output){.law = flight->law};
        tc_estimator_report(&flight->estimator, &flight->estimate, output);
        return;
    }
    int32_t torque[3];
    tc_flight_guide(flight, input);
    tc_flight_control(flight, torque);
    tc_flight_actuate(flight, torque, output);
    tc_attitude_diagnose(&flight->attitude, output->diagnostics);
}
