/* Jobs with a shape, jobs that span GPU types, and the watts that the power cap counts. */
#include "../support/scenario.h"

#include "place/placer.h"

#include <stdio.h>

#define JOBS "job_id,submit_time,num_gpus,duration"

/* The placer's name with any options that it cannot do without; NULL for one that needs a file. */
static const char *runnable(const struct placer *placer)
{
    if (!strcmp(placer->name, "plugin"))
        return NULL;
    return strcmp(placer->name, "learned") ? placer->name : "learned:model=untrained";
}

/* How many of a job's timeline rows each value of a column has, the most first, as in "3 2 2". */
static const char *rows_by(struct scenario *s, const char *job, const char *column)
{
    static const char *const required[] = {"job_id", NULL};
    struct table *table =
        table_open((struct table_source){"timeline", s->timeline, s->timeline_bytes},
                   &(struct table_schema){"timeline", .required = required}, &s->diag);
    struct intern_table values = {0};
    int counts[16] = {0};
    CHECK(table);
    while (table_next(table)) {
        const char *value = table_text(table, table_column(table, column));
        if (!strcmp(table_text(table, table_column(table, "job_id")), job))
            counts[intern(&values, value, strlen(value)) % COUNT_OF(counts)]++;
    }
    table_close(table);
    intern_table_free(&values);
    const char *text = "";
    for (int count = 64; count; count--)
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            if (counts[i] == count)
                text = scenario_text(s, "%s%s%d", text, *text ? " " : "", count);
    return text;
}

TEST(every_placer_gives_a_job_its_shape)
{
    struct scenario s;
    scenario_of(&s, "4x8",
                JOBS ",nodes,gpus_per_node\nuneven,0,7,10,3,\neach,0,4,10,,1\none,0,3,10,1,\n"
                     "both,0,4,10,2,2\ncpu,0,0,10,3,\n",
                NULL);
    for (const struct placer *const *placer = placers; *placer; placer++) {
        if (!runnable(*placer))
            continue;
        scenario_audit(&s, "fifo", runnable(*placer));
        CHECK_TEXT(rows_by(&s, "uneven", "node"), "3 2 2");
        CHECK_TEXT(rows_by(&s, "each", "node"), "1 1 1 1");
        CHECK_TEXT(rows_by(&s, "one", "node"), "3");
        CHECK_TEXT(rows_by(&s, "both", "node"), "2 2");
        CHECK_TEXT(rows_by(&s, "cpu", "node"), "1 1 1");
    }
    scenario_free(&s);
}

TEST(a_job_waits_for_its_shape_although_enough_gpus_are_idle)
{
    struct scenario s;
    scenario_of(&s, "2x4", JOBS ",nodes\nfull,0,4,10,1\ntwo,1,2,5,2\nany,2,2,5,\n", NULL);
    scenario_audit(&s, "fifo:skip=yes", "pack");
    CHECK_STARTS(&s, "0 10 2");
    scenario_free(&s);
}

TEST(a_cpu_job_divides_its_cpus_among_its_nodes)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\na,g,1,8\nb,g,1,8\n",
                JOBS ",nodes,cpus\nwide,0,0,10,2,12\nfits,1,0,5,,2\nwaits,2,0,5,,3\n"
                     "never,3,0,5,2,18\n",
                NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "0 1 10 -");
    CHECK_EQUAL(s.workload.profiles[3].reject_reason, REJECT_HOST);
    scenario_free(&s);
}

TEST(the_nodes_that_a_job_asks_for_do_not_make_it_spread)
{
    struct scenario s;
    scenario_of(&s, "2x4", JOBS ",model,steps,nodes\nasked,0,2,,m,20,2\nany,100,2,,m,20,\n",
                "model,gpu_type,num_gpus,placement,steps_per_sec\n"
                "m,gpu,2,packed,2\nm,gpu,2,spread,1\n");
    scenario_audit(&s, "fifo", "spread");
    CHECK_ENDS(&s, "10 120");
    scenario_free(&s);
}

