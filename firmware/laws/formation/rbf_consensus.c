#include "laws/formation/rbf_consensus.h"

#include "math/elementary.h"

enum { TURNS = 3 }; /* steps between one axis's turns to learn */

enum {
    Q_GAIN = TC_Q_CONSENSUS_GAIN,
    Q_CORRECTION = TC_Q_CONSENSUS_CORRECTION,
    Q_WEIGHT = TC_Q_CONSENSUS_WEIGHT,
    Q_FILTERED = TC_Q_CONSENSUS_FILTERED,
    Q_OUTPUT = TC_Q_CONSENSUS_OUTPUT,
    Q_SIGNAL = TC_Q_CONSENSUS_SIGNAL,
    /* What multiplies an activation, or a filtered one, to give the change of a weight. */
    Q_STEP = Q_WEIGHT + TC_Q_HIGH - TC_Q_BASIS,
    Q_FILTERED_STEP = Q_WEIGHT + TC_Q_HIGH - Q_FILTERED,
};
_Static_assert(TC_Q_ROTOR_MODEL - Q_GAIN == 0,
               "the model's terms are added to the gains' unshifted");

/* The table of the Gaussian has 2^TABLE_BITS rows for each unit of distance. */
enum { TABLE_BITS = 6, Q_TABLE = 15, Q_ROW = TC_Q_FORMATION - TABLE_BITS };

#define TENTHS(x) TC_RATIO(x, 10, TC_Q_FORMATION)
/* From here on a Gaussian is below 1.1e-4, and counts as 0. */
#define OUT_OF_REACH TC_WHOLE(3, TC_Q_FORMATION)
#define NEGLIGIBLE TC_ONE(Q_FILTERED - 17) /* 8e-6 */
#define MAX_WEIGHT TC_WHOLE(4, Q_WEIGHT)
#define MAX_STEP(q) TC_RATIO(1, 4, q)
#define MAX_SIGNAL TC_WHOLE(500, Q_SIGNAL)

/* The paper's centres: horizontal and then vertical positions in m, and velocities in m/s. */
static const int32_t position_centres[2][TC_CONSENSUS_SIDE] = {
    {-TENTHS(60), -TENTHS(30), 0, TENTHS(30), TENTHS(60)},
    {-TENTHS(20), -TENTHS(35), -TENTHS(50), -TENTHS(75), -TENTHS(90)},
};
static const int32_t velocity_centres[TC_CONSENSUS_SIDE] = {-TENTHS(6), -TENTHS(3), 0, TENTHS(3),
                                                            TENTHS(6)};

void tc_rbf_consensus_configure(tc_rbf_consensus_settings *settings, tc_setup *setup, int32_t law,
                                int vertical) {
    const tc_real learning =
        tc_real_multiply(tc_setup_per_tick(setup, TC_RBFC_GAMMA + vertical), tc_real_whole(TURNS));
    const tc_real filter = tc_setup_get(setup, TC_RBFC_FILTER);
    tc_real correction = tc_real_multiply(learning, tc_setup_get(setup, TC_RBFC_KW + vertical));
    if (law == TC_FORMATION_LAW_RBF) {
        const tc_real gain = vertical != 0 ? tc_setup_get(setup, TC_FORM_Z_GAIN) : tc_real_whole(1);
        correction =
            tc_real_divide(tc_real_multiply(correction, gain), tc_setup_get(setup, TC_RBFC_FORGET));
    }
    *settings = (tc_rbf_consensus_settings){
        .coupling = tc_setup_fixed(setup, TC_RBFC_COUPLING + vertical, Q_GAIN),
        .position_gain = tc_setup_fixed(setup, TC_RBFC_KP + vertical, Q_GAIN),
        .velocity_gain = tc_setup_fixed(setup, TC_RBFC_KD + vertical, Q_GAIN),
        .learning = tc_setup_fit(setup, learning, TC_Q_HIGH, TC_RBFC_GAMMA + vertical),
        .correction = tc_setup_fit(setup, correction, Q_CORRECTION, TC_RBFC_KW + vertical),
        .filter_share =
            tc_setup_fit(setup, tc_real_divide(setup->period, filter), TC_Q_HIGH, TC_RBFC_FILTER),
        .per_filter =
            tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), filter), Q_GAIN, TC_RBFC_FILTER),
    };
    if (settings->filter_share > INT32_MAX / TURNS) {
        tc_setup_refuse(setup, TC_RBFC_FILTER);
    }
    if (settings->correction > MAX_STEP(Q_CORRECTION)) { /* an Euler step would overshoot */
        tc_setup_refuse(setup, TC_RBFC_KW + vertical);
    }
}

