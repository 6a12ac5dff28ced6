#include "laws/it2_network.h"

#include "tables/lookup.h"

enum { SETS = 3, GRADES = 2 * SETS };

/* The table of membership grades has 2^TABLE_BITS rows for each unit of the input. */
enum { TABLE_BITS = 7, Q_TABLE = 15, Q_ROW = TC_Q_IT2_INPUT - TABLE_BITS };

/* A sort key is a weight with its rule's number in this many bits below it. */
enum { RULE_BITS = 4 };

#define INPUT_LIMIT TC_PERCENT(120, TC_Q_IT2_INPUT)
#define TABLE_START (-TC_WHOLE(154, Q_ROW))

/* The grade, in TC_Q_UNIT, at a place between two rows of the table. */
static inline TC_ALWAYS_INLINE int32_t interpolate(int32_t below, int32_t above, uint32_t place) {
    const int32_t share = (int32_t)((place >> (Q_ROW - Q_TABLE)) & (TC_ONE(Q_TABLE) - 1));
    return below * (TC_ONE(Q_TABLE) - share) + above * share;
}

/* The lower membership grades of the three sets, then the upper ones, in TC_Q_UNIT. */
static inline TC_ALWAYS_INLINE void grade(int32_t grades[GRADES], int32_t input) {
    const uint32_t place = (uint32_t)(tc_clip(input, INPUT_LIMIT) - TABLE_START);
    const uint16_t *row = &tc_it2_grade_table[GRADES * (place >> Q_ROW)];
    TC_UNROLL
    for (int i = 0; i < GRADES; i++) {
        grades[i] = interpolate(row[i], row[GRADES + i], place);
    }
}

void tc_it2_fire_two(tc_it2_firing *firing, int32_t first, int32_t second) {
    int32_t a[GRADES], b[GRADES];
    grade(a, first);
    grade(b, second);
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        firing->lower[rule] = tc_multiply_high(a[rule / SETS], b[rule % SETS]);
        firing->upper[rule] = tc_multiply_high(a[SETS + rule / SETS], b[SETS + rule % SETS]);
    }
}

static inline TC_ALWAYS_INLINE int32_t look_up(int column, int32_t x) {
    const uint32_t place = (uint32_t)(x - TABLE_START);
    const uint16_t *row = &tc_it2_grade_table[GRADES * (place >> Q_ROW)];
    return interpolate(row[column], row[GRADES + column], place);
}

/* Type-1 sets need no table of their own. Right of the first type-2 set's means, its upper grade is
 * the same Gaussian about -0.8, and its lower grade is that about -1.2. */
static inline TC_ALWAYS_INLINE void grade_type_one(int32_t grades[SETS], int32_t input) {
    enum { LOWER = 0, UPPER = SETS };
    const int32_t one = TC_ONE(TC_Q_IT2_INPUT), spread = TC_PERCENT(20, TC_Q_IT2_INPUT);
    const int32_t size = tc_min(tc_abs(input), INPUT_LIMIT);
    const int32_t same_side = look_up(UPPER, tc_abs(size - one) - one + spread);
    const int32_t other_side = look_up(LOWER, size - spread);
    grades[0] = input < 0 ? same_side : other_side;
    grades[1] = look_up(UPPER, size - one + spread);
    grades[2] = input < 0 ? other_side : same_side;
}

void tc_it2_fire_type_one(tc_it2_firing *firing, int32_t first, int32_t second) {
    int32_t a[SETS], b[SETS];
    grade_type_one(a, first);
    grade_type_one(b, second);
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        firing->lower[rule] = firing->upper[rule] =
            tc_multiply_high(a[rule / SETS], b[rule % SETS]);
    }
}

