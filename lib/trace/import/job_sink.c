#include "trace/import/format.h"

#include "base/format.h"
#include "table/output.h"
#include "table/quoting.h"

#include <assert.h>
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
};

struct imported_job new_job(void)
{
    return (struct imported_job){.submit_time = TIME_NONE,
                                 .start_time = TIME_NONE,
                                 .duration = TIME_NONE,
                                 .estimate = TIME_NONE,
                                 .cpus = NAN,
                                 .memory_gb = NAN,
                                 .steps = NAN,
                                 .batch_size = NAN,
                                 .weight = NAN,
                                 .priority = NAN,
                                 .slo = NAN};
}

void job_remark(struct imported_job *job, const char *remark)
{
    assert(job->remark_count < MAX_REMARKS);
    job->remarks[job->remark_count++] = remark;
}

void job_release(const struct import *import, struct imported_job *job, usec eligible)
{
    if (eligible <= job->submit_time || eligible > job->start_time ||
        import->options->ignore_eligible)
        return;
    job->submit_time = eligible;
    job_remark(job, "were held; submit_time is when they became eligible");
}

static uint64_t *slot_of(uint64_t *slots, size_t slot_count, uint64_t hash)
{
    size_t at = hash & (slot_count - 1);
    while (slots[at] && slots[at] != hash)
        at = (at + 1) & (slot_count - 1);
    return &slots[at];
}

/* Makes room for the hashes of one more job. */
static bool reserve_seen(struct job_sink *sink)
{
    if ((sink->seen_count + 2) * 4 <= sink->seen_slots * 3)
        return true;
    size_t slot_count = sink->seen_slots ? sink->seen_slots * 2 : 1024;
    uint64_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < sink->seen_slots; i++)
        if (sink->seen[i])
            *slot_of(slots, slot_count, sink->seen[i]) = sink->seen[i];
    free(sink->seen);
    sink->seen = slots;
    sink->seen_slots = slot_count;
    return true;
}

static bool is_new(struct job_sink *sink, uint64_t hash)
{
    hash += !hash;
    uint64_t *slot = slot_of(sink->seen, sink->seen_slots, hash);
    bool was_empty = !*slot;
    *slot = hash;
    sink->seen_count += was_empty;
    return was_empty;
}

/* ID#2, ID#3 and so on, malloc'ed. NULL when out of memory. */
static char *unused_id(struct job_sink *sink, const char *id)
{
    size_t known = sink->reused_ids.count, bytes = strlen(id) + 16;
    uint32_t number = intern(&sink->reused_ids, id, strlen(id));
    if (number == NO_NAME || !array_reserve(sink->reuses, sink->reuse_capacity, number + 1))
        return NULL;
    if (number == known)
        sink->reuses[number] = 1;
    char *text = malloc(bytes);
    while (text && !is_new(sink, hash_bytes(text, (size_t)snprintf(text, bytes, "%s#%u", id,
                                                                   ++sink->reuses[number]))))
        continue;
    return text;
}

static bool spill_block(struct job_sink *sink)
{
    if (!sink->spilled_blocks && (sink->spill_fd = open_scratch_file()) < 0)
        return false;
    sink->spilled_blocks++;
    size_t bytes = sink->block_bytes;
    sink->block_bytes = 0;
    return write_all(sink->spill_fd, (const char *)&bytes, sizeof bytes) &&
           write_all(sink->spill_fd, sink->block, bytes);
}

static bool store_row(struct import *import, const struct imported_job *job)
{
    struct job_sink *sink = &import->jobs;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const void *member = (const char *)job + columns[i].offset;
        const char *text = columns[i].kind == TEXT ? *(const char *const *)member : NULL;
        size_t length = text ? strlen(text) : 0;
        if (length > MAX_FIELD_BYTES)
            return import_fail(import, "%s: longer than the limit of 1 MiB", columns[i].name);
        if (!array_reserve(sink->block, sink->block_capacity,
                           sink->block_bytes + quoted_bytes(length) + FORMAT_BYTES))
            return fail_memory(import->diag);
        char *start = sink->block + sink->block_bytes;
        char *end = columns[i].kind == TEXT   ? quote_cell(start, text, length)
                    : columns[i].kind == TIME ? format_time(start, *(const usec *)member)
                                              : format_decimal(start, *(const double *)member, 10);
        *end = '\0';
        sink->used_columns |= (uint32_t)(end > start) << i;
        sink->block_bytes += (size_t)(end - start) + 1;
    }
    sink->count++;
    import->account->kept++;
    return sink->block_bytes < BLOCK_BYTES || spill_block(sink) ||
           import_fail(import, "cannot keep so many jobs in TMPDIR: %s", strerror(errno));
}

static bool check_limits(struct import *import, const struct imported_job *job)
{
    struct job_sink *sink = &import->jobs;
    if (sink->count == MAX_JOBS)
        return import_fail(import, "more than the limit of 20,000,000 jobs");
    if (!(job->gpus <= MAX_GPUS))
        return import_fail(import, "the job is past the limit of 10,000,000 GPUs");
    if (job->cpus > 1e9 || job->memory_gb > 1e9)
        return import_fail(import, "the job is past the limit of 1,000,000,000 CPUs or GB");
    if (job->submit_time != TIME_NONE) {
        sink->first_submit =
            sink->count ? usec_min(sink->first_submit, job->submit_time) : job->submit_time;
        sink->last_submit = usec_max(sink->last_submit, job->submit_time);
    }
    return (job->duration <= MAX_SPAN && sink->last_submit - sink->first_submit <= MAX_SPAN) ||
           import_fail(import, "the times are past the limit of a 100-year span");
}

