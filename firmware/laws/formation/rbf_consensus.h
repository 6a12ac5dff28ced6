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

enum {
    TC_Q_CONSENSUS_GAIN = 24,       /* c, K and 1 / kf, below 128 */
    TC_Q_CONSENSUS_CORRECTION = 28, /* at most 1/4, or an Euler step would overshoot */
    TC_Q_CONSENSUS_WEIGHT = 28,     /* m/s^2, within +-4 */
    TC_Q_CONSENSUS_FILTERED = 29,   /* a low-passed activation, at most 1 */
    TC_Q_CONSENSUS_OUTPUT = 24,     /* m/s^2, at most 100 from 25 nodes */
    TC_Q_CONSENSUS_SIGNAL = 20,     /* s, y and the other signals, within +-500 */
};

/* H is the member's period, kf the filters' time constant, and B the gain of the command. */
typedef struct {
    int32_t coupling;      /* TC_Q_CONSENSUS_GAIN: c */
    int32_t position_gain; /* TC_Q_CONSENSUS_GAIN */
    int32_t velocity_gain; /* TC_Q_CONSENSUS_GAIN */
    int32_t learning;      /* TC_Q_HIGH: 3 H Gamma */
    int32_t correction; /* TC_Q_CONSENSUS_CORRECTION: that times kw B / l, or for sigma times kw */
    int32_t filter_share; /* TC_Q_HIGH: H / kf */
    int32_t per_filter;   /* TC_Q_CONSENSUS_GAIN: 1 / kf */
} tc_rbf_consensus_settings;

typedef struct {
    int32_t weight;   /* TC_Q_CONSENSUS_WEIGHT */
    int32_t filtered; /* TC_Q_CONSENSUS_FILTERED: F / B */
} tc_consensus_node;

typedef struct {
    tc_consensus_node nodes[TC_CONSENSUS_SIDE][TC_CONSENSUS_SIDE];
    int32_t learned;        /* TC_Q_CONSENSUS_OUTPUT: W.psi */
    int32_t estimate;       /* TC_Q_CONSENSUS_SIGNAL, m/s^2: F.W / B */
    int32_t filtered_rate;  /* TC_Q_CONSENSUS_SIGNAL, m/s: the low-passed rate of the error */
    int32_t filtered_model; /* TC_Q_CONSENSUS_SIGNAL, m/s^2: h_f, the nominal model's low-passed
                               acceleration */
} tc_rbf_consensus_state;

/* `law` is a TC_FORMATION_LAW_, and `vertical` 0 or 1. */
void tc_rbf_consensus_configure(tc_rbf_consensus_settings *settings, tc_setup *setup, int32_t law,
                                int vertical);

/* `error` and `rate` are the consensus error. They and the command are in TC_Q_FORMATION.
 * `learner` is the axis whose turn it is, or -1. */
void tc_rbf_consensus_step(int32_t command[3], int32_t law,
                           const tc_rbf_consensus_settings settings[2],
                           const tc_rotor_settings *vehicle, tc_rbf_consensus_state states[3],
                           const int32_t error[3], const int32_t rate[3],
                           const tc_slot_error *tracking, const tc_member_input *input,
                           int learner);

#endif
