/* What rbf-smc and backstepping share: one channel y'' = u + d, of attitude or of position, with
 *
 *   s = c e + e'      u = -k s - h sat(s / phi) - W . Phi      W' = G s Phi
 *
 * for five Gaussian nodes Phi. Accelerations are shares of the channel's limit U. Errors are in
 * radians or metres. */
#ifndef TC_LAWS_RBF_CHANNEL_H
#define TC_LAWS_RBF_CHANNEL_H

#include "laws/sliding.h"
#include "math/filter.h"

enum { TC_RBF_NODES = 5 };

/* One channel's tracking problem. */
typedef struct {
    int32_t error, rate_error; /* Q24: the vehicle less the reference */
    int32_t goal[3];           /* Q20: the reference, its rate and its acceleration */
    bool held;                 /* the vehicle cannot follow, so nothing may learn */
} tc_tracking;

/* Indices of the parameters c, k, h, phi and G. */
typedef struct {
    int slope, reach, switching, layer, learning;
} tc_rbf_gains;

typedef struct {
    int32_t slope;     /* 1/s Q24: c */
    int32_t reach;     /* Q24: k / U */
    int32_t switching; /* Q27: h / U */
    tc_layer layer;    /* Q20 */
    int32_t learning;  /* Q30: G / U times the period */
    int32_t leak;      /* Q32 */
} tc_rbf_settings;

tc_rbf_settings tc_rbf_configure(tc_setup *setup, tc_rbf_gains gains, tc_real limit);

/* An attitude axis as a channel. */
tc_tracking tc_axis_tracking(const tc_axis_input *input, int32_t rate);

/* A world axis as a channel, whose limit is 1 g. The reference counts from `origin` (m Q16), and
 * up to 5 m, so that the vehicle cannot fly out of its nodes' reach. */
tc_tracking tc_position_tracking(const tc_position_input *input, int axis, int32_t origin);

/* Between m/s^2 in Q22 and shares of 1 g in Q27. */
TC_INLINE int32_t tc_share_of_gravity(int32_t acceleration) {
    return tc_narrow_clip(tc_wide(acceleration, TC_PER_GRAVITY_Q32), 27, TC_ONE(27));
}

TC_INLINE int32_t tc_times_gravity(int32_t share) {
    return tc_round(tc_wide(share, TC_GRAVITY_Q22), 27);
}

/* s, Q20. */
int32_t tc_rbf_surface(const tc_rbf_settings *settings, const tc_tracking *tracking,
                       tc_saturations *saturations);

/* exp(-|inputs - centre|^2 sharpness^2) in Q28. Inputs and centre are Q20; sharpness is Q28. */
int32_t tc_rbf_node(const int32_t *inputs, const int32_t *centre, int count, int32_t sharpness);

/* W . Phi, Q24. */
int32_t tc_rbf_output(const int32_t weights[TC_RBF_NODES], const int32_t nodes[TC_RBF_NODES]);

/* `known` (Q44) plus the sliding terms of u, in Q27 and within +-1. */
int32_t tc_rbf_demand(const tc_rbf_settings *settings, int32_t surface, int64_t known);

/* The step, Q30, that a learning rate in Q30 takes on this surface; 0 while nothing may learn. */
int32_t tc_rbf_step(int32_t learning, int32_t surface, int32_t demand, bool held);

#endif
