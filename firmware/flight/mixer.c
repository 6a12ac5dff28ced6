#include "flight/mixer.h"

#include "math/vector.h"

enum {
    /* A row of the allocation matrix times the four channels. */
    Q_ALLOCATED = TC_Q_UNIT + TC_Q_THRUST,
    /* The change of thrust that would move a rotor as far as some load does. It is what
     * tc_multiply_high() makes of a load in TC_Q_UNIT and a thrust per load. */
    Q_EQUIVALENT = TC_Q_UNIT + TC_Q_THRUST_PER_LOAD - 32
};
_Static_assert(TC_Q_TORQUE == TC_Q_THRUST, "the four channels' products are added unshifted");

#define FULL_LOAD TC_ONE(TC_Q_LOAD)
#define YAW_RESERVE TC_PERCENT(15, TC_Q_LOAD)
/* Roll and pitch can each move a rotor by its hovering load at most, so together they are never
 * equivalent to more than 2. This looser limit only lets the proof see that nothing overflows. */
#define MAX_EQUIVALENT TC_WHOLE(3, Q_EQUIVALENT)

/* The share of a demand that fits, as room / wanted. It is kept as a fraction so that only the
 * tightest rotor costs a division. */
typedef struct {
    int32_t room, wanted;
} fit;

static inline TC_ALWAYS_INLINE void tighten(fit *tightest, int32_t room, int32_t wanted) {
    if (wanted > room && tc_wide(room, tightest->wanted) < tc_wide(tightest->room, wanted)) {
        *tightest = (fit){room, wanted};
    }
}

/* From 0 to 1, in TC_Q_UNIT. */
static int32_t share_of(fit tightest) {
    if (tightest.room <= 0) {
        return 0;
    }
    return tightest.room >= tightest.wanted ? TC_ONE(TC_Q_UNIT)
                                            : tc_fraction(tightest.room, tightest.wanted);
}

static inline TC_ALWAYS_INLINE int32_t scaled(int32_t value, int32_t share) {
    return tc_round(tc_wide(value, share), TC_Q_UNIT);
}

/* Writes the loads that roll and pitch add, moves the thrust to make room for them, and returns the
 * share of them that then fits. */
static int32_t fit_tilt(const tc_mixer *mixer, int32_t tilt[], tc_mix *mix) {
    /* How far thrust must stay from each end of its range. This is exact if the rotors share the
     * thrust equally. */
    int32_t lowest = 0, highest = 0; /* Q_EQUIVALENT */
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        tilt[rotor] = tc_round(tc_wide(row[0], mix->torque[0]) + tc_wide(row[1], mix->torque[1]),
                               Q_ALLOCATED - TC_Q_LOAD);
        const int32_t equivalent = tc_multiply_high(TC_ONE(TC_Q_UNIT - TC_Q_LOAD) * tilt[rotor],
                                                    mixer->thrust_per_load[rotor]);
        lowest = tc_min(lowest, equivalent);
        highest = tc_max(highest, equivalent);
    }
    lowest = tc_max(lowest, -MAX_EQUIVALENT);
    highest = tc_min(highest, MAX_EQUIVALENT);

    /* Both ends must fit into the range. And the thrust above idle may at most be doubled, which is
     * why that shift is one less. */
    const int32_t above_idle = mix->thrust - mixer->thrust_min;
    const int32_t range = mixer->thrust_max - mixer->thrust_min;
    fit tightest = {1, 1};
    tighten(&tightest, range >> (TC_Q_THRUST - Q_EQUIVALENT), highest - lowest);
    tighten(&tightest, above_idle >> (TC_Q_THRUST - Q_EQUIVALENT - 1), -lowest);
    const int32_t share = share_of(tightest);

    const int shift = Q_EQUIVALENT + TC_Q_UNIT - TC_Q_THRUST;
    mix->thrust = tc_clamp(mix->thrust, mixer->thrust_min - tc_round(tc_wide(lowest, share), shift),
                           mixer->thrust_max - tc_round(tc_wide(highest, share), shift));
    return share;
}

/* Lowers the thrust by as much as yaw would push a rotor past full load, but by no more than yaw's
 * reserve, and not so far that any rotor would fall below idle. */
