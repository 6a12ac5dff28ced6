/* The whole autopilot on a processor with a 16-bit int. It is also the least that a port must do.
 * Each tick's octets come and go through one register, as a line of hexadecimal digits. */
#include "autopilot/autopilot.h"

#define LINE (*(volatile unsigned char *)0x3E)

_Static_assert((unsigned)-1 == 0xFFFFU && (tc_octet)-1 == 0xFFFFU, "int and octets are 16 bits");

static tc_autopilot autopilot;
static const tc_flight_input no_sensors;
static const tc_identity identity;

static tc_octet value_of(unsigned digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10U;
}

int main(void) {
    tc_channel *channel = &autopilot.link.channels[0];
    tc_autopilot_init(&autopilot, &identity);
    channel->octets_per_second = 92160;
    for (;;) {
        for (unsigned digit = LINE; digit != '\n'; digit = LINE) {
            const tc_octet octet = value_of(digit) << 4 | value_of(LINE);
            tc_channel_receive(channel, &octet, 1);
        }
        tc_autopilot_tick(&autopilot, &no_sensors);
        tc_autopilot_poll(&autopilot);
        autopilot.unsaved = false;

        const tc_octet *octets;
        const size_t count = tc_channel_pending(channel, &octets);
        for (size_t index = 0; index < count; index++) {
            /* A cell that holds more than 0xFF spoils the line, and so the test. */
            LINE =
                octets[index] > 0xFFU ? '!' : (unsigned char)"0123456789abcdef"[octets[index] >> 4];
            LINE = (unsigned char)"0123456789abcdef"[octets[index] & 15U];
        }
        tc_channel_sent(channel, count);
        LINE = '\n';
    }
}
