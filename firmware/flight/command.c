/* Checks each command, and changes nothing unless it is accepted. */
#include "flight/commander.h"
#include "flight/commission.h"

#include <stddef.h>

typedef struct {
    tc_verdict verdict;
    const char *refusal; /* the reason, unless the verdict is TC_VERDICT_OK */
} reply;

TC_INLINE reply accepted(void) {
    return (reply){TC_VERDICT_OK, NULL};
}

TC_INLINE reply refused(tc_verdict verdict, const char *refusal) {
    return (reply){verdict, refusal};
}

/* For a function that returns its reason to refuse, or NULL. */
TC_INLINE reply refused_if_any(tc_verdict verdict, const char *refusal) {
    return refusal != NULL ? refused(verdict, refusal) : accepted();
}

/* `command` is what the mode is to fly, or NULL for its default. */
static reply select_mode(tc_flight *flight, int32_t mode, const tc_nav_command *command,
                         const tc_vehicle_state *state) {
    const tc_mode_request request = {
        .kind = TC_REQUEST_SELECT_MODE, .mode = mode, .command = command};
    tc_pilot *pilot = &flight->guidance.pilot;
    const char *refusal =
        tc_lockout_covers(&pilot->lockout, mode)
            ? tc_lockout_answer(&pilot->lockout, &request, tc_pilot_is_steering(pilot, state))
            : tc_commander_apply(flight, &request, state);
    return refused_if_any(TC_VERDICT_NOT_NOW, refusal);
}

/* Without coordinates, home moves to the vehicle. Without an altitude, it keeps its own. */
static reply move_home(const tc_nav_command *command, const tc_vehicle_state *state,
                       tc_home *home) {
    const char *refusal =
        tc_estimate_invalid_reason(state->estimate, TC_VALID_POSITION | TC_VALID_HEIGHT);
    if (refusal != NULL) {
        return refused(TC_VERDICT_NOT_NOW, refusal);
    }
    const int32_t *horizontal =
        (command->given & TC_GIVEN_POSITION) != 0 ? command->position : state->setpoint->position;
    const int32_t *vertical =
        (command->given & TC_GIVEN_HEIGHT) != 0 ? command->position : home->position;
    tc_home_set(home, (const int32_t[3]){horizontal[0], horizontal[1], vertical[2]});
    return accepted();
}

static reply move_origin(tc_flight *flight, const tc_command *command) {
    const int32_t *coordinates = command->with.item.coordinates;
    const tc_location location = {coordinates[0], coordinates[1], command->option};
    if (flight->armed) {
        return refused(TC_VERDICT_NOT_NOW, tc_verdict_text(TC_VERDICT_ARMED));
    }
    const char *refusal = tc_estimator_move_origin(&flight->estimator, &location);
    if (refusal == NULL) {
        flight->estimate.valid &= flight->estimator.valid; /* Nothing may arm on the old frame. */
        flight->home.set_by_command = false;
    }
    return refused_if_any(TC_VERDICT_OUT_OF_RANGE, refusal);
}

static int32_t mode_for(int32_t action) {
    switch (action) {
    case TC_ACTION_TAKEOFF:
        return TC_MODE_TAKEOFF;
    case TC_ACTION_LAND:
        return TC_MODE_LAND;
    case TC_ACTION_RETURN:
        return TC_MODE_RETURN;
    default:
        return TC_MODE_HOLD;
    }
}

/* All three steps at once, where a mission would take a cycle for each. */
static reply prepare_item(const tc_mission_item *item, const tc_vehicle_state *state,
                          tc_nav_command *command) {
    const char *refusal = tc_item_unsupported(item, false);
    if (refusal != NULL) {
        return refused(TC_VERDICT_UNSUPPORTED, refusal);
    }
    refusal = tc_nav_command_decode(command, item);
    if (refusal == NULL) {
        refusal = tc_nav_command_locate(command, item, state);
    }
    if (refusal == NULL) {
        refusal = tc_navigator_complete(command, state);
    }
    return refused_if_any(TC_VERDICT_OUT_OF_RANGE, refusal);
}

