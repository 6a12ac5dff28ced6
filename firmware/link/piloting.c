#include "link/piloting.h"
#include "link/autopilot.h"
#include "link/modes.h"
#include "link/orders.h"
#include "link/reals.h"

enum { FORCE = 21196 };
enum { CHANGE_MODE = 1 }; /* of MAV_DO_REPOSITION_FLAGS */

const char *tc_why_halted(const tc_autopilot *autopilot) {
    if (autopilot->reboot_asked != TC_REBOOT_NONE) {
        return "rebooting";
    }
    return autopilot->terminated ? "the flight was terminated: reboot first" : NULL;
}

const char *tc_why_not_arm(const tc_autopilot *autopilot) {
    const bool own_clock =
        autopilot->hil == TC_TERCEL_HIL_OFF || autopilot->hil == TC_TERCEL_HIL_FREE;
    const char *halted = tc_why_halted(autopilot);
    if (halted != NULL) {
        return halted;
    }
    if (own_clock && autopilot->flight.parameters[TC_LOOP_RATE] !=
                         tc_real32_from_fixed(TC_TICKS_PER_SECOND, 0)) {
        return "LOOP_RATE must be 1000";
    }
    if (autopilot->hil >= TC_TERCEL_HIL_STANDARD &&
        !tc_simulator_runs_at(&autopilot->simulation.simulator,
                              autopilot->flight.parameters[TC_LOOP_RATE])) {
        return "HIL_SENSOR is not at LOOP_RATE";
    }
    return autopilot->hil == TC_TERCEL_HIL_OFF ? autopilot->fault : NULL;
}

/* No value forces arming past its checks. */
static int arm(const tc_request *request) {
    const tc_autopilot *autopilot = request->autopilot;
    if (autopilot->flight.armed) {
        return TC_MAV_RESULT_ACCEPTED;
    }
    if (!autopilot->configured) {
        return TC_ASK_AGAIN;
    }
    const char *reason = tc_why_not_arm(autopilot);
    return reason != NULL ? tc_fail(request, "Cannot arm", reason)
                          : tc_give_plain(request, "Cannot arm", TC_COMMAND_ARM, 0);
}

static bool read_switch(uint32_t real32, bool *on) {
    int32_t value;
    const bool whole = tc_real32_to_whole(real32, &value);
    *on = value == 1;
    return whole && (value == 0 || value == 1);
}

static int stop(const tc_request *request, bool kill) {
    request->autopilot->motor_test.milliseconds_left = 0;
    return tc_give_plain(request, "Cannot disarm", kill ? TC_COMMAND_KILL : TC_COMMAND_DISARM, 0);
}

/* Stations probe for it with 0, and expect FAILED. */
static int terminate(const tc_request *request, uint32_t real32) {
    int32_t level;
    if (!tc_real32_to_fixed(real32, 16, &level) || level < 0 || level > TC_ONE(16)) {
        return tc_deny(request, "Command refused", "param1 must be 0 or 1");
    }
    if (level <= TC_ONE(15)) {
        return TC_MAV_RESULT_FAILED;
    }
    request->autopilot->terminated = true;
    return stop(request, true);
}

/* Continuing never begins a flight, repeats a mission or takes the vehicle from a pilot. */
static int continue_mission(const tc_request *request) {
    const tc_flight *flight = &request->autopilot->flight;
    const bool paused = flight->mode == TC_MODE_HOLD && flight->phase == TC_PHASE_AIRBORNE &&
                        !flight->mission.finished;
    return paused || flight->mode == TC_MODE_MISSION
               ? tc_give_plain(request, "Cannot continue", TC_COMMAND_MODE, TC_MODE_MISSION)
               : tc_fail(request, "Cannot continue", "no mission is paused");
}

static int switch_command(const tc_request *request, const tc_asked *asked) {
    bool on;
    if (!read_switch(asked->values[0], &on)) {
        return tc_deny(request, "Command refused", "param1 must be 0 or 1");
    }
    if (asked->id == TC_MAV_CMD_COMPONENT_ARM_DISARM) {
        return on ? arm(request)
                  : stop(request, asked->values[1] == tc_real32_from_fixed(FORCE, 0));
    }
    return on ? continue_mission(request)
              : tc_give_plain(request, "Cannot pause", TC_COMMAND_MODE, TC_MODE_HOLD);
}

/* NaN, or -1, keeps the current item. */
static int seek(const tc_request *request, uint32_t real32) {
    int32_t item = -1;
    if (!tc_real32_is_nan(real32) && !tc_real32_to_whole(real32, &item)) {
        return tc_deny(request, "Item refused", "param1 must be its number");
    }
    return item == -1 ? TC_MAV_RESULT_ACCEPTED
                      : tc_give_plain(request, "Item refused", TC_COMMAND_MISSION_SEEK, item);
}

/* NaN reads as 0. */
static bool read_whole(uint32_t real32, int32_t *value) {
    *value = 0;
    return tc_real32_is_nan(real32) || tc_real32_to_whole(real32, value);
}

