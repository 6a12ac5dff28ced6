/* Stored parameters. Whatever the flash holds, a boot gives parameters in their ranges. After that,
 * a power cut at any moment gives back a set that the vehicle had, no older than the last save that
 * was reported done, and never an earlier signing time. Nothing is written in flight. */
#include "autopilot/autopilot.h"
#include "boards/stm32/flash.h"
#include "harness.h"

/* A store of 16 parameters in four slots runs the same code, much faster. */
enum { KEPT = 16, SECTOR_SIZE = 2 * 4096 };
#define FLASH_SECTOR_SIZE SECTOR_SIZE
#define tc_parameter_count KEPT
#define TC_PARAMETER_ROOM (KEPT + 1)
#define TC_EXCITE_ACCEL KEPT
#define TC_PARAMETER_VERSION 2
#undef TC_PARAMETER_COUNTS
#define TC_PARAMETER_COUNTS KEPT - 7, KEPT
/* Counting the turns of these loops would take half of the time, and guide nothing. */
#define UNGUIDED __attribute__((no_sanitize("coverage")))
UNGUIDED static uint32_t checksum(uint32_t crc, const void *data, size_t size);
UNGUIDED static bool is_blank(uint32_t address, uint32_t size);
#include "boards/pixhawk/storage.c"

enum { PLANT, DAMAGE, SPOIL, BOOT, BEFORE_KINDS };
enum { CHANGE, SET_KEY, RUN, ARM, LATER, FAIL, CUT, KINDS };
enum { BASE = 0x080C0000, FLASH_WORDS = 2 * SECTOR_SIZE / 4, MOST_SETS = 128 };

typedef struct {
    uint32_t parameters[KEPT], key[TC_SHA256_KEY_WORDS];
} settings;

static struct {
    uint32_t words[FLASH_WORDS];
    bool unreadable[FLASH_WORDS / FLASH_LINE_WORDS];
    size_t work;         /* words read in this call */
    unsigned programmed; /* lines, in this call */
    uint8_t failures;    /* a bit for each of the next lines that will not take */
} flash;

static tc_autopilot autopilot;
static settings sets[MOST_SETS]; /* those that a boot may give */
static size_t set_count;
static uint64_t signed_until; /* no boot may start before this */
static bool flying;           /* armed since before the last tick */

UNGUIDED static size_t place(uint32_t address, size_t count) {
    const size_t first = (address - BASE) / 4;
    REQUIRE(address % 4 == 0 && first < FLASH_WORDS && first + count <= FLASH_WORDS);
    return first;
}

bool flash_usable(void) {
    return true;
}

uint32_t flash_sector_address(uint32_t sector) {
    REQUIRE(sector < 2);
    return BASE + sector * SECTOR_SIZE;
}

UNGUIDED bool flash_read(uint32_t address, uint32_t *words, size_t count) {
    const size_t first = place(address, count), line = first / FLASH_LINE_WORDS;
    flash.work += count;
    REQUIRE(flash.work <= 2 * FLASH_WORDS);
    memcpy(words, flash.words + first, 4 * count);
    bool readable = true;
    for (size_t each = line; each * FLASH_LINE_WORDS < first + count; each++) {
        readable &= !flash.unreadable[each];
    }
    return readable;
}

void flash_erase(uint32_t sector) {
    REQUIRE(!autopilot.flight.armed);
    const size_t first = place(flash_sector_address(sector), SECTOR_SIZE / 4);
    memset(flash.words + first, 0xFF, SECTOR_SIZE);
    memset(flash.unreadable + first / FLASH_LINE_WORDS, false, sizeof flash.unreadable / 2);
}

void flash_program(uint32_t address, const uint32_t line[FLASH_LINE_WORDS]) {
    const size_t first = place(address, FLASH_LINE_WORDS);
    flash.programmed++;
    REQUIRE(first % FLASH_LINE_WORDS == 0 && !flash.unreadable[first / FLASH_LINE_WORDS]);
    REQUIRE(!flying && flash.programmed <= (autopilot.flight.armed ? 1U : 3U));
    for (size_t index = 0; index < FLASH_LINE_WORDS; index++) {
        REQUIRE(flash.words[first + index] == UINT32_MAX);
        flash.words[first + index] = line[index];
    }
    flash.unreadable[first / FLASH_LINE_WORDS] = flash.failures & 1;
    flash.failures >>= 1;
}

void watchdog_start(uint32_t milliseconds) {
    (void)milliseconds;
}

void runtime_report(tc_autopilot *to, const char *text) {
    (void)to, (void)text;
}

static settings present(void) {
    settings now;
    memcpy(now.parameters, autopilot.flight.parameters, sizeof now.parameters);
    memcpy(now.key, autopilot.link.signing.key, sizeof now.key);
    return now;
}

