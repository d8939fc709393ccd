/* The decision of a preempting queue. It gives the result of taking all jobs in order, because the
 * room at a job's place in that order is what is idle plus what the running jobs behind it hold. */
#include "policy/common/queue.h"

static struct queue_entry *victim_for(const struct queue *queue, struct job *job, int type)
{
    const struct queue_entry *entry = queue_entry_of(job);
    struct victim_entry *worst =
        victims_worst_behind(&queue->victims, &entry->victim.pending, type);
    return worst ? container_of(worst, struct queue_entry, victim) : NULL;
}

/* A job has left its GPUs. Within its pool, the jobs that were ruled out had counted on that, since
 * they are ahead of it. But CPUs, memory, power or room under a limit may be what a job of another
 * partition or type was refused earlier in this pass. */
static void offer_freed(struct queue *queue, struct job *job)
{
    if (sched_counts_suffice(queue->sched) && !job->quotas) {
        if (job->type != NO_TYPE && sched_idle_gpus(queue->sched, job->type))
            pending_note_gain(&queue->pending, job->type);
        pending_rewind(&queue->pending);
        return;
    }
    if (queue->victims.has_steps)
        victims_freed(&queue->victims, &queue_entry_of(job)->victim.pending);
    if (sched_holds_within_pool(queue->sched, job))
        pending_rewind(&queue->pending);
    else
        pending_restart(&queue->pending);
}

/* Turns a running job that was released into a waiting one, at the key that it has now. */
static void evict(struct queue *queue, struct job *job)
{
    struct queue_key key = queue_key_of(job);
    key.value = pending_value_at(&queue_entry_of(job)->victim.pending, sched_now(queue->sched));
    queue_set(queue, job, key);
    queue_mark(queue, job);
    offer_freed(queue, job);
}

/* Gives the stacked jobs their GPUs back, best first, and evicts those for which it fails. */
static void unstack(struct queue *queue, struct queue_entry *stack, bool try_back)
{
    for (struct queue_entry *entry = stack; entry; entry = entry->stacked) {
        struct job *job = job_of_state(entry);
        if (sched_staged(job) || (try_back && sched_assign_back(queue->sched, job)))
            queue->pending.failed |= !victims_add(&queue->victims, &entry->victim);
        else
            evict(queue, job);
    }
}

/* Whether the claimant may preempt the jobs of other partitions. */
static bool crosses(const struct queue *queue, const struct pending_entry *claimant)
{
    const struct demand *demand = &claimant->job->profile->demand;
    return queue->rules.first_tier_crosses && !claimant->key.tier && demand->gpus &&
           !sched_may_span(claimant->job) && !sched_counts_suffice(queue->sched);
}

/* Lists the jobs behind the claimant that have GPUs of the type in its partition. */
static void list_in_the_way(struct queue *queue, const struct pending_entry *claimant, int type)
{
    struct sched *sched = queue->sched;
    queue->in_the_way_count = 0;
    for (struct job *job = NULL; (job = sched_next_running(sched, job));) {
        const struct victim_entry *victim = &queue_entry_of(job)->victim;
        if (!victim->group || !sched_staged_on(job, type) ||
            !pending_key_before(claimant, &victim->pending, sched_now(sched)) ||
            !sched_share_within(sched, job, claimant->job->profile->demand.partition))
            continue;
        if (array_reserve(queue->in_the_way, queue->in_the_way_capacity,
                          queue->in_the_way_count + 1))
            queue->in_the_way[queue->in_the_way_count++] = job;
        else
            queue->pending.failed = true;
    }
    queue_sort(queue->in_the_way, queue->in_the_way_count);
}

/* A job that spans types may need room on the others too, once its own type has no victim left. */
static struct queue_entry *next_victim(struct queue *queue, struct job *job, int type)
{
    if (crosses(queue, &queue_entry_of(job)->victim.pending))
        return queue->in_the_way_count
                   ? queue_entry_of(queue->in_the_way[--queue->in_the_way_count])
                   : NULL;
    struct queue_entry *victim = victim_for(queue, job, type);
    for (type_set rest = profile_span_with(job->profile, type); !victim && rest; rest &= rest - 1)
        victim = victim_for(queue, job, lowest_bit(rest));
    return victim;
}

/* What is free on the type and on those that the job may span with it. Partly used GPUs count,
 * since the jobs on them may be victims. */
