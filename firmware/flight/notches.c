#include "flight/notches.h"

#include "math/elementary.h"

#define SLOWEST_ROTORS                                                                             \
    TC_RATIO(7, 10, 28) /* lower, the notch would be among the loop's own frequencies */
#define HIGHEST_ANGLE TC_RATIO(28, 10, 29)

static void configure_notch(tc_notch *notch, tc_setup *setup, int centre, int width) {
    const tc_real frequency = tc_setup_per_tick(setup, centre);
    notch->on = frequency.mantissa != 0;
    if (tc_real_less(tc_real_ratio(45, 100), frequency) ||
        (notch->on && tc_real_less(tc_setup_get(setup, centre), tc_real_whole(10)))) {
        tc_setup_refuse(setup, centre);
    }
    notch->filter =
        tc_biquad_notch(frequency, tc_real_multiply(frequency, tc_setup_get(setup, width)));
}

void tc_notches_configure(tc_notches *notches, tc_setup *setup) {
    configure_notch(&notches->frame, setup, TC_NOTCH_FRAME, TC_NOTCH_FRAME_BAND);
    configure_notch(&notches->rotors, setup, TC_NOTCH_ROTOR, TC_NOTCH_ROTOR_BAND);
    notches->hover_angle = tc_setup_fit(setup,
                                        tc_real_multiply(tc_setup_per_tick(setup, TC_NOTCH_ROTOR),
                                                         tc_real_from_wide(TC_PI_Q29, 28)),
                                        29, TC_NOTCH_ROTOR);
    notches->speed_share = tc_lag_share(tc_setup_get(setup, TC_AF_MOTOR_LAG), setup->period);
}

void tc_notches_reset(tc_notches *notches) {
    notches->speed = TC_ONE(28);
    for (int axis = 0; axis < 3; axis++) {
        tc_biquad_settle(notches->frame.memory[axis], 0);
        tc_biquad_settle(notches->rotors.memory[axis], 0);
    }
}

/* Speed goes as the root of thrust. Only the coefficients that hold the centre's cosine change. */
static void follow_rotors(tc_notches *notches, int32_t thrust) {
    tc_biquad *filter = &notches->rotors.filter;
    notches->speed =
        tc_lag(notches->speed,
               tc_max(tc_sqrt_coarse(2 * tc_min(thrust, TC_ONE(29)), 30) / 2, SLOWEST_ROTORS),
               notches->speed_share);
    const int32_t angle =
        tc_narrow_clip(tc_wide(notches->hover_angle, notches->speed), 28, HIGHEST_ANGLE);
    filter->back[0] = tc_round(tc_wide(tc_sincos(angle).cosine, filter->forward[0]), 29);
    filter->forward[1] = -filter->back[0];
}

static void apply(tc_notch *notch, tc_attitude_input *vehicle, tc_saturations *saturations) {
    for (int axis = 0; axis < 3; axis++) {
        const int32_t expected = vehicle->reference_rate[axis];
        const int32_t departure = tc_subtract(vehicle->gyro[axis], expected, saturations);
        vehicle->gyro[axis] = tc_add(
            expected, tc_biquad_step(&notch->filter, notch->memory[axis], departure, saturations),
            saturations);
    }
}

void tc_notches_step(tc_notches *notches, tc_attitude_input *vehicle, int32_t thrust,
                     tc_saturations *saturations) {
    if (notches->frame.on) {
        apply(&notches->frame, vehicle, saturations);
    }
    if (notches->rotors.on) {
        follow_rotors(notches, thrust);
        apply(&notches->rotors, vehicle, saturations);
    }
}
