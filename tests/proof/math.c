/* Proves: math/fixed.h math/fixed.c math/elementary.h math/elementary.c */
/* Proves: math/real.h math/real.c math/filter.h math/filter.c */
/* Proves: math/vector.h math/vector.c math/quaternion.h math/quaternion.c */
#include "geometry.h"

static tc_saturations saturations;

static int64_t any_sum(void) {
    return between(INT64_MIN, INT64_MAX - INT32_MAX - 1);
}

APART void prove_fixed(void) {
    saturations.count = any_unsigned();
    tc_add(any(), any(), &saturations);
    tc_subtract(any(), any(), &saturations);
    tc_multiply_high(any(), any());
    tc_abs(any());
    tc_clamp(any(), any(), any());
    tc_clip(any(), between(0, INT32_MAX));
    tc_widen(any(), between(0, 31));
}

APART void prove_narrowing(void) {
    const int shift = each(0, 62);
    tc_multiply(any(), any(), shift, &saturations);
    if (shift >= 2 && shift <= 32) {
        tc_narrow_confine(entropy, shift, between(1, 30));
    }
    if (shift <= 32) {
        tc_narrow(any_sum(), shift, &saturations);
        tc_narrow_clip(any_sum(), shift, between(0, INT32_MAX));
    }
}

APART void prove_divide(void) {
    tc_divide(any(), any(), each(0, 30), &saturations);
}

APART void prove_elementary(void) {
    tc_sqrt_wide((uint64_t)entropy);
    tc_sqrt(any(), between(0, 30));
    tc_fraction(between(0, INT32_MAX), between(1, INT32_MAX));
    tc_exp_negative(any());
    tc_sincos(any());
    tc_atan2(any(), any());
    tc_wrap_angle(between(-3 * (int64_t)TC_PI_Q29, 3 * (int64_t)TC_PI_Q29));
}

APART void prove_coarse_root(void) {
    tc_sqrt_coarse(any(), 2 * each(0, 15));
}

APART void prove_inverse(void) {
    const int32_t x = binade(between(1, INT32_MAX));
    const int bits = 32 - tc_leading_zeros(x);
    tc_inverse(x, between(bits - 1, bits + 30));
}

/* Checks that an operation's result is a tc_real again. */
static void check_normal(tc_real x) {
    CHECK(x.mantissa != INT32_MIN);
    CHECK(x.mantissa == 0 || x.mantissa >= TC_ONE(30) || x.mantissa <= -TC_ONE(30));
}

CUTS tc_real any_real(void) {
    const int32_t sign = each(-1, 1);
    return (tc_real){sign * between(TC_ONE(30), INT32_MAX), within(TC_ONE(28))};
}

/* Every other operation returns a constant, an operand, or what one of these two gives it. */
APART void prove_real_form(void) {
    if (entropy) {
        check_normal((tc_real_from_wide)(binade(entropy), within(TC_ONE(30))));
    } else {
        check_normal(tc_real_from_real32(cut(binade(any_unsigned()), 0x80800000)));
    }
}

APART void prove_real(void) {
    const tc_real a = any_real(), b = any_real();
    int32_t fixed;
    tc_real_add(a, b);
    tc_real_multiply(a, b);
    tc_real_divide(a, b);
    tc_real_min(a, b);
    tc_real_log(a);
    tc_real_exp(any());
    tc_real_to_fixed(a, between(-62, 62), &fixed);
}

APART void prove_conversions(void) {
    int32_t fixed;
    tc_real32_is_finite(any_unsigned());
    tc_real32_is_nan(any_unsigned());
    tc_real32_rank(any_unsigned());
    tc_real32_to_fixed(any_unsigned(), between(-62, 62), &fixed);
    tc_real32_from_fixed(any(), between(-62, 62));
    tc_real32_from_real((tc_real){any(), between(-62, 62)});
    tc_real_whole(any());
    const int32_t denominator = cut(cut(any(), 0), 1);
    tc_real_ratio(any(), denominator);
}

APART void prove_lag_share(void) {
    const tc_real period = {between(TC_ONE(30), INT32_MAX), within(TC_ONE(20))};
    const tc_real time_constant = {each(0, 1) * between(TC_ONE(30), INT32_MAX), within(TC_ONE(20))};
    CHECK(tc_lag_share(time_constant, period) >= 0);
}

