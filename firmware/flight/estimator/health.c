/* What the estimate is good for, and why not more. */
#include "flight/estimator/filter.h"

#define SILENCE TC_MILLISECONDS(1000)
#define MOCAP_SILENCE TC_MILLISECONDS(300)
#define MOCAP_ABSENCE TC_MILLISECONDS(10000)
#define NOTABLE_DOUBT TC_MILLISECONDS(300)
/* How long the IMU alone may carry on. */
#define GPS_COAST TC_MILLISECONDS(5000)
#define MOCAP_COAST TC_MILLISECONDS(1000)
#define BAROMETER_COAST TC_MILLISECONDS(3000)
#define RECKONING TC_MILLISECONDS(40000)
/* How long the filter takes to mend what a faulty IMU did. */
#define SETTLING TC_MILLISECONDS(3000)
#define WORST_HEADING TC_RATIO(35, 100, 24) /* rad, one deviation */

enum { THREE_DIMENSIONS = 3 };

static void listen(const tc_estimator *estimator, tc_arrival *arrival, int32_t silence) {
    if ((uint32_t)tc_estimator_age(estimator, arrival->time) > (uint32_t)silence) {
        arrival->present = arrival->waiting = false;
    }
}

static void expire(const tc_estimator *estimator, tc_track *track, int32_t coast) {
    if ((uint32_t)tc_estimator_age(estimator, track->used) > (uint32_t)coast) {
        track->anchored = false;
    }
}

void tc_estimator_give_up_heading(tc_estimator *estimator) {
    estimator->heading_wrong = true;
    estimator->tracks.heading.anchored = false;
    estimator->tracks.velocity.anchored = false;
    estimator->tracks.position.anchored = false;
    estimator->fix.arrival.waiting = false;
}

static void let_time_pass(tc_estimator *estimator) {
    const int32_t elapsed = estimator->span.duration / 16;
    listen(estimator, &estimator->compass.arrival, SILENCE);
    listen(estimator, &estimator->barometer.arrival, SILENCE);
    listen(estimator, &estimator->gps.arrival, SILENCE + SILENCE / 2);
    listen(estimator, &estimator->mocap.arrival, MOCAP_SILENCE);
    estimator->clipping = tc_max(estimator->clipping - elapsed, 0);
    estimator->modelled = tc_imu_faults(&estimator->imu) != 0U && estimator->virtual_imu.flying
                              ? SETTLING
                              : tc_max(estimator->modelled - elapsed, 0);
    estimator->reeling =
        tc_max(estimator->reeling - elapsed, tc_min(3 * estimator->virtual_imu.gyroless, SETTLING));
    if (estimator->tracks.velocity.doubt == 0) {
        estimator->distrust = tc_max(estimator->distrust - elapsed, 0);
    }
    estimator->gps_probation = estimator->gps_good && estimator->gps.arrival.present
                                   ? tc_min(estimator->gps_probation + elapsed, GPS_COAST)
                                   : 0;

    const int32_t coast = estimator->uses_mocap ? MOCAP_COAST : GPS_COAST;
    expire(estimator, &estimator->tracks.velocity, coast);
    if (!estimator->tracks.velocity.anchored) {
        expire(estimator, &estimator->tracks.position, coast);
    }
    expire(estimator, &estimator->tracks.height, coast);
    expire(estimator, &estimator->tracks.barometer, BAROMETER_COAST);
    if (tc_kalman_variance(&estimator->kalman, TC_ERROR_HEADING) >
        tc_wide(WORST_HEADING, WORST_HEADING)) {
        estimator->tracks.heading.anchored = false;
    }
    if (!tc_virtual_imu_knows_heading(&estimator->virtual_imu)) {
        tc_estimator_give_up_heading(estimator);
    }
}

/* On the ground, a vehicle that has left its motion capture behind goes back to GPS. */
static void leave_mocap(tc_estimator *estimator) {
    if (estimator->uses_mocap && !estimator->armed && estimator->gps.arrival.present &&
        estimator->gps.fix >= THREE_DIMENSIONS &&
        (uint32_t)tc_estimator_age(estimator, estimator->mocap.arrival.time) > MOCAP_ABSENCE) {
        estimator->uses_mocap = estimator->mocap_gives_heading = estimator->aligned = false;
    }
}

