/* ST's L3GD20 gyro, at 760 Hz behind its 100 Hz filter, and the L3GD20H that replaced it. */
#include "drivers/sensor.h"

enum {
    HIDDEN_INTERFACE = 0x05,
    WHO_AM_I = 0x0F,
    CTRL1 = 0x20,
    CTRL4 = 0x23,
    LOW_ODR = 0x39,
    READ = 0x80,
    INCREMENT = 0x40,
    ON_AND_FASTEST = 0xFF,
    WIDEST = 0xA0, /* 2000 deg/s, and the two bytes of a count kept together */
    COUNT = TC_GYRO_COUNT(70, 1000),
    HERTZ = 8000000
};

static const tc_setting settings[] = {
    {LOW_ODR, 0x08, 0x09, 0}, /* only in the L3GD20H: no I2C, and the faster set of rates */
    {CTRL4, WIDEST, 0xF0, 0},
    {CTRL1, ON_AND_FASTEST, 0xFF, 250},
};

/* As in the LSM303D, the bit is undocumented, and is the one that PX4 and ArduPilot set. */
static void disable_i2c(tc_sensor *sensor) {
    tc_sensor_change_bits(sensor, HIDDEN_INTERFACE, 0, 0x20);
}

/* The settings are read with the rates, because a gyro at rest can read as a bus that nothing
 * drives. */
static bool sample(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[14]; /* five settings, reference, temperature, status, rates */
    if (!tc_device_read(&sensor->mounting->device, HERTZ, READ | INCREMENT | CTRL1, data,
                        sizeof data) ||
        data[0] != ON_AND_FASTEST || data[CTRL4 - CTRL1] != WIDEST) {
        return false;
    }
    tc_sensor_to_body(sensor, data + 8, false, COUNT, input->gyro);
    return true;
}

#define L3GD20(id, skipped)                                                                        \
    {.id_address = WHO_AM_I,                                                                       \
     .ids = {(id)},                                                                                \
     .read_flag = READ,                                                                            \
     .hertz = HERTZ,                                                                               \
     .settings = settings + (skipped),                                                             \
     .setting_count = TC_COUNT(settings) - (skipped),                                              \
     .sample = sample,                                                                             \
     .prepare = disable_i2c}

/* They are two drivers, because on the same footprint their axes point differently. */
const tc_chip tc_l3gd20 = L3GD20(0xD4, 1);
const tc_chip tc_l3gd20h = L3GD20(0xD7, 0);
