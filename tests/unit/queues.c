/* The defining property of each queue policy. Expected times are worked out from the rule. */
#include "../support/scenario.h"

#include "base/random.h"

#include <stdio.h>

#define JOBS "job_id,submit_time,num_gpus,duration"

TEST(fifo_blocks_unless_it_may_skip)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS "\na,0,1,10\nb,1,2,10\nc,2,1,5\n", NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "0 10 20");
    scenario_audit(&s, "fifo:skip=yes", "pack");
    CHECK_STARTS(&s, "0 10 2");
    scenario_free(&s);
}

TEST(sjf_takes_the_shortest_and_aging_the_one_that_waited)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS "\na,0,1,100\nb,1,1,50\nc,90,1,10\n", NULL);
    scenario_audit(&s, "sjf", "pack");
    CHECK_STARTS(&s, "0 110 100");
    scenario_audit(&s, "sjf:aging=0.5", "pack"); /* 50 - 49.5 against 10 - 5 */
    CHECK_STARTS(&s, "0 100 150");
    scenario_free(&s);
}

TEST(srtf_goes_by_time_and_srsf_by_service)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\nwide,0,4,10\nthin,0,1,20\n", NULL);
    scenario_audit(&s, "srtf", "pack");
    CHECK_ENDS(&s, "10 30");
    scenario_audit(&s, "srsf", "pack");
    CHECK_ENDS(&s, "30 20");
    scenario_free(&s);
}

/* Its three jobs on two GPUs, for which it gives 9.3, 10.0 and 11.7. */
TEST(the_example_of_the_tiresias_paper)
{
    static const char jobs[] = JOBS "\na,0,2,2\nb,0,1,8\nc,0,2,6\n";
    struct scenario s;
    char gittins[128];
    scenario_of(&s, "2", jobs, NULL);
    scenario_audit(&s, "srsf", "pack");
    CHECK_NEAR(scenario_avg_jct(&s), 9.3, 0.05);
    snprintf(gittins, sizeof gittins, "gittins:thresholds=4/8/12:order=start:history=%s",
             scenario_file(&s, jobs));
    scenario_audit(&s, gittins, "pack");
    CHECK_NEAR(scenario_avg_jct(&s), 10.0, 0.05);
    scenario_audit(&s, "las:thresholds=none:tick=1", "pack");
    CHECK_NEAR(scenario_avg_jct(&s), 11.7, 0.05);
    scenario_free(&s);
}

TEST(las_demotes_at_a_threshold_of_gpu_seconds_and_a_restart_costs)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS ",model\nlong,0,2,100,big\nshort,1,2,4,small\n", NULL);
    scenario_audit(&s, "las:thresholds=20", "pack");
    CHECK_ENDS(&s, "104 14");
    s.config.overhead = 3 * SECOND;
    scenario_audit(&s, "las:thresholds=20", "pack");
    CHECK_ENDS(&s, "107 14");
    scenario_rebind(&s,
                    (struct workload_options){.models.path = "model,checkpoint_seconds\nbig,7\n"});
    scenario_run(&s, "las:thresholds=20", "pack");
    CHECK_ENDS(&s, "111 14");
    scenario_free(&s);
}

/* Short jobs keep the GPU busy for 1,000 s. Promoted, the long one runs 10 s, waits 20 s, and then
 * at most for the 10 s of work that has gathered ahead of it for each earlier turn. */
TEST(promotion_bounds_starvation)
{
    char jobs[8192] = JOBS "\nlong,0,1,30\n";
    for (int j = 0; j < 200; j++)
        sprintf(jobs + strlen(jobs), "s%d,%d,1,5\n", j, 5 * j + 9);
    struct scenario s;
    scenario_of(&s, "1", jobs, NULL);
    scenario_audit(&s, "las:thresholds=10", "pack");
    CHECK_EQUAL(s.outcomes[0].end_time, 1030 * SECOND);
    scenario_audit(&s, "las:thresholds=10:promote=2", "pack");
    CHECK(s.outcomes[0].end_time <= (30 + 2 * 20 + 10 + 20) * SECOND);
    scenario_free(&s);
}

/* Past jobs take 10 s or 1,000 s, so one that has outlived 10 s will not end soon. */
TEST(gittins_gives_up_on_a_job_that_has_outlived_the_short_ones)
{
    struct scenario s;
    char policy[128];
    scenario_of(&s, "1", JOBS "\nold,0,1,1000\nnew,20,1,10\n", NULL);
    snprintf(policy, sizeof policy, "gittins:thresholds=500:history=%s",
             scenario_file(&s, JOBS "\na,0,1,10\nb,0,1,1000\n"));
    scenario_audit(&s, policy, "pack");
    CHECK_ENDS(&s, "1010 30");
    scenario_audit(&s, "las:thresholds=500", "pack");
    CHECK_ENDS(&s, "1010 510");
    scenario_free(&s);
}

