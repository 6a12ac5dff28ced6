#include "flight/modes/offboard.h"

#include "math/quaternion.h"

#include <stddef.h>

enum { DIRECT = TC_GIVEN_ATTITUDE | TC_GIVEN_RATES };

#define MAX_ACCELERATION TC_WHOLE(20, TC_Q_ACCELERATION)
#define MAX_YAW TC_DEGREES(720, TC_Q_OFFBOARD_YAW)
#define MAX_YAW_RATE TC_WHOLE(10, TC_Q_RATE)
#define MAX_BODY_RATE TC_WHOLE(15, TC_Q_RATE)
/* Between setpoints, a moving goal is extrapolated for this long at most. */
#define MAX_EXTRAPOLATION TC_MILLI(250, TC_Q_TIME)

const char *tc_offboard_unsupported(const tc_offboard *setpoint) {
    const int32_t given = setpoint->given, axes = setpoint->axes;
    if ((given & DIRECT) != 0) {
        return (given & DIRECT) == DIRECT ? "give an attitude or body rates, not both" : NULL;
    }
    if ((given & (TC_GIVEN_POSITION | TC_GIVEN_VELOCITY)) == 0 ||
        (given & (TC_GIVEN_HEIGHT | TC_GIVEN_CLIMB)) == 0) {
        return "each axis needs a position or a velocity";
    }
    const bool known_frame = axes == TC_AXES_LOCAL || axes == TC_AXES_OFFSET ||
                             axes == TC_AXES_BODY || axes == TC_AXES_BODY_OFFSET;
    return known_frame ? NULL : "that frame is not supported";
}

/* A quaternion's x^2 + y^2 is the squared sine of half its tilt. A limit of 180 degrees is treated
 * apart, so that rounding cannot refuse a flip. */
bool tc_offboard_is_too_steep(const int32_t attitude[4], const tc_limits *limits) {
    return limits->offboard_tilt < TC_ONE(TC_Q_UNIT) &&
           tc_square(attitude[1]) + tc_square(attitude[2]) > tc_square(limits->offboard_tilt);
}

static const char *accept_attitude(tc_offboard_stream *stream, const int32_t attitude[4],
                                   const tc_limits *limits) {
    int32_t unit[4];
    if (!tc_quaternion_accept(unit, attitude)) {
        return "the quaternion is not of unit length";
    }
    if (tc_offboard_is_too_steep(unit, limits)) {
        return "the tilt is above OFFB_TILT_MAX";
    }
    tc_copy(stream->attitude, unit, 4);
    return NULL;
}

static const char *accept_rates(tc_offboard_stream *stream, const int32_t rates[3]) {
    if (tc_max(tc_max(tc_abs(rates[0]), tc_abs(rates[1])), tc_abs(rates[2])) > MAX_BODY_RATE) {
        return "a body rate is above 15 rad/s";
    }
    tc_copy(stream->rates, rates, 3);
    return NULL;
}

static const char *accept_direct(tc_offboard_stream *stream, const tc_offboard *setpoint,
                                 const tc_limits *limits) {
    if (setpoint->thrust < 0 || setpoint->thrust > TC_ONE(TC_Q_UNIT)) {
        return "the thrust must be 0 to 1";
    }
    const bool uses_rates = (setpoint->given & TC_GIVEN_RATES) != 0;
    const char *refusal = uses_rates ? accept_rates(stream, setpoint->rates)
                                     : accept_attitude(stream, setpoint->attitude, limits);
    if (refusal == NULL) {
        stream->uses_rates = uses_rates;
        stream->thrust = setpoint->thrust;
    }
    return refusal;
}

/* Fields that are not given become zero. The goal is still in the setpoint's frame, and its yaw in
 * TC_Q_OFFBOARD_YAW. */
static void copy_given_fields(const tc_offboard *setpoint, tc_goal *goal) {
    const int32_t given = setpoint->given;
    goal->held = given & (TC_BOTH_PARTS | TC_GIVEN_YAW);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const bool moves = (given & (axis < 2 ? TC_GIVEN_VELOCITY : TC_GIVEN_CLIMB)) != 0;
        goal->position[axis] = (given & tc_axis_part(axis)) != 0 ? setpoint->position[axis] : 0;
        goal->velocity[axis] = moves ? setpoint->velocity[axis] : 0;
        goal->acceleration[axis] =
            (given & TC_GIVEN_ACCELERATION) != 0 ? setpoint->acceleration[axis] : 0;
    }
    goal->yaw = (given & TC_GIVEN_YAW) != 0 ? setpoint->yaw : 0;
    goal->yaw_rate = (given & TC_GIVEN_YAW_RATE) != 0 ? setpoint->yaw_rate : 0;
}

