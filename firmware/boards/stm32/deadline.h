// Runs a control law under a deadline, so that one that hangs or faults cannot stop the loop.
#ifndef TERCEL_BOARDS_STM32_DEADLINE_H
#define TERCEL_BOARDS_STM32_DEADLINE_H

#include "flight/flight.h"

void deadline_init(void);

// Calls `step`, and aborts it at a fault or after half a tick. Returns false if it was aborted.
bool call_with_deadline(void (*step)(tc_flight *), tc_flight *flight);

#endif
