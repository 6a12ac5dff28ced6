/* The reference on its way to a law: the reference filter, and the attitude stage's change of
 * frame. */
/* Proves: flight/reference_filter.c find_axis_inputs */
/* Eva: -eva-slevel-function=split_error:100,find_axis_inputs:100 */
#include "geometry.h"
#include "parameters.h"

#include "flight/reference_filter.c"
#include "laws/attitude.c"
#include "laws/position.c"

static tc_reference_filter reference_filter;
static tc_attitude_input vehicle;
static tc_saturations saturations;

static int32_t tc_direction_by_lemma(int32_t direction[3], const int32_t v[3]) {
    return any_direction(direction);
}

/* math.c proves the next three safe for unit quaternions. That unit quaternions give one again,
 * and a rotation, is algebra that Eva cannot follow. */
CUTS void tc_quaternion_between_by_lemma(int32_t result[4], const int32_t from[4],
                                         const int32_t to[4]) {
    any_unit(result);
}

static void tc_rotation_from_quaternion_by_lemma(tc_rotation *rotation, const int32_t q[4]) {
    any_rotation(rotation);
}

static void tc_quaternion_turn_by_lemma(int32_t q[4], const int32_t rotation[3]) {
    for (int i = 0; i < 3; i++) {
        CHECK_WITHIN(rotation[i], -TC_RATIO(4, 10, 30), TC_RATIO(4, 10, 30));
    }
}

/* With its own poles, or with that of any position law. */
APART void configure(void) {
    tc_setup setup = any_setup();
    const int law = each(-1, TC_POSITION_LAW_COUNT - 1);
    const int roll = law < 0 ? TC_REF_POLE : tc_position_law_pole(law);
    tc_reference_filter_configure(&reference_filter, &setup,
                                  (const int[3]){roll, roll + (law < 0), TC_REF_POLE + 2});
}

static void prove_reference(void) {
    int32_t setpoint[4] = {0}, rates[3];
    tc_axis_input axes[3];
    configure();
    tc_reference_filter_reset(&vehicle);
    SCRAMBLE(vehicle);
    fill(rates, 3, INT32_MIN, INT32_MAX);
    if (entropy) {
        find_axis_inputs(axes, &vehicle, &saturations);
    } else if (entropy) {
        tc_reference_filter_step(&reference_filter, &vehicle, setpoint, &saturations);
    } else if (entropy) {
        vehicle.applied[2] = between(-TC_ONE(27), TC_ONE(27));
        vehicle.shortfall[2] = between(-TC_ONE(28), TC_ONE(28));
        tc_reference_filter_limit_yaw_error(&vehicle);
    } else {
        tc_reference_filter_step_rates(&reference_filter, &vehicle, rates, &saturations);
    }
}
