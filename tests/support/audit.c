#include "audit.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

struct row {
    uint32_t job, node;
    const struct gpu_group *gpu_group; /* NULL for a CPU job */
    int64_t gpu;                       /* across the cluster */
    usec start, end;
    double share;
    uint32_t partner;
};

struct auditor {
    const struct audit_inputs *in;
    struct row *rows;
    size_t count, capacity;
    struct intern_table job_ids, node_names;
    struct audited_job *audited;
    struct diag *diag;
};

static const struct job_request *request_of(const struct auditor *a, uint32_t job)
{
    return &a->in->jobs->requests[a->in->jobs->specs[job].request];
}

#define FAULT(a, row, what)                                                                        \
    fail((a)->diag, "job %s at %.6f: %s", job_id(&(a)->in->jobs->specs[(row)->job]),               \
         to_seconds((row)->start), what)

static bool read_row(struct auditor *a, struct table *table, struct row *row)
{
    const char *id = table_text(table, table_column(table, "job_id"));
    const char *node = table_text(table, table_column(table, "node"));
    const char *type = table_text(table, table_column(table, "gpu_type"));
    *row = (struct row){.job = intern_find(&a->job_ids, id, strlen(id)),
                        .node = intern_find(&a->node_names, node, strlen(node)),
                        .gpu = -1,
                        .partner = NO_NAME};
    if (row->job == NO_NAME || row->node == NO_NAME)
        return table_fail(table, NO_COLUMN, "no such job or node");
    if (!table_time(table, table_column(table, "start_time"), REQUIRED, &row->start) ||
        !table_time(table, table_column(table, "end_time"), REQUIRED, &row->end) ||
        !table_integer(table, table_column(table, "gpu"), NON_NEGATIVE, &row->gpu) ||
        !table_number(table, table_column(table, "gpu_share"), NON_NEGATIVE, &row->share))
        return false;
    const struct cluster *cluster = a->in->cluster;
    const struct node *host = &cluster->nodes[row->node];
    for (uint32_t b = host->first_group; b < host->first_group + host->gpu_group_count; b++) {
        int64_t index = row->gpu - cluster->gpu_groups[b].first_index;
        if (index >= 0 && index < cluster->gpu_groups[b].gpus &&
            !strcmp(type, cluster->types[cluster->gpu_groups[b].type].name)) {
            row->gpu_group = &cluster->gpu_groups[b];
            row->gpu = row->gpu_group->first_gpu + index;
            break;
        }
    }
    if (!row->gpu_group != !request_of(a, row->job)->gpus || row->end < row->start)
        return table_fail(table, NO_COLUMN, "no such GPU, or time runs backwards");
    return true;
}

static bool read_rows(struct auditor *a, struct table_source source)
{
    for (size_t j = 0; j < a->in->jobs->count; j++) {
        const char *id = job_id(&a->in->jobs->specs[j]);
        intern(&a->job_ids, id, strlen(id));
    }
    for (size_t n = 0; n < a->in->cluster->node_count; n++) {
        const char *name = a->in->cluster->nodes[n].name;
        intern(&a->node_names, name, strlen(name));
    }
    static const char *const required[] = {"job_id", "start_time", "end_time", "node", NULL};
    struct table *table =
        table_open(source, &(struct table_schema){"timeline", .required = required}, a->diag);
    if (!table)
        return false;
    bool ok = array_reserve(a->rows, a->capacity, 1);
    while (ok && table_next(table))
        ok = array_reserve(a->rows, a->capacity, a->count + 1) &&
             read_row(a, table, &a->rows[a->count++]);
    ok = ok && !table_failed(table);
    table_close(table);
    return ok;
}

static int by_time(const struct row *a, const struct row *b)
{
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static int by_gpu(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->gpu != b->gpu ? COMPARE(a->gpu, b->gpu) : by_time(a, b);
}

static int by_node(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : by_time(a, b);
}

static int by_job(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    return by_time(a, b) ? by_time(a, b) : COMPARE(a->gpu, b->gpu);
}

/* Keeps in `live` the rows that still run when `row` starts, then adds it. */
static size_t advance(struct row **live, size_t count, struct row *row)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (live[i]->end > row->start)
            live[kept++] = live[i];
    live[kept] = row;
    return kept + 1;
}

