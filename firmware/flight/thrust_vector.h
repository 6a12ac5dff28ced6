/* From a wanted acceleration to an attitude and a thrust, within the vehicle's limits.
 *
 * Height comes first, less a margin of 30 % of full thrust that steering always keeps. */
#ifndef TC_FLIGHT_THRUST_VECTOR_H
#define TC_FLIGHT_THRUST_VECTOR_H

#include "flight/airframe.h"

typedef struct {
    int32_t least, most; /* m/s^2 Q22 of thrust over mass */
    int32_t most_lift;   /* the same, of its vertical part beside the whole margin */
    int32_t slope;       /* Q24: the tangent of the most tilt */
} tc_thrust_limits;

/* From multiples of the weight, Q27, to m/s^2 Q22. */
TC_INLINE int32_t tc_thrust_per_mass(int32_t thrust) {
    return tc_round(tc_wide(thrust, TC_GRAVITY_Q22), 27);
}

void tc_thrust_limits_configure(tc_thrust_limits *limits, tc_setup *setup, const tc_mixer *mixer);

/* Cuts an acceleration (m/s^2 Q22, world frame, with gravity) in place to one that can be flown. */
void tc_thrust_limit(const tc_thrust_limits *limits, int32_t acceleration[3]);

/* The attitude whose thrust gives an acceleration that can be flown. yaw is in rad, Q29. */
void tc_thrust_attitude(int32_t attitude[4], const int32_t acceleration[3], int32_t yaw);

/* The thrust, in multiples of the weight, Q27, that gives a downward acceleration at the present
 * tilt, whose cosine is Q30. Past 75 degrees it fades, but only to half the weight: with no thrust
 * the mixer gives no torque, and a vehicle on its back could not right itself. */
int32_t tc_thrust_at_tilt(int32_t down, int32_t cosine);

#endif
