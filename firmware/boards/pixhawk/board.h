// A Pixhawk's UARTs and PWM outputs. The build generates `board` from firmware/boards/NAME.toml.
#ifndef TERCEL_BOARDS_PIXHAWK_BOARD_H
#define TERCEL_BOARDS_PIXHAWK_BOARD_H

#include "boards/stm32/clock.h"
#include "boards/stm32/uart.h"

typedef struct {
    uint32_t timer;  // 0 if the board has no such output
    uint8_t channel; // 1 to 4
    af_pin pin;
} pwm_output;

typedef struct {
    uart_config telem1, telem2;
    uart_config serial[3]; // the drivers' UARTs, indexed by tc_uart
    pwm_output aux[8];
} board_config;

extern const board_config board;

// Starts the AUX outputs' timers. The pins stay low until a width is written.
void pwm_start(void);

// Sends the frame that stops the IO coprocessor's motors, if its driver has stored one. This blocks
// for 1.5 ms.
void serial_send_failsafe_frame(void);

#endif
