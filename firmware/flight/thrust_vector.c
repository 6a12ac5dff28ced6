#include "flight/thrust_vector.h"

#include "math/quaternion.h"

enum {
    Q_CUT_SHARE = 29,   /* within 4: the share of a horizontal acceleration that is left */
    Q_PER_GRAVITY = 32, /* s^2/m, within 0.5 */
    Q_SECANT = 28,      /* within 8: 1 / the cosine of the tilt */
    FADE_BITS = 2,      /* thrust fades once that cosine is below 2^-this, at 75 degrees */
    ROOT_SLACK = 4      /* last bits, so that rounding in a root does not cut what would just fit */
};

/* sqrt(1 - 0.3^2) = 0.953939: the share of full thrust that is left for lift beside the 30 % for
 * steering. */
#define LIFT_SHARE_Q31 INT32_C(2048568971)
#define RIGHTING_THRUST TC_RATIO(1, 2, TC_Q_THRUST)
/* However strong the vehicle, these keep the accelerations well within their format. */
#define MAX_PLANNED_THRUST TC_WHOLE(6, TC_Q_THRUST)
#define MAX_TILTED_THRUST TC_WHOLE(8, TC_Q_THRUST)

void tc_thrust_limits_configure(tc_thrust_limits *limits, tc_setup *setup, const tc_mixer *mixer) {
    tc_saturations ignored = {0};
    const tc_sine_cosine tilt = tc_sincos(tc_setup_fixed(setup, TC_POS_TILT_MAX, TC_Q_ANGLE));
    limits->least_asked = tc_setup_fixed(setup, TC_POS_THRUST_MIN, TC_Q_THRUST);
    limits->tilt_tangent = tc_divide(tilt.sine, tilt.cosine, TC_Q_TILT_TANGENT, &ignored);
    tc_thrust_limits_follow(limits, mixer);
}

void tc_thrust_limits_follow(tc_thrust_limits *limits, const tc_mixer *mixer) {
    limits->max_thrust = tc_thrust_per_mass(tc_min(mixer->thrust_max, MAX_PLANNED_THRUST));
    limits->max_lift = tc_round(tc_wide(limits->max_thrust, LIFT_SHARE_Q31), TC_Q_SHARE);
    limits->min_thrust = tc_thrust_per_mass(tc_max(mixer->thrust_min, limits->least_asked));
}

static int32_t root_or_zero(int64_t squared) {
    return squared > 0 ? tc_sqrt_wide((uint64_t)squared) : 0;
}

void tc_thrust_limit(const tc_thrust_limits *limits, int32_t acceleration[3]) {
    const int64_t horizontal_squared = tc_square(acceleration[0]) + tc_square(acceleration[1]);
    const int64_t full_squared = tc_square(limits->max_thrust);
    int32_t lift =
        tc_clamp(TC_GRAVITY_Q22 - acceleration[2], limits->min_thrust, limits->max_thrust);
    int32_t max_horizontal = tc_round(tc_wide(lift, limits->tilt_tangent), TC_Q_TILT_TANGENT);
    if (TC_UNLIKELY(horizontal_squared + tc_square(lift) > full_squared)) {
        /* Lift gives up what steering asks for, down to max_lift. Steering gets what is left. */
        if (lift > limits->max_lift) {
            lift = tc_min(
                lift, tc_max(limits->max_lift, root_or_zero(full_squared - horizontal_squared)));
        }
        const int32_t left = root_or_zero(full_squared - tc_square(lift)) + ROOT_SLACK;
        max_horizontal = tc_min(max_horizontal, left);
    }
    if (TC_UNLIKELY(horizontal_squared > tc_square(max_horizontal))) {
        tc_saturations ignored = {0};
        const int32_t horizontal = tc_sqrt_wide((uint64_t)horizontal_squared);
        const int32_t share = tc_divide(max_horizontal, horizontal, Q_CUT_SHARE, &ignored);
        acceleration[0] = tc_round(tc_wide(acceleration[0], share), Q_CUT_SHARE);
        acceleration[1] = tc_round(tc_wide(acceleration[1], share), Q_CUT_SHARE);
    }
    acceleration[2] = TC_GRAVITY_Q22 - lift;
}

void tc_thrust_attitude(int32_t attitude[4], const int32_t acceleration[3], int32_t yaw) {
    /* The body's down axis points against the thrust. The shortest turn from straight down to a
     * vector d is the quaternion (|d| + dz, -dy, dx, 0), at unit length. */
    const int32_t down[3] = {-acceleration[0], -acceleration[1], TC_GRAVITY_Q22 - acceleration[2]};
    int32_t tilt[3];
    tc_direction(tilt, (const int32_t[3]){tc_length(down) + down[2], -down[1], down[0]});
    /* That turn times the one by `yaw` about the vertical, without the terms that are zero. */
    const tc_sine_cosine half = tc_sincos(yaw / 2);
    attitude[0] = tc_round(tc_wide(tilt[0], half.cosine), TC_Q_UNIT);
    attitude[1] = tc_round(tc_wide(tilt[1], half.cosine) + tc_wide(tilt[2], half.sine), TC_Q_UNIT);
    attitude[2] = tc_round(tc_wide(tilt[2], half.cosine) - tc_wide(tilt[1], half.sine), TC_Q_UNIT);
    attitude[3] = tc_round(tc_wide(tilt[0], half.sine), TC_Q_UNIT);
}

int32_t tc_thrust_at_tilt(int32_t down, int32_t cosine) {
    const int32_t lift = tc_round(tc_wide(TC_GRAVITY_Q22 - down, TC_PER_GRAVITY(Q_PER_GRAVITY)),
                                  TC_Q_ACCELERATION + Q_PER_GRAVITY - TC_Q_THRUST);
    if (TC_UNLIKELY(cosine <= TC_ONE(TC_Q_UNIT - FADE_BITS))) {
        /* With c for the cosine where the fading starts, lift cosine / c^2 meets lift / cosine. */
        const int32_t fading =
            tc_narrow_clip(tc_wide(lift, cosine), TC_Q_UNIT - 2 * FADE_BITS, MAX_TILTED_THRUST);
        return tc_max(fading, RIGHTING_THRUST);
    }
    const int32_t secant = tc_inverse(cosine, TC_Q_UNIT + Q_SECANT);
    return tc_narrow_clip(tc_wide(lift, secant), Q_SECANT, MAX_TILTED_THRUST);
}
