// Pixhawk 1 (FMUv2 and FMUv3): an STM32F427 at 168 MHz.
#include "boards/pixhawk/board.h"

// clang-format off
const clock_plan board_clocks = {
    .crystal_hz = 24000000, .m = 24, .n = 336, .p = 2, .q = 7,
    .core_hz = 168000000, .apb1_hz = 42000000, .apb2_hz = 84000000, .flash_wait_states = 5,
};

// A UART: unit, TX and RX pins with their alternate functions, TX and RX streams, pacing timer.
const board_plan board = {
    .telem1 = {USART2, {TC_PIN('D', 5), 7}, {TC_PIN('D', 6), 7}, {DMA2, 1, 7}, {DMA1, 5, 4}, TIM8},
    .telem2 = {USART3, {TC_PIN('D', 8), 7}, {TC_PIN('D', 9), 7}, {DMA1, 3, 4}, {DMA1, 1, 4}, 0},
    .serial[TC_UART_IO] =
        {USART6, {TC_PIN('C', 6), 8}, {TC_PIN('C', 7), 8}, {DMA2, 6, 5}, {DMA2, 2, 5}, 0},
    .serial[TC_UART_GPS] =
        {UART4, {TC_PIN('A', 0), 8}, {TC_PIN('A', 1), 8}, {DMA1, 4, 4}, {DMA1, 2, 4}, 0},
    .serial[TC_UART_RECEIVER] = // SERIAL 4
        {UART8, {0, 0}, {TC_PIN('E', 0), 8}, {0, 0, 0}, {DMA1, 6, 5}, 0},
    .aux = {
        {TIM1, 4, {TC_PIN('E', 14), 1}},
        {TIM1, 3, {TC_PIN('E', 13), 1}},
        {TIM1, 2, {TC_PIN('E', 11), 1}},
        {TIM1, 1, {TC_PIN('E', 9), 1}},
        {TIM4, 2, {TC_PIN('D', 13), 2}},
        {TIM4, 3, {TC_PIN('D', 14), 2}},
    },
};
