/* InvenSense's ICM-42688-P, at 8 kHz behind 258 Hz anti-alias filters. */
#include "drivers/sensor.h"

enum {
    DEVICE_CONFIG = 0x11,
    ACCEL_DATA = 0x1F,
    INTF_CONFIG0 = 0x4C,
    INTF_CONFIG1 = 0x4D,
    PWR_MGMT0 = 0x4E,
    GYRO_CONFIG0 = 0x4F,
    ACCEL_CONFIG0 = 0x50,
    WHO_AM_I = 0x75,
    REG_BANK_SEL = 0x76,
    GYRO_FILTER = 0x0C,  /* three registers in bank 1 */
    ACCEL_FILTER = 0x03, /* three registers in bank 2 */
    READ = 0x80,
    NO_SAMPLE = 0x8000,
    RING_DOWN_MS = 150, /* by TDK's driver, a gyro that is started while it still rings can fail */
    HERTZ = 16000000
};

/* The filters may be set only while the sensors are off. */
// clang-format off
static const tc_setting settings[] = {
    {DEVICE_CONFIG, 0x01, 0, 2},       /* reset */
    {REG_BANK_SEL, 0, 0, 0},
    {PWR_MGMT0, 0x00, 0, 1},           /* both off */
    {INTF_CONFIG0, 0x33, 0x33, 0},     /* big-endian, no I2C */
    {INTF_CONFIG1, 0x51, 0xC3, 0},     /* no auto-range, which freezes the gyro near 100 deg/s */
    {REG_BANK_SEL, 1, 0, 0},
    {GYRO_FILTER, 6, 0, 0},            /* 258 Hz: the datasheet's DELT, */
    {GYRO_FILTER + 1, 36, 0, 0},       /* DELTSQR */
    {GYRO_FILTER + 2, 10 << 4, 0, 0},  /* and BITSHIFT */
    {REG_BANK_SEL, 2, 0, 0},
    {ACCEL_FILTER, 6 << 1, 0, 0},      /* the same three */
    {ACCEL_FILTER + 1, 36, 0, 0},
    {ACCEL_FILTER + 2, 10 << 4, 0, 0},
    {REG_BANK_SEL, 0, 0, 0},
    {GYRO_CONFIG0, 0x03, 0xEF, 0},     /* 2000 deg/s, 8 kHz */
    {ACCEL_CONFIG0, 0x03, 0xEF, 0},    /* 16 g, 8 kHz */
    {PWR_MGMT0, 0x0F, 0x0F, 60},       /* both in low-noise mode */
};
// clang-format on

/* As an unused IMU, it only has I2C turned off, so that it ignores its neighbours' traffic. */
static const tc_setting unused[] = {{INTF_CONFIG0, 0x33, 0x33, 0}};

static bool sample(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[12]; /* accelerometer, gyro */
    if (!tc_device_read(&sensor->mounting->device, HERTZ, READ | ACCEL_DATA, data, sizeof data) ||
        tc_device_is_silent(data, sizeof data)) {
        return false;
    }
    /* A sensor that is off shows this on every axis. One axis alone may be at full scale. */
    if (tc_big_16(data + 6) == NO_SAMPLE && tc_big_16(data + 8) == NO_SAMPLE &&
        tc_big_16(data + 10) == NO_SAMPLE) {
        return false;
    }
    tc_sensor_report_motion(sensor, data, data + 6, input);
    return true;
}

/* A restart in the middle of set-up can leave the chip in a bank that hides its id. */
static void recover(tc_sensor *sensor) {
    (void)tc_device_write(&sensor->mounting->device, HERTZ, REG_BANK_SEL, 0);
}

const tc_chip tc_icm42688p = {
    .id_address = WHO_AM_I,
    .ids = {0x47},
    .read_flag = READ,
    .hertz = HERTZ,
    .settings = settings,
    .setting_count = TC_COUNT(settings),
    .reset_count = 1,
    .restart_delay_ms = RING_DOWN_MS,
    .sample = sample,
    .recover = recover,
};

const tc_chip tc_unused_icm42688p = {
    .id_address = WHO_AM_I,
    .ids = {0x47},
    .read_flag = READ,
    .hertz = HERTZ,
    .settings = unused,
    .setting_count = TC_COUNT(unused),
};
