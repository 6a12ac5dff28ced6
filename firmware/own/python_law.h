/* Flies a law that is written in Python, by calling back into it. For the host alone. */
#include "own/law.h"

#include <stddef.h>

/* Python fills this in. `call` returns false if the law failed; it resets if `torque` is null. */
typedef struct {
    bool (*call)(const tc_axis_input *input, void *state, int32_t *torque);
} law_settings;

static _Noreturn void abandon_python_law(void);

static void law_configure(law_settings *settings, tc_setup *setup, int axis) {
    (void)settings, (void)setup, (void)axis;
}

static void call(const law_settings *settings, law_state *state, const tc_axis_input *input,
                 int32_t *torque) {
    if (settings->call == NULL || !settings->call(input, state, torque)) {
        abandon_python_law();
    }
}

static void law_reset(const law_settings *settings, law_state *state, const tc_axis_input *input) {
    call(settings, state, input, NULL);
}

static int32_t law_step(const law_settings *settings, law_state *state, const tc_axis_input *input,
                        tc_saturations *saturations) {
    (void)saturations;
    int32_t torque = 0;
    call(settings, state, input, &torque);
    return torque;
}

#include "own/adapter.h"

static void abandon_python_law(void) {
    abandon("it failed", NULL);
}
