/* The position laws behind one interface. Each flies over the attitude law of the same name, and
 * an attitude law without one flies under cascade's. */
#ifndef TC_LAWS_POSITION_H
#define TC_LAWS_POSITION_H

#include "laws/attitude.h"
#include "tables/position_laws.h"

typedef struct {
    int32_t law;
    union {
        TC_POSITION_LAWS(TC_STATE_MEMBER)
    } of;
    struct {
        TC_POSITION_LAWS(TC_SETTINGS_MEMBER)
    } settings;
} tc_position_laws;

/* Position laws are numbered from 0 to TC_POSITION_LAW_COUNT - 1. This is the one for an attitude
 * law's id. */
int32_t tc_position_law_for(int32_t attitude_law);

/* The parameter that holds the reference filter's pole under a position law. */
int tc_position_law_pole(int32_t law);

void tc_position_law_configure(tc_position_laws *laws, tc_setup *setup, int32_t law, int axis);

/* Makes `law` the active one, with its states all zero. A law may read another axis's state before
 * that axis has been reset, and must not find there what another law or flight left. */
void tc_position_law_choose(tc_position_laws *laws, int32_t law);

void tc_position_law_reset(tc_position_laws *laws, const tc_position_input *input, int axis,
                           int32_t trim);
int32_t tc_position_law_step(tc_position_laws *laws, const tc_position_input *input, int axis,
                             tc_saturations *saturations);

#endif
