/* What an attitude law is given. */
#ifndef PROOF_AXIS_H
#define PROOF_AXIS_H

#include "parameters.h"

#include "laws/attitude_law.h"

static tc_attitude_input vehicle;
static tc_axis_input input;
static tc_saturations saturations;

/* Every field may hold any value. */
static void choose_input(void) {
    SCRAMBLE(vehicle);
    SCRAMBLE(input);
    SCRAMBLE(saturations);
    input.axis = between(0, 2);
    input.vehicle = &vehicle;
}

#endif
