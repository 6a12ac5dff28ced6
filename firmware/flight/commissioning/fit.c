#include "flight/commissioning/fit.h"

#include "flight/rotors.h"
#include "math/constants.h"

enum { PASSES = 6, RESPONSES = 3 * TC_TONES, FREEDOM = 2 * RESPONSES - TC_FIT_UNKNOWNS };
enum {
    FIRST_PASS_STEP = RESPONSES,
    FIRST_SCAN_STEP = FIRST_PASS_STEP + PASSES * RESPONSES,
    STEP_COUNT = FIRST_SCAN_STEP + TC_SCAN_STEPS
};
enum { GAIN = 1, PHASE = 2, ROTORS = 4 }; /* of a step */
enum { Q_COVARIANCE = 28, Q_KALMAN_GAIN = 22 };

#define ONE TC_ONE(TC_Q_LOG)
#define PRIOR_VARIANCE TC_ONE(Q_COVARIANCE)
/* No real vehicle follows the model more closely than 2 % at a tone, nor 2.5 % in an unknown. */
#define MODEL_VARIANCE TC_RATIO(4, 10000, TC_Q_LOG)
#define UNKNOWN_VARIANCE TC_RATIO(6, 10000, TC_Q_LOG)
#define MAX_VARIANCE TC_WHOLE(2, TC_Q_LOG)
#define MAX_UNKNOWN TC_WHOLE(4, TC_Q_LOG)
/* A mode that raises the gain by less than this, 1.8 times, fits within the gain margin. */
#define MIN_MODE_EXCESS TC_MILLI(588, TC_Q_LOG)

/* A report is read a tick after it was sent, and is kept until that ESC's next turn. The ESC takes
 * about as long to time its rotor as the gyro's filter takes, and a turn is half a tick old. */
static tc_real report_delay(const tc_setup *setup) {
    const tc_real half_turn =
        tc_real_divide(tc_setup_get(setup, TC_AF_ROTORS), tc_real_whole(2 * TC_REPORTS_PER_TICK));
    return tc_real_multiply(half_turn, setup->period);
}

void tc_fit_start(tc_fit *fit, const tc_setup *setup, tc_real hover) {
    const tc_real rotors =
        tc_real_multiply(tc_setup_get(setup, TC_NOTCH_ROTOR), tc_real_exp(tc_real_log(hover) / 2));
    const tc_real lag = tc_setup_get(setup, TC_AF_MOTOR_LAG);
    const tc_real lead = tc_setup_get(setup, TC_AF_YAW_LEAD);
    *fit = (tc_fit){
        .lag = lag,
        .delay = tc_setup_get(setup, TC_AF_DELAY),
        .lead = tc_real_less(lead, lag) ? lag : lead,
        .report_delay = report_delay(setup),
        .highest_mode = tc_real_multiply(rotors, tc_real_ratio(2, 3)),
    };
}

tc_real tc_fit_value(const tc_fit *fit, int unknown) {
    const int32_t estimate = fit->estimate[unknown];
    switch (unknown) {
    case TC_FIT_LAG:
        return tc_real_multiply(fit->lag, tc_real_exp(estimate));
    case TC_FIT_DELAY:
        return tc_real_add(fit->delay, tc_real_from_wide(estimate / 100, TC_Q_LOG));
    case TC_FIT_LEAD:
        return tc_real_multiply(fit->lead, tc_real_exp(estimate));
    default:
        return tc_real_exp(estimate);
    }
}

/* The gain and the phase, and the slope of each by every unknown, in TC_Q_LOG. */
typedef struct {
    int32_t value[2], slope[2][TC_FIT_UNKNOWNS];
} prediction;

static int32_t fixed(tc_real value) {
    int32_t result;
    tc_real_to_fixed(value, TC_Q_LOG, &result);
    return result;
}

/* Multiplies the prediction by 1 + T s, or for a `sign` of -1 divides it. */
static void add_corner(prediction *model, const tc_fit *fit, int unknown, int32_t sign,
                       tc_real frequency) {
    const int32_t angle =
        tc_atan2(fixed(tc_real_multiply(frequency, tc_fit_value(fit, unknown))), ONE);
    const tc_sine_cosine corner = tc_sincos(angle);
    model->value[0] -= sign * tc_real_log(tc_real_from_wide(corner.cosine, TC_Q_UNIT));
    model->value[1] += sign * (angle >> (TC_Q_ANGLE - TC_Q_LOG));
    model->slope[0][unknown] = sign * tc_round(tc_square(corner.sine), 2 * TC_Q_UNIT - TC_Q_LOG);
    model->slope[1][unknown] =
        sign * tc_round(tc_wide(corner.sine, corner.cosine), 2 * TC_Q_UNIT - TC_Q_LOG);
}

