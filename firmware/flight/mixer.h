/* Control allocation: shares thrust and torque among the rotors, for any layout of four to eight.
 *
 * When they cannot give everything, roll and pitch come first, then thrust, then yaw. Thrust is
 * lowered as far as roll and pitch need, but never raised by more than was asked for, so a low
 * throttle cannot turn into a climb. Yaw may take 15 % of the range from full thrust.
 *
 * A rotor's load is its thrust as a share of its maximum. The four channels are roll, pitch and yaw
 * as shares of their authority, and then thrust in multiples of the weight. */
#ifndef TC_FLIGHT_MIXER_H
#define TC_FLIGHT_MIXER_H

#include "laws/setup.h"

enum { TC_MAX_ROTORS = 8, TC_MIXER_CHANNELS = 4, TC_MIXER_THRUST = 3 };

enum {
    TC_Q_LOAD = 28, /* within 8: room for what is asked of a rotor before it is limited */
    TC_Q_THRUST_PER_LOAD = 23,    /* within 256: a rotor that hovers at a load of 0.02 has 50 */
    TC_Q_THRUST_CURVE = TC_Q_LOAD /* 0 to 1 */
};

/* The most load that full torque adds to a rotor. None can have more room on both sides of its
 * hover than half its range, and the rest allows for rounding. */
#define TC_MIXER_MAX_TORQUE TC_PERCENT(51, TC_Q_UNIT)

/* The mixer relies on what tc_airframe_configure() gives it: 4 to 8 rotors that hover at loads of
 * 0.02 to 0.95; torque columns within the limit above; thrust_min up to 0.9; and a thrust_max above
 * 1 that asks no rotor for more than full load. */
typedef struct {
    int32_t rotor_count;
    /* TC_Q_UNIT: the allocation matrix. Its thrust column holds each rotor's load in a hover. */
    int32_t load_per_channel[TC_MAX_ROTORS][TC_MIXER_CHANNELS];
    int32_t thrust_per_load[TC_MAX_ROTORS]; /* TC_Q_THRUST_PER_LOAD: 1 / that column */
    int32_t idle;                           /* TC_Q_LOAD: the least that a rotor gives in flight */
    int32_t thrust_min, thrust_max; /* TC_Q_THRUST: what the rotors can give with no torque */
    int32_t curve; /* TC_Q_THRUST_CURVE: load = (1 - curve) command + curve command^2 */
} tc_mixer;

/* The motors' commands, and what they give. */
typedef struct {
    int32_t motors[TC_MAX_ROTORS]; /* TC_Q_UNIT, 0 to 1 */
    int32_t torque[3]; /* TC_Q_TORQUE: exactly what was asked, unless it had to be cut */
    int32_t thrust;    /* TC_Q_THRUST */
} tc_mix;

/* The command (TC_Q_UNIT) at which a rotor gives a load (TC_Q_LOAD). */
int32_t tc_mixer_command(const tc_mixer *mixer, int32_t load);

/* Each torque (TC_Q_TORQUE) is within +-1. The thrust (TC_Q_THRUST) may have any value. */
void tc_mixer_mix(const tc_mixer *mixer, const int32_t torque[3], int32_t thrust, tc_mix *mix);

#endif
