/* A multirotor's last stage in the law `formation`: an observer finds what the model leaves
 * unexplained on each world axis, and the command cancels it. */
#ifndef TC_LAWS_FORMATION_ROTOR_H
#define TC_LAWS_FORMATION_ROTOR_H

#include "laws/setup.h"
#include "tables/records.h"

enum {
    TC_Q_ROTOR_MODEL = 24, /* the model's coefficients, below 128 */
    TC_Q_ROTOR_STATE = 24, /* the observer's velocities and accelerations, below 128 */
};

/* The height model is z'' = -damping z' - spring z + gain u. Sideways, x'' = u. */
typedef struct {
    int32_t period;       /* TC_Q_PERIOD */
    int32_t observer;     /* TC_Q_FORMATION, 1/s: its bandwidth */
    int32_t limit;        /* TC_Q_FORMATION, m/s^2: the greatest command on an axis */
    int32_t lag_share[2]; /* TC_Q_SHARE: the vehicle's lag, horizontal and vertical */
    int32_t damping;      /* TC_Q_ROTOR_MODEL, 1/s */
    int32_t spring;       /* TC_Q_ROTOR_MODEL, 1/s^2 */
    int32_t gain;         /* TC_Q_ROTOR_MODEL */
    int32_t per_gain;     /* TC_Q_ROTOR_MODEL */
} tc_rotor_settings;

typedef struct {
    int32_t velocity[3]; /* TC_Q_ROTOR_STATE, m/s, by the model */
    int32_t lagged[3];   /* TC_Q_ROTOR_STATE, m/s^2: the command, as the vehicle has followed it */
} tc_rotor_state;

void tc_rotor_configure(tc_rotor_settings *settings, tc_setup *setup);
void tc_rotor_reset(tc_rotor_state *state, const tc_member_input *input);

/* Both accelerations are in TC_Q_FORMATION. */
void tc_rotor_step(int32_t command[3], const int32_t wanted[3], const tc_rotor_settings *settings,
                   tc_rotor_state *state, const tc_member_input *input);

#endif
