#include "autopilot/hardware/imus.h"

#include "math/fixed.h"

enum {
    PROBATION_TICKS = 1000,
    /* Comparisons, of which there are 200 a second. */
    MIN_COMPARED = 20,
    MAX_COMPARED = 1024,
    MAX_DISAGREEMENTS = 100, /* longer than it takes to notice a wrong setting in the first */
    /* Changes of the other IMU, during which this one repeated itself. */
    FIRST_IS_STUCK = 4,
    SECOND_IS_STUCK = 100,
    /* One axis of the first gyro is stuck if it repeats so often while the second's differs. */
    AXIS_REPEATS = 20,
    AXIS_RESIDUAL = TC_MILLI(50, TC_Q_RATE), /* it differs by this and 1/16 of the rate */
    CLIPPED = TC_WHOLE(34, TC_Q_RATE),       /* just under every gyro's full scale */
    SMOOTHING = 16,                          /* comparisons */
    /* The most that one comparison counts for, once the offset is known. */
    RATE_STEP_LIMIT = TC_MILLI(30, TC_Q_RATE),
    FORCE_STEP_LIMIT = TC_MILLI(500, TC_Q_ACCELERATION),
    /* More than the datasheets allow between two healthy chips. */
    MAX_RATE_OFFSET = TC_WHOLE(1, TC_Q_RATE),
    MAX_FORCE_OFFSET = TC_WHOLE(4, TC_Q_ACCELERATION),
    MAX_RESIDUAL = TC_MILLI(150, TC_Q_RATE) /* at rest; a quarter of the rate is added to it */
};

void tc_imus_init(tc_imus *imus, const tc_imu_wiring *wiring) {
    *imus = (tc_imus){0};
    tc_sensor_init(&imus->first, &wiring->first);
    tc_sensor_init(&imus->gyro, &wiring->gyro);
    tc_sensor_init(&imus->accelerometer, &wiring->accelerometer);
    tc_sensor_init(&imus->unused, &wiring->unused);
}

static void store(int32_t kept[3], const int32_t reading[3], uint8_t *own_unchanged,
                  uint8_t *other_unchanged) {
    if (kept[0] != reading[0] || kept[1] != reading[1] || kept[2] != reading[2]) {
        kept[0] = reading[0];
        kept[1] = reading[1];
        kept[2] = reading[2];
        *own_unchanged = 0;
        if (*other_unchanged < UINT8_MAX) {
            (*other_unchanged)++;
        }
    }
}

static void store_first(tc_imu_pair *pair, const int32_t reading[3]) {
    store(pair->first, reading, &pair->first_unchanged, &pair->second_unchanged);
}

static void store_second(tc_imu_pair *pair, const int32_t reading[3]) {
    store(pair->second, reading, &pair->second_unchanged, &pair->first_unchanged);
}

static bool read_second_rates(tc_imus *imus) {
    tc_flight_input reading;
    const bool answered = tc_sensor_sample(&imus->gyro, &reading);
    if (answered) {
        store_second(&imus->rates, reading.gyro);
    }
    return answered;
}

static bool read_second_forces(tc_imus *imus) {
    tc_flight_input reading;
    const bool answered = tc_sensor_sample(&imus->accelerometer, &reading);
    if (answered) {
        store_second(&imus->forces, reading.accelerometer);
    }
    return answered;
}

static bool is_at_limit(const int32_t offset[3], int32_t limit) {
    return tc_abs(offset[0]) == limit || tc_abs(offset[1]) == limit || tc_abs(offset[2]) == limit;
}

/* A coarse accelerometer at rest does repeat itself, so only the second's gyro must change. */
static bool second_is_ready(const tc_imus *imus) {
    return imus->gyro.part.health == TC_HEALTH_WORKING &&
           imus->accelerometer.part.health == TC_HEALTH_WORKING && !imus->disagrees &&
           tc_min(imus->rates.compared, imus->forces.compared) >= MIN_COMPARED &&
           imus->rates.second_unchanged < SECOND_IS_STUCK;
}

static void use_second(const tc_imu_pair *pair, int32_t reading[3]) {
    for (int i = 0; i < 3; i++) {
        reading[i] = pair->second[i] + pair->offset[i];
    }
}

/* Halved, so that it cannot overflow. */
static int32_t half_residual(const tc_imu_pair *pair, int axis) {
    return pair->first[axis] / 2 - pair->second[axis] / 2 - pair->offset[axis] / 2;
}

/* Call it before the reading is stored, since it compares that with the last. */
static bool an_axis_is_stuck(tc_imus *imus, const int32_t gyro[3]) {
    const tc_imu_pair *rates = &imus->rates;
    bool stuck = false;
    for (int i = 0; i < 3; i++) {
        if (gyro[i] != rates->first[i] || tc_exceeds(gyro[i], CLIPPED) || !imus->first.has_backup) {
            imus->repeats[i] = 0;
        } else if (imus->repeats[i] == AXIS_REPEATS) {
            stuck = true;
        } else if (tc_exceeds(half_residual(rates, i), AXIS_RESIDUAL / 2 + tc_abs(gyro[i]) / 32)) {
            imus->repeats[i]++;
        }
    }
    return stuck;
}

