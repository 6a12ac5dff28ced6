/* The compass in ST's LSM303D, at 100 Hz. */
#include "drivers/sensor.h"

enum {
    HIDDEN_ACCESS = 0x02,
    HIDDEN_INTERFACE = 0x15,
    STATUS_M = 0x07,
    WHO_AM_I = 0x0F,
    CTRL1 = 0x20,
    CTRL5 = 0x24,
    CTRL6 = 0x25,
    CTRL7 = 0x26,
    READ = 0x80,
    INCREMENT = 0x40,
    DATA_READY = 0x08,
    COUNT = 16777, /* 0.016 uT, Q20 */
    HERTZ = 8000000
};

static const tc_setting settings[] = {
    /* The compass reaches 100 Hz only with the accelerometer above 50 Hz, or off. Bit 3 keeps the
     * two octets of a count together. */
    {CTRL1, 0x6F, 0xFF, 0},
    {CTRL5, 0x74, 0xFC, 0},  /* high resolution, 100 Hz */
    {CTRL6, 0x20, 0x60, 0},  /* 400 uT */
    {CTRL7, 0x00, 0x07, 10}, /* continuous */
};

static void change_bits(const tc_device *device, uint8_t address, uint8_t clear, uint8_t set) {
    uint8_t value = 0;
    if (tc_device_read(device, HERTZ, READ | address, &value, 1)) {
        (void)tc_device_write(device, HERTZ, address, (uint8_t)((value & ~clear) | set));
    }
}

/* While it is not selected, the chip takes its neighbours' SPI traffic for I2C. The datasheet has
 * no cure; these are the undocumented bits that PX4 and ArduPilot change. */
static void disable_i2c(tc_sensor *sensor) {
    const tc_device *device = &sensor->mounting->device;
    change_bits(device, HIDDEN_ACCESS, 0, 0x10);
    change_bits(device, HIDDEN_ACCESS, 0x08, 0);
    change_bits(device, HIDDEN_INTERFACE, 0, 0x80);
    change_bits(device, HIDDEN_ACCESS, 0x18, 0);
}

static bool sample(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[7]; /* status, field */
    if (!tc_device_read(&sensor->mounting->device, HERTZ, READ | INCREMENT | STATUS_M, data,
                        sizeof data) ||
        tc_device_is_silent(data, sizeof data)) {
        return false;
    }
    if ((data[0] & DATA_READY) != 0) {
        tc_sensor_to_body(sensor, data + 1, false, COUNT, input->compass);
        input->fresh |= TC_FRESH_COMPASS;
    }
    return true;
}

const tc_chip tc_lsm303d = {
    .id_address = WHO_AM_I,
    .ids = {0x49},
    .read_flag = READ,
    .hertz = HERTZ,
    .settings = settings,
    .setting_count = TC_COUNT(settings),
    .sample = sample,
    .prepare = disable_i2c,
};
