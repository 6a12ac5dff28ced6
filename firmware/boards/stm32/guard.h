// Keeps a law that hangs or faults from taking the vehicle down with it.
#ifndef TERCEL_BOARDS_STM32_GUARD_H
#define TERCEL_BOARDS_STM32_GUARD_H

#include "flight/flight.h"

void guard_start(void);

// Calls `step`, and abandons it at a fault or after half a tick. False if it was abandoned.
bool guard(void (*step)(tc_flight *), tc_flight *flight);

#endif
