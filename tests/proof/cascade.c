/* Proves: laws/cascade.c tc_axis_rate_error */
#include "axis.h"

#include "laws/cascade.c"

static tc_cascade_settings settings;
static tc_cascade_state state;

static void invariant(use how) {
    RANGE(how, state.integral, -INTEGRAL_LIMIT, INTEGRAL_LIMIT);
}

APART void configure(void) {
    tc_setup setup = any_setup();
    tc_cascade_configure(&settings, &setup, each(0, 2));
}

static void prove_cascade(void) {
    int32_t signals[TC_LAW_SIGNALS];
    configure();
    choose_input();
    tc_cascade_reset(&settings, &state, &input);
    invariant(VERIFY);
    SCRAMBLE(state);
    invariant(CHOOSE);
    const int32_t torque = tc_cascade_step(&settings, &state, &input, &saturations);
    CHECK_WITHIN(torque, -TC_FULL_TORQUE, TC_FULL_TORQUE);
    invariant(VERIFY);
    tc_cascade_diagnose(&state, signals);
}
