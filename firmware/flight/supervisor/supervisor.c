/* Detects the conditions that the failsafes and the pre-arm checks act on. */
#include "flight/supervisor/supervisor.h"

#define CRASH_TIME TC_MILLI(1000, TC_Q_TIME)
#define CRASH_SPEED TC_MILLI(1000, TC_Q_VELOCITY)
#define CRASH_RATE TC_MILLI(500, TC_Q_RATE)
/* Both are 45 degrees: as the squared sine of half the angle, and as its cosine. */
#define CRASH_TILT_ERROR TC_RATIO(146, 1000, TC_Q_UNIT)
#define TIPPED_COSINE TC_RATIO(707, 1000, TC_Q_UNIT)

#define NO_CLIMB_TIME TC_MILLI(3000, TC_Q_TIME)
#define MIN_CLIMB_RATE TC_MILLI(100, TC_Q_VELOCITY)
#define MAX_CLIMB_LAG TC_MILLI(150, TC_Q_POSITION)

/* The time that passes between a breach of the fence and full braking. */
#define BRAKING_DELAY TC_MILLI(600, TC_Q_TIME)

void tc_supervisor_on_arming(tc_supervisor *supervisor) {
    supervisor->alarms = 0;
    supervisor->handover = TC_HANDOVER_NONE;
    supervisor->cascade_failed = false;
    supervisor->cascade_oscillated = false;
    supervisor->position_oscillated = false;
    supervisor->position_monitor = (tc_position_monitor){0};
}

/* The vehicle is far from its reference attitude, not turning, and not falling. The last test
 * matters because, with the throttle shut, a vehicle in the air can pass the first two. One on
 * its back may turn about the vertical, since its own motors drag it round. */
static bool looks_crashed(const tc_law_monitor *monitor, const tc_vehicle_state *state) {
    const tc_estimate *estimate = state->estimate;
    if (state->phase < TC_PHASE_TOUCHING || monitor->tilt_error <= CRASH_TILT_ERROR) {
        return false;
    }
    int32_t force = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (tc_abs(estimate->rates[axis]) > CRASH_RATE &&
            (axis < 2 || tc_tilt_cosine(estimate) > -TIPPED_COSINE)) {
            return false;
        }
        force = tc_max(force, tc_abs(estimate->specific_force[axis]));
    }
    return tc_has_height(estimate) ? tc_abs(estimate->velocity[2]) < CRASH_SPEED
                                   : force > TC_GRAVITY_Q22 / 2;
}

static bool has_tipped_over(const tc_land_detector *land_detector, const tc_vehicle_state *state) {
    return state->armed && land_detector->surely_landed &&
           tc_tilt_cosine(state->estimate) < TIPPED_COSINE;
}

/* The pilot asks for more than the weight, but torque takes a fifth of it and the vehicle stays
 * where it is. That is a law fighting the ground. */
static bool is_stuck_on_ground(const tc_vehicle_state *state) {
    const int32_t demand = state->thrust_demand;
    return tc_has_height(state->estimate) && demand > TC_HOVER_THRUST &&
           state->thrust_delivered < demand - demand / 5 &&
           tc_abs(state->estimate->velocity[2]) < MIN_CLIMB_RATE;
}

/* A setpoint that rises slowly is no fault, so the vehicle must also have fallen behind it. */
static bool lags_the_climb(const tc_vehicle_state *state) {
    const int32_t lag = tc_difference(state->estimate->position[2], state->setpoint->position[2]);
    return state->estimate->velocity[2] > -MIN_CLIMB_RATE && lag > MAX_CLIMB_LAG;
}

/* The timer counts down again, so that neither noise nor a short stall decides. */
static int32_t next_no_climb_time(int32_t time, const tc_guidance *guidance,
                                  const tc_vehicle_state *state) {
    const bool direct = guidance->intent.direct_thrust;
    if (!tc_is_airborne(state) || (guidance->navigator.leg != TC_LEG_CLIMB && !direct)) {
        return 0;
    }
    const bool failing = direct ? is_stuck_on_ground(state) : lags_the_climb(state);
    return failing ? tc_count_up(time, state->limits) : tc_count_down(time, state->limits);
}

TC_INLINE int32_t when(bool condition, int32_t alarm) {
    return condition ? alarm : 0;
}

void tc_supervisor_update_timers(tc_supervisor *supervisor, const tc_guidance *guidance,
                                 const tc_thrust_loss *thrust_loss, bool motor_is_dead,
                                 const tc_vehicle_state *state) {
    const tc_limits *limits = state->limits;
    supervisor->link_age = tc_count_up(supervisor->link_age, limits);
    supervisor->overrun_time = tc_count_down(supervisor->overrun_time, limits);
    supervisor->crashed_time = looks_crashed(&supervisor->monitor, state)
                                   ? tc_count_up(supervisor->crashed_time, limits)
                                   : 0;
    supervisor->no_climb_time = next_no_climb_time(supervisor->no_climb_time, guidance, state);
    tc_battery_monitor_update(&supervisor->battery, state->armed, limits);
    supervisor->timed_conditions =
        when(supervisor->crashed_time >= CRASH_TIME, TC_ALARM_CRASHED) |
        when(supervisor->no_climb_time >= NO_CLIMB_TIME, TC_ALARM_NO_CLIMB) |
        when(thrust_loss->time >= TC_THRUST_LOSS_TIMEOUT, TC_ALARM_THRUST_SHORT) |
        when(motor_is_dead && state->armed, TC_ALARM_MOTOR_DEAD) |
        when(tc_imu_has_failed(state->estimate), TC_ALARM_IMU_FAULTY);
}