/* exp(-gap^2 / (2 0.7^2)) in TC_Q_UNIT, for a gap in TC_Q_FORMATION. Error below 1.1e-4. */
TC_INLINE int32_t gaussian(int32_t gap) {
    const uint32_t distance = tc_magnitude(gap);
    if (distance > OUT_OF_REACH) {
        return 0;
    }
    const uint16_t *row = &tc_consensus_gaussian_table[distance >> Q_ROW];
    const int32_t first = row[0];
    const int32_t share = (int32_t)(distance & (TC_ONE(Q_ROW) - 1));
    return first * TC_ONE(TC_Q_UNIT - Q_TABLE) +
           (row[1] - first) * share * TC_ONE(TC_Q_UNIT - Q_TABLE - Q_ROW);
}

/* What one Euler step does to every node. */
typedef struct {
    int32_t along_activation; /* Q_STEP */
    int32_t along_filtered;   /* Q_FILTERED_STEP */
    int32_t filter_share;     /* TC_Q_HIGH */
    int64_t output;           /* Q_WEIGHT + TC_Q_BASIS: W.psi, before the step */
    int64_t estimate;         /* Q_WEIGHT + Q_FILTERED: F.W / B, after it */
} sweep;

/* As tc_multiply_high(), but rounded down, which takes one instruction. The bias is only 2e-9. */
TC_INLINE int32_t high(int32_t a, int32_t b) {
    return (int32_t)(tc_wide(a, b) >> TC_Q_HIGH);
}

TC_INLINE void step_node(tc_consensus_node *node, int32_t activation, sweep *all) {
    all->output += tc_wide(node->weight, activation);
    node->weight = tc_clip(node->weight + tc_round(tc_wide(all->along_activation, activation) +
                                                       tc_wide(all->along_filtered, node->filtered),
                                                   TC_Q_HIGH),
                           MAX_WEIGHT);
    node->filtered +=
        high(all->filter_share, TC_ONE(Q_FILTERED - TC_Q_BASIS) * activation - node->filtered);
    all->estimate += tc_wide(node->weight, node->filtered);
}

static void sweep_nodes(tc_rbf_consensus_state *state, sweep *all, int32_t position,
                        int32_t velocity, bool vertical) {
    int32_t by_velocity[TC_CONSENSUS_SIDE];
    for (int column = 0; column < TC_CONSENSUS_SIDE; column++) {
        by_velocity[column] = gaussian(velocity - velocity_centres[column]);
    }
    for (int row = 0; row < TC_CONSENSUS_SIDE; row++) {
        const int32_t by_position = gaussian(position - position_centres[vertical][row]);
        tc_consensus_node *nodes = state->nodes[row];
        /* A row out of reach is skipped once its filters have decayed. The middle node's filter is
         * about the last to do so. */
        if (by_position == 0 && nodes[TC_CONSENSUS_SIDE / 2].filtered < NEGLIGIBLE) {
            continue;
        }
        TC_UNROLL
        for (int column = 0; column < TC_CONSENSUS_SIDE; column++) {
            step_node(&nodes[column], high(by_position, by_velocity[column]), all);
        }
    }
}

/* The sweep of the law `sigma`, whose weights leak and which needs no filters. Returns W.psi, in
 * Q_WEIGHT + TC_Q_BASIS. */
static int64_t sweep_leaking(tc_rbf_consensus_state *state, int32_t step, int32_t leak,
                             int32_t position, int32_t velocity, bool vertical) {
    int32_t by_velocity[TC_CONSENSUS_SIDE];
    int64_t output = 0;
    for (int column = 0; column < TC_CONSENSUS_SIDE; column++) {
        by_velocity[column] = gaussian(velocity - velocity_centres[column]);
    }
    for (int row = 0; row < TC_CONSENSUS_SIDE; row++) {
        const int32_t by_position = gaussian(position - position_centres[vertical][row]);
        TC_UNROLL
        for (int column = 0; column < TC_CONSENSUS_SIDE; column++) {
            int32_t *weight = &state->nodes[row][column].weight;
            const int32_t activation = high(by_position, by_velocity[column]);
            output += tc_wide(*weight, activation);
            *weight = tc_clip(
                *weight + tc_round(tc_wide(step, activation) +
                                       tc_wide(-TC_ONE(TC_Q_HIGH - Q_CORRECTION) * leak, *weight),
                                   TC_Q_HIGH),
                MAX_WEIGHT);
        }
    }
    return output;
}

