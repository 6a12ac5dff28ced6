/* The motor test: one motor turns gently and briefly while disarmed, to check its wiring. */
#ifndef TC_AUTOPILOT_MOTOR_TEST_H
#define TC_AUTOPILOT_MOTOR_TEST_H

#include "link/actions.h"

enum { TC_MOTOR_TEST_MAX_PERCENT = 20, TC_MOTOR_TEST_MAX_MS = 2000 };

typedef struct {
    int32_t milliseconds_left; /* 0 when there is no test */
    int32_t motor;             /* from 0 */
    int32_t command;           /* TC_Q_UNIT: 0 to 1 */
} tc_motor_test;

/* Starts a test on an airframe with `rotors` rotors, or stops one. `inhibit` is why none may start
 * now, or NULL. Returns NULL, or why nothing was changed. */
const char *tc_motor_test_command(tc_motor_test *test, const tc_motor_test_arguments *arguments,
                                  int32_t rotors, const char *inhibit);

#endif
