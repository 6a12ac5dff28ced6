/* A PX4 module that stands between the stock rate controller and the control allocator.
 *
 * `tercel start` restarts mc_rate_control as it runs on a VTOL, where it writes to virtual topics.
 * From then on this module alone writes the real ones, once for each of its outputs: with the stock
 * torque, or with the law's. So a change of hands starts and stops nothing. There is no `stop`,
 * which could leave the allocator with no writer. */
#include "package/hosted/vehicle.h"

#include <drivers/drv_hrt.h>
#include <lib/matrix/matrix/math.hpp>
#include <lib/systemlib/mavlink_log.h>
#include <parameters/param.h>
#include <px4_platform_common/log.h>
#include <px4_platform_common/px4_work_queue/WorkItem.hpp>
#include <uORB/Publication.hpp>
#include <uORB/SubscriptionCallback.hpp>
#include <uORB/topics/actuator_armed.h>
#include <uORB/topics/autotune_attitude_control_status.h>
#include <uORB/topics/control_allocator_status.h>
#include <uORB/topics/hover_thrust_estimate.h>
#include <uORB/topics/manual_control_setpoint.h>
#include <uORB/topics/parameter_update.h>
#include <uORB/topics/rate_ctrl_status.h>
#include <uORB/topics/vehicle_angular_velocity.h>
#include <uORB/topics/vehicle_attitude.h>
#include <uORB/topics/vehicle_attitude_setpoint.h>
#include <uORB/topics/vehicle_control_mode.h>
#include <uORB/topics/vehicle_land_detected.h>
#include <uORB/topics/vehicle_local_position.h>
#include <uORB/topics/vehicle_thrust_setpoint.h>
#include <uORB/topics/vehicle_torque_setpoint.h>

extern "C" int mc_rate_control_main(int argc, char *argv[]);

namespace {

using namespace time_literals;

/* A parameter that this build lacks reads as 0. */
template <typename T> T parameter(const char *name) {
    T value{};
    const param_t handle = param_find(name);
    if (handle != PARAM_INVALID) {
        param_get(handle, &value);
    }
    return value;
}

float notch_delay(const char *centre, const char *width) {
    const float hertz = parameter<float>(centre);
    return hertz > 0 ? parameter<float>(width) / (M_TWOPI_F * hertz * hertz) : 0;
}

/* What a torque of 1 adds to the furthest rotor's thrust. The allocator inverts the geometry, and
 * scales roll and pitch alike, so that the larger column's squares average a half. Yaw peaks at 1.
 */
matrix::Vector3f find_reach(int32_t rotors) {
    matrix::Vector3f reach{0, 0, 1};
    float scale = 0;
    for (int axis = 0; axis < 2; axis++) {
        float squares = 0, longest = 0, count = 0;
        for (int rotor = 0; rotor < rotors; rotor++) {
            char name[32];
            snprintf(name, sizeof name, "CA_ROTOR%d_P%c", rotor, "YX"[axis]);
            const float lever = fabsf(parameter<float>(name));
            squares += lever * lever;
            longest = fmaxf(longest, lever);
            count += lever > 1e-3F ? 1 : 0;
        }
        reach(axis) = longest / squares;
        scale = fmaxf(scale, sqrtf(2 / (squares * count)));
    }
    return {reach(0) / scale, reach(1) / scale, reach(2)};
}

class Tercel : public px4::WorkItem {
  public:
    Tercel() : WorkItem(MODULE_NAME, px4::wq_configurations::rate_ctrl) {
        read_parameters();
    }

    bool listen() {
        return _stock_torque.registerCallback();
    }
    bool is_engaged() const {
        return _decision.engaged;
    }

  private:
    void Run() override;
    void read_parameters();
    void follow_hover_thrust();
    bool is_switched_on();
    const char *objection();
    void read_motion(tercel_signals &signals);
    void read_state(tercel_signals &signals);
    void tell_pilot();

    template <typename T> static const T &latest(uORB::SubscriptionData<T> &topic) {
        topic.update();
        return topic.get();
    }

