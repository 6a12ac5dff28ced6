// The device's descriptors, and its answers to control requests (USB 2.0 chapter 9; CDC 1.2).
#ifndef TERCEL_BOARDS_PIXHAWK_USB_REQUESTS_H
#define TERCEL_BOARDS_PIXHAWK_USB_REQUESTS_H

#include "boards/stm32/chip.h"

enum { USB_PACKET = 64, USB_DATA = 1, USB_NOTICES = 2, USB_NOTICE_PACKET = 16, USB_IN = 0x80 };

typedef struct {
    uint8_t type, request;
    uint16_t value, index, length;
} usb_setup;

typedef enum {
    USB_REFUSE,
    USB_SEND,    // `data`; if there is none, just the status
    USB_RECEIVE, // into usb_line_coding
    USB_SET_ADDRESS,
    USB_SET_CONFIGURATION,
    USB_RESET_TOGGLE,
} usb_action;

typedef struct {
    usb_action action;
    const uint8_t *data;
    size_t size;
} usb_answer;

// The host's idea of the baud rate. It means nothing here, but hosts expect to read it back.
extern uint8_t usb_line_coding[7];

usb_answer usb_answer_request(const usb_setup *setup, bool configured);

#endif
