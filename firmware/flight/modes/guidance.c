#include "flight/modes/modes.h"

#include "math/filter.h"

enum { PLACE = TC_GIVEN_POSITION | TC_GIVEN_HEIGHT };
enum {
    DEAD_ZONE = 40,
    THROTTLE_DEAD_ZONE = 150,
    HALF_THROTTLE = TC_FULL_STICK / 2,
    CAUGHT_THROTTLE = 400
};

#define FAILING (TC_ALARM_BATTERY_EMPTY | TC_ALARM_IMU_FAULTY)
#define STEEPEST_BRAKE TC_RATIO(22, 100, 30) /* the sine of half of 25 degrees */
#define HOVER TC_ONE(27)
#define ASKS_TO_RISE TC_MILLIMETRES_A_SECOND(100)
#define ASKS_FOR_HEIGHT TC_MILLIMETRES(300)

tc_surroundings tc_guidance_surroundings(const tc_flight *flight) {
    return (tc_surroundings){&flight->estimate,
                             &flight->setpoint,
                             &flight->home,
                             &flight->limits,
                             flight->phase == TC_PHASE_AIRBORNE,
                             flight->estimator.uses_mocap,
                             (flight->supervisor.alarms & FAILING) != 0};
}

void tc_guidance_orient(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    const tc_rotation *rotation = &flight->estimate.rotation;
    guidance->heading = tc_atan2(rotation->rows[1][0], rotation->rows[0][0]);
    guidance->facing = tc_sincos(guidance->heading);
    if (!flight->armed) {
        tc_home_follow(&flight->home, &flight->estimate);
        return;
    }
    guidance->intent.sink = flight->setpoint.velocity[2];
    guidance->intent.thrust = flight->phase == TC_PHASE_AIRBORNE && !guidance->intent.direct
                                  ? flight->attitude_input.thrust
                                  : flight->setpoint.thrust;
    guidance->intent.most = flight->airframe.mixer.thrust_max;
    flight->phase = tc_ground_step(&guidance->ground, flight->phase, &guidance->intent,
                                   &flight->estimate, &flight->limits);
}

static int32_t fly_directly(tc_flight *flight, int32_t thrust) {
    flight->setpoint.thrust = thrust;
    flight->guidance.path.goal.held = 0;
    flight->guidance.intent.up = thrust > TC_RESTING_THRUST;
    return TC_SETPOINT_KIND_ATTITUDE;
}

/* With no height, the accelerometer alone sets the thrust. The guessed speed leaks away over 16 s,
 * so that the true one creeps up, and no small bias can turn the descent into a climb. */
static int32_t descend_blind(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    const int32_t time = flight->limits.round_time;
    const int32_t sinking = TC_GRAVITY_Q22 - guidance->ground.support;
    guidance->blind_speed += tc_round(tc_wide(sinking - guidance->blind_speed / 16, time), 16);
    const int32_t wanted = tc_clip(flight->limits.land_speed - guidance->blind_speed, TC_ONE(23));
    /* About 0.4 of the weight a second, for each m/s^2 of error. */
    const int32_t thrust =
        flight->attitude_input.thrust + tc_round(tc_wide(sinking - wanted, 13 * time), 16);
    const int32_t kind = fly_directly(flight, tc_clamp(thrust, 0, HOVER + HOVER / 2));
    guidance->intent.up = false;
    return kind;
}

static int32_t descend(tc_flight *flight) {
    if ((flight->estimate.valid & TC_VALID_HEIGHT) == 0U) {
        return descend_blind(flight);
    }
    const tc_surroundings around = tc_guidance_surroundings(flight);
    const int32_t velocity[3] = {0, 0, tc_route_landing_speed(&around)};
    flight->guidance.blind_speed = flight->setpoint.velocity[2];
    tc_goal_move(&flight->guidance.path.goal, TC_GIVEN_HEIGHT, velocity, &flight->setpoint);
    return TC_SETPOINT_KIND_ALTITUDE;
}

/* Half throttle hovers, whatever the vehicle. */
static int32_t throttle_thrust(int32_t throttle, int32_t most) {
    if (throttle <= HALF_THROTTLE) {
        return throttle * (HOVER / HALF_THROTTLE);
    }
    return HOVER + (throttle - HALF_THROTTLE) * ((most - HOVER) / HALF_THROTTLE);
}

