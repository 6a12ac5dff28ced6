#include "flight/commissioning/probe.h"

#include "math/constants.h"

enum { BLOCK_SECONDS = 2, SECONDS = BLOCK_SECONDS * TC_TONE_BLOCKS };
_Static_assert((int)SECONDS == (int)TC_SCAN_STEPS, "the scan takes a step each second");

/* The torque's and the gyro's samples are confined alike, which bounds the sums. */
enum { SAMPLE_BITS = 25, TORQUE_SHIFT = TC_Q_TORQUE - SAMPLE_BITS };
/* The sum of a tone's blocks is kept this many bits coarser, so that it fits. */
enum { SUM_SHIFT = 3 };

/* What tc_real_ratio(2, 3) gives, without its time. */
#define TWO_THIRDS ((tc_real){INT32_C(1431655764), -31})
#define MAX_AMPLITUDE TC_PERCENT(6, TC_Q_TORQUE)
#define SCAN_AMPLITUDE TC_PERCENT(5, TC_Q_TORQUE)
#define MAX_SCAN_ERROR TC_PERCENT(20, TC_Q_LOG)
#define MAX_DEVIATION TC_WHOLE(4, TC_Q_LOG)

int32_t tc_probe_tone(int axis, int tone) {
    static const int16_t hertz[2][TC_TONES] = {{3, 7, 11, 15}, {1, 5, 9, 13}};
    return hertz[axis / 2][tone];
}

/* From 24 Hz to 83, in steps of 12 %. A mode with any damping is about as wide as that. */
tc_real tc_probe_scan_frequency(int step) {
    return tc_real_multiply(tc_real_whole(24), tc_real_exp(step * TC_MILLI(113, TC_Q_LOG)));
}

static int32_t angle_per_tick(tc_real hertz, int32_t rate) {
    int32_t angle;
    tc_real_to_fixed(tc_real_divide(tc_real_multiply(hertz, TC_REAL_TURN), tc_real_whole(rate)),
                     TC_Q_ANGLE, &angle);
    return angle;
}

/* Roughly |1 + j w T|. */
static tc_real first_order(tc_real frequency, tc_real time) {
    return tc_real_add(TWO_THIRDS, tc_real_multiply(frequency, time));
}

/* No tone is to turn the vehicle faster than a quarter of a radian a second. Yaw's lead makes
 * its tones stronger than they seem, and the law must be able to answer them through its filter. */
static int32_t amplitude(const tc_setup *setup, int axis, int32_t hertz) {
    const tc_real frequency = tc_real_multiply(tc_real_whole(hertz), TC_REAL_TURN);
    const tc_real gain = tc_real_divide(
        setup->authority[axis], first_order(frequency, tc_setup_get(setup, TC_AF_MOTOR_LAG)));
    tc_real most = tc_real_divide(frequency, tc_real_multiply(gain, tc_real_whole(4)));
    if (axis == 2) {
        most = tc_real_divide(tc_real_min(most, tc_real_ratio(1, 8)),
                              first_order(frequency, tc_setup_get(setup, TC_AF_YAW_LEAD)));
    }
    int32_t share;
    tc_real_to_fixed(most, TC_Q_TORQUE, &share);
    /* Yaw's slowest tone alone tells its effectiveness from its lead, and is the most disturbed. */
    return (hertz == 1 ? 2 : 1) * tc_min(share, MAX_AMPLITUDE);
}

/* A scan tone that is too near the loop's own rate is left out. */
static void start_scan_step(tc_probe *probe, int step) {
    probe->scan.step = angle_per_tick(tc_probe_scan_frequency(step), probe->rate);
    probe->scan_amplitude = probe->scan.step < TC_PI_Q29 / 2 ? SCAN_AMPLITUDE : 0;
}

static void clear_scan(tc_probe *probe, int axis) {
    for (int block = 0; block < TC_SCAN_BLOCKS; block++) {
        probe->scan_blocks[axis][block] = (tc_probe_block){0};
    }
}

void tc_probe_start(tc_probe *probe, const tc_setup *setup, int axis) {
    if (axis == 0) {
        tc_real_to_fixed(tc_setup_get(setup, TC_LOOP_RATE), 0, &probe->rate);
        probe->tick = -probe->rate / 2;
        probe->fade = 0;
        probe->scan.phase = 0;
        probe->hears_rotors = probe->pitch_scan_is_due = false;
        start_scan_step(probe, 0);
    }
    clear_scan(probe, axis % 2);
    probe->gyro[axis] = probe->torque[axis] = 0;
    probe->unit[axis] =
        tc_real_log(tc_real_multiply(tc_real_multiply(setup->authority[axis], setup->period),
                                     tc_real_from_wide(1, TC_Q_TORQUE - TORQUE_SHIFT - TC_Q_RATE)));
    for (int tone = 0; tone < TC_TONES; tone++) {
        const int32_t hertz = tc_probe_tone(axis, tone);
        /* The phases differ so that the tones do not all peak together. */
        probe->tones[axis / 2][tone] = (tc_oscillator){
            tone == 1 ? TC_PI_Q29 : 0, angle_per_tick(tc_real_whole(hertz), probe->rate)};
        probe->amplitudes[axis][tone] = amplitude(setup, axis, hertz);
        for (int block = 0; block < TC_TONE_BLOCKS; block++) {
            probe->blocks[axis][tone][block] = (tc_probe_block){0};
            probe->rotor_blocks[tone % TC_ROTOR_TONES][block] = (tc_probe_block){0};
        }
    }
}

