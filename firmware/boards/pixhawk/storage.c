// The store is two flash sectors, divided into slots. Each save writes a whole record into the next
// blank slot. The valid record with the highest sequence number is the current one, and its sector
// is never erased, so a power cut always leaves one.
//
// The rest of the current slot logs MAVLink signing leases, one in each flash line. A lease is a
// timestamp beyond any that has been used, from which signing resumes after a reboot.
#include "boards/pixhawk/storage.h"

#include "boards/stm32/flash.h"
#include "boards/stm32/restart.h"
#include "boards/stm32/runtime.h"

// "TSP1", "TSP2" and so on: the digit is the version of the parameter table.
#define FORMAT_OF(version) (0x30505354U + ((uint32_t)(version) << 24))
#define CRC32_POLYNOMIAL 0xEDB88320U

enum {
    SLOT_SIZE = 4096,
    SECTOR_SLOTS = FLASH_SECTOR_SIZE / SLOT_SIZE,
    SLOTS = 2 * SECTOR_SLOTS,
    QUIET_TICKS = 200, // A save waits this long, so that a burst of changes is one save.
    ATTEMPTS = 3,
};

// A record's words. LAYOUT is the checksum of the parameters' names. CHECKSUM covers what follows.
enum { FORMAT, CHECKSUM, LENGTH, SEQUENCE, LAYOUT, VALUES };
enum { KEY = VALUES + TC_PARAMETER_ROOM };
#define LINES_WITH_KEY_AT(key)                                                                     \
    (((key) + TC_SHA256_KEY_WORDS + FLASH_LINE_WORDS - 1) / FLASH_LINE_WORDS)
enum { LINES = LINES_WITH_KEY_AT(KEY) };
enum { WORDS = LINES * FLASH_LINE_WORDS };
enum { SLOT_LINES = SLOT_SIZE / 4 / FLASH_LINE_WORDS };
enum { SPARE_LINES = 12 }; // With fewer blank lines left for leases, a new slot is started.
_Static_assert(LINES + 2 * SPARE_LINES <= SLOT_LINES, "the parameters have outgrown a slot");

static uint32_t record[WORDS];

static struct {
    bool usable; // The flash has the layout that the driver expects.
    bool keyed;  // `record` holds a signing key.
    bool was_armed;
    uint32_t newest;              // the slot of the current record
    uint32_t attempts_left;       // above 0 while a save is due or under way
    uint32_t quiet_ticks;         // since the last change
    uint32_t slot, lines_written; // of the save that is under way
    uint32_t free_line;           // of the newest slot, for the next lease
} store;

// CRC-32, continued from `crc`, with no final inversion.
static uint32_t checksum(uint32_t crc, const void *data, size_t size) {
    for (const uint8_t *byte = data; size > 0; size--) {
        crc ^= *byte++;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? CRC32_POLYNOMIAL : 0);
        }
    }
    return crc;
}

static uint32_t address_of(uint32_t slot) {
    return flash_sector_address(slot / SECTOR_SLOTS) + slot % SECTOR_SLOTS * SLOT_SIZE;
}

static bool is_blank(uint32_t address, uint32_t size) {
    uint32_t words[64];
    const size_t count = size < sizeof words ? size / 4 : COUNT(words);
    uint32_t common = UINT32_MAX;
    for (uint32_t at = 0; at < size && common == UINT32_MAX; at += sizeof words) {
        common = flash_read(address + at, words, count) ? common : 0;
        for (size_t index = 0; index < count; index++) {
            common &= words[index];
        }
    }
    return common == UINT32_MAX;
}

// The version of the table that wrote a record of this format, or 0 if this build knows none such.
static uint32_t version_of(uint32_t format) {
    const uint32_t version = (format >> 24) - '0';
    return version <= TC_PARAMETER_VERSION && format == FORMAT_OF(version) ? version : 0;
}

// How many built-in parameters a version has. Those of a user's law follow them.
static uint32_t built_in_count(uint32_t version) {
    static const uint16_t counts[] = {TC_PARAMETER_COUNTS};
    return counts[version - 1];
}

static bool is_in_version(uint32_t index, uint32_t version) {
    return index < built_in_count(version) || index >= built_in_count(TC_PARAMETER_VERSION);
}

