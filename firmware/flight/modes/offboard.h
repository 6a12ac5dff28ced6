/* Setpoints that another computer streams. */
#ifndef TC_FLIGHT_MODES_OFFBOARD_H
#define TC_FLIGHT_MODES_OFFBOARD_H

#include "flight/modes/route.h"

/* The last setpoint that was accepted, in the world frame. */
typedef struct {
    int32_t age;         /* s Q16 */
    bool direct;         /* it gives a thrust and an attitude, and no goal */
    bool by_rates;       /* or then body rates in place of the attitude */
    int32_t rates[3];    /* rad/s Q25 */
    int32_t attitude[4]; /* Q30 */
    int32_t thrust;      /* Q30, of full thrust */
    tc_goal goal;
    int32_t steered; /* the parts that it held in the last round */
} tc_stream;

/* Why a setpoint's combination of parts or its frame is not supported, or NULL. */
const char *tc_offboard_unsupported(const tc_offboard *setpoint);

/* Takes a supported setpoint, or returns what is wrong with it and changes nothing. heading is the
 * vehicle's, in rad Q29. */
const char *tc_stream_take(tc_stream *stream, const tc_offboard *setpoint, int32_t heading,
                           const tc_surroundings *around);

/* Whether a unit quaternion tilts by more than OFFB_TILT_MAX. */
bool tc_offboard_is_too_steep(const int32_t attitude[4], const tc_limits *limits);

/* One round, for a stream that is not direct. */
void tc_stream_steer(tc_stream *stream, tc_goal *goal, const tc_setpoint *setpoint);

#endif
