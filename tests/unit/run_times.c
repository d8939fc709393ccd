/* Every policy that reads run times takes them from the options `estimate` and `noise`. */
#include "../support/policy_specs.h"
#include "../support/scenario.h"

static bool reads_run_times(const struct policy *policy)
{
    return policy->needs & NEEDS_RUN_TIME && policy_is_picked(policy->name);
}

/* No job can end before the policy's first decisions, so those may depend only on the estimates. */
TEST(with_estimates_the_first_decision_does_not_depend_on_true_run_times)
{
    const char *const tables[] = {"job_id,num_gpus,estimate,deadline,duration\n"
                                  "a,1,1000,1500,900\nb,1,5000,7000,4000\nc,1,9000,99000,9500\n",
                                  "job_id,num_gpus,estimate,deadline,duration\n"
                                  "a,1,1000,1500,90000\nb,1,5000,7000,6000\nc,1,9000,99000,70\n"};
    for (const struct policy *const *policy = policies; *policy; policy++) {
        int first[2] = {0};
        for (int i = 0; reads_run_times(*policy) && i < 2; i++) {
            struct scenario scenario;
            scenario_of(&scenario, "v100:1@1", tables[i], NULL);
            const char *spec = policy_spec((*policy)->name);
            scenario_run(&scenario, scenario_text(&scenario, "%s:estimate=column", spec), "pack");
            for (int job = 0; job < 3; job++)
                first[i] |= (scenario.outcomes[job].start_time == 0) << job;
            CHECK(first[i] != 0);
            scenario_free(&scenario);
        }
        CHECK_EQUAL(first[1], first[0]);
    }
}

TEST(with_wrong_run_times_every_schedule_is_still_valid)
{
    const char *const options[] = {"noise=1", "estimate=predicted"};
    for (const struct policy *const *policy = policies; *policy; policy++)
        for (uint64_t seed = 0; reads_run_times(*policy) && seed < scenario_seeds(2); seed++) {
            struct scenario scenario;
            scenario_random(&scenario, seed,
                            WITH_TYPES | WITH_MODELS | WITH_ELASTIC | WITH_OVERHEAD);
            const char *spec = policy_spec((*policy)->name);
            scenario_audit(&scenario, scenario_text(&scenario, "%s:%s", spec, options[seed % 2]),
                           "pack");
            scenario_free(&scenario);
        }
}
