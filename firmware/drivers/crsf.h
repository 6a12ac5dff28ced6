/* The channels of a Crossfire or ExpressLRS receiver. Out of range, it sends none. */
#ifndef TC_DRIVERS_CRSF_H
#define TC_DRIVERS_CRSF_H

#include "drivers/radio.h"

typedef struct {
    tc_radio radio;
    uint8_t received;    /* bytes in `buffer` */
    uint8_t buffer[128]; /* an unfinished frame, and room for one step's bytes */
} tc_crsf;

void tc_crsf_init(tc_crsf *receiver);

/* Call every millisecond. */
void tc_crsf_step(tc_crsf *receiver);

#endif
