#include "drivers/ublox.h"

enum {
    SYNC_1 = 0xB5,
    SYNC_2 = 0x62,
    HEADER = 6, /* two of sync, class, id, two of length */
    NAV = 0x01,
    PVT = 0x07,
    PVT_LEAST = 84, /* from a u-blox 7 */
    ACK = 0x05,
    CFG = 0x06,
    CFG_PRT = 0x00,
    CFG_MSG = 0x01,
    CFG_RATE = 0x08,
    CFG_NAV5 = 0x24,
    CFG_VALSET = 0x8A,
    BAUD = 115200,
    PERIOD_MS = 200,
    AIRBORNE_4G = 8,
    SETTLE_MS = 150,  /* for the new rate to take hold, and earlier answers to pass */
    ANSWER_MS = 1100, /* a receiver answers within a second */
    SILENCE_MS = 1500,
    LONGEST = 100,       /* of a frame that matters: NAV-PVT */
    OCTETS_PER_STEP = 24 /* twice what the line can bring */
};
_Static_assert(sizeof((tc_ublox *)0)->held >= LONGEST + OCTETS_PER_STEP, "a step must fit");

#define U16(x) (uint8_t)(x), (uint8_t)((x) >> 8)
#define U32(x) U16(x), U16((x) >> 16)
#define VALSET_TO_RAM 0, 1, 0, 0

/* Up to the M8, each setting has its own message. From the M10 on there are only keys. */
static const uint8_t old_port[20] = {1, 0, U16(0), U32(0x08D0), U32(BAUD), U16(1), U16(1)};
static const uint8_t old_rate[] = {U16(PERIOD_MS), U16(1), U16(0)};
static const uint8_t old_model[36] = {U16(1), AIRBORNE_4G};
static const uint8_t old_output[] = {NAV, PVT, 1};
static const uint8_t new_port[] = {VALSET_TO_RAM, U32(0x40520001), U32(BAUD)};
// clang-format off
static const uint8_t new_settings[] = {
    VALSET_TO_RAM,
    U32(0x10740001), 1,              /* UBX out of UART1 */
    U32(0x10740002), 0,              /* and no NMEA */
    U32(0x30210001), U16(PERIOD_MS), /* a measurement this often */
    U32(0x30210002), U16(1),         /* and a solution for each */
    U32(0x20110021), AIRBORNE_4G,
    U32(0x20910007), 1,              /* NAV-PVT for each solution */
};
// clang-format on

/* The likeliest first. An attempt tries only one, and then waits over a second for its answer:
 * a receiver that has seen 100 framing errors stops listening for the rest of that second. */
static const uint32_t bauds[] = {BAUD, 38400, 9600, 230400, 57600, 460800, 921600};

enum { ASK_FOR_BAUD, FOLLOW, NEW_SETTINGS, OLD_RATE, OLD_MODEL, OLD_OUTPUT, LISTEN, SILENT };

static uint16_t checksum(const uint8_t *frame, size_t length) {
    uint8_t a = 0, b = 0;
    for (size_t i = 2; i < HEADER + length; i++) {
        a += frame[i];
        b += a;
    }
    return (uint16_t)(b << 8 | a);
}

static size_t pack(uint8_t *frame, uint8_t id, const uint8_t *payload, size_t length) {
    const uint8_t header[] = {SYNC_1, SYNC_2, CFG, id, U16(length)};
    for (size_t i = 0; i < HEADER + length; i++) {
        frame[i] = i < HEADER ? header[i] : payload[i - HEADER];
    }
    const uint16_t sum = checksum(frame, length);
    frame[HEADER + length] = (uint8_t)sum;
    frame[HEADER + length + 1] = (uint8_t)(sum >> 8);
    return HEADER + length + 2;
}

static void ask_for_baud(tc_ublox *gps) {
    const uint32_t present = bauds[gps->attempt % TC_COUNT(bauds)];
    uint8_t frames[64];
    size_t count = pack(frames, CFG_PRT, old_port, sizeof old_port);
    count += pack(frames + count, CFG_VALSET, new_port, sizeof new_port);
    tc_port_uart_open(TC_UART_GPS, present);
    (void)tc_port_uart_write(TC_UART_GPS, frames, count);
    tc_part_pause(&gps->part, 10 + (uint32_t)count * 10000 / present);
}

static void ask(tc_ublox *gps, uint8_t id, const uint8_t *payload, size_t length) {
    uint8_t frame[64];
    (void)tc_port_uart_write(TC_UART_GPS, frame, pack(frame, id, payload, length));
    gps->awaited = id;
    tc_part_pause(&gps->part, ANSWER_MS);
}

static void start_again(tc_ublox *gps) {
    if (gps->part.health == TC_HEALTH_WORKING) {
        gps->part.errors++;
        gps->part.health = TC_HEALTH_STARTING;
        gps->attempt = 0;
    } else if (++gps->attempt >= TC_COUNT(bauds)) {
        gps->part.health = TC_HEALTH_MISSING;
        gps->attempt %= 2 * TC_COUNT(bauds);
    }
    gps->step = gps->awaited = 0;
    gps->part.pause = 0;
}

