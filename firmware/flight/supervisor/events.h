/* What the operator should be told. When nobody reads them, the oldest are lost. */
#ifndef TC_FLIGHT_SUPERVISOR_EVENTS_H
#define TC_FLIGHT_SUPERVISOR_EVENTS_H

#include "math/fixed.h"

/* The numbers are MAVLink's MAV_SEVERITY. */
enum { TC_EVENT_CRITICAL = 2, TC_EVENT_WARNING = 4, TC_EVENT_INFO = 6 };
enum { TC_EVENT_CAPACITY = 8 };

typedef struct {
    uint16_t severity;
    const char *text; /* a literal of at most 50 characters */
} tc_event;

typedef struct {
    uint16_t first, count;
    tc_event ring[TC_EVENT_CAPACITY];
} tc_events;

void tc_events_post(tc_events *events, uint16_t severity, const char *text);

/* Takes the oldest. False if there is none. */
bool tc_events_take(tc_events *events, tc_event *event);

#endif
