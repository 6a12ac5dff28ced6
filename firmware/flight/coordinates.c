#include "flight/coordinates.h"

void tc_turn_to_world(int32_t v[3], tc_sine_cosine heading) {
    const int32_t forward = v[0], right = v[1];
    v[0] = tc_narrow_clip(tc_wide(forward, heading.cosine) - tc_wide(right, heading.sine),
                          TC_Q_UNIT, INT32_MAX);
    v[1] = tc_narrow_clip(tc_wide(forward, heading.sine) + tc_wide(right, heading.cosine),
                          TC_Q_UNIT, INT32_MAX);
}
