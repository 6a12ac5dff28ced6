/* Derives the mixer and each axis's authority from the airframe's parameters.
 *
 * The mixer is the pseudo-inverse of the rotors' effect on torque and thrust. It is worked out in
 * steps, each short enough for one tick. */
#ifndef TC_FLIGHT_AIRFRAME_H
#define TC_FLIGHT_AIRFRAME_H

#include "flight/mixer.h"

enum { TC_AIRFRAME_STEPS = 6 };

typedef struct {
    tc_mixer mixer;
    tc_real authority[3]; /* rad/s^2 */
    /* Work in progress: each channel's rows of effect and of the pseudo-inverse, and the metres
     * that an effect of 1 stands for. */
    int32_t effect[TC_MIXER_CHANNELS][TC_MAX_ROTORS];  /* Q27 */
    int32_t inverse[TC_MIXER_CHANNELS][TC_MAX_ROTORS]; /* Q24 */
    tc_real lever[3];
} tc_airframe;

/* Call with each step from 0 to TC_AIRFRAME_STEPS - 1, stopping at a misfit. */
void tc_airframe_configure(tc_airframe *airframe, tc_setup *setup, int step);

#endif
