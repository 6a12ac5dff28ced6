/* Decides whether the vehicle is on the ground, and takes its thrust up and down while it is.
 *
 * A touchdown is tested, not guessed: when a descent stops, the thrust is taken away over half a
 * second. If the vehicle starts to fall, it was not on the ground, and flies on. */
#ifndef TC_FLIGHT_MODES_GROUND_H
#define TC_FLIGHT_MODES_GROUND_H

#include "flight/estimator/estimate.h"
#include "flight/modes/limits.h"

#define TC_RESTING_THRUST TC_RATIO(2, 10, 27)

typedef struct {
    bool standing;   /* surely on the ground: it was idle, and no pilot has had the thrust since */
    int32_t support; /* m/s^2 Q22: the specific force along the thrust, smoothed */
    int32_t time;    /* s Q16: idle, or spent meeting the test for the next phase */
    int32_t shaken;  /* s Q16: counts down after a knock that may be a touchdown */
    int32_t thrust;  /* Q27, while touching */
    int32_t level;   /* m Q16, down: where it last touched */
} tc_ground;

/* What the mode is asking for. */
typedef struct {
    bool up;
    bool direct;    /* it sets the thrust itself */
    int32_t thrust; /* Q27, as commanded now */
    int32_t sink;   /* m/s Q22, down */
    int32_t most;   /* Q27: all that the rotors can give */
} tc_intent;

/* One round of an armed vehicle. Returns its next TC_PHASE_. */
int32_t tc_ground_step(tc_ground *ground, int32_t phase, const tc_intent *intent,
                       const tc_estimate *estimate, const tc_limits *limits);

#endif