static void prove_biquads(void) {
    const tc_real frequency = {between(-INT32_MAX, INT32_MAX), within(TC_ONE(28))};
    const tc_biquad filter =
        entropy ? tc_biquad_low_pass(frequency) : tc_biquad_notch(frequency, frequency);
    int32_t memory[4], source[4];
    tc_biquad_settle(memory, any());
    tc_biquad_settle(source, any());
    tc_biquad_step_change(&filter, memory, source, &saturations);
}

APART void prove_vectors(void) {
    int32_t a[3], result[3];
    tc_rotation rotation;
    fill(a, 3, INT32_MIN, INT32_MAX);
    any_rotation(&rotation);
    tc_rotate(result, &rotation, a, &saturations);
    tc_rotate_back(result, &rotation, a, &saturations);
    tc_euler_from_rotation(result, &rotation);
    tc_limit_length(a, between(0, TC_ONE(30) - 1));
}

APART void prove_cross(void) {
    int32_t a[3], result[3];
    fill(a, 3, INT32_MIN, INT32_MAX);
    tc_cross(result, a, a, each(0, 31), &saturations);
}

/* Eva: -eva-slevel-function=divide_by_length:100 */
CUTS int32_t tc_length_by_cases(const int32_t v[3]) {
    return cut((tc_length)(v), TC_ONE(30));
}

/* No argument changes between calls, so Eva works it out once. */
APART int32_t divide_any_by_length(int32_t direction[3]) {
    int32_t scaled[3];
    fill(scaled, 3, -TC_ONE(30), TC_ONE(30) - 1);
    const int largest = each(0, 2);
    SUPPOSE(scaled[largest] >= TC_ONE(29) || scaled[largest] <= -TC_ONE(29));
    scaled[largest] = pieces(scaled[largest], 8);
    const int64_t most = Frama_C_abstract_max(tc_magnitude(scaled[largest]));
    for (int i = 0; i < 3; i++) {
        SUPPOSE(scaled[i] >= -most && scaled[i] <= most);
    }
    return (divide_by_length)(direction, scaled);
}

static int32_t divide_by_length_by_cases(int32_t direction[3], const int32_t scaled[3]) {
    static int32_t result[3];
    bool large = false;
    for (int i = 0; i < 3; i++) {
        CHECK_WITHIN(scaled[i], -TC_ONE(30), TC_ONE(30) - 1);
        large |= scaled[i] >= TC_ONE(29) || scaled[i] <= -TC_ONE(29);
    }
    CHECK(large);
    const int32_t length = divide_any_by_length(result);
    tc_copy(direction, result, 3);
    return length;
}

/* Takes each part in turn for the largest, and each binade for that part. */
static int32_t tc_direction_by_cases(int32_t direction[3], const int32_t v[3]) {
    const int largest = each(0, 2);
    const int32_t part = binade(v[largest]);
    const int64_t most = Frama_C_abstract_max(tc_magnitude(part));
    int32_t piece[3];
    for (int i = 0; i < 3; i++) {
        piece[i] = i == largest ? part : v[i];
        SUPPOSE(piece[i] >= -most && piece[i] <= most);
    }
    return (tc_direction)(direction, piece);
}

static void prove_direction(void) {
    int32_t v[3], direction[3];
    fill(v, 3, INT32_MIN, INT32_MAX);
    CHECK(tc_direction(direction, v) >= 0);
    for (int i = 0; i < 3; i++) {
        CHECK_WITHIN(direction[i], -MOST_DIRECTION, MOST_DIRECTION);
    }
}

APART void prove_quaternion_product(void) {
    int32_t a[4], b[4], result[4];
    any_unit(a);
    any_unit(b);
    tc_quaternion_between(result, a, b);
}

APART void prove_quaternion_turn(void) {
    int32_t q[4], turn[3];
    tc_rotation rotation;
    any_unit(q);
    tc_rotation_from_quaternion(&rotation, q);
    fill(turn, 3, -TC_RATIO(4, 10, 30), TC_RATIO(4, 10, 30));
    tc_quaternion_turn(q, turn);
}

static void prove_quaternion_accept(void) {
    int32_t q[4], candidate[4];
    fill(candidate, 4, INT32_MIN, INT32_MAX);
    tc_quaternion_accept(q, candidate);
}

APART void prove_euler(void) {
    int32_t q[4];
    const int32_t yaw = pieces(any(), 8);
    tc_quaternion_from_euler(q, (const int32_t[3]){any(), any(), yaw});
}
