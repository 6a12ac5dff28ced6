/* What every harness is written in: sets of values, cuts through them, and checks. */
#ifndef PROOF_VALUES_H
#define PROOF_VALUES_H

#include "__fc_builtin.h"
#include <stdbool.h>
#include <stdint.h>

/* Eva keeps the paths through an APART function, or a stand-in, separate until it returns. Those
 * through a CUTS function stay separate in its caller too. */
#define APART static
#define CUTS static

static volatile int64_t entropy;

/*@ requires \false; assigns \nothing; */
void broken(void);

#define CHECK(condition) ((condition) ? (void)0 : broken())
#define CHECK_WITHIN(x, low, high)                                                                 \
    ((x) >= (low) && (x) <= (high) ? (void)0 : (Frama_C_show_each_value(x), broken()))
#define SUPPOSE(condition) ((condition) ? (void)0 : Frama_C_abort())

static int64_t between(int64_t low, int64_t high) {
    const int64_t x = entropy;
    SUPPOSE(x >= low && x <= high);
    return x;
}

static int32_t any(void) {
    return (int32_t)between(INT32_MIN, INT32_MAX);
}

static uint32_t any_unsigned(void) {
    return (uint32_t)between(0, UINT32_MAX);
}

static int32_t within(int32_t limit) {
    return (int32_t)between(-limit, limit);
}

static void fill(int32_t *values, int count, int32_t low, int32_t high) {
    for (int i = 0; i < count; i++) {
        values[i] = (int32_t)between(low, high);
    }
}

/* Any bits at all, so that a field which a harness does not know of is covered too. */
#define SCRAMBLE(object) Frama_C_make_unknown((char *)&(object), sizeof(object))

/* One path for each value. */
#define each Frama_C_interval_split

/* A range that is written once and used twice: to choose any value in it, and to check a value. */
typedef enum { CHOOSE, VERIFY } use;
#define RANGE(how, x, low, high)                                                                   \
    ((how) == CHOOSE ? (void)((x) = between(low, high)) : CHECK_WITHIN(x, low, high))

/* The functions below return x unchanged, so they can hide nothing. They only make Eva follow each
 * piece of its range on a path of its own. */

CUTS int64_t cut(int64_t x, int64_t at) {
    if (x < at) {
        return x;
    }
    return x;
}

/* Pieces of the same sign whose magnitudes have the same leading bit. */
CUTS int64_t binade(int64_t x) {
    x = cut(x, 0);
    const int64_t nearest = x < 0 ? -(Frama_C_abstract_max(x) + 1) : Frama_C_abstract_min(x);
    int bit = 0;
    for (int skip = 32; skip > 2 && nearest != 0; skip /= 2) { /* only to save time */
        bit += nearest >> (bit + skip) != 0 ? skip : 0;
    }
    for (; bit < 63; bit++) {
        const int64_t edge = INT64_C(1) << bit;
        if (x < edge && x > -edge) {
            return x;
        }
    }
    return cut(x, INT64_MIN + 1);
}

/* At most `count` pieces of equal width. */
CUTS int64_t pieces(int64_t x, int count) {
    const int64_t least = Frama_C_abstract_min(x);
    const int64_t width = (Frama_C_abstract_max(x) - least) / count + 1;
    for (int64_t edge = least + width;; edge += width) {
        if (x < edge) {
            return x;
        }
    }
}

/* Pieces that halve in width toward the greatest value. */
CUTS int64_t toward_top(int64_t x) {
    const int64_t top = Frama_C_abstract_max(x);
    for (int64_t gap = (top - Frama_C_abstract_min(x) + 1) / 2; gap > 1; gap = (gap + 1) / 2) {
        if (x <= top - gap) {
            return x;
        }
    }
    return cut(x, top);
}

#endif