/* Both are demoted after 10 s each; then the one that does an epoch a second goes first. */
TEST(e_las_prefers_the_faster_epochs_within_a_queue)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS ",epochs\nslow,0,1,50,10\nfast,0,1,50,50\n", NULL);
    scenario_audit(&s, "las:thresholds=10", "pack");
    CHECK_ENDS(&s, "60 100");
    scenario_audit(&s, "e-las:thresholds=10", "pack");
    CHECK_ENDS(&s, "100 60");
    scenario_free(&s);
}

TEST(round_robin_takes_turns)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS "\na,0,1,25\nb,0,1,10\nc,0,1,15\n", NULL);
    scenario_audit(&s, "round-robin:quantum=10", "pack");
    CHECK_ENDS(&s, "50 20 45");
    scenario_free(&s);
}

TEST(backfill_fills_gaps_by_estimates_that_may_be_wrong)
{
    struct scenario s;
    scenario_of(&s, "4",
                JOBS ",estimate\nruns,0,3,100,100\nhead,1,4,10,10\npadded,2,1,5,500\n"
                     "liar,3,1,150,50\n",
                NULL);
    scenario_audit(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 153 163 3");
    scenario_audit(&s, "backfill:estimate=exact", "pack");
    CHECK_STARTS(&s, "0 100 2 110");
    scenario_free(&s);
}

/* When `head` would start if nothing behind it did from `now` on. */
static usec shadow_time(const struct scenario *s, size_t head, usec now)
{
    const struct job_spec *specs = s->jobs.specs;
    for (usec time = now, next;; time = next) {
        double free = s->cluster.gpus;
        next = TIME_NEVER;
        for (size_t j = 0; j < s->jobs.count; j++)
            if ((j < head || s->outcomes[j].start_time < now) && s->outcomes[j].end_time > time) {
                free -= request_gpus(&s->jobs.requests[specs[j].request]);
                next = usec_min(next, s->outcomes[j].end_time);
            }
        if (free >= request_gpus(&s->jobs.requests[specs[head].request]))
            return time;
    }
}

static void random_gangs(struct scenario *s, uint64_t seed)
{
    struct rng rng = rng_seeded(seed, 0);
    char jobs[4096] = JOBS "\n";
    for (uint32_t j = 0, time = 0; j < 60; j++, time += rng_below(&rng, 20)) {
        uint32_t gpus = 1 + rng_below(&rng, 8);
        sprintf(jobs + strlen(jobs), "%u,%u,%u,%u\n", j, time, gpus, 1 + rng_below(&rng, 60));
    }
    scenario_of(s, "8", jobs, NULL);
    check_context("seed %d", (int)seed);
}

TEST(backfill_never_delays_the_reserved_job_when_estimates_hold)
{
    int passed = 0;
    for (uint64_t seed = 0; seed < scenario_seeds(50); seed++) {
        struct scenario s;
        random_gangs(&s, seed);
        scenario_audit(&s, "backfill", "pack");
        usec all_started = 0;
        for (size_t j = 0; j < s.jobs.count; j++) {
            usec start = s.outcomes[j].start_time;
            usec first_in_line = usec_max(all_started, s.jobs.specs[j].submit_time);
            passed += start < first_in_line;
            CHECK(start < first_in_line || start == shadow_time(&s, j, first_in_line));
            all_started = usec_max(all_started, start);
        }
        scenario_free(&s);
    }
    CHECK(passed > 100);
}

TEST(conservative_backfill_starts_no_job_later_than_fifo)
{
    for (uint64_t seed = 0; seed < scenario_seeds(50); seed++) {
        struct scenario s;
        usec fifo[60];
        random_gangs(&s, seed);
        scenario_run(&s, "fifo", "pack");
        for (size_t j = 0; j < COUNT_OF(fifo); j++)
            fifo[j] = s.outcomes[j].start_time;
        scenario_audit(&s, "backfill:depth=all", "pack");
        for (size_t j = 0; j < COUNT_OF(fifo); j++)
            CHECK(s.outcomes[j].start_time <= fifo[j]);
        scenario_free(&s);
    }
}

/* Possible exactly if no window holds more work than its length. */
static bool deadlines_can_be_met(const struct jobs *jobs)
{
    const struct job_spec *all = jobs->specs, *end = all + jobs->count;
    for (const struct job_spec *from = all; from < end; from++)
        for (const struct job_spec *to = all; to < end; to++) {
            usec work = 0;
            for (const struct job_spec *job = all; job < end; job++)
                if (job->submit_time >= from->submit_time && job->deadline <= to->deadline)
                    work += job->duration;
            if (work && work > to->deadline - from->submit_time)
                return false;
        }
    return true;
}

static int count_late(const struct scenario *s)
{
    int late = 0;
    for (size_t j = 0; j < s->jobs.count; j++)
        late += s->outcomes[j].end_time > s->jobs.specs[j].deadline;
    return late;
}

TEST(edf_meets_every_deadline_on_one_gpu_whenever_that_is_possible)
{
    int possible = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        char jobs[1024] = JOBS ",deadline\n";
        for (int j = 0; j < 8; j++) {
            uint32_t submit = rng_below(&rng, 60), work = 1 + rng_below(&rng, 12);
            sprintf(jobs + strlen(jobs), "%d,%u,1,%u,%u\n", j, submit, work,
                    submit + work + rng_below(&rng, 25));
        }
        struct scenario s;
        scenario_of(&s, "1", jobs, NULL);
        scenario_audit(&s, "edf", "pack");
        CHECK_EQUAL(count_late(&s) == 0, deadlines_can_be_met(&s.jobs));
        possible += count_late(&s) == 0;
        scenario_audit(&s, "edf:admit=yes", "pack");
        CHECK_EQUAL(count_late(&s), 0);
        scenario_free(&s);
    }
    CHECK(possible > 20 && possible < 180);
}

