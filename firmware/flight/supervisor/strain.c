#include "flight/flight.h"
#include "math/elementary.h"
#include "math/filter.h"

#define NEARLY_FULL TC_RATIO(998, 1000, 28) /* so that rounding saturates nothing */
#define WHOLE TC_ONE(27)
#define AMPLE_THRUST TC_RATIO(5, 2, 27)
#define MOST_BOOST TC_RATIO(3, 4, 30)
#define LEAST_SINK TC_MILLIMETRES_A_SECOND(80)
#define SAGGING TC_MILLIMETRES_A_SECOND(300)
/* A gust passes sooner, and until then yaw is only cut. */
#define FORCE_AFTER TC_CLOCK_MS(400)
#define FASTEST_SPIN TC_RATIO(6, 1, 25)
#define WARY_TIME TC_CLOCK_MS(3000)
#define SHORT_LEASH TC_MILLIMETRES(160)
#define PULLING_OUT (TC_GRAVITY_Q22 / 10 * 11)
#define UPRIGHT TC_RATIO(7, 10, 30) /* the cosine of 45 degrees */
#define LOPSIDED TC_RATIO(8, 10, 27)

/* It sinks and is hardly slowing, though it asks for nearly all the thrust or for more than the
 * mixer gives. */
static bool is_short(const tc_flight *flight) {
    const int32_t asked = flight->attitude_input.thrust, most = flight->airframe.mixer.thrust_max;
    const int32_t sink = flight->guidance.intent.direct ? 0 : flight->setpoint.velocity[2];
    return (flight->estimate.valid & TC_VALID_HEIGHT) != 0U &&
           flight->guidance.ground.support < PULLING_OUT &&
           flight->estimate.velocity[2] > tc_max(sink + SAGGING, LEAST_SINK) &&
           (asked > most - most / 16 || flight->thrust < asked - asked / 32);
}

/* What roll and pitch put on a rotor beyond 3/4 of its hovering load, as a share of that, Q15. */
static int32_t overload(const tc_flight *flight, int32_t rotor) {
    const int32_t *row = flight->airframe.mixer.load_per_channel[rotor];
    const int32_t *torque = flight->attitude_input.applied;
    const int32_t load = tc_round(tc_wide(row[0], torque[0]) + tc_wide(row[1], torque[1]), 29);
    const int32_t share = load / tc_max(row[TC_MIXER_THRUST] >> 17, 1);
    return tc_clip(share - TC_RATIO(3, 4, 15), TC_ONE(15));
}

/* While no rotor is boosted, each round looks at the next. */
static void choose_boost(tc_strain *strain, const tc_flight *flight) {
    const tc_mixer *mixer = &flight->airframe.mixer;
    if (mixer->thrust_max < AMPLE_THRUST) {
        return;
    }
    if (strain->boost == 0) {
        strain->rotor = strain->rotor + 1 < mixer->rotor_count ? strain->rotor + 1 : 0;
    }
    /* An overload of 1 adds 2 in a second. */
    const int32_t step = overload(flight, strain->rotor) * flight->limits.round_time;
    strain->boost = tc_clamp(strain->boost + step, 0, MOST_BOOST);
}

/* The position law must not wind up on thrust that it does not get, nor start a dive that the
 * vehicle could not stop, as it would to make up a metre of height. */
static void restrain(tc_flight *flight) {
    tc_strain *strain = &flight->supervisor.strain;
    tc_position_stage *stage = &flight->position;
    strain->wary =
        strain->time > 0 ? WARY_TIME : tc_max(strain->wary - flight->limits.round_time, 0);
    if (strain->wary == 0) {
        stage->min_lift = stage->lift_shortfall = 0;
        return;
    }
    stage->min_lift = tc_thrust_per_mass(strain->usual / 5 * 4);
    stage->lift_shortfall =
        tc_thrust_per_mass(tc_max(flight->attitude_input.thrust - flight->thrust, 0));
    const int32_t here = tc_clip(flight->estimate.position[2], TC_WORLD_EDGE);
    flight->setpoint.position[2] =
        tc_clamp(flight->setpoint.position[2], here - SHORT_LEASH, here + SHORT_LEASH);
}

