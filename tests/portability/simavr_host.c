/* Runs an ATmega2560 program in simavr with 64 KiB of RAM and 1 MiB of flash, and
 * joins one of its registers to standard input and output. */
#include <simavr/sim_avr.h>
#include <simavr/sim_io.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE = 0x3E };

static uint8_t take(avr_t *avr, avr_io_addr_t address, void *unused) {
    (void)avr, (void)address, (void)unused;
    fflush(stdout);
    const int character = getchar();
    if (character == EOF) {
        exit(0);
    }
    return (uint8_t)character;
}

static void give(avr_t *avr, avr_io_addr_t address, uint8_t character, void *unused) {
    (void)avr, (void)address, (void)unused;
    putchar(character);
}

int main(int count, char **arguments) {
    FILE *program = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (program == NULL) {
        return 2;
    }
    avr_t *avr = avr_make_mcu_by_name("atmega2560");
    avr->ramend = 0xFFFE;
    avr->flashend = 0xFFFFF;
    avr_init(avr);
    avr->codeend = fread(avr->flash, 1, avr->flashend + 1, program);
    avr_register_io_read(avr, LINE, take, NULL);
    avr_register_io_write(avr, LINE, give, NULL);
    while (avr_run(avr) == cpu_Running) {
    }
    return 1;
}
