/* The attitude stage: the quaternion error, and whichever law is chosen, on three axes. */
#ifndef TC_LAWS_ATTITUDE_H
#define TC_LAWS_ATTITUDE_H

#include "laws/own.h"
#include "tables/attitude_laws.h"

#define TC_EVERY_ATTITUDE_LAW(ROW) TC_ATTITUDE_LAWS(ROW) ROW(TC_LAW_OWN, own)

/* Every law stays configured, so that any can take over in flight. */
#define TC_SETTINGS_MEMBER(id, name) tc_##name##_settings name[3];
typedef struct {
    TC_EVERY_ATTITUDE_LAW(TC_SETTINGS_MEMBER)
} tc_attitude_settings;

#define TC_STATE_MEMBER(id, name) tc_##name##_state name[3];
typedef struct {
    int32_t law;
    union {
        TC_EVERY_ATTITUDE_LAW(TC_STATE_MEMBER)
    } of;
} tc_attitude_state;

typedef struct {
    tc_attitude_state state;
    tc_attitude_settings settings;
} tc_attitude;

TC_INLINE bool tc_attitude_law_exists(int32_t law) {
    return (law >= 0 && law < TC_ATTITUDE_LAW_COUNT) || (law == TC_LAW_OWN && tc_own_linked);
}

/* For visiting every law: the places below TC_ATTITUDE_LAW_COUNT give the built-in laws' ids, and
 * the next gives that of the user's law. */
TC_INLINE int32_t tc_attitude_law_at(int place) {
    return place < TC_ATTITUDE_LAW_COUNT ? place : TC_LAW_OWN;
}

void tc_attitude_configure(tc_attitude *stage, tc_setup *setup, int32_t law, int axis);

void tc_attitude_reset(tc_attitude *stage, int32_t law, const tc_attitude_input *input,
                       tc_saturations *saturations);

/* Writes each axis's torque as a share of its authority, in TC_Q_TORQUE. */
void tc_attitude_step(tc_attitude *stage, const tc_attitude_input *input, int32_t torque[3],
                      tc_saturations *saturations);

/* Writes signal s of axis a at 3 s + a. Signals that the law does not have are 0. */
void tc_attitude_diagnose(const tc_attitude *stage, int32_t diagnostics[3 * TC_LAW_SIGNALS]);

#endif
