/* The steps that derive the settings from the parameters. Each fits into a tick. */
#ifndef TC_FLIGHT_CONFIGURE_H
#define TC_FLIGHT_CONFIGURE_H

#include "flight/flight.h"

/* Later steps use the airframe. */
enum {
    TC_FIRST_LIMITS_STEP = TC_ESTIMATOR_STEPS,
    TC_FIRST_AIRFRAME_STEP = TC_FIRST_LIMITS_STEP + TC_LIMITS_STEPS,
    TC_REFERENCE_FILTER_STEP = TC_FIRST_AIRFRAME_STEP + TC_AIRFRAME_STEPS,
    TC_FILTER_STEP,
    TC_EXCITATION_STEP,
    TC_VIRTUAL_IMU_STEP,
    TC_FIRST_CASCADE_TEST_STEP,
    TC_FIRST_FORMATION_STEP = TC_FIRST_CASCADE_TEST_STEP + 3,
    TC_FIRST_POSITION_STEP = TC_FIRST_FORMATION_STEP + TC_FORMATION_SETUP_STEPS,
    TC_FIRST_LAW_STEP = TC_FIRST_POSITION_STEP + TC_POSITION_SETUP_STEPS,
    TC_FIRST_OWN_LAW_STEP = TC_FIRST_LAW_STEP + 3 * TC_ATTITUDE_LAW_COUNT,
    TC_STEP_COUNT = TC_FIRST_OWN_LAW_STEP + 3
};

/* The stored parameters, with the airframe's own authority. */
tc_setup tc_configure_setup(const tc_flight *flight);

/* One step, from any parameters. It may run in flight, from TC_REFERENCE_FILTER_STEP on. */
void tc_configure_step(tc_flight *flight, tc_setup *setup, int step);

/* One step from the stored parameters, on the ground. Returns a misfit, or TC_NO_MISFIT. */
int32_t tc_configure_stored_step(tc_flight *flight, int step);

/* Makes the mixer and the position stage follow the hover thrust. */
void tc_configure_hover(tc_flight *flight);

#endif
