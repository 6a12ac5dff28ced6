/* The position stage with it2-lag or cascade in it. */
/* Proves: flight/position_stage.c flight/thrust_vector.h flight/thrust_vector.c */
/* Proves: laws/it2_lag_position.c laws/cascade_position.c laws/position_law.h */
/* Eva: -eva-min-loop-unroll=4 */
#include "geometry.h"
#include "mixers.h"
#include "parameters.h"

#include "flight/position_stage.c"
#include "flight/reference_filter.c"
#include "flight/thrust_vector.c"
#include "laws/cascade_position.c"
#include "laws/it2_lag_position.c"
#include "laws/position.c"

#define SI(x) ((x) * TC_ONE(22))

static tc_position_stage stage;
static int32_t own_law; /* the same id in either stage */
static tc_saturations saturations;

static int32_t tc_direction_by_lemma(int32_t direction[3], const int32_t v[3]) {
    return any_direction(direction);
}

static void tc_thrust_attitude_by_cases(int32_t attitude[4], const int32_t acceleration[3],
                                        int32_t yaw) {
    (tc_thrust_attitude)(attitude, acceleration, pieces(yaw, 8));
}

static void it2_lag_invariant(use how, tc_it2_lag_position_state *state) {
    RANGE(how, state->disturbance, -SI(64), SI(64));
    RANGE(how, state->steady, -SI(64), SI(64));
    RANGE(how, state->bias, -TC_ONE(30), TC_ONE(30));
    RANGE(how, state->drag, 0, DRAG_LIMIT);
    RANGE(how, state->steady_velocity, -SI(64), SI(64));
    RANGE(how, state->sway, -SWAY_LIMIT, SWAY_LIMIT);
    RANGE(how, state->steady_trailing, -SI(64), SI(64));
    RANGE(how, state->swing, 0, SI(64));
    RANGE(how, state->unloaded, -SI(94), HEAVIEST_UNLOADED);
    RANGE(how, state->gustiness, 0, SI(64));
    RANGE(how, state->load, 0, SI(188));
    RANGE(how, state->swing_response, -SI(1), SI(16));
    RANGE(how, state->drag_confidence, 0, TC_ONE(30));
}

static void invariant(use how) {
    RANGE(how, stage.motor_thrust, -SI(157), SI(157));
    RANGE(how, stage.min_lift, 0, SI(157));
    RANGE(how, stage.lift_shortfall, 0, SI(157));
    RANGE(how, stage.input.extra_weight, -SI(30), SI(30));
    RANGE(how, stage.usual_trim, -SI(30), SI(30));
    for (int axis = 0; axis < 3; axis++) {
        if (own_law == TC_LAW_IT2_LAG_POSITION) {
            it2_lag_invariant(how, &stage.laws.of.it2_lag_position[axis]);
        } else {
            RANGE(how, stage.laws.of.cascade_position[axis].integral, -INTEGRAL_LIMIT,
                  INTEGRAL_LIMIT);
        }
        RANGE(how, stage.resetting[axis], 0, 1);
        RANGE(how, stage.smoothing[axis], -SMOOTHING_LIMIT, SMOOTHING_LIMIT);
        RANGE(how, stage.trim[axis], -SI(30), SI(30));
        RANGE(how, stage.acceleration[axis], -SI(64), SI(64));
        RANGE(how, stage.input.velocity[axis], -SI(128), SI(128));
        RANGE(how, stage.input.applied[axis], -SI(220), SI(220));
        RANGE(how, stage.input.unexplained[axis], -SI(30), SI(30));
    }
}

/* While the stage runs, its sum holds one share for each tick since its period closed. */
static void running_invariant(use how) {
    const int32_t ticks = stage.settings.period_shift == 0 ? 0 : (stage.slot + 3) % 4;
    CHECK_WITHIN(stage.slot, 0, stage.settings.period_shift == 0 ? 0 : 3);
    for (int axis = 0; axis < 3; axis++) {
        RANGE(how, stage.force_sum[axis], -ticks * SI(72), ticks * SI(72));
    }
}

/* The first nine steps are the stage's own and those of the first two laws. */
APART void configure(void) {
    const tc_mixer mixer = {.thrust_min = between(0, MOST_THRUST_MIN),
                            .thrust_max = between(TC_ONE(27), INT32_MAX)};
    const tc_setup first = any_setup();
    for (int step = 0; step < 9; step++) {
        tc_setup setup = first;
        tc_position_configure(&stage, &setup, &mixer, step);
    }
}

static void step(void) {
    tc_setpoint setpoint;
    tc_estimate estimate;
    SCRAMBLE(setpoint);
    SCRAMBLE(estimate);
    any_rotation(&estimate.rotation);
    tc_position_step(&stage, &setpoint, &estimate, own_law, any(), entropy != 0, &saturations);
}

/* Stopped, or under another law, or running at any turn. */
APART void prove_position(void) {
    invariant(VERIFY); /* as it is at power-up */
    SCRAMBLE(stage);
    configure();
    own_law = each(TC_LAW_IT2_LAG_POSITION, TC_LAW_CASCADE_POSITION);
    invariant(CHOOSE);
    stage.settings.period_shift = cut(stage.settings.period_shift, 1);
    stage.running_axes = entropy ? 0 : between(1, 3);
    stage.laws.law = cut(cut(between(0, TC_POSITION_LAW_COUNT - 1), own_law), own_law + 1);
    if (stage.running_axes != 0 && stage.laws.law == own_law) {
        stage.slot = stage.settings.period_shift == 0 ? 0 : each(0, 3);
        running_invariant(CHOOSE);
    }
    step();
    invariant(VERIFY);
    running_invariant(VERIFY);
    tc_position_stop(&stage, any());
    invariant(VERIFY);
}