    uORB::SubscriptionCallbackWorkItem _stock_torque{this,
                                                     ORB_ID(vehicle_torque_setpoint_virtual_mc)};
    uORB::SubscriptionInterval _parameter_update{ORB_ID(parameter_update), 100_ms};
    uORB::SubscriptionData<vehicle_thrust_setpoint_s> _stock_thrust{
        ORB_ID(vehicle_thrust_setpoint_virtual_mc)};
    uORB::SubscriptionData<rate_ctrl_status_s> _integrator{ORB_ID(rate_ctrl_status)};
    uORB::SubscriptionData<vehicle_angular_velocity_s> _gyro{ORB_ID(vehicle_angular_velocity)};
    uORB::SubscriptionData<vehicle_attitude_s> _attitude{ORB_ID(vehicle_attitude)};
    uORB::SubscriptionData<vehicle_attitude_setpoint_s> _setpoint{
        ORB_ID(vehicle_attitude_setpoint)};
    uORB::SubscriptionData<vehicle_local_position_s> _position{ORB_ID(vehicle_local_position)};
    uORB::SubscriptionData<vehicle_control_mode_s> _mode{ORB_ID(vehicle_control_mode)};
    uORB::SubscriptionData<vehicle_land_detected_s> _ground{ORB_ID(vehicle_land_detected)};
    uORB::SubscriptionData<control_allocator_status_s> _allocator{ORB_ID(control_allocator_status)};
    uORB::SubscriptionData<hover_thrust_estimate_s> _hover{ORB_ID(hover_thrust_estimate)};
    uORB::SubscriptionData<manual_control_setpoint_s> _radio{ORB_ID(manual_control_setpoint)};
    uORB::SubscriptionData<autotune_attitude_control_status_s> _autotune{
        ORB_ID(autotune_attitude_control_status)};
    uORB::Publication<vehicle_torque_setpoint_s> _torque{ORB_ID(vehicle_torque_setpoint)};
    uORB::Publication<vehicle_thrust_setpoint_s> _thrust{ORB_ID(vehicle_thrust_setpoint)};
    orb_advert_t _texts{nullptr};

