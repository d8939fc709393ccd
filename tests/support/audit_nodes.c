/* The auditor's rules about GPUs and nodes. */
#include "audit_internal.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

static int by_time(const struct audit_row *a, const struct audit_row *b)
{
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static int by_gpu(const void *left, const void *right)
{
    const struct audit_row *a = left, *b = right;
    return a->gpu != b->gpu ? COMPARE(a->gpu, b->gpu) : by_time(a, b);
}

static int by_node(const void *left, const void *right)
{
    const struct audit_row *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : by_time(a, b);
}

/* Keeps in `live` the rows that still run when `row` starts, then adds it. */
static size_t advance(struct audit_row **live, size_t count, struct audit_row *row)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (live[i]->end > row->start)
            live[kept++] = live[i];
    live[kept] = row;
    return kept + 1;
}

bool audit_gpus(struct auditor *a)
{
    struct audit_row **live = arena_array(&a->arena, struct audit_row *, a->row_count + 1);
    if (!live)
        return fail_memory(a->diag);
    qsort(a->rows, a->row_count, sizeof *a->rows, by_gpu);
    size_t count = 0;
    for (struct audit_row *row = a->rows; row < a->rows + a->row_count; row++) {
        if (!row->gpu_group)
            continue;
        count = advance(live, count && live[0]->gpu == row->gpu ? count : 0, row);
        double share = 0;
        size_t whole = 0;
        for (size_t i = 0; i < count; i++) {
            share += live[i]->share;
            whole += audit_request(a, live[i]->job)->share == WHOLE_GPU;
        }
        if (share > 1 + 1e-9 || (whole && count > 1 && (whole != 2 || count != 2)))
            return AUDIT_FAULT(a, row->job, row->start, "its GPU is over-booked");
        if (whole != 2)
            continue;
        if (by_time(live[0], row) != 0)
            return AUDIT_FAULT(a, row->job, row->start,
                               "a change of partner does not start a new row");
        row->partner = live[0]->job;
        live[0]->partner = row->job;
    }
    return true;
}

bool audit_hosts(struct auditor *a)
{
    struct audit_row **live = arena_array(&a->arena, struct audit_row *, a->row_count + 1);
    if (!live)
        return fail_memory(a->diag);
    qsort(a->rows, a->row_count, sizeof *a->rows, by_node);
    size_t count = 0;
    for (struct audit_row *row = a->rows; row < a->rows + a->row_count; row++) {
        const struct node *node = &a->cluster->nodes[row->node];
        bool is_param_server = !row->gpu_group && audit_request(a, row->job)->gpus;
        if (is_param_server || (node->cpu_milli == UNLIMITED && node->memory_mb == UNLIMITED &&
                                !jobs_have_column(a->jobs, "exclusive")))
            continue;
        count = advance(live, count && live[0]->node == row->node ? count : 0, row);
        double cpu = 0, memory = 0;
        for (size_t i = 0; i < count; i++) {
            const struct job_request *request = audit_request(a, live[i]->job);
            double part = 1 / audit_units(a, request);
            if (live[i]->job != row->job &&
                (audit_is_exclusive(a, live[i]->job) || audit_is_exclusive(a, row->job)))
                return AUDIT_FAULT(a, row->job, row->start, "an exclusive job shares its node");
            cpu += (double)request->cpu_milli * part;
            memory += (double)request->memory_mb * part;
        }
        /* Each job's part is rounded down to a whole unit. */
        if (cpu > (double)node->cpu_milli + count || memory > (double)node->memory_mb + count)
            return AUDIT_FAULT(a, row->job, row->start,
                               "its node's CPUs or memory are over-booked");
    }
    return true;
}

bool audit_may_use_type(const struct auditor *a, const struct job_request *request, int type)
{
    const char *list = interned_text(&a->jobs->type_names, request->gpu_types);
    const char *name = a->cluster->types[type].name;
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += length)
        if ((at == list || at[-1] == '|') && (!at[length] || at[length] == '|'))
            return true;
    return !*list;
}

