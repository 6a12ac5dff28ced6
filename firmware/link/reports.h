/* The messages that describe the vehicle, streamed or sent on request. */
#ifndef TC_LINK_REPORTS_H
#define TC_LINK_REPORTS_H

#include "link/request.h"

typedef struct {
    uint16_t id, length;
    uint16_t interval_ms; /* by default; 0 for none */
    uint16_t cost;        /* instructions */
    void (*send)(const tc_request *to);
} tc_report;

enum { TC_REPORT_COUNT = 5 };
extern const tc_report tc_reports[TC_REPORT_COUNT];

#endif
