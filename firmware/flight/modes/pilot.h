/* The pilot's inputs: sticks from an RC receiver or a ground station, and the receiver's switches
 * and stick gestures. */
#ifndef TC_FLIGHT_MODES_PILOT_H
#define TC_FLIGHT_MODES_PILOT_H

#include "flight/modes/request.h"

enum { TC_PILOT_CHANNELS = 8, TC_FULL_STICK = 1000, TC_LOW_THROTTLE = 100 };
/* The kill switch must be on in this many frames in a row, so that one bad frame stops nothing. */
enum { TC_KILL_FRAMES = 2 };

enum { TC_SWITCH_TURNED_OFF = -1, TC_SWITCH_UNMOVED = 0, TC_SWITCH_TURNED_ON = 1 };

enum { TC_GESTURE_NONE, TC_GESTURE_ARM, TC_GESTURE_DISARM };

typedef struct {
    tc_sticks sticks;                    /* the latest that were accepted */
    int32_t channels[TC_PILOT_CHANNELS]; /* us: the receiver's latest frame */
    bool new_frame;                      /* that frame has not been decoded yet */
    bool has_receiver;                   /* a frame has come since power-up */
    int32_t age;                         /* TC_Q_TIME since the sticks came */
    bool from_receiver;                  /* they came from the receiver, not a ground station */
    bool switch_moved;      /* the mode switch has a move that is yet to be requested */
    int32_t switch_mode;    /* its position as a TC_MODE_, or 0 while that is unknown */
    int32_t switch_reading; /* its position in the last frame, for the next to confirm */
    int32_t switch_age;     /* TC_Q_TIME since that frame */
    int32_t tune_position;  /* of the switch for commissioning: 1 on, -1 off, 0 unknown */
    int32_t tune_reading;   /* in the last frame, for the next to confirm */
    int32_t tune_move;      /* a TC_SWITCH_ that is yet to be taken */
    int32_t kill_frames;    /* frames in a row with the kill switch on, up to TC_KILL_FRAMES */
    int32_t gesture_time;   /* TC_Q_TIME for which the sticks have held a gesture */
    int32_t gesture;        /* a completed TC_GESTURE_ that is yet to be requested */
} tc_pilot;

/* Stores a receiver's frame, and reads its kill switch, which cannot wait for the cycle. */
void tc_pilot_store_frame(tc_pilot *pilot, const int32_t channels[TC_PILOT_CHANNELS],
                          const tc_limits *limits);

TC_INLINE bool tc_pilot_kill_switch_is_on(const tc_pilot *pilot) {
    return pilot->kill_frames == TC_KILL_FRAMES;
}

/* Once a cycle: decodes a new frame's sticks and mode switch. Returns false if there is no new
 * frame, or if a stick's pulse is not plausible. */
bool tc_pilot_decode_frame(tc_pilot *pilot, const tc_vehicle_state *state);

/* Takes the sticks and returns true, unless the other source has control. The receiver comes first,
 * but a vehicle that is flying on one source's sticks never jumps to the other's. */
bool tc_pilot_offer_sticks(tc_pilot *pilot, const tc_sticks *sticks, bool from_receiver,
                           const tc_vehicle_state *state);

/* Once a cycle: ages the inputs, and looks for a gesture. */
void tc_pilot_update_timers(tc_pilot *pilot, const tc_limits *limits);

/* Takes what a gesture, or else a move of the mode switch, asks for. Each is returned only once. */
tc_mode_request tc_pilot_take_request(tc_pilot *pilot, const tc_vehicle_state *state);

/* Each move of the switch for commissioning is returned once. */
TC_INLINE int32_t tc_pilot_take_tune_switch(tc_pilot *pilot) {
    const int32_t move = pilot->tune_move;
    pilot->tune_move = TC_SWITCH_UNMOVED;
    return move;
}

/* Why the switches' channels or the kill switch forbid arming, or NULL. */
const char *tc_pilot_switch_refusal(const tc_pilot *pilot, const tc_limits *limits);

/* Scales a stick so that the edge of the dead zone gives 0, and full deflection gives `full`. */
int32_t tc_scale_stick(int32_t stick, int32_t dead_zone, int32_t full);

#endif
