#include "laws/formation/wing.h"

#include "math/filter.h"

enum {
    Q_PER_COSINE = 26, /* of the bank, and its tangent: at most 5.9 */
    Q_TURN = 20,       /* the acceleration and the rate of a turn, below 2048 */
};

#define TO_STATE TC_ONE(TC_Q_WING_STATE - TC_Q_FORMATION)
#define GRAVITY TC_GRAVITY(TC_Q_FORMATION)
#define CIRCLING TC_MILLI(2600, TC_Q_FORMATION) /* m/s^2: 15 degrees of bank */
#define QUARTER_TURN (TC_PI_Q29 / 2)
#define MAX_SPEED TC_WHOLE(125, TC_Q_WING_STATE)
#define SLOWEST TC_WHOLE(2, TC_Q_FORMATION)        /* m/s: the least airspeed that is divided by */
#define MAX_TURN_RATE TC_WHOLE(60, TC_Q_FORMATION) /* rad/s */

void tc_wing_configure(tc_wing_settings *settings, tc_setup *setup) {
    const tc_real bank_lag = tc_setup_get(setup, TC_WING_LAG_BANK);
    *settings = (tc_wing_settings){
        .period = tc_setup_fit(setup, setup->period, TC_Q_PERIOD, TC_LOOP_RATE),
        .observer = tc_setup_fixed(setup, TC_FORM_OBSERVER, TC_Q_FORMATION),
        .least_speed = tc_setup_fixed(setup, TC_WING_SPEED_MIN, TC_Q_FORMATION),
        .most_speed = tc_setup_fixed(setup, TC_WING_SPEED_MAX, TC_Q_FORMATION),
        .most_brake = tc_setup_fixed(setup, TC_WING_BRAKE, TC_Q_FORMATION),
        .most_gain = tc_setup_fixed(setup, TC_WING_ACCEL, TC_Q_FORMATION),
        .most_bank = tc_setup_fixed(setup, TC_WING_BANK, TC_Q_ANGLE),
        .speed_share = tc_lag_share(tc_setup_get(setup, TC_WING_LAG_SPEED), setup->period),
        .bank_share = tc_lag_share(bank_lag, setup->period),
        .lead = tc_setup_fit(setup, tc_real_multiply(bank_lag, tc_real_ratio(6, 5)), TC_Q_TIME,
                             TC_WING_LAG_BANK),
        .consensus_position = tc_setup_fixed(setup, TC_GPC_KP, TC_Q_FORMATION),
        .consensus_velocity = tc_setup_fixed(setup, TC_GPC_KD, TC_Q_FORMATION),
    };
    if (settings->least_speed >= settings->most_speed) {
        tc_setup_refuse(setup, TC_WING_SPEED_MIN);
    }
}

void tc_wing_reset(tc_wing_state *state, const tc_member_input *input) {
    *state = (tc_wing_state){.airspeed = input->airspeed * TO_STATE, .heading = input->heading};
}

static int32_t along(const int32_t v[3], tc_sine_cosine heading) {
    return tc_round(tc_wide(v[0], heading.cosine) + tc_wide(v[1], heading.sine), TC_Q_UNIT);
}

static int32_t rightward(const int32_t v[3], tc_sine_cosine heading) {
    return tc_round(tc_wide(v[1], heading.cosine) - tc_wide(v[0], heading.sine), TC_Q_UNIT);
}

void tc_wing_cruise(int32_t wanted[3], const tc_wing_settings *settings,
                    const tc_member_input *input, bool circles) {
    const tc_sine_cosine heading = tc_sincos(input->heading);
    const int32_t cruise = (tc_max(settings->least_speed, 0) + settings->most_speed) / 2;
    const int32_t forward = circles ? (cruise - input->airspeed) / 2 : 0;
    const int32_t right = circles ? CIRCLING : 0;
    wanted[0] =
        tc_round(tc_wide(forward, heading.cosine) - tc_wide(right, heading.sine), TC_Q_UNIT);
    wanted[1] =
        tc_round(tc_wide(forward, heading.sine) + tc_wide(right, heading.cosine), TC_Q_UNIT);
    wanted[2] = 0;
}

/* Inverts a coordinated turn, tan(bank) = acceleration / g. `drift` holds the rates of airspeed and
 * heading that come with no command, which the command must cancel. Airspeed approaches its limits
 * with a time constant of 2 s. */
