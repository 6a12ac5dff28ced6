#include "link/modes.h"
#include "link/link.h"
#include "link/reals.h"
#include "link/submit.h"

#define PX4_MODE(main, sub) ((uint32_t)(main) << 16 | (uint32_t)(sub) << 24)
#define SUBJECT "Mode refused"

/* PX4's main modes, and the sub-modes of PX4_AUTO. */
enum { PX4_MANUAL = 1, PX4_ALTCTL, PX4_POSCTL, PX4_AUTO, PX4_OFFBOARD = 6, PX4_STABILIZED };
enum { PX4_TAKEOFF = 2, PX4_LOITER, PX4_MISSION, PX4_RTL, PX4_LAND, PX4_DESCEND = 20 };
enum { COPTER_ALT_HOLD = 2, COPTER_LOITER = 5, COPTER_RTL, COPTER_LAND = 9, COPTER_POSHOLD = 16 };
enum { NO_MODE = -1, NO_NUMBER = -1, NAME_LENGTH = 12 };
enum {
    PILOTED = TC_MAV_MODE_FLAG_MANUAL_INPUT_ENABLED | TC_MAV_MODE_FLAG_STABILIZE_ENABLED,
    GUIDED = TC_MAV_MODE_FLAG_GUIDED_ENABLED | TC_MAV_MODE_FLAG_STABILIZE_ENABLED,
    AUTOMATIC = GUIDED | TC_MAV_MODE_FLAG_AUTO_ENABLED
};

typedef struct {
    char name[NAME_LENGTH];
    uint32_t custom;    /* PX4's number, which heartbeats carry */
    int16_t arducopter; /* the number of the same mode there, if it is safe to enter by mistake */
    uint16_t standard;  /* its MAV_STANDARD_MODE, or 0 */
    uint16_t flags;     /* MAV_MODE_FLAG bits */
} mode_row;

static const mode_row rows[TC_MODE_COUNT] = {
    [TC_MODE_RIG] = {"Rig", 0, NO_NUMBER, 0, GUIDED},
    [TC_MODE_STABILIZED] = {"Stabilized", PX4_MODE(PX4_STABILIZED, 0), NO_NUMBER, 0, PILOTED},
    [TC_MODE_ALTITUDE] = {"Altitude", PX4_MODE(PX4_ALTCTL, 0), COPTER_ALT_HOLD,
                          TC_MAV_STANDARD_MODE_ALTITUDE_HOLD, PILOTED},
    [TC_MODE_POSITION] = {"Position", PX4_MODE(PX4_POSCTL, 0), COPTER_POSHOLD,
                          TC_MAV_STANDARD_MODE_POSITION_HOLD, PILOTED},
    [TC_MODE_HOLD] = {"Hold", PX4_MODE(PX4_AUTO, PX4_LOITER), COPTER_LOITER, 0, AUTOMATIC},
    [TC_MODE_TAKEOFF] = {"Takeoff", PX4_MODE(PX4_AUTO, PX4_TAKEOFF), NO_NUMBER,
                         TC_MAV_STANDARD_MODE_TAKEOFF, AUTOMATIC},
    [TC_MODE_LAND] = {"Land", PX4_MODE(PX4_AUTO, PX4_LAND), COPTER_LAND, TC_MAV_STANDARD_MODE_LAND,
                      AUTOMATIC},
    [TC_MODE_RETURN] = {"Return", PX4_MODE(PX4_AUTO, PX4_RTL), COPTER_RTL,
                        TC_MAV_STANDARD_MODE_SAFE_RECOVERY, AUTOMATIC},
    [TC_MODE_MISSION] = {"Mission", PX4_MODE(PX4_AUTO, PX4_MISSION), NO_NUMBER,
                         TC_MAV_STANDARD_MODE_MISSION, AUTOMATIC},
    [TC_MODE_OFFBOARD] = {"Offboard", PX4_MODE(PX4_OFFBOARD, 0), NO_NUMBER, 0, GUIDED},
    [TC_MODE_DESCEND] = {"Descend", PX4_MODE(PX4_AUTO, PX4_DESCEND), NO_NUMBER, 0, AUTOMATIC},
};

bool tc_claims_px4(const tc_flight *flight) {
    return tc_real32_rank(flight->parameters[TC_MAV_IDENTITY]) != 0;
}

uint32_t tc_custom_mode(int32_t mode) {
    return rows[mode].custom;
}

uint32_t tc_base_mode(const tc_link *link) {
    return (uint32_t)TC_MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | rows[link->flight->mode].flags |
           (link->flight->armed ? TC_MAV_MODE_FLAG_SAFETY_ARMED : 0U) |
           (link->status->hil != TC_TERCEL_HIL_OFF ? TC_MAV_MODE_FLAG_HIL_ENABLED : 0U);
}

static int enter(const tc_request *request, int32_t mode) {
    return mode == NO_MODE ? tc_deny(request, SUBJECT, "no such mode")
                           : tc_submit_simple(request, SUBJECT, TC_COMMAND_MODE, mode);
}

/* PX4's numbers are 65,536 and more, and ArduCopter's are small. On a multicopter, PX4's manual
 * mode is its stabilized one. */
static int32_t mode_numbered(uint32_t number) {
    const uint32_t wanted =
        number == PX4_MODE(PX4_MANUAL, 0) ? PX4_MODE(PX4_STABILIZED, 0) : number;
    for (int32_t mode = TC_MODE_RIG + 1; mode < TC_MODE_COUNT; mode++) {
        const mode_row *row = &rows[mode];
        if (wanted == row->custom ||
            (row->arducopter >= 0 && wanted == (uint32_t)row->arducopter)) {
            return mode;
        }
    }
    return NO_MODE;
}

