/* The excitation for system identification: a random binary torque on each axis, added to the
 * law's. The law goes on flying, and treats it as a disturbance. It runs once in a flight. */
#ifndef TC_FLIGHT_EXCITATION_H
#define TC_FLIGHT_EXCITATION_H

#include "laws/setup.h"

typedef struct {
    int32_t amplitude[3]; /* TC_Q_TORQUE */
    int32_t start, end;   /* values of `ticks`; both are 0 if it is switched off */
    int32_t draw_period;  /* ticks from one chance of a change of sign to the next */
    int32_t ticks;        /* spent in the air so far */
    int32_t until_draw;   /* ticks */
    int32_t signs;        /* a bit for each axis, set while its torque is positive */
    uint32_t random;      /* the generator's state; every flight draws the same sequence */
} tc_excitation;

void tc_excitation_configure(tc_excitation *excitation, tc_setup *setup);

TC_INLINE void tc_excitation_reset(tc_excitation *excitation) {
    excitation->ticks = excitation->until_draw = excitation->signs = 0;
    excitation->random = 0;
}

/* Whether it is running or still to come in this flight. */
TC_INLINE bool tc_excitation_pending(const tc_excitation *excitation) {
    return excitation->ticks < excitation->end;
}

TC_INLINE void tc_excitation_cancel(tc_excitation *excitation) {
    excitation->ticks = excitation->end;
}

/* For each tick in the air while it is pending. Adds to the torques (TC_Q_TORQUE), which stay
 * within +-1, and returns whether the excitation has begun. `scale` is the mixer's factor on torque
 * (TC_Q_THRUST). The amplitude allows for it, so that a log shows just what was asked for. */
bool tc_excitation_step(tc_excitation *excitation, int32_t scale, int32_t torque[3]);

#endif