/* Divides the strengths, in place, by their total. */
static inline TC_ALWAYS_INLINE void normalise(int32_t strengths[TC_IT2_RULES], int32_t total) {
    const int zeros = tc_leading_zeros((uint32_t)total);
    /* The strengths are scaled to a bit less than the total, to stay positive. With that bit and
     * the one dropped here, the quotient comes out in TC_Q_BASIS. */
    const int32_t reciprocal = tc_reciprocal((uint32_t)total << zeros) >> 1;
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        strengths[rule] = tc_multiply_high(strengths[rule] << (zeros - 1), reciprocal);
    }
}

void tc_it2_nie_tan(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing) {
    int32_t strengths[TC_IT2_RULES], total = 0;
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        strengths[rule] = firing->lower[rule] + firing->upper[rule];
        total += strengths[rule];
    }
    normalise(strengths, total);
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        basis[rule] = strengths[rule];
    }
}

/* Sorts the rules by weight. This sorting network of 25 exchanges is the shortest for nine keys,
 * and always takes the same time. */
static inline TC_ALWAYS_INLINE void sort(int32_t keys[TC_IT2_RULES]) {
#define ORDER(i, j)                                                                                \
    {                                                                                              \
        const int32_t smaller = tc_min(keys[i], keys[j]);                                          \
        keys[j] = tc_max(keys[i], keys[j]);                                                        \
        keys[i] = smaller;                                                                         \
    }
    // clang-format off
    ORDER(0, 3) ORDER(1, 7) ORDER(2, 5) ORDER(4, 8)
    ORDER(0, 7) ORDER(2, 4) ORDER(3, 8) ORDER(5, 6)
    ORDER(0, 2) ORDER(1, 3) ORDER(4, 5) ORDER(7, 8)
    ORDER(1, 4) ORDER(3, 6) ORDER(5, 7)
    ORDER(0, 1) ORDER(2, 4) ORDER(3, 5) ORDER(6, 8)
    ORDER(2, 3) ORDER(4, 5) ORDER(6, 7)
    ORDER(1, 2) ORDER(3, 4) ORDER(5, 6)
    // clang-format on
}

/* Starts from the lower strengths, and raises rules to their upper ones in order of weight, up
 * (direction 1) or down (-1), for as long as that pulls the output the same way. */
static inline TC_ALWAYS_INLINE void find_end(int32_t basis[TC_IT2_RULES],
                                             const tc_it2_firing *firing, const int32_t *key,
                                             int direction, int64_t moment, int32_t total) {
    TC_UNROLL
    for (int raised = 0; raised < TC_IT2_RULES; raised++, key += direction) {
        const int32_t weight = *key >> RULE_BITS, rule = *key & (TC_ONE(RULE_BITS) - 1);
        if (direction > 0 ? moment < tc_wide(weight, total) : moment > tc_wide(weight, total)) {
            break;
        }
        const int32_t rise = firing->upper[rule] - basis[rule];
        basis[rule] += rise;
        moment += tc_wide(rise, weight);
        total += rise;
    }
    normalise(basis, total);
}

/* The output's sums with every rule at its lower strength, and the rules in order of weight. */
typedef struct {
    int32_t keys[TC_IT2_RULES], total;
    int64_t moment;
} lower_sums;

static inline TC_ALWAYS_INLINE void start(lower_sums *sums, int32_t *basis,
                                          const tc_it2_firing *firing, const int32_t *weights) {
    sums->total = 0;
    sums->moment = 0;
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        const int32_t strength = firing->lower[rule], weight = weights[rule];
        basis[rule] = strength;
        sums->keys[rule] = TC_ONE(RULE_BITS) * weight + rule;
        sums->moment += tc_wide(strength, weight);
        sums->total += strength;
    }
    sort(sums->keys);
}

void tc_it2_one_end(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing,
                    const int32_t weights[TC_IT2_RULES], bool greatest) {
    lower_sums sums;
    start(&sums, basis, firing, weights);
    find_end(basis, firing, &sums.keys[greatest ? TC_IT2_RULES - 1 : 0], greatest ? -1 : 1,
             sums.moment, sums.total);
}
