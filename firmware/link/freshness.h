/* Tells new signed frames from replayed ones, by their timestamps. One record serves every port,
 * so a frame that was taken on one is stale on the others. */
#ifndef TC_LINK_FRESHNESS_H
#define TC_LINK_FRESHNESS_H

#include "math/fixed.h"

/* Timestamps count 10 us since 2015, in 48 bits. */
#define TC_STAMPS_PER_SECOND UINT64_C(100000)
#define TC_STAMP_MAX UINT64_C(0xFFFFFFFFFFFF)

enum { TC_SIGNED_STREAMS = 16 };

typedef struct {
    uint64_t now;   /* never behind a timestamp that was sent or taken */
    uint64_t floor; /* no stream that has been forgotten, here or by a reboot, went past this */
    uint64_t stamps[TC_SIGNED_STREAMS];
    uint32_t streams[TC_SIGNED_STREAMS]; /* system, component and link id */
    uint32_t used_at[TC_SIGNED_STREAMS]; /* `taken` at each one's last frame */
    uint32_t taken;
    uint16_t count;
} tc_freshness;

/* Forgets every stream. From then on only timestamps after `now` are fresh. */
void tc_freshness_restart(tc_freshness *freshness, uint64_t now);

bool tc_is_fresh(const tc_freshness *freshness, uint32_t stream, uint64_t stamp);

/* For a frame with a right signature: records it and returns true if it is fresh. */
bool tc_freshness_take(tc_freshness *freshness, uint32_t stream, uint64_t stamp);

#endif
