#include "flight/mixer.h"

#include "math/vector.h"

#define FULL_LOAD TC_ONE(28)
#define WHOLE TC_ONE(30)
/* Roll and pitch can each move a rotor by its hovering load, so they are worth 2 at most. */
#define MOST_WORTH (3 * TC_ONE(21))
#define YAW_RESERVE TC_RATIO(15, 100, 28)

/* How much of a demand fits, kept as a fraction so that only the tightest rotor costs a division.
 */
typedef struct {
    int32_t room, wanted;
} fit;

static inline TC_ALWAYS_INLINE void tighten(fit *tightest, int32_t room, int32_t wanted) {
    if (wanted > room && tc_wide(room, tightest->wanted) < tc_wide(tightest->room, wanted)) {
        *tightest = (fit){room, wanted};
    }
}

/* Q30. */
static int32_t share_of(fit tightest) {
    if (tightest.room <= 0) {
        return 0;
    }
    return tightest.room >= tightest.wanted ? WHOLE : tc_fraction(tightest.room, tightest.wanted);
}

static inline TC_ALWAYS_INLINE int32_t scaled(int32_t value, int32_t share) {
    return tc_round(tc_wide(value, share), 30);
}

/* Writes the loads that roll and pitch add, chooses the thrust, and returns the share of those
 * loads that fits beside it. */
static int32_t fit_tilt(const tc_mixer *mixer, int32_t tilt[], tc_mix *mix) {
    /* How far thrust must stay from each end of its range, Q21: exact if rotors share it equally.
     */
    int32_t lowest = 0, highest = 0;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        tilt[rotor] =
            tc_round(tc_wide(row[0], mix->torque[0]) + tc_wide(row[1], mix->torque[1]), 29);
        const int32_t worth = tc_multiply_high(4 * tilt[rotor], mixer->thrust_per_load[rotor]);
        lowest = tc_min(lowest, worth);
        highest = tc_max(highest, worth);
    }
    lowest = tc_max(lowest, -MOST_WORTH);
    highest = tc_min(highest, MOST_WORTH);
    const int32_t spare = mix->thrust - mixer->thrust_min;
    fit tightest = {1, 1};
    tighten(&tightest, (mixer->thrust_max - mixer->thrust_min) >> 6, highest - lowest);
    tighten(&tightest, spare >> 5, -lowest);
    const int32_t share = share_of(tightest);
    mix->thrust = tc_clamp(mix->thrust, mixer->thrust_min - tc_round(tc_wide(lowest, share), 24),
                           mixer->thrust_max - tc_round(tc_wide(highest, share), 24));
    return share;
}

/* Lowers thrust by what yaw lacks above the loads, within its reserve and the room below them. */
static void make_room(const tc_mixer *mixer, int32_t loads[], const int32_t yaw[], tc_mix *mix) {
    int32_t lacking = 0, spare = YAW_RESERVE, per_load = INT32_MAX;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t load = loads[rotor] + yaw[rotor];
        lacking = tc_max(lacking, load - FULL_LOAD);
        spare = tc_min(spare, tc_min(load, loads[rotor]) - mixer->idle);
        per_load = tc_min(per_load, mixer->thrust_per_load[rotor]);
    }
    const int32_t cut = tc_round(tc_wide(tc_clamp(spare, 0, lacking), per_load), 24);
    mix->thrust -= cut;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        loads[rotor] -= tc_round(tc_wide(mixer->load_per_channel[rotor][TC_MIXER_THRUST], cut), 29);
    }
}

static TC_NOINLINE void desaturate(const tc_mixer *mixer, int32_t loads[], tc_mix *mix) {
    int32_t yaw[TC_MAX_ROTORS]; /* the loads that it adds */
    const int32_t tilt_share = fit_tilt(mixer, loads, mix);
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        loads[rotor] = tc_round(
            tc_wide(row[TC_MIXER_THRUST], mix->thrust) + tc_wide(loads[rotor], tilt_share / 2), 29);
        yaw[rotor] = tc_round(tc_wide(row[2], mix->torque[2]), 29);
    }
    /* Below the middle of the range, less thrust would cost yaw more room than it gave. */
    if (mix->thrust - mixer->thrust_min > mixer->thrust_max - mix->thrust) {
        make_room(mixer, loads, yaw, mix);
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

int32_t tc_mixer_command(const tc_mixer *mixer, int32_t load) {
    /* The root of curve c^2 + linear c = load, in the form that is exact for a small curve. */
    tc_saturations none = {0};
    load = tc_clamp(load, 0, 2 * FULL_LOAD - 1); /* rounding may leave it a few units short */
    const int32_t linear = TC_ONE(28) - mixer->curve;
    const int32_t root =
        tc_sqrt_wide((uint64_t)(tc_square(linear) + 4 * tc_wide(mixer->curve, load)));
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
            square_law ? tc_sqrt_coarse(loads[rotor], 28) : tc_mixer_command(mixer, loads[rotor]);
    }
}