TEST(elastic_sizes_keep_gpus_per_node)
{
    struct scenario s;
    scenario_of(&s, "3x4", JOBS ",gpus_per_node,min_gpus,max_gpus\na,0,3,90,3,1,12\n", NULL);
    scenario_audit(&s, "optimus", "pack");
    CHECK_TEXT(rows_by(&s, "a", "node"), "3 3 3");
    CHECK_ENDS(&s, "30");
    scenario_free(&s);
}

TEST(under_every_placer_a_job_spans_types_only_if_no_one_type_has_room)
{
    struct scenario s;
    scenario_of(
        &s, "node,gpu_type,num_gpus,speed\nf0,fast,2,3\nf1,fast,2,3\ns0,slow,2,1\ns1,slow,2,1\n",
        JOBS ",span_types\nlarge,0,6,120,yes\nrigid,0,6,120,no\n"
             "a,200,3,300,\nsingle,201,3,100,yes\nrest,202,2,50,yes\n",
        NULL);
    for (const struct placer *const *placer = placers; *placer; placer++) {
        if (!runnable(*placer))
            continue;
        scenario_audit(&s, "fifo", runnable(*placer));
        CHECK_TEXT(rows_by(&s, "large", "gpu_type"), "4 2");
        CHECK_TEXT(rows_by(&s, "single", "gpu_type"), "3");
        CHECK_TEXT(rows_by(&s, "rest", "gpu_type"), "1 1");
        CHECK_ENDS(&s, "120 - 300 301 252");
    }
    scenario_free(&s);
}

/* Its share is divided between two equally fast types, and on either it takes all four GPUs. */
TEST(a_spanning_job_pays_no_restart_when_only_its_nominal_type_changes)
{
    struct scenario s;
    scenario_of(&s, "x:2,y:2", JOBS ",span_types\nwide,0,4,1000,yes\n", NULL);
    s.config.round = 60 * SECOND;
    s.config.overhead = 10 * SECOND;
    scenario_audit(&s, "max-min", "pack");
    CHECK_ENDS(&s, "1000");
    scenario_free(&s);
}

/* Each user owns one cheap GPU and two dear ones. The policy insists on the cheap type. */
TEST(a_spanning_job_borrows_under_hived_if_only_another_type_holds_it)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,price_per_hour\nc,cheap,2,1\nd,dear,4,10\n",
                JOBS ",span_types,user\na,0,2,100,yes,ann\nb,500,1,100,,bob\n", NULL);
    scenario_audit(&s, "min-cost", "hived");
    CHECK_ENDS(&s, "100 600");
    scenario_free(&s);
}

/* Jobs that have just started and then fail to migrate must keep running, which the auditor checks.
 */
TEST(gandiva_keeps_a_spanning_job_running_when_its_move_fails)
{
    struct scenario s;
    scenario_random(&s, 10687,
                    WITH_TYPES | WITH_NODES | WITH_MODELS | WITH_FRACTIONS | WITH_PARTITIONS |
                        WITH_OUTAGES | WITH_DRAINS | WITH_RESTARTS | WITH_SPANNING);
    scenario_audit(&s, "gandiva:equal=gpu-time", "pack");
    scenario_free(&s);
}

TEST(a_job_that_spans_types_is_charged_and_limited_gpu_by_gpu)
{
    struct scenario s;
    scenario_of(&s,
                "node,gpu_type,num_gpus,price_per_hour,watts\nn,dear,4,5,700\nm,cheap,4,1,100\n",
                JOBS ",user\na,0,4,3600,u\nb,0,6,3600,u\n", NULL);
    scenario_rebind(
        &s, (struct workload_options){.limits.path = "user,gpu_type,gpus\nu,dear,1\nu,cheap,3\n",
                                      .span_types = true});
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "3600 -");
    CHECK_EQUAL(s.outcomes[1].status, STATUS_REJECTED);
    CHECK_NEAR(s.outcomes[0].cost, 5 + 3 * 1, 1e-9);
    CHECK_NEAR(s.outcomes[0].energy_kwh, 0.7 + 3 * 0.1, 1e-9);
    scenario_free(&s);
}

