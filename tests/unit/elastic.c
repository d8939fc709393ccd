/* The defining property of each elastic policy, on tables small enough to solve on paper. */
#include "../support/scenario.h"

#define JOBS "job_id,num_gpus,min_gpus,max_gpus,model,steps"

/* `linear` gains a step per second from each GPU; `flat` a tenth; `knee` nothing after two. */
static const char rates[] = "model,gpu_type,num_gpus,steps_per_sec\n"
                            "linear,gpu,1,1\nlinear,gpu,2,2\nlinear,gpu,3,3\nlinear,gpu,4,4\n"
                            "flat,gpu,1,1\nflat,gpu,2,1.1\nflat,gpu,3,1.2\nflat,gpu,4,1.3\n"
                            "knee,gpu,1,1\nknee,gpu,2,2\nknee,gpu,3,2.1\nknee,gpu,4,2.2\n";

/* The job's mean size when it has all of one round to itself. */
static double size_of(const struct scenario *s, size_t job)
{
    return s->outcomes[job].gpu_seconds / to_seconds(s->outcomes[job].held);
}

static void run_one_round(struct scenario *s, const char *policy)
{
    s->config.round = 1000 * SECOND;
    scenario_audit(s, policy, "pack");
}

/* A second GPU saves 150 s and 9 s; then a third for the first job saves 50 s. */
TEST(optimus_gives_each_gpu_where_it_saves_most_time)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\na,1,1,4,linear,300\nb,1,1,4,flat,100\n", rates);
    run_one_round(&s, "optimus");
    CHECK_ENDS(&s, "100 100");
    scenario_free(&s);
}

/* Against two GPUs each, 3 and 1 give speed-ups of 1.5 and 0.91, whose harmonic mean is 1.13; for
 * two jobs that both scale, they give 1.5 and 0.5, and 0.75. */
TEST(pollux_maximises_the_harmonic_mean_of_speed_ups)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\na,1,1,4,linear,300\nb,1,1,4,flat,300\n", rates);
    run_one_round(&s, "pollux");
    CHECK_ENDS(&s, "100 300");
    scenario_free(&s);
    scenario_of(&s, "4", JOBS "\na,1,1,4,linear,300\nb,1,1,4,linear,100\n", rates);
    run_one_round(&s, "pollux");
    CHECK_ENDS(&s, "150 50");
    scenario_free(&s);
}

/* Three GPUs are free, and a fair share is four. A second GPU takes 4 / 1 - 4 / 2 off the sum of
 * 1 / speed-up for a, and 3.2 / 1 - 3.2 / 2.2 for b. */
TEST(pollux_measures_speed_ups_on_a_fair_share_even_if_less_is_free)
{
    struct scenario s;
    scenario_of(&s, "12",
                JOBS ",submit_time\nbusy,9,9,9,m,500,0\na,1,1,4,linear,200,10\nb,1,1,4,m,100,10\n",
                "model,gpu_type,num_gpus,steps_per_sec\nm,gpu,1,1\nm,gpu,2,2.2\nm,gpu,3,3.2\n"
                "m,gpu,4,3.2\nm,gpu,9,1\nlinear,gpu,1,1\nlinear,gpu,2,2\nlinear,gpu,3,3\n"
                "linear,gpu,4,4\n");
    run_one_round(&s, "pollux");
    CHECK_ENDS(&s, "500 110 110");
    scenario_free(&s);
}

/* Half of five GPUs is three. Two more than one take 1.3 - 1 off the sum for a, and three more take
 * 1 - 1 / 1.38 off for b. On a share of 2.5, a would gain only 1.1 - 1.1 / 1.3. */
TEST(pollux_rounds_a_fair_share_up)
{
    struct scenario s;
    scenario_of(&s, "5", JOBS "\na,1,1,3,m,130\nb,1,1,4,n,100\n",
                "model,gpu_type,num_gpus,steps_per_sec\nm,gpu,1,1\nm,gpu,2,1.1\nm,gpu,3,1.3\n"
                "n,gpu,1,1\nn,gpu,2,1\nn,gpu,3,1\nn,gpu,4,1.38\n");
    run_one_round(&s, "pollux");
    CHECK_ENDS(&s, "100 100");
    scenario_free(&s);
}

