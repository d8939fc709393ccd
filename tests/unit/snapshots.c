/* Snapshots and forks: a run that goes back, or is repeated, gives the bytes of a plain run. */
#include "../support/library.h"
#include "../support/policy_specs.h"

#include "base/random.h"

static void take_steps(gs_sim *sim, uint64_t steps)
{
    while (steps--)
        CHECK_GS(gs_sim_step(sim, INFINITY, NULL), sim);
}

/* Does what leaves marks all over a simulation, and runs on for a while. */
static void wander_off(gs_sim *sim, struct rng *rng)
{
    gs_job_spec job = {sizeof job, "extra", .num_gpus = 1, .duration = 50};
    gs_sim_submit(sim, &job, NULL); /* which some policies refuse */
    gs_sim_cancel(sim, (uint32_t)(rng_next(rng) % 30));
    CHECK_GS(gs_sim_set_node_state(sim, 0, GS_NODE_DRAINING), sim);
    take_steps(sim, rng_next(rng) % 12);
}

static void go_back_and_forth(gs_sim *sim, struct collected *timeline, struct rng *rng)
{
    for (int turn = 0; turn < 3; turn++) {
        gs_snapshot *snapshot;
        take_steps(sim, rng_next(rng) % 20);
        CHECK_GS(gs_sim_snapshot(sim, &snapshot), sim);
        size_t length = timeline->length;
        wander_off(sim, rng);
        if (turn == 1)
            CHECK_GS(gs_sim_reset(sim, 9), sim);
        CHECK_GS(gs_sim_restore(sim, snapshot), sim);
        timeline->bytes[timeline->length = length] = '\0';
        gs_snapshot_free(snapshot);
    }
}

static void check_copies(const char *policy, const char *placer)
{
    for (uint64_t seed = 1; seed <= scenario_seeds(1) && strncmp(policy, "external", 8) != 0;
         seed++) {
        struct scenario scenario;
        struct collected plain_timeline = {0}, timeline = {0};
        struct rng rng = {seed + strlen(policy)};
        scenario_random(&scenario, seed, WITH_EVERYTHING | WITH_ELASTIC);
        gs_config *config = config_of_scenario(&scenario, policy, placer, NULL);
        gs_sim *plain, *fork;
        gs_config_on_timeline(config, 1, collect, &plain_timeline);
        CHECK_GS(gs_sim_new(config, &plain), config);
        gs_config_on_timeline(config, 1, collect, &timeline);
        gs_sim *sim = sim_of(config);

        go_back_and_forth(sim, &timeline, &rng);
        CHECK_GS(gs_sim_fork(sim, &fork), sim);
        gs_sim *const sims[] = {plain, sim, fork};
        char *results[COUNT_OF(sims)];
        for (size_t i = 0; i < COUNT_OF(sims); i++) {
            results[i] = results_of(sims[i]);
            gs_sim_free(sims[i]);
        }
        CHECK_TEXT(results[1], results[0]);
        CHECK_TEXT(results[2], results[0]);
        CHECK_TEXT(timeline.bytes, plain_timeline.bytes);
        for (size_t i = 0; i < COUNT_OF(sims); i++)
            mem_free(results[i]);
        mem_free(timeline.bytes);
        mem_free(plain_timeline.bytes);
        scenario_free(&scenario);
    }
}

TEST(restoring_at_random_steps_and_forking_give_the_bytes_of_a_plain_run)
{
    for_each_spec(ALL_SPECS, check_copies);
}

