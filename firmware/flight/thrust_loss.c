#include "flight/thrust_loss.h"

#include "math/elementary.h"
#include "math/filter.h"

/* A rotor's load from roll and pitch, as a fraction of its load in a hover. */
enum { Q_OVERLOAD = 15 };
/* From a row of the mixer times a torque or a thrust, which share a format, to a load. */
enum { LOAD_SHIFT = TC_Q_UNIT + TC_Q_TORQUE - TC_Q_LOAD };

#define MIN_SINK TC_MILLI(80, TC_Q_VELOCITY)
#define SINK_TOLERANCE TC_MILLI(300, TC_Q_VELOCITY)
/* With more specific force than this, the vehicle is already pulling out of its descent. */
#define RECOVERING_FORCE (TC_GRAVITY_Q22 / 10 * 11)
#define UPRIGHT_COSINE TC_RATIO(7, 10, TC_Q_UNIT) /* of 45 degrees */
#define RECOVERY_TIME TC_MILLI(3000, TC_Q_TIME)
#define MAX_HEIGHT_ERROR TC_MILLI(160, TC_Q_POSITION)

/* A vehicle that can lift this much has a rotor boosted, and a weaker one has its yaw forced. */
#define AMPLE_THRUST TC_RATIO(5, 2, TC_Q_THRUST)
#define OVERLOAD_THRESHOLD TC_RATIO(3, 4, Q_OVERLOAD)
#define MAX_BOOST TC_RATIO(3, 4, TC_Q_UNIT)
/* A boost beyond this counts as a shortage of thrust, and so ends in a landing. */
#define LARGE_BOOST (MAX_BOOST / 3)

/* Just under full load, so that rounding saturates no rotor. */
#define MAX_LOAD TC_RATIO(998, 1000, TC_Q_LOAD)
/* A gust passes sooner than this, so until then the yaw torque is only reduced. */
#define FORCE_YAW_DELAY TC_MILLI(400, TC_Q_TIME)
/* Roll and pitch torques that add up to this are no gust, so the yaw is forced at once. */
#define LARGE_TILT_TORQUE TC_RATIO(8, 10, TC_Q_TORQUE)
#define MAX_SPIN_RATE TC_WHOLE(6, TC_Q_RATE)

/* The vehicle sinks and is hardly slowing, though it asks for nearly all the thrust, or for more
 * than the mixer gives. */
static bool is_short_of_thrust(const tc_thrust_loss_input *input, const tc_vehicle_state *state) {
    const int32_t demand = state->thrust_demand;
    const int32_t wanted_sink = input->direct_thrust ? 0 : state->setpoint->velocity[2];
    return tc_has_height(state->estimate) && input->upward_force < RECOVERING_FORCE &&
           state->estimate->velocity[2] > tc_max(wanted_sink + SINK_TOLERANCE, MIN_SINK) &&
           (demand > state->thrust_max - state->thrust_max / 16 ||
            state->thrust_delivered < demand - demand / 32);
}

/* How far the load that roll and pitch put on a rotor is above the threshold, in Q_OVERLOAD. */
static int32_t overload(const int32_t row[TC_MIXER_CHANNELS], const int32_t torque[3]) {
    const int32_t load =
        tc_round(tc_wide(row[0], torque[0]) + tc_wide(row[1], torque[1]), LOAD_SHIFT);
    const int32_t hover_load = row[TC_MIXER_THRUST] >> (TC_Q_UNIT + Q_OVERLOAD - TC_Q_LOAD);
    return tc_clip(load / tc_max(hover_load, 1) - OVERLOAD_THRESHOLD, TC_ONE(Q_OVERLOAD));
}

/* The boost is the integral of the overload. While it is zero, each cycle tries the next rotor. */
static void update_boost(tc_thrust_loss *loss, const tc_thrust_loss_input *input,
                         const tc_vehicle_state *state) {
    const tc_mixer *mixer = input->mixer;
    if (state->thrust_max < AMPLE_THRUST) {
        return;
    }
    if (loss->boost == 0) {
        loss->rotor = loss->rotor + 1 < mixer->rotor_count ? loss->rotor + 1 : 0;
    }
    /* Q_OVERLOAD + TC_Q_TIME is one bit finer than TC_Q_UNIT, which makes the gain 2 a second. */
    const int32_t step =
        overload(mixer->load_per_channel[loss->rotor], input->torque) * state->limits->cycle_time;
    loss->boost = tc_clamp(loss->boost + step, 0, MAX_BOOST);
}

