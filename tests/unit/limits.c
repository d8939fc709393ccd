/* Limits, quotas, the power cap, draining, reservations and --preempted restart hold under every
 * policy and placer. support/policy_specs.h says how to run only some of them. */
#include "../support/policy_specs.h"
#include "../support/scenario.h"

#include <string.h>

/* Audits a few scenarios that have `features`. Even seeds let the scheduler merely count GPUs. */
static void audit_with(unsigned features, uint64_t seeds, const char *policy, const char *placer)
{
    static const unsigned sets[] = {
        WITH_TYPES | WITH_MODELS | WITH_OVERHEAD | WITH_ELASTIC,
        WITH_EVERYTHING,
        WITH_NODES | WITH_AFTER,
        WITH_TYPES | WITH_NODES | WITH_MODELS | WITH_HOSTS | WITH_ELASTIC | WITH_OUTAGES,
    };
    for (uint64_t seed = 0; seed < scenario_seeds(seeds); seed++) {
        struct scenario s;
        scenario_random(&s, seed, sets[seed % COUNT_OF(sets)] | features);
        scenario_audit(&s, policy, placer);
        CHECK(scenario_avg_jct(&s) > 0);
        scenario_free(&s);
    }
}

#define AUDIT_TEST(name, features, seeds)                                                          \
    static void check_##name(const char *policy, const char *placer)                               \
    {                                                                                              \
        audit_with(features, seeds, policy, placer);                                               \
    }                                                                                              \
    TEST(name)                                                                                     \
    {                                                                                              \
        for_each_spec(ALL_SPECS, check_##name);                                                    \
    }

AUDIT_TEST(limits_of_every_kind_hold, WITH_LIMITS, 4)
AUDIT_TEST(limits_on_nodes_hold, WITH_NODE_LIMITS | WITH_NODES | WITH_SHAPES, 4)
AUDIT_TEST(limits_on_nodes_hold_with_other_rules,
           WITH_NODE_LIMITS | WITH_NODES | WITH_EXCLUSIVE | WITH_SPANNING | WITH_DRAINS |
               WITH_RESERVATIONS | WITH_QUOTAS | WITH_POWER_CAP,
           2)
AUDIT_TEST(quotas_hold_with_borrowing_and_lending, WITH_QUOTAS, 3)
AUDIT_TEST(the_power_cap_holds, WITH_POWER_CAP, 2)
AUDIT_TEST(no_job_starts_on_a_draining_node, WITH_DRAINS | WITH_NODES, 2)
AUDIT_TEST(reserved_nodes_are_kept_free, WITH_RESERVATIONS | WITH_NODES, 2)
AUDIT_TEST(a_preempted_job_restarts_from_its_checkpoint, WITH_RESTARTS, 2)
AUDIT_TEST(jobs_on_one_node_slow_each_other, WITH_CONTENTION | WITH_NODES, 2)
AUDIT_TEST(jobs_keep_their_shapes, WITH_SHAPES | WITH_NODES, 2)
AUDIT_TEST(jobs_span_types_at_the_slowest_speed, WITH_SPANNING | WITH_TYPES | WITH_NODES, 3)
AUDIT_TEST(jobs_keep_to_nested_partitions, WITH_NESTED_PARTITIONS | WITH_NODES, 4)
AUDIT_TEST(exclusive_jobs_have_their_nodes_alone, WITH_EXCLUSIVE | WITH_NODES, 4)
AUDIT_TEST(exclusive_jobs_keep_other_rules,
           WITH_EXCLUSIVE | WITH_NODES | WITH_SHAPES | WITH_SPANNING | WITH_RESERVATIONS |
               WITH_DRAINS,
           2)
AUDIT_TEST(all_of_these_hold_together,
           WITH_LIMITS | WITH_QUOTAS | WITH_POWER_CAP | WITH_DRAINS | WITH_RESTARTS |
               WITH_RESERVATIONS | WITH_SHAPES | WITH_SPANNING,
           2)

#define FIRST_JOBS                                                                                 \
    "job_id,submit_time,num_gpus,duration,user,deadline\na1,0,2,1000,a,90000\nb,2,2,100,b,90000\n"

/* On 8 GPUs, user a may run one job. Its other jobs cost b at most the two rounds that a policy may
 * take to start it. */
static void pass_a_limited_job(const char *policy, const char *placer)
{
    struct scenario s;
    scenario_of(&s, "gpu:8@1", FIRST_JOBS, NULL);
    scenario_rebind(&s, (struct workload_options){.limits.path = "user,gpus\na,3\n"});
    s.config.round = 60 * SECOND;
    scenario_run(&s, policy, placer);
    usec undisturbed_start = s.outcomes[1].start_time;

    scenario_set_jobs(&s, FIRST_JOBS "a2,1,2,1000,a,90000\nwide,3,4,100,a,90000\n");
    scenario_audit(&s, policy, placer);
    for (int job = 0; job < 3; job++)
        CHECK_EQUAL(s.outcomes[job].status, STATUS_DONE);
    CHECK_EQUAL(s.outcomes[3].status, STATUS_REJECTED);
    CHECK(s.outcomes[1].start_time <= usec_max(undisturbed_start, 2 * s.config.round));
    CHECK(usec_max(s.outcomes[0].end_time, s.outcomes[2].end_time) <= 2200 * SECOND);
    scenario_free(&s);
}

TEST(a_job_over_its_limit_holds_up_nobody)
{
    for_each_spec(ALL_SPECS, pass_a_limited_job);
}

static void span_within_limits_by_type(const char *policy, const char *placer)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed,price_per_hour\na,fast,4,2,1\nb,slow,4,1,1\n",
                "job_id,num_gpus,duration,span_types,user,deadline\nwide,6,100,yes,u,90000\n",
                NULL);
    scenario_rebind(
        &s, (struct workload_options){.limits.path = "user,gpu_type,gpus\nu,slow,3\nu,fast,3\n"});
    scenario_audit(&s, policy, placer);
    bool keeps_to_one_type = strstr(policy, "edf:admit=yes");
    CHECK_EQUAL(s.outcomes[0].status, keeps_to_one_type ? STATUS_REJECTED : STATUS_DONE);
    scenario_free(&s);
}

