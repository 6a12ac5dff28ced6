/* Bosch's BMI055 and BMI088: an accelerometer and a gyro, each with its own chip select. The gyro
 * is the same in both. A pin chooses SPI, except in the BMI088's accelerometer. */
#include "drivers/sensor.h"

enum {
    CHIP_ID = 0x00,
    DATA = 0x02,
    RANGE = 0x0F,
    BANDWIDTH = 0x10,
    POWER_MODE = 0x11,
    SOFT_RESET = 0x14,
    BMI088_DATA = 0x12,
    BMI088_CONF = 0x40,
    BMI088_RANGE = 0x41,
    BMI088_PWR_CONF = 0x7C,
    BMI088_PWR_CTRL = 0x7D,
    BMI088_SOFT_RESET = 0x7E,
    RESET = 0xB6,
    BMI055_16_G = 0x0C,
    READ = 0x80,
    GYRO_COUNT = TC_GYRO_COUNT(2000, 32768),
    BMI055_COUNT = TC_ACCELEROMETER_COUNT(16, 32768),
    BMI088_COUNT = TC_ACCELEROMETER_COUNT(24, 32768),
    HERTZ = 10000000
};

static const tc_setting gyro[] = {
    {SOFT_RESET, RESET, 0, 30},
    {RANGE, 0x00, 0x07, 0},     /* 2000 deg/s */
    {BANDWIDTH, 0x01, 0x0F, 0}, /* 230 Hz, at 2 kHz */
    {POWER_MODE, 0x00, 0xA0, 30},
};

static const tc_setting bmi055[] = {
    {SOFT_RESET, RESET, 0, 25},
    {RANGE, BMI055_16_G, 0x0F, 0},
    {BANDWIDTH, 0x0D, 0x1F, 0}, /* 250 Hz */
    {POWER_MODE, 0x00, 0xE0, 5},
};

static const tc_setting bmi088[] = {
    {BMI088_SOFT_RESET, RESET, 0, 2}, {BMI088_PWR_CONF, 0x00, 0x03, 5}, /* active */
    {BMI088_PWR_CTRL, 0x04, 0x04, 5},                                   /* on */
    {BMI088_RANGE, 0x03, 0x03, 0},                                      /* 24 g */
    {BMI088_CONF, 0x9C, 0xFF, 40},                                      /* 234 Hz, at 1600 Hz */
};

/* The id is read with the rates, because a gyro at rest can read as a bus that nothing drives. */
static bool sample_gyro(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[8];
    if (!tc_device_read(&sensor->mounting->device, HERTZ, READ | CHIP_ID, data, sizeof data) ||
        data[0] != sensor->mounting->chip->ids[0]) {
        return false;
    }
    tc_sensor_to_body(sensor, data + DATA, false, GYRO_COUNT, input->gyro);
    return true;
}

/* The range is read with each sample. Alone of the IMUs, this one comes out of a brown-out running
 * at another range, and reads eight times too much. A brown-out of the shared supply is also when
 * it would have to take over. */
static bool sample_bmi055(tc_sensor *sensor, tc_flight_input *input) {
    const tc_device *device = &sensor->mounting->device;
    uint8_t data[6], range = 0;
    if (!tc_device_read(device, HERTZ, READ | DATA, data, sizeof data) ||
        !tc_device_read(device, HERTZ, READ | RANGE, &range, 1) || (range & 0x0F) != BMI055_16_G) {
        return false;
    }
    for (size_t i = 0; i < sizeof data; i += 2) {
        data[i] &= 0xF0; /* a count has twelve bits, and flags below them */
    }
    tc_sensor_to_body(sensor, data, false, BMI055_COUNT, input->accelerometer);
    return true;
}

static bool sample_bmi088(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[7]; /* padding, force */
    if (!tc_device_read(&sensor->mounting->device, HERTZ, READ | BMI088_DATA, data, sizeof data) ||
        tc_device_is_silent(data + 1, sizeof data - 1)) {
        return false;
    }
    tc_sensor_to_body(sensor, data + 1, false, BMI088_COUNT, input->accelerometer);
    return true;
}

/* After each reset it listens to I2C, until its chip select has risen once. */
static void choose_spi(tc_sensor *sensor) {
    uint8_t ignored[2];
    (void)tc_device_read(&sensor->mounting->device, HERTZ, READ | CHIP_ID, ignored, sizeof ignored);
}

const tc_chip tc_bmi0xx_gyro = {
    .id_address = CHIP_ID,
    .ids = {0x0F},
    .read_flag = READ,
    .hertz = HERTZ,
    .settings = gyro,
    .setting_count = TC_COUNT(gyro),
    .reset_count = 1,
    .sample = sample_gyro,
};

const tc_chip tc_bmi055_accelerometer = {
    .id_address = CHIP_ID,
    .ids = {0xFA},
    .read_flag = READ,
    .hertz = HERTZ,
    .settings = bmi055,
    .setting_count = TC_COUNT(bmi055),
    .reset_count = 1,
    .sample = sample_bmi055,
};

/* List it after the BMI055 in a board's revisions: the attempt to identify that one switches this
 * one to SPI. */
const tc_chip tc_bmi088_accelerometer = {
    .id_address = CHIP_ID,
    .ids = {0x1E},
    .read_flag = READ,
    .read_padding = 1,
    .hertz = HERTZ,
    .settings = bmi088,
    .setting_count = TC_COUNT(bmi088),
    .reset_count = 1,
    .sample = sample_bmi088,
    .prepare = choose_spi,
};