/* Writes each block's phasor over the mean of all, in TC_Q_LOG, and returns their sum in polar
 * form: its length, and its angle in TC_Q_ANGLE. */
static int32_t normalise(int32_t phasors[][2], int count, int32_t *angle) {
    tc_saturations ignored = {0};
    int32_t sum[2] = {0, 0};
    for (int block = 0; block < count; block++) {
        sum[0] += phasors[block][0] >> SUM_SHIFT;
        sum[1] += phasors[block][1] >> SUM_SHIFT;
    }
    const int32_t length =
        tc_max(tc_sqrt_wide((uint64_t)(tc_square(sum[0]) + tc_square(sum[1]))), 1);
    *angle = tc_atan2(sum[1], sum[0]);
    const tc_sine_cosine back = tc_sincos(*angle);
    for (int block = 0; block < count; block++) {
        const int32_t x = phasors[block][0], y = phasors[block][1];
        const int64_t turned[2] = {tc_wide(x, back.cosine) + tc_wide(y, back.sine),
                                   tc_wide(y, back.cosine) - tc_wide(x, back.sine)};
        for (int part = 0; part < 2; part++) {
            const int32_t coarse = tc_round(turned[part], TC_Q_UNIT + SUM_SHIFT);
            phasors[block][part] =
                count * tc_clip(tc_divide(coarse, length, TC_Q_LOG, &ignored), MAX_DEVIATION);
        }
    }
    return length;
}

/* If gusts drown a tone, the law's answer to them makes torque and turn agree in every block. So
 * a quarter of the torque's own scatter counts too. */
static tc_response response(const tc_probe_block blocks[], int count, int32_t unit) {
    int32_t torque[TC_TONE_BLOCKS][2], turn[TC_TONE_BLOCKS][2];
    for (int block = 0; block < count; block++) {
        for (int part = 0; part < 2; part++) {
            torque[block][part] = blocks[block].torque[part];
            turn[block][part] = blocks[block].turn[part];
        }
    }
    int32_t torque_angle, turn_angle;
    const int32_t torque_length = normalise(torque, count, &torque_angle);
    const int32_t turn_length = normalise(turn, count, &turn_angle);
    int64_t scatter = 0;
    for (int block = 0; block < count; block++) {
        const int32_t *u = torque[block], *y = turn[block];
        scatter += tc_square(y[0] - u[0]) + tc_square(y[1] - u[1]) +
                   ((tc_square(u[0] - TC_ONE(TC_Q_LOG)) + tc_square(u[1])) >> 2);
    }
    return (tc_response){
        .gain = tc_real_log(tc_real_ratio(turn_length, torque_length)) - unit,
        .phase = tc_wrap_angle((int64_t)turn_angle - torque_angle) >> (TC_Q_ANGLE - TC_Q_LOG),
        .variance = tc_narrow_clip(scatter, TC_Q_LOG, INT32_MAX) / (2 * count * (count - 1)),
    };
}

tc_response tc_probe_response(const tc_probe *probe, int axis, int tone) {
    return response(probe->blocks[axis][tone], TC_TONE_BLOCKS, probe->unit[axis]);
}

tc_response tc_probe_rotor_response(const tc_probe *probe, int tone) {
    return response(probe->rotor_blocks[tone], TC_TONE_BLOCKS, 0);
}

/* Rotor vibration near the tone makes the blocks disagree. Such a gain says nothing, and any other
 * is taken less its standard error. */
static void judge_scan(tc_probe *probe, int step, int axis) {
    const tc_response found = response(probe->scan_blocks[axis], TC_SCAN_BLOCKS, probe->unit[axis]);
    const int32_t error = tc_sqrt(found.variance, TC_Q_LOG);
    if (error < MAX_SCAN_ERROR) {
        probe->scan_gains[step] = tc_max(probe->scan_gains[step], found.gain - error);
    }
    clear_scan(probe, axis);
}

static tc_sine_cosine advance(tc_oscillator *oscillator) {
    oscillator->phase = tc_wrap_angle((int64_t)oscillator->phase + oscillator->step);
    return tc_sincos(oscillator->phase);
}

