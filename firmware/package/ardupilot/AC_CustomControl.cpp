#include "AC_CustomControl.h"

#if AP_CUSTOMCONTROL_ENABLED

#include "package/hosted/vehicle.h"

#include <AP_Logger/AP_Logger.h>
#include <AP_Vehicle/AP_Vehicle.h>
#include <GCS_MAVLink/GCS.h>

class TercelAdapter {
  public:
    AP_Float parameters[TERCEL_PARAMETER_COUNT];
    float values[TERCEL_PARAMETER_COUNT];
    tercel_hosted hosted;
    tercel_decision decision;

    static const AP_Param::GroupInfo var_info[];
};

/* Defines TercelAdapter::var_info. */
#include "package/hosted/groups.h"

/* ArduPilot's own library has used the lower keys, and their values may still be stored. */
const AP_Param::GroupInfo AC_CustomControl::var_info[] = {
    AP_SUBGROUPPTR(_adapter, "_", 32, AC_CustomControl, TercelAdapter),
    AP_GROUPINFO("_ON", 33, AC_CustomControl, _always_on, 0), AP_GROUPEND};

namespace {

/* Stabilize, AltHold, Auto, Guided, Loiter, RTL, Circle, PosHold, Brake and SmartRTL. The others
 * command rates, or tune the stock controller, or are for the ground. */
const uint8_t ATTITUDE_MODES[] = {0, 2, 3, 4, 5, 6, 7, 16, 17, 21};

const char *objection(const AP_Motors &motors) {
    if (motors.get_thrust_boost()) {
        return "a motor has failed";
    }
    for (const uint8_t mode : ATTITUDE_MODES) {
        if (mode == AP::vehicle()->get_mode()) {
            return nullptr;
        }
    }
    return "not in this flight mode";
}

/* Each harmonic's notch is as wide, for its centre, as the first. They are counted at their lowest
 * centre, where they are slowest. */
float notch_delay() {
    float delay = 0;
#if AP_INERTIALSENSOR_HARMONICNOTCH_ENABLED
    for (const auto &notch : AP::ins().harmonic_notches) {
        const HarmonicNotchFilterParams &given = notch.params;
        const float each = given.bandwidth_hz() / (M_2PI * sq(MAX(given.center_freq_hz(), 1.0F)));
        for (int harmonic = 1; given.enabled() && harmonic <= 16; harmonic++) {
            if ((given.harmonics() >> (harmonic - 1) & 1U) != 0) {
                delay += each * MAX(notch.num_calculated_notch_frequencies, 1) / harmonic;
            }
        }
    }
#endif
    return delay;
}

/* A torque of 1 gives the furthest rotor half of the whole range of thrust, on every frame. */
tercel_host describe(AP_MotorsMulticopter &motors, const float *values) {
    const Thrust_Linearization &curve = motors.thr_lin;
    const float hover = motors.get_throttle_hover(), gain = curve.get_compensation_gain();
    const float step = 0.01F, command = curve.thrust_to_actuator(gain * hover);
    const float slope = (curve.thrust_to_actuator(gain * (hover + step)) - command) / step;
    tercel_host host{};
    host.package = &tercel_packaged;
    host.values = values;
    for (uint8_t rotor = 0; rotor < AP_MOTORS_MAX_NUM_MOTORS; rotor++) {
        host.rotors += motors.is_motor_enabled(rotor) ? 1 : 0;
    }
    host.gyro_cutoff = AP::ins().get_gyro_filter_hz();
    host.notch_delay = notch_delay();
    host.hover_thrust = hover;
    host.hover_command = command;
    for (float &each : host.command_per_torque) {
        each = slope / 2;
    }
    return host;
}

/* The mixer tells only that it has cut a torque, so how far is worked out from the rotors' thrusts.
 * Yaw's factors are private, but what roll and pitch leave unexplained is yaw. */
void find_shortfall(AP_Motors &motors, const float asked[3], float shortfall[3]) {
    if (!motors.limit.roll && !motors.limit.pitch && !motors.limit.yaw) {
        return;
    }
    Vector2f moment, norm;
    float thrusts[AP_MOTORS_MAX_NUM_MOTORS];
    Vector2f factors[AP_MOTORS_MAX_NUM_MOTORS];
    int count = 0;
    for (uint8_t rotor = 0; rotor < AP_MOTORS_MAX_NUM_MOTORS; rotor++) {
        if (motors.get_thrust(rotor, thrusts[count])) {
            factors[count] = {motors.get_roll_factor(rotor), motors.get_pitch_factor(rotor)};
            moment += factors[count] * thrusts[count];
            norm += {sq(factors[count].x), sq(factors[count].y)};
            count++;
        }
    }
    if (!is_positive(norm.x) || !is_positive(norm.y)) {
        return;
    }
    const Vector2f tilt{moment.x / norm.x, moment.y / norm.y};
    float lowest = FLT_MAX, highest = -FLT_MAX;
    for (int rotor = 0; rotor < count; rotor++) {
        const float rest = thrusts[rotor] - factors[rotor] * tilt;
        lowest = MIN(lowest, rest);
        highest = MAX(highest, rest);
    }
    shortfall[0] = motors.limit.roll ? asked[0] - tilt.x : 0;
    shortfall[1] = motors.limit.pitch ? asked[1] - tilt.y : 0;
    shortfall[2] = motors.limit.yaw ? asked[2] - copysignf(highest - lowest, asked[2]) : 0;
}

void copy(float to[3], const Vector3f &from) {
    to[0] = from.x, to[1] = from.y, to[2] = from.z;
}

void copy(float to[4], const Quaternion &from) {
    to[0] = from.q1, to[1] = from.q2, to[2] = from.q3, to[3] = from.q4;
}

/* The gyro is fresh, but the estimator and the flight mode last ran a tick ago. */
void read_motion(const AP_AHRS_View &view, const AC_AttitudeControl &stock,
                 tercel_signals &signals) {
    Quaternion attitude;
    Vector3f velocity;
    float jump;
    view.get_quat_body_to_ned(attitude);
    copy(signals.attitude, attitude);
    copy(signals.gyro, view.get_gyro_latest());
    if (AP::ahrs().get_velocity_NED(velocity)) {
        copy(signals.velocity, velocity);
    }
    copy(signals.setpoint, stock.get_attitude_target_quat());
    copy(signals.setpoint_rate, stock.get_attitude_target_ang_vel());
    signals.resets = AP::ahrs().getLastYawResetAngle(jump) + AP::ahrs().get_primary_core_index();
    signals.age = signals.period = AP::scheduler().get_last_loop_time_s();
}

void report(const tercel_signals &signals, const tercel_decision &decision) {
    if (decision.news != nullptr) {
        GCS_SEND_TEXT(decision.alarming ? MAV_SEVERITY_CRITICAL : MAV_SEVERITY_NOTICE, "%s",
                      decision.news);
    }
#if HAL_LOGGING_ENABLED
    if (signals.armed && signals.switched_on) {
        AP::logger().WriteStreaming("TRCL", "TimeUS,On,R,P,Y,StockR,StockP,StockY", "QBffffff",
                                    AP_HAL::micros64(), uint8_t(decision.engaged),
                                    double(decision.torque[0]), double(decision.torque[1]),
                                    double(decision.torque[2]), double(signals.stock[0]),
                                    double(signals.stock[1]), double(signals.stock[2]));
    }
#endif
}

} // namespace

