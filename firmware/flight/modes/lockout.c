#include "flight/modes/lockout.h"

#include "flight/modes/modes.h"

#include <stddef.h>

/* Longer than a round trip on a slow radio, and shorter than QGroundControl waits for a mode. */
#define HOLD_WAIT TC_MILLI(1000, TC_Q_TIME)

bool tc_lockout_covers(const tc_lockout *lockout, int32_t mode) {
    return lockout->locked && !tc_mode_uses_sticks(mode) && mode != TC_MODE_RETURN &&
           mode != TC_MODE_LAND;
}

const char *tc_lockout_answer(tc_lockout *lockout, const tc_mode_request *request, bool steering) {
    const bool moves = request->command != NULL && (request->command->given & TC_BOTH_PARTS) != 0;
    if (request->mode != TC_MODE_HOLD || moves) {
        lockout->hold_wait = 0;
        return "locked out: choose hold, and wait for it";
    }
    if (steering) {
        return "the pilot is steering";
    }
    if (lockout->hold_wait == 0) {
        lockout->hold_wait = HOLD_WAIT;
    }
    return NULL;
}

tc_mode_request tc_lockout_take_hold(tc_lockout *lockout, bool steering, const tc_limits *limits) {
    lockout->hold_wait = steering ? 0 : tc_count_down(lockout->hold_wait, limits);
    if (steering || lockout->hold_wait != 0) {
        return tc_no_request();
    }
    return (tc_mode_request){
        .kind = TC_REQUEST_SELECT_MODE, .mode = TC_MODE_HOLD, .lockout = TC_LOCKOUT_END};
}
