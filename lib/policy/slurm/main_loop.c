/* The main scheduling loop. It starts jobs in the queue's order, and knows nothing of backfill's
 * bookings. The first job of a partition that finds its nodes busy ends the pass for that
 * partition, and closes its nodes to the others. A job over a limit blocks nobody. */
#include "policy/slurm/slurm.h"

static void block_partition(struct slurm *slurm, const struct slurm_entry *entry)
{
    if (!slurm_may_reserve(slurm, entry))
        return;
    *pass_count(slurm, &entry->partition->blocked) = 1;
    for (size_t word = 0; word < slurm->words; word++)
        slurm->open[word] &= ~entry->partition->nodes[word];
}

/* True if the job has started. */
static bool try_entry(struct slurm *slurm, const struct slurm_entry *entry)
{
    if (!sched_within_limits(slurm->sched, entry->job->job)) {
        if (slurm->settings->assoc_limit_stop)
            block_partition(slurm, entry);
        return false;
    }
    slurm_usable_nodes(slurm, entry, slurm->now, slurm->usable);
    for (size_t word = 0; word < slurm->words; word++)
        slurm->usable[word] &= slurm->open[word];
    if (slurm_run_now(slurm, entry, slurm->usable))
        return true;
    /* A job whose nodes are down, reserved or closed is not waiting for them to be freed. */
    if (entry->job->rights.name == NO_NAME && slurm_fits_empty(slurm, entry, slurm->usable))
        block_partition(slurm, entry);
    return false;
}

static bool any_open(const struct slurm *slurm)
{
    const node_word *all = slurm->partitions[slurm->cluster->partitions.count].nodes;
    for (size_t word = 0; word < slurm->words; word++)
        if (slurm->open[word] & all[word])
            return true;
    return false;
}

void slurm_main_pass(struct slurm *slurm, bool full)
{
    const struct site_settings *settings = slurm->settings;
    int64_t depth = 0, started = 0;
    slurm->pass++;
    for (size_t word = 0; word < slurm->words; word++)
        slurm->open[word] = UINT64_MAX;
    for (size_t i = 0; i < slurm->queue_count && any_open(slurm); i++) {
        const struct slurm_entry *entry = &slurm->queue[i];
        if (!slurm_is_runnable(slurm, entry->job) || entry->job->next_component)
            continue;
        if (settings->partition_job_depth && !full &&
            ++*pass_count(slurm, &entry->partition->tested) > settings->partition_job_depth)
            continue;
        if (!full && depth++ > settings->default_queue_depth)
            break;
        if (!*pass_count(slurm, &entry->partition->blocked) && try_entry(slurm, entry) &&
            ++started == settings->sched_max_job_start)
            break;
    }
    slurm_compact_queue(slurm);
}
