#include "flight/modes/home.h"

#include "flight/modes/path.h"

#include <stddef.h>

void tc_home_follow(tc_home *home, const tc_estimate *estimate) {
    if (home->chosen) {
        return;
    }
    const bool valid = (estimate->valid & TC_VALID_POSITION) != 0U;
    if (valid && !home->valid) {
        home->changes++;
    }
    home->valid = valid;
    for (int axis = 0; axis < 3; axis++) {
        home->position[axis] = tc_clip(estimate->position[axis], TC_WORLD_EDGE);
    }
}

void tc_home_choose(tc_home *home, const int32_t position[3]) {
    tc_copy(home->position, position, 3);
    home->valid = home->chosen = true;
    home->changes++;
}

static uint64_t squared_distance(const tc_home *home, const int32_t position[3]) {
    const int32_t north = tc_gap(position[0], home->position[0]);
    const int32_t east = tc_gap(position[1], home->position[1]);
    return (uint64_t)tc_wide(north, north) + (uint64_t)tc_wide(east, east);
}

int32_t tc_home_distance(const tc_home *home, const int32_t position[3]) {
    return tc_sqrt_wide(squared_distance(home, position));
}

bool tc_beyond_fence(const tc_home *home, int32_t parts, const int32_t position[3],
                     const tc_limits *limits) {
    if ((parts & TC_GIVEN_HEIGHT) != 0 &&
        tc_gap(home->position[2], position[2]) > limits->fence_height) {
        return true;
    }
    return (parts & TC_GIVEN_POSITION) != 0 && home->valid &&
           squared_distance(home, position) >
               (uint64_t)tc_wide(limits->fence_radius, limits->fence_radius);
}

const char *tc_place_objection(const tc_home *home, int32_t parts, const int32_t position[3],
                               const tc_limits *limits) {
    for (int axis = 0; axis < 3; axis++) {
        if ((parts & tc_axis_part(axis)) != 0 && tc_abs(position[axis]) > TC_WORLD_EDGE) {
            return "the place is over 30 km away";
        }
    }
    if ((parts & TC_GIVEN_HEIGHT) != 0 &&
        tc_gap(position[2], home->position[2]) > limits->fence_depth) {
        return "the place is too far below home";
    }
    return tc_beyond_fence(home, parts, position, limits) ? "the place is outside the fence" : NULL;
}
