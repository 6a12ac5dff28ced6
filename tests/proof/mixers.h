/* The ranges stated at tc_mixer: what an airframe gives, and the mixer starts from. */
#ifndef PROOF_MIXERS_H
#define PROOF_MIXERS_H

#include "values.h"

#include "flight/mixer.h"

#define LIGHTEST TC_RATIO(2, 100, 30)
#define HEAVIEST TC_RATIO(95, 100, 30)
#define MOST_PER_LOAD (51 * TC_ONE(23))
#define MOST_THRUST_MIN TC_RATIO(9, 10, 27)

/* A rotor that hovers above LIGHT holds thrust_max, and its own thrust_per_load, to HEAVY_LIMIT. */
#define LIGHT TC_RATIO(1, 4, 30)
#define HEAVY_LIMIT 4

static void thrust_invariant(use how, tc_mixer *mixer) {
    RANGE(how, mixer->thrust_min, 0, MOST_THRUST_MIN);
    RANGE(how, mixer->thrust_max, TC_ONE(27), INT32_MAX);
}

#endif
