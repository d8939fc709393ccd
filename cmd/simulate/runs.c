#include "runs.h"

#include "../cli/progress.h"

#include "report/results.h"
#include "table/output.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct run {
    struct sim_config config;
    struct progress_part part;
    struct diag diag;
    struct intern_table warnings;
    struct outcome *outcomes;
    char *rows; /* of results, where there is a thread to write them */
    size_t row_bytes;
    int timeline_file; /* a scratch file, or -1 */
};

struct run_queue {
    struct run *runs;
    size_t count;
    bool parallel;
    atomic_size_t next;
    atomic_bool failed;
};

static void keep_warning(void *context, const char *text)
{
    struct run *run = context;
    intern(&run->warnings, text, strlen(text));
}

static void write_rows(const struct run *run, struct writer *out)
{
    results_write_rows(out, run->config.sched.workload, result_columns_of(&run->config),
                       run->config.sched.policy->spec.typed, run->outcomes);
}

static bool compute(struct run *run, bool parallel)
{
    struct diag *diag = &run->diag;
    if (run->timeline_file >= 0 &&
        !(run->config.timeline = writer_open_descriptor(run->timeline_file, diag)))
        return false;
    run->outcomes = array_zeroed(run->config.sched.workload->jobs->count, sizeof *run->outcomes);
    bool ran = run->outcomes ? sim_run(&run->config, run->outcomes, diag) : fail_memory(diag);
    if ((run->timeline_file >= 0 && !writer_close(run->config.timeline)) || !ran)
        return false;
    if (!parallel)
        return true;
    struct writer *rows = writer_open_memory(&run->rows, &run->row_bytes, diag);
    if (!rows)
        return false;
    write_rows(run, rows);
    free(run->outcomes);
    run->outcomes = NULL;
    return writer_close(rows);
}

/* Runs are taken in order, so all those before one that fails are whole. */
static void *work(void *context)
{
    struct run_queue *queue = context;
    for (size_t i; !queue->failed && (i = queue->next++) < queue->count;)
        if (!compute(&queue->runs[i], queue->parallel))
            queue->failed = true;
    return NULL;
}

static void work_on_threads(struct cli *cli, struct run_queue *queue, int threads)
{
    pthread_t *workers = arena_array(&cli->arena, pthread_t, (size_t)threads);
    cli_check(cli, workers);
    int started = 0;
    while (started + 1 < threads && !pthread_create(&workers[started], NULL, work, queue))
        started++;
    work(queue);
    while (started)
        pthread_join(workers[--started], NULL);
}

static bool append_file(struct writer *writer, int file, struct diag *diag)
{
    char buffer[1 << 16];
    ssize_t length;
    for (off_t at = 0; (length = pread(file, buffer, sizeof buffer, at)) > 0; at += length)
        write_raw(writer, buffer, (size_t)length);
    return !length || fail(diag, "cannot read a scratch file: %s", strerror(errno));
}

/* Gives the run's warnings and its part of the timeline, or its failure. */
static bool report(struct cli *cli, struct run *run, struct writer *timeline)
{
    for (uint32_t id = 0; id < run->warnings.count; id++)
        diag_warn(&cli->diag, "%s", interned_text(&run->warnings, id));
    intern_table_free(&run->warnings);
    if (run->diag.failure)
        diag_record(&cli->diag, run->diag.failure, "%s", run->diag.error);
    if (run->diag.failure || run->timeline_file < 0)
        return !run->diag.failure;
    bool appended = append_file(timeline, run->timeline_file, &cli->diag);
    close(run->timeline_file);
    return appended;
}

static struct writer *open_timeline(struct cli *cli, const char *path)
{
    struct writer *timeline = writer_open(path, &cli->diag);
    cli_check(cli, timeline);
    write_cells(timeline, TIMELINE_HEADER, strlen(TIMELINE_HEADER));
    write_end_row(timeline);
    return timeline;
}

static void write_results(struct cli *cli, const struct run_queue *queue)
{
    const struct sim_config *config = &queue->runs->config;
    struct writer *out = writer_open(NULL, &cli->diag);
    cli_check(cli, out);
    results_write_header(out, config->sched.workload, result_columns_of(config));
    for (struct run *run = queue->runs; run < queue->runs + queue->count; run++) {
        if (run->outcomes)
            write_rows(run, out);
        else
            write_raw(out, run->rows, run->row_bytes);
        free(run->outcomes);
        free(run->rows);
    }
    cli_check(cli, writer_close(out));
}

void run_policies(struct cli *cli, struct sim_config config, const struct policy_choice *chosen,
                  size_t count, const char *timeline_path, int threads)
{
    threads = count < (size_t)threads ? (int)count : threads;
    struct run_queue queue = {arena_array(&cli->arena, struct run, count), count, threads > 1, 0,
                              false};
    cli_check(cli, queue.runs);
    struct writer *timeline = config.timeline =
        timeline_path ? open_timeline(cli, timeline_path) : NULL;
    struct progress progress;
    progress_start(&progress, cli->command->name, "jobs", 0,
                   config.sched.workload->jobs->count * count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        struct run *run = &queue.runs[i];
        *run = (struct run){
            config, {&progress, 0}, {.warn = keep_warning, .context = run}, .timeline_file = -1};
        run->config.sched.policy = &chosen[i];
        run->config.progress = progress_of_part;
        run->config.progress_context = &run->part;
        if (ok && i && timeline && queue.parallel && (run->timeline_file = open_scratch_file()) < 0)
            ok = fail(&cli->diag, "cannot open a scratch file: %s", strerror(errno));
    }
    if (ok)
        work_on_threads(cli, &queue, threads);
    progress_clear(&progress);
    for (size_t i = 0; ok && i < count; i++)
        ok = report(cli, &queue.runs[i], timeline);
    if (!ok)
        writer_abandon(timeline);
    cli_check(cli, ok && (!timeline || writer_close(timeline)));
    write_results(cli, &queue);
}
