/* A fixed wing's end of its laws: from a wanted acceleration to a speed and a bank command. */
#ifndef TC_LAWS_FORMATION_WING_H
#define TC_LAWS_FORMATION_WING_H

#include "laws/formation/wing_model.h"
#include "laws/setup.h"
#include "math/elementary.h"
#include "tables/records.h"

typedef struct {
    int32_t period;                  /* s Q32 */
    int32_t observer;                /* 1/s Q16 */
    int32_t least_speed, most_speed; /* m/s Q16 */
    int32_t most_brake, most_gain;   /* m/s^2 Q16 */
    int32_t most_bank;               /* rad Q29 */
    int32_t speed_share, bank_share; /* Q31, of the two lags */
    int32_t lead;                    /* s Q16: how far ahead in its turn the model is read */
    int32_t consensus_position, consensus_velocity; /* Q16: k1 and k2 */
} tc_wing_settings;

typedef struct {
    int32_t airspeed;   /* m/s Q24, by the model */
    int32_t heading;    /* rad Q29, likewise */
    int32_t speed_rate; /* m/s^2 Q24: the command, as the vehicle has followed it */
    int32_t bank;       /* rad Q29, likewise */
} tc_wing_state;

void tc_wing_configure(tc_wing_settings *settings, tc_setup *setup);
void tc_wing_reset(tc_wing_state *state, const tc_member_input *input);

/* With no leader to follow: the middle of its speeds, in a straight line or a gentle right turn.
 * Accelerations are m/s^2 Q16 in the world frame, here and below. */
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
