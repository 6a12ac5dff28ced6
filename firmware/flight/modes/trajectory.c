#include "flight/modes/trajectory.h"

/* How far the setpoint may run ahead of the vehicle. */
#define MAX_POSITION_LEAD TC_WHOLE(1, TC_Q_POSITION)
#define MAX_YAW_LEAD TC_RATIO(3, 2, TC_Q_ANGLE)
#define STOPPED_SPEED TC_MILLI(50, TC_Q_VELOCITY)
/* These two only keep the arithmetic from overflowing. */
#define MAX_BRAKING_DISTANCE TC_WHOLE(2000, TC_Q_POSITION)
#define MAX_FREE_SPEED TC_WHOLE(100, TC_Q_VELOCITY)

/* In 1/s. The inner gain is four times the outer, which damps the heading critically. */
enum { YAW_GAIN = 2, YAW_RATE_GAIN = 8 };

/* From a gain times an acceleration to a jerk. */
enum { JERK_SHIFT = TC_Q_LIMITS_GAIN + TC_Q_ACCELERATION - TC_Q_JERK };
enum { REMAINDER_BITS = TC_Q_POSITION_ERROR - TC_Q_POSITION };

void tc_goal_set_position(tc_goal *goal, int32_t parts, const int32_t position[3]) {
    for (int axis = 0; axis < 3; axis++) {
        if ((parts & tc_axis_part(axis)) != 0) {
            goal->position[axis] = position[axis];
            goal->velocity[axis] = 0;
        }
    }
    goal->held |= parts;
}

void tc_goal_set_velocity(tc_goal *goal, int32_t parts, const int32_t velocity[3],
                          const tc_setpoint *setpoint) {
    int32_t moving = 0, braking = 0;
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t part = parts & tc_axis_part(axis);
        if (part == 0) {
            continue;
        }
        goal->velocity[axis] = velocity[axis];
        moving |= velocity[axis] != 0 ? part : 0;
        braking |= tc_abs(setpoint->velocity[axis]) > STOPPED_SPEED ? part : 0;
        if ((goal->held & part) == 0) {
            goal->position[axis] = setpoint->position[axis];
        }
    }
    goal->held = (goal->held | (parts & ~braking)) & ~moving;
}

/* How many axes, counted from north, a kind of setpoint does not control. */
static int free_axes(int32_t kind) {
    if (kind == TC_SETPOINT_KIND_POSITION) {
        return 0;
    }
    return kind == TC_SETPOINT_KIND_ALTITUDE ? 2 : 3;
}

/* A square-root controller: proportional near the goal, and further out the speed from which half
 * the acceleration limit stops the vehicle in time. */
static int32_t approach_speed(int32_t distance, const tc_limits *limits) {
    if (distance <= limits->linear_range) {
        return tc_round(tc_wide(limits->position_gain, distance),
                        TC_Q_LIMITS_GAIN + TC_Q_POSITION - TC_Q_VELOCITY);
    }
    const int32_t braking_distance =
        tc_min(distance, MAX_BRAKING_DISTANCE) - limits->linear_range / 2;
    return tc_sqrt_wide((uint64_t)tc_wide(limits->acceleration, braking_distance)
                        << (2 * TC_Q_VELOCITY - TC_Q_ACCELERATION - TC_Q_POSITION));
}

void tc_trajectory_update_velocity(tc_trajectory *trajectory, const tc_setpoint *setpoint,
                                   const tc_limits *limits) {
    const tc_goal *goal = &trajectory->goal;
    int32_t error[3], direction[3];
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const bool held = (goal->held & tc_axis_part(axis)) != 0;
        error[axis] = held ? tc_difference(goal->position[axis], setpoint->position[axis]) : 0;
    }
    const int32_t distance = tc_direction(direction, error);
    int32_t speed = tc_min(approach_speed(distance, limits), goal->speed);

    /* The vertical limit slows all three axes together, which keeps the line straight. */
    const int32_t vertical_limit = direction[2] < 0 ? limits->climb : limits->sink;
    if (tc_wide(speed, tc_abs(direction[2])) > tc_widen(vertical_limit, TC_Q_UNIT)) {
        tc_saturations ignored = {0};
        speed = tc_divide(vertical_limit, tc_abs(direction[2]), TC_Q_UNIT, &ignored);
    }
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        trajectory->velocity[axis] =
            goal->velocity[axis] + tc_round(tc_wide(direction[axis], speed), TC_Q_UNIT);
    }
    trajectory->velocity[2] =
        tc_clamp(trajectory->velocity[2], -limits->climb, tc_max(limits->sink, limits->land_speed));
}

