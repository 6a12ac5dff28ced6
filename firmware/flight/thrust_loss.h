/* Control allocation for a vehicle that is short of thrust, as it is when a rotor has weakened.
 *
 * A weak rotor saturates first. A yaw torque in the direction that unloads it lets the others carry
 * the weight, and a slow spin is a small price for a soft landing. Where the rotors have thrust to
 * spare, it is the law's torque that runs out first, so the weak rotor's command is boosted. */
#ifndef TC_FLIGHT_THRUST_LOSS_H
#define TC_FLIGHT_THRUST_LOSS_H

#include "flight/mixer.h"
#include "flight/position_stage.h"
#include "flight/vehicle_state.h"

/* After this long short of thrust, the supervisor lands the vehicle. */
#define TC_THRUST_LOSS_TIMEOUT TC_MILLI(2000, TC_Q_TIME)

typedef struct {
    int32_t time;          /* TC_Q_TIME: counts up while thrust is short, and down otherwise */
    int32_t recovery_time; /* TC_Q_TIME for which the position stage remains limited */
    bool yaw_forced;       /* in the last tick, only a yaw against the law's gave enough thrust */
    int32_t mean_thrust;   /* TC_Q_THRUST: what the mixer gave, averaged over about a second */
    int32_t rotor;         /* the one that is boosted, or else the one that was last examined */
    int32_t boost;         /* TC_Q_UNIT: the fraction by which its command is raised */
} tc_thrust_loss;

/* What the detection needs beside the vehicle's state. */
typedef struct {
    bool direct_thrust;    /* a pilot or an offboard program sets the thrust */
    int32_t upward_force;  /* TC_Q_ACCELERATION: the specific force along the thrust, smoothed */
    const int32_t *torque; /* TC_Q_TORQUE: the three torques that the mixer gave last tick */
    const tc_mixer *mixer; /* the airframe's own, by which the law's torque is measured */
} tc_thrust_loss_input;

/* Once a cycle: detects the shortage, and chooses the rotor to boost. */
void tc_thrust_loss_update(tc_thrust_loss *loss, const tc_thrust_loss_input *input,
                           const tc_vehicle_state *state);

/* Then limits the position stage and the setpoint's height. The position law must not wind up on
 * thrust that it does not get, nor start a dive that the vehicle could not stop. */
void tc_thrust_loss_limit_position(const tc_thrust_loss *loss, const tc_vehicle_state *state,
                                   tc_position_stage *stage, tc_setpoint *setpoint);

/* Before the mixer, while `time` is above 0: gives up yaw torque for thrust, changing both in
 * place. `yaw_rate` is the vehicle's, in TC_Q_RATE. */
void tc_thrust_loss_trade_yaw(tc_thrust_loss *loss, const tc_mixer *mixer, int32_t yaw_rate,
                              int32_t torque[3], int32_t *thrust);

/* Whether the rotors may not be giving what the mixer thinks. Roll and pitch that need this much
 * torque (TC_Q_TORQUE) may be leaning on a weak rotor that is not yet boosted. */
TC_INLINE bool tc_thrust_loss_is_suspected(const tc_thrust_loss *loss, const int32_t torque[3]) {
    return loss->time > 0 || loss->boost != 0 ||
           tc_abs(torque[0]) + tc_abs(torque[1]) > TC_PERCENT(60, TC_Q_TORQUE);
}

/* After the mixer: raises the weak rotor's command. */
TC_INLINE void tc_thrust_loss_boost(const tc_thrust_loss *loss, int32_t motors[TC_MAX_ROTORS]) {
    if (TC_UNLIKELY(loss->boost != 0)) {
        int32_t *command = &motors[loss->rotor];
        const int32_t extra = tc_round(tc_wide(*command, loss->boost), TC_Q_UNIT);
        *command = tc_min(*command + extra, TC_ONE(TC_Q_UNIT));
    }
}

#endif
