/* Shares thrust and torque among the rotors, for any layout of four to eight.
 *
 * When they cannot give everything, roll and pitch come first, then thrust, then yaw. Thrust is
 * lowered as far as roll and pitch need, but never raised by more than was asked for, so a low
 * throttle cannot turn into a climb. Yaw may take 15 % of the range from full thrust. */
#ifndef TC_FLIGHT_MIXER_H
#define TC_FLIGHT_MIXER_H

#include "laws/setup.h"

enum { TC_MAX_ROTORS = 8, TC_MIXER_CHANNELS = 4, TC_MIXER_THRUST = 3 };

/* No rotor has more room than half its range, Q30. The rest is for rounding. */
#define TC_MIXER_MAX_TORQUE TC_RATIO(51, 100, 30)

/* A rotor's load is its thrust as a share of its most, Q28. Channels are roll, pitch and yaw as
 * shares of their authority, then thrust in multiples of the weight.
 *
 * The mixer relies on what tc_airframe_configure() gives it: 4 to 8 rotors that hover at loads of
 * 0.02 to 0.95; torque columns within the limit above; thrust_min up to 0.9; and a thrust_max above
 * 1 that asks no rotor for more than full load. */
typedef struct {
    int32_t rotor_count;
    int32_t load_per_channel[TC_MAX_ROTORS][TC_MIXER_CHANNELS]; /* Q30 */
    int32_t thrust_per_load[TC_MAX_ROTORS];                     /* Q23: 1 / the thrust column */
    int32_t idle;                                               /* Q28 */
    int32_t thrust_min, thrust_max;                             /* Q27, with no torque */
    int32_t curve;                                              /* Q28 */
} tc_mixer;

typedef struct {
    int32_t motors[TC_MAX_ROTORS]; /* Q30, 0 to 1 */
    int32_t torque[3];             /* Q27: exactly what was asked, unless that had to be cut */
    int32_t thrust;                /* Q27 */
} tc_mix;

/* The command, Q30, at which a rotor gives a load. */
int32_t tc_mixer_command(const tc_mixer *mixer, int32_t load);

/* torque is Q27 and within +-1; thrust is Q27. */
void tc_mixer_mix(const tc_mixer *mixer, const int32_t torque[3], int32_t thrust, tc_mix *mix);

#endif
