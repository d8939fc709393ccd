/* The formulas are those of Slurm's pages "Fair Tree Fairshare Algorithm" and "Classic Fairshare
 * Algorithm". Usage decays continuously, where Slurm decays it once a period. */
#include "policy/common/fair_factors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct fair_meter {
    int64_t rate;
    usec at;
    double usage;   /* as of `at` */
    double at_tick; /* as of the last tick before `at` */
};

struct fair_node {
    uint32_t parent, first_child, child_count; /* its children are a range of `levels` */
    bool is_user, inherits;
    double weight;
    double part;  /* of the shares of it and its siblings */
    double share; /* of the whole cluster */
    double usage, effective;
    struct fair_meter meter; /* a user's */
};

struct fair_level {
    double fair_share; /* Slurm's Level FS */
    uint32_t node;
    bool is_user;
};

static void link_nodes(struct fair_factors *factors)
{
    struct fair_node *nodes = factors->nodes;
    /* `share` holds the sum of the children's weights until it is known. */
    for (size_t n = 0; n < factors->node_count; n++)
        nodes[n].share = nodes[n].child_count = 0;
    for (size_t n = 1; n < factors->node_count; n++) {
        nodes[nodes[n].parent].child_count++;
        nodes[nodes[n].parent].share += nodes[n].weight;
    }
    uint32_t next = 0;
    for (size_t n = 0; n < factors->node_count; n++) {
        nodes[n].first_child = next;
        next += nodes[n].child_count;
        nodes[n].child_count = 0;
        nodes[n].part =
            n && nodes[n].weight > 0 ? nodes[n].weight / nodes[nodes[n].parent].share : 0;
    }
    nodes[FAIR_ROOT].share = 1;
    for (uint32_t n = 1; n < factors->node_count; n++) {
        struct fair_node *parent = &nodes[nodes[n].parent];
        factors->levels[parent->first_child + parent->child_count++] =
            (struct fair_level){.node = n, .is_user = nodes[n].is_user};
        nodes[n].share = parent->share * (nodes[n].inherits ? 1 : nodes[n].part);
    }
    factors->grown = false;
}

uint32_t fair_factors_add(struct fair_factors *factors, struct fair_member member)
{
    struct arena *arena = factors->arena;
    size_t count = factors->node_count + 1;
    if (!arena_reserve(arena, factors->of_node, factors->factor_capacity, count) ||
        !arena_reserve(arena, factors->nodes, factors->node_capacity, count) ||
        !arena_reserve(arena, factors->levels, factors->level_capacity, count) ||
        !arena_reserve(arena, factors->merged, factors->merged_capacity, count))
        return NO_NAME;
    factors->nodes[factors->node_count] =
        (struct fair_node){.parent = member.parent,
                           .is_user = member.is_user,
                           .inherits = member.inherits,
                           .weight = member.inherits ? 0 : member.weight,
                           .meter = {.usage = member.usage}};
    factors->user_count += member.is_user;
    factors->grown = true;
    return (uint32_t)factors->node_count++;
}

bool fair_factors_init(struct fair_factors *factors, struct fair_rules rules, struct arena *arena)
{
    *factors = (struct fair_factors){rules, .computed_for = TIME_NONE, .arena = arena};
    return fair_factors_add(factors, (struct fair_member){NO_NAME, .weight = 1}) == FAIR_ROOT;
}

static struct fair_decay decay_over(const struct fair_factors *factors, usec span)
{
    if (!factors->rules.half_life)
        return (struct fair_decay){span, 1, (double)span};
    double mean_life = (double)factors->rules.half_life / M_LN2, lives = (double)span / mean_life;
    return (struct fair_decay){span, exp(-lives), -expm1(-lives) * mean_life};
}

static void advance(struct fair_meter *meter, struct fair_decay decay)
{
    meter->usage = meter->usage * decay.left + (double)meter->rate * decay.added;
    meter->at += decay.span;
    if (meter->usage < 1e-100) /* before it turns denormal, and slow */
        meter->usage = 0;
}

void fair_factors_bill(struct fair_factors *factors, uint32_t user, int64_t change, usec tick,
                       usec now)
{
    struct fair_meter *meter = &factors->nodes[user].meter;
    if (meter->at <= tick) {
        advance(meter, decay_over(factors, tick - meter->at));
        meter->at_tick = meter->usage;
    }
    advance(meter, decay_over(factors, now - meter->at));
    meter->rate += change;
}

static void sum_usage(struct fair_factors *factors, usec tick)
{
    struct fair_node *nodes = factors->nodes;
    /* Most meters were last read at the last computation, which was mostly one period ago. */
    usec since = factors->computed_for == TIME_NONE ? 0 : tick - factors->computed_for;
    if (since != factors->usual.span)
        factors->usual = decay_over(factors, since);
    struct fair_decay usual = factors->usual;
    for (size_t n = 0; n < factors->node_count; n++) {
        struct fair_meter *meter = &nodes[n].meter;
        nodes[n].usage = 0;
        if (!nodes[n].is_user)
            continue;
        usec span = tick - meter->at;
        if (span > 0)
            advance(meter, span == usual.span ? usual : decay_over(factors, span));
        nodes[n].usage = span < 0 ? meter->at_tick : meter->usage;
        nodes[nodes[n].parent].usage += nodes[n].usage;
    }
    for (size_t n = factors->node_count; --n;)
        if (!nodes[n].is_user)
            nodes[nodes[n].parent].usage += nodes[n].usage;
}

