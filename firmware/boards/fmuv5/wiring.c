// The FMUv5's sensors, rails and LEDs. Every variant mounts the ICM-20689 alike.
#include "drivers/wiring.h"

static const tc_spi_bus spi1 = {1, TC_PIN('G', 11), TC_PIN('A', 6), TC_PIN('D', 7)};
static const tc_spi_bus spi4 = {4, TC_PIN('E', 2), TC_PIN('E', 13), TC_PIN('E', 6)};
static const tc_i2c_bus i2c3 = {3, TC_PIN('H', 7), TC_PIN('H', 8)};

static const tc_mounting bmi088 = {
    &tc_bmi088_accelerometer, {.spi = &spi1, .select = TC_PIN('G', 10)}, {TC_Y, TC_X, -TC_Z}, NULL};
// Later CUAV boards have this for their ICM-20602.
static const tc_mounting icm42688p = {.chip = &tc_unused_icm42688p,
                                      .device = {.spi = &spi1, .select = TC_PIN('F', 11)}};

// clang-format off
const tc_wiring tc_board_wiring = {
    .supply = {
        .low = {TC_PIN('G', 4), TC_PIN('F', 12), TC_PIN('A', 7)},
        .high = {TC_PIN('E', 4), TC_PIN('G', 5)},
        .sensor_rail = TC_PIN('E', 3),
        .selects = {TC_PIN('F', 2), TC_PIN('F', 3), TC_PIN('F', 4), TC_PIN('G', 10),
                    TC_PIN('F', 11), TC_PIN('H', 5), TC_PIN('F', 10)},
        .spi = {&spi1, &spi4},
        .i2c = &i2c3,
    },
    .imus = {
        .first = {&tc_icm20689, {.spi = &spi1, .select = TC_PIN('F', 2)}, {TC_Y, TC_X, -TC_Z}, NULL},
        .gyro = {&tc_bmi0xx_gyro, {.spi = &spi1, .select = TC_PIN('F', 4)}, {TC_Y, TC_X, -TC_Z}, NULL},
        .accelerometer = {&tc_bmi055_accelerometer, {.spi = &spi1, .select = TC_PIN('G', 10)},
                          {TC_Y, TC_X, -TC_Z}, &bmi088},
        .unused = {&tc_unused_icm20602, {.spi = &spi1, .select = TC_PIN('F', 3)}, {0}, &icm42688p},
    },
    .compass = {&tc_ist8310, {.i2c = &i2c3, .address = 0x0E}, {TC_Y, TC_X, TC_Z}, NULL},
    .barometer = {.spi = &spi4, .select = TC_PIN('F', 10)},
    .battery = {{TC_PIN('A', 0), 0}, {TC_PIN('A', 1), 1}, TC_SCALE(18182), TC_SCALE(36364)},
    .leds = {TC_PIN('B', 1), TC_PIN('C', 7)},
    .aux_outputs = 8,
};
