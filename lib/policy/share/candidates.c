/* The claims that jobs have on types, and their order. */
#include "policy/share/share.h"

#define STEPS_PER_ROUND 1024
#define LARGEST_KEY 1e6f
#define STAYING (2.0 / STEPS_PER_ROUND) /* enough to win a tie */

enum { DIGIT_BITS = 7, DIGITS = 1 << DIGIT_BITS, FEW_TO_SORT = 12 };

bool candidates_reset(struct candidates *candidates, size_t most)
{
    if (!array_reserve(candidates->items, candidates->capacity, FIRST_CANDIDATE + most) ||
        !array_reserve(candidates->order, candidates->order_capacity, 2 * most + 1))
        return false;
    candidates->items[NO_CANDIDATE] = (struct candidate){.slot = NO_SLOT, .type = NO_TYPE};
    candidates_clear(candidates);
    return true;
}

type_set spare_types_of(const struct share *share, const struct job *job)
{
    const struct objective *objective = share->objective;
    return objective->spare_types ? objective->spare_types(share, job) : job->profile->demand.types;
}

/* What turns credit into keys. Whether a job stays is hard to predict, so it indexes tables. */
struct key_rule {
    double length;   /* of a round */
    double slack[2]; /* in microseconds */
    bool by_ratio;
};

static struct key_rule key_rule_of(const struct rounds *rounds)
{
    double length = (double)rounds->clock.length;
    return (struct key_rule){length, {0, rounds->slack * length}, rounds->by_ratio};
}

/* Sets the key to the credit by the round's end, or to the logarithm of due over received. Times
 * are in microseconds. False if the candidate lacks the credit that it needs. */
static inline bool set_key(struct candidate *candidate, const struct key_rule *rule, double due,
                           double received, bool may_exceed)
{
    static const double tie_break[2] = {0, STAYING};
    due += rule->slack[candidate->stays];
    if (!may_exceed && due - received <= 1e-9 * rule->length)
        return false;
    double key = rule->by_ratio ? 16 * log2((due + 1) / (fmax(0, received) + 1))
                                : (due - received) / rule->length;
    candidate->key = (float)(key + tie_break[candidate->stays]);
    return true;
}

/* `confined` is whether the objective has spare_types. */
static inline __attribute__((always_inline)) void
add_jobs(struct share *share, const struct key_rule *rule, struct share_job *const *members,
         size_t count, type_set types, bool confined)
{
    struct candidates list = share->rounds.candidates;
    for (struct share_job *const *end = members + count; members < end; members++) {
        struct share_job *member = *members;
        const struct job *job = job_of_state(member);
        const struct job_group *group = member->group;
        type_set spare = confined ? spare_types_of(share, job) : 0;
        int now_on = job->partner ? NO_TYPE : job->type;
        member->choice = NO_CANDIDATE;
        for_each_type (k, group->support & types) {
            double due = time_due(member, k) + group->slots[k].fraction * rule->length;
            double received = member->accounts[k].received;
            struct candidate *next = &list.items[list.end];
            *next = (struct candidate){member, NULL, 0, (int16_t)k, (int8_t)k, (int)k == now_on};
            if (set_key(next, rule, due, received, !confined || spare >> k & 1))
                candidates_extend(&list);
            else
                share->rounds.withheld = true;
        }
    }
    share->rounds.candidates = list;
}

/* The usual case has a copy of the loop to itself, which makes no calls. */
void candidates_add_jobs(struct share *share, struct share_job *const *members, size_t count,
                         type_set types)
{
    struct key_rule rule = key_rule_of(&share->rounds);
    if (rule.by_ratio || share->objective->spare_types)
        add_jobs(share, &rule, members, count, types, share->objective->spare_types);
    else
        add_jobs(share, &rule, members, count, types, false);
}

