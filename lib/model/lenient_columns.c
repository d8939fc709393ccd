#include "model/lenient_columns.h"

#include "base/parse.h"
#include "model/cluster.h"
#include "model/fields.h"

#include <stdarg.h>
#include <stdio.h>

/* A longer suspended_time is the date of the suspension, in seconds since 1970. */
#define LONGEST_SUSPENSION (3652 * DAY)

void lenient_start(struct lenient_columns *self, struct table *table)
{
    *self = (struct lenient_columns){
        .table = table,
        .nodes = table_column(table, "nodes"),
        .per_node = table_column(table, "gpus_per_node"),
        .spans = table_column(table, "span_types"),
        .exclusive = table_column(table, "exclusive"),
        .suspended = table_column(table, "suspended_time"),
        .cancel = table_column(table, "cancel_time"),
    };
}

PRINTF_LIKE(4, 5)
static void note(struct cell_problem *problem, const struct table *table, int column,
                 const char *format, ...)
{
    if (problem->line)
        return;
    problem->line = table_line(table);
    problem->column = table_column_name(table, column);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
}

static bool is_given(const struct table *table, int column)
{
    return column != NO_COLUMN && !table_is_missing(table, column);
}

static void read_per_node(struct lenient_columns *self, struct job_request *request)
{
    const char *text = table_text(self->table, self->per_node);
    double per_node, gpus = request_gpus(request);
    if (!parse_number(text, &per_node))
        per_node = -1;
    bool is_own_fraction = request->share < WHOLE_GPU && fabs(per_node - gpus) < 1e-6;
    if (per_node == 0 || is_own_fraction)
        return;
    if (per_node < 0 || per_node != floor(per_node) || per_node > request->gpus ||
        request->gpus % (int32_t)per_node)
        note(&self->per_node_problem, self->table, self->per_node,
             "expected a whole number that divides num_gpus, which is %.10g, got \"%s\"", gpus,
             escaped(text).text);
    else
        request->gpus_per_node = (int32_t)per_node;
}

static void read_nodes(struct lenient_columns *self, struct job_request *request)
{
    struct table *table = self->table;
    struct cell_problem *problem = &self->nodes_problem;
    double nodes, gpus = request_gpus(request);
    if (!parse_number(table_text(table, self->nodes), &nodes)) {
        self->node_name_line = self->node_name_line ? self->node_name_line : table_line(table);
        return;
    }
    self->has_node_counts = true;
    if (nodes < 0 || nodes != floor(nodes) || nodes > MAX_GPUS)
        note(problem, table, self->nodes, "expected a whole number from 0 to 10,000,000, got %.10g",
             nodes);
    else if (nodes > 0 && request->gpus_per_node && nodes * request->gpus_per_node != request->gpus)
        note(problem, table, self->nodes, "%.0f times gpus_per_node is %.0f, but num_gpus is %.10g",
             nodes, nodes * request->gpus_per_node, gpus);
    else if (request->gpus && nodes > request->gpus)
        note(problem, table, self->nodes, "%.0f nodes need a GPU each, but num_gpus is %.10g",
             nodes, gpus);
    else
        request->nodes = (int32_t)nodes;
}

static bool read_flag(struct table *table, int column, struct cell_problem *problem)
{
    const char *text = table_text(table, column);
    bool flag = false;
    if (!parse_flag(text, &flag))
        note(problem, table, column, "expected yes or no, got \"%s\"", escaped(text).text);
    return flag;
}

void lenient_read_request(struct lenient_columns *self, struct job_request *request)
{
    if (is_given(self->table, self->per_node))
        read_per_node(self, request);
    if (is_given(self->table, self->nodes))
        read_nodes(self, request);
    if (is_given(self->table, self->spans))
        request->spans_types = read_flag(self->table, self->spans, &self->spans_problem);
    if (is_given(self->table, self->exclusive))
        request->exclusive = read_flag(self->table, self->exclusive, &self->exclusive_problem);
}

/* The cell as seconds or as a duration; below 0 if it is neither. */
static usec read_seconds(struct table *table, int column)
{
    usec time;
    double seconds;
    if (table_try_number(table, column, &seconds))
        return seconds >= 0 && seconds * SECOND < (double)TIME_NEVER ? llrint(seconds * SECOND)
                                                                     : -1;
    return parse_duration(table_text(table, column), &time) ? time : -1;
}

