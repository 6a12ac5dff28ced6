/* Reports of the sensors, battery, receiver and outputs. link/reports.c names their messages. */
#ifndef TC_LINK_HEALTH_H
#define TC_LINK_HEALTH_H

#include "link/request.h"

void tc_report_system(const tc_request *to);
void tc_report_battery(const tc_request *to);
void tc_report_landed_state(const tc_request *to);
void tc_report_receiver(const tc_request *to);
void tc_report_pulses(const tc_request *to);
void tc_report_hardware(const tc_request *to);

#endif
