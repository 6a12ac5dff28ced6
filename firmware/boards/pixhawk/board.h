// What differs between the Pixhawks. Each one's board.c fills this in.
#ifndef TERCEL_BOARDS_PIXHAWK_BOARD_H
#define TERCEL_BOARDS_PIXHAWK_BOARD_H

#include "boards/stm32/clock.h"
#include "boards/stm32/uart.h"

typedef struct {
    uint32_t timer; // zero: the board has no such output
    uint8_t channel;
    signal wire;
} pwm_output;

typedef struct {
    uart_plan telem1, telem2;
    uart_plan serial[3]; // by tc_uart
    pwm_output aux[8];
} board_plan;

extern const board_plan board;

// The AUX pins stay low until a width is written.
void pwm_start(void);

// Sends what tc_port_uart_set_failsafe_frame() left, if anything. It takes 1.5 ms.
void serial_send_bequest(void);

#endif
