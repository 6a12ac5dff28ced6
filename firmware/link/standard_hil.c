#include "link/link.h"
#include "link/reals.h"

/* Groups of bits in HIL_SENSOR's fields_updated. */
enum { ACCELEROMETER = 0x7, GYRO = 0x38, COMPASS = 0x1C0, PRESSURE = 0x200 };
enum { UNKNOWN_SATELLITES = 255, ACTUATORS_IN_LOCKSTEP = 1 };
enum { PERIOD_SMOOTHING = 16 }; /* samples */
#define CENTIMETRE TC_RATIO(1, 100, TC_Q_UNIT)
#define LONGEST_PERIOD UINT32_C(100000) /* us; a longer gap is a pause, not a period */
#define UNKNOWN_DOP UINT32_C(65535)

static bool is_from_simulator(const tc_request *request) {
    const tc_link *link = request->link;
    return request->channel == link->hil.channel && link->status->hil >= TC_TERCEL_HIL_STANDARD;
}

static void measure_period(tc_simulator *simulator, uint64_t time) {
    const uint64_t gap = time - simulator->time;
    if (simulator->time != 0U && gap <= LONGEST_PERIOD) {
        const int32_t period = (int32_t)gap << TC_Q_SIMULATOR_PERIOD;
        simulator->period +=
            (period - simulator->period) / (simulator->period != 0 ? PERIOD_SMOOTHING : 1);
    }
    simulator->time = time;
}

bool tc_simulator_runs_at(const tc_simulator *simulator, uint32_t rate) {
    const int32_t hertz = tc_real32_rounded(rate);
    /* The simulator's time for as many ticks as should make one second. */
    const int64_t microseconds =
        tc_round_wide(tc_wide(simulator->period, hertz), TC_Q_SIMULATOR_PERIOD);
    return microseconds > INT32_C(900000) && microseconds < INT32_C(1100000);
}

/* Gauss and hPa become uT and Pa by the same factor of 100. */
static bool read_hundredfold(int32_t *fixed, const uint32_t *reals, int count, int q) {
    enum { EXTRA_BITS = 7 }; /* 2^7 is over 100, so scaling loses no resolution */
    int32_t values[3];
    if (!tc_reals_to_fixed(values, reals, count, q + EXTRA_BITS)) {
        return false;
    }
    for (int index = 0; index < count; index++) {
        fixed[index] = tc_round(tc_wide(values[index], 100), EXTRA_BITS);
    }
    return true;
}

/* False if a group that the message claims to bring is unusable. That group is not fresh. */
static bool read_sensors(tc_flight_input *input, const tc_msg_hil_sensor *m) {
    int32_t claimed = 0, usable = 0;
    if ((m->fields_updated & (ACCELEROMETER | GYRO)) != 0U) {
        const uint32_t force[3] = {m->xacc, m->yacc, m->zacc};
        const uint32_t rates[3] = {m->xgyro, m->ygyro, m->zgyro};
        const bool has_force = (m->fields_updated & ACCELEROMETER) != 0U;
        const bool has_rates = (m->fields_updated & GYRO) != 0U;
        const bool fits =
            (!has_force || tc_reals_to_fixed(input->accelerometer, force, 3, TC_Q_ACCELERATION)) &&
            (!has_rates || tc_reals_to_fixed(input->gyro, rates, 3, TC_Q_RATE));
        claimed |= TC_FRESH_IMU;
        usable |= fits ? TC_FRESH_IMU : 0;
    }
    if ((m->fields_updated & COMPASS) == COMPASS) {
        const uint32_t field[3] = {m->xmag, m->ymag, m->zmag};
        claimed |= TC_FRESH_COMPASS;
        usable |=
            read_hundredfold(input->compass, field, 3, TC_Q_MAGNETIC_FIELD) ? TC_FRESH_COMPASS : 0;
    }
    if ((m->fields_updated & PRESSURE) != 0U) {
        claimed |= TC_FRESH_BAROMETER;
        usable |= read_hundredfold(&input->pressure, &m->abs_pressure, 1, TC_Q_PRESSURE)
                      ? TC_FRESH_BAROMETER
                      : 0;
    }
    input->fresh |= usable | TC_FRESH_SIMULATED;
    return usable == claimed;
}

