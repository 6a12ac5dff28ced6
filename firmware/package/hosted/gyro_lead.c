#include "package/hosted/gyro_lead.h"

#include "math/filter.h"
#include "package/floats.h"

/* A user who lowers the cut-off against vibration still lowers the law's. */
#define WIDENING 3.0F
#define WIDEST_PER_TICK 0.3F
/* A second-order Butterworth filter delays by sqrt(2) / (2 pi cutoff). */
#define DELAY_TIMES_CUTOFF 0.225F

static tc_biquad low_pass(float per_tick) {
    return tc_biquad_low_pass(tc_real_from_real32(tc_float_bits(per_tick)));
}

float tc_gyro_lead_configure(tc_gyro_lead *lead, float cutoff, float period) {
    const float narrow = cutoff * period;
    if (!(narrow > 0 && narrow < WIDEST_PER_TICK)) {
        *lead = (tc_gyro_lead){.forward = {1}};
        return cutoff > 0 ? DELAY_TIMES_CUTOFF / cutoff : 0;
    }
    const float wide = WIDENING * narrow < WIDEST_PER_TICK ? WIDENING * narrow : WIDEST_PER_TICK;
    const tc_biquad hosts = low_pass(narrow), ours = low_pass(wide);
    /* Both have the same zeros. */
    lead->forward[0] = (float)ours.forward[0] / (float)hosts.forward[0];
    for (int tap = 0; tap < 2; tap++) {
        lead->forward[tap + 1] =
            -lead->forward[0] * tc_float_from_fixed(hosts.back[tap], TC_Q_BIQUAD);
        lead->back[tap] = tc_float_from_fixed(ours.back[tap], TC_Q_BIQUAD);
    }
    return DELAY_TIMES_CUTOFF * period / wide;
}

void tc_gyro_lead_step(tc_gyro_lead *lead, const float gyro[3], bool afresh, float rates[3]) {
    for (int axis = 0; axis < 3; axis++) {
        float *memory = lead->memory[axis];
        if (afresh) {
            memory[0] = memory[1] = memory[2] = memory[3] = gyro[axis];
        }
        rates[axis] = lead->forward[0] * gyro[axis] + lead->forward[1] * memory[0] +
                      lead->forward[2] * memory[1] + lead->back[0] * memory[2] +
                      lead->back[1] * memory[3];
        memory[1] = memory[0];
        memory[0] = gyro[axis];
        memory[3] = memory[2];
        memory[2] = rates[axis];
    }
}