/* Makes the job one that a jobs table can hold. */
static void mend(struct import *import, struct imported_job *job)
{
    if (job->gpus > 1 && job->gpus != ceil(job->gpus)) {
        if (job->duration != TIME_NONE)
            job->duration = usec_round((double)job->duration * job->gpus / ceil(job->gpus));
        job->gpus = ceil(job->gpus);
        import_note(import, "were rounded up to whole GPUs, and shortened to the same GPU-seconds");
    }
    if (job->start_time != TIME_NONE && job->start_time < job->submit_time) {
        job->start_time = job->submit_time;
        import_note(import,
                    "started before their submit time, as at a clock change; wait set to 0");
    }
    if (!job->estimate)
        job->estimate = TIME_NONE;
    if (job->gpus > 0 && (!job->ran_on || !*job->ran_on))
        job->ran_on = import->options->gpu_type;
}

static bool keep_job(struct import *import, struct imported_job *job)
{
    struct job_sink *sink = &import->jobs;
    if (!reserve_seen(sink))
        return fail_memory(import->diag);
    uint64_t run[] = {hash_bytes(job->id, strlen(job->id)), (uint64_t)job->submit_time,
                      (uint64_t)job->start_time};
    __builtin_prefetch(&sink->seen[run[0] & (sink->seen_slots - 1)]);
    if (job->may_repeat && !is_new(sink, hash_bytes(run, sizeof run)))
        return import_skip(import, "repeat an earlier row");
    mend(import, job);
    for (size_t i = 0; i < job->remark_count; i++)
        import_note(import, job->remarks[i]);
    if (is_new(sink, run[0]))
        return store_row(import, job);
    import_note(import, "reuse an id, as a requeued job does; renamed ID#2, ID#3 and so on");
    struct imported_job renamed = *job;
    char *id = unused_id(sink, job->id);
    renamed.id = id;
    bool stored = id ? store_row(import, &renamed) : fail_memory(import->diag);
    free(id);
    return stored;
}

bool import_job(struct import *import, struct imported_job *job)
{
    if (job->gpus == 0 && !import->options->keep_cpu_jobs)
        return import_skip(import, "used no GPU; see --keep-cpu-jobs");
    if (job->duration == 0)
        return import_skip(import, "ran for no time");
    if (job->id && !*job->id)
        return import_fail(import, "the job has no id");
    char position[FORMAT_BYTES];
    struct imported_job named = *job;
    if (!job->id) {
        *format_integer(position,
                        (int64_t)(import->account->kept + import->account->skipped.rows)) = '\0';
        named.id = position;
    }
    return check_limits(import, &named) && keep_job(import, &named);
}

bool import_job_until(struct import *import, struct imported_job *job, usec end_time)
{
    if (job->start_time == TIME_NONE)
        return import_skip(import, NEVER_STARTED);
    if (end_time == TIME_NONE) {
        end_time = import->options->until;
        if (end_time <= job->start_time)
            return import_skip(import, STILL_RUNNING);
        job_remark(job, CUT_AT_UNTIL);
    }
    if (end_time < job->start_time)
        return import_skip(import, "ended before they started");
    job->duration = end_time - job->start_time;
    return import_job(import, job);
}

static void write_block(const struct job_sink *sink, struct writer *writer)
{
    for (const char *cell = sink->block; cell < sink->block + sink->block_bytes;) {
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            size_t length = *cell ? strlen(cell) : 0;
            if (sink->used_columns >> i & 1)
                write_cells(writer, cell, length);
            cell += length + 1;
        }
        write_end_row(writer);
    }
}

static bool load_block(struct job_sink *sink)
{
    return read(sink->spill_fd, &sink->block_bytes, sizeof sink->block_bytes) ==
               sizeof sink->block_bytes &&
           read(sink->spill_fd, sink->block, sink->block_bytes) == (ssize_t)sink->block_bytes;
}

bool job_sink_write(struct job_sink *sink, struct writer *writer, struct diag *diag)
{
    if (sink->spilled_blocks && (!spill_block(sink) || lseek(sink->spill_fd, 0, SEEK_SET)))
        return fail(diag, "cannot keep so many jobs in TMPDIR: %s", strerror(errno));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (sink->used_columns >> i & 1)
            write_text(writer, columns[i].name);
    write_end_row(writer);
    write_block(sink, writer);
    for (size_t i = 0; i < sink->spilled_blocks && !writer_failed(writer); i++) {
        if (!load_block(sink))
            return fail(diag, "cannot read the jobs back from TMPDIR: %s", strerror(errno));
        write_block(sink, writer);
    }
    return true;
}

void job_sink_free(struct job_sink *sink)
{
    if (sink->spilled_blocks)
        close(sink->spill_fd);
    free(sink->block);
    free(sink->seen);
    free(sink->reuses);
    intern_table_free(&sink->reused_ids);
}
