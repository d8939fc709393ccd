/* The short cuts that share policies and allox take in a long queue, against runs without them. */
#include "../support/scenario.h"

#include "base/random.h"

#include <stdio.h>

#define RATES                                                                                      \
    "model,gpu_type,steps_per_sec\n"                                                               \
    "m0,fast,1\nm0,slow,1\nm1,fast,2\nm1,slow,1\nm2,fast,5\nm2,slow,1\n"

/* Jobs of one GPU and of three models and users, a number of seconds apart. */
static void make_queue(struct scenario *s, int count, int gap)
{
    static char jobs[20000];
    struct rng rng = rng_seeded(1, 1);
    int length = sprintf(jobs, "job_id,submit_time,num_gpus,model,steps,user\n");
    for (int j = 0; j < count; j++)
        length += sprintf(jobs + length, "%d,%d,1,m%d,%u,u%d\n", j, j * gap, j % 3,
                          300 + rng_below(&rng, 3000), j / 3 % 3);
    scenario_of(s, "fast:2,slow:2", jobs, RATES);
    s->config.round = 100 * SECOND;
}

static double jct_under(struct scenario *s, const char *policy)
{
    scenario_run(s, policy, "pack");
    return scenario_avg_jct(s);
}

/* On 4 GPUs a queue is long from 80 jobs on, and the ordered policies look at 40. */
TEST(share_policies_stay_near_their_exact_results)
{
    static const char *const names[] = {"max-min", "finish-time-fair", "hierarchical", "share-fifo",
                                        "share-sjf"};
    struct scenario s;
    make_queue(&s, 200, 40);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        double exact = jct_under(&s, scenario_text(&s, "%s:window=all", names[i]));
        scenario_audit(&s, names[i], "pack");
        CHECK(scenario_avg_jct(&s) != exact || !strncmp(names[i], "share-", 6));
        CHECK_NEAR(scenario_avg_jct(&s) / exact, 1, 0.05);
    }
    scenario_free(&s);
}

/* Fractions leave gaps on the GPUs, so counting overrates what a round can take. */
TEST(a_long_queue_on_full_nodes_stays_near_its_exact_results)
{
    static char jobs[20000];
    struct rng rng = rng_seeded(2, 1);
    int length = sprintf(jobs, "job_id,submit_time,num_gpus,duration\n");
    for (int j = 0; j < 200; j++)
        length += sprintf(jobs + length, "%d,%d,0.%u,%u\n", j, j * 20, 1 + rng_below(&rng, 9),
                          300 + rng_below(&rng, 3000));
    struct scenario s;
    scenario_of(&s, "2x2", jobs, NULL);
    s.config.round = 100 * SECOND;
    double exact = jct_under(&s, "max-min:window=all");
    scenario_audit(&s, "max-min", "pack");
    CHECK_NEAR(scenario_avg_jct(&s) / exact, 1, 0.05);
    scenario_free(&s);
}

TEST(a_short_job_takes_a_place_in_a_full_window)
{
    struct scenario s;
    scenario_of(&s, "1",
                "job_id,submit_time,num_gpus,duration\na,0,1,5000\nb,0,1,6000\nc,100,1,200\n",
                NULL);
    s.config.round = 100 * SECOND;
    scenario_audit(&s, "share-sjf:window=2", "pack");
    CHECK_ENDS(&s, "5200 11200 300");
    scenario_free(&s);
}

/* What is left of a best schedule is a best schedule of the jobs that are left. */
TEST(allox_loses_nothing_on_a_batch_by_keeping_its_matching)
{
    struct scenario s;
    make_queue(&s, 60, 0);
    CHECK_NEAR(jct_under(&s, "allox"), jct_under(&s, "allox:match=always"), 1e-4);
    scenario_free(&s);
}

TEST(allox_places_arrivals_about_as_well_as_a_matching)
{
    struct scenario s;
    make_queue(&s, 90, 40);
    CHECK_NEAR(jct_under(&s, "allox") / jct_under(&s, "allox:match=always"), 1, 0.01);
    scenario_free(&s);
}

TEST(allox_with_alpha_chooses_among_the_oldest_part_of_the_queue)
{
    struct scenario s;
    scenario_of(&s, "1", "job_id,num_gpus,duration\na,1,40\nb,1,30\nc,1,20\nd,1,10\n", NULL);
    scenario_audit(&s, "allox:alpha=0.5", "pack");
    CHECK_STARTS(&s, "30 0 70 90");
    scenario_free(&s);
}

/* Equal GPU time is 4/3 GPUs each, so b runs 2/3 of the time. Equal time is a half each. */
TEST(gandiva_fair_can_even_out_time_in_place_of_gpu_time)
{
    struct scenario s;
    scenario_of(&s, "4", "job_id,num_gpus,duration,user\na,4,6000,x\nb,2,6000,y\nc,2,6000,z\n",
                NULL);
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "gandiva-fair", "pack");
    CHECK_NEAR(to_seconds(s.outcomes[1].end_time), 6000 * 3 / 2.0, 30);
    scenario_audit(&s, "gandiva-fair:equal=time", "pack");
    CHECK_NEAR(to_seconds(s.outcomes[1].end_time), 6000 * 2, 30);
    scenario_free(&s);
}
