#include "flight/speed_notches.h"

#include "math/elementary.h"
#include "math/filter.h"

/* The rates lose two bits, so that sums of them fit. The coefficients are in TC_Q_UNIT. */
enum { HEADROOM = 2, SIGNAL_BITS = 31 - HEADROOM, LOST_BITS = 32 - TC_Q_UNIT };

#define LOWEST_COSINE (-TC_PERCENT(98, TC_Q_UNIT))
#define MAX_FLOOR TC_MILLI(600, TC_Q_ANGLE)

void tc_speed_notches_configure(tc_speed_notches *notches, tc_setup *setup, int32_t hover_angle) {
    const int32_t count = tc_max(tc_setup_fixed(setup, TC_AF_ROTORS, 0), 1);
    /* Together, the notches at the rotors' own speeds delay as much as one of NOTCH_SPEED_BAND. */
    const tc_real width = tc_real_divide(tc_real_multiply(tc_setup_per_tick(setup, TC_NOTCH_ROTOR),
                                                          tc_setup_get(setup, TC_NOTCH_SPEED_BAND)),
                                         tc_real_whole(count));
    const tc_biquad shape = tc_biquad_notch(tc_real_ratio(1, 4), width);
    notches->harmonics = tc_min(TC_SPEED_NOTCHES / count, TC_SPEED_HARMONICS);
    tc_real_to_fixed(setup->period, TC_Q_UNIT, &notches->angle_per_speed);
    notches->forward = shape.forward[0] * TC_ONE(TC_Q_UNIT - TC_Q_BIQUAD);
    notches->back = shape.back[1] * TC_ONE(TC_Q_UNIT - TC_Q_BIQUAD);
    notches->highest_cosine = tc_sincos(tc_min(hover_angle / 5 * 3, MAX_FLOOR)).cosine;
}

int32_t tc_speed_cosine(const tc_speed_notches *notches, int32_t speed) {
    enum { SHIFT = TC_Q_FLIGHT_INPUT_ROTOR_SPEEDS + TC_Q_UNIT - TC_Q_ANGLE };
    const int64_t angle = tc_round_wide(tc_wide(speed, notches->angle_per_speed), SHIFT);
    const int64_t most = 3 * (int64_t)TC_PI_Q29;
    return tc_sincos(tc_wrap_angle(angle < most ? angle : most)).cosine;
}

static void follow(tc_speed_notches *notches, int rotor, int32_t speed) {
    const int32_t first = tc_speed_cosine(notches, speed);
    int32_t cosine = first, before = TC_ONE(TC_Q_UNIT);
    int32_t *centres = notches->centres + rotor * notches->harmonics;
    for (int harmonic = 0; harmonic < notches->harmonics; harmonic++) {
        /* A slow rotor or an alias must not bring a notch among the loop's own frequencies. */
        const int32_t kept = tc_clamp(cosine, LOWEST_COSINE, notches->highest_cosine);
        centres[harmonic] = tc_round(tc_wide(kept, notches->forward), TC_Q_UNIT - 1);
        /* cos (n + 1) x = 2 cos x cos n x - cos (n - 1) x */
        const int32_t next =
            tc_round(tc_wide(first, cosine) - tc_widen(before, TC_Q_UNIT - 1), TC_Q_UNIT - 1);
        before = cosine;
        cosine = next;
    }
}

void tc_speed_notches_start(tc_speed_notches *notches, const tc_rotors *rotors, int32_t count,
                            const int32_t rates[3]) {
    for (int rotor = 0; rotor < count; rotor++) {
        follow(notches, rotor, rotors->each[rotor].speed);
    }
    for (int axis = 0; axis < 3; axis++) {
        for (int index = 0; index <= TC_SPEED_NOTCHES; index++) {
            int32_t *past = notches->memory[axis][index];
            past[0] = past[1] = rates[axis] >> HEADROOM;
        }
    }
}

/* Each notch is in direct form I, and its past outputs are the next one's past inputs. This is the
 * inner loop, so it keeps only the upper word of each sum, which is still finer than any gyro. */
static int32_t filter(const tc_speed_notches *notches, int32_t memory[][2], int32_t count,
                      int32_t rate) {
    const int32_t forward = notches->forward, back = notches->back;
    int32_t now = rate >> HEADROOM, last = memory[0][0], earlier = memory[0][1];
    TC_NO_UNROLL
    for (int index = 0; index < count; index++) {
        const int32_t last_out = memory[index + 1][0], earlier_out = memory[index + 1][1];
        const int64_t sum = tc_wide(forward, now + earlier) +
                            tc_wide(notches->centres[index], last_out - last) +
                            tc_wide(back, earlier_out);
        memory[index][0] = now;
        memory[index][1] = last;
        now = tc_confine((int32_t)(sum >> 32), SIGNAL_BITS - LOST_BITS) * TC_ONE(LOST_BITS);
        last = last_out;
        earlier = earlier_out;
    }
    memory[count][0] = now;
    memory[count][1] = last;
    return now * TC_ONE(HEADROOM);
}

void tc_speed_notches_step(tc_speed_notches *notches, const tc_rotors *rotors, int32_t count,
                           int32_t rates[3]) {
    for (int rotor = 0; rotor < count; rotor++) {
        if (rotors->each[rotor].silent_ticks == 0) {
            follow(notches, rotor, rotors->each[rotor].speed);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        rates[axis] =
            filter(notches, notches->memory[axis], count * notches->harmonics, rates[axis]);
    }
}
