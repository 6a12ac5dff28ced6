/* What guidance and the supervisor may know of the vehicle. They get this read-only view in place
 * of tc_flight, so each can change only the outputs that its arguments name.
 *
 * The scalars are copies. Take a new view after anything that may change the mode or disarm. */
#ifndef TC_FLIGHT_VEHICLE_STATE_H
#define TC_FLIGHT_VEHICLE_STATE_H

#include "flight/estimator/origin.h"
#include "flight/home.h"

/* The thrust that carries the vehicle's weight. */
#define TC_HOVER_THRUST TC_ONE(TC_Q_THRUST)

typedef struct {
    bool armed;
    bool indoors;             /* the position comes from motion capture */
    int32_t mode;             /* a TC_MODE_ */
    int32_t phase;            /* a TC_PHASE_ */
    int32_t alarms;           /* the TC_ALARM_ bits that set off a failsafe and still stand */
    int32_t thrust_demand;    /* TC_Q_THRUST: what the mixer was asked for in the last tick */
    int32_t thrust_delivered; /* TC_Q_THRUST: what it gave */
    int32_t thrust_min;       /* TC_Q_THRUST: what the rotors give at idle */
    int32_t thrust_max;       /* TC_Q_THRUST: all that the rotors can give */
    const tc_estimate *estimate;
    const tc_origin *origin; /* of the world frame; known while the estimate has TC_VALID_GLOBAL */
    const tc_setpoint *setpoint;
    const tc_home *home;
    const tc_limits *limits;
} tc_vehicle_state;

TC_INLINE bool tc_is_airborne(const tc_vehicle_state *state) {
    return state->phase == TC_PHASE_AIRBORNE;
}

TC_INLINE bool tc_has_height(const tc_estimate *estimate) {
    return (estimate->valid & TC_VALID_HEIGHT) != 0U;
}

TC_INLINE bool tc_has_position(const tc_estimate *estimate) {
    return (estimate->valid & TC_VALID_POSITION) != 0U;
}

/* Whether the IMU is silent or stuck, so that the estimator runs on its model of the vehicle. */
TC_INLINE bool tc_imu_has_failed(const tc_estimate *estimate) {
    return (estimate->faults & (TC_ESTIMATOR_FAULT_IMU_STALE | TC_ESTIMATOR_FAULT_IMU_STUCK)) != 0U;
}

/* The cosine of the vehicle's tilt from level, in TC_Q_UNIT. */
TC_INLINE int32_t tc_tilt_cosine(const tc_estimate *estimate) {
    return estimate->rotation.rows[2][2];
}

/* The vehicle's heading, in TC_Q_ANGLE. */
TC_INLINE int32_t tc_heading(const tc_estimate *estimate) {
    return tc_atan2(estimate->rotation.rows[1][0], estimate->rotation.rows[0][0]);
}

#endif