void tc_strain_step(tc_flight *flight) {
    tc_strain *strain = &flight->supervisor.strain;
    if (flight->phase != TC_PHASE_AIRBORNE) {
        *strain = (tc_strain){0};
        restrain(flight);
        return;
    }
    const bool landing = (flight->supervisor.alarms & TC_ALARM_THRUST_SHORT) != 0;
    /* Whoever sets the thrust may be pulling out of a dive, and keeps the vehicle. */
    const int32_t most = flight->guidance.intent.direct ? TC_STRAIN_LIMIT / 2 : TC_STRAIN_LIMIT;
    strain->time = is_short(flight) || strain->forced || strain->boost > MOST_BOOST / 3 || landing
                       ? tc_min(tc_older(strain->time, &flight->limits), most)
                       : tc_max(strain->time - flight->limits.round_time, 0);
    strain->forced = false;
    /* An upset, not a weak rotor, is why a vehicle on its side falls; it needs a free hand. */
    if (flight->estimate.rotation.rows[2][2] < UPRIGHT && !landing) {
        strain->time = strain->wary = 0;
    }
    strain->usual = tc_lag(strain->usual, flight->thrust, flight->limits.round_time * TC_ONE(15));
    restrain(flight);
    choose_boost(strain, flight);
}

/* The yaw torque nearest torque[2] at which no rotor exceeds full thrust. If there is none, the
 * thrust is lowered until there is; the mixer would lower it as if yaw could not help. */
static int32_t easiest_yaw(const tc_mixer *mixer, const int32_t torque[3], int32_t *thrust) {
    const int32_t lift = tc_clamp(*thrust, mixer->thrust_min, mixer->thrust_max);
    /* Of the rotors that turn each way: the least room, Q28, and that rotor's load per yaw, Q30. */
    int32_t room[2] = {INT32_MAX, INT32_MAX}, lever[2] = {TC_ONE(30), TC_ONE(30)};
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        const int32_t *row = mixer->load_per_channel[rotor];
        const int32_t left =
            NEARLY_FULL - tc_round(tc_wide(row[0], torque[0]) + tc_wide(row[1], torque[1]) +
                                       tc_wide(row[TC_MIXER_THRUST], lift),
                                   29);
        const int way = row[2] > 0 ? 1 : 0;
        if (row[2] != 0 && left < room[way]) {
            room[way] = left;
            lever[way] = tc_abs(row[2]);
        }
    }
    const int32_t excess = tc_max(-(room[0] / 2 + room[1] / 2), 0);
    *thrust = lift - tc_round(tc_wide(excess, mixer->thrust_per_load[0]), 24);
    tc_saturations clipped = {0};
    const int32_t least = -tc_clip(tc_divide(room[0], lever[0], 29, &clipped), 4 * WHOLE);
    const int32_t most = tc_clip(tc_divide(room[1], lever[1], 29, &clipped), 4 * WHOLE);
    return tc_clip(least <= most ? tc_clamp(torque[2], least, most) : (least + most) / 2, WHOLE);
}

void tc_strain_relieve(tc_flight *flight, int32_t torque[3], int32_t *thrust) {
    tc_strain *strain = &flight->supervisor.strain;
    const tc_mixer *mixer = &flight->airframe.mixer;
    int32_t fitting = *thrust;
    const int32_t easiest = easiest_yaw(mixer, torque, &fitting);
    const int32_t cut = tc_clamp(easiest, tc_min(torque[2], 0), tc_max(torque[2], 0));
    const bool lopsided = tc_abs(torque[0]) + tc_abs(torque[1]) > LOPSIDED;
    strain->forced = (strain->time >= FORCE_AFTER || lopsided) && easiest != cut &&
                     mixer->thrust_max < AMPLE_THRUST &&
                     tc_abs(flight->estimate.rates[2]) < FASTEST_SPIN;
    torque[2] = strain->forced ? easiest : cut;
    *thrust = strain->forced ? fitting : *thrust;
}
