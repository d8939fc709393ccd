/* Worked examples in which a pass must try a job, although a similar one could not start. */
#include "../support/scenario.h"

#define DUE_JOBS "job_id,submit_time,num_gpus,duration,deadline,cpus,gpu_types\n"

/* The cap allows two busy GPUs. `hungry` finds no CPUs even with `low` gone. `lean` has room on the
 * idle node, and needs only the power that `low` draws. */
TEST(a_job_preempts_for_power_although_an_earlier_one_found_no_room)
{
    struct scenario s;
    scenario_of(&s,
                "node,gpu_type,num_gpus,cpus,memory_gb,watts,idle_watts\na,x,2,8,8,100,0\nb,x,1,2,"
                "64,100,0\n",
                "job_id,submit_time,num_gpus,duration,deadline,cpus,memory_gb\n"
                "high,0,1,100,200,4,1\nlow,0,1,100,900,3,1\nhungry,10,1,10,300,8,1\nlean,10,1,10,"
                "400,1,32\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){.power_cap = 200});
    scenario_audit(&s, "edf", "pack");
    CHECK_STARTS(&s, "0 0 100 10");
    scenario_free(&s);
}

TEST(a_job_that_spans_types_preempts_fractions_on_all_of_them)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\na,x,1\nb,y,1\n",
                DUE_JOBS "f,0,0.3,100,900,,x\ng,0,0.3,100,900,,y\nwide,1,2,10,50,,\n", NULL);
    scenario_rebind(&s, (struct workload_options){.span_types = true});
    scenario_audit(&s, "edf", "pack");
    CHECK_STARTS(&s, "0 0 1");
    scenario_free(&s);
}

/* `wide` has one GPU of each type until `short` ends at 5. */
TEST(a_job_that_spans_types_moves_to_a_faster_type_that_it_partly_holds)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\na,slow,1,1\nb,fast,2,2\n",
                DUE_JOBS "short,0,1,10,20,,fast\nwide,1,2,100,500,,\n", NULL);
    scenario_rebind(&s, (struct workload_options){.span_types = true});
    scenario_audit(&s, "edf", "pack");
    CHECK_ENDS(&s, "5 53");
    scenario_free(&s);
}

/* `far` cannot move to b while `near` holds its CPUs. That says nothing of `near`. */
TEST(a_job_moves_within_its_node_although_its_like_on_another_cannot)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus,speed\na,slow,1,4,1\nb,slow,1,4,1\nb,fast,1,4,2\n",
                DUE_JOBS "short,0,1,10,20,1,fast\nfar,0,1,100,500,3,\nnear,0,1,100,600,3,\n", NULL);
    scenario_audit(&s, "edf", "pack");
    CHECK_ENDS(&s, "5 76.25 52.5");
    scenario_free(&s);
}

/* At 10 the cap leaves 100 W. With its own watts, only `second` has the 300 that `fast` draws. */
TEST(a_job_moves_under_a_power_cap_although_its_like_on_a_leaner_type_cannot)
{
    struct scenario s;
    scenario_of(&s,
                "node,gpu_type,num_gpus,speed,watts\n"
                "a,lean,1,1,100\nb,hungry,1,1,250\nc,fast,1,2,300\nd,other,1,1,200\n",
                DUE_JOBS "short,0,1,20,20,,fast\nfirst,0,1,100,500,,lean|hungry|fast\n"
                         "second,0,1,100,600,,lean|hungry|fast\nlate,10,1,100,200,,other\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){.power_cap = 650});
    scenario_audit(&s, "edf", "pack");
    CHECK_ENDS(&s, "10 77.5 55 110");
    scenario_free(&s);
}

/* Its CPUs force `heavy` onto two nodes, so it is packed on b and c, where `light` is spread. */
TEST(a_strict_placer_starts_a_gang_although_one_with_fewer_cpus_waits)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\na,x,2,8\nb,x,1,8\nc,x,1,8\n",
                DUE_JOBS "hog,0,2,100,100,1,\nlight,1,2,10,200,2,\nheavy,1,2,10,300,12,\n", NULL);
    scenario_audit(&s, "edf", "pack:strict=yes");
    CHECK_STARTS(&s, "0 100 1");
    scenario_audit(&s, "fifo:skip=yes", "pack:strict=yes");
    CHECK_STARTS(&s, "0 100 1");
    scenario_free(&s);
}

/* x holds `light` on b and c, so it waits to be packed. c lacks the CPUs of `heavy`, which spans.
 */
TEST(a_gang_spans_types_although_one_with_fewer_cpus_waits_for_a_strict_placer)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\na,x,2,8\nb,x,1,4\nc,x,1,2\nd,y,1,4\n",
                DUE_JOBS "hog,0,2,100,100,1,x\nlight,1,2,10,200,2,\nheavy,1,2,10,300,8,\n", NULL);
    scenario_rebind(&s, (struct workload_options){.span_types = true});
    scenario_audit(&s, "fifo:skip=yes", "pack:strict=yes");
    CHECK_STARTS(&s, "0 100 1");
    scenario_free(&s);
}

/* The limit on x refuses `wide` last, but it is room under that on y that admits it. */
TEST(a_job_that_spans_types_starts_when_either_of_their_limits_leaves_room)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\na,x,3,2\nb,y,3,1\n",
                "job_id,submit_time,num_gpus,duration,gpu_types,user\n"
                "p,0,1,100,x,u\nq,0,1,10,y,u\nwide,1,3,10,,u\nlast,1,6,10,,v\n",
                NULL);
    scenario_rebind(&s,
                    (struct workload_options){.span_types = true,
                                              .limits.path = "user,gpu_type,gpus\nu,x,2\nu,y,2\n"});
    scenario_audit(&s, "fifo:skip=yes", "pack");
    CHECK_STARTS(&s, "0 0 10 50");
    scenario_free(&s);
}

/* Beside the 300 W that `head` has reserved, the cap leaves room for a frugal GPU only. */
TEST(a_job_is_backfilled_under_a_power_cap_if_a_frugal_gpu_fits)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,watts\nfrugal,x,1,100\nhungry,x,1,300\nc,y,1,300\n",
                "job_id,submit_time,num_gpus,duration,gpu_types\n"
                "first,0,1,100,y\nhead,1,1,100,y\nlong,2,1,1000,x\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){.power_cap = 450});
    scenario_audit(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 100 2");
    scenario_free(&s);
}

/* `head` is due on m at 100. `mine` would use up their user's limit by then, and `other` not. */
TEST(a_job_is_backfilled_although_a_shorter_one_would_delay_the_head_by_its_limit)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\nm,x,2\nn,x,2\n",
                "job_id,submit_time,num_gpus,duration,user\n"
                "a,0,1,100,v\nb,0,1,5,v\nc,0,1,1000,v\nd,0,1,5,v\n"
                "head,10,2,10,u\nmine,10,1,500,u\nother,10,1,600,v\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){.limits.path = "user,gpus\nu,2\n"});
    scenario_audit(&s, "backfill", "pack:strict=yes");
    CHECK_STARTS(&s, "0 0 0 0 100 110 10");
    scenario_free(&s);
}
