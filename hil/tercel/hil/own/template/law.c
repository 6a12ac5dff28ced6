/* my_law in fixed point: the twin of my_law.py, and what flies on a board.
 *
 * Qn is an integer over 2^n. A product of Qa and Qb is in Q(a + b): sum products in 64 bits, and
 * narrow the sum once, by its format less the result's. The TC_Q_ names are the standard formats.
 * Torques are shares of U, the axis's authority. */
#include "own/law.h"

enum {
    Q_SLOPE = 24,         /* 1/s, below 128 */
    Q_K1 = 23,            /* K1 / U, below 256 */
    Q_K2 = 30,            /* K2 period / U, below 2 */
    Q_PER_AUTHORITY = 28, /* 1 / U, below 8 */
    Q_INTEGRAL = 30,      /* as my_law.toml declares it */
    /* The formats of the three sums of products. Q_SUM is also that of the acceleration over U. */
    Q_SURFACE_SUM = Q_SLOPE + TC_Q_ANGLE,
    Q_SUM = Q_K1 + TC_Q_RATE,
    Q_INTEGRAL_SUM = Q_K2 + TC_Q_RATE,
};

#define INTEGRAL_LIMIT TC_PERCENT(50, Q_INTEGRAL)

typedef struct {
    tc_biquad filter;
    int32_t slope, k1, k2, per_authority;
} law_settings;

/* Runs when a parameter changes. A gain that does not fit its format keeps the vehicle disarmed. */
static void law_configure(law_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real k2 = tc_real_divide(tc_setup_per_tick(setup, TC_OWN_K2 + axis), authority);
    settings->filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_OWN_FILTER + axis));
    settings->slope = tc_setup_fixed(setup, TC_OWN_SLOPE + axis, Q_SLOPE);
    settings->k1 = tc_setup_per_authority(setup, TC_OWN_K1 + axis, axis, Q_K1);
    settings->k2 = tc_setup_fit(setup, k2, Q_K2, TC_OWN_K2 + axis);
    settings->per_authority = tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), authority),
                                           Q_PER_AUTHORITY, TC_AF_INERTIA + axis);
}

/* Takes over a moving vehicle. The state is all zeros. */
static void law_reset(const law_settings *settings, law_state *state, const tc_axis_input *input) {
    (void)settings;
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
    const int32_t scale = TC_ONE(Q_INTEGRAL - TC_Q_TORQUE);
    state->integral = scale * tc_clip(input->vehicle->applied[input->axis], INTEGRAL_LIMIT / scale);
}

/* Takes the error in TC_Q_ANGLE (Q29), the rate and gyro in TC_Q_RATE (Q25), and the acceleration
 * in TC_Q_ANGULAR_ACCELERATION (Q20). Returns the torque in TC_Q_TORQUE (Q27). */
static int32_t law_step(const law_settings *settings, law_state *state, const tc_axis_input *input,
                        tc_saturations *saturations) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t gyro = tc_biquad_step(&settings->filter, state->gyro_filter,
                                        vehicle->gyro[input->axis], saturations);
    const int shift = Q_SURFACE_SUM - TC_Q_RATE;
    const int64_t rate_error = tc_widen(gyro, shift) - tc_widen(input->rate, shift);
    state->surface =
        tc_narrow(rate_error + tc_wide(settings->slope, input->error), shift, saturations);
    const int32_t push = state->surface;  /* Q25 */
    const int32_t drift = state->surface; /* Q25 */

    const int64_t sum = tc_wide(settings->per_authority, input->acceleration) -
                        tc_wide(settings->k1, push) + tc_widen(state->integral, Q_SUM - Q_INTEGRAL);
    const int32_t torque = tc_narrow_clip(sum, Q_SUM - TC_Q_TORQUE, TC_FULL_TORQUE);
    /* Against wind-up, the integrator stops while the vehicle cannot follow. */
    const bool frozen = tc_abs(torque) == TC_FULL_TORQUE || vehicle->shortfall[input->axis] != 0 ||
                        !vehicle->airborne;
    if (!frozen) {
        const int64_t next =
            tc_widen(state->integral, Q_INTEGRAL_SUM - Q_INTEGRAL) - tc_wide(settings->k2, drift);
        state->integral = tc_narrow_clip(next, Q_INTEGRAL_SUM - Q_INTEGRAL, INTEGRAL_LIMIT);
    }
    return torque;
}
