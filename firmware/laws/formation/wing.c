#include "laws/formation/wing.h"

#include "math/filter.h"

#define GRAVITY ((TC_GRAVITY_Q22 + 32) / 64) /* Q16 */
#define CIRCLING TC_RATIO(26, 10, 16)        /* m/s^2: 15 degrees of bank */
#define MOST_SPEED (125 * TC_ONE(24))
#define MOST_TURN_RATE (60 * TC_ONE(16))

void tc_wing_configure(tc_wing_settings *settings, tc_setup *setup) {
    const tc_real bank_lag = tc_setup_get(setup, TC_WING_LAG_BANK);
    *settings = (tc_wing_settings){
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
        .observer = tc_setup_fixed(setup, TC_FORM_OBSERVER, 16),
        .least_speed = tc_setup_fixed(setup, TC_WING_SPEED_MIN, 16),
        .most_speed = tc_setup_fixed(setup, TC_WING_SPEED_MAX, 16),
        .most_brake = tc_setup_fixed(setup, TC_WING_BRAKE, 16),
        .most_gain = tc_setup_fixed(setup, TC_WING_ACCEL, 16),
        .most_bank = tc_setup_fixed(setup, TC_WING_BANK, 29),
        .speed_share = tc_lag_share(tc_setup_get(setup, TC_WING_LAG_SPEED), setup->period),
        .bank_share = tc_lag_share(bank_lag, setup->period),
        .lead = tc_setup_fit(setup, tc_real_multiply(bank_lag, tc_real_ratio(6, 5)), 16,
                             TC_WING_LAG_BANK),
        .consensus_position = tc_setup_fixed(setup, TC_GPC_KP, 16),
        .consensus_velocity = tc_setup_fixed(setup, TC_GPC_KD, 16),
    };
    if (settings->least_speed >= settings->most_speed) {
        tc_setup_refuse(setup, TC_WING_SPEED_MIN);
    }
}

void tc_wing_reset(tc_wing_state *state, const tc_member_input *input) {
    *state = (tc_wing_state){.airspeed = input->airspeed * TC_ONE(8), .heading = input->heading};
}

static int32_t along(const int32_t v[3], tc_sine_cosine heading) {
    return tc_round(tc_wide(v[0], heading.cosine) + tc_wide(v[1], heading.sine), 30);
}

static int32_t rightward(const int32_t v[3], tc_sine_cosine heading) {
    return tc_round(tc_wide(v[1], heading.cosine) - tc_wide(v[0], heading.sine), 30);
}

void tc_wing_cruise(int32_t wanted[3], const tc_wing_settings *settings,
                    const tc_member_input *input, bool circles) {
    const tc_sine_cosine heading = tc_sincos(input->heading);
    const int32_t cruise = (tc_max(settings->least_speed, 0) + settings->most_speed) / 2;
    const int32_t forward = circles ? (cruise - input->airspeed) / 2 : 0;
    const int32_t right = circles ? CIRCLING : 0;
    wanted[0] = tc_round(tc_wide(forward, heading.cosine) - tc_wide(right, heading.sine), 30);
    wanted[1] = tc_round(tc_wide(forward, heading.sine) + tc_wide(right, heading.cosine), 30);
    wanted[2] = 0;
}

/* `unasked` is the rates of airspeed and heading that the command must cancel, Q16. */
static void command(tc_member_output *output, const int32_t wanted[3], tc_sine_cosine heading,
                    const int32_t unasked[2], const tc_wing_settings *settings, int32_t airspeed) {
    const int32_t forward = tc_clamp(along(wanted, heading), (settings->least_speed - airspeed) / 2,
                                     (settings->most_speed - airspeed) / 2);
    const int32_t right = rightward(wanted, heading) - tc_round(tc_wide(unasked[1], airspeed), 16);
    output->speed_rate = tc_clamp(forward - unasked[0], -settings->most_brake, settings->most_gain);
    output->bank = tc_clip(tc_atan2(right, GRAVITY), settings->most_bank);
}

void tc_wing_invert(tc_member_output *output, const int32_t wanted[3],
                    const tc_wing_settings *settings, const tc_wing_model *model,
                    const tc_member_input *input) {
    int32_t unasked[2];
    tc_wing_model_read(unasked, model, input->airspeed, input->heading);
    command(output, wanted, tc_sincos(input->heading), unasked, settings, input->airspeed);
}

static void observe(tc_wing_state *state, const tc_member_output *output, const int32_t unasked[2],
                    const tc_wing_settings *settings, int32_t per_speed /* Q30 */) {
    state->speed_rate =
        tc_lag(state->speed_rate, output->speed_rate * TC_ONE(8), settings->speed_share);
    state->bank = tc_lag(state->bank, output->bank, settings->bank_share);
    const tc_sine_cosine bank = tc_sincos(state->bank);
    const int32_t slope = tc_round(tc_wide(bank.sine, tc_inverse(bank.cosine, 56)), 30); /* Q26 */
    const int32_t turn = tc_round(tc_wide(tc_round(tc_wide(slope, GRAVITY), 22), per_speed), 30);
    state->airspeed =
        tc_narrow_clip(tc_widen(state->airspeed, 24) +
                           tc_wide(tc_round(state->speed_rate, 8) + unasked[0], settings->period),
                       24, MOST_SPEED);
    state->heading =
        tc_wrap_angle((int64_t)state->heading +
                      tc_round_wide(tc_wide(turn + 16 * unasked[1], settings->period), 23));
}

void tc_wing_step(tc_member_output *output, const int32_t wanted[3], const int32_t planned[3],
                  const tc_wing_settings *settings, const tc_wing_model *model,
                  tc_wing_state *state, const tc_member_input *input) {
    const tc_sine_cosine heading = tc_sincos(input->heading);
    const int32_t per_speed = tc_inverse(tc_max(input->airspeed, 2 * TC_ONE(16)), 46); /* Q30 */
    const int32_t turn_rate = tc_round(tc_wide(rightward(planned, heading), per_speed), 30);
    const int32_t lead = tc_narrow_clip(tc_wide(turn_rate, settings->lead), 3, TC_PI_Q29 / 2);
    const int32_t surprise[2] = {
        tc_round(tc_wide(settings->observer, input->airspeed - tc_round(state->airspeed, 8)), 16),
        tc_narrow_clip(
            tc_wide(settings->observer, tc_wrap_angle((int64_t)input->heading - state->heading)),
            29, MOST_TURN_RATE),
    };
    int32_t now[2], ahead[2];
    tc_wing_model_read(now, model, input->airspeed, input->heading);
    tc_wing_model_read(ahead, model, input->airspeed,
                       tc_wrap_angle((int64_t)input->heading + lead));
    for (int rate = 0; rate < 2; rate++) {
        now[rate] += surprise[rate];
        ahead[rate] += surprise[rate];
    }
    command(output, wanted, heading, ahead, settings, input->airspeed);
    observe(state, output, now, settings, per_speed);
}
