#include "flight/estimator/estimate.h"

#include <stddef.h>

enum {
    IMU_FAULTS = TC_ESTIMATOR_FAULT_IMU_STALE | TC_ESTIMATOR_FAULT_IMU_STUCK |
        TC_ESTIMATOR_FAULT_GRAVITY | TC_ESTIMATOR_FAULT_NOT_ALIGNED,
    MOCAP_FAULTS = TC_ESTIMATOR_FAULT_MOCAP_LOST | TC_ESTIMATOR_FAULT_MOCAP_REJECTED,
    COMPASS_FAULTS = TC_ESTIMATOR_FAULT_COMPASS_LOST | TC_ESTIMATOR_FAULT_COMPASS_UNCALIBRATED |
        TC_ESTIMATOR_FAULT_COMPASS_DISTURBED,
    BAROMETER_FAULTS = TC_ESTIMATOR_FAULT_BAROMETER_LOST | TC_ESTIMATOR_FAULT_BAROMETER_REJECTED,
    GPS_FAULTS = TC_ESTIMATOR_FAULT_GPS_LOST | TC_ESTIMATOR_FAULT_GPS_POOR |
        TC_ESTIMATOR_FAULT_GPS_REJECTED
};

typedef struct {
    uint16_t bit;
    const char *text;
} reason;

/* The gravest comes first. */
static const reason fault_reasons[] = {
    {TC_ESTIMATOR_FAULT_IMU_STALE, "no data from the IMU"},
    {TC_ESTIMATOR_FAULT_IMU_STUCK, "the IMU repeats one reading"},
    {TC_ESTIMATOR_FAULT_GRAVITY, "accelerometer does not read 1 g at rest"},
    {TC_ESTIMATOR_FAULT_NOT_ALIGNED, "aligning: keep the vehicle still"},
    {TC_ESTIMATOR_FAULT_IMU_CLIPPING, "the IMU is clipping"},
    {TC_ESTIMATOR_FAULT_MOCAP_LOST, "motion capture lost"},
    {TC_ESTIMATOR_FAULT_MOCAP_REJECTED, "motion capture disagrees with the IMU"},
    {TC_ESTIMATOR_FAULT_COMPASS_LOST, "no data from the compass"},
    {TC_ESTIMATOR_FAULT_COMPASS_UNCALIBRATED, "the compass is not calibrated"},
    {TC_ESTIMATOR_FAULT_COMPASS_DISTURBED, "compass disturbed, or badly calibrated"},
    {TC_ESTIMATOR_FAULT_BAROMETER_LOST, "no data from the barometer"},
    {TC_ESTIMATOR_FAULT_BAROMETER_REJECTED, "the barometer disagrees with the IMU"},
    {TC_ESTIMATOR_FAULT_GPS_LOST, "no GPS fix"},
    {TC_ESTIMATOR_FAULT_GPS_POOR, "the GPS fix is too poor"},
    {TC_ESTIMATOR_FAULT_GPS_REJECTED, "the GPS disagrees with the IMU"},
};

const char *tc_estimator_fault_text(uint16_t faults) {
    for (size_t i = 0; i < sizeof fault_reasons / sizeof fault_reasons[0]; i++) {
        if ((faults & fault_reasons[i].bit) != 0U) {
            return fault_reasons[i].text;
        }
    }
    return NULL;
}

const char *tc_estimate_invalid_reason(const tc_estimate *estimate, uint16_t needed) {
    const uint16_t missing = needed & (uint16_t)~estimate->valid;
    if (missing == 0U) {
        return NULL;
    }
    /* Only a fault that could have withdrawn a missing bit is worth naming. */
    uint16_t causes = IMU_FAULTS | MOCAP_FAULTS;
    if ((missing & TC_VALID_HEIGHT) != 0U) {
        causes |= BAROMETER_FAULTS;
    }
    if ((missing & (TC_VALID_POSITION | TC_VALID_GLOBAL)) != 0U) {
        causes |= GPS_FAULTS;
    }
    if ((missing & (TC_VALID_HEADING | TC_VALID_POSITION)) != 0U) {
        causes |= COMPASS_FAULTS;
    }
    const char *text = tc_estimator_fault_text(estimate->faults & causes);
    return text != NULL ? text : "the estimate is not ready";
}
