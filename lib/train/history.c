#include "train/history.h"

#include "model/job_columns.h"
#include "place/features.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OBSERVED = 20000 };

/* A task comes or goes, or with no sign its job is looked at. */
struct change {
    usec time;
    uint32_t job, node;
    int sign, type; /* the type is NO_TYPE for a parameter server */
};

struct past_job {
    struct resident_job *resident;
    struct observation *observation;
    usec held, last_start, passed; /* the last two for sweeps over its runs */
    usec last_change;
    double work_alone; /* what it would have done alone and packed, in its time on GPUs */
    int type, snapshots;
    bool resized; /* it ran on other than its num_gpus, which changes its speed too */
};

struct reading {
    const struct workload *workload;
    struct intern_table job_ids, nodes, policies;
    struct change *changes;
    size_t count, capacity;
    struct past_job *jobs;
    struct arena *arena;
};

static bool add_change(struct reading *reading, struct change change)
{
    if (!array_reserve(reading->changes, reading->capacity, reading->count + 1))
        return false;
    reading->changes[reading->count++] = change;
    return true;
}

static bool find_name(struct table *table, const char *column, const struct intern_table *names,
                      const char *owner, uint32_t *id)
{
    const char *name = table_text(table, table_column(table, column));
    *id = intern_find(names, name, strlen(name));
    return *id != NO_NAME || table_fail(table, table_column(table, column),
                                        "\"%s\" is not in the %s", escaped(name).text, owner);
}

/* simulate writes the runs of several policies into one timeline. */
static bool check_policy(struct reading *reading, struct table *table)
{
    int column = table_column(table, "policy");
    const char *name = table_text(table, column);
    uint32_t id = intern(&reading->policies, name, strlen(name));
    if (id == NO_NAME)
        return table_fail(table, NO_COLUMN, "out of memory");
    return !id || table_fail(table, column, "\"%s\" is a second run; give the timeline of one",
                             escaped(name).text);
}

static bool read_row(struct reading *reading, struct table *table)
{
    struct change come = {.sign = 1}, go;
    const char *type = table_text(table, table_column(table, "gpu_type"));
    usec end;
    if (!*table_text(table, table_column(table, "node"))) /* it ran outside the cluster */
        return true;
    if (!find_name(table, "job_id", &reading->job_ids, "results", &come.job) ||
        !find_name(table, "node", &reading->nodes, "cluster", &come.node) ||
        !table_time(table, table_column(table, "start_time"), REQUIRED, &come.time) ||
        !table_time(table, table_column(table, "end_time"), REQUIRED, &end))
        return false;
    come.type = *type ? cluster_type(reading->workload->cluster, type) : NO_TYPE;
    if (*type && come.type == NO_TYPE)
        return table_fail(table, table_column(table, "gpu_type"), "\"%s\" is not in the cluster",
                          escaped(type).text);
    if (end <= come.time ||
        !workload_profile(reading->workload, &reading->workload->jobs->specs[come.job])
             ->demand.types)
        return true;
    go = come;
    go.time = end;
    go.sign = -1;
    return (add_change(reading, come) && add_change(reading, go)) ||
           table_fail(table, NO_COLUMN, "out of memory");
}

static bool read_rows(struct reading *reading, struct table_source source, struct diag *diag)
{
    static const char *const required[] = {"job_id", "start_time", "end_time",
                                           "node",   "gpu_type",   NULL};
    const struct workload *workload = reading->workload;
    bool ok = true;
    for (const struct job_spec *spec = workload->jobs->specs;
         spec < workload->jobs->specs + workload->jobs->count; spec++)
        ok &= intern(&reading->job_ids, job_id(spec), strlen(job_id(spec))) != NO_NAME;
    for (const struct node *node = workload->cluster->nodes;
         node < workload->cluster->nodes + workload->cluster->node_count; node++)
        ok &= intern(&reading->nodes, node->name, strlen(node->name)) != NO_NAME;
    struct table *table =
        ok ? table_open(source, &(struct table_schema){"timeline", .required = required}, diag)
           : NULL;
    if (!table)
        return ok ? false : fail_memory(diag);
    while (ok && table_next(table))
        ok = check_policy(reading, table) && read_row(reading, table);
    ok = ok && !table_failed(table);
    table_close(table);
    return ok;
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    static const int turns[] = {0, 2, 1}; /* by sign: go, come, look */
    return a->sign != b->sign ? turns[a->sign + 1] - turns[b->sign + 1]
                              : (a->job > b->job) - (a->job < b->job);
}

/* Accounts for the time up to a change, in which the job had `workers`. A job on several types at
 * once goes at the speed of the slowest. */
static void add_work(struct reading *reading, struct change change, int32_t workers)
{
    const struct job_profile *profile =
        workload_profile(reading->workload, &reading->workload->jobs->specs[change.job]);
    struct past_job *job = &reading->jobs[change.job];
    if (workers)
        job->work_alone += (double)(change.time - job->last_change) * profile->packed[job->type];
    job->resized |= workers && workers != profile->demand.gpus && change.time > job->last_change;
    job->last_change = change.time;
    if (change.sign > 0 && (!workers || profile->packed[change.type] < profile->packed[job->type]))
        job->type = change.type;
}

