/* Policies that plan by GPU type must not count on GPUs that a job cannot use. */
#include "../support/scenario.h"

#define NODES "node,gpu_type,num_gpus,speed,cpus,partition\n"
#define TWO_TYPES NODES "f,fast,4,1,32,p\ns,slow,4,0.5,32,q\n"
#define JOBS "job_id,submit_time,num_gpus,duration,user,deadline"
#define RESERVATIONS "reservation,nodes,start_time,end_time,users\n"

static const char *const with_promises[] = {"edf:admit=yes", "chronus", "chronus:refused=wait",
                                            "elasticflow",   "oasis",   NULL};

static void check_ends(struct scenario *s, const char *const *specs, const char *ends)
{
    for (; *specs; specs++) {
        scenario_audit(s, *specs, "pack");
        CHECK_ENDS(s, ends);
    }
}

static void reserve(struct scenario *s, const char *table)
{
    scenario_rebind(s, (struct workload_options){.reservations.path = scenario_file(s, table)});
}

TEST(a_job_is_booked_on_the_type_that_its_limit_allows)
{
    struct scenario s;
    scenario_of(&s, TWO_TYPES, JOBS "\na,0,4,10000,ann,25000\nb,100,4,10000,bob,12000\n", NULL);
    scenario_rebind(&s,
                    (struct workload_options){.limits.path = "user,gpu_type,gpus\nann,fast,0\n"});
    check_ends(&s, with_promises, "20000 10100");
    scenario_free(&s);
}

TEST(a_job_is_booked_on_the_type_that_is_in_service)
{
    struct scenario s;
    scenario_of(&s, TWO_TYPES, JOBS "\na,100,4,10000,ann,25000\n", NULL);
    scenario_rebind(
        &s, (struct workload_options){.outages.path = "node,start_time,end_time\nf,0,80000\n"});
    check_ends(&s, with_promises, "20100");
    scenario_free(&s);
}

/* The slow type is too slow in the first case, and forbidden in the second. */
TEST(a_job_is_not_rejected_while_the_type_that_it_needs_is_down)
{
    static const char *const rejecting[] = {"edf:admit=yes", "chronus", "oasis", NULL};
    struct workload_options options = {.outages.path = "node,start_time,end_time\nf,0,110\n"};
    struct scenario s;
    scenario_of(&s, TWO_TYPES, JOBS "\na,100,4,10000,ann,18000\n", NULL);
    for (int limited = 0; limited < 2; limited++) {
        options.limits.path = limited ? "user,gpu_type,gpus\nann,slow,0\n" : NULL;
        scenario_rebind(&s, options);
        for (const char *const *spec = rejecting; *spec; spec++) {
            scenario_audit(&s, *spec, "pack");
            CHECK_EQUAL(s.outcomes[0].status, STATUS_DONE);
        }
    }
    scenario_free(&s);
}

/* Only the fast type is in time, and ann's first job leaves her share of it at 1,000 s. */
TEST(a_job_is_not_rejected_for_a_limit_that_lifts_in_time)
{
    struct scenario s;
    scenario_of(&s, TWO_TYPES, JOBS ",gpu_types\na,0,2,1000,ann,,fast\nb,100,2,10000,ann,15000,\n",
                NULL);
    scenario_rebind(&s,
                    (struct workload_options){.limits.path = "user,gpu_type,gpus\nann,fast,2\n"});
    check_ends(&s, (const char *[]){"oasis", "chronus", NULL}, "1000 11000");
    scenario_free(&s);
}

TEST(reservations_take_a_node_once_and_not_from_their_own_user)
{
    struct scenario s;
    scenario_of(&s, "g:2x4", JOBS "\na,100,2,1000,ann,90000\n", NULL);
    reserve(&s, RESERVATIONS "r,g-0,0,600000,\ns,g-0,0,300000,\n");
    check_ends(&s, with_promises, "1100");
    reserve(&s, RESERVATIONS "r,all,0,600000,ann\n");
    check_ends(&s, with_promises, "1100");
    reserve(&s, RESERVATIONS "r,all,0,600000,bob\n");
    check_ends(&s, (const char *[]){"chronus", "elasticflow", "oasis", NULL}, "-");
    scenario_free(&s);
}

/* The first job has one fast GPU and all of that node's CPUs. */
TEST(allox_takes_another_type_than_one_whose_idle_gpus_lack_cpus)
{
    struct scenario s;
    scenario_of(&s, TWO_TYPES, JOBS ",cpus\na,0,1,80000,,,32\nb,100,1,1000,,,4\n", NULL);
    check_ends(&s, (const char *[]){"allox", NULL}, "80000 2100");
    scenario_free(&s);
}

TEST(alloxs_window_does_not_keep_another_partition_idle)
{
    struct scenario s;
    scenario_of(&s, TWO_TYPES,
                JOBS ",partition\na,0,4,100,,,p\nb,1,4,100,,,p\nc,2,4,100,,,p\nd,3,4,100,,,q\n",
                NULL);
    scenario_audit(&s, "allox:window=2", "pack");
    CHECK_STARTS(&s, "0 100 200 3");
    scenario_free(&s);
}

/* Ann's second job is booked on the slow type, and moves when her first has ended. */
TEST(a_conservative_reservation_moves_to_a_type_whose_limit_has_lifted)
{
    struct scenario s;
    scenario_of(&s, "fast:4@1,slow:4@1",
                JOBS ",gpu_types\na,0,2,1000,ann,,fast\nb,0,4,20000,bob,,slow\nc,10,2,1000,ann,,\n",
                NULL);
    scenario_rebind(&s,
                    (struct workload_options){.limits.path = "user,gpu_type,gpus\nann,fast,2\n"});
    scenario_audit(&s, "backfill:depth=all", "pack");
    CHECK_STARTS(&s, "0 0 1000");
    scenario_free(&s);
}

/* The second job would run into the maintenance, so it leaves the node's queue to the third. */
TEST(a_job_that_may_not_use_a_node_does_not_block_its_queue)
{
    struct scenario s;
    scenario_of(&s, "g:1x4", JOBS "\na,0,1,15000,,\nb,10,1,30000,,\nc,20,1,100,,\n", NULL);
    reserve(&s, RESERVATIONS "m,all,20000,60000,\n");
    check_ends(&s, (const char *[]){"sparrow", "hawk", NULL}, "15000 90000 120");
    scenario_free(&s);
}
