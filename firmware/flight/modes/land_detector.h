/* The land detector decides the flight phase, and ramps the thrust while the vehicle is touching
 * the ground.
 *
 * It tests a touchdown instead of guessing: when a descent stops, the thrust is taken away over
 * half a second. If the vehicle starts to fall, it was not on the ground, and flies on. */
#ifndef TC_FLIGHT_MODES_LAND_DETECTOR_H
#define TC_FLIGHT_MODES_LAND_DETECTOR_H

#include "flight/vehicle_state.h"
#include "math/filter.h"

/* A thrust up to this counts as a shut throttle. */
#define TC_RESTING_THRUST TC_PERCENT(20, TC_Q_THRUST)

typedef struct {
    bool surely_landed;   /* it was idle, and nobody has set the thrust directly since */
    int32_t upward_force; /* TC_Q_ACCELERATION: the specific force along the thrust, smoothed */
    int32_t time;         /* TC_Q_TIME spent idle, or else meeting the test for the next phase */
    int32_t impact_time;  /* TC_Q_TIME: counts down after an impact that may be a touchdown */
    int32_t sinking_time; /* TC_Q_TIME: counts down once a descent has slowed */
    int32_t thrust;       /* TC_Q_THRUST: the ramp, which is flown while touching */
    int32_t ground_level; /* TC_Q_POSITION, down: where the vehicle last touched */
} tc_land_detector;

/* What the mode asks for in the vertical. */
typedef struct {
    bool climb;         /* it wants to leave the ground */
    bool direct_thrust; /* it sets the thrust itself, without the position stage */
} tc_vertical_intent;

/* Every tick, armed or not. The clip keeps a hard knock from filling the filter. */
TC_INLINE void tc_land_detector_filter(tc_land_detector *detector, const tc_estimate *estimate,
                                       const tc_limits *limits) {
    const int32_t force = -tc_clip(estimate->specific_force[2], 8 * TC_GRAVITY_Q22);
    detector->upward_force = tc_lag(detector->upward_force, force, limits->force_share);
}

/* Once a cycle while armed. Returns the next TC_PHASE_. */
int32_t tc_land_detector_step(tc_land_detector *detector, const tc_vertical_intent *intent,
                              const tc_vehicle_state *state);

#endif
