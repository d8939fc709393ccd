/* Policies and placers from outside the library: the example plug-in, and hooks passed directly. */
#include "../support/library.h"
#include "../support/policy_specs.h"

#define JOBS "job_id,submit_time,num_gpus,duration\n"

static const unsigned feature_sets[] = {WITH_NODES | WITH_TYPES | WITH_MODELS, WITH_EVERYTHING};

/* Runs random scenarios, with a cancellation and in some with failures, under two configs. */
static void check_same_results(const char *built_in, const char *spec, const gs_policy *policy)
{
    for (uint64_t seed = 1; seed <= scenario_seeds(24); seed++) {
        struct scenario scenario;
        char *results[2];
        scenario_random(&scenario, seed, feature_sets[seed % 2]);
        for (int own = 0; own < 2; own++) {
            gs_config *config = config_of_scenario(&scenario, own ? spec : built_in, "pack",
                                                   seed % 3 ? NULL : "3000");
            if (own && policy)
                CHECK_GS(gs_config_set_policy(config, policy, NULL), config);
            gs_sim *sim = sim_of(config);
            CHECK_GS(gs_sim_advance(sim, 400), sim);
            gs_sim_cancel(sim, (uint32_t)seed % 20); /* unless it has ended */
            results[own] = results_of(sim);
            gs_sim_free(sim);
        }
        CHECK_TEXT(results[1], results[0]);
        mem_free(results[0]);
        mem_free(results[1]);
        scenario_free(&scenario);
    }
}

TEST(fifo_as_a_plugin_equals_fifo)
{
    check_same_results("fifo", policy_spec("plugin"), NULL);
}

static gs_status key_by_work_left(void *state, gs_scheduler *scheduler, const gs_event *event)
{
    (void)state;
    gs_job job;
    if (event->kind != GS_EVENT_ARRIVAL)
        return GS_OK;
    gs_status status = gs_job_get(scheduler, event->job, &job, sizeof job);
    return status ? status : gs_set_key(scheduler, job.id, job.work_left);
}

TEST(a_policy_that_only_gives_keys_equals_the_built_in_one)
{
    gs_policy policy = {sizeof policy, "keys", GS_READS_RUN_TIMES | GS_QUEUE_SKIP,
                        .notify = key_by_work_left};
    check_same_results("sjf", "fifo", &policy);
    check_same_results("fifo", "fifo", &(gs_policy){sizeof policy, .name = "no keys"});
}

TEST(lower_keys_preempt_if_the_policy_says_so)
{
    gs_policy policy = {sizeof policy, "keys", GS_READS_RUN_TIMES | GS_QUEUE_PREEMPT,
                        .notify = key_by_work_left};
    gs_config *config = config_of("2", "fifo", JOBS "long,0,2,100\nshort,10,1,5\n");
    CHECK_GS(gs_config_set_policy(config, &policy, NULL), config);
    gs_sim *sim = sim_of(config);
    CHECK_GS(gs_sim_run(sim), sim);
    CHECK_NEAR(result_of_job(sim, 0).end_time, 105, 0);
    CHECK_NEAR(result_of_job(sim, 1).end_time, 15, 0);
    gs_sim_free(sim);
}

TEST(run_times_are_hidden_from_a_policy_that_does_not_ask_for_them)
{
    gs_policy policy = {sizeof policy, "keys", .notify = key_by_work_left};
    gs_config *config = config_of("2", "fifo", JOBS "a,3,2,100\n");
    CHECK_GS(gs_config_set_policy(config, &policy, NULL), config);
    gs_sim *sim = sim_of(config);
    gs_snapshot *snapshot;
    CHECK_GS(gs_sim_snapshot(sim, &snapshot), sim);
    CHECK_REFUSED(gs_sim_run(sim), sim, GS_FAILED,
                  "keys: at time 3: the key of job 0 is not a number");
    CHECK_REFUSED(gs_sim_step(sim, 9, NULL), sim, GS_INVALID, "the run has failed");
    CHECK_GS(gs_sim_restore(sim, snapshot), sim);
    CHECK_GS(gs_sim_advance(sim, 2), sim);
    gs_snapshot_free(snapshot);
    gs_sim_free(sim);
}