static int32_t follow_sticks(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    const tc_limits *limits = &flight->limits;
    const tc_sticks *sticks = &guidance->pilot.sticks;
    tc_goal *goal = &guidance->path.goal;
    goal->yaw_rate = tc_stick_share(sticks->turn, DEAD_ZONE, limits->turn_rate);
    if (flight->mode == TC_MODE_STABILIZED) {
        /* A throttle that was left low in another mode would drop the vehicle. */
        guidance->catching = guidance->catching && sticks->throttle < CAUGHT_THROTTLE &&
                             flight->phase != TC_PHASE_IDLE;
        return guidance->catching
                   ? descend(flight)
                   : fly_directly(flight, throttle_thrust(sticks->throttle,
                                                          flight->airframe.mixer.thrust_max));
    }
    const int32_t down = 2 * (HALF_THROTTLE - sticks->throttle);
    const int32_t forward = tc_stick_share(guidance->lean[0], DEAD_ZONE, limits->speed);
    const int32_t right = tc_stick_share(guidance->lean[1], DEAD_ZONE, limits->speed);
    int32_t velocity[3] = {
        forward, right,
        tc_stick_share(down, THROTTLE_DEAD_ZONE, down > 0 ? limits->sink : limits->climb)};
    tc_turn_to_world(velocity, guidance->facing);
    const bool position = flight->mode == TC_MODE_POSITION;
    goal->held = flight->phase == TC_PHASE_AIRBORNE ? goal->held : 0;
    goal->speed = limits->speed;
    tc_goal_move(goal, position ? PLACE : TC_GIVEN_HEIGHT, velocity, &flight->setpoint);
    guidance->intent.up = velocity[2] < -ASKS_TO_RISE;
    return position ? TC_SETPOINT_KIND_POSITION : TC_SETPOINT_KIND_ALTITUDE;
}

static int32_t follow_stream(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    tc_goal *goal = &guidance->path.goal;
    if (guidance->stream.direct) {
        return fly_directly(
            flight,
            tc_round(tc_wide(guidance->stream.thrust, flight->airframe.mixer.thrust_max), 30));
    }
    goal->held = flight->phase == TC_PHASE_AIRBORNE ? goal->held : 0;
    tc_stream_steer(&guidance->stream, goal, &flight->setpoint);
    guidance->intent.up = goal->velocity[2] < -ASKS_TO_RISE ||
                          ((goal->held & TC_GIVEN_HEIGHT) != 0 &&
                           goal->position[2] < flight->setpoint.position[2] - ASKS_FOR_HEIGHT);
    return TC_SETPOINT_KIND_POSITION;
}

static int32_t follow_route(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    if (flight->mode != TC_MODE_MISSION || tc_itinerary_step(flight)) {
        const tc_surroundings around = tc_guidance_surroundings(flight);
        tc_route_step(&guidance->route, &guidance->path.goal, &around);
    }
    if (flight->mode == TC_MODE_TAKEOFF && guidance->route.leg == TC_LEG_DONE) {
        flight->mode = TC_MODE_HOLD;
    }
    guidance->intent.up = guidance->route.leg == TC_LEG_CLIMB &&
                          (flight->mode == TC_MODE_TAKEOFF || flight->mode == TC_MODE_MISSION);
    return TC_SETPOINT_KIND_POSITION;
}

static int32_t ask_mode(tc_flight *flight) {
    if (tc_mode_uses_sticks(flight->mode)) {
        return follow_sticks(flight);
    }
    if (flight->mode == TC_MODE_OFFBOARD) {
        return follow_stream(flight);
    }
    return flight->mode == TC_MODE_DESCEND ? descend(flight) : follow_route(flight);
}

void tc_guidance_plan(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    guidance->intent.up = false;
    const int32_t kind = ask_mode(flight);
    guidance->intent.direct = kind == TC_SETPOINT_KIND_ATTITUDE;
    flight->setpoint.kind = flight->phase == TC_PHASE_AIRBORNE ? kind : TC_SETPOINT_KIND_ATTITUDE;
    if (flight->phase != TC_PHASE_AIRBORNE && !guidance->intent.direct) {
        flight->setpoint.thrust = guidance->ground.thrust;
    }
    if (flight->phase == TC_PHASE_IDLE &&
        (flight->mode == TC_MODE_DESCEND || guidance->route.leg == TC_LEG_DESCEND)) {
        if (flight->mode == TC_MODE_MISSION) {
            tc_mission_advance(&flight->mission);
        }
        tc_supervisor_stop(flight, TC_EVENT_INFO, "Landed");
    }
}