void tc_trajectory_update_acceleration(tc_trajectory *trajectory, const tc_setpoint *setpoint,
                                       const tc_limits *limits) {
    const tc_goal *goal = &trajectory->goal;
    const int free = free_axes(setpoint->kind);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        /* A free axis must not use up the limit that the others share. */
        const int32_t error =
            axis < free ? 0 : trajectory->velocity[axis] - setpoint->velocity[axis];
        trajectory->acceleration[axis] =
            goal->acceleration[axis] +
            tc_round(tc_wide(limits->velocity_gain, error), TC_Q_LIMITS_GAIN);
    }
    tc_limit_length(trajectory->acceleration, limits->acceleration + goal->extra_acceleration);
}

void tc_trajectory_update_jerk(const tc_trajectory *trajectory, const tc_limits *limits,
                               tc_setpoint *setpoint) {
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        /* The - 2 makes the gain four times the velocity's, which damps that loop critically. */
        const int32_t error = trajectory->acceleration[axis] - setpoint->acceleration[axis];
        setpoint->jerk[axis] = tc_round(tc_wide(limits->velocity_gain, error), JERK_SHIFT - 2);
    }
    const int32_t extra_jerk =
        tc_round(tc_wide(limits->velocity_gain, trajectory->goal.extra_acceleration), JERK_SHIFT);
    tc_limit_length(setpoint->jerk, limits->jerk + extra_jerk);
}

void tc_trajectory_update_yaw_rate(const tc_goal *goal, int32_t heading, const tc_limits *limits,
                                   tc_setpoint *setpoint) {
    const int32_t lead = tc_clip(tc_wrap_angle((int64_t)setpoint->yaw - heading), MAX_YAW_LEAD);
    setpoint->yaw = tc_wrap_angle((int64_t)heading + lead);
    int32_t rate = goal->yaw_rate;
    if ((goal->held & TC_GIVEN_YAW) != 0) {
        const int32_t error = tc_wrap_angle((int64_t)goal->yaw - setpoint->yaw);
        rate += YAW_GAIN * (error / TC_ONE(TC_Q_ANGLE - TC_Q_RATE));
    }
    const int32_t rate_error = tc_clip(rate, limits->turn_rate) - setpoint->yaw_rate;
    setpoint->yaw_rate +=
        tc_round(tc_wide(rate_error, YAW_RATE_GAIN * limits->cycle_time), TC_Q_TIME);
}

/* What a derivative adds up to in one tick, in the derivative's own Q format. */
TC_INLINE int32_t over_tick(int32_t derivative, int32_t period) {
    return tc_round(tc_wide(derivative, period), TC_Q_PERIOD);
}

void tc_trajectory_integrate(tc_trajectory *trajectory, const tc_estimate *estimate,
                             const tc_limits *limits, tc_setpoint *setpoint) {
    const int32_t period = limits->period;
    const int free = free_axes(setpoint->kind);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t here = tc_clip(estimate->position[axis], TC_MAX_COORDINATE);
        if (axis < free) {
            setpoint->position[axis] = here;
            setpoint->velocity[axis] = tc_clip(estimate->velocity[axis], MAX_FREE_SPEED);
            setpoint->acceleration[axis] = 0;
            continue;
        }
        setpoint->acceleration[axis] +=
            over_tick(setpoint->jerk[axis] * TC_ONE(TC_Q_ACCELERATION - TC_Q_JERK), period);
        setpoint->velocity[axis] += over_tick(setpoint->acceleration[axis], period);

        /* A slow setpoint moves by less than one bit in a tick, so the remainder is carried. */
        const int32_t step =
            trajectory->remainder[axis] + over_tick(setpoint->velocity[axis], period);
        trajectory->remainder[axis] = step & (TC_ONE(REMAINDER_BITS) - 1);
        setpoint->position[axis] = tc_clamp(setpoint->position[axis] + (step >> REMAINDER_BITS),
                                            here - MAX_POSITION_LEAD, here + MAX_POSITION_LEAD);
    }
    const int32_t turn = over_tick(setpoint->yaw_rate * TC_ONE(TC_Q_ANGLE - TC_Q_RATE), period);
    setpoint->yaw = tc_wrap_angle((int64_t)setpoint->yaw + turn);
}
