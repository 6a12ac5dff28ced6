#include "drivers/crsf.h"

#include "drivers/octets.h"
#include "drivers/port.h"

enum { BAUD = 420000, CENTRE = 992, OCTETS_PER_STEP = 64 };

/* To the flight controller, 24 more octets, sixteen channels. Other frames are passed over. */
static const uint8_t header[] = {0xC8, 24, 0x16};

static const uint8_t polynomial_d5[16] = {0x00, 0xD5, 0x7F, 0xAA, 0xFE, 0x2B, 0x81, 0x54,
                                          0x29, 0xFC, 0x56, 0x83, 0xD7, 0x02, 0xA8, 0x7D};

void tc_crsf_init(tc_crsf *receiver) {
    *receiver = (tc_crsf){0};
    tc_port_uart_open(TC_UART_RECEIVER, BAUD);
}

/* Eleven bits each, low bits first, in steps of 5/8 us. */
static void unpack(const uint8_t *packed, tc_radio *radio) {
    for (unsigned i = 0; i < TC_RADIO_CHANNELS; i++) {
        const uint8_t *at = packed + 11 * i / 8;
        const uint32_t value = ((uint32_t)at[2] << 16 | tc_little_16(at)) >> 11 * i % 8 & 0x7FF;
        radio->channels[i] = (uint16_t)((5 * value + 4) / 8 + 1500 - 5 * CENTRE / 8);
    }
    radio->fresh = true;
}

static void take_octet(tc_crsf *receiver, uint8_t octet) {
    if (receiver->received < sizeof header && octet != header[receiver->received]) {
        receiver->received = 0;
        if (octet != header[0]) {
            return;
        }
    }
    receiver->frame[receiver->received++] = octet;
    if (receiver->received == sizeof receiver->frame) {
        receiver->received = 0;
        if (tc_crc8(polynomial_d5, receiver->frame + 2, sizeof receiver->frame - 3) == octet) {
            unpack(receiver->frame + sizeof header, &receiver->radio);
        }
    }
}

void tc_crsf_step(tc_crsf *receiver) {
    uint8_t octets[OCTETS_PER_STEP];
    const size_t count = tc_port_uart_read(TC_UART_RECEIVER, octets, sizeof octets);
    for (size_t i = 0; i < count; i++) {
        take_octet(receiver, octets[i]);
    }
}
