#include "flight/home.h"

#include <stddef.h>

void tc_home_follow(tc_home *home, const tc_estimate *estimate) {
    if (home->set_by_command) {
        return;
    }
    const bool valid = (estimate->valid & TC_VALID_POSITION) != 0U;
    if (valid && !home->valid) {
        home->changes++;
    }
    home->valid = valid;
    for (int axis = 0; axis < 3; axis++) {
        home->position[axis] = tc_clip(estimate->position[axis], TC_MAX_COORDINATE);
    }
}

void tc_home_set(tc_home *home, const int32_t position[3]) {
    tc_copy(home->position, position, 3);
    home->valid = true;
    home->set_by_command = true;
    home->changes++;
}

static uint64_t squared_distance(const tc_home *home, const int32_t position[3]) {
    const int32_t north = tc_difference(position[0], home->position[0]);
    const int32_t east = tc_difference(position[1], home->position[1]);
    return (uint64_t)tc_square(north) + (uint64_t)tc_square(east);
}

int32_t tc_home_distance(const tc_home *home, const int32_t position[3]) {
    return tc_sqrt_wide(squared_distance(home, position));
}

bool tc_is_outside_fence(const tc_home *home, int32_t parts, const int32_t position[3],
                         const tc_limits *limits) {
    if ((parts & TC_GIVEN_HEIGHT) != 0 &&
        tc_difference(home->position[2], position[2]) > limits->fence_height) {
        return true;
    }
    return (parts & TC_GIVEN_POSITION) != 0 && home->valid &&
           squared_distance(home, position) > (uint64_t)tc_square(limits->fence_radius);
}

const char *tc_destination_refusal(const tc_home *home, int32_t parts, const int32_t position[3],
                                   const tc_limits *limits) {
    for (int axis = 0; axis < 3; axis++) {
        if ((parts & tc_axis_part(axis)) != 0 && tc_abs(position[axis]) > TC_MAX_COORDINATE) {
            return "the place is over 30 km away";
        }
    }
    if ((parts & TC_GIVEN_HEIGHT) != 0 &&
        tc_difference(position[2], home->position[2]) > limits->fence_depth) {
        return "the place is too far below home";
    }
    if (tc_is_outside_fence(home, parts, position, limits)) {
        return "the place is outside the fence";
    }
    return NULL;
}
