/* libgpusched as a caller sees it. Expected times are worked out by hand. */
#include "../support/library.h"

#include <pthread.h>

#define JOBS "job_id,submit_time,num_gpus,duration\n"

static gs_scheduler *next_decision(gs_sim *sim, double time)
{
    gs_event event;
    CHECK_GS(gs_sim_step(sim, INFINITY, &event), sim);
    CHECK_EQUAL(event.kind, GS_EVENT_DECISION);
    CHECK_NEAR(event.time, time, 0);
    return gs_sim_scheduler(sim);
}

static void check_times(gs_sim *sim, uint32_t job, double start, double end)
{
    CHECK_NEAR(result_of_job(sim, job).start_time, start, 0);
    CHECK_NEAR(result_of_job(sim, job).end_time, end, 0);
}

static uint32_t submit(gs_sim *sim, double gpus, double duration)
{
    uint32_t id;
    gs_job_spec job = {sizeof job, .num_gpus = gpus, .duration = duration};
    CHECK_GS(gs_sim_submit(sim, &job, &id), sim);
    return id;
}

TEST(jobs_can_be_submitted_and_cancelled_at_any_time)
{
    gs_sim *sim = sim_of(config_of("4", "fifo", JOBS "a,0,4,100\nb,10,4,100\n"));
    CHECK_GS(gs_sim_advance(sim, 20), sim);
    CHECK_EQUAL(submit(sim, 2, 5), 2);
    CHECK_GS(gs_sim_advance(sim, 30), sim);
    CHECK_GS(gs_sim_cancel(sim, 1), sim);
    CHECK_GS(gs_sim_advance(sim, 40), sim);
    CHECK_GS(gs_sim_cancel(sim, 0), sim);
    CHECK_GS(gs_sim_advance(sim, INFINITY), sim);
    CHECK_EQUAL(submit(sim, 1, 1), 3);
    CHECK_GS(gs_sim_run(sim), sim);
    CHECK_EQUAL(result_of_job(sim, 0).state, GS_JOB_CANCELLED);
    CHECK_NEAR(result_of_job(sim, 0).gpu_seconds, 160, 0);
    CHECK_EQUAL(result_of_job(sim, 1).state, GS_JOB_CANCELLED);
    check_times(sim, 2, 40, 45);
    check_times(sim, 3, 45, 46);
    CHECK_GS(gs_sim_reset(sim, 0), sim);
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 1, 100, 200);
    gs_sim_free(sim);
}

TEST(a_submitted_job_keeps_any_text_in_its_columns)
{
    const gs_cell cells[] = {{"note", "=1, \"two\"\n"}, {"priority", "2.5"}};
    gs_job_spec spec = {sizeof spec, "-a,b", 7, 0.5, 10, .cells = cells, .cell_count = 2};
    gs_sim *sim = sim_of(config_of("4", "manual", NULL));
    CHECK_GS(gs_sim_submit(sim, &spec, NULL), sim);
    gs_scheduler *scheduler = next_decision(sim, 7);
    const char *text;
    gs_job job;
    CHECK_GS(gs_job_get(scheduler, 0, &job, sizeof job), scheduler);
    CHECK(job.num_gpus == 0.5 && job.priority == 2.5 && job.work_left == 10);
    CHECK_GS(gs_job_column(scheduler, 0, "job_id", &text), scheduler);
    CHECK_TEXT(text, "-a,b");
    CHECK_GS(gs_job_column(scheduler, 0, "note", &text), scheduler);
    CHECK(!strncmp(text, "=1, \"two\"", 9));
    CHECK_GS(gs_job_column(scheduler, 0, "absent", &text), scheduler);
    CHECK_TEXT(text, "");
    gs_sim_free(sim);
}

