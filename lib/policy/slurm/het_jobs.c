/* Heterogeneous jobs. Their waiting components form a ring, and start together or not at all. */
#include "policy/slurm/nodes.h"
#include "policy/slurm/queue.h"
#include "policy/slurm/requests.h"

#include <string.h>

/* The job's number in slurm.het_jobs, or NO_NAME. */
static uint32_t het_job_of(struct slurm *slurm, const struct job_spec *spec)
{
    const char *name = slurm_spec_cell(slurm, spec, COLUMN_HET_JOB);
    return intern_find(&slurm->het_jobs, name, strlen(name));
}

bool slurm_join_components(struct slurm *slurm, struct slurm_job *job)
{
    const char *name = slurm_cell(slurm, job, COLUMN_HET_JOB);
    if (!*name)
        return true;
    uint32_t id = intern(&slurm->het_jobs, name, strlen(name));
    if (id == NO_NAME ||
        !arena_reserve(slurm->arena, slurm->het_members, slurm->het_capacity, id + 1))
        return fail_memory(slurm->diag);
    struct slurm_job *other = slurm->het_members[id];
    job->next_component = other ? other->next_component : job;
    if (other)
        other->next_component = job;
    slurm->het_members[id] = job;
    return true;
}

void slurm_leave_components(struct slurm *slurm, struct slurm_job *job)
{
    if (!job->next_component)
        return;
    struct slurm_job *before = job;
    while (before->next_component != job)
        before = before->next_component;
    before->next_component = job->next_component;
    job->next_component = NULL;
    uint32_t id = het_job_of(slurm, job->job->spec);
    if (id != NO_NAME)
        slurm->het_members[id] = before == job ? NULL : before;
}

/* Whether the job alone is too large for the cluster or for its limits. */
static bool is_refused(struct slurm *slurm, const struct job_spec *spec)
{
    const struct job_profile *profile = workload_profile(slurm->workload, spec);
    const struct quota_class *quotas;
    if (profile->reject_reason != REJECT_NONE)
        return true;
    if (!quota_tree_classify(slurm->quotas, spec, &quotas))
        return false;
    type_set rest = profile->demand.types;
    while (!sched_limits_allow_alone(slurm->sched, quotas, spec, profile,
                                     rest ? lowest_bit(rest) : NO_TYPE))
        if (!(rest &= rest - 1))
            return true;
    return false;
}

/* Such a component never arrives, but was submitted next to the others. */
static bool lacks_component(struct slurm *slurm, const struct slurm_job *job)
{
    const struct workload *workload = slurm->workload;
    uint32_t id = het_job_of(slurm, job->job->spec);
    for (int step = -1; step <= 1; step += 2) {
        int64_t order = (int64_t)job->job->submit_order + step;
        if (order < 0 || order >= (int64_t)workload->jobs->count)
            continue;
        const struct job_spec *spec = &workload->jobs->specs[workload->by_submit[order]];
        if (spec->submit_time == job->job->spec->submit_time && het_job_of(slurm, spec) == id &&
            is_refused(slurm, spec))
            return true;
    }
    return false;
}

static bool is_counted_in(const struct slurm_job *job, const struct quota_account *account)
{
    const struct quota_class *quotas = job->job->quotas;
    for (size_t i = 0; quotas && i < quotas->count; i++)
        if (quotas->accounts[i] == account)
            return !account->typed ||
                   (job->demand->gpus && !(slurm_all_types(job) & ~account->types));
    return false;
}

/* Components may share a node, so a limit on nodes is held only against their GPUs. */
static bool exceed_account(const struct slurm *slurm, const struct slurm_job *first,
                           const struct quota_account *account)
{
    int64_t sums[LIMITED_COUNT] = {0};
    const struct slurm_job *job = first;
    do {
        struct quota_usage usage = quota_usage_of(slurm->workload, job->job->profile, NO_TYPE);
        for (int i = 0; i < LIMITED_COUNT && is_counted_in(job, account); i++)
            if ((sums[i] += usage.of[i]) > account->most[i])
                return true;
    } while ((job = job->next_component) != first);
    return account->parts_on_node &&
           (double)sums[LIMITED_GPUS] > (double)account->most[LIMITED_NODES] * WHOLE_GPU *
                                            cluster_largest_node(slurm->cluster, UINT64_MAX);
}

/* Whether the components together are above one of this one's limits. */
static bool exceed_limits(const struct slurm *slurm, const struct slurm_job *job)
{
    const struct quota_class *quotas = job->job->quotas;
    for (size_t i = 0; quotas && i < quotas->enforced_count; i++)
        if (exceed_account(slurm, job, quotas->accounts[i]))
            return true;
    return false;
}

/* Whether our books have room for one component after another, as backfill would choose nodes. */
static bool fit_in_turn(struct slurm *slurm, struct slurm_job *first)
{
    struct slurm_job *job = first;
    bool fits;
    do {
        const struct slurm_entry *entry = slurm_best_entry(slurm, job);
        slurm_allowed_nodes(slurm, entry, slurm->spare);
        if (!(fits = slurm_select(slurm, entry, slurm->spare) && slurm_keep_chosen(slurm, entry)))
            break;
        slurm_suppose_gone(slurm, job, -1);
    } while ((job = job->next_component) != first);
    for (job = first; job->selection.count; job = job->next_component) {
        slurm_suppose_gone(slurm, job, 1);
        slurm_drop_selection(job);
    }
    return fits;
}

/* Backfill tries each component as the first. */
static bool fit_idle_cluster(struct slurm *slurm, struct slurm_job *first)
{
    struct slurm_job *job = first;
    bool fits;
    for (size_t i = 0; i < slurm->running_count; i++)
        slurm_suppose_gone(slurm, slurm->running[i], 1);
    do
        fits = fit_in_turn(slurm, job);
    while (!fits && (job = job->next_component) != first);
    for (size_t i = 0; i < slurm->running_count; i++)
        slurm_suppose_gone(slurm, slurm->running[i], -1);
    return fits;
}

bool slurm_components_can_run(struct slurm *slurm, struct slurm_job *first)
{
    struct slurm_job *job = first;
    bool all_wait = true;
    do {
        if (job->is_unfit || lacks_component(slurm, job) || exceed_limits(slurm, job))
            return false;
        all_wait &= job->state == SLURM_PENDING;
    } while ((job = job->next_component) != first);
    return !all_wait || fit_idle_cluster(slurm, first);
}
