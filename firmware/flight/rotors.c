#include "flight/rotors.h"

#include "math/elementary.h"
#include "math/filter.h"

#include <stddef.h>

enum { Q_SPEED = TC_Q_FLIGHT_INPUT_ROTOR_SPEEDS, Q_SCALE = 34 };
enum { SCALE_SHIFT = Q_SPEED + Q_SCALE - TC_Q_UNIT };

#define ONE TC_ONE(TC_Q_UNIT)
#define MAX_SPEED TC_WHOLE(30000, Q_SPEED)
/* Those of top speeds of 65,536 and 32 rad/s. */
#define MIN_SCALE TC_ONE(Q_SCALE - 16)
#define MAX_SCALE TC_ONE(Q_SCALE - 5)
/* A report that is wrong, in spite of its checksum, can do no more than this to a command. */
#define MAX_CORRECTION TC_PERCENT(10, TC_Q_UNIT)

/* The speeds are lost after a twentieth of a second, and a motor is dead after a tenth. */
enum { SILENCES_PER_SECOND = 20, MIN_SILENT_TICKS = 20, DEATHS_PER_SECOND = 10 };
/* A dead rotor has less than one such part of the speed that the others lead one to expect. */
enum { DEAD_DIVISOR = 4 };
/* With one of eight rotors dead, roll and pitch put a third or more of its load in a hover on it,
 * beyond what the wind has lately put there. A manoeuvre seldom keeps that up for a quarter of a
 * second. */
#define DEAD_LEAN TC_RATIO(1, 4, TC_Q_TORQUE)
enum { LEANS_PER_SECOND = 4, USUAL_SECONDS = 4 };
/* In 1/s. The scale is learned well below the loop's own frequencies. */
enum { LEARNING_RATE = 4, FADING_RATE = 4, MAX_GAIN = 4 };

void tc_rotors_configure(tc_speed_loop_settings *settings, tc_setup *setup, const tc_mixer *mixer) {
    const int32_t protocol = tc_setup_fixed(setup, TC_ESC_PROTOCOL, 0);
    /* Gains that were earned on a quicker protocol are too high for a slower one. */
    if (protocol < tc_setup_fixed(setup, TC_AF_PROTOCOL, 0)) {
        tc_setup_refuse(setup, TC_ESC_PROTOCOL);
    }
    settings->on = protocol == TC_ESC_PROTOCOL_BIDIRECTIONAL;
    if (settings->on && tc_setup_fixed(setup, TC_AF_ROTORS, 0) > TC_HEARD_ROTORS) {
        settings->on = false;
        tc_setup_refuse(setup, TC_ESC_PROTOCOL);
    }
    if (settings->on) {
        const tc_real lag = tc_setup_get(setup, TC_AF_MOTOR_LAG);
        const tc_real gain = tc_real_multiply(tc_setup_get(setup, TC_ESC_LOOP), lag);
        settings->delay_share = tc_lag_share(tc_setup_get(setup, TC_AF_DELAY), setup->period);
        settings->lag_share = tc_lag_share(lag, setup->period);
        tc_real_to_fixed(tc_real_min(gain, tc_real_whole(MAX_GAIN)), TC_Q_LOAD, &settings->gain);
        settings->idle = tc_mixer_command(mixer, mixer->idle);
        settings->rate = tc_setup_fixed(setup, TC_LOOP_RATE, 0);
        settings->second_share = ONE / settings->rate;
    }
}

static int32_t longest_silence(const tc_speed_loop_settings *settings) {
    return tc_max(settings->rate / SILENCES_PER_SECOND, MIN_SILENT_TICKS);
}

static void name_dead_motor(tc_rotors *rotors, int index, tc_events *events) {
#define DEAD(number) "Motor " #number " does not turn"
    static const char *const texts[TC_MAX_ROTORS] = {DEAD(1), DEAD(2), DEAD(3), DEAD(4),
                                                     DEAD(5), DEAD(6), DEAD(7), DEAD(8)};
    rotors->one_is_dead = true;
    tc_events_post(events, TC_EVENT_CRITICAL, texts[index]);
}

