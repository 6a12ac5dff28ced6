/* The flight tick. Read it from tc_flight_tick(), at the end.
 *
 *   estimate -> guidance and supervisor -> position stage -> reference filter -> notches
 *            -> attitude law -> excitation -> yaw filter -> allocation -> speed loop -> motors
 *
 * A function that takes a mutable tc_flight wires stages together. A stage takes its inputs as
 * const arguments, followed by what it writes. */
#include "flight/flight.h"

#include "flight/commander.h"
#include "flight/commission.h"
#include "flight/configure.h"
#include "flight/retune.h"
#include "flight/scheduler.h"
#include "math/quaternion.h"

#include <stddef.h>

#define EARLIEST_LIFT_OFF TC_PERCENT(60, TC_Q_THRUST)

/* What the reference filter is to follow in this tick. */
typedef struct {
    const tc_reference_filter *filter; /* each source of attitudes has its own bandwidth */
    const int32_t *attitude;           /* TC_Q_UNIT */
    const int32_t *rates;              /* TC_Q_RATE: replaces the attitude, unless it is NULL */
    int32_t thrust;                    /* TC_Q_THRUST */
} attitude_command;

static void run_estimator(tc_flight *flight, const tc_flight_input *input, bool armed) {
    if (!flight->estimator.external) {
        const bool landed =
            flight->mode != TC_MODE_RIG && flight->guidance.land_detector.surely_landed;
        tc_virtual_imu_drive(&flight->estimator.virtual_imu, flight->attitude_input.applied,
                             flight->thrust, armed && !flight->starting && !landed,
                             flight->phase == TC_PHASE_TOUCHING);
    }
    tc_estimator_step(&flight->estimator, &flight->estimate, input, armed);
}

/* The ground and commissioning's tones shake the vehicle at frequencies of their own. */
static void check_poles(tc_flight *flight) {
    const tc_notches *notches = &flight->notches;
    if (flight->starting) {
        flight->pole_check = (tc_pole_check){0};
    } else if (notches->on_speeds && flight->attitude_input.airborne &&
               !flight->attitude_input.shaken && flight->tuning.stage == TC_TUNING_IDLE &&
               tc_pole_check_step(&flight->pole_check, &notches->by_speed, notches->hover_angle,
                                  &flight->rotors, flight->mixer.rotor_count,
                                  flight->estimate.rates[0])) {
        tc_events_post(&flight->events, TC_EVENT_WARNING,
                       "Speeds miss the vibration: see ESC_POLES");
        flight->rotors.are_wrong = true;
    }
}

/* Gains that were earned with the speeds keep their margins without them, but pass so much
 * vibration that the motors would run hot. */
static void sense_rotors(tc_flight *flight, const tc_flight_input *input) {
    if (tc_rotors_report(&flight->rotors)) {
        check_poles(flight);
        tc_rotors_sense(&flight->rotors, &flight->mixer, input->rotor_speeds,
                        flight->phase == TC_PHASE_IDLE ? NULL : flight->attitude_input.applied,
                        &flight->events);
        if (TC_UNLIKELY(tc_rotors_are_given_up(&flight->rotors))) {
            tc_retune_without_speeds(flight);
        }
    }
}

static void run_formation(tc_flight *flight) {
    if (tc_flight_settings_verdict(flight) != TC_VERDICT_OK) {
        flight->formation.sends_beacon = false;
        return;
    }
    const tc_vehicle_state state = tc_commander_state(flight);
    tc_formation_step(&flight->formation, &state, flight->estimator.has_origin,
                      &flight->position.settings.limits, &flight->guidance.stream,
                      &flight->saturations);
}

/* Starts every stage after the estimator from the vehicle's present attitude. The rig's vehicle is
 * already hovering, and any other is at idle. */