static reply run_item(tc_flight *flight, const tc_mission_item *item,
                      const tc_vehicle_state *state) {
    tc_nav_command command;
    const reply prepared = prepare_item(item, state, &command);
    if (prepared.verdict != TC_VERDICT_OK) {
        return prepared;
    }
    switch (command.action) {
    case TC_ACTION_HOME:
        return move_home(&command, state, &flight->home);
    case TC_ACTION_SPEED:
        tc_navigator_start(&flight->guidance.navigator, &command, state);
        return accepted();
    default:
        return select_mode(flight, mode_for(command.action), &command, state);
    }
}

static reply take_offboard(const tc_offboard *setpoint, const tc_vehicle_state *state,
                           tc_guidance *guidance) {
    const char *refusal = tc_offboard_unsupported(setpoint);
    if (refusal != NULL) {
        return refused(TC_VERDICT_UNSUPPORTED, refusal);
    }
    refusal = tc_offboard_accept(&guidance->stream, setpoint, guidance->heading, state);
    return refused_if_any(TC_VERDICT_OUT_OF_RANGE, refusal);
}

/* Sticks that must give way to the transmitter's still show that the link is alive. */
static reply take_sticks(const tc_sticks *sticks, const tc_vehicle_state *state, tc_pilot *pilot,
                         int32_t *link_age) {
    if (tc_abs(sticks->forward) > TC_FULL_STICK || tc_abs(sticks->right) > TC_FULL_STICK ||
        tc_abs(sticks->turn) > TC_FULL_STICK || sticks->throttle < 0 ||
        sticks->throttle > TC_FULL_STICK) {
        return refused(TC_VERDICT_OUT_OF_RANGE, "a stick is out of range");
    }
    *link_age = 0;
    if (!tc_pilot_offer_sticks(pilot, sticks, false, state)) {
        return refused(TC_VERDICT_NOT_NOW, "the RC transmitter has the sticks");
    }
    return accepted();
}

static reply dispatch_to_guidance(tc_flight *flight, const tc_command *command) {
    if (flight->mode == TC_MODE_RIG) {
        return refused(TC_VERDICT_NOT_NOW, "the rig is flying the vehicle");
    }
    const tc_vehicle_state state = tc_commander_state(flight);
    switch (command->kind) {
    case TC_COMMAND_MODE:
        if (command->option <= TC_MODE_RIG || command->option >= TC_MODE_DESCEND) {
            return refused(TC_VERDICT_OUT_OF_RANGE, "that mode cannot be chosen");
        }
        return select_mode(flight, command->option, NULL, &state);
    case TC_COMMAND_ITEM:
        return run_item(flight, &command->with.item, &state);
    case TC_COMMAND_OFFBOARD:
        return take_offboard(&command->with.offboard, &state, &flight->guidance);
    case TC_COMMAND_STICKS:
        return take_sticks(&command->with.sticks, &state, &flight->guidance.pilot,
                           &flight->supervisor.link_age);
    default:
        return refused(TC_VERDICT_UNSUPPORTED, "that command is not supported");
    }
}

/* Each of the next three sets `changed` if it replaces the mission or moves within it. */
static reply begin_upload(const tc_command *command, tc_mission *mission, bool *changed) {
    const bool both = command->kind == TC_COMMAND_PLAN_BEGIN;
    const int32_t count = command->option,
                  fence_count = both ? command->with.fence_count : TC_KEEP_LIST;
    if ((count < 0 && fence_count < 0) || !tc_mission_has_room(mission, count, fence_count)) {
        return refused(TC_VERDICT_NO_SPACE, "mission and fence hold at most 100 items");
    }
    *changed = tc_mission_begin(mission, count, fence_count);
    return accepted();
}