/* On one GPU each, all three have a speed-up of 1, however well a and b would use two. */
TEST(pollux_keeps_jobs_that_scale_well_when_jobs_outnumber_gpus)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS ",submit_time\na,1,1,2,m,300,0\nb,1,1,2,m,300,0\nc,1,1,1,m,100,10\n",
                "model,gpu_type,num_gpus,steps_per_sec\nm,gpu,1,1\nm,gpu,2,4\n");
    s.config.round = 100 * SECOND;
    scenario_audit(&s, "pollux", "pack");
    CHECK_ENDS(&s, "300 300 400");
    scenario_free(&s);
}

/* At batch size 64 a step is half as frequent and does three steps' work. */
TEST(pollux_tunes_the_batch_size_and_optimus_does_not)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS ",batch_size\na,1,1,1,m,300,16\n",
                "model,gpu_type,batch_size,steps_per_sec\nm,gpu,16,2\nm,gpu,64,1\n");
    scenario_rebind(&s, (struct workload_options){.efficiency.path =
                                                      "model,batch_size,gain\nm,16,1\nm,64,3\n"});
    scenario_run(&s, "pollux", "pack");
    CHECK_ENDS(&s, "100");
    scenario_run(&s, "optimus", "pack");
    CHECK_ENDS(&s, "150");
    scenario_free(&s);
}

/* The sum of goodput^-0.5 is 1 + 1/3 this way round, and 1 + 0.91 the other. */
TEST(sia_gives_the_fast_type_to_the_job_that_gains_most)
{
    struct scenario s;
    scenario_of(
        &s, "fast:1,slow:1", JOBS "\na,1,1,1,even,90\nb,1,1,1,keen,90\n",
        "model,gpu_type,steps_per_sec\neven,slow,1\neven,fast,1.2\nkeen,slow,1\nkeen,fast,9\n");
    run_one_round(&s, "sia");
    CHECK_ENDS(&s, "90 10");
    s.config.solver = SOLVER_GLPK;
    run_one_round(&s, "sia");
    CHECK_ENDS(&s, "90 10");
    scenario_free(&s);
}

/* Three GPUs for one job cost 0.58 + 1.1, and two and one 0.71 + 1. Either job may have them. */
TEST(sia_does_not_preempt_a_job_for_its_equal)
{
    struct scenario s;
    scenario_of(&s, "3", JOBS "\na,1,1,4,linear,3000\nb,1,1,4,linear,3000\n", rates);
    s.config.round = 100 * SECOND;
    s.config.overhead = 30 * SECOND;
    scenario_audit(&s, "sia", "pack");
    CHECK_ENDS(&s, "1000 2000");
    scenario_free(&s);
}

/* After 1,000 s alone, the long job is far ahead of its fair share, and the newcomer behind. */
TEST(themis_leases_gpus_to_the_job_furthest_from_fairness)
{
    struct scenario s;
    scenario_of(&s, "1", "job_id,submit_time,num_gpus,duration\nlong,0,1,5000\nnew,950,1,100\n",
                NULL);
    run_one_round(&s, "themis");
    CHECK_ENDS(&s, "5100 1100");
    scenario_free(&s);
}

TEST(slaq_gives_gpus_to_the_job_whose_loss_falls_most)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\nspent,1,1,3,twin,100000\nsteep,1,1,3,linear,30000\n",
                "model,gpu_type,num_gpus,steps_per_sec\nlinear,gpu,1,1\nlinear,gpu,3,3\n"
                "twin,gpu,1,1\ntwin,gpu,3,3\n");
    scenario_rebind(&s, (struct workload_options){.models.path = "model,loss_curve,loss_rate\n"
                                                                 "linear,geometric,1\n"
                                                                 "twin,geometric,100000\n"});
    run_one_round(&s, "slaq");
    CHECK_EQUAL(s.outcomes[1].end_time, 10000 * SECOND);
    scenario_free(&s);
}

/* 440 steps at 4 a second. After the first round, one GPU would do the last 40 within the next. */
TEST(slaq_leaves_no_gpu_idle_in_the_last_round_of_a_job)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\na,4,1,4,linear,440\n", rates);
    run_one_round(&s, "slaq");
    CHECK_ENDS(&s, "110");
    s.config.round = 100 * SECOND;
    s.config.overhead = 10 * SECOND;
    scenario_audit(&s, "slaq", "pack");
    CHECK_ENDS(&s, "110");
    scenario_free(&s);
}

