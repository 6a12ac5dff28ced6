/* What every position law provides. A law controls one world axis, and the stage runs it for down,
 * north and east in turn, once in each of its periods. */
#ifndef TC_LAWS_POSITION_LAW_H
#define TC_LAWS_POSITION_LAW_H

#include "laws/setup.h"
#include "tables/records.h"

enum { TC_DOWN = 2 };

/* No law asks for more than this, m/s^2 Q22. The stage then applies the vehicle's real limits. */
#define TC_ACCELERATION_LIMIT (64 * TC_ONE(22))

/* An integrator that only removes accelerometer bias, m/s^2 Q29. It sees no more than 0.1 m of an
 * error, so that a long approach cannot wind it up. The gain is H I, Q29. */
TC_INLINE int32_t tc_position_integrate_bias(int32_t bias, int32_t gain, int32_t error) {
    const int32_t seen = tc_clamp(error, -TC_RATIO(1, 10, 22), TC_RATIO(1, 10, 22));
    return tc_clip(bias - tc_round(tc_wide(gain, seen), 22), TC_ONE(30));
}

/* Of a family of gains with the suffixes H and V, the one for an axis. */
TC_INLINE int tc_position_gain(int family, int axis) {
    return axis == TC_DOWN ? family + 1 : family;
}

/* Declares a law's three functions. The law defines tc_NAME_settings; its table defines
 * tc_NAME_state, and names the parameter that holds the pole of the reference filter under it.
 *   configure  derives one axis's settings. The setup's period is the stage's.
 *   reset      starts on a moving vehicle, which the acceleration `trim` (Q22) holds steady.
 *   step       returns the acceleration that thrust and gravity should give together, m/s^2 Q22.
 *              It gets the states of all three axes, and changes only its own. */
#define TC_DECLARE_POSITION_LAW(name)                                                              \
    void tc_##name##_configure(tc_##name##_settings *settings, tc_setup *setup, int axis);         \
    void tc_##name##_reset(tc_##name##_state *state, const tc_position_input *input, int axis,     \
                           int32_t trim);                                                          \
    int32_t tc_##name##_step(const tc_##name##_settings *settings, tc_##name##_state states[3],    \
                             const tc_position_input *input, int axis,                             \
                             tc_saturations *saturations)

#endif
