#include "boards/pixhawk/usb_requests.h"

// The request's type, then its number.
enum {
    GET_DEVICE_STATUS = 0x8000,
    GET_INTERFACE_STATUS = 0x8100,
    GET_ENDPOINT_STATUS = 0x8200,
    CLEAR_ENDPOINT_FEATURE = 0x0201,
    SET_ADDRESS = 0x0005,
    GET_DESCRIPTOR = 0x8006,
    GET_CONFIGURATION = 0x8008,
    SET_CONFIGURATION = 0x0009,
    GET_INTERFACE = 0x810A,
    SET_LINE_CODING = 0x2120,
    GET_LINE_CODING = 0xA121,
    SET_CONTROL_LINE_STATE = 0x2122,
};

// No descriptor may fill its last packet, which would need an empty packet after it.
// clang-format off
static const uint8_t device[] = {
    18, 1, 0x00, 0x02, 2, 0, 0, USB_PACKET, // USB 2.0, communications class
    0x83, 0x04, 0x40, 0x57, 0x00, 0x01,     // ST's virtual COM port, which ground stations know
    1, 1, 2, 1,                             // maker, product and serial strings; one configuration
};
static const uint8_t configuration[] = {
    9, 2, 67, 0, 2, 1, 0, 0x80, 250,                    // two interfaces, 500 mA
    9, 4, 0, 0, 1, 2, 2, 0, 0,                          // abstract control model, no AT commands
    5, 0x24, 0, 0x10, 0x01,                             // CDC 1.1
    5, 0x24, 1, 0, 1,                                   // no call management
    4, 0x24, 2, 2,                                      // line coding and line state
    5, 0x24, 6, 0, 1,                                   // interface 0 controls interface 1
    7, 5, USB_IN | USB_NOTICES, 3, USB_NOTICE_PACKET, 0, 255,
    9, 4, 1, 0, 2, 10, 0, 0, 0,                         // data
    7, 5, USB_DATA, 2, USB_PACKET, 0, 0,
    7, 5, USB_IN | USB_DATA, 2, USB_PACKET, 0, 0,
};
static const uint8_t languages[] = {4, 3, 0x09, 0x04};
static const uint8_t name[] = {14, 3, 'T', 0, 'e', 0, 'r', 0, 'c', 0, 'e', 0, 'l', 0};
// clang-format on

uint8_t usb_line_coding[7] = {0x00, 0xC2, 0x01, 0, 0, 0, 8};

#define SEND(array) ((usb_answer){USB_SEND, array, sizeof(array)})

static usb_answer act(usb_action action) {
    return (usb_answer){.action = action};
}

static usb_answer serial_number(void) {
    static uint8_t text[2 + 2 * 24] = {sizeof text, 3};
    for (uint32_t digit = 0; digit < 24; digit++) {
        const uint32_t word = REGISTER(UNIQUE_ID + digit / 8 * 4);
        text[2 + 2 * digit] = (uint8_t)"0123456789ABCDEF"[word >> (28 - digit % 8 * 4) & 15];
    }
    return SEND(text);
}

static usb_answer descriptor(uint16_t type_and_index) {
    switch (type_and_index) {
    case 0x0100:
        return SEND(device);
    case 0x0200:
        return SEND(configuration);
    case 0x0300:
        return SEND(languages);
    case 0x0301:
        return SEND(name);
    case 0x0302:
        return serial_number();
    default:
        return act(USB_REFUSE);
    }
}

usb_answer usb_answer_request(const usb_setup *setup, bool configured) {
    static const uint8_t zeros[2] = {0}, zero[] = {0}, one[] = {1};
    switch (setup->type << 8 | setup->request) {
    case GET_DEVICE_STATUS:
    case GET_INTERFACE_STATUS:
    case GET_ENDPOINT_STATUS:
        return SEND(zeros);
    case CLEAR_ENDPOINT_FEATURE:
        return act(USB_RESET_TOGGLE);
    case SET_ADDRESS:
        return act(USB_SET_ADDRESS);
    case GET_DESCRIPTOR:
        return descriptor(setup->value);
    case GET_CONFIGURATION:
        return configured ? SEND(one) : SEND(zero);
    case SET_CONFIGURATION:
        return act(setup->value <= 1 ? USB_SET_CONFIGURATION : USB_REFUSE);
    case GET_INTERFACE:
        return SEND(zero);
    case SET_LINE_CODING:
        return act(setup->length == sizeof usb_line_coding ? USB_RECEIVE : USB_REFUSE);
    case GET_LINE_CODING:
        return SEND(usb_line_coding);
    case SET_CONTROL_LINE_STATE:
        return act(USB_SEND);
    default:
        return act(USB_REFUSE);
    }
}
