/* InvenSense's MPU-6000, and the ICM-20689 and ICM-20602 that share its registers.
 *
 * The gyro runs at 8 kHz behind its 250 Hz filter, so each tick finds a sample under 125 us old. At
 * 1 kHz the chip's clock would beat against ours, and samples would be lost or read twice. */
#include "drivers/sensor.h"

enum {
    SMPLRT_DIV = 0x19,
    CONFIG = 0x1A,
    GYRO_CONFIG = 0x1B,
    ACCEL_CONFIG = 0x1C,
    ACCEL_CONFIG_2 = 0x1D,
    INT_ENABLE = 0x38,
    INT_STATUS = 0x3A,
    SIGNAL_PATH_RESET = 0x68,
    USER_CTRL = 0x6A,
    PWR_MGMT_1 = 0x6B,
    I2C_IF = 0x70, /* the ICM-20602's */
    WHO_AM_I = 0x75,
    READ = 0x80,
    DATA_READY = 0x01,
    SETUP_HERTZ = 1000000, /* the MPU-6000's limit, but for status and data */
    DATA_HERTZ = 8000000
};

static const tc_setting mpu6000[] = {
    {PWR_MGMT_1, 0x80, 0, 100},
    {SIGNAL_PATH_RESET, 0x07, 0, 100},
    {USER_CTRL, 0x10, 0, 0},      /* no I2C */
    {PWR_MGMT_1, 0x01, 0x7F, 35}, /* awake, on the gyro's clock */
    {SMPLRT_DIV, 0x00, 0xFF, 0},
    {CONFIG, 0x00, 0x3F, 0},
    {GYRO_CONFIG, 0x18, 0xF8, 0},  /* 2000 deg/s */
    {ACCEL_CONFIG, 0x18, 0xF8, 0}, /* 16 g */
    {INT_ENABLE, DATA_READY, DATA_READY, 0},
};

static const tc_setting icm20689[] = {
    {PWR_MGMT_1, 0x80, 0, 100},
    {USER_CTRL, 0x10, 0, 0},
    {PWR_MGMT_1, 0x01, 0x7F, 35},
    {CONFIG, 0x00, 0x3F, 0},
    {GYRO_CONFIG, 0x18, 0xFB, 0},
    {ACCEL_CONFIG, 0x18, 0xF8, 0},
    {ACCEL_CONFIG_2, 0x01, 0x0F, 0}, /* 218 Hz */
    {INT_ENABLE, DATA_READY, DATA_READY, 0},
};

static const tc_setting unused_icm20602[] = {{I2C_IF, 0x40, 0x40, 0}}; /* no I2C */

static bool sample(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[15]; /* status, accelerometer, temperature, gyro */
    if (!tc_device_read(&sensor->mounting->device, DATA_HERTZ, READ | INT_STATUS, data,
                        sizeof data) ||
        tc_device_is_silent(data + 1, sizeof data - 1) || (data[0] & DATA_READY) == 0) {
        return false;
    }
    tc_sensor_report_motion(sensor, data + 1, data + 9, input);
    return true;
}

const tc_chip tc_mpu6000 = {
    .id_address = WHO_AM_I,
    .ids = {0x68},
    .read_flag = READ,
    .hertz = SETUP_HERTZ,
    .settings = mpu6000,
    .setting_count = TC_COUNT(mpu6000),
    .reset_count = 2,
    .sample = sample,
};

const tc_chip tc_icm20689 = {
    .id_address = WHO_AM_I,
    .ids = {0x98},
    .read_flag = READ,
    .hertz = DATA_HERTZ,
    .settings = icm20689,
    .setting_count = TC_COUNT(icm20689),
    .reset_count = 1,
    .sample = sample,
};

const tc_chip tc_unused_icm20602 = {
    .id_address = WHO_AM_I,
    .ids = {0x12},
    .read_flag = READ,
    .hertz = DATA_HERTZ,
    .settings = unused_icm20602,
    .setting_count = TC_COUNT(unused_icm20602),
};
