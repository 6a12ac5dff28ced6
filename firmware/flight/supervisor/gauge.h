/* Judges the battery by its voltage. */
#ifndef TC_FLIGHT_SUPERVISOR_GAUGE_H
#define TC_FLIGHT_SUPERVISOR_GAUGE_H

#include "flight/modes/limits.h"

typedef struct {
    bool measured;
    int32_t reading; /* V Q20, the latest */
    int32_t voltage; /* V Q20; in flight smoothed over 2 s, so that a burst of thrust is no alarm */
    int32_t percent; /* a straight line from BAT_EMPTY to 4.2 V a cell; -1 if unknown */
    int32_t alarms;  /* TC_ALARM_BATTERY_ bits; they stand until the vehicle disarms */
} tc_gauge;

void tc_gauge_take(tc_gauge *battery, int32_t voltage);

/* One round. */
void tc_gauge_step(tc_gauge *battery, bool armed, const tc_limits *limits);

/* Why the vehicle should not arm on this battery, or NULL. */
const char *tc_gauge_objection(const tc_gauge *battery, const tc_limits *limits);

#endif
