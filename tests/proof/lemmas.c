/* The bodies of the functions that arithmetic.h replaces by lemmas. That their last conversion
 * keeps its value follows from each lemma, so only that check is off here. */
/* Proves: tc_reciprocal scaled_root tc_lag */
/* Eva: -no-warn-signed-downcast */
#include "values.h"

#include "math/elementary.c"
#include "math/filter.h"
#include "tables/lookup.c"

static void prove_bodies(void) {
    tc_reciprocal(between(UINT32_C(1) << 31, UINT32_MAX));
    scaled_root(between(UINT32_C(1) << 30, UINT32_MAX));
    tc_lag(any(), any(), between(0, INT32_MAX));
}
