// Rolls a toy vehicle by 0.3 rad against a steady torque, and prints the error that is left.
#include <tercel/vehicle.h>

#include <cmath>
#include <cstdio>

static void set_roll(float quaternion[4], float angle) {
    quaternion[0] = std::cos(angle / 2);
    quaternion[1] = std::sin(angle / 2);
}

int main() {
    static tercel_attitude controller;
    if (const char *unusable = tercel_vehicle_start(&controller)) {
        std::fprintf(stderr, "Cannot use %s\n", unusable);
        return 1;
    }
    const float period = 0.001F, motor_lag = 0.03F, disturbance = 0.1F, target = 0.3F;
    float angle = 0, acting = 0;
    tercel_attitude_input input = {};
    input.thrust = 1;
    input.airborne = true;
    for (int tick = 0; tick < 4000; tick++) {
        const float phase = 3.14159265F * std::fmin(static_cast<float>(tick) * period, 1.0F);
        set_roll(input.reference, target * (1 - std::cos(phase)) / 2);
        input.reference_rate[0] = target * 3.14159265F * std::sin(phase) / 2;
        set_roll(input.attitude, angle);

        float torque[3];
        if (!tercel_attitude_step(&controller, &input, torque)) {
            return 1; // A real autopilot would fall back on its own controller here.
        }
        for (int axis = 0; axis < 3; axis++) {
            input.applied[axis] = torque[axis]; // This mixer never saturates.
        }
        acting += (torque[0] - acting) * period / motor_lag;
        input.gyro[0] += (acting + disturbance) * tercel_vehicle_authority[0] * period;
        angle += input.gyro[0] * period;
    }
    std::printf("%.6f rad left\n", static_cast<double>(angle - target));
    return tercel_attitude_saturations(&controller) == 0 ? 0 : 1;
}
