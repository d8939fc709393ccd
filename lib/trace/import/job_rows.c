#include "trace/import/format.h"

#include "base/format.h"
#include "base/texts.h"
#include "table/output.h"
#include "table/quoting.h"

#include <errno.h>
#include <unistd.h>

enum { BLOCK_BYTES = 8 << 20 };

enum cell_kind { TEXT, TIME, NUMBER };

#define COLUMN(name, kind, member)                                                                 \
    {                                                                                              \
        name, kind, offsetof(struct imported_job, member)                                          \
    }
static const struct job_column {
    const char *name;
    enum cell_kind kind;
    size_t offset;
} columns[] = {
    COLUMN("job_id", TEXT, id),
    COLUMN("submit_time", TIME, submit_time),
    COLUMN("num_gpus", NUMBER, gpus),
    COLUMN("duration", TIME, duration),
    COLUMN("model", TEXT, model),
    COLUMN("steps", NUMBER, steps),
    COLUMN("batch_size", NUMBER, batch_size),
    COLUMN("recorded_start", TIME, start_time),
    COLUMN("estimate", TIME, estimate),
    COLUMN("user", TEXT, user),
    COLUMN("entity", TEXT, entity),
    COLUMN("class", TEXT, class_name),
    COLUMN("partition", TEXT, partition),
    COLUMN("gpu_types", TEXT, gpu_types),
    COLUMN("ran_on", TEXT, ran_on),
    COLUMN("cpus", NUMBER, cpus),
    COLUMN("memory_gb", NUMBER, memory_gb),
    COLUMN("weight", NUMBER, weight),
    COLUMN("priority", NUMBER, priority),
    COLUMN("slo", NUMBER, slo),
    COLUMN("state", TEXT, state),
    COLUMN("name", TEXT, name),
    COLUMN("nodes", NUMBER, nodes),
    COLUMN("gpus_per_node", NUMBER, gpus_per_node),
    COLUMN("deadline", TIME, deadline),
    COLUMN("suspended_time", TIME, suspended),
    COLUMN("topology", TEXT, topology),
    COLUMN("pod_gpus", NUMBER, pod_gpus),
    COLUMN("live_state", TEXT, live_state),
    COLUMN("running_since", TIME, running_since),
    COLUMN("running_on", TEXT, running_on),
    COLUMN("span_types", TEXT, span_types),
    COLUMN("cluster", TEXT, cluster),
};
enum { COLUMN_COUNT = COUNT_OF(columns), CLUSTER_COLUMN = COLUMN_COUNT - 1 };

struct row_replacement {
    size_t position, sequence; /* of several for one position, the last in sequence holds */
    char *cells;
};

static bool spill_block(struct job_rows *rows)
{
    if (!rows->spilled_blocks && (rows->spill_fd = open_scratch_file()) < 0)
        return false;
    rows->spilled_blocks++;
    size_t bytes = rows->block_bytes;
    rows->block_bytes = 0;
    return write_all(rows->spill_fd, (const char *)&bytes, sizeof bytes) &&
           write_all(rows->spill_fd, rows->block, bytes);
}

static bool is_given(enum cell_kind kind, const void *member)
{
    return kind == TEXT   ? *(const char *const *)member != NULL
           : kind == TIME ? *(const usec *)member != TIME_NONE
                          : !isnan(*(const double *)member);
}

/* Appends the job's cells to the block. Most are empty. */
static bool format_row(struct import *import, struct job_rows *rows, const struct imported_job *job)
{
    if (!array_reserve(rows->block, rows->block_capacity, rows->block_bytes + COLUMN_COUNT))
        return fail_memory(import->diag);
#pragma GCC unroll 64
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const void *member = (const char *)job + columns[i].offset;
        if (!is_given(columns[i].kind, member)) {
            rows->block[rows->block_bytes++] = '\0';
            continue;
        }
        const char *text = columns[i].kind == TEXT ? *(const char *const *)member : NULL;
        size_t length = text ? strlen(text) : 0;
        if (length > MAX_FIELD_BYTES)
            return import_fail(import, "%s: longer than the limit of 1 MiB", columns[i].name);
        if (!array_reserve(rows->block, rows->block_capacity,
                           rows->block_bytes + quoted_bytes(length) + FORMAT_BYTES + COLUMN_COUNT))
            return fail_memory(import->diag);
        char *start = rows->block + rows->block_bytes;
        char *end = columns[i].kind == TEXT   ? quote_cell(start, text, length)
                    : columns[i].kind == TIME ? format_time(start, *(const usec *)member)
                                              : format_decimal(start, *(const double *)member, 10);
        *end = '\0';
        rows->used_columns |= (uint64_t)(end > start) << i;
        rows->block_bytes += (size_t)(end - start) + 1;
    }
    return true;
}

bool job_rows_add(struct import *import, struct job_rows *rows, const struct imported_job *job)
{
    rows->count++;
    return format_row(import, rows, job) &&
           (rows->block_bytes < BLOCK_BYTES || spill_block(rows) ||
            import_fail(import, "cannot keep so many jobs in TMPDIR: %s", strerror(errno)));
}

