/* The auditor itself: each of its rules fires on a doctored timeline, and not on the right one. */
#include "../support/scenario.h"

#define JOBS "job_id,submit_time,num_gpus,duration"
#define ONE_NODE "node,gpu_type,num_gpus\nn,gpu,2\n"
#define TWO_NODES ONE_NODE "m,gpu,2\n"
/* A row of the timeline for a whole GPU. */
#define ON(job, from, to, node, gpu) #job "," #from "," #to "," #node "," #gpu ",gpu,1\n"

#define CHECK_FAULT(s, rows, expected) CHECK_TEXT(fault_in(s, rows), expected)
#define CHECK_CLEAN(s, rows) CHECK_FAULT(s, rows, "none")

static const char *fault_in(struct scenario *s, const char *rows)
{
    const char *text =
        scenario_text(s, "job_id,start_time,end_time,node,gpu,gpu_type,gpu_share\n%s", rows);
    struct audit_inputs inputs = scenario_audit_inputs(s);
    struct audited_job *audited = arena_array(&s->arena, struct audited_job, s->jobs.count);
    struct diag diag = {0};
    CHECK(audited);
    return audit_timeline(&inputs, (struct table_source){"t", text, strlen(text)}, audited, &diag)
               ? "none"
               : scenario_text(s, "%s", diag.error);
}

#define WIDE_A ON(a, 0, 10, n, 0) ON(a, 0, 10, n, 1)

TEST(gpus_gangs_and_work)
{
    struct scenario s;
    scenario_of(&s, ONE_NODE, JOBS "\na,0,2,10\nb,5,1,10\n", NULL);
    s.config.overhead = SECOND;
    CHECK_CLEAN(&s, WIDE_A ON(b, 10, 20, n, 0));
    CHECK_CLEAN(&s, WIDE_A ON(b, 10, 15, n, 0) ON(b, 15, 21, n, 1));
    CHECK_FAULT(&s, WIDE_A ON(b, 9, 19, n, 0), "job b at 9.000000: its GPU is over-booked");
    CHECK_FAULT(&s, ON(a, 0, 10, n, 0), "job a at 0.000000: a partial gang");
    CHECK_FAULT(&s, ON(b, 4, 14, n, 0), "job b at 4.000000: it starts before its submit time");
    CHECK_FAULT(&s, ON(b, 5, 14, n, 0), "job b did 0.900000000000 of its work");
    CHECK_FAULT(&s, ON(b, 5, 10, n, 0) ON(b, 20, 25, n, 0), "job b did 0.900000000000 of its work");
    CHECK_FAULT(&s, ON(b, 5, 11, n, 0) ON(b, 10, 15, n, 1),
                "job b at 10.000000: it runs twice at once");
    CHECK_FAULT(&s, ON(b, 5, 15, n, 2), "t:2: no such GPU, or time runs backwards");
    scenario_free(&s);
}

TEST(shapes)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\nn,gpu,4\nm,gpu,4\n",
                JOBS ",nodes,gpus_per_node\na,0,4,10,2,\nb,0,2,10,,2\ncpu,0,0,10,2,\n", NULL);
    const char *a_fault = "job a at 0.000000: not in the shape that it asked for";
    CHECK_CLEAN(&s, WIDE_A ON(a, 0, 10, m, 0) ON(a, 0, 10, m, 1));
    CHECK_FAULT(&s, WIDE_A ON(a, 0, 10, n, 2) ON(a, 0, 10, m, 1), a_fault);
    CHECK_FAULT(&s, WIDE_A ON(a, 0, 10, n, 2) ON(a, 0, 10, n, 3), a_fault);
    CHECK_FAULT(&s, ON(b, 0, 10, n, 0) ON(b, 0, 10, m, 0),
                "job b at 0.000000: not in the shape that it asked for");
    CHECK_CLEAN(&s, "cpu,0,10,n,,,0\ncpu,0,10,m,,,0\n");
    CHECK_FAULT(&s, "cpu,0,10,n,,,0\n", "job cpu at 0.000000: a partial gang");
    scenario_free(&s);
}

TEST(spanning_types)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\nn,gpu,2,1\nm,old,1,0.5\n",
                JOBS ",span_types\na,0,2,10,yes\nb,0,2,10,\n", NULL);
    CHECK_CLEAN(&s, ON(a, 0, 20, n, 0) "a,0,20,m,0,old,1\n");
    CHECK_FAULT(&s, ON(a, 0, 10, n, 0) "a,0,10,m,0,old,1\n",
                "job a did 0.500000000000 of its work");
    CHECK_FAULT(&s, ON(b, 0, 20, n, 0) "b,0,20,m,0,old,1\n",
                "job b at 0.000000: on several types, which it may not span");
    scenario_free(&s);
}

