/* The position stage: from a position setpoint to an attitude and a thrust.
 *
 * In a loop of 800 Hz or more its period is four ticks, one for each world axis and one to combine
 * them, and it takes the mean specific force over that period. In a slower loop it does all that
 * every tick. Every law sees position and velocity smoothed with the accelerometer. */
#ifndef TC_FLIGHT_POSITION_STAGE_H
#define TC_FLIGHT_POSITION_STAGE_H

#include "flight/estimator/estimate.h"
#include "flight/reference_filter.h"
#include "flight/thrust_vector.h"
#include "laws/position.h"

enum { TC_POSITION_SLOTS = 4, TC_POSITION_SETUP_STEPS = 1 + 4 * TC_POSITION_LAW_COUNT };

typedef struct {
    int32_t period_shift; /* a period is 2^this ticks */
    int32_t error_limit;  /* m Q22 */
    int32_t motor_share;  /* Q31, for a tick */
    int32_t trim_share;   /* Q31, for a period */
    int32_t period;       /* s Q32 */
    int32_t blend_share;  /* Q31, for a period */
    int32_t yaw_lead;     /* s Q28: the reference filter's lag in yaw */
    tc_thrust_limits limits;
    tc_reference_filter reference_filters[TC_POSITION_LAW_COUNT];
} tc_position_settings;

typedef struct {
    int32_t attitude[4]; /* Q30: what the stage commands, for TC_SETPOINT_KIND_POSITION */
    int32_t thrust;      /* Q27, in multiples of the weight */

    int32_t min_lift, lift_shortfall; /* m/s^2 Q22, 0 to 16 g: 0 unless thrust is found short */
    bool payload_changed;             /* in this tick */

    int32_t slot;         /* the next of its TC_POSITION_SLOTS */
    int32_t running_axes; /* 0, 1 for height alone, or 3 */
    bool resetting[3];
    int32_t motor_thrust;     /* m/s^2 Q22: thrust over mass, by the motor model */
    int32_t force_sum[3];     /* m/s^2 Q22, body frame: specific force less that thrust */
    int32_t last_position[3]; /* m Q16, as measured */
    int32_t smoothing[3];     /* m Q22: the smoothed position less that */
    int32_t trim[3];          /* m/s^2 Q22: what has held the vehicle lately, for a new law */
    int32_t usual_trim;       /* m/s^2 Q22: the vertical trim over a longer time */
    int32_t acceleration[3];  /* m/s^2 Q22: what the law asked for */
    tc_position_input input;
    tc_position_laws laws;
    tc_position_settings settings;
} tc_position_stage;

/* Call with each step from 0 to TC_POSITION_SETUP_STEPS - 1. */
void tc_position_configure(tc_position_stage *stage, tc_setup *setup, const tc_mixer *mixer,
                           int step);

/* The next step starts afresh, with the rotors giving `thrust` (Q27). */
void tc_position_stop(tc_position_stage *stage, int32_t thrust);

/* One tick, for a setpoint of the kind position or altitude. `law` is the attitude law's id, and
 * `thrust` what the mixer gave last tick. On the ground nothing builds up in the law. The
 * estimate and the setpoint may hold any values, provided that the rotation is one. */
void tc_position_step(tc_position_stage *stage, const tc_setpoint *setpoint,
                      const tc_estimate *estimate, int32_t law, int32_t thrust, bool airborne,
                      tc_saturations *saturations);

#endif