TEST(the_caller_chooses_nodes_and_gpus)
{
    struct collected timeline = {0};
    gs_config *config =
        config_of("a100:2x4", "manual", JOBS "a,0,1,9\nb,0,3,9\nc,0,2,9\nd,0,3,9\n");
    gs_config_on_timeline(config, 0, collect, &timeline);
    gs_sim *sim = sim_of(config);
    gs_scheduler *scheduler = next_decision(sim, 0);
    const uint32_t nodes[] = {1, 0}, gpus[] = {7, 3};
    CHECK_GS(gs_assign(scheduler, 0, GS_ANY_TYPE), scheduler);
    CHECK_GS(gs_assign_nodes(scheduler, 1, 0, nodes, (int32_t[]){2, 1}, 2), scheduler);
    CHECK_EQUAL(gs_assign_gpus(scheduler, 2, (uint32_t[]){7, 0}, 2), GS_NO_FIT);
    CHECK_GS(gs_assign_gpus(scheduler, 2, gpus, 2), scheduler);
    CHECK_EQUAL(gs_assign_nodes(scheduler, 3, 0, nodes, NULL, 2), GS_NO_FIT);
    gs_room rooms[2];
    size_t count;
    CHECK_GS(gs_rooms(scheduler, 3, 0, rooms, sizeof *rooms, 2, &count), scheduler);
    CHECK(count == 2 && rooms[0].gpus == 1 && rooms[1].gpus == 1);
    next_decision(sim, 9);
    CHECK_TEXT(timeline.bytes, "manual,a,0,9,a100-0,0,a100,1\n"
                               "manual,b,0,9,a100-1,0,a100,1\nmanual,b,0,9,a100-1,1,a100,1\n"
                               "manual,b,0,9,a100-0,1,a100,1\n"
                               "manual,c,0,9,a100-0,3,a100,1\nmanual,c,0,9,a100-1,3,a100,1\n");
    gs_sim_free(sim);
    mem_free(timeline.bytes);
}

TEST(chosen_nodes_must_suit_a_jobs_shape_and_may_span_types)
{
    gs_config *config = config_of("a100:2x4,v100:1x4", "manual",
                                  "job_id,num_gpus,duration,nodes,span_types\n"
                                  "shaped,4,60,2,\nwide,6,60,,yes\nplain,2,60,,\n");
    CHECK_GS(gs_config_set(config, "speed", "a100=2,v100=1"), config);
    gs_sim *sim = sim_of(config);
    gs_scheduler *scheduler = next_decision(sim, 0);
    const uint32_t nodes[] = {0, 1, 2};
    gs_job job;
    CHECK_EQUAL(gs_assign_nodes(scheduler, 0, 0, nodes, (int32_t[]){3, 1}, 2), GS_NO_FIT);
    CHECK_EQUAL(gs_assign_gpus(scheduler, 0, (uint32_t[]){0, 1, 2, 3}, 4), GS_NO_FIT);
    CHECK_GS(gs_assign_nodes(scheduler, 0, 0, nodes, NULL, 2), scheduler);
    CHECK_EQUAL(gs_assign_gpus(scheduler, 2, (uint32_t[]){7, 8}, 2), GS_NO_FIT);
    CHECK_GS(gs_assign_nodes(scheduler, 1, GS_ANY_TYPE, nodes, NULL, 3), scheduler);
    CHECK_GS(gs_job_get(scheduler, 1, &job, sizeof job), scheduler);
    CHECK_EQUAL(job.type, 1);
    CHECK_GS(gs_sim_run(sim), sim);
    CHECK_NEAR(result_of_job(sim, 1).end_time, 2 * result_of_job(sim, 0).end_time, 0);
    gs_sim_free(sim);
}

/* The placer takes the idle node first, so its order is 2, 3, 1. */
TEST(the_same_gpus_in_another_order_cost_no_restart)
{
    gs_config *config = config_of("a100:2x2", "manual", JOBS "small,0,1,100\nwide,0,3,100\n");
    CHECK_GS(gs_config_set(config, "overhead", "7"), config);
    gs_sim *sim = sim_of(config);
    gs_scheduler *scheduler = next_decision(sim, 0);
    CHECK_GS(gs_assign_gpus(scheduler, 0, (uint32_t[]){0}, 1), scheduler);
    CHECK_GS(gs_assign(scheduler, 1, GS_ANY_TYPE), scheduler);
    CHECK_GS(gs_wake_at(scheduler, GS_NO_JOB, 10), scheduler);
    next_decision(sim, 10);
    CHECK_GS(gs_release(scheduler, 1), scheduler);
    CHECK_GS(gs_assign_gpus(scheduler, 1, (uint32_t[]){1, 2, 3}, 3), scheduler);
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 1, 0, 100);
    gs_sim_free(sim);
}