TEST(marble_grows_a_job_only_while_that_pays)
{
    struct scenario s;
    scenario_of(&s, "8", JOBS "\na,1,1,4,knee,100\nb,1,1,4,flat,100\nc,1,1,4,linear,100\n", rates);
    run_one_round(&s, "marble");
    CHECK_ENDS(&s, "50 100 25");
    scenario_free(&s);
}

/* The first job starts out on the fast GPU, and leaves it for four slow ones. */
TEST(the_gpus_that_a_growing_job_leaves_go_to_a_job_on_slower_ones)
{
    static const char *const specs[] = {"optimus", "slaq", "marble"};
    struct scenario s;
    scenario_of(&s, "fast:1,slow:8", JOBS "\na,1,1,4,m,8000\nb,1,1,1,m,4000\n",
                "model,gpu_type,num_gpus,steps_per_sec\nm,fast,1,2\n"
                "m,slow,1,1\nm,slow,2,2\nm,slow,3,3\nm,slow,4,4\n");
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        run_one_round(&s, specs[i]);
        CHECK_ENDS(&s, "2000 2000");
    }
    scenario_free(&s);
}

TEST(quasar_grants_the_least_that_meets_the_deadline)
{
    struct scenario s;
    scenario_of(&s, "8", JOBS ",deadline\na,1,1,4,linear,300,110\nb,4,1,4,linear,300,400\n", rates);
    run_one_round(&s, "quasar");
    CHECK_NEAR(size_of(&s, 0), 3, 1e-9);
    CHECK_NEAR(size_of(&s, 1), 1, 1e-9);
    s.config.start_overhead = 20 * SECOND; /* 300 steps in 90 s need 4 GPUs */
    run_one_round(&s, "quasar");
    CHECK_ENDS(&s, "95 320");
    scenario_free(&s);
}

/* Two GPUs each until the round ends; then 200 steps at 4 a second, after 10 s of restart. */
TEST(a_resize_pays_the_overhead)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\na,1,1,4,linear,400\nb,2,2,2,linear,20\n", rates);
    s.config.round = 100 * SECOND;
    s.config.overhead = 10 * SECOND;
    scenario_audit(&s, "optimus", "pack");
    CHECK_ENDS(&s, "160 10");
    scenario_free(&s);
}

/* A round each on 1, 2 and 4 GPUs does 10 + 20 + 40 steps. */
TEST(a_job_that_ramps_up_at_most_doubles_in_a_round)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\na,4,1,4,linear,70\n", rates);
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "pollux", "pack");
    CHECK_ENDS(&s, "17.5");
    scenario_audit(&s, "pollux:ramp=yes", "pack");
    CHECK_ENDS(&s, "30");
    s.options.decide_in_rounds = true;
    scenario_audit(&s, "sia", "pack");
    CHECK_ENDS(&s, "30");
    scenario_audit(&s, "sia:ramp=no", "pack");
    CHECK_ENDS(&s, "17.5");
    scenario_free(&s);
}

/* Ten rounds on 1 to 512 GPUs do 10,230 GPU-seconds, and the last 10,240 take one more. */
TEST(a_ramp_climbs_from_a_thousandth_of_a_fair_share)
{
    struct scenario s;
    scenario_of(&s, "1024", "job_id,num_gpus,min_gpus,max_gpus,duration\na,1,1,1024,20470\n", NULL);
    s.config.round = 10 * SECOND;
    scenario_run(&s, "pollux:ramp=yes", "pack");
    CHECK_ENDS(&s, "110");
    scenario_free(&s);
}

/* b leaves at 10 s. A second GPU makes a 10% faster, which pays once age / (age + delay) is
 * above 1 / 1.1: from an age of 10 delays. That is the round at 40 s for the true 3.5 s, and the
 * round at 310 s for an assumed 30.5 s. */
TEST(pollux_discounts_a_restart_by_the_delay_that_it_assumes)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS "\na,1,1,2,flat,370\nb,1,1,1,flat,10\n", rates);
    s.config.round = 10 * SECOND;
    s.config.overhead = 7 * SECOND / 2;
    scenario_audit(&s, "pollux", "pack");
    CHECK_NEAR(to_seconds(s.outcomes[0].end_time), 40 + 3.5 + 330 / 1.1, 1e-3);
    scenario_audit(&s, "pollux:delay=30.5", "pack");
    CHECK_NEAR(to_seconds(s.outcomes[0].end_time), 310 + 3.5 + 60 / 1.1, 1e-3);
    scenario_free(&s);
}

