#include "flight/hover_thrust.h"

#include "flight/airframe.h"
#include "math/elementary.h"

/* The stored value counts for as much as this long in the air. */
#define PRIOR_TIME TC_MILLI(200, TC_Q_TIME)
#define PROOF_TIME TC_MILLI(1000, TC_Q_TIME)
#define MOVING_SPEED TC_MILLI(350, TC_Q_VELOCITY)
#define FAST_SPEED TC_MILLI(1000, TC_Q_VELOCITY)
#define SINKING_SETPOINT TC_MILLI(50, TC_Q_VELOCITY)
/* With less thrust or force, the air's drag and the rotors' idle say more than the weight does. */
#define MIN_THRUST TC_PERCENT(50, TC_Q_THRUST)
#define MIN_FORCE TC_PERCENT(30, TC_Q_THRUST)
/* The torque of an airframe that is known this well is never raised. At 2 it may be doubled. */
#define TRUSTED TC_PERCENT(130, TC_Q_THRUST)
#define MAX_SURPRISE TC_PERCENT(100, TC_Q_THRUST)

enum { Q_PER_GRAVITY = 32 };

void tc_hover_thrust_configure(tc_hover_settings *settings, tc_setup *setup, const tc_mixer *told) {
    tc_saturations ignored = {0};
    int32_t least = TC_MAX_HOVER_LOAD, most = TC_MIN_HOVER_LOAD, torque = 1; /* TC_Q_UNIT */
    for (int rotor = 0; rotor < told->rotor_count; rotor++) {
        const int32_t *row = told->load_per_channel[rotor];
        least = tc_min(least, row[TC_MIXER_THRUST]);
        most = tc_max(most, row[TC_MIXER_THRUST]);
        for (int axis = 0; axis < 3; axis++) {
            torque = tc_max(torque, tc_abs(row[axis]));
        }
    }
    const int32_t least_allowed = tc_max(TC_MIN_HOVER_LOAD, TC_IDLE_TO_HOVER * told->idle);
    const tc_real lag =
        tc_real_add(tc_setup_get(setup, TC_AF_MOTOR_LAG), tc_setup_get(setup, TC_AF_DELAY));
    const int32_t uncertainty = tc_max(tc_setup_fixed(setup, TC_AF_UNCERTAINTY, TC_Q_THRUST),
                                       tc_setup_fixed(setup, TC_AF_UNCERTAINTY + 1, TC_Q_THRUST));
    *settings = (tc_hover_settings){
        .motor_share = tc_lag_share(lag, setup->period),
        .memory = tc_setup_fixed(setup, TC_POS_HOVER_TIME, TC_Q_TIME),
        .lowest = tc_clamp(tc_divide(least_allowed, least, TC_Q_THRUST, &ignored),
                           TC_HOVER_THRUST / 4, TC_HOVER_THRUST),
        .highest = tc_clamp(tc_divide(TC_MAX_HOVER_LOAD, most, TC_Q_THRUST, &ignored),
                            TC_HOVER_THRUST, 4 * TC_HOVER_THRUST),
        .highest_torque = tc_max(tc_divide(TC_MIXER_MAX_TORQUE, torque, TC_Q_THRUST, &ignored) - 8,
                                 TC_HOVER_THRUST),
        .torque_rise = TC_HOVER_THRUST + tc_max(uncertainty - TRUSTED, 0) / 7 * 10,
        .torque_fall = tc_inverse(tc_hover_thrust_times(uncertainty, uncertainty), 2 * TC_Q_THRUST),
        .hover_load = most,
    };
}

/* A file that hovers near full thrust leaves the laws little torque. Scaling that down too would
 * starve them, so they keep half of what the rotors really have to spare, or all that they had. */
static int32_t least_useful_torque(const tc_hover_settings *settings, int32_t thrust) {
    const int32_t load = tc_hover_thrust_times(settings->hover_load, thrust);
    const int32_t room = tc_min(load, TC_ONE(TC_Q_UNIT) - load);
    return tc_narrow_clip(tc_wide(room, settings->highest_torque), TC_Q_UNIT, TC_HOVER_THRUST);
}

/* Too little gain is the lesser danger, so the torque may fall much further than it may rise. */
static void set_factors(tc_hover_thrust *hover, int32_t thrust) {
    const tc_hover_settings *settings = &hover->settings;
    hover->thrust = tc_clamp(thrust, settings->lowest, settings->highest);
    if (!hover->holds_torque) {
        const int32_t least =
            tc_max(tc_hover_thrust_times(hover->usual_torque, settings->torque_fall),
                   least_useful_torque(settings, hover->thrust));
        const int32_t most =
            tc_min(tc_hover_thrust_times(hover->usual_torque, settings->torque_rise),
                   settings->highest_torque);
        hover->torque = tc_min(tc_max(hover->thrust, least), most);
    }
}