/* The job could span both types, but it does not while `dear` holds all of it. */
TEST(min_cost_does_not_wait_for_a_type_whose_limit_allows_only_a_part_of_the_job)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,price_per_hour\nn,cheap,4,1\nm,dear,4,5\n",
                JOBS "\na,0,4,100\n", NULL);
    scenario_rebind(&s, (struct workload_options){.limits.path = "gpu_type,gpus\ncheap,2\n",
                                                  .span_types = true});
    scenario_audit(&s, "min-cost", "pack");
    CHECK_ENDS(&s, "100");
    scenario_free(&s);
}

TEST(the_types_of_one_node_share_its_cpus)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\nn,a,2,8\nn,b,2,8\n",
                JOBS ",cpus,span_types\nfits,0,4,10,8,yes\nnever,0,4,10,12,yes\n", NULL);
    scenario_audit(&s, "fifo", "pack");
    CHECK_ENDS(&s, "10 -");
    CHECK_EQUAL(s.workload.profiles[1].reject_reason, REJECT_HOST);
    scenario_free(&s);
}

/* When `short` ends, `wide` could span y and z only as long as it keeps x itself. */
TEST(gandiva_leaves_a_job_where_it_is_if_a_move_across_types_fails)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\na,x,2,1\nb,y,2,2\nc,z,2,2\n",
                JOBS ",gpu_types\np,0,1,400,y\nq,0,1,400,z\nshort,0,1,10,y\nwide,0,2,100,\n", NULL);
    scenario_rebind(&s, (struct workload_options){.span_types = true});
    scenario_audit(&s, "gandiva", "pack");
    CHECK_ENDS(&s, "200 200 5 100");
    scenario_free(&s);
}

/* Under slurm each node must hold the larger part of `odd`, and no type has two such nodes. */
TEST(slurm_rejects_a_job_whose_nodes_would_be_of_different_types)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\na,x,2\nb,x,1\nc,y,2\nd,y,1\n",
                JOBS ",nodes\nodd,0,3,10,2\nnext,1,1,10,\n", NULL);
    scenario_run(&s, "slurm", "pack");
    CHECK_EQUAL(s.outcomes[0].status, STATUS_REJECTED);
    CHECK_EQUAL(s.outcomes[1].status, STATUS_DONE);
    scenario_free(&s);
}

TEST(the_power_cap_counts_a_mig_slice_as_it_is_cut)
{
    struct scenario s;
    /* 0.3 of a GPU gets 3/7 of it, 300 W, and 0.6 gets all 700 W. */
    scenario_of(&s, "node,gpu_type,num_gpus,watts,mig\nn,a100,2,700,yes\n",
                JOBS "\na,0,0.3,10\nb,0,0.3,10\nc,0,0.6,10\n", NULL);
    scenario_rebind(&s, (struct workload_options){.power_cap = 500});
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "0 10 -");
    CHECK_EQUAL(s.workload.profiles[1].reject_reason, REJECT_POWER);
    scenario_free(&s);
}

TEST(the_power_cap_counts_the_watts_of_the_gpus_that_a_job_gets)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,watts\nhungry,g,2,700\nfrugal,g,2,200\n",
                JOBS "\na,0,1,3600\nb,0,1,3600\nc,0,1,3600\n", NULL);
    scenario_rebind(&s, (struct workload_options){.power_cap = 500});
    scenario_audit(&s, "fifo", "first-fit");
    CHECK_STARTS(&s, "0 0 3600");
    CHECK_NEAR(s.outcomes[2].energy_kwh, 0.2, 1e-9);
    scenario_free(&s);
}
