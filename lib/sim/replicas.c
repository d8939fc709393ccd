#include "sim/replicas.h"

#include "base/order.h"
#include "resource/group_span.h"
#include "sched/withhold.h"
#include "sim/failures.h"

#include <stdlib.h>
#include <string.h>

/* What preempting costs. The lower goes first, field by field. */
struct harm {
    double priority; /* the highest among the jobs */
    double gpus;     /* that they hold in all */
};

/* A job that ran in one GPU group when the occupants were listed. */
struct occupant {
    struct group_span span; /* of its placement; without GPUs for an exclusive job */
    uint32_t job, submit_order;
    struct harm harm;
    bool is_victim; /* set by choose_victims */
};

/* The room that preemption could make in one GPU group. */
struct vacancy {
    size_t first, end; /* in placer.occupants */
    int32_t gpus;      /* the size that `harm` is for; 0 before the first choice of victims */
    uint64_t changed;  /* its node's node_state.changed at that choice */
    struct harm harm;  /* of no GPUs if there are no victims that have any */
};

/* How a replica whose harm is being weighed would get its part in a GPU group. */
enum { PLAN_NONE, PLAN_IDLE, PLAN_PREEMPTS };

/* Where one part of a replica may go. */
struct wish {
    type_set types;
    uint32_t partition;
    int32_t gpus;
    int64_t most_draw; /* of one GPU: the power cap holds if all of the replica's draw this much */
};

/* A replica's GPUs, divided as evenly as possible. */
struct split {
    int32_t parts, least;
    int32_t large; /* this many parts, the first ones, have one GPU more than `least` */
};

/* Makes the fewest parts of at most `most` GPUs. */
static struct split split_replica(int32_t gpus, int32_t most)
{
    int32_t parts = (gpus + most - 1) / most;
    return (struct split){parts, gpus / parts, gpus % parts};
}

static int32_t part_gpus(struct split split, int32_t index)
{
    return split.least + (index < split.large);
}

int32_t replica_part_size(const struct service *service, const struct cluster *cluster, int type)
{
    int32_t largest = 0;
    for (const struct gpu_group *group = cluster->gpu_groups;
         group < cluster->gpu_groups + cluster->gpu_group_count; group++)
        if (group->type == type && group->gpus > largest &&
            node_in_partition(&cluster->nodes[group->node], service->partition))
            largest = group->gpus;
    if (!largest || !(service->types & type_bit(type)))
        return 0;
    return part_gpus(split_replica(service->gpus, largest), 0);
}

static const struct capacity *capacity_of(const struct replica_placer *placer)
{
    return scheduler_set_capacity(placer->set);
}

static int64_t draw_of(const struct replica_placer *placer, uint32_t gpu_group, int32_t gpus)
{
    const struct workload *workload = placer->set->execution->workload;
    return workload->power.capped ? gpus * group_draw(&workload->cluster->gpu_groups[gpu_group])
                                  : 0;
}

/* How many GPUs of the group the wish could get if all jobs left. */
static int32_t room_without_jobs(const struct replica_placer *placer, struct wish wish,
                                 uint32_t gpu_group)
{
    const struct cluster *cluster = capacity_of(placer)->cluster;
    const struct gpu_group *group = &cluster->gpu_groups[gpu_group];
    const struct node_causes *causes = &placer->set->execution->failures->nodes[group->node];
    bool usable = wish.types & type_bit(group->type) && !causes->down && !causes->draining &&
                  node_in_partition(&cluster->nodes[group->node], wish.partition) &&
                  draw_of(placer, gpu_group, 1) <= wish.most_draw &&
                  !(placer->plan && placer->plan[gpu_group]);
    return usable ? group->gpus - placer->held[gpu_group] : 0;
}

/* Whether an exclusive job has the node. */
static bool is_taken_whole(const struct replica_placer *placer, uint32_t node)
{
    return capacity_of(placer)->nodes[node].memory_mb < 0;
}

/* The group of a type with the fewest idle GPUs that suffice, or NO_GROUP. */
static uint32_t best_fit_on(const struct replica_placer *placer, struct wish wish, int type)
{
    const struct pool *pool = capacity_pool(capacity_of(placer), NO_NAME, type);
    for (uint64_t bits = mask_tree_union(&pool->by_room) & bits_from(idle_bit(wish.gpus)); bits;
         bits &= bits - 1)
        for (uint32_t at = 0; (at = mask_tree_next(&pool->by_room, at, bits & -bits)) != NO_LEAF;
             at++) {
            const struct pool_node *node = &pool->pool_nodes[at];
            if (node->idle >= wish.gpus && !is_taken_whole(placer, node->node) &&
                room_without_jobs(placer, wish, node->gpu_group))
                return node->gpu_group;
        }
    return NO_GROUP;
}

