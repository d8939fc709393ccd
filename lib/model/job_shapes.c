#include "model/job_shapes.h"

#include "base/parse.h"
#include "model/cluster.h"

#include <stdio.h>

void shape_reader_start(struct shape_reader *reader, struct table *table)
{
    *reader = (struct shape_reader){table, table_column(table, "nodes"),
                                    .per_node_column = table_column(table, "gpus_per_node")};
}

static bool read_per_node(const struct shape_reader *reader, struct job_request *request)
{
    struct table *table = reader->table;
    double per_node = 0, gpus = request_gpus(request);
    if (!table_number(table, reader->per_node_column, NON_NEGATIVE, &per_node))
        return false;
    bool is_own_fraction = request->share < WHOLE_GPU && fabs(per_node - gpus) < 1e-6;
    if (per_node == 0 || is_own_fraction)
        return true;
    if (per_node != floor(per_node) || per_node > request->gpus ||
        request->gpus % (int32_t)per_node)
        return table_fail(
            table, reader->per_node_column,
            "expected a whole number that divides num_gpus, which is %.10g, got \"%s\"", gpus,
            escaped(table_text(table, reader->per_node_column)).text);
    request->gpus_per_node = (int32_t)per_node;
    return true;
}

/* Sets the request's nodes, or describes in `problem` why it cannot have that many. */
static bool set_nodes(struct job_request *request, double nodes, char *problem, size_t bytes)
{
    double gpus = request_gpus(request);
    if (nodes < 0 || nodes != floor(nodes) || nodes > MAX_GPUS)
        snprintf(problem, bytes, "expected a whole number from 0 to 10,000,000, got %.10g", nodes);
    else if (nodes > 0 && request->gpus_per_node && nodes * request->gpus_per_node != request->gpus)
        snprintf(problem, bytes, "%.0f times gpus_per_node is %.0f, but num_gpus is %.10g", nodes,
                 nodes * request->gpus_per_node, gpus);
    else if (request->gpus && nodes > request->gpus)
        snprintf(problem, bytes,
                 "%.0f nodes need a GPU each, but num_gpus is %.10g; if these numbers name nodes, "
                 "rename the column",
                 nodes, gpus);
    else {
        request->nodes = (int32_t)nodes;
        return true;
    }
    return false;
}

bool shape_reader_row(struct shape_reader *reader, struct job_request *request)
{
    if (reader->per_node_column != NO_COLUMN && !read_per_node(reader, request))
        return false;
    if (reader->nodes_column == NO_COLUMN ||
        !table_text_length(reader->table, reader->nodes_column))
        return true;
    double nodes;
    size_t line = table_line(reader->table);
    if (!parse_number(table_text(reader->table, reader->nodes_column), &nodes)) {
        reader->name_line = reader->name_line ? reader->name_line : line;
        return true;
    }
    reader->has_numbers = true;
    if (!reader->problem_line &&
        !set_nodes(request, nodes, reader->problem, sizeof reader->problem))
        reader->problem_line = line;
    return true;
}

/* Requests that differed only in their nodes become one. */
static bool forget_nodes(struct jobs *jobs)
{
    uint32_t *merged = mem_calloc(jobs->request_count, sizeof *merged);
    struct intern_table seen = {0};
    bool ok = merged;
    for (size_t id = 0; ok && id < jobs->request_count; id++) {
        struct job_request request = jobs->requests[id];
        request.nodes = 0;
        ok = (merged[id] = intern(&seen, &request, sizeof request)) != NO_NAME;
        if (ok)
            jobs->requests[merged[id]] = request;
    }
    for (size_t j = 0; ok && j < jobs->count; j++)
        jobs->specs[j].request = merged[jobs->specs[j].request];
    jobs->request_count = seen.count;
    intern_table_free(&seen);
    mem_free(merged);
    return ok;
}

bool shape_reader_finish(const struct shape_reader *reader, struct jobs *jobs, struct diag *diag)
{
    if (!reader->name_line)
        return !reader->problem_line ||
               fail(diag, "%s:%zu: nodes: %s", jobs->source, reader->problem_line, reader->problem);
    if (!reader->has_numbers)
        return true;
    diag_warn(diag, "%s:%zu: nodes: this is no number, so the whole column is taken to name nodes",
              jobs->source, reader->name_line);
    return forget_nodes(jobs) || fail_memory(diag);
}
