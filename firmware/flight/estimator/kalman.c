#include "flight/estimator/kalman.h"

#include "math/elementary.h"

#ifdef __GNUC__
#define UNROLL_ERRORS _Pragma("GCC unroll 17")
#else
#define UNROLL_ERRORS
#endif

#define LARGEST_ERROR TC_ONE(30)

enum {
    MOST_GROWTH = 4,    /* bits that a mantissa may gain in one step */
    ROUNDING_FLOOR = 64 /* a variance below this is mostly rounding error */
};

/* A blend in mantissas. Each weight is below 1. */
typedef struct {
    const int32_t *rows[4];
    int32_t weights[4];      /* Q26 */
    int32_t variance, noise; /* of the sum and of the noise, both divided by 16 */
    int32_t exponent;
} scaled_blend;

TC_INLINE int32_t bit_length(int32_t x) {
    return 32 - tc_leading_zeros(tc_magnitude(x) | 1U);
}

/* x 2^shift, for a result that fits. */
TC_INLINE int32_t shifted(int32_t x, int32_t shift) {
    return shift >= 0 ? x * TC_ONE(shift) : x >> tc_min(-shift, 31);
}

TC_INLINE void scale(scaled_blend *scaled, const tc_kalman *kalman, const tc_blend *blend,
                     int terms) {
    const int32_t noise_zeros = tc_leading_zeros_wide((uint64_t)blend->noise | 1U);
    int32_t exponent = (65 - noise_zeros) / 2 - 14;
    TC_UNROLL
    for (int k = 0; k < terms; k++) {
        const int32_t size = kalman->exponent[blend->errors[k]] + bit_length(blend->weights[k]);
        exponent = tc_max(exponent, size - 24);
    }
    TC_UNROLL
    for (int k = 0; k < terms; k++) {
        const int32_t error = blend->errors[k];
        scaled->rows[k] = kalman->mantissa[error];
        scaled->weights[k] = shifted(blend->weights[k], kalman->exponent[error] - exponent + 2);
    }
    int64_t variance = 0;
    TC_UNROLL
    for (int k = 0; k < terms; k++) {
        int64_t sum = 0;
        TC_UNROLL
        for (int l = 0; l < terms; l++) {
            sum += tc_wide(scaled->weights[l], scaled->rows[k][blend->errors[l]]);
        }
        variance += tc_wide(scaled->weights[k], (int32_t)(sum >> 26));
    }
    scaled->variance = (int32_t)(variance >> 30);
    const int32_t shift = 2 * exponent + 4;
    scaled->noise = shift < 0 ? shifted((int32_t)blend->noise, -shift)
                              : (int32_t)(blend->noise >> tc_min(shift, 63));
    scaled->exponent = exponent;
}

void tc_kalman_start(tc_kalman *kalman, const int32_t deviations[TC_ERROR_COUNT]) {
    for (int i = 0; i < TC_ERROR_COUNT; i++) {
        UNROLL_ERRORS
        for (int j = 0; j < TC_ERROR_COUNT; j++) {
            kalman->mantissa[i][j] = 0;
        }
        kalman->exponent[i] = bit_length(deviations[i]) - 14;
        const int32_t deviation = shifted(deviations[i], -kalman->exponent[i]);
        kalman->mantissa[i][i] = deviation * deviation;
        kalman->error[i] = 0;
    }
}

void tc_kalman_replace(tc_kalman *kalman, int target, const tc_blend *blend) {
    scaled_blend scaled;
    scale(&scaled, kalman, blend, 4);

    /* The extra unit outweighs the rounding of the rest, which keeps the matrix positive. */
    const int32_t variance = tc_max(scaled.variance, ROUNDING_FLOOR) + scaled.noise + 1;
    const int32_t growth = tc_min((32 - bit_length(variance)) / 2 - 4, MOST_GROWTH);
    int32_t weights[4];
    TC_UNROLL
    for (int k = 0; k < 4; k++) {
        weights[k] = scaled.variance < ROUNDING_FLOOR ? 0 : shifted(scaled.weights[k], growth);
    }
    int32_t *row = kalman->mantissa[target];
    int32_t *column = &kalman->mantissa[0][target];
    UNROLL_ERRORS
    for (int j = 0; j < TC_ERROR_COUNT; j++) {
        const int64_t sum =
            tc_wide(weights[0], scaled.rows[0][j]) + tc_wide(weights[1], scaled.rows[1][j]) +
            tc_wide(weights[2], scaled.rows[2][j]) + tc_wide(weights[3], scaled.rows[3][j]);
        row[j] = (int32_t)(sum >> 26);
    }
    UNROLL_ERRORS
    for (int j = 0; j < TC_ERROR_COUNT; j++) {
        column[j * TC_ERROR_COUNT] = row[j];
    }
    row[target] = shifted(variance, 2 * growth + 4);
    kalman->exponent[target] = scaled.exponent - growth;
}