/* The size of a velocity in the format of a time, so that a braking gain turns it into one. */
static int32_t coarse_speed(int32_t velocity) {
    return tc_abs(velocity) / TC_ONE(TC_Q_VELOCITY - TC_Q_TIME);
}

/* Where the vehicle would stop if it began to brake now: v (delay + |v| / (2 acceleration)). */
static void find_stopping_point(const tc_estimate *estimate, const tc_limits *limits,
                                int32_t point[3]) {
    enum { Q_TRAVEL = TC_Q_VELOCITY + TC_Q_TIME };
    const int32_t *velocity = estimate->velocity;
    const int32_t north = coarse_speed(velocity[0]), east = coarse_speed(velocity[1]);
    /* This needs no square root. It is at most 12 % above the true speed, and never below it. */
    const int32_t ground_speed = tc_max(north, east) + tc_min(north, east) / 2;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t speed = axis < 2 ? ground_speed : coarse_speed(velocity[2]);
        const int32_t time =
            BRAKING_DELAY + tc_round(tc_wide(speed, limits->braking), TC_Q_LIMITS_GAIN);
        point[axis] = tc_narrow_clip(tc_widen(estimate->position[axis], Q_TRAVEL - TC_Q_POSITION) +
                                         tc_wide(velocity[axis], time),
                                     Q_TRAVEL - TC_Q_POSITION, INT32_MAX);
    }
}

bool tc_supervisor_breaches_fence(const tc_estimate *estimate, const tc_home *home,
                                  const tc_limits *limits) {
    const int32_t known = (tc_has_position(estimate) ? TC_GIVEN_POSITION : 0) |
                          (tc_has_height(estimate) ? TC_GIVEN_HEIGHT : 0);
    int32_t stopping_point[3];
    find_stopping_point(estimate, limits, stopping_point);
    return tc_is_outside_fence(home, known, stopping_point, limits) ||
           tc_is_outside_fence(home, known, estimate->position, limits);
}

bool tc_supervisor_misses_radio(const tc_pilot *pilot, int32_t mode, const tc_limits *limits) {
    /* Each mode's bit in FS_RADIO_EXCEPT. */
    static const uint16_t exceptions[TC_MODE_COUNT] = {
        [TC_MODE_MISSION] = 1,  [TC_MODE_HOLD] = 2,       [TC_MODE_TAKEOFF] = 2,
        [TC_MODE_OFFBOARD] = 4, [TC_MODE_STABILIZED] = 8, [TC_MODE_ALTITUDE] = 8,
        [TC_MODE_POSITION] = 8};
    return tc_pilot_radio_is_lost(pilot, limits) &&
           (limits->radio_exceptions & exceptions[mode]) == 0;
}

void tc_supervisor_check_zones(tc_supervisor *supervisor, const tc_mission *mission,
                               const tc_vehicle_state *state) {
    const bool placed =
        tc_has_position(state->estimate) && (state->estimate->valid & TC_VALID_GLOBAL) != 0U;
    supervisor->zones_unplaced = mission->fence_count > 0 && !placed;
    if (mission->fence_count == 0 || !placed) {
        supervisor->zone_breached = false;
        supervisor->zone_sweep.next = 0;
        return;
    }
    int32_t stopping_point[3];
    find_stopping_point(state->estimate, state->limits, stopping_point);
    tc_zones_sweep(&supervisor->zone_sweep, mission, state, stopping_point,
                   &supervisor->zone_breached);
}

int32_t tc_supervisor_conditions(const tc_supervisor *supervisor, const tc_guidance *guidance,
                                 const tc_vehicle_state *state) {
    const tc_land_detector *land_detector = &guidance->land_detector;
    const tc_limits *limits = state->limits;
    return when((state->estimate->valid & TC_VALID_ATTITUDE) == 0U, TC_ALARM_IMU_LOST) |
           when(has_tipped_over(land_detector, state), TC_ALARM_CRASHED) |
           when(state->phase == TC_PHASE_IDLE && land_detector->time > limits->idle_timeout,
                TC_ALARM_IDLE) |
           when(!tc_has_height(state->estimate), TC_ALARM_HEIGHT_LOST) |
           when(!tc_has_position(state->estimate), TC_ALARM_POSITION_LOST) |
           when((supervisor->hardware & TC_HARDWARE_FAULT) != 0, TC_ALARM_HARDWARE) |
           when(supervisor->overrun_time >= TC_OVERRUN_LIMIT, TC_ALARM_LOOP_OVERRUN) |
           when(supervisor->cascade_oscillated, TC_ALARM_NO_LAW) |
           when(supervisor->fence_breached, TC_ALARM_FENCE) |
           when(supervisor->zone_breached, TC_ALARM_ZONE) |
           when(state->armed && supervisor->link_age > limits->link_timeout, TC_ALARM_LINK_LOST) |
           when(tc_supervisor_misses_radio(&guidance->pilot, state->mode, limits),
                TC_ALARM_RADIO_LOST) |
           tc_guidance_missing_inputs(guidance, state) | supervisor->battery.alarms |
           supervisor->timed_conditions;
}
