/* The compass gives the heading alone, so that no magnet can tilt the vehicle. */
#include "flight/estimator/observation.h"

#define INTERVAL TC_MILLISECONDS(90)
#define DEVIATION TC_RATIO(1, 10, 24)
#define WEAKEST_LEVEL_FIELD TC_RATIO(4, 1, 20) /* uT */
#define LARGEST_LESSON TC_RATIO(3, 10, 20)     /* uT, so that a spike teaches next to nothing */
/* s, Q20. A sample's age is known no better than this. */
#define TIMING TC_MILLISECONDS(20)

static void calibrate(int32_t body[3], const tc_estimator *estimator) {
    const tc_compass_sample *sample = &estimator->compass;
    if (sample->simulated) {
        tc_copy(body, sample->field, 3);
    } else {
        tc_calibrate(body, &estimator->settings.compass, sample->field);
    }
}

void tc_estimator_steer_by_compass(tc_estimator *estimator, tc_estimate *estimate) {
    if (estimator->compass.arrival.time == estimator->now && !estimator->heading_wrong) {
        int32_t body[3];
        calibrate(body, estimator);
        tc_virtual_imu_steer(&estimator->virtual_imu, estimate, body, estimator->imu.failed,
                             &estimator->settings);
    }
}

/* Against this the stand-in will measure its turns. */
static void learn_field(tc_estimator *estimator, const int32_t world[3]) {
    if ((estimator->imu.failed & TC_IMU_GYRO) == 0U && estimator->modelled == 0) {
        for (int i = 0; i < 3; i++) {
            const int32_t step = world[i] / 4 - estimator->virtual_imu.field[i] / 4;
            estimator->virtual_imu.field[i] +=
                estimator->armed ? tc_clip(step, LARGEST_LESSON) : step;
        }
    }
}

bool tc_observe_compass(tc_estimator *estimator, tc_estimate *estimate) {
    tc_compass_sample *sample = &estimator->compass;
    const tc_estimator_settings *settings = &estimator->settings;
    const tc_track *track = &estimator->tracks.heading;
    if (!sample->arrival.waiting || estimator->mocap_gives_heading || estimator->heading_wrong ||
        (settings->field == 0 && !sample->simulated) ||
        (track->anchored && (uint32_t)tc_estimator_age(estimator, track->judged) < INTERVAL)) {
        return false;
    }
    sample->arrival.waiting = false;

    tc_saturations clipped = {0};
    int32_t body[3], world[3];
    calibrate(body, estimator);
    tc_rotate(world, &estimate->rotation, body, &clipped);
    estimator->compass_strange =
        tc_max(tc_abs(world[0]), tc_abs(world[1])) < WEAKEST_LEVEL_FIELD ||
        (!sample->simulated && tc_abs(tc_length(body) - settings->field) > settings->field / 4);
    if (estimator->compass_strange) {
        return true;
    }
    learn_field(estimator, world);

    const int32_t age = tc_clamp(tc_estimator_age(estimator, sample->arrival.time), 0, TC_ONE(19));
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, age);
    const int32_t bearing = tc_wrap_angle((int64_t)tc_atan2(world[1], world[0]) -
                                          32 * tc_clip(change.heading, TC_ONE(25)));
    const int32_t rate = tc_turn_rate(estimate->rates);
    const int32_t blur = tc_narrow_clip(tc_wide(rate, age + TIMING), 19, TC_ONE(24));
    tc_observe_heading(estimator, estimate,
                       tc_wrap_angle((int64_t)estimator->declination - bearing), DEVIATION + blur,
                       true);
    return true;
}
