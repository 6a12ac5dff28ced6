#include "flight/position_stage.h"

#include "math/filter.h"

enum {
    SLOTTED_RATE = 800, /* Hz: from this loop rate up, each slot has a tick */
    SLOTTED_SHIFT = 2,  /* the logarithm of TC_POSITION_SLOTS */
    /* The filtered velocity is confined to 128 m/s. */
    VELOCITY_BITS = TC_Q_VELOCITY + 7,
    /* The usual trim follows the trim this many times more slowly, over some 8 s. */
    USUAL_TRIM_SLOWDOWN = 16
};
_Static_assert(TC_Q_PERIOD == 32 && TC_Q_ACCELERATION == TC_Q_VELOCITY &&
                   TC_Q_VELOCITY == TC_Q_POSITION_ERROR,
               "tc_multiply_high() by the period integrates from each format to the next");

#define POSITION_TO_ERROR TC_ONE(TC_Q_POSITION_ERROR - TC_Q_POSITION)

/* Inputs are held to these limits, so that no law has to guard against overflow from them. */
#define SPEED_LIMIT TC_WHOLE(64, TC_Q_VELOCITY)
#define JERK_LIMIT TC_WHOLE(2048, TC_Q_JERK)
#define SPECIFIC_FORCE_LIMIT TC_WHOLE(128, TC_Q_ACCELERATION)
#define TRAVEL_LIMIT TC_WHOLE(2, TC_Q_POSITION_ERROR) /* in a period */
#define SMOOTHING_LIMIT TC_MILLI(250, TC_Q_POSITION_ERROR)
/* A larger force is a knock, which will not last and must not be countered as if it would. */
#define UNEXPLAINED_LIMIT TC_WHOLE(30, TC_Q_ACCELERATION)
/* A quick change of the vertical trim by an eighth of the weight is a payload gained or lost. */
#define PAYLOAD_STEP (TC_GRAVITY_Q22 / 8)
#define YAW_LEAD_LIMIT (TC_PI_Q29 / 2)

static void configure_stage(tc_position_settings *settings, tc_setup *setup,
                            const tc_mixer *mixer) {
    const tc_real lag =
        tc_real_add(tc_setup_get(setup, TC_AF_MOTOR_LAG), tc_setup_get(setup, TC_AF_DELAY));
    settings->period_shift =
        tc_setup_fixed(setup, TC_LOOP_RATE, 0) >= SLOTTED_RATE ? SLOTTED_SHIFT : 0;
    settings->error_limit = tc_setup_fixed(setup, TC_POS_ERROR_MAX, TC_Q_POSITION_ERROR);
    settings->motor_share = tc_lag_share(lag, setup->period);
    const tc_real period = {setup->period.mantissa,
                            setup->period.exponent + settings->period_shift};
    settings->period = tc_setup_fit(setup, period, TC_Q_PERIOD, TC_LOOP_RATE);
    settings->trim_share = tc_lag_share(tc_real_ratio(1, 2), period); /* over half a second */
    settings->blend_share =
        tc_lag_share(tc_real_divide(tc_real_whole(1), tc_setup_get(setup, TC_POS_BLEND)), period);
    /* A triple pole p lags by 3 / p. */
    const tc_real yaw_lag = tc_real_divide(tc_real_whole(3), tc_setup_get(setup, TC_REF_POLE + 2));
    settings->yaw_lead = tc_setup_fit(setup, yaw_lag, TC_Q_YAW_LEAD, TC_REF_POLE + 2);
    tc_thrust_limits_configure(&settings->limits, setup, mixer);
}