bool job_rows_replace(struct import *import, struct job_rows *rows, size_t position,
                      const struct imported_job *job)
{
    size_t start = rows->block_bytes, count = rows->replacement_count;
    if (!format_row(import, rows, job))
        return false;
    char *cells = arena_text(&rows->arena, rows->block + start, rows->block_bytes - start);
    rows->block_bytes = start;
    if (!cells || !array_reserve(rows->replacements, rows->replacement_capacity, count + 1))
        return fail_memory(import->diag);
    rows->replacements[rows->replacement_count++] =
        (struct row_replacement){position, count, cells};
    return true;
}

static int by_position(const void *left, const void *right)
{
    const struct row_replacement *a = left, *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* How far the writing has come. */
struct row_output {
    struct writer *writer;
    bool by_cluster, out_of_memory;
    size_t position, next_replacement;
};

/* Writes CLUSTER/TEXT, or the one of the two that is not empty. */
static void write_prefixed(struct row_output *output, const char *cluster, char *cell)
{
    const char *text = unquote_cell(&cell);
    char *joined;
    if (asprintf(&joined, "%s%s%s", cluster, *cluster && *text ? "/" : "", text) < 0) {
        output->out_of_memory = true;
        return;
    }
    write_text(output->writer, joined);
    free(joined);
}

static void write_cluster_row(const struct job_rows *rows, struct row_output *output,
                              char *const *cells)
{
    char *last = cells[CLUSTER_COLUMN];
    const char *cluster = unquote_cell(&last);
    for (size_t i = 0; i < CLUSTER_COLUMN; i++) {
        if (columns[i].offset == offsetof(struct imported_job, id) ||
            columns[i].offset == offsetof(struct imported_job, partition))
            write_prefixed(output, cluster, cells[i]);
        else if (rows->used_columns >> i & 1)
            write_cells(output->writer, cells[i], strlen(cells[i]));
    }
    write_text(output->writer, cluster);
}

/* Sets cells[i] to the start of each cell of the row, and the last to the start of the next row. */
static void find_cells(char *row, char *cells[COLUMN_COUNT + 1])
{
#pragma GCC unroll 64
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        cells[i] = row;
        row += *row ? strlen(row) + 1 : 1;
    }
    cells[COLUMN_COUNT] = row;
}

static void write_block(const struct job_rows *rows, struct row_output *output)
{
    for (size_t at = 0; at < rows->block_bytes; output->position++) {
        char *cells[COLUMN_COUNT + 1];
        find_cells(rows->block + at, cells);
        at = (size_t)(cells[COLUMN_COUNT] - rows->block);
        while (output->next_replacement < rows->replacement_count &&
               rows->replacements[output->next_replacement].position == output->position)
            find_cells(rows->replacements[output->next_replacement++].cells, cells);
        if (output->by_cluster)
            write_cluster_row(rows, output, cells);
        for (size_t i = 0; i < CLUSTER_COLUMN && !output->by_cluster; i++)
            if (rows->used_columns >> i & 1)
                write_cells(output->writer, cells[i], (size_t)(cells[i + 1] - cells[i]) - 1);
        write_end_row(output->writer);
    }
}

static void write_header(const struct job_rows *rows, bool by_cluster, struct writer *writer)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        bool needs_cluster = i == CLUSTER_COLUMN;
        bool takes_cluster = columns[i].offset == offsetof(struct imported_job, partition);
        if (needs_cluster ? by_cluster
                          : rows->used_columns >> i & 1 || (by_cluster && takes_cluster))
            write_text(writer, columns[i].name);
    }
    write_end_row(writer);
}

static bool load_block(struct job_rows *rows)
{
    return read(rows->spill_fd, &rows->block_bytes, sizeof rows->block_bytes) ==
               sizeof rows->block_bytes &&
           read(rows->spill_fd, rows->block, rows->block_bytes) == (ssize_t)rows->block_bytes;
}

bool job_rows_write(struct job_rows *rows, bool by_cluster, struct writer *writer,
                    struct diag *diag)
{
    if (rows->spilled_blocks && (!spill_block(rows) || lseek(rows->spill_fd, 0, SEEK_SET)))
        return fail(diag, "cannot keep so many jobs in TMPDIR: %s", strerror(errno));
    if (rows->replacement_count)
        qsort(rows->replacements, rows->replacement_count, sizeof *rows->replacements, by_position);
    struct row_output output = {.writer = writer, .by_cluster = by_cluster};
    write_header(rows, by_cluster, writer);
    write_block(rows, &output);
    for (size_t i = 0; i < rows->spilled_blocks && !writer_failed(writer); i++) {
        if (!load_block(rows))
            return fail(diag, "cannot read the jobs back from TMPDIR: %s", strerror(errno));
        write_block(rows, &output);
    }
    return !output.out_of_memory || fail_memory(diag);
}

void job_rows_free(struct job_rows *rows)
{
    if (rows->spilled_blocks)
        close(rows->spill_fd);
    free(rows->block);
    free(rows->replacements);
    arena_free(&rows->arena);
}
