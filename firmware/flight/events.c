#include "flight/events.h"

void tc_events_post(tc_events *events, uint16_t severity, const char *text) {
    events->ring[events->posted % TC_EVENT_CAPACITY] = (tc_event){severity, text};
    events->posted++;
}

bool tc_events_take(tc_events *events, tc_event *event) {
    if (events->taken == events->posted) {
        return false;
    }
    /* Older ones have been overwritten. */
    if (events->posted - events->taken > TC_EVENT_CAPACITY) {
        events->taken = events->posted - TC_EVENT_CAPACITY;
    }
    *event = events->ring[events->taken % TC_EVENT_CAPACITY];
    events->taken++;
    return true;
}
