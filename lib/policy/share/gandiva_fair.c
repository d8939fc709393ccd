/* gandiva-fair: users get GPU time in proportion to their tickets, spread evenly over the types.
 * Time on slower types moves to faster GPUs that this leaves idle. Then users trade: whoever gains
 * most from a faster type buys it from whoever gains least, and pays in time on the slower type at
 * the runner-up's speed-up. Nobody loses by either step.
 *
 * Chaudhary et al., "Balancing Efficiency and Fairness in Heterogeneous GPU Clusters for Deep
 * Learning", EuroSys 2020. Here a user bids with each of their models apart, and rounds take the
 * place of stride scheduling. */
#include "policy/share/entity_tree.h"

#include "solve/homogeneous.h"
#include "solve/pair_pricing.h"

#define SLIVER 1e-12
#define ROUNDING 1e-7 /* of a type's GPUs */

struct gandiva_fair {
    struct entity_tree tree;
    double ones[MAX_TYPES];
    bool by_time; /* a job counts for its time alone, whatever its GPUs */
    struct class_key *bidders;
    size_t bidder_capacity;
};

/* Until the trades are done, a class's `rate` in the solution is the sum of its fractions. */
struct auction {
    struct entity_tree *tree;
    /* The classes that may bid between two GPU types, in the order of their speed-ups. They serve
     * for all parts of those types. */
    struct class_key *bidders;
    size_t bidder_count;
    int slow_type, fast_type;
    struct class_key *bids; /* those of them that may use both parts */
    int slow, fast;
};

static double gpus_of(const struct share *share, uint32_t c)
{
    return share->program.classes[c].count * share->program.classes[c].gpus;
}

/* Where partitions divide the GPU types, the program's types are their parts. */
static double speed_on(const struct share *share, uint32_t c, int part)
{
    return share_group(share, c)->profile->packed[share->parts.type[part]];
}

static double held(const struct share *share, uint32_t c, int type)
{
    return gpus_of(share, c) * share->solution->alone[(size_t)c * share->program.type_count + type];
}

static void credit(struct share *share, uint32_t c, int type, double gpus)
{
    double *fraction = &share->solution->alone[(size_t)c * share->program.type_count + type];
    double part = gpus / gpus_of(share, c);
    *fraction += part;
    *fraction = *fraction <= SLIVER ? 0 : *fraction >= 1 - SLIVER ? 1 : *fraction;
    share->solution->rate[c] += part;
}

static double idle_gpus(const struct share *share, int type)
{
    double idle = share->program.capacity[type];
    for (uint32_t c = 0; c < share->program.class_count; c++)
        idle -= held(share, c, type);
    for (size_t i = 0; i < share->solution->pairing_count; i++) {
        struct pairing pair = share->solution->pairings[i];
        idle -= pair.type == type ? pair.time * share->program.classes[pair.first].gpus : 0;
    }
    return idle;
}

/* The class's types that are slower than `fast`; none if it cannot run there. */
static type_set slower_types(const struct share *share, uint32_t c, int fast)
{
    type_set types = share->program.classes[c].types, slower = 0;
    for (type_set rest = types & type_bit(fast) ? types : 0, alike; rest; rest &= ~alike) {
        alike = share->parts.of_type[share->parts.type[lowest_bit(rest)]];
        slower |= speed_on(share, c, lowest_bit(rest)) < speed_on(share, c, fast) ? alike : 0;
    }
    return slower & types;
}

/* Moves the same part of all time on slower types to the idle GPUs of `fast`. False if none moves.
 */
static bool move_up_to(struct share *share, int fast)
{
    double idle = idle_gpus(share, fast), wanted = 0;
    if (idle <= ROUNDING * share->program.capacity[fast])
        return false;
    for (uint32_t c = 0; c < share->program.class_count; c++)
        for_each_type (slow, slower_types(share, c, fast))
            wanted += held(share, c, (int)slow);
    for (uint32_t c = 0; wanted > 0 && c < share->program.class_count; c++) {
        for_each_type (slow, slower_types(share, c, fast)) {
            double gpus = held(share, c, (int)slow) * fmin(1, idle / wanted);
            credit(share, c, (int)slow, -gpus);
            credit(share, c, fast, gpus);
        }
    }
    return wanted > 0;
}

/* A move frees slower GPUs for the next pass. Each pass settles the fastest type that is left. */
static void use_idle_gpus(struct share *share)
{
    bool moved = true;
    for (int pass = 0; moved && pass < share->program.type_count; pass++) {
        moved = false;
        for (int fast = 0; fast < share->program.type_count; fast++)
            moved |= move_up_to(share, fast);
    }
}

/* Trades until one side has no more to give. True if that is the buyer. */
static bool trade(const struct auction *auction, uint32_t buyer, uint32_t seller, double price)
{
    struct share *share = &auction->tree->share;
    double can_pay = held(share, buyer, auction->slow) / price;
    double can_sell = held(share, seller, auction->fast);
    double spare_time = fmax(0, 1 - share->solution->rate[seller]) * gpus_of(share, seller);
    if (price > 1)
        can_sell = fmin(can_sell, spare_time / (price - 1));
    double gpus = fmin(can_pay, can_sell);
    credit(share, buyer, auction->fast, gpus);
    credit(share, seller, auction->fast, -gpus);
    credit(share, buyer, auction->slow, -gpus * price);
    credit(share, seller, auction->slow, gpus * price);
    return can_pay <= can_sell;
}

