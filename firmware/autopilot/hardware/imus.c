#include "autopilot/hardware/imus.h"

#include "math/fixed.h"

enum {
    PROBATION_TICKS = 1000,
    /* Comparisons, of which there are 200 a second. */
    FEWEST_COMPARED = 20,
    MOST_COMPARED = 1024,
    MOST_STRIKES = 100, /* longer than a wrong setting of the first goes unnoticed */
    /* Changes of the other IMU, during which this one repeated itself. */
    FIRST_IS_STUCK = 4,
    SECOND_IS_STUCK = 100,
    /* One axis of the first gyro is stuck if it repeats so often while the second's differs. */
    AXIS_REPEATS = 20,
    AXIS_MISFIT = TC_RATIO(5, 100, 25), /* rad/s */
    CLIPPED = 34 * TC_ONE(25),          /* rad/s: just under every gyro's full scale */
    SMOOTHING = 16,
    RATE_PULL = TC_RATIO(3, 100, 25), /* rad/s */
    FORCE_PULL = TC_ONE(21),          /* 0.5 m/s^2 */
    /* More than the datasheets allow two sound chips. */
    MOST_RATE_OFFSET = TC_ONE(25),      /* rad/s */
    MOST_FORCE_OFFSET = 4 * TC_ONE(22), /* m/s^2 */
    MOST_MISFIT = TC_RATIO(15, 100, 25) /* rad/s, at rest */
};

void tc_imus_init(tc_imus *imus, const tc_imu_wiring *wiring) {
    *imus = (tc_imus){0};
    tc_sensor_init(&imus->first, &wiring->first);
    tc_sensor_init(&imus->gyro, &wiring->gyro);
    tc_sensor_init(&imus->accelerometer, &wiring->accelerometer);
    tc_sensor_init(&imus->unused, &wiring->unused);
}

static void keep(int32_t kept[3], const int32_t reading[3], uint8_t *own_lag, uint8_t *other_lag) {
    if (kept[0] != reading[0] || kept[1] != reading[1] || kept[2] != reading[2]) {
        kept[0] = reading[0], kept[1] = reading[1], kept[2] = reading[2];
        *own_lag = 0;
        if (*other_lag < UINT8_MAX) {
            (*other_lag)++;
        }
    }
}

static void keep_first(tc_imu_twins *twins, const int32_t reading[3]) {
    keep(twins->first, reading, &twins->first_behind, &twins->second_behind);
}

static void keep_second(tc_imu_twins *twins, const int32_t reading[3]) {
    keep(twins->second, reading, &twins->second_behind, &twins->first_behind);
}

static bool read_second_rates(tc_imus *imus) {
    tc_flight_input reading;
    const bool answered = tc_sensor_sample(&imus->gyro, &reading);
    if (answered) {
        keep_second(&imus->rates, reading.gyro);
    }
    return answered;
}

static bool read_second_forces(tc_imus *imus) {
    tc_flight_input reading;
    const bool answered = tc_sensor_sample(&imus->accelerometer, &reading);
    if (answered) {
        keep_second(&imus->forces, reading.accelerometer);
    }
    return answered;
}

static bool is_far(const int32_t offset[3], int32_t most) {
    return tc_abs(offset[0]) == most || tc_abs(offset[1]) == most || tc_abs(offset[2]) == most;
}

/* A coarse accelerometer at rest does repeat itself, so only the second's gyro must change. */
static bool second_is_ready(const tc_imus *imus) {
    return imus->gyro.part.health == TC_HEALTH_WORKING &&
           imus->accelerometer.part.health == TC_HEALTH_WORKING && !imus->disagrees &&
           tc_min(imus->rates.compared, imus->forces.compared) >= FEWEST_COMPARED &&
           imus->rates.second_behind < SECOND_IS_STUCK;
}

static void stand_in(const tc_imu_twins *twins, int32_t reading[3]) {
    for (int i = 0; i < 3; i++) {
        reading[i] = twins->second[i] + twins->offset[i];
    }
}

/* Halved, so that it cannot overflow. */
static int32_t half_misfit(const tc_imu_twins *twins, int axis) {
    return twins->first[axis] / 2 - twins->second[axis] / 2 - twins->offset[axis] / 2;
}

/* Call before the reading is kept. */
static bool an_axis_is_stuck(tc_imus *imus, const int32_t gyro[3]) {
    const tc_imu_twins *rates = &imus->rates;
    bool stuck = false;
    for (int i = 0; i < 3; i++) {
        if (gyro[i] != rates->first[i] || tc_exceeds(gyro[i], CLIPPED) ||
            !imus->first.has_stand_in) {
            imus->repeats[i] = 0;
        } else if (imus->repeats[i] == AXIS_REPEATS) {
            stuck = true;
        } else if (tc_exceeds(half_misfit(rates, i), AXIS_MISFIT / 2 + tc_abs(gyro[i]) / 32)) {
            imus->repeats[i]++;
        }
    }
    return stuck;
}

