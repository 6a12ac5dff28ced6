#include "boards/stm32/life.h"

#include "boards/stm32/clock.h"
#include "boards/stm32/guard.h"
#include "boards/stm32/restart.h"
#include "boards/stm32/wait.h"

enum { BUILD_STAMP_WORD = 9 };
enum { STALL_US = 3000 }; // a ring's spare room fills in 5.5 ms at 921600 baud

static const char *reports[2];
static uint32_t channels_heard, ticks_since_late;

static tc_identity identify(void) {
    tc_identity identity = {.board_id = BOARD_ID};
    for (uint32_t index = 0; index < COUNT(identity.build); index++) {
        identity.build[index] =
            (tc_octet)(vector_table[BUILD_STAMP_WORD + index / 4] >> index % 4 * 8);
    }
    for (uint32_t index = 0; index < COUNT(identity.serial); index++) {
        identity.serial[index] = REGISTER(UNIQUE_ID + 4 * index);
    }
    return identity;
}

void life_report(tc_autopilot *autopilot, const char *text) {
    reports[reports[0] != NULL] = text;
    tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_CRITICAL, text);
}

static void repeat_reports(tc_autopilot *autopilot) {
    for (uint32_t index = 0; index < TC_CHANNEL_COUNT; index++) {
        if (autopilot->link.channels[index].write_at != 0 && !(channels_heard & BIT(index))) {
            channels_heard |= BIT(index);
            for (size_t report = 0; report < COUNT(reports) && reports[report]; report++) {
                tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_CRITICAL, reports[report]);
            }
        }
    }
}

void life_begin(tc_autopilot *autopilot) {
    stop_motors();
    watchdog_start(SLOW_WATCHDOG_MS);
    const bool crystal = clock_start();
    microseconds_start();

    const tc_identity identity = identify();
    tc_autopilot_init(autopilot, &identity);
    if (!chip_is_known()) {
        autopilot->status.fault = "unknown processor: it is not an " CHIP_NAME;
    } else if (!crystal) {
        autopilot->status.fault = "the crystal did not start";
    }
    const char *report = restart_report();
    if (report) {
        life_report(autopilot, report);
    }
}

void life_start_ticking(void) {
    watchdog_start(LOOP_WATCHDOG_MS);
    guard_start();
    tick_start(board_clocks.core_hz);
}

// Time is lost only in late ticks, so the clock need not be read in the others.
static void measure_stall(tc_autopilot *autopilot) {
    static uint32_t late_at;
    const uint32_t now = tc_port_microseconds();
    if ((int32_t)(now - late_at - 1000 * ticks_since_late) > STALL_US) {
        tc_link_note_stall(&autopilot->link);
    }
    late_at = now;
    ticks_since_late = 0;
}

bool life_await_tick(tc_autopilot *autopilot) {
    autopilot->flight.guard = guard; // here, because starting the flight core afresh clears it
    // The link drops a text that repeats at once, and a host needs a moment to find the vehicle.
    if (reports[0] && autopilot->status.milliseconds % 1000 == 500) {
        repeat_reports(autopilot);
    }
    watchdog_feed();
    const bool in_time = tick_wait();
    ticks_since_late++;
    if (!in_time) {
        measure_stall(autopilot);
    }
    return in_time;
}

void life_reboot_if_asked(const tc_autopilot *autopilot) {
    if (autopilot->reboot != TC_REBOOT_NONE) {
        const bool stay = autopilot->reboot == TC_REBOOT_TO_BOOTLOADER;
        restart(stay ? RESTART_INTO_BOOTLOADER : RESTART_REQUESTED, 0);
    }
}
