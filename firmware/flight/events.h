/* A queue of status texts for the operator. When it is full, a new one replaces the oldest. */
#ifndef TC_FLIGHT_EVENTS_H
#define TC_FLIGHT_EVENTS_H

#include "math/fixed.h"

/* The numbers are MAVLink's MAV_SEVERITY. */
enum { TC_EVENT_CRITICAL = 2, TC_EVENT_WARNING = 4, TC_EVENT_INFO = 6 };
enum { TC_EVENT_CAPACITY = 8 };

typedef struct {
    uint16_t severity; /* a TC_EVENT_ */
    const char *text;  /* a literal of at most 50 characters, since only the pointer is kept */
} tc_event;

typedef struct {
    uint32_t posted, taken; /* counts since the start */
    tc_event ring[TC_EVENT_CAPACITY];
} tc_events;

void tc_events_post(tc_events *events, uint16_t severity, const char *text);

/* Takes the oldest event. Returns false if there is none. */
bool tc_events_take(tc_events *events, tc_event *event);

#endif
