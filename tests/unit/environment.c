/* Failures, energy, contention, estimated rates and split schedulers. */
#include "../support/scenario.h"

#define JOBS "job_id,submit_time,num_gpus,duration"
#define METERED "node,gpu_type,num_gpus,watts,idle_watts\n"

TEST(the_work_lost_to_a_failure_follows_the_formula)
{
    static const double cases[][2] = {{1000, 300}, {1000, 2000}, {5000, 100}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double m = cases[i][0], t = cases[i][1];
        struct scenario s;
        scenario_of(&s, "1", JOBS "\na,0,1,20000000\n", NULL);
        s.options = (struct sim_options){from_seconds(m), SECOND, .checkpoint = from_seconds(t)};
        scenario_run(&s, "fifo", "pack");
        double failures = s.outcomes->failures;
        CHECK(failures > 3000);
        /* A loss lies between 0 and T, so its deviation is under T / 2. */
        CHECK_NEAR(to_seconds(s.outcomes->lost) / failures, m - t / expm1(t / m),
                   3 * t / 2 / sqrt(failures));
        scenario_free(&s);
    }
}

TEST(an_outage_undoes_the_work_since_the_last_checkpoint)
{
    struct scenario s;
    scenario_of(&s, "1", JOBS "\na,0,1,100\n", NULL);
    scenario_rebind(
        &s, (struct workload_options){.outages.path = "node,start_time,end_time\ngpu-0,50,70\n"});
    s.options.checkpoint = 20 * SECOND;
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "130");
    CHECK_EQUAL(s.outcomes->lost, 10 * SECOND);
    scenario_free(&s);
}

/* `b` starts before `a`, which was submitted first. At 20 both lose n, and m has room for one. */
TEST(the_jobs_of_a_failed_node_are_evicted_in_submit_order)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\nn,gpu,3\nm,gpu,2\n",
                JOBS "\nhog,0,2,10\na,1,2,30\nb,2,1,30\n", NULL);
    scenario_rebind(&s, (struct workload_options){
                            .outages.path = "node,start_time,end_time\nm,0,20\nn,20,900\n"});
    s.options.checkpoint = SECOND;
    scenario_audit(&s, "round-robin", "pack");
    CHECK_ENDS(&s, "10 40 52");
    scenario_free(&s);
}

TEST(a_gang_runs_at_the_speed_of_its_slowest_node)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\nm,gpu,1,1\nn,gpu,1,0.5\n", JOBS "\na,0,2,10\n",
                NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "20");
    scenario_free(&s);
}

/* Two hours of 300 W, and under the cap two idle GPU-hours of 50 W besides. */
TEST(energy_is_busy_and_idle_watts_and_a_cap_makes_jobs_wait)
{
    struct scenario s;
    scenario_of(&s, METERED "n,gpu,2,300,50\n", JOBS "\na,0,1,3600\nb,0,1,3600\n", NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_NEAR(s.outcomes[0].energy_kwh + s.outcomes[1].energy_kwh, 0.6, 1e-9);
    scenario_rebind(&s, (struct workload_options){.power_cap = 400});
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "0 3600");
    CHECK_NEAR(s.outcomes[0].energy_kwh + s.outcomes[1].energy_kwh, 0.7, 1e-9);
    scenario_free(&s);
}

#define TWO_RATES "model,gpu_type,steps_per_sec\nm,slow,1\nm,fast,2\n"

TEST(min_cost_by_energy_takes_the_type_with_the_fewest_joules_a_step)
{
    struct scenario s;
    scenario_of(&s, METERED "f,fast,1,700,0\ns,slow,1,70,0\n",
                "job_id,num_gpus,model,steps\na,1,m,100\n", TWO_RATES);
    scenario_audit(&s, "min-cost:by=energy", "pack");
    CHECK_ENDS(&s, "100");
    scenario_free(&s);
}

TEST(a_policy_acts_on_what_it_believes_and_jobs_run_at_the_truth)
{
    struct scenario s;
    scenario_of(&s, "fast:1,slow:1", "job_id,num_gpus,model,steps\na,1,m,100\n", TWO_RATES);
    scenario_rebind(&s,
                    (struct workload_options){
                        .estimated.path = "model,gpu_type,steps_per_sec\nm,slow,9\nm,fast,2\n"});
    scenario_run(&s, "fifo", "pack");
    CHECK_ENDS(&s, "100");
    scenario_free(&s);
}

/* Each is slowed by 1 + 0.5 x 0.5 + 0.2 x 0.2. */
TEST(neighbours_slow_each_other_and_the_interference_placer_parts_them)
{
    struct scenario s;
    scenario_of(&s, "2x2", JOBS ",model\na,0,1,100,m\nb,0,1,100,m\n", NULL);
    scenario_rebind(&s, (struct workload_options){
                            .models.path = "model,cpu_pressure,pcie_pressure,network_pressure\n"
                                           "m,0.5,0.2,0.9\n"});
    s.options.contention = CONTENTION_ON;
    scenario_run(&s, "fifo", "pack");
    CHECK_ENDS(&s, "129 129");
    scenario_run(&s, "fifo", "interference");
    CHECK_ENDS(&s, "100 100");
    scenario_free(&s);
}

TEST(a_slow_scheduler_starts_one_job_at_a_time_and_stale_views_conflict)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS "\na,0,1,100\nb,0,1,100\n", NULL);
    s.options.decision_delay = 2 * SECOND;
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "2 4");
    s.options.schedulers = 2;
    s.options.architecture = SHARED;
    scenario_audit(&s, "fifo", "pack");
    CHECK_EQUAL(s.outcomes[0].conflicts + s.outcomes[1].conflicts, 1);
    s.options.architecture = OFFERS;
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "2 4");
    CHECK_EQUAL(s.outcomes[0].conflicts + s.outcomes[1].conflicts, 0);
    scenario_free(&s);
}

/* Each scheduler has two equal jobs for one GPU, and swaps them whenever it decides. */
TEST(schedulers_do_not_answer_each_others_preemptions_for_ever)
{
    struct scenario s;
    scenario_of(&s, "2",
                JOBS "\na,0,1,2\nb,0,1,2\nc,1,1,0.01\nd,1,1,0.01\ne,1,1,0.01\nf,1,1,0.01\n", NULL);
    s.options.schedulers = 2;
    s.options.architecture = OFFERS;
    scenario_run(&s, "las:thresholds=none", "pack");
    for (int job = 0; job < 6; job++)
        CHECK(s.outcomes[job].status == STATUS_DONE && s.outcomes[job].preemptions < 10);
    scenario_free(&s);
}

TEST(an_input_from_another_node_takes_its_delay)
{
    struct scenario s;
    scenario_of(&s, "x:1,y:1",
                JOBS
                ",gpu_types,after,after_delay\na,0,1,10,x,,\nnear,0,1,10,x,a,5\nfar,0,1,10,y,a,5\n",
                NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "10 20 25");
    scenario_free(&s);
}

/* The placer takes the smaller node first. The output is on a all the same, where `next` runs. */
TEST(the_output_of_a_cpu_job_on_several_nodes_is_on_the_first)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\na,x,1,64\nb,,0,4\n",
                JOBS
                ",cpus,nodes,after,after_delay\nprepare,0,0,10,4,2,,\nnext,0,1,10,1,,prepare,5\n",
                NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "10 20");
    scenario_free(&s);
}
