/* What every attitude law sees and provides. A law controls one axis; the stage runs it three
 * times.
 *
 * Torques and angular accelerations inside a law are in units of the axis's authority: the torque
 * at which the first rotor reaches idle or full thrust from hover, or the acceleration that it
 * gives the nominal inertia. That is why one set of Q formats serves every size of vehicle. */
#ifndef TC_LAWS_ATTITUDE_LAW_H
#define TC_LAWS_ATTITUDE_LAW_H

#include "laws/setup.h"
#include "tables/records.h"

/* The most signals that a law may log for each axis. */
enum { TC_LAW_SIGNALS = 6 };

/* The gain of a proportional attitude loop, 1/s, below 128. */
enum { TC_Q_ANGLE_GAIN = 24 };

#define TC_FULL_TORQUE TC_ONE(TC_Q_TORQUE)

/* One axis's tracking problem, in the body frame. */
typedef struct {
    int32_t error;        /* TC_Q_ANGLE: the attitude less the reference, for small angles */
    int32_t rate;         /* TC_Q_RATE, of the reference */
    int32_t acceleration; /* TC_Q_ANGULAR_ACCELERATION, of the reference */
    int32_t jerk;         /* TC_Q_ANGULAR_JERK, of the reference */
    int axis;             /* 0 roll, 1 pitch, 2 yaw */
    const tc_attitude_input *vehicle;
} tc_axis_input;

/* A proportional attitude loop with rate feed-forward: the rate that it wants, less the measured
 * one. The gain is in TC_Q_ANGLE_GAIN, and `closing_limit` is the fastest rate at which it
 * closes an error. */
TC_INLINE int32_t tc_axis_rate_error(const tc_axis_input *input, int32_t rate, int32_t gain,
                                     int32_t closing_limit, tc_saturations *saturations) {
    const int32_t closing = tc_narrow_clip(tc_wide(input->error, gain),
                                           TC_Q_ANGLE + TC_Q_ANGLE_GAIN - TC_Q_RATE, closing_limit);
    return tc_narrow((int64_t)input->rate - closing - rate, 0, saturations);
}

/* Declares a law's four functions. The law defines tc_NAME_settings; its table defines
 * tc_NAME_state.
 *   configure  derives one axis's settings from the parameters.
 *   reset      starts on a moving vehicle, whose `applied` torque holds it in trim.
 *   step       returns the torque in TC_Q_TORQUE, within +-TC_FULL_TORQUE.
 *   diagnose   writes the signals that the law's table lists. */
#define TC_DECLARE_ATTITUDE_LAW(name)                                                              \
    void tc_##name##_configure(tc_##name##_settings *settings, tc_setup *setup, int axis);         \
    void tc_##name##_reset(const tc_##name##_settings *settings, tc_##name##_state *state,         \
                           const tc_axis_input *input);                                            \
    int32_t tc_##name##_step(const tc_##name##_settings *settings, tc_##name##_state *state,       \
                             const tc_axis_input *input, tc_saturations *saturations);             \
    void tc_##name##_diagnose(const tc_##name##_state *state, int32_t signals[TC_LAW_SIGNALS])

#endif
