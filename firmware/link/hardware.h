/* What a first power-up needs: a report of the board's own parts, and the motor test. */
#ifndef TC_LINK_HARDWARE_H
#define TC_LINK_HARDWARE_H

#include "flight/mixer.h"
#include "link/request.h"
#include "tables/records.h"

/* See TERCEL_HARDWARE. */
typedef struct {
    uint16_t health[TC_PART_COUNT], identity[TC_PART_COUNT], errors[TC_PART_COUNT];
    uint16_t receiver, second_imu;
    bool on_second_imu;
    uint16_t channels[16];
    uint16_t widths[TC_MAX_ROTORS];
} tc_hardware;

enum { TC_MOTOR_TEST_MOST_PERCENT = 20, TC_MOTOR_TEST_MOST_MS = 2000 };

typedef struct {
    int32_t milliseconds_left; /* 0 when there is no test */
    int32_t motor;             /* from 0 */
    int32_t command;           /* 0 to 1, Q30 */
} tc_motor_test;

void tc_hardware_report(const tc_request *to);

/* Takes the four REAL32 values of MAV_CMD_TERCEL_TEST_MOTOR. Returns why not, or NULL. */
const char *tc_motor_test_start(tc_autopilot *autopilot, const uint32_t values[4]);

/* Counts a millisecond, and ends the test as soon as it could not be started. */
void tc_motor_test_tick(tc_autopilot *autopilot);

#endif
