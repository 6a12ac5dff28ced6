/* The sticks, from an RC receiver or a ground station, and the receiver's switches. */
#ifndef TC_FLIGHT_MODES_PILOT_H
#define TC_FLIGHT_MODES_PILOT_H

#include "flight/modes/limits.h"
#include "tables/records.h"

enum { TC_FULL_STICK = 1000, TC_LOW_THROTTLE = 100 };
/* One wrong frame must not stop the motors. */
enum { TC_KILL_FRAMES = 2 };

enum { TC_GESTURE_NONE, TC_GESTURE_ARM, TC_GESTURE_DISARM };

typedef struct {
    tc_sticks sticks;
    int32_t channels[8];  /* us: the receiver's latest frame */
    bool unread;          /* it has not been decoded */
    bool has_receiver;    /* a frame has come since power-up */
    int32_t age;          /* s Q16, of the sticks */
    bool from_receiver;   /* where they came from */
    bool switch_moved;    /* the owner clears this */
    int32_t switch_mode;  /* a TC_MODE_, or 0 while the switch is not in sight */
    int32_t switch_last;  /* what the last frame made of it, which the next must confirm */
    int32_t switch_age;   /* s Q16, of that frame */
    int32_t kill_frames;  /* in a row, up to those needed */
    int32_t gesture_time; /* s Q16 */
    int32_t gesture;      /* a TC_GESTURE_ that has been held for a second; the owner clears it */
} tc_pilot;

/* Whether sticks from this source are to be used. The receiver comes first, but a vehicle that is
 * flying by one pair of sticks never jumps to the other. */
bool tc_pilot_listens_to(const tc_pilot *pilot, bool receiver, bool in_use,
                         const tc_limits *limits);

void tc_pilot_take(tc_pilot *pilot, const tc_sticks *sticks, bool receiver);

/* Keeps a frame, and reads its kill switch, which cannot wait for the round. */
void tc_pilot_hear(tc_pilot *pilot, const int32_t channels[8], const tc_limits *limits);

TC_INLINE bool tc_pilot_kills(const tc_pilot *pilot) {
    return pilot->kill_frames == TC_KILL_FRAMES;
}

/* Why the vehicle should not arm with this kill switch, or with none, or NULL. */
const char *tc_pilot_kill_objection(const tc_pilot *pilot, const tc_limits *limits);

/* Decodes an unread frame: takes its mode switch, and writes its sticks. False if there is none, or
 * a stick's pulse is not plausible. */
bool tc_pilot_decode(tc_pilot *pilot, tc_sticks *sticks, const tc_limits *limits);

/* One round. */
void tc_pilot_step(tc_pilot *pilot, const tc_limits *limits);

/* A stick's deflection as a share of `full`, past a dead zone. */
int32_t tc_stick_share(int32_t stick, int32_t dead_zone, int32_t full);

#endif
