/* max-throughput: maximise the sum of the jobs' max-min levels, all with weight 1, or with
 * normalize=no the sum of their steps per second.
 *
 * Gavel (OSDI 2020), whose policy is the second. */
#include "policy/share/share.h"

static bool solve_max_throughput(struct share *share)
{
    if (!share_use_worth(share))
        return false;
    bool normalize = spec_flag(share->setup.spec, "normalize");
    for (size_t c = 0; c < share->program.class_count; c++) {
        const struct job_group *group = share_group(share, c);
        share_set_worth(share, c,
                        normalize ? group->level_per_rate : group->profile->steps_per_sec);
    }
    return share_solve(share);
}

static bool arrive(struct share *share, const struct job *job)
{
    return spec_flag(share->setup.spec, "normalize") ||
           share_needs_steps(share, job, "normalize=no");
}

static bool create(void *self, const struct policy_setup *setup)
{
    static const struct objective objective = {solve_max_throughput, "total_throughput",
                                               .value = summed_levels, .arrive = arrive};
    return share_create(self, setup, &objective);
}

static const struct option_spec options[] = {
    {"normalize", OPTION_FLAG, "yes", .help = "no sums raw steps per second"},
    {.type = OPTION_GROUP, .group = share_options},
    {0},
};

const struct policy max_throughput_policy = {
    .name = "max-throughput",
    .summary = "the most total throughput, however unequal",
    .options = options,
    .needs = NEEDS_SPEEDS,
    .create = create,
    PLAIN_SHARE_POLICY,
};
