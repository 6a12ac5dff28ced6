#include "flight/estimator/heading_check.h"

/* Smaller changes of velocity point wherever the noise does. */
#define MIN_CHANGE TC_MILLI(700, TC_Q_VELOCITY)
#define MIN_SPIKE TC_MILLI(500, TC_Q_VELOCITY)
#define MAX_STEP TC_WHOLE(10, TC_Q_VELOCITY)
#define MAX_CHANGE TC_WHOLE(40, TC_Q_VELOCITY)

enum { FAILURES_TO_CONFIRM = 3, FIXES_FOR_SPIKE_TO_FADE = 6 };

/* Adds the step from `last` to `now` to a fading sum, of which the share `kept` (TC_Q_CLOCK)
 * remains. Returns the step's squared length. */
static int64_t accumulate(int32_t change[2], uint32_t last[2], const uint32_t now[2],
                          int32_t kept) {
    int64_t squared = 0;
    for (int i = 0; i < 2; i++) {
        const int32_t step = tc_clip(tc_wrapped_difference(now[i], last[i]), MAX_STEP);
        change[i] = tc_clip(tc_round(tc_wide(change[i] + step, kept), TC_Q_CLOCK), MAX_CHANGE);
        last[i] = now[i];
        squared += tc_wide(step, step);
    }
    return squared;
}

bool tc_heading_check_fails(tc_heading_check *check, const uint32_t gps[2], const uint32_t imu[2],
                            int32_t elapsed) {
    /* With a time constant of one second, the share that fades is the elapsed time itself. */
    const int32_t kept = (uint32_t)elapsed < TC_ONE(TC_Q_CLOCK) ? TC_ONE(TC_Q_CLOCK) - elapsed : 0;
    const int64_t gps_step_squared = accumulate(check->gps_change, check->gps, gps, kept);
    const int64_t imu_step_squared = accumulate(check->imu_change, check->imu, imu, kept);
    /* A wrong heading turns a step but keeps its length, so a much longer one is a GPS spike. */
    const bool spike = gps_step_squared > 2 * imu_step_squared + tc_square(MIN_SPIKE);

    const int32_t *a = check->gps_change, *b = check->imu_change;
    const int64_t gps_squared = tc_wide(a[0], a[0]) + tc_wide(a[1], a[1]);
    const int64_t imu_squared = tc_wide(b[0], b[0]) + tc_wide(b[1], b[1]);
    const int64_t dot = tc_wide(a[0], b[0]) + tc_wide(a[1], b[1]);
    const int64_t cross = tc_wide(a[0], b[1]) - tc_wide(a[1], b[0]);
    /* Both changes stand out from the noise, and neither is twice as long as the other. */
    const int64_t min_squared = tc_square(MIN_CHANGE);
    const bool comparable = gps_squared > min_squared && imu_squared > min_squared &&
                            gps_squared < 4 * imu_squared && imu_squared < 4 * gps_squared;
    const bool beyond_45_degrees = dot < cross || dot < -cross;

    /* A fix that passes clears the count, but lets a negative one go on rising to zero. */
    const int32_t next = check->failures + 1;
    const bool fails = comparable && beyond_45_degrees;
    check->failures =
        spike ? -FIXES_FOR_SPIKE_TO_FADE : tc_min(next, fails ? FAILURES_TO_CONFIRM : 0);
    return check->failures == FAILURES_TO_CONFIRM;
}
