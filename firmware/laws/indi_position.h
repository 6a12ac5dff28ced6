/* indi's position loop: the outer loop of Smeur, de Croon and Chu (2018). The accelerometer says
 * what the present thrust achieves, and the law commands the difference. See
 * docs/reference/laws.md. */
#ifndef TC_LAWS_INDI_POSITION_H
#define TC_LAWS_INDI_POSITION_H

#include "laws/position_law.h"
#include "math/filter.h"

typedef struct {
    tc_biquad filter;
    int32_t position_gain; /* TC_Q_POSITION_GAIN, 1/s */
    int32_t velocity_gain; /* TC_Q_POSITION_GAIN, 1/s */
    int32_t integral;      /* TC_Q_BIAS_GAIN: INDP_I times the stage's period */
    int32_t jerk_gain;     /* TC_Q_JERK_GAIN */
} tc_indi_position_settings;

TC_DECLARE_POSITION_LAW(indi_position);

#endif
