#include "flight/round.h"

/* In this order a finding reaches the setpoint within the same round. */
enum { ATTEND, JUDGE, ORIENT, PLAN, VELOCITY, ACCELERATION, JERK, POSE };

static void take_armed_slot(tc_flight *flight) {
    tc_path *path = &flight->guidance.path;
    switch (flight->slot) {
    case PLAN:
        tc_guidance_plan(flight);
        break;
    case VELOCITY:
        tc_path_choose_velocity(path, &flight->setpoint, &flight->limits);
        break;
    case ACCELERATION:
        tc_path_choose_acceleration(path, &flight->setpoint, &flight->limits);
        break;
    case JERK:
        tc_path_choose_jerk(path, &flight->setpoint, &flight->limits);
        break;
    default:
        tc_guidance_pose(flight);
        break;
    }
}

void tc_round_step(tc_flight *flight, const tc_flight_input *input) {
    tc_supervisor_listen(flight, input);
    if (flight->slot == ATTEND) {
        tc_supervisor_survey(flight);
        tc_supervisor_attend(flight);
    } else if (flight->slot == JUDGE) {
        tc_supervisor_judge(flight);
    } else if (flight->slot == ORIENT) {
        tc_guidance_orient(flight);
    } else if (flight->armed) {
        take_armed_slot(flight);
    }
    flight->slot = (uint16_t)((flight->slot + 1U) % TC_ROUND_TICKS);
    tc_guidance_advance(flight);
}

bool tc_round_has_room(const tc_flight *flight) {
    return flight->slot == JUDGE + 1;
}
