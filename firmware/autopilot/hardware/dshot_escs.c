#include "autopilot/hardware/dshot_escs.h"

/* An ESC does not answer while it beeps, which it does for up to a quarter of a second. */
enum { SILENT_MS = 500 };
/* One that has had no frames for 0.32 s starts afresh, and ignores its throttle until it has been
 * told to stop for a while. With their beeps, that takes Bluejay and AM32 about 2 s. */
enum { STALL_US = 100000, STARTING_MS = 3000 };
/* Between bidirectional frames the line is high, which an ESC that knows only PWM takes for a
 * pulse. So until all answer, the frames come too seldom for that to be a throttle. Bluejay needs
 * ten in 0.1 s. */
enum { PAUSE_MS = 3 };

void tc_dshot_escs_open(tc_dshot_escs *escs, int32_t count, bool bidirectional) {
    *escs = (tc_dshot_escs){
        .count = count, .bidirectional = bidirectional && count > 0, .starting_ms = STARTING_MS};
    for (int motor = 0; motor < count; motor++) {
        escs->silent_ms[motor] = SILENT_MS;
    }
    tc_port_dshot_open((unsigned)count, bidirectional);
}

uint16_t tc_dshot_value(int32_t command, int32_t idle) {
    const int32_t fraction = tc_clamp(command, idle, TC_ONE(TC_Q_UNIT));
    return (uint16_t)(TC_DSHOT_LEAST +
                      tc_round(tc_wide(fraction, TC_DSHOT_FULL - TC_DSHOT_LEAST), TC_Q_UNIT));
}

void tc_dshot_escs_send(tc_dshot_escs *escs, const uint16_t values[TC_MAX_ROTORS], bool at_rest) {
    const bool unanswered = at_rest && tc_dshot_escs_fault(escs) != NULL;
    if (unanswered || escs->starting_ms > 0) {
        escs->starting_ms = unanswered || !at_rest ? STARTING_MS : escs->starting_ms - 1;
    }
    if (unanswered && escs->pause_ms > 0) {
        escs->pause_ms--;
        return;
    }
    escs->pause_ms = PAUSE_MS;
    uint16_t frames[TC_MAX_ROTORS];
    for (int motor = 0; motor < escs->count; motor++) {
        frames[motor] = tc_dshot_frame(values[motor], escs->bidirectional);
    }
    if (escs->count > 0) {
        tc_port_dshot_send(frames);
    }
}

void tc_dshot_escs_read(tc_dshot_escs *escs, int32_t poles, int32_t speeds[TC_MAX_ROTORS],
                        uint16_t latest[TC_MAX_ROTORS]) {
    for (int motor = 0; motor < TC_MAX_ROTORS; motor++) {
        speeds[motor] = 0;
    }
    const uint32_t now = tc_port_microseconds();
    if (now - escs->read_at > STALL_US) {
        escs->starting_ms = STARTING_MS;
    }
    escs->read_at = now;
    if (!escs->bidirectional || escs->pause_ms != PAUSE_MS) {
        return;
    }
    const bool sampled = tc_port_dshot_collect();
    for (int read = 0; read < TC_REPORTS_PER_TICK; read++) {
        const int32_t motor = escs->turn;
        uint16_t mask;
        const uint16_t *samples = tc_port_dshot_samples((unsigned)motor, &mask);
        const int32_t period = sampled ? tc_dshot_period(samples, mask) : TC_DSHOT_NO_REPLY;
        escs->turn = motor + 1 < escs->count ? motor + 1 : 0;
        speeds[motor] = poles >= 2 ? tc_dshot_speed(period, poles / 2) : 0;
        const int32_t rounded = tc_round(speeds[motor], TC_Q_FLIGHT_INPUT_ROTOR_SPEEDS);
        latest[motor] = (uint16_t)tc_min(rounded, UINT16_MAX);
        const int32_t silent_ms = escs->silent_ms[motor] + (escs->count + 1) / TC_REPORTS_PER_TICK;
        escs->silent_ms[motor] =
            (uint16_t)(period == TC_DSHOT_NO_REPLY ? tc_min(silent_ms, SILENT_MS) : 0);
    }
}

const char *tc_dshot_escs_fault(const tc_dshot_escs *escs) {
#define SILENT(number) "ESC " #number " is silent: see ESC_PROTOCOL"
    static const char *const texts[TC_MAX_ROTORS] = {SILENT(1), SILENT(2), SILENT(3), SILENT(4),
                                                     SILENT(5), SILENT(6), SILENT(7), SILENT(8)};
    for (int motor = 0; escs->bidirectional && motor < escs->count; motor++) {
        if (escs->silent_ms[motor] == SILENT_MS) {
            return texts[motor];
        }
    }
    return NULL;
}