usec lenient_read_suspension(struct lenient_columns *self)
{
    if (!is_given(self->table, self->suspended))
        return TIME_NONE;
    const char *text = table_text(self->table, self->suspended);
    usec time = read_seconds(self->table, self->suspended);
    if (time >= 0 && time < LONGEST_SUSPENSION)
        return time;
    note(&self->suspended_problem, self->table, self->suspended,
         "expected a duration such as 90 or 2h, got \"%s\"", escaped(text).text);
    return TIME_NONE;
}

usec lenient_read_cancel_time(struct lenient_columns *self)
{
    if (!is_given(self->table, self->cancel))
        return TIME_NONE;
    const char *text = table_text(self->table, self->cancel);
    usec time;
    if (date_parser_read(&self->dates, text, &time) != DATE_OK)
        time = read_seconds(self->table, self->cancel);
    if (time >= 0)
        return time;
    note(&self->cancel_problem, self->table, self->cancel,
         "expected a time such as 90 or 2025-01-31T09:00:00, got \"%s\"", escaped(text).text);
    return TIME_NONE;
}

bool lenient_add_job(struct lenient_columns *self, const struct job_spec *spec, usec suspension,
                     usec cancel_time)
{
    if (cancel_time != TIME_NONE && cancel_time < spec->submit_time)
        note(&self->cancel_problem, self->table, self->cancel, "it is before submit_time");
    if (self->suspended == NO_COLUMN)
        return true;
    if (!array_reserve(self->suspensions, self->suspension_capacity, self->suspension_count + 1))
        return false;
    self->suspensions[self->suspension_count++] = suspension == TIME_NONE ? 0 : suspension;
    return true;
}

/* The fields of a request that have no effect. */
struct ignored_fields {
    bool nodes, per_node, spans, exclusive;
};

/* Requests that differed only in those fields become one. */
static bool clear_fields(struct jobs *jobs, struct ignored_fields ignored)
{
    uint32_t *merged = mem_calloc(jobs->request_count, sizeof *merged);
    struct intern_table seen = {0};
    bool ok = merged;
    for (size_t id = 0; ok && id < jobs->request_count; id++) {
        struct job_request request = jobs->requests[id];
        request.nodes = ignored.nodes ? 0 : request.nodes;
        request.gpus_per_node = ignored.per_node ? 0 : request.gpus_per_node;
        request.spans_types = ignored.spans ? 0 : request.spans_types;
        request.exclusive = ignored.exclusive ? 0 : request.exclusive;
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

static bool report(const struct cell_problem *problem, const char *consequence,
                   const struct jobs *jobs, bool strict, struct diag *diag)
{
    if (problem->line && strict)
        return fail(diag, "%s:%zu: %s: %s", jobs->source, problem->line, problem->column,
                    problem->text);
    if (problem->line)
        diag_warn(diag, "%s:%zu: %s: %s; %s", jobs->source, problem->line, problem->column,
                  problem->text, consequence);
    return true;
}

static void add_suspensions(const struct lenient_columns *self, struct jobs *jobs)
{
    for (size_t j = 0; j < self->suspension_count; j++) {
        usec *duration = &jobs->specs[j].duration;
        if (*duration != TIME_NONE)
            *duration = usec_min(*duration + self->suspensions[j], MAX_SPAN);
    }
}

bool lenient_finish(const struct lenient_columns *self, struct jobs *jobs, bool strict,
                    struct diag *diag)
{
    const struct cell_problem *shape = self->per_node_problem.line || self->node_name_line
                                           ? &self->per_node_problem
                                           : &self->nodes_problem;
    if (!report(shape, "no job of this table gets a shape", jobs, strict, diag) ||
        !report(&self->spans_problem, "the whole column is ignored", jobs, strict, diag) ||
        !report(&self->exclusive_problem, "the whole column is ignored", jobs, strict, diag) ||
        !report(&self->cancel_problem, "the whole column is ignored", jobs, strict, diag) ||
        !report(&self->suspended_problem, "the whole column is ignored", jobs, strict, diag))
        return false;
    bool mixes_names = self->node_name_line && self->has_node_counts;
    if (mixes_names && !shape->line)
        diag_warn(diag,
                  "%s:%zu: nodes: this is no number, so the whole column is taken to name nodes",
                  jobs->source, self->node_name_line);
    jobs->ignored_cancel_times = self->cancel_problem.line ? jobs->count : 0;
    if (!self->suspended_problem.line)
        add_suspensions(self, jobs);
    struct ignored_fields ignored = {shape->line || mixes_names, shape->line,
                                     self->spans_problem.line, self->exclusive_problem.line};
    return !(ignored.nodes || ignored.spans || ignored.exclusive) || clear_fields(jobs, ignored) ||
           fail_memory(diag);
}

void lenient_free(struct lenient_columns *self)
{
    mem_free(self->suspensions);
}
