#include "flight/airframe.h"

#include "math/elementary.h"

enum {
    MIN_ROTORS = 4,
    Q_LEVER = 29,      /* m, within 4 */
    Q_TOTAL_LOAD = 27, /* within 16: the sum of eight rotors' loads */
    Q_AUTHORITY = 16   /* rad/s^2, within 32768 */
};

/* The range that the laws' formats are made for. */
#define MIN_AUTHORITY TC_RATIO(1, 2, Q_AUTHORITY)
#define MAX_AUTHORITY TC_WHOLE(8000, Q_AUTHORITY)
/* A channel with less of its own than this, as a squared length, cannot be told from the others. */
#define MIN_INDEPENDENCE TC_RATIO(1, 10, TC_Q_EFFECTIVENESS)
/* The square of this overflows, and so has the airframe refused. */
#define MAX_INDEPENDENT_PART TC_WHOLE(4, TC_Q_EFFECTIVENESS)

/* The first rotor's parameter for its lever about an axis. */
static int lever_parameter(int axis) {
    if (axis == 0) {
        return TC_AF_ROTOR_Y;
    }
    return axis == 1 ? TC_AF_ROTOR_X : TC_AF_ROTOR_YAW;
}

static void read_rotors(tc_airframe *airframe, tc_setup *setup) {
    tc_saturations ignored = {0};
    const int32_t count = tc_setup_fixed(setup, TC_AF_ROTORS, 0);
    if (count < MIN_ROTORS) {
        tc_setup_refuse(setup, TC_AF_ROTORS);
    }
    airframe->mixer = (tc_mixer){.rotor_count = count};
    for (int axis = 0; axis < 3; axis++) {
        int32_t *row = airframe->effectiveness[axis];
        int32_t longest = 1;
        for (int rotor = 0; rotor < count; rotor++) {
            row[rotor] = tc_setup_fixed(setup, lever_parameter(axis) + rotor, Q_LEVER);
            longest = tc_max(longest, tc_abs(row[rotor]));
        }
        for (int rotor = 0; rotor < count; rotor++) {
            /* A rotor on the right rolls the vehicle left, while one in front pitches it up. */
            const int32_t scaled =
                tc_divide(row[rotor], axis == 0 ? -longest : longest, TC_Q_EFFECTIVENESS, &ignored);
            row[rotor] = tc_clip(scaled, TC_ONE(TC_Q_EFFECTIVENESS));
            airframe->effectiveness[TC_MIXER_THRUST][rotor] = TC_ONE(TC_Q_EFFECTIVENESS);
        }
        airframe->lever[axis] = tc_real_from_wide(longest, Q_LEVER);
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
    int32_t *column = airframe->inverse[channel];

    /* How much of each earlier channel there is in this one. */
    int32_t overlap[TC_MIXER_CHANNELS]; /* TC_Q_PSEUDO_INVERSE */
    for (int other = 0; other < channel; other++) {
        const int64_t sum = dot(airframe->effectiveness[channel], airframe->inverse[other], count);
        overlap[other] = tc_narrow(sum, TC_Q_EFFECTIVENESS, &overflows);
    }
    /* What is left without them. For now the column is in TC_Q_EFFECTIVENESS. */
    for (int rotor = 0; rotor < count; rotor++) {
        int64_t part = tc_widen(airframe->effectiveness[channel][rotor], TC_Q_PSEUDO_INVERSE);
        for (int other = 0; other < channel; other++) {
            part -= tc_wide(overlap[other], airframe->effectiveness[other][rotor]);
        }
        column[rotor] = tc_narrow_clip(part, TC_Q_PSEUDO_INVERSE, MAX_INDEPENDENT_PART);
    }
    /* The new column is that over its squared length. The earlier ones give up their overlap. */
    const int32_t independence =
        tc_narrow(dot(column, column, count), TC_Q_EFFECTIVENESS, &overflows);
    for (int rotor = 0; rotor < count; rotor++) {
        column[rotor] = tc_divide(column[rotor], independence, TC_Q_PSEUDO_INVERSE, &overflows);
        for (int other = 0; other < channel; other++) {
            int32_t *entry = &airframe->inverse[other][rotor];
            const int64_t reduced =
                tc_widen(*entry, TC_Q_PSEUDO_INVERSE) - tc_wide(overlap[other], column[rotor]);
            *entry = tc_narrow(reduced, TC_Q_PSEUDO_INVERSE, &overflows);
        }
    }
    if (independence < MIN_INDEPENDENCE || overflows.count > 0) {
        /* Thrust has no lever of its own, so roll's takes the blame for it. */
        tc_setup_refuse(setup, lever_parameter(channel % 3));
    }
}

/* Enters a rotor's load in a hover (TC_Q_UNIT) into the mixer. Every rotor must hover clear of both
 * ends of its range, or some torque would be out of reach. */
static void admit_rotor(tc_mixer *mixer, tc_setup *setup, int rotor, int32_t hover) {
    tc_saturations ignored = {0};
    if (hover > TC_MAX_HOVER_LOAD || hover < TC_MIN_HOVER_LOAD) {
        tc_setup_refuse(setup, TC_AF_THRUST_MAX);
        return;
    }
    if (hover / TC_IDLE_TO_HOVER < mixer->idle) {
        tc_setup_refuse(setup, TC_AF_THRUST_IDLE);
        return;
    }
    mixer->load_per_channel[rotor][TC_MIXER_THRUST] = hover;
    mixer->thrust_per_load[rotor] =
        tc_divide(TC_ONE(TC_Q_UNIT), hover, TC_Q_THRUST_PER_LOAD, &ignored);
    /* Each limit is one unit inside, so that rounding cannot take a rotor past its own. */
    const int shift = TC_Q_THRUST + TC_Q_UNIT - TC_Q_LOAD;
    mixer->thrust_min =
        tc_max(mixer->thrust_min, tc_divide(mixer->idle, hover, shift, &ignored) + 1);
    mixer->thrust_max =
        tc_min(mixer->thrust_max, tc_divide(TC_ONE(TC_Q_LOAD), hover, shift, &ignored) - 1);
}

/* Scales the thrust column so that a thrust of 1 carries the weight. */
static void scale_thrust(tc_airframe *airframe, tc_setup *setup) {
    tc_saturations ignored = {0};
    tc_mixer *mixer = &airframe->mixer;
    const tc_real weight = tc_real_multiply(tc_setup_get(setup, TC_AF_MASS),
                                            tc_real_from_wide(TC_GRAVITY_Q22, TC_Q_ACCELERATION));
    const int32_t total_load =
        tc_setup_fit(setup, tc_real_divide(weight, tc_setup_get(setup, TC_AF_THRUST_MAX)),
                     Q_TOTAL_LOAD, TC_AF_THRUST_MAX);
    mixer->idle = tc_setup_fixed(setup, TC_AF_THRUST_IDLE, TC_Q_LOAD);
    mixer->curve = tc_setup_fixed(setup, TC_AF_THRUST_CURVE, TC_Q_THRUST_CURVE);
    mixer->thrust_max = INT32_MAX;
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t share = airframe->inverse[TC_MIXER_THRUST][rotor];
        const int32_t hover = tc_multiply(total_load, share,
                                          Q_TOTAL_LOAD + TC_Q_PSEUDO_INVERSE - TC_Q_UNIT, &ignored);
        admit_rotor(mixer, setup, rotor, hover);
    }
}

