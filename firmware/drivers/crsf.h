/* The channels of a Crossfire or ExpressLRS receiver. Out of range, it sends none. */
#ifndef TC_DRIVERS_CRSF_H
#define TC_DRIVERS_CRSF_H

#include "drivers/radio.h"

typedef struct {
    tc_radio radio;
    uint8_t received; /* octets in `frame` */
    uint8_t frame[64];
} tc_crsf;

void tc_crsf_init(tc_crsf *receiver);

/* Call every millisecond. */
void tc_crsf_step(tc_crsf *receiver);

#endif