void candidates_add_pair(struct share *share, struct job_pair *pair)
{
    struct rounds *rounds = &share->rounds;
    const struct job *a = job_of_state(pair->members[0]), *b = job_of_state(pair->members[1]);
    type_set spare = spare_types_of(share, a) & spare_types_of(share, b);
    struct key_rule rule = key_rule_of(rounds);
    struct candidate *next = &rounds->candidates.items[rounds->candidates.end];
    *next = (struct candidate){
        pair->members[0], pair, .slot = (int16_t)(share->credits.type_count + pair->type),
        .type = (int8_t)pair->type, .stays = a->partner == b && a->type == pair->type};
    if (set_key(next, &rule, pair->due + pair->fraction * rule.length, pair->received,
                spare >> pair->type & 1))
        candidates_extend(&rounds->candidates);
    else
        rounds->withheld = true;
}

/* The whole number by which a key is sorted, the lowest first. */
static inline uint32_t place_of(float key, bool may_be_huge)
{
    if (may_be_huge)
        key = key > LARGEST_KEY ? LARGEST_KEY : key < -LARGEST_KEY ? -LARGEST_KEY : key;
    return (uint32_t)(((double)LARGEST_KEY - key) * STEPS_PER_ROUND + 0.5);
}

static void count_to_starts(uint32_t *counts, uint32_t digits)
{
#pragma GCC unroll 8
    for (uint32_t digit = 0, start = 0; digit < digits; digit++) {
        uint32_t count = counts[digit];
        counts[digit] = start;
        start += count;
    }
}

static inline void deal_by_digit(const struct candidate_rank *from, struct candidate_rank *to,
                                 size_t count, int digit, uint32_t *starts)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].digits[digit]]++] = from[i];
}

/* Two stable passes, on the digit at `shift` and on the next, of each place less `least`. None of
 * those is above `most`. If they are `narrow`, two digits hold them, and `order` need not be set.
 */
static inline __attribute__((always_inline)) void sort_by_two_digits(struct candidates *candidates,
                                                                     uint32_t least, uint32_t most,
                                                                     int shift, bool narrow)
{
    size_t count = candidates_count(candidates);
    const struct candidate *items = candidates->items;
    struct candidate_rank *ranks = candidates->order;
    uint32_t lows[DIGITS] = {0}, highs[DIGITS] = {0};
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        size_t index = narrow ? FIRST_CANDIDATE + i : ranks[i].index;
        uint32_t digits = (place_of(items[index].key, !narrow) - least) >> shift;
        uint32_t low = digits % DIGITS, high = digits / DIGITS % DIGITS;
        ranks[i] = (struct candidate_rank){(uint32_t)index, {(uint16_t)low, (uint16_t)high}};
        lows[low]++;
        highs[high]++;
    }
    count_to_starts(lows, DIGITS);
    count_to_starts(highs, narrow ? most / DIGITS + 1 : DIGITS);
    deal_by_digit(ranks, ranks + count, count, 0, lows);
    deal_by_digit(ranks + count, ranks, count, 1, highs);
}

static void insertion_sort(struct candidates *candidates)
{
    uint32_t places[FEW_TO_SORT];
    for (uint32_t i = 0; i < candidates_count(candidates); i++) {
        uint32_t place = place_of(candidates->items[FIRST_CANDIDATE + i].key, true), at = i;
        for (; at && places[at - 1] > place; at--) {
            places[at] = places[at - 1];
            candidates->order[at].index = candidates->order[at - 1].index;
        }
        places[at] = place;
        candidates->order[at].index = FIRST_CANDIDATE + i;
    }
}

/* A radix sort: keys mostly lie within a few rounds of each other, which takes two passes. */
void candidates_sort(struct candidates *candidates)
{
    if (candidates_count(candidates) <= FEW_TO_SORT) {
        insertion_sort(candidates);
        return;
    }
    uint32_t least = place_of(candidates->highest, true);
    uint32_t most = place_of(candidates->lowest, true) - least;
    if (most < DIGITS * DIGITS && candidates->highest <= LARGEST_KEY &&
        candidates->lowest >= -LARGEST_KEY) {
        sort_by_two_digits(candidates, least, most, 0, true);
        return;
    }
    for (uint32_t i = 0; i < candidates_count(candidates); i++)
        candidates->order[i].index = FIRST_CANDIDATE + i;
    for (int shift = 0; (uint64_t)most >> shift; shift += 2 * DIGIT_BITS)
        sort_by_two_digits(candidates, least, most, shift, false);
}
