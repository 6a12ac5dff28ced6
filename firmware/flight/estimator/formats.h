/* The Q formats that only the estimator uses. */
#ifndef TC_FLIGHT_ESTIMATOR_FORMATS_H
#define TC_FLIGHT_ESTIMATOR_FORMATS_H

#include "math/fixed.h"

enum {
    /* s: the estimator's clock, and every age, delay and timer. The clock wraps after 4096 s, so
     * only differences of its readings mean anything. */
    TC_Q_CLOCK = 20,
    /* s, within 1/64: the tick's period, as finely as it fits, since its error is integrated. */
    TC_Q_FINE_PERIOD = 37,
    /* m, in 64 bits: the integrated position, fine enough for one tick of a slow drift. */
    TC_Q_FINE_POSITION = 27,
    /* rad/s, within 256: room for a sum or a difference of rates. */
    TC_Q_COARSE_RATE = TC_Q_RATE - 2,
    /* Within 1/2: a filter's share, in the format that tc_multiply_high() takes out again. */
    TC_Q_FINE_SHARE = 32,
    /* Any SI unit, within 128: the Kalman filter's errors, residuals, deviations and weights. */
    TC_Q_KALMAN = 24,
    /* The square of such a unit, in 64 bits. */
    TC_Q_VARIANCE = 2 * TC_Q_KALMAN
};

#define TC_MILLISECONDS(count) TC_MILLI(count, TC_Q_CLOCK)

/* From one reading of a wrapping counter to a later one. */
TC_INLINE int32_t tc_wrapped_difference(uint32_t later, uint32_t earlier) {
    return (int32_t)(later - earlier);
}

#endif