bool tc_handle_set_mode(const tc_request *request) {
    tc_msg_set_mode message;
    tc_unpack_set_mode(&message, request->payload);
    if (tc_addresses_us(request, message.target_system, 0)) {
        const bool custom = (message.base_mode & TC_MAV_MODE_FLAG_CUSTOM_MODE_ENABLED) != 0U;
        enter(request, custom ? mode_numbered(message.custom_mode) : NO_MODE);
    }
    return true;
}

/* For a generic quadrotor MAVProxy sends ArduCopter's number, with no other flag and zeros after
 * it. PX4's clients send a main mode in the same place, but add a flag, a sub-mode or NaNs. A bare
 * number could come from either, so it counts only if its one meaning here is harmless: 6, which is
 * ArduCopter's return and PX4's offboard, does not. Nor does 6 with the flag for manual input,
 * which ArduPilot's heartbeats carry and PX4's offboard does not. */
static int enter_bare_number(const tc_request *request, int32_t number) {
    const int32_t mode = mode_numbered((uint32_t)number);
    if (mode == TC_MODE_RETURN) {
        return tc_deny(request, "Mode 6 is ambiguous", "send command 20 to return");
    }
    return mode == NO_MODE && number <= PX4_STABILIZED
               ? tc_deny(request, SUBJECT, "PX4 and ArduPilot differ on it")
               : enter(request, mode);
}

int tc_set_mode(const tc_request *request, const uint32_t params[4]) {
    int32_t flags, main, sub = 0;
    if (!tc_real32_to_whole(params[0], &flags) || !tc_real32_to_whole(params[1], &main) ||
        !(tc_real32_is_nan(params[2]) || tc_real32_to_whole(params[2], &sub)) || main < 0 ||
        sub < 0 || sub > 0xFF || (flags & TC_MAV_MODE_FLAG_CUSTOM_MODE_ENABLED) == 0) {
        return enter(request, NO_MODE);
    }
    if (main > 0xFF) {
        return enter(request, mode_numbered((uint32_t)main));
    }
    const int32_t state = TC_MAV_MODE_FLAG_SAFETY_ARMED | TC_MAV_MODE_FLAG_HIL_ENABLED;
    const bool unflagged =
        (flags & ~state) == TC_MAV_MODE_FLAG_CUSTOM_MODE_ENABLED ||
        (main == PX4_OFFBOARD && (flags & TC_MAV_MODE_FLAG_MANUAL_INPUT_ENABLED) != 0);
    const bool bare = unflagged && tc_real32_rank(params[2]) == 0 && !tc_real32_is_nan(params[3]);
    return bare && !tc_claims_px4(request->flight)
               ? enter_bare_number(request, main)
               : enter(request, mode_numbered(PX4_MODE(main, sub)));
}

int tc_set_standard_mode(const tc_request *request, const uint32_t params[4]) {
    int32_t standard, mode = TC_MODE_COUNT - 1;
    if (!tc_real32_to_whole(params[0], &standard) || standard == 0) {
        mode = NO_MODE;
    }
    while (mode != NO_MODE && rows[mode].standard != standard) {
        mode--;
    }
    return mode == NO_MODE ? tc_fail(request, SUBJECT, "no such mode") : enter(request, mode);
}

void tc_report_current_mode(const tc_request *to) {
    const mode_row *row = &rows[to->flight->mode];
    const tc_msg_current_mode message = {.custom_mode = row->custom,
                                         .standard_mode = row->standard};
    tc_send_current_mode(to->channel, &message);
}

/* Modes are listed from 1, and 0 asks for them all. */
int tc_request_modes(const tc_request *request, const uint32_t params[4]) {
    int32_t index = 0;
    if (!(tc_real32_is_nan(params[1]) || tc_real32_to_whole(params[1], &index)) || index < 0 ||
        index > TC_MODE_COUNT) {
        return tc_deny(request, "Modes", "no such index");
    }
    request->peer->unsent_modes |=
        (uint16_t)(index == 0 ? (1U << TC_MODE_COUNT) - 1U : 1U << (index - 1));
    tc_streams_request(request, TC_MSG_AVAILABLE_MODES);
    return TC_MAV_RESULT_ACCEPTED;
}

void tc_report_available_mode(const tc_request *to) {
    const uint32_t unsent = to->peer->unsent_modes;
    if (unsent == 0U) {
        return;
    }
    /* The lowest bit that is set. */
    const int mode = 31 - tc_leading_zeros(unsent & (0U - unsent));
    const bool selectable = mode != TC_MODE_RIG && mode != TC_MODE_DESCEND;
    tc_msg_available_modes message = {
        .number_modes = TC_MODE_COUNT,
        .mode_index = (uint32_t)mode + 1U,
        .standard_mode = rows[mode].standard,
        .custom_mode = rows[mode].custom,
        .properties = selectable ? 0U : TC_MAV_MODE_PROPERTY_NOT_USER_SELECTABLE,
    };
    for (int at = 0; at < NAME_LENGTH && rows[mode].standard == 0U; at++) {
        message.mode_name[at] = (tc_octet)rows[mode].name[at];
    }
    tc_send_available_modes(to->channel, &message);
    to->peer->unsent_modes = (uint16_t)(unsent & (unsent - 1U));
    if (to->peer->unsent_modes != 0U) {
        tc_streams_request(to, TC_MSG_AVAILABLE_MODES);
    }
}
