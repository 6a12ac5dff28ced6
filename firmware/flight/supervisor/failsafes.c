/* The supervisor's transitions. */
#include "flight/modes/modes.h"

#include <stddef.h>

/* Sets of modes. */
enum {
    STABILIZED = 1 << TC_MODE_STABILIZED,
    ALTITUDE = 1 << TC_MODE_ALTITUDE,
    POSITION = 1 << TC_MODE_POSITION,
    OFFBOARD = 1 << TC_MODE_OFFBOARD,
    PILOTED = STABILIZED | ALTITUDE | POSITION,
    ON_TASK = 1 << TC_MODE_HOLD | 1 << TC_MODE_TAKEOFF | 1 << TC_MODE_MISSION | OFFBOARD,
    OUTBOUND = PILOTED | ON_TASK,
    STAYING_UP = OUTBOUND | 1 << TC_MODE_RETURN,
    AUTOMATIC = ON_TASK | 1 << TC_MODE_RETURN | 1 << TC_MODE_LAND,
    ANY = PILOTED | AUTOMATIC | 1 << TC_MODE_DESCEND
};

enum { STOP = -1 };

/* What a mode needs acts whenever the mode cannot be flown without it. The rest act once, so that
 * an operator can overrule them. */
#define ONCE                                                                                       \
    (~(int32_t)(TC_ALARM_HEIGHT_LOST | TC_ALARM_POSITION_LOST | TC_ALARM_STICKS_LOST |             \
                TC_ALARM_SETPOINTS_LOST | TC_ALARM_NO_HOME))

typedef struct {
    int32_t alarm, from, to;
    const char *text;
} transition;

/* The first row that applies is taken. A mode that cannot be flown gives way to its fallback, and
 * a vehicle that is idle on the ground disarms instead. */
static const transition transitions[] = {
    {TC_ALARM_IMU_LOST, ANY, STOP, "Failsafe: attitude lost, motors stopped"},
    {TC_ALARM_CRASHED, ANY, STOP, "Failsafe: crashed, motors stopped"},
    {TC_ALARM_IDLE, ANY, STOP, "No take-off within FS_IDLE_TIME"},
    {TC_ALARM_HEIGHT_LOST, ALTITUDE | POSITION, TC_MODE_STABILIZED, "Failsafe: height lost"},
    {TC_ALARM_HEIGHT_LOST, AUTOMATIC, TC_MODE_DESCEND, "Failsafe: height lost"},
    {TC_ALARM_POSITION_LOST, POSITION, TC_MODE_ALTITUDE, "Failsafe: position lost"},
    {TC_ALARM_POSITION_LOST, AUTOMATIC, TC_MODE_DESCEND, "Failsafe: position lost"},
    {TC_ALARM_IMU_FAULTY, STAYING_UP, TC_MODE_LAND, "Failsafe: IMU faulty, flying on the model"},
    {TC_ALARM_THRUST_SHORT, STAYING_UP, TC_MODE_LAND, "Failsafe: no thrust to spare"},
    {TC_ALARM_NO_LAW, STAYING_UP, TC_MODE_LAND, "Failsafe: cascade oscillates"},
    {TC_ALARM_BATTERY_EMPTY, STAYING_UP, TC_MODE_LAND, "Failsafe: battery empty"},
    {TC_ALARM_HARDWARE, STAYING_UP, TC_MODE_LAND, "Failsafe: hardware fault"},
    {TC_ALARM_LOOP_OVERRUN, STAYING_UP, TC_MODE_LAND, "Failsafe: the loop overruns"},
    {TC_ALARM_NO_CLIMB, STAYING_UP, TC_MODE_LAND, "Failsafe: the vehicle does not climb"},
    {TC_ALARM_STICKS_LOST, PILOTED, TC_MODE_RETURN, "Failsafe: sticks lost"},
    {TC_ALARM_SETPOINTS_LOST, OFFBOARD, TC_MODE_HOLD, "Failsafe: offboard setpoints lost"},
    {TC_ALARM_BATTERY_LOW, OUTBOUND, TC_MODE_RETURN, "Failsafe: battery low"},
    {TC_ALARM_FENCE, OUTBOUND, TC_MODE_RETURN, "Failsafe: outside the fence"},
    {TC_ALARM_LINK_LOST, ON_TASK, TC_MODE_RETURN, "Failsafe: link lost"},
};

static void take(tc_flight *flight, const transition *row, int32_t findings) {
    const uint16_t severity = row->alarm == TC_ALARM_IDLE ? TC_EVENT_INFO : TC_EVENT_CRITICAL;
    flight->supervisor.alarms |= row->alarm;
    if (row->to == STOP || flight->phase == TC_PHASE_IDLE) {
        tc_supervisor_stop(flight, severity, row->text);
        return;
    }
    tc_events_post(&flight->supervisor.events, severity, row->text);
    tc_mode_enter(flight, tc_mode_or_fallback(flight, row->to, findings), NULL);
}

bool tc_supervisor_judge(tc_flight *flight) {
    tc_supervisor *supervisor = &flight->supervisor;
    const int32_t findings = tc_supervisor_findings(flight);
    supervisor->alarms &= findings;
    if (!flight->armed) {
        return false;
    }
    const int32_t pending =
        findings & (tc_mode_needs(flight, flight->mode) | (ONCE & ~supervisor->alarms));
    const int32_t mode = TC_ONE(flight->mode);
    for (size_t i = 0; pending != 0 && i < sizeof transitions / sizeof transitions[0]; i++) {
        if ((transitions[i].alarm & pending) != 0 && (transitions[i].from & mode) != 0) {
            take(flight, &transitions[i], findings);
            return true;
        }
    }
    if (flight->mode == TC_MODE_DESCEND &&
        tc_mode_or_fallback(flight, TC_MODE_LAND, findings) == TC_MODE_LAND) {
        tc_mode_enter(flight, TC_MODE_LAND, NULL);
        return true;
    }
    return false;
}
