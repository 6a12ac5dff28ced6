/* Which gains fly, and the work of changing them in the air. commission.c and retune.c do it. */
#ifndef TC_FLIGHT_TUNING_H
#define TC_FLIGHT_TUNING_H

#include "flight/commissioning/model.h"
#include "flight/gain_rule.h"

/* The gains in use, or on their way. */
enum { TC_GAINS_STORED, TC_GAINS_FOUND, TC_GAINS_SOFT };

/* What the next tick does. */
enum {
    TC_TUNING_IDLE,
    TC_TUNING_STARTING, /* the first three are commissioning's */
    TC_TUNING_SHAKING,
    TC_TUNING_FITTING,
    TC_TUNING_COPYING, /* the next four derive new settings, while the old ones fly */
    TC_TUNING_RULE,
    TC_TUNING_GAINS,
    TC_TUNING_SETTINGS,
    TC_TUNING_STORING /* after the disarm */
};

enum { TC_CHANGED_WORDS = TC_PARAMETER_COUNT / 32 + 1 };

typedef struct {
    int32_t stage; /* a TC_TUNING_ */
    int32_t next;  /* the stage's next step */
    int32_t gains; /* a TC_GAINS_ */
    /* A bit for each law whose stored gains are not those of the rule. */
    uint32_t set_by_hand;
    bool stored_are_soft;   /* the airframe is as uncertain as can be */
    bool law_is_retuned;    /* an axis of the flying law has new settings in this tick */
    bool was_long;          /* its work in this tick was */
    bool may_soften;        /* WATCH_SOFTEN */
    int32_t mode, throttle; /* as they were when commissioning began */
    uint32_t stored_runs;   /* how many commissionings have been stored since the core started */
    tc_gain_rule rule;
    tc_model found;
    tc_real effectiveness[3]; /* as found, over the airframe's authority */
    tc_real authority[3];     /* rad/s^2, for the gains in use */
    int32_t found_hover;      /* TC_Q_THRUST: the factor that went into the found thrust */

    /* A bit for each parameter that the core itself has changed. The autopilot clears them. */
    bool any_changed;
    uint32_t changed[TC_CHANGED_WORDS];

    /* The measurement is over before new parameters are needed, and a DSP has little memory. */
    union {
        struct {
            tc_probe probe;
            tc_fit fit;
        } measurement;
        uint32_t parameters[TC_PARAMETER_COUNT];
    } work;
} tc_tuning;

TC_INLINE bool tc_tuning_is_commissioning(const tc_tuning *tuning) {
    return tuning->stage >= TC_TUNING_STARTING && tuning->stage <= TC_TUNING_FITTING;
}

TC_INLINE bool tc_tuning_is_by_hand(const tc_tuning *tuning, int32_t law) {
    return (tuning->set_by_hand >> law & 1U) != 0U;
}

/* Whether a law has soft and tight gains. The papers' laws and a user's do not. */
TC_INLINE bool tc_law_follows_uncertainty(int32_t law) {
    return law < TC_NO_LAW_GAIN && tc_gain_laws[law].follows_uncertainty;
}

#endif
