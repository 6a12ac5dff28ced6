/* The commander is the only code that changes the mode, or arms and disarms. Everything else asks
 * it with a tc_mode_request. It also implements the arming functions of flight.h. */
#ifndef TC_FLIGHT_COMMANDER_H
#define TC_FLIGHT_COMMANDER_H

#include "flight/flight.h"

/* At power-up the vehicle is disarmed, and in hold. */
void tc_commander_init(tc_flight *flight);

/* The view of the vehicle that guidance and the supervisor get. */
TC_INLINE tc_vehicle_state tc_commander_state(const tc_flight *flight) {
    return (tc_vehicle_state){
        .armed = flight->armed,
        .indoors = flight->estimator.uses_mocap,
        .mode = flight->mode,
        .phase = flight->phase,
        .alarms = flight->supervisor.alarms,
        .thrust_demand = flight->attitude_input.thrust,
        .thrust_delivered = flight->thrust,
        .thrust_min = flight->mixer.thrust_min,
        .thrust_max = flight->mixer.thrust_max,
        .estimate = &flight->estimate,
        .origin = &flight->estimator.origin,
        .setpoint = &flight->setpoint,
        .home = &flight->home,
        .limits = &flight->limits,
    };
}

/* Posts the request's texts and carries it out. `state` is the present view, which is out of date
 * afterwards. Returns why the request was refused, or NULL. */
const char *tc_commander_apply(tc_flight *flight, const tc_mode_request *request,
                               const tc_vehicle_state *state);

/* Stops the motors at once, even in the air. If they were running, `text` tells the operator. */
void tc_commander_kill(tc_flight *flight, const char *text);

/* Replaces the attitude law with cascade, for a TC_HANDOVER_ reason. */
void tc_commander_hand_over(tc_flight *flight, int32_t reason);

#endif
