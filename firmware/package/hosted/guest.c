#include "package/hosted/guest.h"

#include "flight/gain_rule.h"
#include "package/floats.h"

#include <stddef.h>

/* A setpoint that moves faster than this has jumped, and a lead would make it overshoot. */
#define MAX_TILT_RATE TC_MILLI(600, TC_Q_RATE)

static float get(const tc_guest *guest, int index) {
    return tc_float_from_bits(guest->parameters[index]);
}

static bool set(tc_guest *guest, int index, float value) {
    guest->parameters[index] = tc_float_bits(value);
    return tc_float_suits(&tc_parameter_table[index], value);
}

/* Only a row of the gain rule may be left to it. */
static bool is_left_to_rule(const tc_guest *guest, int index) {
    for (int row = 0; row < TC_GAIN_COUNT; row++) {
        if (tc_gain_table[row].index == index) {
            return guest->parameters[index] == tc_float_bits(TERCEL_BY_RULE);
        }
    }
    return false;
}

static void read_parameters(tc_guest *guest, tc_setup *setup, const tercel_host *host) {
    for (int index = 0; index < TC_PARAMETER_COUNT; index++) {
        guest->parameters[index] = tc_parameter_table[index].initial;
    }
    for (int place = 0; place < host->package->count; place++) {
        const int index = (int)host->package->parameters[place].index;
        if (!set(guest, index, host->values[place]) && !is_left_to_rule(guest, index)) {
            tc_setup_refuse(setup, index);
        }
    }
}

static void apply_gain_rule(tc_guest *guest, const tc_setup *setup) {
    tc_gain_rule rule;
    tc_gain_rule_configure(&rule, setup);
    for (const tc_gain_row *row = tc_gain_table; row < tc_gain_table + TC_GAIN_COUNT; row++) {
        if (guest->parameters[row->index] == tc_float_bits(TERCEL_BY_RULE)) {
            guest->parameters[row->index] = tc_gain_rule_value(&rule, row);
        }
    }
}

/* Both units of torque are compared as shares of a rotor's thrust in a hover, so that an error in
 * AF_THRUST_MAX cancels. The host's curve may differ from the motors' own. */
static bool find_units(tc_guest *guest, const tercel_host *host) {
    const tc_mixer *mixer = &guest->airframe.mixer;
    const float curve = get(guest, TC_AF_THRUST_CURVE), command = host->hover_command;
    const float share_per_command =
        (1 - curve + 2 * curve * command) / ((1 - curve + curve * command) * command);
    bool usable = host->hover_thrust > 0;
    for (int axis = 0; axis < 3; axis++) {
        float most = 0, hover = 0;
        for (int rotor = 0; rotor < mixer->rotor_count; rotor++) {
            const float load =
                tc_float_from_fixed(tc_abs(mixer->load_per_channel[rotor][axis]), TC_Q_UNIT);
            most = load > most ? load : most;
            hover +=
                tc_float_from_fixed(mixer->load_per_channel[rotor][TC_MIXER_THRUST], TC_Q_UNIT);
        }
        guest->unit[axis] = most * (float)mixer->rotor_count /
                            (hover * share_per_command * host->command_per_torque[axis]);
        usable = usable && guest->unit[axis] > 0.01F && guest->unit[axis] < 4;
    }
    return usable;
}

/* A host's position loop is a cascade, so the reference has the pole that suits one. */
static void configure_stages(tc_guest *guest, tc_setup *setup) {
    tc_reference_filter_configure(&guest->reference_filter, setup,
                                  (const int[3]){TC_CASP_POLE, TC_CASP_POLE, TC_REF_POLE + 2});
    tc_notches_configure(&guest->notches, setup);
    for (int axis = 0; axis < 3; axis++) {
        tc_attitude_configure(&guest->attitude, setup, guest->law, axis);
    }
    tc_yaw_filter_configure(&guest->yaw_filter, setup);
    tc_law_monitor_configure(&guest->monitor_settings, setup);
    tc_limits_configure(&guest->limits, setup, 0);
}

static const char *name_of(const tercel_package *package, int32_t index) {
    for (int place = 0; place < package->count; place++) {
        if (package->parameters[place].index == index) {
            return package->parameters[place].name;
        }
    }
    return tc_parameter_table[index].name;
}

