#include "flight/position_stage.h"

#include "math/filter.h"

#define SPEED_LIMIT (64 * TC_ONE(22))
#define JERK_LIMIT (2048 * TC_ONE(18))
#define SMOOTHING_LIMIT TC_RATIO(1, 4, 22) /* m */
#define SURPRISE_LIMIT (30 * TC_ONE(22))   /* m/s^2: a knock is no lasting force */

static void configure_stage(tc_position_settings *settings, tc_setup *setup,
                            const tc_mixer *mixer) {
    const tc_real lag =
        tc_real_add(tc_setup_get(setup, TC_AF_MOTOR_LAG), tc_setup_get(setup, TC_AF_DELAY));
    settings->period_shift = tc_setup_fixed(setup, TC_LOOP_RATE, 0) >= 800 ? 2 : 0;
    settings->error_limit = tc_setup_fixed(setup, TC_POS_ERROR_MAX, 22);
    settings->motor_share = tc_lag_share(lag, setup->period);
    const tc_real period = {setup->period.mantissa,
                            setup->period.exponent + settings->period_shift};
    settings->period = tc_setup_fit(setup, period, 32, TC_LOOP_RATE);
    settings->trim_share = tc_lag_share(tc_real_ratio(1, 2), period);
    settings->blend_share =
        tc_lag_share(tc_real_divide(tc_real_whole(1), tc_setup_get(setup, TC_POS_BLEND)), period);
    settings->yaw_lead =
        tc_setup_fit(setup, tc_real_divide(tc_real_whole(3), tc_setup_get(setup, TC_REF_POLE + 2)),
                     28, TC_REF_POLE + 2);
    tc_thrust_limits_configure(&settings->limits, setup, mixer);
}

void tc_position_configure(tc_position_stage *stage, tc_setup *setup, const tc_mixer *mixer,
                           int step) {
    if (step == 0) {
        configure_stage(&stage->settings, setup, mixer);
        return;
    }
    const int law = (step - 1) / 4, part = (step - 1) % 4;
    if (part == 3) {
        const int pole = tc_position_law_pole(law);
        tc_reference_filter_configure(&stage->settings.reference_filters[law], setup,
                                      (const int[3]){pole, pole, TC_REF_POLE + 2});
    } else {
        setup->period.exponent += stage->settings.period_shift;
        tc_position_law_configure(&stage->laws, setup, law, part);
    }
}

void tc_position_stop(tc_position_stage *stage, int32_t thrust) {
    if (stage->running_axes != 0) {
        tc_position_law_choose(&stage->laws, stage->laws.law);
    }
    stage->running_axes = 0;
    stage->payload_changed = false;
    stage->motor_thrust = tc_thrust_per_mass(thrust);
}

/* Until its first period ends, the stage goes on with the attitude and thrust that it finds. */
static void start(tc_position_stage *stage, const tc_estimate *estimate, int32_t thrust) {
    if (stage->running_axes == 0) {
        stage->thrust = thrust;
        stage->usual_trim = 0;
    }
    tc_copy(stage->attitude, estimate->attitude, 4);
    for (int axis = 0; axis < 3; axis++) {
        if (axis != TC_DOWN || stage->running_axes == 0) {
            stage->resetting[axis] = true;
            stage->trim[axis] = stage->acceleration[axis] = stage->input.shortfall[axis] = 0;
        }
    }
}

/* Adds this tick's specific force to the period's sum. A first tick stands for its whole period. */
static void gather(tc_position_stage *stage, const tc_estimate *estimate, int32_t thrust,
                   bool first) {
    const int shift = first ? 0 : (int)stage->settings.period_shift;
    stage->motor_thrust =
        tc_lag(stage->motor_thrust, tc_thrust_per_mass(thrust), stage->settings.motor_share);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t force = tc_clip(estimate->specific_force[axis], TC_ONE(29)) +
                              (axis == TC_DOWN ? stage->motor_thrust : 0);
        stage->force_sum[axis] = (first ? 0 : stage->force_sum[axis]) + (force >> shift);
    }
}

static void close_period(tc_position_stage *stage, const tc_estimate *estimate) {
    for (int axis = 0; axis < 3; axis++) {
        const int32_t *row = estimate->rotation.rows[axis];
        stage->input.unexplained[axis] =
            tc_narrow_clip(tc_dot(row, stage->force_sum), 30, SURPRISE_LIMIT);
        stage->input.applied[axis] = (axis == TC_DOWN ? TC_GRAVITY_Q22 : 0) -
                                     tc_round(tc_wide(row[2], stage->motor_thrust), 30);
    }
    for (int axis = 0; axis < 3; axis++) {
        stage->force_sum[axis] = 0;
    }
}

/* Carries velocity and position forward by the accelerometer, then toward their measurements. */
static void smooth(tc_position_stage *stage, const tc_estimate *estimate, int axis, bool afresh) {
    tc_position_input *input = &stage->input;
    const int32_t period = stage->settings.period, share = stage->settings.blend_share;
    const int32_t measured = tc_clip(estimate->velocity[axis], SPEED_LIMIT);
    const int32_t gained =
        tc_multiply_high(input->applied[axis] + input->unexplained[axis], period);
    const int32_t moved = tc_narrow_clip(
        64 * ((int64_t)estimate->position[axis] - stage->last_position[axis]), 0, TC_ONE(23));
    const int32_t ahead = stage->smoothing[axis] +
                          tc_multiply_high(input->velocity[axis] + gained / 2, period) - moved;
    stage->smoothing[axis] = afresh ? 0 : tc_lag(tc_clip(ahead, SMOOTHING_LIMIT), 0, share);
    const int32_t carried = tc_confine(input->velocity[axis] + gained, 29);
    input->velocity[axis] = afresh ? measured : tc_lag(carried, measured, share);
    stage->last_position[axis] = estimate->position[axis];
}

