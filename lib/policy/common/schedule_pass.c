/* The decision of a queue. It gives the result of walking all jobs in order, because the room at
 * a job's place in that pass is what is idle plus what the running jobs behind it hold. */
#include "policy/common/queue_parts.h"

static struct queue_entry *victim_for(const struct queue *queue, const struct queue_entry *entry,
                                      int type)
{
    uint32_t partition = job_of_state(entry)->profile->demand.partition;
    struct queue_entry *worst = pool_worst(queue, pool_of(queue, partition, type));
    return worst && goes_before(entry, worst, queue->now) ? worst : NULL;
}

/* Gives the stacked jobs their GPUs back, best first, and evicts those for which it fails. */
static void unstack(struct queue *queue, struct queue_entry *stack, bool try_back)
{
    for (struct queue_entry *victim = stack; victim; victim = victim->stacked) {
        struct job *job = job_of_state(victim);
        if (sched_staged(job) || (try_back && sched_assign_back(queue->sched, job)))
            join_victims(queue, victim);
        else
            queue_evict(queue, victim);
    }
}

/* Assigns the job by releasing running ones behind it, from the worst, or changes nothing. */
static bool make_room(struct queue *queue, struct queue_entry *entry, int type)
{
    struct job *job = job_of_state(entry);
    struct sched *sched = queue->sched;
    int64_t room =
        type == NO_TYPE ? 0 : sched_free_share(sched, job->profile->demand.partition, type);
    struct queue_entry *stack = NULL, *released = NULL;
    bool assigned = false;
    for (struct queue_entry *victim; !assigned && (victim = victim_for(queue, entry, type));) {
        leave_victims(queue, victim);
        victim->stacked = stack;
        stack = victim;
        room += sched_share_within(sched, job_of_state(victim), NO_NAME);
        if (room < demand_share(&job->profile->demand))
            continue;
        for (; victim != released; victim = victim->stacked)
            sched_release(sched, job_of_state(victim));
        released = stack;
        assigned = sched_assign(sched, job, type);
    }
    /* Where nodes matter, many of the released were not in the way. Where counts suffice, they
     * must take their turns with the waiting jobs between them. */
    unstack(queue, stack, !assigned || !sched_counts_suffice(sched));
    return assigned;
}

static bool take_one_of(struct queue *queue, struct queue_entry *entry, type_set types)
{
    if (sched_assign_any(queue->sched, job_of_state(entry), types))
        return true;
    for (; queue->rules.preempt && types; types &= types - 1)
        if (make_room(queue, entry, __builtin_ctzll(types)))
            return true;
    return false;
}

/* A job that ran until now prefers its own type to an equally fast one, and without `move` to any.
 */
static bool take_fastest(struct queue *queue, struct queue_entry *entry, type_set wanted)
{
    struct job *job = job_of_state(entry);
    const struct job_profile *profile = job->profile;
    if (!profile->demand.gpus)
        return sched_assign(queue->sched, job, NO_TYPE) ||
               (queue->rules.preempt && make_room(queue, entry, NO_TYPE));
    type_set own = job->running ? type_bit(job->type) & wanted : 0;
    if (own && !queue->rules.move && take_one_of(queue, entry, own))
        return true;
    for (int next = 0; next < profile->type_count;) {
        type_set tier = next_speed_tier(profile, &next) & wanted;
        if ((tier & own && take_one_of(queue, entry, own)) ||
            take_one_of(queue, entry, tier & ~own))
            return true;
    }
    return false;
}

bool queue_take(struct queue *queue, struct job *job, struct queue_key key, type_set types)
{
    struct queue_entry *entry = queue_entry_of(job);
    entry->key = key;
    entry->keyed_at = queue->now = sched_now(queue->sched);
    return take_fastest(queue, entry, types);
}

static bool move_up(struct queue *queue, struct queue_entry *entry, type_set faster)
{
    struct job *job = job_of_state(entry);
    sched_release(queue->sched, job);
    if (take_fastest(queue, entry, faster))
        return true;
    if (!sched_assign_back(queue->sched, job))
        queue_evict(queue, entry);
    return false;
}

/* False if the subqueue's head does not fit. */
static bool serve(struct queue *queue, struct subqueue *subqueue)
{
    struct queue_entry *entry = subqueue_head(subqueue);
    struct job *job = job_of_state(entry);
    type_set faster = subqueue->faster;
    if (faster ? !move_up(queue, entry, faster) : !take_fastest(queue, entry, types_of(entry)))
        return false;
    /* Taking a head from a subqueue that is out of the pass's heap disturbs nothing, but a move
     * leaves room for subqueues that had none. */
    bool disturbed = queue->disturbed || faster;
    queue_remove(queue, job);
    queue->disturbed = disturbed;
    if (queue->rules.preempt)
        queue_mark(queue, job);
    if (!faster && queue->rules.started)
        queue->rules.started(queue->rules.context, job);
    return true;
}

/* A quick test that most subqueues fail when the cluster is full. */
static bool has_a_chance(const struct queue *queue, const struct subqueue *subqueue)
{
    const struct queue_entry *entry = subqueue_head(subqueue);
    const struct job *job = job_of_state(entry);
    const struct demand *demand = &job->profile->demand;
    int64_t least = demand->share < WHOLE_GPU ? 1 : demand_share(demand);
    for (type_set rest = subqueue->faster ? subqueue->faster : types_of(entry); rest;
         rest &= rest - 1) {
        int type = __builtin_ctzll(rest);
        if (sched_free_share(queue->sched, demand->partition, type) >= least ||
            (queue->rules.preempt && victim_for(queue, entry, type)))
            return true;
    }
    return !demand->gpus;
}

static bool best_head_first(const struct heap_node *a, const struct heap_node *b, const void *now)
{
    return goes_before(subqueue_head(container_of(a, struct subqueue, in_pass)),
                       subqueue_head(container_of(b, struct subqueue, in_pass)),
                       *(const usec *)now);
}

static struct heap_node *subqueues_with_a_chance(struct queue *queue)
{
    struct heap_node *subqueues = NULL;
    list_for_each (link, &queue->active_subqueues) {
        struct subqueue *subqueue = container_of(link, struct subqueue, active);
        if (subqueue->passed_in != queue->pass && has_a_chance(queue, subqueue))
            heap_insert(&subqueues, &subqueue->in_pass, best_head_first, &queue->now);
    }
    queue->disturbed = false;
    return subqueues;
}

bool queue_schedule_pass(struct queue *queue)
{
    queue->now = sched_now(queue->sched);
    queue->pass++;
    struct heap_node *subqueues = subqueues_with_a_chance(queue);
    while (subqueues && !queue->failed) {
        struct subqueue *subqueue = container_of(subqueues, struct subqueue, in_pass);
        heap_remove(&subqueues, subqueues, best_head_first, &queue->now);
        if (!serve(queue, subqueue))
            subqueue->passed_in = queue->pass;
        if (queue->disturbed)
            subqueues = subqueues_with_a_chance(queue);
        else if (subqueue->jobs && subqueue->passed_in != queue->pass)
            heap_insert(&subqueues, &subqueue->in_pass, best_head_first, &queue->now);
    }
    return !queue->failed || fail_memory(queue->diag);
}
