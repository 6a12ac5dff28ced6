/* Decides who flies, makes each change smooth, and tells the pilot. */
#include "package/hosted/hosted.h"

#include "flight/bumpless.h"
#include "package/floats.h"
#include "package/hosted/guest.h"

#include <stddef.h>

/* Times in s. */
#define MEAN_TIME 0.5F
#define SETTLING_TIME 1.0F
#define LONGEST_GAP 0.05F
/* Slower than the integrator of a host, which can then take the trim over with little error. */
#define CARRY_TIME 4.0F

/* Thrusts over that of a hover. No land detector sees a touchdown at once, and some take any raised
 * throttle for flight. Only a thrust near the host's estimate shows that the estimate is right. */
#define LEAST_THRUST 0.5F
#define HOVER_BAND 1.3F
/* The factor by which the loop rate may change under a flying law. */
#define DRIFT 1.1F

enum { NEWS_LENGTH = 50 };

typedef struct {
    tc_guest guest;
    tc_bumpless bumpless; /* in the host's units of torque */
    float torque[3];      /* what the mixer was given last tick */
    float carried[3];     /* the part of the trim that the host's integrator has yet to take over */
    float period, thrust; /* means */
    float run_time;       /* s, up to SETTLING_TIME */
    float steady_time;    /* s for which nothing has stood in the law's way */
    uint32_t resets;
    bool engaged, checked;
    const char *unusable, *failure; /* each stands until the switch goes off */
    const char *told;               /* the reason that the pilot last heard */
    char news[NEWS_LENGTH + 1];
} hosted;

_Static_assert(sizeof(hosted) <= sizeof(tercel_hosted), "tercel_hosted needs more room");

static const char *const SWITCHED_OFF = "by the switch";

static bool is_near(float value, float usual, float factor) {
    return value * factor > usual && value < usual * factor;
}

static void update_means(hosted *self, const tercel_signals *signals) {
    if (!(signals->period > 0 && signals->period < LONGEST_GAP)) {
        return;
    }
    self->run_time += self->run_time < SETTLING_TIME ? signals->period : 0;
    const float share = signals->period / (self->run_time < MEAN_TIME ? self->run_time : MEAN_TIME);
    self->period += share * (signals->period - self->period);
    if (tc_real32_is_finite(tc_float_bits(signals->thrust))) {
        self->thrust += share * (signals->thrust - self->thrust);
    }
    const tc_setup setup = {.period = tc_real_from_real32(tc_float_bits(self->period))};
    tc_bumpless_configure(&self->bumpless, &setup);
}

/* Writes the torque that the mixer gave, and its mean. */
static void update_trim(hosted *self, const tercel_signals *signals, float applied[3],
                        float trim[3]) {
    int32_t fixed[3];
    for (int axis = 0; axis < 3; axis++) {
        applied[axis] = self->torque[axis] - signals->shortfall[axis];
    }
    if (tc_floats_to_fixed(fixed, applied, 3, TC_Q_TORQUE)) {
        tc_bumpless_update_trim(&self->bumpless, fixed, true);
    }
    for (int axis = 0; axis < 3; axis++) {
        trim[axis] = tc_float_from_fixed(self->bumpless.trim[axis], TC_Q_TORQUE);
    }
}

/* Why the law may not fly just now, or NULL. All of these may pass. */
static const char *find_obstacle(const hosted *self, const tercel_host *host,
                                 const tercel_signals *signals) {
    const tc_guest *guest = &self->guest;
    if (!signals->armed || !signals->flying) {
        return "not in free flight";
    }
    if (signals->objection != NULL) {
        return signals->objection;
    }
    if (!(signals->period > 0 && signals->period < LONGEST_GAP && signals->age < LONGEST_GAP)) {
        return "its signals are late";
    }
    if (!self->engaged) {
        return is_near(self->thrust, host->hover_thrust, HOVER_BAND) &&
                       signals->thrust > LEAST_THRUST * host->hover_thrust
                   ? NULL
                   : "not at the hover thrust";
    }
    if (signals->thrust < LEAST_THRUST * guest->hover_thrust) {
        return "not at the hover thrust";
    }
    if (!is_near(self->period, guest->period, DRIFT)) {
        return "the loop rate has changed";
    }
    return tc_float_bits(host->gyro_cutoff) != tc_float_bits(guest->gyro_cutoff)
               ? "the gyro's filter changed"
               : NULL;
}

/* Runs the law, and returns why it has failed, or NULL. */
static const char *fly(hosted *self, const tercel_signals *signals, const float applied[3],
                       bool afresh, tercel_decision *decision) {
    if (!tc_guest_sense(&self->guest, signals, applied, afresh)) {
        return "a signal is unusable";
    }
    if (afresh) {
        tc_guest_reset(&self->guest, decision->trim);
    }
    const int32_t found = tc_guest_step(&self->guest, decision->trim, decision->torque);
    if (found == TC_HANDOVER_NONE) {
        return NULL;
    }
    return found == TC_HANDOVER_DIVERGED ? "the law diverged" : "the law oscillated";
}

