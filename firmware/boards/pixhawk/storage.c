// Each save is a whole record in the next blank slot of two sectors. The record with the highest
// sequence number and a right checksum counts, and its sector is never erased.
#include "boards/pixhawk/storage.h"

#include "boards/stm32/flash.h"
#include "boards/stm32/life.h"
#include "boards/stm32/restart.h"

#define FORMAT_1 0x31505354U // "TSP1"

enum {
    SLOT_SIZE = 4096,
    SECTOR_SLOTS = FLASH_SECTOR_SIZE / SLOT_SIZE,
    SLOTS = 2 * SECTOR_SLOTS,
    QUIET_TICKS = 200, // a burst of changes becomes one save
    ATTEMPTS = 3,
};

// A record's words. LAYOUT is the checksum of the parameters' names. CHECKSUM covers what follows.
enum { FORMAT, CHECKSUM, LENGTH, SEQUENCE, LAYOUT, VALUES };
enum { LINES = (VALUES + TC_PARAMETER_ROOM + FLASH_LINE_WORDS - 1) / FLASH_LINE_WORDS };
enum { WORDS = LINES * FLASH_LINE_WORDS };
_Static_assert(4 * WORDS <= SLOT_SIZE, "the parameters have outgrown a slot");

static uint32_t record[WORDS];

static struct {
    bool usable;
    uint32_t newest; // slot
    uint32_t attempts_left, quiet_ticks, slot, lines_written;
} store;

// CRC-32, continued from `crc`, with no final inversion.
static uint32_t checksum(uint32_t crc, const void *data, size_t size) {
    for (const uint8_t *octet = data; size > 0; size--) {
        crc ^= *octet++;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320U : 0);
        }
    }
    return crc;
}

static uint32_t address_of(uint32_t slot) {
    return flash_sector_address(slot / SECTOR_SLOTS) + slot % SECTOR_SLOTS * SLOT_SIZE;
}

static bool is_blank(uint32_t address, uint32_t size) {
    uint32_t words[64];
    uint32_t common = UINT32_MAX;
    for (uint32_t at = 0; at < size && common == UINT32_MAX; at += sizeof words) {
        common = flash_read(address + at, words, COUNT(words)) ? common : 0;
        for (size_t index = 0; index < COUNT(words); index++) {
            common &= words[index];
        }
    }
    return common == UINT32_MAX;
}

// The slot's sequence number if it holds a whole record with a number above `floor`, else 0.
static uint32_t sequence_in(uint32_t slot, uint32_t floor) {
    uint32_t head[VALUES];
    if (!flash_read(address_of(slot), head, VALUES) || head[FORMAT] != FORMAT_1 ||
        head[LENGTH] < VALUES || head[LENGTH] > SLOT_SIZE / 4 || head[SEQUENCE] <= floor) {
        return 0;
    }
    uint32_t crc = UINT32_MAX;
    for (uint32_t index = LENGTH; index < head[LENGTH]; index += FLASH_LINE_WORDS) {
        uint32_t words[FLASH_LINE_WORDS];
        const uint32_t left = head[LENGTH] - index;
        const uint32_t count = left < FLASH_LINE_WORDS ? left : FLASH_LINE_WORDS;
        if (!flash_read(address_of(slot) + 4 * index, words, count)) {
            return 0;
        }
        crc = checksum(crc, words, 4 * count);
    }
    return crc == head[CHECKSUM] ? head[SEQUENCE] : 0;
}

static uint32_t spare_sector(void) {
    return 1 - store.newest / SECTOR_SLOTS;
}

static void clear_spare_sector(void) {
    if (!is_blank(flash_sector_address(spare_sector()), FLASH_SECTOR_SIZE)) {
        watchdog_start(SLOW_WATCHDOG_MS);
        flash_erase(spare_sector());
    }
}

static uint32_t layout(void) {
    uint32_t crc = UINT32_MAX;
    for (size_t index = 0; index < tc_parameter_count; index++) {
        crc = checksum(crc, tc_parameter_table[index].name, sizeof tc_parameter_table[index].name);
    }
    return crc;
}

static bool restore(tc_flight *flight, uint32_t own_layout) {
    bool whole =
        flash_read(address_of(store.newest), record, WORDS) && record[LAYOUT] == own_layout;
    record[VALUES + TC_EXCITE_ACCEL] = 0; // it was meant for one flight
    for (uint16_t index = 0; whole && index < tc_parameter_count; index++) {
        whole = tc_flight_set_parameter(flight, index, record[VALUES + index]) == TC_VERDICT_OK;
    }
    if (!whole) {
        tc_flight_init(flight);
    }
    return whole;
}

void storage_load(tc_autopilot *autopilot) {
    store.usable = flash_usable();
    if (!store.usable) {
        life_report(autopilot, "Unknown flash layout: nothing is stored");
        return;
    }
    uint32_t sequence = 0;
    store.newest = SLOTS - 1;
    for (uint32_t slot = SLOTS; slot-- > 0;) {
        const uint32_t found = sequence_in(slot, sequence);
        if (found) {
            sequence = found;
            store.newest = slot;
        }
    }
    const uint32_t own_layout = layout();
    if (sequence && !restore(&autopilot->flight, own_layout)) {
        life_report(autopilot, "Stored parameters unfit: defaults in use");
    }
    record[FORMAT] = FORMAT_1;
    record[LENGTH] = WORDS;
    record[SEQUENCE] = sequence;
    record[LAYOUT] = own_layout;
    clear_spare_sector(); // now, so that the loop seldom has to stall for it
}

static uint32_t next_blank_slot(void) {
    for (uint32_t slot = store.newest + 1; slot % SECTOR_SLOTS != 0; slot++) {
        if (is_blank(address_of(slot), SLOT_SIZE)) {
            return slot;
        }
    }
    clear_spare_sector();
    watchdog_start(LOOP_WATCHDOG_MS);
    return spare_sector() * SECTOR_SLOTS;
}

static void write_next_line(tc_autopilot *autopilot) {
    if (store.lines_written == 0) {
        record[SEQUENCE]++;
        record[CHECKSUM] = checksum(UINT32_MAX, record + LENGTH, 4 * (WORDS - LENGTH));
        store.slot = next_blank_slot();
    }
    const uint32_t first = store.lines_written++ * FLASH_LINE_WORDS;
    flash_program(address_of(store.slot) + 4 * first, record + first);
    if (store.lines_written < LINES) {
        return;
    }
    store.lines_written = 0;
    if (sequence_in(store.slot, 0) == record[SEQUENCE]) {
        store.newest = store.slot;
        store.attempts_left = 0;
    } else if (--store.attempts_left == 0) {
        tc_autopilot_announce(autopilot, TC_MAV_SEVERITY_ERROR,
                              "Flash failed: parameters not stored");
    }
}

void storage_poll(tc_autopilot *autopilot) {
    autopilot->unsaved &= store.usable;
    if (autopilot->flight.armed) {
        return;
    }
    // A save under way is finished first, so that changes cannot waste slot after slot.
    if (autopilot->unsaved && store.lines_written == 0) {
        autopilot->unsaved = false;
        __builtin_memcpy(record + VALUES, autopilot->flight.parameters, 4 * TC_PARAMETER_ROOM);
        store.attempts_left = ATTEMPTS;
        store.quiet_ticks = 0;
    }
    if (store.attempts_left > 0 && ++store.quiet_ticks > QUIET_TICKS) {
        write_next_line(autopilot);
    }
}

bool storage_busy(const tc_autopilot *autopilot) {
    return !autopilot->flight.armed && (autopilot->unsaved || store.attempts_left > 0);
}
