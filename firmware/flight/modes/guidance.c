/* How each mode starts, and how it moves the goal. attitude_setpoint.c has the rest of guidance. */
#include "flight/modes/guidance.h"

#include <stddef.h>

/* In the sticks' units, of which TC_FULL_STICK is full deflection. */
enum { DEAD_ZONE = 40, HALF_THROTTLE = TC_FULL_STICK / 2, TAKE_OVER_THROTTLE = 400 };

/* A goal that rises this fast, or lies this far above the setpoint, asks for a take-off. */
#define TAKEOFF_CLIMB_RATE TC_MILLI(100, TC_Q_VELOCITY)
#define TAKEOFF_HEIGHT_STEP TC_MILLI(300, TC_Q_POSITION)

/* A blind descent's sink rate leaks away with this time constant, in seconds. */
enum { BLIND_LEAK_TIME = 16 };
#define BLIND_MAX_ACCELERATION TC_WHOLE(2, TC_Q_ACCELERATION)
#define BLIND_MAX_THRUST TC_PERCENT(150, TC_Q_THRUST)
/* The thrust changes by about 0.4 of the weight a second, for each m/s^2 of error. */
#define BLIND_THRUST_GAIN TC_RATIO(2, 5, TC_Q_THRUST - TC_Q_ACCELERATION)

/* How a mode wants to be flown in this cycle. */
typedef struct {
    int32_t kind;   /* a TC_SETPOINT_KIND_ */
    int32_t thrust; /* TC_Q_THRUST, for TC_SETPOINT_KIND_ATTITUDE */
    bool climb;     /* it wants to leave the ground */
} mode_output;

void tc_guidance_on_arming(tc_guidance *guidance) {
    guidance->land_detector.time = 0;
    guidance->land_detector.thrust = 0;
    guidance->intent.climb = false;
}

void tc_guidance_on_disarming(tc_guidance *guidance) {
    guidance->follows_rates = false;
    guidance->navigator.speed = 0;
    guidance->pilot.lockout = (tc_lockout){0};
}

const char *tc_guidance_start_mode(tc_guidance *guidance, int32_t mode,
                                   const tc_nav_command *command, const tc_vehicle_state *state) {
    tc_nav_command by_default;
    if (command == NULL && tc_mode_table[mode].action != 0) {
        by_default = (tc_nav_command){.action = tc_mode_table[mode].action};
        const char *refusal = tc_navigator_complete(&by_default, state);
        if (refusal != NULL) {
            return refusal;
        }
        command = &by_default;
    }
    guidance->awaits_throttle = mode == TC_MODE_STABILIZED && tc_is_airborne(state);
    guidance->trajectory.goal = (tc_goal){0};
    guidance->blind_sink_rate = state->setpoint->velocity[2];
    guidance->navigator.leg = TC_LEG_DONE;
    if (mode == TC_MODE_RETURN) {
        guidance->navigator.speed = 0; /* A slow mission must not slow the way home. */
    }
    if (command != NULL) {
        tc_navigator_start(&guidance->navigator, command, state);
    }
    return NULL;
}

static mode_output direct_thrust(int32_t thrust) {
    return (mode_output){TC_SETPOINT_KIND_ATTITUDE, thrust, thrust > TC_RESTING_THRUST};
}

/* With no height, the accelerometer alone sets the thrust. The reckoned sink rate leaks away, so
 * that the true one creeps up, and no small bias can turn the descent into a climb. */
static mode_output descend_blind(tc_guidance *guidance, const tc_vehicle_state *state) {
    const int32_t time = state->limits->cycle_time;
    const int32_t acceleration = TC_GRAVITY_Q22 - guidance->land_detector.upward_force;
    const int32_t leak = guidance->blind_sink_rate / BLIND_LEAK_TIME;
    guidance->blind_sink_rate += tc_round(tc_wide(acceleration - leak, time), TC_Q_TIME);

    /* Each m/s of error asks for 1 m/s^2. */
    const int32_t wanted =
        tc_clip(state->limits->land_speed - guidance->blind_sink_rate, BLIND_MAX_ACCELERATION);
    const int32_t change =
        tc_round(tc_wide(acceleration - wanted, BLIND_THRUST_GAIN * time), TC_Q_TIME);
    return (mode_output){.kind = TC_SETPOINT_KIND_ATTITUDE,
                         .thrust = tc_clamp(state->thrust_demand + change, 0, BLIND_MAX_THRUST)};
}

