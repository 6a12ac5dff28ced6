/* The repairs that all the papers' sliding-mode laws share: a boundary layer in place of sign(),
 * weights that leak and are projected, and no learning while the vehicle cannot follow. */
#ifndef TC_LAWS_SLIDING_H
#define TC_LAWS_SLIDING_H

#include "laws/attitude_law.h"

enum {
    TC_Q_PER_LAYER = 20,     /* 1 / phi, below 2048, since phi is at least 0.001 */
    TC_Q_LAYER_SIDE = 29,    /* sat(surface / phi), from -1 to 1 */
    TC_Q_LEARNING_STEP = 30, /* what multiplies a basis to give the change of a weight */
};
_Static_assert(TC_Q_LEARNING_STEP + TC_Q_BASIS == TC_Q_HIGH + TC_Q_WEIGHT,
               "a weight's step and its leak are added unshifted");

#define TC_WEIGHT_LIMIT (TC_ONE(TC_Q_WEIGHT) - 1)

/* A boundary layer. Within it the switching term is linear, so that the motors do not chatter. */
typedef struct {
    int32_t width;     /* the half-width phi, in the surface's format */
    int32_t per_width; /* TC_Q_PER_LAYER */
} tc_layer;

/* The parameter `index` is phi, and the surface is in Qq. */
tc_layer tc_layer_configure(tc_setup *setup, int index, int q);

/* sat(surface / phi) in TC_Q_LAYER_SIDE, for a surface in Qq. */
TC_INLINE int32_t tc_layer_side(const tc_layer *layer, int32_t surface, int q) {
    return tc_round(tc_wide(tc_clip(surface, layer->width), layer->per_width),
                    q + TC_Q_PER_LAYER - TC_Q_LAYER_SIDE);
}

/* A rate parameter times the tick's period and `scale`, in Qq. */
int32_t tc_step_gain(tc_setup *setup, int index, tc_real scale, int q);

/* Minus the share of a weight that leaks in a tick, in TC_Q_HIGH. The leak, of 0.05/s, is the usual
 * sigma-modification: without it, noise would make the weights drift. */
int32_t tc_weight_leak(tc_setup *setup);

/* Adds `step` times the basis to the weights, lets them leak, and projects them onto +-1. */
void tc_learn_leaky(int32_t *weights, const int32_t *basis, int count, int32_t step, int32_t leak);

/* Whether a saturated mixer or the ground keeps the axis from following. Its error then says
 * nothing about the vehicle, and learning from it would wind the law up. */
TC_INLINE bool tc_axis_held(const tc_axis_input *input) {
    return input->vehicle->shortfall[input->axis] != 0 || input->vehicle->airborne == 0;
}

#endif