/* A rotor is compared with the others, and not with its scale, so this works on the ground too. */
static void look_for_a_slow_rotor(tc_rotors *rotors, int32_t count, tc_events *events) {
    int32_t speeds = 0, models = 0; /* The second is over TC_MAX_ROTORS, so that it fits. */
    for (int index = 0; index < count; index++) {
        speeds += rotors->each[index].speed;
        models += rotors->each[index].model / TC_MAX_ROTORS;
    }
    for (int index = 0; index < count; index++) {
        tc_rotor_speed *rotor = &rotors->each[index];
        if (rotor->silent_ticks != 0) {
            continue;
        }
        if (tc_wide(DEAD_DIVISOR * TC_MAX_ROTORS * rotor->speed, models) >=
            tc_wide(speeds, rotor->model)) {
            rotor->suspicion = 0;
        } else if (++rotor->suspicion * count * DEATHS_PER_SECOND >
                   rotors->settings.rate * TC_REPORTS_PER_TICK) {
            name_dead_motor(rotors, index, events);
        }
    }
}

/* An ESC that has died is silent, but so is one whose answers are only garbled. The vehicle tells
 * them apart: to stay level, it leans on a rotor that gives nothing. */
static void look_for_a_lean(tc_rotors *rotors, const tc_mixer *mixer, int index,
                            const int32_t torque[3], tc_events *events) {
    tc_rotor_speed *rotor = &rotors->each[index];
    const int32_t *row = mixer->load_per_channel[index];
    const int64_t lean = tc_wide(row[0], torque[0] - rotors->usual[0]) +
                         tc_wide(row[1], torque[1] - rotors->usual[1]);
    const bool leans = lean > tc_wide(row[TC_MIXER_THRUST], DEAD_LEAN);
    rotor->suspicion = (int16_t)tc_max(rotor->suspicion + (leans ? 1 : -1), 0);
    if (rotor->suspicion * LEANS_PER_SECOND > rotors->settings.rate) {
        name_dead_motor(rotors, index, events);
    }
}

/* `silent` has a bit for each ESC. No vehicle takes off with one. */
static void judge_silence(tc_rotors *rotors, const tc_mixer *mixer, unsigned silent,
                          const int32_t *torque, tc_events *events) {
#define SILENT(number) "ESC " #number " is silent"
    static const char *const texts[TC_MAX_ROTORS] = {SILENT(1), SILENT(2), SILENT(3), SILENT(4),
                                                     SILENT(5), SILENT(6), SILENT(7), SILENT(8)};
    const bool others_answer = silent != (1U << mixer->rotor_count) - 1U;
    const bool is_news = !rotors->were_lost;
    if (is_news) {
        tc_events_post(events, TC_EVENT_WARNING, "Rotor speeds lost");
    }
    rotors->were_lost = true;
    for (int index = 0; index < mixer->rotor_count && !rotors->one_is_dead; index++) {
        if ((silent >> index & 1U) == 0U) {
            continue;
        }
        rotors->one_is_dead = torque == NULL;
        if (rotors->one_is_dead || (is_news && others_answer)) {
            tc_events_post(events, TC_EVENT_WARNING, texts[index]);
        } else if (others_answer) {
            look_for_a_lean(rotors, mixer, index, torque, events);
        }
    }
}

void tc_rotors_sense(tc_rotors *rotors, const tc_mixer *mixer, const int32_t speeds[TC_MAX_ROTORS],
                     const int32_t *torque, tc_events *events) {
    const int32_t longest = longest_silence(&rotors->settings);
    unsigned silent = 0;
    for (int index = 0; index < mixer->rotor_count; index++) {
        tc_rotor_speed *rotor = &rotors->each[index];
        if (rotors->ticks == 0) {
            *rotor = (tc_rotor_speed){0};
        }
        if (speeds[index] > 0) {
            rotor->speed = tc_min(speeds[index], MAX_SPEED);
            rotor->silent_ticks = 0;
        } else if (rotor->silent_ticks < longest) {
            rotor->silent_ticks++;
        } else {
            silent |= 1U << index;
        }
    }
    if (TC_UNLIKELY(silent != 0U || rotors->are_wrong)) {
        rotors->doubt_ticks = rotors->settings.rate;
    } else if (TC_UNLIKELY(rotors->doubt_ticks > 0)) {
        rotors->doubt_ticks--;
    }
    /* Bluejay says nothing for 0.1 s as it starts its motor, and no take-off begins before 0.5 s.
     * The motors have a second in which to gain speed. */
    const bool should_answer = rotors->ticks >= rotors->settings.rate / 5 * 2;
    if (silent != 0U && should_answer) {
        judge_silence(rotors, mixer, silent, torque, events);
    } else if (rotors->ticks == rotors->settings.rate && !rotors->one_is_dead) {
        look_for_a_slow_rotor(rotors, mixer->rotor_count, events);
    }
    for (int axis = 0; axis < 2 && torque != NULL; axis++) {
        const int32_t share = rotors->settings.second_share / USUAL_SECONDS;
        rotors->usual[axis] +=
            tc_round(tc_wide(torque[axis] - rotors->usual[axis], share), TC_Q_UNIT);
    }
    rotors->unheard_ticks =
        rotors->doubt_ticks > 0 ? tc_min(rotors->unheard_ticks + 1, 2 * rotors->settings.rate) : 0;
}

