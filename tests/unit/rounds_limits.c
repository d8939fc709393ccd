/* Share and elastic policies under limits, and on draining nodes. */
#include "../support/scenario.h"

#include <stdio.h>

#define ELASTIC "job_id,user,num_gpus,min_gpus,max_gpus,model,steps\n"

static const char *const growing_policies[] = {"optimus", "pollux", "sia", "themis",
                                               "slaq",    "marble", NULL};
static const char linear[] = "model,gpu_type,num_gpus,steps_per_sec\n"
                             "m,gpu,1,1\nm,gpu,2,2\nm,gpu,4,4\nm,gpu,8,8\n";

static struct table_source table_of(const char *text)
{
    return (struct table_source){"table", text, strlen(text)};
}

static void limit(struct scenario *s, const char *limits)
{
    scenario_rebind(s, (struct workload_options){.limits = table_of(limits)});
}

static double mean_size(const struct scenario *s, size_t job)
{
    return s->outcomes[job].gpu_seconds / to_seconds(s->outcomes[job].held);
}

TEST(an_elastic_job_gets_the_largest_size_that_its_limit_allows)
{
    for (const char *const *policy = growing_policies; *policy; policy++) {
        struct scenario s;
        scenario_of(&s, "8", ELASTIC "a,ann,8,1,8,m,4000\n", linear);
        limit(&s, "user,gpus\nann,2\n");
        scenario_audit(&s, *policy, "pack");
        CHECK_ENDS(&s, "2000");
        scenario_free(&s);
    }
}

/* Ann's two GPUs go to two of her jobs, one each. Bob's job has the other four. */
TEST(gpus_that_a_limit_keeps_from_one_user_go_to_another)
{
    for (const char *const *policy = growing_policies; *policy; policy++) {
        struct scenario s;
        scenario_of(
            &s, "6",
            ELASTIC
            "a,ann,1,1,4,m,9000\nb,ann,1,1,4,m,9000\nc,ann,1,1,4,m,9000\nd,bob,1,1,4,m,4000\n",
            linear);
        limit(&s, "user,gpus\nann,2\n");
        scenario_audit(&s, *policy, "pack");
        CHECK_NEAR(mean_size(&s, 3), 4, 1e-9);
        CHECK_EQUAL(s.outcomes[3].end_time, 1000 * SECOND);
        scenario_free(&s);
    }
}

/* Two of the four GPUs are on a node that drains, so the jobs share the other two. */
TEST(idle_gpus_of_a_draining_node_are_not_handed_out)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\nx,gpu,2\ny,gpu,2\n",
                ELASTIC "a,ann,1,1,2,m,900\nb,bob,1,1,2,m,900\n", linear);
    scenario_rebind(&s,
                    (struct workload_options){
                        .outages = table_of("node,start_time,end_time,state\nx,0,9000,drain\n")});
    scenario_audit(&s, "optimus", "pack");
    CHECK_ENDS(&s, "900 900");
    scenario_free(&s);
}

/* Ann's 300 jobs may have one GPU. They fill a group's active list, or an elastic window. */
TEST(a_crowd_over_its_limit_holds_up_nobody)
{
    static const char *const specs[] = {"max-min", "share-fifo", "makespan", "optimus", "quasar"};
    char jobs[8000] = "job_id,user,num_gpus,duration\n";
    for (int j = 0; j < 300; j++)
        sprintf(jobs + strlen(jobs), "%d,ann,1,20\n", j);
    sprintf(jobs + strlen(jobs), "b,bob,1,500\n");
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        struct scenario s;
        scenario_of(&s, "2", jobs, NULL);
        limit(&s, "user,gpus\nann,1\n");
        s.config.round = 10 * SECOND;
        scenario_audit(&s, specs[i], "pack");
        CHECK_EQUAL(s.outcomes[300].end_time, 500 * SECOND);
        scenario_free(&s);
    }
}

/* The limit lets one of Ann's jobs run at once, so two get half of the time each, and three a
 * third. */
TEST(jobs_under_one_limit_take_turns)
{
    struct scenario s;
    scenario_of(&s, "4",
                "job_id,submit_time,user,num_gpus,duration\na,0,ann,1,9000\nb,0,ann,1,9000\nc,8000,"
                "ann,1,100\n",
                NULL);
    limit(&s, "user,running_jobs\nann,1\n");
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "max-min", "pack");
    CHECK_NEAR(to_seconds(s.outcomes[2].end_time), 8000 + 3 * 100, 30);
    CHECK_NEAR(to_seconds(s.outcomes[0].end_time), 18100, 30);
    scenario_free(&s);
}

/* The program would give `a` the fast type, and `b` all of the slow one. */
static void check_both_share_the_slow_type(struct scenario *s)
{
    s->config.round = 10 * SECOND;
    scenario_audit(s, "max-min", "pack");
    CHECK(s->outcomes[0].end_time < 300 * SECOND);
    scenario_free(s);
}

TEST(a_job_that_is_kept_off_its_type_gets_a_share_of_another)
{
    const char *cluster =
        "node,gpu_type,num_gpus,partition\nx,fast,1,p\ny,fast,1,q\nz,slow,1,p|r\n";
    const char *jobs =
        "job_id,user,num_gpus,model,steps,partition\na,ann,1,m,100,p\nb,bob,1,m,9000,r\n";
    const char *rates = "model,gpu_type,steps_per_sec\nm,fast,2\nm,slow,1\n";
    struct scenario s;
    scenario_of(&s, cluster, jobs, rates);
    limit(&s, "user,gpu_type,gpus\nann,fast,0\n");
    check_both_share_the_slow_type(&s);
    scenario_of(&s, cluster, jobs, rates);
    scenario_rebind(&s, (struct workload_options){
                            .outages = table_of("node,start_time,end_time\nx,0,50000\n")});
    check_both_share_the_slow_type(&s);
}

TEST(min_cost_takes_the_cheapest_type_that_the_limits_allow)
{
    struct scenario s;
    scenario_of(&s, "cheap:1@1,dear:1@2", "job_id,user,num_gpus,duration\na,ann,1,100\n", NULL);
    limit(&s, "user,gpu_type,gpus\nann,cheap,0\n");
    scenario_audit(&s, "min-cost", "pack");
    CHECK_ENDS(&s, "100");
    scenario_free(&s);
}