static void run_axis(tc_position_stage *stage, const tc_setpoint *setpoint,
                     const tc_estimate *estimate, int axis, bool airborne,
                     tc_saturations *saturations) {
    tc_position_input *input = &stage->input;
    smooth(stage, estimate, axis, stage->resetting[axis] || !airborne);
    input->error[axis] =
        tc_narrow_clip(64 * ((int64_t)estimate->position[axis] - setpoint->position[axis]) +
                           stage->smoothing[axis],
                       0, stage->settings.error_limit);
    input->reference_position[axis] = setpoint->position[axis];
    input->reference_velocity[axis] = tc_clip(setpoint->velocity[axis], SPEED_LIMIT);
    input->velocity_error[axis] = input->velocity[axis] - input->reference_velocity[axis];
    input->acceleration[axis] = tc_clip(setpoint->acceleration[axis], TC_ACCELERATION_LIMIT);
    input->jerk[axis] = tc_clip(setpoint->jerk[axis], JERK_LIMIT);
    if (!airborne) { /* the ground would pass for a force without end */
        input->unexplained[axis] = stage->trim[axis] = 0;
    }
    if (stage->resetting[axis] || !airborne) {
        tc_position_law_reset(&stage->laws, input, axis, stage->trim[axis]);
        stage->resetting[axis] = false;
    }
    stage->acceleration[axis] = tc_position_law_step(&stage->laws, input, axis, saturations);
    stage->trim[axis] =
        tc_lag(stage->trim[axis], -input->unexplained[axis], stage->settings.trim_share);
}

/* A quick change of the vertical trim by an eighth of the weight is a payload gained or lost. */
static void watch_payload(tc_position_stage *stage) {
    const int32_t trim = stage->trim[TC_DOWN];
    stage->payload_changed = tc_exceeds(trim - stage->usual_trim, TC_GRAVITY_Q22 / 8);
    stage->usual_trim = stage->payload_changed
                            ? trim
                            : tc_lag(stage->usual_trim, trim, stage->settings.trim_share / 16);
}

static void combine(tc_position_stage *stage, const tc_setpoint *setpoint,
                    const tc_estimate *estimate) {
    int32_t allowed[3];
    tc_copy(allowed, stage->acceleration, 3);
    allowed[TC_DOWN] = tc_min(allowed[TC_DOWN], TC_GRAVITY_Q22 - stage->min_lift);
    tc_thrust_limit(&stage->settings.limits, allowed);
    for (int axis = 0; axis < 3; axis++) {
        stage->input.shortfall[axis] = stage->acceleration[axis] - allowed[axis];
    }
    stage->input.shortfall[TC_DOWN] -= stage->lift_shortfall;
    stage->thrust = tc_thrust_at_tilt(allowed[TC_DOWN], estimate->rotation.rows[2][2]);
    if (stage->running_axes == 3) {
        const int32_t lead = tc_narrow_clip(tc_wide(setpoint->yaw_rate, stage->settings.yaw_lead),
                                            24, TC_PI_Q29 / 2);
        tc_thrust_attitude(stage->attitude, allowed, tc_wrap_angle((int64_t)setpoint->yaw + lead));
    }
}

void tc_position_step(tc_position_stage *stage, const tc_setpoint *setpoint,
                      const tc_estimate *estimate, int32_t law, int32_t thrust, bool airborne,
                      tc_saturations *saturations) {
    const int32_t axes = setpoint->kind == TC_SETPOINT_KIND_POSITION ? 3 : 1;
    const int32_t own_law = tc_position_law_for(law);
    const bool first = stage->running_axes == 0 || stage->laws.law != own_law;
    if (axes != stage->running_axes) {
        start(stage, estimate, thrust);
        stage->running_axes = axes;
    }
    if (first) {
        if (stage->laws.law != own_law) {
            tc_position_law_choose(&stage->laws, own_law);
        }
        for (int axis = 0; axis < 3; axis++) {
            stage->resetting[axis] = true;
        }
        stage->slot = 0;
    }
    gather(stage, estimate, thrust, first);
    stage->payload_changed = false;

    /* Height goes first, because the other axes may ask what it has found. */
    for (int turns = TC_POSITION_SLOTS >> stage->settings.period_shift; turns > 0; turns--) {
        if (stage->slot == 0) {
            close_period(stage, estimate);
            run_axis(stage, setpoint, estimate, TC_DOWN, airborne, saturations);
            watch_payload(stage);
        } else if (stage->slot == TC_POSITION_SLOTS - 1) {
            combine(stage, setpoint, estimate);
        } else if (axes == 3) {
            run_axis(stage, setpoint, estimate, (int)stage->slot - 1, airborne, saturations);
        }
        stage->slot = (stage->slot + 1) % TC_POSITION_SLOTS;
    }
}
