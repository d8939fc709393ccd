/* Elastic policies where a count of the cluster's GPUs says too little about what fits. */
#include "../support/scenario.h"

#include "base/random.h"

#define JOBS "job_id,num_gpus,min_gpus,max_gpus,duration"

static const char *const specs[] = {"optimus", "pollux", "sia",   "themis",
                                    "slaq",    "marble", "quasar"};

/* Half of the jobs are rigid. */
static const char *jobs_of(struct scenario *s, const char *partition, int count, int gap)
{
    const char *rows = "";
    for (int j = 0; j < count; j++) {
        int gpus = 1 << j % 3;
        rows = scenario_text(s, "%s%s%d,%d,%d,%d,%d,%d,%s\n", rows, partition, j, gpus,
                             j % 2 ? gpus : 1, j % 2 ? gpus : 8, 1000 + j * 7919 % 5000, j * gap,
                             partition);
    }
    return rows;
}

/* One partition is crowded, and the other has GPUs to spare. */
TEST(partitions_that_share_no_node_are_scheduled_like_separate_clusters)
{
    enum { CROWD = 20, FEW = 3 };
    const char *header = JOBS ",submit_time,partition\n";
    struct scenario both, p, q;
    scenario_of(&both, "node,gpu_type,num_gpus,partition\nx,gpu,8,p\ny,gpu,8,q\n",
                JOBS "\na,1,1,1,1\n", NULL);
    const char *crowd = jobs_of(&both, "p", CROWD, 360), *few = jobs_of(&both, "q", FEW, 720);
    scenario_set_jobs(&both, scenario_text(&both, "%s%s%s", header, crowd, few));
    scenario_of(&p, "node,gpu_type,num_gpus,partition\nx,gpu,8,p\n",
                scenario_text(&both, "%s%s", header, crowd), NULL);
    scenario_of(&q, "node,gpu_type,num_gpus,partition\ny,gpu,8,q\n",
                scenario_text(&both, "%s%s", header, few), NULL);
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        scenario_audit(&both, specs[i], "pack");
        scenario_run(&p, specs[i], "pack");
        scenario_run(&q, specs[i], "pack");
        CHECK_ENDS(&both, scenario_text(&both, "%s %s", scenario_times(&p, true),
                                        scenario_times(&q, true)));
    }
    scenario_free(&p);
    scenario_free(&q);
    scenario_free(&both);
}

/* A decision takes short cuts once no GPU is free, which a type that no job may use prevents. */
TEST(a_full_cluster_is_scheduled_as_one_with_unusable_gpus)
{
    static const char *const growing[] = {"optimus", "slaq", "marble"};
    struct scenario full, spare;
    const char *nodes = "node,gpu_type,num_gpus,partition\nx,gpu,8,p\ny,gpu,4,p\n";
    scenario_of(&full, nodes, JOBS "\na,1,1,1,1\n", NULL);
    const char *jobs = JOBS ",submit_time,gpu_types\n";
    jobs = scenario_text(&full, "%s%s", jobs, jobs_of(&full, "gpu", 40, 100));
    scenario_set_jobs(&full, jobs);
    scenario_of(&spare, scenario_text(&full, "%sz,other,8,p\n", nodes), jobs, NULL);
    for (size_t i = 0; i < COUNT_OF(growing); i++) {
        scenario_audit(&full, growing[i], "pack");
        scenario_run(&spare, growing[i], "pack");
        CHECK_ENDS(&full, scenario_times(&spare, true));
    }
    scenario_free(&spare);
    scenario_free(&full);
}

/* The 12 GPUs of the two partitions go 6 and 6. Nobody may use the fourth node. */
TEST(partitions_that_overlap_share_their_gpus)
{
    struct scenario s;
    scenario_of(&s,
                "node,gpu_type,num_gpus,partition\nw,gpu,4,p\nx,gpu,4,p|q\ny,gpu,4,q\nz,gpu,4,r\n",
                JOBS ",partition\na,1,1,8,600,p\nb,1,1,8,600,q\n", NULL);
    scenario_audit(&s, "optimus", "first-fit");
    CHECK_ENDS(&s, "100 100");
    scenario_free(&s);
}

TEST(jobs_in_separate_partitions_take_turns_to_grow_within_one_limit)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,partition\nx,gpu,8,p\ny,gpu,8,q\n",
                JOBS ",partition,user\na,1,1,8,300,p,ann\nb,1,1,8,300,q,ann\n", NULL);
    scenario_rebind(&s, (struct workload_options){.limits.path = "user,gpus\nann,6\n"});
    scenario_audit(&s, "optimus", "pack");
    CHECK_ENDS(&s, "100 100");
    scenario_free(&s);
}

static void check_ends(struct scenario *s, const char *ends)
{
    s->config.round = 100 * SECOND;
    s->config.overhead = 10 * SECOND;
    scenario_audit(s, "optimus", "pack");
    CHECK_ENDS(s, ends);
    scenario_audit(s, "pollux", "pack");
    CHECK_ENDS(s, ends);
    scenario_free(s);
}

static void reserve(struct scenario *s, const char *row)
{
    const char *table = scenario_text(s, "reservation,start_time,end_time,nodes\n%s\n", row);
    scenario_rebind(s, (struct workload_options){.reservations.path = scenario_file(s, table)});
}

/* A GPU takes 4 CPUs, so only four GPUs can be used. */
TEST(jobs_share_the_gpus_that_the_cpus_leave_usable)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,cpus\nx,gpu,8,16\n",
                JOBS ",cpus\na,2,1,8,1000,8\nb,2,1,8,1000,8\n", NULL);
    check_ends(&s, "1000 1000");
}

TEST(jobs_share_the_gpus_that_a_reservation_leaves)
{
    struct scenario s;
    scenario_of(&s, "gpu:2x8", JOBS "\na,4,1,8,1000\nb,4,1,8,1000\n", NULL);
    reserve(&s, "r,0,9000,gpu-1");
    check_ends(&s, "1000 1000");
}

/* The long job would run into the maintenance, so the short one may have all eight GPUs. */
TEST(gpus_that_were_counted_for_a_job_that_cannot_start_go_to_another)
{
    struct scenario s;
    scenario_of(&s, "gpu:1x8", JOBS "\nlong,6,6,6,5000\nshort,1,1,8,800\n", NULL);
    reserve(&s, "r,1000,2000,all");
    check_ends(&s, "7000 100");
}

TEST(every_constraint_holds_when_elastic_jobs_are_chosen_twice)
{
    for (uint64_t seed = 0; seed < scenario_seeds(20); seed++) {
        struct rng rng = rng_seeded(seed, 7);
        unsigned plain = rng_next(&rng) & (WITH_EVERYTHING | WITH_OUTAGES),
                 constraints = rng_next(&rng) & -WITH_DRAINS & (2 * WITH_SPANNING - 1);
        struct scenario s;
        scenario_random(&s, seed,
                        WITH_ELASTIC | WITH_NODES | plain | (constraints & rng_next(&rng)));
        for (size_t i = 0; i < COUNT_OF(specs); i++)
            scenario_audit(&s, specs[i], seed % 4 ? "pack" : "random");
        scenario_free(&s);
    }
}
