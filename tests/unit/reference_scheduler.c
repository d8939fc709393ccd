/* The fast queue policies against the naive reference scheduler, job by job. */
#include "../support/reference_scheduler.h"
#include "../support/scenario.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *policy;
    struct reference_rules rules;
} pairs[] = {
    {"fifo", {.block = true}},
    {"fifo:skip=yes", {.block = false}},
    {"backfill", {.depth = 1}},
    {"backfill:depth=3", {.depth = 3}},
    {"backfill:depth=1000", {.depth = REFERENCE_JOBS}},
    {"sjf", {.order = REFERENCE_SHORTEST}},
    {"sjf:aging=0.5", {REFERENCE_SHORTEST, .aging = 0.5}},
    {"srtf", {.order = REFERENCE_REMAINING_TIME}},
    {"srsf", {.order = REFERENCE_REMAINING_SERVICE}},
    {"edf", {.order = REFERENCE_DEADLINE}},
    {"round-robin:quantum=50", {REFERENCE_TURNS, .quantum = 50 * SECOND}},
    {"las:thresholds=240", {REFERENCE_LAS, .thresholds = {240}}},
    {"las:thresholds=120/960", {REFERENCE_LAS, .thresholds = {120, 960}}},
    {"las:thresholds=120/960:order=start",
     {REFERENCE_LAS, .by_first_start = true, .thresholds = {120, 960}}},
    {"las:thresholds=120/960:tick=70",
     {REFERENCE_LAS, .thresholds = {120, 960}, .tick = 70 * SECOND}},
    {"las:thresholds=240/960:promote=2", {REFERENCE_LAS, .thresholds = {240, 960}, .promote = 2}},
    {"las:thresholds=none", {.order = REFERENCE_LAS}},
    {"las:thresholds=none:tick=70", {REFERENCE_LAS, .tick = 70 * SECOND}},
    {"gittins:relearn=0:thresholds=240/960", {REFERENCE_GITTINS, .thresholds = {240, 960}}},
    {"gittins:relearn=0:thresholds=none", {.order = REFERENCE_GITTINS}},
};

/* Times are multiples of 10 s, so that events coincide. */
static usec some_time(struct rng *rng, uint32_t least, uint32_t most)
{
    return 10 * SECOND * (least + rng_below(rng, most - least + 1));
}

static void invent(struct reference_case *reference, uint64_t seed)
{
    static const int sizes[] = {1, 1, 1, 2, 3, 4, 8};
    struct rng rng = rng_seeded(seed, 0);
    *reference = (struct reference_case){.type_count = seed % 2 ? 1 : 2 + (int)rng_below(&rng, 2),
                                         .overhead = seed % 3 ? 0 : 5 * SECOND};
    for (int type = 0; type < reference->type_count; type++)
        reference->gpus[type] = (type ? 2 : 8) + (int)rng_below(&rng, 9);
    uint32_t gap = rng_below(&rng, 12);
    usec submit = 0;
    for (struct reference_job *job = reference->jobs; job < reference->jobs + REFERENCE_JOBS;
         job++) {
        job->submit = submit += some_time(&rng, 0, gap);
        job->duration = some_time(&rng, 1, rng_below(&rng, 4) ? 15 : 100);
        job->estimate = rng_below(&rng, 2) ? job->duration : some_time(&rng, 1, 60);
        job->deadline = submit + some_time(&rng, 1, 100);
        job->gpus = sizes[rng_below(&rng, COUNT_OF(sizes))];
    }
}

static void describe(const struct reference_case *reference, struct scenario *scenario)
{
    char cluster[256] = "node,gpu_type,num_gpus,speed\n";
    char jobs[64 * REFERENCE_JOBS] = "job_id,submit_time,num_gpus,duration,estimate,deadline\n";
    for (int type = 0; type < reference->type_count; type++)
        sprintf(strchr(cluster, 0), "n%d,t%d,%d,%g\n", type, type, reference->gpus[type],
                1.0 / (1 << type));
    for (const struct reference_job *job = reference->jobs; job < reference->jobs + REFERENCE_JOBS;
         job++)
        sprintf(strchr(jobs, 0), "%d,%g,%d,%g,%g,%g\n", (int)(job - reference->jobs),
                to_seconds(job->submit), job->gpus, to_seconds(job->duration),
                to_seconds(job->estimate), to_seconds(job->deadline));
    if (getenv("SHOW_SCENARIO"))
        fprintf(stderr, "%s\n%s\n", cluster, jobs);
    scenario_of(scenario, cluster, jobs, NULL);
    scenario->config.overhead = reference->overhead;
}

TEST(every_job_starts_and_ends_as_in_the_reference)
{
    for (uint64_t seed = 0; seed < scenario_seeds(40); seed++) {
        struct reference_case reference;
        struct scenario scenario;
        invent(&reference, seed);
        describe(&reference, &scenario);
        for (size_t i = 0; i < COUNT_OF(pairs); i++) {
            reference_run(&reference, &pairs[i].rules);
            scenario_run(&scenario, pairs[i].policy, "pack");
            for (int j = 0; j < REFERENCE_JOBS; j++) {
                check_context("seed %d, %s, job %d", (int)seed, pairs[i].policy, j);
                CHECK_EQUAL(scenario.outcomes[j].start_time, reference.jobs[j].start);
                CHECK_EQUAL(scenario.outcomes[j].end_time, reference.jobs[j].end);
                CHECK_EQUAL(scenario.outcomes[j].preemptions, reference.jobs[j].preemptions);
            }
        }
        scenario_free(&scenario);
    }
}
