/* The quadrotor consensus paper's law, on one axis: u = -c s - W.psi, with s = -K.e.
 *
 *   rbf       W' = Gamma (psi s - kw F (F.W - y) / l), the rank-one form of P W - Q
 *   sigma     W' = Gamma (psi s - kw W)
 *   nominal   W = 0
 *
 * psi is the paper's 5 x 5 grid of Gaussians over position (or height) and velocity. The axes
 * take turns to run their networks, each every third step, and W.psi is held in between. */
#ifndef TC_LAWS_FORMATION_RBF_CONSENSUS_H
#define TC_LAWS_FORMATION_RBF_CONSENSUS_H

#include "laws/formation/rotor.h"
#include "laws/formation/tracking.h"

enum { TC_CONSENSUS_SIDE = 5 };

typedef struct {
    int32_t coupling;      /* Q24: c */
    int32_t position_gain; /* Q24 */
    int32_t velocity_gain; /* Q24 */
    int32_t learning;      /* Q32: 3 H Gamma */
    int32_t correction;    /* Q28: that times kw B / l, or for sigma times kw */
    int32_t filter_share;  /* Q32: H / kf */
    int32_t per_filter;    /* 1/s Q24 */
} tc_rbf_consensus_settings;

typedef struct {
    int32_t weight;   /* m/s^2 Q28 */
    int32_t filtered; /* Q29: F / B */
} tc_consensus_node;

typedef struct {
    tc_consensus_node nodes[TC_CONSENSUS_SIDE][TC_CONSENSUS_SIDE];
    int32_t learned;       /* m/s^2 Q24: W.psi */
    int32_t estimate;      /* m/s^2 Q20: F.W / B */
    int32_t filtered_rate; /* m/s Q20 */
    int32_t filtered_push; /* m/s^2 Q20: h_f */
} tc_rbf_consensus_state;

/* `law` is a TC_FORMATION_LAW_, and `vertical` 0 or 1. */
void tc_rbf_consensus_configure(tc_rbf_consensus_settings *settings, tc_setup *setup, int32_t law,
                                int vertical);

/* `error` and `rate` are the consensus error. Everything is Q16, and so is the command.
 * `learner` is the axis whose turn it is, or -1. */
void tc_rbf_consensus_step(int32_t command[3], int32_t law,
                           const tc_rbf_consensus_settings settings[2],
                           const tc_rotor_settings *vehicle, tc_rbf_consensus_state states[3],
                           const int32_t error[3], const int32_t rate[3],
                           const tc_slot_error *tracking, const tc_member_input *input,
                           int learner);

#endif
