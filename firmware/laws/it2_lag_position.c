#include "laws/it2_lag_position.h"

#include "math/elementary.h"
#include "math/filter.h"

enum {
    Q_DISTURBANCE_RATE = TC_Q_IT2_LAG_POSITION_DISTURBANCE_RATE,
    Q_DRAG = TC_Q_IT2_LAG_POSITION_DRAG,
    Q_SWAY = TC_Q_IT2_LAG_POSITION_SWAY,
    Q_SWING_RESPONSE = TC_Q_IT2_LAG_POSITION_SWING_RESPONSE,
    Q_DRAG_GAIN = 31,           /* the learning gain of the drag, within +-1 */
    Q_PER_DRAG_CONFIDENCE = 26, /* at most 10 */
    Q_PER_LOAD = 26,            /* s^2/m: 1 / the load's pull, at most 1.5 */
    Q_SWING = 28,               /* rad: the cable's angle, within 1 */
    Q_CERTAINTY = 22,           /* that a load swings, from 0 to 1 */
    /* The formats of sums of products. */
    Q_OBSERVER_SUM = TC_Q_IT2_LAG_STIFFNESS + TC_Q_ACCELERATION,
    Q_COMMAND_SUM = TC_Q_POSITION_GAIN + TC_Q_ACCELERATION,
};
_Static_assert(TC_Q_IT2_LAG_OBSERVER_LEAD + Q_DISTURBANCE_RATE == Q_COMMAND_SUM &&
                   Q_DRAG + TC_Q_ACCELERATION == TC_Q_HIGH + TC_Q_JERK &&
                   Q_SWING_RESPONSE + TC_Q_ACCELERATION == TC_Q_POSITION_GAIN + TC_Q_POSITION_ERROR,
               "the observer's lead, the drag's jerk and the sway's terms are added unshifted");

#define DRAG_LIMIT TC_WHOLE(2, Q_DRAG) /* 1/s */
#define DRAG_MEMORY 20                 /* m^2/s: the most information kept about drag */
#define FIRST_CONFIDENCE TC_PERCENT(10, TC_Q_UNIT)
/* How far, how fast and how briskly the vehicle may leave its path to follow a load. */
#define SWAY_LIMIT TC_MILLI(500, Q_SWAY)
#define SWAY_SPEED_LIMIT TC_WHOLE(2, TC_Q_VELOCITY)
#define SWAY_ACCELERATION_LIMIT TC_WHOLE(4, TC_Q_ACCELERATION)
/* The downward pull beyond which a vehicle is thought to carry something. */
#define LOAD_THRESHOLD TC_MILLI(700, TC_Q_ACCELERATION)
/* The most downward pull that may be put down to an error in the mass, and not to a load. */
#define HEAVIEST_UNLOADED TC_ONE(TC_Q_ACCELERATION)
/* The mean swing at which damping starts, and at which it has faded out again. */
#define SWING_START TC_MILLI(200, Q_SWING)
#define SWING_END TC_MILLI(40, Q_SWING)
/* No load swings more than this on average, so a larger angle is taken for wind. */
#define SWING_MAX TC_MILLI(700, Q_SWING)
/* The sideways push of wind at which damping begins to fade out. */
#define WIND_THRESHOLD TC_MILLI(800, TC_Q_ACCELERATION)

