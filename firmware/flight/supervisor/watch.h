/* Watches the attitude law from outside, by what the vehicle does and the torque that it is given.
 *
 * A law has diverged when the vehicle is far from the reference, in angle or in rate. It oscillates
 * when its torque keeps swinging across the trim, further than the reference can account for. */
#ifndef TC_FLIGHT_SUPERVISOR_WATCH_H
#define TC_FLIGHT_SUPERVISOR_WATCH_H

#include "flight/modes/limits.h"
#include "tables/records.h"

typedef struct {
    bool in_rig;          /* it also runs in the rig's mode */
    bool cascade_suits;   /* the law to fall back on is stable with the airframe's motors */
    int32_t tilt;         /* Q30: the squared sine of half of WATCH_ANGLE */
    int32_t rate;         /* rad/s Q25 */
    int32_t torque;       /* Q27 */
    int32_t allowance[3]; /* Q24: the torque allowed for each rad/s^2 of the reference */
} tc_watch_settings;

typedef struct {
    int32_t side;      /* of the trim, at the last swing: 1, -1, or 0 before the first */
    int32_t swings;    /* in quick succession */
    int32_t quiet;     /* s Q16, since the last */
    int32_t manoeuvre; /* Q27: the torque that the reference has lately been allowed */
} tc_swing;

typedef struct {
    int32_t tilt; /* Q30: the squared sine of half the angle between the thrust and its reference */
    int32_t suspicion; /* s Q16, since a divergence that may yet prove to be a touchdown */
    tc_swing axes[3];
} tc_watch;

/* Needs the airframe's authority. */
void tc_watch_configure(tc_watch_settings *settings, tc_setup *setup);

/* Then for each axis in turn. */
void tc_watch_check_cascade(tc_watch_settings *settings, const tc_setup *setup, int axis);

/* Every tick. torque is the law's last, and trim its average; both are Q27. */
void tc_watch_count(tc_watch *watch, const tc_watch_settings *settings, const int32_t torque[3],
                    const int32_t trim[3]);

/* Once a round. Returns a TC_HANDOVER_. */
int32_t tc_watch_judge(tc_watch *watch, const tc_watch_settings *settings,
                       const tc_attitude_input *vehicle, const tc_limits *limits);

#endif
