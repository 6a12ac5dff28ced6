/* Proves: flight/airframe.c */
/* Eva: -eva-min-loop-unroll=8 */
#include "mixers.h"
#include "parameters.h"

#include "flight/airframe.c"

static tc_airframe airframe;

/* math.c proves it for any operands. */
static int32_t tc_divide_by_lemma(int32_t numerator, int32_t denominator, int shift,
                                  tc_saturations *saturations) {
    CHECK_WITHIN(shift, 0, 30);
    saturations->count = any_unsigned();
    return any();
}

/* All that mixer.c's proof allows it to do. */
static void admit_rotor_by_lemma(tc_mixer *mixer, tc_setup *setup, int rotor, int32_t hover) {
    thrust_invariant(VERIFY, mixer);
    if (entropy) {
        tc_setup_refuse(setup, TC_AF_THRUST_MAX);
    } else {
        mixer->load_per_channel[rotor][TC_MIXER_THRUST] = between(LIGHTEST, HEAVIEST);
        mixer->thrust_per_load[rotor] = any();
        thrust_invariant(CHOOSE, mixer);
    }
}

static void configure(void) {
    tc_setup setup = {parameters, .misfit = TC_NO_MISFIT};
    for (int step = 0; step < TC_AIRFRAME_STEPS; step++) {
        setup.misfit = TC_NO_MISFIT; /* or there would be no next step */
        tc_airframe_configure(&airframe, &setup, step);
    }
    for (int rotor = 0; rotor < TC_MAX_ROTORS; rotor++) {
        for (int axis = 0; axis < 3; axis++) {
            CHECK_WITHIN(airframe.mixer.load_per_channel[rotor][axis], -TC_MIXER_MAX_TORQUE,
                         TC_MIXER_MAX_TORQUE);
        }
    }
}

APART void prove_airframe(void) {
    const tc_parameter_row *row = &tc_parameter_table[TC_AF_ROTORS];
    int32_t fewest, most;
    CHECK(row->whole);
    tc_real32_to_fixed(row->minimum, 0, &fewest);
    tc_real32_to_fixed(row->maximum, 0, &most);
    parameters[TC_AF_ROTORS] = tc_real32_from_fixed(each(fewest, most), 0);
    SCRAMBLE(airframe);
    configure();
}
