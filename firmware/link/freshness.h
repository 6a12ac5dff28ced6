/* Tells new signed frames from replayed ones, by their timestamps. One record serves every port,
 * so a frame that was accepted on one is stale on the others. */
#ifndef TC_LINK_FRESHNESS_H
#define TC_LINK_FRESHNESS_H

#include "math/fixed.h"

/* Timestamps count 10 us since 2015, in 48 bits. */
#define TC_STAMPS_PER_SECOND UINT64_C(100000)
#define TC_STAMP_MAX UINT64_C(0xFFFFFFFFFFFF)

enum { TC_SIGNED_STREAMS = 16 };

typedef struct {
    uint64_t now;   /* the signing clock; never behind a timestamp that was sent or accepted */
    uint64_t floor; /* no stream that has been forgotten, here or by a reboot, went past this */
    uint64_t stamps[TC_SIGNED_STREAMS];  /* each stream's latest timestamp */
    uint32_t streams[TC_SIGNED_STREAMS]; /* each one's system << 16 | component << 8 | link id */
    uint32_t used_at[TC_SIGNED_STREAMS]; /* `accepted` at its last frame, to find the stalest */
    uint32_t accepted;                   /* frames, on all streams */
    uint16_t count;                      /* of the streams in use */
} tc_freshness;

/* Forgets every stream. From then on only timestamps after `now` are fresh. */
void tc_freshness_restart(tc_freshness *freshness, uint64_t now);

bool tc_is_fresh(const tc_freshness *freshness, uint32_t stream, uint64_t stamp);

/* For a frame with a valid signature: records it and returns true if it is fresh. */
bool tc_freshness_accept(tc_freshness *freshness, uint32_t stream, uint64_t stamp);

#endif
