/* Finds that thrust has run short, and gives up the heading for it.
 *
 * A rotor that has weakened saturates first. Turning the vehicle the way that unloads it lets the
 * others carry the weight, and a slow spin is a small price for a soft landing. Where
 * the rotors have thrust to spare, it is the law's torque that runs out first, and the weak rotor's
 * command is raised instead. */
#ifndef TC_FLIGHT_SUPERVISOR_STRAIN_H
#define TC_FLIGHT_SUPERVISOR_STRAIN_H

#include "flight/mixer.h"
#include "flight/modes/limits.h"

/* After this long, the vehicle lands. */
#define TC_STRAIN_LIMIT TC_CLOCK_MS(2000)

struct tc_flight;

typedef struct {
    int32_t time;  /* s Q16, spent short of thrust. It drains again. */
    int32_t wary;  /* s Q16, for which the position stage is still restrained */
    bool forced;   /* in the last tick, only a yaw that the law did not want gave enough */
    int32_t usual; /* Q27: the thrust of the last second or so */
    int32_t rotor; /* the one that is boosted, or else looked at next */
    int32_t boost; /* Q30: the share by which its command is raised */
} tc_strain;

/* One round. */
void tc_strain_step(struct tc_flight *flight);

/* While `time` is above 0: changes the yaw torque and the thrust that are about to be mixed, Q27.
 */
void tc_strain_relieve(struct tc_flight *flight, int32_t torque[3], int32_t *thrust);

/* Raises the weak rotor's command. */
TC_INLINE void tc_strain_boost(const tc_strain *strain, int32_t motors[TC_MAX_ROTORS]) {
    if (TC_UNLIKELY(strain->boost != 0)) {
        int32_t *command = &motors[strain->rotor];
        *command = tc_min(*command + tc_round(tc_wide(*command, strain->boost), 30), TC_ONE(30));
    }
}

#endif
