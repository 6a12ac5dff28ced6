/* cascade's position loop: PX4's design. A proportional position loop with velocity feed-forward
 * drives a velocity PID, with feed-forward of acceleration and jerk. See docs/reference/laws.md. */
#ifndef TC_LAWS_CASCADE_POSITION_H
#define TC_LAWS_CASCADE_POSITION_H

#include "laws/position_law.h"

/* H is the stage's period. */
enum {
    TC_Q_CASCADE_POSITION_I = 27, /* H I, 1/s, below 16 */
    TC_Q_CASCADE_POSITION_D = 18, /* D / H, 1/s, below 8192: it acts on one period's change */
};

typedef struct {
    int32_t position_gain;     /* TC_Q_POSITION_GAIN, 1/s */
    int32_t proportional;      /* TC_Q_POSITION_GAIN, 1/s */
    int32_t integral;          /* TC_Q_CASCADE_POSITION_I */
    int32_t derivative;        /* TC_Q_CASCADE_POSITION_D */
    int32_t derivative_share;  /* TC_Q_SHARE: the low-pass on the derivative */
    int32_t anti_windup;       /* TC_Q_POSITION_GAIN, s: 2 / P */
    int32_t acceleration_gain; /* TC_Q_POSITION_GAIN */
    int32_t jerk_gain;         /* TC_Q_JERK_GAIN, s */
} tc_cascade_position_settings;

TC_DECLARE_POSITION_LAW(cascade_position);

#endif
