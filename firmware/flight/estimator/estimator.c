#include "flight/estimator/estimator.h"

#include "flight/estimator/observation.h"
#include "math/quaternion.h"

#define SHORTEST_CYCLE TC_MILLISECONDS(19)

enum { SOURCE_COUNT = 8 };

void tc_estimator_configure(tc_estimator *estimator, tc_estimate *estimate, tc_setup *setup,
                            int step) {
    if (estimator->configured) {
        return;
    }
    if (step == 0) {
        *estimator = (tc_estimator){.faults = TC_ESTIMATOR_FAULT_NOT_ALIGNED};
        *estimate = (tc_estimate){.attitude = {TC_ONE(30)}, .faults = estimator->faults};
        tc_rotation_from_quaternion(&estimate->rotation, estimate->attitude);
    } else if (step <= TC_ESTIMATOR_SETTINGS_STEPS) {
        tc_estimator_settings_configure(&estimator->settings, setup, step - 1);
    } else {
        estimator->has_origin = tc_estimator_origin_is_given(&estimator->settings) &&
                                tc_origin_set(&estimator->origin, &estimator->settings.origin);
        estimator->configured = true;
    }
}

static void enter(tc_estimator *estimator, int16_t stage) {
    estimator->stage = stage;
    estimator->progress = 0;
}

static void review(tc_estimator *estimator, const tc_estimate *estimate) {
    bool align = false;
    if (tc_imu_end_block(&estimator->imu, &estimator->settings)) {
        estimator->block_waiting = true;
        align = tc_estimator_at_rest(estimator) && tc_estimator_should_align(estimator, estimate);
    }
    tc_estimator_assess(estimator);
    if (align) {
        enter(estimator, TC_STAGE_ALIGN);
    } else {
        enter(estimator, estimator->aligned ? TC_STAGE_PREDICT : TC_STAGE_BEGIN);
    }
}

static bool consult(tc_estimator *estimator, tc_estimate *estimate, int source) {
    switch (source) {
    case 0:
        return tc_observe_mocap_heading(estimator, estimate);
    case 1:
        return tc_observe_mocap_position(estimator, estimate);
    case 2:
        return tc_observe_compass(estimator, estimate);
    case 3:
        return tc_observe_gps_fix(estimator);
    case 4:
        return tc_observe_gps_velocity(estimator, estimate);
    case 5:
        return tc_observe_gps_position(estimator, estimate);
    case 6:
        return tc_observe_barometer(estimator, estimate);
    default:
        return tc_observe_assumptions(estimator, estimate);
    }
}

static void take_observation(tc_estimator *estimator) {
    const tc_observation *observation = &estimator->queue[estimator->taken];
    const int32_t error = observation->error;
    const tc_blend blend = {
        .errors = {error, observation->other, error, error},
        .weights = {observation->restart ? 0 : TC_ONE(24), observation->weight, 0, 0},
        .noise = tc_wide(observation->deviation, observation->deviation),
    };
    if (observation->restart) {
        tc_kalman_restart(&estimator->kalman, (int)error, &blend);
        estimator->taken++;
    } else {
        tc_kalman_measure(&estimator->kalman, &blend, observation->residual,
                          (int)observation->frozen);
        estimator->stage = TC_STAGE_LEARN;
    }
}

static void observe(tc_estimator *estimator, tc_estimate *estimate) {
    if (estimator->taken < estimator->queued) {
        take_observation(estimator);
        return;
    }
    estimator->taken = estimator->queued = 0;
    while (estimator->progress < SOURCE_COUNT) {
        if (consult(estimator, estimate, estimator->progress++)) {
            return;
        }
    }
    tc_estimator_correct(estimator, estimate);
    enter(estimator, TC_STAGE_BEGIN);
}

static void run_slice(tc_estimator *estimator, tc_estimate *estimate) {
    switch (estimator->stage) {
    case TC_STAGE_BEGIN:
        if ((uint32_t)tc_estimator_age(estimator, estimator->epoch) >= SHORTEST_CYCLE) {
            tc_estimator_take_span(estimator);
            enter(estimator, TC_STAGE_REVIEW);
        }
        break;
    case TC_STAGE_REVIEW:
        review(estimator, estimate);
        break;
    case TC_STAGE_ALIGN:
        tc_estimator_align(estimator, estimate);
        enter(estimator, TC_STAGE_START);
        break;
    case TC_STAGE_START:
        tc_estimator_start(estimator, estimate);
        enter(estimator, TC_STAGE_BEGIN);
        break;
    case TC_STAGE_PREDICT:
        tc_estimator_predict(estimator, estimator->progress++);
        if (estimator->progress == TC_PREDICTION_ROWS) {
            enter(estimator, TC_STAGE_OBSERVE);
        }
        break;
    case TC_STAGE_OBSERVE:
        observe(estimator, estimate);
        break;
    default:
        tc_kalman_learn(&estimator->kalman, (int)estimator->queue[estimator->taken++].frozen);
        estimator->stage = TC_STAGE_OBSERVE;
    }
}