void tc_it2_lag_position_configure(tc_it2_lag_position_settings *settings, tc_setup *setup,
                                   int axis) {
    const int observer = tc_position_gain(TC_LAGP_OBSERVER, axis),
              integral = tc_position_gain(TC_LAGP_I, axis);
    const tc_real step = tc_setup_per_tick(setup, observer);
    if (tc_real_less(tc_real_ratio(1, 2), step)) {
        tc_setup_refuse(setup, observer); /* too fast for the loop rate */
    }
    *settings = (tc_it2_lag_position_settings){
        .period = tc_setup_fit(setup, setup->period, TC_Q_PERIOD, TC_LOOP_RATE),
        .observer_stiffness =
            tc_setup_fit(setup, tc_real_multiply(step, tc_setup_get(setup, observer)),
                         TC_Q_IT2_LAG_STIFFNESS, observer),
        .observer_damping =
            tc_setup_fit(setup, tc_real_multiply(step, tc_real_ratio(3, 2)), TC_Q_UNIT, observer),
        .position_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_LAGP_POSITION, axis), TC_Q_POSITION_GAIN),
        .velocity_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_LAGP_VELOCITY, axis), TC_Q_POSITION_GAIN),
        .acceleration_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_LAGP_ACCEL, axis), TC_Q_POSITION_GAIN),
        .integral =
            tc_setup_fit(setup, tc_setup_per_tick(setup, integral), TC_Q_BIAS_GAIN, integral),
        .jerk_gain = tc_setup_fixed(setup, tc_position_gain(TC_LAGP_FF_JERK, axis), TC_Q_JERK_GAIN),
        .observer_lead =
            tc_setup_fixed(setup, tc_position_gain(TC_LAGP_LEAD, axis), TC_Q_IT2_LAG_OBSERVER_LEAD),
        .steady_share = tc_lag_share(tc_setup_get(setup, TC_LAGP_STEADY), setup->period),
        .swing_gain = tc_setup_fixed(setup, TC_LAGP_SWING, TC_Q_POSITION_GAIN),
        .swing_leak = tc_setup_fixed(setup, TC_LAGP_RETURN, TC_Q_POSITION_GAIN),
    };
}

void tc_it2_lag_position_reset(tc_it2_lag_position_state *state, const tc_position_input *input,
                               int axis, int32_t trim) {
    *state = (tc_it2_lag_position_state){
        .disturbance = -trim,
        .steady = -trim,
        .steady_velocity = input->reference_velocity[axis],
        .drag_confidence = FIRST_CONFIDENCE,
        .unloaded = HEAVIEST_UNLOADED,
    };
}

/* Steps 1 and 2: a second-order observer of the acceleration that neither thrust nor the learned
 * drag explains, and its steady part. */
static void observe(const tc_it2_lag_position_settings *settings, tc_it2_lag_position_state *state,
                    const tc_position_input *input, int axis, int32_t drag,
                    tc_saturations *saturations) {
    const int32_t innovation =
        tc_subtract(input->unexplained[axis] + drag, state->disturbance, saturations);
    const int64_t rate = tc_wide(settings->observer_stiffness, innovation) +
                         tc_round_wide(tc_wide(TC_ONE(TC_Q_UNIT) - settings->observer_damping,
                                               state->disturbance_rate),
                                       TC_Q_UNIT + Q_DISTURBANCE_RATE - Q_OBSERVER_SUM);
    state->disturbance_rate = tc_narrow(rate, Q_OBSERVER_SUM - Q_DISTURBANCE_RATE, saturations);
    const int shift = Q_DISTURBANCE_RATE + TC_Q_PERIOD - TC_Q_ACCELERATION;
    state->disturbance = tc_clip(
        state->disturbance + tc_round(tc_wide(state->disturbance_rate, settings->period), shift),
        TC_ACCELERATION_LIMIT);
    state->steady = tc_lag(state->steady, state->disturbance, settings->steady_share);
}

/* Step 3: scalar recursive least squares for the drag. The regressor is the unsteady part of the
 * commanded velocity, so that a steady wind is not mistaken for drag. */
static void learn_drag(const tc_it2_lag_position_settings *settings,
                       tc_it2_lag_position_state *state, int32_t velocity,
                       tc_saturations *saturations) {
    state->steady_velocity = tc_lag(state->steady_velocity, velocity, settings->steady_share);
    const int32_t regressor = velocity - state->steady_velocity;
    const int32_t weighted = tc_round(tc_wide(regressor, settings->period / DRAG_MEMORY),
                                      TC_Q_VELOCITY + TC_Q_PERIOD - Q_DRAG_GAIN);
    const int32_t gained =
        tc_narrow_clip(tc_wide(weighted, regressor), Q_DRAG_GAIN + TC_Q_VELOCITY - TC_Q_UNIT,
                       TC_ONE(TC_Q_UNIT) - 1);
    state->drag_confidence =
        tc_clamp(state->drag_confidence + gained, FIRST_CONFIDENCE, TC_ONE(TC_Q_UNIT));
    const int32_t per_confidence =
        tc_inverse(state->drag_confidence, TC_Q_UNIT + Q_PER_DRAG_CONFIDENCE);
    const int32_t gain = tc_multiply(weighted, per_confidence, Q_PER_DRAG_CONFIDENCE, saturations);
    state->drag =
        tc_clamp(state->drag - tc_narrow_clip(tc_wide(gain, state->disturbance - state->steady),
                                              Q_DRAG_GAIN + TC_Q_ACCELERATION - Q_DRAG, DRAG_LIMIT),
                 0, DRAG_LIMIT);
}