// The slot's sequence number if it holds a valid record whose number exceeds `above`, or else 0.
static uint32_t sequence_in(uint32_t slot, uint32_t above) {
    uint32_t header[VALUES];
    if (!flash_read(address_of(slot), header, VALUES) || version_of(header[FORMAT]) == 0 ||
        header[LENGTH] < VALUES || header[LENGTH] > SLOT_SIZE / 4 || header[SEQUENCE] <= above) {
        return 0;
    }
    uint32_t crc = UINT32_MAX;
    for (uint32_t index = LENGTH; index < header[LENGTH]; index += FLASH_LINE_WORDS) {
        uint32_t words[FLASH_LINE_WORDS];
        const uint32_t left = header[LENGTH] - index;
        const uint32_t count = left < FLASH_LINE_WORDS ? left : FLASH_LINE_WORDS;
        if (!flash_read(address_of(slot) + 4 * index, words, count)) {
            return 0;
        }
        crc = checksum(crc, words, 4 * count);
    }
    return crc == header[CHECKSUM] ? header[SEQUENCE] : 0;
}

static uint32_t spare_sector(void) {
    return 1 - store.newest / SECTOR_SLOTS;
}

static void erase_spare_sector(void) {
    if (!is_blank(flash_sector_address(spare_sector()), FLASH_SECTOR_SIZE)) {
        watchdog_start(ERASE_WATCHDOG_MS);
        flash_erase(spare_sector());
    }
}

// Values are stored by index, so they are only good for a build with the same names in that order.
static uint32_t layout(uint32_t version) {
    uint32_t crc = UINT32_MAX;
    for (uint32_t index = 0; index < tc_parameter_count; index++) {
        const tc_parameter_row *row = &tc_parameter_table[index];
        if (is_in_version(index, version)) {
            crc = checksum(crc, row->name, sizeof row->name);
        }
    }
    return crc;
}

// Sets all of the record's parameters or none. Any that a later version added keep their defaults.
static bool restore(tc_flight *flight, uint32_t version) {
    bool valid = record[LAYOUT] == layout(version);
    record[VALUES + TC_EXCITE_ACCEL] = 0; // Excitation is meant for one flight only.
    const uint32_t *value = record + VALUES;
    for (uint16_t index = 0; valid && index < tc_parameter_count; index++) {
        if (is_in_version(index, version)) {
            valid = tc_flight_set_parameter(flight, index, *value++) == TC_VERDICT_OK;
        }
    }
    if (!valid) {
        tc_flight_init(flight);
    }
    return valid;
}

static uint32_t line_address(uint32_t slot, uint32_t line) {
    return address_of(slot) + 4 * FLASH_LINE_WORDS * line;
}

// A lease's line holds its two words and their checksum. Returns 0 if the line is not valid.
static uint64_t read_lease(uint32_t slot, uint32_t line) {
    uint32_t words[FLASH_LINE_WORDS];
    const bool valid = flash_read(line_address(slot, line), words, FLASH_LINE_WORDS) &&
                       words[2] == checksum(UINT32_MAX, words, sizeof(uint64_t));
    return valid ? words[0] | (uint64_t)words[1] << 32 : 0;
}

static bool write_lease(uint32_t slot, uint32_t line, uint64_t lease) {
    uint32_t words[FLASH_LINE_WORDS] = {(uint32_t)lease, (uint32_t)(lease >> 32)};
    words[2] = checksum(UINT32_MAX, words, sizeof(uint64_t));
    flash_program(line_address(slot, line), words);
    return read_lease(slot, line) == lease;
}

// The key is restored even when the parameters are rejected. Otherwise a firmware update could
// leave the radio link open to unsigned commands.
static void restore_signing(tc_signing *signing, uint32_t version) {
    const uint32_t key_at = KEY - (built_in_count(TC_PARAMETER_VERSION) - built_in_count(version));
    const uint32_t lines = LINES_WITH_KEY_AT(key_at);
    uint32_t key[TC_SHA256_KEY_WORDS];
    __builtin_memcpy(key, record + key_at, sizeof key);
    __builtin_memset(record + KEY, 0, 4 * (WORDS - KEY));
    if (record[LENGTH] != lines * FLASH_LINE_WORDS) { // A record of any other length has no key.
        return;
    }
    __builtin_memcpy(record + KEY, key, sizeof key);
    uint64_t lease = 0;
    store.free_line = lines;
    for (uint32_t line = lines; line < SLOT_LINES; line++) {
        if (!is_blank(line_address(store.newest, line), 4 * FLASH_LINE_WORDS)) {
            const uint64_t found = read_lease(store.newest, line);
            lease = found ? found : lease;
            store.free_line = line + 1;
        }
    }
    tc_signing_restore(signing, record + KEY, lease);
    store.keyed = signing->keyed;
}

