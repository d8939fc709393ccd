/* A job's priority, as Slurm's page "Multifactor Priority Plugin" gives it. It is set when the job
 * is queued, and after that only once in each PriorityCalcPeriod. */
#include "policy/slurm/queue.h"

#include "model/billing.h"
#include "model/fields.h"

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

usec slurm_ages_from(const struct slurm *slurm, const struct slurm_job *job)
{
    return slurm->settings->priority_flags & PRIORITY_ACCRUE_ALWAYS ? job->submitted
                                                                    : job->eligible;
}

double slurm_age(const struct slurm *slurm, const struct slurm_job *job, usec time)
{
    return fmin(1, (double)usec_max(0, time - slurm_ages_from(slurm, job)) /
                       fmax(1, (double)slurm->settings->max_age));
}

int64_t slurm_priority(const struct slurm *slurm, const struct slurm_entry *entry, usec time,
                       double fair_share)
{
    return slurm_whole_priority(entry->fixed_priority +
                                slurm->settings->weight_age * slurm_age(slurm, entry->job, time) +
                                fair_share);
}

void slurm_prioritize(struct slurm *slurm, struct slurm_entry *entry)
{
    const struct slurm_job *job = entry->job;
    if (slurm->settings->priority_type == PRIORITY_BASIC) { /* it falls by one with each job */
        entry->priority = UINT32_MAX - (int64_t)job->job->submit_order - (int64_t)job->nice;
        return;
    }
    entry->fixed_priority = fixed_priority(slurm, entry);
    entry->priority = slurm_priority(slurm, entry, slurm->now,
                                     slurm_fair_share(slurm, job->association.fair_node));
}

void slurm_reprioritize(struct slurm *slurm, struct slurm_entry *entry)
{
    int64_t priority = slurm_priority(slurm, entry, slurm->priority_tick,
                                      slurm_fair_share(slurm, entry->job->association.fair_node));
    if (priority > entry->priority || !(slurm->settings->priority_flags & PRIORITY_INCR_ONLY))
        entry->priority = priority;
}

bool slurm_priorities_change(const struct slurm *slurm)
{
    return slurm->settings->priority_type == PRIORITY_MULTIFACTOR &&
           (slurm->settings->weight_age || slurm->settings->weight_fair_share);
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
    return job->state == SLURM_PENDING && !slurm_is_throttled(job) &&
           (job->rights.name == NO_NAME || !sched_awaits_reservation(slurm->sched, job->job));
}
