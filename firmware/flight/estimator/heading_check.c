#include "flight/estimator/heading_check.h"

#include "flight/estimator/inertial.h"

#define MEMORY TC_MILLISECONDS(1000)
#define LEAST_CHANGE TC_RATIO(7, 10, 22)
#define LEAST_SPIKE TC_RATIO(5, 10, 22)
#define LARGEST_STEP TC_RATIO(10, 1, 22)

enum { MOST_MISSES = 3, SAMPLES_TO_FADE = 6 };

/* Returns the squared length of the step, Q44. */
static int64_t follow(int32_t change[2], uint32_t last[2], const uint32_t now[2], int32_t kept) {
    int64_t squared = 0;
    for (int i = 0; i < 2; i++) {
        const int32_t step = tc_clip(tc_wrapped_difference(now[i], last[i]), LARGEST_STEP);
        change[i] = tc_clip(tc_round(tc_wide(change[i] + step, kept), 20), 4 * LARGEST_STEP);
        last[i] = now[i];
        squared += tc_wide(step, step);
    }
    return squared;
}

bool tc_course_is_askew(tc_course *course, const uint32_t gps[2], const uint32_t imu[2],
                        int32_t elapsed) {
    const int32_t kept = (uint32_t)elapsed < MEMORY ? MEMORY - elapsed : 0;
    const int64_t gps_step = follow(course->gps_change, course->gps, gps, kept);
    const int64_t imu_step = follow(course->imu_change, course->imu, imu, kept);
    /* A wrong heading turns each step, but only a spike lengthens one. */
    const bool spike = gps_step > 2 * imu_step + tc_wide(LEAST_SPIKE, LEAST_SPIKE);

    const int32_t *a = course->gps_change, *b = course->imu_change;
    const int64_t first = tc_wide(a[0], a[0]) + tc_wide(a[1], a[1]);
    const int64_t second = tc_wide(b[0], b[0]) + tc_wide(b[1], b[1]);
    const int64_t along = tc_wide(a[0], b[0]) + tc_wide(a[1], b[1]);
    const int64_t across = tc_wide(a[0], b[1]) - tc_wide(a[1], b[0]);
    const int64_t least = tc_wide(LEAST_CHANGE, LEAST_CHANGE);
    const bool alike_in_size =
        first > least && second > least && first < 4 * second && second < 4 * first;
    const bool beyond_45_degrees = along < across || along < -across;
    /* What a spike leaves in the sums takes some samples to fade. */
    const int32_t next = course->misses + 1;
    course->misses = spike ? -SAMPLES_TO_FADE
                           : tc_min(next, alike_in_size && beyond_45_degrees ? MOST_MISSES : 0);
    return course->misses == MOST_MISSES;
}
