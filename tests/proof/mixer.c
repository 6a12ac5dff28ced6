/* Proves: flight/mixer.c */
#include "parameters.h"

#include "flight/mixer.c"

#define LIGHT TC_RATIO(1, 4, 30)

static void any_rotors(tc_mixer *mixer, int32_t heaviest) {
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        fill(mixer->load_per_channel[rotor], 3, -TC_RATIO(51, 100, 30), TC_RATIO(51, 100, 30));
        mixer->load_per_channel[rotor][TC_MIXER_THRUST] = between(TC_RATIO(2, 100, 30), heaviest);
        mixer->thrust_per_load[rotor] = between(TC_ONE(23), 51 * TC_ONE(23));
    }
}

/* Either every rotor hovers at a light load, or one does not and so limits the thrust. */
CUTS void any_mixer(tc_mixer *mixer) {
    mixer->rotor_count = each(4, TC_MAX_ROTORS);
    mixer->thrust_min = between(0, TC_RATIO(81, 100, 27));
    if (entropy) {
        any_rotors(mixer, LIGHT);
        mixer->thrust_max = between(TC_ONE(27), INT32_MAX);
    } else {
        any_rotors(mixer, TC_RATIO(95, 100, 30));
        mixer->thrust_max = between(TC_ONE(27), 4 * TC_ONE(27));
        mixer->thrust_per_load[each(0, mixer->rotor_count - 1)] =
            between(TC_ONE(23), 4 * TC_ONE(23));
    }
}

/* Eva: -eva-slevel-function=share_of:10 -eva-min-loop-unroll=8 */
APART void prove_mixer(void) {
    tc_setup setup = {parameters, .misfit = TC_NO_MISFIT};
    tc_mixer mixer;
    tc_mix mix;
    int32_t torque[3];
    mixer.idle = tc_setup_fixed(&setup, TC_AF_THRUST_IDLE, 28);
    mixer.curve = tc_setup_fixed(&setup, TC_AF_THRUST_CURVE, 28);
    any_mixer(&mixer);
    fill(torque, 3, -TC_ONE(27), TC_ONE(27));
    tc_mixer_mix(&mixer, torque, any(), &mix);
    for (int i = 0; i < 3; i++) {
        CHECK_WITHIN(mix.torque[i], -TC_ONE(27), TC_ONE(27));
    }
    for (int rotor = 0; rotor < TC_MAX_ROTORS; rotor++) {
        CHECK_WITHIN(mix.motors[rotor], 0, TC_ONE(30));
    }
}
