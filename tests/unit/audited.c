/* Every policy with every placer, on random cases, before the auditor. */
#include "../support/policy_specs.h"
#include "../support/scenario.h"

#include "base/random.h"

#include <string.h>

static unsigned features_for(uint64_t seed)
{
    struct rng rng = rng_seeded(seed, 1);
    unsigned features = rng_next(&rng) & WITH_EVERYTHING;
    /* Half of the cases keep to what lets the scheduler merely count GPUs. */
    return seed % 2 ? features : features & ~(WITH_HOSTS | WITH_FRACTIONS | WITH_PARTITIONS);
}

static void audit_policy(struct scenario *scenario, const struct policy *policy, const char *placer)
{
    const char *spec = policy_spec(policy->name);
    if (!(policy->needs & NEEDS_RECORD) && policy_is_picked(spec))
        scenario_audit(scenario, spec, placer_spec(placer));
}

TEST(every_policy_with_every_placer)
{
    for (uint64_t seed = 0; seed < scenario_seeds(6); seed++) {
        struct scenario scenario;
        scenario_random(&scenario, seed,
                        seed == 1
                            ? WITH_EVERYTHING
                            : features_for(seed) | WITH_NODES | (seed % 3 ? WITH_ELASTIC : 0));
        for (const struct policy *const *policy = policies; *policy; policy++)
            for (const struct placer *const *placer = placers; *placer; placer++)
                audit_policy(&scenario, *policy, (*placer)->name);
        scenario_free(&scenario);
    }
}

static const char *placer_for(uint64_t turn)
{
    size_t count = 0;
    while (placers[++count])
        ;
    return placers[turn % count]->name;
}

TEST(every_policy_with_failures_and_inputs_that_travel)
{
    for (uint64_t seed = 0, turn = 0; seed < scenario_seeds(12); seed++) {
        struct scenario scenario;
        scenario_random(&scenario, seed,
                        features_for(seed) | WITH_OUTAGES | WITH_DELAYS | WITH_ELASTIC);
        for (const struct policy *const *policy = policies; *policy; policy++)
            audit_policy(&scenario, *policy, placer_for(seed + turn++));
        scenario_free(&scenario);
    }
}

TEST(every_policy_under_slow_and_split_schedulers)
{
    for (uint64_t seed = 0, turn = 0; seed < scenario_seeds(10); seed++) {
        struct scenario scenario;
        scenario_random(&scenario, seed,
                        features_for(seed) | WITH_ELASTIC | (seed % 3 ? 0 : WITH_OUTAGES));
        scenario.options.architecture = (enum architecture)(seed % 5);
        scenario.options.schedulers = seed % 5 ? 2 + (int)(seed % 3) : 1;
        scenario.options.decision_delay = (usec)((seed + 1) % 4) * SECOND;
        scenario.options.long_job = 200 * SECOND;
        scenario.options.decide_in_rounds = seed % 3 == 0;
        scenario.config.start_overhead = (usec)(seed % 2) * 3 * SECOND;
        for (const struct policy *const *policy = policies; *policy; policy++)
            audit_policy(&scenario, *policy, placer_for(seed + turn++));
        scenario_free(&scenario);
    }
}

/* Half of the features of jobs and clusters, a quarter of the constraints, and any placer. */
static void audit_random_mixes(const char *policy, const char *placer)
{
    for (uint64_t seed = 0; seed < scenario_seeds(3); seed++) {
        struct rng rng = rng_seeded(seed, 2);
        unsigned plain = rng_next(&rng) & (IN_SUBMIT_ORDER - 1),
                 constraints = rng_next(&rng) & -WITH_DRAINS & (2 * WITH_SPANNING - 1);
        struct scenario scenario;
        scenario_random(&scenario, seed, plain | (constraints & rng_next(&rng)));
        scenario_audit(&scenario, policy,
                       strcmp(placer, "pack") ? placer : placer_spec(placer_for(seed)));
        scenario_free(&scenario);
    }
}

TEST(every_policy_under_random_mixes_of_features)
{
    for_each_spec(ALL_SPECS, audit_random_mixes);
}

TEST(policy_options_on_many_cases)
{
    static const char *const defaults[] = {"fifo", "backfill", "srtf"};
    for (uint64_t seed = 0; seed < scenario_seeds(30); seed++) {
        struct scenario scenario;
        scenario_random(&scenario, seed, features_for(seed));
        const char *placer = seed % 3 ? "pack" : "pack:strict=yes";
        for (size_t i = 0; i < COUNT_OF(defaults); i++)
            scenario_audit(&scenario, defaults[i], placer);
        for (const char *const *variant = plain_queue_variants; *variant; variant++)
            scenario_audit(&scenario, *variant, placer);
        scenario_free(&scenario);
    }
}

/* A few long jobs of sizes that exclude each other, and short ones that arrive among them. */
static void run_long_with_newcomers(const char *policy, const char *placer)
{
    for (uint64_t seed = 0; seed < scenario_seeds(3); seed++) {
        struct rng rng = rng_seeded(seed, 4);
        struct scenario s;
        scenario_of(&s, seed % 2 ? "gpu:2x4@1" : "gpu:8@1", "num_gpus,duration,job_id\n1,1,a\n",
                    NULL);
        const char *jobs = "job_id,submit_time,num_gpus,duration,user\nwide,0,8,40000,w\n";
        for (uint32_t j = 0; j < 8; j++) {
            uint32_t gpus = 1 + rng_below(&rng, j % 4 ? 8 : 1),
                     submit = 6000 * j + rng_below(&rng, 99);
            jobs = scenario_text(&s, "%sj%u,%u,%u,%u,u%u\n", jobs, j, submit, gpus,
                                 j % 2 ? 10 : 9000, j);
        }
        scenario_set_jobs(&s, jobs);
        s.config.round = 100 * SECOND;
        scenario_audit(&s, policy, placer);
        CHECK(s.traits & STARVATION_FREE);
        scenario_free(&s);
    }
}

TEST(no_job_starves_under_a_fair_share_policy)
{
    static const char *const specs[] = {"max-min", "finish-time-fair", "hierarchical",
                                        "gandiva-fair", "min-cost"};
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        run_long_with_newcomers(specs[i], "pack");
}
