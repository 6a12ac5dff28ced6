/* my_law in fixed point: the twin of my_law.py, and what flies on a board.
 *
 * Qn is an integer over 2^n. A product of Qa and Qb is in Q(a + b): sum products in 64 bits, and
 * narrow the sum once. Torques are shares of U, the axis's authority. */
#include "own/law.h"

#define INTEGRAL_LIMIT TC_RATIO(1, 2, 30)

typedef struct {
    tc_biquad filter;
    int32_t slope;         /* Q24 */
    int32_t k1;            /* Q23: K1 / U */
    int32_t k2;            /* Q30: K2 period / U */
    int32_t per_authority; /* Q28: 1 / U */
} law_settings;

/* Runs when a parameter changes. A gain that does not fit its format keeps the vehicle disarmed. */
static void law_configure(law_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real k2 = tc_real_divide(tc_setup_per_tick(setup, TC_OWN_K2 + axis), authority);
    settings->filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_OWN_FILTER + axis));
    settings->slope = tc_setup_fixed(setup, TC_OWN_SLOPE + axis, 24);
    settings->k1 = tc_setup_per_authority(setup, TC_OWN_K1 + axis, axis, 23);
    settings->k2 = tc_setup_fit(setup, k2, 30, TC_OWN_K2 + axis);
    settings->per_authority =
        tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), authority), 28, TC_AF_INERTIA + axis);
}

/* Takes over a moving vehicle. The state is all zeros. */
static void law_reset(const law_settings *settings, law_state *state, const tc_axis_input *input) {
    (void)settings;
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
    state->integral = 8 * tc_clip(input->vehicle->applied[input->axis], INTEGRAL_LIMIT / 8);
}

/* Takes error in Q29, rate and gyro in Q25, and acceleration in Q20. Returns the torque in Q27. */
static int32_t law_step(const law_settings *settings, law_state *state, const tc_axis_input *input,
                        tc_saturations *saturations) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t gyro = tc_biquad_step(&settings->filter, state->gyro_filter,
                                        vehicle->gyro[input->axis], saturations);
    const int64_t rate_error = tc_widen(gyro, 28) - tc_widen(input->rate, 28); /* Q53 */
    state->surface =
        tc_narrow(rate_error + tc_wide(settings->slope, input->error), 28, saturations);
    const int32_t push = state->surface;  /* Q25 */
    const int32_t drift = state->surface; /* Q25 */

    const int64_t sum = tc_wide(settings->per_authority, input->acceleration) -
                        tc_wide(settings->k1, push) + tc_widen(state->integral, 18); /* Q48 */
    const int32_t torque = tc_narrow_clip(sum, 21, TC_FULL_TORQUE);
    const bool frozen = tc_abs(torque) == TC_FULL_TORQUE || vehicle->shortfall[input->axis] != 0 ||
                        !vehicle->airborne;
    if (!frozen) {
        const int64_t next = tc_widen(state->integral, 25) - tc_wide(settings->k2, drift); /* Q55 */
        state->integral = tc_narrow_clip(next, 25, INTEGRAL_LIMIT);
    }
    return torque;
}