void tc_simulator_answer(const tc_link *link) {
    tc_msg_hil_actuator_controls message = {
        .time_usec = link->hil.simulator.time,
        .flags = ACTUATORS_IN_LOCKSTEP,
        .mode = TC_MAV_MODE_FLAG_HIL_ENABLED |
                (link->flight->armed ? TC_MAV_MODE_FLAG_SAFETY_ARMED : 0U),
    };
    tc_reals_from_fixed(message.controls, link->status->output.record.motors, TC_MAX_ROTORS,
                        TC_Q_UNIT);
    tc_send_hil_actuator_controls(link->hil.channel, &message);
}

bool tc_handle_hil_sensor(const tc_request *request) {
    tc_link *link = request->link;
    if (!is_from_simulator(request)) {
        return true;
    }
    if (!link->status->configured) {
        return false;
    }
    tc_msg_hil_sensor message;
    tc_unpack_hil_sensor(&message, request->payload);
    if (message.id == 0U) {
        measure_period(&link->hil.simulator, message.time_usec);
        if (!read_sensors(&link->input->record, &message)) {
            tc_explain(request, "HIL_SENSOR", "not finite, or in the wrong unit");
        }
        link->hil.tick_due = true;
    }
    return true;
}

/* eph and epv are defined as dilutions of precision, but simulators and PX4 use them as cm. The
 * flight core wants millimetres, for these and for the velocity. */
bool tc_handle_hil_gps(const tc_request *request) {
    tc_msg_hil_gps m;
    tc_unpack_hil_gps(&m, request->payload);
    if (is_from_simulator(request) && m.id == 0U) {
        tc_flight_input *input = &request->link->input->record;
        input->fresh |= TC_FRESH_GPS;
        input->gps_fix = (int32_t)m.fix_type;
        input->gps_satellites =
            m.satellites_visible == UNKNOWN_SATELLITES ? 0 : (int32_t)m.satellites_visible;
        tc_copy(input->gps_coordinates, (int32_t[]){m.lat, m.lon}, 2);
        input->gps_altitude = m.alt;
        tc_copy(input->gps_velocity, (int32_t[]){10 * m.vn, 10 * m.ve, 10 * m.vd}, 3);
        input->gps_accuracy[0] = m.eph == UNKNOWN_DOP ? 0 : 10 * (int32_t)m.eph;
        input->gps_accuracy[1] = m.epv == UNKNOWN_DOP ? 0 : 10 * (int32_t)m.epv;
    }
    return true;
}

/* The rates in this message are not used: simulators disagree about their frame. */
bool tc_handle_hil_pose(const tc_request *request) {
    if (!is_from_simulator(request) || request->status->hil != TC_TERCEL_HIL_STANDARD_POSE) {
        return true;
    }
    if (!request->status->configured) {
        return false;
    }
    tc_simulator *simulator = &request->link->hil.simulator;
    tc_flight_input *input = &request->link->input->record;
    tc_msg_hil_state_quaternion m;
    tc_unpack_hil_state_quaternion(&m, request->payload);
    const tc_location place = {m.lat, m.lon, m.alt};
    simulator->has_origin = simulator->has_origin || tc_origin_set(&simulator->origin, &place);
    tc_estimator *estimator = &request->flight->estimator;
    if (simulator->has_origin && !estimator->has_origin) {
        estimator->origin = simulator->origin;
        estimator->has_origin = true;
    }
    int32_t position[3];
    if (!simulator->has_origin || !tc_origin_to_local(&estimator->origin, &place, position) ||
        !tc_reals_to_fixed(input->attitude, m.attitude_quaternion, 4, TC_Q_UNIT)) {
        tc_explain(request, "HIL_STATE_QUATERNION", "out of range");
        return true;
    }
    const int32_t centimetres[3] = {m.vx, m.vy, m.vz};
    for (int axis = 0; axis < 3; axis++) {
        input->position[axis] = position[axis];
        input->velocity[axis] =
            tc_round(tc_wide(centimetres[axis], CENTIMETRE), TC_Q_UNIT - TC_Q_VELOCITY);
    }
    return true;
}
