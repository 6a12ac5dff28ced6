/* The flight core's answer to a request. */
#ifndef TC_FLIGHT_VERDICT_H
#define TC_FLIGHT_VERDICT_H

typedef enum {
    TC_VERDICT_OK,
    TC_VERDICT_UNKNOWN_PARAMETER,
    TC_VERDICT_OUT_OF_RANGE,
    TC_VERDICT_ARMED,       /* it can be done only while disarmed */
    TC_VERDICT_NO_AIRFRAME, /* AF_ROTORS is still 0 */
    TC_VERDICT_CONFIGURING, /* the settings are still being derived, so try again soon */
    TC_VERDICT_UNSUITABLE,  /* a parameter is in its range, but cannot work with the others */
    TC_VERDICT_NOT_NOW,     /* the request is valid, but not in the vehicle's present state */
    TC_VERDICT_UNSUPPORTED,
    TC_VERDICT_NO_SPACE
} tc_verdict;

/* The reason in words, short enough to leave room for a parameter's name in a status text. */
const char *tc_verdict_text(tc_verdict verdict);

#endif
