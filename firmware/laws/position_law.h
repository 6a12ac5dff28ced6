/* What every position law provides. A law controls one world axis, and the stage runs it for down,
 * north and east in turn, once in each of its periods. */
#ifndef TC_LAWS_POSITION_LAW_H
#define TC_LAWS_POSITION_LAW_H

#include "laws/setup.h"
#include "tables/records.h"

enum { TC_DOWN = 2 };

enum {
    TC_Q_POSITION_GAIN = 22, /* a gain on a position, a velocity or an acceleration, below 512 */
    TC_Q_JERK_GAIN = 26,     /* s, below 32: the feed-forward of the setpoint's jerk */
    TC_Q_BIAS_GAIN = 29,     /* 1/s^2, below 4: its gain times the stage's period */
};

/* The laws rely on these to add their terms with no shift. */
_Static_assert(TC_Q_POSITION_ERROR - TC_Q_VELOCITY == 0 && TC_Q_VELOCITY - TC_Q_ACCELERATION == 0,
               "errors, velocities and accelerations share a format");
_Static_assert(TC_Q_JERK_GAIN + TC_Q_JERK == TC_Q_POSITION_GAIN + TC_Q_ACCELERATION,
               "the jerk's term has the format of the others");

/* No law asks for more than this. The stage then applies the vehicle's real limits. */
#define TC_ACCELERATION_LIMIT TC_WHOLE(64, TC_Q_ACCELERATION)

/* An integrator that only removes accelerometer bias. It sees no more than 0.1 m of an error, so
 * that a long approach cannot wind it up. */
TC_INLINE int32_t tc_position_integrate_bias(int32_t bias, int32_t gain, int32_t error) {
    const int32_t limit = TC_MILLI(100, TC_Q_POSITION_ERROR);
    const int32_t step = tc_round(tc_wide(gain, tc_clamp(error, -limit, limit)),
                                  TC_Q_BIAS_GAIN + TC_Q_POSITION_ERROR - TC_Q_BIAS);
    return tc_clip(bias - step, TC_WHOLE(2, TC_Q_BIAS));
}

/* Of a family of gains with the suffixes H (horizontal) and V (vertical), the one for an axis. */
TC_INLINE int tc_position_gain(int family, int axis) {
    return axis == TC_DOWN ? family + 1 : family;
}

/* Declares a law's three functions. The law defines tc_NAME_settings; its table defines
 * tc_NAME_state, and names the parameter that holds the pole of the reference filter under it.
 *   configure  derives one axis's settings. The setup's period is the stage's.
 *   reset      starts on a moving vehicle, which the acceleration `trim` holds steady.
 *   step       returns the acceleration that thrust and gravity should give together.
 *              It gets the states of all three axes, and changes only its own. */
#define TC_DECLARE_POSITION_LAW(name)                                                              \
    void tc_##name##_configure(tc_##name##_settings *settings, tc_setup *setup, int axis);         \
    void tc_##name##_reset(tc_##name##_state *state, const tc_position_input *input, int axis,     \
                           int32_t trim);                                                          \
    int32_t tc_##name##_step(const tc_##name##_settings *settings, tc_##name##_state states[3],    \
                             const tc_position_input *input, int axis,                             \
                             tc_saturations *saturations)

#endif
