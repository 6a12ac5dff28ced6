// The Pixhawk 6C's sensors, rails and LEDs. Every revision mounts the ICM-42688-P alike.
#include "drivers/wiring.h"

static const tc_spi_bus spi1 = {1, TC_PIN('A', 5), TC_PIN('A', 6), TC_PIN('A', 7)};
static const tc_i2c_bus i2c4 = {4, TC_PIN('D', 12), TC_PIN('D', 13)};

static const tc_mounting bmi088 = {&tc_bmi088_accelerometer,
                                   {.spi = &spi1, .select = TC_PIN('C', 15)},
                                   {-TC_X, TC_Y, -TC_Z},
                                   NULL};

// clang-format off
const tc_wiring tc_board_wiring = {
    .supply = {
        .low = {TC_PIN('E', 2), TC_PIN('C', 10), TC_PIN('B', 9)},
        .sensor_rail = TC_PIN('B', 2),
        .selects = {TC_PIN('C', 13), TC_PIN('C', 14), TC_PIN('C', 15)},
        .spi = {&spi1},
        .i2c = &i2c4,
    },
    .imus = {
        .first = {&tc_icm42688p, {.spi = &spi1, .select = TC_PIN('C', 13)},
                  {-TC_Y, -TC_X, -TC_Z}, NULL},
        .gyro = {&tc_bmi0xx_gyro, {.spi = &spi1, .select = TC_PIN('C', 14)},
                 {-TC_X, TC_Y, -TC_Z}, NULL},
        .accelerometer = {&tc_bmi055_accelerometer, {.spi = &spi1, .select = TC_PIN('C', 15)},
                          {-TC_X, TC_Y, -TC_Z}, &bmi088},
    },
    .compass = {&tc_ist8310, {.i2c = &i2c4, .address = 0x0C}, {TC_X, TC_Y, -TC_Z}, NULL},
    .barometer = {.i2c = &i2c4, .address = 0x77},
    .battery = {{TC_PIN('C', 5), 8}, {TC_PIN('C', 4), 4}, TC_SCALE(18182), TC_SCALE(36364)},
    .leds = {TC_PIN('D', 10), TC_PIN('D', 11)},
    .aux_outputs = 8,
};