static int64_t free_share_on(const struct sched *sched, const struct job *job, int type)
{
    uint32_t partition = job->profile->demand.partition;
    int64_t share = sched_free_share(sched, partition, type);
    for (type_set rest = profile_span_with(job->profile, type); rest; rest &= rest - 1)
        share += sched_free_share(sched, partition, lowest_bit(rest));
    return share;
}

/* Assigns the job by releasing running ones behind it, from the worst, or changes nothing. */
static bool make_room(struct queue *queue, struct job *job, int type)
{
    struct sched *sched = queue->sched;
    if (job->quotas && sched_refusing_account(sched, job, type))
        return false;
    const struct pending_entry *claimant = &queue_entry_of(job)->victim.pending;
    if (crosses(queue, claimant))
        list_in_the_way(queue, claimant, type);
    else if (!sched_counts_suffice(sched) &&
             (!next_victim(queue, job, type) ||
              !victims_may_make_room(&queue->victims, claimant, type)))
        return false;
    bool tallied = !sched_counts_suffice(sched) && sched_tally_begin(sched, job, type);
    int64_t room = type == NO_TYPE ? 0 : free_share_on(sched, job, type);
    struct queue_entry *stack = NULL, *released = NULL;
    bool assigned = false;
    for (struct queue_entry *entry; !assigned && (entry = next_victim(queue, job, type));) {
        victims_remove(&queue->victims, &entry->victim);
        entry->stacked = stack;
        stack = entry;
        room += sched_share_within(sched, job_of_state(entry), NO_NAME);
        if (tallied ? !sched_tally_add(sched, job_of_state(entry))
                    : room < demand_share(&job->profile->demand))
            continue;
        for (; entry != released; entry = entry->stacked)
            if (!tallied || sched_tally_needs(sched, job_of_state(entry)))
                sched_release(sched, job_of_state(entry));
        /* If the placer refuses what the tally found, the next try releases them all. */
        released = tallied ? NULL : stack;
        tallied = false;
        assigned = sched_assign(sched, job, type);
    }
    /* Where nodes matter, many of the released were not in the way. Where counts suffice, they
     * must take their turns with the waiting jobs between them. */
    unstack(queue, stack, !assigned || !sched_counts_suffice(sched));
    return assigned;
}

/* Drops the types that lack the demand's CPUs or memory, or a node that advance reservations leave
 * to the class. A placer is slow to find that out. */
static type_set types_with_hosts(const struct sched *sched, const struct demand *demand,
                                 type_set types, struct timed_class timed)
{
    if (sched_counts_suffice(sched) || !(demand_needs_hosts(demand) || timed.id))
        return types;
    for (type_set rest = types; rest; rest &= rest - 1)
        if (!sched_may_hold(sched, demand, lowest_bit(rest), timed))
            types &= ~type_bit(lowest_bit(rest));
    return types;
}

static bool take_one_of(struct queue *queue, struct job *job, type_set types)
{
    if (sched_assign_any(
            queue->sched, job,
            types_with_hosts(queue->sched, &job->profile->demand, types, (struct timed_class){0})))
        return true;
    for (; queue->rules.preempt && types; types &= types - 1)
        if (make_room(queue, job, lowest_bit(types)))
            return true;
    return false;
}

/* A job that ran until now prefers its own type to an equally fast one, and without `move` to any.
 */
static bool take_fastest(struct queue *queue, struct job *job, type_set wanted)
{
    const struct job_profile *profile = job->profile;
    if (!profile->demand.gpus)
        return sched_assign(queue->sched, job, NO_TYPE) ||
               (queue->rules.preempt && make_room(queue, job, NO_TYPE));
    type_set own = job->running ? type_bit(job->type) & wanted : 0;
    if (own && !queue->rules.move && take_one_of(queue, job, own))
        return true;
    for (int next = 0; next < profile->type_count;) {
        type_set tier = next_speed_tier(profile, &next) & wanted;
        if ((tier & own && take_one_of(queue, job, own)) || take_one_of(queue, job, tier & ~own))
            return true;
    }
    return false;
}

bool queue_take(struct queue *queue, struct job *job, struct queue_key key, type_set types)
{
    queue_give_key(job, key, sched_now(queue->sched));
    return take_fastest(queue, job, types);
}

