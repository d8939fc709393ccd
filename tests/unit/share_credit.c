/* Credit in the rounds of share policies, where the fractions cannot all be met. */
#include "../support/scenario.h"

#define HEADER "job_id,submit_time,num_gpus,duration,user"
#define ROUND 10

static const char *const fair_policies[] = {
    "max-min", "max-min:rounds=gavel", "finish-time-fair", "hierarchical", "gandiva-fair", NULL};

static void run(struct scenario *s, const char *policy)
{
    s->config.round = ROUND * SECOND;
    scenario_audit(s, policy, "pack");
}

static double rounds_waited(const struct scenario *s, size_t job)
{
    return to_seconds(s->outcomes[job].start_time - s->jobs.specs[job].submit_time) / ROUND;
}

/* The part of its life for which the job ran. */
static double time_share(const struct scenario *s, size_t job)
{
    return (double)s->outcomes[job].held /
           (double)(s->outcomes[job].end_time - s->jobs.specs[job].submit_time);
}

/* The gang is due 3/4 of its time and the small job all of its own, but they never run together.
 * One newcomer arrives while both are behind, and one when the gang has been alone for long. */
TEST(a_newcomer_does_not_wait_for_credit_that_a_gang_could_not_use)
{
    for (const char *const *policy = fair_policies; *policy; policy++) {
        struct scenario s;
        scenario_of(&s, "4",
                    HEADER
                    "\nsmall,0,1,3000,a\ngang,0,4,20000,b\nearly,2005,3,5,c\nlate,15005,1,5,d\n",
                    NULL);
        run(&s, *policy);
        CHECK(rounds_waited(&s, 2) <= 4);
        CHECK(rounds_waited(&s, 3) <= 2);
        scenario_free(&s);
    }
}

/* They are due 1, 1 and 1/10 of their time. The CPUs let only one run at once, so the
 * light gang gets 0.1 / 2.1 of the time. Credit without a limit would never let it run. */
TEST(jobs_that_exclude_each_other_run_in_proportion_to_their_fractions)
{
    struct scenario s;
    scenario_of(
        &s, "node,gpu_type,num_gpus,cpus\nn,g,16,8\n",
        "job_id,num_gpus,cpus,duration,weight\na,7,8,9000,100\nb,8,8,9000,100\nlight,10,8,300,1\n",
        NULL);
    run(&s, "max-min");
    CHECK_NEAR(time_share(&s, 2), 0.1 / 2.1, 0.01);
    CHECK_NEAR(time_share(&s, 0), time_share(&s, 1), 0.01);
    scenario_free(&s);
}

/* The fractions are 1 for the small jobs and 1/2 for the gang, which gets 0.5 / 1.5 of the time. */
TEST(a_wide_gang_does_not_starve)
{
    struct scenario s;
    scenario_of(&s, "4", HEADER "\na,0,1,9000,a\nb,0,1,9000,b\ngang,0,4,2000,c\n", NULL);
    run(&s, "max-min");
    CHECK_NEAR(time_share(&s, 2), 1.0 / 3, 0.02);
    scenario_free(&s);
}

/* `bound` may use only the node that is down until 5,000. The others run on its fraction meanwhile,
 * and pay back at most 3 rounds each. From then on all three get 2/3 of their time. */
TEST(an_outage_leaves_neither_credit_nor_debt_behind)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,partition\nx,g,2,p\ny,g,2,q\n",
                "job_id,num_gpus,duration,partition\nbound,2,1000,p\nb,2,2700,\nc,2,9000,\n", NULL);
    scenario_rebind(
        &s, (struct workload_options){.outages.path = "node,start_time,end_time\nx,0,5000\n"});
    run(&s, "max-min");
    CHECK_NEAR(to_seconds(s.outcomes[1].end_time), 5000 + 200 * 1.5, 6 * ROUND);
    scenario_free(&s);
}

/* Each job is best on its own type, and is given all of that. While `slow` is down, they share the
 * other. */
TEST(a_job_whose_type_is_down_gets_a_share_of_another)
{
    struct scenario s;
    scenario_of(
        &s, "node,gpu_type,num_gpus\nx,fast,1\ny,slow,1\n",
        "job_id,num_gpus,model,steps\na,1,keen,90000\nb,1,flat,100\n",
        "model,gpu_type,steps_per_sec\nkeen,fast,1\nkeen,slow,0.99\nflat,fast,1\nflat,slow,1\n");
    scenario_rebind(
        &s, (struct workload_options){.outages.path = "node,start_time,end_time\ny,0,50000\n"});
    run(&s, "max-min");
    CHECK_NEAR(to_seconds(s.outcomes[1].end_time), 200, 2 * ROUND);
    scenario_free(&s);
}

/* Nothing can run for 10^9 s, which would be 10^15 rounds. */
TEST(rounds_stop_while_no_job_fits)
{
    static const char *const policies_to_try[] = {"max-min", "optimus"};
    for (size_t i = 0; i < COUNT_OF(policies_to_try); i++) {
        struct scenario s;
        scenario_of(&s, "node,gpu_type,num_gpus,partition\nx,g,1,p\ny,g,1,q\n",
                    "job_id,num_gpus,duration,partition\na,1,0.0001,p\n", NULL);
        scenario_rebind(&s, (struct workload_options){
                                .outages.path = "node,start_time,end_time\nx,0,1000000000\n"});
        s.config.round = 1;
        scenario_audit(&s, policies_to_try[i], "pack");
        CHECK_STARTS(&s, "1000000000");
        scenario_free(&s);
    }
}
