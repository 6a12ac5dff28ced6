#include "drivers/ms5611.h"

#include "math/constants.h"

enum {
    ADC_READ = 0x00,
    RESET = 0x1E,
    /* Oversampling 1024. More would warm the chip, and with it the reading. */
    CONVERT_PRESSURE = 0x44,
    CONVERT_TEMPERATURE = 0x54,
    PROM_READ = 0xA0,
    CONVERSION_MS = 3,
    RESET_MS = 4,
    MAX_FAILURES = 5,
    HERTZ = 8000000,
    Q_TEMPERATURE = 8,         /* 0.01 C */
    Q_DATASHEET_PRESSURE = 15, /* Pa, before the datasheet's last division */
    HIGHEST_PA = 120000,
    /* The MS5607 of some clones answers alike, but reads as half the pressure. */
    LOWEST_FIRST_PA = 54000
};

void tc_ms5611_init(tc_ms5611 *barometer, const tc_device *device) {
    *barometer = (tc_ms5611){.device = device};
    tc_part_pause(&barometer->part, TC_POWER_UP_MS);
}

static void restart_setup(tc_ms5611 *barometer, uint8_t health) {
    barometer->part.health = health;
    barometer->stage = TC_MS5611_RESET;
    tc_part_pause(&barometer->part, TC_RETRY_MS);
}

/* Application note AN520. The last byte holds the checksum and counts as 0. */
static uint8_t crc4(const uint8_t prom[16]) {
    uint16_t remainder = 0;
    for (int i = 0; i < 16; i++) {
        remainder ^= i < 15 ? prom[i] : 0;
        for (int bit = 0; bit < 8; bit++) {
            remainder = (uint16_t)(remainder << 1 ^ ((remainder & 0x8000) != 0 ? 0x3000 : 0));
        }
    }
    return (uint8_t)(remainder >> 12);
}

/* (temperature - limit)^2 below the limit, and 0 above it. Both are in 0.01 C. The temperature
 * keeps a fraction, because in whole steps it would make the pressure jump by up to 4 Pa in the
 * cold. */
static int64_t square_below(int64_t temperature, int64_t limit) {
    const int64_t excess = temperature - TC_WHOLE(limit, Q_TEMPERATURE);
    return excess < 0 ? excess * excess >> 2 * Q_TEMPERATURE : 0;
}

/* The datasheet's compensation, with its second-order terms, and with its names and powers of two
 * so that the two can be compared. The result is in TC_Q_PRESSURE. */
static int64_t compensate(const uint8_t prom[16], uint32_t d1, uint32_t d2) {
    int64_t c[7];
    for (size_t i = 1; i < 7; i++) {
        c[i] = tc_big_16(prom + 2 * i);
    }
    const int64_t dt = (int64_t)d2 - c[5] * 256;
    const int64_t temperature = TC_WHOLE(2000, Q_TEMPERATURE) + (dt * c[6] >> (23 - Q_TEMPERATURE));
    const int64_t cool = square_below(temperature, 2000), cold = square_below(temperature, -1500);
    const int64_t offset = c[2] * 65536 + (c[4] * dt >> 7) - 5 * cool / 2 - 7 * cold;
    const int64_t sensitivity = c[1] * 32768 + (c[3] * dt >> 8) - 5 * cool / 4 - 11 * cold / 2;
    return ((d1 * sensitivity >> 21) - offset) >> (Q_DATASHEET_PRESSURE - TC_Q_PRESSURE);
}

static void reset(tc_ms5611 *barometer) {
    if (!tc_device_read(barometer->device, HERTZ, RESET, NULL, 0)) {
        restart_setup(barometer, TC_HEALTH_MISSING);
        return;
    }
    barometer->words = 0;
    barometer->temperature = 0;
    barometer->stage = TC_MS5611_PROM;
    tc_part_pause(&barometer->part, RESET_MS);
}

static void read_prom(tc_ms5611 *barometer) {
    const uint8_t at = (uint8_t)(2 * barometer->words++);
    const bool answered =
        tc_device_read(barometer->device, HERTZ, PROM_READ + at, barometer->prom + at, 2);
    if (answered && barometer->words < 8) {
        return;
    }
    if (!answered || tc_device_is_silent(barometer->prom, sizeof barometer->prom)) {
        restart_setup(barometer, TC_HEALTH_MISSING);
    } else if (crc4(barometer->prom) != (barometer->prom[15] & 0x0F)) {
        restart_setup(barometer, TC_HEALTH_UNKNOWN);
    } else {
        barometer->part.identity = barometer->prom[15] & 0x0F;
        barometer->stage = TC_MS5611_CONVERT;
    }
}

/* A failure can spoil the conversion after it, so the temperature is measured afresh. */
static void fail(tc_ms5611 *barometer) {
    barometer->temperature = 0;
    if (tc_part_failed_too_often(&barometer->part, false, MAX_FAILURES)) {
        restart_setup(barometer, TC_HEALTH_MISSING);
    }
}

static void convert(tc_ms5611 *barometer) {
    const uint8_t command = barometer->temperature != 0 ? CONVERT_PRESSURE : CONVERT_TEMPERATURE;
    if (!tc_device_read(barometer->device, HERTZ, command, NULL, 0)) {
        fail(barometer);
        return;
    }
    barometer->stage = TC_MS5611_READ;
    tc_part_pause(&barometer->part, CONVERSION_MS);
}

static void report(tc_ms5611 *barometer, int64_t pressure, tc_flight_input *input) {
    if (pressure <= 0 || pressure >> TC_Q_PRESSURE > HIGHEST_PA) {
        fail(barometer);
    } else if (barometer->part.health != TC_HEALTH_WORKING &&
               pressure >> TC_Q_PRESSURE < LOWEST_FIRST_PA) {
        restart_setup(barometer, TC_HEALTH_UNKNOWN);
    } else {
        barometer->part.health = TC_HEALTH_WORKING;
        barometer->part.failures = 0;
        barometer->temperature = 0;
        input->pressure = (int32_t)pressure;
        input->fresh |= TC_FRESH_BAROMETER;
    }
}

static void read_result(tc_ms5611 *barometer, tc_flight_input *input) {
    uint8_t data[3];
    barometer->stage = TC_MS5611_CONVERT;
    if (!tc_device_read(barometer->device, HERTZ, ADC_READ, data, sizeof data) ||
        tc_device_is_silent(data, sizeof data)) {
        fail(barometer);
        return;
    }
    const uint32_t result = (uint32_t)data[0] << 16 | tc_big_16(data + 1);
    if (barometer->temperature == 0) {
        barometer->temperature = result;
    } else {
        report(barometer, compensate(barometer->prom, result, barometer->temperature), input);
    }
}

void tc_ms5611_step(tc_ms5611 *barometer, tc_flight_input *input) {
    if (tc_part_paused(&barometer->part)) {
        return;
    }
    switch (barometer->stage) {
    case TC_MS5611_RESET:
        reset(barometer);
        break;
    case TC_MS5611_PROM:
        read_prom(barometer);
        break;
    case TC_MS5611_CONVERT:
        convert(barometer);
        break;
    case TC_MS5611_READ:
        read_result(barometer, input);
        break;
    }
}