/* The host's integrator has not followed the trim while the law flew. Few hosts let it be set, so
 * the difference is added to their torque, and fades. */
static void leave_to_host(hosted *self, const tercel_signals *signals, tercel_decision *decision) {
    for (int axis = 0; axis < 3; axis++) {
        float *carried = &self->carried[axis];
        *carried = self->engaged ? decision->trim[axis] - signals->integral[axis]
                                 : *carried * (1 - self->period / CARRY_TIME);
        const float size = *carried < 0 ? -*carried : *carried;
        *carried = signals->armed && size > 1e-5F && size < 1 ? *carried : 0;
        decision->torque[axis] = signals->stock[axis] + *carried;
    }
}

/* Outside a change, the torque passes untouched. */
static void blend(hosted *self, bool changed, float torque[3]) {
    const int32_t *offset = self->bumpless.offset;
    int32_t last[3], next[3];
    if ((changed || (offset[0] | offset[1] | offset[2]) != 0) &&
        tc_floats_to_fixed(last, self->torque, 3, TC_Q_TORQUE) &&
        tc_floats_to_fixed(next, torque, 3, TC_Q_TORQUE)) {
        for (int axis = 0; axis < 3; axis++) {
            last[axis] = tc_clip(last[axis], TC_FULL_TORQUE);
            next[axis] = tc_clip(next[axis], TC_FULL_TORQUE);
        }
        tc_bumpless_blend(&self->bumpless, changed, last, next);
        for (int axis = 0; axis < 3; axis++) {
            torque[axis] = tc_float_from_fixed(next[axis], TC_Q_TORQUE);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        self->torque[axis] = torque[axis];
    }
}

static const char *join(char news[NEWS_LENGTH + 1], const char *first, const char *second) {
    int length = 0;
    for (; *first != '\0'; first++) {
        news[length++] = *first;
    }
    for (; *second != '\0' && length < NEWS_LENGTH; second++) {
        news[length++] = *second;
    }
    news[length] = '\0';
    return news;
}

/* Each change of hands is told, and each new reason for none. */
static void tell(hosted *self, const char *reason, tercel_decision *decision) {
    const bool is_new = reason != self->told && reason != NULL && reason != SWITCHED_OFF;
    decision->news = NULL;
    decision->alarming = self->unusable != NULL || self->failure != NULL;
    if (decision->engaged) {
        decision->news = self->engaged ? NULL : "Tercel on";
    } else if (is_new && self->unusable != NULL) {
        decision->news = join(self->news, "Tercel cannot fly with ", reason);
    } else if (is_new || self->engaged) {
        decision->news = join(self->news, "Tercel off: ", reason);
    }
    self->told = reason != NULL || decision->engaged ? reason : self->told;
}

/* Why the law will not fly this tick, or NULL if only time may be lacking. The settings are tried
 * as soon as the switch is on, so that the pilot hears of a fault before the take-off. */
static const char *find_reason(hosted *self, const tercel_host *host,
                               const tercel_signals *signals) {
    if (!signals->switched_on) {
        self->unusable = self->failure = NULL;
        self->checked = false;
        return SWITCHED_OFF;
    }
    if (self->run_time < SETTLING_TIME) {
        return NULL;
    }
    if (!self->checked) {
        self->unusable = tc_guest_configure(&self->guest, host, self->period);
        self->checked = true;
    }
    return self->unusable != NULL ? self->unusable : self->failure;
}

void tercel_hosted_step(tercel_hosted *self, const tercel_host *host, const tercel_signals *signals,
                        tercel_decision *decision) {
    hosted *own = (hosted *)self;
    float applied[3];
    update_means(own, signals);
    update_trim(own, signals, applied, decision->trim);
    const char *obstacle = find_obstacle(own, host, signals);
    own->steady_time = obstacle == NULL ? own->steady_time + signals->period : 0;
    const bool was_checked = own->checked;
    const char *reason = find_reason(own, host, signals);
    reason = reason != NULL ? reason : obstacle;

    bool flies = reason == NULL && own->checked && own->steady_time >= SETTLING_TIME;
    if (flies && !own->engaged && was_checked) {
        reason = own->unusable = tc_guest_configure(&own->guest, host, own->period);
    }
    const bool afresh = !own->engaged || signals->resets != own->resets;
    if (flies && reason == NULL) {
        reason = own->failure = fly(own, signals, applied, afresh, decision);
    }
    decision->engaged = flies && reason == NULL;
    if (!decision->engaged) {
        leave_to_host(own, signals, decision);
    }
    blend(own, decision->engaged ? afresh : own->engaged, decision->torque);
    tell(own, reason, decision);
    own->engaged = decision->engaged;
    own->resets = signals->resets;
}
