/* GPS gives velocity, position and, slowly, the level of the barometer. */
#include "flight/estimator/observation.h"

#define PROBATION TC_MILLISECONDS(1000)
#define VELOCITY_PATIENCE TC_MILLISECONDS(3000)
#define HEIGHT_PATIENCE TC_MILLISECONDS(4000)
#define POSITION_PATIENCE TC_MILLISECONDS(10000)
#define DISTRUST TC_MILLISECONDS(5000)
#define METRES_PER_MILLIMETRE_Q40 INT32_C(1099511628)
#define FASTEST INT32_C(300000) /* mm/s */

enum {
    THREE_DIMENSIONS = 3,
    BEST_FIX = 6,
    FEWEST_SATELLITES = 6,
    /* mm and mm/s */
    WORST_SPEED_ACCURACY = 1000,
    LARGEST_DEVIATION = 20000
};

/* For the horizontal, vertical and speed accuracies. */
static const int32_t usual_accuracy[3] = {1500, 2500, 300};
static const int32_t best_accuracy[3] = {30, 50, 100};

static int32_t accuracy(const tc_gps_sample *sample, int kind) {
    const int32_t stated = sample->accuracy[kind];
    return stated > 0 ? tc_max(stated, best_accuracy[kind]) : usual_accuracy[kind];
}

/* From mm to m, Q24. */
static int32_t deviation_of(int32_t millimetres) {
    return tc_round(tc_wide(tc_min(millimetres, LARGEST_DEVIATION), METRES_PER_MILLIMETRE_Q40), 16);
}

static bool is_good(const tc_estimator *estimator) {
    const tc_gps_sample *sample = &estimator->gps;
    const int32_t leeway = estimator->tracks.position.anchored ? 2 : 1;
    const int32_t speed = tc_max(tc_max(tc_abs(sample->velocity[0]), tc_abs(sample->velocity[1])),
                                 tc_abs(sample->velocity[2]));
    return sample->fix >= THREE_DIMENSIONS && sample->fix <= BEST_FIX &&
           sample->satellites >= FEWEST_SATELLITES + 1 - leeway && speed <= FASTEST &&
           accuracy(sample, 0) <= leeway * estimator->settings.gps_limit &&
           accuracy(sample, 2) <= leeway * WORST_SPEED_ACCURACY;
}

static bool heading_is_wrong(tc_estimator *estimator) {
    const tc_gps_fix *fix = &estimator->fix;
    const uint32_t *totals = estimator->inertial.totals.velocity;
    const uint32_t taken = fix->arrival.time - (uint32_t)estimator->settings.gps_delay;
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, tc_estimator_age(estimator, taken));
    const uint32_t gps[2] = {(uint32_t)fix->velocity[0], (uint32_t)fix->velocity[1]};
    const uint32_t imu[2] = {totals[0] - (uint32_t)change.velocity[0],
                             totals[1] - (uint32_t)change.velocity[1]};
    const int32_t elapsed = tc_estimator_age(estimator, estimator->tracks.velocity.judged);
    return tc_course_is_askew(&estimator->course, gps, imu, elapsed) && estimator->armed &&
           estimator->clipping == 0 && estimator->modelled == 0;
}

bool tc_observe_gps_fix(tc_estimator *estimator) {
    tc_gps_sample *sample = &estimator->gps;
    if (!sample->arrival.waiting || estimator->uses_mocap) {
        return false;
    }
    sample->arrival.waiting = false;
    estimator->gps_good = is_good(estimator);
    if (!estimator->gps_good || !estimator->tracks.heading.anchored ||
        (estimator->gps_probation < PROBATION && !estimator->tracks.position.anchored)) {
        return false;
    }
    if (!estimator->has_origin) {
        estimator->has_origin = tc_origin_set(&estimator->origin, &sample->location);
        estimator->gps_good = estimator->has_origin;
        return true;
    }
    tc_gps_fix *fix = &estimator->fix;
    estimator->gps_good = tc_origin_to_local(&estimator->origin, &sample->location, fix->position);
    if (!estimator->gps_good) {
        return true;
    }
    fix->arrival = (tc_arrival){.time = sample->arrival.time, .waiting = true};
    for (int i = 0; i < 3; i++) {
        fix->velocity[i] = tc_round(tc_wide(sample->velocity[i], METRES_PER_MILLIMETRE_Q40), 18);
        fix->deviation[i] = deviation_of(accuracy(sample, i));
    }
    if (heading_is_wrong(estimator)) {
        tc_estimator_give_up_heading(estimator);
    }
    return true;
}

