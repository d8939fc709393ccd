/* How limits on nodes bear on Slurm's choices. It checks them only after it has chosen nodes. */
#include "policy/slurm/nodes.h"

bool slurm_is_new_node(const struct quota_class *quotas, uint32_t node)
{
    for (size_t i = 0; i < quotas->enforced_count; i++)
        if (quotas->accounts[i]->parts_on_node && quotas->accounts[i]->parts_on_node[node])
            return false;
    return true;
}

bool slurm_may_add_nodes(const struct slurm_job *job)
{
    const struct quota_class *quotas = job->job->quotas;
    for (size_t i = 0; quota_counts_nodes(quotas) && i < quotas->enforced_count; i++)
        if (quota_spare_nodes(quotas->accounts[i]) < (job->demand->nodes ? job->demand->nodes : 1))
            return false;
    return true;
}

bool slurm_within_other_limits(const struct slurm *slurm, const struct job *job, int type)
{
    return !quota_refusal(job->quotas, quota_usage_of(slurm->workload, job->profile, type),
                          job->spec->estimate, false);
}

bool slurm_may_preempt_within_limits(const struct slurm *slurm, const struct slurm_entry *entry)
{
    const struct job *job = entry->job->job;
    return quota_counts_nodes(job->quotas) && slurm_may_preempt_any(slurm, entry) &&
           slurm_within_other_limits(slurm, job, NO_TYPE);
}
