#include "flight/estimator/observation.h"

#define HEADING_PATIENCE TC_MILLISECONDS(3000)
#define OLDEST TC_MILLISECONDS(600)

void tc_recall(tc_past *past, const tc_estimator *estimator, const tc_estimate *estimate,
               const tc_arrival *arrival, int32_t delay) {
    const int32_t age =
        tc_clamp(tc_estimator_age(estimator, arrival->time - (uint32_t)delay), 0, OLDEST);
    tc_saturations clipped = {0};
    tc_inertial_since(&past->change, &estimator->inertial, age);
    past->after_epoch =
        16 * (tc_clamp(tc_estimator_age(estimator, estimator->epoch), 0, OLDEST) - age);
    for (int i = 0; i < 3; i++) {
        const int32_t present = tc_inertial_velocity(&estimator->inertial, estimate, i);
        past->velocity[i] = tc_subtract(present, past->change.velocity[i], &clipped);
        const int64_t travelled = tc_wide(present, age) + tc_wide(past->velocity[i], age);
        past->position[i] =
            tc_narrow(estimator->inertial.position[i] - (travelled >> 16), 11, &clipped);
    }
}

bool tc_is_plausible(const tc_estimator *estimator, int error, int32_t residual,
                     int32_t deviation) {
    return tc_wide(residual / 5, residual / 5) <=
           tc_kalman_variance(&estimator->kalman, error) + tc_wide(deviation, deviation);
}

tc_judgement tc_judge(const tc_estimator *estimator, tc_track *track, bool plausible,
                      int32_t patience) {
    const int32_t elapsed =
        tc_clamp(tc_estimator_age(estimator, track->judged), 0, TC_MILLISECONDS(400));
    track->judged = estimator->now;
    track->doubt = plausible ? tc_max(track->doubt - elapsed / 2, 0)
                             : tc_min(track->doubt + elapsed, 2 * patience);
    /* Spikes among good samples are no reason to give way, however many. */
    const bool insistent =
        track->doubt > patience && !plausible &&
        (uint32_t)tc_estimator_age(estimator, track->used) > (uint32_t)patience / 4U * 3U;
    tc_judgement judgement = TC_JUDGED_GOOD;
    if (!track->anchored || insistent) {
        judgement = track->anchored ? TC_JUDGED_INSISTENT : TC_JUDGED_FIRST;
        track->anchored = true;
        track->doubt = 0;
    } else if (!plausible) {
        return TC_JUDGED_OUTLIER;
    }
    track->used = estimator->now;
    return judgement;
}

tc_observation *tc_observe(tc_estimator *estimator, int error, int32_t residual,
                           int32_t deviation) {
    tc_observation *observation = &estimator->queue[estimator->queued++];
    observation->error = observation->other = error;
    observation->weight = 0;
    observation->residual = residual;
    observation->deviation = deviation;
    observation->frozen = 0;
    observation->restart = false;
    return observation;
}

tc_observation *tc_restart(tc_estimator *estimator, int error, int32_t deviation) {
    tc_observation *observation = tc_observe(estimator, error, 0, deviation);
    observation->restart = true;
    return observation;
}

/* A vehicle that is holding its place must not be jolted, so its output follows a jump slowly. */
static void jump(tc_estimator *estimator, int axis, int64_t distance) {
    estimator->inertial.position[axis] += distance * TC_ONE(11);
    const uint16_t relied_on = axis < 2 ? TC_VALID_POSITION : TC_VALID_HEIGHT;
    if (estimator->armed && (estimator->valid & relied_on) != 0U) {
        estimator->lag[axis] = tc_narrow_clip(estimator->lag[axis] + distance, 0, INT32_MAX);
    }
}

static void queue_axis(tc_estimator *estimator, const tc_past *past, int axis, int32_t measured,
                       int32_t deviation, tc_judgement judgement) {
    if (judgement == TC_JUDGED_GOOD) {
        tc_observation *observation =
            tc_observe(estimator, TC_ERROR_POSITION + axis,
                       tc_position_residual(measured, past->position[axis]), deviation);
        observation->other = TC_ERROR_VELOCITY + axis;
        observation->weight = past->after_epoch;
    } else if (judgement != TC_JUDGED_OUTLIER) {
        jump(estimator, axis, (int64_t)measured - past->position[axis]);
        tc_restart(estimator, TC_ERROR_POSITION + axis, deviation);
    }
}

static bool axis_is_plausible(const tc_estimator *estimator, const tc_past *past, int axis,
                              int32_t measured, int32_t deviation) {
    return tc_is_plausible(estimator, TC_ERROR_POSITION + axis,
                           tc_position_residual(measured, past->position[axis]), deviation);
}

tc_judgement tc_observe_position(tc_estimator *estimator, const tc_past *past,
                                 const int32_t position[3], int32_t deviation, int32_t patience) {
    const bool plausible = axis_is_plausible(estimator, past, 0, position[0], deviation) &&
                           axis_is_plausible(estimator, past, 1, position[1], deviation);
    const tc_judgement judgement =
        tc_judge(estimator, &estimator->tracks.position, plausible, patience);
    for (int axis = 0; axis < 2; axis++) {
        queue_axis(estimator, past, axis, position[axis], deviation, judgement);
    }
    return judgement;
}

tc_judgement tc_observe_height(tc_estimator *estimator, const tc_past *past, int32_t down,
                               int32_t deviation, int32_t patience) {
    const tc_judgement judgement =
        tc_judge(estimator, &estimator->tracks.height,
                 axis_is_plausible(estimator, past, 2, down, deviation), patience);
    queue_axis(estimator, past, 2, down, deviation, judgement);
    if (judgement == TC_JUDGED_FIRST || judgement == TC_JUDGED_INSISTENT) {
        estimator->tracks.barometer.anchored = false; /* its bias was relative to the old height */
    }
    return judgement;
}

void tc_observe_heading(tc_estimator *estimator, tc_estimate *estimate, int32_t residual,
                        int32_t deviation, bool magnetic) {
    tc_track *track = &estimator->tracks.heading;
    if (estimator->armed && !track->anchored) {
        return;
    }
    /* A compass errs the same way for seconds, so it is given less weight than its noise earns, but
     * no wider a gate. */
    const bool plausible = tc_is_plausible(estimator, TC_ERROR_HEADING, residual / 32,
                                           magnetic ? deviation / 2 : deviation);
    if (estimator->armed) {
        track->doubt = tc_min(track->doubt, HEADING_PATIENCE / 2);
    }
    const tc_judgement judgement = tc_judge(estimator, track, plausible, HEADING_PATIENCE);
    if (judgement == TC_JUDGED_GOOD) {
        tc_observation *observation =
            tc_observe(estimator, TC_ERROR_HEADING, residual / 32, deviation);
        observation->other = TC_ERROR_DECLINATION;
        observation->weight = magnetic ? -TC_ONE(24) : 0;
    } else if (judgement != TC_JUDGED_OUTLIER) {
        tc_estimator_turn_heading(estimator, estimate, residual);
    }
}
