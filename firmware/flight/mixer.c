#include "flight/mixer.h"

#include "math/vector.h"

#define FULL_LOAD TC_ONE(28)
#define WHOLE TC_ONE(30)
#define YAW_RESERVE TC_RATIO(15, 100, 28)

static int32_t lift(const tc_mixer *mixer, int rotor, int32_t thrust) {
    return tc_round(tc_wide(mixer->load_per_channel[rotor][TC_MIXER_THRUST], thrust), 29);
}

/* The share of `wanted`, Q30, that fits into `room`, if less than `share`. */
static int32_t tighten(int32_t share, int32_t wanted, int32_t room) {
    tc_saturations none = {0};
    room = tc_max(room, 0);
    return tc_wide(wanted, share) > tc_widen(room, 30) ? tc_divide(room, wanted, 30, &none) : share;
}

/* Chooses the thrust, and returns the share of roll and pitch that fits beside it, Q30. */
static int32_t fit_tilt(const tc_mixer *mixer, const int32_t tilt[], int32_t *thrust) {
    /* How far thrust must stay from each end of its range: a bound, exact for equal rotors. */
    int32_t below = 0, above = 0;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t worth = tc_multiply_high(4 * tilt[rotor], mixer->thrust_per_load[rotor]);
        below = tc_max(below, -worth); /* Q21 */
        above = tc_max(above, worth);
    }
    const int32_t asked = tc_clamp(*thrust, mixer->thrust_min, mixer->thrust_max);
    const int32_t most = asked + tc_min(asked - mixer->thrust_min, mixer->thrust_max - asked);
    int32_t share = tighten(WHOLE, below + above, (mixer->thrust_max - mixer->thrust_min) >> 6);
    share = tighten(share, below, (most - mixer->thrust_min) >> 6);
    *thrust = tc_clamp(asked, mixer->thrust_min + tc_round(tc_wide(below, share), 24),
                       mixer->thrust_max - tc_round(tc_wide(above, share), 24));
    return share;
}

/* Returns the share of yaw that fits on top of the loads, Q30, and lowers them to make room. */
static int32_t fit_yaw(const tc_mixer *mixer, const int32_t yaw[], int32_t loads[],
                       int32_t *thrust) {
    int32_t share = WHOLE, spare = YAW_RESERVE;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        if (yaw[rotor] < 0) {
            share = tighten(share, -yaw[rotor], loads[rotor] - mixer->idle);
        }
    }
    int32_t excess = 0, reach = 0;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t load = loads[rotor] + tc_round(tc_wide(yaw[rotor], share), 30);
        spare = tc_min(spare, load - mixer->idle);
        excess = tc_max(excess, load - FULL_LOAD);
        reach = tc_max(reach, mixer->load_per_channel[rotor][TC_MIXER_THRUST]);
    }
    if (excess <= 0) {
        return share;
    }
    tc_saturations none = {0};
    const int32_t cut = tc_divide(tc_clamp(spare, 0, excess), reach, 29, &none);
    *thrust -= cut;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        loads[rotor] -= lift(mixer, rotor, cut);
        share =
            tighten(share, tc_abs(yaw[rotor]),
                    yaw[rotor] > 0 ? FULL_LOAD - loads[rotor] + 2 : loads[rotor] - mixer->idle + 2);
    }
    return share;
}

static TC_NOINLINE void desaturate(const tc_mixer *mixer, int32_t loads[], tc_mix *mix) {
    int32_t tilt[TC_MAX_ROTORS], yaw[TC_MAX_ROTORS]; /* the loads that each adds */
    const int32_t *torque = mix->torque;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        tilt[rotor] = tc_round(tc_wide(row[0], torque[0]) + tc_wide(row[1], torque[1]), 29);
        yaw[rotor] = tc_round(tc_wide(row[2], torque[2]), 29);
    }
    const int32_t tilt_share = fit_tilt(mixer, tilt, &mix->thrust);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        loads[rotor] =
            lift(mixer, rotor, mix->thrust) + tc_round(tc_wide(tilt[rotor], tilt_share), 30);
    }
    const int32_t yaw_share = fit_yaw(mixer, yaw, loads, &mix->thrust);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        loads[rotor] = tc_clamp(loads[rotor] + tc_round(tc_wide(yaw[rotor], yaw_share), 30),
                                mixer->idle, FULL_LOAD);
    }
    for (int axis = 0; axis < 3; axis++) {
        mix->torque[axis] = tc_round(tc_wide(torque[axis], axis < 2 ? tilt_share : yaw_share), 30);
    }
}

int32_t tc_mixer_command(const tc_mixer *mixer, int32_t load) {

    /* The root of curve c^2 + linear c = load, in the form that is exact for a small curve. */
    tc_saturations none = {0};
    const int32_t linear = TC_ONE(28) - mixer->curve;
    const int32_t root =
        tc_sqrt_wide((uint64_t)(tc_wide(linear, linear) + 4 * tc_wide(mixer->curve, load)));
    return tc_min(tc_divide(2 * load, linear + root, 30, &none), TC_ONE(30));
}

void tc_mixer_mix(const tc_mixer *mixer, const int32_t torque[3], int32_t thrust, tc_mix *mix) {
    *mix = (tc_mix){
        .torque = {torque[0], torque[1], torque[2]},
        .thrust = tc_clamp(thrust, mixer->thrust_min, mixer->thrust_max),
    };
    int32_t loads[TC_MAX_ROTORS];
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        const int32_t load =
            tc_round(tc_dot(row, torque) + tc_wide(row[TC_MIXER_THRUST], mix->thrust), 29);
        if (TC_UNLIKELY(load < mixer->idle || load > FULL_LOAD)) {
            desaturate(mixer, loads, mix);
            break;
        }
        loads[rotor] = load;
    }
    const bool square_law = mixer->curve == TC_ONE(28);
    TC_NO_UNROLL
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        mix->motors[rotor] =
            square_law ? tc_sqrt_coarse(4 * loads[rotor]) : tc_mixer_command(mixer, loads[rotor]);
    }
}
