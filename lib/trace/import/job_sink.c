#include "trace/import/format.h"

#include "base/format.h"

/* The row of a job that had not ended. */
struct snapshot {
    const char *id; /* as it was written */
    size_t position;
    usec duration; /* TIME_NEVER once a row has shown its end */
};

struct imported_job new_job(void)
{
    return (struct imported_job){.submit_time = TIME_NONE,
                                 .start_time = TIME_NONE,
                                 .duration = TIME_NONE,
                                 .estimate = TIME_NONE,
                                 .suspended = TIME_NONE,
                                 .deadline = TIME_NONE,
                                 .running_since = TIME_NONE,
                                 .nodes = NAN,
                                 .hosts = NAN,
                                 .gpus_per_node = NAN,
                                 .pod_gpus = NAN,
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
    if (job->remark_count < MAX_REMARKS)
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

static bool is_same_item(const void *sought, uint32_t item)
{
    return item == *(const uint32_t *)sought;
}

/* Adds the hash to those seen. One half of it is the slot's hash, and the other its item. */
static bool is_new(struct job_sink *sink, uint64_t hash)
{
    uint32_t item = (uint32_t)(hash >> 33);
    struct hash_slot *slot = hash_index_find(&sink->seen, (uint32_t)hash, is_same_item, &item);
    bool was_empty = !slot->item_plus_1;
    *slot = (struct hash_slot){item + 1, (uint32_t)hash};
    sink->seen_count += was_empty;
    return was_empty;
}

static uint64_t hash_id(const char *id, uint32_t cluster)
{
    return hash_bytes(id, strlen(id)) ^ cluster * 0x9e3779b97f4a7c15;
}

/* ID#2, ID#3 and so on, malloc'ed. NULL when out of memory. */
static char *unused_id(struct job_sink *sink, const char *id, uint32_t cluster)
{
    size_t known = sink->reused_ids.count, bytes = strlen(id) + 16;
    uint64_t key = hash_id(id, cluster);
    uint32_t number = intern(&sink->reused_ids, &key, sizeof key);
    if (number == NO_NAME || !array_reserve(sink->reuses, sink->reuse_capacity, number + 1))
        return NULL;
    if (number == known)
        sink->reuses[number] = 1;
    char *text = malloc(bytes);
    if (!text)
        return NULL;
    do
        snprintf(text, bytes, "%s#%u", id, ++sink->reuses[number]);
    while (!is_new(sink, hash_id(text, cluster)));
    return text;
}

static bool check_limits(struct import *import, const struct imported_job *job)
{
    struct job_sink *sink = &import->jobs;
    if (sink->rows.count == MAX_JOBS)
        return import_fail(import, "more than the limit of 20,000,000 jobs");
    if (!(job->gpus <= MAX_GPUS))
        return import_fail(import, "the job is past the limit of 10,000,000 GPUs");
    if (job->cpus > 1e9 || job->memory_gb > 1e9)
        return import_fail(import, "the job is past the limit of 1,000,000,000 CPUs or GB");
    if (job->submit_time != TIME_NONE) {
        sink->first_submit =
            sink->rows.count ? usec_min(sink->first_submit, job->submit_time) : job->submit_time;
        sink->last_submit = usec_max(sink->last_submit, job->submit_time);
    }
    return (job->duration <= MAX_SPAN && sink->last_submit - sink->first_submit <= MAX_SPAN) ||
           import_fail(import, "the times are past the limit of a 100-year span");
}

/* A shape needs a whole GPU on each node. */
static void settle_shape(struct imported_job *job)
{
    if (!(job->nodes >= 1 && job->nodes <= job->gpus && job->nodes == floor(job->nodes)))
        job->nodes = NAN;
    double each = job->gpus / job->nodes;
    job->gpus_per_node = each == floor(each) ? each : NAN;
}

/* Makes the job one that a jobs table can hold. */
static void normalise(const struct import *import, struct imported_job *job)
{
    if (job->gpus > 1 && job->gpus != ceil(job->gpus)) {
        if (job->duration != TIME_NONE)
            job->duration = usec_round((double)job->duration * job->gpus / ceil(job->gpus));
        job->gpus = ceil(job->gpus);
        job_remark(job, "were rounded up to whole GPUs, and shortened to the same GPU-seconds");
    }
    if (job->start_time != TIME_NONE && job->start_time < job->submit_time) {
        job->start_time = job->submit_time;
        job_remark(job, "started before their submit time, as at a clock change; wait set to 0");
    }
    if (!job->estimate)
        job->estimate = TIME_NONE;
    if (job->gpus > 0 && (!job->ran_on || !*job->ran_on))
        job->ran_on = import->options->gpu_type;
    if (job->ran_on && gpu_slice_profile(job->ran_on))
        job_remark(job, MIG_SLICES);
    if (job->unfinished)
        job_remark(job, CUT_AT_UNTIL);
    settle_shape(job);
}

static bool add_row(struct import *import, const struct imported_job *job, uint64_t run)
{
    struct job_sink *sink = &import->jobs;
    if (job->unfinished && job->may_repeat) {
        uint32_t number = intern(&sink->unfinished, &run, sizeof run);
        const char *id = arena_text(&sink->arena, job->id, strlen(job->id));
        if (number == NO_NAME || !id ||
            !array_reserve(sink->snapshots, sink->snapshot_capacity, number + 1))
            return fail_memory(import->diag);
        sink->snapshots[number] = (struct snapshot){id, sink->rows.count, job->duration};
    }
    for (size_t i = 0; i < job->remark_count; i++)
        import_note(import, job->remarks[i]);
    import->account->kept++;
    return job_rows_add(import, &sink->rows, job);
}

/* Of two rows for one run, the one that shows more of it is kept. */
static bool merge_repeat(struct import *import, struct imported_job *job, uint64_t run)
{
    struct job_sink *sink = &import->jobs;
    uint32_t number = intern_find(&sink->unfinished, &run, sizeof run);
    usec shown = job->unfinished ? job->duration : TIME_NEVER;
    if (number == NO_NAME || shown <= sink->snapshots[number].duration)
        return import_skip(import, "repeat an earlier row");
    struct snapshot *snapshot = &sink->snapshots[number];
    snapshot->duration = shown;
    job->id = snapshot->id;
    if (!job->unfinished)
        import_retract_note(import, CUT_AT_UNTIL);
    import_skip(import, "show a running job again, and replace its earlier row");
    return job_rows_replace(import, &sink->rows, snapshot->position, job);
}

static bool keep_job(struct import *import, struct imported_job *job)
{
    struct job_sink *sink = &import->jobs;
    uint32_t cluster = 0;
    if (job->cluster && *job->cluster)
        cluster = intern(&sink->clusters, job->cluster, strlen(job->cluster));
    if (cluster == NO_NAME || !hash_index_reserve(&sink->seen, sink->seen_count + 2))
        return fail_memory(import->diag);
    uint64_t key[] = {hash_id(job->id, cluster), (uint64_t)job->submit_time,
                      (uint64_t)job->start_time};
    uint64_t run = hash_bytes(key, sizeof key);
    __builtin_prefetch(hash_index_start(&sink->seen, (uint32_t)key[0]));
    __builtin_prefetch(hash_index_start(&sink->seen, (uint32_t)run));
    normalise(import, job);
    if (job->may_repeat && !is_new(sink, run))
        return merge_repeat(import, job, run);
    if (is_new(sink, key[0]))
        return add_row(import, job, run);
    import_note(import, "reuse an id, as a requeued job does; renamed ID#2, ID#3 and so on");
    struct imported_job renamed = *job;
    char *id = unused_id(sink, job->id, cluster);
    renamed.id = id;
    bool stored = id ? add_row(import, &renamed, run) : fail_memory(import->diag);
    free(id);
    return stored;
}

static void count_whole_nodes(const struct import *import, struct imported_job *job)
{
    if (job->gpus > 0 || !(job->hosts > 0))
        return;
    job->gpus = job->hosts * import_gpus_per_node(import, job->partition);
    if (job->gpus > 0) {
        job->nodes = job->hosts;
        job_remark(job, "show no GPU, and count whole nodes by --gpus-per-node");
    }
}

bool import_job(struct import *import, struct imported_job *job)
{
    if (!import_wants_cluster(import, job->cluster))
        return import_skip(import, OTHER_CLUSTER);
    count_whole_nodes(import, job);
    if (job->gpus == 0 && !job->holds_quota && !import->options->keep_cpu_jobs)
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
        job->unfinished = true;
    }
    if (end_time < job->start_time)
        return import_skip(import, "ended before they started");
    job->duration = end_time - job->start_time;
    return import_job(import, job);
}

bool job_sink_write(struct job_sink *sink, struct writer *writer, struct diag *diag)
{
    bool by_cluster = sink->clusters.count > 1;
    if (by_cluster)
        diag_warn(
            diag,
            "the jobs are of %zu clusters, so ids and partitions are written as CLUSTER/NAME; "
            "--cluster %s keeps only that one",
            sink->clusters.count, escaped(interned_text(&sink->clusters, 0)).text);
    return job_rows_write(&sink->rows, by_cluster, writer, diag);
}

void job_sink_free(struct job_sink *sink)
{
    job_rows_free(&sink->rows);
    hash_index_free(&sink->seen);
    free(sink->reuses);
    free(sink->snapshots);
    intern_table_free(&sink->clusters);
    intern_table_free(&sink->reused_ids);
    intern_table_free(&sink->unfinished);
    arena_free(&sink->arena);
}