/* From up to two turns either way, in TC_Q_OFFBOARD_YAW, to half a turn in TC_Q_ANGLE. */
static int32_t wrap_offboard_yaw(int32_t offboard_yaw) {
    const int64_t turn = 2 * (int64_t)TC_PI_Q29;
    int64_t yaw = tc_widen(offboard_yaw, TC_Q_ANGLE - TC_Q_OFFBOARD_YAW);
    yaw -= yaw > turn ? turn : 0;
    yaw += yaw < -turn ? turn : 0;
    return tc_wrap_angle(yaw);
}

static void move_to_world_frame(tc_goal *goal, int32_t axes, int32_t heading,
                                const int32_t here[3]) {
    if (axes == TC_AXES_BODY || axes == TC_AXES_BODY_OFFSET) {
        const tc_sine_cosine facing = tc_sincos(heading);
        tc_turn_to_world(goal->velocity, facing);
        tc_turn_to_world(goal->acceleration, facing);
        if (axes == TC_AXES_BODY_OFFSET) {
            tc_turn_to_world(goal->position, facing);
            goal->yaw = tc_wrap_angle((int64_t)goal->yaw + heading);
        }
    }
    if (axes == TC_AXES_OFFSET || axes == TC_AXES_BODY_OFFSET) {
        for (int axis = 0; axis < 3; axis++) {
            goal->position[axis] =
                tc_narrow_clip((int64_t)goal->position[axis] + here[axis], 0, INT32_MAX);
        }
    }
}

/* The approach is added to the velocity that is fed forward, and the sum has the limit. */
static int32_t approach_limit(int32_t speed, const tc_limits *limits) {
    return tc_min(limits->speed, limits->speed_max - speed);
}

/* A velocity that becomes exactly zero, with no position to go with it, is an order and not noise.
 */
static bool orders_a_stop(const tc_goal *goal, const int32_t last[3]) {
    const int32_t *now = goal->velocity;
    return ((goal->held & tc_axis_part(0)) == 0 && (now[0] | now[1]) == 0 &&
            (last[0] | last[1]) != 0) ||
           ((goal->held & TC_GIVEN_HEIGHT) == 0 && now[2] == 0 && last[2] != 0);
}

/* A setpoint counts at once if it is a stop, or starts a stream: it is late, it has other parts
 * than the last, or none is being flown. Otherwise its motion waits to be smoothed, for which the
 * link has no time. */
static void take_goal(tc_offboard_stream *stream, const tc_goal *goal, int32_t given,
                      const tc_vehicle_state *state) {
    const int32_t memory = state->limits->smoothing_time;
    if (state->mode == TC_MODE_OFFBOARD && !stream->direct && given == stream->given &&
        stream->age < memory && !orders_a_stop(goal, stream->goal.velocity)) {
        TC_NO_UNROLL
        for (int order = 0; order < TC_SMOOTHED_ORDERS; order++) {
            stream->behind[order] = tc_min(stream->behind[order] + tc_max(stream->age, 1), memory);
        }
        tc_copy(stream->sample[TC_POSITION_ORDER], goal->position, 3);
        tc_copy(stream->sample[TC_VELOCITY_ORDER], goal->velocity, 3);
        tc_copy(stream->sample[TC_ACCELERATION_ORDER], goal->acceleration, 3);
        stream->goal.extra_acceleration = goal->extra_acceleration;
        stream->goal.yaw = goal->yaw;
        stream->goal.yaw_rate = goal->yaw_rate;
    } else {
        stream->goal = *goal;
        stream->given = given;
        stream->behind[0] = stream->behind[1] = stream->behind[2] = 0;
        stream->smoother = (tc_smoother){0};
    }
}

