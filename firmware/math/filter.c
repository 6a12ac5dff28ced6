#include "math/filter.h"

#include "math/elementary.h"

enum {
    Q_CYCLES = 31,       /* a frequency in cycles per sample, below 0.5 */
    Q_POLE_DAMPING = 28, /* 1 + damping reaches 7.4, for the widest notch */
};

#define ROOT_HALF_Q30 INT32_C(759250125) /* a Butterworth's damping ratio */
#define HIGHEST_FREQUENCY TC_PERCENT(45, Q_CYCLES)

int32_t tc_lag_share(tc_real time_constant, tc_real period) {
    int32_t share;
    tc_real_to_fixed(tc_real_divide(period, tc_real_add(period, time_constant)), TC_Q_SHARE,
                     &share);
    return share;
}

/* The angle per sample of a frequency in cycles per sample, in TC_Q_ANGLE. */
static int32_t angle_of(tc_real frequency) {
    int32_t cycles;
    tc_real_to_fixed(frequency, Q_CYCLES, &cycles);
    /* The - 1 makes 2 pi of pi. */
    return tc_round(tc_wide(tc_clamp(cycles, 0, HIGHEST_FREQUENCY), TC_PI_Q29), Q_CYCLES - 1);
}

/* The poles of the bilinear transform: back = (2 cosine, damping - 1) / (1 + damping). */
static tc_biquad poles(int32_t cosine, int32_t damping) {
    tc_saturations none = {0};
    const int32_t one = TC_ONE(Q_POLE_DAMPING);
    return (tc_biquad){
        .back[0] =
            tc_divide(cosine, one + damping, TC_Q_BIQUAD + Q_POLE_DAMPING - TC_Q_UNIT + 1, &none),
        .back[1] = tc_divide(damping - one, one + damping, TC_Q_BIQUAD, &none),
    };
}

/* The middle coefficient takes up the rounding of the others, so the gain at rest is exactly 1. */
static tc_biquad with_unit_gain(tc_biquad filter, int32_t outer) {
    filter.forward[0] = filter.forward[2] = outer;
    filter.forward[1] = (TC_ONE(TC_Q_BIQUAD) - filter.back[0] - filter.back[1]) - outer - outer;
    return filter;
}

tc_biquad tc_biquad_low_pass(tc_real cutoff) {
    const tc_sine_cosine turn = tc_sincos(angle_of(cutoff));
    const tc_biquad filter = poles(turn.cosine, tc_multiply_high(turn.sine, ROOT_HALF_Q30));
    return with_unit_gain(filter, (TC_ONE(TC_Q_BIQUAD) - filter.back[0] - filter.back[1]) / 4);
}

tc_biquad tc_biquad_notch(tc_real centre, tc_real width) {
    tc_saturations none = {0};
    const tc_sine_cosine half = tc_sincos(angle_of(width) / 2);
    const tc_biquad filter = poles(tc_sincos(angle_of(centre)).cosine,
                                   tc_divide(half.sine, half.cosine, Q_POLE_DAMPING, &none));
    return with_unit_gain(filter, (TC_ONE(TC_Q_BIQUAD) - filter.back[1]) / 2);
}
