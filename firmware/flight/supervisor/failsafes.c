/* The failsafes: which condition, in which modes, leads to which mode. */
#include "flight/supervisor/supervisor.h"

#include <stddef.h>

/* Sets of modes. Those ON_TASK fly by themselves and are not yet on the way back or down. OUTBOUND
 * adds the piloted modes, and STAYING_UP is every mode that is not a landing. */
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

/* In place of a mode: stop the motors. */
enum { STOP = -1 };

/* The loss of something that a mode needs acts whenever that mode is flown. Every other condition
 * acts once, so that an operator can overrule it. */
#define ACTS_ONCE                                                                                  \
    (~(int32_t)(TC_ALARM_HEIGHT_LOST | TC_ALARM_POSITION_LOST | TC_ALARM_STICKS_LOST |             \
                TC_ALARM_SETPOINTS_LOST | TC_ALARM_NO_HOME))

/* With no kill switch, or a vehicle that cannot fly on, no program may undo the failsafe. */
#define LOCKS_OUT (TC_EMERGENCIES | TC_ALARM_RADIO_LOST)

typedef struct {
    int32_t alarm;    /* the TC_ALARM_ condition */
    int32_t from;     /* the set of modes in which it acts */
    int32_t to;       /* a TC_MODE_, or STOP */
    const char *text; /* what the operator is told */
} failsafe;

/* The first row that applies is taken. A mode that cannot be flown gives way to its fallback, and
 * a vehicle that is idle on the ground disarms instead. */
static const failsafe failsafes[] = {
    {TC_ALARM_IMU_LOST, ANY, STOP, "Failsafe: attitude lost, motors stopped"},
    {TC_ALARM_CRASHED, ANY, STOP, "Failsafe: crashed, motors stopped"},
    {TC_ALARM_IDLE, ANY, STOP, "No take-off within FS_IDLE_TIME"},
    {TC_ALARM_HEIGHT_LOST, ALTITUDE | POSITION, TC_MODE_STABILIZED, "Failsafe: height lost"},
    {TC_ALARM_HEIGHT_LOST, AUTOMATIC, TC_MODE_DESCEND, "Failsafe: height lost"},
    {TC_ALARM_POSITION_LOST, POSITION, TC_MODE_ALTITUDE, "Failsafe: position lost"},
    {TC_ALARM_POSITION_LOST, AUTOMATIC, TC_MODE_DESCEND, "Failsafe: position lost"},
    {TC_ALARM_IMU_FAULTY, STAYING_UP, TC_MODE_LAND, "Failsafe: IMU faulty, flying on the model"},
    {TC_ALARM_MOTOR_DEAD, STAYING_UP, TC_MODE_LAND, "Failsafe: a motor is dead"},
    {TC_ALARM_THRUST_SHORT, STAYING_UP, TC_MODE_LAND, "Failsafe: no thrust to spare"},
    {TC_ALARM_NO_LAW, STAYING_UP, TC_MODE_LAND, "Failsafe: cascade oscillates"},
    {TC_ALARM_BATTERY_EMPTY, STAYING_UP, TC_MODE_LAND, "Failsafe: battery empty"},
    {TC_ALARM_HARDWARE, STAYING_UP, TC_MODE_LAND, "Failsafe: hardware fault"},
    {TC_ALARM_LOOP_OVERRUN, STAYING_UP, TC_MODE_LAND, "Failsafe: the loop overruns"},
    {TC_ALARM_NO_CLIMB, STAYING_UP, TC_MODE_LAND, "Failsafe: the vehicle does not climb"},
    {TC_ALARM_STICKS_LOST, PILOTED, TC_MODE_RETURN, "Failsafe: sticks lost"},
    {TC_ALARM_RADIO_LOST, OUTBOUND, TC_MODE_RETURN, "Failsafe: radio lost"},
    {TC_ALARM_SETPOINTS_LOST, OFFBOARD, TC_MODE_HOLD, "Failsafe: offboard setpoints lost"},
    {TC_ALARM_BATTERY_LOW, OUTBOUND, TC_MODE_RETURN, "Failsafe: battery low"},
    {TC_ALARM_FENCE, OUTBOUND, TC_MODE_RETURN, "Failsafe: outside the fence"},
    {TC_ALARM_LINK_LOST, ON_TASK, TC_MODE_RETURN, "Failsafe: link lost"},
    /* The way home may lie across the zone, so the vehicle only stops. */
    {TC_ALARM_ZONE, OUTBOUND, TC_MODE_HOLD, "Failsafe: stopped by the uploaded fence"},
};

/* Unrolled, the first loop is a constant, so rows with nothing pending are passed in one test. */
TC_INLINE const failsafe *find_in_rows(size_t first, size_t end, int32_t pending, int32_t mode) {
    int32_t alarms = 0;
    TC_UNROLL_TABLE
    for (size_t i = first; i < end; i++) {
        alarms |= failsafes[i].alarm;
    }
    if ((alarms & pending) == 0) {
        return NULL;
    }
    TC_UNROLL_TABLE
    for (size_t i = first; i < end; i++) {
        if ((failsafes[i].alarm & pending) != 0 && (failsafes[i].from & (int32_t)1 << mode) != 0) {
            return &failsafes[i];
        }
    }
    return NULL;
}

/* The last third of the table starts returns, which take the longest. */
static const failsafe *find_failsafe(int32_t pending, int32_t mode) {
    enum { ROWS = sizeof failsafes / sizeof failsafes[0], SPLIT = ROWS - ROWS / 3 };
    const failsafe *row = find_in_rows(0, SPLIT, pending, mode);
    return row != NULL ? row : find_in_rows(SPLIT, ROWS, pending, mode);
}

tc_mode_request tc_supervisor_check_failsafes(tc_supervisor *supervisor,
                                              const tc_guidance *guidance,
                                              const tc_vehicle_state *state) {
    const int32_t conditions = tc_supervisor_conditions(supervisor, guidance, state);
    supervisor->alarms &= conditions;
    if (!state->armed) {
        return tc_no_request();
    }
    const bool direct = guidance->stream.direct;
    const int32_t may_act = tc_mode_needs(state->mode, direct) | (ACTS_ONCE & ~supervisor->alarms);
    const failsafe *row = find_failsafe(conditions & may_act, state->mode);
    if (row != NULL) {
        const uint16_t severity = row->alarm == TC_ALARM_IDLE ? TC_EVENT_INFO : TC_EVENT_CRITICAL;
        int32_t raised = row->alarm;
        if (row->alarm == TC_ALARM_STICKS_LOST) { /* One loss must not need overruling twice. */
            raised |= conditions & TC_ALARM_RADIO_LOST;
        }
        supervisor->alarms |= raised;
        if (row->to == STOP || state->phase == TC_PHASE_IDLE) {
            return tc_disarm_request(severity, row->text);
        }
        return (tc_mode_request){.kind = TC_REQUEST_START_MODE,
                                 .mode = tc_mode_or_fallback(row->to, conditions, direct),
                                 .severity = severity,
                                 .lockout =
                                     (raised & LOCKS_OUT) != 0 ? TC_LOCKOUT_BEGIN : TC_LOCKOUT_KEEP,
                                 .text = row->text};
    }
    /* Descend drifts with the wind, so it becomes a landing as soon as the position is back. */
    if (state->mode == TC_MODE_DESCEND && (tc_mode_needs(TC_MODE_LAND, direct) & conditions) == 0) {
        return (tc_mode_request){.kind = TC_REQUEST_START_MODE, .mode = TC_MODE_LAND};
    }
    return tc_no_request();
}
