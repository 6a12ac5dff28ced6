/* Takes the noise out of a motion that another computer streams, before any of it is fed forward.
 *
 * Position, velocity and acceleration are each compared with what the last ones predict. A smooth
 * path misses that prediction on the same side for many samples, and a step misses it once, so both
 * pass unchanged. Only noise keeps changing sides. The noisier a quantity is, the less of each miss
 * is believed. */
#ifndef TC_LAWS_SMOOTHER_H
#define TC_LAWS_SMOOTHER_H

#include "laws/setup.h"

/* The order of each derivative. */
enum { TC_POSITION_ORDER, TC_VELOCITY_ORDER, TC_ACCELERATION_ORDER, TC_SMOOTHED_ORDERS };

typedef struct {
    int32_t noise[TC_SMOOTHED_ORDERS]; /* the mean size of a miss that changes sides */
    uint32_t sides;                    /* three bits for each order: the signs of its last misses */
} tc_smoother;

typedef struct {
    int32_t *smoothed[TC_SMOOTHED_ORDERS]; /* three axes each, as the last calls left them */
    int q;           /* of the derivatives, from TC_Q_POSITION to TC_Q_VELOCITY */
    int32_t elapsed; /* TC_Q_TIME since the last sample, and not negative */
    int32_t memory;  /* TC_Q_TIME: the longest time constant, at most 2 s */
} tc_streamed_motion;

/* Takes in one order of a sample, which is within 30 km, 120 m/s and 60 m/s^2. The result lies
 * between the sample and its prediction, and within 64 units of the sample. After a gap as long as
 * the memory, the sample passes unchanged and the stream starts afresh. */
void tc_smooth(tc_smoother *smoother, const tc_streamed_motion *motion, int order,
               const int32_t sample[3]);

#endif
