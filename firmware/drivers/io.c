#include "drivers/io.h"

/* Pages of registers. */
enum { CONFIG = 0, STATUS = 1, RC = 4, SETUP = 50, WIDTHS = 54, FAILSAFE = 55, DISARMED = 109 };

/* Registers of the set-up page. */
enum {
    ARMING = 1,
    FAST_OUTPUTS = 2,
    FAST_RATE = 4,
    REBOOT = 10, /* through its bootloader, which waits 0.2 s for an upload */
    FORCE_SAFETY_OFF = 12,
    FORCE_SAFETY_ON = 14, /* from PX4 1.14 it acknowledges a press instead */
    PX4_5_SAFETY_OFF = 15,
    PX4_5_GROUP_RATES = 19,
    ARDUPILOT_RC_PROTOCOLS = 23,
    ARDUPILOT_OUTPUTS = 27
};

/* Bits of the arming register. */
enum {
    MAY_ARM = 1 << 0,
    ARMED = 1 << 1,
    /* Protocol 4 sends no pulses until told to leave RC alone. That bit moved in PX4 1.10, and
     * each release gives the other bit a meaning too, so both are set for a moment. */
    PX4_4_READY = 3 << 6,
    ARDUPILOT_IGNORE_SWITCH = 1 << 11
};

enum {
    MAGIC = 22027, /* what a FORCE_SAFETY_ register must be given */
    REBOOT_MAGIC = 14662,
    REBOOT_MS = 350, /* it begins after 0.1 s, and nothing must reach the bootloader */
    PX4_FLAGS = 2,   /* a register of the status page, which has the five bits below */
    PX4_4_SET_UP = 1 << 10,
    PX4_5_SET_UP = 1 << 8,
    PX4_4_SAFETY_IS_OFF = 1 << 12,
    PX4_5_SAFETY_IS_OFF = 1 << 10,
    PX4_5_PRESSED = 1 << 14,
    /* ArduPilot's status page has grown, and its safety flag has moved. */
    ARDUPILOT_SAFETY = 16,
    ARDUPILOT_OLD_SAFETY = 10,
    ARDUPILOT_RC_REGISTERS = 19,
    /* Where the channels begin in the RC page, and the flags for a good signal and for failsafe. */
    PX4_FIRST_CHANNEL = 6,
    PX4_RC_OK = 0x10,
    PX4_RC_FAILSAFE = 0x02,
    ARDUPILOT_FIRST_CHANNEL = 2,
    ARDUPILOT_RC_OK = 0x0200,
    ARDUPILOT_RC_FAILSAFE = 0x0100,
    SIDE_JOB_EVERY = 5, /* requests; the others send the widths */
    MAX_FAILURES = 10
};

enum {
    PX4_4 = TC_DIALECT_PX4_4,
    PX4_5 = TC_DIALECT_PX4_5,
    ARDUPILOT = TC_DIALECT_ARDUPILOT,
    ALL = PX4_4 | PX4_5 | ARDUPILOT
};

/* Set-up runs through these in order. The widths come first, to replace any that a restart left.
 * An IO that has been set up before is rebooted, once: nothing else clears all that an autopilot
 * can leave in it, such as DShot, a plane's mixer or a flight termination. */
enum {
    IDENTIFY,
    FIRST_WIDTHS,
    CHECK_IF_USED,
    SAFETY_FOR_REBOOT,
    ASK_FOR_REBOOT,
    CHECK_RC_PAGE,
    FIND_SAFETY,
    SET_FAILSAFE,
    SET_DISARMED,
    SET_READY,
    SET_FAST_RATE,
    SET_FAST_OUTPUTS,
    SET_GROUP_RATES,
    SET_RC_PROTOCOLS,
    SET_OUTPUTS,
    FORCE_SAFETY,
    SHOW_SAFETY,
    SET_ARMING,
    FIRST_SAFETY,
    /* The jobs that repeat once it is set up. */
    SEND_WIDTHS,
    READ_RC,
    READ_SAFETY,
    CHECK_ARMING,
    SEND_ARMING,
    ACKNOWLEDGE,
    RELEASE
};