static uint32_t best_fit(const struct replica_placer *placer, struct wish wish)
{
    const struct group_state *groups = capacity_of(placer)->gpu_groups;
    uint32_t best = NO_GROUP;
    for (type_set rest = wish.types; rest; rest &= rest - 1) {
        uint32_t group = best_fit_on(placer, wish, lowest_bit(rest));
        if (group != NO_GROUP && (best == NO_GROUP || groups[group].idle < groups[best].idle))
            best = group;
    }
    return best;
}

static int by_harm(struct harm a, struct harm b)
{
    return a.priority != b.priority ? COMPARE(a.priority, b.priority) : COMPARE(a.gpus, b.gpus);
}

static int by_group_then_harm(const void *left, const void *right)
{
    const struct occupant *a = left, *b = right;
    int order = COMPARE(a->span.gpu_group, b->span.gpu_group);
    order = order ? order : by_harm(a->harm, b->harm);
    return order ? order : COMPARE(b->submit_order, a->submit_order);
}

static struct harm harm_of(const struct job *job)
{
    return (struct harm){job->spec->priority, job->profile->gpus};
}

static bool add_occupant(struct replica_placer *placer, uint32_t partition, const struct job *job,
                         struct group_span span)
{
    struct wish wish = {.types = UINT64_MAX, .partition = partition, .most_draw = INT64_MAX};
    if (!room_without_jobs(placer, wish, span.gpu_group))
        return true;
    if (!arena_reserve(placer->arena, placer->occupants, placer->occupant_capacity,
                       placer->occupant_count + 1))
        return false;
    placer->occupants[placer->occupant_count++] =
        (struct occupant){span, job->index, job->submit_order, .harm = harm_of(job)};
    return true;
}

/* An exclusive job is in the way in every GPU group of its nodes, whichever GPUs it has. */
static bool add_occupants_of(struct replica_placer *placer, uint32_t partition,
                             const struct job *job)
{
    const struct capacity *capacity = capacity_of(placer);
    bool ok = true;
    uint32_t last = NO_NAME;
    for (struct group_span at = {0}; ok && placement_next_span(capacity, sched_placement(job), &at);
         last = at.node) {
        const struct node *node = &capacity->cluster->nodes[at.node];
        if (!job->profile->demand.exclusive)
            ok = !at.count || add_occupant(placer, partition, job, at);
        else if (at.node != last)
            for (uint32_t g = 0; ok && g < node->gpu_group_count; g++)
                ok = add_occupant(
                    placer, partition, job,
                    (struct group_span){.gpu_group = node->first_group + g, .node = at.node});
    }
    return ok;
}

static bool list_occupants(struct replica_placer *placer, uint32_t partition)
{
    placer->occupant_count = 0;
    for (struct job *job = NULL; (job = scheduler_set_next_running(placer->set, job));)
        if (!add_occupants_of(placer, partition, job))
            return false;
    if (placer->occupant_count)
        qsort(placer->occupants, placer->occupant_count, sizeof *placer->occupants,
              by_group_then_harm);
    return true;
}

static bool list_vacancies(struct replica_placer *placer, uint32_t partition)
{
    const struct cluster *cluster = capacity_of(placer)->cluster;
    if (!placer->sharers) {
        placer->sharers = arena_array(placer->arena, int32_t, (size_t)cluster->gpus);
        placer->plan = arena_array(placer->arena, uint8_t, cluster->gpu_group_count);
    }
    if (!placer->sharers || !placer->plan || !list_occupants(placer, partition) ||
        !arena_reserve(placer->arena, placer->vacancies, placer->vacancy_capacity,
                       placer->occupant_count))
        return fail_memory(placer->set->diag);
    for (size_t i = 0; i < placer->occupant_count; i++) {
        if (!i || placer->occupants[i - 1].span.gpu_group != placer->occupants[i].span.gpu_group)
            placer->vacancies[placer->vacancy_count++] = (struct vacancy){.first = i};
        placer->vacancies[placer->vacancy_count - 1].end = i + 1;
    }
    return true;
}

void replica_placer_reset(struct replica_placer *placer)
{
    placer->vacancy_count = 0;
}

static struct job *job_of(const struct replica_placer *placer, const struct occupant *occupant)
{
    return placer->set->execution->records[occupant->job].job;
}

