#include "flight/modes/takeover.h"

#include "flight/modes/modes.h"

/* So that one bad frame takes nothing. */
enum { FRAMES = 2 };

/* A pilot who is flying when a failsafe or a command takes the vehicle must have time to notice.
 * A stick that is moved meanwhile takes over at the end, if it is still held. */
#define WAIT TC_MILLI(2000, TC_Q_TIME)

static bool is_allowed(const tc_vehicle_state *state) {
    return state->limits->takeover_stick != 0 && tc_is_airborne(state) &&
           !tc_mode_uses_sticks(state->mode) && (state->alarms & TC_EMERGENCIES) == 0;
}

/* The point between 0 and `rest` that is nearest to `stick`. */
static int32_t toward_centre(int32_t rest, int32_t stick) {
    return tc_clamp(stick, tc_min(rest, 0), tc_max(rest, 0));
}

void tc_takeover_watch(tc_takeover *takeover, const tc_sticks *sticks, bool unbroken,
                       const tc_vehicle_state *state) {
    const int32_t now[TC_STICKS] = {[TC_STICK_ROLL] = sticks->right,
                                    [TC_STICK_PITCH] = sticks->forward,
                                    [TC_STICK_YAW] = sticks->turn,
                                    [TC_STICK_THROTTLE] = tc_centred_throttle(sticks)};
    const bool watching = unbroken && is_allowed(state);
    bool moved = false;
    for (int stick = 0; stick < TC_STICKS; stick++) {
        const int32_t rest =
            watching ? toward_centre(takeover->rest[stick], now[stick]) : now[stick];
        takeover->rest[stick] = (int16_t)rest;
        moved = moved || tc_exceeds(now[stick] - rest, state->limits->takeover_stick);
    }
    takeover->frames = (int16_t)(moved ? tc_min(takeover->frames + 1, FRAMES) : 0);

    const int32_t parked = toward_centre(takeover->parked_throttle, now[TC_STICK_THROTTLE]);
    if (!tc_exceeds(parked, TC_THROTTLE_DEAD_ZONE) || !tc_is_airborne(state)) {
        takeover->parked_throttle = 0;
    }
}

void tc_takeover_update_timer(tc_takeover *takeover, const tc_vehicle_state *state) {
    const bool piloted = tc_is_airborne(state) && tc_mode_uses_sticks(state->mode);
    takeover->wait = piloted ? WAIT : tc_count_down(takeover->wait, state->limits);
}

bool tc_takeover_take(tc_takeover *takeover, const tc_vehicle_state *state) {
    if (takeover->frames < FRAMES) {
        return false;
    }
    takeover->frames = 0;
    return takeover->wait == 0 && is_allowed(state);
}

bool tc_takeover_park_throttle(tc_takeover *takeover, const tc_sticks *sticks,
                               const tc_limits *limits) {
    const int16_t rest = takeover->rest[TC_STICK_THROTTLE];
    const bool lying = tc_exceeds(rest, TC_THROTTLE_DEAD_ZONE) &&
                       !tc_exceeds(tc_centred_throttle(sticks) - rest, limits->takeover_stick);
    takeover->parked_throttle = (int16_t)(lying ? rest : 0);
    return lying;
}
