/* The top of the portable firmware: it joins the flight core to the link, and decides whether a
 * motor may turn. Each millisecond, from one thread, a board must:
 *
 *   1. bring the received octets of each of `link.channels` up to date (link/channel.h);
 *   2. call tc_autopilot_tick(), with fresh sensor readings;
 *   3. drive the motor pins from tc_autopilot_motors();
 *   4. call tc_autopilot_poll();
 *   5. send each channel's pending octets, and act on `unsaved`, `reboot` and the signing lease.
 *
 * On a board with Tercel's drivers, autopilot/hardware/hardware.h reads the sensors and does 3. */
#ifndef TC_AUTOPILOT_AUTOPILOT_H
#define TC_AUTOPILOT_AUTOPILOT_H

#include "autopilot/esc_calibration.h"
#include "autopilot/motor_test.h"
#include "flight/flight.h"
#include "link/link.h"

typedef enum { TC_REBOOT_NONE, TC_REBOOT_NORMAL, TC_REBOOT_TO_BOOTLOADER } tc_reboot;

/* It points into itself, so it must not be moved or copied after tc_autopilot_init(). */
typedef struct {
    /* For the board to act on. */
    tc_reboot reboot;   /* set once the acknowledgement has had time to leave: reset at once */
    bool unsaved;       /* a parameter or the key changed, outside HIL. The board clears this. */
    bool poll_was_long; /* or the tick was: work that can wait a millisecond should */
    tc_motor_test motor_test;
    tc_calibration_kind calibrating; /* what a station has asked for; cleared when it ends */
    tc_esc_calibration esc_calibration;

    tc_reboot reboot_requested;   /* accepted, and waiting to become `reboot` */
    uint32_t reboot_requested_at; /* ms */
    bool hil_restart_due;         /* HIL was entered, and the flight core has yet to start afresh */
    uint16_t hil_idle_ms;         /* since the last tick in HIL; it stops counting after a few */
    uint16_t hil_silent_ms;       /* since the last input in HIL, or the last reminder of HIL */
    bool arming_held;             /* while the owner tries the transmitter's controls */
    bool just_configured;         /* the last poll derived settings, so the next serves the link */
    bool tick_was_long; /* the last tick reset a law, say, so the next poll does no work */
    bool link_waits;    /* A board may set it. The next poll does no work, but other work may. */

    tc_status status;     /* all that the link may read of this layer; a board may set `fault` */
    tc_input_words input; /* of the last tick or, in HIL, of the next */
    tc_link link;
    tc_flight flight;
} tc_autopilot;

/* Load stored parameters after this and before the first tick, with tc_flight_set_parameter(). */
void tc_autopilot_init(tc_autopilot *autopilot, const tc_identity *identity);

/* Counts a millisecond and flies one tick: on `sensors`, or in HIL on what the link brought. */
void tc_autopilot_tick(tc_autopilot *autopilot, const tc_flight_input *sensors);

/* TC_MAX_ROTORS commands from 0 to 1 in TC_Q_UNIT, or NULL when no motor may turn. */
const int32_t *tc_autopilot_motors(const tc_autopilot *autopilot);

/* Does one bounded piece of the work between ticks: derives settings, or serves the link. */
void tc_autopilot_poll(tc_autopilot *autopilot);

#endif