static void take_step(tc_ublox *gps) {
    const uint8_t step = gps->step++;
    if (gps->awaited != 0 || step == SILENT) {
        start_again(gps);
    } else if (step == ASK_FOR_BAUD) {
        ask_for_baud(gps);
    } else if (step == FOLLOW) {
        tc_port_uart_open(TC_UART_GPS, BAUD);
        tc_part_pause(&gps->part, SETTLE_MS);
        /* Every other round suits an old receiver that ignores keys instead of refusing them. */
        gps->step = gps->attempt < TC_COUNT(bauds) ? NEW_SETTINGS : OLD_RATE;
    } else if (step == NEW_SETTINGS) {
        ask(gps, CFG_VALSET, new_settings, sizeof new_settings);
    } else if (step == OLD_RATE) {
        ask(gps, CFG_RATE, old_rate, sizeof old_rate);
    } else if (step == OLD_MODEL) {
        ask(gps, CFG_NAV5, old_model, sizeof old_model);
    } else if (step == OLD_OUTPUT) {
        ask(gps, CFG_MSG, old_output, sizeof old_output);
    } else {
        tc_part_pause(&gps->part, SILENCE_MS);
    }
}

static void take_answer(tc_ublox *gps, bool accepted) {
    const bool by_keys = gps->awaited == CFG_VALSET;
    gps->awaited = 0;
    gps->part.pause = 0;
    if (by_keys && accepted) {
        gps->step = LISTEN;
    } else if (!by_keys && !accepted) {
        start_again(gps);
    }
}

/* MAVLink's GPS_FIX_TYPE. */
static int32_t fix_type(uint8_t type, uint8_t flags) {
    if ((flags & 0x01) == 0 || type < 2 || type > 4) {
        return 1;
    }
    if (type == 2) {
        return 2;
    }
    const int carrier = flags >> 6; /* 1 floating, 2 fixed */
    if (carrier == 1 || carrier == 2) {
        return 4 + carrier;
    }
    return (flags & 0x02) != 0 ? 4 : 3;
}

static int32_t accuracy(const uint8_t *at) {
    const uint32_t value = tc_little_32(at);
    return value > INT32_MAX ? INT32_MAX : (int32_t)value;
}

static void report(const uint8_t *pvt, tc_flight_input *input) {
    input->gps_fix = fix_type(pvt[20], pvt[21]);
    input->gps_satellites = pvt[23];
    input->gps_coordinates[0] = (int32_t)tc_little_32(pvt + 28);
    input->gps_coordinates[1] = (int32_t)tc_little_32(pvt + 24);
    input->gps_altitude = (int32_t)tc_little_32(pvt + 36);
    for (size_t i = 0; i < 3; i++) {
        input->gps_velocity[i] = (int32_t)tc_little_32(pvt + 48 + 4 * i);
    }
    input->gps_accuracy[0] = accuracy(pvt + 40);
    input->gps_accuracy[1] = accuracy(pvt + 44);
    input->gps_accuracy[2] = accuracy(pvt + 68);
    input->fresh |= TC_FRESH_GPS;
}

static void take_frame(tc_ublox *gps, const uint8_t *frame, size_t length, tc_flight_input *input) {
    const uint8_t class = frame[2], id = frame[3], *payload = frame + HEADER;
    if (class == NAV && id == PVT && length >= PVT_LEAST && gps->step == SILENT) {
        report(payload, input);
        gps->part.health = TC_HEALTH_WORKING;
        tc_part_pause(&gps->part, SILENCE_MS);
    } else if (class == ACK && length == 2 && gps->awaited != 0 && payload[0] == CFG &&
               payload[1] == gps->awaited) {
        take_answer(gps, id == 1);
    }
}

/* Returns how many octets it is done with. A false start costs one, as it may hide a true one. */
static size_t take_octets(tc_ublox *gps, const uint8_t *frame, size_t count,
                          tc_flight_input *input) {
    if (count < HEADER) {
        return 0;
    }
    const size_t length = tc_little_16(frame + 4), size = HEADER + length + 2;
    if (frame[0] != SYNC_1 || frame[1] != SYNC_2 || size > LONGEST) {
        return 1;
    }
    if (count < size) {
        return 0;
    }
    if (checksum(frame, length) != tc_little_16(frame + HEADER + length)) {
        tc_part_count_error(&gps->part);
        return 1;
    }
    take_frame(gps, frame, length, input);
    return size;
}

void tc_ublox_init(tc_ublox *gps) {
    *gps = (tc_ublox){0};
    tc_port_uart_open(TC_UART_GPS, BAUD);
    tc_part_pause(&gps->part, TC_POWER_UP_MS);
}

void tc_ublox_step(tc_ublox *gps, tc_flight_input *input) {
    const size_t count =
        gps->received + tc_port_uart_read(TC_UART_GPS, gps->held + gps->received, OCTETS_PER_STEP);
    size_t done = 0;
    for (size_t step = 1; step != 0; done += step) {
        step = take_octets(gps, gps->held + done, count - done, input);
    }
    gps->received = tc_drop_octets(gps->held, count, done);
    if (!tc_part_paused(&gps->part)) {
        take_step(gps);
    }
}
