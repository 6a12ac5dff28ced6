/* Fits the airframe's model to the probe's responses:
 *
 *   angular acceleration / torque = effectiveness exp(-delay s) (1 + lead s) / (1 + lag s)
 *
 * The lag and the delay are shared, and only yaw has a lead. It is weighted least squares on gains
 * and phases, with the airframe's file as a weak prior. Each Gauss-Newton pass takes one response
 * at a time, as a Kalman filter would, so that no step is long and no matrix is inverted. */
#ifndef TC_FLIGHT_COMMISSIONING_FIT_H
#define TC_FLIGHT_COMMISSIONING_FIT_H

#include "flight/commissioning/probe.h"

/* The unknowns, after each axis's effectiveness. All are logarithms of the ratio to the prior, but
 * for the delay and the damping, which are differences from it in units of 10 ms and 0.5/s. */
enum { TC_FIT_LAG = 3, TC_FIT_DELAY, TC_FIT_LEAD, TC_FIT_DAMPING, TC_FIT_UNKNOWNS };
/* The air's damping of the rates is fitted only so that it does not bias the rest. */
enum { TC_FIT_RESULTS = TC_FIT_DAMPING };

typedef struct {
    int16_t step, part;
    tc_real lag, delay, lead; /* s: the prior */
    tc_real highest_mode;     /* Hz: above it, the rotors' own notch begins; 0 if there is none */
    tc_response responses[3][TC_TONES];
    tc_real report_delay; /* s: by which a rotor's speed is known later than the gyro's rate */
    int32_t rotor_tones;  /* that have a response of the rotors' speeds too */
    tc_response rotor_responses[TC_ROTOR_TONES];
    int32_t estimate[TC_FIT_UNKNOWNS]; /* TC_Q_LOG: from the last whole pass */
    int32_t next[TC_FIT_UNKNOWNS];     /* TC_Q_LOG: from this one so far */
    int32_t covariance[TC_FIT_UNKNOWNS][TC_FIT_UNKNOWNS];
    int32_t misfit;      /* TC_Q_LOG: this pass's chi-square for each degree of freedom */
    int32_t mode_excess; /* TC_Q_LOG: by how much the scan's gain peaks above the model's */
    int32_t mode_step;   /* of the scan, at which it is */
} tc_fit;

/* `hover` is the learned factor on the thrust, by whose root the rotors turn faster than told. */
void tc_fit_start(tc_fit *fit, const tc_setup *setup, tc_real hover);

/* Call until it returns true. Rotor speeds leave less of a tick, so with them it does less in each
 * call. */
bool tc_fit_step(tc_fit *fit, const tc_probe *probe);

/* Effectiveness as a factor on the airframe's authority, or a time in seconds. */
tc_real tc_fit_value(const tc_fit *fit, int unknown);

/* The half-width of an unknown's 95 % interval, in its own unit and TC_Q_LOG. */
int32_t tc_fit_error(const tc_fit *fit, int unknown);

/* The frequency of a frame mode that needs a notch, in Hz, or else 0. */
tc_real tc_fit_frame_mode(const tc_fit *fit);

#endif