void tc_imus_sample(tc_imus *imus, tc_flight_input *input) {
    const bool fresh = tc_sensor_sample(&imus->first, input);
    const bool axis_stuck = fresh && an_axis_is_stuck(imus, input->gyro);
    if (fresh) {
        store_first(&imus->rates, input->gyro);
        store_first(&imus->forces, input->accelerometer);
    }
    imus->first.has_backup = second_is_ready(imus);
    if (!imus->first.has_backup) {
        imus->probation = 0;
        return;
    }
    const int32_t unchanged = tc_max(imus->rates.first_unchanged, imus->forces.first_unchanged);
    if (axis_stuck || (fresh && unchanged >= FIRST_IS_STUCK)) {
        tc_sensor_restart(&imus->first);
    }
    if (imus->first.part.health != TC_HEALTH_WORKING) {
        imus->probation = PROBATION_TICKS;
    } else if (imus->probation > 0) {
        imus->probation--;
    }
    if ((imus->probation > 0 || !fresh) && read_second_rates(imus) && read_second_forces(imus)) {
        use_second(&imus->rates, input->gyro);
        use_second(&imus->forces, input->accelerometer);
        input->fresh |= TC_FRESH_IMU;
    }
}

void tc_imus_maintain_first(tc_imus *imus) {
    tc_sensor_maintain(&imus->first);
}

void tc_imus_maintain_second(tc_imus *imus) {
    tc_sensor_maintain(&imus->gyro);
    tc_sensor_maintain(&imus->accelerometer);
    if (imus->unused.mounting->chip != NULL) {
        tc_sensor_maintain(&imus->unused);
    }
}

/* Updates the running mean of one axis, and returns the residual. Once the offset is known, a
 * sample counts for no more than `step_limit`, so that a failing first IMU cannot spoil it. */
static int32_t update_offset(tc_imu_pair *pair, int axis, int32_t limit, int32_t step_limit) {
    const int32_t samples = pair->compared;
    int32_t *offset = &pair->offset[axis];
    const int32_t residual = 2 * tc_clip(half_residual(pair, axis), limit);
    const int32_t step = samples <= MIN_COMPARED ? residual : tc_clip(residual, step_limit);
    *offset = tc_clip(*offset + step / samples, limit);
    return residual;
}

static void count_comparison(tc_imu_pair *pair) {
    if (pair->compared < MAX_COMPARED) {
        pair->compared++;
    }
}

static bool first_is_healthy(const tc_imus *imus) {
    return imus->first.part.health == TC_HEALTH_WORKING && imus->first.part.failures == 0 &&
           imus->rates.first_unchanged <= 1 && imus->forces.first_unchanged <= 1;
}

void tc_imus_compare_forces(tc_imus *imus) {
    if (tc_imus_second_flies(imus) || !read_second_forces(imus) || !first_is_healthy(imus)) {
        return;
    }
    count_comparison(&imus->forces);
    for (int i = 0; i < 3; i++) {
        (void)update_offset(&imus->forces, i, MAX_FORCE_OFFSET, FORCE_STEP_LIMIT);
    }
}

/* Axes that are exchanged or reversed show as a residual of the order of the rate itself. */
void tc_imus_compare_rates(tc_imus *imus) {
    if (tc_imus_second_flies(imus) || !read_second_rates(imus) || !first_is_healthy(imus)) {
        return;
    }
    count_comparison(&imus->rates);
    int32_t rate = 0, residual = 0;
    for (int i = 0; i < 3; i++) {
        const int32_t latest = update_offset(&imus->rates, i, MAX_RATE_OFFSET, RATE_STEP_LIMIT);
        imus->residual[i] += (latest - imus->residual[i]) / SMOOTHING;
        imus->rate[i] += imus->rates.first[i] / SMOOTHING - imus->rate[i] / SMOOTHING;
        residual = tc_max(residual, tc_abs(imus->residual[i]));
        rate = tc_max(rate, tc_abs(imus->rate[i]));
    }
    if (residual > MAX_RESIDUAL + rate / 4 || is_at_limit(imus->rates.offset, MAX_RATE_OFFSET) ||
        is_at_limit(imus->forces.offset, MAX_FORCE_OFFSET)) {
        imus->disagrees |= ++imus->disagreements == MAX_DISAGREEMENTS;
    } else if (imus->disagreements > 0) {
        imus->disagreements--;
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
    const bool stuck = imus->rates.second_unchanged >= SECOND_IS_STUCK;
    return absent || stuck ? TC_HEALTH_MISSING : TC_HEALTH_STARTING;
}
