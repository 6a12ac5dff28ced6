/* Acts on the watch: a law that fails it is replaced by cascade. */
#include "flight/flight.h"

#define SINKING TC_MILLIMETRES_A_SECOND(200)
#define KNOCK_DELAY TC_CLOCK_MS(80)

void tc_supervisor_hand_over(tc_flight *flight, int32_t reason) {
    static const char *const texts[] = {
        [TC_HANDOVER_DIVERGED] = "The law diverged: cascade takes over",
        [TC_HANDOVER_OSCILLATED] = "The law oscillated: cascade takes over",
        [TC_HANDOVER_OVERRAN] = "The law overran: cascade takes over",
    };
    flight->law = TC_LAW_CASCADE;
    flight->supervisor.handover = reason;
    flight->supervisor.watch = (tc_watch){0}; /* the swings were the old law's */
    tc_events_post(&flight->supervisor.events, TC_EVENT_CRITICAL, texts[reason]);
}

/* Nothing can take the place of cascade. A gust can make it diverge, so of that the operator is
 * only told, once; if it oscillates, the vehicle lands. */
static void doubt_cascade(tc_supervisor *supervisor, int32_t verdict) {
    supervisor->lawless = supervisor->lawless || verdict == TC_HANDOVER_OSCILLATED;
    if (!supervisor->doubted && supervisor->handover == TC_HANDOVER_NONE) {
        tc_events_post(&supervisor->events, TC_EVENT_CRITICAL,
                       "Cascade diverges or oscillates: land");
    }
    supervisor->doubted = true;
}

/* By the path, as a failing law makes the vehicle sink too. In stabilized the two are the same. */
static bool is_descending(const tc_flight *flight) {
    return flight->setpoint.velocity[2] > SINKING;
}

/* The ground turns a vehicle in ways that no law can help, and the first foot to touch does so
 * before the knock is felt. So in a descent, a divergence waits a moment for one. */
static int32_t excuse_the_ground(tc_flight *flight, int32_t verdict) {
    tc_watch *watch = &flight->supervisor.watch;
    int32_t *suspicion = &watch->suspicion;
    if (flight->phase == TC_PHASE_TOUCHING) {
        *suspicion = watch->axes[0].swings = watch->axes[1].swings = watch->axes[2].swings = 0;
        return TC_HANDOVER_NONE;
    }
    if (flight->mode == TC_MODE_RIG || verdict == TC_HANDOVER_OSCILLATED) {
        return verdict;
    }
    if (flight->guidance.ground.shaken > 0) {
        *suspicion = 0;
        return TC_HANDOVER_NONE;
    }
    if (*suspicion == 0 && (verdict == TC_HANDOVER_NONE || !is_descending(flight))) {
        return verdict;
    }
    *suspicion = tc_older(*suspicion, &flight->limits);
    return *suspicion > KNOCK_DELAY ? TC_HANDOVER_DIVERGED : TC_HANDOVER_NONE;
}

void tc_supervisor_watch(tc_flight *flight, bool judges) {
    tc_supervisor *supervisor = &flight->supervisor;
    if (flight->starting || flight->law != flight->attitude.state.law) {
        supervisor->watch = (tc_watch){0};
        return;
    }
    tc_watch_count(&supervisor->watch, &supervisor->watch_settings, flight->torque, flight->trim);
    if (!judges) {
        return;
    }
    const int32_t verdict =
        excuse_the_ground(flight, tc_watch_judge(&supervisor->watch, &supervisor->watch_settings,
                                                 &flight->attitude_input, &flight->limits));
    if (verdict == TC_HANDOVER_NONE) {
        return;
    }
    if (flight->law == TC_LAW_CASCADE) {
        doubt_cascade(supervisor, verdict);
    } else {
        tc_supervisor_hand_over(flight, verdict);
    }
}