static int32_t measured_share(const tc_rotor_speed *rotor) {
    return tc_narrow_clip(tc_wide(rotor->speed, rotor->scale), SCALE_SHIFT, ONE + ONE / 2);
}

/* The share of the top speed that a command asks for. */
static int32_t asked_share(const tc_mixer *mixer, int32_t command) {
    const int32_t slope = TC_ONE(TC_Q_THRUST_CURVE) - mixer->curve +
                          tc_round(tc_wide(mixer->curve, command), TC_Q_UNIT);
    return tc_sqrt_coarse(tc_round(tc_wide(slope, command), TC_Q_UNIT), TC_Q_LOAD);
}

static void take_scale_from_model(tc_rotor_speed *rotor) {
    tc_saturations ignored = {0};
    const int32_t scale = tc_divide(rotor->model, tc_max(rotor->speed, 1), SCALE_SHIFT, &ignored);
    rotor->scale = tc_clamp(scale, MIN_SCALE, MAX_SCALE);
}

/* `learning` (TC_Q_UNIT) is the scale's growth for each unit of missing speed. */
static void correct(tc_rotor_speed *rotor, int32_t gain, int32_t learning) {
    const int32_t error = tc_clip(rotor->model - measured_share(rotor), ONE / 4);
    const int32_t growth = tc_round(tc_wide(error, learning), TC_Q_UNIT);
    const int32_t scale = rotor->scale + tc_round(tc_wide(rotor->scale, growth), TC_Q_UNIT);
    rotor->scale = tc_clamp(scale, MIN_SCALE, MAX_SCALE);
    rotor->correction = tc_narrow_clip(tc_wide(gain, error), TC_Q_LOAD, MAX_CORRECTION);
}

void tc_rotors_drive(tc_rotors *rotors, const tc_mixer *mixer, tc_rotor_duty duty,
                     int32_t motors[TC_MAX_ROTORS]) {
    const tc_speed_loop_settings *settings = &rotors->settings;
    const bool open = duty == TC_ROTORS_GROUNDED || !tc_rotors_are_heard(rotors) ||
                      rotors->ticks <= longest_silence(settings);
    const int32_t step = FADING_RATE * settings->second_share;
    rotors->fade =
        open ? 0 : tc_clamp(rotors->fade + (duty == TC_ROTORS_FLYING ? step : -step), 0, ONE);
    const int32_t gain = tc_round(tc_wide(settings->gain, rotors->fade), TC_Q_UNIT);
    const int32_t learning = duty == TC_ROTORS_FLYING ? LEARNING_RATE * settings->second_share /
                                                            TC_REPORTS_PER_TICK * mixer->rotor_count
                                                      : 0;
    for (int index = 0; index < mixer->rotor_count; index++) {
        tc_rotor_speed *rotor = &rotors->each[index];
        const int32_t command = motors[index], asked = asked_share(mixer, command);
        if (TC_UNLIKELY(rotors->ticks == 0)) {
            rotor->delayed = rotor->model = asked;
        }
        if (rotor->silent_ticks == 0) {
            if (open) {
                take_scale_from_model(rotor);
            } else if (gain != 0 || learning != 0) {
                correct(rotor, gain, learning);
            }
        }
        rotor->correction = gain == 0 ? 0 : rotor->correction;
        /* No rotor is slowed below its idle, where it might stall. */
        motors[index] = tc_clamp(command + rotor->correction, tc_min(command, settings->idle), ONE);
        rotor->delayed = tc_lag(rotor->delayed, asked, settings->delay_share);
        rotor->model = tc_lag(rotor->model, rotor->delayed, settings->lag_share);
    }
    rotors->ticks = tc_min(rotors->ticks + 1, settings->rate);
}

int32_t tc_rotors_roll_torque(const tc_rotors *rotors, const tc_mixer *mixer) {
    int64_t torque = 0;
    for (int index = 0; index < mixer->rotor_count; index++) {
        const int32_t share = measured_share(&rotors->each[index]);
        const int32_t load = tc_round(tc_square(share), 2 * TC_Q_UNIT - TC_Q_TORQUE);
        torque += tc_wide(mixer->load_per_channel[index][0], load);
    }
    return tc_round(torque, TC_Q_UNIT);
}
