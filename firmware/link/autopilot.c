#include "link/autopilot.h"
#include "link/formation.h"
#include "link/parameters.h"
#include "link/piloting.h"
#include "link/reals.h"
#include "link/receive.h"

enum { REBOOT_DELAY_MS = 100, SAVE_WAIT_MS = 5000 };

void tc_autopilot_init(tc_autopilot *autopilot, const tc_identity *identity) {
    /* Cleared in place: assigning a literal could put a second autopilot on the stack. */
    unsigned char *cells = (unsigned char *)autopilot;
    for (size_t index = 0; index < sizeof *autopilot; index++) {
        cells[index] = 0;
    }
    autopilot->identity = *identity;
    tc_flight_init(&autopilot->flight);
    for (int index = 0; index < TC_CHANNEL_COUNT; index++) {
        tc_streams_init(&autopilot->peers[index].streams);
    }
}

/* Changes in the ticks that reset a law, which are the longest. */
static int32_t laws_in_force(const tc_flight *flight) {
    return flight->starting ? -1 : flight->attitude.state.law * 4 + flight->setpoint.kind;
}

void tc_autopilot_fly(tc_autopilot *autopilot) {
    tc_flight_input *input = &autopilot->input.record;
    if (autopilot->pose.fresh) {
        autopilot->pose.fresh = false;
        input->fresh |= TC_FRESH_MOCAP;
        tc_copy(input->mocap_position, autopilot->pose.position, 3);
        tc_copy(input->mocap_attitude, autopilot->pose.attitude, 4);
    }
    tc_flight *flight = &autopilot->flight;
    const int32_t before = laws_in_force(flight);
    tc_flight_tick(flight, input, &autopilot->output.record);
    autopilot->tick_was_long = laws_in_force(flight) != before;
    tc_trace_tick(autopilot);
    if (TC_UNLIKELY(autopilot->flight.formation.speaks)) {
        tc_formation_broadcast(autopilot);
    }
}

void tc_autopilot_tick(tc_autopilot *autopilot, const tc_flight_input *sensors) {
    tc_motor_test_tick(autopilot);
    if (autopilot->signing.keyed) {
        tc_signing_tick(autopilot);
    }
    if (autopilot->hil != TC_TERCEL_HIL_OFF) {
        autopilot->milliseconds += tc_hil_tick(autopilot);
        return;
    }
    autopilot->milliseconds++;
    autopilot->input.record = *sensors;
    if (!autopilot->flight.armed && tc_why_not_arm(autopilot) != NULL) {
        autopilot->input.record.hardware |= TC_HARDWARE_FAULT; /* or the sticks could arm it */
    }
    tc_autopilot_fly(autopilot);
}

const int32_t *tc_autopilot_motors(const tc_autopilot *autopilot) {
    const bool live = autopilot->flight.armed && autopilot->hil == TC_TERCEL_HIL_OFF;
    return live ? autopilot->output.record.motors : NULL;
}

static void take_system_id(tc_autopilot *autopilot) {
    const int32_t id = tc_real32_rounded(autopilot->flight.parameters[TC_MAV_SYS_ID]);
    for (int index = 0; index < TC_CHANNEL_COUNT; index++) {
        autopilot->channels[index].sender.system = (uint16_t)id;
        autopilot->channels[index].sender.component = TC_COMPONENT_AUTOPILOT;
    }
}

static void reboot_when_ready(tc_autopilot *autopilot) {
    const uint32_t waited = autopilot->milliseconds - autopilot->reboot_asked_at;
    if (waited >= (autopilot->unsaved ? SAVE_WAIT_MS : REBOOT_DELAY_MS)) {
        autopilot->reboot = autopilot->reboot_asked;
    }
}

/* Deriving settings takes every other poll, all to itself. Returns true if it took this one. */
static bool configure(tc_autopilot *autopilot) {
    if (autopilot->simulation.restart_is_due) {
        tc_hil_restart(autopilot);
        return true;
    }
    if (autopilot->trace.restart_is_due) {
        tc_trace_restart(autopilot);
        return true;
    }
    const int32_t steps = autopilot->flight.configured_steps;
    if (!autopilot->just_configured) {
        autopilot->configured = tc_flight_configure(&autopilot->flight);
    }
    autopilot->just_configured = steps != autopilot->flight.configured_steps;
    if (autopilot->just_configured) {
        tc_trace_call(autopilot, TC_TERCEL_TRACE_KIND_CONFIGURE, 0, NULL, 0);
    }
    return autopilot->just_configured;
}

/* Sends at most one message, and returns its cost. Most of the queue stays free for answers. */
static int32_t send(const tc_request *to) {
    if (tc_channel_queued(to->channel) > TC_SEND_SIZE / 4) {
        return 0;
    }
    if (tc_texts_send(&to->autopilot->texts, &to->peer->texts, to->channel)) {
        return TC_TEXT_COST;
    }
    int32_t cost = tc_upload_retry(to);
    cost = cost != 0 ? cost : tc_streams_send(to);
    return cost != 0 ? cost : tc_parameters_list_next(to);
}

static bool turn_to(tc_request *request, int offset) {
    tc_autopilot *autopilot = request->autopilot;
    const int index = (autopilot->turn + offset) % TC_CHANNEL_COUNT;
    request->channel = &autopilot->channels[index];
    request->peer = &autopilot->peers[index];
    return request->channel->octets_per_second != 0U;
}

static void send_and_sign(tc_request *to, tc_budget *budget) {
    if (turn_to(to, 0) && to->channel->held == 0U) {
        budget->left -= send(to);
        budget->untouched = budget->left == TC_POLL_BUDGET;
    }
    for (int offset = 0; offset < TC_CHANNEL_COUNT; offset++) {
        if (turn_to(to, offset) && to->channel->held != 0U) {
            tc_signing_sign(to, budget);
        }
    }
}

/* Channels take turns to go first, and so do sending and receiving when the budget is short, so
 * that a flood on one can starve nothing. */
static void serve_channels(tc_autopilot *autopilot) {
    tc_request request;
    request.autopilot = autopilot;
    tc_budget budget = {TC_POLL_BUDGET, true};
    if (!autopilot->receiving_is_owed) {
        send_and_sign(&request, &budget);
    }
    const bool sent = !budget.untouched;
    bool drained = true;
    for (int offset = 0; offset < TC_CHANNEL_COUNT; offset++) {
        if (turn_to(&request, offset) && tc_channel_unread(request.channel) != 0U) {
            drained = tc_receive(&request, &budget) && drained;
        }
    }
    autopilot->receiving_is_owed = sent && !drained;
    if (!autopilot->receiving_is_owed) {
        autopilot->turn = (uint16_t)((autopilot->turn + 1U) % TC_CHANNEL_COUNT);
    }
}

void tc_autopilot_poll(tc_autopilot *autopilot) {
    if (autopilot->channels[0].sender.system == 0U) {
        take_system_id(autopilot);
    }
    tc_receive_keep_up(autopilot);
    if (autopilot->reboot_asked != TC_REBOOT_NONE) {
        reboot_when_ready(autopilot);
    }
    if (autopilot->tick_was_long) {
        autopilot->tick_was_long = false;
    } else if (!tc_hil_answer(autopilot) && !configure(autopilot) && !tc_spread_news(autopilot)) {
        serve_channels(autopilot);
    }
}