/* An axis that nothing measures stays where it was. */
static void publish_position(tc_estimator *estimator, tc_estimate *estimate) {
    const int32_t pace = estimator->settings.tick / 32; /* 0.5 m/s */
    tc_saturations clipped = {0};
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        int64_t *position = &estimator->inertial.position[i];
        if (!tc_estimator_aided(estimator, i)) {
            *position = tc_widen(estimate->position[i], 11);
            estimator->lag[i] = 0;
            continue;
        }
        const int32_t lag = estimator->lag[i];
        const int32_t eased = (int32_t)(tc_wide(lag, estimator->inertial.easing) >> 32) + (lag > 0);
        estimator->lag[i] = lag - tc_clip(eased, pace);
        estimate->position[i] =
            tc_subtract((int32_t)(*position >> 11), estimator->lag[i], &clipped);
    }
}

static void estimate_onboard(tc_estimator *estimator, tc_estimate *estimate,
                             const tc_flight_input *input) {
    estimator->now += (uint32_t)estimator->settings.tick;
    tc_imu_sense(&estimator->imu, &estimator->settings, input);
    tc_estimator_keep_samples(estimator, input);

    tc_imu_reading reading = estimator->imu.calibrated;
    tc_virtual_imu_step(&estimator->virtual_imu, &reading, estimator->imu.failed,
                        &estimator->settings);
    if (TC_UNLIKELY((tc_estimator_modelled_axes(estimator) & TC_IMU_GYRO) != 0U)) {
        tc_estimator_steer_by_compass(estimator, estimate);
    }

    /* With neither the IMU nor the model, the estimate stands still until the IMU returns. */
    const uint16_t imu_faults = tc_imu_faults(&estimator->imu);
    const bool blind =
        imu_faults != 0U && !tc_virtual_imu_holds(&estimator->virtual_imu, estimate,
                                                  estimator->imu.failed, &estimator->settings);
    if (TC_UNLIKELY(blind)) {
        tc_inertial_rest(&reading, &estimator->inertial, estimate);
        estimator->aligned = estimator->aligned && estimator->armed;
        estimator->upset = true;
    }
    tc_inertial_step(&estimator->inertial, estimate, &reading, &estimator->settings);
    run_slice(estimator, estimate);
    publish_position(estimator, estimate);
    estimate->valid = !blind && estimator->aligned ? estimator->valid : 0U;
    estimate->can_dead_reckon = estimator->can_dead_reckon;
    estimate->faults = estimator->faults | imu_faults;
}

static void take_external(tc_estimator *estimator, tc_estimate *estimate,
                          const tc_flight_input *input) {
    tc_copy(estimate->rates, input->gyro, 3);
    tc_copy(estimate->specific_force, input->accelerometer, 3);
    tc_copy(estimate->position, input->position, 3);
    tc_copy(estimate->velocity, input->velocity, 3);
    estimate->valid = 0;
    if (tc_quaternion_accept(estimate->attitude, input->attitude)) {
        tc_rotation_from_quaternion(&estimate->rotation, estimate->attitude);
        estimate->valid =
            (uint16_t)(TC_VALID_ATTITUDE | TC_VALID_HEADING | TC_VALID_HEIGHT | TC_VALID_POSITION |
                       (estimator->has_origin ? TC_VALID_GLOBAL : 0));
    }
    estimate->faults = 0;
    estimate->can_dead_reckon = false;
    estimator->aligned = false;
    estimator->stage = TC_STAGE_BEGIN;
}

void tc_estimator_step(tc_estimator *estimator, tc_estimate *estimate, const tc_flight_input *input,
                       bool armed) {
    if (!estimator->configured) {
        estimate->valid = 0;
        estimate->faults = TC_ESTIMATOR_FAULT_NOT_ALIGNED;
        return;
    }
    if (!estimator->armed) {
        const int32_t *offered = input->attitude;
        estimator->external = !estimator->settings.always_onboard &&
                              (offered[0] | offered[1] | offered[2] | offered[3]) != 0;
    }
    estimator->armed = armed;
    if (estimator->external) {
        take_external(estimator, estimate, input);
    } else {
        estimate_onboard(estimator, estimate, input);
    }
}

void tc_estimator_report(const tc_estimator *estimator, const tc_estimate *estimate,
                         tc_flight_output *output) {
    static const tc_estimate nothing = {.valid = 0};
    const tc_estimate *shown = estimator->external ? &nothing : estimate;
    output->estimate_valid = shown->valid;
    output->estimate_faults = shown->faults;
    tc_copy(output->estimate_attitude, shown->attitude, 4);
    tc_copy(output->estimate_position, shown->position, 3);
    tc_copy(output->estimate_velocity, shown->velocity, 3);
}
