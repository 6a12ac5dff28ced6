#include "flight/modes/pilot.h"

#include "flight/modes/modes.h"

#include <stddef.h>

/* Indices into a frame. Parameters count channels from 1. */
enum { ROLL, PITCH, THROTTLE, YAW };
enum { FIRST_SWITCH_CHANNEL = 5 };

/* Pulse widths, in microseconds. */
enum {
    PULSE_LOW = 1000,
    PULSE_CENTRE = 1500,
    SWITCH_LOW = 1300,
    SWITCH_HIGH = 1700,
    MIN_PULSE = 800,
    MAX_PULSE = 2200
};

/* A gesture is the throttle shut and the yaw stick past this, for this long. */
enum { GESTURE_STICK = 850 };
#define GESTURE_TIME TC_MILLI(1000, TC_Q_TIME)

/* In a silence this long a transmitter may have been restarted, with its switches put back. */
#define SWITCH_TIMEOUT TC_MILLI(500, TC_Q_TIME)

static bool is_plausible(int32_t pulse) {
    return pulse >= MIN_PULSE && pulse <= MAX_PULSE;
}

void tc_pilot_store_frame(tc_pilot *pilot, const int32_t channels[TC_PILOT_CHANNELS],
                          const tc_limits *limits) {
    TC_UNROLL
    for (int index = 0; index < TC_PILOT_CHANNELS; index++) {
        pilot->channels[index] = channels[index];
    }
    pilot->new_frame = true;
    pilot->has_receiver = true;
    const bool kill = limits->kill_channel > 0 && channels[limits->kill_channel - 1] > SWITCH_HIGH;
    pilot->kill_frames = kill ? tc_min(pilot->kill_frames + 1, TC_KILL_FRAMES) : 0;
}

bool tc_pilot_offer_sticks(tc_pilot *pilot, const tc_sticks *sticks, bool from_receiver,
                           const tc_vehicle_state *state) {
    if (from_receiver != pilot->from_receiver) {
        const bool in_use = state->armed && tc_mode_uses_sticks(state->mode);
        const bool may_take_over = from_receiver || pilot->age > state->limits->sticks_timeout;
        if (in_use || !may_take_over) {
            return false;
        }
    }
    pilot->sticks = *sticks;
    pilot->from_receiver = from_receiver;
    pilot->age = 0;
    return true;
}

static int32_t centred_stick(int32_t pulse) {
    return tc_clip(2 * (pulse - PULSE_CENTRE), TC_FULL_STICK);
}

static int32_t mode_at(int32_t pulse) {
    if (pulse < SWITCH_LOW) {
        return TC_MODE_STABILIZED;
    }
    return pulse > SWITCH_HIGH ? TC_MODE_POSITION : TC_MODE_ALTITUDE;
}

/* A new position counts once two frames in a row agree on it. */
static void read_mode_switch(tc_pilot *pilot, int32_t pulse) {
    if (!is_plausible(pulse)) {
        return;
    }
    const int32_t mode = mode_at(pulse);
    if (mode == pilot->switch_reading && mode != pilot->switch_mode) {
        pilot->switch_mode = mode;
        pilot->switch_moved = true;
    }
    pilot->switch_reading = mode;
    pilot->switch_age = 0;
}

/* Likewise, but the first position that is seen is no move. */
static void read_tune_switch(tc_pilot *pilot, int32_t pulse) {
    if (!is_plausible(pulse)) {
        return;
    }
    const int32_t position = pulse > SWITCH_HIGH ? TC_SWITCH_TURNED_ON : TC_SWITCH_TURNED_OFF;
    if (position == pilot->tune_reading && position != pilot->tune_position) {
        pilot->tune_move = pilot->tune_position != 0 ? position : TC_SWITCH_UNMOVED;
        pilot->tune_position = position;
    }
    pilot->tune_reading = position;
    pilot->switch_age = 0;
}

static bool has_plausible_sticks(const int32_t channels[TC_PILOT_CHANNELS]) {
    return is_plausible(channels[ROLL]) && is_plausible(channels[PITCH]) &&
           is_plausible(channels[THROTTLE]) && is_plausible(channels[YAW]);
}

