#include "laws/attitude.h"

#include "math/quaternion.h"

/* Finds each axis's attitude error, and turns the reference's derivatives into the body frame. */
static void find_axis_inputs(tc_axis_input axes[3], const tc_attitude_input *input,
                             tc_saturations *saturations) {
    int32_t turn[4];
    tc_rotation rotation;
    tc_quaternion_between(turn, input->attitude, input->reference);
    tc_rotation_from_quaternion(&rotation, turn);
    /* Within a quarter turn of tilt, roll and pitch only align the thrust axes. The quaternion's
     * own parts would turn that correction by half of any error in heading. */
    if (rotation.rows[2][2] > 0) {
        turn[1] = -rotation.rows[1][2] >> (TC_Q_UNIT - TC_Q_ANGLE);
        turn[2] = rotation.rows[0][2] >> (TC_Q_UNIT - TC_Q_ANGLE);
    }
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t *row = rotation.rows[axis];
        tc_axis_input *target = &axes[axis];
        /* sin(angle / 2) in TC_Q_UNIT is the same integer as 2 sin(angle / 2) in TC_Q_ANGLE. */
        target->error = -turn[axis + 1];
        target->axis = axis;
        target->vehicle = input;
        target->rate = tc_narrow(tc_dot(row, input->reference_rate), TC_Q_UNIT, saturations);
        target->acceleration =
            tc_narrow(tc_dot(row, input->reference_acceleration), TC_Q_UNIT, saturations);
        target->jerk = tc_narrow(tc_dot(row, input->reference_jerk), TC_Q_UNIT, saturations);
    }
}

#define CONFIGURE(id, name)                                                                        \
    case id:                                                                                       \
        tc_##name##_configure(&stage->settings.name[axis], setup, axis);                           \
        break;

void tc_attitude_configure(tc_attitude *stage, tc_setup *setup, int32_t law, int axis) {
    switch (law) {
        TC_EVERY_ATTITUDE_LAW(CONFIGURE)
    default:
        break;
    }
}

#define RESET(id, name)                                                                            \
    case id:                                                                                       \
        tc_##name##_reset(&stage->settings.name[axis], &stage->state.of.name[axis], &axes[axis]);  \
        break;

void tc_attitude_reset(tc_attitude *stage, int32_t law, const tc_attitude_input *input,
                       tc_saturations *saturations) {
    tc_axis_input axes[3];
    find_axis_inputs(axes, input, saturations);
    stage->state.law = law;
    for (int axis = 0; axis < 3; axis++) {
        switch (law) {
            TC_EVERY_ATTITUDE_LAW(RESET)
        default:
            break;
        }
    }
}

#define STEP(id, name)                                                                             \
    case id:                                                                                       \
        TC_UNROLL                                                                                  \
        for (int axis = 0; axis < 3; axis++) {                                                     \
            torque[axis] =                                                                         \
                tc_##name##_step(&stage->settings.name[axis], &stage->state.of.name[axis],         \
                                 &axes[axis], saturations);                                        \
        }                                                                                          \
        break;

TC_NOINLINE void tc_attitude_step(tc_attitude *stage, const tc_attitude_input *input,
                                  int32_t torque[3], tc_saturations *saturations) {
    tc_axis_input axes[3];
    find_axis_inputs(axes, input, saturations);
    switch (stage->state.law) {
        TC_EVERY_ATTITUDE_LAW(STEP)
    default:
        torque[0] = torque[1] = torque[2] = 0;
        break;
    }
}

#define DIAGNOSE(id, name)                                                                         \
    case id:                                                                                       \
        tc_##name##_diagnose(&stage->state.of.name[axis], signals);                                \
        break;

void tc_attitude_diagnose(const tc_attitude *stage, int32_t diagnostics[3 * TC_LAW_SIGNALS]) {
    int32_t signals[TC_LAW_SIGNALS] = {0};
    for (int axis = 0; axis < 3; axis++) {
        switch (stage->state.law) {
            TC_EVERY_ATTITUDE_LAW(DIAGNOSE)
        default:
            break;
        }
        TC_UNROLL
        for (int signal = 0; signal < TC_LAW_SIGNALS; signal++) {
            diagnostics[3 * signal + axis] = signals[signal];
        }
    }
}
