/* The u-blox driver gives only fixes that a valid NAV-PVT carried, changes nothing that the
 * receiver stores, and finds a working receiver again after anything. */
#include "drivers/ublox.h"
#include "uart.h"

enum { NOISE, MESSAGE, ANSWER, WAIT, KINDS };
enum { HEADER = 6, OVERHEAD = 8, LONGEST = 120, PVT_SIZE = 92 };
enum { NAV = 0x01, PVT = 0x07, ACK = 0x05, CFG = 0x06, CFG_SAVE = 0x09, CFG_VALSET = 0x8A };

static tc_ublox gps;
static uint8_t asked; /* the id of the driver's last CFG message */
static bool answer_is_owed;

static uint16_t fletcher(const uint8_t *frame, size_t length) {
    unsigned sum = 0, sum_of_sums = 0;
    for (const uint8_t *at = frame + 2; at < frame + HEADER + length; at++) {
        sum += *at;
        sum_of_sums += sum;
    }
    return (uint16_t)(sum_of_sums << 8 | (sum & 0xFF));
}

/* The size of the valid frame that starts here, or 0. */
static size_t valid_size(const uint8_t *frame, size_t available) {
    if (available < OVERHEAD || frame[0] != 0xB5 || frame[1] != 0x62) {
        return 0;
    }
    const size_t length = tc_little_16(frame + 4);
    return OVERHEAD + length <= available &&
                   fletcher(frame, length) == tc_little_16(frame + HEADER + length)
               ? OVERHEAD + length
               : 0;
}

static void send(uint8_t class, uint8_t id, const uint8_t *payload, size_t length) {
    uint8_t frame[OVERHEAD + LONGEST] = {0xB5, 0x62, class, id, (uint8_t)length};
    memcpy(frame + HEADER, payload, length);
    const uint16_t sum = fletcher(frame, length);
    memcpy(frame + HEADER + length, &sum, sizeof sum);
    uart_feed(frame, OVERHEAD + length);
}

static void answer(uint8_t accepted) {
    send(ACK, accepted, (const uint8_t[]){CFG, asked}, 2);
    answer_is_owed = false;
}

static void judge_requests(void) {
    for (size_t at = 0, size; at < uart.written; at += size) {
        const uint8_t *frame = uart.sent + at;
        size = valid_size(frame, uart.written - at);
        REQUIRE(size > 0 && frame[2] == CFG && frame[3] != CFG_SAVE);
        REQUIRE(frame[3] != CFG_VALSET || frame[HEADER + 1] == 1); /* to RAM alone */
        asked = frame[3];
        answer_is_owed = true;
    }
}

static void judge_fix(const tc_flight_input *fix) {
    bool carried = false;
    for (size_t back = 84 + OVERHEAD; !carried && back <= uart.read && back <= 256; back++) {
        const uint8_t *frame = uart.history + uart.read - back, *pvt = frame + HEADER;
        carried = valid_size(frame, back) >= 84 + OVERHEAD && frame[2] == NAV && frame[3] == PVT &&
                  (uint32_t)fix->gps_coordinates[0] == tc_little_32(pvt + 28) &&
                  (uint32_t)fix->gps_coordinates[1] == tc_little_32(pvt + 24) &&
                  (fix->gps_fix < 2 || (pvt[21] & 1) != 0);
    }
    REQUIRE(carried && fix->gps_fix >= 0 && fix->gps_fix <= 6);
    REQUIRE((fix->gps_accuracy[0] | fix->gps_accuracy[1] | fix->gps_accuracy[2]) >= 0);
}

/* Lets time pass, then reads all that has arrived. Returns whether there was a fix. */
static bool run(uint32_t milliseconds) {
    static tc_flight_input fix;
    bool any = false;
    do {
        uart_begin_step(milliseconds);
        fix.fresh = 0;
        tc_ublox_step(&gps, &fix);
        judge_requests();
        if (fix.fresh != 0) {
            judge_fix(&fix);
            any = true;
        }
        milliseconds = 1;
    } while (uart.read < uart.arrived);
    return any;
}

/* A working receiver that stands still, for at most four seconds. */
static bool recovers(const uint8_t *pvt) {
    for (int round = 0; round < 20; round++) {
        if (answer_is_owed) {
            answer(1);
        } else {
            send(NAV, PVT, pvt, PVT_SIZE);
        }
        if (run(200)) {
            return true;
        }
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script input = {data, size};
    uint8_t payload[LONGEST] = {0};
    uart_reset();
    asked = 0;
    answer_is_owed = false;
    tc_ublox_init(&gps);
    while (input.left > 0) {
        const uint8_t step = take8(&input), kind = step % KINDS, detail = step / KINDS;
        if (kind == NOISE) {
            uart_feed_noise(&input);
        } else if (kind == MESSAGE) {
            const uint8_t class = take8(&input), id = take8(&input);
            send(class, id, payload, take_run(&input, payload, LONGEST));
        } else if (kind == ANSWER) {
            answer(detail % 2);
        } else {
            run(1 + 32U * detail);
        }
    }
    REQUIRE(recovers(payload));
    return 0;
}
