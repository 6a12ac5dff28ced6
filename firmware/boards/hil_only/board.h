// What the build generates from the description of a HIL-only board, besides board_clocks.
#ifndef TERCEL_BOARDS_HIL_ONLY_BOARD_H
#define TERCEL_BOARDS_HIL_ONLY_BOARD_H

#include "boards/stm32/clock.h"
#include "boards/stm32/uart.h"

extern const uart_config board_uart;

#endif
