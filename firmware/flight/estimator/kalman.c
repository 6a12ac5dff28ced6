#include "flight/estimator/kalman.h"

#include "math/elementary.h"

#ifdef __GNUC__
#define UNROLL_ERRORS _Pragma("GCC unroll 17")
#else
#define UNROLL_ERRORS
#endif

#define MAX_ERROR TC_WHOLE(64, TC_Q_KALMAN)

enum {
    DEVIATION_BITS = 14, /* the mantissa of a standard deviation stays below 2^this */
    /* A sum of four terms can have four times that deviation, and so 16 times the variance. */
    HEADROOM_BITS = 4,
    MAX_GROWTH_BITS = 4,     /* the most that a deviation's mantissa is scaled up in one step */
    MAX_REDUCTION_BITS = 12, /* the most that one measurement may take from a variance */
    ROUNDING_FLOOR = 64,     /* a row's variance below this is mostly rounding error */
    /* A measured row counts as having this variance at least, so that the gain fits. */
    MIN_MEASURED_VARIANCE = 8192
};

/* The fraction bits of quantities that count in mantissas. */
enum {
    Q_SCALED_WEIGHT = 26, /* below 1, and with room to be scaled up by MAX_GROWTH_BITS */
    Q_DEVIATION = 14,     /* the innovation's standard deviation, below 2^17 */
    Q_PER_DEVIATION = 39, /* its reciprocal, below 2^-8 */
    Q_COEFFICIENT = 38,   /* a scaled weight over that deviation */
    Q_GAIN = 16,          /* below 2^DEVIATION_BITS; a product of two has a word of fraction */
    Q_NORMALISED = 24,    /* the innovation, in standard deviations */
    Q_CHANGE = Q_GAIN + Q_NORMALISED - 32 /* what tc_multiply_high() makes of those two */
};

/* A measurement that has passed its gate is well within this. */
#define MAX_NORMALISED_INNOVATION TC_WHOLE(8, Q_NORMALISED)

/* A tc_kalman_row in mantissas, with an exponent of its own that brings each weight below 1. */
typedef struct {
    const int32_t *covariances[4]; /* each term's row of mantissas */
    int32_t weights[4];            /* Q_SCALED_WEIGHT */
    int32_t variance, noise;       /* of the sum and of the noise, over 2^HEADROOM_BITS */
    int32_t exponent;
} scaled_row;

TC_INLINE int32_t bit_length(int32_t x) {
    return 32 - tc_leading_zeros(tc_magnitude(x) | 1U);
}

/* x 2^shift, for a shift of either sign and a result that fits. */
TC_INLINE int32_t shifted(int32_t x, int32_t shift) {
    return shift >= 0 ? x * TC_ONE(shift) : x >> tc_min(-shift, 31);
}

TC_INLINE void scale(scaled_row *scaled, const tc_kalman *kalman, const tc_kalman_row *row,
                     int terms) {
    /* The exponent is that of the largest term, or of the noise if that is larger. */
    const int32_t noise_bits = 64 - tc_leading_zeros_wide((uint64_t)row->noise | 1U);
    int32_t exponent = (noise_bits + 1) / 2 - DEVIATION_BITS;
    TC_UNROLL
    for (int k = 0; k < terms; k++) {
        const int32_t size = kalman->exponent[row->errors[k]] + bit_length(row->weights[k]);
        exponent = tc_max(exponent, size - TC_Q_KALMAN);
    }
    TC_UNROLL
    for (int k = 0; k < terms; k++) {
        const int32_t error = row->errors[k];
        scaled->covariances[k] = kalman->mantissa[error];
        scaled->weights[k] = shifted(row->weights[k], kalman->exponent[error] - exponent +
                                                          (Q_SCALED_WEIGHT - TC_Q_KALMAN));
    }

    int64_t variance = 0;
    TC_UNROLL
    for (int k = 0; k < terms; k++) {
        int64_t sum = 0;
        TC_UNROLL
        for (int l = 0; l < terms; l++) {
            sum += tc_wide(scaled->weights[l], scaled->covariances[k][row->errors[l]]);
        }
        variance += tc_wide(scaled->weights[k], (int32_t)(sum >> Q_SCALED_WEIGHT));
    }
    scaled->variance = (int32_t)(variance >> (Q_SCALED_WEIGHT + HEADROOM_BITS));
    const int32_t shift = 2 * exponent + HEADROOM_BITS;
    scaled->noise = shift < 0 ? shifted((int32_t)row->noise, -shift)
                              : (int32_t)(row->noise >> tc_min(shift, 63));
    scaled->exponent = exponent;
}

