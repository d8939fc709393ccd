/* Tells whether preempting could make room for a job. A job that finds none has tallied all the
 * jobs behind it. Later jobs of the pass have only some of those victims, so what each victim adds
 * is kept for them. */
#include "policy/common/victims.h"

/* Puts a group's next victim among the others' at victims->heads, which stand with the worst last.
 * One that is not behind the claimant ends its group. */
static void add_head(struct victims *victims, size_t *count, struct heap_node *node,
                     const struct pending_entry *claimant, usec now)
{
    struct victim_entry *entry = node ? container_of(node, struct victim_entry, in_group) : NULL;
    if (!entry || !pending_key_before(claimant, &entry->pending, now))
        return;
    size_t at = (*count)++;
    for (; at && pending_key_before(&entry->pending, &victims->heads[at - 1]->pending, now); at--)
        victims->heads[at] = victims->heads[at - 1];
    victims->heads[at] = entry;
}

/* Adds the jobs behind the claimant to the tally, from the worst, and lists what each leaves in
 * victims->tallied. True once the tally shows room, or if memory runs out. */
static bool tally_victims(struct victims *victims, struct victim_pool *pool,
                          const struct pending_entry *claimant)
{
    usec now = sched_now(victims->sched);
    size_t count = 0;
    if (!arena_reserve(victims->arena, victims->heads, victims->head_capacity,
                       victims->group_ids.count + 1))
        return true;
    add_head(victims, &count, pool->steady.jobs, claimant, now);
    list_for_each (link, &pool->drifting)
        add_head(victims, &count, container_of(link, struct victim_group, link)->jobs, claimant,
                 now);
    for (victims->tallied_count = 0; count;) {
        struct victim_entry *victim = victims->heads[--count];
        if (sched_tally_add(victims->sched, victim->pending.job) ||
            !arena_reserve(victims->arena, victims->tallied, victims->tallied_capacity,
                           victims->tallied_count + 1))
            return true;
        victims->tallied[victims->tallied_count++] = (struct room_step){
            &victim->pending, sched_tally_room(victims->sched, victim->pending.job)};
        add_head(victims, &count, heap_second(&victim->in_group, victims_worst_first, &now),
                 claimant, now);
    }
    return false;
}

static bool node_holds(const struct tally_room *room, int32_t share, int64_t cpu_milli,
                       int64_t memory_mb)
{
    return (room->share >= share) & (room->cpu_milli >= cpu_milli) & (room->memory_mb >= memory_mb);
}

/* The first step on whose nodes one GPU or fraction would have room, or NULL. */
static const struct room_step *first_holding(const struct step_list *list, int32_t share,
                                             int64_t cpu_milli, int64_t memory_mb)
{
    for (const struct room_step *at = list->items; at < list->items + list->count; at++)
        if (node_holds(&at->room, share, cpu_milli, memory_mb))
            return at;
    return NULL;
}

/* Keeps the steps of a tally that has failed. */
static void record_steps(struct victims *victims, const struct pending_entry *claimant, int type)
{
    struct room_steps *steps = &victims_pool(victims, claimant->job, type)->steps;
    struct step_list *singles = &steps->for_singles, *gangs = &steps->for_gangs;
    size_t count = victims->tallied_count;
    if (!count || !arena_reserve(victims->arena, singles->items, singles->capacity, count) ||
        !arena_reserve(victims->arena, gangs->items, gangs->capacity, count))
        return;
    victims->epoch += !victims->has_steps;
    victims->has_steps = true;
    singles->count = gangs->count = 0;
    steps->from = claimant;
    steps->until = NULL;
    steps->epoch = victims->epoch;
    steps->most_room = sched_most_room(victims->sched, type);
    for (const struct room_step *at = victims->tallied; at < victims->tallied + count; at++) {
        if (!first_holding(singles, at->room.share, at->room.cpu_milli, at->room.memory_mb))
            singles->items[singles->count++] = *at;
        if (!gangs->count || at->room.idle_gpus > gangs->items[gangs->count - 1].room.idle_gpus)
            gangs->items[gangs->count++] = *at;
    }
}

void victims_freed(struct victims *victims, const struct pending_entry *entry)
{
    if (!sched_holds_within_pool(victims->sched, entry->job)) {
        victims->has_steps = false;
        return;
    }
    struct room_steps *steps = &victims_pool(victims, entry->job, entry->job->type)->steps;
    if (steps->epoch == victims->epoch &&
        (!steps->until || pending_key_before(entry, steps->until, sched_now(victims->sched))))
        steps->until = entry;
}

/* The first step that would hold the demand, or NULL. A gang is judged by its GPUs alone. */
static const struct room_step *first_step_for(const struct room_steps *steps,
                                              const struct demand *demand)
{
    if (demand->gpus <= 1)
        return first_holding(&steps->for_singles, demand->share, demand->cpu_milli,
                             demand->memory_mb);
    const struct step_list *list = &steps->for_gangs;
    for (const struct room_step *at = list->items; at < list->items + list->count; at++)
        if (at->room.idle_gpus >= demand->gpus)
            return at;
    return NULL;
}

/* Whether the pool's steps show that the demand has no room, now or with the claimant's victims
 * gone. */
static bool steps_rule_out(const struct victims *victims, const struct pending_entry *claimant,
                           const struct demand *demand, int type)
{
    const struct room_steps *steps = &victims_pool(victims, claimant->job, type)->steps;
    usec now = sched_now(victims->sched);
    if (steps->epoch != victims->epoch || demand->span_types ||
        pending_key_before(claimant, steps->from, now) ||
        (steps->until && !pending_key_before(claimant, steps->until, now)))
        return false;
    /* A job that moves may leave CPUs and memory on a node of the other type. */
    if (claimant->job->running && (demand->cpu_milli || demand->memory_mb) &&
        !sched_holds_within_pool(victims->sched, claimant->job))
        return false;
    const struct room_step *step = first_step_for(steps, demand);
    if (step && pending_key_before(claimant, step->victim, now))
        return false;
    /* A look at the nodes is worth its time only if it can save a tally. */
    return demand_share(demand) > steps->most_room ||
           (pending_key_before(claimant, steps->for_singles.items->victim, now) &&
            !sched_may_hold(victims->sched, demand, type, (struct timed_class){0}));
}

bool victims_may_leave_room(const struct victims *victims, const struct pending_entry *first,
                            type_set *types, const double *least)
{
    struct demand demand = pending_least_demand(first, least);
    for (type_set rest = *types; rest; rest &= rest - 1)
        if (steps_rule_out(victims, first, &demand, lowest_bit(rest)))
            *types &= ~type_bit(lowest_bit(rest));
        else if (victims_worst_behind(victims, first, lowest_bit(rest)))
            return true;
    return false;
}

bool victims_may_make_room(struct victims *victims, const struct pending_entry *claimant, int type)
{
    const struct job *job = claimant->job;
    struct victim_pool *pool = victims_pool(victims, job, type);
    if (victims->has_steps && steps_rule_out(victims, claimant, &job->profile->demand, type))
        return false;
    if (!sched_tally_begin(victims->sched, job, type) || tally_victims(victims, pool, claimant))
        return true;
    if (victims->in_pass)
        record_steps(victims, claimant, type);
    return false;
}
