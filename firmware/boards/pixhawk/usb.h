// A MAVLink channel on USB, as a CDC serial port. It is polled once a tick, and never waits for
// the host.
#ifndef TERCEL_BOARDS_PIXHAWK_USB_H
#define TERCEL_BOARDS_PIXHAWK_USB_H

#include "link/channel.h"

void usb_open(void);
void usb_receive(tc_channel *channel);
void usb_send(tc_channel *channel);

#endif
