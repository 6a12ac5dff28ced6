#include "flight/modes/pilot.h"

#include <stddef.h>

enum { ROLL, PITCH, THROTTLE, YAW };
/* Pulses, in microseconds. */
enum { LOW = 1000, CENTRE = 1500, TOLERATED = 700, SWITCH_OFFSET = 200 };
enum { GESTURE_STICK = 850 };

#define GESTURE_TIME TC_CLOCK_MS(1000)
/* A transmitter may have been restarted in a silence this long, with its switches put back. */
#define SWITCH_MEMORY TC_CLOCK_MS(500)

bool tc_pilot_listens_to(const tc_pilot *pilot, bool receiver, bool in_use,
                         const tc_limits *limits) {
    return receiver == pilot->from_receiver ||
           (!in_use && (receiver || pilot->age > limits->sticks_time));
}

void tc_pilot_take(tc_pilot *pilot, const tc_sticks *sticks, bool receiver) {
    pilot->sticks = *sticks;
    pilot->from_receiver = receiver;
    pilot->age = 0;
}

static bool is_plausible(int32_t pulse) {
    return pulse >= CENTRE - TOLERATED && pulse <= CENTRE + TOLERATED;
}

static int32_t centred(int32_t pulse) {
    return tc_clip(2 * (pulse - CENTRE), TC_FULL_STICK);
}

static void take_mode_switch(tc_pilot *pilot, int32_t pulse) {
    int32_t mode = pulse < CENTRE - SWITCH_OFFSET ? TC_MODE_STABILIZED : TC_MODE_ALTITUDE;
    if (pulse > CENTRE + SWITCH_OFFSET) {
        mode = TC_MODE_POSITION;
    }
    if (!is_plausible(pulse)) {
        return;
    }
    if (mode == pilot->switch_last && mode != pilot->switch_mode) {
        pilot->switch_mode = mode;
        pilot->switch_moved = true;
    }
    pilot->switch_last = mode;
    pilot->switch_age = 0;
}

void tc_pilot_hear(tc_pilot *pilot, const int32_t channels[8], const tc_limits *limits) {
    TC_UNROLL
    for (int index = 0; index < 8; index++) {
        pilot->channels[index] = channels[index];
    }
    pilot->unread = pilot->has_receiver = true;
    const bool kill =
        limits->kill_channel > 0 && channels[limits->kill_channel - 1] > CENTRE + SWITCH_OFFSET;
    pilot->kill_frames = kill ? tc_min(pilot->kill_frames + 1, TC_KILL_FRAMES) : 0;
}

const char *tc_pilot_kill_objection(const tc_pilot *pilot, const tc_limits *limits) {
    if (!pilot->has_receiver || limits->kill_channel < 0) {
        return NULL;
    }
    if (limits->kill_channel == 0) {
        return "name a kill switch: RC_KILL_CHANNEL";
    }
    if (!is_plausible(pilot->channels[limits->kill_channel - 1])) {
        return "no pulse on RC_KILL_CHANNEL";
    }
    return tc_pilot_kills(pilot) ? "the kill switch is on" : NULL;
}

bool tc_pilot_decode(tc_pilot *pilot, tc_sticks *sticks, const tc_limits *limits) {
    const int32_t *channels = pilot->channels;
    if (!pilot->unread) {
        return false;
    }
    pilot->unread = false;
    if (!is_plausible(channels[ROLL]) || !is_plausible(channels[PITCH]) ||
        !is_plausible(channels[THROTTLE]) || !is_plausible(channels[YAW])) {
        return false;
    }
    *sticks = (tc_sticks){
        .forward = centred(channels[PITCH]),
        .right = centred(channels[ROLL]),
        .throttle = tc_clamp(channels[THROTTLE] - LOW, 0, TC_FULL_STICK),
        .turn = centred(channels[YAW]),
    };
    if (limits->mode_channel != 0) {
        take_mode_switch(pilot, channels[limits->mode_channel - 1]);
    }
    return true;
}

void tc_pilot_step(tc_pilot *pilot, const tc_limits *limits) {
    const tc_sticks *sticks = &pilot->sticks;
    const int32_t before = pilot->gesture_time;
    pilot->age = tc_older(pilot->age, limits);
    pilot->switch_age = tc_older(pilot->switch_age, limits);
    if (pilot->switch_age > SWITCH_MEMORY) {
        pilot->switch_mode = pilot->switch_last = 0;
    }
    const bool held = pilot->from_receiver && pilot->age <= limits->sticks_time &&
                      sticks->throttle <= TC_LOW_THROTTLE && tc_abs(sticks->turn) > GESTURE_STICK;
    pilot->gesture_time = held ? tc_older(before, limits) : 0;
    if (before < GESTURE_TIME && pilot->gesture_time >= GESTURE_TIME) {
        pilot->gesture = sticks->turn > 0 ? TC_GESTURE_ARM : TC_GESTURE_DISARM;
    }
}

int32_t tc_stick_share(int32_t stick, int32_t dead_zone, int32_t full) {
    return (stick - tc_clip(stick, dead_zone)) * (full / (TC_FULL_STICK - dead_zone));
}
