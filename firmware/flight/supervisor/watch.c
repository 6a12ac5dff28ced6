#include "flight/supervisor/watch.h"

#include "math/quaternion.h"

void tc_watch_step(tc_watch *watch, const tc_attitude_input *vehicle) {
    int32_t turn[4];
    tc_quaternion_between(turn, vehicle->reference, vehicle->attitude);
    watch->tilt = tc_round(tc_wide(turn[1], turn[1]) + tc_wide(turn[2], turn[2]), 30);
}
