/* Bounds that Eva takes on trust, and that exhaust.c checks for every input. */
#ifndef PROOF_LEMMAS_H
#define PROOF_LEMMAS_H

#include <stdint.h>

/* tc_reciprocal(x) is at most this far below 2^62 / x, rounded down, and never above it. */
enum { RECIPROCAL_SHORTFALL = 4 };

/* scaled_root(x) is at most this far below the root of 2^30 x, rounded down, and never above it. */
enum { ROOT_SHORTFALL = 1 };

#endif
