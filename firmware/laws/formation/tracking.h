/* From the beacons to a wanted acceleration, for either kind of vehicle. Values are in
 * TC_Q_FORMATION unless they say otherwise. */
#ifndef TC_LAWS_FORMATION_TRACKING_H
#define TC_LAWS_FORMATION_TRACKING_H

#include "laws/formation/network.h"

/* The most error from a held place that counts, and the farthest that avoidance looks. */
#define TC_FORMATION_ERROR TC_WHOLE(1000, TC_Q_POSITION)
/* m/s^2. It only keeps sums from overflowing: the vehicle's real limits apply later. */
#define TC_MAX_WANTED TC_WHOLE(2000, TC_Q_FORMATION)

enum { TC_AVOIDANCE_TURNS = 4 };

enum { TC_Q_BARRIER_DIRECTION = 29 }; /* a unit vector, with room to turn it aside */

typedef struct {
    int32_t position_gain; /* 1/s^2 */
    int32_t velocity_gain; /* 1/s */
    int32_t error_limit;   /* m: the error at which the approach is fastest */
    int32_t error_step;    /* m: the fastest approach in one step */
    int32_t spacing;       /* m: the distance R to keep from every other */
    int32_t caution;       /* 1/s: the rate a at which that distance may be approached */
    int32_t stiffness;     /* 1/s^2: half the caution's square */
    int32_t predicts;      /* whether the consensus laws extrapolate */
} tc_tracking_settings;

/* The member's motion less its slot's. */
typedef struct {
    int32_t error[3];        /* m */
    int32_t error_rate[3];   /* m/s */
    int32_t acceleration[3]; /* m/s^2, the slot's */
} tc_slot_error;

/* A control barrier: along the direction (north, east), the acceleration must be at least `least`.
 * All zeros is no constraint. */
typedef struct {
    int32_t north, east, least;
} tc_barrier;

/* A barrier costs a root and a division, so each is renewed only every fourth step. */
typedef struct {
    tc_barrier barriers[TC_COMPANIONS];
    int32_t turn;
} tc_avoidance;

void tc_tracking_configure(tc_tracking_settings *settings, tc_setup *setup);

/* Compares with the leader's record, carried forward by `age`: at its acceleration up to the
 * horizon, and then in a straight line. */
void tc_track_leader(tc_slot_error *tracking, const tc_network *network,
                     const tc_member_input *input, int32_t age);

/* Tracks the floor in place of the slot's height if that asks for more lift, so that the approach
 * to the floor is damped like any other. Returns whether it does. */
bool tc_track_floor(tc_slot_error *tracking, const tc_member_input *input,
                    const tc_tracking_settings *settings);

/* The law `formation`: a PD on the own error, with a quarter's weight on how it differs from the
 * neighbours'. A neighbour fades out between 0.5 and 1 s of age.
 *
 * `admitted` is its state, and starts at 0: the length of the error that it acted on last. That
 * grows no faster than the approach, so that a new slot or a jump makes no step in the command. */
void tc_track_slot(int32_t wanted[3], int32_t *admitted, const tc_slot_error *tracking,
                   const tc_network *network, const tc_tracking_settings *settings);

/* Adds to a horizontal acceleration what keeps each companion at a distance. The push is turned to
 * the right, so that two who meet head on pass each other. `drift` is the acceleration that all
 * members are assumed to share. */
void tc_avoid_collisions(int32_t wanted[3], const int32_t drift[3], tc_avoidance *avoidance,
                         const tc_network *network, const tc_member_input *input,
                         const tc_tracking_settings *settings);

/* Both papers' consensus error: sum of a_ij (X_i - X_j), plus b_i (X_i - X_0). `own` is the
 * position less the slot. If it `predicts`, a neighbour is taken to accelerate as the
 * leader does. */
void tc_consensus_error(int32_t error[3], int32_t rate[3], const int32_t own[3],
                        const tc_slot_error *tracking, const tc_network *network,
                        const tc_member_input *input, bool predicts);

#endif
