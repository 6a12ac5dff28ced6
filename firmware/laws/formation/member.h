/* One member of a formation: beacons and its own motion in, a command and a beacon out.
 *
 * Fill `input`, pass on what the radio brings, and call the vehicle's step at about 100 Hz. The
 * struct holds only 32-bit words, so its layout is the same on every processor. */
#ifndef TC_LAWS_FORMATION_MEMBER_H
#define TC_LAWS_FORMATION_MEMBER_H

#include "laws/formation/rbf_consensus.h"
#include "laws/formation/wing.h"

enum { TC_MEMBER_SETUP_STEPS = 5 };

enum { TC_Q_BEACON_PHASE = 24 }; /* in beacons, below 128 */

typedef struct {
    int32_t law;          /* a TC_FORMATION_LAW_ */
    int32_t period;       /* TC_Q_TIME */
    int32_t beacon_share; /* TC_Q_BEACON_PHASE: beacons per step */
    tc_tracking_settings tracking;
    tc_rotor_settings rotor;
    tc_rbf_consensus_settings rbf[2]; /* horizontal, vertical */
    tc_wing_settings wing;
} tc_member_settings;

typedef struct {
    tc_member_input input;
    tc_member_output output;
    int32_t beacon_is_due; /* the latest step made `beacon` */
    tc_beacon beacon;
    tc_network network;

    int32_t beacon_phase; /* TC_Q_BEACON_PHASE: a beacon is sent each time that it passes 1 */
    int32_t beacon_count; /* modulo 256 */
    int32_t running;      /* the law whose state is live, or TC_FORMATION_LAW_NONE */
    int32_t holding;      /* a multirotor without a leader stays at `hold` */
    int32_t hold[3];      /* TC_Q_POSITION */
    int32_t admitted;     /* TC_Q_POSITION: see tc_track_slot() */
    tc_avoidance avoidance;
    int32_t learner; /* the axis whose network has the next turn */
    union {
        tc_rotor_state rotor;
        tc_wing_state wing;
        tc_rbf_consensus_state rbf[3];
    } state;
    tc_member_settings settings;
} tc_member;

/* Call with each step from 0 to TC_MEMBER_SETUP_STEPS - 1. The setup's period is the member's. */
void tc_member_configure(tc_member *member, tc_setup *setup, int step);

/* The leader has no command. Its input's `engaged` says whether it may be followed. */
void tc_member_lead(tc_member *member);

/* Without a leader it brakes and holds its place, whatever the law, and still avoids the others. */
void tc_member_fly_rotor(tc_member *member);

/* Without a leader it circles. */
void tc_member_fly_wing(tc_member *member, const tc_wing_model *model);

#endif