TEST(only_the_net_change_of_a_decision_costs_a_restart)
{
    gs_config *config = config_of("a100:2x4", "manual", JOBS "a,0,2,100\n");
    CHECK_GS(gs_config_set(config, "overhead", "7"), config);
    gs_sim *sim = sim_of(config);
    gs_scheduler *scheduler = next_decision(sim, 0);
    CHECK_GS(gs_assign_gpus(scheduler, 0, (uint32_t[]){2, 3}, 2), scheduler);
    for (uint32_t node = 0; node < 2; node++) {
        gs_event event;
        size_t count;
        CHECK_GS(gs_wake_at(scheduler, GS_NO_JOB, 10 * (node + 1)), scheduler);
        next_decision(sim, 10 * (node + 1));
        CHECK_GS(gs_events(scheduler, &event, 1, &count), scheduler);
        CHECK(count == 1 && event.kind == GS_EVENT_TIMER && event.job == GS_NO_JOB);
        CHECK_GS(gs_release(scheduler, 0), scheduler);
        CHECK_GS(gs_assign_nodes(scheduler, 0, GS_ANY_TYPE, &node, NULL, 1), scheduler);
    }
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 0, 0, 107);
    CHECK_EQUAL(result_of_job(sim, 0).preemptions, 1);
    gs_sim_free(sim);
}

TEST(the_caller_resizes_and_rejects)
{
    gs_config *config = config_of("4", "manual",
                                  "job_id,num_gpus,min_gpus,max_gpus,model,steps\n"
                                  "a,1,1,4,m,120\nb,1,,,m,1\n");
    set_table_text(config, "throughputs",
                   "model,gpu_type,num_gpus,steps_per_sec\nm,gpu,1,1\nm,gpu,2,2\nm,gpu,4,3\n");
    gs_sim *sim = sim_of(config);
    gs_scheduler *scheduler = next_decision(sim, 0);
    CHECK_REFUSED(gs_resize(scheduler, 0, 5), scheduler, GS_INVALID, "cannot run on 5 GPUs");
    CHECK_GS(gs_resize(scheduler, 0, 4), scheduler);
    CHECK_GS(gs_assign(scheduler, 0, 0), scheduler);
    CHECK_GS(gs_reject(scheduler, 1), scheduler);
    CHECK_REFUSED(gs_assign(scheduler, 1, 0), scheduler, GS_INVALID, "not waiting or running");
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 0, 0, 40);
    CHECK_EQUAL(result_of_job(sim, 1).state, GS_JOB_REJECTED);
    gs_sim_free(sim);
}

static gs_reason reason_of(gs_scheduler *scheduler, uint32_t job, int32_t type)
{
    gs_reason reason;
    CHECK_GS(gs_test(scheduler, job, type, &reason), scheduler);
    return reason;
}

TEST(a_test_gives_the_reason)
{
    gs_config *config = config_of("a100:2x4,t4:1", "manual",
                                  "job_id,num_gpus,duration,user\n"
                                  "a,2,9,ann\nb,1,9,ann\nc,4,9,bo\nd,8,9,bo\n");
    set_table_text(config, "limits", "user,gpus\nann,2\n");
    gs_sim *sim = sim_of(config);
    CHECK_GS(gs_sim_set_node_state(sim, 1, GS_NODE_DRAINING), sim);
    gs_scheduler *scheduler = next_decision(sim, 0);
    CHECK_EQUAL(reason_of(scheduler, 2, GS_ANY_TYPE), GS_FITS);
    CHECK_GS(gs_assign(scheduler, 0, 0), scheduler);
    CHECK_EQUAL(reason_of(scheduler, 1, GS_ANY_TYPE), GS_REASON_QUOTA);
    CHECK_EQUAL(reason_of(scheduler, 2, 0), GS_REASON_NODE_DOWN);
    CHECK_EQUAL(reason_of(scheduler, 2, 1), GS_REASON_TYPE);
    CHECK_EQUAL(reason_of(scheduler, 3, 0), GS_REASON_RESOURCES);
    CHECK_EQUAL(gs_assign_gpus(scheduler, 1, (uint32_t[]){3}, 1), GS_NO_FIT);
    CHECK_EQUAL(gs_assign_gpus(scheduler, 2, (uint32_t[]){4, 5, 6, 7}, 4), GS_NO_FIT);
    gs_sim_free(sim);
}

