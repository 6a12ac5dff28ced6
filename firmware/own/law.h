/* What a user's law includes. It defines law_settings and the three functions below; law_state and
 * the indices of its parameters come from its table. laws/attitude_law.h has the units.
 *
 *   static void law_configure(law_settings *settings, tc_setup *setup, int axis);
 *   static void law_reset(const law_settings *settings, law_state *state,
 *                         const tc_axis_input *input);
 *   static int32_t law_step(const law_settings *settings, law_state *state,
 *                           const tc_axis_input *input, tc_saturations *saturations); */
#ifndef TC_OWN_LAW_H
#define TC_OWN_LAW_H

#include "math/elementary.h"
#include "math/filter.h"
#include "tables/own_law.h"

#endif
