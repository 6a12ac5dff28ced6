// The F4's I2C peripheral differs from the later chips' and has no driver, because no F4 board has
// a sensor on I2C. The generator refuses a description that would need one.
#include "drivers/port.h"

void tc_port_i2c_open(const tc_i2c_bus *bus) {
    (void)bus;
}

// NOLINTBEGIN(readability-non-const-parameter)
bool tc_port_i2c_transfer(const tc_i2c_bus *bus, uint8_t address, const uint8_t *out,
                          size_t out_count, uint8_t *in, size_t in_count) {
    (void)bus, (void)address, (void)out, (void)out_count, (void)in, (void)in_count;
    return false;
}
// NOLINTEND(readability-non-const-parameter)