TEST(an_exclusive_job_has_room_only_on_idle_nodes)
{
    gs_sim *sim =
        sim_of(config_of("a100:2x4", "manual",
                         "job_id,num_gpus,duration,exclusive\na,1,10,\nb,1,10,yes\nc,1,10,\n"));
    gs_scheduler *scheduler = next_decision(sim, 0);
    const uint32_t both[] = {0, 1};
    gs_room rooms[2];
    size_t count;
    CHECK_GS(gs_assign_nodes(scheduler, 0, 0, both, NULL, 1), scheduler);
    CHECK_GS(gs_rooms(scheduler, 1, 0, rooms, sizeof *rooms, 2, &count), scheduler);
    CHECK(count == 1 && rooms[0].node == 1);
    CHECK_EQUAL(gs_assign_nodes(scheduler, 1, 0, both, NULL, 1), GS_NO_FIT);
    CHECK_GS(gs_assign_nodes(scheduler, 1, 0, both, NULL, 2), scheduler);
    CHECK_GS(gs_rooms(scheduler, 2, 0, rooms, sizeof *rooms, 2, &count), scheduler);
    CHECK(count == 1 && rooms[0].node == 0);
    gs_sim_free(sim);
}

TEST(a_node_has_no_room_for_a_job_that_would_run_into_its_reservation)
{
    gs_config *config = config_of("a100:2x2", "manual",
                                  "job_id,num_gpus,duration,user\n"
                                  "long,1,10,bo\nshort,1,5,bo\nowner,1,10,ann\ncpu,0,10,bo\n");
    set_table_text(config, "reservations",
                   "reservation,start_time,end_time,nodes,users\nr,5,100,a100-0,ann\n");
    gs_sim *sim = sim_of(config);
    gs_scheduler *scheduler = next_decision(sim, 0);
    const uint32_t both[] = {0, 1}, first_nodes[] = {1, 0, 0, 1};
    for (uint32_t job = 0; job < 4; job++) {
        gs_room rooms[2];
        size_t count;
        CHECK_GS(gs_rooms(scheduler, job, GS_ANY_TYPE, rooms, sizeof *rooms, 2, &count), scheduler);
        CHECK_EQUAL(count, 2 - first_nodes[job]);
        CHECK_EQUAL(rooms[0].node, first_nodes[job]);
    }
    CHECK_EQUAL(gs_assign_nodes(scheduler, 0, 0, both, NULL, 1), GS_NO_FIT);
    for (uint32_t job = 0; job < 4; job++)
        CHECK_GS(gs_assign_nodes(scheduler, job, GS_ANY_TYPE, both, NULL, 2), scheduler);
    gs_node nodes[2];
    size_t count;
    CHECK_GS(gs_nodes(scheduler, nodes, sizeof *nodes, 2, &count), scheduler);
    CHECK(nodes[0].idle_gpus == 0 && nodes[1].idle_gpus == 1);
    gs_sim_free(sim);
}

TEST(a_node_that_goes_down_evicts_and_one_that_drains_does_not)
{
    gs_sim *sim = sim_of(config_of("a100:2x1", "fifo", JOBS "a,0,1,100\nb,0,1,100\n"));
    gs_node nodes[2];
    size_t count;
    CHECK_GS(gs_sim_advance(sim, 10), sim);
    CHECK_GS(gs_sim_set_node_state(sim, 0, GS_NODE_DRAINING), sim);
    CHECK_GS(gs_sim_set_node_state(sim, 1, GS_NODE_DOWN), sim);
    CHECK_GS(gs_sim_advance(sim, 500), sim);
    CHECK_GS(gs_sim_nodes(sim, nodes, sizeof *nodes, 2, &count), sim);
    CHECK(count == 2 && nodes[0].state == GS_NODE_DRAINING && nodes[1].state == GS_NODE_DOWN);
    CHECK_GS(gs_sim_set_node_state(sim, 0, GS_NODE_UP), sim);
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 0, 0, 100);
    check_times(sim, 1, 0, 600);
    gs_sim_free(sim);
}