/* There are no jump counters, so a reset only takes back that the mission has finished. */
static int set_current_item(const tc_request *request, const tc_asked *asked) {
    const tc_mission *mission = &request->autopilot->flight.mission;
    int32_t reset;
    if (!read_whole(asked->values[1], &reset) || (reset != 0 && reset != 1)) {
        return tc_deny(request, "Item refused", "param2 must be 0 or 1");
    }
    int result = seek(request, asked->values[0]);
    if (result == TC_MAV_RESULT_ACCEPTED && reset == 1 && mission->finished) {
        result = tc_give_plain(request, "Item refused", TC_COMMAND_MISSION_SEEK, mission->current);
    }
    tc_streams_broadcast(request->autopilot, TC_MSG_MISSION_CURRENT);
    return result == TC_MAV_RESULT_ACCEPTED && mission->count > 0 ? result : TC_MAV_RESULT_FAILED;
}

/* A repeat while the mission flies must not send it back, and a refusal must not move it. */
static int start_mission(const tc_request *request, const tc_asked *asked) {
    const tc_flight *flight = &request->autopilot->flight;
    const int32_t before = flight->mission.current;
    int32_t last;
    if (!read_whole(asked->values[1], &last) || (last > 0 && last < flight->mission.count - 1)) {
        return tc_deny(request, "Mode refused", "a mission cannot end before its last item");
    }
    if (flight->armed && flight->mode == TC_MODE_MISSION && !flight->mission.finished) {
        return TC_MAV_RESULT_ACCEPTED;
    }
    int result = seek(request, asked->values[0]);
    if (result == TC_MAV_RESULT_ACCEPTED) {
        result = tc_give_plain(request, "Mode refused", TC_COMMAND_MODE, TC_MODE_MISSION);
    }
    if (result != TC_MAV_RESULT_ACCEPTED && flight->mission.current != before) {
        tc_give_plain(request, "Item refused", TC_COMMAND_MISSION_SEEK, before);
    }
    return result;
}

/* A COMMAND_LONG has no frame. Its heights are above the sea, but for the take-off of a generic
 * autopilot, which is above the ground. */
static int do_item(const tc_request *request, const tc_asked *asked) {
    int32_t coordinates[2] = {tc_signed(asked->place[0], 32), tc_signed(asked->place[1], 32)};
    uint32_t frame = asked->frame;
    if (frame == TC_NO_FRAME) {
        const bool relative = asked->id == TC_ACTION_TAKEOFF && !tc_claims_px4(request->autopilot);
        frame = relative ? TC_AXES_ABOVE_HOME : TC_AXES_GLOBAL;
        if (!tc_coordinate_from_real32(&coordinates[0], asked->place[0], false) ||
            !tc_coordinate_from_real32(&coordinates[1], asked->place[1], false)) {
            return tc_deny(request, "Command refused", "a coordinate is out of range");
        }
    }
    tc_command command = {.kind = TC_COMMAND_ITEM};
    command.with.item = tc_item_of(asked->id, frame, asked->values, coordinates, asked->place[2]);
    return tc_result_of(tc_give(request, "Command refused", &command));
}

/* Unless it asks to change the mode, it must not take the vehicle from a pilot or a failsafe. */
static int reposition(const tc_request *request, const tc_asked *asked) {
    int32_t flags;
    if (!read_whole(asked->values[1], &flags) || (flags & ~CHANGE_MODE) != 0) {
        return tc_deny(request, "Cannot reposition", "param2 must be 0 or 1");
    }
    if (flags == 0 && request->autopilot->flight.mode != TC_MODE_HOLD) {
        return tc_fail(request, "Cannot reposition", "hold first, or set param2 to 1");
    }
    return do_item(request, asked);
}

static int set_home(const tc_request *request, const tc_asked *asked) {
    int32_t here;
    return read_whole(asked->values[0], &here) && (here == 0 || here == 1)
               ? do_item(request, asked)
               : tc_deny(request, "Command refused", "param1 must be 0 or 1");
}

int tc_pilot_command(const tc_request *request, const tc_asked *asked) {
    switch (asked->id) {
    case TC_MAV_CMD_COMPONENT_ARM_DISARM:
    case TC_MAV_CMD_DO_PAUSE_CONTINUE:
        return switch_command(request, asked);
    case TC_MAV_CMD_DO_FLIGHTTERMINATION:
        return terminate(request, asked->values[0]);
    case TC_MAV_CMD_DO_SET_MODE:
        return tc_set_mode(request, asked->values);
    case TC_MAV_CMD_DO_SET_STANDARD_MODE:
        return tc_set_standard_mode(request, asked->values);
    case TC_MAV_CMD_MISSION_START:
        return start_mission(request, asked);
    case TC_MAV_CMD_DO_SET_MISSION_CURRENT:
        return set_current_item(request, asked);
    case TC_ACTION_TAKEOFF:
    case TC_ACTION_LAND:
    case TC_ACTION_RETURN:
    case TC_ACTION_SPEED:
        return do_item(request, asked);
    case TC_ACTION_REPOSITION:
        return reposition(request, asked);
    case TC_ACTION_HOME:
        return set_home(request, asked);
    default:
        return TC_MAV_RESULT_UNSUPPORTED;
    }
}