/* The firmwares that need each job of the set-up. */
static const uint8_t dialects[SEND_WIDTHS] = {
    [FIRST_WIDTHS] = ALL,
    [CHECK_IF_USED] = ALL,
    [SAFETY_FOR_REBOOT] = ALL, /* it reboots only with its safety on */
    [ASK_FOR_REBOOT] = ALL,
    [CHECK_RC_PAGE] = ARDUPILOT,
    [FIND_SAFETY] = ARDUPILOT,
    [SET_FAILSAFE] = ALL,
    [SET_DISARMED] = PX4_4 | PX4_5, /* which since 1.10 is what a lost FMU leaves */
    [SET_READY] = PX4_4,
    [SET_FAST_RATE] = PX4_4 | ARDUPILOT,
    [SET_FAST_OUTPUTS] = PX4_4 | ARDUPILOT,
    [SET_GROUP_RATES] = PX4_5,
    [SET_RC_PROTOCOLS] = ARDUPILOT,
    [SET_OUTPUTS] = ARDUPILOT,
    [FORCE_SAFETY] = ALL,
    [SHOW_SAFETY] = PX4_5,
    [SET_ARMING] = ALL,
    [FIRST_SAFETY] = ALL,
};

static void restart_setup(tc_io *io, uint8_t health, uint32_t pause_ms) {
    io->part.health = health;
    io->job = IDENTIFY;
    io->safe = true;
    io->pressed = false;
    tc_part_pause(&io->part, pause_ms);
}

void tc_io_init(tc_io *io) {
    *io = (tc_io){0};
    tc_io_link_open();
    restart_setup(io, TC_HEALTH_STARTING, 0);
}

static void set(tc_io *io, uint8_t address, uint16_t value) {
    tc_io_link_write(&io->link, SETUP, address, &value, 1);
}

static uint16_t arming(const tc_io *io, bool live) {
    if (!live) {
        return MAY_ARM;
    }
    return MAY_ARM | ARMED | (io->part.identity == ARDUPILOT ? ARDUPILOT_IGNORE_SWITCH : 0);
}

/* ArduPilot takes its sixteen failsafe widths whole or not at all. */
static void send_disarmed_widths(tc_io *io, uint8_t page) {
    uint16_t widths[16] = {0};
    for (size_t i = 0; i < TC_IO_OUTPUTS; i++) {
        widths[i] = io->sent.disarmed[i];
    }
    tc_io_link_write(&io->link, page, 0, widths,
                     io->part.identity == ARDUPILOT ? TC_COUNT(widths) : TC_IO_OUTPUTS);
}

static uint8_t first_channel(const tc_io *io) {
    return io->part.identity == ARDUPILOT ? ARDUPILOT_FIRST_CHANNEL : PX4_FIRST_CHANNEL;
}