/* Counts the occupant among the sharers of its GPUs (sign 1), or takes it off (-1). Returns the
 * change in the number of GPUs that have none. A job that has been preempted counts for nothing. */
static int32_t count_sharer(struct replica_placer *placer, const struct occupant *occupant,
                            int sign)
{
    const struct job *job = job_of(placer, occupant);
    int32_t change = 0;
    for (int32_t i = 0; job->running && i < occupant->span.count; i++) {
        int32_t *sharers = &placer->sharers[sched_placement(job)->gpus[occupant->span.first + i]];
        change += !(*sharers + sign) - !*sharers;
        *sharers += sign;
    }
    return change;
}

/* Marks the jobs that must go for the group to have `gpus` idle ones. They are taken from the
 * least harmful on. Then those that are not needed after all are spared, the most harmful first. */
static struct harm choose_victims(struct replica_placer *placer, const struct vacancy *vacancy,
                                  int32_t gpus)
{
    struct occupant *first = &placer->occupants[vacancy->first];
    struct occupant *end = &placer->occupants[vacancy->end];
    if (is_taken_whole(placer, first->span.node)) {
        first->is_victim = true;
        return first->harm;
    }
    int32_t idle = capacity_of(placer)->gpu_groups[first->span.gpu_group].idle;
    for (const struct occupant *at = first; at < end; at++)
        count_sharer(placer, at, 1);
    for (struct occupant *at = first; at < end; at++)
        if ((at->is_victim = idle < gpus && job_of(placer, at)->running))
            idle += count_sharer(placer, at, -1);
    for (struct occupant *at = end; at > first;)
        if ((--at)->is_victim) {
            idle += count_sharer(placer, at, 1);
            at->is_victim = idle < gpus;
            if (at->is_victim)
                idle += count_sharer(placer, at, -1);
        }
    struct harm harm = {0};
    for (const struct occupant *at = first; at < end; at++)
        if (at->is_victim)
            harm = (struct harm){at->harm.priority, harm.gpus + at->harm.gpus};
        else
            count_sharer(placer, at, -1);
    return harm;
}

/* NULL if preemption makes room nowhere. Victims are chosen anew only where a node has changed. */
static const struct vacancy *least_harmful(struct replica_placer *placer, struct wish wish)
{
    const struct capacity *capacity = capacity_of(placer);
    const struct vacancy *best = NULL;
    for (size_t i = 0; i < placer->vacancy_count; i++) {
        struct vacancy *vacancy = &placer->vacancies[i];
        struct group_span span = placer->occupants[vacancy->first].span;
        if (room_without_jobs(placer, wish, span.gpu_group) < wish.gpus)
            continue;
        if (vacancy->gpus != wish.gpus || vacancy->changed != capacity->nodes[span.node].changed) {
            vacancy->gpus = wish.gpus;
            vacancy->changed = capacity->nodes[span.node].changed;
            vacancy->harm = choose_victims(placer, vacancy, wish.gpus);
        }
        if ((vacancy->harm.gpus > 0 || is_taken_whole(placer, span.node)) &&
            (!best || by_harm(vacancy->harm, best->harm) < 0))
            best = vacancy;
    }
    return best;
}

static bool clear(struct replica_placer *placer, const struct vacancy *vacancy)
{
    for (size_t i = vacancy->first; i < vacancy->end; i++) {
        struct job *job = job_of(placer, &placer->occupants[i]);
        if (placer->occupants[i].is_victim && job->running &&
            !scheduler_set_evict(placer->set, job, EVICTED_FOR_SERVICE))
            return false;
    }
    return true;
}

/* Sets *gpu_group to one with room for the wish, or to NO_GROUP. */
static bool find_room(struct replica_placer *placer, struct wish wish, bool preempts,
                      uint32_t *gpu_group)
{
    if ((*gpu_group = best_fit(placer, wish)) != NO_GROUP || !preempts)
        return true;
    if (!placer->vacancy_count && !list_vacancies(placer, wish.partition))
        return false;
    const struct vacancy *vacancy = least_harmful(placer, wish);
    if (vacancy && !clear(placer, vacancy))
        return false;
    *gpu_group = best_fit(placer, wish);
    return true;
}

static bool yields_before(const struct job *a, const struct job *b)
{
    int order = by_harm(harm_of(a), harm_of(b));
    return order ? order < 0 : a->submit_order > b->submit_order;
}

/* The running GPU job that is next to yield after `last`, or the first for NULL; NULL at the end.
 */
