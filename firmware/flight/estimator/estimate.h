/* What the rest of the firmware knows of the vehicle's motion, and how far to trust it. */
#ifndef TC_FLIGHT_ESTIMATOR_ESTIMATE_H
#define TC_FLIGHT_ESTIMATOR_ESTIMATE_H

#include "math/vector.h"
#include "tables/records.h"

typedef struct {
    int32_t rates[3];          /* TC_Q_RATE, body frame; calibrated, less bias, unfiltered */
    int32_t specific_force[3]; /* TC_Q_ACCELERATION, body frame; likewise */
    int32_t attitude[4];       /* TC_Q_UNIT: a quaternion, body to world */
    tc_rotation rotation;      /* the same attitude as a matrix */
    int32_t position[3];       /* TC_Q_POSITION, world frame; smoothed while armed and valid */
    int32_t velocity[3];       /* TC_Q_VELOCITY, world frame */
    bool can_dead_reckon;      /* the velocity is usable, if only from the IMU */
    uint16_t valid;            /* TC_VALID_ bits: what can be trusted */
    uint16_t faults;           /* TC_ESTIMATOR_FAULT_ bits: what is wrong */
} tc_estimate;

/* Why the estimate lacks one of the `needed` TC_VALID_ bits, in at most 40 characters. NULL if it
 * has them all. */
const char *tc_estimate_invalid_reason(const tc_estimate *estimate, uint16_t needed);

/* The gravest of some TC_ESTIMATOR_FAULT_ bits, in at most 40 characters. NULL if there is none. */
const char *tc_estimator_fault_text(uint16_t faults);

#endif
