/* Derives the mixer and each axis's authority from the airframe's parameters.
 *
 * The mixer's matrix is the pseudo-inverse of the rotors' effectiveness: their effect on torque and
 * thrust. It is worked out in steps, each short enough for one tick. */
#ifndef TC_FLIGHT_AIRFRAME_H
#define TC_FLIGHT_AIRFRAME_H

#include "flight/mixer.h"

/* One to read the rotors, one to invert each channel, and one to scale the result. */
enum { TC_AIRFRAME_STEPS = 1 + TC_MIXER_CHANNELS + 1 };

enum {
    TC_Q_EFFECTIVENESS = 27, /* within 16: each is within 1, and eight squares must add up */
    TC_Q_PSEUDO_INVERSE = 24 /* within 128: a layout that is nearly singular has large entries */
};

#define TC_MIN_HOVER_LOAD TC_PERCENT(2, TC_Q_UNIT)
#define TC_MAX_HOVER_LOAD TC_PERCENT(95, TC_Q_UNIT)
/* From the idle load to the least in a hover, in TC_Q_UNIT: idle is four fifths of it at most. */
#define TC_IDLE_TO_HOVER TC_RATIO(5, 4, TC_Q_UNIT - TC_Q_LOAD)

typedef struct {
    tc_mixer mixer;
    tc_real authority[3]; /* rad/s^2: what full torque gives about each axis */

    /* The rest is carried from one step of the configuration to the next. */
    /* TC_Q_EFFECTIVENESS: each channel is scaled so that its strongest rotor has 1. */
    int32_t effectiveness[TC_MIXER_CHANNELS][TC_MAX_ROTORS];
    int32_t inverse[TC_MIXER_CHANNELS][TC_MAX_ROTORS]; /* TC_Q_PSEUDO_INVERSE, transposed */
    tc_real lever[3]; /* m: the torque per thrust that an effectiveness of 1 stands for */
} tc_airframe;

/* Call with each step below TC_AIRFRAME_STEPS, and stop if the setup refuses a parameter. */
void tc_airframe_configure(tc_airframe *airframe, tc_setup *setup, int step);

#endif
