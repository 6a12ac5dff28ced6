/* A formation as guidance. Its law steps at about 100 Hz and takes the position stage's place.
 *
 * Outside the rig it is a stream of offboard setpoints that comes from on board. The stream runs
 * while the vehicle is airborne, knows its position and has a leader, so the mode offboard joins
 * the formation, and a lost leader sets off the offboard failsafe. The leader flies in any mode. */
#ifndef TC_FLIGHT_FORMATION_H
#define TC_FLIGHT_FORMATION_H

#include "flight/command.h"
#include "flight/reference_filter.h"
#include "laws/formation/member.h"

struct tc_flight;

enum { TC_FORMATION_SETUP_STEPS = 1 + TC_MEMBER_SETUP_STEPS };

typedef struct {
    bool steers;             /* `attitude` and `thrust` are what the vehicle must fly */
    bool speaks;             /* the member's beacon must leave after this tick */
    int32_t turn, turns;     /* ticks into the member's step, and in all */
    int32_t tick_time;       /* us */
    int32_t port;            /* the radio's channel */
    int32_t floor_height;    /* m Q16, above home */
    int32_t yaw;             /* rad Q29: the heading that it joined with */
    int32_t acceleration[3]; /* m/s^2 Q22, within the vehicle's limits */
    int32_t attitude[4];     /* Q30 */
    int32_t thrust;          /* Q27, in multiples of the weight */
    tc_reference_filter reference_filter;
    tc_member member;
} tc_formation;

/* Call with each step from 0 to TC_FORMATION_SETUP_STEPS - 1. */
void tc_formation_configure(tc_formation *formation, tc_setup *setup, int step);

TC_INLINE bool tc_formation_is_on(const tc_formation *formation) {
    return formation->member.settings.law != TC_FORMATION_LAW_NONE;
}

/* Every tick while it is on, after the estimate. */
void tc_formation_tick(struct tc_flight *flight);

/* A TC_COMMAND_BEACON or TC_COMMAND_SLOT. */
void tc_formation_hear(tc_member *member, const tc_command *command);

#endif
