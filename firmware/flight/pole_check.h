/* Checks ESC_POLES against the gyro. A wrong count scales every reported speed, and so puts the
 * notches beside the vibration, on which gains that were earned with the speeds rely.
 *
 * Goertzel's filter listens at one multiple of a rotor's reported speed after another. With the
 * right count, the rotors are heard at the multiple 1. */
#ifndef TC_FLIGHT_POLE_CHECK_H
#define TC_FLIGHT_POLE_CHECK_H

#include "flight/speed_notches.h"

/* From a half, in steps of 8 %. */
#if TC_HEARD_ROTORS > 1
enum { TC_POLE_MULTIPLES = 17 };
#else
enum { TC_POLE_MULTIPLES = 1 };
#endif

typedef struct {
    int32_t last_rate;
    int32_t cosine;                    /* TC_Q_UNIT: of the angle in a tick at which it listens */
    int32_t past[2];                   /* the filter's last two outputs */
    int16_t ticks;                     /* for which it has listened there */
    int16_t turn;                      /* counts the multiples that it has listened at */
    int16_t levels[TC_POLE_MULTIPLES]; /* of the vibration at each */
} tc_pole_check;

/* Call in each tick of a flight in which the speeds are heard, with the unfiltered roll rate.
 * `hover_angle` (TC_Q_ANGLE) is how far a rotor is believed to turn in a tick. Returns true if the
 * vibration is clearly elsewhere than the speeds say. */
bool tc_pole_check_step(tc_pole_check *check, const tc_speed_notches *notches, int32_t hover_angle,
                        const tc_rotors *rotors, int32_t count, int32_t rate);

#endif
