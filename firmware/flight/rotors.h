/* What the ESCs say of their rotors' speeds, and a speed loop on each rotor.
 *
 * The loop does not ask for a speed. It makes the rotor follow the model that the laws believe in:
 * a delay and a lag on the root of its load. So it evens out the rotors, and slowing down with
 * speeding up, while the laws see the same vehicle with it as without it. That is why it can stop
 * at any moment. Each rotor's scale is learned, so no top speed or battery voltage need be known,
 * and a steady command passes unchanged.
 *
 * Unless ESC_PROTOCOL is bidirectional, none of this runs. */
#ifndef TC_FLIGHT_ROTORS_H
#define TC_FLIGHT_ROTORS_H

#include "flight/events.h"
#include "flight/mixer.h"
#include "tables/records.h"

/* The ESCs are heard in turn, so many in a tick, since decoding more would take too long. */
enum { TC_REPORTS_PER_TICK = 2 };

/* A port with little RAM may define fewer. A vehicle with more then cannot use its speeds. */
#ifndef TC_HEARD_ROTORS
#define TC_HEARD_ROTORS 8 /* TC_MAX_ROTORS, which the preprocessor cannot read */
#endif

typedef struct {
    bool on;
    int32_t delay_share, lag_share; /* TC_Q_SHARE: the model's two lags, for a tick */
    int32_t gain;                   /* TC_Q_LOAD: command for each unit of missing speed */
    int32_t second_share;           /* TC_Q_UNIT: a tick, in seconds */
    int32_t idle;                   /* TC_Q_UNIT: the least command of a rotor in flight */
    int32_t rate;                   /* ticks in a second */
} tc_speed_loop_settings;

/* The two speeds of the model are shares of the top speed, in TC_Q_UNIT. */
typedef struct {
    int32_t speed;          /* as last reported, in the input record's format */
    int32_t delayed, model; /* the speed that was asked for, after the delay and after the lag */
    int32_t scale;          /* the share of the top speed in each rad/s */
    int32_t correction;     /* TC_Q_UNIT: to its command, until the next report */
    int16_t silent_ticks;   /* since the last report; it stops counting */
    int16_t suspicion;      /* counts the signs that its motor is dead */
} tc_rotor_speed;

typedef struct {
    tc_speed_loop_settings settings;
    int32_t ticks;         /* since arming; it stops counting after a second */
    int32_t doubt_ticks;   /* for which every ESC must yet report before the speeds count again */
    int32_t unheard_ticks; /* for which they have not counted; it stops counting */
    int32_t fade;          /* TC_Q_UNIT: the share of the loop's gain that is used */
    int32_t usual[2];      /* TC_Q_TORQUE: the roll and pitch torques of the last few seconds */
    bool were_lost;        /* in this flight */
    bool are_wrong;        /* likewise: they do not fit the vibration, and count no more */
    bool one_is_dead;      /* likewise */
    tc_rotor_speed each[TC_HEARD_ROTORS];
} tc_rotors;

/* What the speed loop may do in this tick. */
typedef enum {
    TC_ROTORS_GROUNDED, /* nothing: the rotors are still starting */
    TC_ROTORS_MEASURED, /* nothing, and the scales stay: commissioning wants the motors' own lag */
    TC_ROTORS_FLYING
} tc_rotor_duty;

void tc_rotors_configure(tc_speed_loop_settings *settings, tc_setup *setup, const tc_mixer *mixer);

/* Call while disarmed. */
TC_INLINE void tc_rotors_reset(tc_rotors *rotors) {
    rotors->ticks = rotors->doubt_ticks = rotors->unheard_ticks = rotors->fade = 0;
    rotors->usual[0] = rotors->usual[1] = 0;
    rotors->were_lost = rotors->are_wrong = rotors->one_is_dead = false;
}

/* No airframe has a single rotor, so a port that hears only one is spared all of the code too. */
TC_INLINE bool tc_rotors_report(const tc_rotors *rotors) {
    return TC_HEARD_ROTORS > 1 && rotors->settings.on;
}

TC_INLINE bool tc_rotors_are_heard(const tc_rotors *rotors) {
    return tc_rotors_report(rotors) && rotors->doubt_ticks == 0;
}

/* Whether they have not counted for two seconds, and so are unlikely to come back. */
TC_INLINE bool tc_rotors_are_given_up(const tc_rotors *rotors) {
    return rotors->unheard_ticks == 2 * rotors->settings.rate;
}

/* Early in every armed tick: takes the reports, and announces a dead motor or lost speeds.
 * `torque` (TC_Q_TORQUE) is what the mixer gave last tick, or NULL at idle on the ground. */
void tc_rotors_sense(tc_rotors *rotors, const tc_mixer *mixer, const int32_t speeds[TC_MAX_ROTORS],
                     const int32_t *torque, tc_events *events);

/* Last in every armed tick: moves the model on, and corrects the motors' commands. */
void tc_rotors_drive(tc_rotors *rotors, const tc_mixer *mixer, tc_rotor_duty duty,
                     int32_t motors[TC_MAX_ROTORS]);

/* The roll torque that the speeds imply, in TC_Q_TORQUE but for an unknown factor below 2.1. */
int32_t tc_rotors_roll_torque(const tc_rotors *rotors, const tc_mixer *mixer);

#endif
