/* Takes in the samples of the compass, barometer, GPS and motion capture.
 *
 * A frozen sensor is worse than a silent one: it leaves the truth so gently that no gate stops it.
 * In flight, noise and motion change every reading, so one that repeats is taken as silence. */
#include "flight/estimator/filter.h"

/* Repeats that chance does not explain. Dropping the odd sound sample does no harm. */
enum { FROZEN_GPS = 1, FROZEN_BAROMETER = 3, FROZEN_MOCAP = 3, FROZEN_COMPASS = 5 };

/* A bit of `same` is set for each axis that repeats the last sample. What froze in flight stays
 * frozen on the ground. */
TC_INLINE void note(const tc_estimator *estimator, tc_arrival *arrival, unsigned same,
                    unsigned frozen) {
    if (TC_UNLIKELY(same != 0U) && (estimator->virtual_imu.flying || arrival->repeats == frozen)) {
        const unsigned still = same & arrival->same;
        const unsigned repeats = still != 0U ? arrival->repeats + 1U : 1U;
        arrival->same = (uint16_t)(still != 0U ? still : same);
        arrival->repeats = (uint16_t)(repeats < frozen ? repeats : frozen);
        if (repeats >= frozen) {
            return;
        }
    } else {
        arrival->repeats = 0;
    }
    arrival->time = estimator->now;
    arrival->waiting = arrival->present = true;
}

TC_INLINE unsigned same_axes(const int32_t a[3], const int32_t b[3]) {
    return (a[0] == b[0] ? 1U : 0U) | (a[1] == b[1] ? 2U : 0U) | (a[2] == b[2] ? 4U : 0U);
}

static void keep_gps(tc_estimator *estimator, const tc_flight_input *input, unsigned suspect) {
    tc_gps_sample *gps = &estimator->gps;
    const int32_t last[3] = {gps->location.latitude, gps->location.longitude,
                             gps->location.altitude};
    const int32_t next[3] = {input->gps_coordinates[0], input->gps_coordinates[1],
                             input->gps_altitude};
    const unsigned same = suspect & same_axes(gps->velocity, input->gps_velocity);
    note(estimator, &gps->arrival, same != 0U ? same & same_axes(last, next) : 0U, FROZEN_GPS);
    gps->fix = input->gps_fix;
    gps->satellites = input->gps_satellites;
    gps->location = (tc_location){next[0], next[1], next[2]};
    tc_copy(gps->velocity, input->gps_velocity, 3);
    tc_copy(gps->accuracy, input->gps_accuracy, 3);
}

void tc_estimator_keep_samples(tc_estimator *estimator, const tc_flight_input *input) {
    const bool simulated = (input->fresh & TC_FRESH_SIMULATED) != 0;
    const unsigned suspect = simulated ? 0U : 7U;
    if ((input->fresh & TC_FRESH_COMPASS) != 0) {
        tc_compass_sample *compass = &estimator->compass;
        note(estimator, &compass->arrival, suspect & same_axes(compass->field, input->compass),
             FROZEN_COMPASS);
        tc_copy(compass->field, input->compass, 3);
        compass->simulated = simulated;
    }
    if ((input->fresh & TC_FRESH_BAROMETER) != 0) {
        tc_barometer_sample *barometer = &estimator->barometer;
        note(estimator, &barometer->arrival, barometer->pressure == input->pressure ? suspect : 0U,
             FROZEN_BAROMETER);
        barometer->pressure = input->pressure;
    }
    if ((input->fresh & TC_FRESH_GPS) != 0) {
        keep_gps(estimator, input, suspect);
    }
    if ((input->fresh & TC_FRESH_MOCAP) != 0) {
        tc_mocap_sample *mocap = &estimator->mocap;
        note(estimator, &mocap->arrival,
             same_axes(mocap->position, input->mocap_position) == 7U ? suspect : 0U, FROZEN_MOCAP);
        tc_copy(mocap->position, input->mocap_position, 3);
        tc_copy(mocap->attitude, input->mocap_attitude, 4);
    }
}
