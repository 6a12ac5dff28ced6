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

enum {
    TC_Q_RBF_ERROR = 24, /* an error or its rate, below 128 */
    TC_Q_RBF_INPUT =
        20, /* the network's inputs and centres, below 2048 like an angular acceleration */
    TC_Q_RBF_GAIN = 24,                              /* c and k / U, below 128 */
    TC_Q_RBF_INVERSE_WIDTH = 28,                     /* of a node, below 8 */
    TC_Q_RBF_DEMAND = TC_Q_TORQUE,                   /* u / U, within +-1 */
    TC_Q_RBF_SUM = TC_Q_RBF_GAIN + TC_Q_RBF_SURFACE, /* the terms of u */
};

/* One channel's tracking problem. */
typedef struct {
    int32_t error, rate_error; /* TC_Q_RBF_ERROR: the vehicle less the reference */
    int32_t reference[3];      /* TC_Q_RBF_INPUT: yd, yd' and yd'' */
    bool held;                 /* the vehicle cannot follow, so nothing may learn */
} tc_tracking;

/* Indices of the parameters c, k, h, phi and G. */
typedef struct {
    int slope, reach, switching, layer, learning;
} tc_rbf_gains;

typedef struct {
    int32_t slope;     /* TC_Q_RBF_GAIN: c */
    int32_t reach;     /* TC_Q_RBF_GAIN: the reaching gain, k / U */
    int32_t switching; /* TC_Q_RBF_DEMAND: h / U */
    tc_layer layer;    /* TC_Q_RBF_SURFACE */
    int32_t learning;  /* TC_Q_LEARNING_STEP: G / U times the period */
    int32_t leak;      /* from tc_weight_leak() */
} tc_rbf_settings;

tc_rbf_settings tc_rbf_configure(tc_setup *setup, tc_rbf_gains gains, tc_real limit);

/* An attitude axis as a channel. `rate` is the filtered gyro. */
tc_tracking tc_axis_tracking(const tc_axis_input *input, int32_t rate);

/* A world axis as a channel, whose limit is 1 g. The reference counts from the position `origin`,
 * and up to 5 m, so that the vehicle cannot fly out of its nodes' reach. */
tc_tracking tc_position_tracking(const tc_position_input *input, int axis, int32_t origin);

/* From TC_Q_ACCELERATION to a share of 1 g in TC_Q_RBF_DEMAND, and back. */
TC_INLINE int32_t tc_share_of_gravity(int32_t acceleration) {
    return tc_narrow_clip(tc_wide(acceleration, TC_PER_GRAVITY(TC_Q_HIGH)),
                          TC_Q_ACCELERATION + TC_Q_HIGH - TC_Q_RBF_DEMAND, TC_ONE(TC_Q_RBF_DEMAND));
}

TC_INLINE int32_t tc_times_gravity(int32_t share) {
    return tc_round(tc_wide(share, TC_GRAVITY(TC_Q_ACCELERATION)), TC_Q_RBF_DEMAND);
}

/* An error or its rate as an input of the network. */
TC_INLINE int32_t tc_rbf_input(int32_t error) {
    return tc_round(error, TC_Q_RBF_ERROR - TC_Q_RBF_INPUT);
}

/* s, in TC_Q_RBF_SURFACE. */
int32_t tc_rbf_surface(const tc_rbf_settings *settings, const tc_tracking *tracking,
                       tc_saturations *saturations);

/* One node's activation, exp(-|inputs - centre|^2 inverse_width^2), in TC_Q_BASIS. */
int32_t tc_rbf_node(const int32_t *inputs, const int32_t *centre, int count, int32_t inverse_width);

/* W . Phi, in TC_Q_RBF_OUTPUT. */
int32_t tc_rbf_output(const int32_t weights[TC_RBF_NODES], const int32_t nodes[TC_RBF_NODES]);

/* u, in TC_Q_RBF_DEMAND: the sliding terms, plus the law's `other_terms` in TC_Q_RBF_SUM. */
int32_t tc_rbf_demand(const tc_rbf_settings *settings, int32_t surface, int64_t other_terms);

/* The learning rate times the surface, in TC_Q_LEARNING_STEP. Against wind-up, it is 0 while the
 * channel is held or its demand is at the limit. */
int32_t tc_rbf_learning_step(int32_t learning, int32_t surface, int32_t demand, bool held);

#endif