/* From 0 at `low` to 1 at twice that, in Q_CERTAINTY. The two share any format. */
static int32_t ramp(int32_t value, int32_t low) {
    enum { Q_QUOTIENT = 50 }; /* the inverse of each threshold then nearly fills a word */
    return tc_round(tc_wide(tc_clamp(value - low, 0, low), tc_inverse(low, Q_QUOTIENT)),
                    Q_QUOTIENT - Q_CERTAINTY);
}

/* The share of a low-pass with a time constant of two seconds. */
static int32_t two_second_share(const tc_it2_lag_position_settings *settings) {
    return settings->period / TC_WHOLE(2, TC_Q_PERIOD - TC_Q_SHARE);
}

/* Step 4. A swinging load shows as a lasting downward pull, beyond the least that the vehicle has
 * had lately, with a sideways one that comes and goes. Strong wind can show as both, but it pushes
 * sideways even between its downward pulls. */
static void detect_load(const tc_it2_lag_position_settings *settings,
                        tc_it2_lag_position_state states[3], int32_t extra_weight) {
    tc_it2_lag_position_state *state = &states[TC_DOWN];
    const int32_t pull = state->steady + extra_weight;
    state->load = tc_max(pull - state->unloaded, 0);
    const bool damping = state->swing_response > 0;
    state->swing_response = 0;
    const int32_t swing = tc_max(states[0].swing, states[1].swing);
    if (state->load < LOAD_THRESHOLD) {
        state->gustiness = swing;
        state->unloaded = tc_min(tc_lag(state->unloaded, pull, two_second_share(settings)),
                                 tc_min(pull, HEAVIEST_UNLOADED));
        return;
    }
    const int32_t per_load = tc_inverse(state->load, TC_Q_ACCELERATION + Q_PER_LOAD);
    const int32_t angle = tc_narrow_clip(tc_wide(swing, per_load),
                                         TC_Q_ACCELERATION + Q_PER_LOAD - Q_SWING, TC_ONE(Q_SWING));
    if (angle > SWING_MAX) {
        state->gustiness = swing;
    }
    if (!damping && angle < SWING_START) {
        return;
    }
    /* Gusts from before the load came count as a steady wind of six times their mean size. */
    const int32_t wind =
        tc_max(tc_max(tc_abs(states[0].steady), tc_abs(states[1].steady)), 6 * state->gustiness);
    const int32_t certainty =
        tc_min(tc_min(ramp(state->load, LOAD_THRESHOLD), ramp(angle, SWING_END)),
               TC_ONE(Q_CERTAINTY) - ramp(wind, WIND_THRESHOLD));
    const int32_t gain = tc_round(tc_wide(settings->swing_gain, certainty), Q_CERTAINTY);
    state->swing_response =
        tc_round(tc_wide(gain, per_load), TC_Q_POSITION_GAIN + Q_PER_LOAD - Q_SWING_RESPONSE);
}

/* An offset from the setpoint, in the formats of a position error, a velocity and
 * an acceleration. */
typedef struct {
    int32_t position, velocity, acceleration;
} sway;

/* Step 5. The cable's sideways pull over its downward pull is its angle. Moving toward the load at
 * a speed in proportion to that angle takes energy out of the swing. */
