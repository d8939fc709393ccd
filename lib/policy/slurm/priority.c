/* The order of the queue, as Slurm's pages "Multifactor Priority Plugin" and "Scheduling
 * Configuration Guide" give it: jobs that can preempt others, jobs in a reservation, the
 * partition's tier, priority, submit time. It is one order over all partitions. A job's priority is
 * set when it is queued, and after that only once in each PriorityCalcPeriod. */
#include "policy/slurm/slurm.h"

#include "base/order.h"
#include "model/billing.h"
#include "model/fields.h"

#include <string.h>

static double normalized(const struct slurm *slurm, double value, double top, unsigned flag)
{
    if (slurm->settings->priority_flags & (flag | PRIORITY_NO_NORMAL_ALL))
        return value;
    return top > 0 ? value / top : 0;
}

static double size_factor(const struct slurm *slurm, const struct slurm_entry *entry,
                          struct tres_amounts asked)
{
    const struct slurm_partition *all = &slurm->partitions[slurm->cluster->partitions.count];
    double of_cpus = all->cpus > 0 ? asked.cpus / all->cpus : asked.gpus / fmax(1, all->gpus);
    double size = (asked.nodes / all->node_count + of_cpus) / 2;
    if (slurm->settings->priority_flags & PRIORITY_SMALL_RELATIVE_TO_TIME)
        size =
            fmax(of_cpus, asked.nodes / all->node_count) / fmax(1, to_seconds(entry->limit) / 60);
    return slurm->settings->favor_small ? 1 - fmin(1, size) : fmin(1, size);
}

static double tres_priority(const struct slurm *slurm, const struct slurm_entry *entry,
                            struct tres_amounts asked)
{
    const struct tres_weights *weights = &slurm->settings->weight_tres;
    const struct slurm_partition *partition = entry->partition;
    const unsigned flag = PRIORITY_NO_NORMAL_TRES;
    int type = asked.gpu_type ? cluster_type(slurm->cluster, asked.gpu_type) : NO_TYPE;
    return weights->cpu * normalized(slurm, asked.cpus, partition->cpus, flag) +
           weights->memory * normalized(slurm, asked.memory_mb, partition->memory_mb, flag) +
           weights->node * normalized(slurm, asked.nodes, partition->node_count, flag) +
           weights->gpu * normalized(slurm, asked.gpus, partition->gpus, flag) +
           type_weight(weights, asked.gpu_type) *
               normalized(slurm, asked.gpus, type == NO_TYPE ? 0 : partition->gpus_by_type[type],
                          flag);
}

static double fixed_priority(const struct slurm *slurm, const struct slurm_entry *entry)
{
    const struct site_settings *settings = slurm->settings;
    const struct slurm_job *job = entry->job;
    const struct jobs *jobs = slurm->workload->jobs;
    const struct job_request *request = &jobs->requests[job->job->spec->request];
    struct tres_amounts asked = {
        fmax(1, (double)request->cpu_milli / MILLI_PER_CPU), (double)request->memory_mb,
        fmax(1, job->demand->nodes), request_gpus(request),
        request->gpu_types == NO_NAME ? NULL
                                      : interned_text(&jobs->type_names, request->gpu_types)};
    return settings->weight_job_size * size_factor(slurm, entry, asked) +
           settings->weight_partition * normalized(slurm, entry->partition->rules->priority,
                                                   slurm->top_partition, PRIORITY_NO_NORMAL_PART) +
           settings->weight_qos * normalized(slurm, job->qos->rules->priority, slurm->top_qos,
                                             PRIORITY_NO_NORMAL_QOS) +
           settings->weight_assoc * normalized(slurm, job->association.priority,
                                               slurm->top_association, PRIORITY_NO_NORMAL_ASSOC) +
           (settings->weight_tres.given ? tres_priority(slurm, entry, asked) : 0) - job->nice;
}

static int64_t priority_at(struct slurm *slurm, const struct slurm_entry *entry, usec time)
{
    const struct site_settings *settings = slurm->settings;
    const struct slurm_job *job = entry->job;
    if (settings->priority_type == PRIORITY_BASIC) /* it falls by one with each job */
        return UINT32_MAX - (int64_t)job->job->submit_order - (int64_t)job->nice;
    usec since = settings->priority_flags & PRIORITY_ACCRUE_ALWAYS ? job->submitted : job->eligible;
    double age = fmin(1, (double)usec_max(0, time - since) / fmax(1, (double)settings->max_age));
    double sum = entry->fixed_priority + settings->weight_age * age +
                 settings->weight_fair_share * slurm_fair_share(slurm, job);
    return (int64_t)fmin(UINT32_MAX, fmax(1, sum));
}

