/* The auditor: reads the timeline, groups its rows into runs, and plays those back. */
#include "audit_internal.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

struct timeline_names {
    struct intern_table jobs, nodes;
    int job_id, start_time, end_time, node, gpu, gpu_type, gpu_share; /* the columns */
};

static void find_gpu(const struct cluster *cluster, const char *type, struct audit_row *row)
{
    const struct node *host = &cluster->nodes[row->node];
    for (uint32_t g = host->first_group; g < host->first_group + host->gpu_group_count; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        int64_t index = row->gpu - group->first_index;
        if (index >= 0 && index < group->gpus && !strcmp(type, cluster->types[group->type].name)) {
            row->gpu_group = group;
            row->gpu = group->first_gpu + index;
            return;
        }
    }
}

static bool read_row(struct auditor *a, const struct timeline_names *names, struct table *table,
                     struct audit_row *row)
{
    const char *id = table_text(table, names->job_id);
    const char *node = table_text(table, names->node);
    *row = (struct audit_row){.job = intern_find(&names->jobs, id, strlen(id)),
                              .node = intern_find(&names->nodes, node, strlen(node)),
                              .gpu = -1,
                              .partner = NO_NAME};
    if (row->job == NO_NAME || row->node == NO_NAME)
        return table_fail(table, NO_COLUMN, "no such job or node");
    if (!table_time(table, names->start_time, REQUIRED, &row->start) ||
        !table_time(table, names->end_time, REQUIRED, &row->end) ||
        !table_integer(table, names->gpu, NON_NEGATIVE, &row->gpu) ||
        !table_number(table, names->gpu_share, NON_NEGATIVE, &row->share))
        return false;
    find_gpu(a->cluster, table_text(table, names->gpu_type), row);
    const struct job_request *request = audit_request(a, row->job);
    bool is_param_server = row->gpu < 0 && request->param_servers;
    if ((!is_param_server && !row->gpu_group != !request->gpus) || row->end < row->start)
        return table_fail(table, NO_COLUMN, "no such GPU, or time runs backwards");
    return true;
}

static bool read_rows(struct auditor *a, struct table_source source)
{
    static const char *const required[] = {"job_id", "start_time", "end_time", "node", NULL};
    struct table *table =
        table_open(source, &(struct table_schema){"timeline", .required = required}, a->diag);
    if (!table)
        return false;
    struct timeline_names names = {
        .job_id = table_column(table, "job_id"),
        .start_time = table_column(table, "start_time"),
        .end_time = table_column(table, "end_time"),
        .node = table_column(table, "node"),
        .gpu = table_column(table, "gpu"),
        .gpu_type = table_column(table, "gpu_type"),
        .gpu_share = table_column(table, "gpu_share"),
    };
    for (size_t j = 0; j < a->jobs->count; j++)
        intern(&names.jobs, job_id(&a->jobs->specs[j]), strlen(job_id(&a->jobs->specs[j])));
    for (size_t n = 0; n < a->cluster->node_count; n++)
        intern(&names.nodes, a->cluster->nodes[n].name, strlen(a->cluster->nodes[n].name));
    bool ok = array_reserve(a->rows, a->row_capacity, 1);
    while (ok && table_next(table))
        ok = array_reserve(a->rows, a->row_capacity, a->row_count + 1) &&
             read_row(a, &names, table, &a->rows[a->row_count++]);
    ok = ok && !table_failed(table);
    table_close(table);
    intern_table_free(&names.jobs);
    intern_table_free(&names.nodes);
    return ok;
}

static int by_job(const void *left, const void *right)
{
    const struct audit_row *a = left, *b = right;
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->end != b->end)
        return COMPARE(a->end, b->end);
    return a->gpu != b->gpu ? COMPARE(a->gpu, b->gpu) : COMPARE(a->node, b->node);
}

static bool continues(const struct audit_run *before, const struct audit_run *run)
{
    if (before->job != run->job || before->end != run->start || before->size != run->size)
        return false;
    for (int i = 0; i < run->size; i++)
        if (before->rows[i].gpu != run->rows[i].gpu || before->rows[i].node != run->rows[i].node)
            return false;
    return true;
}

static bool group_runs(struct auditor *a)
{
    qsort(a->rows, a->row_count, sizeof *a->rows, by_job);
    if (!(a->runs = arena_array(&a->arena, struct audit_run, a->row_count + 1)))
        return fail_memory(a->diag);
    for (const struct audit_row *row = a->rows, *end = row + a->row_count; row < end;) {
        struct audit_run *run = &a->runs[a->run_count++];
        *run = (struct audit_run){row->job, row->start, row->end, .rows = row};
        for (;
             row < end && row->job == run->job && row->start == run->start && row->end == run->end;
             row++)
            if (audit_request(a, run->job)->gpus && !row->gpu_group)
                run->param_servers++;
            else
                run->size++;
        run->rows += run->param_servers;
        run->continues = run > a->runs && continues(run - 1, run);
    }
    return true;
}

