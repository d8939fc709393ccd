#include "policy/room_bounds.h"

#include "place/pool_nodes.h"
#include "resource/group_span.h"
#include "resource/node_search.h"
#include "sched/internal.h"

enum { MOST_LOOKS = 32 }; /* at the jobs of a decision, for one that was released */

/* What is looked for in a pool. */
struct sought_room {
    const struct sched *sched;
    const struct pool *pool;
    const struct demand *demand;
    const struct timed_run *run; /* NULL if advance reservations do not count */
    const uint64_t *open; /* without `run`: the set of the nodes that count, or NULL for all */
};

static int32_t served_at(const struct sought_room *sought, const struct pool_node *pool_node)
{
    const struct sched *sched = sought->sched;
    const struct node_state *node = &sched->capacity.nodes[pool_node->node];
    if ((sought->run && !run_may_use(sched, sought->run, pool_node->node)) ||
        is_too_busy(sched, sought->demand, pool_node->node))
        return 0;
    return demand_most_served(sought->demand, node->cpu_milli, node->memory_mb);
}

static bool has_fraction(const struct sought_room *sought, const struct pool_node *pool_node)
{
    return pool_node->idle || (pool_node->free_share >= sought->demand->share &&
                               pool_node_shared_gpu(&sought->sched->capacity, sought->pool,
                                                    pool_node, sought->demand->share) != NO_GPU);
}

/* The search's next pool node that is also in the set `open`, unless that is NULL. */
static uint32_t next_node(const struct node_search *search, const uint64_t *open, uint32_t from)
{
    while ((from = node_search_next(search, from)) != NO_LEAF && open &&
           !(open[from / 64] >> from % 64 & 1)) {
        uint32_t word = from / 64;
        uint64_t later = open[word] & bits_from((int)(from % 64));
        while (!later && ++word < search->pool->by_cpus.words)
            later = open[word];
        if (!later)
            return NO_LEAF;
        from = 64 * word + (uint32_t)lowest_bit(later);
    }
    return from;
}

/* How many of the demand's units have no room. */
static int32_t lack_of(const struct sought_room *sought)
{
    const struct pool *pool = sought->pool;
    const struct demand *demand = sought->demand;
    struct node_search search;
    node_search_start(&search, &sought->sched->capacity, pool, demand, 1,
                      bits_from(least_room_bit(demand, 1)));
    if (wants_fraction(demand))
        node_search_add_shared(&search, demand->share);
    int32_t needed = demand_units(demand);
    const uint64_t *open =
        sought->run ? unreserved_nodes(sought->sched, pool, sought->run) : sought->open;
    for (uint32_t at = 0; (at = next_node(&search, open, at)) != NO_LEAF; at++) {
        const struct pool_node *pool_node = &pool->pool_nodes[at];
        int32_t served = served_at(sought, pool_node);
        if (wants_fraction(demand))
            needed -= served && has_fraction(sought, pool_node);
        else
            needed -= demand->gpus && pool_node->idle < served ? pool_node->idle : served;
        if (needed <= 0)
            return 0;
    }
    return needed;
}

int32_t pool_lack(const struct sched *sched, const struct pool *pool, const struct demand *demand,
                  const struct timed_run *run)
{
    bool timed = run->end != TIME_NONE;
    if (!timed && !wants_fraction(demand) && !demand_needs_hosts(demand))
        return pool->idle < demand->gpus ? demand->gpus - pool->idle : 0;
    return lack_of(&(struct sought_room){sched, pool, demand, timed ? run : NULL, NULL});
}

/* A job may stay on a draining node, where pools show no room, and a MIG slice may be a little
 * smaller than the fraction that it serves. */
bool pools_tell_all(const struct sched *sched, const struct demand *demand)
{
    return !sched->capacity.drains && !demand->span_types &&
           !(sched->has_mig && wants_fraction(demand));
}

bool sched_may_hold(const struct sched *sched, const struct demand *demand, int type,
                    struct timed_class timed)
{
    if (sched->counts_suffice || !pools_tell_all(sched, demand))
        return true;
    struct sought_room sought = {sched, capacity_pool(&sched->capacity, demand->partition, type),
                                 demand, NULL, NULL};
    struct timed_run run;
    if (timed.id && reservations_lie_ahead(sched)) {
        run = timed_run_of(sched, timed, type);
        sought.run = &run;
    }
    return !lack_of(&sought);
}

bool sched_level_may_hold(const struct sched *sched, const struct demand *demand, int type,
                          int level)
{
    if (sched->counts_suffice || !pools_tell_all(sched, demand))
        return true;
    const struct pool *pool = capacity_pool(&sched->capacity, demand->partition, type);
    const struct level_sets *levels = level ? node_levels(sched, pool) : NULL;
    return !lack_of(&(struct sought_room){sched, pool, demand,
                                          .open = levels ? level_sets_from(levels, level) : NULL});
}

