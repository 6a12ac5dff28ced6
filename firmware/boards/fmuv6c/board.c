// Pixhawk 6C (FMUv6C): an STM32H743 at 400 MHz, which every silicon revision allows.
#include "boards/pixhawk/board.h"

// clang-format off
const clock_plan board_clocks = {
    .crystal_hz = 16000000, .m = 2, .n = 100, .p = 2, .q = 8,
    .core_hz = 400000000, .apb1_hz = 100000000, .apb2_hz = 100000000, .flash_wait_states = 3,
};

// A UART: unit, TX and RX pins with their alternate functions, TX and RX streams, pacing timer.
const board_plan board = {
    .telem1 = {UART7, {TC_PIN('E', 8), 7}, {TC_PIN('E', 7), 7}, {DMA1, 0, 80}, {DMA1, 1, 79}, 0},
    .telem2 = {UART5, {TC_PIN('C', 12), 8}, {TC_PIN('D', 2), 8}, {DMA1, 2, 66}, {DMA1, 3, 65}, 0},
    .serial[TC_UART_IO] =
        {USART6, {TC_PIN('C', 6), 7}, {TC_PIN('C', 7), 7}, {DMA1, 4, 72}, {DMA1, 5, 71}, 0},
    .serial[TC_UART_GPS] =
        {USART1, {TC_PIN('B', 6), 7}, {TC_PIN('A', 10), 7}, {DMA1, 6, 42}, {DMA1, 7, 41}, 0},
    .serial[TC_UART_RECEIVER] = // TELEM 3
        {USART2, {0, 0}, {TC_PIN('A', 3), 7}, {0, 0, 0}, {DMA2, 0, 43}, 0},
    .aux = {
        {TIM1, 1, {TC_PIN('A', 8), 1}},
        {TIM1, 2, {TC_PIN('E', 11), 1}},
        {TIM1, 3, {TC_PIN('E', 13), 1}},
        {TIM1, 4, {TC_PIN('E', 14), 1}},
        {TIM4, 3, {TC_PIN('D', 14), 2}},
        {TIM4, 4, {TC_PIN('D', 15), 2}},
        {TIM5, 1, {TC_PIN('A', 0), 2}},
        {TIM5, 2, {TC_PIN('A', 1), 2}},
    },
};