static void command(tc_member_output *output, const int32_t wanted[3], tc_sine_cosine heading,
                    const int32_t drift[2], const tc_wing_settings *settings, int32_t airspeed) {
    const int32_t forward = tc_clamp(along(wanted, heading), (settings->least_speed - airspeed) / 2,
                                     (settings->most_speed - airspeed) / 2);
    const int32_t right =
        rightward(wanted, heading) - tc_round(tc_wide(drift[1], airspeed), TC_Q_FORMATION);
    output->speed_rate = tc_clamp(forward - drift[0], -settings->most_brake, settings->most_gain);
    output->bank = tc_clip(tc_atan2(right, GRAVITY), settings->most_bank);
}

void tc_wing_invert(tc_member_output *output, const int32_t wanted[3],
                    const tc_wing_settings *settings, const tc_wing_model *model,
                    const tc_member_input *input) {
    int32_t drift[2];
    tc_wing_model_read(drift, model, input->airspeed, input->heading);
    command(output, wanted, tc_sincos(input->heading), drift, settings, input->airspeed);
}

/* Moves the observer's model on by a step. per_speed is 1 / airspeed, in TC_Q_UNIT. */
static void observe(tc_wing_state *state, const tc_member_output *output, const int32_t drift[2],
                    const tc_wing_settings *settings, int32_t per_speed) {
    state->speed_rate =
        tc_lag(state->speed_rate, output->speed_rate * TO_STATE, settings->speed_share);
    state->bank = tc_lag(state->bank, output->bank, settings->bank_share);
    const tc_sine_cosine bank = tc_sincos(state->bank);
    const int32_t tangent =
        tc_round(tc_wide(bank.sine, tc_inverse(bank.cosine, TC_Q_UNIT + Q_PER_COSINE)), TC_Q_UNIT);
    const int32_t sideways =
        tc_round(tc_wide(tangent, GRAVITY), Q_PER_COSINE + TC_Q_FORMATION - Q_TURN);
    const int32_t turn = tc_round(tc_wide(sideways, per_speed), TC_Q_UNIT);
    const int shift = TC_Q_FORMATION + TC_Q_PERIOD - TC_Q_WING_STATE;
    state->airspeed = tc_narrow_clip(
        tc_widen(state->airspeed, shift) +
            tc_wide(tc_round(state->speed_rate, TC_Q_WING_STATE - TC_Q_FORMATION) + drift[0],
                    settings->period),
        shift, MAX_SPEED);
    state->heading = tc_wrap_angle(
        (int64_t)state->heading +
        tc_round_wide(tc_wide(turn + TC_ONE(Q_TURN - TC_Q_FORMATION) * drift[1], settings->period),
                      Q_TURN + TC_Q_PERIOD - TC_Q_ANGLE));
}

void tc_wing_step(tc_member_output *output, const int32_t wanted[3], const int32_t planned[3],
                  const tc_wing_settings *settings, const tc_wing_model *model,
                  tc_wing_state *state, const tc_member_input *input) {
    const tc_sine_cosine heading = tc_sincos(input->heading);
    const int32_t per_speed =
        tc_inverse(tc_max(input->airspeed, SLOWEST), TC_Q_FORMATION + TC_Q_UNIT);
    const int32_t turn_rate = tc_round(tc_wide(rightward(planned, heading), per_speed), TC_Q_UNIT);
    const int32_t lead = tc_narrow_clip(tc_wide(turn_rate, settings->lead),
                                        TC_Q_FORMATION + TC_Q_TIME - TC_Q_ANGLE, QUARTER_TURN);
    const int32_t disturbance[2] = {
        tc_round(
            tc_wide(settings->observer,
                    input->airspeed - tc_round(state->airspeed, TC_Q_WING_STATE - TC_Q_FORMATION)),
            TC_Q_FORMATION),
        tc_narrow_clip(
            tc_wide(settings->observer, tc_wrap_angle((int64_t)input->heading - state->heading)),
            TC_Q_ANGLE, MAX_TURN_RATE),
    };
    int32_t now[2], ahead[2];
    tc_wing_model_read(now, model, input->airspeed, input->heading);
    tc_wing_model_read(ahead, model, input->airspeed,
                       tc_wrap_angle((int64_t)input->heading + lead));
    for (int rate = 0; rate < 2; rate++) {
        now[rate] += disturbance[rate];
        ahead[rate] += disturbance[rate];
    }
    command(output, wanted, heading, ahead, settings, input->airspeed);
    observe(state, output, now, settings, per_speed);
}
