/* A model of the vehicle, which stands in for whichever axes of the IMU fail in flight.
 *
 * It is driven by the torque and thrust that the mixer gives, and while an axis works it learns
 * what else acts on it. Once the axis has failed, the compass keeps a rate on course, and the
 * filter's corrections of velocity a force. */
#ifndef TC_FLIGHT_ESTIMATOR_VIRTUAL_IMU_H
#define TC_FLIGHT_ESTIMATOR_VIRTUAL_IMU_H

#include "flight/estimator/estimate.h"
#include "flight/estimator/imu.h"

typedef struct {
    int32_t push[3];                             /* rad/s, Q25: what full torque adds in a tick */
    int32_t motor_share;                         /* Q31, a tick */
    int32_t rate_share, spin_share, force_share; /* Q32 */
} tc_virtual_imu_settings;

typedef struct {
    tc_virtual_imu_settings settings;
    bool flying;
    bool touching;     /* a touchdown is being tested, so the ground is taken to carry the weight */
    int16_t turn;      /* the axis whose force was learned last */
    int32_t torque[3]; /* Q27, after the motors' lag */
    int32_t lift;      /* m/s^2, Q22, likewise */
    int32_t rates[3];  /* rad/s, Q25 */
    int32_t spin[3];   /* rad/s, Q25: what other torques add in a tick */
    int32_t force[3];  /* m/s^2, Q22: the specific force that is not thrust */
    int32_t field[3];  /* uT, Q20, world frame: the compass's, while the gyro worked */
    int32_t unguided;  /* s, Q20, since the gyro was whole or the compass steered */
    int32_t gyroless;  /* s, Q20, for which more than one axis of the gyro has been out */
} tc_virtual_imu;

/* Needs the airframe's authority. */
void tc_virtual_imu_configure(tc_virtual_imu_settings *settings, tc_setup *setup);

/* Every tick, with what the mixer last gave, Q27. On the ground the model is no use. */
void tc_virtual_imu_drive(tc_virtual_imu *model, const int32_t torque[3], int32_t thrust,
                          bool flying, bool touching);

/* Every tick. In flight, replaces the parts of the reading that come from `failed` axes. */
void tc_virtual_imu_step(tc_virtual_imu *model, tc_imu_reading *reading, uint16_t failed,
                         const tc_estimator_settings *settings);

/* Takes a calibrated field, body frame, while an axis of the gyro is out. */
void tc_virtual_imu_steer(tc_virtual_imu *model, tc_estimate *estimate, const int32_t field[3],
                          uint16_t failed, const tc_estimator_settings *settings);

/* Takes the filter's corrections of attitude and velocity, world frame, Q24. */
void tc_virtual_imu_correct(tc_virtual_imu *model, const tc_estimate *estimate,
                            const int32_t turn[3], const int32_t velocity[3], uint16_t failed);

/* Whether the tilt can still be flown on, and whether the heading can. */
bool tc_virtual_imu_holds(const tc_virtual_imu *model, const tc_estimate *estimate, uint16_t failed,
                          const tc_estimator_settings *settings);
bool tc_virtual_imu_knows_heading(const tc_virtual_imu *model);

#endif
