#include "harness.h"

#include "tables/parameters.h"

#include <stdio.h>
#include <stdlib.h>

void broken(const char *property, const char *file, int line) {
    fprintf(stderr, "%s:%d: broken property: %s\n", file, line, property);
    abort();
}

uint8_t take8(script *from) {
    if (from->left == 0) {
        return 0;
    }
    from->left--;
    return *from->next++;
}

uint16_t take16(script *from) {
    const uint8_t low = take8(from);
    return (uint16_t)(take8(from) << 8 | low);
}

uint32_t take32(script *from) {
    const uint16_t low = take16(from);
    return (uint32_t)take16(from) << 16 | low;
}

void take(script *from, void *to, size_t count) {
    const size_t there = count < from->left ? count : from->left;
    memcpy(to, from->next, there);
    memset((uint8_t *)to + there, 0, count - there);
    from->next += there;
    from->left -= there;
}

size_t take_run(script *from, uint8_t *to, size_t most) {
    const size_t length = take8(from) % (most + 1);
    take(from, to, length);
    return length;
}

uint8_t crc8(uint8_t polynomial, const uint8_t *bytes, size_t count) {
    static uint8_t table[256];
    if (table[1] != polynomial) {
        for (unsigned byte = 0; byte < 256; byte++) {
            unsigned crc = byte;
            for (int bit = 0; bit < 8; bit++) {
                crc = crc << 1 ^ (crc & 0x80 ? polynomial : 0);
            }
            table[byte] = (uint8_t)crc;
        }
    }
    uint8_t crc = 0;
    for (size_t index = 0; index < count; index++) {
        crc = table[crc ^ bytes[index]];
    }
    return crc;
}

static float number(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void require_parameters_in_range(const uint32_t *parameters, size_t count) {
    for (size_t index = 0; index < count; index++) {
        const tc_parameter_row *row = &tc_parameter_table[index];
        const float value = number(parameters[index]);
        REQUIRE(value >= number(row->minimum) && value <= number(row->maximum));
        REQUIRE(!row->whole || value == (float)(int32_t)value);
    }
}
