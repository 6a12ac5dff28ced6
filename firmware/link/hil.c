#include "link/link.h"

enum { TICK_LENGTH = 4 }; /* octets: each part begins with the tick's number */

void tc_hil_open(tc_link *link, tc_channel *channel) {
    tc_trace_stop(&link->trace);
    link->hil = (tc_hil){.channel = channel};
}

static void send_output(tc_link *link) {
    tc_channel *channel = link->hil.channel;
    for (int index = 0; index < TC_OUTPUT_PARTS; index++) {
        const tc_record_part part = tc_output_parts[index];
        const size_t length = TICK_LENGTH + 4U * part.words;
        tc_octet *payload = tc_channel_reserve(channel, length);
        if (payload != NULL) {
            const int32_t *words = link->status->output.words + part.first_word;
            tc_put32(payload, link->hil.tick);
            TC_UNROLL
            for (size_t word = 0; word < part.words; word++) {
                tc_put32(payload + TICK_LENGTH + 4U * word, (uint32_t)words[word]);
            }
            tc_channel_commit(channel, length, part.row);
        }
    }
}

/* MAVLink 2 drops a payload's trailing zeros, so the last word may be cut short or missing. */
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

/* A part out of order spoils its record. Returns true when this one completes it. */
static bool note_part(tc_hil *hil, uint32_t tick, unsigned index) {
    const bool follows = index == 0U || (tick == hil->arriving_tick && index == hil->arrived_parts);
    hil->arriving_tick = tick;
    hil->arrived_parts = follows ? (uint16_t)(index + 1U) : 0U;
    return hil->arrived_parts == TC_INPUT_PARTS;
}

/* In lockstep only the next tick is taken, and a repeat of the last gets its answer again. So no
 * loss, in either direction, can change an output. */
bool tc_handle_hil_input(const tc_request *request) {
    tc_link *link = request->link;
    tc_hil *hil = &link->hil;
    const bool lockstep = link->status->hil == TC_TERCEL_HIL_LOCKSTEP;
    if (request->channel != hil->channel ||
        (!lockstep && link->status->hil != TC_TERCEL_HIL_FREE)) {
        return true;
    }
    if (!link->status->configured) {
        return false;
    }
    const unsigned index = (unsigned)(request->frame.id - TC_MSG_TERCEL_INPUT);
    const uint32_t tick = tc_read32(request->payload, 0);
    /* The first tick is number 0, so before it the last counts as -1. */
    const int32_t ahead = tc_signed(hil->started ? tick - hil->tick : tick + 1U, 32);
    hil->answer_due = lockstep && hil->started && ahead == 0 && index == TC_INPUT_PARTS - 1;
    if (ahead == 1 || (ahead > 1 && !lockstep)) {
        const tc_record_part part = tc_input_parts[index];
        unpack(link->input->words + part.first_word, part.words, request->payload);
        if (note_part(hil, tick, index)) {
            hil->tick = tick;
            hil->started = hil->tick_due = true;
        }
    }
    return true;
}

bool tc_hil_answer(tc_link *link) {
    if (!link->hil.answer_due) {
        return false;
    }
    link->hil.answer_due = false;
    if (link->status->hil >= TC_TERCEL_HIL_STANDARD) {
        tc_simulator_answer(link);
    } else {
        send_output(link);
    }
    return true;
}
