/* The share policies, allox and gandiva in simulation. SHARE_CASES=N tries more seeds. */
#include "../support/scenario.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

#define HEADER "job_id,submit_time,num_gpus,duration\n"
#define STEPS "job_id,submit_time,num_gpus,model,steps\n"
#define RATES "model,gpu_type,partner,steps_per_sec\n"

static uint64_t cases(uint64_t usual)
{
    const char *text = getenv("SHARE_CASES");
    return text ? strtoull(text, NULL, 10) : usual;
}

static void audit_seeds(const char *const *policies_to_try, uint64_t seeds)
{
    for (uint64_t seed = 0; seed < cases(seeds); seed++) {
        struct scenario s;
        struct rng rng = rng_seeded(seed, 1);
        unsigned features = rng_below(&rng, WITH_EVERYTHING + 1) | WITH_TYPES | WITH_MODELS;
        features = seed % 4 ? features : WITH_EVERYTHING;
        /* A timeline does not show a move between two MIG slices of one GPU, which is a restart. */
        if (features & WITH_OVERHEAD && features & WITH_FRACTIONS)
            features &= ~(unsigned)(seed / 4 % 2 ? WITH_OVERHEAD : WITH_FRACTIONS);
        scenario_random(&s, seed, features);
        s.config.solver = seed % 5 == 1 ? SOLVER_GLPK : SOLVER_AUTO;
        for (const char *const *policy = policies_to_try; *policy; policy++)
            scenario_audit(&s, *policy, seed % 2 ? "first-fit" : "pack");
        scenario_free(&s);
    }
}

TEST(max_min_passes_the_audit)
{
    audit_seeds((const char *[]){"max-min", "max-min:aware=no", "max-min:slack=4",
                                 "max-min:rounds=gavel:resolve=100", NULL},
                20);
}

TEST(the_other_objectives_pass_the_audit)
{
    audit_seeds((const char *[]){"makespan", "finish-time-fair", "finish-time-fair:aware=no",
                                 "max-throughput", "max-throughput:aware=no",
                                 "max-throughput:rounds=sia", "min-cost", "min-cost:slo=yes",
                                 "hierarchical", "hierarchical:within=fifo", "share-fifo",
                                 "share-sjf:aware=no", "gandiva-fair", NULL},
                6);
}

TEST(pairs_pass_the_audit)
{
    audit_seeds((const char *[]){"max-min:pairs=yes", "max-min:pairs=yes:aware=no",
                                 "makespan:pairs=yes", "finish-time-fair:pairs=yes",
                                 "max-throughput:pairs=yes", "max-throughput:pairs=yes:rounds=sia",
                                 "min-cost:slo=yes:pairs=yes", "hierarchical:within=fifo:pairs=yes",
                                 "share-fifo:pairs=yes", "gandiva-fair:pairs=yes", NULL},
                3);
}

TEST(allox_and_gandiva_pass_the_audit)
{
    audit_seeds((const char *[]){"allox", "allox:window=2", "gandiva", "gandiva:aware=no", NULL},
                20);
}

static void run(struct scenario *s, const char *cluster, const char *jobs, const char *rates,
                const char *policy)
{
    scenario_of(s, cluster, jobs, rates);
    s->config.round = 10 * SECOND;
    scenario_audit(s, policy, "pack");
}

/* a wins the first tie by its rank, and b the second by running. a ends within the fourth round. */
TEST(two_jobs_take_turns_and_a_freed_gpu_is_used_at_once)
{
    struct scenario s;
    run(&s, "1", HEADER "a,0,1,14\nb,0,1,30\n", NULL, "max-min");
    CHECK_STARTS(&s, "0 10");
    CHECK_ENDS(&s, "34 44");
    scenario_audit(&s, "max-min:rounds=gavel", "pack");
    CHECK_ENDS(&s, "34 50");
    scenario_free(&s);
}

/* b runs until it has had the 100 s that a has had. Equal jobs alternate, as a wins every tie. */
TEST(rounds_sia_ranks_by_all_the_time_that_a_job_has_run)
{
    struct scenario s;
    run(&s, "1", HEADER "a,0,1,200\nb,100,1,110\n", NULL, "max-min:rounds=sia");
    CHECK_ENDS(&s, "310 220");
    scenario_set_jobs(&s, HEADER "a,0,1,20\nb,0,1,20\n");
    scenario_audit(&s, "max-min:rounds=sia", "pack");
    CHECK_ENDS(&s, "30 40");
    scenario_free(&s);
}

