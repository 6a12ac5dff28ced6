/* First- and second-order filters. A signal keeps its Q format. */
#ifndef TC_MATH_FILTER_H
#define TC_MATH_FILTER_H

#include "math/real.h"

/* One step of a first-order low-pass. Moves `state` toward `input` by `share` of the gap, in
 * TC_Q_SHARE and not negative. The result lies between the two. */
TC_INLINE int32_t tc_lag(int32_t state, int32_t input, int32_t share) {
    return (int32_t)(state +
                     tc_round_wide(tc_wide(input, share) + tc_wide(state, -share), TC_Q_SHARE));
}

/* The share for a time constant, both times in seconds: period / (period + time_constant). The
 * period is positive, and the time constant not negative. */
int32_t tc_lag_share(tc_real time_constant, tc_real period);

/* The coefficients of a biquad, which reach +-2. */
enum { TC_Q_BIQUAD = 29 };

/* Direct form I: y = forward . (x, x1, x2) + back . (y1, y2). */
typedef struct {
    int32_t forward[3], back[2];
} tc_biquad;

/* A biquad's memory is int32_t[4]: the last two inputs, then the last two outputs. The filter
 * comes from one of the two functions at the end of this file. */
TC_INLINE int32_t tc_biquad_step(const tc_biquad *filter, int32_t memory[4], int32_t input,
                                 tc_saturations *saturations) {
    const int32_t output =
        tc_narrow(tc_wide(filter->forward[0], input) + tc_wide(filter->forward[1], memory[0]) +
                      tc_wide(filter->forward[2], memory[1]) + tc_wide(filter->back[0], memory[2]) +
                      tc_wide(filter->back[1], memory[3]),
                  TC_Q_BIQUAD, saturations);
    memory[1] = memory[0];
    memory[0] = input;
    memory[3] = memory[2];
    memory[2] = output;
    return output;
}

/* Filters how much another biquad's output changed in its latest step. */
TC_INLINE int32_t tc_biquad_step_change(const tc_biquad *filter, int32_t memory[4],
                                        const int32_t source[4], tc_saturations *saturations) {
    return tc_biquad_step(filter, memory, tc_subtract(source[2], source[3], saturations),
                          saturations);
}

/* Sets the memory as if the input had always been `value`, so that starting makes no transient. */
TC_INLINE void tc_biquad_settle(int32_t memory[4], int32_t value) {
    memory[0] = memory[1] = memory[2] = memory[3] = value;
}

/* Both have a gain of exactly 1 at rest. Frequencies are in cycles per sample, and are held to
 * 0.45 at most. The low-pass is a Butterworth; the notch's width is between its -3 dB points. */
tc_biquad tc_biquad_low_pass(tc_real cutoff);
tc_biquad tc_biquad_notch(tc_real centre, tc_real width);

#endif
