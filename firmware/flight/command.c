/* Checks each command, and changes nothing unless it is accepted. */
#include "flight/modes/modes.h"

#include <stddef.h>

/* Accepts if there is no reason. */
static tc_verdict answer(tc_flight *flight, tc_verdict refusal, const char *reason) {
    if (reason == NULL) {
        return TC_VERDICT_OK;
    }
    flight->refusal = reason;
    return refusal;
}

static tc_verdict disarm(tc_flight *flight) {
    if (flight->phase > TC_PHASE_IDLE) {
        return answer(flight, TC_VERDICT_NOT_NOW, "in flight: land first, or force it");
    }
    tc_flight_disarm(flight);
    return TC_VERDICT_OK;
}

static tc_verdict change_mode(tc_flight *flight, int32_t mode) {
    if (mode <= TC_MODE_RIG || mode >= TC_MODE_DESCEND) {
        return answer(flight, TC_VERDICT_OUT_OF_RANGE, "that mode cannot be chosen");
    }
    return answer(flight, TC_VERDICT_NOT_NOW, tc_mode_request(flight, mode, NULL));
}

/* Home keeps its height unless the vehicle is given one that it could be sent to. */
static tc_verdict move_home(tc_flight *flight, const tc_order *order) {
    const char *objection =
        tc_estimate_invalid_reason(&flight->estimate, TC_VALID_POSITION | TC_VALID_HEIGHT);
    if (objection != NULL) {
        return answer(flight, TC_VERDICT_NOT_NOW, objection);
    }
    const bool placed = (order->given & TC_GIVEN_POSITION) != 0;
    const int32_t *place = placed ? order->position : flight->setpoint.position;
    const int32_t *level =
        (order->given & TC_GIVEN_HEIGHT) != 0 ? order->position : flight->home.position;
    tc_home_choose(&flight->home, (const int32_t[3]){place[0], place[1], level[2]});
    return TC_VERDICT_OK;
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

static tc_verdict do_item(tc_flight *flight, const tc_mission_item *item) {
    const char *objection = tc_order_unsupported(item, false);
    if (objection != NULL) {
        return answer(flight, TC_VERDICT_UNSUPPORTED, objection);
    }
    const tc_surroundings around = tc_guidance_surroundings(flight);
    tc_order order;
    objection = tc_order_read(&order, item);
    objection = objection != NULL ? objection : tc_itinerary_locate(flight, item, &order);
    objection = objection != NULL ? objection : tc_route_complete(&order, &around);
    if (objection != NULL) {
        return answer(flight, TC_VERDICT_OUT_OF_RANGE, objection);
    }
    if (order.action == TC_ACTION_HOME) {
        return move_home(flight, &order);
    }
    if (order.action == TC_ACTION_SPEED) {
        tc_route_start(&flight->guidance.route, &order, &around);
        return TC_VERDICT_OK;
    }
    return answer(flight, TC_VERDICT_NOT_NOW,
                  tc_mode_request(flight, mode_for(order.action), &order));
}

static tc_verdict take_offboard(tc_flight *flight, const tc_offboard *setpoint) {
    const char *objection = tc_offboard_unsupported(setpoint);
    if (objection != NULL) {
        return answer(flight, TC_VERDICT_UNSUPPORTED, objection);
    }
    const tc_surroundings around = tc_guidance_surroundings(flight);
    objection =
        tc_stream_take(&flight->guidance.stream, setpoint, flight->guidance.heading, &around);
    return answer(flight, TC_VERDICT_OUT_OF_RANGE, objection);
}

static tc_verdict take_sticks(tc_flight *flight, const tc_sticks *sticks) {
    if (tc_abs(sticks->forward) > TC_FULL_STICK || tc_abs(sticks->right) > TC_FULL_STICK ||
        tc_abs(sticks->turn) > TC_FULL_STICK || sticks->throttle < 0 ||
        sticks->throttle > TC_FULL_STICK) {
        return answer(flight, TC_VERDICT_OUT_OF_RANGE, "a stick is out of range");
    }
    const bool taken = tc_supervisor_take_sticks(flight, sticks, false);
    return answer(flight, TC_VERDICT_NOT_NOW, taken ? NULL : "the RC transmitter has the sticks");
}

/* A new mission never starts by itself. */
static tc_verdict after_upload(tc_flight *flight, bool replaced) {
    if (replaced && flight->mode == TC_MODE_MISSION) {
        tc_mode_enter(flight, TC_MODE_HOLD, NULL);
    }
    return TC_VERDICT_OK;
}

static tc_verdict begin_mission(tc_flight *flight, int32_t count) {
    if (count < 0 || count > TC_MISSION_CAPACITY) {
        return answer(flight, TC_VERDICT_NO_SPACE, "a mission holds at most 100 items");
    }
    return after_upload(flight, tc_mission_begin(&flight->mission, count));
}

static tc_verdict add_item(tc_flight *flight, int32_t index, const tc_mission_item *item) {
    tc_mission *mission = &flight->mission;
    if (index >= 0 && index == mission->received - 1) {
        return TC_VERDICT_OK;
    }
    if (index != mission->received || index >= mission->expected) {
        return answer(flight, TC_VERDICT_NOT_NOW, "that item was not expected");
    }
    const char *objection = tc_order_unsupported(item, true);
    if (objection != NULL) {
        return answer(flight, TC_VERDICT_UNSUPPORTED, objection);
    }
    tc_order order;
    objection = tc_order_read(&order, item);
    return objection != NULL ? answer(flight, TC_VERDICT_OUT_OF_RANGE, objection)
                             : after_upload(flight, tc_mission_append(mission, item));
}

static tc_verdict seek(tc_flight *flight, int32_t index) {
    if (index < 0 || index >= flight->mission.count) {
        return answer(flight, TC_VERDICT_OUT_OF_RANGE, "the mission has no such item");
    }
    tc_mission_seek(&flight->mission, index);
    if (flight->mode == TC_MODE_MISSION) {
        tc_mode_enter(flight, TC_MODE_MISSION, NULL);
    }
    return TC_VERDICT_OK;
}

static tc_verdict steer(tc_flight *flight, const tc_command *command) {
    if (flight->mode == TC_MODE_RIG) {
        return answer(flight, TC_VERDICT_NOT_NOW, "the rig is flying the vehicle");
    }
    switch (command->kind) {
    case TC_COMMAND_MODE:
        return change_mode(flight, command->option);
    case TC_COMMAND_ITEM:
        return do_item(flight, &command->with.item);
    case TC_COMMAND_OFFBOARD:
        return take_offboard(flight, &command->with.offboard);
    case TC_COMMAND_STICKS:
        return take_sticks(flight, &command->with.sticks);
    default:
        return answer(flight, TC_VERDICT_UNSUPPORTED, "that command is not supported");
    }
}

static tc_verdict dispatch(tc_flight *flight, const tc_command *command) {
    switch (command->kind) {
    case TC_COMMAND_ARM:
        return tc_flight_arm(flight);
    case TC_COMMAND_DISARM:
        return disarm(flight);
    case TC_COMMAND_KILL:
        tc_supervisor_stop(flight, TC_EVENT_CRITICAL, "Killed: motors stopped");
        return TC_VERDICT_OK;
    case TC_COMMAND_HEARTBEAT:
        return TC_VERDICT_OK;
    case TC_COMMAND_MISSION_BEGIN:
        return begin_mission(flight, command->option);
    case TC_COMMAND_MISSION_ITEM:
        return add_item(flight, command->option, &command->with.item);
    case TC_COMMAND_MISSION_SEEK:
        return seek(flight, command->option);
    default:
        return steer(flight, command);
    }
}

tc_verdict tc_flight_command(tc_flight *flight, const tc_command *command) {
    if (command->kind == TC_COMMAND_BEACON || command->kind == TC_COMMAND_SLOT) {
        tc_formation_hear(&flight->formation.member, command);
        return TC_VERDICT_OK; /* another vehicle is no sign of a ground station */
    }
    const tc_verdict verdict = dispatch(flight, command);
    if (verdict == TC_VERDICT_OK) {
        flight->supervisor.silence = 0;
    }
    return verdict;
}

bool tc_flight_next_event(tc_flight *flight, tc_event *event) {
    return tc_events_take(&flight->supervisor.events, event);
}
