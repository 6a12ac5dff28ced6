#include "math/filter.h"

#include "math/elementary.h"

#define ROOT_HALF_Q30 INT32_C(759250125)

int32_t tc_lag_share(tc_real time_constant, tc_real period) {
    int32_t share;
    tc_real_to_fixed(tc_real_divide(period, tc_real_add(period, time_constant)), 31, &share);
    return share;
}

/* The angle per sample of a frequency in cycles per sample, rad Q29. */
static int32_t angle_of(tc_real frequency) {
    int32_t cycles;
    tc_real_to_fixed(frequency, 31, &cycles);
    return tc_round(tc_wide(tc_clamp(cycles, 0, TC_RATIO(45, 100, 31)), TC_PI_Q29), 30);
}

/* The poles of the bilinear transform, with `damping` in Q28. */
static tc_biquad poles(int32_t cosine, int32_t damping) {
    tc_saturations none = {0};
    return (tc_biquad){
        .back[0] = tc_divide(cosine, TC_ONE(28) + damping, 28, &none),
        .back[1] = tc_divide(damping - TC_ONE(28), TC_ONE(28) + damping, 29, &none),
    };
}

static tc_biquad with_unit_gain(tc_biquad filter, int32_t outer) {
    filter.forward[0] = filter.forward[2] = outer;
    filter.forward[1] = (TC_ONE(29) - filter.back[0] - filter.back[1]) - outer - outer;
    return filter;
}

tc_biquad tc_biquad_low_pass(tc_real cutoff) {
    const tc_sine_cosine turn = tc_sincos(angle_of(cutoff));
    const tc_biquad filter = poles(turn.cosine, tc_multiply_high(turn.sine, ROOT_HALF_Q30));
    return with_unit_gain(filter, (TC_ONE(29) - filter.back[0] - filter.back[1]) / 4);
}

tc_biquad tc_biquad_notch(tc_real centre, tc_real width) {
    tc_saturations none = {0};
    const tc_sine_cosine half = tc_sincos(angle_of(width) / 2);
    const tc_biquad filter =
        poles(tc_sincos(angle_of(centre)).cosine, tc_divide(half.sine, half.cosine, 28, &none));
    return with_unit_gain(filter, (TC_ONE(29) - filter.back[1]) / 2);
}