static struct job *next_to_yield(const struct replica_placer *placer, const struct job *last)
{
    struct job *next = NULL;
    for (struct job *job = NULL; (job = scheduler_set_next_running(placer->set, job));)
        if (job->profile->gpus > 0 && (!last || yields_before(last, job)) &&
            (!next || yields_before(job, next)))
            next = job;
    return next;
}

/* Counts off jobs from the least harmful on, until they draw what is `lacking`. Returns the last,
 * which has to go in any case, or NULL if no job runs. */
static struct job *victim_for_power(const struct replica_placer *placer, double lacking)
{
    const struct capacity *capacity = capacity_of(placer);
    struct job *victim = NULL;
    for (struct job *next; lacking > 0 && (next = next_to_yield(placer, victim)); victim = next)
        for (struct group_span at = {0}; placement_next_span(capacity, sched_placement(next), &at);)
            lacking -= (double)draw_of(placer, at.gpu_group, at.count) * sched_gpu_share(next);
    return victim;
}

/* Preempts jobs anywhere until the power cap leaves `draw`, or none is left. */
static bool find_power(struct replica_placer *placer, int64_t draw)
{
    const struct sched *sched = placer->set->execution->sched;
    for (struct job *victim;
         (victim = victim_for_power(placer, (double)(draw - sched_power_left(sched))));)
        if (!scheduler_set_evict(placer->set, victim, EVICTED_FOR_SERVICE))
            return false;
    return true;
}

static bool book(struct replica_placer *placer, struct replica_part *part, int sign)
{
    placer->held[part->gpu_group] += sign * part->placement.count;
    placer->draw += sign * draw_of(placer, part->gpu_group, part->placement.count);
    return scheduler_set_withhold(placer->set, &part->placement, &part->shared, sign);
}

/* Adds a part to the replica, unless there is no room. `gpus` has room for its GPUs' numbers. */
static bool add_part(struct replica_placer *placer, struct wish wish, bool preempts,
                     struct replica *replica, uint32_t *gpus)
{
    uint32_t gpu_group;
    if (!find_room(placer, wish, preempts, &gpu_group))
        return false;
    if (gpu_group == NO_GROUP)
        return true;
    int64_t draw = draw_of(placer, gpu_group, wish.gpus);
    if (draw && preempts && !find_power(placer, draw))
        return false;
    if (draw && sched_power_left(placer->set->execution->sched) < draw)
        return true;
    uint32_t gpu = capacity_of(placer)->cluster->gpu_groups[gpu_group].first_gpu;
    for (int32_t i = 0; i < wish.gpus; i++, gpu++)
        gpus[i] = gpu = capacity_next_idle(capacity_of(placer), gpu);
    struct replica_part *part = &replica->parts[replica->part_count++];
    *part = (struct replica_part){
        {.gpus = gpus, .count = wish.gpus, .node_count = 1, .share = WHOLE_GPU}, gpu_group, NULL};
    return book(placer, part, 1);
}

/* Whether preempting every job would let the replica start on the one type of the wish, so that
 * none is preempted in vain. */
static bool is_attainable(const struct replica_placer *placer, struct wish wish, int32_t gpus)
{
    const struct workload *workload = placer->set->execution->workload;
    /* No group holds two parts. */
    struct split left = split_replica(gpus, wish.gpus);
    for (uint32_t group = 0;
         (left.parts > 0 || left.large > 0) && group < workload->cluster->gpu_group_count;
         group++) {
        int32_t room = room_without_jobs(placer, wish, group);
        left.parts -= room >= left.least;
        left.large -= room > left.least;
    }
    return left.parts <= 0 && left.large <= 0;
}

static bool add_parts(struct replica_placer *placer, struct wish wish, int32_t gpus, bool preempts,
                      struct replica *replica)
{
    struct split split = split_replica(gpus, wish.gpus);
    replica->parts =
        mem_alloc((size_t)split.parts * sizeof *replica->parts + (size_t)gpus * sizeof(uint32_t));
    if (!replica->parts)
        return fail_memory(placer->set->diag);
    uint32_t *numbers = (uint32_t *)(replica->parts + split.parts);
    bool ok = true;
    for (int32_t i = 0; ok && i == replica->part_count && i < split.parts; i++) {
        wish.gpus = part_gpus(split, i);
        ok = add_part(placer, wish, preempts, replica, numbers);
        numbers += wish.gpus;
    }
    if (!ok || replica->part_count < split.parts)
        replica_stop(placer, replica);
    return ok;
}