/* The delay and the lag. `frequency` is in rad/s. */
static prediction predict_rotors(const tc_fit *fit, tc_real frequency) {
    prediction model = {
        .value = {0, -fixed(tc_real_multiply(frequency, tc_fit_value(fit, TC_FIT_DELAY)))}};
    model.slope[1][TC_FIT_DELAY] = -fixed(tc_real_divide(frequency, tc_real_whole(100)));
    add_corner(&model, fit, TC_FIT_LAG, -1, frequency);
    return model;
}

static prediction predict(const tc_fit *fit, int axis, tc_real hertz) {
    const tc_real frequency = tc_real_multiply(hertz, TC_REAL_TURN);
    prediction model = predict_rotors(fit, frequency);
    model.value[0] += fit->estimate[axis];
    model.slope[0][axis] = ONE;
    /* A damping b advances the phase by b / w. The prior is 0.75/s. */
    const int32_t advance = fixed(tc_real_divide(tc_real_ratio(1, 2), frequency));
    model.slope[1][TC_FIT_DAMPING] = advance;
    model.value[1] +=
        tc_round(tc_wide(advance, fit->estimate[TC_FIT_DAMPING] + 3 * ONE / 2), TC_Q_LOG);
    if (axis == 2) {
        add_corner(&model, fit, TC_FIT_LEAD, 1, frequency);
    }
    return model;
}

/* Takes in one gain or phase. `residual` is from the last pass's estimate. */
static void update(tc_fit *fit, const int32_t slope[TC_FIT_UNKNOWNS], int32_t residual,
                   int32_t variance) {
    tc_saturations ignored = {0};
    int32_t cross[TC_FIT_UNKNOWNS]; /* Q_COVARIANCE */
    int64_t spread = tc_widen(variance, Q_COVARIANCE), moved = 0;
    for (int row = 0; row < TC_FIT_UNKNOWNS; row++) {
        int64_t sum = 0;
        for (int column = 0; column < TC_FIT_UNKNOWNS; column++) {
            sum += tc_wide(fit->covariance[row][column], slope[column]);
        }
        cross[row] = tc_narrow(sum, TC_Q_LOG, &ignored);
        spread += tc_wide(cross[row], slope[row]);
        moved += tc_wide(slope[row], fit->next[row] - fit->estimate[row]);
    }
    const int32_t total = tc_narrow(spread, TC_Q_LOG, &ignored);
    const int32_t innovation = residual - tc_round(moved, TC_Q_LOG);
    for (int row = 0; row < TC_FIT_UNKNOWNS; row++) {
        const int32_t gain = tc_divide(cross[row], total, Q_KALMAN_GAIN, &ignored);
        fit->next[row] =
            tc_narrow_clip(tc_widen(fit->next[row], Q_KALMAN_GAIN) + tc_wide(gain, innovation),
                           Q_KALMAN_GAIN, MAX_UNKNOWN);
        for (int column = 0; column <= row; column++) {
            const int64_t reduced = tc_widen(fit->covariance[row][column], Q_KALMAN_GAIN) -
                                    tc_wide(gain, cross[column]);
            fit->covariance[row][column] = fit->covariance[column][row] =
                tc_narrow_clip(reduced, Q_KALMAN_GAIN, PRIOR_VARIANCE);
        }
    }
    const int32_t square = tc_narrow(tc_square(residual), TC_Q_LOG, &ignored) / FREEDOM;
    fit->misfit = tc_add(fit->misfit, tc_divide(square, variance, TC_Q_LOG, &ignored), &ignored);
}

static void start_pass(tc_fit *fit) {
    fit->misfit = 0;
    for (int row = 0; row < TC_FIT_UNKNOWNS; row++) {
        fit->next[row] = 0;
        for (int column = 0; column < TC_FIT_UNKNOWNS; column++) {
            fit->covariance[row][column] = row == column ? PRIOR_VARIANCE : 0;
        }
    }
}

static void take_response(tc_fit *fit, int axis, int tone, unsigned parts) {
    const tc_response *measured = &fit->responses[axis][tone];
    const prediction model = predict(fit, axis, tc_real_whole(tc_probe_tone(axis, tone)));
    const int32_t variance = tc_min(measured->variance, MAX_VARIANCE) + MODEL_VARIANCE;
    const int32_t late = tc_clip(measured->phase - model.value[1], TC_WHOLE(9, TC_Q_LOG));
    const int shift = TC_Q_ANGLE - TC_Q_LOG;
    if ((parts & GAIN) != 0U) {
        update(fit, model.slope[0], tc_clip(measured->gain - model.value[0], MAX_UNKNOWN),
               variance);
    }
    if ((parts & PHASE) != 0U) {
        update(fit, model.slope[1], tc_wrap_angle(tc_widen(late, shift)) >> shift, variance);
    }
}