TEST(a_job_may_be_running_on_given_gpus_when_it_is_submitted)
{
    const char *const names[] = {"fifo", "sjf", "las", "backfill", "max-min", "manual"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        check_context("%s", names[i]);
        gs_sim *sim = sim_of(config_of("a100:2x4", names[i], NULL)), *fork;
        gs_job_spec job = {sizeof job, .num_gpus = 2, .duration = 50,
                           .running_on = (uint32_t[]){6, 1}, .running_count = 2};
        CHECK_GS(gs_sim_advance(sim, 20), sim);
        CHECK_GS(gs_sim_submit(sim, &job, NULL), sim);
        CHECK_REFUSED(gs_sim_submit(sim, &job, NULL), sim, GS_INVALID, "GPU 6 is not free");
        job.running_on = (uint32_t[]){0, 7};
        CHECK_GS(gs_sim_submit(sim, &job, NULL), sim);
        CHECK_GS(gs_sim_fork(sim, &fork), sim);
        gs_scheduler *scheduler = next_decision(fork, 20);
        uint32_t gpus[2];
        size_t count;
        CHECK_GS(gs_job_gpus(scheduler, 0, gpus, 2, &count), scheduler);
        CHECK(count == 2 && gpus[0] == 1 && gpus[1] == 6);
        CHECK_GS(gs_sim_run(sim), sim);
        check_times(sim, 0, 20, 70);
        check_times(sim, 1, 20, 70);
        gs_sim_free(sim);
        gs_sim_free(fork);
    }
}

TEST(a_job_that_is_submitted_as_running_pays_for_no_start)
{
    gs_config *config = config_of("a100:1x4", "fifo", NULL);
    CHECK_GS(gs_config_set(config, "start-overhead", "5"), config);
    gs_sim *sim = sim_of(config);
    gs_job_spec job = {sizeof job, .num_gpus = 1, .duration = 10, .running_on = (uint32_t[]){0},
                       .running_count = 1};
    CHECK_GS(gs_sim_submit(sim, &job, NULL), sim);
    job.running_on = NULL;
    job.running_count = 0;
    CHECK_GS(gs_sim_submit(sim, &job, NULL), sim);
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 0, 0, 10);
    check_times(sim, 1, 0, 15);
    gs_sim_free(sim);
}

static void keep_warning(void *warnings, const char *text)
{
    collect(warnings, text, strlen(text));
}

TEST(a_submitted_job_with_parameter_servers_warns_if_the_run_has_no_contention)
{
    const char *const settings[] = {"auto", "yes", "no"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct collected warnings = {0};
        gs_config *config = config_of("a100:2x4", "fifo", NULL);
        CHECK_GS(gs_config_set(config, "contention", settings[i]), config);
        CHECK_GS(gs_config_on_warning(config, keep_warning, &warnings), config);
        gs_sim *sim = sim_of(config);
        gs_job_spec job = {sizeof job, .num_gpus = 2, .duration = 50,
                           .cells = &(gs_cell){"num_ps", "1"}, .cell_count = 1};
        CHECK_GS(gs_sim_submit(sim, &job, NULL), sim);
        CHECK_EQUAL(warnings.bytes && strstr(warnings.bytes, "contention"), i == 0);
        gs_sim_free(sim);
        mem_free(warnings.bytes);
    }
}

