#include "flight/round.h"

/* In this order a finding reaches the setpoint within the same round. */
enum { SURVEY, JUDGE, ORIENT, PLAN, VELOCITY, ACCELERATION, JERK, POSE };

static void take_armed_slot(tc_flight *flight) {
    tc_path *path = &flight->guidance.path;
    switch (flight->slot) {
    case PLAN:
        tc_guidance_plan(flight);
        break;
    case VELOCITY:
        tc_reference_filter_limit_yaw_error(&flight->attitude_input);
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

static void take_slot(tc_flight *flight) {
    switch (flight->slot) {
    case SURVEY:
        tc_supervisor_survey(flight);
        break;
    case JUDGE:
        if (!tc_supervisor_judge(flight)) {
            tc_supervisor_obey_receiver(flight);
        }
        break;
    case ORIENT:
        tc_guidance_orient(flight);
        break;
    default:
        if (flight->slot == JERK) {
            tc_supervisor_read_receiver(flight);
            tc_strain_step(flight);
        } else if (flight->slot == ACCELERATION) {
            tc_supervisor_patrol(flight);
        }
        if (flight->armed) {
            take_armed_slot(flight);
        }
        break;
    }
}

void tc_round_step(tc_flight *flight, const tc_flight_input *input) {
    tc_supervisor_listen(flight, input);
    take_slot(flight);
    if (flight->armed) {
        tc_supervisor_watch(flight, flight->slot == SURVEY);
    }
    flight->slot = (uint16_t)((flight->slot + 1U) % TC_ROUND_TICKS);
    tc_guidance_advance(flight);
}
