/* TE's MS5611 barometer, on SPI or I2C. */
#ifndef TC_DRIVERS_MS5611_H
#define TC_DRIVERS_MS5611_H

#include "drivers/device.h"
#include "drivers/part.h"

typedef enum { TC_MS5611_RESET, TC_MS5611_PROM, TC_MS5611_CONVERT, TC_MS5611_READ } tc_ms5611_stage;

typedef struct {
    const tc_device *device;
    tc_part part;
    tc_ms5611_stage stage;
    uint8_t words;        /* of the PROM, so far */
    uint8_t prom[16];     /* the factory's calibration, big-endian */
    uint32_t temperature; /* the datasheet's D2, or 0 while that is being measured */
} tc_ms5611;

void tc_ms5611_init(tc_ms5611 *barometer, const tc_device *device);

/* Makes at most one transfer. Four of them give one pressure. */
void tc_ms5611_step(tc_ms5611 *barometer, tc_flight_input *input);

#endif