TC_INLINE int32_t expected(const tc_kalman *kalman, const tc_blend *blend) {
    return tc_narrow_clip(tc_wide(blend->weights[0], kalman->error[blend->errors[0]]) +
                              tc_wide(blend->weights[1], kalman->error[blend->errors[1]]),
                          24, LARGEST_ERROR);
}

void tc_kalman_restart(tc_kalman *kalman, int target, const tc_blend *blend) {
    kalman->error[target] = expected(kalman, blend);
    tc_kalman_replace(kalman, target, blend);
}

void tc_kalman_measure(tc_kalman *kalman, const tc_blend *blend, int32_t residual, int frozen) {
    scaled_blend scaled;
    scale(&scaled, kalman, blend, 2);

    /* No measurement may take more than 12 bits from a variance: few would be left. */
    const int32_t variance = tc_max(scaled.variance, TC_ONE(13));
    const int32_t total = variance + tc_max(scaled.noise, variance >> 12);
    const int32_t deviation = tc_sqrt_wide((uint64_t)total << 32); /* Q14 */
    tc_saturations limited = {0};
    const int32_t inverse = tc_divide(TC_ONE(23), deviation, 30, &limited); /* Q39 */

    const int64_t innovation =
        tc_wide(tc_subtract(residual, expected(kalman, blend), &limited), inverse);
    /* In deviations, Q24. A measurement that passed its gate is well within the limit. */
    const int32_t surprise =
        tc_narrow_clip(innovation, (int)tc_clamp(15 + scaled.exponent, 0, 62), TC_RATIO(8, 1, 24));

    const int32_t first = tc_round(tc_wide(scaled.weights[0], inverse), 27); /* Q22, for Q16 */
    const int32_t second = tc_round(tc_wide(scaled.weights[1], inverse), 27);
    TC_UNROLL
    for (int j = 0; j < TC_ERROR_COUNT; j++) {
        kalman->gain[j] =
            (int32_t)((tc_wide(first, scaled.rows[0][j]) + tc_wide(second, scaled.rows[1][j])) >>
                      22);
    }
    for (int j = frozen; j < TC_ERROR_COUNT; j++) {
        const int32_t change = tc_multiply_high(kalman->gain[j], surprise); /* Q8, below 2^25 */
        const int32_t shift = kalman->exponent[j] - 7;
        const int32_t halves =
            shifted(shift > 0 ? tc_clip(change, TC_ONE(30) >> shift) : change, shift);
        kalman->error[j] = tc_clip(kalman->error[j] + ((halves + 1) >> 1), LARGEST_ERROR);
    }
}

void tc_kalman_learn(tc_kalman *kalman, int frozen) {
    /* Passing each remainder on rounds without bias, and makes an element one multiply-add. */
    uint32_t fraction = UINT32_C(1) << 31;
    UNROLL_ERRORS
    for (int i = 0; i < TC_ERROR_COUNT; i++) {
        if (i < frozen) {
            continue;
        }
        const int32_t gain = -kalman->gain[i];
        UNROLL_ERRORS
        for (int j = 0; j <= i; j++) {
            const uint64_t before = (uint64_t)(uint32_t)kalman->mantissa[i][j] << 32 | fraction;
            const uint64_t after = before + (uint64_t)tc_wide(gain, kalman->gain[j]);
            const int32_t lowered = (int32_t)(after >> 32);
            fraction = (uint32_t)after;
            kalman->mantissa[i][j] = lowered;
            kalman->mantissa[j][i] = lowered;
        }
    }
}

int64_t tc_kalman_variance(const tc_kalman *kalman, int error) {
    const int32_t shift = tc_min(2 * kalman->exponent[error], 32);
    const int32_t mantissa = tc_max(kalman->mantissa[error][error], 0);
    return shift < 0 ? shifted(mantissa, shift) : (int64_t)mantissa << shift;
}
