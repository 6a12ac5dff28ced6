/* The flight core's state at power-up, its parameters, and the settings that follow from them. */
#include "flight/commander.h"

/* The settings are derived in steps that each fit into a tick. Later steps use the airframe. */
enum {
    FIRST_LIMITS_STEP = TC_ESTIMATOR_STEPS,
    FIRST_AIRFRAME_STEP = FIRST_LIMITS_STEP + TC_LIMITS_STEPS,
    REFERENCE_FILTER_STEP = FIRST_AIRFRAME_STEP + TC_AIRFRAME_STEPS,
    FILTER_STEP,
    EXCITATION_STEP,
    VIRTUAL_IMU_STEP,
    FIRST_CASCADE_TEST_STEP,
    FIRST_FORMATION_STEP = FIRST_CASCADE_TEST_STEP + 3,
    FIRST_POSITION_STEP = FIRST_FORMATION_STEP + TC_FORMATION_SETUP_STEPS,
    FIRST_LAW_STEP = FIRST_POSITION_STEP + TC_POSITION_SETUP_STEPS,
    /* Each axis of each built-in law, and of a user's. */
    STEP_COUNT = FIRST_LAW_STEP + 3 * (TC_ATTITUDE_LAW_COUNT + 1)
};

void tc_flight_init(tc_flight *flight) {
    *flight = (tc_flight){0};
    tc_commander_init(flight);
    flight->attitude_input.attitude[0] = TC_ONE(TC_Q_UNIT);
    flight->unsuitable_parameter = TC_NO_MISFIT;
    flight->guidance.pilot.age = TC_LONG_AGO;
    flight->guidance.stream.age = TC_LONG_AGO;
    flight->supervisor.battery.percent = TC_CHARGE_UNKNOWN;
    flight->mission.reached = TC_NO_ITEM;
    for (int index = 0; index < tc_parameter_count; index++) {
        flight->parameters[index] = tc_parameter_table[index].initial;
    }
    tc_real32_to_fixed(flight->parameters[TC_ATT_LAW], 0, &flight->law);
}

void tc_flight_restart(tc_flight *flight) {
    uint32_t kept[TC_PARAMETER_ROOM];
    for (int index = 0; index < TC_PARAMETER_ROOM; index++) {
        kept[index] = flight->parameters[index];
    }
    tc_flight_init(flight);
    for (int index = 0; index < TC_PARAMETER_ROOM; index++) {
        flight->parameters[index] = kept[index];
    }
    tc_flight_set_parameter(flight, TC_ATT_LAW, kept[TC_ATT_LAW]); /* This selects the law too. */
}

/* Ranks order REAL32 values as integers. `whole` is the value rounded to a whole number. */
static bool is_allowed(const tc_parameter_row *row, uint32_t real32, int32_t whole) {
    const int32_t rank = tc_real32_rank(real32);
    return rank >= tc_real32_rank(row->minimum) && rank <= tc_real32_rank(row->maximum) &&
           (!row->whole || rank == tc_real32_rank(tc_real32_from_fixed(whole, 0)));
}

tc_verdict tc_flight_set_parameter(tc_flight *flight, uint16_t index, uint32_t real32) {
    if (index >= tc_parameter_count) {
        return TC_VERDICT_UNKNOWN_PARAMETER;
    }
    int32_t whole;
    tc_real32_to_fixed(real32, 0, &whole);
    if (!is_allowed(&tc_parameter_table[index], real32, whole) ||
        (index == TC_ATT_LAW && !tc_attitude_law_exists(whole))) {
        return TC_VERDICT_OUT_OF_RANGE;
    }
    if (index == TC_ATT_LAW) {
        flight->law = whole;
    } else if (real32 != flight->parameters[index]) {
        if (flight->armed) {
            return TC_VERDICT_ARMED;
        }
        if (tc_estimator_settings_use(index)) {
            tc_estimator_reset(&flight->estimator);
        }
        flight->configured_steps = 0;
        flight->unsuitable_parameter = TC_NO_MISFIT;
    }
    flight->parameters[index] = real32;
    return TC_VERDICT_OK;
}

bool tc_flight_configure(tc_flight *flight) {
    const int step = (int)flight->configured_steps;
    if (step == STEP_COUNT || flight->unsuitable_parameter != TC_NO_MISFIT) {
        return true;
    }
    tc_setup setup = {
        .parameters = flight->parameters,
        .period =
            tc_real_divide(tc_real_whole(1), tc_real_from_real32(flight->parameters[TC_LOOP_RATE])),
        .authority = flight->airframe.authority,
        .misfit = TC_NO_MISFIT,
    };
    if (step < FIRST_LIMITS_STEP) {
        tc_estimator_configure(&flight->estimator, &flight->estimate, &setup, step);
    } else if (step < FIRST_AIRFRAME_STEP) {
        tc_limits_configure(&flight->limits, &setup, step - FIRST_LIMITS_STEP);
    } else if (step < REFERENCE_FILTER_STEP) {
        tc_airframe_configure(&flight->airframe, &setup, step - FIRST_AIRFRAME_STEP);
    } else if (step == REFERENCE_FILTER_STEP) {
        tc_reference_filter_configure(
            &flight->reference_filter, &setup,
            (const int[3]){TC_REF_POLE, TC_REF_POLE + 1, TC_REF_POLE + 2});
        tc_bumpless_configure(&flight->bumpless, &setup);
        tc_law_monitor_configure(&flight->supervisor.monitor_settings, &setup);
    } else if (step == FILTER_STEP) {
        tc_notches_configure(&flight->notches, &setup);
        tc_yaw_filter_configure(&flight->yaw_filter, &setup);
    } else if (step == EXCITATION_STEP) {
        tc_excitation_configure(&flight->excitation, &setup);
    } else if (step == VIRTUAL_IMU_STEP) {
        tc_virtual_imu_configure(&flight->estimator.virtual_imu.settings, &setup);
    } else if (step < FIRST_FORMATION_STEP) {
        tc_law_monitor_test_cascade(&flight->supervisor.monitor_settings, &setup,
                                    step - FIRST_CASCADE_TEST_STEP);
    } else if (step < FIRST_POSITION_STEP) {
        tc_formation_configure(&flight->formation, &setup, step - FIRST_FORMATION_STEP);
    } else if (step < FIRST_LAW_STEP) {
        tc_position_configure(&flight->position, &setup, &flight->airframe.mixer,
                              step - FIRST_POSITION_STEP);
    } else {
        const int law = (step - FIRST_LAW_STEP) / 3, axis = (step - FIRST_LAW_STEP) % 3;
        tc_attitude_configure(&flight->attitude, &setup, tc_attitude_law_at(law), axis);
    }
    flight->unsuitable_parameter = setup.misfit;
    flight->configured_steps++;
    return flight->configured_steps == STEP_COUNT || flight->unsuitable_parameter != TC_NO_MISFIT;
}

tc_verdict tc_flight_settings_verdict(const tc_flight *flight) {
    if (tc_real32_rank(flight->parameters[TC_AF_ROTORS]) == 0) {
        return TC_VERDICT_NO_AIRFRAME;
    }
    if (flight->unsuitable_parameter != TC_NO_MISFIT) {
        return TC_VERDICT_UNSUITABLE;
    }
    return flight->configured_steps == STEP_COUNT ? TC_VERDICT_OK : TC_VERDICT_CONFIGURING;
}
