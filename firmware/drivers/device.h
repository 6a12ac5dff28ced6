/* A chip's place on an SPI or I2C bus. */
#ifndef TC_DRIVERS_DEVICE_H
#define TC_DRIVERS_DEVICE_H

#include "drivers/port.h"

typedef struct {
    const tc_spi_bus *spi; /* or NULL, for I2C */
    tc_pin select;         /* on SPI; active low */
    const tc_i2c_bus *i2c;
    uint8_t address; /* on I2C; 7 bits */
} tc_device;

enum { TC_DEVICE_MAX_READ = 15 }; /* bytes in one read */

/* Sends `command`, then reads `count` bytes, which may be none. `hertz` is for SPI. */
bool tc_device_read(const tc_device *device, uint32_t hertz, uint8_t command, uint8_t *bytes,
                    size_t count);
bool tc_device_write(const tc_device *device, uint32_t hertz, uint8_t address, uint8_t value);

/* True if every byte is 0x00 or every one 0xFF, as on an SPI bus that nothing drives. */
bool tc_device_is_silent(const uint8_t *bytes, size_t count);

#endif
