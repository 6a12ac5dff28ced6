#include "link/link.h"

enum { PAIR_SIZE = 5 }; /* octets: a word's number, counted from 1, and its new value */

_Static_assert(TC_INPUT_WORDS < 256, "a word's number must fit an octet");

const char *tc_trace_start(const tc_request *request, int32_t layout) {
    tc_link *link = request->link;
    if (link->flight->armed) {
        return tc_verdict_text(TC_VERDICT_ARMED);
    }
    if (link->flight->mode == TC_MODE_RIG) {
        return "the rig keeps its own log";
    }
    if (layout != TC_TERCEL_RECORD_LAYOUT) {
        return "host and firmware differ; flash this version";
    }
    if (request->channel->octets_per_second / TC_TICKS_PER_SECOND < TC_TRACE_OCTETS_PER_TICK) {
        return "link too slow; use USB or 921600 baud";
    }
    if (request->channel->sender.signs) {
        return "signing is too slow; use USB with no key";
    }
    link->trace = (tc_trace){.channel = request->channel, .awaits_restart = true};
    link->actions.reconfigure = true;
    return NULL;
}

void tc_trace_stop(tc_trace *trace) {
    trace->channel = NULL;
    trace->awaits_restart = false;
}

void tc_trace_abort(tc_link *link, const char *text) {
    tc_trace_stop(&link->trace);
    tc_link_announce(link, TC_MAV_SEVERITY_WARNING, text);
}

void tc_trace_begin(tc_link *link) {
    link->trace.awaits_restart = false;
    const int32_t layout = TC_TERCEL_RECORD_LAYOUT;
    tc_trace_call(link, TC_TERCEL_TRACE_KIND_START,
                  tc_trace_parameter_check(link->flight->parameters, TC_PARAMETER_COUNT), &layout,
                  1);
}

static bool is_running(const tc_trace *trace) {
    return trace->channel != NULL && !trace->awaits_restart;
}

/* Nothing after a missing message can be replayed, so a full queue ends the trace. */
static bool send(tc_link *link, tc_msg_tercel_trace *message) {
    message->number = link->trace.number++;
    if (!tc_send_tercel_trace(link->trace.channel, message)) {
        tc_trace_abort(link, "Trace stopped: the link is too slow");
        return false;
    }
    return true;
}

/* Sends the words that differ from `known`, which it updates, or else from zero. */
static void send_changes(tc_link *link, uint32_t kind, uint32_t value, const int32_t *words,
                         int32_t *known, size_t count) {
    const tc_msg_tercel_trace empty = {.kind = TC_TERCEL_TRACE_KIND_MORE};
    tc_msg_tercel_trace message = empty;
    size_t used = 0;
    for (size_t index = 0; index < count; index++) {
        if (words[index] == (known != NULL ? known[index] : 0)) {
            continue;
        }
        if (used == sizeof message.changes / sizeof message.changes[0]) {
            if (!send(link, &message)) {
                return;
            }
            message = empty;
            used = 0;
        }
        tc_put8(message.changes + used, (uint32_t)index + 1U);
        tc_put32(message.changes + used + 1U, (uint32_t)words[index]);
        used += PAIR_SIZE;
        if (known != NULL) {
            known[index] = words[index];
        }
    }
    message.kind = kind;
    message.value = value;
    send(link, &message);
}

void tc_trace_tick(tc_link *link) {
    if (!is_running(&link->trace)) {
        return;
    }
    /* The host cannot find out that a law ran out of time, so the input that it gets says so. The
     * bit is taken back below. */
    const tc_flight_output *output = &link->status->output.record;
    const int32_t hardware = link->input->record.hardware;
    if (output->handover == TC_HANDOVER_OVERRAN && output->law == TC_LAW_CASCADE) {
        link->input->record.hardware |= TC_HARDWARE_LAW_OVERRUN;
    }
    send_changes(link, TC_TERCEL_TRACE_KIND_TICK, tc_trace_output_check(link->status->output.words),
                 link->input->words, link->trace.known, TC_INPUT_WORDS);
    link->input->record.hardware = hardware;
}

void tc_trace_call(tc_link *link, uint32_t kind, uint32_t value, const int32_t *words,
                   size_t count) {
    if (is_running(&link->trace)) {
        send_changes(link, kind, value, words, NULL, count);
    }
}

/* FNV's prime, and a fold. It is one to one in each argument, so a change to any one word changes
 * the check. */
static uint32_t mix(uint32_t check, uint32_t word) {
    const uint32_t product = (check ^ word) * UINT32_C(0x01000193);
    return product ^ product >> 16;
}

uint32_t tc_trace_output_check(const int32_t words[TC_OUTPUT_WORDS]) {
    uint32_t check = 1;
    for (int index = 0; index < TC_OUTPUT_WORDS; index++) {
        check = mix(check, (uint32_t)words[index]);
    }
    return check;
}

uint32_t tc_trace_parameter_check(const uint32_t parameters[], int count) {
    uint32_t check = 1;
    for (int index = 0; index < count; index++) {
        check = mix(check, parameters[index]);
    }
    return check;
}
