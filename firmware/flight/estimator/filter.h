/* The estimator's state, shared by its parts. Others use flight/estimator/estimator.h. */
#ifndef TC_FLIGHT_ESTIMATOR_FILTER_H
#define TC_FLIGHT_ESTIMATOR_FILTER_H

#include "flight/estimator/heading_check.h"
#include "flight/estimator/inertial.h"
#include "flight/estimator/kalman.h"
#include "flight/estimator/virtual_imu.h"

/* When a sensor last spoke. Times are on the estimator's clock. */
typedef struct {
    uint32_t time;
    bool waiting;     /* the filter has not seen that sample */
    bool present;     /* it was less than 1 s ago */
    uint16_t same;    /* a bit for each axis that has not changed */
    uint16_t repeats; /* in so many samples */
} tc_arrival;

/* The latest sample of each slow sensor, as in tc_flight_input. */
typedef struct {
    tc_arrival arrival;
    int32_t field[3];
    bool simulated;
} tc_compass_sample;

typedef struct {
    tc_arrival arrival;
    int32_t pressure;
} tc_barometer_sample;

typedef struct {
    tc_arrival arrival;
    int32_t fix, satellites;
    tc_location location;
    int32_t velocity[3], accuracy[3];
} tc_gps_sample;

typedef struct {
    tc_arrival arrival;
    int32_t position[3], attitude[4];
} tc_mocap_sample;

/* A good sample in the world frame. It is observed over several ticks, safe from the next. */
typedef struct {
    tc_arrival arrival;
    int32_t position[3];  /* m, Q16 */
    int32_t velocity[3];  /* m/s, Q22 */
    int32_t deviation[3]; /* Q24: of horizontal position, height and speed */
} tc_gps_fix;

/* How one kind of measurement has agreed with the estimate. */
typedef struct {
    uint32_t judged, used; /* when one was last seen, and last accepted */
    int32_t doubt;         /* s, Q20: grows while they are rejected, and shrinks half as fast */
    bool anchored;         /* the estimate rests on them */
} tc_track;

/* residual = error + weight other + noise, or, for a restart, error := weight other + noise. */
typedef struct {
    int32_t error, other;
    int32_t weight, residual, deviation; /* Q24 */
    int32_t frozen;
    bool restart;
} tc_observation;

/* What the IMU measured between the last two epochs. All Q24. */
typedef struct {
    int32_t duration;
    int32_t rotation[3][3];                 /* the integral of the rotation matrix */
    int32_t force[3];                       /* the integral of specific force, world frame */
    int64_t attitude_noise, velocity_noise; /* variances, Q48 */
} tc_span;

enum { TC_MOST_OBSERVATIONS = 6, TC_PREDICTION_ROWS = 13 };

typedef struct {
    bool configured, external, aligned, armed;
    bool upset;           /* the estimate is likely further off than its covariance says */
    bool weight_wrong;    /* the accelerometer did not read 1 g at rest */
    bool heading_wrong;   /* or cannot be known, so the compass is not trusted again */
    bool can_dead_reckon; /* as in tc_estimate */
    bool block_waiting;   /* the filter has not seen the IMU's last block */
    bool uses_mocap, mocap_gives_heading, mocap_askew, gps_good, compass_strange, has_origin;
    int16_t stage, progress, next_bias;
    uint16_t valid, faults;     /* as of the last epoch */
    uint32_t now, epoch;        /* the clock, and the time that the covariance describes */
    int32_t clipping, distrust; /* s, Q20, for which each still lasts */
    int32_t modelled;           /* likewise, after the model has stood in for a faulty IMU */
    int32_t reeling; /* likewise, after a gap in the whole gyro: the attitude may be far off */
    int32_t gps_probation;  /* s, Q20, for which the fix has been good */
    int32_t declination;    /* rad, Q29 */
    int32_t barometer_bias; /* m, Q16: barometric less true position, downward */
    int32_t lag[3];         /* m, Q16: corrections and jumps that the estimate has yet to follow */

    tc_estimator_settings settings;
    tc_imu imu;
    tc_virtual_imu virtual_imu;
    tc_origin origin;
    tc_compass_sample compass;
    tc_barometer_sample barometer;
    tc_gps_sample gps;
    tc_gps_fix fix;
    tc_course course;
    tc_mocap_sample mocap;
    struct {
        tc_track heading, velocity, position, height, barometer;
    } tracks;
    int32_t queued, taken;
    tc_observation queue[TC_MOST_OBSERVATIONS];
    tc_span span;
    tc_inertial inertial;
    tc_kalman kalman;
} tc_estimator;

/* What the next tick's slice of the filter does. */
enum {
    TC_STAGE_BEGIN,
    TC_STAGE_REVIEW,
    TC_STAGE_ALIGN,
    TC_STAGE_START,
    TC_STAGE_PREDICT,
    TC_STAGE_OBSERVE,
    TC_STAGE_LEARN
};

/* s, Q20, since a time. */
TC_INLINE int32_t tc_estimator_age(const tc_estimator *estimator, uint32_t time) {
    return tc_wrapped_difference(estimator->now, time);
}

TC_INLINE bool tc_estimator_at_rest(const tc_estimator *estimator) {
    return !estimator->armed && tc_imu_is_still(&estimator->imu);
}

/* Whether anything measures a world axis of position. */
TC_INLINE bool tc_estimator_aided(const tc_estimator *estimator, int axis) {
    return axis < 2 ? estimator->tracks.position.anchored
                    : estimator->tracks.height.anchored || estimator->tracks.barometer.anchored;
}

/* The axes of the IMU for which the model stands in. */
TC_INLINE uint16_t tc_estimator_modelled_axes(const tc_estimator *estimator) {
    return estimator->virtual_imu.flying ? estimator->imu.failed : 0U;
}

/* samples.c */

/* Keeps the slow sensors' new samples, unless they have frozen in flight. */
void tc_estimator_keep_samples(tc_estimator *estimator, const tc_flight_input *input);

/* compass.c */

/* In the tick of a new sample, while an axis of the gyro is out. */
void tc_estimator_steer_by_compass(tc_estimator *estimator, tc_estimate *estimate);

/* alignment.c */

/* At rest: decides whether to align, for the first time or because the estimate is far off. */
bool tc_estimator_should_align(tc_estimator *estimator, const tc_estimate *estimate);
/* Takes roll, pitch and the gyro's bias from the still IMU. */
void tc_estimator_align(tc_estimator *estimator, tc_estimate *estimate);
/* Turns the estimate about the vertical, by an angle in rad, Q29. The filter then starts anew. */
void tc_estimator_turn_heading(tc_estimator *estimator, tc_estimate *estimate, int32_t angle);
void tc_estimator_start(tc_estimator *estimator, tc_estimate *estimate);

/* propagation.c */

/* Makes the present the epoch. */
void tc_estimator_take_span(tc_estimator *estimator);
/* Carries the covariance across the span, one of TC_PREDICTION_ROWS at a time. */
void tc_estimator_predict(tc_estimator *estimator, int row);
/* Carries the errors from the epoch to the present, and adds them to the estimate. */
void tc_estimator_correct(tc_estimator *estimator, tc_estimate *estimate);

/* health.c */

/* The heading cannot jump in flight, so the rest of this one is flown without it. */
void tc_estimator_give_up_heading(tc_estimator *estimator);
/* Gives up on silent sensors, and sets `valid` and `faults`. */
void tc_estimator_assess(tc_estimator *estimator);

#endif
