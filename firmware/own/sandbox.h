/* On the host, abandons a user's law as a board's guard would, and keeps the reason.
 *
 * The compiler calls the hooks below at each basic block and on undefined behaviour. Counting
 * blocks, not time, gives the same verdict on any machine and under any load. */
#include "flight/flight.h"

#include <setjmp.h>
#include <stddef.h>

#define UNWATCHED __attribute__((no_sanitize("coverage")))

/* More than the fastest board can run in the law's 0.5 ms. */
enum { BLOCKS_ALLOWED = 60000 };

typedef struct {
    const char *file;
    uint32_t line, column;
} tc_own_place;

typedef struct {
    const char *what;
    const tc_own_place *where;
} tc_own_trouble;

static _Thread_local struct {
    jmp_buf *way_out;
    int32_t blocks_left;
    tc_own_trouble trouble;
} sandbox;

UNWATCHED static _Noreturn void abandon(const char *what, const tc_own_place *where) {
    sandbox.trouble = (tc_own_trouble){what, where};
    longjmp(*sandbox.way_out, 1);
}

UNWATCHED void __sanitizer_cov_trace_pc(void) {
    if (sandbox.way_out != NULL && --sandbox.blocks_left < 0) {
        abandon("it never returns, or takes far longer than a tick", NULL);
    }
}

#define ON_UNDEFINED(check, what)                                                                  \
    UNWATCHED void __ubsan_handle_##check##_abort(const tc_own_place *where) {                     \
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

#define ATTEMPT(call)                                                                              \
    jmp_buf way_out;                                                                               \
    sandbox.way_out = &way_out;                                                                    \
    sandbox.blocks_left = BLOCKS_ALLOWED;                                                          \
    if (setjmp(way_out) == 0) {                                                                    \
        call;                                                                                      \
        sandbox.way_out = NULL;                                                                    \
    }

/* Whether the last attempt ran to its end. */
UNWATCHED static bool finished(void) {
    const bool whole = sandbox.way_out == NULL;
    sandbox.way_out = NULL;
    return whole;
}

UNWATCHED bool tc_own_guard(void (*step)(tc_flight *), tc_flight *flight) {
    ATTEMPT(step(flight))
    return finished();
}

/* Inlined into its caller, the law would go unwatched too. */
TC_NOINLINE static void configure_watched(tc_own_settings *settings, tc_setup *setup, int axis) {
    law_configure((law_settings *)settings, setup, axis);
}

UNWATCHED void tc_own_configure(tc_own_settings *settings, tc_setup *setup, int axis) {
    ATTEMPT(configure_watched(settings, setup, axis))
    if (!finished()) {
        setup->misfit = TC_ATT_LAW;
    }
}

/* Why this thread last abandoned the law. Asking clears it. */
UNWATCHED tc_own_trouble tc_own_take_trouble(void) {
    const tc_own_trouble trouble = sandbox.trouble;
    sandbox.trouble = (tc_own_trouble){NULL, NULL};
    return trouble;
}