static void rank_bidders(struct auction *auction)
{
    const struct share *share = &auction->tree->share;
    const struct type_parts *parts = &share->parts;
    auction->slow_type = parts->type[auction->slow];
    auction->fast_type = parts->type[auction->fast];
    auction->bidder_count = 0;
    for (uint32_t c = 0; c < share->program.class_count; c++) {
        type_set types = share->program.classes[c].types;
        double fast = speed_on(share, c, auction->fast), slow = speed_on(share, c, auction->slow);
        if (types & parts->of_type[auction->slow_type] &&
            types & parts->of_type[auction->fast_type] && fast >= slow)
            auction->bidders[auction->bidder_count++] =
                (struct class_key){fast / slow, share_group(share, c)->first_submit_order, c};
    }
    class_keys_sort(auction->bidders, auction->bidder_count);
}

static void hold_auction(struct auction *auction)
{
    const struct share *share = &auction->tree->share;
    if (share->parts.type[auction->slow] != auction->slow_type ||
        share->parts.type[auction->fast] != auction->fast_type)
        rank_bidders(auction);
    struct class_key *bids = auction->bids;
    type_set both = type_bit(auction->slow) | type_bit(auction->fast);
    size_t count = 0;
    for (size_t i = 0; i < auction->bidder_count; i++)
        if ((share->program.classes[auction->bidders[i].class].types & both) == both)
            bids[count++] = auction->bidders[i];
    for (size_t seller = 0, end = count;
         seller + 1 < end && bids[seller].key < bids[end - 1].key;) {
        uint32_t buyer = bids[end - 1].class, user = tree_entity_of_class(auction->tree, buyer);
        size_t rival = end - 2;
        while (rival > seller && tree_entity_of_class(auction->tree, bids[rival].class) == user)
            rival--;
        if (trade(auction, buyer, bids[seller].class, bids[rival].key))
            end--;
        else
            seller++;
    }
}

static void sum_rates(struct share *share, bool as_time)
{
    const struct program *program = &share->program;
    struct solution *solution = share->solution;
    for (size_t c = 0; c < program->class_count; c++) {
        solution->rate[c] = 0;
        for_each_type (k, program->classes[c].types)
            solution->rate[c] += solution->alone[c * program->type_count + k] *
                                 (as_time ? 1 : program->classes[c].speed[k]);
    }
    for (size_t i = 0; i < 2 * solution->pairing_count; i++) {
        struct pairing pair = solution->pairings[i / 2];
        uint32_t c = i % 2 ? pair.first : pair.second, other = pair.first + pair.second - c;
        solution->rate[c] += pair.time / program->classes[c].count *
                             (as_time ? 1 : pair_speed(program, c, other, pair.type));
    }
}

/* Given each class's time, decides on which types it has it. */
static void divide_types(struct gandiva_fair *self)
{
    struct share *share = &self->tree.share;
    split_by_type_size(&share->program, share->solution);
    sum_rates(share, true);
    use_idle_gpus(share);
    struct auction auction = {&self->tree, self->bidders, .slow_type = NO_TYPE,
                              .bids = share->class_keys};
    for (auction.fast = 0; auction.fast < share->program.type_count; auction.fast++)
        for (auction.slow = share->program.type_count; auction.slow-- > 0;)
            if (share->parts.type[auction.slow] != share->parts.type[auction.fast])
                hold_auction(&auction);
}

static bool solve_gandiva_fair(struct share *share)
{
    struct gandiva_fair *self = (struct gandiva_fair *)share;
    struct program *program = &share->program;
    for (size_t c = 0; c < program->class_count; c++) {
        program->classes[c].speed = self->ones;
        program->classes[c].slope = self->by_time ? 1 : 1 / program->classes[c].gpus;
    }
    if (!tree_solve(&self->tree))
        return false;
    if (!arena_reserve(share->setup.arena, self->bidders, self->bidder_capacity,
                       program->class_count))
        return fail_memory(share->setup.diag);
    if (program->type_count > 1)
        divide_types(self);
    if (type_parts_are_split(&share->parts))
        type_parts_restore_speeds(&share->parts, program);
    else if (!class_speeds_apply(&share->class_speeds, &share->credits, program))
        return fail_memory(share->setup.diag);
    sum_rates(share, false);
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    static const struct objective objective = {solve_gandiva_fair, "lowest_user_level",
                                               TREE_OBJECTIVE};
    struct gandiva_fair *self = state;
    for (int k = 0; k < MAX_TYPES; k++)
        self->ones[k] = 1;
    self->by_time = spec_value(setup->spec, "equal")->word == 1;
    return tree_create(&self->tree, setup, &objective, BY_USER);
}

static const struct option_spec options[] = {
    {"equal", OPTION_CHOICE, "gpu-time", "time: a job counts for its time alone, whatever its GPUs",
     .words = "gpu-time|time"},
    {.type = OPTION_GROUP, .group = tree_options},
    {0},
};

const struct policy gandiva_fair_policy = {
    .name = "gandiva-fair",
    .summary = "equal GPU time for users, who then trade slow GPUs for fast",
    .options = options,
    .needs = NEEDS_SPEEDS | NEEDS_USERS,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct gandiva_fair),
    .create = create,
    TREE_POLICY,
};