static void compute_classic(struct fair_factors *factors)
{
    struct fair_node *nodes = factors->nodes;
    double total = nodes[FAIR_ROOT].usage;
    nodes[FAIR_ROOT].effective = total > 0;
    for (size_t n = 1; n < factors->node_count; n++) {
        struct fair_node *node = &nodes[n];
        node->effective = total > 0 ? node->usage / total : 0;
        if (node->inherits)
            node->effective = nodes[node->parent].effective;
        else if (node->parent != FAIR_ROOT)
            node->effective += (nodes[node->parent].effective - node->effective) * node->part;
        if (node->is_user)
            factors->of_node[n] =
                node->share > 0 ? exp2(-node->effective / node->share / factors->rules.dampening)
                                : 0;
    }
}

/* The highest first; at a tie users go before accounts. */
static int by_level(const void *left, const void *right)
{
    const struct fair_level *a = left, *b = right;
    if (a->fair_share != b->fair_share)
        return a->fair_share > b->fair_share ? -1 : 1;
    if (a->is_user != b->is_user)
        return a->is_user ? -1 : 1;
    return a->node > b->node ? -1 : 1;
}

/* Decay keeps the order of those that ran nothing, so an insertion sort has little to do. */
static void sort_levels(struct fair_level *levels, size_t count)
{
    size_t moves = 0;
    for (size_t i = 1; i < count && moves <= 16 * count; i++) {
        if (levels[i].fair_share < levels[i - 1].fair_share)
            continue;
        struct fair_level moved = levels[i];
        size_t at = i;
        for (; at && by_level(&moved, &levels[at - 1]) < 0; at--)
            levels[at] = levels[at - 1];
        levels[at] = moved;
        moves += i - at;
    }
    if (moves > 16 * count)
        qsort(levels, count, sizeof *levels, by_level);
}

struct ranking {
    struct fair_factors *factors;
    struct fair_level *scratch;
    size_t unranked;
    double factor; /* of the last user */
    bool tied;     /* the next user gets it too */
};

/* Usage that is equal but was summed in other steps must still tie. */
static bool level_ties(const struct fair_level *higher, const struct fair_level *lower)
{
    return lower->fair_share >= higher->fair_share * (1 - 1e-12);
}

static struct fair_level *children_of(struct ranking *ranking, const struct fair_level *tied,
                                      size_t tied_count, size_t *count)
{
    const struct fair_factors *factors = ranking->factors;
    struct fair_level *first = ranking->scratch;
    const struct fair_node *account = &factors->nodes[tied->node];
    *count = account->child_count;
    if (tied_count == 1)
        return factors->levels + account->first_child;
    for (size_t i = 0; i < tied_count; i++) {
        account = &factors->nodes[tied[i].node];
        ranking->scratch = mempcpy(ranking->scratch, factors->levels + account->first_child,
                                   account->child_count * sizeof *first);
    }
    *count = (size_t)(ranking->scratch - first);
    return first;
}

static void rank_user(struct ranking *ranking, uint32_t node)
{
    struct fair_factors *factors = ranking->factors;
    if (!ranking->tied)
        ranking->factor = (double)ranking->unranked / (double)factors->user_count;
    factors->of_node[node] = ranking->factor;
    ranking->unranked--;
    ranking->tied = true;
}

/* Ranks the users from `first` on that tie with nobody, as most do. Returns where they end. */
static size_t rank_lone_users(struct ranking *ranking, const struct fair_level *levels,
                              size_t first, size_t count)
{
    double *of_node = ranking->factors->of_node, users = (double)ranking->factors->user_count;
    int64_t unranked = (int64_t)ranking->unranked;
    for (; first + 1 < count && levels[first].is_user &&
           !level_ties(&levels[first], &levels[first + 1]);
         first++)
        of_node[levels[first].node] = (double)unranked-- / users;
    ranking->unranked = (size_t)unranked;
    return first;
}

/* Users that tie share a rank, with the best user of the accounts that tie with them. The children
 * of accounts that tie are ranked together. The depth is that of the tree. */
static void rank_siblings(struct ranking *ranking, struct fair_level *levels, size_t count)
{
    sort_levels(levels, count);
    for (size_t first = 0, end; first < count; first = end) {
        if (!ranking->tied)
            first = rank_lone_users(ranking, levels, first, count);
        size_t accounts = 0, child_count, unranked = ranking->unranked;
        for (end = first; end < count && level_ties(&levels[first], &levels[end]); end++)
            if (levels[end].is_user)
                rank_user(ranking, levels[end].node);
            else
                accounts++;
        if (accounts) {
            /* Within a tie that is not exact, they need not stand last yet. */
            for (size_t from = end, to = end; from-- > first;)
                if (!levels[from].is_user) {
                    struct fair_level account = levels[from];
                    levels[from] = levels[--to];
                    levels[to] = account;
                }
            struct fair_level *children =
                children_of(ranking, &levels[end - accounts], accounts, &child_count);
            rank_siblings(ranking, children, child_count);
        }
        ranking->tied &= ranking->unranked == unranked;
    }
}

static void compute_tree(struct fair_factors *factors)
{
    const struct fair_node *nodes = factors->nodes;
    for (size_t i = 0; i + 1 < factors->node_count; i++) {
        const struct fair_node *node = &nodes[factors->levels[i].node];
        factors->levels[i].fair_share = node->part <= 0 ? (node->inherits ? INFINITY : 0)
                                        : node->usage > 0
                                            ? node->part * nodes[node->parent].usage / node->usage
                                            : INFINITY;
    }
    struct ranking ranking = {factors, factors->merged, .unranked = factors->user_count};
    rank_siblings(&ranking, factors->levels, nodes[FAIR_ROOT].child_count);
}

void fair_factors_compute(struct fair_factors *factors, usec tick)
{
    if (factors->grown)
        link_nodes(factors);
    sum_usage(factors, tick);
    if (factors->rules.classic)
        compute_classic(factors);
    else
        compute_tree(factors);
    factors->computed_for = tick;
}
