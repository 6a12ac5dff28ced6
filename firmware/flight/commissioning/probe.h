/* Shakes a hovering vehicle with a sum of tones, and measures its frequency response.
 *
 * Each axis gets four steady tones. Roll and pitch share theirs a quarter of a cycle apart, and yaw
 * has others. All are odd numbers of hertz, so the products of any two fall between them. One more
 * tone steps up through roll and pitch, to look for a frame mode.
 *
 * The torque that the mixer gave and the gyro's change are correlated with each tone, in blocks
 * under a Hann window. Gusts and the law's answer to them do not follow the tones, so the ratio of
 * the sums is free of the bias of a closed loop, and the blocks' scatter tells its variance. */
#ifndef TC_FLIGHT_COMMISSIONING_PROBE_H
#define TC_FLIGHT_COMMISSIONING_PROBE_H

#include "laws/attitude_law.h"
#include "math/elementary.h"

enum { TC_TONES = 4, TC_TONE_BLOCKS = 6, TC_SCAN_STEPS = 12, TC_SCAN_BLOCKS = 4 };
/* Rotor speeds are correlated with roll's lowest tones, where their own delay hardly counts. */
enum { TC_ROTOR_TONES = 2 };
/* A slower loop cannot resolve the delay or a frame mode. */
enum { TC_PROBE_MIN_RATE = 250 };

typedef struct {
    int32_t torque[2], turn[2]; /* the real and imaginary parts of one block's sums */
} tc_probe_block;

typedef struct {
    int32_t phase, step; /* TC_Q_ANGLE: now, and for a tick */
} tc_oscillator;

/* Angular acceleration over torque, at one frequency. All are in TC_Q_LOG. */
typedef struct {
    int32_t gain;     /* the logarithm of its size, over the airframe's authority */
    int32_t phase;    /* rad */
    int32_t variance; /* of each of the two */
} tc_response;

typedef struct {
    int32_t tick;      /* since the measurement began; negative while the tones fade in */
    int32_t rate;      /* ticks in a second */
    int32_t fade;      /* TC_Q_UNIT: the share of the tones' amplitudes that is used */
    int32_t gyro[3];   /* TC_Q_RATE, a tick ago */
    int32_t torque[3]; /* TC_Q_TORQUE: what the mixer gave then */
    int32_t unit[3];   /* TC_Q_LOG: the gain of an axis that has just its authority */
    tc_oscillator tones[2][TC_TONES], scan; /* those of roll and pitch, and then yaw's */
    int32_t amplitudes[3][TC_TONES];        /* TC_Q_TORQUE */
    int32_t scan_amplitude;                 /* TC_Q_TORQUE */
    tc_probe_block blocks[3][TC_TONES][TC_TONE_BLOCKS], scan_blocks[2][TC_SCAN_BLOCKS];
    int32_t scan_gains[TC_SCAN_STEPS]; /* TC_Q_LOG: the least that the stronger axis surely has */
    bool pitch_scan_is_due;            /* roll's part of the last scan step was judged a tick ago */
    bool hears_rotors;
    int32_t rotor_torque; /* TC_Q_TORQUE: what their speeds imply in roll, but for a factor */
    tc_probe_block rotor_blocks[TC_ROTOR_TONES][TC_TONE_BLOCKS];
} tc_probe;

/* Their frequencies, in Hz. */
int32_t tc_probe_tone(int axis, int tone);
tc_real tc_probe_scan_frequency(int step);

/* Call for each axis in turn. `setup` has the airframe as it is believed to be. */
void tc_probe_start(tc_probe *probe, const tc_setup *setup, int axis);

/* Before each step, if the rotors' speeds are known: tell it the roll torque that they imply. */
TC_INLINE void tc_probe_hear(tc_probe *probe, int32_t torque) {
    probe->hears_rotors = true;
    probe->rotor_torque = torque;
}

/* Every tick: measures the gyro, and adds the tones to `torque`, which stays within +-1. */
void tc_probe_step(tc_probe *probe, const int32_t gyro[3], int32_t torque[3]);

/* Then tell it what the mixer gave. */
TC_INLINE void tc_probe_record(tc_probe *probe, const int32_t applied[3]) {
    for (int axis = 0; axis < 3; axis++) {
        probe->torque[axis] = applied[axis];
    }
}

/* Whether the last step also judged the scan, which takes as long again. */
TC_INLINE bool tc_probe_step_was_long(const tc_probe *probe) {
    return probe->tick % probe->rate <= 1 && probe->tick > 1;
}

bool tc_probe_is_done(const tc_probe *probe);

tc_response tc_probe_response(const tc_probe *probe, int axis, int tone);

/* The same of the rotors' speeds, which no gust disturbs. Its gain means nothing. */
tc_response tc_probe_rotor_response(const tc_probe *probe, int tone);

#endif
