#include "flight/modes/offboard.h"

#include "math/quaternion.h"

#include <stddef.h>

enum { PLACE = TC_GIVEN_POSITION | TC_GIVEN_HEIGHT };
enum { DIRECT = TC_GIVEN_ATTITUDE | TC_GIVEN_RATES };

#define MOST_ACCELERATION (20 * TC_ONE(22))
#define MOST_YAW_RATE (10 * TC_ONE(25))
#define MOST_RATE (15 * TC_ONE(25))
/* How long a moving goal is carried on between setpoints. */
#define COASTING TC_CLOCK_MS(250)

const char *tc_offboard_unsupported(const tc_offboard *setpoint) {
    const int32_t given = setpoint->given, axes = setpoint->axes;
    if ((given & DIRECT) != 0) {
        return (given & DIRECT) == DIRECT ? "give an attitude or body rates, not both" : NULL;
    }
    if ((given & (TC_GIVEN_POSITION | TC_GIVEN_VELOCITY)) == 0 ||
        (given & (TC_GIVEN_HEIGHT | TC_GIVEN_CLIMB)) == 0) {
        return "each axis needs a position or a velocity";
    }
    const bool known = axes == TC_AXES_LOCAL || axes == TC_AXES_OFFSET || axes == TC_AXES_BODY ||
                       axes == TC_AXES_BODY_OFFSET;
    return known ? NULL : "that frame is not supported";
}

bool tc_offboard_is_too_steep(const int32_t attitude[4], const tc_limits *limits) {
    return limits->offboard_tilt < TC_ONE(30) &&
           tc_wide(attitude[1], attitude[1]) + tc_wide(attitude[2], attitude[2]) >
               tc_wide(limits->offboard_tilt, limits->offboard_tilt);
}

static const char *take_attitude(tc_stream *stream, const int32_t attitude[4],
                                 const tc_limits *limits) {
    int32_t q[4];
    if (!tc_quaternion_accept(q, attitude)) {
        return "the quaternion is not of unit length";
    }
    if (tc_offboard_is_too_steep(q, limits)) {
        return "the tilt is above OFFB_TILT_MAX";
    }
    tc_copy(stream->attitude, q, 4);
    return NULL;
}

static const char *take_rates(tc_stream *stream, const int32_t rates[3]) {
    if (tc_max(tc_max(tc_abs(rates[0]), tc_abs(rates[1])), tc_abs(rates[2])) > MOST_RATE) {
        return "a body rate is above 15 rad/s";
    }
    tc_copy(stream->rates, rates, 3);
    return NULL;
}

static const char *take_direct(tc_stream *stream, const tc_offboard *setpoint,
                               const tc_limits *limits) {
    if (setpoint->thrust < 0 || setpoint->thrust > TC_ONE(30)) {
        return "the thrust must be 0 to 1";
    }
    const bool by_rates = (setpoint->given & TC_GIVEN_RATES) != 0;
    const char *objection = by_rates ? take_rates(stream, setpoint->rates)
                                     : take_attitude(stream, setpoint->attitude, limits);
    if (objection == NULL) {
        stream->by_rates = by_rates;
        stream->thrust = setpoint->thrust;
    }
    return objection;
}

/* Parts that are not given become zero. */
static void gather(tc_goal *goal, const tc_offboard *setpoint) {
    const int32_t given = setpoint->given;
    goal->held = given & (PLACE | TC_GIVEN_YAW);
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

static void move_to_world(tc_goal *goal, int32_t axes, int32_t heading, const int32_t here[3]) {
    const int64_t turn = 2 * (int64_t)TC_PI_Q29;
    int64_t yaw = tc_widen(goal->yaw, 2);
    yaw -= yaw > turn ? turn : 0;
    yaw += yaw < -turn ? turn : 0;
    goal->yaw = tc_wrap_angle(yaw);
    if (axes == TC_AXES_BODY || axes == TC_AXES_BODY_OFFSET) {
        const tc_sine_cosine facing = tc_sincos(heading);
        tc_turn_to_world(goal->velocity, facing);
        tc_turn_to_world(goal->acceleration, facing);
        if (axes == TC_AXES_BODY_OFFSET) {
            tc_turn_to_world(goal->position, facing);
            goal->yaw = tc_wrap_angle((int64_t)goal->yaw + heading);
        }
    }
    for (int axis = 0; (axes == TC_AXES_OFFSET || axes == TC_AXES_BODY_OFFSET) && axis < 3;
         axis++) {
        goal->position[axis] =
            tc_narrow_clip((int64_t)goal->position[axis] + here[axis], 0, INT32_MAX);
    }
}

static const char *take_goal(tc_stream *stream, const tc_offboard *setpoint, int32_t heading,
                             const tc_surroundings *around) {
    const tc_limits *limits = around->limits;
    tc_goal goal;
    gather(&goal, setpoint);
    const int32_t speed = tc_length(goal.velocity);
    if (speed > limits->speed_max) {
        return "the speed is above NAV_SPEED_MAX";
    }
    goal.effort = tc_length(goal.acceleration);
    if (goal.effort > MOST_ACCELERATION) {
        return "the acceleration is above 20 m/s^2";
    }
    if (tc_abs(goal.yaw) > TC_PI_Q29 || tc_abs(goal.yaw_rate) > MOST_YAW_RATE) {
        return "the yaw or its rate is out of range";
    }
    move_to_world(&goal, setpoint->axes, heading, around->estimate->position);
    goal.speed = tc_min(limits->speed, limits->speed_max - speed);
    const char *objection = tc_place_objection(around->home, goal.held, goal.position, limits);
    if (objection == NULL) {
        stream->goal = goal;
    }
    return objection;
}

const char *tc_stream_take(tc_stream *stream, const tc_offboard *setpoint, int32_t heading,
                           const tc_surroundings *around) {
    const bool direct = (setpoint->given & DIRECT) != 0;
    const char *objection = direct ? take_direct(stream, setpoint, around->limits)
                                   : take_goal(stream, setpoint, heading, around);
    if (objection == NULL) {
        stream->direct = direct;
        stream->age = 0;
    }
    return objection;
}

void tc_stream_steer(tc_stream *stream, tc_goal *goal, const tc_setpoint *setpoint) {
    const tc_goal *asked = &stream->goal;
    const int32_t age = tc_min(stream->age, COASTING);
    /* A place that the stream no longer names is forgotten, so that zero velocity means stop. */
    goal->held &= ~stream->steered;
    stream->steered = asked->held;
    tc_goal_move(goal, PLACE & ~asked->held, asked->velocity, setpoint);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if ((asked->held & tc_axis_part(axis)) != 0) {
            goal->position[axis] =
                asked->position[axis] + tc_round(tc_wide(asked->velocity[axis], age), 22);
            goal->velocity[axis] =
                asked->velocity[axis] + tc_round(tc_wide(asked->acceleration[axis], age), 16);
        }
        goal->acceleration[axis] = asked->acceleration[axis];
    }
    goal->held = (goal->held & PLACE) | asked->held;
    goal->effort = asked->effort;
    goal->speed = asked->speed;
    goal->yaw = asked->yaw;
    goal->yaw_rate = asked->yaw_rate;
}
