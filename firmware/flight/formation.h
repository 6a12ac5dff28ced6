/* Flies the vehicle as a member of a formation. The formation's law steps at about 100 Hz, and
 * takes the place of the position stage.
 *
 * Outside the rig it acts as a stream of offboard setpoints that comes from on board. The stream
 * runs while the vehicle is airborne, knows its position and has a leader. So selecting offboard
 * joins the formation, and a lost leader sets off the offboard failsafe. The leader flies in any
 * mode. */
#ifndef TC_FLIGHT_FORMATION_H
#define TC_FLIGHT_FORMATION_H

#include "flight/command.h"
#include "flight/modes/offboard.h"
#include "flight/reference_filter.h"
#include "flight/thrust_vector.h"
#include "laws/formation/member.h"

enum { TC_FORMATION_SETUP_STEPS = 1 + TC_MEMBER_SETUP_STEPS };

typedef struct {
    bool in_control;         /* the vehicle must fly `attitude` and `thrust` */
    bool sends_beacon;       /* the link must send the member's beacon after this tick */
    int32_t tick;            /* how far the law's present step has got, from 0 */
    int32_t ticks_per_step;  /* of the law */
    int32_t tick_time;       /* us, by which each tick advances the member's clock */
    int32_t port;            /* the link's channel that the radio is on */
    int32_t floor_height;    /* TC_Q_POSITION above home, below which a follower is not sent */
    int32_t yaw;             /* TC_Q_ANGLE: the heading that it joined with, and keeps */
    int32_t acceleration[3]; /* TC_Q_ACCELERATION: the law's, cut to the vehicle's limits */
    int32_t attitude[4];     /* TC_Q_UNIT: the attitude that gives that acceleration */
    int32_t thrust;          /* TC_Q_THRUST: what gives its vertical part at the present tilt */
    tc_reference_filter reference_filter;
    tc_member member;
} tc_formation;

/* Call with each step from 0 to TC_FORMATION_SETUP_STEPS - 1. */
void tc_formation_configure(tc_formation *formation, tc_setup *setup, int step);

TC_INLINE bool tc_formation_is_on(const tc_formation *formation) {
    return formation->member.settings.law != TC_FORMATION_LAW_NONE;
}

/* Every tick while it is on and configured. `has_origin` says that the estimator has fixed the
 * state's origin. A follower with a leader keeps `stream` alive. */
void tc_formation_step(tc_formation *formation, const tc_vehicle_state *state, bool has_origin,
                       const tc_thrust_limits *thrust_limits, tc_offboard_stream *stream,
                       tc_saturations *saturations);

/* Takes a TC_COMMAND_BEACON or TC_COMMAND_SLOT from another member. */
void tc_formation_receive(tc_member *member, const tc_command *command);

#endif