/* Scales an axis's column so that a torque of 1 takes the first rotor from its hover to idle or to
 * full load. That torque over the inertia is the axis's authority. */
static void scale_torque(tc_airframe *airframe, tc_setup *setup, int axis) {
    tc_saturations ignored = {0};
    tc_mixer *mixer = &airframe->mixer;
    const int shift = TC_Q_EFFECTIVENESS + TC_Q_PSEUDO_INVERSE - TC_Q_UNIT;
    int32_t reach = INT32_MAX; /* TC_Q_EFFECTIVENESS: that torque, in levers times full thrusts */
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t hover = mixer->load_per_channel[rotor][TC_MIXER_THRUST];
        const int32_t idle = TC_ONE(TC_Q_UNIT - TC_Q_LOAD) * mixer->idle;
        const int32_t room = tc_min(hover - idle, TC_ONE(TC_Q_UNIT) - hover);
        reach =
            tc_min(reach, tc_divide(room, tc_abs(airframe->inverse[axis][rotor]), shift, &ignored));
    }
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        mixer->load_per_channel[rotor][axis] = tc_narrow_clip(
            tc_wide(reach, airframe->inverse[axis][rotor]), shift, TC_MIXER_MAX_TORQUE);
    }
    const tc_real torque = tc_real_multiply(
        tc_real_multiply(tc_real_from_wide(reach, TC_Q_EFFECTIVENESS), airframe->lever[axis]),
        tc_setup_get(setup, TC_AF_THRUST_MAX));
    airframe->authority[axis] = tc_real_divide(torque, tc_setup_get(setup, TC_AF_INERTIA + axis));
    const int32_t authority =
        tc_setup_fit(setup, airframe->authority[axis], Q_AUTHORITY, TC_AF_INERTIA + axis);
    if (authority < MIN_AUTHORITY || authority > MAX_AUTHORITY) {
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