/* A Hann window, in TC_Q_UNIT. */
static int32_t window(int32_t tick, int32_t length) {
    const int32_t sine = tc_sincos(tick % length * (TC_PI_Q29 / length)).sine;
    return tc_round(tc_square(sine), TC_Q_UNIT);
}

typedef struct {
    int32_t torque, turn;
} sample;

static sample weighted(sample raw, int32_t weight) {
    return (sample){tc_multiply_high(raw.torque, weight), tc_multiply_high(raw.turn, weight)};
}

/* The window and the tone have a mean size of a third, so no sum of 4,000 samples overflows.
 * Inlined in a loop, its products would be compiled as those of 64-bit factors. */
TC_NOINLINE static void correlate(tc_probe_block *block, sample now, const tc_sine_cosine *tone) {
    const int32_t cosine = tone->cosine / 2, sine = tone->sine / 2;
    block->torque[0] += tc_multiply_high(now.torque, cosine);
    block->torque[1] -= tc_multiply_high(now.torque, sine);
    block->turn[0] += tc_multiply_high(now.turn, cosine);
    block->turn[1] -= tc_multiply_high(now.turn, sine);
}

static int32_t wave(int32_t size, tc_sine_cosine tone, int axis) {
    return tc_round(tc_wide(size, axis == 1 ? tone.cosine : tone.sine), TC_Q_UNIT);
}

/* The tones take a quarter of a second to come and to go. */
static void advance_time(tc_probe *probe) {
    const int32_t tick = ++probe->tick, end = SECONDS * probe->rate;
    const int32_t step = TC_ONE(TC_Q_UNIT) / probe->rate * 4;
    probe->fade = tc_clamp(probe->fade + (tick < end ? step : -step), 0, TC_ONE(TC_Q_UNIT));
    if (tick > 0 && tick <= end && tick % probe->rate == 0) {
        const int second = (int)(tick / probe->rate);
        probe->scan_gains[second - 1] = -TC_WHOLE(32, TC_Q_LOG);
        probe->pitch_scan_is_due = probe->scan_amplitude != 0;
        if (probe->pitch_scan_is_due) {
            judge_scan(probe, second - 1, 0);
        }
        start_scan_step(probe, second % TC_SCAN_STEPS);
    } else if (probe->pitch_scan_is_due) { /* The window was shut in the tick between. */
        probe->pitch_scan_is_due = false;
        judge_scan(probe, (int)(tick / probe->rate) - 1, 1);
    }
}

void tc_probe_step(tc_probe *probe, const int32_t gyro[3], int32_t torque[3]) {
    const int32_t block_ticks = BLOCK_SECONDS * probe->rate;
    const int32_t scan_ticks = (probe->rate + TC_SCAN_BLOCKS - 1) / TC_SCAN_BLOCKS;
    const bool measuring = probe->tick >= 0 && probe->tick < SECONDS * probe->rate;
    const int32_t tick = measuring ? probe->tick : 0; /* where both windows are shut */
    const int32_t weight = window(tick, block_ticks);
    const int32_t scan_weight = window(tick % probe->rate, scan_ticks);
    const tc_sine_cosine scan = advance(&probe->scan);
    tc_sine_cosine tones[TC_TONES];
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t turn =
            tc_narrow_clip((int64_t)gyro[axis] - probe->gyro[axis], 0, TC_ONE(SAMPLE_BITS));
        const sample raw = {probe->torque[axis] >> TORQUE_SHIFT, turn};
        const sample now = weighted(raw, weight);
        probe->gyro[axis] = gyro[axis];
        int32_t sum = 0;
        TC_UNROLL
        for (int tone = 0; tone < TC_TONES; tone++) {
            if (axis != 1) {
                tones[tone] = advance(&probe->tones[axis / 2][tone]);
            }
            correlate(&probe->blocks[axis][tone][tick / block_ticks], now, &tones[tone]);
            sum += wave(probe->amplitudes[axis][tone], tones[tone], axis);
        }
        if (axis == 0 && probe->hears_rotors) {
            const int32_t given = tc_clip(probe->rotor_torque >> TORQUE_SHIFT, TC_ONE(SAMPLE_BITS));
            const sample heard = weighted((sample){raw.torque, given}, weight);
            for (int tone = 0; tone < TC_ROTOR_TONES; tone++) {
                correlate(&probe->rotor_blocks[tone][tick / block_ticks], heard, &tones[tone]);
            }
        }
        if (axis < 2) {
            correlate(&probe->scan_blocks[axis][tick % probe->rate / scan_ticks],
                      weighted(raw, scan_weight), &scan);
            sum += wave(probe->scan_amplitude, scan, axis);
        }
        torque[axis] =
            tc_clip(torque[axis] + tc_round(tc_wide(sum, probe->fade), TC_Q_UNIT), TC_FULL_TORQUE);
    }
    advance_time(probe);
}

bool tc_probe_is_done(const tc_probe *probe) {
    return probe->tick > 0 && probe->fade == 0;
}
