/* Gives back most of the delay of the host's low-pass filter on the gyro.
 *
 * The laws have filters of their own, and behind a second one they must be slow to keep their
 * margins. A host's is a known Butterworth, so its poles are cancelled by zeros, and those of a
 * wider one take their place. The gain reaches 9, beyond a tc_biquad's format. */
#ifndef TC_PACKAGE_HOSTED_GYRO_LEAD_H
#define TC_PACKAGE_HOSTED_GYRO_LEAD_H

#include <stdbool.h>

typedef struct {
    float forward[3], back[2];
    float memory[3][4]; /* for each axis, the last two inputs and the last two outputs */
} tc_gyro_lead;

/* `cutoff` is the host's in Hz, or 0 for no filter. Returns the delay that is left, in s. */
float tc_gyro_lead_configure(tc_gyro_lead *lead, float cutoff, float period);

/* With `afresh`, as if the gyro had always read the same. */
void tc_gyro_lead_step(tc_gyro_lead *lead, const float gyro[3], bool afresh, float rates[3]);

#endif
