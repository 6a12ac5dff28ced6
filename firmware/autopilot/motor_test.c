#include "autopilot/motor_test.h"

#define ONE TC_ONE(TC_Q_MOTOR_TEST)

const char *tc_motor_test_command(tc_motor_test *test, const tc_motor_test_arguments *arguments,
                                  int32_t rotors, const char *inhibit) {
    const int32_t motor = arguments->motor;
    const int32_t percent = arguments->percent;
    const int32_t seconds = arguments->seconds;
    if (motor < 0 || motor > rotors * ONE || motor % ONE != 0) {
        return "the airframe has no such rotor";
    }
    /* Stopping is always allowed, whatever the other arguments say. */
    if (motor == 0) {
        test->milliseconds_left = 0;
        return NULL;
    }
    if (percent < 0 || percent > TC_MOTOR_TEST_MAX_PERCENT * ONE) {
        return "throttle must be 0 to 20 %";
    }
    if (seconds < 0 || seconds > TC_MILLI(TC_MOTOR_TEST_MAX_MS, TC_Q_MOTOR_TEST)) {
        return "time must be 0 to 2 s";
    }
    if (!arguments->propellers_off) {
        return "confirm that propellers are off";
    }
    if (inhibit != NULL) {
        return inhibit;
    }
    *test = (tc_motor_test){
        .milliseconds_left = tc_round(tc_wide(seconds, 1000), TC_Q_MOTOR_TEST),
        .motor = motor / ONE - 1,
        .command = tc_round(tc_wide(percent, TC_PERCENT(1, TC_Q_UNIT)), TC_Q_MOTOR_TEST),
    };
    return NULL;
}