bool audit_may_use_node(const struct auditor *a, const struct job_request *request, uint32_t node)
{
    const struct node *host = &a->cluster->nodes[node];
    for (uint32_t p = 0; p < host->partition_count; p++)
        if (!strcmp(interned_text(&a->cluster->partitions, host->partitions[p]),
                    interned_text(&a->jobs->partitions, request->partition)))
            return true;
    return request->partition == NO_NAME || !a->cluster->partitions.count;
}

bool audit_is_out(const struct auditor *a, uint32_t node, bool drain, usec time)
{
    const struct outages *outages = &a->in->workload->outages;
    int causes = 0;
    for (size_t e = 0; e < outages->count && outages->edges[e].time <= time; e++)
        if (outages->edges[e].node == node &&
            outages->edges[e].kind == (drain ? OUTAGE_DRAIN : OUTAGE_DOWN))
            causes += outages->edges[e].sign;
    return causes > 0;
}

static bool is_ever_down(const struct auditor *a, const struct audit_row *row)
{
    const struct outages *outages = &a->in->workload->outages;
    for (size_t e = 0; e < outages->count && outages->edges[e].time < row->end; e++)
        if (outages->edges[e].time > row->start && outages->edges[e].node == row->node &&
            audit_is_out(a, row->node, false, outages->edges[e].time))
            return true;
    return audit_is_out(a, row->node, false, row->start);
}

static const char *fault_of_gpu(const struct auditor *a, const struct audit_run *run,
                                const struct audit_row *row)
{
    const struct job_request *request = audit_request(a, run->job);
    double wanted = (double)request->share / WHOLE_GPU;
    if (row->partner != run->rows->partner || (row > run->rows && row->gpu == row[-1].gpu))
        return "a gang of mixed partners, or with a GPU twice";
    if (row->gpu_group->type != run->rows->gpu_group->type && !audit_may_span(a, request))
        return "on several types, which it may not span";
    if (!audit_may_use_type(a, request, row->gpu_group->type))
        return "on a type that it did not allow";
    if (row->partner == NO_NAME &&
        (row->gpu_group->mig ? row->share < wanted - 0.005 : fabs(row->share - wanted) > 1e-9))
        return "not the share of a GPU that it asked for";
    return NULL;
}

static const char *fault_of_row(const struct auditor *a, const struct audit_run *run,
                                const struct audit_row *row)
{
    if (!audit_may_use_node(a, audit_request(a, run->job), row->node))
        return "outside its partition";
    if (is_ever_down(a, row))
        return "its node is down";
    if (!run->continues && audit_is_out(a, row->node, true, run->start))
        return "it starts on a draining node";
    return row->gpu_group ? fault_of_gpu(a, run, row) : NULL;
}

int audit_count_nodes(const struct audit_row *rows, int count)
{
    int nodes = 0;
    for (int i = 0; i < count; i++)
        nodes += !audit_rows_on(rows, i, rows[i].node);
    return nodes;
}

/* Whether the run has its job's number of nodes, with the GPUs divided evenly. */
static bool has_its_shape(const struct auditor *a, const struct audit_run *run)
{
    const struct job_request *request = audit_request(a, run->job);
    int nodes = audit_shape_nodes(a, request, run->size);
    if (!audit_shape_nodes(a, request, request->gpus))
        return true;
    for (int i = 0; i < run->size; i++) {
        int here = audit_rows_on(run->rows, run->size, run->rows[i].node);
        if (request->gpus_per_node ? here != request->gpus_per_node
                                   : abs(here * nodes - run->size) >= nodes)
            return false;
    }
    return audit_count_nodes(run->rows, run->size) == nodes;
}

bool audit_placement(struct auditor *a, const struct audit_run *run)
{
    const struct job_request *request = audit_request(a, run->job);
    const char *fault = NULL;
    if (run->size != audit_units(a, request) &&
        (!run->size || run->size < request->min_gpus || run->size > request->max_gpus))
        fault = "a partial gang";
    else if (!has_its_shape(a, run))
        fault = "not in the shape that it asked for";
    for (int i = 0; !fault && i < run->size; i++)
        fault = fault_of_row(a, run, &run->rows[i]);
    return !fault || AUDIT_FAULT(a, run->job, run->start, fault);
}
