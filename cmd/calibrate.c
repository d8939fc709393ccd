/* calibrate: a log with recorded starts in; a site, and a table of what was inferred, out. */
#include "cli/display.h"
#include "cli/progress.h"

#include "base/arena_text.h"
#include "base/parse.h"
#include "calibrate/bare_site.h"
#include "calibrate/findings.h"
#include "calibrate/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A fit takes about this many simulations; the total is raised as it nears. */
enum { USUAL_RUNS = 60 };

static const struct flag flags[] = {
    {"cluster", "C", .help = "the cluster that the log ran on: a table, or a100:76x3"},
    {"site", "SITE", .help = "instead: a site, to which only what it lacks is added"},
    {"output", "SITE", .help = "the folder for the fitted site"},
    {"hold-out", "SHARE", "the last part of the jobs, on which a fit to the rest is scored",
     .fallback = "0.25"},
    {"threads", "N", .help = "1 makes the two fits one after the other (default: side by side)"},
    {.group = display_flags},
    {0},
};

static const struct command command = {
    .name = "calibrate",
    .usage = "--cluster C|--site SITE --output SITE [OPTION]... [JOBS]",
    .summary = "Infer a cluster's rules from the starts that its log recorded, and write a site.",
    .example = "trace-gen --jobs 200 --rate 3 | simulate --cluster 48 |\n"
               "    sed '1s/start_time/recorded_start/' | calibrate --cluster 48 --output fitted",
    .flags = flags,
    .max_operands = 1,
};

struct run_counter {
    struct progress progress;
    _Atomic size_t runs;
};

static void count_run(void *context)
{
    struct run_counter *counter = context;
    size_t runs = ++counter->runs;
    if (runs >= USUAL_RUNS)
        progress_set_total(&counter->progress, runs + 2);
    progress_add(&counter->progress, 1);
}

/* The fit that does not see the last jobs. */
struct held_out {
    struct fit_inputs inputs;
    usec from; /* TIME_NONE if nothing is held out */
    struct fit fit;
    struct finding_row row;
    bool scored;
};

static void *fit_held_out(void *context)
{
    struct held_out *held = context;
    held->scored = held->from != TIME_NONE && fit_run(&held->fit, held->inputs, held->from) &&
                   findings_score_held_out(&held->fit, &held->row);
    return NULL;
}

/* When the job with that many before it was submitted. */
static usec submit_at(const struct job_history *history, size_t before)
{
    const struct past_job *job = history->jobs;
    while (!job->is_first || before--)
        job++;
    return job->submit;
}

/* Warns of what the log shows that no rule can explain, and returns where the held-out part begins.
 */
static usec survey(struct cli *cli, const struct fit_inputs *inputs, double share)
{
    struct job_history history;
    if (!history_make(&history, inputs->jobs, NULL, TIME_NEVER, &cli->arena) ||
        history.job_count < FEWEST_FITTED_JOBS)
        return TIME_NONE;
    if (history.peak > inputs->cluster->gpus + GPU_SLACK)
        diag_warn(&cli->diag, "the log has up to %g GPUs in use, but the cluster has %d",
                  history.peak, inputs->cluster->gpus);
    size_t first = (size_t)ceil((1 - share) * history.job_count);
    if (first >= history.job_count)
        return TIME_NONE;
    if (submit_at(&history, first) > submit_at(&history, FEWEST_FITTED_JOBS - 1))
        return submit_at(&history, first);
    diag_warn(&cli->diag, "too few jobs come before the held-out part, so there is no such score");
    return TIME_NONE;
}

static bool make_output(struct cli *cli, const char *folder)
{
    return !mkdir(folder, 0777) || errno == EEXIST ||
           fail(&cli->diag, "%s: %s", folder, strerror(errno));
}

static bool calibrate(struct cli *cli, struct fit_inputs inputs, double share, int threads,
                      struct writer *writer)
{
    struct run_counter counter = {0};
    inputs.tick = count_run;
    inputs.context = &counter;
    struct held_out held = {inputs, .from = survey(cli, &inputs, share)};
    struct findings findings = {0};
    struct fit fit;
    pthread_t thread;
    progress_start(&counter.progress, "calibrate", "runs", 0, USUAL_RUNS);
    bool beside = threads > 1 && !pthread_create(&thread, NULL, fit_held_out, &held);
    bool fitted = fit_run(&fit, inputs, TIME_NEVER) && findings_add_fit(&findings, &fit);
    if (beside)
        pthread_join(thread, NULL);
    else if (fitted)
        fit_held_out(&held);
    progress_clear(&counter.progress);
    const char *output = cli_text(cli, "output");
    fitted = fitted && !held.fit.diag.failure && make_output(cli, output) &&
             fit_write_site(&fit, &fit.rules, TIME_NEVER, output);
    if (held.scored)
        findings.rows[findings.count++] = held.row;
    if (fitted)
        findings_write(&findings, writer);
    else
        diag_record(&cli->diag, FAILURE_INPUT, "%s",
                    fit.diag.failure ? fit.diag.error : held.fit.diag.error);
    fit_free(&fit);
    fit_free(&held.fit);
    return fitted;
}

static bool same_file(const char *path, const char *other)
{
    struct stat a, b;
    return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Writing a site replaces or removes the tables of its folder, so that must hold no input. */
static void check_output(struct cli *cli, const char *jobs)
{
    const char *output = cli_required(cli, "output");
    const char *site = cli_text(cli, "site"), *cluster = cli_text(cli, "cluster");
    if ((site && same_file(site, output)) ||
        (cluster && same_file(cluster, arena_format(&cli->arena, "%s/cluster.csv", output))) ||
        same_file(jobs, arena_format(&cli->arena, "%s/jobs.csv", output)))
        cli_usage_error(cli, "--output would overwrite an input; name another folder");
}

int main(int argc, char **argv)
{
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    struct diag *diag = &cli.diag;
    const char *site = cli_text(&cli, "site");
    double share;
    if (cli_given(&cli, "cluster") == (site != NULL))
        cli_usage_error(&cli, "give either --cluster or --site");
    if (!parse_number(cli_text(&cli, "hold-out"), &share) || share < 0 || share >= 1)
        cli_usage_error(&cli, "--hold-out: expected a share from 0 to below 1");
    int threads = cli_threads(&cli);
    struct table_source source = {.path = cli_input(&cli, 0)};
    check_output(&cli, source.path);
    struct display display;
    display_open(&display, &cli, NULL, false);
    struct jobs jobs;
    cli_check(&cli, jobs_read(&jobs, source, 0, diag) && history_check(&jobs, diag));

    char *bare = site ? NULL : scratch_make(&cli.arena, diag);
    struct cluster cluster = {0};
    struct fit_inputs inputs = {&jobs, &cluster, .site = site ? site : bare};
    bool done =
        inputs.site && (site || bare_site_write(bare, cli_text(&cli, "cluster"), &jobs, diag)) &&
        cluster_read(
            &cluster,
            (struct table_source){.path = arena_format(&cli.arena, "%s/cluster.csv", inputs.site)},
            diag) &&
        calibrate(&cli, inputs, share, threads, display.writer);
    scratch_remove(bare);
    cli_check(&cli, done);
    display_close(&display, &cli, FINDING_LABELS);
    cluster_free(&cluster);
    jobs_free(&jobs);
    return cli_end(&cli);
}