bool sched_leaves_any_node(const struct sched *sched, const struct demand *demand, int type,
                           struct timed_class timed)
{
    if (!timed.id || !reservations_lie_ahead(sched))
        return true;
    const struct pool *pool = capacity_pool(&sched->capacity, demand->partition, type);
    struct timed_run run = timed_run_of(sched, timed, type);
    const uint64_t *open = unreserved_nodes(sched, pool, &run);
    for (size_t word = 0; open && word < pool->by_cpus.words; word++)
        if (open[word])
            return true;
    return !open;
}

bool sched_placer_has_bound(const struct sched *sched)
{
    return sched->placer->may_place;
}

/* A job that was released in this decision can go back to its GPUs without asking the placer. */
static bool any_may_go_back(const struct sched *sched)
{
    int32_t looks = 0;
    for (const struct job *job = sched->touched; job; job = job->next_touched)
        if ((job->alloc && !job->staged) || ++looks > MOST_LOOKS)
            return true;
    return false;
}

bool sched_placer_may_hold(const struct sched *sched, const struct job *like,
                           const struct demand *demand, int type)
{
    if (!sched->placer->may_place || sched->counts_suffice || !pools_tell_all(sched, demand) ||
        any_may_go_back(sched))
        return true;
    struct job_profile profile = *like->profile;
    profile.demand = *demand;
    struct place_request request = {&sched->capacity, .spec = like->spec, .profile = &profile,
                                    .pool =
                                        capacity_pool(&sched->capacity, demand->partition, type)};
    return sched->placer->may_place(sched->placer_state, &request);
}

static int64_t most_room_in(const struct pool *pool)
{
    if (pool->idle || !pool->free_share)
        return (int64_t)pool->idle * WHOLE_GPU;
    int bit = pool->leaf_nodes ? highest_bit(mask_tree_union(&pool->by_share) | 1) : 63;
    return (int64_t)(bit + 1) * WHOLE_GPU / 64 - 1;
}

int64_t sched_most_room(const struct sched *sched, int type)
{
    if (sched->counts_suffice)
        return (int64_t)sched->idle[type] * WHOLE_GPU;
    if (sched->capacity.drains || sched->has_mig)
        return INT64_MAX;
    return most_room_in(capacity_pool(&sched->capacity, NO_NAME, type));
}

struct resources sched_most_room_beside(const struct sched *sched, const struct job *host)
{
    const struct placement *placement = &host->staged->placement;
    struct resources room = {{[RESOURCE_CPUS] = INT64_MAX, [RESOURCE_MEMORY] = INT64_MAX}};
    if (sched->counts_suffice || placement->node_count != 1)
        return room;
    const struct node_state *node =
        &sched->capacity.nodes[sched_group_of(sched, placement->gpus[0])->node];
    room.of[RESOURCE_CPUS] = node->cpu_milli;
    room.of[RESOURCE_MEMORY] = node->memory_mb;
    return room;
}

bool sched_holds_within_pool(const struct sched *sched, const struct job *job)
{
    return !job->quotas && !sched->pools_interact && sched->placer->ignores_full_nodes;
}

type_set sched_spanned_types(const struct job *job)
{
    return job->staged ? job->staged->spanned : 0;
}

bool sched_staged_on(const struct job *job, int type)
{
    return job->staged && (job->staged->type == type ||
                           (type != NO_TYPE && job->staged->spanned & type_bit(type)));
}

static bool is_on_a_mixed_node(const struct capacity *capacity, const struct placement *placement)
{
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);)
        if (capacity->cluster->nodes[at.node].gpu_group_count > 1)
            return true;
    return false;
}

uint32_t sched_mover_class(const struct sched *sched, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    const struct gpu_alloc *alloc = job->staged;
    if (sched->counts_suffice || !sched->pools_interact || !alloc->gpus)
        return 0;
    if (alloc->spanned ||
        (demand_needs_hosts(demand) && is_on_a_mixed_node(&sched->capacity, &alloc->placement)))
        return 1 + MAX_TYPES + alloc->placement.gpus[0];
    return sched->seen->power.capped ? 1 + (uint32_t)alloc->type : 0;
}

uint64_t sched_room_changes(const struct sched *sched)
{
    return sched->capacity.clock;
}

bool sched_is_empty(const struct sched *sched)
{
    const struct capacity *capacity = &sched->capacity;
    const struct cluster *cluster = capacity->cluster;
    if (capacity->drains || sched->seen->power.capped || is_restricted(sched))
        return false;
    for (int type = 0; type < cluster->type_count; type++)
        if (sched_idle_gpus(sched, type) != cluster->types[type].gpus)
            return false;
    for (size_t n = 0; !sched->counts_suffice && n < cluster->node_count; n++)
        if (capacity->nodes[n].cpu_milli != cluster->nodes[n].cpu_milli ||
            capacity->nodes[n].memory_mb != cluster->nodes[n].memory_mb)
            return false;
    return true;
}

bool sched_fits_when_empty(const struct sched *sched, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    return !job->quotas && !demand->span_types && !demand->packed_only && !demand->nodes &&
           !pinned_placement_of(sched, job) && !sched_placer_may_refuse(sched, job);
}
