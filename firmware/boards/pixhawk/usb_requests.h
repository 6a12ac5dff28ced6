// The device's descriptors, and its responses to control requests (USB 2.0 chapter 9; CDC 1.2).
#ifndef TERCEL_BOARDS_PIXHAWK_USB_REQUESTS_H
#define TERCEL_BOARDS_PIXHAWK_USB_REQUESTS_H

#include "boards/stm32/chip.h"

enum { USB_DATA_ENDPOINT = 1, USB_NOTIFY_ENDPOINT = 2 };
enum { USB_PACKET_SIZE = 64, USB_NOTIFY_PACKET_SIZE = 16 };
enum { USB_IN = 0x80 }; // In an endpoint's address: the direction towards the host.

typedef struct {
    uint8_t type, request;
    uint16_t value, index, length;
} usb_setup;

typedef enum {
    USB_STALL,   // refuses the request
    USB_SEND,    // sends `data`, or only the status if there is none
    USB_RECEIVE, // receives into usb_line_coding
    USB_SET_ADDRESS,
    USB_SET_CONFIGURATION,
    USB_RESET_TOGGLE, // restarts an endpoint at DATA0
    USB_OPEN,         // a program has opened or closed the port
} usb_action;

typedef struct {
    usb_action action;
    const uint8_t *data;
    size_t size;
} usb_response;

// The baud rate and framing that the host has set. They have no effect, but hosts read them back.
extern uint8_t usb_line_coding[7];

usb_response usb_handle_request(const usb_setup *setup, bool configured);

#endif