static bool move_up(struct queue *queue, struct job *job, type_set faster)
{
    sched_release(queue->sched, job);
    if (take_fastest(queue, job, faster)) {
        offer_freed(queue, job);
        return true;
    }
    if (!sched_assign_back(queue->sched, job))
        evict(queue, job);
    return false;
}

static bool has_victims(const struct queue *queue, const struct pending_entry *claimant,
                        type_set types)
{
    const struct demand *demand = &claimant->job->profile->demand;
    if (!queue->rules.preempt)
        return false;
    for (types |= demand->span_types; types; types &= types - 1)
        if (victims_worst_behind(&queue->victims, claimant, lowest_bit(types)))
            return true;
    return !demand->gpus && victims_worst_behind(&queue->victims, claimant, NO_TYPE);
}

/* `claimant` has the key with which the first job would preempt. */
static __attribute__((noinline)) bool has_a_chance_on_nodes(const struct queue *queue,
                                                            const struct pending_entry *first,
                                                            const struct pending_entry *claimant,
                                                            type_set types, const double *least)
{
    const struct job *job = first->job;
    /* A job that is on several types may hold some of the GPUs that it would move to. */
    if ((job->profile->demand.span_types && sched_staged_on_several_types(job)) ||
        crosses(queue, claimant))
        return true;
    struct timed_class timed = pending_timed_class(first, least);
    bool has_steps = queue->victims.has_steps && types && !job->profile->demand.span_types;
    if (has_steps ? victims_may_leave_room(&queue->victims, claimant, &types, least, timed)
                  : has_victims(queue, claimant, types))
        return pending_has_unreserved_node(queue->sched, first, types, least);
    if (!sched_staged(job))
        return pending_may_fit(queue->sched, first, types, least);
    /* A job that would move may bring CPUs and memory of its own. */
    types = pending_types_with_room(queue->sched, first, types);
    if (!types || !sched_holds_within_pool(queue->sched, job))
        return types;
    struct demand demand = pending_least_demand(first, least);
    return types_with_hosts(queue->sched, &demand, types, timed);
}

bool queue_key_has_a_chance(const struct queue *queue, const struct pending_entry *first,
                            struct queue_key key, type_set types, const double *least)
{
    struct pending_entry claimant = {{key.tier, key.value, key.order, 0},
                                     .job = first->job,
                                     .submit_order = first->submit_order};
    return has_a_chance_on_nodes(queue, first, &claimant, types, least);
}

/* A quick test that most subqueues fail when the cluster is full. */
static bool has_a_chance(void *context, const struct pending_entry *first, type_set types,
                         const double *least)
{
    const struct queue *queue = context;
    if (!sched_counts_suffice(queue->sched) || !types || !queue->rules.preempt)
        return has_a_chance_on_nodes(queue, first, first, types, least);
    /* Where counts suffice, jobs take whole GPUs and name no partition. */
    struct victim_pool *pools = victims_pools(&queue->victims, NO_NAME);
    int64_t share = (int64_t)least[RESOURCE_GPUS];
    for (; types; types &= types - 1)
        if (sched_free_share(queue->sched, NO_NAME, lowest_bit(types)) >= share ||
            victims_last_behind(&queue->victims, &pools[lowest_bit(types)], first))
            return true;
    return false;
}

static void serve(struct queue *queue, struct pending_entry *entry)
{
    struct job *job = entry->job;
    type_set types = queue_entry_of(job)->types;
    types = types ? types : job->profile->demand.types;
    bool moves = sched_staged(job);
    if (moves ? move_up(queue, job, types & faster_types(job)) : take_fastest(queue, job, types)) {
        queue_remove(queue, job);
        if (queue->rules.preempt)
            queue_mark(queue, job);
    } else if (moves == sched_staged(job)) {
        if (moves)
            pending_refile_mover(&queue->pending, entry);
        pending_rule_out(&queue->pending, entry);
    }
}

bool queue_schedule_pass(struct queue *queue)
{
    if (!queue->pending.count)
        return pending_check(&queue->pending);
    victims_begin_pass(&queue->victims);
    pending_await_gains(&queue->pending,
                        queue->rules.steady_keys && sched_only_counts_matter(queue->sched));
    pending_begin_pass(&queue->pending, has_a_chance, queue);
    for (struct pending_entry *entry; (entry = pending_next(&queue->pending));)
        serve(queue, entry);
    victims_end_pass(&queue->victims);
    return pending_check(&queue->pending);
}
