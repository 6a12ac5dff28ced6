// Start-up code, from the bootloader's jump to main(), and the exception handler. The PX4 and
// ArduPilot bootloaders leave different interrupt masks, stacks, caches and pending interrupts
// behind, so start-up sets all of those itself.
#include "boards/cortex_m/system.h"

#define NVIC_ICER(index) REGISTER(0xE000E180 + 4 * (index))
#define NVIC_ICPR(index) REGISTER(0xE000E280 + 4 * (index))
#define SCB_SHPR3 REGISTER(0xE000ED20)
#define MPU_CTRL REGISTER(0xE000ED94)
#define SCB_ICIALLU REGISTER(0xE000EF50)
#define ICSR_PENDSVCLR BIT(27)
#define ICSR_CLEAR_PENDING (ICSR_PENDSTCLR | ICSR_PENDSVCLR)
#define SYSTICK_LOWEST_PRIORITY 0xF0000000U
#define CCR_STKALIGN BIT(9)
#define CCR_IC BIT(17)

enum { NVIC_WORDS = 5 }; // A bit for each interrupt of the H743, which has the most.

// The processor stacks r0 to r3, r12, lr, pc and xpsr when it takes an exception.
enum { FRAME_WORDS = 8, FRAME_PC = 6 };

// image.ld defines these.
extern uint32_t stack_bottom[], stack_top[], data_start[], data_end[], data_load_address[],
    bss_end[];

// The table ends with TIM2's interrupt, number 28, which is the only one ever enabled.
// ArduPilot's bootloader refuses an image with 0xFFFFFFFF in any of the first eight words.
__asm__(".pushsection .vectors, \"a\"\n"
        ".global vector_table\n"
        "vector_table:\n"
        ".word stack_top, reset_entry\n"
        ".word fault_entry, fault_entry, fault_entry, fault_entry, fault_entry\n"
        ".word 0, 0, 0, 0\n"
        ".word fault_entry, fault_entry, 0, fault_entry, fault_entry\n"
        ".rept 29\n .word fault_entry\n .endr\n"
        ".popsection");

static void init_processor(void) {
    SYST_CSR = 0;
    for (uint32_t index = 0; index < NVIC_WORDS; index++) {
        NVIC_ICER(index) = UINT32_MAX;
        NVIC_ICPR(index) = UINT32_MAX;
    }
    SCB_ICSR = ICSR_CLEAR_PENDING;
    SCB_VTOR = (uintptr_t)vector_table;
    SCB_SCR = 0;
    SCB_SHPR3 = SYSTICK_LOWEST_PRIORITY;
    MPU_CTRL = 0;
#ifdef CORTEX_M7
    // Both bootloaders leave the data cache off. It stays off, so DMA needs no cache maintenance.
    barrier();
    SCB_ICIALLU = 0;
    barrier();
    SCB_CCR |= CCR_IC;
#endif
    SCB_CCR |= CCR_STKALIGN;
    barrier();
}

// Copies .data from flash and clears .bss, which follows it in RAM. PX4's bootloaders leave the
// core at 16 MHz, and the motors' outputs wait for this, so the long loop is kept tight.
__attribute__((used)) void start(void) {
    const volatile uint32_t *from = data_load_address;
    volatile uint32_t *to = data_start;
    while (to < data_end) {
        *to++ = *from++;
    }
    while (to < bss_end) {
        *to++ = 0;
    }
    init_processor();
    main();
}

// Masks interrupts and moves to the main stack, which C code could not do safely.
__attribute__((naked)) void reset_entry(void) {
    __asm__("cpsid i\n"
            "movs r0, #0\n"
            "msr control, r0\n"
            "isb\n"
            "msr basepri, r0\n"
            "cpsie f\n"
            "ldr r0, =stack_top\n"
            "mov sp, r0\n"
            "b start");
}

// After a stack overflow there is no exception frame to read the address from.
__attribute__((used)) void report_fault(const uint32_t *frame) {
    on_fault(frame >= stack_bottom && frame + FRAME_WORDS <= stack_top ? frame[FRAME_PC] : 0);
}

// The stack pointer inside call_until_exception(), or 0 outside it.
uint32_t abortable_call_stack;

__attribute__((naked)) bool call_until_exception(__attribute__((unused)) void *argument,
                                                 __attribute__((unused)) void (*function)(void)) {
    __asm__("push {r3-r11, lr}\n"
            "ldr r2, =abortable_call_stack\n"
            "str sp, [r2]\n"
            "movs r2, #0x80\n" // This priority masks SysTick, but not the deadline's timer.
            "msr basepri, r2\n"
            "cpsie i\n"
            "blx r1\n"
            "movs r0, #1\n"
            "cpsid i\n"
            "abortable_call_end:\n"
            "movs r1, #0\n"
            "msr basepri, r1\n"
            "ldr r2, =abortable_call_stack\n"
            "str r1, [r2]\n"
            "pop {r3-r11, pc}");
}

// Every exception comes here. Inside call_until_exception(), it builds an exception frame that
// returns false from that call. Anywhere else the exception is a fault, which it reports from a
// separate stack, because the main one may have overflowed.
__attribute__((naked)) void fault_entry(void) {
    __asm__("cpsid i\n"
            "ldr r1, =abortable_call_stack\n"
            "ldr r1, [r1]\n"
            "cbz r1, 1f\n"
            "subs r1, #32\n"
            "mov sp, r1\n"
            "movs r0, #0\n"
            "ldr r2, =abortable_call_end\n"
            "mov r3, #0x01000000\n"    // xpsr with only the Thumb bit
            "str r0, [sp]\n"           // r0
            "strd r2, r3, [sp, #24]\n" // pc and xpsr
            "mvn lr, #6\n"             // EXC_RETURN: thread mode, main stack
            "bx lr\n"
            "1: mov r0, sp\n"
            "ldr r1, =fault_stack_top\n"
            "mov sp, r1\n"
            "b report_fault");
}
