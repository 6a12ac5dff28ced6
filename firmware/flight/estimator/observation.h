/* Turning a sensor's sample into observations of the filter's errors. */
#ifndef TC_FLIGHT_ESTIMATOR_OBSERVATION_H
#define TC_FLIGHT_ESTIMATOR_OBSERVATION_H

#include "flight/estimator/filter.h"

typedef enum {
    TC_JUDGED_GOOD,
    TC_JUDGED_OUTLIER,
    TC_JUDGED_FIRST,    /* nothing to compare it with: adopt it */
    TC_JUDGED_INSISTENT /* outliers for so long that the estimate must give way */
} tc_judgement;

/* The estimate as it was when a sample was taken. */
typedef struct {
    int32_t position[3];       /* m, Q16 */
    int32_t velocity[3];       /* m/s, Q22 */
    tc_inertial_change change; /* since then */
    int32_t after_epoch;       /* s, Q24 */
} tc_past;

void tc_recall(tc_past *past, const tc_estimator *estimator, const tc_estimate *estimate,
               const tc_arrival *arrival, int32_t delay);

/* Whether a residual is within five deviations of its error and its noise together. Q24. */
bool tc_is_plausible(const tc_estimator *estimator, int error, int32_t residual, int32_t deviation);

/* Keeps a track's record. It gives way after outliers for `patience` s, Q20. */
tc_judgement tc_judge(const tc_estimator *estimator, tc_track *track, bool plausible,
                      int32_t patience);

/* Queues an observation of one error, and returns it for the caller to refine. Q24. */
tc_observation *tc_observe(tc_estimator *estimator, int error, int32_t residual, int32_t deviation);

/* Queues a fresh start of one error, whose estimate the caller has just replaced. */
tc_observation *tc_restart(tc_estimator *estimator, int error, int32_t deviation);

/* Judges and queues the north and east parts of a position in m, Q16, with deviations in Q24. */
tc_judgement tc_observe_position(tc_estimator *estimator, const tc_past *past,
                                 const int32_t position[3], int32_t deviation, int32_t patience);

/* Likewise for the down part. */
tc_judgement tc_observe_height(tc_estimator *estimator, const tc_past *past, int32_t down,
                               int32_t deviation, int32_t patience);

/* Judges and queues a heading residual in rad, Q29, with a deviation in Q24. The heading never
 * jumps while armed. */
void tc_observe_heading(tc_estimator *estimator, tc_estimate *estimate, int32_t residual,
                        int32_t deviation, bool magnetic);

/* A difference of positions in m, Q16, as a residual. */
TC_INLINE int32_t tc_position_residual(int32_t measured, int32_t expected) {
    return 256 * tc_narrow_clip((int64_t)measured - expected, 0, TC_ONE(23) - 1);
}

/* Each queues what its sensor's waiting sample says. False if there was none. */
bool tc_observe_mocap_heading(tc_estimator *estimator, tc_estimate *estimate);
bool tc_observe_mocap_position(tc_estimator *estimator, tc_estimate *estimate);
bool tc_observe_compass(tc_estimator *estimator, tc_estimate *estimate);
bool tc_observe_gps_fix(tc_estimator *estimator);
bool tc_observe_gps_velocity(tc_estimator *estimator, tc_estimate *estimate);
bool tc_observe_gps_position(tc_estimator *estimator, tc_estimate *estimate);
bool tc_observe_barometer(tc_estimator *estimator, tc_estimate *estimate);
/* What can be assumed where nothing is measured. */
bool tc_observe_assumptions(tc_estimator *estimator, tc_estimate *estimate);

#endif
