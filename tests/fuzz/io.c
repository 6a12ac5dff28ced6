/* Whatever the IO coprocessor answers, its driver sends only valid requests, only the widths that
 * it was given, and never arms or releases it unasked, nor reboots it once it has worked. A working
 * IO is found again afterwards. */
#include "drivers/io.h"
#include "uart.h"

enum { ANSWER, REFUSE, SILENCE, NOISE, FRAME, POKE, ORDER, KINDS };
enum { CONFIG = 0, STATUS = 1, RC = 4, SETUP = 50, WIDTHS = 54, FAILSAFE = 55, DISARMED = 109 };
enum { ARMING = 1, REBOOT = 10, FORCE_SAFETY_OFF = 12, ARMED = 2 };
enum { HEADER = 4, COUNT = 0x3F, WRITE = 0x40, ERROR = 0x80, PAGES = 4, ROOM = 32 };

typedef struct {
    size_t count;
    uint16_t registers[ROOM];
} page;

static const uint8_t readable[PAGES] = {CONFIG, STATUS, RC, SETUP};
static page pages[PAGES];
static tc_io io;
static tc_io_outputs outputs;
static bool widths_were_sent, has_worked;
static size_t reply_start; /* in the UART's history */

static void feed(uint8_t *frame) {
    const size_t size = HEADER + 2U * (frame[0] & COUNT);
    frame[1] = 0;
    frame[1] = crc8(0x07, frame, size);
    uart_feed(frame, size);
}

static void judge_write(uint8_t number, uint8_t offset, const uint8_t *values, size_t count) {
    if (number == WIDTHS) {
        REQUIRE(offset == 0 && count == TC_IO_OUTPUTS);
        REQUIRE(memcmp(values, outputs.widths, sizeof outputs.widths) == 0);
        widths_were_sent = true;
    } else if (number == FAILSAFE || number == DISARMED) {
        for (size_t index = 0; index < count; index++) {
            REQUIRE(tc_little_16(values + 2 * index) <= 1000);
        }
    } else {
        REQUIRE(number == SETUP);
        REQUIRE(!has_worked || offset > REBOOT || offset + count <= REBOOT);
        REQUIRE(offset != ARMING || (values[0] & ARMED) == 0 || outputs.live);
        REQUIRE(offset != FORCE_SAFETY_OFF || outputs.live || !outputs.has_switch);
    }
}

static bool is_valid_rc_page(const uint8_t *reply) {
    uint8_t frame[HEADER + 2 * COUNT];
    memcpy(frame, reply, sizeof frame);
    frame[1] = 0;
    return frame[0] > TC_RADIO_CHANNELS && frame[0] <= COUNT && frame[2] == RC && frame[3] == 0 &&
           crc8(0x07, frame, HEADER + 2U * frame[0]) == reply[1];
}

static void step(uint32_t milliseconds) {
    uart_begin_step(milliseconds);
    io.radio.fresh = false;
    tc_io_step(&io, &outputs);
    has_worked |= io.part.health == TC_HEALTH_WORKING;
    REQUIRE(!io.radio.fresh || is_valid_rc_page(uart.history + reply_start));
    if (uart.written > 0) {
        reply_start = uart.read;
        uint8_t *frame = uart.sent;
        const size_t count = frame[0] & COUNT;
        const uint8_t crc = frame[1];
        frame[1] = 0;
        REQUIRE(count <= TC_IO_MAX_REGISTERS && uart.written == HEADER + 2 * count);
        REQUIRE(crc == crc8(0x07, frame, uart.written));
        if (frame[0] & WRITE) {
            judge_write(frame[2], frame[3], frame + HEADER, count);
        }
    }
}

static void answer(bool refused) {
    if (uart.written == 0) {
        return;
    }
    uint8_t reply[HEADER + 2 * ROOM] = {ERROR, 0, uart.sent[2], uart.sent[3]};
    const uint8_t *found = memchr(readable, reply[2], PAGES);
    const uint8_t count = uart.sent[0] & COUNT;
    if (!refused && uart.sent[0] & WRITE) {
        reply[0] = 0;
    } else if (!refused && found && reply[3] + count <= (int)pages[found - readable].count) {
        reply[0] = count;
        memcpy(reply + HEADER, pages[found - readable].registers + reply[3], 2U * count);
    }
    feed(reply);
}

static void set_outputs(uint8_t detail) {
    outputs.live = detail & 1;
    outputs.has_switch = detail & 2;
    for (size_t output = 0; output < TC_IO_OUTPUTS; output++) {
        outputs.disarmed[output] = detail & 4 ? 900 : 1000;
        outputs.widths[output] =
            outputs.live ? (uint16_t)(1500 + output) : outputs.disarmed[output];
    }
}

static void play(script *input) {
    const uint8_t next = take8(input), kind = next % KINDS, detail = next / KINDS;
    uint8_t frame[HEADER + 2 * COUNT];
    if (kind == ANSWER || kind == REFUSE) {
        for (int left = detail % 8; left > 0; left--) {
            answer(kind == REFUSE);
            step(1);
        }
        answer(kind == REFUSE);
    } else if (kind == NOISE) {
        uart_feed_noise(input);
    } else if (kind == FRAME) {
        frame[0] = take8(input);
        take(input, frame + 2, 2 + 2U * (frame[0] & COUNT));
        feed(frame);
    } else if (kind == POKE) {
        const size_t index = take8(input) % ROOM;
        pages[detail % PAGES].registers[index] = take16(input);
    } else if (kind == ORDER) {
        set_outputs(detail);
    }
    step(kind == SILENCE ? 1 + 8U * detail : 1);
}

/* The IO becomes a healthy PX4 one, perhaps only after a restart. */
static bool recovers(void) {
    static const page px4[PAGES] = {{8, {5, 2}}, {8, {0, 0, 0x1400}}, {25, {0}}, {2, {0, 1}}};
    memcpy(pages, px4, sizeof pages);
    widths_were_sent = false;
    for (int count = 0; count < 60; count++) {
        answer(false);
        step(50);
        if (widths_were_sent && io.part.health == TC_HEALTH_WORKING) {
            return true;
        }
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script input = {data, size};
    memset(pages, 0, sizeof pages);
    for (size_t index = 0; index < PAGES; index++) {
        pages[index].count = take_run(&input, (uint8_t *)pages[index].registers, 2 * ROOM) / 2;
    }
    uart_reset();
    has_worked = false;
    set_outputs(2);
    tc_io_init(&io);
    while (input.left > 0) {
        play(&input);
    }
    REQUIRE(recovers());
    return 0;
}
