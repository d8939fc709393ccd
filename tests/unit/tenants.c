/* The defining property of each policy for several tenants or resources. */
#include "../support/scenario.h"

#include <stdio.h>

#define JOBS "job_id,submit_time,num_gpus,duration"
#define HOSTS "node,gpu_type,num_gpus,cpus,memory_gb\n"

static int started_at_once(const struct scenario *s, const char *user)
{
    int count = 0;
    for (size_t j = 0; j < s->jobs.count; j++)
        count += !s->outcomes[j].start_time &&
                 !strcmp(interned_text(&s->jobs.users, s->jobs.specs[j].user), user);
    return count;
}

/* 9 CPUs and 18 GB; A asks for (1, 4) and B for (3, 1). Each ends with two thirds. */
TEST(drf_gives_its_papers_example)
{
    char jobs[1024] = JOBS ",user,cpus,memory_gb\n";
    for (int j = 0; j < 10; j++)
        sprintf(jobs + strlen(jobs), "%d,0,0,10,%s\n", j, j < 5 ? "a,1,4" : "b,3,1");
    struct scenario s;
    scenario_of(&s, HOSTS "n,gpu,1,9,18\n", jobs, NULL);
    scenario_audit(&s, "drf", "pack");
    CHECK_EQUAL(started_at_once(&s, "a"), 3);
    CHECK_EQUAL(started_at_once(&s, "b"), 2);
    scenario_free(&s);
}

/* With the CPUs nearly gone, the job that wants memory is the better match. */
TEST(tetris_takes_the_job_that_matches_what_is_free)
{
    struct scenario s;
    scenario_of(&s, HOSTS "n,gpu,2,10,100\n",
                JOBS ",cpus,memory_gb\nfirst,0,1,100,7,1\ncpus,1,1,10,3,10\nmemory,1,1,10,1,30\n",
                NULL);
    scenario_audit(&s, "tetris", "pack");
    CHECK_STARTS(&s, "0 11 1");
    scenario_free(&s);
}

TEST(a_limit_that_never_binds_changes_no_start_under_tetris)
{
    for (uint64_t seed = 0; seed < scenario_seeds(8); seed++) {
        struct scenario s;
        scenario_random(&s, seed, WITH_NODES);
        scenario_run(&s, "tetris", "pack");
        const char *unlimited = scenario_times(&s, false);
        scenario_rebind(&s, (struct workload_options){.limits.path = "user,gpus\n*,1000\n"});
        scenario_run(&s, "tetris", "pack");
        CHECK_STARTS(&s, unlimited);
        scenario_free(&s);
    }
}

TEST(priority_preempts_lower_classes)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS ",class,priority\na,0,1,50,low,9\nb,10,1,20,,0\nc,15,1,5,,1\n", NULL);
    scenario_audit(&s, "priority", "pack");
    CHECK_ENDS(&s, "75 35 20");
    scenario_audit(&s, "priority:preempt=class", "pack");
    CHECK_ENDS(&s, "75 30 35");
    scenario_audit(&s, "priority:preempt=no", "pack");
    CHECK_ENDS(&s, "50 75 55");
    scenario_free(&s);
}

TEST(a_quota_holds_and_what_is_borrowed_is_taken_back)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS ",user\na,0,1,100,ann\nb,0,1,30,ann\nc,10,1,5,bob\n", NULL);
    scenario_audit(&s, "priority:user_quota=1", "pack");
    CHECK_ENDS(&s, "100 130 15");
    scenario_audit(&s, "priority:user_quota=1:borrow=yes", "pack");
    CHECK_ENDS(&s, "100 35 15");
    scenario_free(&s);
}

TEST(fair_share_serves_those_who_have_used_less_and_forgets)
{
    /* Ann's 1,000 s lie 9 half-lives of 1,000 s back, which leaves less than Bob's fresh 100 s. */
    struct scenario s;
    scenario_of(&s, "1",
                JOBS
                ",user\na,0,1,1000,ann\nb,10000,1,100,bob\na2,10001,1,10,ann\nb2,10002,1,10,bob\n",
                NULL);
    scenario_audit(&s, "fair-share:period=0", "pack");
    CHECK_STARTS(&s, "0 10000 10110 10100");
    scenario_audit(&s, "fair-share:period=0:half_life=1000", "pack");
    CHECK_STARTS(&s, "0 10000 10100 10110");
    scenario_free(&s);
}

/* Cat has used nothing, but is in the account that has used more. */
TEST(fair_tree_ranks_accounts_before_their_users)
{
    struct scenario s;
    scenario_of(&s, "1",
                JOBS ",user,entity\na,0,1,100,ann,x\nb,100,1,50,bob,y\nc,101,1,10,cat,x\n"
                     "b2,102,1,10,bob,y\n",
                NULL);
    scenario_audit(&s, "fair-share:period=0", "pack");
    CHECK_STARTS(&s, "0 100 160 150");
    scenario_free(&s);
}