/* What the hooks below have seen. */
struct probe {
    gs_sim *sim;
    gs_scheduler *scheduler;
    gs_status statuses[3];
};

static gs_status keep_context(void *state, gs_scheduler *scheduler, const gs_setup *setup)
{
    struct probe *probe = *(struct probe **)state = setup->context;
    probe->scheduler = scheduler;
    return GS_OK;
}

static gs_status break_rules(void *state, gs_scheduler *scheduler, const gs_event *event)
{
    struct probe *probe = *(struct probe **)state;
    const char *text;
    probe->statuses[0] = gs_assign(scheduler, event->job, GS_ANY_TYPE);
    probe->statuses[1] = gs_sim_reset(probe->sim, 0);
    probe->statuses[2] = gs_job_column(scheduler, event->job, "duration", &text);
    gs_sim_free(probe->sim);
    return GS_OK;
}

TEST(a_hook_that_breaks_the_rules_is_refused_and_the_run_goes_on)
{
    struct probe probe = {0};
    gs_policy policy = {sizeof policy,          "rude",
                        GS_OUTSIDE_STATE,       sizeof(struct probe *),
                        .create = keep_context, .notify = break_rules};
    gs_config *config = config_of("2", "fifo", JOBS "a,3,2,100\n");
    CHECK_GS(gs_config_set_policy(config, &policy, &probe), config);
    gs_sim *sim = probe.sim = sim_of(config), *fork;
    CHECK_GS(gs_sim_advance(sim, 4), sim);
    for (size_t i = 0; i < COUNT_OF(probe.statuses); i++)
        CHECK_EQUAL(probe.statuses[i], GS_INVALID);
    CHECK_REFUSED(gs_release(probe.scheduler, 0), probe.scheduler, GS_INVALID, "only by the hook");
    CHECK_REFUSED(gs_sim_fork(sim, &fork), sim, GS_INVALID, "rude has state outside");
    CHECK_GS(gs_sim_run(sim), sim);
    CHECK_NEAR(result_of_job(sim, 0).end_time, 103, 0);
    gs_sim_free(sim);
}

static gs_status place_on_node_1(void *state, gs_scheduler *scheduler, uint32_t job, int32_t type)
{
    (void)state;
    if (job == 2)
        return gs_fail(scheduler, "no third job");
    return gs_assign_nodes(scheduler, job, type, (uint32_t[]){1}, NULL, 1);
}

TEST(a_placer_of_the_callers_chooses_refuses_and_fails)
{
    struct collected timeline = {0};
    gs_placer placer = {sizeof placer, .name = "one node"};
    gs_config *config = config_of("t4:2x1", "fifo", JOBS "a,0,1,10\nb,0,1,10\nc,30,1,1\n");
    CHECK_REFUSED(gs_config_set_placer(config, &placer, NULL), config, GS_INVALID, "no place hook");
    placer.place = place_on_node_1;
    CHECK_GS(gs_config_set_placer(config, &placer, NULL), config);
    gs_config_on_timeline(config, 0, collect, &timeline);
    gs_sim *sim = sim_of(config);
    CHECK_GS(gs_sim_advance(sim, 25), sim);
    CHECK_TEXT(timeline.bytes, "fifo,a,0,10,t4-1,0,t4,1\nfifo,b,10,20,t4-1,0,t4,1\n");
    CHECK_REFUSED(gs_sim_run(sim), sim, GS_FAILED, "one node: at time 30: no third job");
    gs_sim_free(sim);
    mem_free(timeline.bytes);
}

/* external-fifo ignores the line `cancel`. */
TEST(an_external_program_that_ignores_cancellations_still_works)
{
    gs_sim *sim = sim_of(
        config_of("1", "external:command=external-fifo", JOBS "a,0,1,10\nb,0,1,10\nc,0,1,10\n"));
    CHECK_GS(gs_sim_advance(sim, 5), sim);
    CHECK_GS(gs_sim_cancel(sim, 0), sim);
    CHECK_GS(gs_sim_cancel(sim, 1), sim);
    CHECK_GS(gs_sim_run(sim), sim);
    CHECK_NEAR(result_of_job(sim, 2).end_time, 15, 0);
    gs_sim_free(sim);
}