void tc_kalman_start(tc_kalman *kalman, const int32_t deviations[TC_ERROR_COUNT]) {
    for (int i = 0; i < TC_ERROR_COUNT; i++) {
        UNROLL_ERRORS
        for (int j = 0; j < TC_ERROR_COUNT; j++) {
            kalman->mantissa[i][j] = 0;
        }
        kalman->exponent[i] = bit_length(deviations[i]) - DEVIATION_BITS;
        const int32_t deviation = shifted(deviations[i], -kalman->exponent[i]);
        kalman->mantissa[i][i] = deviation * deviation;
        kalman->error[i] = 0;
    }
}

/* How many bits the deviation of a scaled variance can gain and still be a mantissa. It is negative
 * if it must lose some. */
TC_INLINE int32_t spare_bits(int32_t variance) {
    const int32_t spare_in_word = (32 - bit_length(variance)) / 2;
    return spare_in_word - (32 - 2 * DEVIATION_BITS + HEADROOM_BITS) / 2;
}

void tc_kalman_predict_row(tc_kalman *kalman, int target, const tc_kalman_row *row) {
    scaled_row scaled;
    scale(&scaled, kalman, row, 4);

    /* The extra unit outweighs the rounding of the rest, which keeps the matrix positive. */
    const int32_t variance = tc_max(scaled.variance, ROUNDING_FLOOR) + scaled.noise + 1;
    const int32_t growth = tc_min(spare_bits(variance), MAX_GROWTH_BITS);
    int32_t weights[4];
    TC_UNROLL
    for (int k = 0; k < 4; k++) {
        weights[k] = scaled.variance < ROUNDING_FLOOR ? 0 : shifted(scaled.weights[k], growth);
    }
    int32_t *across = kalman->mantissa[target];
    int32_t *down = &kalman->mantissa[0][target];
    UNROLL_ERRORS
    for (int j = 0; j < TC_ERROR_COUNT; j++) {
        const int64_t sum = tc_wide(weights[0], scaled.covariances[0][j]) +
                            tc_wide(weights[1], scaled.covariances[1][j]) +
                            tc_wide(weights[2], scaled.covariances[2][j]) +
                            tc_wide(weights[3], scaled.covariances[3][j]);
        across[j] = (int32_t)(sum >> Q_SCALED_WEIGHT);
    }
    UNROLL_ERRORS
    for (int j = 0; j < TC_ERROR_COUNT; j++) {
        down[j * TC_ERROR_COUNT] = across[j];
    }
    across[target] = shifted(variance, 2 * growth + HEADROOM_BITS);
    kalman->exponent[target] = scaled.exponent - growth;
}

/* The value of a row of two terms, by the errors found so far. */
TC_INLINE int32_t expected(const tc_kalman *kalman, const tc_kalman_row *row) {
    return tc_narrow_clip(tc_wide(row->weights[0], kalman->error[row->errors[0]]) +
                              tc_wide(row->weights[1], kalman->error[row->errors[1]]),
                          TC_Q_KALMAN, MAX_ERROR);
}

void tc_kalman_reset_error(tc_kalman *kalman, int target, const tc_kalman_row *row) {
    kalman->error[target] = expected(kalman, row);
    tc_kalman_predict_row(kalman, target, row);
}

/* With s the innovation's standard deviation, the gain is kept as g = P H' / s. The errors then
 * change by g innovation / s, and the covariance by -g g', which stays exactly symmetric. */
