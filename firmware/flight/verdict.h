/* The flight core's answer to a request. */
#ifndef TC_FLIGHT_VERDICT_H
#define TC_FLIGHT_VERDICT_H

typedef enum {
    TC_VERDICT_OK,
    TC_VERDICT_UNKNOWN_PARAMETER,
    TC_VERDICT_OUT_OF_RANGE,
    TC_VERDICT_ARMED,
    TC_VERDICT_NO_AIRFRAME,
    TC_VERDICT_CONFIGURING,
    TC_VERDICT_MISFIT,
    TC_VERDICT_NOT_NOW,
    TC_VERDICT_UNSUPPORTED,
    TC_VERDICT_NO_SPACE
} tc_verdict;

/* The reason in words, short enough to leave room for a parameter's name in a status text. */
const char *tc_verdict_text(tc_verdict verdict);

#endif
