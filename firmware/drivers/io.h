/* A Pixhawk's IO coprocessor, which owns the MAIN outputs, the RC connectors and the safety switch.
 * It keeps the firmware that the last autopilot gave it, so this driver speaks PX4's two protocols
 * and ArduPilot's. */
#ifndef TC_DRIVERS_IO_H
#define TC_DRIVERS_IO_H

#include "drivers/io_link.h"
#include "drivers/part.h"
#include "drivers/radio.h"

enum { TC_IO_OUTPUTS = 8 };

/* What the MAIN outputs should do. Widths are in us, and 0 is no pulses. */
typedef struct {
    uint16_t widths[TC_IO_OUTPUTS];
    uint16_t disarmed[TC_IO_OUTPUTS]; /* what the IO sends by itself once we fall silent */
    bool live;                        /* motors may be turning */
    bool has_switch;                  /* a safety switch is fitted, and must be pressed first */
} tc_io_outputs;

typedef struct {
    tc_part part; /* its identity is a TC_DIALECT_* */
    tc_radio radio;
    bool safe; /* the safety switch is blocking the outputs */

    tc_io_link link;
    tc_io_outputs sent;     /* all but `widths`, as the IO last had them from us */
    uint8_t job;            /* the request under way */
    bool waiting;           /* for its reply */
    uint8_t turn;           /* in the cycle of requests that follows set-up */
    uint8_t safety_address; /* in ArduPilot's status page */
    bool clean;             /* it holds no settings from before our own boot */
    bool pressed;           /* PX4 from 1.14 leaves it to us to release the switch */
} tc_io;

void tc_io_init(tc_io *io);

/* Call every millisecond. Four calls in five send the widths. */
void tc_io_step(tc_io *io, const tc_io_outputs *outputs);

#endif
