#include "include/tercel/attitude.h"

#include "floats.h"
#include "laws/attitude.h"
#include "laws/yaw_filter.h"

#include <stddef.h>

/* The applied torque comes back through the caller's floats. A difference below this is their
 * rounding, and must not be taken for a saturated mixer. */
#define ROUNDING TC_RATIO(1, 16384, TC_Q_TORQUE)

typedef struct {
    tc_attitude stage;
    tc_yaw_filter yaw_filter;
    uint32_t parameters[TC_PARAMETER_COUNT];
    tc_saturations saturations;
    int32_t law, tick, torque[3];
    bool configured, started;
} controller;

_Static_assert(sizeof(controller) <= sizeof(tercel_attitude), "tercel_attitude needs more room");

/* The names of laws are spelt with a dash, and their symbols with an underscore. */
static bool is_named(const char *given, const char *name) {
    while (*name != '\0' && (*given == *name || (*given == '-' && *name == '_'))) {
        given++;
        name++;
    }
    return *given == '\0' && *name == '\0';
}

void tercel_attitude_init(tercel_attitude *self) {
    controller *own = (controller *)self;
    own->configured = false;
    own->saturations.count = 0;
    for (int index = 0; index < TC_PARAMETER_COUNT; index++) {
        own->parameters[index] = tc_parameter_table[index].initial;
    }
}

bool tercel_attitude_set(tercel_attitude *self, const char *name, float value) {
    for (int index = 0; index < TC_PARAMETER_COUNT; index++) {
        const tc_parameter_row *row = &tc_parameter_table[index];
        if (is_named(name, row->name) && tc_float_suits(row, value)) {
            ((controller *)self)->parameters[index] = tc_float_bits(value);
            return true;
        }
    }
    return false;
}

#define NAME_OF(id, symbol) [id] = #symbol,

const char *tercel_attitude_configure(tercel_attitude *self, const char *law,
                                      const float authority[3]) {
    static const char *const names[] = {TC_ATTITUDE_LAWS(NAME_OF)};
    controller *own = (controller *)self;
    own->configured = own->started = false;
    for (own->law = 0; !is_named(law, names[own->law]);) {
        if (++own->law == TC_ATTITUDE_LAW_COUNT) {
            return "law";
        }
    }
    tc_real reals[3];
    for (int axis = 0; axis < 3; axis++) {
        if (!(authority[axis] > 0.1F && authority[axis] < 1e5F)) {
            return "authority";
        }
        reals[axis] = tc_real_from_real32(tc_float_bits(authority[axis]));
    }
    const tc_real rate = tc_real_from_real32(own->parameters[TC_LOOP_RATE]);
    tc_setup setup = {own->parameters, tc_real_divide(tc_real_whole(1), rate), reals, TC_NO_MISFIT};
    for (int axis = 0; axis < 3; axis++) {
        tc_attitude_configure(&own->stage, &setup, own->law, axis);
    }
    tc_yaw_filter_configure(&own->yaw_filter, &setup);
    own->configured = setup.misfit == TC_NO_MISFIT;
    return own->configured ? NULL : tc_parameter_table[setup.misfit].name;
}

void tercel_attitude_reset(tercel_attitude *self) {
    ((controller *)self)->started = false;
}

static bool convert_input(tc_attitude_input *vehicle, const tercel_attitude_input *input) {
    /* Roll tilts the thrust to the right, and pitch tilts it backward. */
    const float airspeed[2] = {input->velocity[1], -input->velocity[0]};
    return tc_floats_to_quaternion(vehicle->attitude, input->attitude) &&
           tc_floats_to_quaternion(vehicle->reference, input->reference) &&
           tc_floats_to_fixed(vehicle->gyro, input->gyro, 3, TC_Q_RATE) &&
           tc_floats_to_fixed(vehicle->reference_rate, input->reference_rate, 3, TC_Q_RATE) &&
           tc_floats_to_fixed(vehicle->reference_acceleration, input->reference_acceleration, 3,
                              TC_Q_ANGULAR_ACCELERATION) &&
           tc_floats_to_fixed(vehicle->reference_jerk, input->reference_jerk, 3,
                              TC_Q_ANGULAR_JERK) &&
           tc_floats_to_fixed(vehicle->applied, input->applied, 3, TC_Q_TORQUE) &&
           tc_floats_to_fixed(&vehicle->thrust, &input->thrust, 1, TC_Q_THRUST) &&
           tc_floats_to_fixed(vehicle->airspeed, airspeed, 2, TC_Q_VELOCITY);
}

bool tercel_attitude_step(tercel_attitude *self, const tercel_attitude_input *input,
                          float torque[3]) {
    controller *own = (controller *)self;
    tc_attitude_input vehicle = {.airborne = input->airborne};
    if (!own->configured || !convert_input(&vehicle, input)) {
        return false;
    }
    tc_rotation rotation;
    tc_rotation_from_quaternion(&rotation, vehicle.attitude);
    vehicle.tilt[0] = rotation.rows[2][1];
    vehicle.tilt[1] = -rotation.rows[2][0];
    for (int axis = 0; axis < 3; axis++) {
        vehicle.applied[axis] = tc_clip(vehicle.applied[axis], TC_FULL_TORQUE);
        const int32_t gap = own->started ? own->torque[axis] - vehicle.applied[axis] : 0;
        vehicle.shortfall[axis] = tc_exceeds(gap, ROUNDING) ? gap : 0;
    }
    if (own->started) {
        vehicle.applied[2] = tc_yaw_filter_applied(&own->yaw_filter, vehicle.applied[2]);
    } else {
        own->tick = 0;
        tc_yaw_filter_reset(&own->yaw_filter, vehicle.applied[2]);
        tc_attitude_reset(&own->stage, own->law, &vehicle, &own->saturations);
        own->started = true;
    }
    vehicle.tick = own->tick;
    tc_attitude_step(&own->stage, &vehicle, own->torque, &own->saturations);
    own->torque[2] = tc_yaw_filter_step(&own->yaw_filter, own->torque[2]);
    own->tick = (own->tick + 1) % TC_TICK_CYCLE;
    for (int axis = 0; axis < 3; axis++) {
        torque[axis] = tc_float_from_fixed(own->torque[axis], TC_Q_TORQUE);
    }
    return true;
}

uint32_t tercel_attitude_saturations(const tercel_attitude *self) {
    return ((const controller *)self)->saturations.count;
}
