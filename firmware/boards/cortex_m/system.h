// What every Cortex-M3, M4 and M7 has. Names follow the ARMv7-M Architecture Reference Manual.
//
// The firmware is one thread. Outside call_until_exception() interrupts stay masked, so a pending
// one only ends a sleep.
#ifndef TERCEL_BOARDS_CORTEX_M_SYSTEM_H
#define TERCEL_BOARDS_CORTEX_M_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))
#define BIT(number) (UINT32_C(1) << (number))
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

#define SCB_ICSR REGISTER(0xE000ED04)
#define SCB_VTOR REGISTER(0xE000ED08)
#define SCB_AIRCR REGISTER(0xE000ED0C)
#define SCB_SCR REGISTER(0xE000ED10)
#define SCB_CCR REGISTER(0xE000ED14)

// Earlier stores have reached memory, and later instructions see their effect.
static inline void barrier(void) {
    __asm__ volatile("dsb\n isb" ::: "memory");
}

static inline void set_field(uint32_t address, uint32_t shift, uint32_t width, uint32_t value) {
    REGISTER(address) = (REGISTER(address) & ~((BIT(width) - 1) << shift)) | value << shift;
}

// The image's first words. `tercel build` stamps words 7 to 10, which the processor ignores.
extern const volatile uint32_t vector_table[];

void tick_start(uint32_t core_hz);

// Sleeps until the next millisecond, unless that has already begun: then it returns false.
bool tick_wait(void);

// Calls function(argument) with all interrupts but SysTick unmasked. Any interrupt or fault ends
// the call where it stands, and then the result is false.
bool call_until_exception(void *argument, void (*function)(void));

_Noreturn void system_reset(void);

// The image supplies these two.
int main(void);
_Noreturn void on_fault(uint32_t address);

#endif