void tc_thrust_loss_update(tc_thrust_loss *loss, const tc_thrust_loss_input *input,
                           const tc_vehicle_state *state) {
    if (!tc_is_airborne(state)) {
        *loss = (tc_thrust_loss){0};
        return;
    }
    const tc_limits *limits = state->limits;
    const bool landing = (state->alarms & TC_ALARM_THRUST_SHORT) != 0;
    if (is_short_of_thrust(input, state) || loss->yaw_forced || loss->boost > LARGE_BOOST ||
        landing) {
        /* Whoever sets the thrust may be pulling out of a dive, and is not made to land. */
        const int32_t longest =
            input->direct_thrust ? TC_THRUST_LOSS_TIMEOUT / 2 : TC_THRUST_LOSS_TIMEOUT;
        loss->time = tc_min(tc_count_up(loss->time, limits), longest);
    } else {
        loss->time = tc_count_down(loss->time, limits);
    }
    loss->yaw_forced = false;

    /* A vehicle on its side falls because of its attitude, and needs every control to recover. */
    if (tc_tilt_cosine(state->estimate) < UPRIGHT_COSINE && !landing) {
        loss->time = 0;
        loss->recovery_time = 0;
    }
    loss->recovery_time =
        loss->time > 0 ? RECOVERY_TIME : tc_count_down(loss->recovery_time, limits);

    const int32_t one_second_share = limits->cycle_time * TC_ONE(TC_Q_SHARE - TC_Q_TIME);
    loss->mean_thrust = tc_lag(loss->mean_thrust, state->thrust_delivered, one_second_share);
    update_boost(loss, input, state);
}

void tc_thrust_loss_limit_position(const tc_thrust_loss *loss, const tc_vehicle_state *state,
                                   tc_position_stage *stage, tc_setpoint *setpoint) {
    if (loss->recovery_time == 0) {
        stage->min_lift = 0;
        stage->lift_shortfall = 0;
        return;
    }
    stage->min_lift = tc_thrust_per_mass(loss->mean_thrust / 5 * 4);
    stage->lift_shortfall =
        tc_thrust_per_mass(tc_max(state->thrust_demand - state->thrust_delivered, 0));
    const int32_t down = tc_clip(state->estimate->position[2], TC_MAX_COORDINATE);
    setpoint->position[2] =
        tc_clamp(setpoint->position[2], down - MAX_HEIGHT_ERROR, down + MAX_HEIGHT_ERROR);
}

/* The size of the yaw torque that uses up a rotor's headroom, given its load per unit of yaw. */
static int32_t yaw_to_saturate(int32_t headroom, int32_t load_per_yaw) {
    tc_saturations ignored = {0};
    return tc_clip(tc_divide(headroom, load_per_yaw, LOAD_SHIFT, &ignored), 4 * TC_FULL_TORQUE);
}

/* The yaw torque nearest torque[2] at which no rotor exceeds full thrust. If there is none, the
 * thrust is lowered until there is; the mixer would lower it as if yaw could not help. */
static int32_t nearest_feasible_yaw(const tc_mixer *mixer, const int32_t torque[3],
                                    int32_t *thrust) {
    const int32_t lift = tc_clamp(*thrust, mixer->thrust_min, mixer->thrust_max);

    /* For each direction of spin: the least headroom of any rotor, in TC_Q_LOAD, and that rotor's
     * load per unit of yaw, in TC_Q_UNIT. */
    int32_t headroom[2] = {INT32_MAX, INT32_MAX};
    int32_t load_per_yaw[2] = {TC_ONE(TC_Q_UNIT), TC_ONE(TC_Q_UNIT)};
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        const int32_t load = tc_round(tc_wide(row[0], torque[0]) + tc_wide(row[1], torque[1]) +
                                          tc_wide(row[TC_MIXER_THRUST], lift),
                                      LOAD_SHIFT);
        const int spin = row[2] > 0 ? 1 : 0;
        if (row[2] != 0 && MAX_LOAD - load < headroom[spin]) {
            headroom[spin] = MAX_LOAD - load;
            load_per_yaw[spin] = tc_abs(row[2]);
        }
    }

    /* Yaw only moves load from one direction to the other, so it cannot cure a negative mean. */
    const int32_t excess = tc_max(-(headroom[0] / 2 + headroom[1] / 2), 0);
    *thrust = lift - tc_round(tc_wide(excess, mixer->thrust_per_load[0]),
                              TC_Q_LOAD + TC_Q_THRUST_PER_LOAD - TC_Q_THRUST);

    const int32_t lowest = -yaw_to_saturate(headroom[0], load_per_yaw[0]);
    const int32_t highest = yaw_to_saturate(headroom[1], load_per_yaw[1]);
    const int32_t yaw =
        lowest <= highest ? tc_clamp(torque[2], lowest, highest) : (lowest + highest) / 2;
    return tc_clip(yaw, TC_FULL_TORQUE);
}

void tc_thrust_loss_trade_yaw(tc_thrust_loss *loss, const tc_mixer *mixer, int32_t yaw_rate,
                              int32_t torque[3], int32_t *thrust) {
    int32_t feasible_thrust = *thrust;
    const int32_t feasible_yaw = nearest_feasible_yaw(mixer, torque, &feasible_thrust);
    const int32_t reduced_yaw = tc_clamp(feasible_yaw, tc_min(torque[2], 0), tc_max(torque[2], 0));
    const bool no_gust =
        loss->time >= FORCE_YAW_DELAY || tc_abs(torque[0]) + tc_abs(torque[1]) > LARGE_TILT_TORQUE;
    loss->yaw_forced = no_gust && feasible_yaw != reduced_yaw && mixer->thrust_max < AMPLE_THRUST &&
                       tc_abs(yaw_rate) < MAX_SPIN_RATE;
    if (loss->yaw_forced) {
        torque[2] = feasible_yaw;
        *thrust = feasible_thrust;
    } else {
        torque[2] = reduced_yaw;
    }
}
