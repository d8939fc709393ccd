/* The main scheduling loop. It starts jobs in the queue's order, and knows nothing of backfill's
 * bookings. The first job of a partition that finds its nodes busy ends the pass for that
 * partition, and closes its nodes to the others. One that names all its nodes closes only those. A
 * job over a limit blocks nobody. */
#include "policy/slurm/nodes.h"
#include "policy/slurm/queue.h"

static void block_partition(struct slurm *slurm, const struct slurm_entry *entry)
{
    for (size_t word = 0; entry->job->names_its_nodes && word < slurm->words; word++)
        slurm->open[word] &= ~entry->job->allowed[word];
    if (entry->job->names_its_nodes || !slurm_may_reserve(slurm, entry))
        return;
    *pass_count(slurm, &entry->partition->blocked) = 1;
    for (size_t word = 0; word < slurm->words; word++)
        slurm->open[word] &= ~entry->partition->nodes[word];
}

/* True if the job has started. */
static bool try_entry(struct slurm *slurm, const struct slurm_entry *entry)
{
    if (!sched_within_limits(slurm->sched, entry->job->job) &&
        !slurm_may_preempt_within_limits(slurm, entry)) {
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
    if (entry->job->rights.name == NO_NAME && slurm_fits_empty(slurm, entry, slurm->usable) &&
        (slurm->settings->assoc_limit_stop || slurm_may_add_nodes(entry->job)))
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

/* The jobs of a blocked partition still count against the depth of a quick pass. */
static bool is_too_deep(const struct slurm *slurm, struct slurm_partition *partition)
{
    return slurm->settings->partition_job_depth &&
           *pass_count(slurm, &partition->tested) >= slurm->settings->partition_job_depth;
}

static bool is_blocked(const struct slurm *slurm, struct slurm_partition *partition)
{
    return *pass_count(slurm, &partition->blocked);
}

void slurm_main_pass(struct slurm *slurm, bool full)
{
    const struct site_settings *settings = slurm->settings;
    int64_t depth = 0, started = 0;
    for (size_t word = 0; word < slurm->words; word++)
        slurm->open[word] = UINT64_MAX;
    slurm_begin_walk(slurm, full ? is_blocked : is_too_deep);
    for (const struct slurm_entry *entry; any_open(slurm) && (entry = slurm_walk(slurm));) {
        if (entry->job->next_component)
            continue;
        ++*pass_count(slurm, &entry->partition->tested);
        if (!full && depth++ > settings->default_queue_depth)
            break;
        if (!is_blocked(slurm, entry->partition) && try_entry(slurm, entry) &&
            ++started == settings->sched_max_job_start)
            break;
    }
    slurm_end_walk(slurm);
}
