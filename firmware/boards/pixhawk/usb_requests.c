#include "boards/pixhawk/usb_requests.h"

// bmRequestType in the high byte, and bRequest in the low.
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

// A descriptor's type in the high byte, and its index in the low.
enum {
    DEVICE_DESCRIPTOR = 0x0100,
    CONFIGURATION_DESCRIPTOR = 0x0200,
    LANGUAGES_STRING = 0x0300,
    NAME_STRING = 0x0301,
    SERIAL_NUMBER_STRING = 0x0302,
};

enum { STRING_TYPE = 3, SERIAL_DIGITS = 24 };

// Each row of `configuration` is one descriptor, which starts with its length and its type.
// No descriptor may fill its last packet, which would need an empty packet after it.
// clang-format off
static const uint8_t device[] = {
    18, 1, 0x00, 0x02, 2, 0, 0, USB_PACKET_SIZE, // USB 2.0, communications class
    0x83, 0x04, 0x40, 0x57, 0x00, 0x01,          // ST's COM port, which ground stations know
    1, 1, 2, 1,                                  // string indices; one configuration
};
static const uint8_t configuration[] = {
    9, 2, 67, 0, 2, 1, 0, 0x80, 250,                    // two interfaces, 500 mA
    9, 4, 0, 0, 1, 2, 2, 0, 0,                          // abstract control model, no AT commands
    5, 0x24, 0, 0x10, 0x01,                             // CDC 1.1
    5, 0x24, 1, 0, 1,                                   // no call management
    4, 0x24, 2, 2,                                      // line coding and line state
    5, 0x24, 6, 0, 1,                                   // interface 0 controls interface 1
    7, 5, USB_IN | USB_NOTIFY_ENDPOINT, 3, USB_NOTIFY_PACKET_SIZE, 0, 255,
    9, 4, 1, 0, 2, 10, 0, 0, 0,                         // data
    7, 5, USB_DATA_ENDPOINT, 2, USB_PACKET_SIZE, 0, 0,
    7, 5, USB_IN | USB_DATA_ENDPOINT, 2, USB_PACKET_SIZE, 0, 0,
};
static const uint8_t languages[] = {4, STRING_TYPE, 0x09, 0x04}; // US English
static const uint8_t name[] = {14, STRING_TYPE, 'T', 0, 'e', 0, 'r', 0, 'c', 0, 'e', 0, 'l', 0};
// clang-format on

uint8_t usb_line_coding[7] = {0x00, 0xC2, 0x01, 0, 0, 0, 8}; // 115200 baud, 8N1

#define SEND(array) ((usb_response){USB_SEND, array, sizeof(array)})

static usb_response without_data(usb_action action) {
    return (usb_response){.action = action};
}

// The processor's 96-bit unique id in hexadecimal, as UTF-16.
static usb_response serial_number(void) {
    static uint8_t text[2 + 2 * SERIAL_DIGITS] = {sizeof text, STRING_TYPE};
    for (uint32_t digit = 0; digit < SERIAL_DIGITS; digit++) {
        const uint32_t word = REGISTER(UNIQUE_ID + digit / 8 * 4);
        text[2 + 2 * digit] = (uint8_t)"0123456789ABCDEF"[word >> (28 - digit % 8 * 4) & 15];
    }
    return SEND(text);
}

static usb_response descriptor(uint16_t type_and_index) {
    switch (type_and_index) {
    case DEVICE_DESCRIPTOR:
        return SEND(device);
    case CONFIGURATION_DESCRIPTOR:
        return SEND(configuration);
    case LANGUAGES_STRING:
        return SEND(languages);
    case NAME_STRING:
        return SEND(name);
    case SERIAL_NUMBER_STRING:
        return serial_number();
    default:
        return without_data(USB_STALL);
    }
}

usb_response usb_handle_request(const usb_setup *setup, bool configured) {
    static const uint8_t zeros[2] = {0}, zero[] = {0}, one[] = {1};
    switch (setup->type << 8 | setup->request) {
    case GET_DEVICE_STATUS:
    case GET_INTERFACE_STATUS:
    case GET_ENDPOINT_STATUS:
        return SEND(zeros);
    case CLEAR_ENDPOINT_FEATURE:
        return without_data(USB_RESET_TOGGLE);
    case SET_ADDRESS:
        return without_data(USB_SET_ADDRESS);
    case GET_DESCRIPTOR:
        return descriptor(setup->value);
    case GET_CONFIGURATION:
        return configured ? SEND(one) : SEND(zero);
    case SET_CONFIGURATION:
        return without_data(setup->value <= 1 ? USB_SET_CONFIGURATION : USB_STALL);
    case GET_INTERFACE:
        return SEND(zero);
    case SET_LINE_CODING:
        return without_data(setup->length == sizeof usb_line_coding ? USB_RECEIVE : USB_STALL);
    case GET_LINE_CODING:
        return SEND(usb_line_coding);
    case SET_CONTROL_LINE_STATE:
        return without_data(USB_OPEN);
    default:
        return without_data(USB_STALL);
    }
}