TEST(a_job_runs_if_its_limits_allow_only_a_mix_of_types)
{
    for_each_spec(ALL_SPECS, span_within_limits_by_type);
}

/* No job can start on the draining node, so stopping or resizing one there would gain nothing. */
static void stay_on_a_draining_node(const char *policy, const char *placer)
{
    struct scenario s;
    scenario_of(&s, "gpu:1x4@1",
                "job_id,submit_time,num_gpus,duration,user,deadline,priority,min_gpus,max_gpus\n"
                "a,0,2,900,a,90000,0,1,4\nc,0,2,150,c,90000,0,1,4\nb,40,2,10,b,90000,9,1,4\n",
                NULL);
    scenario_rebind(&s,
                    (struct workload_options){
                        .outages.path = "node,start_time,end_time,state\ngpu-0,30,5000,drain\n"});
    s.config.round = 60 * SECOND;
    scenario_audit(&s, policy, placer);
    for (int job = 0; job < 2; job++)
        CHECK(s.outcomes[job].start_time > 30 * SECOND || s.outcomes[job].end_time < 5000 * SECOND);
    scenario_free(&s);
}

TEST(jobs_on_a_draining_node_run_to_their_end)
{
    for_each_spec(ALL_SPECS, stay_on_a_draining_node);
}

/* A guest, a job that awaits a solve and a job that leaves the profiler all give up their GPUs at
 * times, and must get them back. */
TEST(jobs_that_are_released_on_a_draining_node_stay_there)
{
    static const struct {
        const char *policy, *cluster, *jobs, *ends;
    } cases[] = {
        {"gandiva", "g:1x1", "a,0,1,m,1000\nb,0,1,m,1000\nc,20,1,m,10\n", "1000 1000 5010"},
        {"max-min:resolve=1000", "g:1x1", "a,0,1,m,50\nb,10,1,m,1000\n", "50 1050"},
        {"lucid:profiler=1", "g:1x2", "a,0,1,m,1000\n", "1000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scenario s;
        scenario_of(&s, cases[i].cluster, "job_id,num_gpus,duration\na,1,1\n",
                    "model,gpu_type,partner,steps_per_sec\nm,g,,1\nm,g,m,1\n");
        scenario_set_jobs(
            &s, scenario_text(&s, "job_id,submit_time,num_gpus,model,steps\n%s", cases[i].jobs));
        scenario_rebind(
            &s, (struct workload_options){
                    .outages.path = "node,start_time,end_time,state\ng-0,100,5000,drain\n"});
        scenario_audit(&s, cases[i].policy, "pack");
        CHECK_ENDS(&s, cases[i].ends);
        scenario_free(&s);
    }
}

/* Jobs of one GPU keep over five of the eight busy until 7,000 s, so six are never idle together.
 */
TEST(flow_makes_room_for_a_job_that_is_larger_than_any_type)
{
    struct scenario s;
    scenario_of(&s, "x:4,y:4", "job_id,num_gpus,duration\na,1,1\n", NULL);
    const char *jobs = "job_id,submit_time,num_gpus,duration,span_types\nwide,500,6,100,yes\n";
    for (int j = 0; j < 100; j++)
        jobs = scenario_text(&s, "%sj%d,%d,1,400,no\n", jobs, j, 70 * j);
    scenario_set_jobs(&s, jobs);
    scenario_audit(&s, "flow", "pack");
    /* After 802 s its waiting costs more than that of any job that has run for under 400 s. */
    CHECK(s.outcomes[0].start_time <= (500 + 802 + 70) * SECOND);
    scenario_free(&s);
}
