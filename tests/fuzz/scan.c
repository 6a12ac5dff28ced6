/* The scanner that reads logs and the host's end of a link. It lists exactly the valid frames that
 * a plain search finds, accounts for every octet, and does the same however the stream is cut. */
#include "link/scan.h"
#include "mavlink_wire.h"

#include <stdlib.h>

enum { NOISE, MESSAGE, KINDS };
enum { ROOM = 1024, MOST_FRAMES = ROOM / 8 };

typedef struct {
    tc_scanner scanner;
    uint32_t count;
    tc_found found[MOST_FRAMES];
} listing;

static uint8_t stream[ROOM];

static uint32_t compose(script *input) {
    size_t size = 0;
    while (input->left > 0 && size + TC_FRAME_MAX <= ROOM) {
        const uint8_t step = take8(input);
        if (step % KINDS == NOISE) {
            size += take_run(input, stream + size, 63);
        } else {
            wire_message message;
            wire_take(input, &message);
            size += wire_pack(stream + size, &message, (wire_form)(step / KINDS % WIRE_FORMS));
        }
    }
    return (uint32_t)size;
}

/* Each chunk is a block of its own, so that the sanitizer sees a read past its end. */
static void list(listing *to, uint32_t size, uint32_t prefix, uint32_t stride, uint32_t capacity) {
    to->scanner = (tc_scanner){.dialect = tc_tercel_dialect, .prefix = prefix};
    to->count = 0;
    for (uint32_t start = 0, end = 0; start < size; start += to->scanner.used) {
        end = end + stride < size ? end + stride : size;
        uint8_t *chunk = memcpy(malloc(end - start), stream + start, end - start);
        tc_found *found = to->found + to->count;
        const uint32_t count =
            tc_scan(&to->scanner, chunk, end - start, end == size, found, capacity);
        free(chunk);
        REQUIRE(count <= capacity && to->scanner.used <= end - start);
        REQUIRE(end < size || to->scanner.used > 0);
        for (uint32_t index = 0; index < count; index++) {
            found[index].offset += start;
        }
        to->count += count;
    }
}

static void judge(const listing *whole, uint32_t size, uint32_t prefix) {
    uint32_t at = prefix, listed = 0;
    for (uint32_t index = 0; index <= whole->count; index++) {
        const tc_found *found = index < whole->count ? &whole->found[index] : NULL;
        const uint32_t end =
            found ? found->offset + (found->verified ? 0 : found->frame.size) : size;
        REQUIRE(!found || (found->offset >= at && found->offset + found->frame.size <= size));
        for (; at < end; at++) {
            REQUIRE(wire_valid_size(stream + at, size - at) == 0);
        }
        if (found) {
            REQUIRE(!found->verified ||
                    wire_valid_size(stream + at, size - at) == found->frame.size);
            at = found->offset + found->frame.size + prefix;
            listed += found->frame.size + prefix;
        }
    }
    REQUIRE(listed + whole->scanner.junk == size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static listing whole, cut;
    script input = {data, size};
    const uint8_t manner = take8(&input);
    const uint32_t prefix = manner % 2 * 8U, capacity = 1U + manner / 2 % 4;
    const uint32_t stride = 32U + take8(&input), length = compose(&input);
    list(&whole, length, prefix, ROOM, MOST_FRAMES);
    judge(&whole, length, prefix);
    list(&cut, length, prefix, stride, capacity);
    REQUIRE(cut.count == whole.count && cut.scanner.junk == whole.scanner.junk);
    REQUIRE(cut.scanner.corrupt == whole.scanner.corrupt);
    for (uint32_t index = 0; index < cut.count; index++) {
        REQUIRE(cut.found[index].offset == whole.found[index].offset);
    }
    return 0;
}