/* Both nodes of the other type and one of its own type are free, so the job's second node is of its
 * own type one time in three. Otherwise it holds one GPU of each type, and runs on one. */
TEST(type_blind_pollux_uses_only_the_type_of_which_it_draws_most)
{
    enum { RUNS = 300 };
    struct scenario s;
    scenario_of(&s, "x:2x1,y:2x1", "job_id,num_gpus,min_gpus,max_gpus,duration\na,1,1,4,10\n",
                NULL);
    s.config.round = 1000 * SECOND;
    int pairs = 0;
    for (s.config.seed = 0; s.config.seed < RUNS; s.config.seed++) {
        scenario_run(&s, "pollux:aware=no:draw=yes", "pack");
        CHECK(size_of(&s, 0) == 1 || size_of(&s, 0) == 2);
        pairs += size_of(&s, 0) == 2;
    }
    CHECK_NEAR(pairs, RUNS / 3.0, 25); /* three standard deviations */
    scenario_free(&s);
}

TEST(a_ramp_gets_past_sizes_that_are_no_faster)
{
    struct scenario s;
    scenario_of(&s, "4", JOBS "\na,1,1,4,dip,50\n",
                "model,gpu_type,num_gpus,steps_per_sec\n"
                "dip,gpu,1,1\ndip,gpu,2,0.5\ndip,gpu,3,0.5\ndip,gpu,4,4\n");
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "pollux:ramp=yes", "pack");
    CHECK_ENDS(&s, "20");
    scenario_free(&s);
}

/* With a window of 2, c waits until a has ended. Most rounds until then are skipped, but
 * not the one at that instant, in which b grows. */
TEST(a_job_beyond_the_window_waits_its_turn)
{
    struct scenario s;
    scenario_of(&s, "3", JOBS "\na,2,2,2,linear,400\nb,1,1,2,linear,400\nc,1,1,1,linear,100\n",
                rates);
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "optimus:window=2", "pack");
    CHECK_ENDS(&s, "200 300 300");
    scenario_free(&s);
}

/* At num_gpus, both would end after 100 s. */
TEST(a_job_beyond_the_window_starts_within_min_gpus_and_max_gpus)
{
    struct scenario s;
    scenario_of(&s, "12",
                JOBS "\nfirst,1,1,1,linear,900\nwide,4,1,2,linear,400\nthin,1,4,4,linear,100\n",
                rates);
    run_one_round(&s, "optimus:window=1");
    CHECK_ENDS(&s, "900 200 25");
    scenario_free(&s);
}

/* The model needs two of the small GPUs, which no older job can use. */
TEST(a_job_beyond_the_window_starts_on_a_type_that_only_its_own_size_can_use)
{
    struct scenario s;
    scenario_of(
        &s, "large:1,small:2",
        JOBS ",submit_time\nfirst,1,1,1,m,10000,0\nrigid,1,1,1,m,1000,10\nwide,2,1,2,m,1000,20\n",
        "model,gpu_type,num_gpus,steps_per_sec\nm,large,1,10\nm,large,2,20\nm,small,1,0\nm,small,2,"
        "10\n");
    scenario_audit(&s, "optimus:window=1", "pack");
    CHECK_STARTS(&s, "0 1000 20");
    scenario_free(&s);
}

/* Two GPUs would do, but they must be on one node. Each node has one, and three may be spread. */
TEST(a_job_starts_at_its_own_size_where_the_chosen_one_cannot_be_spread)
{
    struct scenario s;
    scenario_of(
        &s, "gpu:3x2",
        JOBS ",submit_time,nodes,deadline\nbusy,3,3,3,m,3000,0,3,\nlate,3,2,3,m,30,10,,9000\n",
        "model,gpu_type,num_gpus,placement,steps_per_sec\nm,gpu,2,packed,2\nm,gpu,2,spread,0\n"
        "m,gpu,3,packed,3\nm,gpu,3,spread,3\n");
    scenario_audit(&s, "quasar", "pack");
    CHECK_STARTS(&s, "0 10");
    scenario_free(&s);
}