static void make_room_for_yaw(const tc_mixer *mixer, int32_t loads[], const int32_t yaw[],
                              tc_mix *mix) {
    int32_t excess = 0, spare = YAW_RESERVE; /* TC_Q_LOAD */
    int32_t thrust_per_load = INT32_MAX;     /* that of the rotor which thrust moves most */
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t load = loads[rotor] + yaw[rotor];
        excess = tc_max(excess, load - FULL_LOAD);
        spare = tc_min(spare, tc_min(load, loads[rotor]) - mixer->idle);
        thrust_per_load = tc_min(thrust_per_load, mixer->thrust_per_load[rotor]);
    }
    const int32_t cut = tc_round(tc_wide(tc_clamp(spare, 0, excess), thrust_per_load),
                                 TC_Q_LOAD + TC_Q_THRUST_PER_LOAD - TC_Q_THRUST);
    mix->thrust -= cut;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        loads[rotor] -= tc_round(tc_wide(mixer->load_per_channel[rotor][TC_MIXER_THRUST], cut),
                                 Q_ALLOCATED - TC_Q_LOAD);
    }
}

/* Cuts what `mix` asks for, in the order of priority, and writes the loads that then give it. */
static TC_NOINLINE void desaturate(const tc_mixer *mixer, int32_t loads[], tc_mix *mix) {
    int32_t yaw[TC_MAX_ROTORS]; /* the loads that the whole yaw torque would add */
    const int32_t tilt_share = fit_tilt(mixer, loads, mix);
    /* In this format, the share times a load is in Q_ALLOCATED too. */
    const int32_t tilt_factor = tilt_share / TC_ONE(TC_Q_UNIT + TC_Q_LOAD - Q_ALLOCATED);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        loads[rotor] = tc_round(tc_wide(row[TC_MIXER_THRUST], mix->thrust) +
                                    tc_wide(loads[rotor], tilt_factor),
                                Q_ALLOCATED - TC_Q_LOAD);
        yaw[rotor] = tc_round(tc_wide(row[2], mix->torque[2]), Q_ALLOCATED - TC_Q_LOAD);
    }
    /* Below the middle of the range, less thrust would cost yaw more room than it gave. */
    if (mix->thrust - mixer->thrust_min > mixer->thrust_max - mix->thrust) {
        make_room_for_yaw(mixer, loads, yaw, mix);
    }
    fit tightest = {1, 1};
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        if (yaw[rotor] > 0) {
            tighten(&tightest, FULL_LOAD - loads[rotor], yaw[rotor]);
        } else if (yaw[rotor] < 0) {
            tighten(&tightest, loads[rotor] - mixer->idle, -yaw[rotor]);
        }
    }
    const int32_t yaw_share = share_of(tightest);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        loads[rotor] += scaled(yaw[rotor], yaw_share);
    }
    for (int axis = 0; axis < 3; axis++) {
        mix->torque[axis] = scaled(mix->torque[axis], axis < 2 ? tilt_share : yaw_share);
    }
}

/* Solves curve c^2 + linear c = load as c = 2 load / (linear + sqrt(linear^2 + 4 curve load)). The
 * usual form of the root would divide by the curve, which may be 0. */
int32_t tc_mixer_command(const tc_mixer *mixer, int32_t load) {
    tc_saturations ignored = {0};
    load = tc_clamp(load, 0, 2 * FULL_LOAD - 1); /* rounding may leave it a few units below 0 */
    const int32_t linear = TC_ONE(TC_Q_THRUST_CURVE) - mixer->curve;
    const int32_t root =
        tc_sqrt_wide((uint64_t)(tc_square(linear) + 4 * tc_wide(mixer->curve, load)));
    return tc_min(tc_divide(2 * load, linear + root, TC_Q_UNIT, &ignored), TC_ONE(TC_Q_UNIT));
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
            tc_round(tc_dot(row, torque) + tc_wide(row[TC_MIXER_THRUST], mix->thrust),
                     Q_ALLOCATED - TC_Q_LOAD);
        if (TC_UNLIKELY(load < mixer->idle || load > FULL_LOAD)) {
            desaturate(mixer, loads, mix);
            break;
        }
        loads[rotor] = load;
    }
    /* The usual curve is a pure square, whose inverse is a much cheaper root. */
    const bool square_law = mixer->curve == TC_ONE(TC_Q_THRUST_CURVE);
    TC_NO_UNROLL
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        mix->motors[rotor] = square_law ? tc_sqrt_coarse(loads[rotor], TC_Q_LOAD)
                                        : tc_mixer_command(mixer, loads[rotor]);
    }
}