TEST(resolve_makes_a_new_job_wait_for_its_share)
{
    struct scenario s;
    run(&s, "1", HEADER "a,0,1,1000\nb,1,1,5\n", NULL, "share-sjf");
    CHECK_STARTS(&s, "0 10");
    scenario_audit(&s, "share-sjf:resolve=95", "pack");
    CHECK_STARTS(&s, "0 100");
    scenario_free(&s);
}

TEST(slack_cuts_switching)
{
    struct scenario s;
    run(&s, "1", HEADER "a,0,1,1000\nb,0,1,1000\n", NULL, "max-min");
    int32_t plain = s.outcomes[0].preemptions;
    scenario_audit(&s, "max-min:slack=4", "pack");
    CHECK(plain >= 49 && s.outcomes[0].preemptions * 4 < plain);
    scenario_free(&s);
}

/* Were no round skipped, this would take 3 x 10^15 of them. */
TEST(rounds_that_change_nothing_are_skipped)
{
    struct scenario s;
    scenario_of(&s, "2", HEADER "a,0,1,3000000000\nb,7,1,5\n", NULL);
    s.config.round = SECOND;
    scenario_audit(&s, "max-min", "pack");
    CHECK_ENDS(&s, "3000000000 12");
    scenario_free(&s);
}

TEST(a_run_ends_although_the_overhead_exceeds_the_round)
{
    struct scenario s;
    scenario_of(&s, "1", HEADER "a,0,1,500\nb,0,1,500\nc,0,1,500\n", NULL);
    s.config.round = 10 * SECOND;
    s.config.overhead = 25 * SECOND;
    scenario_audit(&s, "max-min", "pack");
    scenario_audit(&s, "gandiva", "pack");
    scenario_free(&s);
}

/* Levels are GPU time, so the gang gets 1/5 of its time, and its 100 s take about 500. */
TEST(a_gang_gets_its_share_beside_small_jobs)
{
    struct scenario s;
    run(&s, "4", HEADER "a,0,1,9000\nb,0,1,9000\nc,0,1,9000\nd,0,1,9000\ngang,0,4,100\n", NULL,
        "max-min");
    CHECK_NEAR(to_seconds(s.outcomes[4].end_time), 500, 50);
    scenario_free(&s);
}

/* 600 jobs on 2 GPUs: most are inactive, yet each has a round before any has its second. */
TEST(a_crowd_takes_turns_in_order)
{
    char jobs[16000] = HEADER;
    for (int j = 0; j < 600; j++)
        sprintf(jobs + strlen(jobs), "%d,0,1,30\n", j);
    struct scenario s;
    run(&s, "2", jobs, NULL, "max-min");
    for (int j = 0; j < 600; j++)
        CHECK_EQUAL(s.outcomes[j].start_time, 10 * SECOND * (j / 2));
    scenario_free(&s);
}

TEST(a_job_beyond_the_window_still_gets_an_idle_gpu)
{
    static char jobs[32000];
    strcpy(jobs, "job_id,num_gpus,duration,gpu_types\n");
    for (int j = 0; j < 1100; j++)
        sprintf(jobs + strlen(jobs), "%d,1,0.1,%s\n", j, j < 1099 ? "v100" : "k80");
    struct scenario s;
    run(&s, "v100:1,k80:1", jobs, NULL, "share-fifo");
    CHECK_EQUAL(s.outcomes[1099].start_time, 0);
    CHECK_EQUAL(s.outcomes[1098].end_time, 1099 * SECOND / 10);
    scenario_free(&s);
}

/* Together each does 0.8 steps a second. a's 40 end at 50; b then has 60 left, at 1 a second. */
TEST(the_survivor_of_a_pair_speeds_up)
{
    struct scenario s;
    run(&s, "g:1", STEPS "a,0,1,m,40\nb,0,1,m,100\n", RATES "m,g,,1\nm,g,m,0.8\n",
        "max-min:pairs=yes");
    CHECK_ENDS(&s, "50 110");
    scenario_audit(&s, "gandiva", "pack");
    CHECK_ENDS(&s, "50 110");
    scenario_free(&s);
}