/* Whether a job is among the victims in a group that the plan has taken already. */
static bool is_planned_victim(const struct replica_placer *placer, const struct occupant *occupant)
{
    if (occupant->span.count == sched_placement(job_of(placer, occupant))->count)
        return false;
    for (size_t i = 0; i < placer->occupant_count; i++) {
        const struct occupant *other = &placer->occupants[i];
        if (other->job == occupant->job && other->is_victim &&
            placer->plan[other->span.gpu_group] == PLAN_PREEMPTS)
            return true;
    }
    return false;
}

/* The harm that add_parts would do for an attainable wish. It preempts no job. */
static struct harm harm_of_parts(struct replica_placer *placer, struct wish wish, int32_t gpus)
{
    struct split split = split_replica(gpus, wish.gpus);
    struct harm harm = {-INFINITY, 0};
    for (int32_t i = 0; i < split.parts; i++) {
        wish.gpus = part_gpus(split, i);
        uint32_t idle = best_fit(placer, wish);
        if (idle != NO_GROUP) {
            placer->plan[idle] = PLAN_IDLE;
            continue;
        }
        const struct vacancy *vacancy = least_harmful(placer, wish);
        if (!vacancy) {
            harm.priority = INFINITY;
            break;
        }
        harm.priority = fmax(harm.priority, vacancy->harm.priority);
        for (size_t k = vacancy->first; k < vacancy->end; k++)
            if (placer->occupants[k].is_victim && !is_planned_victim(placer, &placer->occupants[k]))
                harm.gpus += placer->occupants[k].harm.gpus;
        placer->plan[placer->occupants[vacancy->first].span.gpu_group] = PLAN_PREEMPTS;
    }
    memset(placer->plan, PLAN_NONE, capacity_of(placer)->cluster->gpu_group_count);
    return harm;
}

/* Moves the least harmful of the wishes to the front. On a tie it is the first. */
static bool prefer_least_harm(struct replica_placer *placer, struct wish *wishes, int count,
                              int32_t gpus)
{
    if (!placer->vacancy_count && !list_vacancies(placer, wishes->partition))
        return false;
    struct harm least = harm_of_parts(placer, *wishes, gpus);
    for (int i = 1; i < count; i++) {
        struct wish wish = wishes[i];
        struct harm harm = harm_of_parts(placer, wish, gpus);
        if (by_harm(harm, least) < 0) {
            least = harm;
            wishes[i] = wishes[0];
            wishes[0] = wish;
        }
    }
    return true;
}

/* The types on which one node holds the replica make one wish, which comes first. Each other type
 * makes its own. */
static bool start_on_any_type(struct replica_placer *placer, const struct service *service,
                              const int32_t *part_sizes, bool preempts, struct replica *replica)
{
    const struct execution *execution = placer->set->execution;
    const struct power *power = &execution->workload->power;
    int32_t gpus = service->gpus;
    struct wish wishes[MAX_TYPES + 1], *whole = wishes, *end = wishes + 1;
    *whole = (struct wish){.partition = service->partition, .gpus = gpus};
    if (power->capped)
        whole->most_draw =
            (preempts ? power->budget - placer->draw : sched_power_left(execution->sched)) / gpus;
    for (type_set rest = service->types; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        struct wish wish = {type_bit(type), whole->partition, part_sizes[type], whole->most_draw};
        int32_t idle = capacity_pool(capacity_of(placer), NO_NAME, type)->idle;
        if (!wish.gpus || (preempts ? !is_attainable(placer, wish, gpus) : idle < gpus))
            continue;
        if (wish.gpus == gpus)
            whole->types |= wish.types;
        else
            *end++ = wish;
    }
    struct wish *first = wishes + !whole->types;
    if (preempts && end - first > 1 && !prefer_least_harm(placer, first, (int)(end - first), gpus))
        return false;
    for (const struct wish *wish = first; wish < end && !replica->parts; wish++)
        if (!add_parts(placer, *wish, gpus, preempts, replica))
            return false;
    return true;
}

bool replica_start(struct replica_placer *placer, const struct service *service,
                   const int32_t *part_sizes, struct replica *replica)
{
    return start_on_any_type(placer, service, part_sizes, false, replica) &&
           (replica->parts || start_on_any_type(placer, service, part_sizes, true, replica));
}

void replica_stop(struct replica_placer *placer, struct replica *replica)
{
    while (replica->part_count)
        book(placer, &replica->parts[--replica->part_count], -1);
    mem_free(replica->parts);
    replica->parts = NULL;
}
