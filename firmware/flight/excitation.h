/* The manoeuvre that identifies a vehicle: a torque of random sign on each axis, added to the
 * law's. The law goes on flying, and treats it as a disturbance. It runs once in a flight. */
#ifndef TC_FLIGHT_EXCITATION_H
#define TC_FLIGHT_EXCITATION_H

#include "laws/setup.h"

typedef struct {
    int32_t size[3];     /* Q27, of the authority */
    int32_t first, last; /* ticks in the air; both 0 if it is off */
    int32_t hold;        /* ticks between draws of the signs */
    int32_t ticks, held;
    int32_t signs; /* a bit for each axis */
    uint32_t random;
} tc_excitation;

void tc_excitation_configure(tc_excitation *excitation, tc_setup *setup);

TC_INLINE void tc_excitation_reset(tc_excitation *excitation) {
    excitation->ticks = excitation->held = excitation->signs = 0;
    excitation->random = 0;
}

TC_INLINE bool tc_excitation_pending(const tc_excitation *excitation) {
    return excitation->ticks < excitation->last;
}

TC_INLINE void tc_excitation_cancel(tc_excitation *excitation) {
    excitation->ticks = excitation->last;
}

/* For each tick in the air while it is pending. Torques are Q27, and stay within +-1. Returns
 * whether the shaking has begun. */
bool tc_excitation_step(tc_excitation *excitation, int32_t torque[3]);

#endif
