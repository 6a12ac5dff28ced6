#include "flight/pole_check.h"

/* The rate's change in a tick is kept within 1 rad/s, so that the filter's sums fit. */
enum { Q_CHANGE = 15, FILTER_BITS = 29 };
enum { Q_MULTIPLE = 10, AT_THE_SPEED = 9, TICKS_PER_COSINE = 8 };
/* It listens for so many turns of a rotor, which tells one multiple from the next. */
#define WINDOW_ANGLE ((int64_t)24 * TC_PI_Q29)
/* Each round listens to another rotor. Powers are averaged as logarithms, so that a multiple counts
 * only if every rotor is heard there, and not for a neighbour's line. */
enum { Q_LEVEL = 8, FIRST_ROUNDS = 4, AVERAGED_ROUNDS = 12, ROUNDS_KEPT = 840 };
/* A line has 5.7 times the mean power. It must have 2.5 times that at the speed, and far more while
 * the rounds are few, since rotors beat. One of under about 0.005 rad/s is not worth a notch. */
enum {
    OVER_MEAN = 5 << (Q_LEVEL - 1),
    OVER_SPEED_IN_ONE_ROUND = 16 << Q_LEVEL,
    LEAST_LEVEL = 24 << Q_LEVEL
};

static bool is_elsewhere(const int16_t levels[], int32_t rounds) {
    int32_t most = 0, sum = 0, at_the_speed = 0;
    for (int index = 0; index < TC_POLE_MULTIPLES; index++) {
        most = tc_max(most, levels[index]);
        sum += levels[index];
        at_the_speed = index == AT_THE_SPEED ? levels[index] : at_the_speed;
    }
    return most > LEAST_LEVEL && most > sum / TC_POLE_MULTIPLES + OVER_MEAN &&
           most > at_the_speed + OVER_SPEED_IN_ONE_ROUND / rounds;
}

/* The logarithm to base 2 of the power that was heard, in Q_LEVEL. */
static int32_t level_heard(const tc_pole_check *check) {
    const int32_t last = check->past[0], earlier = check->past[1];
    const int32_t turned = tc_round(tc_wide(check->cosine, last), TC_Q_UNIT - 1);
    const int64_t power = tc_square(last) + tc_wide(earlier - turned, earlier);
    return power > 0 ? (64 - tc_leading_zeros_wide((uint64_t)power)) * TC_ONE(Q_LEVEL) : 0;
}

bool tc_pole_check_step(tc_pole_check *check, const tc_speed_notches *notches, int32_t hover_angle,
                        const tc_rotors *rotors, int32_t count, int32_t rate) {
    static const int16_t multiples[] = {512,  553,  597,  645,  697,  752,  813,  878, 948,
                                        1024, 1106, 1194, 1290, 1393, 1505, 1625, 1755};
    const int round = check->turn / TC_POLE_MULTIPLES, index = check->turn % TC_POLE_MULTIPLES;
    if (check->ticks % TICKS_PER_COSINE == 0) {
        const int32_t speed = rotors->each[round % count].speed;
        check->cosine =
            tc_speed_cosine(notches, tc_round(tc_wide(speed, multiples[index]), Q_MULTIPLE));
    }
    /* The vehicle's own motion is far larger than the vibration, but changes little in a tick. */
    const int32_t kept = rate >> (TC_Q_RATE - Q_CHANGE);
    const int32_t sum = tc_clip(kept - check->last_rate, TC_ONE(Q_CHANGE)) - check->past[1] +
                        tc_round(tc_wide(check->cosine, check->past[0]), TC_Q_UNIT - 1);
    check->last_rate = kept;
    check->past[1] = check->past[0];
    check->past[0] = tc_confine(sum, FILTER_BITS);
    if (tc_wide(++check->ticks, hover_angle) < WINDOW_ANGLE) {
        return false;
    }
    const int32_t rounds = tc_min(round + 1, AVERAGED_ROUNDS);
    int16_t *level = &check->levels[index];
    *level = (int16_t)(*level + (level_heard(check) - *level) / rounds);
    check->past[0] = check->past[1] = check->ticks = 0;
    check->turn = (int16_t)((check->turn + 1) % (ROUNDS_KEPT * TC_POLE_MULTIPLES));
    return index == TC_POLE_MULTIPLES - 1 && rounds >= FIRST_ROUNDS &&
           is_elsewhere(check->levels, rounds);
}
