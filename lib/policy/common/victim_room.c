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
static bool tally_victims(struct victims *victims, const struct pending_entry *claimant, int type)
{
    struct victim_pool *pool = victims_pool(victims, claimant->job, type);
    usec now = sched_now(victims->sched);
    size_t count = 0;
    if (!arena_reserve(victims->arena, victims->heads, victims->head_capacity,
                       victims->group_ids.count + 1))
        return true;
    add_head(victims, &count, pool->steady.jobs, claimant, now);
    list_for_each (link, &pool->others)
        add_head(victims, &count, container_of(link, struct victim_group, link)->jobs, claimant,
                 now);
    list_for_each (link, &victims->spanning) {
        struct victim_group *group = container_of(link, struct victim_group, spanning_link);
        if (victims_span_to(group, claimant->job, type))
            add_head(victims, &count, group->jobs, claimant, now);
    }
    for (victims->tallied_count = 0; count;) {
        struct victim_entry *victim = victims->heads[--count];
        if (sched_tally_add(victims->sched, victim->pending.job) ||
            !arena_reserve(victims->arena, victims->tallied, victims->tallied_capacity,
                           victims->tallied_count + 1))
            return true;
        victims->tallied[victims->tallied_count++] =
            (struct room_step){&victim->pending, sched_tally_room(victims->sched)};
        add_head(victims, &count, heap_second(&victim->in_group, victims_worst_first, &now),
                 claimant, now);
    }
    return false;
}

static bool node_holds(const struct tally_room *room, const struct tally_room *wanted)
{
    return (room->share >= wanted->share) & (room->cpu_milli >= wanted->cpu_milli) &
           (room->memory_mb >= wanted->memory_mb) & (room->level >= wanted->level);
}

/* The first step on whose nodes one GPU or fraction would have room, or NULL. */
static const struct room_step *first_holding(const struct step_list *list,
                                             const struct tally_room *wanted)
{
    for (const struct room_step *at = list->items; at < list->items + list->count; at++)
        if (node_holds(&at->room, wanted))
            return at;
    return NULL;
}

/* Room grows from step to step, so the last ones are the likeliest to hold as much. */
static bool any_holding(const struct step_list *list, const struct tally_room *wanted)
{
    for (size_t i = list->count; i--;)
        if (node_holds(&list->items[i].room, wanted))
            return true;
    return false;
}

/* Keeps those of the tallied steps that a gang of up to `largest_gang` may need. */
static void record_gang_steps(const struct victims *victims, struct room_steps *steps)
{
    int32_t idle[LEVEL_COUNT];
    sched_tally_idle_gpus(victims->sched, steps->idle_gpus);
    memcpy(idle, steps->idle_gpus, sizeof idle);
    for (size_t i = 0; i < victims->tallied_count; i++) {
        const struct room_step *step = &victims->tallied[i];
        if (!step->room.gained_gpus || idle[step->room.level] >= steps->largest_gang)
            continue;
        steps->for_gangs.items[steps->for_gangs.count++] = *step;
        for (int level = 0; level <= step->room.level; level++)
            idle[level] += step->room.gained_gpus;
    }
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
    if (claimant->job->profile->demand.gpus > steps->largest_gang)
        steps->largest_gang = claimant->job->profile->demand.gpus;
    for (const struct room_step *at = victims->tallied; at < victims->tallied + count; at++)
        if (!any_holding(singles, &at->room))
            singles->items[singles->count++] = *at;
    record_gang_steps(victims, steps);
}

void victims_freed(struct victims *victims, const struct pending_entry *entry)
{
    if (!sched_holds_within_pool(victims->sched, entry->job)) {
        victims_drop_steps(victims);
        return;
    }
    struct room_steps *steps = &victims_pool(victims, entry->job, entry->job->type)->steps;
    if (steps->epoch == victims->epoch &&
        (!steps->until || pending_key_before(entry, steps->until, sched_now(victims->sched))))
        steps->until = entry;
}

/* The first step that would hold the demand, or NULL. A gang is judged by its GPUs alone. */
static const struct room_step *first_step_for(const struct room_steps *steps,
                                              const struct demand *demand, int level)
{
    if (demand->gpus <= 1)
        return first_holding(&steps->for_singles,
                             &(struct tally_room){.level = level,
                                                  .share = demand->share,
                                                  .cpu_milli = demand->cpu_milli,
                                                  .memory_mb = demand->memory_mb});
    int32_t idle = steps->idle_gpus[level];
    const struct step_list *list = &steps->for_gangs;
    for (const struct room_step *at = list->items; at < list->items + list->count; at++)
        if (at->room.level >= level && (idle += at->room.gained_gpus) >= demand->gpus)
            return at;
    return NULL;
}

/* Whether the pool's steps show that the demand has no room, now or with the claimant's victims
 * gone, on the nodes of its level and above. */
static bool steps_rule_out(const struct victims *victims, const struct pending_entry *claimant,
                           const struct demand *demand, int type, int level)
{
    const struct room_steps *steps = &victims_pool(victims, claimant->job, type)->steps;
    usec now = sched_now(victims->sched);
    if (steps->epoch != victims->epoch || demand->span_types ||
        pending_key_before(claimant, steps->from, now) ||
        (steps->until && !pending_key_before(claimant, steps->until, now)))
        return false;
    /* A job that moves may leave CPUs and memory on a node of the other type. */
    if (claimant->job->running && demand_needs_hosts(demand) &&
        !sched_holds_within_pool(victims->sched, claimant->job))
        return false;
    if (demand->gpus > 1 &&
        (demand->gpus <= steps->idle_gpus[level] || demand->gpus > steps->largest_gang))
        return false;
    const struct room_step *step = first_step_for(steps, demand, level);
    if (step && pending_key_before(claimant, step->victim, now))
        return false;
    /* A look at the nodes is worth its time only if it can save a tally. */
    return demand_share(demand) > steps->most_room ||
           (demand->share == WHOLE_GPU && demand->gpus > steps->idle_gpus[level]) ||
           (pending_key_before(claimant, steps->for_singles.items->victim, now) &&
            !sched_level_may_hold(victims->sched, demand, type, level));
}

bool victims_may_leave_room(const struct victims *victims, const struct pending_entry *first,
                            type_set *types, const double *least, struct timed_class timed)
{
    struct demand demand = pending_least_demand(first, least);
    for (type_set rest = *types; rest; rest &= rest - 1)
        if (steps_rule_out(victims, first, &demand, lowest_bit(rest),
                           sched_level_of_class(victims->sched, timed, lowest_bit(rest))))
            *types &= ~type_bit(lowest_bit(rest));
        else if (victims_worst_behind(victims, first, lowest_bit(rest)))
            return true;
    return false;
}

bool victims_may_make_room(struct victims *victims, const struct pending_entry *claimant, int type)
{
    const struct job *job = claimant->job;
    if (victims->has_steps && steps_rule_out(victims, claimant, &job->profile->demand, type,
                                             sched_level_of_job(victims->sched, job, type)))
        return false;
    if (!sched_tally_begin(victims->sched, job, type) || tally_victims(victims, claimant, type))
        return true;
    if (victims->in_pass)
        record_steps(victims, claimant, type);
    return false;
}
