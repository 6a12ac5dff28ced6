/* All that a board calls. Each millisecond, from one thread:
 *
 *   1. bring each channel's received octets up to date (link/channel.h);
 *   2. tc_autopilot_tick(), with fresh sensor readings;
 *   3. drive the motor pins from tc_autopilot_motors();
 *   4. tc_autopilot_poll();
 *   5. send each channel's pending octets, and act on `unsaved`, `reboot` and the signing lease. */
#ifndef TC_LINK_AUTOPILOT_H
#define TC_LINK_AUTOPILOT_H

#include "flight/flight.h"
#include "link/hardware.h"
#include "link/hil.h"
#include "link/missions.h"
#include "link/setpoints.h"
#include "link/signing.h"
#include "link/telemetry.h"
#include "link/texts.h"
#include "link/trace.h"

/* A port that is short of RAM defines this as 1, for every file. */
#ifndef TC_CHANNELS
#define TC_CHANNELS 3
#endif

enum { TC_CHANNEL_COUNT = TC_CHANNELS, TC_TICKS_PER_SECOND = 1000 };

typedef enum { TC_REBOOT_NONE, TC_REBOOT_NORMAL, TC_REBOOT_TO_BOOTLOADER } tc_reboot;

typedef struct {
    uint16_t board_id;  /* as the bootloader reports it */
    tc_octet build[8];  /* hash of the image */
    uint32_t serial[3]; /* the chip's unique id */
} tc_identity;

/* How far the next unread frame has got. Once it is sound, it lies in one piece. */
typedef enum { TC_UNCHECKED, TC_SOUND, TC_AUTHENTIC } tc_frame_progress;

/* What the services remember about one channel. Times are the autopilot's `milliseconds`. */
struct tc_peer {
    tc_streams streams;
    tc_text_reader texts;
    uint16_t unlisted;                            /* parameters that a list has yet to send */
    uint32_t changed[TC_PARAMETER_ROOM / 32 + 1]; /* a bit for each that another channel set */
    bool any_changed;
    uint32_t listed_at; /* when it sent the last */
    uint32_t heard_at;  /* when octets last arrived */
    size_t heard_up_to;
    tc_frame_progress progress;
    tc_signer signer;
    uint16_t unlisted_modes; /* a bit for each that was requested */
};

struct tc_autopilot {
    /* Set by the board: why the hardware must not arm, or NULL. HIL ignores it. */
    const char *fault;
    tc_hardware hardware;

    /* Read by the board. */
    int hil;          /* a TC_TERCEL_HIL_ mode; once it is not 0, only a reboot makes it so */
    tc_reboot reboot; /* set once the acknowledgement has had time to leave: reset at once */
    bool unsaved;     /* a parameter or the key changed, outside HIL. The board clears this. */
    uint32_t milliseconds;
    tc_motor_test motor_test;
    tc_signing signing;

    bool terminated; /* by DO_FLIGHTTERMINATION: no motor turns again before a reboot */
    /* Whose heartbeats count: any ground station's or, until one is heard, the last commander's. */
    bool station_heard;
    uint16_t commander; /* system << 8 | component */
    tc_reboot reboot_asked;
    uint32_t reboot_asked_at;
    bool configured, just_configured, receiving_is_owed;
    bool tick_was_long; /* then the poll leaves the rest of the millisecond to it */
    uint16_t turn;      /* the channel that is served first */
    uint32_t corrupt_frames, overflows, overflow_told_at;
    tc_input_words input; /* of the last tick */
    tc_output_words output;
    tc_hil simulation;
    tc_trace trace;
    tc_upload upload;
    tc_pose pose;
    tc_news told;
    tc_identity identity;
    tc_texts texts;
    tc_peer peers[TC_CHANNEL_COUNT];
    tc_channel channels[TC_CHANNEL_COUNT];
    tc_flight flight;
};

/* Load stored parameters after this and before the first tick, with tc_flight_set_parameter(). */
void tc_autopilot_init(tc_autopilot *autopilot, const tc_identity *identity);

/* Counts a millisecond and flies one tick: on `sensors`, or in HIL on what the link brought. */
void tc_autopilot_tick(tc_autopilot *autopilot, const tc_flight_input *sensors);

/* TC_MAX_ROTORS commands from 0 to 1 in Q30, or NULL when no motor may turn. */
const int32_t *tc_autopilot_motors(const tc_autopilot *autopilot);

/* Reads and answers messages, within a budget of instructions. */
void tc_autopilot_poll(tc_autopilot *autopilot);

/* For a board with circular DMA whose loop has stood still: other octets may now lie where a frame
 * had passed its checksum and signature. */
void tc_autopilot_note_stall(tc_autopilot *autopilot);

/* For the link itself: one flight tick, from `input` to `output`. */
void tc_autopilot_fly(tc_autopilot *autopilot);

/* Sends a status text on every channel. `text` must stay as it is for good, as a literal does.
 * `severity` is a TC_MAV_SEVERITY_ level. */
void tc_autopilot_announce(tc_autopilot *autopilot, uint16_t severity, const char *text);

#endif
