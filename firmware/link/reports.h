/* The messages that describe the vehicle, streamed or sent on request. */
#ifndef TC_LINK_REPORTS_H
#define TC_LINK_REPORTS_H

#include "link/request.h"

typedef struct {
    uint16_t id, length;
    uint16_t interval_ms; /* by default; 0 for none */
    uint16_t cost;        /* instructions */
    void (*send)(const tc_request *to);
    uint16_t group; /* its MAV_DATA_STREAM, or 0 */
} tc_report;

/* What ground stations were last told. */
typedef struct {
    int32_t state, item, reached, home;
} tc_reported_state;

/* Passes on one event. If something has changed, requests its reports on every channel and returns
 * true. */
bool tc_report_changes(tc_link *link);

enum { TC_REPORT_COUNT = 21 };
extern const tc_report tc_reports[TC_REPORT_COUNT];

#endif