static void send(tc_io *io, const tc_io_outputs *outputs) {
    static const uint16_t rates[] = {TC_PORT_PWM_HERTZ, TC_PORT_PWM_HERTZ, TC_PORT_PWM_HERTZ};
    static const uint16_t every_protocol[] = {1, 0};
    const bool ardupilot = io->part.identity == ARDUPILOT;
    /* An IO that restarts in flight must not wait for the switch. */
    const bool released = outputs->live || !outputs->has_switch;
    tc_io_link *link = &io->link;
    switch (io->job) {
    case IDENTIFY:
        io->sent = *outputs;
        tc_io_link_set_failsafe_write(WIDTHS, outputs->disarmed, TC_IO_OUTPUTS);
        tc_io_link_read(link, CONFIG, 0, 2);
        break;
    case CHECK_IF_USED:
        tc_io_link_read(link, ardupilot ? SETUP : STATUS, ardupilot ? ARMING : PX4_FLAGS, 1);
        break;
    case ASK_FOR_REBOOT:
        set(io, REBOOT, REBOOT_MAGIC);
        break;
    case CHECK_RC_PAGE:
        tc_io_link_read(link, RC, ARDUPILOT_RC_REGISTERS, 1);
        break;
    case FIND_SAFETY:
        tc_io_link_read(link, STATUS, ARDUPILOT_SAFETY, 1);
        break;
    case SET_FAILSAFE:
    case SET_DISARMED:
        send_disarmed_widths(io, io->job == SET_FAILSAFE ? FAILSAFE : DISARMED);
        break;
    case SET_READY:
        set(io, ARMING, PX4_4_READY);
        break;
    case SET_FAST_RATE:
        set(io, FAST_RATE, TC_PORT_PWM_HERTZ);
        break;
    case SET_FAST_OUTPUTS:
    case SET_OUTPUTS:
        set(io, io->job == SET_OUTPUTS ? ARDUPILOT_OUTPUTS : FAST_OUTPUTS, 0xFF);
        break;
    case SET_GROUP_RATES:
        tc_io_link_write(link, SETUP, PX4_5_GROUP_RATES, rates, TC_COUNT(rates));
        break;
    case SET_RC_PROTOCOLS:
        tc_io_link_write(link, SETUP, ARDUPILOT_RC_PROTOCOLS, every_protocol, 2);
        break;
    case SAFETY_FOR_REBOOT:
    case FORCE_SAFETY:
    case ACKNOWLEDGE:
        set(io, io->job == FORCE_SAFETY && released ? FORCE_SAFETY_OFF : FORCE_SAFETY_ON, MAGIC);
        break;
    case SHOW_SAFETY:
    case RELEASE:
        set(io, PX4_5_SAFETY_OFF, io->job == RELEASE || released);
        break;
    case SET_ARMING:
    case SEND_ARMING:
        io->sent.live = outputs->live;
        set(io, ARMING, arming(io, outputs->live));
        break;
    case FIRST_SAFETY:
    case READ_SAFETY:
        tc_io_link_read(link, STATUS, ardupilot ? io->safety_address : PX4_FLAGS, 1);
        break;
    case READ_RC:
        tc_io_link_read(link, RC, 0, first_channel(io) + TC_RADIO_CHANNELS);
        break;
    case CHECK_ARMING:
        tc_io_link_read(link, SETUP, ARMING, 1);
        break;
    default:
        tc_io_link_write(link, WIDTHS, 0, outputs->widths, TC_IO_OUTPUTS);
        break;
    }
    io->waiting = true;
}

/* A TC_DIALECT_, or 0, from the first two registers of the CONFIG page. ArduPilot also says
 * protocol 4, but has a second version number where PX4 has the hardware's. */
static uint16_t dialect(uint16_t protocol, uint16_t second) {
    if (protocol == 4 && second == 10) {
        return ARDUPILOT;
    }
    if (protocol == 4 && second <= 2) {
        return PX4_4;
    }
    return protocol == 5 ? PX4_5 : 0;
}

static void read_rc_page(tc_io *io) {
    const bool ardupilot = io->part.identity == ARDUPILOT;
    const uint16_t first = tc_io_link_register(&io->link, 0);
    const uint16_t count = ardupilot ? first & 0xFF : first;
    const uint16_t px4_flags = tc_io_link_register(&io->link, 1);
    const bool good = ardupilot
                          ? (first & (ARDUPILOT_RC_OK | ARDUPILOT_RC_FAILSAFE)) == ARDUPILOT_RC_OK
                          : (px4_flags & (PX4_RC_OK | PX4_RC_FAILSAFE)) == PX4_RC_OK;
    if (good && count > 0) {
        for (size_t i = 0; i < TC_RADIO_CHANNELS; i++) {
            io->radio.channels[i] =
                i < count ? tc_io_link_register(&io->link, first_channel(io) + i) : 0;
        }
        io->radio.fresh = true;
    }
}

static void read_safety_flags(tc_io *io, uint16_t flags) {
    const uint16_t kind = io->part.identity;
    const uint16_t px4_safety_off = kind == PX4_4 ? PX4_4_SAFETY_IS_OFF : PX4_5_SAFETY_IS_OFF;
    io->safe = (flags & (kind == ARDUPILOT ? 0xFF : px4_safety_off)) == 0;
    io->pressed = kind == PX4_5 && (flags & PX4_5_PRESSED) != 0;
}

/* PX4's firmware has a flag for this. On ArduPilot's, any autopilot that has set it up has left a
 * bit in the arming register. */
static bool was_set_up_before(const tc_io *io, uint16_t reply) {
    const uint16_t kind = io->part.identity;
    if (kind == ARDUPILOT) {
        return reply != 0;
    }
    return (reply & (kind == PX4_4 ? PX4_4_SET_UP : PX4_5_SET_UP)) != 0;
}