static bool doubted(const tc_track *track) {
    return track->anchored && track->doubt > NOTABLE_DOUBT;
}

static uint16_t heading_fault(const tc_estimator *estimator) {
    const bool rejected = doubted(&estimator->tracks.heading);
    if (estimator->mocap_gives_heading) {
        return rejected || estimator->mocap_askew ? TC_ESTIMATOR_FAULT_MOCAP_REJECTED : 0U;
    }
    if (!estimator->compass.arrival.present) {
        return TC_ESTIMATOR_FAULT_COMPASS_LOST;
    }
    if (estimator->settings.field == 0 && !estimator->compass.simulated) {
        return TC_ESTIMATOR_FAULT_COMPASS_UNCALIBRATED;
    }
    return rejected || estimator->compass_strange || estimator->heading_wrong
               ? TC_ESTIMATOR_FAULT_COMPASS_DISTURBED
               : 0U;
}

static uint16_t position_fault(const tc_estimator *estimator) {
    const bool rejected = doubted(&estimator->tracks.position) ||
                          doubted(&estimator->tracks.height) ||
                          doubted(&estimator->tracks.velocity) || estimator->distrust > 0;
    if (estimator->uses_mocap) {
        if (!estimator->mocap.arrival.present) {
            return TC_ESTIMATOR_FAULT_MOCAP_LOST;
        }
        return rejected ? TC_ESTIMATOR_FAULT_MOCAP_REJECTED : 0U;
    }
    if (!estimator->gps.arrival.present || estimator->gps.fix < THREE_DIMENSIONS) {
        return TC_ESTIMATOR_FAULT_GPS_LOST;
    }
    if (!estimator->gps_good) {
        return TC_ESTIMATOR_FAULT_GPS_POOR;
    }
    return rejected ? TC_ESTIMATOR_FAULT_GPS_REJECTED : 0U;
}

static uint16_t barometer_fault(const tc_estimator *estimator) {
    if (!estimator->barometer.arrival.present) {
        return TC_ESTIMATOR_FAULT_BAROMETER_LOST;
    }
    return doubted(&estimator->tracks.barometer) ? TC_ESTIMATOR_FAULT_BAROMETER_REJECTED : 0U;
}

void tc_estimator_assess(tc_estimator *estimator) {
    let_time_pass(estimator);
    leave_mocap(estimator);
    if (!estimator->aligned) {
        estimator->valid = 0;
        estimator->faults = (uint16_t)(TC_ESTIMATOR_FAULT_NOT_ALIGNED |
                                       (estimator->weight_wrong ? TC_ESTIMATOR_FAULT_GRAVITY : 0));
        return;
    }
    const uint16_t heading = heading_fault(estimator), position = position_fault(estimator);
    estimator->faults = (uint16_t)(heading | position | barometer_fault(estimator) |
                                   (estimator->clipping > 0 ? TC_ESTIMATOR_FAULT_IMU_CLIPPING : 0));

    /* In flight the IMU bridges a fault. No flight should begin on one. */
    const bool has_heading =
        estimator->tracks.heading.anchored && (estimator->armed || heading == 0U);
    const bool has_position = has_heading && estimator->tracks.position.anchored &&
                              estimator->distrust == 0 && (estimator->armed || position == 0U);
    const uint32_t unaided = (uint32_t)tc_estimator_age(estimator, estimator->tracks.position.used);
    estimator->can_dead_reckon =
        has_position ||
        (estimator->can_dead_reckon && unaided < RECKONING && estimator->distrust == 0 &&
         !estimator->heading_wrong && estimator->modelled == 0);
    estimator->valid = (uint16_t)(TC_VALID_ATTITUDE | (has_heading ? TC_VALID_HEADING : 0) |
                                  (tc_estimator_aided(estimator, 2) ? TC_VALID_HEIGHT : 0) |
                                  (has_position ? TC_VALID_POSITION : 0) |
                                  (estimator->has_origin ? TC_VALID_GLOBAL : 0));
}