TEST(fair_share_tends_to_the_weights)
{
    char jobs[16384] = JOBS ",user\n";
    for (int j = 0; j < 400; j++)
        sprintf(jobs + strlen(jobs), "%d,0,1,10,%s\n", j, j % 2 ? "ann" : "bob");
    struct scenario s;
    scenario_of(&s, "1", jobs, NULL);
    scenario_audit(&s, "fair-share:period=0:weights=ann/3/bob/1", "pack");
    int anns = 0;
    for (size_t j = 1; j < s.jobs.count; j += 2)
        anns += s.outcomes[j].end_time <= 2000 * SECOND;
    CHECK_NEAR(anns, 150, 1);
    scenario_free(&s);
}

/* Paired they do 0.8 and 0.7 of their speeds, so the host leaves 0.5. */
TEST(antman_keeps_the_guaranteed_speed_and_lends_the_rest)
{
    struct scenario s;
    scenario_of(
        &s, "1", "job_id,num_gpus,model,steps,class\nsure,1,a,100,\nspare,1,b,80,spot\n",
        "model,gpu_type,partner,steps_per_sec\na,gpu,,1\nb,gpu,,1\na,gpu,b,0.8\nb,gpu,a,0.7\n");
    scenario_audit(&s, "antman", "pack");
    CHECK_ENDS(&s, "100 130");
    scenario_free(&s);
}

TEST(a_service_reports_the_time_for_which_it_met_its_rate)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS ",model,required_rate\nmet,0,0.5,100,m,4\nshort,0,0.25,100,m,4\n",
                "model,gpu_type,num_gpus,steps_per_sec\nm,gpu,0.25,3\nm,gpu,0.5,5\n");
    scenario_run(&s, "antman", "pack");
    CHECK_ENDS(&s, "100 100");
    CHECK_EQUAL(s.outcomes[0].served, 100 * SECOND);
    CHECK_EQUAL(s.outcomes[1].served, 0);
    scenario_free(&s);
}

TEST(each_partition_has_its_own_queue)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,partition\nm,gpu,1,p\nn,gpu,1,q\n",
                JOBS ",partition\na,0,1,10,p\nb,1,1,10,p\nc,2,1,10,q\n", NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "0 10 2");
    scenario_free(&s);
}

TEST(replay_starts_jobs_as_recorded_even_beyond_capacity)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS ",recorded_start\na,0,1,10,7\nb,0,1,10,9\n", NULL);
    scenario_run(&s, "replay", "pack");
    CHECK_ENDS(&s, "17 19");
    scenario_free(&s);
}

/* Ann's first job to arrive says 1, and Bob's says 2, so Bob has the lower share when x ends. */
TEST(a_tenant_has_the_weight_of_its_first_job_to_arrive)
{
    struct scenario s;
    scenario_of(&s, "3",
                JOBS ",user,weight\na1,3,1,100,ann,5\nb1,4,1,100,bob,2\nx,2,1,8,x,1\n"
                     "a0,1,1,100,ann,1\nb0,0,1,100,bob,2\n",
                NULL);
    scenario_audit(&s, "drf", "pack");
    CHECK_STARTS(&s, "100 10 2 1 0");
    scenario_free(&s);
}

/* Ann may hold 2 GPUs. Her gang waits for them, and holds up neither Bob nor her own small job. */
TEST(a_job_over_its_limit_blocks_nobody)
{
    static const char *const blocking[] = {"fifo", "drf:skip=no", "fair-share", "priority:skip=no",
                                           "antman"};
    struct scenario s;
    scenario_of(&s, "4",
                JOBS ",user\na,0,1,10,ann\ngang,1,2,10,ann\nb,2,1,5,bob\nsmall,3,1,5,ann\n", NULL);
    scenario_rebind(&s, (struct workload_options){.limits = {.path = "user,gpus\nann,2\n"}});
    for (size_t p = 0; p < COUNT_OF(blocking); p++) {
        scenario_audit(&s, blocking[p], "pack");
        CHECK_STARTS(&s, "0 10 2 3");
    }
    scenario_free(&s);
}

/* One GPU is idle until 100. The short job fits that gap, but three gangs stand ahead of it. */
TEST(fair_share_backfills_only_as_far_as_it_scans)
{
    struct scenario s;
    scenario_of(&s, "2",
                JOBS ",user\nfirst,0,1,100,ann\ng1,1,2,10,ann\ng2,1,2,10,bob\ng3,1,2,10,cat\n"
                     "short,1,1,5,bob\n",
                NULL);
    scenario_audit(&s, "fair-share:share=0:age=0:backfill=yes:scan=4", "pack");
    CHECK_STARTS(&s, "0 100 110 120 1");
    scenario_audit(&s, "fair-share:share=0:age=0:backfill=yes:scan=3", "pack");
    CHECK_STARTS(&s, "0 100 110 120 130");
    scenario_free(&s);
}