TEST(cancellations_and_dependencies)
{
    struct scenario s;
    scenario_of(&s, ONE_NODE, JOBS ",after\na,0,1,10,\nb,0,1,10,a\n", NULL);
    CHECK_CLEAN(&s, ON(a, 0, 10, n, 0) ON(b, 10, 20, n, 1));
    const char *early = "job b at 6.000000: it runs before a job that it comes after is done";
    CHECK_FAULT(&s, ON(a, 0, 10, n, 0) ON(b, 6, 16, n, 1), early);
    s.cancel_times[0] = 6 * SECOND;
    CHECK_CLEAN(&s, ON(a, 0, 6, n, 0));
    CHECK_FAULT(&s, ON(a, 0, 7, n, 0), "job a at 0.000000: it runs after it was cancelled");
    CHECK_FAULT(&s, ON(a, 0, 6, n, 0) ON(b, 6, 16, n, 1), early);
    scenario_free(&s);
}

TEST(restarts_from_a_checkpoint)
{
    struct scenario s;
    scenario_of(&s, ONE_NODE, JOBS "\na,0,1,10\n", NULL);
    s.options = (struct sim_options){.checkpoint = 4 * SECOND, .preempted = PREEMPTED_RESTART};
    CHECK_CLEAN(&s, ON(a, 0, 7, n, 0) ON(a, 20, 26, n, 0));
    CHECK_FAULT(&s, ON(a, 0, 7, n, 0) ON(a, 20, 23, n, 0), "job a did 0.700000000000 of its work");
    scenario_free(&s);
}

TEST(nodes_that_are_down_or_draining)
{
    struct scenario s;
    scenario_of(&s, TWO_NODES, JOBS "\na,0,1,10\n", NULL);
    scenario_rebind(&s, (struct workload_options){.outages.path = "node,start_time,end_time,state\n"
                                                                  "n,5,20,drain\nm,5,20,down\n"});
    CHECK_CLEAN(&s, ON(a, 4, 14, n, 0));
    CHECK_CLEAN(&s, ON(a, 20, 30, n, 0));
    CHECK_FAULT(&s, ON(a, 5, 15, n, 0), "job a at 5.000000: it starts on a draining node");
    CHECK_FAULT(&s, ON(a, 0, 6, n, 0) ON(a, 6, 10, n, 1),
                "job a at 6.000000: it starts on a draining node");
    CHECK_FAULT(&s, ON(a, 4, 14, m, 0), "job a at 4.000000: its node is down");
    scenario_free(&s);
}

TEST(advance_reservations)
{
    struct scenario s;
    scenario_of(&s, TWO_NODES,
                JOBS ",user,estimate,reservation\n"
                     "a,0,1,10,ann,,\nb,0,1,10,bo,,\nc,0,1,10,ann,2,\nd,0,1,10,bo,,r\n",
                NULL);
    const char *table = "reservation,start_time,end_time,nodes,users\nr,15,40,n,bo\n";
    scenario_rebind(&s, (struct workload_options){.reservations = {"r", table, strlen(table)}});
    CHECK_CLEAN(&s, ON(a, 5, 15, n, 0) ON(b, 20, 30, n, 0) ON(c, 9, 19, n, 1) ON(d, 19, 29, n, 1));
    CHECK_FAULT(&s, ON(a, 6, 16, n, 0),
                "job a at 6.000000: it starts into a reservation that it may not use");
    CHECK_FAULT(&s, ON(c, 39, 49, n, 0),
                "job c at 39.000000: it starts into a reservation that it may not use");
    CHECK_FAULT(&s, ON(d, 20, 30, m, 0),
                "job d at 20.000000: it starts outside the reservation that it names");
    scenario_free(&s);
}

TEST(the_power_cap)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,watts,idle_watts\nn,gpu,2,300,50\n",
                JOBS "\na,0,1,10\nb,0,1,10\n", NULL);
    scenario_rebind(&s, (struct workload_options){.power_cap = 599});
    CHECK_CLEAN(&s, ON(a, 0, 10, n, 0) ON(b, 10, 20, n, 1));
    CHECK_FAULT(&s, ON(a, 0, 10, n, 0) ON(b, 9, 19, n, 1),
                "job b at 9.000000: the power cap is passed");
    scenario_rebind(&s, (struct workload_options){.power_cap = 600});
    CHECK_CLEAN(&s, ON(a, 0, 10, n, 0) ON(b, 9, 19, n, 1));
    scenario_free(&s);
}

#define OWNED_JOBS                                                                                 \
    JOBS ",user,entity,class,cpus,memory_gb,estimate\n"                                            \
         "a,0,1,10,ann,org/x,low,2,8,\nb,0,1,10,ann,org/y,low,2,8,12\n"
#define A_WITH_B ON(a, 0, 10, n, 0) ON(b, 9, 19, n, 1)

