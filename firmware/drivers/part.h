/* What every driver keeps about its chip: its health, its errors, and a non-blocking pause. */
#ifndef TC_DRIVERS_PART_H
#define TC_DRIVERS_PART_H

#include "drivers/bytes.h"
#include "drivers/port.h"
#include "tables/records.h"

typedef struct {
    uint8_t health;     /* TC_HEALTH_* */
    uint8_t failures;   /* in a row */
    uint16_t identity;  /* the id that it gave, for the operator */
    uint16_t errors;    /* while it was working */
    uint32_t paused_at; /* us */
    uint32_t pause;     /* us from then; 0 for none */
} tc_part;

/* For the rails to rise, and before another look for a part that is not there. */
enum { TC_POWER_UP_MS = 100, TC_RETRY_MS = 250 };

static inline void tc_part_pause(tc_part *part, uint32_t milliseconds) {
    part->paused_at = tc_port_microseconds();
    part->pause = milliseconds * 1000;
}

static inline bool tc_part_paused(tc_part *part) {
    if (part->pause != 0 && tc_port_microseconds() - part->paused_at >= part->pause) {
        part->pause = 0;
    }
    return part->pause != 0;
}

static inline void tc_part_count_error(tc_part *part) {
    if (part->health == TC_HEALTH_WORKING) {
        part->errors++;
    }
}

/* Counts a success or a failure. True at the `limit`th failure in a row: then give the chip up. */
static inline bool tc_part_failed_too_often(tc_part *part, bool succeeded, uint8_t limit) {
    if (!succeeded) {
        tc_part_count_error(part);
    }
    part->failures = succeeded ? 0 : (uint8_t)(part->failures + 1);
    if (part->failures < limit) {
        return false;
    }
    part->failures = 0;
    return true;
}

#endif
