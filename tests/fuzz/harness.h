/* What every harness shares. An input is a script: each step is a byte that says what happens,
 * and then what that needs. A script that ends early reads as zeros. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define REQUIRE(property) ((property) ? (void)0 : broken(#property, __FILE__, __LINE__))
_Noreturn void broken(const char *property, const char *file, int line);

typedef struct {
    const uint8_t *next;
    size_t left;
} script;

uint8_t take8(script *from);
uint16_t take16(script *from);
uint32_t take32(script *from);
void take(script *from, void *to, size_t count);

/* A length of at most `most`, then that many bytes. Returns the length. */
size_t take_run(script *from, uint8_t *to, size_t most);

/* Starts at 0 and shifts left. It shares no code with the firmware's. */
uint8_t crc8(uint8_t polynomial, const uint8_t *bytes, size_t count);

/* Every one is a finite number in its range, and whole if it must be. */
void require_parameters_in_range(const uint32_t *parameters, size_t count);

#endif