static void boot(void) {
    static tc_flight defaults;
    if (defaults.parameters[TC_LOOP_RATE] == 0) {
        tc_flight_init(&defaults);
    }
    memset(&store, 0, sizeof store);
    memset(record, 0, sizeof record);
    /* Clearing only what storage uses keeps the harness fast. */
    memset(&autopilot, 0, offsetof(tc_autopilot, link.peers));
    autopilot.link.status = &autopilot.status;
    memcpy(autopilot.flight.parameters, defaults.parameters, sizeof defaults.parameters);
    autopilot.flight.armed = flying = false;
    flash.work = 0;
    storage_load(&autopilot);
    require_parameters_in_range(autopilot.flight.parameters, KEPT);
}

static void cut_power(void) {
    boot();
    const settings now = present();
    size_t found = 0;
    while (found < set_count && memcmp(&sets[found], &now, sizeof now) != 0) {
        found++;
    }
    REQUIRE(found < set_count);
    REQUIRE(autopilot.link.signing.freshness.now >= signed_until);
    sets[0] = now;
    set_count = 1;
}

/* A record that is right but for a few words. No flash outlives 2^31 saves. */
static void plant(script *input, uint8_t detail) {
    static uint32_t own_layout;
    own_layout = own_layout != 0 ? own_layout : layout(TC_PARAMETER_VERSION);
    uint32_t *words = flash.words + detail % SLOTS * (SLOT_SIZE / 4);
    memset(words, 0, 4 * WORDS);
    words[FORMAT] = FORMAT_OF(TC_PARAMETER_VERSION);
    words[LENGTH] = WORDS;
    words[SEQUENCE] = take8(input);
    words[LAYOUT] = own_layout;
    for (size_t index = 0; index < KEPT; index++) {
        words[VALUES + index] = tc_parameter_table[index].initial;
    }
    for (int left = detail / SLOTS % 4; left > 0; left--) {
        const size_t index = take8(input) % WORDS;
        words[index] = take32(input);
    }
    words[SEQUENCE] &= INT32_MAX;
    if (words[LENGTH] - LENGTH <= SLOT_SIZE / 4 - LENGTH) {
        words[CHECKSUM] = checksum(UINT32_MAX, words + LENGTH, 4 * (words[LENGTH] - LENGTH));
    }
}

static void fill_flash(script *input) {
    memset(&flash, 0, sizeof flash);
    memset(flash.words, 0xFF, sizeof flash.words);
    for (uint8_t step; input->left > 0 && (step = take8(input)) % BEFORE_KINDS != BOOT;) {
        if (step % BEFORE_KINDS == PLANT) {
            plant(input, step / BEFORE_KINDS);
            continue;
        }
        const size_t index = take16(input) % FLASH_WORDS;
        if (step % BEFORE_KINDS == DAMAGE) {
            flash.words[index] = take32(input);
        } else {
            flash.unreadable[index / FLASH_LINE_WORDS] = true;
        }
    }
}

static void tick(void) {
    flash.work = flash.programmed = 0;
    store.quiet_ticks += QUIET_TICKS / 2;
    flying &= autopilot.flight.armed;
    storage_renew_lease(&autopilot);
    storage_poll(&autopilot);
    if (flying) {
        return;
    }
    flying = autopilot.flight.armed;
    const bool failure_was_announced = autopilot.link.texts.count != 0;
    if (!failure_was_announced && !autopilot.unsaved && store.attempts_left == 0) {
        sets[0] = present();
        set_count = 1;
        signed_until = autopilot.link.signing.keyed ? autopilot.link.signing.freshness.now : 0;
    }
}

static void change(script *input, uint8_t kind, uint8_t detail) {
    if (kind == CHANGE) {
        tc_flight_set_parameter(&autopilot.flight, detail % KEPT, take32(input));
    } else {
        const uint64_t lease = autopilot.link.signing.lease;
        tc_signing_restore(&autopilot.link.signing,
                           (const uint32_t[TC_SHA256_KEY_WORDS]){detail % 4},
                           autopilot.link.signing.freshness.now);
        autopilot.link.signing.lease = lease;
        signed_until = autopilot.link.signing.keyed ? signed_until : 0;
    }
    autopilot.unsaved = true;
    REQUIRE(set_count < MOST_SETS);
    sets[set_count++] = present();
}

static void play(script *input) {
    const uint8_t step = take8(input), kind = step % KINDS, detail = step / KINDS;
    if (kind <= SET_KEY && !autopilot.flight.armed) {
        change(input, kind, detail);
    } else if (kind == RUN) {
        for (int left = detail % 12; left >= 0; left--) {
            tick();
        }
    } else if (kind == ARM) {
        autopilot.flight.armed = !autopilot.flight.armed;
    } else if (kind == LATER) {
        for (int left = detail; left >= 0; left--) {
            autopilot.link.signing.freshness.now += 40 * TC_STAMPS_PER_SECOND;
            tick();
        }
    } else if (kind == FAIL) {
        flash.failures = take8(input);
    } else if (kind == CUT) {
        cut_power();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script input = {data, size};
    fill_flash(&input);
    boot();
    sets[0] = present();
    set_count = 1;
    signed_until = 0;
    while (input.left > 0) {
        play(&input);
    }
    cut_power();
    return 0;
}