static mode_output descend(tc_guidance *guidance, const tc_vehicle_state *state) {
    if (!tc_has_height(state->estimate)) {
        return descend_blind(guidance, state);
    }
    const int32_t velocity[3] = {0, 0, tc_landing_speed(state)};
    guidance->blind_sink_rate = state->setpoint->velocity[2];
    tc_goal_set_velocity(&guidance->trajectory.goal, TC_GIVEN_HEIGHT, velocity, state->setpoint);
    return (mode_output){.kind = TC_SETPOINT_KIND_ALTITUDE};
}

/* Two straight lines that meet at half throttle, so that half throttle hovers any vehicle. */
static int32_t throttle_to_thrust(int32_t throttle, int32_t thrust_max) {
    if (throttle <= HALF_THROTTLE) {
        return throttle * (TC_HOVER_THRUST / HALF_THROTTLE);
    }
    return TC_HOVER_THRUST +
           (throttle - HALF_THROTTLE) * ((thrust_max - TC_HOVER_THRUST) / HALF_THROTTLE);
}

/* A throttle that was left low in another mode would drop the vehicle, so the vehicle descends
 * under control until the pilot raises it. */
static mode_output follow_throttle(tc_guidance *guidance, const tc_vehicle_state *state) {
    const int32_t throttle = guidance->pilot.sticks.throttle;
    if (throttle >= TAKE_OVER_THROTTLE || state->phase == TC_PHASE_IDLE) {
        guidance->awaits_throttle = false;
    }
    if (guidance->awaits_throttle) {
        return descend(guidance, state);
    }
    return direct_thrust(throttle_to_thrust(throttle, state->thrust_max));
}

/* On the ground the estimate may drift, and a position held there would be chased at lift-off. */
static void release_on_the_ground(tc_goal *goal, const tc_vehicle_state *state) {
    if (!tc_is_airborne(state)) {
        goal->held = 0;
    }
}

static mode_output follow_sticks(tc_guidance *guidance, const tc_vehicle_state *state) {
    const tc_limits *limits = state->limits;
    const tc_sticks *sticks = &guidance->pilot.sticks;
    tc_goal *goal = &guidance->trajectory.goal;
    goal->yaw_rate = tc_scale_stick(sticks->turn, DEAD_ZONE, limits->turn_rate);
    if (state->mode == TC_MODE_STABILIZED) {
        return follow_throttle(guidance, state);
    }
    const bool parked = guidance->pilot.takeover.parked_throttle != 0;
    const int32_t down_stick = parked ? 0 : -tc_centred_throttle(sticks);
    const int32_t vertical_limit = down_stick > 0 ? limits->sink : limits->climb;
    int32_t velocity[3] = {
        tc_scale_stick(guidance->tilt_stick[0], DEAD_ZONE, limits->speed),
        tc_scale_stick(guidance->tilt_stick[1], DEAD_ZONE, limits->speed),
        tc_scale_stick(down_stick, TC_THROTTLE_DEAD_ZONE, vertical_limit),
    };
    tc_turn_to_world(velocity, guidance->facing);

    const bool horizontal = state->mode == TC_MODE_POSITION;
    release_on_the_ground(goal, state);
    goal->speed = limits->speed;
    tc_goal_set_velocity(goal, horizontal ? TC_BOTH_PARTS : TC_GIVEN_HEIGHT, velocity,
                         state->setpoint);
    return (mode_output){.kind = horizontal ? TC_SETPOINT_KIND_POSITION : TC_SETPOINT_KIND_ALTITUDE,
                         .climb = velocity[2] < -TAKEOFF_CLIMB_RATE};
}

