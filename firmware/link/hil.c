#include "link/autopilot.h"
#include "link/orders.h"

enum { USUAL_WAIT = 4, TICK_LENGTH = 4, HELD = TC_FRESH_IMU | TC_FRESH_SIMULATED };

static const char *why_not(const tc_autopilot *autopilot, int32_t mode, int32_t options,
                           int32_t layout) {
    if (autopilot->flight.armed && autopilot->hil == TC_TERCEL_HIL_OFF) {
        return tc_verdict_text(TC_VERDICT_ARMED);
    }
    if (mode == TC_TERCEL_HIL_OFF) {
        return "only a reboot leaves HIL";
    }
    if (mode < 0 || mode > TC_TERCEL_HIL_STANDARD_POSE) {
        return "no such mode";
    }
    if ((options & ~(TC_TERCEL_HIL_OPTION_DEFAULTS | TC_TERCEL_HIL_OPTION_RIG)) != 0) {
        return "no such option";
    }
    const bool differs = mode < TC_TERCEL_HIL_STANDARD && layout != TC_TERCEL_RECORD_LAYOUT;
    return differs ? "host and firmware differ; flash this version" : NULL;
}

int tc_hil_enter(const tc_request *request, int32_t mode, int32_t options, int32_t layout) {
    tc_autopilot *autopilot = request->autopilot;
    const char *reason = why_not(autopilot, mode, options, layout);
    if (mode == TC_TERCEL_HIL_FREE && request->channel->sender.signs) {
        reason = "signing is too slow; use USB with no key";
    }
    if (reason != NULL) {
        return tc_deny(request, "HIL refused", reason);
    }
    if (autopilot->unsaved) {
        tc_explain(request, "HIL refused", "parameters are still being saved");
        return TC_MAV_RESULT_TEMPORARILY_REJECTED;
    }
    tc_flight_disarm(&autopilot->flight);
    tc_trace_stop(&autopilot->trace);
    autopilot->hil = (int)mode;
    autopilot->terminated = false;
    autopilot->configured = false;
    autopilot->simulation = (tc_hil){
        .channel = request->channel,
        .restart_is_due = true,
        .options = options,
    };
    return TC_MAV_RESULT_ACCEPTED;
}

void tc_hil_restart(tc_autopilot *autopilot) {
    tc_flight *flight = &autopilot->flight;
    if ((autopilot->simulation.options & TC_TERCEL_HIL_OPTION_DEFAULTS) != 0) {
        tc_flight_init(flight);
    } else {
        tc_flight_restart(flight);
    }
    if ((autopilot->simulation.options & TC_TERCEL_HIL_OPTION_RIG) != 0) {
        tc_flight_enter_rig(flight);
    }
    autopilot->input.record = (tc_flight_input){0};
    autopilot->simulation.restart_is_due = false;
}

static void send_output(tc_autopilot *autopilot) {
    tc_channel *channel = autopilot->simulation.channel;
    for (int index = 0; index < TC_OUTPUT_PARTS; index++) {
        const tc_record_part part = tc_output_parts[index];
        const size_t length = TICK_LENGTH + 4U * part.words;
        tc_octet *payload = tc_channel_reserve(channel, length);
        if (payload != NULL) {
            const int32_t *words = autopilot->output.words + part.first_word;
            tc_put32(payload, autopilot->simulation.tick);
            TC_UNROLL
            for (size_t word = 0; word < part.words; word++) {
                tc_put32(payload + TICK_LENGTH + 4U * word, (uint32_t)words[word]);
            }
            tc_channel_commit(channel, length, part.row);
        }
    }
}

static void unpack(int32_t *words, size_t count, tc_payload payload) {
    const size_t whole = payload.length < TICK_LENGTH ? 0U : (payload.length - TICK_LENGTH) / 4U;
    size_t word = whole < count ? whole : count;
    TC_UNROLL
    for (size_t at = 0; at < word; at++) {
        words[at] = tc_signed(tc_get32(payload.octets + TICK_LENGTH + 4U * at), 32);
    }
    if (word < count) {
        words[word] = tc_signed(tc_read32(payload, TICK_LENGTH + 4U * word), 32);
    }
    while (++word < count) {
        words[word] = 0;
    }
}

/* Parts count only in their order. Returns true when the record is whole. */
static bool completes(tc_hil *hil, uint32_t tick, unsigned index) {
    const bool follows = index == 0U || (tick == hil->arriving_tick && index == hil->arrived_parts);
    hil->arriving_tick = tick;
    hil->arrived_parts = follows ? (uint16_t)(index + 1U) : 0U;
    return hil->arrived_parts == TC_INPUT_PARTS;
}

/* In lockstep only the next tick is taken, and a repeat of the last gets its answer again. So no
 * loss, in either direction, can change an output. */
bool tc_hil_take_input(const tc_request *request) {
    tc_autopilot *autopilot = request->autopilot;
    tc_hil *hil = &autopilot->simulation;
    const bool lockstep = autopilot->hil == TC_TERCEL_HIL_LOCKSTEP;
    if (request->channel != hil->channel || (!lockstep && autopilot->hil != TC_TERCEL_HIL_FREE)) {
        return true;
    }
    if (!autopilot->configured) {
        return false;
    }
    const unsigned index = (unsigned)(request->frame.id - TC_MSG_TERCEL_INPUT);
    const uint32_t tick = tc_read32(request->payload, 0);
    const int32_t ahead = tc_signed(hil->fed ? tick - hil->tick : tick + 1U, 32);
    hil->answer_due = lockstep && hil->fed && ahead == 0 && index == TC_INPUT_PARTS - 1;
    if (ahead == 1 || (ahead > 1 && !lockstep)) {
        const tc_record_part part = tc_input_parts[index];
        unpack(autopilot->input.words + part.first_word, part.words, request->payload);
        if (completes(hil, tick, index)) {
            hil->tick = tick;
            hil->fed = hil->tick_due = true;
        }
    }
    return true;
}

bool tc_hil_tick(tc_autopilot *autopilot) {
    tc_hil *hil = &autopilot->simulation;
    const bool running_free = autopilot->hil == TC_TERCEL_HIL_FREE && hil->fed;
    if (!hil->tick_due && !running_free) {
        hil->waited = (uint16_t)tc_min(hil->waited + 1, USUAL_WAIT + 1);
        return hil->waited > USUAL_WAIT || autopilot->hil != TC_TERCEL_HIL_LOCKSTEP;
    }
    tc_autopilot_fly(autopilot);
    autopilot->input.record.fresh &= running_free ? HELD : 0;
    hil->answer_due = hil->answer_due || hil->tick_due;
    hil->tick_due = false;
    hil->waited = 0;
    return true;
}

bool tc_hil_answer(tc_autopilot *autopilot) {
    if (!autopilot->simulation.answer_due) {
        return false;
    }
    autopilot->simulation.answer_due = false;
    if (autopilot->hil >= TC_TERCEL_HIL_STANDARD) {
        tc_simulator_answer(autopilot);
    } else {
        send_output(autopilot);
    }
    return true;
}
