/* Estimates the battery's charge from its voltage, and raises the battery alarms. */
#ifndef TC_FLIGHT_SUPERVISOR_BATTERY_MONITOR_H
#define TC_FLIGHT_SUPERVISOR_BATTERY_MONITOR_H

#include "flight/limits.h"

enum { TC_CHARGE_UNKNOWN = -1 };

typedef struct {
    bool measured;   /* a reading has come since power-up */
    int32_t reading; /* TC_Q_VOLTAGE: the latest */
    int32_t voltage; /* TC_Q_VOLTAGE: in flight, smoothed over 2 s to ignore bursts of thrust */
    int32_t percent; /* a straight line from BAT_EMPTY to 4.2 V a cell, or TC_CHARGE_UNKNOWN */
    int32_t alarms;  /* TC_ALARM_BATTERY_ bits; they stand until the vehicle disarms */
} tc_battery_monitor;

/* Stores a reading of the whole battery, in TC_Q_VOLTAGE. */
TC_INLINE void tc_battery_monitor_sample(tc_battery_monitor *battery, int32_t voltage) {
    battery->reading = tc_clamp(voltage, 0, TC_WHOLE(100, TC_Q_VOLTAGE));
    if (!battery->measured) {
        battery->voltage = battery->reading;
    }
    battery->measured = true;
}

/* Call once a cycle. */
void tc_battery_monitor_update(tc_battery_monitor *battery, bool armed, const tc_limits *limits);

/* Why the vehicle should not arm on this battery, or NULL. */
const char *tc_battery_monitor_refusal(const tc_battery_monitor *battery, const tc_limits *limits);

#endif