void tc_imus_sample(tc_imus *imus, tc_flight_input *input) {
    const bool fresh = tc_sensor_sample(&imus->first, input);
    const bool axis_stuck = fresh && an_axis_is_stuck(imus, input->gyro);
    if (fresh) {
        keep_first(&imus->rates, input->gyro);
        keep_first(&imus->forces, input->accelerometer);
    }
    imus->first.has_stand_in = second_is_ready(imus);
    if (!imus->first.has_stand_in) {
        imus->probation = 0;
        return;
    }
    if (axis_stuck ||
        (fresh && tc_max(imus->rates.first_behind, imus->forces.first_behind) >= FIRST_IS_STUCK)) {
        tc_sensor_restart(&imus->first);
    }
    if (imus->first.part.health != TC_HEALTH_WORKING) {
        imus->probation = PROBATION_TICKS;
    } else if (imus->probation > 0) {
        imus->probation--;
    }
    if ((imus->probation > 0 || !fresh) && read_second_rates(imus) && read_second_forces(imus)) {
        stand_in(&imus->rates, input->gyro);
        stand_in(&imus->forces, input->accelerometer);
        input->fresh |= TC_FRESH_IMU;
    }
}

void tc_imus_tend(tc_imus *imus) {
    tc_sensor_tend(&imus->first);
}

void tc_imus_tend_second(tc_imus *imus) {
    tc_sensor_tend(&imus->gyro);
    tc_sensor_tend(&imus->accelerometer);
    if (imus->unused.mounting->chip != NULL) {
        tc_sensor_tend(&imus->unused);
    }
}

/* Moves the offset of one axis, and returns what it left over. Once the offset is known, a sample
 * pulls at it with no more than `pull`, so that a failing first IMU cannot spoil it. */
static int32_t learn(tc_imu_twins *twins, int axis, int32_t most, int32_t pull) {
    const int32_t samples = twins->compared;
    int32_t *offset = &twins->offset[axis];
    const int32_t misfit = 2 * tc_clip(half_misfit(twins, axis), most);
    const int32_t step = samples <= FEWEST_COMPARED ? misfit : tc_clip(misfit, pull);
    *offset = tc_clip(*offset + step / samples, most);
    return misfit;
}

static void count_comparison(tc_imu_twins *twins) {
    if (twins->compared < MOST_COMPARED) {
        twins->compared++;
    }
}

static bool first_is_sound(const tc_imus *imus) {
    return imus->first.part.health == TC_HEALTH_WORKING && imus->first.part.failures == 0 &&
           imus->rates.first_behind <= 1 && imus->forces.first_behind <= 1;
}

void tc_imus_compare_forces(tc_imus *imus) {
    if (tc_imus_second_flies(imus) || !read_second_forces(imus) || !first_is_sound(imus)) {
        return;
    }
    count_comparison(&imus->forces);
    for (int i = 0; i < 3; i++) {
        (void)learn(&imus->forces, i, MOST_FORCE_OFFSET, FORCE_PULL);
    }
}

/* Axes that are exchanged or reversed show as a misfit of the order of the rate itself. */
void tc_imus_compare_rates(tc_imus *imus) {
    if (tc_imus_second_flies(imus) || !read_second_rates(imus) || !first_is_sound(imus)) {
        return;
    }
    count_comparison(&imus->rates);
    int32_t rate = 0, misfit = 0;
    for (int i = 0; i < 3; i++) {
        const int32_t left = learn(&imus->rates, i, MOST_RATE_OFFSET, RATE_PULL);
        imus->misfit[i] += (left - imus->misfit[i]) / SMOOTHING;
        imus->rate[i] += imus->rates.first[i] / SMOOTHING - imus->rate[i] / SMOOTHING;
        misfit = tc_max(misfit, tc_abs(imus->misfit[i]));
        rate = tc_max(rate, tc_abs(imus->rate[i]));
    }
    if (misfit > MOST_MISFIT + rate / 4 || is_far(imus->rates.offset, MOST_RATE_OFFSET) ||
        is_far(imus->forces.offset, MOST_FORCE_OFFSET)) {
        imus->disagrees |= ++imus->strikes == MOST_STRIKES;
    } else if (imus->strikes > 0) {
        imus->strikes--;
    }
}

uint8_t tc_imus_second_health(const tc_imus *imus) {
    if (imus->disagrees) {
        return TC_HEALTH_UNKNOWN;
    }
    if (second_is_ready(imus)) {
        return TC_HEALTH_WORKING;
    }
    const bool absent = imus->gyro.part.health >= TC_HEALTH_MISSING ||
                        imus->accelerometer.part.health >= TC_HEALTH_MISSING;
    const bool stuck = imus->rates.second_behind >= SECOND_IS_STUCK;
    return absent || stuck ? TC_HEALTH_MISSING : TC_HEALTH_STARTING;
}
