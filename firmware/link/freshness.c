#include "link/freshness.h"

/* The protocol lets a new stream's first timestamp be a minute behind. */
#define NEW_STREAM_LAG_MAX (60U * TC_STAMPS_PER_SECOND)

void tc_freshness_restart(tc_freshness *freshness, uint64_t now) {
    freshness->now = freshness->floor = now;
    freshness->count = 0;
}

/* The stream's index, or `count` for a new one. */
static uint16_t find(const tc_freshness *freshness, uint32_t stream) {
    uint16_t index = 0;
    while (index < freshness->count && freshness->streams[index] != stream) {
        index++;
    }
    return index;
}

/* As in the protocol's own libraries, a known stream may lag: pymavlink's timestamp counts only
 * frames in a program that never reads. */
static bool is_fresh_at(const tc_freshness *freshness, uint16_t index, uint64_t stamp) {
    return index < freshness->count
               ? stamp > freshness->stamps[index]
               : stamp > freshness->floor && stamp + NEW_STREAM_LAG_MAX >= freshness->now;
}

bool tc_is_fresh(const tc_freshness *freshness, uint32_t stream, uint64_t stamp) {
    return is_fresh_at(freshness, find(freshness, stream), stamp);
}

/* Frees an index. The floor rises, so that the evicted stream's old frames stay stale. */
static uint16_t evict_least_recent(tc_freshness *freshness) {
    uint16_t oldest = 0;
    uint32_t longest = 0;
    for (uint16_t index = 0; index < freshness->count; index++) {
        const uint32_t silence = freshness->accepted - freshness->used_at[index];
        if (silence > longest) {
            longest = silence;
            oldest = index;
        }
    }
    if (freshness->stamps[oldest] > freshness->floor) {
        freshness->floor = freshness->stamps[oldest];
    }
    return oldest;
}

bool tc_freshness_accept(tc_freshness *freshness, uint32_t stream, uint64_t stamp) {
    uint16_t index = find(freshness, stream);
    if (!is_fresh_at(freshness, index, stamp)) {
        return false;
    }
    if (index == TC_SIGNED_STREAMS) {
        index = evict_least_recent(freshness);
    } else if (index == freshness->count) {
        freshness->count++;
    }
    freshness->streams[index] = stream;
    freshness->stamps[index] = stamp;
    freshness->used_at[index] = ++freshness->accepted;
    freshness->now = stamp > freshness->now ? stamp : freshness->now;
    return true;
}
