/* A virtual IMU: a model of the vehicle that replaces whichever axes of the real one fail in
 * flight.
 *
 * The model is driven by the torque and thrust that the mixer gives. While an axis works, an
 * observer learns the other torques and forces that act on it. Once it has failed, the compass
 * keeps a modelled rate from drifting, and the Kalman filter's corrections of velocity do the same
 * for a modelled force.
 *
 * Each `failed` below is a set of the sensors' own axes, as in tc_imu. */
#ifndef TC_FLIGHT_ESTIMATOR_VIRTUAL_IMU_H
#define TC_FLIGHT_ESTIMATOR_VIRTUAL_IMU_H

#include "flight/estimator/estimate.h"
#include "flight/estimator/imu.h"

typedef struct {
    int32_t full_torque_step[3]; /* TC_Q_RATE: what full torque adds to a rate in a tick */
    int32_t motor_share;         /* TC_Q_SHARE: the motors' lag, for one tick */
    /* TC_Q_FINE_SHARE: the observer's gains on the rate, the disturbance and the force. */
    int32_t rate_share, disturbance_share, force_share;
} tc_virtual_imu_settings;

typedef struct {
    tc_virtual_imu_settings settings;
    bool flying;        /* on the ground the model does not hold, and is kept at zero */
    bool touching;      /* a touchdown is being tested, so the ground is taken to bear the weight */
    int16_t force_axis; /* the axis whose force was learned last */
    int32_t torque[3];  /* TC_Q_TORQUE: the mixer's, after the motors' lag */
    int32_t thrust;     /* TC_Q_ACCELERATION: thrust over mass, after the same lag */
    int32_t rates[3];   /* TC_Q_RATE: what the gyro should read */
    int32_t disturbance[3]; /* TC_Q_RATE: what the other torques add to the rates in a tick */
    int32_t force[3];       /* TC_Q_ACCELERATION, body frame: the specific force besides thrust */
    int32_t field[3];       /* TC_Q_MAGNETIC_FIELD, world frame: as learned while the gyro worked */
    int32_t unaided_time;   /* TC_Q_CLOCK: since the whole gyro or the compass last gave a turn */
    int32_t gyro_outage_time; /* TC_Q_CLOCK: how long more than one axis of the gyro has been out */
} tc_virtual_imu;

/* The airframe's authority must be in `setup`. */
void tc_virtual_imu_configure(tc_virtual_imu_settings *settings, tc_setup *setup);

/* Every tick, with the torque (TC_Q_TORQUE) and thrust (TC_Q_THRUST) that the mixer last gave. */
void tc_virtual_imu_drive(tc_virtual_imu *model, const int32_t torque[3], int32_t thrust,
                          bool flying, bool touching);

/* Every tick. In flight, replaces the parts of the reading that come from failed axes, and learns
 * from the rest. */
void tc_virtual_imu_step(tc_virtual_imu *model, tc_imu_reading *reading, uint16_t failed,
                         const tc_estimator_settings *settings);

/* While an axis of the gyro is out: corrects the attitude and the modelled rates by a calibrated
 * sample of the compass, in the body frame. */
void tc_virtual_imu_take_compass(tc_virtual_imu *model, tc_estimate *estimate,
                                 const int32_t field[3], uint16_t failed,
                                 const tc_estimator_settings *settings);

/* Takes the filter's corrections of attitude and velocity, in the world frame and TC_Q_KALMAN. */
void tc_virtual_imu_correct(tc_virtual_imu *model, const tc_estimate *estimate,
                            const int32_t turn[3], const int32_t velocity[3], uint16_t failed);

/* Whether the estimate's tilt can still be flown on, and whether its heading can. */
bool tc_virtual_imu_knows_tilt(const tc_virtual_imu *model, const tc_estimate *estimate,
                               uint16_t failed, const tc_estimator_settings *settings);
bool tc_virtual_imu_knows_heading(const tc_virtual_imu *model);

#endif
