#include "link/link.h"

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

static bool is_streaming(const tc_trace *trace) {
    return trace->channel != NULL && !trace->awaits_restart;
}

bool tc_trace_is_on(const tc_link *link) {
    return is_streaming(&link->trace) || (link->history != NULL && link->history->wanted);
}

/* A link that cannot keep up never catches up, so a full queue ends the stream. */
static void send(tc_link *link, tc_msg_tercel_trace *message) {
    message->number = link->trace.number++;
    tc_trace_history *history = link->history;
    if (history != NULL) {
        history->kept[history->count++ % TC_TRACE_KEPT] = *message;
    }
    if (is_streaming(&link->trace) && !tc_send_tercel_trace(link->trace.channel, message)) {
        tc_trace_abort(link, "Trace stopped: the link is too slow");
    }
}

bool tc_trace_resend(const tc_request *request, int32_t number, int32_t count) {
    const tc_trace *trace = &request->link->trace;
    tc_trace_history *history = request->link->history;
    const uint32_t age = (uint16_t)(trace->number - (uint32_t)number);
    if (history == NULL || trace->channel != request->channel || age > TC_TRACE_KEPT || count < 1) {
        return false;
    }
    history->resend_from = history->count - age;
    history->resend_end = history->resend_from + (uint32_t)tc_min(count, (int32_t)age);
    return true;
}

/* One in each tick, and only in the room that the stream leaves. */
static void resend(tc_trace_history *history, tc_channel *channel) {
    if (history->count - history->resend_from > TC_TRACE_KEPT) {
        history->resend_from = history->resend_end;
    } else if (tc_channel_queued(channel) < TC_SEND_SIZE / 2) {
        tc_send_tercel_trace(channel, &history->kept[history->resend_from++ % TC_TRACE_KEPT]);
    }
}

/* A message that is being filled with words, each with its index. */
typedef struct {
    tc_msg_tercel_trace message;
    size_t used;
} pairs;

#define NO_PAIRS ((pairs){.message.kind = TC_TERCEL_TRACE_KIND_MORE})

TC_NOINLINE static void send_full(tc_link *link, pairs *list) {
    send(link, &list->message);
    *list = NO_PAIRS;
}

TC_INLINE void add_pair(tc_link *link, pairs *list, size_t index, int32_t word) {
    if (TC_UNLIKELY(list->used == sizeof list->message.changes / sizeof list->message.changes[0])) {
        send_full(link, list);
    }
    tc_octet *pair = list->message.changes + list->used;
    list->used += TC_TRACE_PAIR_SIZE;
    tc_put8(pair, (uint32_t)index + 1U);
    tc_put32(pair + 1, (uint32_t)word);
}

static void send_last(tc_link *link, pairs *list, uint32_t kind, uint32_t value) {
    list->message.kind = kind;
    list->message.value = value;
    send(link, &list->message);
}

/* Sends the input's words that differ from those that are known, which it updates. */
static void send_changes(tc_link *link, uint32_t check) {
    const int32_t *words = link->input->words;
    int32_t *known = link->trace.known;
    pairs list = NO_PAIRS;
    TC_UNROLL
    for (size_t index = 0; index < TC_INPUT_WORDS; index++) {
        if (TC_UNLIKELY(words[index] != known[index])) {
            known[index] = words[index];
            add_pair(link, &list, index, known[index]);
        }
    }
    send_last(link, &list, TC_TERCEL_TRACE_KIND_TICK, check);
}

void tc_trace_tick(tc_link *link) {
    if (!tc_trace_is_on(link)) {
        return;
    }
    /* The host cannot find out that a law ran out of time, so the input that it gets says so. The
     * bit is taken back below. */
    const tc_flight_output *output = &link->status->output.record;
    const int32_t hardware = link->input->record.hardware;
    if (output->handover == TC_HANDOVER_OVERRAN && output->law == TC_LAW_CASCADE) {
        link->input->record.hardware |= TC_HARDWARE_LAW_OVERRUN;
    }
    send_changes(link, tc_trace_output_check(link->status->output.words));
    link->input->record.hardware = hardware;
    tc_trace_history *history = link->history;
    if (history != NULL && history->resend_from != history->resend_end &&
        is_streaming(&link->trace)) {
        resend(history, link->trace.channel);
    }
}

void tc_trace_call(tc_link *link, uint32_t kind, uint32_t value, const int32_t *words,
                   size_t count) {
    if (tc_trace_is_on(link)) {
        pairs list = NO_PAIRS;
        for (size_t index = 0; index < count; index++) {
            if (words[index] != 0) {
                add_pair(link, &list, index, words[index]);
            }
        }
        send_last(link, &list, kind, value);
    }
}

/* FNV's prime, and a fold. It is one to one in each argument, so a change to any one word changes
 * the check. */
static uint32_t mix(uint32_t check, uint32_t word) {
    const uint32_t product = (check ^ word) * UINT32_C(0x01000193);
    return product ^ product >> 16;
}

uint32_t tc_trace_check(uint32_t check, const uint32_t words[], int count) {
    for (int index = 0; index < count; index++) {
        check = mix(check, words[index]);
    }
    return check;
}

uint32_t tc_trace_output_check(const int32_t words[TC_OUTPUT_WORDS]) {
    return tc_trace_check(1, (const uint32_t *)words, TC_OUTPUT_WORDS);
}

uint32_t tc_trace_parameter_check(const uint32_t parameters[], int count) {
    return tc_trace_check(1, parameters, count);
}