/* `sliding` is s and `prediction_error` is F.W - y, both in Q_SIGNAL. */
static void learn(int32_t law, const tc_rbf_consensus_settings *settings,
                  tc_rbf_consensus_state *state, int32_t sliding, int32_t prediction_error,
                  const tc_member_input *input, int axis) {
    const int32_t position = input->position[axis], velocity = input->velocity[axis];
    const int32_t step = tc_narrow_clip(tc_wide(settings->learning, sliding),
                                        TC_Q_HIGH + Q_SIGNAL - Q_STEP, MAX_STEP(Q_STEP));
    if (law == TC_FORMATION_LAW_SIGMA) {
        state->learned = tc_round(
            sweep_leaking(state, step, settings->correction, position, velocity, axis == 2),
            Q_WEIGHT + TC_Q_BASIS - Q_OUTPUT);
    } else if (law == TC_FORMATION_LAW_RBF) {
        const int32_t correction =
            -tc_narrow_clip(tc_wide(settings->correction, prediction_error),
                            Q_CORRECTION + Q_SIGNAL - Q_FILTERED_STEP, MAX_STEP(Q_FILTERED_STEP));
        sweep all = {step, correction, TURNS * settings->filter_share, 0, 0};
        sweep_nodes(state, &all, position, velocity, axis == 2);
        state->learned = tc_round(all.output, Q_WEIGHT + TC_Q_BASIS - Q_OUTPUT);
        state->estimate = tc_round(all.estimate, Q_WEIGHT + Q_FILTERED - Q_SIGNAL);
    }
}

void tc_rbf_consensus_step(int32_t command[3], int32_t law,
                           const tc_rbf_consensus_settings settings[2],
                           const tc_rotor_settings *vehicle, tc_rbf_consensus_state states[3],
                           const int32_t error[3], const int32_t rate[3],
                           const tc_slot_error *tracking, const tc_member_input *input,
                           int learner) {
    for (int axis = 0; axis < 3; axis++) {
        const bool vertical = axis == 2;
        const tc_rbf_consensus_settings *own = &settings[vertical];
        tc_rbf_consensus_state *state = &states[axis];
        const int32_t gain = vertical ? vehicle->gain : TC_ONE(Q_GAIN);
        const int32_t sliding = tc_narrow_clip(tc_wide(own->position_gain, error[axis]) +
                                                   tc_wide(own->velocity_gain, rate[axis]),
                                               Q_GAIN + TC_Q_FORMATION - Q_SIGNAL, MAX_SIGNAL);
        const int32_t change =
            TC_ONE(Q_SIGNAL - TC_Q_FORMATION) * tracking->error_rate[axis] - state->filtered_rate;
        if (axis == learner) {
            const int64_t prediction_error = tc_wide(gain, state->estimate) -
                                             tc_wide(own->per_filter, change) +
                                             tc_widen(state->filtered_model, Q_GAIN);
            learn(law, own, state, sliding, tc_narrow_clip(prediction_error, Q_GAIN, MAX_SIGNAL),
                  input, axis);
        }
        command[axis] = -tc_narrow_clip(tc_wide(own->coupling, sliding) +
                                            tc_widen(state->learned, Q_GAIN + Q_SIGNAL - Q_OUTPUT),
                                        Q_GAIN + Q_SIGNAL - TC_Q_FORMATION, vehicle->limit);

        /* The acceleration that the nominal model expects from that command. */
        int64_t modelled = tc_wide(gain, command[axis]);
        if (vertical) {
            modelled -= tc_wide(vehicle->damping, tracking->error_rate[axis]) +
                        tc_wide(vehicle->spring, tracking->error[axis]);
        }
        state->filtered_rate += tc_multiply_high(own->filter_share, change);
        state->filtered_model += tc_multiply_high(
            own->filter_share,
            tc_narrow_clip(modelled, Q_GAIN + TC_Q_FORMATION - Q_SIGNAL, MAX_SIGNAL) -
                state->filtered_model);
    }
}
