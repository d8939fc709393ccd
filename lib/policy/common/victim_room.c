/* Tells whether preempting could make room for a job. A job that finds none has tallied all the
 * jobs behind it. Later jobs of the pass have only some of those victims, so what each victim adds
 * is kept for them. */
#include "policy/common/victims.h"

#include <stdlib.h>

/* Adds the group's jobs that are behind the claimant to the tally and to victims->tallied, until
 * the tally shows room. They are the top of its heap. */
static bool tally_group(struct victims *victims, const struct victim_group *group,
                        const struct pending_entry *claimant)
{
    usec now = sched_now(victims->sched);
    for (const struct heap_node *node = group->jobs; node;) {
        const struct pending_entry *victim =
            &container_of(node, struct victim_entry, in_group)->pending;
        bool behind = pending_key_before(claimant, victim, now);
        if (behind) {
            if (sched_tally_add(victims->sched, victim->job) ||
                !arena_reserve(victims->arena, victims->tallied, victims->tallied_capacity,
                               victims->tallied_count + 1))
                return true;
            victims->tallied[victims->tallied_count++] = victim;
        }
        node = heap_walk(group->jobs, node, behind);
    }
    return false;
}

static int worst_first(const void *a, const void *b, void *now)
{
    return pending_key_before(*(const struct pending_entry *const *)b,
                              *(const struct pending_entry *const *)a, *(const usec *)now)
               ? -1
               : 1;
}

static bool node_holds(const struct tally_room *room, int32_t share, int64_t cpu_milli,
                       int64_t memory_mb)
{
    return (room->share >= share) & (room->cpu_milli >= cpu_milli) & (room->memory_mb >= memory_mb);
}

/* Whether a step offers nothing that the earlier ones do not. */
static bool adds_nothing(const struct room_steps *steps, const struct tally_room *room)
{
    if (!steps->count || room->idle_gpus > steps->items[steps->count - 1].room.idle_gpus)
        return false;
    for (size_t i = steps->count; i--;)
        if (node_holds(&steps->items[i].room, room->share, room->cpu_milli, room->memory_mb))
            return true;
    return false;
}

/* After a claimant has failed, tallies its victims once more, this time from the worst. */
static void record_steps(struct victims *victims, const struct pending_entry *claimant, int type)
{
    struct room_steps *steps = &victims_pool(victims, claimant->job, type)->steps;
    usec now = sched_now(victims->sched);
    if (!victims->tallied_count ||
        !arena_reserve(victims->arena, steps->items, steps->capacity, victims->tallied_count) ||
        !sched_tally_begin(victims->sched, claimant->job, type))
        return;
    qsort_r(victims->tallied, victims->tallied_count, sizeof(struct pending_entry *), worst_first,
            &now);
    victims->epoch += !victims->has_steps;
    victims->has_steps = true;
    steps->count = 0;
    steps->from = claimant;
    steps->until = NULL;
    steps->epoch = victims->epoch;
    steps->most_room = sched_most_room(victims->sched, type);
    for (size_t i = 0; i < victims->tallied_count; i++) {
        const struct pending_entry *victim = victims->tallied[i];
        sched_tally_add(victims->sched, victim->job);
        struct tally_room room = sched_tally_room(victims->sched, victim->job);
        if (!adds_nothing(steps, &room))
            steps->items[steps->count++] = (struct room_step){victim, room};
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
    for (const struct room_step *at = steps->items; at < steps->items + steps->count; at++)
        if (demand->gpus > 1
                ? at->room.idle_gpus >= demand->gpus
                : node_holds(&at->room, demand->share, demand->cpu_milli, demand->memory_mb))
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
           (pending_key_before(claimant, steps->items->victim, now) &&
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
    victims->tallied_count = 0;
    if (!sched_tally_begin(victims->sched, job, type) ||
        tally_group(victims, &pool->steady, claimant))
        return true;
    list_for_each (link, &pool->drifting)
        if (tally_group(victims, container_of(link, struct victim_group, link), claimant))
            return true;
    if (victims->in_pass)
        record_steps(victims, claimant, type);
    return false;
}
