// Pixhawk 4 and CUAV V5 (FMUv5): an STM32F765 at 216 MHz.
#include "boards/pixhawk/board.h"

// clang-format off
const clock_plan board_clocks = {
    .crystal_hz = 16000000, .m = 8, .n = 216, .p = 2, .q = 9,
    .core_hz = 216000000, .apb1_hz = 54000000, .apb2_hz = 108000000, .flash_wait_states = 7,
};

// A UART: unit, TX and RX pins with their alternate functions, TX and RX streams, pacing timer.
const board_plan board = {
    .telem1 = {USART2, {TC_PIN('D', 5), 7}, {TC_PIN('D', 6), 7}, {DMA2, 1, 7}, {DMA1, 5, 4}, TIM8},
    .telem2 = {USART3, {TC_PIN('D', 8), 7}, {TC_PIN('D', 9), 7}, {DMA1, 3, 4}, {DMA1, 1, 4}, 0},
    .serial[TC_UART_IO] =
        {UART8, {TC_PIN('E', 1), 8}, {TC_PIN('E', 0), 8}, {DMA1, 0, 5}, {DMA1, 6, 5}, 0},
    .serial[TC_UART_GPS] =
        {USART1, {TC_PIN('B', 6), 7}, {TC_PIN('B', 7), 7}, {DMA2, 7, 4}, {DMA2, 2, 4}, 0},
    .serial[TC_UART_RECEIVER] = // UART & I2C B
        {UART4, {0, 0}, {TC_PIN('D', 0), 8}, {0, 0, 0}, {DMA1, 2, 4}, 0},
    .aux = {
        {TIM1, 4, {TC_PIN('E', 14), 1}},
        {TIM1, 3, {TC_PIN('A', 10), 1}},
        {TIM1, 2, {TC_PIN('E', 11), 1}},
        {TIM1, 1, {TC_PIN('E', 9), 1}},
        {TIM4, 2, {TC_PIN('D', 13), 2}},
        {TIM4, 3, {TC_PIN('D', 14), 2}},
        {TIM12, 1, {TC_PIN('H', 6), 9}},
        {TIM12, 2, {TC_PIN('H', 9), 9}},
    },
};