static void read_lean(int32_t lean[2], const tc_sticks *sticks) {
    const int32_t squared = sticks->forward * sticks->forward + sticks->right * sticks->right;
    const int32_t length = squared > (int32_t)TC_FULL_STICK * TC_FULL_STICK
                               ? tc_sqrt_wide((uint64_t)squared)
                               : TC_FULL_STICK;
    lean[0] = sticks->forward * TC_FULL_STICK / length;
    lean[1] = sticks->right * TC_FULL_STICK / length;
}

/* A tilt about the vehicle's own level axes, given as sines of half angles, with the setpoint's
 * yaw. The two headings part when yaw saturates, and the tilt must not go round with the error. */
static void compose(tc_flight *flight, int32_t own_roll, int32_t own_pitch) {
    int32_t *attitude = flight->setpoint.attitude;
    const tc_sine_cosine turn = tc_sincos(flight->setpoint.yaw / 2);
    int32_t tilt[3] = {own_roll, own_pitch, 0};
    tc_turn_to_world(tilt, flight->guidance.facing);
    const int32_t north = tilt[0], east = tilt[1];
    const int32_t upright =
        tc_sqrt_wide((uint64_t)(((int64_t)1 << 60) - tc_wide(north, north) - tc_wide(east, east)));
    attitude[0] = tc_round(tc_wide(turn.cosine, upright), 30);
    attitude[1] = tc_round(tc_wide(turn.cosine, north) + tc_wide(turn.sine, east), 30);
    attitude[2] = tc_round(tc_wide(turn.cosine, east) - tc_wide(turn.sine, north), 30);
    attitude[3] = tc_round(tc_wide(turn.sine, upright), 30);
}

/* Leans against the velocity, by about 1.2 m/s^2 for each m/s, so that no wind carries it off. */
static void brake(tc_flight *flight) {
    const tc_sine_cosine facing = flight->guidance.facing;
    int32_t velocity[3] = {flight->estimate.velocity[0], flight->estimate.velocity[1], 0};
    tc_turn_to_world(velocity, (tc_sine_cosine){.sine = -facing.sine, .cosine = facing.cosine});
    compose(flight, -16 * tc_clip(velocity[1], STEEPEST_BRAKE / 16),
            16 * tc_clip(velocity[0], STEEPEST_BRAKE / 16));
}

static bool streams_attitude(const tc_flight *flight) {
    return flight->mode == TC_MODE_OFFBOARD && flight->guidance.stream.direct;
}

void tc_guidance_pose(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    tc_setpoint *setpoint = &flight->setpoint;
    read_lean(guidance->lean, &guidance->pilot.sticks);
    if (flight->phase != TC_PHASE_AIRBORNE || streams_attitude(flight)) {
        setpoint->yaw = guidance->heading;
        setpoint->yaw_rate = 0;
    } else {
        tc_path_choose_turn(&guidance->path.goal, setpoint, guidance->heading, &flight->limits);
    }
    /* Body rates give way to a level attitude on the ground, and past the steepest tilt. */
    guidance->turning =
        streams_attitude(flight) && guidance->stream.by_rates &&
        flight->phase == TC_PHASE_AIRBORNE &&
        !tc_offboard_is_too_steep(flight->attitude_input.reference, &flight->limits);
    if (streams_attitude(flight) && !guidance->stream.by_rates) {
        tc_copy(setpoint->attitude, guidance->stream.attitude, 4);
        return;
    }
    if (flight->mode == TC_MODE_DESCEND && flight->phase == TC_PHASE_AIRBORNE &&
        flight->estimate.can_dead_reckon) {
        brake(flight);
        return;
    }
    const bool leans = flight->mode == TC_MODE_STABILIZED ||
                       (flight->mode == TC_MODE_ALTITUDE && flight->phase == TC_PHASE_AIRBORNE);
    const int32_t most = leans ? flight->limits.stick_tilt : 0;
    compose(flight, tc_stick_share(guidance->lean[1], 0, most),
            -tc_stick_share(guidance->lean[0], 0, most));
}

void tc_guidance_advance(tc_flight *flight) {
    tc_ground *ground = &flight->guidance.ground;
    ground->support =
        tc_lag(ground->support, -tc_clip(flight->estimate.specific_force[2], 8 * TC_GRAVITY_Q22),
               flight->limits.support_share);
    tc_path_advance(&flight->guidance.path, &flight->setpoint, &flight->estimate, &flight->limits);
}