TEST(a_mistake_in_an_action_is_a_message_and_changes_nothing)
{
    gs_sim *sim = sim_of(config_of("a100:2x4", "manual", JOBS "a,5,2,10\nb,5,2,10\nc,99,1,1\n"));
    gs_scheduler *s = gs_sim_scheduler(sim);
    const uint32_t twice[] = {1, 1}, absent[] = {0, 8};
    size_t count;
    CHECK_REFUSED(gs_assign(s, 0, 0), s, GS_INVALID, "no decision is due");
    next_decision(sim, 5);
    CHECK_GS(gs_assign(s, 0, 0), s);
    CHECK_REFUSED(gs_assign(s, 0, 0), s, GS_INVALID, "job 0 is running already");
    CHECK_REFUSED(gs_assign(s, 2, 0), s, GS_INVALID, "job 2 is not waiting or running");
    CHECK_REFUSED(gs_assign(s, GS_NO_JOB, 0), s, GS_INVALID, "not waiting or running");
    CHECK_REFUSED(gs_assign(s, 1, 1), s, GS_INVALID, "no GPU type 1");
    CHECK_REFUSED(gs_assign_gpus(s, 1, twice, 2), s, GS_INVALID, "GPU 1 is named twice");
    CHECK_REFUSED(gs_assign_gpus(s, 1, absent, 2), s, GS_INVALID, "no GPU 8");
    CHECK_REFUSED(gs_assign_gpus(s, 1, absent, 1), s, GS_INVALID, "needs 2 GPUs");
    CHECK_REFUSED(gs_assign_gpus(s, 1, NULL, 2), s, GS_INVALID, "gpus is NULL");
    CHECK_REFUSED(gs_assign_nodes(s, 1, 0, absent, NULL, 2), s, GS_INVALID, "no node 8");
    CHECK_REFUSED(gs_assign_nodes(s, 1, 0, twice, (int32_t[]){3}, 1), s, GS_INVALID, "to give 3");
    CHECK_REFUSED(gs_assign_beside(s, 1, 1), s, GS_INVALID, "job 1 is not running");
    CHECK_REFUSED(gs_release(s, 1), s, GS_INVALID, "job 1 is not running");
    CHECK_REFUSED(gs_reject(s, 0), s, GS_INVALID, "running already");
    CHECK_REFUSED(gs_wake_at(s, 0, 5), s, GS_INVALID, "later than now");
    CHECK_REFUSED(gs_wake_at(s, 0, NAN), s, GS_INVALID, "later than now");
    CHECK_REFUSED(gs_set_key(s, 1, 0), s, GS_INVALID, "without a decide hook");
    CHECK_REFUSED(gs_test(s, 1, 0, NULL), s, GS_INVALID, "reason is NULL");
    CHECK_REFUSED(gs_jobs(s, NULL, sizeof(gs_job), 1, &count), s, GS_INVALID, "array is NULL");
    CHECK_GS(gs_sim_run(sim), sim);
    check_times(sim, 0, 5, 15);
    CHECK_EQUAL(result_of_job(sim, 1).state, GS_JOB_UNFINISHED);
    CHECK_REFUSED(gs_sim_step(sim, 0, NULL), sim, GS_INVALID, "the run is finished");
    gs_sim_free(sim);
}

TEST(a_mistake_in_a_request_is_a_message_and_changes_nothing)
{
    gs_sim *sim = sim_of(config_of("4", "fifo", JOBS "a,0,2,10\n"));
    gs_scheduler *scheduler = next_decision(sim, 0);
    gs_job_spec job = {0, "a", .num_gpus = 1.5, .duration = 1};
    CHECK_REFUSED(gs_assign(scheduler, 0, 0), scheduler, GS_INVALID, "policy manual");
    CHECK_REFUSED(gs_sim_submit(sim, NULL, NULL), sim, GS_INVALID, "gs_job_spec is NULL");
    CHECK_REFUSED(gs_sim_submit(sim, &job, NULL), sim, GS_INVALID, "sizeof(gs_job_spec)");
    job.size = sizeof job;
    CHECK_REFUSED(gs_sim_submit(sim, &job, NULL), sim, GS_FAILED, "num_gpus: expected a whole");
    job.num_gpus = 1;
    CHECK_REFUSED(gs_sim_submit(sim, &job, NULL), sim, GS_FAILED, "a job \"a\" already");
    CHECK_REFUSED(gs_sim_submit_table(sim, NULL, NULL), sim, GS_INVALID, "table is NULL");
    CHECK_REFUSED(gs_sim_cancel(sim, 1), sim, GS_INVALID, "no job 1");
    CHECK_REFUSED(gs_sim_set_node_state(sim, 1, GS_NODE_UP), sim, GS_INVALID, "no node 1");
    CHECK_REFUSED(gs_sim_step(sim, NAN, NULL), sim, GS_INVALID, "not a number");
    CHECK_REFUSED(gs_sim_write_results(sim, 1, collect, NULL), sim, GS_INVALID, "not finished");
    CHECK_REFUSED(gs_sim_run(NULL), NULL, GS_INVALID, "the handle is NULL");
    CHECK_EQUAL(gs_sim_run((gs_sim *)scheduler), GS_INVALID);
    gs_sim_interrupt(sim);
    CHECK_REFUSED(gs_sim_run(sim), sim, GS_STOPPED, "interrupted");
    CHECK_GS(gs_sim_advance(sim, INFINITY), sim);
    CHECK_TEXT(gs_error(sim), "");
    CHECK_REFUSED(gs_sim_cancel(sim, 0), sim, GS_INVALID, "job 0 has ended");
    check_times(sim, 0, 0, 10);
    gs_sim_free(sim);
}

