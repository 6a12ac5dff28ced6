#include "flight/events.h"

static void drop_oldest(tc_events *events) {
    events->first = (uint16_t)((events->first + 1U) % TC_EVENT_CAPACITY);
    events->count--;
}

void tc_events_post(tc_events *events, uint16_t severity, const char *text) {
    if (events->count == TC_EVENT_CAPACITY) {
        drop_oldest(events);
    }
    events->ring[(events->first + events->count) % TC_EVENT_CAPACITY] = (tc_event){severity, text};
    events->count++;
}

bool tc_events_take(tc_events *events, tc_event *event) {
    if (events->count == 0U) {
        return false;
    }
    *event = events->ring[events->first];
    drop_oldest(events);
    return true;
}
