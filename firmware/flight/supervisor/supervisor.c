/* What the supervisor hears and finds. failsafes.c has what it does about it. */
#include "flight/modes/modes.h"

#include <stddef.h>

/* More than ten late passes a second pile up. */
#define LATE_PASS TC_CLOCK_MS(100)
#define TOO_LATE TC_CLOCK_MS(1000)
#define STRANDED_TIME TC_CLOCK_MS(1000)
#define STALLED_TIME TC_CLOCK_MS(3000)
#define BRAKING_DELAY TC_CLOCK_MS(600)
#define LEAST_CLIMB TC_MILLIMETRES_A_SECOND(100)
#define LEFT_BEHIND TC_MILLIMETRES(150)
#define STRANDED_SPEED TC_MILLIMETRES_A_SECOND(1000)
#define STRANDED_RATE TC_ONE(24)
#define TIPPED TC_RATIO(707, 1000, 30) /* the cosine of 45 degrees */
/* The squared sine of half of 45 degrees. */
#define STRANDED_TILT TC_RATIO(146, 1000, 30)

enum { IMU_FAULTS = TC_ESTIMATOR_FAULT_IMU_STALE | TC_ESTIMATOR_FAULT_IMU_STUCK };

void tc_supervisor_stop(tc_flight *flight, uint16_t severity, const char *text) {
    if (flight->armed) {
        tc_events_post(&flight->supervisor.events, severity, text);
        tc_flight_disarm(flight);
    }
}

bool tc_supervisor_take_sticks(tc_flight *flight, const tc_sticks *sticks, bool receiver) {
    tc_pilot *pilot = &flight->guidance.pilot;
    const bool in_use = flight->armed && tc_mode_uses_sticks(flight->mode);
    flight->supervisor.silence = 0;
    if (!tc_pilot_listens_to(pilot, receiver, in_use, &flight->limits)) {
        return false;
    }
    tc_pilot_take(pilot, sticks, receiver);
    return true;
}

void tc_supervisor_read_receiver(tc_flight *flight) {
    tc_pilot *pilot = &flight->guidance.pilot;
    const bool unseen = pilot->switch_mode == 0;
    tc_sticks sticks;
    if (tc_pilot_decode(pilot, &sticks, &flight->limits)) {
        tc_supervisor_take_sticks(flight, &sticks, true);
    }
    /* A transmitter that is turned on in flight, its throttle low, must not take the vehicle. */
    pilot->switch_moved = pilot->switch_moved && !(unseen && flight->armed);
}

void tc_supervisor_listen(tc_flight *flight, const tc_flight_input *input) {
    tc_supervisor *supervisor = &flight->supervisor;
    supervisor->hardware = input->hardware;
    if ((input->hardware & TC_HARDWARE_LOOP_OVERRUN) != 0) {
        supervisor->lateness = tc_min(supervisor->lateness + LATE_PASS, 2 * TOO_LATE);
    }
    if ((input->fresh & TC_FRESH_BATTERY) != 0) {
        tc_gauge_take(&supervisor->battery, input->battery_voltage);
    }
    if ((input->fresh & TC_FRESH_RECEIVER) != 0) {
        tc_pilot_hear(&flight->guidance.pilot, input->receiver, &flight->limits);
        if (tc_pilot_kills(&flight->guidance.pilot)) {
            tc_supervisor_stop(flight, TC_EVENT_CRITICAL, "Kill switch: motors stopped");
        }
    }
}

static void report_refusal(tc_flight *flight, const char *subject, const char *reason) {
    if (reason != NULL) {
        tc_events_post(&flight->supervisor.events, TC_EVENT_WARNING, subject);
        tc_events_post(&flight->supervisor.events, TC_EVENT_WARNING, reason);
    }
}

void tc_supervisor_obey_receiver(tc_flight *flight) {
    tc_pilot *pilot = &flight->guidance.pilot;
    const int32_t gesture = pilot->gesture;
    pilot->gesture = TC_GESTURE_NONE;
    if (gesture == TC_GESTURE_ARM && !flight->armed) {
        tc_mode_enter(flight, pilot->switch_mode != 0 ? pilot->switch_mode : TC_MODE_STABILIZED,
                      NULL);
        report_refusal(
            flight, "Cannot arm:", tc_flight_arm(flight) == TC_VERDICT_OK ? NULL : flight->refusal);
    } else if (gesture == TC_GESTURE_DISARM && flight->phase == TC_PHASE_IDLE) {
        tc_supervisor_stop(flight, TC_EVENT_INFO, "Disarmed by the sticks");
    } else if (pilot->switch_moved) {
        pilot->switch_moved = false;
        report_refusal(flight,
                       "Cannot change mode:", tc_mode_request(flight, pilot->switch_mode, NULL));
    }
}

/* Still, far from its reference, and not falling. With the throttle shut, a vehicle in the air can
 * be the first two. */
static bool is_stranded(const tc_flight *flight) {
    const tc_estimate *estimate = &flight->estimate;
    if (flight->phase < TC_PHASE_TOUCHING || flight->supervisor.watch.tilt <= STRANDED_TILT) {
        return false;
    }
    int32_t weight = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (tc_abs(estimate->rates[axis]) > STRANDED_RATE) {
            return false;
        }
        weight = tc_max(weight, tc_abs(estimate->specific_force[axis]));
    }
    return (estimate->valid & TC_VALID_HEIGHT) != 0U
               ? tc_abs(estimate->velocity[2]) < STRANDED_SPEED
               : weight > TC_GRAVITY_Q22 / 2;
}

static bool has_tipped(const tc_flight *flight) {
    return flight->armed && flight->guidance.ground.standing &&
           flight->estimate.rotation.rows[2][2] < TIPPED;
}

