/* From a wanted acceleration to an attitude and a thrust, within the vehicle's limits.
 *
 * When thrust is short, height comes first, but 30 % of full thrust is always kept for steering.
 * Accelerations are in the world frame and TC_Q_ACCELERATION. They include gravity, and so are 0 in
 * a hover. Lift is the upward part of thrust over mass. */
#ifndef TC_FLIGHT_THRUST_VECTOR_H
#define TC_FLIGHT_THRUST_VECTOR_H

#include "flight/airframe.h"

enum { TC_Q_TILT_TANGENT = 24 }; /* within 128; the most tilt that can be set has 2.6 */

typedef struct {
    int32_t min_thrust, max_thrust; /* TC_Q_ACCELERATION: thrust over mass */
    int32_t max_lift;               /* TC_Q_ACCELERATION: while steering takes all of its 30 % */
    int32_t tilt_tangent;           /* TC_Q_TILT_TANGENT: of the most tilt */
    int32_t least_asked;            /* TC_Q_THRUST: POS_THRUST_MIN */
} tc_thrust_limits;

/* From TC_Q_THRUST, in multiples of the weight, to TC_Q_ACCELERATION. */
TC_INLINE int32_t tc_thrust_per_mass(int32_t thrust) {
    return tc_round(tc_wide(thrust, TC_GRAVITY_Q22), TC_Q_THRUST);
}

void tc_thrust_limits_configure(tc_thrust_limits *limits, tc_setup *setup, const tc_mixer *mixer);

/* Call whenever the mixer's range of thrust changes. */
void tc_thrust_limits_follow(tc_thrust_limits *limits, const tc_mixer *mixer);

/* Cuts an acceleration, in place, to one that can be flown. */
void tc_thrust_limit(const tc_thrust_limits *limits, int32_t acceleration[3]);

/* The attitude whose thrust gives such an acceleration, at the heading `yaw` (TC_Q_ANGLE). */
void tc_thrust_attitude(int32_t attitude[4], const int32_t acceleration[3], int32_t yaw);

/* The thrust (TC_Q_THRUST) that gives the downward acceleration `down` at the present tilt, whose
 * cosine is in TC_Q_UNIT. Past 75 degrees it fades, but only to half the weight: with no thrust the
 * mixer gives no torque, and a vehicle on its back could not right itself. */
int32_t tc_thrust_at_tilt(int32_t down, int32_t cosine);

#endif
