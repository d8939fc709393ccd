/* Preemption by QOS or by partition tier, as Slurm's page "Preemption" gives it. Candidates are
 * supposed gone one by one, the least important and smallest first, until the job fits. They are
 * then tried again with the last one first, followed by those on the chosen nodes, which spares
 * most of the others. A requeued job starts from zero, after the requeue delay and a second. */
#include "policy/slurm/nodes.h"
#include "policy/slurm/requests.h"

#include "base/order.h"

struct victim {
    struct slurm_job *job;
    int64_t keys[3]; /* the lowest goes first */
};

static unsigned mode_of(const struct slurm *slurm, const struct slurm_job *job)
{
    unsigned own = slurm->settings->preempt_type == PREEMPT_BY_QOS
                       ? job->qos->rules->preempt_mode
                       : job->partition->rules->preempt_mode;
    return own & ~(unsigned)(PREEMPT_WITHIN | PREEMPT_PRIORITY) ? own
                                                                : slurm->settings->preempt_mode;
}

static bool preempts_within(const struct slurm *slurm, const struct slurm_qos *qos)
{
    return (qos->rules->preempt_mode | slurm->settings->preempt_mode) & PREEMPT_WITHIN;
}

bool slurm_may_preempt_any(const struct slurm *slurm, const struct slurm_entry *entry)
{
    return slurm->settings->preempt_type == PREEMPT_BY_QOS
               ? entry->job->qos->preempts_any || preempts_within(slurm, entry->job->qos)
               : slurm->settings->preempt_type == PREEMPT_BY_PARTITION;
}

/* The mode PRIORITY. Between partitions an equal priority is enough. */
static bool priority_allows(const struct slurm *slurm, const struct slurm_entry *entry,
                            const struct slurm_job *victim)
{
    bool by_qos = slurm->settings->preempt_type == PREEMPT_BY_QOS;
    unsigned own =
        by_qos ? entry->job->qos->rules->preempt_mode : entry->partition->rules->preempt_mode;
    return !((own | slurm->settings->preempt_mode) & PREEMPT_PRIORITY) ||
           entry->priority >= victim->priority + by_qos;
}

static usec exempt_time(const struct slurm *slurm, const struct slurm_job *job)
{
    usec own = job->qos->rules->exempt_time;
    return (own == TIME_NONE ? slurm->settings->preempt_exempt_time : own) % TIME_NEVER;
}

void slurm_await_end_of_exemption(struct slurm *slurm, struct slurm_job *job)
{
    if (exempt_time(slurm, job) && mode_of(slurm, job) & (PREEMPT_CANCEL | PREEMPT_REQUEUE))
        sched_wake_at(slurm->sched, job->job, job->started + exempt_time(slurm, job));
}

bool slurm_can_preempt(const struct slurm *slurm, const struct slurm_entry *entry,
                       const struct slurm_job *victim)
{
    const struct site_settings *settings = slurm->settings;
    const struct slurm_qos *qos = entry->job->qos;
    bool outranks = settings->preempt_type == PREEMPT_BY_PARTITION
                        ? entry->partition->rules->tier > victim->partition->rules->tier
                    : qos == victim->qos
                        ? preempts_within(slurm, qos) && entry->priority > victim->priority
                        : qos->preempts[victim->qos - slurm->qos];
    return outranks && priority_allows(slurm, entry, victim) &&
           mode_of(slurm, victim) & (PREEMPT_CANCEL | PREEMPT_REQUEUE) &&
           slurm->now - victim->started >= exempt_time(slurm, victim) &&
           (!settings->min_exempt_priority || victim->priority < settings->min_exempt_priority);
}

static int64_t count_nodes_in(const struct slurm_job *job, const node_word *nodes)
{
    int64_t count = 0;
    for (size_t i = 0; i < job->selection.count; i++)
        count += node_set_has(nodes, job->selection.parts[i].node);
    return count;
}

void slurm_suppose_preempted(struct slurm *slurm, const struct slurm_entry *entry, int sign)
{
    for (size_t i = 0; i < slurm->running_count; i++)
        if (slurm_can_preempt(slurm, entry, slurm->running[i]))
            slurm_suppose_gone(slurm, slurm->running[i], sign);
}

static int by_keys(const void *left, const void *right)
{
    const struct victim *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return COMPARE(a->keys[i], b->keys[i]);
    return COMPARE(a->job->job->submit_order, b->job->job->submit_order);
}

static size_t list_candidates(struct slurm *slurm, const struct slurm_entry *entry,
                              const node_word *nodes)
{
    size_t count = 0;
    if (!arena_reserve(slurm->arena, slurm->victims, slurm->victim_capacity, slurm->running_count))
        return 0;
    for (size_t i = 0; i < slurm->running_count; i++) {
        struct slurm_job *job = slurm->running[i];
        if (!slurm_can_preempt(slurm, entry, job) || !count_nodes_in(job, nodes))
            continue;
        int64_t rank = slurm->settings->preempt_type == PREEMPT_BY_QOS
                           ? (int64_t)job->qos->rules->priority
                           : job->partition->rules->tier;
        slurm->victims[count++] =
            slurm->settings->youngest_first
                ? (struct victim){job, {!job->in_grace, -job->started}}
                : (struct victim){job, {!job->in_grace, rank, (int64_t)job->selection.count}};
    }
    if (count)
        qsort(slurm->victims, count, sizeof *slurm->victims, by_keys);
    return count;
}

/* How many candidates must go, in their present order; 0 if all are not enough. The job's nodes
 * are then in slurm->chosen and slurm->spare. */
