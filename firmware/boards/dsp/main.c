// The DSP profile: a Cortex-M3 held to the limits of a TMS320F2812 that gets its sensors over
// RS-232. It runs at 29.4 MHz with 36 KiB of RAM, 256 KiB of flash and no FPU, and flies only in
// HIL.
#include "boards/stm32/clock.h"
#include "boards/stm32/life.h"
#include "boards/stm32/restart.h"
#include "boards/stm32/telemetry.h"

// clang-format off
const clock_plan board_clocks = {
    .crystal_hz = 14700000,
    .m = 14,
    .n = 224,
    .p = 8,
    .q = 5,
    .core_hz = 29400000,
    .apb1_hz = 29400000,
    .apb2_hz = 29400000,
    .flash_wait_states = 0,
};

static const uart_plan rs232 = {
    USART2, {TC_PIN('A', 2), 7}, {TC_PIN('A', 3), 7}, {DMA1, 6, 4}, {DMA1, 5, 4}, 0,
};
// clang-format on

static tc_autopilot autopilot;
static const tc_flight_input no_sensors;
static telemetry link;

// The profile has no motor pins.
void stop_motors(void) {
}

int main(void) {
    life_begin(&autopilot);
    if (!autopilot.status.fault) {
        autopilot.status.fault = "the DSP profile flies only in HIL";
    }
    telemetry_open(&link, &rs232, 921600, &autopilot.link.channels[0]);
    life_start_ticking();
    for (;;) {
        life_await_tick(&autopilot);
        telemetry_receive(&link);
        tc_autopilot_tick(&autopilot, &no_sensors);
        tc_autopilot_poll(&autopilot);
        telemetry_send(&link);
        autopilot.unsaved = false; // the profile stores nothing
        life_reboot_if_asked(&autopilot);
    }
}