    tercel_hosted _hosted{};
    tercel_host _host{};
    tercel_decision _decision{};
    float _values[TERCEL_PARAMETER_COUNT]{};
    matrix::Vector3f _reach;
    float _curve{0};
    int32_t _channel{0};
    bool _always_on{false}, _scales_by_battery{false};
    hrt_abstime _last_sample{0}, _reset_time{0};
    uint8_t _resets{0};
};

void Tercel::read_parameters() {
    for (int place = 0; place < TERCEL_PARAMETER_COUNT; place++) {
        _values[place] = parameter<float>(tercel_parameters[place].name);
    }
    _always_on = parameter<int32_t>("TC_ON") == 1;
    _channel = parameter<int32_t>("TC_AUX");
    _scales_by_battery = parameter<int32_t>("MC_BAT_SCALE_EN") != 0;
    _curve = parameter<float>("THR_MDL_FAC");
    _host.package = &tercel_packaged;
    _host.values = _values;
    _host.lacks_tilt_rates = true;
    _host.rotors = parameter<int32_t>("CA_ROTOR_COUNT");
    _host.gyro_cutoff = parameter<float>("IMU_GYRO_CUTOFF");
    _host.notch_delay = notch_delay("IMU_GYRO_NF0_FRQ", "IMU_GYRO_NF0_BW") +
                        notch_delay("IMU_GYRO_NF1_FRQ", "IMU_GYRO_NF1_BW");
    _reach = find_reach(_host.rotors);
    if (!latest(_mode).flag_armed) {
        _host.hover_thrust = parameter<float>("MPC_THR_HOVER");
    }
}

/* PX4 takes thrust to be (1 - curve) command + curve command^2. */
void Tercel::follow_hover_thrust() {
    if (_hover.update() && _hover.get().valid) {
        _host.hover_thrust = _hover.get().hover_thrust;
    }
    const float slope = sqrtf((1 - _curve) * (1 - _curve) + 4 * _curve * _host.hover_thrust);
    _host.hover_command = 2 * _host.hover_thrust / (1 - _curve + slope);
    matrix::Vector3f{_reach / slope}.copyTo(_host.command_per_torque);
}

bool Tercel::is_switched_on() {
    const manual_control_setpoint_s &radio = latest(_radio);
    const float channels[] = {radio.aux1, radio.aux2, radio.aux3,
                              radio.aux4, radio.aux5, radio.aux6};
    return _always_on ||
           (_channel >= 1 && _channel <= 6 && radio.valid && channels[_channel - 1] > 0.5F);
}

const char *Tercel::objection() {
    const autotune_attitude_control_status_s &autotune = latest(_autotune);
    if (!latest(_mode).flag_control_attitude_enabled) {
        return "not in this flight mode";
    }
    if (autotune.state != autotune.STATE_IDLE && hrt_elapsed_time(&autotune.timestamp) < 1_s) {
        return "autotune is running";
    }
    if (latest(_allocator).handled_motor_failure_mask != 0) {
        return "a motor has failed";
    }
    return _scales_by_battery ? "MC_BAT_SCALE_EN is set" : nullptr;
}

void Tercel::read_motion(tercel_signals &signals) {
    const vehicle_angular_velocity_s &gyro = latest(_gyro);
    const vehicle_attitude_s &attitude = latest(_attitude);
    const vehicle_attitude_setpoint_s &setpoint = latest(_setpoint);
    const vehicle_local_position_s &position = latest(_position);
    signals.period = float(gyro.timestamp_sample - _last_sample) * 1e-6F;
    signals.age = float(int64_t(gyro.timestamp_sample - attitude.timestamp_sample)) * 1e-6F;
    _last_sample = gyro.timestamp_sample;
    memcpy(signals.gyro, gyro.xyz, sizeof signals.gyro);
    memcpy(signals.attitude, attitude.q, sizeof signals.attitude);
    if (position.v_xy_valid && position.v_z_valid) {
        matrix::Vector3f{position.vx, position.vy, position.vz}.copyTo(signals.velocity);
    }

    /* A setpoint from before a jump of the estimate must jump with it. */
    if (attitude.quat_reset_counter != _resets) {
        _resets = attitude.quat_reset_counter;
        _reset_time = attitude.timestamp;
    }
    signals.resets = _resets;
    matrix::Quatf wanted{setpoint.q_d};
    if (setpoint.timestamp < _reset_time) {
        wanted = matrix::Quatf{attitude.delta_q_reset} * wanted;
    }
    wanted.copyTo(signals.setpoint);
    if (PX4_ISFINITE(setpoint.yaw_sp_move_rate)) {
        matrix::Vector3f{wanted.inversed().dcm_z() * setpoint.yaw_sp_move_rate}.copyTo(
            signals.setpoint_rate);
    }
}

void Tercel::read_state(tercel_signals &signals) {
    const vehicle_land_detected_s &ground = latest(_ground);
    const rate_ctrl_status_s &integrator = latest(_integrator);
    const control_allocator_status_s &allocator = latest(_allocator);
    signals.switched_on = is_switched_on();
    signals.armed = latest(_mode).flag_armed;
    signals.flying =
        ground.timestamp != 0 && !ground.landed && !ground.maybe_landed && !ground.ground_contact;
    signals.objection = objection();
    signals.integral[0] = integrator.rollspeed_integ;
    signals.integral[1] = integrator.pitchspeed_integ;
    signals.integral[2] = integrator.yawspeed_integ;
    if (!allocator.torque_setpoint_achieved) {
        memcpy(signals.shortfall, allocator.unallocated_torque, sizeof signals.shortfall);
    }
}

void Tercel::tell_pilot() {
    if (_decision.news != nullptr && _decision.alarming) {
        mavlink_log_critical(&_texts, "%s", _decision.news);
    } else if (_decision.news != nullptr) {
        mavlink_log_info(&_texts, "%s", _decision.news);
    }
}

/* The stock controller shares this work queue, so its thrust and torque are of one tick. */
void Tercel::Run() {
    vehicle_torque_setpoint_s torque;
    if (!_stock_torque.update(&torque)) {
        return;
    }
    const vehicle_thrust_setpoint_s &thrust = latest(_stock_thrust);
    tercel_signals signals{};
    signals.thrust = -thrust.xyz[2];
    memcpy(signals.stock, torque.xyz, sizeof signals.stock);
    read_motion(signals);
    read_state(signals);
    follow_hover_thrust();
    tercel_hosted_step(&_hosted, &_host, &signals, &_decision);

    memcpy(torque.xyz, _decision.torque, sizeof torque.xyz);
    torque.timestamp = hrt_absolute_time();
    _thrust.publish(thrust);
    _torque.publish(torque);

    tell_pilot();
    parameter_update_s update;
    if (_parameter_update.update(&update)) {
        read_parameters();
    }
}

Tercel *instance;

int command_stock(const char *verb, const char *option = nullptr) {
    const char *words[] = {"mc_rate_control", verb, option, nullptr};
    return mc_rate_control_main(option != nullptr ? 3 : 2, const_cast<char **>(words));
}

/* Returns why not, or null. If it fails, the stock controller flies as it did before. */
const char *start() {
    if (instance != nullptr) {
        return "It is already running.";
    }
    if (uORB::SubscriptionData<actuator_armed_s>{ORB_ID(actuator_armed)}.get().armed) {
        return "The vehicle is armed. Disarm it first.";
    }
    if (parameter<int32_t>("CA_AIRFRAME") != 0) {
        return "It flies only multirotors, whose CA_AIRFRAME is 0.";
    }
    instance = new Tercel;
    if (instance != nullptr && instance->listen() && command_stock("stop") == 0 &&
        command_stock("start", "vtol") == 0) {
        return nullptr;
    }
    delete instance;
    instance = nullptr;
    command_stock("start");
    return "It could not take its place. Free some memory, and reboot.";
}

} // namespace

extern "C" __EXPORT int tercel_main(int argc, char *argv[]) {
    const char *refusal = "Give `tercel start` or `tercel status`.";
    if (argc == 2 && strcmp(argv[1], "start") == 0) {
        refusal = start();
    } else if (argc == 2 && strcmp(argv[1], "status") == 0) {
        refusal = instance == nullptr ? "It is not running. Give `tercel start`." : nullptr;
    }
    if (refusal != nullptr) {
        PX4_ERR("%s", refusal);
        return 1;
    }
    PX4_INFO("%s flies", instance->is_engaged() ? "Tercel's law" : "The stock controller");
    return 0;
}
