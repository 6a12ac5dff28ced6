/* A multirotor's end of the law `formation`: an observer finds what the model leaves unexplained
 * on each world axis, and the command cancels it. */
#ifndef TC_LAWS_FORMATION_ROTOR_H
#define TC_LAWS_FORMATION_ROTOR_H

#include "laws/setup.h"
#include "tables/records.h"

/* The height model is z'' = -damping z' - spring z + gain u. Sideways, x'' = u. */
typedef struct {
    int32_t period;       /* s Q32 */
    int32_t observer;     /* 1/s Q16 */
    int32_t limit;        /* m/s^2 Q16 */
    int32_t lag_share[2]; /* Q31: sideways, upward */
    int32_t damping;      /* 1/s Q24 */
    int32_t spring;       /* 1/s^2 Q24 */
    int32_t gain;         /* Q24 */
    int32_t per_gain;     /* Q24 */
} tc_rotor_settings;

typedef struct {
    int32_t velocity[3]; /* m/s Q24, by the model */
    int32_t lagged[3];   /* m/s^2 Q24: the command, as the vehicle has followed it */
} tc_rotor_state;

void tc_rotor_configure(tc_rotor_settings *settings, tc_setup *setup);
void tc_rotor_reset(tc_rotor_state *state, const tc_member_input *input);

/* Both accelerations are m/s^2 Q16. */
void tc_rotor_step(int32_t command[3], const int32_t wanted[3], const tc_rotor_settings *settings,
                   tc_rotor_state *state, const tc_member_input *input);

#endif
