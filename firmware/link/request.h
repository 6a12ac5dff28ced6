/* What the services share: a received message, and the ways to answer it. */
#ifndef TC_LINK_REQUEST_H
#define TC_LINK_REQUEST_H

#include "tables/mavlink.h"

typedef struct tc_autopilot tc_autopilot;
typedef struct tc_peer tc_peer;

enum { TC_COMPONENT_AUTOPILOT = 1 };

/* One end of a conversation. `frame` and `payload` are set only while a message is handled. */
typedef struct {
    tc_autopilot *autopilot;
    tc_channel *channel;
    tc_peer *peer;
    tc_frame frame;
    tc_payload payload;
} tc_request;

/* Whether a message's target is this autopilot. 0 stands for everyone. */
TC_INLINE bool tc_addresses_us(const tc_request *request, uint32_t system, uint32_t component) {
    return (system == 0U || system == request->channel->sender.system) &&
           (component == 0U || component == TC_COMPONENT_AUTOPILOT);
}

TC_INLINE uint16_t tc_sender_of(const tc_request *request) {
    return (uint16_t)(request->frame.system << 8 | request->frame.component);
}

/* Queues the status text "subject: reason". Both must stay as they are for good. */
void tc_explain(const tc_request *request, const char *subject, const char *reason);

#endif