static void reset_stages(tc_flight *flight) {
    const bool rig = flight->mode == TC_MODE_RIG;
    tc_attitude_input *law_input = &flight->attitude_input;
    *law_input = (tc_attitude_input){0};
    tc_copy(law_input->attitude, flight->estimate.attitude, 4);
    tc_copy(flight->setpoint.attitude, flight->estimate.attitude, 4);
    tc_reference_filter_reset(law_input);
    tc_notches_reset(&flight->notches);
    if (rig) { /* Elsewhere, a second take-off must not start the excitation again. */
        tc_excitation_reset(&flight->excitation);
    }
    tc_bumpless_reset(&flight->bumpless);
    tc_yaw_filter_reset(&flight->yaw_filter, 0);
    flight->thrust = rig ? TC_HOVER_THRUST : flight->mixer.thrust_min;
    flight->hover.motor_thrust = flight->thrust;
    flight->hover.mean_force = flight->hover.time = 0;
    tc_position_stop(&flight->position, flight->thrust);
    flight->saturations.count = 0;
}

/* The laws may learn and integrate from the moment that the rotors may take the whole weight, which
 * is before any motion can show a lift-off. Strong rotors do so early in the land detector's ramp.
 * A pilot can dwell at such a thrust on the ground, where a law would wind up. */
static bool rotors_carry_the_weight(const tc_flight *flight) {
    const tc_vertical_intent *intent = &flight->guidance.intent;
    return flight->mode == TC_MODE_RIG || flight->phase == TC_PHASE_AIRBORNE ||
           (intent->climb &&
            flight->thrust > (intent->direct_thrust ? TC_HOVER_THRUST : EARLIEST_LIFT_OFF));
}

/* Gives the law the vehicle's motion. Airspeed and tilt are indexed by axis: a roll tilts the
 * thrust to the right, and a pitch tilts it backward. */
static void measure(const tc_estimate *estimate, tc_attitude_input *law_input,
                    tc_saturations *saturations) {
    int32_t body_velocity[3];
    tc_copy(law_input->gyro, estimate->rates, 3);
    tc_copy(law_input->attitude, estimate->attitude, 4);
    tc_rotate_back(body_velocity, &estimate->rotation, estimate->velocity, saturations);
    law_input->airspeed[0] = body_velocity[1];
    law_input->airspeed[1] = tc_subtract(0, body_velocity[0], saturations);
    law_input->tilt[0] = estimate->rotation.rows[2][1];
    law_input->tilt[1] = -estimate->rotation.rows[2][0];
}

