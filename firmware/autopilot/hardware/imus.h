/* Failover between a board's two IMUs, which the flight core sees as one.
 *
 * The first flies. The second is read every few ticks, to learn how far it reads from the first,
 * and takes over in the very tick in which the first falls silent. That offset is then added, so
 * the calibration and the estimator's biases stay right. */
#ifndef TC_AUTOPILOT_HARDWARE_IMUS_H
#define TC_AUTOPILOT_HARDWARE_IMUS_H

#include "drivers/wiring.h"

/* The two gyros, in TC_Q_RATE, or the two accelerometers, in TC_Q_ACCELERATION. */
typedef struct {
    int32_t first[3], second[3]; /* the latest readings */
    int32_t offset[3];           /* the mean of first - second */
    uint16_t compared;           /* samples in the offset */
    /* How often the other has changed since this one did. Noise keeps a live sensor changing, so a
     * high count means that this one is stuck. */
    uint8_t first_unchanged, second_unchanged;
} tc_imu_pair;

typedef struct {
    tc_sensor first;
    tc_sensor gyro, accelerometer; /* of the second IMU */
    tc_sensor unused;              /* a third, which is only kept quiet */
    tc_imu_pair rates, forces;
    int32_t rate[3];       /* TC_Q_RATE: the first gyro, smoothed */
    int32_t residual[3];   /* TC_Q_RATE: first - second - offset, smoothed */
    uint8_t repeats[3];    /* of each axis of the first gyro, while the second read otherwise */
    uint16_t probation;    /* ticks for which the first must work before it flies again */
    uint8_t disagreements; /* comparisons that failed, less those that passed since */
    bool disagrees;        /* the second is not mounted as the wiring says, or is faulty */
} tc_imus;

void tc_imus_init(tc_imus *imus, const tc_imu_wiring *wiring);

/* Call both of these every tick: the one before the flight core, and the other after. */
void tc_imus_sample(tc_imus *imus, tc_flight_input *input);
void tc_imus_maintain_first(tc_imus *imus);

/* Call each of these every five ticks. */
void tc_imus_maintain_second(tc_imus *imus);
void tc_imus_compare_forces(tc_imus *imus);
void tc_imus_compare_rates(tc_imus *imus);

/* A TC_HEALTH_*: working if it could take over, and unknown if it disagrees. */
uint8_t tc_imus_second_health(const tc_imus *imus);

static inline bool tc_imus_second_flies(const tc_imus *imus) {
    return imus->probation > 0;
}

#endif