/* Asked to rise, it stays where it is, and torque takes the thrust: it is fighting the ground. */
static bool is_pinned(const tc_flight *flight) {
    const int32_t asked = flight->attitude_input.thrust;
    return (flight->estimate.valid & TC_VALID_HEIGHT) != 0U && asked > TC_ONE(27) &&
           flight->thrust < asked - asked / 5 && tc_abs(flight->estimate.velocity[2]) < LEAST_CLIMB;
}

/* It drains again, so that neither noise nor a short stall decides. */
static int32_t time_stalled(const tc_flight *flight) {
    const int32_t stalled = flight->supervisor.stalled;
    if (flight->phase != TC_PHASE_AIRBORNE ||
        (flight->guidance.route.leg != TC_LEG_CLIMB && !flight->guidance.intent.direct)) {
        return 0;
    }
    /* A slow path is no stall: the vehicle must also have fallen behind it. */
    const int32_t behind = tc_gap(flight->estimate.position[2], flight->setpoint.position[2]);
    const bool stalls = flight->guidance.intent.direct
                            ? is_pinned(flight)
                            : flight->estimate.velocity[2] > -LEAST_CLIMB && behind > LEFT_BEHIND;
    return stalls ? tc_older(stalled, &flight->limits)
                  : tc_max(stalled - flight->limits.round_time, 0);
}

/* Where the vehicle would stop if it braked now. */
static void stopping_place(int32_t place[3], const tc_estimate *estimate, const tc_limits *limits) {
    const int32_t *velocity = estimate->velocity;
    const int32_t north = tc_abs(velocity[0]) / 64, east = tc_abs(velocity[1]) / 64;
    /* At most 12 % above the speed over the ground, and never below it. */
    const int32_t level = tc_max(north, east) + tc_min(north, east) / 2;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t speed = axis < 2 ? level : tc_abs(velocity[2]) / 64;
        const int32_t time = BRAKING_DELAY + tc_round(tc_wide(speed, limits->braking), 24);
        place[axis] = tc_narrow_clip(
            tc_widen(estimate->position[axis], 22) + tc_wide(velocity[axis], time), 22, INT32_MAX);
    }
}

void tc_supervisor_patrol(tc_flight *flight) {
    const uint16_t valid = flight->estimate.valid;
    const int32_t known = ((valid & TC_VALID_POSITION) != 0U ? TC_GIVEN_POSITION : 0) |
                          ((valid & TC_VALID_HEIGHT) != 0U ? TC_GIVEN_HEIGHT : 0);
    int32_t place[3];
    stopping_place(place, &flight->estimate, &flight->limits);
    flight->supervisor.beyond_fence =
        tc_beyond_fence(&flight->home, known, place, &flight->limits) ||
        tc_beyond_fence(&flight->home, known, flight->estimate.position, &flight->limits);
}

TC_INLINE int32_t when(bool condition, int32_t alarm) {
    return condition ? alarm : 0;
}

void tc_supervisor_survey(tc_flight *flight) {
    tc_supervisor *supervisor = &flight->supervisor;
    tc_guidance *guidance = &flight->guidance;
    const tc_limits *limits = &flight->limits;
    supervisor->silence = tc_older(supervisor->silence, limits);
    supervisor->lateness = tc_max(supervisor->lateness - limits->round_time, 0);
    supervisor->stranded = is_stranded(flight) ? tc_older(supervisor->stranded, limits) : 0;
    supervisor->stalled = time_stalled(flight);
    guidance->stream.age = tc_older(guidance->stream.age, limits);
    tc_pilot_step(&guidance->pilot, limits);
    tc_gauge_step(&supervisor->battery, flight->armed, limits);
    supervisor->surveyed = when(supervisor->stranded >= STRANDED_TIME, TC_ALARM_CRASHED) |
                           when(supervisor->stalled >= STALLED_TIME, TC_ALARM_NO_CLIMB) |
                           when(supervisor->strain.time >= TC_STRAIN_LIMIT, TC_ALARM_THRUST_SHORT) |
                           when((flight->estimate.faults & IMU_FAULTS) != 0U, TC_ALARM_IMU_FAULTY);
}

int32_t tc_supervisor_findings(const tc_flight *flight) {
    const tc_supervisor *supervisor = &flight->supervisor;
    const tc_guidance *guidance = &flight->guidance;
    const tc_limits *limits = &flight->limits;
    const uint16_t valid = flight->estimate.valid;
    return when((valid & TC_VALID_ATTITUDE) == 0U, TC_ALARM_IMU_LOST) |
           when(has_tipped(flight), TC_ALARM_CRASHED) |
           when(flight->phase == TC_PHASE_IDLE && guidance->ground.time > limits->idle_time,
                TC_ALARM_IDLE) |
           when((valid & TC_VALID_HEIGHT) == 0U, TC_ALARM_HEIGHT_LOST) |
           when((valid & TC_VALID_POSITION) == 0U, TC_ALARM_POSITION_LOST) |
           when((supervisor->hardware & TC_HARDWARE_FAULT) != 0, TC_ALARM_HARDWARE) |
           when(supervisor->lateness >= TOO_LATE, TC_ALARM_LOOP_OVERRUN) |
           when(guidance->pilot.age > limits->sticks_time, TC_ALARM_STICKS_LOST) |
           when(guidance->stream.age > limits->offboard_time, TC_ALARM_SETPOINTS_LOST) |
           when(supervisor->lawless, TC_ALARM_NO_LAW) |
           when(supervisor->beyond_fence, TC_ALARM_FENCE) |
           when(flight->armed && supervisor->silence > limits->link_time, TC_ALARM_LINK_LOST) |
           when(!flight->home.valid, TC_ALARM_NO_HOME) | supervisor->battery.alarms |
           supervisor->surveyed;
}
