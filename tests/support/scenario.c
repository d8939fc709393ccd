#include "scenario.h"

#include "audit.h"

#include "base/memory.h"
#include "table/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct table_source source_of(const char *name, const char *text)
{
    return (struct table_source){name, text, strlen(text)};
}

void scenario_of(struct scenario *scenario, const char *cluster, const char *jobs,
                 const char *throughputs)
{
    *scenario = (struct scenario){.config = {&scenario->workload, .round = 360 * SECOND}};
    struct diag *diag = &scenario->diag;
    if (strchr(cluster, '\n'))
        CHECK_OK(cluster_read(&scenario->cluster, source_of("cluster", cluster), diag), diag);
    else
        CHECK_OK(cluster_load(&scenario->cluster, cluster, diag), diag);
    if (!throughputs)
        throughputs = "model,gpu_type,steps_per_sec\nunused,unused,1\n";
    CHECK_OK(throughputs_read(&scenario->throughputs, source_of("rates", throughputs), diag), diag);
    CHECK_OK(jobs_read(&scenario->jobs, source_of("jobs", jobs), 0, diag), diag);
    CHECK_OK(workload_bind(&scenario->workload, &scenario->jobs, &scenario->cluster,
                           &scenario->throughputs, &(struct workload_options){0}, diag),
             diag);
    scenario->outcomes = arena_array(&scenario->arena, struct outcome, scenario->jobs.count);
    CHECK(scenario->outcomes);
}

const char *scenario_file(struct scenario *scenario, const char *text)
{
    char *path = arena_alloc(&scenario->arena, 1, 32);
    int file = open_scratch_file();
    CHECK(path && file >= 0 && scenario->file_count < (int)COUNT_OF(scenario->files));
    CHECK(write_all(file, text, strlen(text)));
    snprintf(path, 32, "/proc/self/fd/%d", scenario->files[scenario->file_count++] = file);
    return path;
}

void scenario_rebind(struct scenario *scenario, struct workload_options options)
{
    const char **paths[] = {&options.models.path,   &options.efficiency.path,
                            &options.outages.path,  &options.estimated.path,
                            &options.entities.path, &options.limits.path};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (*paths[i] && strchr(*paths[i], '\n'))
            *paths[i] = scenario_file(scenario, *paths[i]);
    workload_free(&scenario->workload);
    CHECK_OK(workload_bind(&scenario->workload, &scenario->jobs, &scenario->cluster,
                           &scenario->throughputs, &options, &scenario->diag),
             &scenario->diag);
}

void scenario_free(struct scenario *scenario)
{
    while (scenario->file_count)
        close(scenario->files[--scenario->file_count]);
    workload_free(&scenario->workload);
    jobs_free(&scenario->jobs);
    throughputs_free(&scenario->throughputs);
    cluster_free(&scenario->cluster);
    arena_free(&scenario->arena);
}

static void run(struct scenario *scenario, const char *policy, const char *placer,
                struct writer *timeline)
{
    check_context("%s --policy %s --placer %s", scenario->label, policy, placer);
    struct diag *diag = &scenario->diag;
    struct policy_choice policy_choice;
    struct placer_choice placer_choice;
    CHECK_OK(policy_choose(&policy_choice, policy, &scenario->arena, diag), diag);
    CHECK_OK(placer_choose(&placer_choice, placer, &scenario->arena, diag), diag);
    struct sim_config config = {scenario->config, scenario->options, .timeline = timeline};
    config.sched.policy = &policy_choice;
    config.sched.placer = &placer_choice;
    CHECK_OK(sim_run(&config, scenario->outcomes, diag), diag);
}

void scenario_run(struct scenario *scenario, const char *policy, const char *placer)
{
    run(scenario, policy, placer, NULL);
}

static void check_outcome(const struct outcome *outcome, const struct audited_job *audited)
{
    CHECK(outcome->status != STATUS_UNFINISHED);
    CHECK_EQUAL(outcome->status == STATUS_DONE, audited->end_time != TIME_NONE);
    CHECK_EQUAL(outcome->start_time, audited->start_time);
    CHECK_EQUAL(outcome->end_time, audited->end_time);
    CHECK_EQUAL(outcome->held, audited->held);
    CHECK_EQUAL(outcome->preemptions, audited->restarts);
    CHECK_NEAR(outcome->gpu_seconds, audited->gpu_seconds, 1e-6);
}

/* Writes the text to a new file that outlasts the test, and returns its path. */
static const char *keep_in_file(const char *text, size_t bytes)
{
    static char path[4096];
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/timeline-XXXXXX", folder ? folder : "/tmp");
    int file = mkstemp(path);
    CHECK(file >= 0 && write_all(file, text, bytes) && close(file) == 0);
    return path;
}

void scenario_audit(struct scenario *scenario, const char *policy, const char *placer)
{
    struct diag *diag = &scenario->diag;
    char *text;
    size_t bytes;
    struct writer *timeline = writer_open_memory(&text, &bytes, diag);
    CHECK_OK(timeline, diag);
    write_cells(timeline, TIMELINE_HEADER, strlen(TIMELINE_HEADER));
    write_end_row(timeline);
    run(scenario, policy, placer, timeline);
    CHECK_OK(writer_close(timeline), diag);

    struct audit_inputs inputs = {&scenario->jobs,
                                  &scenario->cluster,
                                  &scenario->throughputs,
                                  scenario->config.overhead,
                                  &scenario->workload.outages,
                                  scenario->options.checkpoint,
                                  scenario->workload.after_delay};
    struct audited_job *audited =
        arena_array(&scenario->arena, struct audited_job, scenario->jobs.count);
    CHECK(audited);
    if (!audit_timeline(&inputs, (struct table_source){"timeline", text, bytes}, audited, diag))
        FAIL("%s (the timeline is kept in %s)", diag->error, keep_in_file(text, bytes));
    mem_free(text);
    for (size_t j = 0; j < scenario->jobs.count; j++)
        check_outcome(&scenario->outcomes[j], &audited[j]);
}

const char *scenario_times(struct scenario *scenario, bool ends)
{
    char *text = arena_alloc(&scenario->arena, scenario->jobs.count, 32), *next = text;
    CHECK(text);
    for (size_t j = 0; j < scenario->jobs.count; j++) {
        usec time = ends ? scenario->outcomes[j].end_time : scenario->outcomes[j].start_time;
        next += time == TIME_NONE ? sprintf(next, " -") : sprintf(next, " %.12g", to_seconds(time));
    }
    return text + 1;
}

double scenario_avg_jct(const struct scenario *scenario)
{
    double sum = 0, done = 0;
    for (size_t j = 0; j < scenario->jobs.count; j++)
        if (scenario->outcomes[j].status == STATUS_DONE) {
            sum += to_seconds(scenario->outcomes[j].end_time - scenario->jobs.specs[j].submit_time);
            done++;
        }
    return sum / done;
}
