#include "laws/it2_lag_position.h"

#include "math/elementary.h"
#include "math/filter.h"

#define DRAG_LIMIT TC_ONE(29) /* 2/s */
#define DRAG_MEMORY 20        /* m^2/s: the most information kept about drag */
#define FIRST_CONFIDENCE TC_RATIO(1, 10, 30)
#define SWAY_LIMIT TC_ONE(27) /* 0.5 m */
/* The downward pull, m/s^2, beyond which a vehicle is thought to carry something. */
#define LOAD_THRESHOLD TC_RATIO(7, 10, 22)
/* The mean swing, rad Q28, at which damping starts, and at which it has faded out again. */
#define SWING_START TC_RATIO(2, 10, 28)
#define SWING_END TC_RATIO(4, 100, 28)
#define SWING_MOST TC_RATIO(7, 10, 28)     /* more than any cable gives: it is wind */
#define WIND_THRESHOLD TC_RATIO(8, 10, 22) /* m/s^2 */
#define HEAVIEST_UNLOADED TC_ONE(22)

void tc_it2_lag_position_configure(tc_it2_lag_position_settings *settings, tc_setup *setup,
                                   int axis) {
    const int observer = tc_position_gain(TC_LAGP_OBSERVER, axis),
              integral = tc_position_gain(TC_LAGP_I, axis);
    const tc_real step = tc_setup_per_tick(setup, observer);
    if (tc_real_less(tc_real_ratio(1, 2), step)) {
        tc_setup_refuse(setup, observer); /* too fast for the loop rate */
    }
    *settings = (tc_it2_lag_position_settings){
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
        .observer_stiffness = tc_setup_fit(
            setup, tc_real_multiply(step, tc_setup_get(setup, observer)), 24, observer),
        .observer_damping =
            tc_setup_fit(setup, tc_real_multiply(step, tc_real_ratio(3, 2)), 30, observer),
        .position_gain = tc_setup_fixed(setup, tc_position_gain(TC_LAGP_POSITION, axis), 22),
        .velocity_gain = tc_setup_fixed(setup, tc_position_gain(TC_LAGP_VELOCITY, axis), 22),
        .acceleration_gain = tc_setup_fixed(setup, tc_position_gain(TC_LAGP_ACCEL, axis), 22),
        .integral = tc_setup_fit(setup, tc_setup_per_tick(setup, integral), 29, integral),
        .lead = tc_setup_fixed(setup, tc_position_gain(TC_LAGP_FF_JERK, axis), 26),
        .observer_lead = tc_setup_fixed(setup, tc_position_gain(TC_LAGP_LEAD, axis), 24),
        .steady_share = tc_lag_share(tc_setup_get(setup, TC_LAGP_STEADY), setup->period),
        .swing_gain = tc_setup_fixed(setup, TC_LAGP_SWING, 22),
        .swing_leak = tc_setup_fixed(setup, TC_LAGP_RETURN, 22),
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

/* Steps 1 and 2. */
static void observe(const tc_it2_lag_position_settings *settings, tc_it2_lag_position_state *state,
                    const tc_position_input *input, int axis, int32_t drag,
                    tc_saturations *saturations) {
    const int32_t miss =
        tc_subtract(input->unexplained[axis] + drag, state->disturbance, saturations);
    state->disturbance_rate = tc_narrow(
        tc_wide(settings->observer_stiffness, miss) +
            tc_round_wide(tc_wide(TC_ONE(30) - settings->observer_damping, state->disturbance_rate),
                          4),
        26, saturations);
    state->disturbance = tc_clip(
        state->disturbance + tc_round(tc_wide(state->disturbance_rate, settings->period), 30),
        TC_ACCELERATION_LIMIT);
    state->steady = tc_lag(state->steady, state->disturbance, settings->steady_share);
}

/* Step 3. Only changes of the commanded speed teach, so that wind does not pass for drag. */
static void learn_drag(const tc_it2_lag_position_settings *settings,
                       tc_it2_lag_position_state *state, int32_t velocity,
                       tc_saturations *saturations) {
    state->steady_velocity = tc_lag(state->steady_velocity, velocity, settings->steady_share);
    const int32_t surge = velocity - state->steady_velocity;
    const int32_t weighted = tc_round(tc_wide(surge, settings->period / DRAG_MEMORY), 23); /* Q31 */
    const int32_t learned = tc_narrow_clip(tc_wide(weighted, surge), 23, TC_ONE(30) - 1);
    state->drag_confidence =
        tc_clamp(state->drag_confidence + learned, FIRST_CONFIDENCE, TC_ONE(30));
    const int32_t gain =
        tc_multiply(weighted, tc_inverse(state->drag_confidence, 56), 26, saturations);
    state->drag =
        tc_clamp(state->drag - tc_narrow_clip(tc_wide(gain, state->disturbance - state->steady), 25,
                                              DRAG_LIMIT),
                 0, DRAG_LIMIT);
}

/* From 0 at `low` to 1 at twice that, Q22. The two share any format. */
static int32_t ramp(int32_t value, int32_t low) {
    return tc_round(tc_wide(tc_clamp(value - low, 0, low), tc_inverse(low, 50)), 28);
}

/* Step 4. A swinging load shows as a lasting downward pull, beyond the least that the vehicle has
 * had lately, with a sideways one that comes and goes. Strong wind can show as both, but it pushes
 * sideways even between its downward pulls. */
static void weigh_load(const tc_it2_lag_position_settings *settings,
                       tc_it2_lag_position_state states[3]) {
    tc_it2_lag_position_state *state = &states[TC_DOWN];
    state->load = tc_max(state->steady - state->unloaded, 0);
    const bool damping = state->swing_response > 0;
    state->swing_response = 0;
    const int32_t swing = tc_max(states[0].swing, states[1].swing);
    if (state->load < LOAD_THRESHOLD) {
        state->gustiness = swing;
        state->unloaded = tc_min(tc_lag(state->unloaded, state->steady, settings->period / 4),
                                 tc_min(state->steady, HEAVIEST_UNLOADED));
        return;
    }
    const int32_t per_load = tc_inverse(state->load, 48); /* Q26 */
    const int32_t angle = tc_narrow_clip(tc_wide(swing, per_load), 20, TC_ONE(28));
    if (angle > SWING_MOST) {
        state->gustiness = swing;
    }
    if (!damping && angle < SWING_START) {
        return;
    }
    const int32_t wind =
        tc_max(tc_max(tc_abs(states[0].steady), tc_abs(states[1].steady)), 6 * state->gustiness);
    const int32_t certainty =
        tc_min(tc_min(ramp(state->load, LOAD_THRESHOLD), ramp(angle, SWING_END)),
               TC_ONE(22) - ramp(wind, WIND_THRESHOLD));
    state->swing_response =
        tc_round(tc_wide(tc_round(tc_wide(settings->swing_gain, certainty), 22), per_load), 26);
}

typedef struct {
    int32_t position, velocity, acceleration; /* Q22 */
} sway;

/* Step 5. The cable's sideways pull over its downward pull is its angle. Moving toward the load at
 * a speed in proportion to that angle takes energy out of the swing. */
static sway follow_load(const tc_it2_lag_position_settings *settings,
                        tc_it2_lag_position_state *state, const tc_it2_lag_position_state *down,
                        int32_t acceleration, int32_t applied) {
    /* A load trails any steady acceleration, and an error in the mass scales all thrust. */
    const int32_t trailing =
        tc_narrow_clip(tc_wide(tc_multiply_high(down->load, TC_PER_GRAVITY_Q32), acceleration) +
                           tc_wide(tc_multiply_high(down->unloaded, TC_PER_GRAVITY_Q32), applied),
                       22, TC_ACCELERATION_LIMIT);
    state->steady_trailing = tc_lag(state->steady_trailing, trailing, settings->steady_share);
    const int32_t pull = state->disturbance - state->steady + trailing - state->steady_trailing;
    state->swing =
        tc_lag(state->swing, tc_min(tc_abs(pull), TC_ACCELERATION_LIMIT), settings->period / 4);
    const int32_t position = tc_round(state->sway, 6);
    const int32_t velocity = tc_narrow_clip(tc_wide(down->swing_response, pull) -
                                                tc_wide(settings->swing_leak, position),
                                            22, 2 * TC_ONE(22));
    state->sway =
        tc_clip(state->sway + tc_round(tc_wide(velocity, settings->period), 26), SWAY_LIMIT);
    return (sway){position, velocity,
                  tc_narrow_clip(tc_wide(down->swing_response, state->disturbance_rate) -
                                     tc_wide(settings->swing_leak / 4, velocity),
                                 20, 4 * TC_ONE(22))};
}

int32_t tc_it2_lag_position_step(const tc_it2_lag_position_settings *settings,
                                 tc_it2_lag_position_state states[3],
                                 const tc_position_input *input, int axis,
                                 tc_saturations *saturations) {
    tc_it2_lag_position_state *state = &states[axis];
    const int32_t drag = tc_round(tc_wide(state->drag, input->reference_velocity[axis]), 28);
    observe(settings, state, input, axis, drag, saturations);
    sway offset = {0, 0, 0};
    if (axis == TC_DOWN) {
        weigh_load(settings, states);
    } else {
        learn_drag(settings, state, input->reference_velocity[axis], saturations);
        offset = follow_load(settings, state, &states[TC_DOWN], input->acceleration[axis],
                             input->applied[axis]);
    }

    /* Step 6. */
    const int32_t error = input->error[axis] - offset.position;
    const int32_t miss =
        tc_subtract(offset.velocity - tc_multiply(settings->position_gain, error, 22, saturations),
                    input->velocity_error[axis], saturations);
    const int32_t needed =
        input->acceleration[axis] + offset.acceleration + drag - state->disturbance;
    const int32_t jerk =
        input->jerk[axis] + tc_multiply_high(state->drag, input->acceleration[axis]); /* Q18 */
    const int32_t acceleration = tc_narrow_clip(
        tc_widen(needed + tc_round(state->bias, 7), 22) + tc_wide(settings->velocity_gain, miss) +
            tc_wide(settings->acceleration_gain, needed - input->applied[axis]) +
            tc_wide(settings->lead, jerk) -
            tc_wide(settings->observer_lead, state->disturbance_rate),
        22, TC_ACCELERATION_LIMIT);
    if (input->shortfall[axis] == 0) {
        state->bias = tc_position_integrate_bias(state->bias, settings->integral, error);
    }
    return acceleration;
}
