#include "flight/modes/ground.h"

#include "flight/airframe.h"

#define SPOOL_TIME TC_CLOCK_MS(500)
#define CONFIRM_TIME TC_CLOCK_MS(300)
#define NUMB_CONFIRM_TIME TC_CLOCK_MS(1000)
#define SLIDING TC_MILLIMETRES_A_SECOND(1000)
#define SHAKEN_TIME TC_CLOCK_MS(400)
#define STILL TC_MILLIMETRES_A_SECOND(250)
#define DESCENDING TC_MILLIMETRES_A_SECOND(300)
#define HELD_BACK TC_MILLIMETRES_A_SECOND(200)
#define MOVING TC_MILLIMETRES_A_SECOND(700)
#define RISEN TC_MILLIMETRES(500)
#define CALM_RATE TC_ONE(25)
#define SUPPORTED (TC_GRAVITY_Q22 / 20 * 17)
#define KNOCKED (TC_GRAVITY_Q22 / 4 * 5)
#define FALLING (TC_GRAVITY_Q22 / 10 * 7)

/* Thrusts, in multiples of the weight. */
#define LIGHT TC_RATIO(5, 10, 27)
#define TOO_LITTLE_TO_HOVER TC_RATIO(7, 10, 27)
#define MAY_HOVER TC_RATIO(8, 10, 27)
#define BELOW_HOVER TC_RATIO(95, 100, 27)
#define GENTLE TC_RATIO(115, 100, 27)
#define MUST_CLIMB TC_RATIO(13, 10, 27)

static bool knows_height(const tc_estimate *estimate) {
    return (estimate->valid & TC_VALID_HEIGHT) != 0U;
}

/* The model that stands in for the IMU feels no fall, which then takes GPS a moment to show. */
static bool is_numb(const tc_estimate *estimate) {
    return (estimate->faults & (TC_ESTIMATOR_FAULT_IMU_STALE | TC_ESTIMATOR_FAULT_IMU_STUCK)) != 0U;
}

static bool confirms(tc_ground *ground, bool test, const tc_limits *limits) {
    ground->time = test ? tc_older(ground->time, limits) : 0;
    return ground->time >= CONFIRM_TIME;
}

static int32_t touch(tc_ground *ground, int32_t thrust, const tc_estimate *estimate) {
    ground->thrust = thrust;
    ground->level = tc_clip(estimate->position[2], TC_WORLD_EDGE);
    ground->time = 0;
    return TC_PHASE_TOUCHING;
}

static bool is_flying(const tc_ground *ground, const tc_intent *intent,
                      const tc_estimate *estimate) {
    const bool falling = !ground->standing && ground->support < FALLING;
    if (falling || ground->thrust >= tc_min(MUST_CLIMB, intent->most)) {
        return true;
    }
    if (!knows_height(estimate)) {
        return intent->up && ground->thrust > MAY_HOVER;
    }
    const bool rising =
        estimate->velocity[2] < -STILL || estimate->position[2] < ground->level - RISEN;
    return (!ground->standing && tc_abs(estimate->velocity[2]) > MOVING) ||
           (intent->up && ground->thrust > LIGHT && rising);
}

/* Two weights a second, but twice that toward lift-off: a vehicle that is light on its feet slides
 * and tips, and must not linger. */
static int32_t ramp(int32_t thrust, bool up, const tc_limits *limits) {
    const int32_t step = limits->round_time * TC_ONE(12);
    if (!up) {
        return tc_max(thrust - step, 0);
    }
    return thrust + (thrust < LIGHT ? step : 2 * step);
}

static int32_t while_touching(tc_ground *ground, const tc_intent *intent,
                              const tc_estimate *estimate, const tc_limits *limits) {
    ground->thrust = intent->direct ? intent->thrust : ramp(ground->thrust, intent->up, limits);
    ground->standing = ground->standing && !intent->direct;
    if (is_flying(ground, intent, estimate)) {
        ground->standing = false;
        ground->time = 0;
        ground->shaken = intent->up ? 0 : SHAKEN_TIME;
        return TC_PHASE_AIRBORNE;
    }
    if (confirms(ground, !intent->up && ground->thrust <= TC_RESTING_THRUST, limits) &&
        (!is_numb(estimate) || ground->time >= NUMB_CONFIRM_TIME)) {
        ground->time = SPOOL_TIME;
        return TC_PHASE_IDLE;
    }
    return TC_PHASE_TOUCHING;
}

static bool has_stopped(const tc_ground *ground, const tc_intent *intent,
                        const tc_estimate *estimate) {
    const bool yielding = intent->direct
                              ? intent->thrust < TOO_LITTLE_TO_HOVER
                              : intent->sink > DESCENDING && intent->thrust < BELOW_HOVER;
    const bool travels =
        is_numb(estimate) && (estimate->valid & TC_VALID_POSITION) != 0U &&
        tc_max(tc_abs(estimate->velocity[0]), tc_abs(estimate->velocity[1])) > SLIDING;
    return yielding && !travels && ground->support > SUPPORTED &&
           tc_abs(estimate->rates[0]) < CALM_RATE && tc_abs(estimate->rates[1]) < CALM_RATE &&
           (!knows_height(estimate) || tc_abs(estimate->velocity[2]) < STILL);
}

/* Something other than the rotors is slowing a descent: sharply, or softly, as one foot does. */
static bool is_knocked(const tc_ground *ground, const tc_intent *intent,
                       const tc_estimate *estimate) {
    const int32_t sink = estimate->velocity[2];
    const bool sharply = ground->support > KNOCKED && intent->thrust < GENTLE;
    const bool softly = ground->support > SUPPORTED && intent->thrust < TOO_LITTLE_TO_HOVER &&
                        !intent->direct && sink < intent->sink - HELD_BACK;
    return sink > 0 && (sharply || softly);
}

/* After a knock there is little doubt, and a law that goes on fighting the ground may tip the
 * vehicle, so the test starts at once. */
static int32_t while_airborne(tc_ground *ground, const tc_intent *intent,
                              const tc_estimate *estimate, const tc_limits *limits) {
    ground->shaken = is_knocked(ground, intent, estimate)
                         ? SHAKEN_TIME
                         : tc_max(ground->shaken - limits->round_time, 0);
    const bool stopped = has_stopped(ground, intent, estimate);
    return confirms(ground, stopped, limits) || (stopped && ground->shaken > 0)
               ? touch(ground, intent->thrust, estimate)
               : TC_PHASE_AIRBORNE;
}

int32_t tc_ground_step(tc_ground *ground, int32_t phase, const tc_intent *intent,
                       const tc_estimate *estimate, const tc_limits *limits) {
    if (phase == TC_PHASE_IDLE) {
        ground->standing = true;
        ground->time = tc_older(ground->time, limits);
        return intent->up && ground->time >= SPOOL_TIME ? touch(ground, 0, estimate) : phase;
    }
    return phase == TC_PHASE_TOUCHING ? while_touching(ground, intent, estimate, limits)
                                      : while_airborne(ground, intent, estimate, limits);
}