static sway follow_load(const tc_it2_lag_position_settings *settings,
                        tc_it2_lag_position_state *state, const tc_it2_lag_position_state *down,
                        const tc_position_input *input, int axis) {
    /* Part of the sideways pull is no swing: a load trails any steady acceleration, and an error in
     * the mass scales all thrust, as far as the hover thrust has not learned it. */
    const int32_t mass_error = down->unloaded - input->extra_weight;
    const int32_t trailing = tc_narrow_clip(
        tc_wide(tc_multiply_high(down->load, TC_PER_GRAVITY(TC_Q_HIGH)),
                input->acceleration[axis]) +
            tc_wide(tc_multiply_high(mass_error, TC_PER_GRAVITY(TC_Q_HIGH)), input->applied[axis]),
        TC_Q_ACCELERATION, TC_ACCELERATION_LIMIT);
    state->steady_trailing = tc_lag(state->steady_trailing, trailing, settings->steady_share);
    const int32_t pull = state->disturbance - state->steady + trailing - state->steady_trailing;
    state->swing = tc_lag(state->swing, tc_min(tc_abs(pull), TC_ACCELERATION_LIMIT),
                          two_second_share(settings));
    const int32_t position = tc_round(state->sway, Q_SWAY - TC_Q_POSITION_ERROR);
    const int32_t velocity = tc_narrow_clip(
        tc_wide(down->swing_response, pull) - tc_wide(settings->swing_leak, position),
        Q_SWING_RESPONSE + TC_Q_ACCELERATION - TC_Q_VELOCITY, SWAY_SPEED_LIMIT);
    state->sway = tc_clip(state->sway + tc_round(tc_wide(velocity, settings->period),
                                                 TC_Q_VELOCITY + TC_Q_PERIOD - Q_SWAY),
                          SWAY_LIMIT);

    /* The derivative of that velocity. */
    const int q = Q_SWING_RESPONSE + Q_DISTURBANCE_RATE;
    const int64_t change =
        tc_wide(down->swing_response, state->disturbance_rate) -
        tc_wide(settings->swing_leak / TC_ONE(TC_Q_POSITION_GAIN + TC_Q_VELOCITY - q), velocity);
    return (sway){position, velocity,
                  tc_narrow_clip(change, q - TC_Q_ACCELERATION, SWAY_ACCELERATION_LIMIT)};
}

int32_t tc_it2_lag_position_step(const tc_it2_lag_position_settings *settings,
                                 tc_it2_lag_position_state states[3],
                                 const tc_position_input *input, int axis,
                                 tc_saturations *saturations) {
    tc_it2_lag_position_state *state = &states[axis];
    const int32_t drag = tc_round(tc_wide(state->drag, input->reference_velocity[axis]), Q_DRAG);
    observe(settings, state, input, axis, drag, saturations);
    sway offset = {0, 0, 0};
    if (axis == TC_DOWN) {
        detect_load(settings, states, input->extra_weight);
    } else {
        learn_drag(settings, state, input->reference_velocity[axis], saturations);
        offset = follow_load(settings, state, &states[TC_DOWN], input, axis);
    }

    /* Step 6: feed-forward that cancels drag and disturbance, with feedback on the position, the
     * velocity and the acceleration that the vehicle still lacks. */
    const int32_t error = input->error[axis] - offset.position;
    const int32_t speed_error =
        tc_subtract(offset.velocity - tc_multiply(settings->position_gain, error,
                                                  TC_Q_POSITION_GAIN, saturations),
                    input->velocity_error[axis], saturations);
    const int32_t needed =
        input->acceleration[axis] + offset.acceleration + drag - state->disturbance;
    const int32_t jerk =
        input->jerk[axis] + tc_multiply_high(state->drag, input->acceleration[axis]);
    const int32_t feed_forward = needed + tc_round(state->bias, TC_Q_BIAS - TC_Q_ACCELERATION);
    const int64_t sum = tc_widen(feed_forward, Q_COMMAND_SUM - TC_Q_ACCELERATION) +
                        tc_wide(settings->velocity_gain, speed_error) +
                        tc_wide(settings->acceleration_gain, needed - input->applied[axis]) +
                        tc_wide(settings->jerk_gain, jerk) -
                        tc_wide(settings->observer_lead, state->disturbance_rate);
    const int32_t acceleration =
        tc_narrow_clip(sum, Q_COMMAND_SUM - TC_Q_ACCELERATION, TC_ACCELERATION_LIMIT);
    if (input->shortfall[axis] == 0) {
        state->bias = tc_position_integrate_bias(state->bias, settings->integral, error);
    }
    return acceleration;
}
