/* The barometer gives changes of height. Its level is a bias, which GPS or motion capture finds. */
#include "flight/estimator/observation.h"

#define SEA_LEVEL (INT32_C(101325) * TC_ONE(12))
#define LEAST_PRESSURE (INT32_C(30000) * TC_ONE(12))
#define MOST_PRESSURE (INT32_C(112000) * TC_ONE(12))
#define PATIENCE TC_MILLISECONDS(2000)
#define GATE_MARGIN TC_RATIO(3, 10, 24) /* m, for the estimate's own error */

/* The standard atmosphere's height in m, Q16, as a polynomial in (p0 - p) / (p0 + p). From 30 to
 * 112 kPa, a change of height is right within 0.2 %. */
static int32_t standard_height(int32_t pressure) {
    static const int32_t metres[] = {5110, -3559, 6402, -3240, 16869};
    tc_saturations none = {0};
    const int32_t ratio = tc_divide(SEA_LEVEL - pressure, SEA_LEVEL + pressure, 30, &none);
    int32_t height = 0;
    TC_UNROLL
    for (int i = 0; i < 5; i++) {
        height = tc_round(tc_wide(height + metres[i] * TC_ONE(16), ratio), 30);
    }
    return height;
}

bool tc_observe_barometer(tc_estimator *estimator, tc_estimate *estimate) {
    tc_barometer_sample *sample = &estimator->barometer;
    if (!sample->arrival.waiting) {
        return false;
    }
    sample->arrival.waiting = false;
    if (sample->pressure < LEAST_PRESSURE || sample->pressure > MOST_PRESSURE) {
        sample->arrival.present = false;
        return false;
    }
    tc_past past;
    tc_recall(&past, estimator, estimate, &sample->arrival, estimator->settings.barometer_delay);
    tc_saturations clipped = {0};
    const int32_t bias =
        tc_subtract(-standard_height(sample->pressure), past.position[2], &clipped);
    const int32_t residual = tc_position_residual(bias, estimator->barometer_bias);
    const int32_t deviation = estimator->settings.barometer_noise;

    const tc_judgement judgement =
        tc_judge(estimator, &estimator->tracks.barometer,
                 tc_abs(residual) <= 5 * (deviation + GATE_MARGIN), PATIENCE);
    if (judgement == TC_JUDGED_OUTLIER) {
        return true;
    }
    tc_observation *observation;
    if (judgement == TC_JUDGED_GOOD) {
        observation = tc_observe(estimator, TC_ERROR_BAROMETER_BIAS, residual, deviation);
        observation->weight = TC_ONE(24);
        /* Airflow makes its error follow the tilt, just as a sideways accelerometer bias would. */
        observation->frozen = TC_ERROR_ACCELEROMETER_BIAS + 2;
    } else {
        /* Whichever was wrong, the height goes on from where it is. */
        estimator->barometer_bias = bias;
        observation = tc_restart(estimator, TC_ERROR_BAROMETER_BIAS, deviation);
        observation->weight = -TC_ONE(24);
        if (judgement == TC_JUDGED_INSISTENT && !estimator->tracks.height.anchored) {
            tc_restart(estimator, TC_ERROR_VELOCITY + 2, TC_RATIO(3, 1, 24));
        }
    }
    observation->other = TC_ERROR_HEIGHT;
    return true;
}