void tc_kalman_update_errors(tc_kalman *kalman, const tc_kalman_row *row, int32_t residual,
                             int frozen) {
    scaled_row scaled;
    scale(&scaled, kalman, row, 2);

    /* A very exact measurement is taken as noisier, or it would leave the variance too few bits. */
    const int32_t variance = tc_max(scaled.variance, MIN_MEASURED_VARIANCE);
    const int32_t total = variance + tc_max(scaled.noise, variance >> MAX_REDUCTION_BITS);
    const int32_t deviation = tc_sqrt_wide((uint64_t)total << (HEADROOM_BITS + 2 * Q_DEVIATION));
    tc_saturations ignored = {0};
    const int32_t one = TC_ONE(Q_PER_DEVIATION + Q_DEVIATION - TC_Q_UNIT);
    const int32_t per_deviation = tc_divide(one, deviation, TC_Q_UNIT, &ignored);

    const int32_t innovation = tc_subtract(residual, expected(kalman, row), &ignored);
    const int64_t product = tc_wide(innovation, per_deviation);
    const int32_t product_shift = tc_clamp(Q_PER_DEVIATION - Q_NORMALISED + scaled.exponent, 0, 62);
    const int32_t normalised =
        tc_narrow_clip(product, (int)product_shift, MAX_NORMALISED_INNOVATION);

    const int coefficient_shift = Q_SCALED_WEIGHT + Q_PER_DEVIATION - Q_COEFFICIENT;
    const int32_t first = tc_round(tc_wide(scaled.weights[0], per_deviation), coefficient_shift);
    const int32_t second = tc_round(tc_wide(scaled.weights[1], per_deviation), coefficient_shift);
    TC_UNROLL
    for (int j = 0; j < TC_ERROR_COUNT; j++) {
        const int64_t gain =
            tc_wide(first, scaled.covariances[0][j]) + tc_wide(second, scaled.covariances[1][j]);
        kalman->gain[j] = (int32_t)(gain >> (Q_COEFFICIENT - Q_GAIN));
    }

    for (int j = frozen; j < TC_ERROR_COUNT; j++) {
        const int32_t change = tc_multiply_high(kalman->gain[j], normalised); /* below 2^25 */
        /* From mantissas to half units of the error: the extra bit is for rounding. */
        const int32_t shift = kalman->exponent[j] - (Q_CHANGE - 1);
        const int32_t halves =
            shifted(shift > 0 ? tc_clip(change, MAX_ERROR >> shift) : change, shift);
        kalman->error[j] = tc_clip(kalman->error[j] + ((halves + 1) >> 1), MAX_ERROR);
    }
}

void tc_kalman_update_covariance(tc_kalman *kalman, int frozen) {
    /* Each mantissa is the high word of a 64-bit sum, whose low word is passed on to the next. That
     * rounds without bias, and makes an element cost one multiply-add. It starts at one half. */
    uint32_t fraction = UINT32_C(1) << (2 * Q_GAIN - 1);
    UNROLL_ERRORS
    for (int i = 0; i < TC_ERROR_COUNT; i++) {
        if (i < frozen) {
            continue;
        }
        const int32_t gain = -kalman->gain[i];
        UNROLL_ERRORS
        for (int j = 0; j <= i; j++) {
            const uint64_t mantissa = (uint32_t)kalman->mantissa[i][j];
            const uint64_t before = mantissa << (2 * Q_GAIN) | fraction;
            const uint64_t after = before + (uint64_t)tc_wide(gain, kalman->gain[j]);
            const int32_t lowered = (int32_t)(after >> (2 * Q_GAIN));
            fraction = (uint32_t)after;
            kalman->mantissa[i][j] = lowered;
            kalman->mantissa[j][i] = lowered;
        }
    }
}

int64_t tc_kalman_variance(const tc_kalman *kalman, int error) {
    /* The cap leaves the caller room to add to the result. */
    const int32_t shift = tc_min(2 * kalman->exponent[error], 60 - 2 * DEVIATION_BITS);
    const int32_t mantissa = tc_max(kalman->mantissa[error][error], 0);
    return shift < 0 ? shifted(mantissa, shift) : (int64_t)mantissa << shift;
}