/* The first sweep sums each job's time on GPUs, and the second adds the instants to look at it. */
static bool sweep_runs(struct reading *reading, int32_t *workers, bool add_snapshots)
{
    for (size_t c = 0, count = reading->count; c < count; c++) {
        struct change change = reading->changes[c];
        struct past_job *job = &reading->jobs[change.job];
        if (change.type == NO_TYPE)
            continue;
        if (!add_snapshots)
            add_work(reading, change, workers[change.job]);
        if (!workers[change.job])
            job->last_start = change.time;
        if ((workers[change.job] += change.sign))
            continue;
        usec length = change.time - job->last_start;
        for (usec at; add_snapshots && job->observation && job->snapshots < SNAPSHOTS &&
                      (at = job->held / SNAPSHOTS * job->snapshots + job->held / SNAPSHOTS / 2) <
                          job->passed + length;
             job->snapshots++)
            if (!add_change(reading, (struct change){job->last_start + at - job->passed, change.job,
                                                     0, 0, NO_TYPE}))
                return false;
        *(add_snapshots ? &job->passed : &job->held) += length;
    }
    return true;
}

static bool choose_jobs(struct reading *reading, struct speed_history *history, const double *jcts)
{
    const struct workload *workload = reading->workload;
    size_t stride = workload->jobs->count / MOST_OBSERVED + 1;
    history->observations =
        arena_array(reading->arena, struct observation, workload->jobs->count / stride + 1);
    for (size_t j = 0; history->observations && j < workload->jobs->count; j += stride) {
        struct past_job *job = &reading->jobs[j];
        const struct job_spec *spec = &workload->jobs->specs[j];
        double speed = workload_work(workload, spec) / job->work_alone;
        if (job->resized || !isfinite(speed) || speed <= 0 || (jcts && isnan(jcts[j])))
            continue;
        job->observation = &history->observations[history->count++];
        job->observation->speed = (float)fmin(speed, 2);
    }
    return history->observations;
}

static void look(struct reading *reading, const struct interference *interference,
                 const uint8_t *job_types, struct past_job *job)
{
    struct observation *seen = job->observation;
    int rows = job->resident->nodes < SNAPSHOT_ROWS ? job->resident->nodes : SNAPSHOT_ROWS;
    float *row = seen->rows[seen->snapshot_count] =
        arena_array(reading->arena, float, (size_t)rows *REWARD_FEATURES);
    seen->row_counts[seen->snapshot_count++] = rows;
    for (const struct node_tasks *at = job->resident->tasks; row && rows--;
         at = at->next, row += REWARD_FEATURES)
        node_tasks_features(interference, job_types, at, row);
}

static bool replay_changes(struct reading *reading, const uint8_t *job_types)
{
    const struct workload *workload = reading->workload;
    struct interference interference;
    if (!interference_init(&interference, workload, NULL, reading->arena))
        return false;
    for (const struct change *at = reading->changes; at < reading->changes + reading->count; at++) {
        struct past_job *job = &reading->jobs[at->job];
        if (!job->resident &&
            !(job->resident = resident_new(
                  &interference, workload_profile(workload, &workload->jobs->specs[at->job]),
                  job->type, NULL)))
            return false;
        if (at->sign)
            resident_change(&interference, job->resident, at->node,
                            at->type == NO_TYPE ? 0 : at->sign, at->type == NO_TYPE ? at->sign : 0);
        else
            look(reading, &interference, job_types, job);
    }
    return !reading->arena->failed;
}

static bool observe(struct reading *reading, struct speed_history *history,
                    const uint8_t *job_types, const double *jcts)
{
    size_t jobs = reading->workload->jobs->count;
    int32_t *workers = arena_array(reading->arena, int32_t, jobs);
    if (!(reading->jobs = arena_array(reading->arena, struct past_job, jobs)) || !workers)
        return false;
    qsort(reading->changes, reading->count, sizeof *reading->changes, by_time);
    if (!sweep_runs(reading, workers, false) || !choose_jobs(reading, history, jcts) ||
        !sweep_runs(reading, workers, true))
        return false;
    qsort(reading->changes, reading->count, sizeof *reading->changes, by_time);
    return replay_changes(reading, job_types);
}

bool history_read(struct speed_history *history, struct table_source timeline,
                  const struct workload *workload, const uint8_t *job_types, struct arena *arena,
                  struct diag *diag)
{
    struct reading reading = {workload, .arena = arena};
    const double *jcts;
    *history = (struct speed_history){0};
    bool ok = jobs_number_column(workload->jobs, "jct", arena, &jcts, diag) &&
              read_rows(&reading, timeline, diag) &&
              (!reading.count || observe(&reading, history, job_types, jcts) || fail_memory(diag));
    intern_table_free(&reading.job_ids);
    intern_table_free(&reading.nodes);
    intern_table_free(&reading.policies);
    free(reading.changes);
    return ok && (history->count >= 20 || fail(diag,
                                               "%s: only %zu jobs ran to their end in it, on their "
                                               "num_gpus; at least 20 are needed",
                                               timeline.path, history->count));
}
