#include "flight/modes/path.h"

#define LEASH TC_MILLIMETRES(1000)
#define YAW_LEASH TC_RATIO(3, 2, 29)
#define STOPPED TC_MILLIMETRES_A_SECOND(50)
#define FAR (2000 * TC_ONE(16))
/* Leaves room for sums of velocities in Q22. */
#define FASTEST (100 * TC_ONE(22))

enum { YAW_CLOSING = 2, YAW_AGILITY = 8 }; /* 1/s */

void tc_turn_to_world(int32_t v[3], tc_sine_cosine heading) {
    const int32_t forward = v[0], right = v[1];
    v[0] = tc_narrow_clip(tc_wide(forward, heading.cosine) - tc_wide(right, heading.sine), 30,
                          INT32_MAX);
    v[1] = tc_narrow_clip(tc_wide(forward, heading.sine) + tc_wide(right, heading.cosine), 30,
                          INT32_MAX);
}

void tc_goal_go(tc_goal *goal, int32_t parts, const int32_t position[3]) {
    for (int axis = 0; axis < 3; axis++) {
        if ((parts & tc_axis_part(axis)) != 0) {
            goal->position[axis] = position[axis];
            goal->velocity[axis] = 0;
        }
    }
    goal->held |= parts;
}

void tc_goal_move(tc_goal *goal, int32_t parts, const int32_t velocity[3],
                  const tc_setpoint *setpoint) {
    int32_t moved = 0, braking = 0;
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t part = parts & tc_axis_part(axis);
        if (part == 0) {
            continue;
        }
        goal->velocity[axis] = velocity[axis];
        moved |= velocity[axis] != 0 ? part : 0;
        braking |= tc_abs(setpoint->velocity[axis]) > STOPPED ? part : 0;
        if ((goal->held & part) == 0) {
            goal->position[axis] = setpoint->position[axis];
        }
    }
    goal->held = (goal->held | (parts & ~braking)) & ~moved;
}

static int free_axes(int32_t kind) {
    if (kind == TC_SETPOINT_KIND_POSITION) {
        return 0;
    }
    return kind == TC_SETPOINT_KIND_ALTITUDE ? 2 : 3;
}

static int32_t approach_speed(int32_t distance, const tc_limits *limits) {
    if (distance <= limits->knee) {
        return tc_round(tc_wide(limits->closing, distance), 18);
    }
    const int32_t braking_distance = tc_min(distance, FAR) - limits->knee / 2;
    return tc_sqrt_wide((uint64_t)tc_wide(limits->acceleration, braking_distance) << 6);
}

void tc_path_choose_velocity(tc_path *path, const tc_setpoint *setpoint, const tc_limits *limits) {
    const tc_goal *goal = &path->goal;
    int32_t error[3], direction[3];
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const bool held = (goal->held & tc_axis_part(axis)) != 0;
        error[axis] = held ? tc_gap(goal->position[axis], setpoint->position[axis]) : 0;
    }
    int32_t speed = tc_min(approach_speed(tc_direction(direction, error), limits), goal->speed);
    /* Slowing all three axes together keeps the line straight. */
    const int32_t vertical = direction[2] < 0 ? limits->climb : limits->sink;
    if (tc_wide(speed, tc_abs(direction[2])) > tc_widen(vertical, 30)) {
        tc_saturations none = {0};
        speed = tc_divide(vertical, tc_abs(direction[2]), 30, &none);
    }
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        path->velocity[axis] = goal->velocity[axis] + tc_round(tc_wide(direction[axis], speed), 30);
    }
    path->velocity[2] =
        tc_clamp(path->velocity[2], -limits->climb, tc_max(limits->sink, limits->land_speed));
}

void tc_path_choose_acceleration(tc_path *path, const tc_setpoint *setpoint,
                                 const tc_limits *limits) {
    const int free = free_axes(setpoint->kind); /* they must not use up the limit */
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t error = axis < free ? 0 : path->velocity[axis] - setpoint->velocity[axis];
        path->acceleration[axis] =
            path->goal.acceleration[axis] + tc_round(tc_wide(limits->agility, error), 24);
    }
    tc_limit_length(path->acceleration, limits->acceleration + path->goal.effort);
}

/* Four times the agility damps the velocity critically. */
void tc_path_choose_jerk(const tc_path *path, tc_setpoint *setpoint, const tc_limits *limits) {
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t error = path->acceleration[axis] - setpoint->acceleration[axis];
        setpoint->jerk[axis] = tc_round(tc_wide(limits->agility, error), 26);
    }
    tc_limit_length(setpoint->jerk,
                    limits->jerk + tc_multiply_high(16 * limits->agility, path->goal.effort));
}

void tc_path_choose_turn(const tc_goal *goal, tc_setpoint *setpoint, int32_t heading,
                         const tc_limits *limits) {
    const int32_t lead = tc_clip(tc_wrap_angle((int64_t)setpoint->yaw - heading), YAW_LEASH);
    setpoint->yaw = tc_wrap_angle((int64_t)heading + lead);
    int32_t rate = goal->yaw_rate;
    if ((goal->held & TC_GIVEN_YAW) != 0) {
        rate += YAW_CLOSING * (tc_wrap_angle((int64_t)goal->yaw - setpoint->yaw) / 16);
    }
    const int32_t error = tc_clip(rate, limits->turn_rate) - setpoint->yaw_rate;
    setpoint->yaw_rate += tc_round(tc_wide(error, YAW_AGILITY * limits->round_time), 16);
}

void tc_path_advance(tc_path *path, tc_setpoint *setpoint, const tc_estimate *estimate,
                     const tc_limits *limits) {
    const int32_t period = limits->period;
    const int free = free_axes(setpoint->kind);
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t here = tc_clip(estimate->position[axis], TC_WORLD_EDGE);
        if (axis < free) {
            setpoint->position[axis] = here;
            setpoint->velocity[axis] = tc_clip(estimate->velocity[axis], FASTEST);
            setpoint->acceleration[axis] = 0;
            continue;
        }
        setpoint->acceleration[axis] += tc_multiply_high(16 * setpoint->jerk[axis], period);
        setpoint->velocity[axis] += tc_multiply_high(setpoint->acceleration[axis], period);
        const int32_t step =
            path->fraction[axis] + tc_multiply_high(setpoint->velocity[axis], period);
        path->fraction[axis] = step & 63;
        setpoint->position[axis] =
            tc_clamp(setpoint->position[axis] + (step >> 6), here - LEASH, here + LEASH);
    }
    setpoint->yaw =
        tc_wrap_angle((int64_t)setpoint->yaw + tc_multiply_high(16 * setpoint->yaw_rate, period));
}