static bool check_gpus(struct auditor *a, struct row **live)
{
    qsort(a->rows, a->count, sizeof *a->rows, by_gpu);
    size_t count = 0;
    for (struct row *row = a->rows; row < a->rows + a->count; row++) {
        if (!row->gpu_group)
            continue;
        count = advance(live, count && live[0]->gpu == row->gpu ? count : 0, row);
        double share = 0;
        size_t whole = 0;
        for (size_t i = 0; i < count; i++) {
            share += live[i]->share;
            whole += request_of(a, live[i]->job)->share == WHOLE_GPU;
        }
        if (share > 1 + 1e-9 || (whole && count > 1 && (whole != 2 || count != 2)))
            return FAULT(a, row, "its GPU is over-booked");
        if (whole == 2) {
            if (by_time(live[0], row) != 0)
                return FAULT(a, row, "a change of partner does not start a new row");
            row->partner = live[0]->job;
            live[0]->partner = row->job;
        }
    }
    return true;
}

static bool check_hosts(struct auditor *a, struct row **live)
{
    qsort(a->rows, a->count, sizeof *a->rows, by_node);
    size_t count = 0;
    for (struct row *row = a->rows; row < a->rows + a->count; row++) {
        const struct node *node = &a->in->cluster->nodes[row->node];
        if (node->cpu_milli == UNLIMITED && node->memory_mb == UNLIMITED)
            continue;
        count = advance(live, count && live[0]->node == row->node ? count : 0, row);
        double cpu = 0, memory = 0;
        for (size_t i = 0; i < count; i++) {
            const struct job_request *request = request_of(a, live[i]->job);
            cpu += (double)request->cpu_milli / fmax(1, request->gpus);
            memory += (double)request->memory_mb / fmax(1, request->gpus);
        }
        /* Each job's part is rounded down to a whole unit. */
        if (cpu > (double)node->cpu_milli + count || memory > (double)node->memory_mb + count)
            return FAULT(a, row, "its node's CPUs or memory are over-booked");
    }
    return true;
}

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += length)
        if ((at == list || at[-1] == '|') && (!at[length] || at[length] == '|'))
            return true;
    return false;
}

static bool may_use(const struct auditor *a, const struct job_request *request, uint32_t node)
{
    const struct cluster *cluster = a->in->cluster;
    const struct node *host = &cluster->nodes[node];
    for (uint32_t p = 0; p < host->partition_count; p++)
        if (!strcmp(interned_text(&cluster->partitions, host->partitions[p]),
                    interned_text(&a->in->jobs->partitions, request->partition)))
            return true;
    return request->partition == NO_NAME || !cluster->partitions.count;
}

/* Whether one node fewer, of the roomiest, could have held the gang. */
static bool is_spread(const struct auditor *a, const struct row *gang, int size)
{
    const struct cluster *cluster = a->in->cluster;
    const struct job_request *request = request_of(a, gang->job);
    int nodes = 1, held = 0;
    for (int i = 1; i < size; i++)
        nodes += gang[i].node != gang[i - 1].node;
    for (int room = size; room > 0 && nodes > 1; room--)
        for (size_t b = 0; b < cluster->gpu_group_count && nodes > 1; b++) {
            const struct gpu_group *gpu_group = &cluster->gpu_groups[b];
            const struct node *node = &cluster->nodes[gpu_group->node];
            double here = fmin(gpu_group->gpus, size);
            here = fmin(here, (double)node->cpu_milli * request->gpus / (double)request->cpu_milli);
            here = fmin(here, (double)node->memory_mb * request->gpus / (double)request->memory_mb);
            if (gpu_group->type == gang->gpu_group->type && may_use(a, request, gpu_group->node) &&
                (int)here == room) {
                held += room;
                nodes--;
            }
        }
    return held >= size;
}

static struct rate_query query_for(const struct auditor *a, uint32_t job, const char *type,
                                   bool spread)
{
    const struct job_request *request = request_of(a, job);
    const struct throughputs *table = a->in->throughputs;
    return (struct rate_query){
        throughputs_model(table, interned_text(&a->in->jobs->models, request->model)),
        throughputs_type(table, type), request_gpus(request), request->batch_size, spread};
}

static double alone(const struct auditor *a, struct rate_query query)
{
    double rate;
    return throughputs_rate(a->in->throughputs, query, &rate) == RATE_MISSING ? NAN : rate;
}

/* The part of the job that a second of this run does. A job with a model and a duration must name
 * its ran_on. */