TEST(limits)
{
    static const char *const cases[][2] = {
        {"user,gpus\n*,2\n", "none"},
        {"user,gpus\n*,1\n", "job b at 9.000000: a limit on GPUs is passed"},
        {"user,gpus\n*,1\nann,2\n", "none"},
        {"user,gpus\n*,1\nbo,2\n", "job b at 9.000000: a limit on GPUs is passed"},
        {"gpu_type,gpus\ngpu,1\n", "job b at 9.000000: a limit on GPUs is passed"},
        {"gpu_type,gpus\nother,1\n", "none"},
        {"entity,cpus\n*,3\n", "none"},
        {"entity,cpus\norg,3\n", "job b at 9.000000: a limit on CPUs is passed"},
        {"class,memory_gb\nlow,15\n", "job b at 9.000000: a limit on memory is passed"},
        {"class,memory_gb\nhigh,15\n", "none"},
        {"user,running_jobs\n,1\n", "job b at 9.000000: a limit on running jobs is passed"},
        {"user,wall_time\n,12\n", "none"},
        {"user,wall_time\n,11\n", "job b at 9.000000: its estimate is above its wall time"},
        {"user,wall_time\n,9\n", "job a at 0.000000: it runs past its wall time"},
    };
    struct scenario s;
    scenario_of(&s, ONE_NODE, OWNED_JOBS, NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_context("%s", cases[i][0]);
        scenario_rebind(
            &s, (struct workload_options){.limits = {"limits", cases[i][0], strlen(cases[i][0])}});
        CHECK_FAULT(&s, A_WITH_B, cases[i][1]);
    }
    CHECK_CLEAN(&s, ON(a, 0, 9, n, 0));
    CHECK_FAULT(&s, ON(a, 0, 8, n, 0), "job a did 0.800000000000 of its work");
    scenario_free(&s);
}

TEST(quotas)
{
    static const char *const cases[][2] = {
        {"org,2,,\n", "none"},
        {"org,1,,\n", "job b at 9.000000: its entity is over its quota"},
        {"org,1,1,\n", "none"},
        {"org,2,,\norg/z,1,,1\n", "none"},
        {"org,2,,\norg/z,1,,0\n",
         "job b at 9.000000: it takes GPUs that another entity does not lend"},
        {"other,2,,1\n", "job b at 9.000000: it takes GPUs that another entity does not lend"},
    };
    struct scenario s;
    scenario_of(&s, ONE_NODE, OWNED_JOBS, NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *table =
            scenario_text(&s, "entity,quota_gpus,borrow_gpus,lend_gpus\n%s", cases[i][0]);
        check_context("%s", table);
        scenario_rebind(&s, (struct workload_options){.entities = {"e", table, strlen(table)}});
        CHECK_FAULT(&s, A_WITH_B, cases[i][1]);
    }
    scenario_free(&s);
}

TEST(contention)
{
    struct scenario s;
    scenario_of(&s, TWO_NODES, JOBS ",model\na,0,1,8,x\nb,0,1,4,x\n", NULL);
    scenario_rebind(&s, (struct workload_options){
                            .models.path = "model,cpu_pressure,pcie_pressure,network_pressure\n"
                                           "x,0.5,0,0\n"});
    s.options.contention = CONTENTION_ON;
    /* Together each is slowed by 1 + 0.5 x 0.5. */
    CHECK_CLEAN(&s, ON(a, 0, 9, n, 0) ON(b, 0, 5, n, 1));
    CHECK_CLEAN(&s, ON(a, 0, 8, n, 0) ON(b, 0, 4, m, 1));
    CHECK_FAULT(&s, ON(a, 0, 8, n, 0) ON(b, 0, 4, n, 1), "job a did 0.900000000000 of its work");
    scenario_free(&s);
}

TEST(a_job_that_waits_although_it_fits)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\nn,gpu,2,4\n",
                JOBS ",cpus\na,0,1,10,3\nb,2,1,10,1\nc,2,1,10,2\n", NULL);
    s.traits = WORK_CONSERVING;
    CHECK_CLEAN(&s, ON(a, 0, 10, n, 0) ON(b, 2, 12, n, 1) ON(c, 10, 20, n, 0));
    CHECK_FAULT(&s, ON(a, 0, 10, n, 0) ON(b, 3, 13, n, 1),
                "job b at 2.000000: it waits although it fits");
    /* Job c lacks CPUs until a ends. */
    CHECK_CLEAN(&s, ON(a, 0, 10, n, 0) ON(c, 10, 20, n, 1));
    CHECK_FAULT(&s, ON(a, 0, 10, n, 0) ON(c, 11, 21, n, 1),
                "job c at 10.000000: it waits although it fits");
    scenario_rebind(&s, (struct workload_options){.limits.path = "user,running_jobs\n,1\n"});
    CHECK_CLEAN(&s, ON(a, 0, 10, n, 0) ON(b, 10, 20, n, 1));
    scenario_free(&s);
}

TEST(a_job_that_starves)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\nn,gpu,1\n", JOBS "\nold,0,1,1000\nnew,100,1,5\n",
                NULL);
    s.traits = STARVATION_FREE;
    s.config.round = 10 * SECOND;
    /* The new job is owed half of the time, which after 160 s is 8 rounds. */
    CHECK_CLEAN(&s, ON(old, 0, 260, n, 0) ON(new, 260, 265, n, 0) ON(old, 265, 1005, n, 0));
    CHECK_FAULT(&s, ON(old, 0, 261, n, 0) ON(new, 261, 266, n, 0) ON(old, 266, 1005, n, 0),
                "job new at 100.000000: it starves");
    scenario_free(&s);
}
