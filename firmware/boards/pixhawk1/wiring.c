// The Pixhawk 1's sensors, rails and LED.
#include "drivers/wiring.h"

static const tc_spi_bus spi1 = {1, TC_PIN('A', 5), TC_PIN('A', 6), TC_PIN('A', 7)};

static const tc_mounting l3gd20h = {
    &tc_l3gd20h, {.spi = &spi1, .select = TC_PIN('C', 13)}, {-TC_X, -TC_Y, TC_Z}, NULL};

// clang-format off
const tc_wiring tc_board_wiring = {
    .supply = {
        .low = {TC_PIN('A', 8)},
        .sensor_rail = TC_PIN('E', 3),
        .selects = {TC_PIN('C', 2), TC_PIN('C', 13), TC_PIN('C', 15), TC_PIN('D', 7)},
        .spi = {&spi1},
    },
    .imus = {
        .first = {&tc_mpu6000, {.spi = &spi1, .select = TC_PIN('C', 2)}, {TC_Y, -TC_X, TC_Z}, NULL},
        .gyro = {&tc_l3gd20, {.spi = &spi1, .select = TC_PIN('C', 13)},
                 {TC_Y, -TC_X, TC_Z}, &l3gd20h},
        .accelerometer = {&tc_lsm303d_accelerometer, {.spi = &spi1, .select = TC_PIN('C', 15)},
                          {TC_X, TC_Y, TC_Z}, NULL},
    },
    .compass = {&tc_lsm303d_compass, {.spi = &spi1, .select = TC_PIN('C', 15)},
                {TC_X, TC_Y, TC_Z}, NULL},
    .barometer = {.spi = &spi1, .select = TC_PIN('D', 7)},
    .battery = {{TC_PIN('A', 2), 2}, {TC_PIN('A', 3), 3}, TC_SCALE(10178), TC_SCALE(15391)},
    .leds = {TC_PIN('E', 12), TC_PIN('E', 12)},
    .aux_outputs = 6,
    .without_compass = "no LSM303D: is this a Cube or a Mini?",
};
