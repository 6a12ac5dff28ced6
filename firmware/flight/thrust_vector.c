#include "flight/thrust_vector.h"

#include "math/quaternion.h"

#define BESIDE_MARGIN_Q31 INT32_C(2048568971) /* sqrt(1 - 0.3^2) */
#define RIGHTING_THRUST TC_ONE(26)

void tc_thrust_limits_configure(tc_thrust_limits *limits, tc_setup *setup, const tc_mixer *mixer) {
    tc_saturations none = {0};
    const tc_sine_cosine tilt = tc_sincos(tc_setup_fixed(setup, TC_POS_TILT_MAX, 29));
    limits->most = tc_thrust_per_mass(tc_min(mixer->thrust_max, 6 * TC_ONE(27)));
    limits->most_lift = tc_round(tc_wide(limits->most, BESIDE_MARGIN_Q31), 31);
    limits->least = tc_max(tc_thrust_per_mass(mixer->thrust_min),
                           tc_thrust_per_mass(tc_setup_fixed(setup, TC_POS_THRUST_MIN, 27)));
    limits->slope = tc_divide(tilt.sine, tilt.cosine, 24, &none);
}

static int32_t root_or_zero(int64_t squared) {
    return squared > 0 ? tc_sqrt_wide((uint64_t)squared) : 0;
}

void tc_thrust_limit(const tc_thrust_limits *limits, int32_t acceleration[3]) {
    const int64_t sideways =
        tc_wide(acceleration[0], acceleration[0]) + tc_wide(acceleration[1], acceleration[1]);
    const int64_t full = tc_wide(limits->most, limits->most);
    int32_t lift = tc_clamp(TC_GRAVITY_Q22 - acceleration[2], limits->least, limits->most);
    int32_t reach = tc_round(tc_wide(lift, limits->slope), 24);
    if (TC_UNLIKELY(sideways + tc_wide(lift, lift) > full)) {
        if (lift > limits->most_lift) {
            lift = tc_min(lift, tc_max(limits->most_lift, root_or_zero(full - sideways)));
        }
        reach = tc_min(reach, root_or_zero(full - tc_square(lift)) + 4);
    }
    if (TC_UNLIKELY(sideways > tc_wide(reach, reach))) {
        tc_saturations none = {0};
        const int32_t share = tc_divide(reach, tc_sqrt_wide((uint64_t)sideways), 29, &none);
        acceleration[0] = tc_round(tc_wide(acceleration[0], share), 29);
        acceleration[1] = tc_round(tc_wide(acceleration[1], share), 29);
    }
    acceleration[2] = TC_GRAVITY_Q22 - lift;
}

void tc_thrust_attitude(int32_t attitude[4], const int32_t acceleration[3], int32_t yaw) {
    /* The shortest turn from straight down to the body's down axis lies halfway between them. */
    const int32_t down[3] = {-acceleration[0], -acceleration[1], TC_GRAVITY_Q22 - acceleration[2]};
    int32_t tilt[3];
    tc_direction(tilt, (const int32_t[3]){tc_length(down) + down[2], -down[1], down[0]});
    const tc_sine_cosine half = tc_sincos(yaw / 2);
    attitude[0] = tc_round(tc_wide(tilt[0], half.cosine), 30);
    attitude[1] = tc_round(tc_wide(tilt[1], half.cosine) + tc_wide(tilt[2], half.sine), 30);
    attitude[2] = tc_round(tc_wide(tilt[2], half.cosine) - tc_wide(tilt[1], half.sine), 30);
    attitude[3] = tc_round(tc_wide(tilt[0], half.sine), 30);
}

int32_t tc_thrust_at_tilt(int32_t down, int32_t cosine) {
    const int32_t lift = tc_round(tc_wide(TC_GRAVITY_Q22 - down, TC_PER_GRAVITY_Q32), 27);
    if (TC_UNLIKELY(cosine <= TC_ONE(28))) {
        return tc_max(tc_narrow_clip(tc_wide(lift, cosine), 26, 8 * TC_ONE(27)), RIGHTING_THRUST);
    }
    return tc_narrow_clip(tc_wide(lift, tc_inverse(cosine, 58)), 28, 8 * TC_ONE(27));
}
