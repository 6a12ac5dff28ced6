/* The position stage: from a position setpoint to an attitude and a thrust.
 *
 * One period of the stage has four slots: one for each world axis, and one to combine them. In a
 * loop of 800 Hz or more each slot has a tick to itself, and the stage takes the mean specific
 * force over the four. In a slower loop, where a tick has more time, every tick runs all four.
 *
 * Every law sees position and velocity through a complementary filter with the accelerometer. */
#ifndef TC_FLIGHT_POSITION_STAGE_H
#define TC_FLIGHT_POSITION_STAGE_H

#include "flight/estimator/estimate.h"
#include "flight/reference_filter.h"
#include "flight/thrust_vector.h"
#include "laws/position.h"

enum {
    TC_POSITION_SLOTS = 4,
    TC_POSITION_STEPS_PER_LAW = 4, /* of configuration: three axes, and its reference filter */
    TC_POSITION_SETUP_STEPS = 1 + TC_POSITION_STEPS_PER_LAW * TC_POSITION_LAW_COUNT,
    TC_Q_YAW_LEAD = 28 /* s, within 8: the slowest reference filter lags by 6 */
};

typedef struct {
    int32_t period_shift; /* a period is 2^this ticks */
    int32_t error_limit;  /* TC_Q_POSITION_ERROR: the most that a law sees on an axis */
    int32_t motor_share;  /* TC_Q_SHARE: the motors' lag, for a tick */
    int32_t trim_share;   /* TC_Q_SHARE: the trim's lag, for a period */
    int32_t period;       /* TC_Q_PERIOD */
    int32_t blend_share;  /* TC_Q_SHARE: the complementary filter's, for a period */
    int32_t yaw_lead;     /* TC_Q_YAW_LEAD: the reference filter's lag in yaw, to be made up */
    tc_thrust_limits limits;
    tc_reference_filter reference_filters[TC_POSITION_LAW_COUNT]; /* each law has its own pole */
} tc_position_settings;

typedef struct {
    /* What the stage commands. The attitude holds only for TC_SETPOINT_KIND_POSITION. */
    int32_t attitude[4]; /* TC_Q_UNIT */
    int32_t thrust;      /* TC_Q_THRUST */

    /* The caller sets these two while it finds the rotors short of thrust, and otherwise leaves
     * them at 0. They are in TC_Q_ACCELERATION, from 0 to 16 g. */
    int32_t min_lift; /* the stage asks for no less */
    int32_t
        lift_shortfall;   /* what it asked for and did not get, so that the law does not wind up */
    bool payload_changed; /* the weight was found to have changed in this tick */

    int32_t slot;         /* the one that comes next */
    int32_t running_axes; /* 0 when stopped, 1 for height alone, or 3 */
    bool resetting[3];    /* the axis's law and filter start afresh in its next slot */
    int32_t motor_thrust; /* TC_Q_ACCELERATION: thrust over mass, after the motors' lag */
    /* TC_Q_ACCELERATION, body frame: builds up to the period's mean specific force, less that. */
    int32_t force_sum[3];
    int32_t last_position[3]; /* TC_Q_POSITION: as estimated in the last period */
    int32_t smoothing[3];     /* TC_Q_POSITION_ERROR: the filtered position less the estimated */
    /* TC_Q_ACCELERATION: what has held the vehicle steady lately. A new law starts from it. */
    int32_t trim[3];
    int32_t usual_trim;      /* TC_Q_ACCELERATION: the vertical trim, over a longer time */
    int32_t acceleration[3]; /* TC_Q_ACCELERATION: what the law asked for, before any limit */
    tc_position_input input;
    tc_position_laws laws;
    tc_position_settings settings;
} tc_position_stage;

/* Call with each step below TC_POSITION_SETUP_STEPS. */
void tc_position_configure(tc_position_stage *stage, tc_setup *setup, const tc_mixer *mixer,
                           int step);

/* The next step starts afresh, with the rotors giving `thrust` (TC_Q_THRUST). */
void tc_position_stop(tc_position_stage *stage, int32_t thrust);

/* One tick, for a setpoint of the kind position or altitude. `law` is the attitude law's id, and
 * `thrust` what the mixer gave last tick. On the ground nothing builds up in the law. The
 * estimate and the setpoint may hold any values, provided that the rotation matrix is a true
 * rotation. */
void tc_position_step(tc_position_stage *stage, const tc_setpoint *setpoint,
                      const tc_estimate *estimate, int32_t law, int32_t thrust, bool airborne,
                      tc_saturations *saturations);

#endif
