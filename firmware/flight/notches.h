/* Two notch filters on the gyro, for every law: one fixed, for a frame mode, and one that follows
 * the rotors. They filter only the gyro's departure from the reference rate, so commanded motion
 * passes with no lag. A notch whose frequency is 0 is off and costs nothing. */
#ifndef TC_FLIGHT_NOTCHES_H
#define TC_FLIGHT_NOTCHES_H

#include "laws/setup.h"
#include "math/filter.h"
#include "tables/records.h"

typedef struct {
    bool on;
    tc_biquad filter;
    int32_t memory[3][4]; /* rad/s Q25 */
} tc_notch;

typedef struct {
    tc_notch frame, rotors;
    int32_t hover_angle; /* rad Q29 that the rotors turn in a tick, in a hover */
    int32_t speed_share; /* Q31, of the motors' lag */
    int32_t speed;       /* Q28: the rotors' speed over that in a hover */
} tc_notches;

void tc_notches_configure(tc_notches *notches, tc_setup *setup);
void tc_notches_reset(tc_notches *notches);

/* Filters the input's gyro in place. thrust (Q27) is what the mixer gave last tick. */
void tc_notches_step(tc_notches *notches, tc_attitude_input *vehicle, int32_t thrust,
                     tc_saturations *saturations);

#endif
