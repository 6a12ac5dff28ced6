/* The slot for a user's law. tercel.hil.own links one in, instead of own.c, and with it a longer
 * parameter table. No struct changes, so nothing else is compiled again.
 * See docs/guide/own-law.md. */
#ifndef TC_LAWS_OWN_H
#define TC_LAWS_OWN_H

#include "laws/attitude_law.h"

enum { TC_LAW_OWN = 15, TC_OWN_STATE_WORDS = 96, TC_OWN_SETTINGS_WORDS = 32 };

/* Opaque storage, which own/adapter.h casts to the law's own types. */
typedef struct {
    int64_t room[TC_OWN_SETTINGS_WORDS / 2];
} tc_own_settings;

typedef struct {
    int32_t room[TC_OWN_STATE_WORDS];
} tc_own_state;

/* False in the stub. */
extern const bool tc_own_linked;

TC_DECLARE_ATTITUDE_LAW(own);

#endif