static double part_per_second(const struct auditor *a, const struct row *gang, int size)
{
    const struct job_spec *spec = &a->in->jobs->specs[gang->job];
    const struct job_request *request = request_of(a, gang->job);
    if (!gang->gpu_group || request->required_rate > 0)
        return 1 / to_seconds(spec->duration);
    const char *type = a->in->cluster->types[gang->gpu_group->type].name;
    struct rate_query query = query_for(a, gang->job, type, is_spread(a, gang, size));
    double growth = (double)size / request->gpus;
    query.gpus *= growth;
    double rate = alone(a, query);
    if (isnan(rate)) {
        for (int i = 0; i < size; i++)
            rate = fmin(rate, gang[i].gpu_group->speed);
        return gang->partner == NO_NAME ? growth * rate / to_seconds(spec->duration) : NAN;
    }
    if (gang->partner != NO_NAME && gang->share < 1) {
        struct rate_query other = query_for(a, gang->partner, type, query.spread);
        double own = throughputs_beside(a->in->throughputs, query, other.model);
        double others = throughputs_beside(a->in->throughputs, other, query.model);
        if (own <= 0 || others <= 0)
            return NAN;
        rate = gang->share > 0 ? own : fmax(0, own - rate * fmax(0, 1 - others / alone(a, other)));
    }
    if (request->has_steps)
        return rate / spec->steps;
    const char *ran_on = interned_text(&a->in->jobs->type_names, request->ran_on);
    return rate / alone(a, query_for(a, gang->job, ran_on, false)) / to_seconds(spec->duration);
}

static bool check_gang(struct auditor *a, const struct row *gang, int size)
{
    const struct job_request *request = request_of(a, gang->job);
    const char *allowed = interned_text(&a->in->jobs->type_names, request->gpu_types);
    if (size != (request->gpus ? request->gpus : 1) &&
        (size < request->min_gpus || size > request->max_gpus))
        return FAULT(a, gang, "a partial gang");
    for (const struct row *row = gang; row < gang + size; row++) {
        if (!may_use(a, request, row->node))
            return FAULT(a, row, "outside its partition");
        if (!row->gpu_group)
            continue;
        if (!gang->gpu_group || row->gpu_group->type != gang->gpu_group->type ||
            row->partner != gang->partner || (row > gang && row->gpu == row[-1].gpu))
            return FAULT(a, row, "a gang of mixed types or partners, or with a GPU twice");
        if (*allowed && !is_listed(allowed, a->in->cluster->types[row->gpu_group->type].name))
            return FAULT(a, row, "on a type that it did not allow");
        double wanted = (double)request->share / WHOLE_GPU;
        if (row->partner == NO_NAME &&
            (row->gpu_group->mig ? row->share < wanted - 0.005 : fabs(row->share - wanted) > 1e-9))
            return FAULT(a, row, "not the share of a GPU that it asked for");
    }
    return true;
}

static bool stayed_put(const struct row *before, const struct row *gang, int size)
{
    for (int i = 0; i < size; i++)
        if (before[i].gpu != gang[i].gpu || before[i].node != gang[i].node)
            return false;
    return before->end == gang->start && gang - before == size;
}

/* Whether a node of the gang is down at that time. */
static bool is_down(const struct auditor *a, const struct row *gang, int size, usec time)
{
    int causes = 0;
    for (size_t e = 0; a->in->outages && e < a->in->outages->count; e++)
        for (int i = 0; i < size; i++)
            if (a->in->outages->edges[e].time <= time &&
                a->in->outages->edges[e].node == gang[i].node)
                causes += a->in->outages->edges[e].sign;
    return causes;
}

static bool check_outages(struct auditor *a, const struct row *gang, int size)
{
    bool down = is_down(a, gang, size, gang->start);
    for (size_t e = 0; a->in->outages && e < a->in->outages->count; e++) {
        usec time = a->in->outages->edges[e].time;
        down |= time > gang->start && time < gang->end && is_down(a, gang, size, time);
    }
    return !down || FAULT(a, gang, "its node is down");
}

static usec inputs_arrive(const struct auditor *a, const struct row *gang)
{
    const struct jobs *jobs = a->in->jobs;
    usec time = 0;
    for (uint32_t e = a->in->after_delay ? jobs->after_start[gang->job] : 0;
         a->in->after_delay && e < jobs->after_start[gang->job + 1]; e++)
        if (a->audited[jobs->after[e]].last_node != gang->node)
            time = usec_max(time, a->audited[jobs->after[e]].end_time + a->in->after_delay[e]);
    return time;
}

