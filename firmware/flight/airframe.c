#include "flight/airframe.h"

#include "math/elementary.h"

#define LEAST_AUTHORITY_Q16 TC_ONE(15) /* 0.5 rad/s^2 */
#define MOST_AUTHORITY_Q16 (8000 * TC_ONE(16))

/* A rotor to the right rolls the vehicle left; one in front pitches it up. */
static int lever_parameter(int axis) {
    return axis == 0 ? TC_AF_ROTOR_Y : axis == 1 ? TC_AF_ROTOR_X : TC_AF_ROTOR_YAW;
}

static void read_rotors(tc_airframe *airframe, tc_setup *setup) {
    tc_saturations none = {0};
    const int32_t count = tc_setup_fixed(setup, TC_AF_ROTORS, 0);
    if (count < 4) {
        tc_setup_refuse(setup, TC_AF_ROTORS);
    }
    airframe->mixer = (tc_mixer){.rotor_count = count};
    for (int axis = 0; axis < 3; axis++) {
        int32_t *effect = airframe->effect[axis], longest = 1;
        for (int rotor = 0; rotor < count; rotor++) {
            effect[rotor] = tc_setup_fixed(setup, lever_parameter(axis) + rotor, 29);
            longest = tc_max(longest, tc_abs(effect[rotor]));
        }
        for (int rotor = 0; rotor < count; rotor++) {
            effect[rotor] = tc_clip(
                tc_divide(effect[rotor], axis == 0 ? -longest : longest, 27, &none), TC_ONE(27));
            airframe->effect[TC_MIXER_THRUST][rotor] = TC_ONE(27);
        }
        airframe->lever[axis] = tc_real_from_wide(longest, 29);
    }
}

static int64_t dot(const int32_t *a, const int32_t *b, int32_t count) {
    int64_t sum = 0;
    for (int rotor = 0; rotor < count; rotor++) {
        sum += tc_wide(a[rotor], b[rotor]);
    }
    return sum;
}

/* Greville's method: extends the pseudo-inverse of the earlier channels by one more. */
static void invert_channel(tc_airframe *airframe, tc_setup *setup, int channel) {
    tc_saturations overflows = {0};
    const int32_t count = airframe->mixer.rotor_count;
    int32_t *column = airframe->inverse[channel], overlap[TC_MIXER_CHANNELS];
    for (int other = 0; other < channel; other++) {
        overlap[other] = /* Q24 */
            tc_narrow(dot(airframe->effect[channel], airframe->inverse[other], count), 27,
                      &overflows);
    }
    for (int rotor = 0; rotor < count; rotor++) {
        int64_t own = tc_widen(airframe->effect[channel][rotor], 24);
        for (int other = 0; other < channel; other++) {
            own -= tc_wide(overlap[other], airframe->effect[other][rotor]);
        }
        column[rotor] = tc_narrow_clip(own, 24, 4 * TC_ONE(27)); /* 4 overflows the strength */
    }
    const int32_t strength = tc_narrow(dot(column, column, count), 27, &overflows);
    for (int rotor = 0; rotor < count; rotor++) {
        column[rotor] = tc_divide(column[rotor], strength, 24, &overflows);
        for (int other = 0; other < channel; other++) {
            int32_t *entry = &airframe->inverse[other][rotor];
            *entry = tc_narrow(tc_widen(*entry, 24) - tc_wide(overlap[other], column[rotor]), 24,
                               &overflows);
        }
    }
    if (strength < TC_RATIO(1, 10, 27) ||
        overflows.count > 0) { /* it cannot be told from the others */
        tc_setup_refuse(setup, lever_parameter(channel % 3));
    }
}

/* Every rotor must hover clear of both ends of its range, or some torque would be out of reach. */
static void admit_rotor(tc_mixer *mixer, tc_setup *setup, int rotor, int32_t hover) {
    tc_saturations clipped = {0};
    if (hover > TC_RATIO(95, 100, 30) || hover < TC_RATIO(2, 100, 30)) {
        tc_setup_refuse(setup, TC_AF_THRUST_MAX);
        return;
    }
    if (hover / 5 < mixer->idle) {
        tc_setup_refuse(setup, TC_AF_THRUST_IDLE);
        return;
    }
    mixer->load_per_channel[rotor][TC_MIXER_THRUST] = hover;
    mixer->thrust_per_load[rotor] = tc_divide(TC_ONE(30), hover, 23, &clipped);
    mixer->thrust_min = tc_max(mixer->thrust_min, tc_divide(mixer->idle, hover, 29, &clipped) + 1);
    mixer->thrust_max = tc_min(mixer->thrust_max, tc_divide(TC_ONE(28), hover, 29, &clipped) - 1);
}

static void scale_thrust(tc_airframe *airframe, tc_setup *setup) {
    tc_saturations clipped = {0};
    tc_mixer *mixer = &airframe->mixer;
    const tc_real weight =
        tc_real_multiply(tc_setup_get(setup, TC_AF_MASS), tc_real_from_wide(TC_GRAVITY_Q22, 22));
    const int32_t total_load = tc_setup_fit(
        setup, tc_real_divide(weight, tc_setup_get(setup, TC_AF_THRUST_MAX)), 27, TC_AF_THRUST_MAX);
    mixer->idle = tc_setup_fixed(setup, TC_AF_THRUST_IDLE, 28);
    mixer->curve = tc_setup_fixed(setup, TC_AF_THRUST_CURVE, 28);
    mixer->thrust_max = INT32_MAX;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t share = airframe->inverse[TC_MIXER_THRUST][rotor];
        admit_rotor(mixer, setup, rotor, tc_multiply(total_load, share, 21, &clipped));
    }
}

static void scale_torque(tc_airframe *airframe, tc_setup *setup, int axis) {
    tc_saturations clipped = {0};
    tc_mixer *mixer = &airframe->mixer;
    int32_t reach = INT32_MAX; /* Q27: the effect at which the first rotor meets a limit */
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t hover = mixer->load_per_channel[rotor][TC_MIXER_THRUST];
        const int32_t room = tc_min(hover - 4 * mixer->idle, TC_ONE(30) - hover);
        reach =
            tc_min(reach, tc_divide(room, tc_abs(airframe->inverse[axis][rotor]), 21, &clipped));
    }
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        mixer->load_per_channel[rotor][axis] =
            tc_narrow_clip(tc_wide(reach, airframe->inverse[axis][rotor]), 21, TC_MIXER_MAX_TORQUE);
    }
    const tc_real torque =
        tc_real_multiply(tc_real_multiply(tc_real_from_wide(reach, 27), airframe->lever[axis]),
                         tc_setup_get(setup, TC_AF_THRUST_MAX));
    airframe->authority[axis] = tc_real_divide(torque, tc_setup_get(setup, TC_AF_INERTIA + axis));
    const int32_t authority =
        tc_setup_fit(setup, airframe->authority[axis], 16, TC_AF_INERTIA + axis);
    if (authority < LEAST_AUTHORITY_Q16 || authority > MOST_AUTHORITY_Q16) {
        tc_setup_refuse(setup, TC_AF_INERTIA + axis);
    }
}

void tc_airframe_configure(tc_airframe *airframe, tc_setup *setup, int step) {
    if (step == 0) {
        read_rotors(airframe, setup);
    } else if (step <= TC_MIXER_CHANNELS) {
        invert_channel(airframe, setup, step - 1);
    } else {
        scale_thrust(airframe, setup);
        for (int axis = 0; axis < 3 && setup->misfit == TC_NO_MISFIT; axis++) {
            scale_torque(airframe, setup, axis);
        }
    }
}