static const char *accept_goal(tc_offboard_stream *stream, const tc_offboard *setpoint,
                               int32_t heading, const tc_vehicle_state *state) {
    const tc_limits *limits = state->limits;
    tc_goal goal;
    copy_given_fields(setpoint, &goal);
    const int32_t speed = tc_length(goal.velocity);
    if (speed > limits->speed_max) {
        return "the speed is above NAV_SPEED_MAX";
    }
    goal.extra_acceleration = tc_length(goal.acceleration);
    if (goal.extra_acceleration > MAX_ACCELERATION) {
        return "the acceleration is above 20 m/s^2";
    }
    if (tc_abs(goal.yaw) > MAX_YAW || tc_abs(goal.yaw_rate) > MAX_YAW_RATE) {
        return "the yaw or its rate is out of range";
    }
    goal.yaw = wrap_offboard_yaw(goal.yaw);
    move_to_world_frame(&goal, setpoint->axes, heading, state->estimate->position);
    goal.speed = approach_limit(speed, limits);
    const char *refusal = tc_destination_refusal(state->home, goal.held, goal.position, limits);
    if (refusal == NULL) {
        take_goal(stream, &goal, setpoint->given, state);
    }
    return refusal;
}

const char *tc_offboard_accept(tc_offboard_stream *stream, const tc_offboard *setpoint,
                               int32_t heading, const tc_vehicle_state *state) {
    const bool direct = (setpoint->given & DIRECT) != 0;
    const char *refusal = direct ? accept_direct(stream, setpoint, state->limits)
                                 : accept_goal(stream, setpoint, heading, state);
    if (refusal == NULL) {
        stream->direct = direct;
        stream->age = 0;
    }
    return refusal;
}

/* A cycle has time for one order, so it takes the one that has waited longest. */
static void smooth_next_order(tc_offboard_stream *stream, const tc_limits *limits) {
    tc_goal *goal = &stream->goal;
    const int32_t *behind = stream->behind;
    int order = behind[TC_VELOCITY_ORDER] > behind[TC_ACCELERATION_ORDER] ? TC_VELOCITY_ORDER
                                                                          : TC_ACCELERATION_ORDER;
    order = behind[TC_POSITION_ORDER] > behind[order] ? TC_POSITION_ORDER : order;
    if (behind[order] == 0) {
        return;
    }
    const tc_streamed_motion motion = {
        .smoothed = {goal->position, goal->velocity, goal->acceleration},
        .q = TC_Q_VELOCITY,
        .elapsed = behind[order],
        .memory = limits->smoothing_time,
    };
    tc_smooth(&stream->smoother, &motion, order, stream->sample[order]);
    stream->behind[order] = 0;
    if (order == TC_VELOCITY_ORDER) {
        int32_t speed = tc_length(goal->velocity);
        if (speed > limits->speed_max) { /* Only a prediction can be this fast. */
            tc_copy(goal->velocity, stream->sample[order], 3);
            speed = limits->speed_max;
        }
        goal->speed = approach_limit(speed, limits);
    }
}

static int32_t extrapolation_time(const tc_offboard_stream *stream, int order) {
    return tc_min(stream->age + stream->behind[order], MAX_EXTRAPOLATION);
}

void tc_offboard_update_goal(tc_offboard_stream *stream, const tc_setpoint *setpoint,
                             const tc_limits *limits, tc_goal *goal) {
    const tc_goal *wanted = &stream->goal;
    smooth_next_order(stream, limits);
    const int32_t position_age = extrapolation_time(stream, TC_POSITION_ORDER);
    const int32_t velocity_age = extrapolation_time(stream, TC_VELOCITY_ORDER);

    /* A position that the stream no longer gives is forgotten, so that zero velocity means stop. */
    goal->held &= ~stream->last_held;
    stream->last_held = wanted->held;
    tc_goal_set_velocity(goal, TC_BOTH_PARTS & ~wanted->held, wanted->velocity, setpoint);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if ((wanted->held & tc_axis_part(axis)) != 0) {
            goal->position[axis] =
                wanted->position[axis] + tc_round(tc_wide(wanted->velocity[axis], position_age),
                                                  TC_Q_VELOCITY + TC_Q_TIME - TC_Q_POSITION);
            goal->velocity[axis] =
                wanted->velocity[axis] + tc_round(tc_wide(wanted->acceleration[axis], velocity_age),
                                                  TC_Q_ACCELERATION + TC_Q_TIME - TC_Q_VELOCITY);
        }
        goal->acceleration[axis] = wanted->acceleration[axis];
    }
    goal->held = (goal->held & TC_BOTH_PARTS) | wanted->held;
    goal->extra_acceleration = wanted->extra_acceleration;
    goal->speed = wanted->speed;
    goal->yaw = wanted->yaw;
    goal->yaw_rate = wanted->yaw_rate;
}
