/* cascade's position loop: PX4's design. A proportional position loop with velocity feed-forward
 * drives a velocity PID with acceleration feed-forward. See docs/laws/cascade.md. */
#ifndef TC_LAWS_CASCADE_POSITION_H
#define TC_LAWS_CASCADE_POSITION_H

#include "laws/position_law.h"

typedef struct {
    int32_t position_gain;    /* 1/s Q22 */
    int32_t proportional;     /* 1/s Q22 */
    int32_t integral;         /* 1/s Q27: H I */
    int32_t derivative;       /* Q18: D / H */
    int32_t derivative_share; /* Q31 */
    int32_t unwinding;        /* s Q22: 2 / P */
} tc_cascade_position_settings;

TC_DECLARE_POSITION_LAW(cascade_position);

#endif