static int by_rank(const void *left, const void *right)
{
    const struct slurm_entry *a = left, *b = right;
    int order = COMPARE(b->job->rights.name != NO_NAME, a->job->rights.name != NO_NAME);
    order = order ? order : COMPARE(b->partition->rules->tier, a->partition->rules->tier);
    order = order ? order : COMPARE(b->priority, a->priority);
    order = order ? order : COMPARE(a->job->submitted, b->job->submitted);
    order = order ? order : COMPARE(a->job->job->submit_order, b->job->job->submit_order);
    return order ? order : COMPARE(a->partition, b->partition);
}

/* Preemption between QOS is no total order, so it only moves an entry past its neighbours. */
static size_t ahead_of_victims(const struct slurm *slurm, const struct slurm_entry *entry,
                               size_t at)
{
    const struct slurm_qos *qos = entry->job->qos;
    while (slurm->settings->preempt_type == PREEMPT_BY_QOS && at &&
           qos->preempts[slurm->queue[at - 1].job->qos - slurm->qos])
        at--;
    return at;
}

static void insert(struct slurm *slurm, struct slurm_entry entry, size_t at, size_t end)
{
    memmove(&slurm->queue[at + 1], &slurm->queue[at], (end - at) * sizeof entry);
    slurm->queue[at] = entry;
}

void slurm_enqueue(struct slurm *slurm, struct slurm_entry entry)
{
    if (!arena_reserve(slurm->arena, slurm->queue, slurm->queue_capacity, slurm->queue_count + 1))
        return;
    if (slurm->settings->priority_type == PRIORITY_MULTIFACTOR)
        entry.fixed_priority = fixed_priority(slurm, &entry);
    entry.priority = priority_at(slurm, &entry, slurm->now);
    size_t low = 0;
    for (size_t high = slurm->queue_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_rank(&slurm->queue[middle], &entry) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    insert(slurm, entry, ahead_of_victims(slurm, &entry, low), slurm->queue_count++);
    entry.job->state = SLURM_PENDING;
}

void slurm_compact_queue(struct slurm *slurm)
{
    if (!slurm->queue_has_started_jobs)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < slurm->queue_count; i++)
        if (slurm->queue[i].job->state == SLURM_PENDING)
            slurm->queue[kept++] = slurm->queue[i];
    slurm->queue_count = kept;
    slurm->queue_has_started_jobs = false;
}

void slurm_update_queue(struct slurm *slurm)
{
    usec tick = slurm_tick(slurm);
    slurm_compact_queue(slurm);
    if (tick == slurm->priority_tick)
        return;
    slurm->priority_tick = tick;
    if (slurm->settings->priority_type == PRIORITY_BASIC || !slurm->queue_count)
        return;
    for (struct slurm_entry *entry = slurm->queue; entry < slurm->queue + slurm->queue_count;
         entry++) {
        int64_t priority = priority_at(slurm, entry, tick);
        if (priority > entry->priority || !(slurm->settings->priority_flags & PRIORITY_INCR_ONLY))
            entry->priority = priority;
    }
    qsort(slurm->queue, slurm->queue_count, sizeof *slurm->queue, by_rank);
    for (size_t i = 1; slurm->settings->preempt_type == PREEMPT_BY_QOS && i < slurm->queue_count;
         i++)
        insert(slurm, slurm->queue[i], ahead_of_victims(slurm, &slurm->queue[i], i), i);
}

bool slurm_may_reserve(const struct slurm *slurm, const struct slurm_entry *entry)
{
    const struct site_qos *qos = entry->job->qos->rules;
    return entry->priority >= (qos->min_prio_reserve ? qos->min_prio_reserve
                                                     : slurm->settings->bf_min_prio_reserve) &&
           slurm->now - entry->job->eligible >= slurm->settings->bf_min_age_reserve;
}

bool slurm_is_runnable(const struct slurm *slurm, const struct slurm_job *job)
{
    return job->state == SLURM_PENDING &&
           (!job->array || !job->array->most || job->array->running < job->array->most) &&
           (job->rights.name == NO_NAME || !sched_awaits_reservation(slurm->sched, job->job));
}
