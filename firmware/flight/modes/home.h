/* Home, and the fence about it. */
#ifndef TC_FLIGHT_MODES_HOME_H
#define TC_FLIGHT_MODES_HOME_H

#include "flight/estimator/estimate.h"
#include "flight/modes/limits.h"

typedef struct {
    bool valid;          /* north and east are known; the height always counts */
    bool chosen;         /* by a command, so that arming leaves it alone */
    uint16_t changes;    /* counts the changes that a ground station should hear of */
    int32_t position[3]; /* m Q16 */
} tc_home;

/* Unless it was chosen, home is wherever the vehicle stands until it arms. */
void tc_home_follow(tc_home *home, const tc_estimate *estimate);

void tc_home_choose(tc_home *home, const int32_t position[3]);

/* From home, over the ground, in m Q16. */
int32_t tc_home_distance(const tc_home *home, const int32_t position[3]);

/* Whether the `parts` of a position (TC_GIVEN_POSITION, _HEIGHT) lie too far out or too high. */
bool tc_beyond_fence(const tc_home *home, int32_t parts, const int32_t position[3],
                     const tc_limits *limits);

/* Why the vehicle may not be sent to those parts of a position, or NULL. */
const char *tc_place_objection(const tc_home *home, int32_t parts, const int32_t position[3],
                               const tc_limits *limits);

#endif