TEST(a_config_gives_the_messages_of_the_commands)
{
    gs_config *config = gs_config_new();
    gs_sim *sim;
    CHECK_REFUSED(gs_config_set(config, "polcy", "x"), config, GS_INVALID, "mean \"policy\"?");
    CHECK_REFUSED(gs_config_set(config, "ignore-partitions", "1"), config, GS_INVALID, "yes or no");
    CHECK_REFUSED(gs_sim_new(config, &sim), config, GS_INVALID, "--cluster is required");
    CHECK_GS(gs_config_set(config, "cluster", "8"), config);
    CHECK_GS(gs_config_set(config, "round", "soon"), config);
    CHECK_REFUSED(gs_sim_new(config, &sim), config, GS_INVALID, "--round: expected a time");
    CHECK_GS(gs_config_set(config, "round", NULL), config);
    set_table_text(config, "jobs", JOBS "a,0,1,1\nb,0,x,1\n");
    CHECK_REFUSED(gs_sim_new(config, &sim), config, GS_FAILED, "jobs:3: num_gpus");
    CHECK(!sim);
    gs_config_free(config);
}

TEST(a_table_gives_its_columns)
{
    const char text[] = "Job ID;note\na;\"x;y\"\nb;\n";
    const char *const *cells;
    size_t rows;
    gs_table *table;
    CHECK_GS(gs_table_from_memory("t", text, strlen(text), &table), table);
    CHECK_GS(gs_table_column(table, "note", &cells, &rows), table);
    CHECK(rows == 2 && !strcmp(cells[0], "x;y") && !*cells[1]);
    CHECK_REFUSED(gs_table_column(table, "user", &cells, &rows), table, GS_FAILED, "user");
    gs_table_free(table);
    CHECK_REFUSED(gs_table_open("absent.csv", &table), table, GS_FAILED, "absent.csv");
    gs_table_free(table);
}

TEST(a_record_is_cut_or_padded_to_the_callers_size)
{
    gs_sim *sim = sim_of(config_of("4", "fifo", JOBS "a,0,2,10\nb,0,2,10\nc,0,2,10\n"));
    uint32_t ids[3] = {9, 9, 9};
    struct {
        gs_result result;
        double later;
    } longer = {.later = 1};
    size_t count;
    CHECK_GS(gs_sim_results(sim, (gs_result *)(void *)ids, sizeof *ids, 2, &count), sim);
    CHECK(count == 3 && ids[0] == 0 && ids[1] == 1 && ids[2] == 9);
    CHECK_GS(gs_sim_results(sim, &longer.result, sizeof longer, 1, &count), sim);
    CHECK(longer.later == 0 && longer.result.state == GS_JOB_FUTURE);
    gs_sim_free(sim);
}

struct threaded_run {
    gs_config *config;
    struct collected results;
};

static void *run_with_a_late_job(void *context)
{
    struct threaded_run *run = context;
    gs_job_spec job = {sizeof job, "late", .num_gpus = 1, .duration = 500};
    gs_sim *sim = NULL;
    if (!gs_sim_new(run->config, &sim) && !gs_sim_advance(sim, 300) &&
        !gs_sim_submit(sim, &job, NULL) && !gs_sim_run(sim))
        gs_sim_write_results(sim, 1, collect, &run->results);
    gs_sim_free(sim);
    gs_config_free(run->config);
    return NULL;
}

TEST(simulations_on_several_threads_share_one_workload)
{
    const char *const names[] = {"las", "backfill", "max-min:pairs=yes", "pollux"};
    struct scenario scenario;
    struct threaded_run alone[COUNT_OF(names)] = {0}, together[COUNT_OF(names)] = {0};
    pthread_t threads[COUNT_OF(names)];
    scenario_random(&scenario, 3, WITH_EVERYTHING);
    gs_config *config = config_of_scenario(&scenario, "fifo", "pack", "2000");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CHECK_GS(gs_config_set(config, "policy", names[i]), config);
        alone[i].config = gs_config_copy(config);
        together[i].config = gs_config_copy(config);
        run_with_a_late_job(&alone[i]);
    }
    gs_config_free(config);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK(!pthread_create(&threads[i], NULL, run_with_a_late_job, &together[i]));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CHECK(together[i].results.bytes && strstr(together[i].results.bytes, ",late,done,"));
        CHECK_TEXT(together[i].results.bytes, alone[i].results.bytes);
        mem_free(alone[i].results.bytes);
        mem_free(together[i].results.bytes);
    }
    scenario_free(&scenario);
}
