/* share-fifo and share-sjf: put the n jobs in order, of submission or of remaining time, and
 * maximise the sum of (n - place) x GPUs x rate, each rate relative to the job's best.
 *
 * Gavel (OSDI 2020). Its FIFO objective has no factor for GPUs, without which small jobs would pass
 * a large one; its shortest-job-first looks at the shortest job alone. */
#include "policy/share/share.h"

static usec time_left(const struct share *share, const struct job *job, usec now)
{
    return usec_round(fmin(estimated_left(&share->run_times, job, now), (double)MAX_SPAN * 10));
}

static usec shortest_first(const struct share *share, const struct job *job)
{
    return time_left(share, job, -TIME_NEVER);
}

static bool solve_ordered(struct share *share)
{
    size_t count = share->program.class_count;
    usec now = sched_now(share->setup.sched);
    struct class_key *class_keys = share_class_keys(share);
    if (!class_keys || !share_use_worth(share))
        return false;
    for (struct class_key *at = class_keys; share->objective->order && at < class_keys + count;
         at++)
        at->key = (double)time_left(share, share_group(share, at->class)->job, now);
    class_keys_sort(class_keys, count);
    for (size_t place = 0; place < count; place++) {
        size_t c = class_keys[place].class;
        /* The next sort starts from this order. */
        list_remove(&share_group(share, c)->in_order);
        list_append(&share->credits.in_order, &share_group(share, c)->in_order);
        share_set_worth(share, c,
                        (double)(share->gpu_jobs - place) * share->program.classes[c].gpus);
    }
    return share_solve(share);
}

static bool create_fifo(void *self, const struct policy_setup *setup)
{
    static const struct objective objective = {solve_ordered, "ordered_throughput", summed_levels,
                                               .group_key = share_each_alone, .serves_front = true};
    return share_create(self, setup, &objective);
}

static bool create_sjf(void *self, const struct policy_setup *setup)
{
    static const struct objective objective = {solve_ordered,           "ordered_throughput",
                                               summed_levels,           share_each_alone,
                                               .order = shortest_first, .serves_front = true};
    return share_create(self, setup, &objective);
}

const struct policy share_fifo_policy = {
    .name = "share-fifo",
    .summary = "earlier jobs count for more in the total throughput",
    .options = share_options,
    .needs = NEEDS_SPEEDS,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .create = create_fifo,
    PLAIN_SHARE_POLICY,
};

const struct policy share_sjf_policy = {
    .name = "share-sjf",
    .summary = "shorter jobs count for more in the total throughput",
    .options = share_run_time_options,
    .needs = NEEDS_SPEEDS | NEEDS_RUN_TIME,
    .create = create_sjf,
    PLAIN_SHARE_POLICY,
};