/* An attitude that is not a unit quaternion is ignored, and the last good one stays. */
static void read_rig_setpoint(const tc_flight_input *input, tc_setpoint *setpoint) {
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

/* The position stage gives the thrust for an altitude, and the attitude too for a position. A
 * formation's law takes its place. */
static attitude_command control_position(const tc_flight *flight, tc_position_stage *stage,
                                         tc_saturations *saturations) {
    const tc_setpoint *setpoint = &flight->setpoint;
    const tc_formation *formation = &flight->formation;
    if (TC_UNLIKELY(formation->in_control)) {
        tc_position_stop(stage, flight->thrust);
        return (attitude_command){&formation->reference_filter, formation->attitude, NULL,
                                  formation->thrust};
    }
    int32_t thrust = setpoint->thrust;
    if (setpoint->kind == TC_SETPOINT_KIND_POSITION ||
        setpoint->kind == TC_SETPOINT_KIND_ALTITUDE) {
        tc_position_step(stage, setpoint, &flight->estimate, flight->law, flight->thrust,
                         flight->attitude_input.airborne != 0, saturations);
        thrust = stage->thrust;
    } else {
        tc_position_stop(stage, flight->thrust);
    }
    if (setpoint->kind == TC_SETPOINT_KIND_POSITION) {
        return (attitude_command){&stage->settings.reference_filters[stage->laws.law],
                                  stage->attitude, NULL, thrust};
    }
    const int32_t *rates = flight->guidance.follows_rates ? flight->guidance.stream.rates : NULL;
    return (attitude_command){&flight->reference_filter, setpoint->attitude, rates, thrust};
}

static void filter_reference(const attitude_command *command, tc_attitude_input *law_input,
                             tc_saturations *saturations) {
    law_input->thrust = command->thrust;
    if (TC_UNLIKELY(command->rates != NULL)) {
        tc_reference_filter_step_rates(command->filter, law_input, command->rates, saturations);
    } else {
        tc_reference_filter_step(command->filter, law_input, command->attitude, saturations);
    }
}

/* It runs once a cycle, and here and not in the scheduler because the rig's mode learns too. */
static void learn_hover_thrust(tc_flight *flight) {
    const tc_vehicle_state state = tc_commander_state(flight);
    tc_hover_thrust_learn(
        &flight->hover, &state, flight->guidance.intent.climb,
        tc_thrust_loss_is_suspected(&flight->thrust_loss, flight->attitude_input.applied));
}

/* From the estimate and the setpoint to all that the attitude law is given. */
static void prepare_law_input(tc_flight *flight, const tc_flight_input *input) {
    tc_attitude_input *law_input = &flight->attitude_input;
    if (flight->starting) {
        reset_stages(flight);
    }
    law_input->airborne = rotors_carry_the_weight(flight);
    measure(&flight->estimate, law_input, &flight->saturations);
    if (flight->mode == TC_MODE_RIG) {
        read_rig_setpoint(input, &flight->setpoint);
    }
    tc_hover_thrust_sample(&flight->hover, &flight->estimate, flight->thrust);
    if (TC_UNLIKELY(law_input->tick % TC_CYCLE_TICKS == TC_CYCLE_TICKS - 1)) {
        learn_hover_thrust(flight);
    } else if (TC_UNLIKELY(law_input->tick % TC_CYCLE_TICKS == 0) && !flight->starting) {
        tc_configure_hover(flight); /* With the learning, this would make the longest tick. */
    }
    const attitude_command command =
        control_position(flight, &flight->position, &flight->saturations);
    /* With a new model, too, a law must forget what it has learned of the old one. */
    law_input->payload_changed = flight->position.payload_changed || flight->tuning.law_is_retuned;
    filter_reference(&command, law_input, &flight->saturations);
    tc_notches_step(&flight->notches, law_input,
                    tc_hover_thrust_times(flight->thrust, flight->hover.thrust), &flight->rotors,
                    flight->mixer.rotor_count, &flight->saturations);
}

/* The step that a tc_guard runs. A law that takes over starts from the trim, and not from the last
 * command, which may be the very fault that it is replacing. So does one that is given the soft
 * gains, since the oscillation has spoiled its estimates. */
static void step_law(tc_flight *flight) {
    if (!tc_flight_law_is_running(flight) ||
        TC_UNLIKELY(flight->tuning.law_is_retuned && flight->tuning.gains == TC_GAINS_SOFT)) {
        tc_attitude_input trimmed = flight->attitude_input;
        tc_copy(trimmed.applied, flight->bumpless.trim, 3);
        tc_attitude_reset(&flight->attitude, flight->law, &trimmed, &flight->saturations);
    }
    tc_attitude_step(&flight->attitude, &flight->attitude_input, flight->torque,
                     &flight->saturations);
}

/* If the law overruns its time, cascade finishes the same tick. Cascade itself is never abandoned,
 * as nothing could take its place. A replay has no clock, so it says that the law `overran`. */
static void control_attitude(tc_flight *flight, bool overran, int32_t torque[3]) {
    const int32_t last_law = flight->attitude.state.law;
    const tc_saturations saturations_before = flight->saturations;
    if (flight->law == TC_LAW_CASCADE || (flight->guard == NULL && !overran)) {
        step_law(flight);
    } else if (overran || !flight->guard(step_law, flight)) {
        /* The abandoned step may have left anything. Naming its law makes cascade reset. */
        flight->saturations = saturations_before;
        flight->attitude.state.law = flight->law;
        tc_commander_hand_over(flight, TC_HANDOVER_OVERRAN);
        step_law(flight);
    }
    const bool law_changed =
        !flight->starting && (flight->law != last_law || flight->tuning.law_is_retuned);
    tc_copy(torque, flight->torque, 3);
    tc_bumpless_blend(&flight->bumpless, law_changed, flight->attitude_input.applied, torque);
}

/* Adds the excitation to the torque, and returns whether it has begun. Any trouble, or a mode that
 * brings the vehicle back or down, ends it for this flight. */
static bool excite(const tc_supervisor *supervisor, int32_t mode, int32_t phase, int32_t scale,
                   tc_excitation *excitation, int32_t torque[3]) {
    if (supervisor->alarms != 0 || supervisor->handover != TC_HANDOVER_NONE ||
        mode == TC_MODE_LAND || mode == TC_MODE_RETURN) {
        tc_excitation_cancel(excitation);
        return false;
    }
    const bool flying =
        mode == TC_MODE_RIG || (phase == TC_PHASE_AIRBORNE && mode != TC_MODE_TAKEOFF);
    return flying && tc_excitation_step(excitation, scale, torque);
}

/* Shares torque and thrust among the rotors. `yaw_rate` is the vehicle's. */
static void allocate(const tc_mixer *mixer, const int32_t torque[3], int32_t thrust,
                     int32_t yaw_rate, tc_thrust_loss *thrust_loss, tc_mix *mix) {
    int32_t feasible[3] = {torque[0], torque[1], torque[2]};
    if (TC_UNLIKELY(thrust_loss->time > 0)) {
        tc_thrust_loss_trade_yaw(thrust_loss, mixer, yaw_rate, feasible, &thrust);
    }
    tc_mixer_mix(mixer, feasible, thrust, mix);
    tc_thrust_loss_boost(thrust_loss, mix->motors);
}

/* Tells the law's next tick what the mixer gave, so that it does not wind up on the rest. */
static void feed_back(const int32_t wanted[3], const tc_mix *mix, const tc_yaw_filter *yaw_filter,
                      tc_attitude_input *law_input) {
    for (int axis = 0; axis < 3; axis++) {
        law_input->applied[axis] = mix->torque[axis];
        law_input->shortfall[axis] = wanted[axis] - mix->torque[axis];
    }
    law_input->applied[2] = tc_yaw_filter_applied(yaw_filter, mix->torque[2]);
    law_input->tick = (int32_t)(((uint32_t)law_input->tick + 1U) % TC_TICK_CYCLE);
}

/* Torque and thrust are reported in the airframe's own units, which a log's reader knows. */
static void report_control(const tc_flight *flight, const int32_t torque[3], const tc_mix *mix,
                           tc_flight_output *output) {
    tc_copy(output->motors, mix->motors, TC_MAX_ROTORS);
    tc_copy(output->reference, flight->attitude_input.reference, 4);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        output->torque[axis] = tc_hover_thrust_times(torque[axis], flight->hover.torque);
        output->applied[axis] =
            tc_hover_thrust_times(flight->attitude_input.applied[axis], flight->hover.torque);
    }
    output->thrust = tc_hover_thrust_times(mix->thrust, flight->hover.thrust);
    output->saturations = (int32_t)(flight->saturations.count & INT32_MAX);
}