/* By turns the gang runs in one round of three. With 2/5 of a GPU, like the others, in one of five.
 */
TEST(gandiva_can_give_each_job_equal_gpu_time)
{
    struct scenario s;
    run(&s, "2", HEADER "a,0,1,9000\nb,0,1,9000\nc,0,1,9000\nd,0,1,9000\ngang,0,2,1000\n", NULL,
        "gandiva");
    CHECK_NEAR(to_seconds(s.outcomes[4].end_time), 3000, 30);
    scenario_audit(&s, "gandiva:equal=gpu-time", "pack");
    CHECK_NEAR(to_seconds(s.outcomes[4].end_time), 5000, 50);
    scenario_free(&s);
}

/* A late job gets no turns for the time before it came: it has one round of three from then on. */
TEST(gandiva_gives_a_late_job_no_credit)
{
    struct scenario s;
    run(&s, "1", HEADER "a,0,1,9000\nb,0,1,9000\nlate,5000,1,1000\n", NULL,
        "gandiva:equal=gpu-time");
    CHECK_NEAR(to_seconds(s.outcomes[2].end_time), 8000, 30);
    scenario_free(&s);
}

/* One round on trial does 2 steps each; the other 2 x 20 go by turns. */
TEST(gandiva_gives_up_a_packing_that_does_not_pay)
{
    struct scenario s;
    run(&s, "g:1", STEPS "a,0,1,m,22\nb,0,1,m,22\n", RATES "m,g,,1\nm,g,m,0.2\n", "gandiva");
    CHECK_STARTS(&s, "0 0");
    CHECK_ENDS(&s, "40 50");
    scenario_free(&s);
}

/* One round on trial does 2 steps each of a and b. The other 20 + 20 + 20 go by turns. */
TEST(gandiva_does_not_try_a_packing_again_for_other_cpus)
{
    struct scenario s;
    run(&s, "g:1",
        "job_id,submit_time,num_gpus,model,steps,cpus\na,0,1,m,22,1\nb,0,1,m,22,2\nc,0,1,m,20,3\n",
        RATES "m,g,,1\nm,g,m,0.2\n", "gandiva");
    CHECK_ENDS(&s, "60 70 50");
    scenario_free(&s);
}

/* b has no rate beside a, but c has: at 0.8 steps a second each, a and c end at 10. */
TEST(gandiva_packs_a_job_that_waits_behind_one_without_a_partner)
{
    struct scenario s;
    run(&s, "g:1", STEPS "a,0,1,m,8\nb,0,1,n,5\nc,0,1,m,8\n",
        RATES "m,g,,1\nm,g,m,0.8\nn,g,,1\nn,g,n,0.8\n", "gandiva");
    CHECK_ENDS(&s, "10 15 10");
    scenario_free(&s);
}

/* The node has 4 CPUs, and a takes 2. Only the last job fits beside it. */
TEST(gandiva_packs_the_job_for_which_the_node_has_cpus)
{
    struct scenario s;
    run(&s, "node,gpu_type,num_gpus,cpus\nn,g,1,4\n",
        "job_id,num_gpus,model,steps,cpus\na,1,m,8,2\nb,1,m,5,3\nc,1,m,8,2\n",
        RATES "m,g,,1\nm,g,m,0.8\n", "gandiva");
    CHECK_ENDS(&s, "10 15 10");
    scenario_free(&s);
}

TEST(gandiva_finds_the_one_host_of_a_jobs_size_among_many)
{
    struct scenario s;
    scenario_of(&s, "g:128", HEADER "a,0,1,1\n",
                "model,gpu_type,num_gpus,partner,steps_per_sec\nm,g,1,,1\nm,g,1,m,0.9\nm,g,2,,2\nm,"
                "g,2,m,1.8\n");
    const char *jobs = STEPS "guest,10,2,m,20\nhost,0,2,m,200\n";
    for (int j = 0; j < 126; j++)
        jobs = scenario_text(&s, "%s%d,0,1,m,100\n", jobs, j);
    scenario_set_jobs(&s, jobs);
    for (s.config.seed = 0; s.config.seed < 4; s.config.seed++) {
        scenario_run(&s, "gandiva", "pack");
        CHECK_EQUAL(s.outcomes[0].start_time, 10 * SECOND);
    }
    scenario_free(&s);
}

