#include "link/link.h"

#define SECOND UINT32_C(1000000)
#define TOO_FAST "more than this link can carry"
#define LONGEST_INTERVAL (1800 * (int32_t)SECOND)

_Static_assert(TC_REPORT_COUNT <= 32, "`requested` has a bit for each report");

enum {
    NOT_FOUND = -1,
    SEARCH_COST = 20 * TC_REPORT_COUNT + 60,
    /* A channel may send at every third poll, and texts and parameters need some of those. */
    MESSAGES_PER_SECOND_MAX = 300,
    SIGNED_PER_SECOND_MAX = 100, /* as each signature takes two or three polls more */
    LINK_SHARE_PERCENT = 70,     /* of a channel's octets that streams may take */
    WINDOW_S = 16                /* over which load is counted, so that slow streams count too */
};

static int find(int32_t id) {
    for (int index = 0; index < TC_REPORT_COUNT; index++) {
        if (tc_reports[index].id == id) {
            return index;
        }
    }
    return NOT_FOUND;
}

static uint32_t microseconds_of(const tc_request *request) {
    return request->status->milliseconds * 1000U;
}

void tc_streams_init(tc_streams *streams) {
    for (int index = 0; index < TC_REPORT_COUNT; index++) {
        streams->intervals[index] = tc_reports[index].interval_ms * UINT32_C(1000);
    }
}

/* Returns the report that is due, taking them in turn, or else notes how long none will be. */
static int pick_due(tc_streams *streams, uint32_t now) {
    uint32_t idle_for = SECOND;
    int index = streams->next;
    for (int looked = 0; looked < TC_REPORT_COUNT; looked++) {
        const uint32_t interval = streams->intervals[index], wait = streams->due[index] - now;
        /* Times wrap, so a report that is overdue shows as a wait longer than its interval. */
        if (interval != 0U && (wait == 0U || wait > interval)) {
            /* A late report keeps its schedule. A very late one starts anew, or a burst would
             * follow. */
            const bool very_late = now - streams->due[index] >= interval + SECOND / 10U;
            streams->due[index] = (very_late ? now : streams->due[index]) + interval;
            return index;
        }
        if ((streams->requested >> index & 1U) != 0U) {
            return index;
        }
        idle_for = interval != 0U && wait < idle_for ? wait : idle_for;
        index = index + 1 < TC_REPORT_COUNT ? index + 1 : 0;
    }
    streams->idle_from = now;
    streams->idle_for = idle_for;
    return NOT_FOUND;
}

int32_t tc_streams_send(const tc_request *to) {
    tc_streams *streams = &to->peer->streams;
    const uint32_t now = microseconds_of(to);
    if (now - streams->idle_from < streams->idle_for) {
        return 0;
    }
    const int index = pick_due(streams, now);
    if (index == NOT_FOUND) {
        return SEARCH_COST;
    }
    streams->requested &= ~(UINT32_C(1) << index);
    streams->next = (uint16_t)((index + 1) % TC_REPORT_COUNT);
    tc_reports[index].send(to);
    return SEARCH_COST + tc_reports[index].cost;
}

bool tc_streams_request(const tc_request *request, int32_t id) {
    const int index = find(id);
    if (index != NOT_FOUND) {
        request->peer->streams.requested |= UINT32_C(1) << index;
        request->peer->streams.idle_for = 0;
    }
    return index != NOT_FOUND;
}

void tc_streams_broadcast(tc_link *link, int32_t id) {
    const int index = find(id);
    const uint32_t bit = index != NOT_FOUND ? UINT32_C(1) << index : 0U;
    for (tc_peer *peer = link->peers; peer < link->peers + TC_CHANNEL_COUNT; peer++) {
        peer->streams.requested |= bit;
        peer->streams.idle_for = 0;
    }
}

/* Whether the channel could carry its streams if the report `changed` had the new interval. */
static bool link_can_carry(const tc_request *request, int changed, uint32_t new_interval) {
    uint32_t messages = 0, octets = 0; /* in the window */
    for (int index = 0; index < TC_REPORT_COUNT; index++) {
        const uint32_t interval =
            index == changed ? new_interval : request->peer->streams.intervals[index];
        const uint32_t count = interval != 0U ? WINDOW_S * SECOND / interval : 0U;
        messages += count;
        octets +=
            count * (tc_reports[index].length + (uint32_t)tc_channel_overhead(request->channel));
    }
    const bool signs = request->channel->sender.signs;
    return messages / WINDOW_S <= (signs ? SIGNED_PER_SECOND_MAX : MESSAGES_PER_SECOND_MAX) &&
           octets / WINDOW_S <= request->channel->octets_per_second / 100U * LINK_SHARE_PERCENT;
}

const char *tc_streams_set(const tc_request *request, int32_t id, int32_t microseconds) {
    tc_streams *streams = &request->peer->streams;
    const int index = find(id);
    if (index == NOT_FOUND) {
        return "that message is not sent";
    }
    if (microseconds < -1 || microseconds > LONGEST_INTERVAL) {
        return "interval out of range";
    }
    if (id == TC_MSG_HEARTBEAT && (microseconds < 0 || microseconds > (int32_t)SECOND)) {
        return "heartbeats cannot slow down";
    }
    const uint32_t usual = tc_reports[index].interval_ms * UINT32_C(1000);
    const uint32_t interval = microseconds == 0 ? usual : (uint32_t)tc_max(microseconds, 0);
    const bool slower = streams->intervals[index] != 0U && interval >= streams->intervals[index];
    if (interval != 0U && !slower && !link_can_carry(request, index, interval)) {
        return TOO_FAST;
    }
    streams->intervals[index] = interval;
    streams->due[index] = microseconds_of(request);
    streams->idle_for = 0;
    return NULL;
}

int32_t tc_streams_interval(const tc_request *request, int32_t id) {
    const int index = find(id);
    if (index == NOT_FOUND) {
        return 0;
    }
    const uint32_t interval = request->peer->streams.intervals[index];
    return interval != 0U ? (int32_t)interval : -1;
}

bool tc_handle_stream_request(const tc_request *request) {
    tc_msg_request_data_stream m;
    tc_unpack_request_data_stream(&m, request->payload);
    if (!tc_addresses_us(request, m.target_system, m.target_component) || m.start_stop == 0U ||
        m.req_message_rate == 0U) {
        return true;
    }
    tc_streams *streams = &request->peer->streams;
    const tc_streams before = *streams;
    const uint32_t interval = SECOND / m.req_message_rate;
    for (int index = 0; index < TC_REPORT_COUNT; index++) {
        const uint32_t group = tc_reports[index].group;
        if (group != 0U &&
            (m.req_stream_id == group || m.req_stream_id == TC_MAV_DATA_STREAM_ALL) &&
            streams->intervals[index] > interval) {
            streams->intervals[index] = interval;
            streams->idle_for = 0;
        }
    }
    if (!link_can_carry(request, NOT_FOUND, 0)) {
        *streams = before;
        tc_explain(request, "Rate refused", TOO_FAST);
    }
    return true;
}