const char *tc_guest_configure(tc_guest *guest, const tercel_host *host, float period) {
    tc_setup setup = {guest->parameters, tc_real_from_real32(tc_float_bits(period)),
                      guest->airframe.authority, TC_NO_MISFIT};
    guest->law = host->package->law;
    guest->tilt_share =
        host->lacks_tilt_rates ? tc_lag_share(tc_real_ratio(1, 25), setup.period) : 0;
    guest->period = period;
    guest->hover_thrust = host->hover_thrust;
    guest->gyro_cutoff = host->gyro_cutoff;
    read_parameters(guest, &setup, host);
    for (int step = 0; step < TC_AIRFRAME_STEPS && setup.misfit == TC_NO_MISFIT; step++) {
        tc_airframe_configure(&guest->airframe, &setup, step);
    }
    if (setup.misfit != TC_NO_MISFIT) {
        return name_of(host->package, setup.misfit);
    }
    if (host->rotors != guest->airframe.mixer.rotor_count) {
        return "this number of rotors";
    }
    if (!set(guest, TC_LOOP_RATE, (float)(int32_t)(1 / period + 0.5F))) {
        return "this loop rate";
    }
    const float filter_delay = tc_gyro_lead_configure(&guest->gyro_lead, host->gyro_cutoff, period);
    if (!set(guest, TC_AF_DELAY, get(guest, TC_AF_DELAY) + filter_delay + host->notch_delay)) {
        return "gyro filters so slow";
    }
    if (!find_units(guest, host)) {
        return "this mixer or hover thrust";
    }
    apply_gain_rule(guest, &setup);
    configure_stages(guest, &setup);
    return setup.misfit == TC_NO_MISFIT ? NULL : name_of(host->package, setup.misfit);
}

/* From the host's torque to shares of the authority, within +-1. */
static bool to_shares(const tc_guest *guest, int32_t shares[3], const float torque[3]) {
    bool finite = true;
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t share = tc_float_bits(torque[axis] / guest->unit[axis]);
        finite = finite && tc_real32_is_finite(share);
        tc_real32_to_fixed(share, TC_Q_TORQUE, &shares[axis]);
        shares[axis] = tc_clip(shares[axis], TC_FULL_TORQUE);
    }
    return finite;
}

/* Reads an old attitude, and turns it on to where it is now. */
static bool read_attitude(int32_t attitude[4], const float old[4], const float rate[3], float age) {
    const float angles[3] = {rate[0] * age, rate[1] * age, rate[2] * age};
    int32_t turn[3];
    if (!tc_floats_to_quaternion(attitude, old) ||
        !tc_floats_to_fixed(turn, angles, 3, TC_Q_UNIT)) {
        return false;
    }
    for (int axis = 0; axis < 3; axis++) {
        turn[axis] = tc_clip(turn[axis], TC_QUATERNION_MAX_TURN);
    }
    tc_quaternion_turn(attitude, turn);
    return true;
}

/* Where the host gives no rates of roll and pitch, they come from the setpoint's change. */
static void find_tilt_rates(tc_guest *guest, const int32_t last[4], bool afresh) {
    int32_t turn[4];
    tc_quaternion_between(turn, last, guest->setpoint);
    for (int axis = 0; axis < 2; axis++) {
        int32_t *mean = &guest->tilt_rates[axis];
        const int32_t rate = tc_divide(turn[axis + 1], guest->limits.period,
                                       TC_Q_RATE + TC_Q_PERIOD - TC_Q_ANGLE, &guest->saturations);
        *mean = afresh ? 0 : tc_lag(*mean, rate, guest->tilt_share);
        guest->setpoint_rate[axis] = tc_clip(*mean, MAX_TILT_RATE);
    }
}