/* When a ends at 5, c moves from the medium GPU to the fast one. b, which started before c, then
 * takes the medium one: it has done 5 steps, and does 20 more at 2 a second. */
TEST(gandiva_migrates_to_a_gpu_that_another_migration_has_left)
{
    struct scenario s;
    run(&s, "fast:1,medium:1,slow:1", STEPS "a,0,1,m,20\nd,0,1,m,2\nb,0,1,n,25\nc,1,1,m,88\n",
        RATES "m,fast,,4\nm,medium,,2\nm,slow,,1\nn,fast,,1\nn,medium,,2\nn,slow,,1\n", "gandiva");
    CHECK_ENDS(&s, "5 1 15 25");
    scenario_free(&s);
}

/* b does 5 steps on the slow GPU, and moves when a ends: 40 more at 4 a second. */
TEST(gandiva_migrates_to_a_faster_gpu_that_falls_idle)
{
    struct scenario s;
    run(&s, "fast:1,slow:1", STEPS "a,0,1,m,20\nb,0,1,m,45\n", RATES "m,fast,,4\nm,slow,,1\n",
        "gandiva");
    CHECK_ENDS(&s, "5 15");
    scenario_free(&s);
}

/* The best of all 3^6 ways to deal six jobs to three GPUs, each of which runs its shortest first.
 */
static double least_total_time(double run_time[6][3])
{
    double least = INFINITY;
    for (int deal = 0; deal < 729; deal++) {
        int gpu[6];
        double total = 0;
        for (int j = 0, rest = deal; j < 6; j++, rest /= 3) {
            gpu[j] = rest % 3;
            total += run_time[j][gpu[j]];
            for (int i = 0; i < j; i++)
                total += gpu[i] == gpu[j] ? fmin(run_time[i][gpu[i]], run_time[j][gpu[j]]) : 0;
        }
        least = fmin(least, total);
    }
    return least;
}

TEST(allox_gives_the_least_total_completion_time)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct rng rng = rng_seeded(seed, 2);
        char jobs[1000] = STEPS, rates[1000] = RATES;
        double run_time[6][3];
        for (int j = 0; j < 6; j++) {
            unsigned steps = 10 + rng_below(&rng, 500), fast = 1 + rng_below(&rng, 9);
            sprintf(jobs + strlen(jobs), "%d,0,1,m%d,%u\n", j, j, steps);
            sprintf(rates + strlen(rates), "m%d,fast,,%u\nm%d,slow,,2\n", j, fast, j);
            run_time[j][0] = (double)steps / fast;
            run_time[j][1] = run_time[j][2] = steps / 2.0;
        }
        struct scenario s;
        run(&s, "fast:1,slow:2", jobs, rates, "allox");
        CHECK_NEAR(6 * scenario_avg_jct(&s), least_total_time(run_time), 1e-4);
        scenario_free(&s);
    }
}

/* A step costs 1 on the cheap type and 2 on the dear one, which is twice as fast. 1,000 steps by
 * 800 s need 200 s on the dear type, for a cost of 1,400; aiming three rounds early adds 60. */
TEST(min_cost_pays_for_a_dear_type_only_as_far_as_a_deadline_needs)
{
    struct scenario s;
    run(&s, "cheap:1@3600,dear:1@14400", "job_id,num_gpus,model,steps,deadline\na,1,m,1000,800\n",
        RATES "m,cheap,,1\nm,dear,,2\n", "min-cost");
    CHECK_ENDS(&s, "1000");
    CHECK_NEAR(s.outcomes[0].cost, 1000, 1e-6);
    scenario_audit(&s, "min-cost:slo=yes", "pack");
    CHECK(s.outcomes[0].end_time <= 800 * SECOND);
    CHECK_NEAR(s.outcomes[0].cost, 1450, 50);
    scenario_free(&s);
}
