/* A Pixhawk's IO coprocessor, which owns the MAIN outputs, the RC connectors and the safety switch.
 * It keeps the firmware that the last autopilot gave it, and this driver speaks to each. */
#ifndef TC_DRIVERS_IO_H
#define TC_DRIVERS_IO_H

#include "drivers/io_link.h"
#include "drivers/part.h"
#include "drivers/radio.h"

enum { TC_IO_OUTPUTS = 8 };

/* Widths are in us, and 0 is no pulses. */
typedef struct {
    uint16_t widths[TC_IO_OUTPUTS];
    uint16_t resting[TC_IO_OUTPUTS]; /* what the IO sends by itself once we fall silent */
    bool live;                       /* motors may be turning */
    bool has_switch;
} tc_io_orders;

typedef struct {
    tc_part part; /* its identity is a TC_DIALECT_* */
    tc_radio radio;
    bool safe; /* the switch holds the motors */

    tc_io_link link;
    tc_io_orders given;     /* the resting widths and the switch, as they were set up */
    uint8_t job;            /* the request under way */
    bool waiting;           /* for its reply */
    uint8_t turn;           /* of the round of jobs that follows set-up */
    uint8_t safety_address; /* in ArduPilot's status page */
    bool clean;             /* it holds nothing from before this start of ours */
    bool pressed;           /* PX4 from 1.14 leaves it to us to release the switch */
} tc_io;

void tc_io_init(tc_io *io);

/* Call every millisecond. Four calls in five send the widths. */
void tc_io_step(tc_io *io, const tc_io_orders *orders);

#endif
