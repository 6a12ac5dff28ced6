/* Proves: flight/mixer.c admit_rotor */
#include "mixers.h"
#include "parameters.h"

#include "flight/airframe.c"
#include "flight/mixer.c"

/* Eva: -eva-slevel-function=admit_rotor:10 -eva-split-return-function=admit_rotor:full */
/* Any rotor is refused, or is within the ranges. A limit that an earlier one set stays in force. */
APART void prove_admission(void) {
    tc_setup setup = {parameters, .misfit = TC_NO_MISFIT};
    tc_mixer mixer;
    mixer.idle = tc_setup_fixed(&setup, TC_AF_THRUST_IDLE, 28);
    thrust_invariant(CHOOSE, &mixer);
    const int32_t limit = cut(mixer.thrust_max, HEAVY_LIMIT * TC_ONE(27) + 1);
    int32_t hover = cut(any(), LIGHT + 1);
    if (hover >= LIGHTEST && hover <= HEAVIEST) {
        hover = pieces(binade(hover), 10);
    }
    mixer.thrust_max = limit;
    admit_rotor(&mixer, &setup, 0, hover);
    thrust_invariant(VERIFY, &mixer);
    if (setup.misfit == TC_NO_MISFIT) {
        CHECK_WITHIN(mixer.load_per_channel[0][TC_MIXER_THRUST], LIGHTEST, HEAVIEST);
        CHECK_WITHIN(mixer.thrust_per_load[0], TC_ONE(23),
                     hover > LIGHT ? HEAVY_LIMIT * TC_ONE(23) : MOST_PER_LOAD);
        CHECK(mixer.thrust_max <= (hover > LIGHT ? HEAVY_LIMIT * TC_ONE(27) : INT32_MAX));
        CHECK(mixer.thrust_max <= Frama_C_abstract_max(limit));
    }
}

static void any_rotors(tc_mixer *mixer, int32_t heaviest) {
    for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
        fill(mixer->load_per_channel[rotor], 3, -TC_MIXER_MAX_TORQUE, TC_MIXER_MAX_TORQUE);
        mixer->load_per_channel[rotor][TC_MIXER_THRUST] = between(LIGHTEST, heaviest);
        mixer->thrust_per_load[rotor] = between(TC_ONE(23), MOST_PER_LOAD);
    }
}

/* Either every rotor hovers at a light load, or one does not and so limits the thrust. */
CUTS void any_mixer(tc_mixer *mixer) {
    mixer->rotor_count = each(4, TC_MAX_ROTORS);
    mixer->thrust_min = between(0, MOST_THRUST_MIN);
    if (entropy) {
        any_rotors(mixer, LIGHT);
        mixer->thrust_max = between(TC_ONE(27), INT32_MAX);
    } else {
        any_rotors(mixer, HEAVIEST);
        mixer->thrust_max = between(TC_ONE(27), HEAVY_LIMIT * TC_ONE(27));
        mixer->thrust_per_load[each(0, mixer->rotor_count - 1)] =
            between(TC_ONE(23), HEAVY_LIMIT * TC_ONE(23));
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
