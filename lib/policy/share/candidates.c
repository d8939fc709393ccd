/* The claims that jobs have on types, and their order. */
#include "policy/share/share.h"

#include "base/sort.h"

#define STEPS_PER_ROUND 1024
#define LARGEST_KEY 1e6f
#define STAYING (2.0 / STEPS_PER_ROUND) /* enough to win a tie */

enum { DIGIT_BITS = 7, DIGITS = 1 << DIGIT_BITS, WINDOW = DIGITS * DIGITS, FEW_TO_SORT = 12 };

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
    const struct job_group *group = ((const struct share_job *)(const void *)job->state)->group;
    if (!objective->spare_types)
        return job->profile->demand.types;
    return group ? group->spare : objective->spare_types(share, job);
}

/* What turns credit into keys. Whether a job stays is hard to predict, so it indexes tables. */
struct key_rule {
    double length;   /* of a round */
    double slack[2]; /* in microseconds */
    bool by_ratio;
    const double *given; /* by type; NULL unless the ratio is over lifetimes */
};

static struct key_rule key_rule_of(const struct rounds *rounds)
{
    double length = (double)rounds->clock.length;
    return (struct key_rule){length,
                             {0, rounds->slack * length},
                             rounds->by_ratio,
                             rounds->by_lifetime ? rounds->given : NULL};
}

static inline double ratio_key(double due, double received)
{
    return 16 * log2((due + 1) / (received + 1));
}

/* Sets the key to the credit by the round's end, or to the logarithm of due over received. Times
 * are in microseconds. False if the candidate lacks the credit that it needs. */
static inline bool set_key(struct candidate *candidate, const struct key_rule *rule,
                           double fraction, double due, double received, bool may_exceed)
{
    static const double tie_break[2] = {0, STAYING};
    due = due + fraction * rule->length + rule->slack[candidate->stays];
    if (!may_exceed && due - received <= 1e-9 * rule->length)
        return false;
    if (!rule->by_ratio)
        candidate->key = (float)((due - received) / rule->length + tie_break[candidate->stays]);
    else if (!rule->given)
        candidate->key = (float)(ratio_key(due, fmax(0, received)) + tie_break[candidate->stays]);
    else
        candidate->key = (float)ratio_key(fraction * rule->given[candidate->type] +
                                              rule->slack[candidate->stays],
                                          fmax(0, received) + HEAD_START * rule->length);
    return true;
}