static size_t count_needed(struct slurm *slurm, const struct slurm_entry *entry,
                           const node_word *nodes, size_t count)
{
    size_t gone = 0;
    bool fits = false;
    while (!fits && gone < count) {
        slurm_suppose_gone(slurm, slurm->victims[gone++].job, 1);
        fits = slurm_select(slurm, entry, nodes);
    }
    for (size_t i = 0; i < gone; i++)
        slurm_suppose_gone(slurm, slurm->victims[i].job, -1);
    for (size_t word = 0; word < slurm->words; word++)
        slurm->spare[word] = 0;
    for (size_t i = 0; fits && i < slurm->chosen.count; i++)
        node_set_put(slurm->spare, slurm->chosen.parts[i].node, true);
    return fits ? gone : 0;
}

static void reorder(struct slurm *slurm, size_t needed)
{
    for (size_t i = 0; i < needed; i++) {
        struct victim *victim = &slurm->victims[i];
        victim->keys[0] = i + 1 < needed;
        victim->keys[1] =
            slurm->settings->strict_order ? 0 : -count_nodes_in(victim->job, slurm->spare);
        victim->keys[2] = (int64_t)i;
    }
    qsort(slurm->victims, needed, sizeof *slurm->victims, by_keys);
}

void slurm_stop_victim(struct slurm *slurm, struct slurm_job *victim)
{
    bool requeues = mode_of(slurm, victim) & PREEMPT_REQUEUE && victim->may_requeue;
    slurm_vacate(slurm, victim);
    slurm_leave_components(slurm, victim);
    sched_release(slurm->sched, victim->job);
    if (!requeues) {
        sched_terminate(slurm->sched, victim->job);
        return;
    }
    victim->submitted = slurm->now;
    sched_wake_at(slurm->sched, victim->job,
                  slurm->now + usec_min(slurm->settings->requeue_delay, MAX_SPAN) + SECOND);
}

/* True if the victim is gone at once. */
static bool preempt(struct slurm *slurm, struct slurm_job *victim)
{
    usec grace = slurm->settings->preempt_type == PREEMPT_BY_QOS
                     ? victim->qos->rules->grace_time
                     : victim->partition->rules->grace_time;
    if (!grace) {
        slurm_stop_victim(slurm, victim);
    } else if (!victim->in_grace) {
        usec end = slurm->now + usec_min(grace, MAX_SPAN);
        victim->in_grace = true;
        slurm_set_expected_end(slurm, victim, usec_min(victim->expected_end, end));
        sched_wake_at(slurm->sched, victim->job, end);
    }
    return !grace;
}

/* Leaves the nodes that have a GPU type which the job's limits allow it now. */
static const node_word *within_type_limits(struct slurm *slurm, const struct slurm_entry *entry,
                                           const node_word *nodes)
{
    const struct job *job = entry->job->job;
    type_set all = job->profile->demand.types, allowed = all;
    for (type_set rest = job->quotas && !job->profile->span_with ? all : 0; rest; rest &= rest - 1)
        if (!slurm_within_other_limits(slurm, job, lowest_bit(rest)))
            allowed &= ~type_bit(lowest_bit(rest));
    if (allowed == all)
        return nodes;
    for (uint32_t n = 0; n < slurm->cluster->node_count; n++)
        node_set_put(slurm->within_limits, n,
                     node_set_has(nodes, n) && slurm->nodes[n].types & allowed);
    return slurm->within_limits;
}

static void suppose_victims_ended(const struct slurm *slurm, size_t needed, bool ended)
{
    for (size_t i = 0; i < needed; i++)
        if (count_nodes_in(slurm->victims[i].job, slurm->spare))
            sched_suppose_ended(slurm->sched, slurm->victims[i].job->job, ended);
}

/* Our books show neither the replicas of services nor the power that is left. */
static bool scheduler_would_have_room(const struct slurm *slurm, const struct job *job,
                                      size_t needed)
{
    type_set rest = job->profile->demand.types;
    bool fits;
    if (sched_placer_may_refuse(slurm->sched, job)) /* Slurm's own choice goes past the placer */
        return true;
    suppose_victims_ended(slurm, needed, true);
    do
        fits = sched_fits(slurm->sched, job, rest ? lowest_bit(rest) : NO_TYPE);
    while (!fits && (rest &= rest - 1));
    suppose_victims_ended(slurm, needed, false);
    return fits;
}

bool slurm_run_now(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes)
{
    bool selected = slurm_select(slurm, entry, nodes);
    if (selected && slurm_start(slurm, entry))
        return true;
    if (!slurm_may_preempt_any(slurm, entry))
        return false;
    nodes = within_type_limits(slurm, entry, nodes);
    if (selected && slurm_select(slurm, entry, nodes))
        return false;
    size_t count = list_candidates(slurm, entry, nodes);
    size_t needed = count ? count_needed(slurm, entry, nodes, count) : 0;
    for (int64_t turn = 0;
         needed > 1 && turn <= slurm->settings->reorder_count && turn < (int64_t)count; turn++) {
        reorder(slurm, needed);
        needed = count_needed(slurm, entry, nodes, needed);
    }
    if (!needed || !scheduler_would_have_room(slurm, entry->job->job, needed))
        return false;
    bool all_gone = true;
    for (size_t i = 0; i < needed; i++)
        if (count_nodes_in(slurm->victims[i].job, slurm->spare))
            all_gone &= preempt(slurm, slurm->victims[i].job);
    return all_gone && slurm_start(slurm, entry);
}