static void report_status(const tc_flight *flight, tc_flight_output *output) {
    output->law = flight->law;
    output->mode = flight->mode;
    output->phase = flight->phase;
    output->alarms =
        flight->supervisor.alarms | (flight->tuning.gains == TC_GAINS_SOFT ? TC_ALARM_SOFTENED : 0);
    output->handover = flight->supervisor.handover;
    tc_estimator_report(&flight->estimator, &flight->estimate, output);
}

static void spin_at_idle(const tc_mixer *mixer, tc_flight_output *output) {
    const int32_t command = tc_mixer_command(mixer, mixer->idle);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        output->motors[rotor] = command;
    }
    output->thrust = mixer->thrust_min;
}

/* No law runs, so none can learn or wind up against the ground. They start afresh at lift-off. */
static void stand_by(tc_flight *flight, tc_flight_output *output) {
    *output = (tc_flight_output){0};
    if (flight->phase == TC_PHASE_IDLE) {
        spin_at_idle(&flight->airframe.mixer, output);
        flight->starting = true;
        if (tc_rotors_report(&flight->rotors)) {
            tc_rotors_drive(&flight->rotors, &flight->mixer, TC_ROTORS_GROUNDED, output->motors);
        }
    } else {
        tc_rotors_reset(&flight->rotors);
    }
    report_status(flight, output);
}

