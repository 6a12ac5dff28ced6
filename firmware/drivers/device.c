#include "drivers/device.h"

bool tc_device_read(const tc_device *device, uint32_t hertz, uint8_t command, uint8_t *bytes,
                    size_t count) {
    if (device->spi == NULL) {
        return tc_port_i2c_transfer(device->i2c, device->address, &command, 1, bytes, count);
    }
    uint8_t frame[1 + TC_DEVICE_MAX_READ] = {command};
    const bool done = tc_port_spi_exchange(device->spi, device->select, hertz, frame, 1 + count);
    for (size_t i = 0; i < count; i++) {
        bytes[i] = frame[1 + i];
    }
    return done;
}

bool tc_device_write(const tc_device *device, uint32_t hertz, uint8_t address, uint8_t value) {
    uint8_t frame[] = {address, value};
    if (device->spi == NULL) {
        return tc_port_i2c_transfer(device->i2c, device->address, frame, 2, NULL, 0);
    }
    return tc_port_spi_exchange(device->spi, device->select, hertz, frame, 2);
}

bool tc_device_is_silent(const uint8_t *bytes, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (bytes[i] != bytes[0]) {
            return false;
        }
    }
    return bytes[0] == 0x00 || bytes[0] == 0xFF;
}
