/* What the link may know about the autopilot above it. The autopilot owns this struct and is its
 * only writer; the link holds a const pointer. What goes the other way is in link/actions.h. */
#ifndef TC_LINK_STATUS_H
#define TC_LINK_STATUS_H

#include "flight/mixer.h"
#include "tables/mavlink.h"
#include "tables/records.h"

/* The link is polled this often, and counts time in polls. */
enum { TC_TICKS_PER_SECOND = 1000 };

enum { TC_RC_CHANNELS = 16 };

/* The flight core's records, also as the words that HIL and the trace put on the wire. */
typedef union {
    tc_flight_input record;
    int32_t words[TC_INPUT_WORDS];
} tc_input_words;

typedef union {
    tc_flight_output record;
    int32_t words[TC_OUTPUT_WORDS];
} tc_output_words;

/* The board's own chips, for TERCEL_HARDWARE. It stays zero on a board that has none. */
typedef struct {
    uint16_t health[TC_PART_COUNT];   /* a TC_HEALTH_ for each TC_PART_ */
    uint16_t identity[TC_PART_COUNT]; /* the id that each chip gave */
    uint16_t errors[TC_PART_COUNT];   /* failed transfers since each first worked */
    uint16_t receiver;                /* the TC_RECEIVER_ that is in control */
    uint16_t second_imu;              /* a TC_HEALTH_: working if it could take over */
    uint16_t card;                    /* a TC_CARD_ */
    bool on_second_imu;               /* the second IMU has taken over */
    bool on_external_compass; /* the flight core gets its samples, and not those of the board's */
    uint16_t external_health, external_identity, external_errors; /* of that compass */
    int32_t internal_field[3], external_field[3]; /* each compass's latest, as an input has it */
    uint16_t channels[TC_RC_CHANNELS];    /* us, from the receiver; 0 for one that it lacks */
    uint16_t widths[TC_MAX_ROTORS];       /* us, of each motor's pulses; 0 for none */
    uint16_t rotor_speeds[TC_MAX_ROTORS]; /* rad/s, as each ESC last reported; 0 if it did not */
    uint16_t esc_stage;                   /* a TC_TERCEL_ESC_STAGE_ */
} tc_hardware_status;

/* What a board that stores the mission is doing with it. */
typedef enum {
    TC_MISSION_STORE_IDLE,
    TC_MISSION_STORE_DUE, /* a new mission is to be stored once the motors have stopped */
    /* It is being stored or loaded, a piece in each tick. Until then, a request to arm or
     * about the mission stays unread. */
    TC_MISSION_STORE_BUSY
} tc_mission_store;

typedef struct {
    uint32_t milliseconds; /* since boot; it wraps, so compare only differences */
    int hil;               /* a TC_TERCEL_HIL_ mode; only a reboot sets it back to OFF */
    int32_t hil_options;   /* TC_TERCEL_HIL_OPTION_ bits */
    /* The flight core's settings follow its parameters. Until they do, a request to arm or a
     * simulator's input stays unread, so that it is delayed and not refused. */
    bool configured;
    bool terminated; /* by DO_FLIGHTTERMINATION: no motor turns again before a reboot */
    /* Why the hardware is unfit to arm, or NULL. A board may set it. HIL ignores it. */
    const char *fault;
    const char *escs_unready; /* The same, but a motor may still be tested. */
    /* While disarmed: whether the autopilot's own pre-arm checks pass, as of this poll. */
    bool prearm_ok;
    tc_mission_store mission_store; /* a board may set it */
    tc_hardware_status hardware;
    tc_output_words output; /* of the last tick */
} tc_status;

#endif