static mode_output follow_stream(tc_guidance *guidance, const tc_vehicle_state *state) {
    tc_offboard_stream *stream = &guidance->stream;
    if (stream->direct) {
        return direct_thrust(tc_round(tc_wide(stream->thrust, state->thrust_max), TC_Q_UNIT));
    }
    tc_goal *goal = &guidance->trajectory.goal;
    release_on_the_ground(goal, state);
    tc_offboard_update_goal(stream, state->setpoint, state->limits, goal);
    const bool above = (goal->held & TC_GIVEN_HEIGHT) != 0 &&
                       goal->position[2] < state->setpoint->position[2] - TAKEOFF_HEIGHT_STEP;
    return (mode_output){.kind = TC_SETPOINT_KIND_POSITION,
                         .climb = above || goal->velocity[2] < -TAKEOFF_CLIMB_RATE};
}

/* Hold, take-off, land, return and mission. Of these, only a take-off and a mission may lift the
 * vehicle off the ground. */
static mode_output follow_navigator(tc_guidance *guidance, tc_mission *mission,
                                    const tc_vehicle_state *state, tc_mode_request *request) {
    tc_navigator *navigator = &guidance->navigator;
    if (state->mode == TC_MODE_MISSION && !tc_sequencer_is_waiting(mission, navigator)) {
        *request = tc_sequencer_step(mission, &guidance->next_item, state, navigator);
    } else {
        tc_navigator_step(navigator, state, &guidance->trajectory.goal);
    }
    if (state->mode == TC_MODE_TAKEOFF && navigator->leg == TC_LEG_DONE) {
        *request = (tc_mode_request){.kind = TC_REQUEST_CONTINUE_IN_MODE, .mode = TC_MODE_HOLD};
    }
    return (mode_output){.kind = TC_SETPOINT_KIND_POSITION,
                         .climb = tc_mode_departs(state->mode) && navigator->leg == TC_LEG_CLIMB};
}

/* Until the vehicle is airborne the position stage stays off, and the land detector's ramp gives
 * the thrust in its place. */
static void apply_output(tc_guidance *guidance, mode_output output, const tc_vehicle_state *state,
                         tc_setpoint *setpoint) {
    guidance->intent.climb = output.climb;
    guidance->intent.direct_thrust = output.kind == TC_SETPOINT_KIND_ATTITUDE;
    setpoint->kind = tc_is_airborne(state) ? output.kind : TC_SETPOINT_KIND_ATTITUDE;
    if (guidance->intent.direct_thrust) {
        setpoint->thrust = output.thrust;
        guidance->trajectory.goal.held = 0;
    } else if (!tc_is_airborne(state)) {
        setpoint->thrust = guidance->land_detector.thrust;
    }
}

tc_mode_request tc_guidance_run_mode(tc_guidance *guidance, tc_mission *mission,
                                     const tc_vehicle_state *state, tc_setpoint *setpoint) {
    tc_mode_request request = tc_no_request();
    mode_output output;
    if (tc_mode_uses_sticks(state->mode)) {
        output = follow_sticks(guidance, state);
    } else if (state->mode == TC_MODE_OFFBOARD) {
        output = follow_stream(guidance, state);
    } else if (state->mode == TC_MODE_DESCEND) {
        output = descend(guidance, state);
    } else {
        output = follow_navigator(guidance, mission, state, &request);
    }
    apply_output(guidance, output, state, setpoint);

    /* This replaces no other request, since those come only while the navigator has no leg. */
    const bool landing =
        state->mode == TC_MODE_DESCEND || guidance->navigator.leg == TC_LEG_DESCEND;
    if (landing && state->phase == TC_PHASE_IDLE) {
        if (state->mode == TC_MODE_MISSION) {
            tc_mission_advance(mission);
        }
        request = tc_disarm_request(TC_EVENT_INFO, "Landed");
    }
    return request;
}
