/* The stages of the flight core that fly inside a host, in the order of flight/flight.c:
 *
 *   reference filter -> notches -> attitude law -> yaw filter, and the law monitor beside them */
#ifndef TC_PACKAGE_HOSTED_GUEST_H
#define TC_PACKAGE_HOSTED_GUEST_H

#include "flight/airframe.h"
#include "flight/notches.h"
#include "flight/reference_filter.h"
#include "flight/supervisor/law_monitor.h"
#include "laws/attitude.h"
#include "laws/yaw_filter.h"
#include "package/hosted/gyro_lead.h"
#include "package/hosted/hosted.h"

typedef struct {
    tc_attitude_input input;
    int32_t setpoint[4];      /* TC_Q_UNIT */
    int32_t setpoint_rate[3]; /* TC_Q_RATE */
    int32_t tilt_rates[2];    /* TC_Q_RATE: the setpoint's, from its changes */
    int32_t tilt_share;       /* TC_Q_SHARE: their filter's, or 0 if the host gives them */
    int32_t torque[3];        /* TC_Q_TORQUE: the law's latest command */
    int32_t law;
    tc_saturations saturations;
    tc_gyro_lead gyro_lead;
    tc_reference_filter reference_filter;
    tc_notches notches;
    tc_rotors rotors; /* none of which reports its speed */
    tc_attitude attitude;
    tc_yaw_filter yaw_filter;
    tc_law_monitor monitor;
    tc_law_monitor_settings monitor_settings;
    tc_limits limits;
    tc_airframe airframe;
    uint32_t parameters[TC_PARAMETER_COUNT];
    float unit[3];      /* the host's torque for one authority */
    float hover_thrust; /* the host's, when the settings were derived */
    float period;       /* s, likewise */
    float gyro_cutoff;  /* Hz, likewise */
} tc_guest;

/* Derives every setting. Returns NULL, or the name of the host's parameter that is unusable, or
 * what else is, in 26 characters. */
const char *tc_guest_configure(tc_guest *guest, const tercel_host *host, float period);

/* Takes in a tick's signals, and the torque that the mixer gave. False if one is unusable. */
bool tc_guest_sense(tc_guest *guest, const tercel_signals *signals, const float applied[3],
                    bool afresh);

/* Starts every stage on the moving vehicle, which the host's torque `trim` keeps in balance. */
void tc_guest_reset(tc_guest *guest, const float trim[3]);

/* Writes the torque in the host's units. Returns the law monitor's TC_HANDOVER_. */
int32_t tc_guest_step(tc_guest *guest, const float trim[3], float torque[3]);

#endif