void storage_load(tc_autopilot *autopilot) {
    store.usable = flash_usable();
    store.free_line = SLOT_LINES;
    if (!store.usable) {
        runtime_report(autopilot, "Unknown flash layout: nothing is stored");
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
    if (sequence) {
        const bool readable = flash_read(address_of(store.newest), record, WORDS);
        const uint32_t version = version_of(record[FORMAT]);
        if (!readable || version == 0 || !restore(&autopilot->flight, version)) {
            runtime_report(autopilot, "Stored parameters unfit: defaults in use");
        }
        if (version != 0) {
            restore_signing(&autopilot->link.signing, version);
        }
    }
    __builtin_memcpy(record + VALUES, autopilot->flight.parameters, 4 * TC_PARAMETER_ROOM);
    record[FORMAT] = FORMAT_OF(TC_PARAMETER_VERSION);
    record[LENGTH] = WORDS;
    record[SEQUENCE] = sequence;
    record[LAYOUT] = layout(TC_PARAMETER_VERSION);
    // An erase stalls the processor, so it is better done now than in the loop.
    erase_spare_sector();
}

static uint32_t next_blank_slot(void) {
    for (uint32_t slot = store.newest + 1; slot % SECTOR_SLOTS != 0; slot++) {
        if (is_blank(address_of(slot), SLOT_SIZE)) {
            return slot;
        }
    }
    erase_spare_sector();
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
    const uint64_t lease = autopilot->link.signing.lease;
    const bool last = store.lines_written == LINES;
    // The last line makes the record valid, so the lease must be in the slot before it.
    if (!last || lease == 0 || write_lease(store.slot, LINES, lease)) {
        flash_program(address_of(store.slot) + 4 * first, record + first);
    }
    if (!last) {
        return;
    }
    store.lines_written = 0;
    if (sequence_in(store.slot, 0) == record[SEQUENCE]) {
        store.newest = store.slot;
        store.free_line = LINES + (lease != 0);
        store.attempts_left = 0;
    } else if (--store.attempts_left == 0) {
        tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_ERROR,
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
        __builtin_memcpy(record + KEY, autopilot->link.signing.key,
                         sizeof autopilot->link.signing.key);
        store.keyed = autopilot->link.signing.keyed;
        store.attempts_left = ATTEMPTS;
        store.quiet_ticks = 0;
    }
    if (store.attempts_left > 0 && ++store.quiet_ticks > QUIET_TICKS) {
        write_next_line(autopilot);
    }
}

// A write stalls the processor, and a crash could cut it short. So the only write of a flight is in
// the tick that arms, and a lease that falls due later waits until the vehicle has disarmed.
void storage_renew_lease(tc_autopilot *autopilot) {
    const bool flying = store.was_armed && autopilot->flight.armed;
    store.was_armed = autopilot->flight.armed;
    const uint64_t lease = tc_signing_lease_due(&autopilot->link.signing, autopilot->flight.armed);
    if (lease == 0 || flying) {
        return;
    }
    autopilot->link.signing.lease = lease;
    if (!store.keyed) {
        // Either the key is still to be saved, and this lease with it, or it was set in HIL.
        return;
    }
    const uint32_t line = store.free_line++;
    const bool stored = line < SLOT_LINES && write_lease(store.newest, line, lease);
    if (!stored && store.attempts_left == 0) {
        tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_ERROR,
                         "Flash failed: signing time not stored");
    }
    // Saving the record again moves it to a new slot, with room for the next flights' leases.
    if (store.attempts_left == 0 && (!stored || store.free_line + SPARE_LINES > SLOT_LINES)) {
        store.attempts_left = ATTEMPTS;
    }
}

bool storage_busy(const tc_autopilot *autopilot) {
    return !autopilot->flight.armed && (autopilot->unsaved || store.attempts_left > 0);
}
