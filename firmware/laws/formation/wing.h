/* The last stage of a fixed wing's laws: from a wanted acceleration to a speed and a
 * bank command. */
#ifndef TC_LAWS_FORMATION_WING_H
#define TC_LAWS_FORMATION_WING_H

#include "laws/formation/wing_model.h"
#include "laws/setup.h"
#include "math/elementary.h"
#include "tables/records.h"

enum { TC_Q_WING_STATE = 24 }; /* the observer's airspeed and its rate, below 128 */

typedef struct {
    int32_t period;                  /* TC_Q_PERIOD */
    int32_t observer;                /* TC_Q_FORMATION, 1/s: its bandwidth */
    int32_t least_speed, most_speed; /* TC_Q_FORMATION, m/s */
    int32_t most_brake, most_gain;   /* TC_Q_FORMATION, m/s^2: the fastest loss and gain of speed */
    int32_t most_bank;               /* TC_Q_ANGLE */
    int32_t speed_share, bank_share; /* TC_Q_SHARE: the vehicle's lags behind its two commands */
    int32_t lead;                    /* TC_Q_TIME: how far ahead in its turn the model is read */
    int32_t consensus_position, consensus_velocity; /* TC_Q_FORMATION: k1 and k2 */
} tc_wing_settings;

/* The observer's estimates. */
typedef struct {
    int32_t airspeed;   /* TC_Q_WING_STATE */
    int32_t heading;    /* TC_Q_ANGLE */
    int32_t speed_rate; /* TC_Q_WING_STATE: the command, as the vehicle has followed it */
    int32_t bank;       /* TC_Q_ANGLE, likewise */
} tc_wing_state;

void tc_wing_configure(tc_wing_settings *settings, tc_setup *setup);
void tc_wing_reset(tc_wing_state *state, const tc_member_input *input);

/* With no leader to follow: the middle of its speeds, in a straight line or a gentle right turn.
 * Accelerations are in TC_Q_FORMATION and in the world frame, here and below. */
void tc_wing_cruise(int32_t wanted[3], const tc_wing_settings *settings,
                    const tc_member_input *input, bool circles);

/* The fixed-wing paper's inversion: (a, w) = -mu + G^-1 wanted, within the limits. */
void tc_wing_invert(tc_member_output *output, const int32_t wanted[3],
                    const tc_wing_settings *settings, const tc_wing_model *model,
                    const tc_member_input *input);

/* The same with an observer on airspeed and heading, and with the model read where the turn
 * of `planned` will have brought the vehicle once the bank takes effect. */
void tc_wing_step(tc_member_output *output, const int32_t wanted[3], const int32_t planned[3],
                  const tc_wing_settings *settings, const tc_wing_model *model,
                  tc_wing_state *state, const tc_member_input *input);

#endif