/* `confined` is whether the objective has spare_types. */
static inline __attribute__((always_inline)) void
add_jobs(struct share *share, const struct key_rule *rule, struct share_job *const *members,
         size_t count, type_set types, bool confined)
{
    struct candidates *candidates = &share->rounds.candidates;
    struct candidate *next = candidates->items + candidates->end;
    for (size_t i = 0; i < count; i++) {
        struct share_job *member = members[i];
        const struct job *job = job_of_state(member);
        const struct job_group *group = member->group;
        type_set spare = confined ? spare_types_of(share, job) : 0;
        int now_on = job->partner ? NO_TYPE : job->type;
        member->choice = NO_CANDIDATE;
        for_each_type (k, group->support & types) {
            double due = time_due(member, k), fraction = group->slots[k].fraction;
            double received = member->accounts[k].received;
            *next = (struct candidate){member, NULL, 0, (int16_t)k, (int8_t)k, (int)k == now_on};
            if (set_key(next, rule, fraction, due, received, !confined || spare >> k & 1))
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
    struct candidate *next = &rounds->candidates.items[rounds->candidates.end];
    *next = (struct candidate){
        pair->members[0], pair, .slot = (int16_t)(share->credits.type_count + pair->type),
        .type = (int8_t)pair->type, .stays = a->partner == b && a->type == pair->type};
    if (set_key(next, &rule, pair->fraction, pair->due, pair->received, spare >> pair->type & 1))
        rounds->candidates.end++;
    else
        rounds->withheld = true;
}

static inline int64_t unlimited_place(float key)
{
    return (int64_t)((double)LARGEST_KEY * STEPS_PER_ROUND + 0.5 - key * STEPS_PER_ROUND);
}

/* The whole number by which a key is sorted, the lowest first. */
static inline int64_t place_of(float key)
{
    return unlimited_place(key > LARGEST_KEY    ? LARGEST_KEY
                           : key < -LARGEST_KEY ? -LARGEST_KEY
                                                : key);
}

/* For a value of a digit: how many ranks have it as their low and as their high digit. */
union tally {
    uint32_t of[2];
    uint64_t both;
};

static inline struct candidate_rank rank_of(size_t index, uint64_t digits)
{
    return (struct candidate_rank){
        (uint32_t)index,
        .digits = {(uint16_t)(digits % DIGITS), (uint16_t)(digits / DIGITS % DIGITS)}};
}

/* A stable pass, given where each value of the digit starts. A tally is not read until the
 * processor knows where all earlier writes go, so it reads several before it writes their ranks. */
static inline void scatter(const struct candidate_rank *from, struct candidate_rank *to,
                           size_t count, union tally *starts, int digit)
{
    enum { AT_ONCE = 4 };
    size_t i = 0;
    for (; i + AT_ONCE <= count; i += AT_ONCE) {
        uint32_t at[AT_ONCE];
#pragma GCC unroll 4
        for (size_t j = 0; j < AT_ONCE; j++)
            at[j] = starts[from[i + j].digits[digit]].of[digit]++;
#pragma GCC unroll 4
        for (size_t j = 0; j < AT_ONCE; j++)
            to[at[j]] = from[i + j];
    }
    for (; i < count; i++)
        to[starts[from[i].digits[digit]].of[digit]++] = from[i];
}

/* The ranks end where they began, and have room for as many behind them. */
static void sort_by_two_digits(struct candidate_rank *ranks, size_t count)
{
    union tally tallies[DIGITS] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        tallies[ranks[i].digits[0]].of[0]++;
        tallies[ranks[i].digits[1]].of[1]++;
    }
    uint64_t starts = 0;
#pragma GCC unroll 8
    for (int value = 0; value < DIGITS; value++) {
        uint64_t counts = tallies[value].both;
        tallies[value].both = starts;
        starts += counts;
    }
    scatter(ranks, ranks + count, count, tallies, 0);
    scatter(ranks + count, ranks, count, tallies, 1);
}

/* Sorts if all places are in the window. */
static bool sort_within_window(struct candidates *candidates)
{
    size_t count = candidates_count(candidates);
    const struct candidate *items = candidates->items + FIRST_CANDIDATE;
    struct candidate_rank *ranks = candidates->order;
    uint64_t window = (uint64_t)candidates->window, all_bits = 0;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        uint64_t digits = (uint64_t)unlimited_place(items[i].key) - window;
        all_bits |= digits;
        ranks[i] = rank_of(FIRST_CANDIDATE + i, digits);
    }
    if (all_bits < WINDOW)
        sort_by_two_digits(ranks, count);
    return all_bits < WINDOW;
}

/* Sorts any keys, and moves the window to their middle. */
static void sort_any_range(struct candidates *candidates)
{
    size_t count = candidates_count(candidates);
    struct candidate_rank *ranks = candidates->order;
    int64_t least = INT64_MAX, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        int64_t place = place_of(candidates->items[FIRST_CANDIDATE + i].key);
        least = place < least ? place : least;
        most = place > most ? place : most;
        ranks[i].index = FIRST_CANDIDATE + i;
    }
    for (int shift = 0; (most - least) >> shift; shift += 2 * DIGIT_BITS) {
        for (size_t i = 0; i < count; i++) {
            int64_t place = place_of(candidates->items[ranks[i].index].key);
            ranks[i] = rank_of(ranks[i].index, (uint64_t)(place - least) >> shift);
        }
        sort_by_two_digits(ranks, count);
    }
    int64_t window = (least + most - WINDOW) / 2;
    bool serves = most - least < WINDOW && window > 0 && window + WINDOW < place_of(-LARGEST_KEY);
    candidates->window = serves ? window : 0;
}

static int by_place(const void *left, const void *right)
{
    const struct candidate_rank *a = left, *b = right;
    return a->place < b->place ? -1 : a->place > b->place;
}

static void sort_handful(struct candidates *candidates)
{
    size_t count = candidates_count(candidates);
    for (uint32_t i = FIRST_CANDIDATE; i < candidates->end; i++)
        candidates->order[i - FIRST_CANDIDATE] =
            (struct candidate_rank){i, .place = (uint32_t)place_of(candidates->items[i].key)};
    sort_few(candidates->order, count, sizeof *candidates->order, by_place);
}

/* A radix sort. Keys mostly lie within a few rounds of those of the last sort, which takes two
 * passes. */
void candidates_sort(struct candidates *candidates)
{
    if (candidates_count(candidates) <= FEW_TO_SORT)
        sort_handful(candidates);
    else if (!candidates->window || !sort_within_window(candidates))
        sort_any_range(candidates);
}
