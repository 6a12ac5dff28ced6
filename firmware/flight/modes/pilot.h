/* What the pilot asks for: by sticks from a transmitter or a ground station, by the transmitter's
 * switches, and by gestures. */
#ifndef TC_FLIGHT_MODES_PILOT_H
#define TC_FLIGHT_MODES_PILOT_H

#include "flight/modes/lockout.h"
#include "flight/modes/takeover.h"

enum { TC_LOW_THROTTLE = 100 };

enum { TC_GESTURE_NONE, TC_GESTURE_ARM, TC_GESTURE_DISARM };

typedef struct {
    tc_sticks sticks;      /* the latest that were accepted */
    int32_t age;           /* TC_Q_TIME since they came */
    int32_t gesture_time;  /* TC_Q_TIME for which the sticks have held a gesture */
    int16_t gesture;       /* a completed TC_GESTURE_ that is yet to be requested */
    bool from_receiver;    /* the sticks came from the receiver, not a ground station */
    bool sticks_unwatched; /* tc_pilot_watch() has not seen them yet */
    bool sticks_resumed;   /* and they are the first from their source, or after a loss */
    bool yaw_was_free;     /* that stick has been off its stop since the signal appeared */
    bool wants_disarming;  /* the arm switch was turned off in the air, and is still off */
    bool radio_expected;   /* the transmitter was heard at arming, or has been since */
    bool radio_silent;     /* it was heard, and its silence has been announced */
    tc_takeover takeover;
    tc_lockout lockout;
    tc_transmitter transmitter;
} tc_pilot;

/* At power-up nothing has been heard. */
TC_INLINE void tc_pilot_init(tc_pilot *pilot) {
    pilot->age = TC_LONG_AGO;
    pilot->transmitter.age = TC_LONG_AGO;
}

/* Once a cycle: takes a new frame from the transmitter. Returns false if there is no usable one. */
bool tc_pilot_decode_frame(tc_pilot *pilot, const tc_vehicle_state *state);

/* Takes the sticks and returns true, unless the other source has control. The receiver comes first,
 * but a vehicle that is flying on one source's sticks never jumps to the other's. */
bool tc_pilot_offer_sticks(tc_pilot *pilot, const tc_sticks *sticks, bool from_receiver,
                           const tc_vehicle_state *state);

/* Once a cycle: ages the inputs, and looks for a gesture. */
void tc_pilot_update_timers(tc_pilot *pilot, const tc_limits *limits);

/* Once a cycle: announces the radio's loss and return. */
void tc_pilot_watch_radio(tc_pilot *pilot, bool armed, const tc_limits *limits, tc_events *events);

/* In each cycle that has no request to carry out: reads the switches, and looks for a takeover. */
void tc_pilot_watch(tc_pilot *pilot, const tc_vehicle_state *state);

/* Takes what a gesture, a switch, a takeover or a hold that has waited asks for. Each is returned
 * only once. */
tc_mode_request tc_pilot_take_request(tc_pilot *pilot, const tc_vehicle_state *state);

/* Why the transmitter or the sticks forbid arming, or NULL. */
const char *tc_pilot_refusal(const tc_pilot *pilot, const tc_limits *limits);

/* Whether the sticks fly the vehicle, with roll, pitch or yaw well off its centre. */
bool tc_pilot_is_steering(const tc_pilot *pilot, const tc_vehicle_state *state);

/* Whether this flight has had a transmitter, and has lost it. */
TC_INLINE bool tc_pilot_radio_is_lost(const tc_pilot *pilot, const tc_limits *limits) {
    return pilot->radio_expected && !tc_transmitter_is_heard(&pilot->transmitter, limits);
}

/* Scales a stick so that the edge of the dead zone gives 0, and full deflection gives `full`. */
int32_t tc_scale_stick(int32_t stick, int32_t dead_zone, int32_t full);

#endif
