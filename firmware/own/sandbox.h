/* On the host, abandons a user's law as a board's guard would, and keeps the reason.
 *
 * The compiler calls the hooks below at each basic block and on undefined behaviour. Counting
 * blocks, not time, gives the same verdict on any machine and under any load. */
#include "flight/flight.h"

#include <setjmp.h>
#include <stddef.h>

/* The sandbox's own code must not count against the law, nor call its hooks again. */
#define UNINSTRUMENTED __attribute__((no_sanitize("coverage")))

/* More than the fastest board can run in the law's 0.5 ms. */
enum { BLOCKS_ALLOWED = 60000 };

/* The layout in which the undefined-behaviour sanitizer gives a place in the source. */
typedef struct {
    const char *file;
    uint32_t line, column;
} tc_own_location;

typedef struct {
    const char *what;
    const tc_own_location *where;
} tc_own_trouble;

static _Thread_local struct {
    jmp_buf *escape;
    int32_t blocks_left;
    tc_own_trouble trouble;
} sandbox;

UNINSTRUMENTED static _Noreturn void abandon(const char *what, const tc_own_location *where) {
    sandbox.trouble = (tc_own_trouble){what, where};
    longjmp(*sandbox.escape, 1);
}

UNINSTRUMENTED void __sanitizer_cov_trace_pc(void) {
    if (sandbox.escape != NULL && --sandbox.blocks_left < 0) {
        abandon("it never returns, or takes far longer than a tick", NULL);
    }
}

#define ON_UNDEFINED(check, what)                                                                  \
    UNINSTRUMENTED void __ubsan_handle_##check##_abort(const tc_own_location *where) {             \
        abandon(what, where);                                                                      \
    }
ON_UNDEFINED(add_overflow, "a sum overflowed; use tc_add, or add in 64 bits")
ON_UNDEFINED(sub_overflow, "a difference overflowed; use tc_subtract, or subtract in 64 bits")
ON_UNDEFINED(mul_overflow, "a product overflowed; use tc_wide or tc_multiply")
ON_UNDEFINED(negate_overflow, "a negation overflowed; use tc_subtract")
ON_UNDEFINED(divrem_overflow, "it divided by zero; use tc_divide")
ON_UNDEFINED(shift_out_of_bounds, "a shift was negative or as wide as its type")
ON_UNDEFINED(out_of_bounds, "an index was outside its array")
ON_UNDEFINED(type_mismatch_v1, "it used a null pointer")
ON_UNDEFINED(float_cast_overflow, "it turned NaN, or too large a float, into an integer")

#define RUN_GUARDED(call)                                                                          \
    jmp_buf escape;                                                                                \
    sandbox.escape = &escape;                                                                      \
    sandbox.blocks_left = BLOCKS_ALLOWED;                                                          \
    if (setjmp(escape) == 0) {                                                                     \
        call;                                                                                      \
        sandbox.escape = NULL;                                                                     \
    }

/* Whether the last guarded call ran to its end. */
UNINSTRUMENTED static bool finished(void) {
    const bool completed = sandbox.escape == NULL;
    sandbox.escape = NULL;
    return completed;
}

UNINSTRUMENTED bool tc_own_guard(void (*step)(tc_flight *), tc_flight *flight) {
    RUN_GUARDED(step(flight))
    return finished();
}

/* Inlined into its caller, the law would lose its instrumentation too. */
TC_NOINLINE static void configure_instrumented(tc_own_settings *settings, tc_setup *setup,
                                               int axis) {
    law_configure((law_settings *)settings, setup, axis);
}

UNINSTRUMENTED void tc_own_configure(tc_own_settings *settings, tc_setup *setup, int axis) {
    RUN_GUARDED(configure_instrumented(settings, setup, axis))
    if (!finished()) {
        setup->misfit = TC_ATT_LAW;
    }
}

/* Why this thread last abandoned the law. Asking clears it. */
UNINSTRUMENTED tc_own_trouble tc_own_take_trouble(void) {
    const tc_own_trouble trouble = sandbox.trouble;
    sandbox.trouble = (tc_own_trouble){NULL, NULL};
    return trouble;
}
