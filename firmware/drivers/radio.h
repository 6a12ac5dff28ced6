/* What a radio-control receiver gives. */
#ifndef TC_DRIVERS_RADIO_H
#define TC_DRIVERS_RADIO_H

#include <stdbool.h>
#include <stdint.h>

enum { TC_RADIO_CHANNELS = 16 };

typedef struct {
    uint16_t channels[TC_RADIO_CHANNELS]; /* us; 0 for a channel that the receiver lacks */
    bool fresh; /* set for each reading from a transmitter in range; the reader clears it */
} tc_radio;

#endif
