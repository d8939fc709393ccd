/* The defining properties of qssf and lucid, and the baselines of Lucid's and Pollux's simulators.
 */
#include "../support/scenario.h"

#define JOBS "job_id,submit_time,num_gpus,duration"

/* Their GPU times are 60, 50 and 70, and their run times 30, 50 and 70. */
TEST(qssf_goes_by_gpu_time_and_blocks)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS "\nhog,0,2,10\nwide,1,2,30\nnarrow,2,1,50\nlong,3,1,70\n", NULL);
    scenario_audit(&s, "qssf:estimate=exact", "pack");
    CHECK_STARTS(&s, "0 60 10 90");
    scenario_audit(&s, "qssf:estimate=exact:skip=yes", "pack");
    CHECK_STARTS(&s, "0 80 10 10");
    scenario_free(&s);
}

/* Ann's first job took 100 s and Bob's 10, so his next goes first although it is longer. */
TEST(qssf_predicts_from_a_users_earlier_jobs)
{
    struct scenario s;
    scenario_of(&s, "1",
                JOBS ",user\na,0,1,100,ann\nb,1,1,10,bob\nhog,110,1,10,cy\n"
                     "c,111,1,5,ann\nd,112,1,50,bob\n",
                NULL);
    scenario_audit(&s, "qssf", "pack");
    CHECK_STARTS(&s, "0 100 110 170 120");
    scenario_free(&s);
}

/* a keeps its GPU after profiling. b loses its 10 s and waits for a. c ends in the profiler. */
TEST(lucid_ends_short_jobs_in_its_profiler)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS "\na,0,1,100\nb,20,1,100\nc,40,1,5\n", NULL);
    s.options.preempted = PREEMPTED_RESTART;
    s.options.checkpoint = TIME_NEVER;
    scenario_audit(&s, "lucid:profiler=1:profile=10", "pack");
    CHECK_ENDS(&s, "100 200 45");
    scenario_audit(&s, "lucid", "pack");
    CHECK_ENDS(&s, "100 120 105");
    scenario_free(&s);
}

/* `heavy` scores 2, `middle` 1 and `light` 0. Any of them could run beside the host. */
TEST(lucid_packs_only_short_jobs_with_low_sharing_scores)
{
    struct scenario s;
    scenario_of(
        &s, "1",
        "job_id,submit_time,num_gpus,steps,model\nhost,0,1,100,heavy\nmiddle,1,1,10,middle\n"
        "long,2,1,300,light\nshort,3,1,20,light\n",
        "model,gpu_type,partner,steps_per_sec\nheavy,gpu,,1\nmiddle,gpu,,1\nlight,gpu,,1\n"
        "heavy,gpu,heavy,0.5\nmiddle,gpu,middle,0.9\nlight,gpu,light,0.96\n"
        "heavy,gpu,light,1\nlight,gpu,heavy,1\nheavy,gpu,middle,1\nmiddle,gpu,heavy,1\n");
    scenario_audit(&s, "lucid:estimate=exact", "pack");
    CHECK_STARTS(&s, "0 100 110 3");
    scenario_audit(&s, "lucid:estimate=exact:pairs=no", "pack");
    CHECK_STARTS(&s, "0 100 130 110");
    scenario_free(&s);
}

TEST(sjf_can_block_behind_a_job_that_does_not_fit)
{
    struct scenario s;
    scenario_of(&s, "2", JOBS "\na,0,1,100\nwide,1,2,10\nlong,2,1,50\n", NULL);
    scenario_audit(&s, "sjf:skip=no", "pack");
    CHECK_STARTS(&s, "0 100 110");
    scenario_free(&s);
}

TEST(las_can_keep_the_order_of_entry_or_of_submission)
{
    struct scenario s;
    /* b entered before c, so it preempts c when a ends. */
    scenario_of(&s, "2", JOBS "\na,0,1,100\nb,1,2,50\nc,2,1,200\n", NULL);
    scenario_audit(&s, "las:order=entry", "pack");
    CHECK_ENDS(&s, "100 150 252");
    scenario_free(&s);
    /* b reaches the second queue at 51 and a at 100; c then displaces the last in that queue. */
    scenario_of(&s, "3", JOBS "\na,0,1,200\nb,1,2,200\nc,110,1,20\n", NULL);
    scenario_audit(&s, "las:thresholds=100:order=entry", "pack");
    CHECK_ENDS(&s, "220 201 130");
    scenario_audit(&s, "las:thresholds=100:order=submit", "pack");
    CHECK_ENDS(&s, "200 221 130");
    scenario_free(&s);
}

/* At a batch of 256 the model keeps half of its speed in a pair, and at 16 it keeps 98%. */
TEST(lucid_packs_a_job_behind_one_of_another_batch_size)
{
    struct scenario s;
    scenario_of(
        &s, "g:1",
        "job_id,submit_time,num_gpus,steps,model,batch_size\n"
        "host,0,1,2000,m,256\nlarge,10,1,200,m,256\nsmall,20,1,2000,m,16\n",
        "model,gpu_type,partner,batch_size,steps_per_sec\nm,g,,16,10\nm,g,,256,2\nm,g,m,16,9.8\nm,"
        "g,m,256,1\n");
    scenario_audit(&s, "lucid:estimate=exact", "pack");
    CHECK_EQUAL(s.outcomes[2].start_time, 20 * SECOND);
    scenario_free(&s);
}

/* b runs beside a from 10 to 20, and c can then take its place. */
TEST(lucid_packs_again_beside_a_job_whose_partner_has_ended)
{
    struct scenario s;
    scenario_of(&s, "g:1",
                "job_id,submit_time,num_gpus,steps,model\na,0,1,100,m\nb,10,1,10,m\nc,11,1,10,m\n",
                "model,gpu_type,partner,steps_per_sec\nm,g,,1\nm,g,m,1\n");
    scenario_audit(&s, "lucid:estimate=exact", "pack");
    CHECK_STARTS(&s, "0 10 20");
    scenario_free(&s);
}
