/* shockwave: its program against an exhaustive search, and its aims in simulation. */
#include "../support/scenario.h"

#include "base/random.h"
#include "policy/plan/shockwave_market.h"

enum { BUYERS = 4, HORIZON = 5 };

/* The lower envelope of the chords of the logarithm over fifths, which begin at 1e-6. */
static double chord_log(double part)
{
    double least = 0;
    for (int i = 0; i < 5; i++) {
        double from = log(i ? i / 5.0 : 1e-6), to = log((i + 1) / 5.0);
        least = fmin(least, from + (5 * part - i) * (to - from));
    }
    return least;
}

/* The objective, or -INFINITY for rounds that are not allowed. */
static double objective(const struct market *market, const int *rounds)
{
    double value = 0, used = 0, longest = 0;
    for (int j = 0; j < BUYERS; j++) {
        const struct buyer *buyer = &market->buyers[j];
        if (rounds[j] < buyer->least || rounds[j] > HORIZON)
            return -INFINITY;
        value += buyer->weight * chord_log((buyer->done + rounds[j]) / (buyer->done + buyer->left));
        used += rounds[j];
        longest = fmax(longest, buyer->left - rounds[j]);
    }
    return used > market->gpus * HORIZON ? -INFINITY : value - market->makespan_weight * longest;
}

TEST(the_market_finds_the_best_rounds_for_jobs_of_one_gpu)
{
    for (uint64_t seed = 0; seed < scenario_seeds(100); seed++) {
        check_context("seed %d", (int)seed);
        struct rng rng = rng_seeded(seed, 1);
        struct buyer buyers[BUYERS];
        for (int j = 0; j < BUYERS; j++) {
            buyers[j] = (struct buyer){.gpus = 1, .done = rng_below(&rng, 8)};
            buyers[j].left = 2 + rng_below(&rng, 12);
            buyers[j].weight = 1 + rng_below(&rng, 5);
            buyers[j].least = (int)rng_below(&rng, 3);
        }
        struct market market = {buyers, BUYERS, HORIZON, (double)(1 + seed % 2),
                                (double)(seed % 7) / 2};
        double best = -INFINITY;
        int rounds[BUYERS];
        for (int choice = 0; choice < 6 * 6 * 6 * 6; choice++) {
            for (int j = 0, rest = choice; j < BUYERS; j++, rest /= HORIZON + 1)
                rounds[j] = rest % (HORIZON + 1);
            best = fmax(best, objective(&market, rounds));
        }
        CHECK_EQUAL(market_clear(&market), best > -INFINITY);
        for (int j = 0; j < BUYERS; j++)
            rounds[j] = buyers[j].rounds;
        if (best > -INFINITY)
            CHECK_NEAR(objective(&market, rounds), best, 1e-9);
    }
}

static void run(struct scenario *s, const char *cluster, const char *jobs, const char *policy)
{
    scenario_of(s, cluster, jobs, NULL);
    s->config.round = 100 * SECOND;
    scenario_audit(s, policy, "pack");
}

/* No schedule ends before the long job does, and only one that never stops it ends then. */
TEST(the_longest_job_runs_throughout)
{
    struct scenario s;
    run(&s, "2", "job_id,num_gpus,duration\na,1,300\nb,1,300\nc,1,300\nlong,1,12000\n",
        "shockwave:lambda=0:k=1");
    CHECK_EQUAL(s.outcomes[3].end_time, 12000 * SECOND);
    scenario_audit(&s, "finish-time-fair", "pack");
    CHECK(s.outcomes[3].end_time > 12000 * SECOND);
    scenario_free(&s);
}

/* The short job's fair finish is at 1,000 + 2 x 500. Without weights, the penalty on the makespan
 * keeps it waiting until the long job has less left than a plan covers. */
TEST(a_job_that_falls_behind_its_fair_finish_time_outbids_the_longest)
{
    const char *jobs = "job_id,submit_time,num_gpus,duration\nlong,0,1,50000\nshort,1000,1,500\n";
    struct scenario s;
    run(&s, "1", jobs, "shockwave");
    CHECK(s.outcomes[1].end_time <= 3000 * SECOND);
    scenario_audit(&s, "shockwave:lambda=0:k=1", "pack");
    CHECK(s.outcomes[1].end_time > 48000 * SECOND);
    scenario_free(&s);
}

/* `long` does 20 steps on the slow GPU until the round after `short` has ended, and its other 180
 * at two a second. */
/* No other job can have its GPU, so it runs on even in rounds for which the plan has no place. */
TEST(shockwave_leaves_a_job_on_a_node_that_drains)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\nm,gpu,1\nn,gpu,1\n",
                "job_id,submit_time,num_gpus,duration\n"
                "kept,0,1,50000\na,20,1,90000\nb,21,1,90000\nc,22,1,90000\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){
                            .outages.path = "node,start_time,end_time,state\nm,10,900000,drain\n"});
    scenario_audit(&s, "shockwave", "pack");
    CHECK_EQUAL(s.outcomes[0].end_time, 50000 * SECOND);
    scenario_free(&s);
}

TEST(shockwave_moves_a_job_to_a_faster_type_that_has_room)
{
    struct scenario s;
    scenario_of(&s, "fast:1,slow:1",
                "job_id,model,steps,num_gpus,gpu_types\nshort,m,30,1,fast\nlong,m,200,1,\n",
                "model,gpu_type,steps_per_sec\nm,fast,2\nm,slow,1\n");
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "shockwave:horizon=1", "pack");
    CHECK_ENDS(&s, "15 110");
    scenario_free(&s);
}