void tc_hover_thrust_reset(tc_hover_thrust *hover, uint32_t stored) {
    int32_t thrust;
    tc_real32_to_fixed(stored, TC_Q_THRUST, &thrust);
    *hover = (tc_hover_thrust){.usual_torque = TC_HOVER_THRUST, .settings = hover->settings};
    set_factors(hover, thrust);
}

static bool is_moving_vertically(const tc_estimate *estimate) {
    return tc_has_height(estimate) && tc_abs(estimate->velocity[2]) > MOVING_SPEED;
}

/* The ground pushes as the rotors do. A vehicle that is still may be standing on it, unless it is
 * under height control and not on its way down. */
static bool is_clear_of_the_ground(const tc_vehicle_state *state) {
    const bool holds_height = state->setpoint->kind != TC_SETPOINT_KIND_ATTITUDE;
    if (state->mode == TC_MODE_RIG) {
        return holds_height; /* A rig that gives the thrust itself means just that thrust. */
    }
    return tc_is_airborne(state) &&
           (is_moving_vertically(state->estimate) ||
            (holds_height && state->setpoint->velocity[2] < SINKING_SETPOINT));
}

/* The mean of all since lift-off, and later of the last POS_HOVER_TIME. */
void tc_hover_thrust_learn(tc_hover_thrust *hover, const tc_vehicle_state *state,
                           bool wants_to_climb, bool short_of_thrust) {
    const int32_t force =
        tc_narrow_clip(tc_wide(hover->mean_force, TC_PER_GRAVITY(Q_PER_GRAVITY)),
                       TC_Q_ACCELERATION + Q_PER_GRAVITY - TC_Q_THRUST, 4 * TC_HOVER_THRUST);
    hover->mean_force = 0;
    if (hover->settings.memory == 0 || tc_imu_has_failed(state->estimate) || short_of_thrust ||
        !is_clear_of_the_ground(state) || force < MIN_FORCE ||
        (hover->motor_thrust < MIN_THRUST && !wants_to_climb)) {
        return;
    }
    /* Air that flows through the rotors changes their thrust, so a fast climb counts for little. */
    const bool fast = tc_abs(state->estimate->velocity[2]) > FAST_SPEED && hover->time > PRIOR_TIME;
    const int32_t cycle = state->limits->cycle_time / (fast ? 8 : 1);
    hover->time = tc_min(hover->time + cycle, tc_max(hover->settings.memory, PROOF_TIME));
    const int32_t share =
        tc_fraction(cycle, tc_min(hover->time, hover->settings.memory) + cycle + PRIOR_TIME);
    const int32_t surprise = tc_clip(hover->motor_thrust - force, MAX_SURPRISE);
    const int32_t change = tc_round(tc_wide(surprise, share), TC_Q_UNIT);
    set_factors(hover, hover->thrust + tc_hover_thrust_times(change, hover->thrust));
    if (hover->time >= PROOF_TIME && is_moving_vertically(state->estimate)) {
        hover->proven = hover->thrust;
    }
}

void tc_hover_thrust_scale(const tc_hover_thrust *hover, const tc_mixer *told, tc_mixer *mixer) {
    tc_saturations ignored = {0};
    const int32_t thrust = hover->thrust, torque = hover->torque;
    /* tc_inverse() rounds down, and the airframe's own mixer must come out as it is. */
    const int32_t inverse =
        thrust == TC_HOVER_THRUST ? TC_HOVER_THRUST : tc_inverse(thrust, 2 * TC_Q_THRUST);
    for (int rotor = 0; rotor < told->rotor_count; rotor++) {
        const int32_t *row = told->load_per_channel[rotor];
        int32_t *scaled = mixer->load_per_channel[rotor];
        TC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            scaled[axis] = tc_hover_thrust_times(row[axis], torque);
        }
        scaled[TC_MIXER_THRUST] = tc_hover_thrust_times(row[TC_MIXER_THRUST], thrust);
        mixer->thrust_per_load[rotor] =
            tc_hover_thrust_times(told->thrust_per_load[rotor], inverse);
    }
    /* Each limit stays a little inside, so that rounding cannot take a rotor past its own. */
    const int32_t inside = thrust == TC_HOVER_THRUST ? 0 : 32;
    mixer->thrust_min = tc_hover_thrust_times(told->thrust_min, inverse) + inside;
    mixer->thrust_max = tc_multiply(told->thrust_max, inverse, TC_Q_THRUST, &ignored) - inside;
}
