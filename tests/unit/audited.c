/* Every policy with every placer, on random cases, before the auditor. */
#include "../support/audit.h"
#include "../support/policy_specs.h"
#include "../support/scenario.h"

#include "base/random.h"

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
        for (const struct policy *const *policy = policies; *policy; policy++)
            audit_policy(&scenario, *policy, placer_for(seed + turn++));
        scenario_free(&scenario);
    }
}

TEST(policy_options_on_many_cases)
{
    static const char *const variants[] = {
        "fifo",
        "fifo:skip=yes",
        "fifo:aware=no",
        "backfill",
        "backfill:depth=3:estimate=predicted",
        "backfill:depth=all:noise=1:aware=no",
        "sjf:aging=0.5:estimate=column",
        "srtf",
        "srsf:estimate=predicted:noise=0.5",
        "edf:admit=yes",
        "edf:preempt=no",
        "round-robin:quantum=30",
        "gittins:thresholds=200/1000:promote=3",
        "gittins:thresholds=none:tick=60",
        "e-las:thresholds=100/1000",
        "las:thresholds=100/1000",
        "las:thresholds=100/1000:order=start:move=no",
        "las:thresholds=200:promote=2:tick=30",
        "las:thresholds=none:tick=60:aware=no",
    };
    for (uint64_t seed = 0; seed < scenario_seeds(30); seed++) {
        struct scenario scenario;
        scenario_random(&scenario, seed, features_for(seed));
        for (size_t i = 0; i < COUNT_OF(variants); i++)
            scenario_audit(&scenario, variants[i], seed % 3 ? "pack" : "pack:strict=yes");
        scenario_free(&scenario);
    }
}

static const char *fault_in(const char *rows, struct diag *diag)
{
    struct scenario scenario;
    scenario_of(&scenario, "node,gpu_type,num_gpus\nn,gpu,2\n",
                "job_id,submit_time,num_gpus,duration\na,0,2,10\nb,5,1,10\n", NULL);
    char text[512] = "job_id,start_time,end_time,node,gpu,gpu_type,gpu_share\n";
    strncat(text, rows, sizeof text - strlen(text) - 1);
    struct audit_inputs inputs = {&scenario.jobs, &scenario.cluster, &scenario.throughputs,
                                  .overhead = SECOND};
    struct audited_job audited[2];
    *diag = (struct diag){0};
    bool ok =
        audit_timeline(&inputs, (struct table_source){"t", text, strlen(text)}, audited, diag);
    scenario_free(&scenario);
    return ok ? "none" : diag->error;
}

#define JOB_A "a,0,10,n,0,gpu,1\na,0,10,n,1,gpu,1\n"

TEST(the_auditor_finds_planted_faults)
{
    static const char *const cases[][2] = {
        {JOB_A "b,10,20,n,0,gpu,1\n", "none"},
        {JOB_A "b,10,15,n,0,gpu,1\nb,15,21,n,1,gpu,1\n", "none"},
        {JOB_A "b,9,19,n,0,gpu,1\n", "job b at 9.000000: its GPU is over-booked"},
        {"a,0,10,n,0,gpu,1\n", "job a at 0.000000: a partial gang"},
        {"b,4,14,n,0,gpu,1\n", "job b at 4.000000: it starts before its submit time"},
        {"b,5,14,n,0,gpu,1\n", "job b did 0.900000000000 of its work"},
        {"b,5,10,n,0,gpu,1\nb,20,25,n,0,gpu,1\n", "job b did 0.900000000000 of its work"},
        {"b,5,11,n,0,gpu,1\nb,10,15,n,1,gpu,1\n", "job b at 10.000000: it runs twice at once"},
        {"b,5,15,n,2,gpu,1\n", "t:2: no such GPU, or time runs backwards"},
    };
    struct diag diag;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(fault_in(cases[i][0], &diag), cases[i][1]);
}
