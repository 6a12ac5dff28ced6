/* The CRSF driver gives only channels that a valid frame carried, and never loses the stream. */
#include "drivers/crsf.h"
#include "uart.h"

enum { NOISE, CHANNELS, STEP, KINDS };
enum { HEADER = 3, TYPE = 0x16, PACKED = 22, SHORTEST = 26, LONGEST = 64 };

static tc_crsf receiver;

static bool carries_the_channels(const uint8_t *frame, size_t size) {
    if (frame[2] != TYPE || size < SHORTEST || crc8(0xD5, frame + 2, size - 3) != frame[size - 1]) {
        return false;
    }
    const uint8_t *next = frame + HEADER;
    unsigned bits = 0, count = 0;
    for (size_t channel = 0; channel < TC_RADIO_CHANNELS; channel++, bits >>= 11, count -= 11) {
        for (; count < 11; count += 8) {
            bits |= (unsigned)*next++ << count;
        }
        const int eighths = 8 * 1500 + 5 * ((int)(bits & 0x7FF) - 992);
        const int error = 8 * receiver.radio.channels[channel] - eighths;
        if (error < -4 || error > 4) {
            return false;
        }
    }
    return true;
}

/* Returns whether it gave channels. */
static bool read_all(void) {
    bool any = false;
    while (uart.read < uart.arrived) {
        const size_t before = uart.read;
        uart_begin_step(1);
        receiver.radio.fresh = false;
        tc_crsf_step(&receiver);
        REQUIRE(uart.read > before && uart.written == 0);
        bool carried = !receiver.radio.fresh;
        for (size_t back = SHORTEST; !carried && back <= uart.read; back++) {
            const size_t start = uart.read - back, size = uart.history[start + 1] + 2U;
            carried = size <= back && start + size > before &&
                      carries_the_channels(uart.history + start, size);
        }
        REQUIRE(carried);
        any |= receiver.radio.fresh;
    }
    return any;
}

static void send(uint8_t *frame) {
    const size_t size = frame[1] + 2U;
    frame[size - 1] = crc8(0xD5, frame + 2, size - 3);
    uart_feed(frame, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script input = {data, size};
    uint8_t frame[LONGEST] = {0xC8, SHORTEST - 2, TYPE};
    uart_reset();
    tc_crsf_init(&receiver);
    while (input.left > 0) {
        const uint8_t step = take8(&input), kind = step % KINDS;
        if (kind == NOISE) {
            uart_feed_noise(&input);
        } else if (kind == CHANNELS) {
            const size_t later_fields = step / KINDS % (LONGEST - SHORTEST + 1);
            frame[1] = (uint8_t)(SHORTEST - 2 + later_fields);
            take(&input, frame + HEADER, PACKED + later_fields);
            send(frame);
        } else {
            read_all();
        }
    }
    read_all();

    /* The pilot holds the sticks still. A false start can hide two frames and part of a third. */
    bool heard_again = false;
    for (int count = 0; count < 4 && !heard_again; count++) {
        send(frame);
        heard_again = read_all();
    }
    REQUIRE(heard_again);
    return 0;
}
