#include "laws/formation/rbf_consensus.h"

#include "math/elementary.h"

enum { TURNS = 3 };

#define TENTHS(x) TC_RATIO(x, 10, 16)
/* From here on a Gaussian is below 1.1e-4, and counts as 0. */
#define OUT_OF_REACH (3 * TC_ONE(16))
#define MOST_WEIGHT (4 * TC_ONE(28))
#define MOST_STEP TC_ONE(26)
#define MOST_SIGNAL (500 * TC_ONE(20))

static const int32_t position_centres[2][TC_CONSENSUS_SIDE] = {
    {TENTHS(60) * -1, TENTHS(30) * -1, 0, TENTHS(30), TENTHS(60)},
    {TENTHS(20) * -1, TENTHS(35) * -1, TENTHS(50) * -1, TENTHS(75) * -1, TENTHS(90) * -1},
};
static const int32_t velocity_centres[TC_CONSENSUS_SIDE] = {TENTHS(6) * -1, TENTHS(3) * -1, 0,
                                                            TENTHS(3), TENTHS(6)};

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
        .coupling = tc_setup_fixed(setup, TC_RBFC_COUPLING + vertical, 24),
        .position_gain = tc_setup_fixed(setup, TC_RBFC_KP + vertical, 24),
        .velocity_gain = tc_setup_fixed(setup, TC_RBFC_KD + vertical, 24),
        .learning = tc_setup_fit(setup, learning, 32, TC_RBFC_GAMMA + vertical),
        .correction = tc_setup_fit(setup, correction, 28, TC_RBFC_KW + vertical),
        .filter_share =
            tc_setup_fit(setup, tc_real_divide(setup->period, filter), 32, TC_RBFC_FILTER),
        .per_filter =
            tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), filter), 24, TC_RBFC_FILTER),
    };
    if (settings->filter_share > INT32_MAX / TURNS) {
        tc_setup_refuse(setup, TC_RBFC_FILTER);
    }
    if (settings->correction > TC_ONE(26)) { /* an Euler step would overshoot */
        tc_setup_refuse(setup, TC_RBFC_KW + vertical);
    }
}

/* exp(-gap^2 / (2 0.7^2)) in Q30, for a gap in Q16. Error below 1.1e-4. */
TC_INLINE int32_t gaussian(int32_t gap) {
    const uint32_t distance = tc_magnitude(gap);
    if (distance > OUT_OF_REACH) {
        return 0;
    }
    const uint16_t *row = &tc_consensus_gaussian_table[distance >> 10];
    const int32_t first = row[0];
    return first * TC_ONE(15) + (row[1] - first) * (int32_t)(distance & 1023U) * 32;
}

/* What one Euler step does to every node. */
typedef struct {
    int32_t along_activation; /* Q32 */
    int32_t along_filtered;   /* Q31 */
    int32_t filter_share;     /* Q32 */
    int64_t output;           /* Q56: W.psi, before the step */
    int64_t estimate;         /* Q57: F.W / B, after it */
} sweep;

/* A product's high word, rounded down, is one instruction; the half that it loses is 2e-9. */
TC_INLINE int32_t high(int32_t a, int32_t b) {
    return (int32_t)(tc_wide(a, b) >> 32);
}

TC_INLINE void step_node(tc_consensus_node *node, int32_t activation /* Q28 */, sweep *all) {
    all->output += tc_wide(node->weight, activation);
    node->weight = tc_clip(node->weight + tc_round(tc_wide(all->along_activation, activation) +
                                                       tc_wide(all->along_filtered, node->filtered),
                                                   32),
                           MOST_WEIGHT);
    node->filtered += high(all->filter_share, 2 * activation - node->filtered);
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
        /* The middle node's filter is the last of its row to die away, near enough. */
        if (by_position == 0 && nodes[TC_CONSENSUS_SIDE / 2].filtered < TC_ONE(12)) {
            continue;
        }
        TC_UNROLL
        for (int column = 0; column < TC_CONSENSUS_SIDE; column++) {
            step_node(&nodes[column], high(by_position, by_velocity[column]), all);
        }
    }
}

/* Sigma's leak. It returns W.psi as well, in Q56, since it needs no filters. */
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
                *weight + tc_round(tc_wide(step, activation) + tc_wide(-16 * leak, *weight), 32),
                MOST_WEIGHT);
        }
    }
    return output;
}

static void learn(int32_t law, const tc_rbf_consensus_settings *settings,
                  tc_rbf_consensus_state *state, int32_t sliding, int32_t miss /* both Q20 */,
                  const tc_member_input *input, int axis) {
    const int32_t position = input->position[axis], velocity = input->velocity[axis];
    const int32_t step = tc_narrow_clip(tc_wide(settings->learning, sliding), 20, 16 * MOST_STEP);
    if (law == TC_FORMATION_LAW_SIGMA) {
        state->learned = tc_round(
            sweep_leaking(state, step, settings->correction, position, velocity, axis == 2), 32);
    } else if (law == TC_FORMATION_LAW_RBF) {
        sweep all = {step, -tc_narrow_clip(tc_wide(settings->correction, miss), 17, 8 * MOST_STEP),
                     TURNS * settings->filter_share, 0, 0};
        sweep_nodes(state, &all, position, velocity, axis == 2);
        state->learned = tc_round(all.output, 32);
        state->estimate = tc_round(all.estimate, 37);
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
        const int32_t gain = vertical ? vehicle->gain : TC_ONE(24);
        const int32_t sliding = tc_narrow_clip(tc_wide(own->position_gain, error[axis]) +
                                                   tc_wide(own->velocity_gain, rate[axis]),
                                               20, MOST_SIGNAL);
        const int32_t change = 16 * tracking->error_rate[axis] - state->filtered_rate;
        if (axis == learner) {
            const int64_t miss = tc_wide(gain, state->estimate) - tc_wide(own->per_filter, change) +
                                 tc_widen(state->filtered_push, 24); /* F.W - y */
            learn(law, own, state, sliding, tc_narrow_clip(miss, 24, MOST_SIGNAL), input, axis);
        }
        command[axis] = -tc_narrow_clip(
            tc_wide(own->coupling, sliding) + tc_widen(state->learned, 20), 28, vehicle->limit);

        int64_t push = tc_wide(gain, command[axis]);
        if (vertical) {
            push -= tc_wide(vehicle->damping, tracking->error_rate[axis]) +
                    tc_wide(vehicle->spring, tracking->error[axis]);
        }
        state->filtered_rate += tc_multiply_high(own->filter_share, change);
        state->filtered_push += tc_multiply_high(
            own->filter_share, tc_narrow_clip(push, 20, MOST_SIGNAL) - state->filtered_push);
    }
}