bool tc_guest_sense(tc_guest *guest, const tercel_signals *signals, const float applied[3],
                    bool afresh) {
    tc_attitude_input *input = &guest->input;
    const float thrust = signals->thrust / guest->hover_thrust;
    int32_t velocity[3], body_velocity[3];
    int32_t last_setpoint[4];
    float rates[3];
    tc_copy(last_setpoint, guest->setpoint, 4);
    tc_gyro_lead_step(&guest->gyro_lead, signals->gyro, afresh, rates);
    if (!(read_attitude(input->attitude, signals->attitude, rates, signals->age) &&
          read_attitude(guest->setpoint, signals->setpoint, signals->setpoint_rate, signals->age) &&
          tc_floats_to_fixed(input->gyro, rates, 3, TC_Q_RATE) &&
          tc_floats_to_fixed(guest->setpoint_rate, signals->setpoint_rate, 3, TC_Q_RATE) &&
          tc_floats_to_fixed(velocity, signals->velocity, 3, TC_Q_VELOCITY) &&
          tc_floats_to_fixed(&input->thrust, &thrust, 1, TC_Q_THRUST) &&
          to_shares(guest, input->applied, applied) &&
          to_shares(guest, input->shortfall, signals->shortfall))) {
        return false;
    }
    if (guest->tilt_share != 0) {
        find_tilt_rates(guest, last_setpoint, afresh);
    }
    tc_rotation rotation;
    tc_rotation_from_quaternion(&rotation, input->attitude);
    tc_rotate_back(body_velocity, &rotation, velocity, &guest->saturations);
    input->airspeed[0] = body_velocity[1];
    input->airspeed[1] = tc_subtract(0, body_velocity[0], &guest->saturations);
    input->tilt[0] = rotation.rows[2][1];
    input->tilt[1] = -rotation.rows[2][0];
    input->airborne = 1;
    return true;
}

void tc_guest_reset(tc_guest *guest, const float trim[3]) {
    tc_attitude_input *input = &guest->input;
    input->tick = 0;
    tc_reference_filter_reset(input);
    tc_copy(input->reference_rate, input->gyro, 3);
    tc_notches_reset(&guest->notches);
    tc_yaw_filter_reset(&guest->yaw_filter, input->applied[2]);
    guest->monitor = (tc_law_monitor){0};
    tc_attitude_input trimmed = *input;
    to_shares(guest, trimmed.applied, trim);
    tc_attitude_reset(&guest->attitude, guest->law, &trimmed, &guest->saturations);
}

/* The filter lags by 3 / pole, on top of any shaping that the host has done. A host's position loop
 * has no margin for both, so the setpoint's rate is fed forward, which cancels the lag. */
static void filter_reference(tc_guest *guest) {
    const tc_reference_filter *filter = &guest->reference_filter;
    int32_t *jerk = guest->input.reference_jerk;
    tc_reference_filter_step(filter, &guest->input, guest->setpoint, &guest->saturations);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t lead =
            tc_multiply(filter->rate_gain[axis], guest->setpoint_rate[axis],
                        TC_Q_REFERENCE_SUM - TC_Q_ANGULAR_JERK, &guest->saturations);
        jerk[axis] = tc_add(jerk[axis], lead, &guest->saturations);
    }
}

static int32_t watch(tc_guest *guest, const float trim[3]) {
    int32_t shares[3];
    to_shares(guest, shares, trim);
    tc_law_monitor_count_swings(&guest->monitor, &guest->monitor_settings, guest->torque, shares);
    if (guest->input.tick % TC_CYCLE_TICKS != 0) {
        return TC_HANDOVER_NONE;
    }
    tc_reference_filter_limit_yaw_error(&guest->input);
    return tc_law_monitor_check(&guest->monitor, &guest->monitor_settings,
                                &(const tc_law_conditions){0}, &guest->input, &guest->limits);
}

int32_t tc_guest_step(tc_guest *guest, const float trim[3], float torque[3]) {
    tc_attitude_input *input = &guest->input;
    input->applied[2] = tc_yaw_filter_applied(&guest->yaw_filter, input->applied[2]);
    filter_reference(guest);
    tc_notches_step(&guest->notches, input, tc_max(input->thrust, 0), &guest->rotors,
                    guest->airframe.mixer.rotor_count, &guest->saturations);
    tc_attitude_step(&guest->attitude, input, guest->torque, &guest->saturations);
    const int32_t wanted[3] = {guest->torque[0], guest->torque[1],
                               tc_yaw_filter_step(&guest->yaw_filter, guest->torque[2])};
    for (int axis = 0; axis < 3; axis++) {
        torque[axis] = tc_float_from_fixed(wanted[axis], TC_Q_TORQUE) * guest->unit[axis];
    }
    input->tick = (input->tick + 1) % TC_TICK_CYCLE;
    return watch(guest, trim);
}