static reply upload_item(int32_t index, const tc_mission_item *item, tc_mission *mission,
                         bool *changed) {
    if (index >= 0 && index == mission->received - 1) {
        return accepted(); /* The sender missed the answer, and has sent the item again. */
    }
    if (index != mission->received || index >= mission->expected) {
        return refused(TC_VERDICT_NOT_NOW, "that item was not expected");
    }
    const bool zone = index >= mission->new_count;
    const char *refusal = zone ? tc_zone_unsupported(item) : tc_item_unsupported(item, true);
    if (refusal != NULL) {
        return refused(TC_VERDICT_UNSUPPORTED, refusal);
    }
    tc_nav_command discarded;
    refusal = zone ? tc_zone_admit(mission, item) : tc_nav_command_decode(&discarded, item);
    if (refusal != NULL) {
        return refused(TC_VERDICT_OUT_OF_RANGE, refusal);
    }
    *changed = tc_mission_append(mission, item);
    return accepted();
}

static reply seek(int32_t index, tc_mission *mission, bool *changed) {
    if (index < 0 || index >= mission->count) {
        return refused(TC_VERDICT_OUT_OF_RANGE, "the mission has no such item");
    }
    tc_mission_seek(mission, index);
    *changed = true;
    return accepted();
}

/* A vehicle that is flying the mission follows a seek. It holds after an upload, because a new
 * mission must never start by itself. */
static reply dispatch_to_mission(tc_flight *flight, const tc_command *command) {
    const bool seeks = command->kind == TC_COMMAND_MISSION_SEEK;
    bool changed = false;
    reply answer;
    if (seeks) {
        answer = seek(command->option, &flight->mission, &changed);
    } else if (command->kind != TC_COMMAND_MISSION_ITEM) {
        answer = begin_upload(command, &flight->mission, &changed);
    } else {
        answer = upload_item(command->option, &command->with.item, &flight->mission, &changed);
    }
    if (changed && flight->mode == TC_MODE_MISSION) {
        const tc_mode_request request = {.kind = TC_REQUEST_START_MODE,
                                         .mode = seeks ? TC_MODE_MISSION : TC_MODE_HOLD};
        const tc_vehicle_state state = tc_commander_state(flight);
        tc_commander_apply(flight, &request, &state);
    }
    return answer;
}

static reply dispatch(tc_flight *flight, const tc_command *command) {
    switch (command->kind) {
    case TC_COMMAND_ARM: {
        const tc_verdict verdict = tc_flight_arm(flight);
        return verdict == TC_VERDICT_OK ? accepted() : refused(verdict, flight->refusal);
    }
    case TC_COMMAND_DISARM:
        if (flight->phase > TC_PHASE_IDLE) {
            return refused(TC_VERDICT_NOT_NOW, "in flight: land first, or force it");
        }
        tc_flight_disarm(flight);
        return accepted();
    case TC_COMMAND_KILL:
        tc_commander_kill(flight, "Killed: motors stopped");
        return accepted();
    case TC_COMMAND_HEARTBEAT:
        return accepted();
    case TC_COMMAND_COMMISSION:
        if (command->option < TC_COMMISSION_STOP || command->option > TC_COMMISSION_UNDO) {
            return refused(TC_VERDICT_OUT_OF_RANGE, "there is no such option");
        }
        return refused_if_any(TC_VERDICT_NOT_NOW, tc_commission_command(flight, command->option));
    case TC_COMMAND_ORIGIN:
        return move_origin(flight, command);
    case TC_COMMAND_MISSION_BEGIN:
    case TC_COMMAND_PLAN_BEGIN:
    case TC_COMMAND_MISSION_ITEM:
    case TC_COMMAND_MISSION_SEEK:
        return dispatch_to_mission(flight, command);
    default:
        return dispatch_to_guidance(flight, command);
    }
}

tc_verdict tc_flight_command(tc_flight *flight, const tc_command *command) {
    /* These come from another vehicle, so they are no sign of a link to the operator. */
    if (command->kind == TC_COMMAND_BEACON || command->kind == TC_COMMAND_SLOT) {
        tc_formation_receive(&flight->formation.member, command);
        return TC_VERDICT_OK;
    }
    const reply answer = dispatch(flight, command);
    if (answer.verdict == TC_VERDICT_OK) {
        flight->supervisor.link_age = 0;
    } else {
        flight->refusal = answer.refusal;
    }
    return answer.verdict;
}

bool tc_flight_next_event(tc_flight *flight, tc_event *event) {
    return tc_events_take(&flight->events, event);
}