static bool check_runs(struct auditor *a)
{
    for (const struct audit_run *run = a->runs; run < a->runs + a->run_count; run++) {
        if (run->start < a->jobs->specs[run->job].submit_time)
            return AUDIT_FAULT(a, run->job, run->start, "it starts before its submit time");
        if (run->end > audit_cancel_time(a, run->job))
            return AUDIT_FAULT(a, run->job, run->start, "it runs after it was cancelled");
        if (!audit_placement(a, run) || !audit_reservations(a, run))
            return false;
        if (run > a->runs && run[-1].job == run->job && run[-1].end > run->start)
            return AUDIT_FAULT(a, run->job, run->start, "it runs twice at once");
    }
    return true;
}

static bool check_jobs(struct auditor *a)
{
    const struct jobs *jobs = a->jobs;
    for (size_t j = 0; j < jobs->count; j++)
        a->audited[j] = (struct audited_job){.start_time = TIME_NONE, .end_time = TIME_NONE};
    for (size_t first = 0, end = 0; first < a->run_count; first = end) {
        while (end < a->run_count && a->runs[end].job == a->runs[first].job)
            end++;
        if (!audit_work(a, &a->runs[first], end - first))
            return false;
    }
    for (const struct audit_run *run = a->runs; jobs->after && run < a->runs + a->run_count; run++)
        for (uint32_t e = jobs->after_start[run->job]; e < jobs->after_start[run->job + 1]; e++) {
            const struct audited_job *before = &a->audited[jobs->after[e]];
            if (!before->done || before->end_time > run->start)
                return AUDIT_FAULT(a, run->job, run->start,
                                   "it runs before a job that it comes after is done");
        }
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct audit_run *const *a = left, *const *b = right;
    return COMPARE((*a)->start, (*b)->start);
}

static usec first_after(usec now, usec first, usec time)
{
    return time > now ? usec_min(first, time) : first;
}

/* The next time at which a run ends, a job arrives or is cancelled, or a node changes state. */
static usec next_change(const struct auditor *a, const struct audit_instant *instant)
{
    const struct outages *outages = &a->in->workload->outages;
    const struct reservations *reservations = &a->in->workload->reservations;
    usec now = instant->now, next = TIME_NEVER;
    for (size_t i = 0; i < instant->count; i++)
        next = first_after(now, next, instant->runs[i]->end);
    for (uint32_t j = 0; j < a->jobs->count; j++) {
        next = first_after(now, next, a->jobs->specs[j].submit_time);
        next = first_after(now, next, audit_cancel_time(a, j));
    }
    for (size_t e = 0; e < outages->count; e++)
        next = first_after(now, next, outages->edges[e].time);
    for (size_t r = 0; r < reservations->count; r++)
        next = first_after(now, next, reservations->rows[r].end);
    return next;
}

static bool check_limits(struct auditor *a, const struct audit_instant *instant)
{
    for (size_t i = instant->count; i-- && instant->runs[i]->start == instant->now;) {
        const char *passed = audit_passed_limit(a, instant, instant->runs[i]);
        if (passed)
            return AUDIT_FAULT(a, instant->runs[i]->job, instant->now, passed);
    }
    return true;
}

static bool play_back(struct auditor *a)
{
    const struct audit_run **sorted =
        arena_array(&a->arena, const struct audit_run *, a->run_count + 1);
    struct audit_instant instant = {
        .next = -TIME_NEVER,
        .runs = arena_array(&a->arena, const struct audit_run *, a->run_count + 1)};
    double *owed = arena_array(&a->arena, double, a->jobs->count + 1);
    if (!sorted || !instant.runs || !owed)
        return fail_memory(a->diag);
    for (size_t i = 0; i < a->run_count; i++)
        sorted[i] = &a->runs[i];
    qsort(sorted, a->run_count, sizeof *sorted, by_start);
    while ((instant.now = instant.next) < TIME_NEVER) {
        size_t kept = 0;
        for (size_t i = 0; i < instant.count; i++)
            if (instant.runs[i]->end > instant.now)
                instant.runs[kept++] = instant.runs[i];
        for (; *sorted && (*sorted)->start == instant.now; sorted++)
            if ((*sorted)->end > instant.now)
                instant.runs[kept++] = *sorted;
        instant.count = kept;
        instant.next = usec_min(next_change(a, &instant), *sorted ? (*sorted)->start : TIME_NEVER);
        if (!check_limits(a, &instant) || !audit_waiting(a, &instant, owed))
            return false;
    }
    return true;
}

bool audit_timeline(const struct audit_inputs *inputs, struct table_source timeline,
                    struct audited_job *audited, struct diag *diag)
{
    struct auditor a = {inputs, inputs->workload->jobs, inputs->workload->cluster,
                        .audited = audited, .diag = diag};
    bool ok = read_rows(&a, timeline) && audit_gpus(&a) && audit_hosts(&a) && group_runs(&a) &&
              check_runs(&a) && check_jobs(&a) && play_back(&a);
    mem_free(a.rows);
    arena_free(&a.arena);
    return ok;
}