/* The rotors' speeds show the lag and the delay alone, with no effectiveness or damping. */
static void take_rotor_response(tc_fit *fit, int tone) {
    const tc_response *measured = &fit->rotor_responses[tone];
    const tc_real frequency = tc_real_multiply(tc_real_whole(tc_probe_tone(0, tone)), TC_REAL_TURN);
    const prediction model = predict_rotors(fit, frequency);
    const int32_t phase = measured->phase + fixed(tc_real_multiply(frequency, fit->report_delay));
    update(fit, model.slope[1], tc_clip(phase - model.value[1], MAX_UNKNOWN),
           tc_min(measured->variance, MAX_VARIANCE) + MODEL_VARIANCE);
}

static void step_pass(tc_fit *fit, int index, unsigned parts) {
    if (parts == ROTORS) {
        take_rotor_response(fit, index - 1);
        return;
    }
    if (index == 0 && (parts & GAIN) != 0U) {
        start_pass(fit);
    }
    take_response(fit, index / TC_TONES, index % TC_TONES, parts);
    for (int row = 0; row < TC_FIT_UNKNOWNS && index == RESPONSES - 1 && (parts & PHASE) != 0U;
         row++) {
        /* Far from the answer, a whole step may overshoot it. */
        fit->estimate[row] += tc_clip(fit->next[row] - fit->estimate[row], ONE);
    }
}

static void look_for_a_mode(tc_fit *fit, const tc_probe *probe, int step) {
    const int axis = fit->estimate[0] > fit->estimate[1] ? 0 : 1;
    const tc_real hertz = tc_probe_scan_frequency(step);
    if (fit->highest_mode.mantissa != 0 && tc_real_less(fit->highest_mode, hertz)) {
        return;
    }
    const prediction model = predict(fit, axis, hertz);
    const int32_t excess = probe->scan_gains[step] - model.value[0];
    /* The lowest mode is the nearest to the loop's own frequencies, so the first peak counts. */
    const bool past_a_peak = fit->mode_excess > MIN_MODE_EXCESS && step > fit->mode_step + 1;
    if (excess > fit->mode_excess && !past_a_peak) {
        fit->mode_excess = excess;
        fit->mode_step = step;
    }
}

bool tc_fit_step(tc_fit *fit, const tc_probe *probe) {
    const int step = fit->step;
    int count = 1; /* of the calls that this step takes */
    if (step < FIRST_PASS_STEP) {
        const int axis = step / TC_TONES, tone = step % TC_TONES;
        count = probe->hears_rotors && step < TC_ROTOR_TONES ? 2 : 1;
        if (fit->part == 0) {
            fit->responses[axis][tone] = tc_probe_response(probe, axis, tone);
        } else {
            fit->rotor_responses[fit->rotor_tones++] = tc_probe_rotor_response(probe, step);
        }
    } else if (step < FIRST_SCAN_STEP) {
        const int index = (step - FIRST_PASS_STEP) % RESPONSES;
        if (probe->hears_rotors) {
            count = index > 0 && index <= TC_ROTOR_TONES ? 3 : 2;
        }
        step_pass(fit, index, count == 1 ? GAIN | PHASE : 1U << fit->part);
    } else {
        look_for_a_mode(fit, probe, step - FIRST_SCAN_STEP);
    }
    if (++fit->part == count) {
        fit->part = 0;
        fit->step++;
    }
    return fit->step == STEP_COUNT;
}

/* Responses that miss the model by more than their own variance widen every interval. */
int32_t tc_fit_error(const tc_fit *fit, int unknown) {
    const int32_t variance = tc_narrow_clip(
        tc_wide(tc_max(fit->covariance[unknown][unknown], 0), tc_max(fit->misfit, ONE)),
        Q_COVARIANCE, ONE);
    return 2 * tc_sqrt(variance + UNKNOWN_VARIANCE, TC_Q_LOG);
}

tc_real tc_fit_frame_mode(const tc_fit *fit) {
    return fit->mode_excess > MIN_MODE_EXCESS ? tc_probe_scan_frequency((int)fit->mode_step)
                                              : tc_real_whole(0);
}