void tc_flight_guide(tc_flight *flight, const tc_flight_input *input) {
    run_estimator(flight, input, true);
    sense_rotors(flight, input);
    prepare_law_input(flight, input);
}

void tc_flight_control(tc_flight *flight, int32_t torque[3]) {
    control_attitude(flight, false, torque);
}

void tc_flight_actuate(tc_flight *flight, const int32_t torque[3], tc_flight_output *output) {
    tc_attitude_input *law_input = &flight->attitude_input;
    int32_t wanted[3] = {torque[0], torque[1], torque[2]};
    tc_mix mix;
    law_input->shaken = 0;
    if (TC_UNLIKELY(tc_excitation_pending(&flight->excitation))) {
        law_input->shaken = excite(&flight->supervisor, flight->mode, flight->phase,
                                   flight->hover.torque, &flight->excitation, wanted);
    }
    wanted[2] = tc_yaw_filter_step(&flight->yaw_filter, wanted[2]);
    tc_probe *probe = &flight->tuning.work.measurement.probe;
    const bool shaking = flight->tuning.stage == TC_TUNING_SHAKING;
    if (TC_UNLIKELY(shaking)) {
        if (tc_rotors_report(&flight->rotors)) {
            tc_probe_hear(probe, tc_rotors_roll_torque(&flight->rotors, &flight->mixer));
        }
        tc_probe_step(probe, flight->estimate.rates, wanted);
        flight->tuning.was_long |= tc_probe_step_was_long(probe);
        law_input->shaken = 1;
    }
    allocate(&flight->mixer, wanted, law_input->thrust, flight->estimate.rates[2],
             &flight->thrust_loss, &mix);
    if (TC_UNLIKELY(shaking)) {
        tc_probe_record(probe, mix.torque);
    }
    if (tc_rotors_report(&flight->rotors)) {
        const tc_rotor_duty aloft = shaking ? TC_ROTORS_MEASURED : TC_ROTORS_FLYING;
        tc_rotors_drive(&flight->rotors, &flight->mixer,
                        law_input->airborne ? aloft : TC_ROTORS_GROUNDED, mix.motors);
    }
    feed_back(wanted, &mix, &flight->yaw_filter, law_input);
    tc_bumpless_update_trim(&flight->bumpless, mix.torque, law_input->airborne != 0);
    flight->thrust = mix.thrust;
    flight->starting = false;
    report_control(flight, torque, &mix, output);
    report_status(flight, output);
}

void tc_flight_tick(tc_flight *flight, const tc_flight_input *input, tc_flight_output *output) {
    const bool rig = flight->mode == TC_MODE_RIG;
    /* The rig holds its vehicle still, with the safety switch on, while the estimator aligns. */
    const bool held = rig && flight->starting && (input->hardware & TC_HARDWARE_SAFETY_ON) != 0;

    run_estimator(flight, input, flight->armed && !held);
    if (!rig) {
        tc_scheduler_step(flight, input);
    } else if (flight->supervisor.monitor_settings.runs_in_rig && flight->armed) {
        tc_scheduler_monitor_rig(flight);
    }
    flight->tuning.was_long = false;
    if (TC_UNLIKELY(flight->tuning.stage != TC_TUNING_IDLE)) {
        tc_tuning_step(flight);
    }
    if (TC_UNLIKELY(tc_formation_is_on(&flight->formation))) {
        run_formation(flight);
    }
    if (flight->armed && !held) {
        sense_rotors(flight, input);
    }
    if (!flight->armed || held || flight->phase == TC_PHASE_IDLE) {
        stand_by(flight, output);
        return;
    }
    int32_t torque[3];
    prepare_law_input(flight, input);
    control_attitude(flight, (input->hardware & TC_HARDWARE_LAW_OVERRUN) != 0, torque);
    tc_flight_actuate(flight, torque, output);
    tc_attitude_diagnose(&flight->attitude, output->diagnostics);
}