/* False if the reply ends this set-up. */
static bool handle_reply(tc_io *io, bool refused) {
    const uint16_t first = tc_io_link_register(&io->link, 0);
    bool known = true;
    switch (io->job) {
    case IDENTIFY:
        io->part.identity = refused ? 0 : dialect(first, tc_io_link_register(&io->link, 1));
        known = io->part.identity != 0;
        break;
    case CHECK_RC_PAGE: /* it was longer, and laid out otherwise, in ArduPilot's first releases */
        known = refused;
        break;
    case FIND_SAFETY:
        io->safety_address = refused ? ARDUPILOT_OLD_SAFETY : ARDUPILOT_SAFETY;
        break;
    case FORCE_SAFETY: /* protocol 5 has the one register in PX4 1.13, and the other since */
    case SHOW_SAFETY:
        known = !refused || io->part.identity == PX4_5;
        break;
    default:
        known = !refused;
        break;
    }
    if (!known) {
        restart_setup(io, TC_HEALTH_UNKNOWN, io->sent.live ? 0 : TC_RETRY_MS);
        return false;
    }
    if (io->job == CHECK_ARMING && (first & MAY_ARM) == 0) {
        io->part.errors++; /* the IO has restarted */
        restart_setup(io, TC_HEALTH_STARTING, 0);
        return false;
    }
    if (io->job == ASK_FOR_REBOOT) {
        io->clean = true;
        restart_setup(io, TC_HEALTH_STARTING, REBOOT_MS);
        return false;
    }
    if (io->job == CHECK_IF_USED) {
        io->clean = !was_set_up_before(io, first);
    } else if (io->job == READ_RC) {
        read_rc_page(io);
    } else if (io->job == FIRST_SAFETY || io->job == READ_SAFETY) {
        read_safety_flags(io, first);
    }
    return true;
}

static uint8_t next_job(tc_io *io, const tc_io_outputs *outputs) {
    static const uint8_t side_jobs[] = {READ_RC, READ_SAFETY, READ_RC, CHECK_ARMING};
    for (int job = io->job + 1; job < SEND_WIDTHS; job++) {
        const bool needless = io->clean && job >= CHECK_IF_USED && job <= ASK_FOR_REBOOT;
        if ((dialects[job] & io->part.identity) != 0 && !needless) {
            return (uint8_t)job;
        }
    }
    io->part.health = TC_HEALTH_WORKING;
    if (io->job == ACKNOWLEDGE) {
        io->pressed = false;
        return RELEASE;
    }
    io->turn = (uint8_t)((io->turn + 1) % (SIDE_JOB_EVERY * TC_COUNT(side_jobs)));
    if (io->turn % SIDE_JOB_EVERY != 0) {
        return SEND_WIDTHS;
    }
    if (outputs->live != io->sent.live) {
        return SEND_ARMING;
    }
    return io->pressed ? ACKNOWLEDGE : side_jobs[io->turn / SIDE_JOB_EVERY];
}

static bool is_set_up_for(const tc_io *io, const tc_io_outputs *outputs) {
    bool same = io->sent.has_switch == outputs->has_switch;
    for (size_t i = 0; i < TC_IO_OUTPUTS; i++) {
        same &= io->sent.disarmed[i] == outputs->disarmed[i];
    }
    /* Without a switch, or in flight, nothing may leave the outputs held. */
    return same && !(io->job == READ_SAFETY && io->safe && (outputs->live || !outputs->has_switch));
}

void tc_io_step(tc_io *io, const tc_io_outputs *outputs) {
    if (io->waiting) {
        const tc_io_outcome outcome = tc_io_link_poll(&io->link);
        if (outcome == TC_IO_PENDING) {
            return;
        }
        io->waiting = false;
        if (tc_part_failed_too_often(&io->part, outcome != TC_IO_FAILED, MAX_FAILURES)) {
            restart_setup(io, TC_HEALTH_MISSING, outputs->live ? 0 : TC_POWER_UP_MS);
        } else if (outcome != TC_IO_FAILED && handle_reply(io, outcome == TC_IO_REFUSED)) {
            if (is_set_up_for(io, outputs)) {
                io->job = next_job(io, outputs);
            } else {
                restart_setup(io, TC_HEALTH_STARTING, 0);
            }
        }
    }
    if (!tc_part_paused(&io->part)) {
        send(io, outputs);
    }
}
