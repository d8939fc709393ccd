/* sia: pick at most one configuration per job, within each type's GPUs, for the least sum of
 * goodput^-fairness, with a penalty per job left out and Pollux's discount for a restart. Goodput
 * is relative to the job's slowest configuration, times its smallest size. A configuration is a
 * type with a power of two of one node's GPUs, or whole nodes (Subramanya et al., SOSP 2023).
 *
 * Departures: goodput comes from the tables, not from online fits; their ramp from one GPU is kept
 * as the option `ramp`. Only the discount protects a job during its restart. The integer program is
 * solved by prices unless --solver glpk is given. */
#include "policy/elastic/elastic.h"

struct sia {
    struct elastic elastic;
    double fairness, penalty;
    int32_t node_gpus[MAX_TYPES];
};

static bool is_configuration(const struct elastic *elastic, const struct job_profile *size,
                             int type)
{
    int32_t gpus = size->demand.gpus, node = ((const struct sia *)elastic)->node_gpus[type];
    return gpus % node == 0 || (gpus < node && !(gpus & (gpus - 1)));
}

static bool choose(struct elastic *elastic)
{
    const struct sia *self = (struct sia *)elastic;
    for (size_t i = 0; i < elastic->knapsack.item_count; i++) {
        const struct knapsack_item *selection = &elastic->knapsack.items[i];
        double slowest = INFINITY, fewest = INFINITY;
        for (int32_t o = selection->first; o < selection->end; o++) {
            slowest = fmin(slowest, elastic->sizes[o].speed);
            fewest = fmin(fewest, elastic->sizes[o].size->demand.gpus);
        }
        for (int32_t o = selection->first; o < selection->end; o++) {
            double goodput = elastic->sizes[o].speed / slowest * fewest *
                             elastic_discount(elastic, &elastic->items[i], o);
            elastic->options[o].value =
                self->penalty -
                (self->fairness == 0.5 ? 1 / sqrt(goodput) : pow(goodput, -self->fairness));
        }
    }
    return elastic_solve(elastic, &elastic->knapsack);
}

static bool create(void *state, const struct policy_setup *setup)
{
    static const struct elastic_rules rules = {choose, is_configuration, .tunes = true,
                                               .settles = true};
    const struct cluster *cluster = setup->workload->cluster;
    struct sia *self = state;
    self->fairness = spec_value(setup->spec, "fairness")->number;
    self->penalty = spec_value(setup->spec, "penalty")->number;
    if (self->fairness <= 0 || self->fairness > 10 || self->penalty <= 1 || self->penalty > 1e6)
        return fail_usage(setup->diag, "sia: expected fairness above 0 and up to 10, and penalty "
                                       "above 1 and up to 1e6");
    for (const struct gpu_group *gpu_group = cluster->gpu_groups;
         gpu_group < cluster->gpu_groups + cluster->gpu_group_count; gpu_group++)
        if (gpu_group->gpus > self->node_gpus[gpu_group->type])
            self->node_gpus[gpu_group->type] = gpu_group->gpus;
    return elastic_create(&self->elastic, setup, &rules);
}

static const struct option_spec options[] = {
    {"fairness", OPTION_NUMBER, "0.5", .help = "the paper's -p"},
    {"penalty", OPTION_NUMBER, "1.1", .help = "the cost of leaving a job out"},
    {.type = OPTION_GROUP, .group = elastic_ramp_options},
    {.type = OPTION_GROUP, .group = elastic_window_options},
    {0},
};

const struct policy sia_policy = {
    .name = "sia",
    .summary = "a GPU type, size and batch size for each job, by an integer program",
    .options = options,
    .needs = NEEDS_SPEEDS,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct sia),
    .create = create,
    .destroy = elastic_destroy,
    ELASTIC_POLICY,
};