/* A job's progress, as parts of the whole. */
struct tab {
    double part, saved, tolerance;
    usec working_from;
};

static void add_work(const struct auditor *a, struct tab *tab, const struct row *gang, int size)
{
    double rate = part_per_second(a, gang, size);
    usec from = usec_max(gang->start, tab->working_from), every = a->in->checkpoint;
    if (gang->end <= from)
        return;
    usec checkpoint = gang->end - (every ? (gang->end - tab->working_from) % every : 0);
    if (checkpoint >= from)
        tab->saved = tab->part + rate * to_seconds(checkpoint - from);
    tab->part += rate * to_seconds(gang->end - from);
    tab->tolerance = fmax(tab->tolerance, rate * 1e-6); /* ends are rounded to a microsecond */
}

/* With after_delay, the jobs that it comes after must stand before it in the table. */
static bool check_job(struct auditor *a, const struct row *first, const struct row *end)
{
    struct audited_job *audited = &a->audited[first->job];
    struct tab tab = {.tolerance = 1e-12};
    audited->start_time = first->start;
    if (first->start < a->in->jobs->specs[first->job].submit_time)
        return FAULT(a, first, "it starts before its submit time");
    for (const struct row *gang = first, *before = NULL, *next; gang < end; gang = next) {
        for (next = gang; next < end && by_time(gang, next) == 0;)
            next++;
        int size = (int)(next - gang);
        if (!check_gang(a, gang, size) || !check_outages(a, gang, size))
            return false;
        if (before && before->end > gang->start)
            return FAULT(a, gang, "it runs twice at once");
        if (!before || !stayed_put(before, gang, size)) {
            audited->restarts += before != NULL;
            tab.working_from =
                usec_max(gang->start + (before ? a->in->overhead : 0), inputs_arrive(a, gang));
            tab.saved = tab.part;
        }
        add_work(a, &tab, gang, size);
        if (next < end && is_down(a, gang, size, gang->end))
            tab.part = tab.saved;
        audited->held += gang->end - gang->start;
        audited->gpu_seconds += to_seconds(gang->end - gang->start) * size * gang->share;
        audited->end_time = gang->end;
        audited->last_node = gang->node;
        before = gang;
    }
    usec cancel_time = a->in->cancel_times ? a->in->cancel_times[first->job] : TIME_NEVER;
    if (audited->end_time > cancel_time)
        return FAULT(a, &end[-1], "it runs after it was cancelled");
    audited->done = fabs(tab.part - 1) <= tab.tolerance + 1e-11;
    if (!audited->done && !(cancel_time != TIME_NEVER && tab.part < 1))
        return fail(a->diag, "job %s did %.12f of its work",
                    job_id(&a->in->jobs->specs[first->job]), tab.part);
    return true;
}

static bool check_jobs(struct auditor *a)
{
    const struct jobs *jobs = a->in->jobs;
    qsort(a->rows, a->count, sizeof *a->rows, by_job);
    for (size_t j = 0; j < jobs->count; j++)
        a->audited[j] = (struct audited_job){.start_time = TIME_NONE, .end_time = TIME_NONE};
    for (size_t first = 0, end = 0; first < a->count; first = end) {
        while (end < a->count && a->rows[end].job == a->rows[first].job)
            end++;
        if (!check_job(a, &a->rows[first], &a->rows[end]))
            return false;
    }
    for (const struct row *row = a->rows; jobs->after && row < a->rows + a->count; row++)
        for (uint32_t e = jobs->after_start[row->job]; e < jobs->after_start[row->job + 1]; e++) {
            usec ended = a->audited[jobs->after[e]].end_time;
            if (!a->audited[jobs->after[e]].done || ended > row->start)
                return FAULT(a, row, "it runs before a job that it comes after has ended");
        }
    return true;
}

bool audit_timeline(const struct audit_inputs *inputs, struct table_source timeline,
                    struct audited_job *audited, struct diag *diag)
{
    struct auditor a = {.in = inputs, .audited = audited, .diag = diag};
    bool ok = read_rows(&a, timeline);
    struct row **live = calloc(a.count + 1, sizeof *live);
    ok = ok && live && check_gpus(&a, live) && check_hosts(&a, live) && check_jobs(&a);
    free(live);
    free(a.rows);
    intern_table_free(&a.job_ids);
    intern_table_free(&a.node_names);
    return ok;
}
