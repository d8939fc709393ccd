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
    candidates->end = FIRST_CANDIDATE;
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
    struct candidates *candidates = &share->rounds.candidates;
    struct candidate *next = candidates->items + candidates->end;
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
            *next = (struct candidate){member, NULL, 0, (int16_t)k, (int8_t)k, (int)k == now_on};
            if (set_key(next, rule, due, received, !confined || spare >> k & 1))
                next++;
            else
                share->rounds.withheld = true;
        }
    }
    candidates->end = (size_t)(next - candidates->items);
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
    struct candidate candidate = {
        pair->members[0], pair, .slot = (int16_t)(share->credits.type_count + pair->type),
        .type = (int8_t)pair->type, .stays = a->partner == b && a->type == pair->type};
    if (set_key(&candidate, &rule, pair->due + pair->fraction * rule.length, pair->received,
                spare >> pair->type & 1))
        rounds->candidates.items[rounds->candidates.end++] = candidate;
    else
        rounds->withheld = true;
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

/* One stable pass on the lowest digit, which it drops. */
static void deal_by_digit(const struct candidate_rank *from, struct candidate_rank *to,
                          size_t count, uint32_t *starts)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        struct candidate_rank rank = from[i];
        to[starts[rank.digits % DIGITS]++] =
            (struct candidate_rank){rank.digits / DIGITS, rank.index};
    }
}

/* Takes `least` off all numbers, which leaves none above `most`, and sorts by two digits. The ranks
 * end where they began, and have room for as many behind them. */
static void sort_by_two_digits(struct candidate_rank *ranks, size_t count, uint32_t least,
                               uint32_t most)
{
    uint32_t low[DIGITS] = {0}, high[DIGITS] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t digits = ranks[i].digits -= least;
        low[digits % DIGITS]++;
        high[digits / DIGITS % DIGITS]++;
    }
    count_to_starts(low, DIGITS);
    count_to_starts(high, most / DIGITS < DIGITS ? most / DIGITS + 1 : DIGITS);
    deal_by_digit(ranks, ranks + count, count, low);
    deal_by_digit(ranks + count, ranks, count, high);
}

static void insertion_sort(struct candidate_rank *ranks, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct candidate_rank rank = ranks[i];
        size_t at = i;
        for (; at && ranks[at - 1].digits > rank.digits; at--)
            ranks[at] = ranks[at - 1];
        ranks[at] = rank;
    }
}

/* A radix sort: keys mostly lie within a few rounds of each other, which takes two passes. */
void candidates_sort(struct candidates *candidates)
{
    size_t count = candidates_count(candidates);
    const struct candidate *items = candidates->items;
    struct candidate_rank *ranks = candidates->order;
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        float key = items[FIRST_CANDIDATE + i].key;
        if (__builtin_expect(fabsf(key) > LARGEST_KEY, false))
            key = copysignf(LARGEST_KEY, key);
        uint32_t place = (uint32_t)(((double)LARGEST_KEY - key) * STEPS_PER_ROUND + 0.5);
        least = place < least ? place : least;
        most = place > most ? place : most;
        ranks[i] = (struct candidate_rank){place, FIRST_CANDIDATE + (uint32_t)i};
    }
    if (count <= FEW_TO_SORT) {
        insertion_sort(ranks, count);
        return;
    }
    for (most -= least; most; most /= DIGITS * DIGITS, least = 0)
        sort_by_two_digits(ranks, count, least, most);
}
