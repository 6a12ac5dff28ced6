/* The home position, and the geofence around it. */
#ifndef TC_FLIGHT_HOME_H
#define TC_FLIGHT_HOME_H

#include "flight/coordinates.h"
#include "flight/estimator/estimate.h"
#include "flight/limits.h"

typedef struct {
    bool valid;          /* north and east are known; the height is used even if they are not */
    bool set_by_command; /* so that it stays where it is until the vehicle next disarms */
    uint16_t changes;    /* counts the changes that a ground station should be told of */
    int32_t position[3]; /* TC_Q_POSITION, world frame */
} tc_home;

/* Moves home to the vehicle, unless a command has set it. Call this while disarmed and at arming,
 * so that home is where the vehicle armed. */
void tc_home_follow(tc_home *home, const tc_estimate *estimate);

/* Moves home to where a command puts it. */
void tc_home_set(tc_home *home, const int32_t position[3]);

/* The horizontal distance from home, in TC_Q_POSITION. */
int32_t tc_home_distance(const tc_home *home, const int32_t position[3]);

/* Whether those parts of a position are too far from home, or too high above it. */
bool tc_is_outside_fence(const tc_home *home, int32_t parts, const int32_t position[3],
                         const tc_limits *limits);

/* Why the vehicle may not be sent to those parts of a position, or NULL if it may. */
const char *tc_destination_refusal(const tc_home *home, int32_t parts, const int32_t position[3],
                                   const tc_limits *limits);

#endif
