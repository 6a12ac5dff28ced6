#include "link/freshness.h"

#define NEW_STREAM_LAG_MAX (60U * TC_STAMPS_PER_SECOND)

void tc_freshness_restart(tc_freshness *freshness, uint64_t now) {
    freshness->now = freshness->floor = now;
    freshness->count = 0;
}

/* The stream's place, or `count` for a new one. */
static uint16_t find(const tc_freshness *freshness, uint32_t stream) {
    uint16_t place = 0;
    while (place < freshness->count && freshness->streams[place] != stream) {
        place++;
    }
    return place;
}

/* As in the protocol's own libraries, a known stream may lag: pymavlink's timestamp counts only
 * frames in a program that never reads. */
static bool is_fresh_at(const tc_freshness *freshness, uint16_t place, uint64_t stamp) {
    return place < freshness->count
               ? stamp > freshness->stamps[place]
               : stamp > freshness->floor && stamp + NEW_STREAM_LAG_MAX >= freshness->now;
}

bool tc_is_fresh(const tc_freshness *freshness, uint32_t stream, uint64_t stamp) {
    return is_fresh_at(freshness, find(freshness, stream), stamp);
}

static uint16_t forget_quietest(tc_freshness *freshness) {
    uint16_t quietest = 0;
    uint32_t longest = 0;
    for (uint16_t place = 0; place < freshness->count; place++) {
        const uint32_t silence = freshness->taken - freshness->used_at[place];
        if (silence > longest) {
            longest = silence;
            quietest = place;
        }
    }
    if (freshness->stamps[quietest] > freshness->floor) {
        freshness->floor = freshness->stamps[quietest];
    }
    return quietest;
}

bool tc_freshness_take(tc_freshness *freshness, uint32_t stream, uint64_t stamp) {
    uint16_t place = find(freshness, stream);
    if (!is_fresh_at(freshness, place, stamp)) {
        return false;
    }
    if (place == TC_SIGNED_STREAMS) {
        place = forget_quietest(freshness);
    } else if (place == freshness->count) {
        freshness->count++;
    }
    freshness->streams[place] = stream;
    freshness->stamps[place] = stamp;
    freshness->used_at[place] = ++freshness->taken;
    freshness->now = stamp > freshness->now ? stamp : freshness->now;
    return true;
}
