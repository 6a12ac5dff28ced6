// The main loop of a board that has one serial port and no sensors or motor outputs, such as the
// DSP profile. It flies only in HIL.
#include "boards/hil_only/board.h"
#include "boards/stm32/restart.h"
#include "boards/stm32/runtime.h"
#include "boards/stm32/telemetry.h"

enum { HIL_BAUD = 921600 };

static tc_autopilot autopilot;
static const tc_flight_input no_sensors;
static telemetry link;

// There are no motor pins.
void stop_motors(void) {
}

int main(void) {
    runtime_init(&autopilot);
    if (!autopilot.status.fault) {
        autopilot.status.fault = "the DSP profile flies only in HIL";
    }
    telemetry_open(&link, &board_uart, HIL_BAUD, &autopilot.link.channels[0]);
    runtime_start_ticks();
    for (;;) {
        runtime_wait_for_tick(&autopilot);
        telemetry_receive(&link);
        tc_autopilot_tick(&autopilot, &no_sensors);
        tc_autopilot_poll(&autopilot);
        telemetry_send(&link);
        autopilot.unsaved = false; // Nothing is stored.
        runtime_reboot_if_requested(&autopilot);
    }
}