void tc_position_configure(tc_position_stage *stage, tc_setup *setup, const tc_mixer *mixer,
                           int step) {
    if (step == 0) {
        configure_stage(&stage->settings, setup, mixer);
        return;
    }
    const int law = (step - 1) / TC_POSITION_STEPS_PER_LAW;
    const int part = (step - 1) % TC_POSITION_STEPS_PER_LAW;
    if (part == TC_POSITION_STEPS_PER_LAW - 1) {
        const int pole = tc_position_law_pole(law);
        tc_reference_filter_configure(&stage->settings.reference_filters[law], setup,
                                      (const int[3]){pole, pole, TC_REF_POLE + 2});
    } else {
        /* A law steps once in the stage's period, and not in every tick. */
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

/* Until its first period ends, the stage goes on with the attitude and thrust that it finds. Height
 * control that is already running carries on undisturbed. */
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
static void sum_force(tc_position_stage *stage, const tc_estimate *estimate, int32_t thrust,
                      bool first) {
    const int shift = first ? 0 : (int)stage->settings.period_shift;
    stage->motor_thrust =
        tc_lag(stage->motor_thrust, tc_thrust_per_mass(thrust), stage->settings.motor_share);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t force = tc_clip(estimate->specific_force[axis], SPECIFIC_FORCE_LIMIT) +
                              (axis == TC_DOWN ? stage->motor_thrust : 0);
        stage->force_sum[axis] = (first ? 0 : stage->force_sum[axis]) + (force >> shift);
    }
}

/* Splits the period's acceleration, in the world frame, into what the modelled thrust and gravity
 * explain and what they do not. */
static void close_period(tc_position_stage *stage, const tc_estimate *estimate) {
    for (int axis = 0; axis < 3; axis++) {
        const int32_t *row = estimate->rotation.rows[axis];
        stage->input.unexplained[axis] =
            tc_narrow_clip(tc_dot(row, stage->force_sum), TC_Q_UNIT, UNEXPLAINED_LIMIT);
        stage->input.applied[axis] = (axis == TC_DOWN ? TC_GRAVITY_Q22 : 0) -
                                     tc_round(tc_wide(row[2], stage->motor_thrust), TC_Q_UNIT);
    }
    for (int axis = 0; axis < 3; axis++) {
        stage->force_sum[axis] = 0;
    }
}

/* The complementary filter: carries velocity and position forward by the accelerometer, and then
 * draws them toward the estimate. The position is kept as its small difference from the estimate,
 * which has room for more fraction bits. */
static void filter_motion(tc_position_stage *stage, const tc_estimate *estimate, int axis,
                          bool afresh) {
    tc_position_input *input = &stage->input;
    const int32_t period = stage->settings.period;
    const int32_t share = stage->settings.blend_share;
    const int32_t measured = tc_clip(estimate->velocity[axis], SPEED_LIMIT);
    const int32_t gained =
        tc_multiply_high(input->applied[axis] + input->unexplained[axis], period);
    const int32_t moved = tc_narrow_clip(
        POSITION_TO_ERROR * ((int64_t)estimate->position[axis] - stage->last_position[axis]), 0,
        TRAVEL_LIMIT);
    const int32_t ahead = stage->smoothing[axis] +
                          tc_multiply_high(input->velocity[axis] + gained / 2, period) - moved;
    stage->smoothing[axis] = afresh ? 0 : tc_lag(tc_clip(ahead, SMOOTHING_LIMIT), 0, share);
    const int32_t carried = tc_confine(input->velocity[axis] + gained, VELOCITY_BITS);
    input->velocity[axis] = afresh ? measured : tc_lag(carried, measured, share);
    stage->last_position[axis] = estimate->position[axis];
}

static void run_axis(tc_position_stage *stage, const tc_setpoint *setpoint,
                     const tc_estimate *estimate, int axis, bool airborne,
                     tc_saturations *saturations) {
    tc_position_input *input = &stage->input;
    filter_motion(stage, estimate, axis, stage->resetting[axis] || !airborne);
    const int64_t error =
        POSITION_TO_ERROR * ((int64_t)estimate->position[axis] - setpoint->position[axis]) +
        stage->smoothing[axis];
    input->error[axis] = tc_narrow_clip(error, 0, stage->settings.error_limit);
    input->reference_position[axis] = setpoint->position[axis];
    input->reference_velocity[axis] = tc_clip(setpoint->velocity[axis], SPEED_LIMIT);
    input->velocity_error[axis] = input->velocity[axis] - input->reference_velocity[axis];
    input->acceleration[axis] = tc_clip(setpoint->acceleration[axis], TC_ACCELERATION_LIMIT);
    input->jerk[axis] = tc_clip(setpoint->jerk[axis], JERK_LIMIT);
    if (!airborne) {
        /* The ground's push would look like a disturbance, and the law would wind up against it. */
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

static void detect_payload_change(tc_position_stage *stage) {
    const int32_t trim = stage->trim[TC_DOWN];
    stage->payload_changed = tc_exceeds(trim - stage->usual_trim, PAYLOAD_STEP);
    stage->usual_trim =
        stage->payload_changed
            ? trim
            : tc_lag(stage->usual_trim, trim, stage->settings.trim_share / USUAL_TRIM_SLOWDOWN);
}

/* Limits the three axes' accelerations together, and turns them into an attitude and a thrust. */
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
        /* In a steady turn, a setpoint that leads by the reference filter's lag cancels it. */
        const int32_t lead = tc_narrow_clip(tc_wide(setpoint->yaw_rate, stage->settings.yaw_lead),
                                            TC_Q_RATE + TC_Q_YAW_LEAD - TC_Q_ANGLE, YAW_LEAD_LIMIT);
        tc_thrust_attitude(stage->attitude, allowed, tc_wrap_angle((int64_t)setpoint->yaw + lead));
    }
}

void tc_position_step(tc_position_stage *stage, const tc_setpoint *setpoint,
                      const tc_estimate *estimate, int32_t law, int32_t thrust, bool airborne,
                      tc_saturations *saturations) {
    const int32_t axes = setpoint->kind == TC_SETPOINT_KIND_POSITION ? 3 : 1;
    const int32_t position_law = tc_position_law_for(law);
    const bool first = stage->running_axes == 0 || stage->laws.law != position_law;
    if (axes != stage->running_axes) {
        start(stage, estimate, thrust);
        stage->running_axes = axes;
    }
    if (first) {
        if (stage->laws.law != position_law) {
            tc_position_law_choose(&stage->laws, position_law);
        }
        for (int axis = 0; axis < 3; axis++) {
            stage->resetting[axis] = true;
        }
        stage->slot = 0;
    }
    sum_force(stage, estimate, thrust, first);
    stage->payload_changed = false;

    /* Height goes first, because the other axes may read what its law has found. */
    for (int slots = TC_POSITION_SLOTS >> stage->settings.period_shift; slots > 0; slots--) {
        if (stage->slot == 0) {
            close_period(stage, estimate);
            run_axis(stage, setpoint, estimate, TC_DOWN, airborne, saturations);
            detect_payload_change(stage);
        } else if (stage->slot == TC_POSITION_SLOTS - 1) {
            combine(stage, setpoint, estimate);
        } else if (axes == 3) {
            run_axis(stage, setpoint, estimate, (int)stage->slot - 1, airborne, saturations);
        }
        stage->slot = (stage->slot + 1) % TC_POSITION_SLOTS;
    }
}