bool tc_observe_gps_velocity(tc_estimator *estimator, tc_estimate *estimate) {
    const tc_gps_fix *fix = &estimator->fix;
    if (!fix->arrival.waiting) {
        return false;
    }
    tc_past past;
    tc_recall(&past, estimator, estimate, &fix->arrival, estimator->settings.gps_delay);
    int32_t residuals[3], deviations[3];
    bool plausible = true;
    for (int i = 0; i < 3; i++) {
        residuals[i] =
            4 * tc_narrow_clip((int64_t)fix->velocity[i] - past.velocity[i], 0, TC_ONE(29) - 1);
        /* The delay is taken as known to a quarter of itself. */
        deviations[i] = fix->deviation[2] + (i == 2 ? fix->deviation[2] / 2 : 0) +
                        tc_min(tc_abs(past.change.velocity[i]), TC_ONE(28));
        plausible = plausible &&
                    tc_is_plausible(estimator, TC_ERROR_VELOCITY + i, residuals[i], deviations[i]);
    }
    const tc_judgement judgement =
        tc_judge(estimator, &estimator->tracks.velocity, plausible, VELOCITY_PATIENCE);
    for (int i = 0; i < 3 && judgement != TC_JUDGED_OUTLIER; i++) {
        if (judgement == TC_JUDGED_GOOD) {
            tc_observe(estimator, TC_ERROR_VELOCITY + i, residuals[i], deviations[i]);
        } else {
            tc_inertial_correct_velocity(&estimator->inertial, estimate, i, residuals[i] / 4);
            tc_restart(estimator, TC_ERROR_VELOCITY + i, deviations[i]);
        }
    }
    if (judgement == TC_JUDGED_INSISTENT) {
        /* Nothing says which was wrong, so neither is flown on until they agree again. */
        estimator->upset = true;
        estimator->distrust = DISTRUST;
        estimator->valid &= (uint16_t)~TC_VALID_POSITION;
        estimator->tracks.position.anchored = false;
    }
    return true;
}

/* When the GPS's height and ours must be brought together, it is the origin that moves, unless it
 * was given and the vehicle is not flying on another height. */
static void observe_height(tc_estimator *estimator, const tc_past *past, int32_t down) {
    const bool may_jump = tc_estimator_origin_is_given(&estimator->settings) &&
                          !(estimator->armed && tc_estimator_aided(estimator, 2));
    const int64_t before = estimator->inertial.position[2];
    const int32_t lag = estimator->lag[2];
    /* Its errors last for minutes, so many samples are worth no more than a few. */
    const int32_t deviation = 2 * estimator->fix.deviation[1];
    tc_observe_height(estimator, past, down, deviation, HEIGHT_PATIENCE);
    if (!may_jump && estimator->inertial.position[2] != before) {
        estimator->inertial.position[2] = before;
        estimator->lag[2] = lag;
        const int32_t gap[3] = {0, 0,
                                tc_narrow_clip((int64_t)down - past->position[2], 0, INT32_MAX)};
        estimator->origin.location.altitude = tc_origin_to_global(&estimator->origin, gap).altitude;
    }
}

bool tc_observe_gps_position(tc_estimator *estimator, tc_estimate *estimate) {
    tc_gps_fix *fix = &estimator->fix;
    if (!fix->arrival.waiting) {
        return false;
    }
    fix->arrival.waiting = false;
    tc_past past;
    tc_recall(&past, estimator, estimate, &fix->arrival, estimator->settings.gps_delay);
    tc_observe_position(estimator, &past, fix->position, fix->deviation[0], POSITION_PATIENCE);
    observe_height(estimator, &past, fix->position[2]);
    return true;
}