bool tc_pilot_decode_frame(tc_pilot *pilot, const tc_vehicle_state *state) {
    const int32_t *channels = pilot->channels;
    const bool switch_was_unknown = pilot->switch_mode == 0;
    const bool usable = pilot->new_frame && has_plausible_sticks(channels);
    pilot->new_frame = false;
    if (usable) {
        const tc_sticks sticks = {
            .forward = centred_stick(channels[PITCH]),
            .right = centred_stick(channels[ROLL]),
            .throttle = tc_clamp(channels[THROTTLE] - PULSE_LOW, 0, TC_FULL_STICK),
            .turn = centred_stick(channels[YAW]),
        };
        tc_pilot_offer_sticks(pilot, &sticks, true, state);
        if (state->limits->mode_channel != 0) {
            read_mode_switch(pilot, channels[state->limits->mode_channel - 1]);
        }
        if (state->limits->tune_channel != 0) {
            read_tune_switch(pilot, channels[state->limits->tune_channel - 1]);
        }
    }
    /* A transmitter that is turned on in flight, its throttle low, must not take the vehicle. */
    if (switch_was_unknown && state->armed) {
        pilot->switch_moved = false;
    }
    return usable;
}

void tc_pilot_update_timers(tc_pilot *pilot, const tc_limits *limits) {
    pilot->age = tc_count_up(pilot->age, limits);
    pilot->switch_age = tc_count_up(pilot->switch_age, limits);
    if (pilot->switch_age > SWITCH_TIMEOUT) {
        pilot->switch_mode = 0;
        pilot->switch_reading = pilot->tune_reading = pilot->tune_position = 0;
        pilot->switch_moved = false; /* A move that still waited would now ask for mode 0. */
    }

    const tc_sticks *sticks = &pilot->sticks;
    const bool held = pilot->from_receiver && pilot->age <= limits->sticks_timeout &&
                      sticks->throttle <= TC_LOW_THROTTLE && tc_abs(sticks->turn) > GESTURE_STICK;
    const int32_t time_before = pilot->gesture_time;
    pilot->gesture_time = held ? tc_count_up(time_before, limits) : 0;
    if (time_before < GESTURE_TIME && pilot->gesture_time >= GESTURE_TIME) {
        pilot->gesture = sticks->turn > 0 ? TC_GESTURE_ARM : TC_GESTURE_DISARM;
    }
}

tc_mode_request tc_pilot_take_request(tc_pilot *pilot, const tc_vehicle_state *state) {
    const int32_t gesture = pilot->gesture;
    pilot->gesture = TC_GESTURE_NONE;
    if (gesture == TC_GESTURE_ARM && !state->armed) {
        const int32_t mode = pilot->switch_mode != 0 ? pilot->switch_mode : TC_MODE_STABILIZED;
        return (tc_mode_request){.kind = TC_REQUEST_ARM_IN_MODE, .mode = mode};
    }
    if (gesture == TC_GESTURE_DISARM && state->phase == TC_PHASE_IDLE) {
        return tc_disarm_request(TC_EVENT_INFO, "Disarmed by the sticks");
    }
    if (pilot->switch_moved) {
        pilot->switch_moved = false;
        return (tc_mode_request){.kind = TC_REQUEST_SELECT_MODE, .mode = pilot->switch_mode};
    }
    return tc_no_request();
}

static bool is_stick_channel(int32_t channel) {
    return channel > 0 && channel < FIRST_SWITCH_CHANNEL;
}

const char *tc_pilot_switch_refusal(const tc_pilot *pilot, const tc_limits *limits) {
    const int32_t mode = limits->mode_channel, kill = limits->kill_channel,
                  tune = limits->tune_channel;
    if (is_stick_channel(mode) || is_stick_channel(kill) || is_stick_channel(tune) ||
        (kill > 0 && kill == mode) || (tune > 0 && (tune == mode || tune == kill))) {
        return "each RC switch needs a channel of 5 to 8";
    }
    if (!pilot->has_receiver || limits->kill_channel < 0) {
        return NULL;
    }
    if (limits->kill_channel == 0) {
        return "name a kill switch: RC_KILL_CHANNEL";
    }
    if (!is_plausible(pilot->channels[limits->kill_channel - 1])) {
        return "no pulse on RC_KILL_CHANNEL";
    }
    return tc_pilot_kill_switch_is_on(pilot) ? "the kill switch is on" : NULL;
}

int32_t tc_scale_stick(int32_t stick, int32_t dead_zone, int32_t full) {
    return (stick - tc_clip(stick, dead_zone)) * (full / (TC_FULL_STICK - dead_zone));
}
