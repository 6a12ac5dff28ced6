/* Learns the thrust that hovers, from the accelerometer, and scales the mixer by it.
 *
 * Everywhere before the mixer, a thrust of 1 then carries the vehicle as it really is, whatever its
 * file, its battery and its load. Rotors that are weaker than told give less torque too, so the
 * torque follows, but it rises only for a rough guess: a load or a climb must not raise tight
 * gains.
 *
 * Each factor here is over what the airframe's parameters imply, in TC_Q_THRUST. */
#ifndef TC_FLIGHT_HOVER_THRUST_H
#define TC_FLIGHT_HOVER_THRUST_H

#include "flight/mixer.h"
#include "flight/vehicle_state.h"
#include "math/filter.h"

typedef struct {
    int32_t motor_share;              /* TC_Q_SHARE: the motors' lag, for a tick */
    int32_t memory;                   /* TC_Q_TIME; 0 if nothing is learned */
    int32_t lowest, highest;          /* the factors on thrust that the mixer can take */
    int32_t highest_torque;           /* and that on torque */
    int32_t torque_rise, torque_fall; /* the bounds of that, over `usual_torque` */
    int32_t hover_load;               /* TC_Q_UNIT: the airframe's, of its busiest rotor */
} tc_hover_settings;

typedef struct {
    int32_t thrust, torque; /* the factors in use */
    int32_t usual_torque;   /* that for which the airframe's effectiveness holds */
    bool holds_torque;      /* while the effectiveness is being measured */
    int32_t motor_thrust;   /* TC_Q_THRUST: what the mixer gave, after the motors' lag */
    int32_t mean_force;     /* TC_Q_ACCELERATION: builds up to the cycle's mean upward force */
    int32_t time;           /* TC_Q_TIME spent learning since lift-off, up to the memory */
    int32_t proven;         /* the factor as last learned clear of the ground, or 0 */
    tc_hover_settings settings;
} tc_hover_thrust;

/* `told` is the airframe's own mixer. */
void tc_hover_thrust_configure(tc_hover_settings *settings, tc_setup *setup, const tc_mixer *told);

/* Starts from AF_HOVER, whose REAL32 is given. */
void tc_hover_thrust_reset(tc_hover_thrust *hover, uint32_t stored);

/* In every tick that runs the laws. `thrust` is what the mixer gave last tick. */
TC_INLINE void tc_hover_thrust_sample(tc_hover_thrust *hover, const tc_estimate *estimate,
                                      int32_t thrust) {
    hover->motor_thrust = tc_lag(hover->motor_thrust, thrust, hover->settings.motor_share);
    hover->mean_force -=
        tc_confine(estimate->specific_force[2], TC_Q_ACCELERATION + 7) / TC_CYCLE_TICKS;
}

/* Once in TC_CYCLE_TICKS of those. `wants_to_climb` is the mode's intent. */
void tc_hover_thrust_learn(tc_hover_thrust *hover, const tc_vehicle_state *state,
                           bool wants_to_climb, bool short_of_thrust);

/* Writes the mixer that is flown. */
void tc_hover_thrust_scale(const tc_hover_thrust *hover, const tc_mixer *told, tc_mixer *mixer);

/* A thrust or a torque times its factor, which is in the airframe's own units again. */
TC_INLINE int32_t tc_hover_thrust_times(int32_t value, int32_t factor) {
    return tc_round(tc_wide(value, factor), TC_Q_THRUST);
}

#endif