/* Stages some random actions, many of which are refused. */
static void act_at_random(gs_scheduler *scheduler, struct rng *rng)
{
    for (int i = 0; i < 30; i++) {
        uint32_t job = (uint32_t)(rng_next(rng) % 45), ids[8];
        uint32_t first = (uint32_t)(rng_next(rng) % 12), number = (uint32_t)(rng_next(rng) % 9);
        int32_t type = (int32_t)(rng_next(rng) % 4) - 1;
        size_t count;
        gs_reason reason;
        for (uint32_t k = 0; k < COUNT_OF(ids); k++)
            ids[k] = first / 4 + k;
        switch (rng_next(rng) % 40) {
        case 0:
            gs_assign_nodes(scheduler, job, type, ids, NULL, number % 4);
            break;
        case 1:
            gs_assign_gpus(scheduler, job, ids, number);
            break;
        case 2:
            gs_assign_beside(scheduler, job, first);
            break;
        case 3:
            gs_job_gpus(scheduler, job, ids, COUNT_OF(ids), &count);
            break;
        case 4:
            gs_test(scheduler, job, type, &reason);
            gs_wake_at(scheduler, job, gs_now(scheduler) + number);
            break;
        case 5:
        case 6:
        case 7:
            gs_release(scheduler, job);
            gs_resize(scheduler, job, (int32_t)number);
            break;
        default:
            gs_assign(scheduler, job, type);
        }
    }
}

/* What is free on the nodes, and what running jobs hold, must make up the cluster. */
static void check_books(gs_sim *sim)
{
    gs_node nodes[64];
    gs_job jobs[64];
    size_t node_count, job_count;
    CHECK_GS(gs_sim_nodes(sim, nodes, sizeof *nodes, COUNT_OF(nodes), &node_count), sim);
    CHECK_GS(gs_sim_jobs(sim, jobs, sizeof *jobs, COUNT_OF(jobs), &job_count), sim);
    double taken = 0, held = 0;
    for (size_t i = 0; i < node_count; i++)
        taken += nodes[i].gpus - nodes[i].free_gpus;
    for (size_t i = 0; i < job_count; i++)
        held += jobs[i].state == GS_JOB_RUNNING ? jobs[i].num_gpus : 0;
    CHECK_NEAR(taken, held, 1e-9);
}

TEST(a_fork_repeats_a_callers_random_actions)
{
    const unsigned features[] = {WITH_TYPES | WITH_ELASTIC, WITH_NODES | WITH_TYPES | WITH_ELASTIC,
                                 WITH_EVERYTHING};
    for (uint64_t seed = 1; seed <= scenario_seeds(60); seed++) {
        struct scenario scenario;
        struct rng rng = {seed};
        scenario_random(&scenario, seed, features[seed % 3]);
        gs_sim *sim = sim_of(config_of_scenario(&scenario, "manual", "random", NULL)), *fork;
        for (int step = 0; step < 80; step++) {
            take_steps(sim, 1);
            if (seed % 3 < 2 && rng_next(&rng) % 8 == 0)
                check_books(sim); /* with no pairs or slices */
            act_at_random(gs_sim_scheduler(sim), &rng);
            if (rng_next(&rng) % 20 == 0)
                gs_sim_cancel(sim, (uint32_t)(rng_next(&rng) % 40));
        }
        CHECK_GS(gs_sim_fork(sim, &fork), sim);
        char *expected = results_of(sim), *forked = results_of(fork);
        CHECK(strstr(expected, ",done,"));
        CHECK_TEXT(forked, expected);
        mem_free(expected);
        mem_free(forked);
        gs_sim_free(sim);
        gs_sim_free(fork);
        scenario_free(&scenario);
    }
}

TEST(snapshots_are_refused_where_they_cannot_work_and_may_outlive_their_simulation)
{
    const char *jobs = "job_id,num_gpus,duration\na,1,10\n";
    gs_sim *external = sim_of(config_of("1", "external:command=cat", jobs)), *fork;
    gs_sim *one = sim_of(config_of("1", "fifo", jobs)),
           *other = sim_of(config_of("1", "fifo", jobs));
    gs_snapshot *snapshot;
    CHECK_REFUSED(gs_sim_snapshot(external, &snapshot), external, GS_INVALID, "state outside");
    CHECK_REFUSED(gs_sim_fork(external, &fork), external, GS_INVALID, "state outside");
    CHECK_GS(gs_sim_snapshot(one, &snapshot), one);
    CHECK_REFUSED(gs_sim_restore(other, snapshot), other, GS_INVALID, "of another simulation");
    CHECK_REFUSED(gs_sim_restore(one, NULL), one, GS_INVALID, "snapshot is NULL");
    gs_sim_free(one);
    gs_snapshot_free(snapshot);
    gs_sim_free(other);
    gs_sim_free(external);
}
