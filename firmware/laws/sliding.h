/* The repairs that all the papers' sliding-mode laws share: a boundary layer in place of sign(),
 * weights that leak and are projected, and no learning while the vehicle cannot follow. */
#ifndef TC_LAWS_SLIDING_H
#define TC_LAWS_SLIDING_H

#include "laws/attitude_law.h"

#define TC_WEIGHT_LIMIT (TC_ONE(26) - 1)

typedef struct {
    int32_t width;     /* phi, in the surface's Q format */
    int32_t per_width; /* Q20 */
} tc_layer;

tc_layer tc_layer_configure(tc_setup *setup, int index, int q);

/* sat(surface / phi) in Q29, for a surface in Qq. */
TC_INLINE int32_t tc_layer_side(const tc_layer *layer, int32_t surface, int q) {
    return tc_round(tc_wide(tc_clip(surface, layer->width), layer->per_width), q - 9);
}

/* A rate parameter times the tick's period and `scale`, in Qq. */
int32_t tc_step_gain(tc_setup *setup, int index, tc_real scale, int q);

/* Minus the share of a weight that leaks in a tick, at 0.05/s. Q32. */
int32_t tc_weight_leak(tc_setup *setup);

/* Adds step (Q30) times basis (Q28) to weights (Q26) that leak, and projects them onto +-1. */
void tc_learn_leaky(int32_t *weights, const int32_t *basis, int count, int32_t step, int32_t leak);

/* Whether the mixer or the ground keeps the axis from following, whatever the law now asks. */
TC_INLINE bool tc_axis_held(const tc_axis_input *input) {
    return input->vehicle->shortfall[input->axis] != 0 || input->vehicle->airborne == 0;
}

#endif