/* ArduPilot's `new` gives zeros. */
void AC_CustomControl::init() {
    _adapter = NEW_NOTHROW TercelAdapter;
    if (_adapter != nullptr) {
        for (const AP_Param::GroupInfo *group = TercelAdapter::var_info;
             group->type != AP_PARAM_NONE; group++) {
            AP_Param::setup_object_defaults(_adapter, group->group_info);
        }
        AP_Param::load_object_from_eeprom(_adapter, TercelAdapter::var_info);
    }
}

void AC_CustomControl::set_custom_controller(bool on) {
    _switched_on = on;
    if (on && _adapter == nullptr) {
        GCS_SEND_TEXT(MAV_SEVERITY_CRITICAL, "Tercel cannot fly with so little memory");
    }
}

void AC_CustomControl::update() {
    if (_adapter == nullptr) {
        return;
    }
    AP_MotorsMulticopter &motors = *_motors;
    const AP_Vehicle &vehicle = *AP::vehicle();
    AC_PID *const loops[3] = {&_stock->get_rate_roll_pid(), &_stock->get_rate_pitch_pid(),
                              &_stock->get_rate_yaw_pid()};
    const Vector3f ahead{motors.get_roll_ff(), motors.get_pitch_ff(), motors.get_yaw_ff()};
    tercel_decision &decision = _adapter->decision;

    tercel_signals signals{};
    signals.switched_on = _switched_on || _always_on == 1;
    signals.armed = motors.armed();
    signals.flying = motors.get_spool_state() == AP_Motors::SpoolState::THROTTLE_UNLIMITED &&
                     vehicle.get_likely_flying() && !vehicle.is_taking_off() &&
                     !vehicle.is_landing();
    signals.objection = objection(motors);
    signals.thrust = motors.get_throttle();
    read_motion(*_view, *_stock, signals);
    copy(signals.stock, Vector3f{motors.get_roll(), motors.get_pitch(), motors.get_yaw()} + ahead);
    copy(signals.integral, Vector3f{loops[0]->get_i(), loops[1]->get_i(), loops[2]->get_i()});
    find_shortfall(motors, decision.torque, signals.shortfall);
    for (int place = 0; place < TERCEL_PARAMETER_COUNT; place++) {
        _adapter->values[place] = _adapter->parameters[place];
    }

    const tercel_host host = describe(motors, _adapter->values);
    tercel_hosted_step(&_adapter->hosted, &host, &signals, &decision);

    motors.set_roll(decision.torque[0] - ahead.x);
    motors.set_pitch(decision.torque[1] - ahead.y);
    motors.set_yaw(decision.torque[2] - ahead.z);
    for (int axis = 0; axis < 3 && decision.engaged; axis++) {
        loops[axis]->set_integrator(decision.trim[axis]);
    }
    report(signals, decision);
}

#endif
