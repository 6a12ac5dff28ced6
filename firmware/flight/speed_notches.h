/* Narrow notches on the gyro, at each rotor's reported speed and its harmonics. They follow the
 * wide notch on the rotors, which stays because it also hides the frame's and the mount's high
 * modes. */
#ifndef TC_FLIGHT_SPEED_NOTCHES_H
#define TC_FLIGHT_SPEED_NOTCHES_H

#include "flight/rotors.h"

/* Three harmonics of four or five rotors, and two of more. */
enum { TC_SPEED_HARMONICS = 3 };
#if TC_HEARD_ROTORS > 1
enum { TC_SPEED_NOTCHES = 2 * TC_HEARD_ROTORS };
#else
enum { TC_SPEED_NOTCHES = 1 };
#endif

typedef struct {
    int32_t harmonics;
    int32_t angle_per_speed;           /* TC_Q_UNIT: a tick, in seconds */
    int32_t forward, back;             /* TC_Q_UNIT: the coefficients that follow from the width */
    int32_t highest_cosine;            /* TC_Q_UNIT: that of the lowest centre */
    int32_t centres[TC_SPEED_NOTCHES]; /* TC_Q_UNIT: the one that follows from each centre */
    /* The last two inputs of each notch on each axis, and the last one's outputs. */
    int32_t memory[3][TC_SPEED_NOTCHES + 1][2];
} tc_speed_notches;

/* `hover_angle` (TC_Q_ANGLE) is how far a rotor is believed to turn in a tick, in a hover. */
void tc_speed_notches_configure(tc_speed_notches *notches, tc_setup *setup, int32_t hover_angle);

/* That of the angle through which a rotor turns in a tick, in TC_Q_UNIT. A cosine folds a frequency
 * above half the loop's rate just as sampling does, so a notch lands on the alias. */
int32_t tc_speed_cosine(const tc_speed_notches *notches, int32_t speed);

/* As if the rates had always been these. */
void tc_speed_notches_start(tc_speed_notches *notches, const tc_rotors *rotors, int32_t count,
                            const int32_t rates[3]);

/* Filters the rates in place. */
void tc_speed_notches_step(tc_speed_notches *notches, const tc_rotors *rotors, int32_t count,
                           int32_t rates[3]);

#endif
