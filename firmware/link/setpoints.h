/* Messages that stream in and get no answer: setpoints, sticks, poses and heartbeats. One that
 * cannot be used changes nothing, and a status text says why. */
#ifndef TC_LINK_SETPOINTS_H
#define TC_LINK_SETPOINTS_H

#include "link/request.h"

/* From motion capture, waiting for the next tick. Formats as in tc_flight_input. */
typedef struct {
    bool fresh;
    int32_t position[3], attitude[4];
} tc_pose;

bool tc_take_local_target(const tc_request *request);
bool tc_take_global_target(const tc_request *request);
bool tc_take_attitude_target(const tc_request *request);
bool tc_take_manual_control(const tc_request *request);
bool tc_take_heartbeat(const tc_request *request);
bool tc_take_mocap_pose(const tc_request *request);
bool tc_take_vision_pose(const tc_request *request);

#endif