/* Ann's jobs have been short and Bob's long, whatever they now declare or truly need. */
TEST(predicted_run_times_follow_each_users_past)
{
    struct scenario s;
    scenario_of(&s, "1",
                JOBS ",user,estimate\na,0,1,10,ann,\nb,10,1,500,bob,\ngate,510,1,10,cat,\n"
                     "b2,511,1,5,bob,600\na2,512,1,50,ann,900\n",
                NULL);
    scenario_audit(&s, "sjf:estimate=predicted", "pack");
    CHECK_STARTS(&s, "0 10 510 570 520");
    scenario_audit(&s, "sjf:estimate=column", "pack");
    CHECK_STARTS(&s, "0 10 510 520 525");
    scenario_free(&s);
}

TEST(a_job_takes_the_fastest_type_unless_speeds_are_hidden)
{
    struct scenario s;
    scenario_of(&s, "slow:1,fast:1", "job_id,num_gpus,model,steps\na,1,m,100\n",
                "model,gpu_type,steps_per_sec\nm,slow,1\nm,fast,4\n");
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "25");
    scenario_audit(&s, "fifo:aware=no", "pack");
    CHECK_ENDS(&s, "100");
    scenario_free(&s);
}

/* In each case `waiter` goes before `small`, and lacks something that only `small` can free. */
TEST(whatever_a_preemption_frees_is_offered_to_all_who_wait)
{
    static const struct {
        const char *cluster, *jobs;
        struct workload_options options;
    } cases[] = {
        {"node,gpu_type,num_gpus,memory_gb\nn,gpu,8,16\n",
         JOBS ",memory_gb,priority\nbig,0,0,5000,16,0\nwaiter,1,1,10,1,2\nsmall,2,0,99,1,1\n",
         {0}},
        {"node,gpu_type,num_gpus,cpus\nn,k80,2,8\nn,v100,1,8\n",
         JOBS ",gpu_types,cpus,priority\nbig,0,2,5000,k80,8,0\nwaiter,1,1,10,v100,1,2\n"
              "small,2,1,99,k80,1,1\n",
         {0}},
        {"node,gpu_type,num_gpus,partition,watts,idle_watts\nn,gpu,2,p,100,0\nm,gpu,1,q,100,0\n",
         JOBS ",partition,priority\nbig,0,2,5000,p,0\nwaiter,1,1,10,q,2\nsmall,2,1,99,p,1\n",
         {.power_cap = 200}},
        {"2",
         JOBS ",user,priority\nbig,0,2,5000,ann,0\nwaiter,1,1,10,ann,2\nsmall,2,1,99,bob,1\n",
         {.limits = {.path = "user,running_jobs\nann,1\n"}}},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct scenario s;
        scenario_of(&s, cases[c].cluster, cases[c].jobs, NULL);
        scenario_rebind(&s, cases[c].options);
        scenario_audit(&s, "srtf", "pack");
        CHECK_STARTS(&s, "0 2 2");
        scenario_audit(&s, "priority", "pack");
        CHECK_STARTS(&s, "0 2 2");
        scenario_free(&s);
    }
}
