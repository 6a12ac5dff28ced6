#include "boards/stm32/restart.h"

#include "boards/stm32/clock.h"
#include "boards/stm32/wait.h"

#ifdef STM32_H7
#define RESET_FLAGS REGISTER(RCC + 0xD0)
#define FLAGS_CLEAR BIT(16)
#define FLAG_WATCHDOG BIT(26)
#else
#define RESET_FLAGS REGISTER(RCC + 0x74)
#define FLAGS_CLEAR BIT(24)
#define FLAG_WATCHDOG BIT(29)
#endif

#define RCC_BDCR REGISTER(RCC + 0x70)
#define BDCR_RTCEN BIT(15)
#define PWR_DBP BIT(8)

// The RTC's backup registers outlive a reset, and the bootloaders read only the first.
#define BOOT_REQUEST REGISTER(RTC + 0x50)
#define LAST_CAUSE REGISTER(RTC + 0x98)
#define LAST_ADDRESS REGISTER(RTC + 0x9C)
#define CAUSE_MARK 0x7E4CE100U // added to the cause, to tell it from what other firmware left

// PX4's bootloader stays on this value. ArduPilot's ignores it, but waits 5 s after every reset.
#define STAY_IN_BOOTLOADER 0xB007B007U

#define IWDG_KR REGISTER(IWDG + 0x00)
#define IWDG_PR REGISTER(IWDG + 0x04)
#define IWDG_RLR REGISTER(IWDG + 0x08)
#define IWDG_SR (IWDG + 0x0C)
#define KEY_START 0xCCCC
#define KEY_UNLOCK 0x5555
#define KEY_FEED 0xAAAA
#define PR_2_MS 4 // divides the 32 kHz oscillator by 64
#define SR_UPDATING (BIT(0) | BIT(1))

static void unlock_backup_registers(void) {
#ifndef STM32_H7
    clock_enable(PWR);
#endif
#if defined(STM32_F7) || defined(STM32_H7)
    clock_enable(RTC);
#endif
    REGISTER(PWR) |= PWR_DBP;
    (void)REGISTER(PWR);
    RCC_BDCR |= BDCR_RTCEN;
}

void restart(restart_cause cause, uint32_t address) {
    stop_motors();
    unlock_backup_registers();
    BOOT_REQUEST = cause == RESTART_INTO_BOOTLOADER ? STAY_IN_BOOTLOADER : 0;
    LAST_CAUSE = CAUSE_MARK + (uint32_t)cause;
    LAST_ADDRESS = address;
    system_reset();
}

void on_fault(uint32_t address) {
    restart(RESTART_FAULT, address);
}

static const char *fault_report(uint32_t address) {
    static char text[] = "Restarted by a processor fault at 0x00000000";
    for (char *digit = text + sizeof text - 2; address != 0; digit--, address >>= 4) {
        *digit = "0123456789abcdef"[address & 15];
    }
    return text;
}

const char *restart_report(void) {
    unlock_backup_registers();
    const bool watchdog = RESET_FLAGS & FLAG_WATCHDOG;
    const uint32_t cause = LAST_CAUSE - CAUSE_MARK;
    RESET_FLAGS |= FLAGS_CLEAR;
    RESET_FLAGS &= ~FLAGS_CLEAR;
    LAST_CAUSE = 0;
    if (cause == RESTART_FAULT) {
        return fault_report(LAST_ADDRESS);
    }
    if (cause == RESTART_CLOCK) {
        return "Restarted because a clock did not start";
    }
    return watchdog ? "Restarted by the watchdog: the loop had stopped" : NULL;
}

void watchdog_start(uint32_t milliseconds) {
    IWDG_KR = KEY_START;
    watchdog_feed();
    IWDG_KR = KEY_UNLOCK;
    IWDG_PR = PR_2_MS;
    IWDG_RLR = milliseconds / 2;
    // The new timeout takes up to five counts to reach the watchdog's own clock domain. That can
    // outlast one wait, and the old timeout runs meanwhile.
    for (uint32_t attempt = 0; attempt < 4; attempt++) {
        poll_until(IWDG_SR, SR_UPDATING, 0);
        watchdog_feed();
    }
}

void watchdog_feed(void) {
    IWDG_KR = KEY_FEED;
}
