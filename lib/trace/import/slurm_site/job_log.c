/* Reads the jobs of the accounting log and of the live queue. */
#include "trace/import/slurm_site/job_entries.h"

#include "trace/import/sacct_rows.h"

static const char *keep(struct dump *dump, const char *text)
{
    return !text || slurm_unset(text) ? "" : dump_keep(dump, text, strlen(text));
}

static bool has_other_resources(const char *tres)
{
    for (const char *at = tres; (at = strstr(at, "gres/"));) {
        at += strlen("gres/");
        if (word_position("gpu|shard|mps", at, strcspn(at, ":=")) < 0)
            return true;
    }
    return strstr(tres, "license/");
}

static bool read_request(struct dump *dump, const char *name, const char *text,
                         struct dump_request *request)
{
    struct tres_list resources;
    resources_clear(&resources);
    if (!parse_tres(&dump->import, name, text, &resources))
        return false;
    const char *share =
        strstr(text, "gres/shard") ? strstr(text, "gres/shard") : strstr(text, "gres/mps");
    const char *count = share ? strchr(share, '=') : NULL;
    double typed = 0, most = 0;
    *request = (struct dump_request){resources.gpus,
                                     resources.cpus,
                                     resources.memory_gb,
                                     resources.nodes,
                                     .shards = count ? (double)strtol(count + 1, NULL, 10) : 0,
                                     .has_others = has_other_resources(text)};
    for (size_t i = 0; i < resources.typed.count; i++) {
        typed += resources.typed.items[i].gpus;
        if (resources.typed.items[i].gpus > most)
            request->gpu_type = keep(dump, resources.typed.items[i].type);
        most = fmax(most, resources.typed.items[i].gpus);
    }
    if (isnan(request->gpus))
        request->gpus = typed;
    return true;
}

/* The texts of the fields that both sources have. */
struct common_fields {
    const char *state, *submit, *eligible, *start, *end, *limit, *nodes, *requested, *allocated;
    const char *elapsed; /* only the log has it; else "" */
};

/* Elapsed leaves out a suspension. It is longer than the run only if local clocks went back. */
static void settle_elapsed(struct dump_attempt *attempt, const char *text)
{
    usec elapsed;
    if (attempt->start == TIME_NONE || attempt->end == TIME_NONE || !parse_duration(text, &elapsed))
        return;
    attempt->end = usec_max(attempt->end, attempt->start + elapsed);
    attempt->suspended = attempt->end - attempt->start - elapsed;
}

static bool read_common(struct dump *dump, struct common_fields fields, struct job_entry *entry)
{
    struct import *import = &dump->import;
    struct dump_attempt *attempt = &entry->attempt;
    struct dump_job *job = &entry->job;
    *attempt =
        (struct dump_attempt){TIME_NONE,
                              TIME_NONE,
                              TIME_NONE,
                              TIME_NONE,
                              dump_keep(dump, fields.state, strcspn(fields.state, " ")),
                              .nodes = dump_hosts(dump, keep(dump, fields.nodes), '|', false)};
    if (!attempt->nodes || !import_time(import, "Submit", fields.submit, &attempt->submit) ||
        !import_time(import, "Eligible", fields.eligible, &attempt->eligible) ||
        !import_time(import, "Start", fields.start, &attempt->start) ||
        !import_time(import, "End", fields.end, &attempt->end) ||
        !read_request(dump, "ReqTRES", fields.requested, &job->requested) ||
        !read_request(dump, "AllocTRES", fields.allocated, &job->allocated))
        return false;
    if (attempt->submit == TIME_NONE)
        return import_fail(import, "the job has no submit time");
    if (!parse_slurm_time(fields.limit, &job->time_limit) || job->time_limit == TIME_NEVER ||
        !job->time_limit)
        job->time_limit = TIME_NONE; /* such as Partition_Limit */
    attempt->time_limit = job->time_limit;
    attempt->gpu_type = job->allocated.gpu_type;
    /* The times of a job that waits or runs are only expected. One that was cancelled in the queue
     * may show its end as its start. */
    if (!strcmp(attempt->state, "PENDING") ||
        (attempt->start == attempt->end &&
         (!*fields.allocated || (entry->live && !*attempt->nodes))))
        attempt->start = TIME_NONE;
    if (word_position("PENDING|RUNNING|SUSPENDED|CONFIGURING", attempt->state,
                      strlen(attempt->state)) >= 0)
        attempt->end = TIME_NONE;
    settle_elapsed(attempt, fields.elapsed);
    attempt->resized = ends_in_resize(attempt);
    if (attempt->start != TIME_NONE) /* a resize renews Submit */
        attempt->submit = usec_min(attempt->submit, attempt->start);
    job->next_task = NO_NAME;
    return attempt->end == TIME_NONE || attempt->end >= attempt->start ||
           import_fail(import, "the job ended before it started");
}

static const char *field(const struct sacct_row *row, enum sacct_field which)
{
    return row->fields[which] ? row->fields[which] : "";
}

/* sacct does not quote, so a `|` in the submit line may have put its start into the constraints. */
static const char *split_constraints(struct dump *dump, const struct sacct_row *row,
                                     const char **constraint)
{
    const char *text = field(row, CONSTRAINTS), *space = strchr(text, ' ');
    const char *bar = space ? memrchr(text, '|', (size_t)(space - text)) : NULL;
    *constraint = dump_keep(dump, text, bar ? (size_t)(bar - text) : strlen(text));
    return bar ? bar + 1 : field(row, SUBMIT_LINE);
}

static bool read_logged(struct import *import, const struct sacct_row *row, void *context)
{
    struct dump *dump = context;
    const char *id = field(row, row->fields[JOB_ID] ? JOB_ID : JOB_ID_RAW), *plus = strchr(id, '+');
    if (strchr(id, '.') && !strchr(id, '[')) /* a step */
        return true;
    if (!row->fields[START] || !row->fields[END] || !row->fields[ALLOC_TRES])
        return import_fail(import,
                           "the log needs Start, End and AllocTRES; export it with slurm-dump");
    struct job_entry entry = {.job = {.user = keep(dump, field(row, USER)),
                                      .account = keep(dump, field(row, ACCOUNT)),
                                      .qos = keep(dump, field(row, QOS)),
                                      .partition = keep(dump, field(row, PARTITION)),
                                      .reservation = keep(dump, field(row, RESERVATION)),
                                      .priority = NAN},
                              .raw_id = field(row, JOB_ID_RAW)};
    read_submit_line(dump, split_constraints(dump, row, &entry.job.constraint),
                     plus ? (int)strtol(plus + 1, NULL, 10) : 0, &entry.job.options);
    read_exclusivity(field(row, EXCLUSIVE), &entry.job.options);
    struct common_fields fields = {
        field(row, STATE),
        field(row, SUBMIT),
        field(row, ELIGIBLE),
        field(row, START),
        field(row, END),
        field(row, row->fields[TIME_LIMIT_RAW] ? TIME_LIMIT_RAW : TIME_LIMIT),
        field(row, NODE_LIST),
        field(row, REQ_TRES),
        field(row, ALLOC_TRES),
        field(row, row->fields[ELAPSED_RAW] ? ELAPSED_RAW : ELAPSED)};
    return import_number(import, "Priority", field(row, PRIORITY), &entry.job.priority) &&
           read_common(dump, fields, &entry) && dump_add_entry(dump, id, &entry);
}

static bool read_log(struct dump *dump)
{
    return import_take_sample(&dump->import) && sacct_read_rows(&dump->import, read_logged, dump);
}

/* The number that ends gres:gpu:2, gres/gpu:2 or gres/gpu=2. */
static double last_number(const char *text)
{
    const char *digits = text + strlen(text);
    while (digits > text && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    return (double)strtol(digits, NULL, 10);
}

static const char *given(struct dump *dump, const struct dump_record *record, const char *key)
{
    return *record_value(record, key) ? keep(dump, record_value(record, key)) : NULL;
}

/* Slurm 26.05 shows in a field of its own whether a job shares its nodes. Before that, a live job's
 * OverSubscribe did, in which NO stood for NODE. */
static const char *live_exclusivity(const struct dump *dump, const struct dump_record *record)
{
    const char *own = record_value(record, "Exclusive"),
               *old = record_value(record, "OverSubscribe");
    if (*own || (dump->version && strverscmp(dump->version, "26.05") >= 0))
        return own;
    return strcmp(old, "NO") ? old : "NODE";
}

static struct submit_options live_options(struct dump *dump, const struct dump_record *record)
{
    const char *per_job = record_value(record, "TresPerJob"),
               *per_node = record_value(record, "TresPerNode");
    const char *nodes = record_value(record, "NumNodes"), *dash = strchr(nodes, '-');
    per_job = strstr(per_job, "gpu") ? per_job : record_value(record, "TresPerTask");
    return (struct submit_options){
        .partitions = given(dump, record, "Partition"),
        .dependency = given(dump, record, "Dependency"),
        .gpu_type = requested_gpu_type(dump, strstr(per_node, "gpu") ? per_node : per_job),
        .node_list = given(dump, record, "ReqNodeList"),
        .excluded_nodes = given(dump, record, "ExcNodeList"),
        .cpus_per_gpu = last_number(record_value(record, "CpusPerTres")),
        .memory_per_gpu = last_number(record_value(record, "MemPerTres")),
        .nice = (double)strtol(record_value(record, "Nice"), NULL, 10),
        .array_limit = last_number(record_value(record, "ArrayTaskThrottle")),
        .counts_job_gpus = strstr(per_job, "gpu") && !strstr(per_node, "gpu"),
        .counts_nodes = dash && strtol(nodes, NULL, 10) == strtol(dash + 1, NULL, 10),
        .memory_per_cpu = *record_value(record, "MinMemoryCPU"),
        .no_requeue = !strcmp(record_value(record, "Requeue"), "0"),
    };
}

/* Every hold sets the priority to 0, also that after a failed launch, which has its own reason. */
static bool is_held(const struct dump_record *record)
{
    const char *reason = record_value(record, "Reason");
    return !strcmp(record_value(record, "Priority"), "0") || starts_with(reason, "JobHeld") ||
           !strcmp(reason, "DependencyNeverSatisfied");
}

static bool read_live(struct dump *dump, const struct dump_record *record)
{
    const char *id = record->values[0], *tasks = record_value(record, "ArrayTaskId");
    const char *user = record_value(record, "UserId"), *qos = record_value(record, "QOS");
    if (*tasks)
        id = dump_format(dump, strpbrk(tasks, "-,%") ? "%s_[%s]" : "%s_%s",
                         record_value(record, "ArrayJobId"), tasks);
    else if (*record_value(record, "HetJobId"))
        id = dump_format(dump, "%s+%s", record_value(record, "HetJobId"),
                         record_value(record, "HetJobOffset"));
    struct job_entry entry = {
        .job = {.user = dump_keep(dump, user, strcspn(user, "(")),
                .account = keep(dump, record_value(record, "Account")),
                .qos = dump_keep(dump, qos, strcspn(qos, ",")), /* a waiting job may list several */
                .partition = keep(dump, record_value(record, "Partition")),
                .reservation = keep(dump, record_value(record, "Reservation")),
                .constraint = keep(dump, record_value(record, "Features")),
                .options = live_options(dump, record),
                .priority = NAN,
                .held = is_held(record),
                .has_open_dependency = *record_value(record, "Dependency")},
        .raw_id = record->values[0],
        .live = true};
    struct common_fields fields = {
        record_value(record, "JobState"),
        record_value(record, "SubmitTime"),
        record_value(record, "EligibleTime"),
        record_value(record, "StartTime"),
        record_value(record, "EndTime"),
        record_value(record, "TimeLimit"),
        record_value(record, "NodeList"),
        record_value(record, "ReqTRES|TRES"),
        record_value(record, "AllocTRES|TRES"), /* one field, TRES, before Slurm 23.02 */
        .elapsed = ""};
    if (!read_common(dump, fields, &entry))
        return false;
    read_exclusivity(live_exclusivity(dump, record), &entry.job.options);
    if (entry.attempt.start == TIME_NONE)
        entry.job.allocated = (struct dump_request){0, NAN, NAN, NAN, .shards = 0};
    else if (!*record_value(record, "ReqTRES"))
        entry.job.requested.gpu_type = NULL;
    return dump_add_entry(dump, id, &entry);
}

/* Whether the log never heard of the job's end, which Slurm calls a runaway job. A job may also be
 * missing from the queue because it came or went while the dump was made, so it must be overdue. */
static bool has_run_away(const struct dump *dump, const struct dump_job *job)
{
    const struct dump_attempt *last = job->last;
    if (job->in_queue || last->end != TIME_NONE)
        return false;
    if (last->start == TIME_NONE)
        return dump->time - last->submit > DAY;
    return job->time_limit != TIME_NONE && dump->time - last->start > job->time_limit + DAY;
}

static void end_runaway(struct dump *dump, const struct dump_job *job)
{
    struct dump_attempt *last = job->last;
    last->end = last->start == TIME_NONE ? last->submit : last->start + job->time_limit;
    last->state = RUNAWAY;
    dump_note(dump, "never end in the log but are not in the queue; they end at their time limit, "
                    "or at once if they never started");
}

bool dump_read_jobs(struct dump *dump)
{
    dump->first_submit = dump->first_end = dump->first_arrival = TIME_NEVER;
    if (!dump_read(dump, "sacct.txt", read_log) ||
        !dump_read_blocks(dump, "scontrol-job.txt", "JobId=", read_live))
        return false;
    bool any_live = false;
    for (size_t j = 0; j < dump->job_count; j++)
        any_live |= dump->jobs[j].last->end == TIME_NONE;
    if (dump->time == TIME_NONE && any_live) {
        dump->time = dump->last_event;
        diag_warn(dump->diag, "there is no file time, so the dump is assumed to be as old as the "
                              "last event of its log");
    }
    /* An empty queue leaves only its time. */
    bool has_queue = dump_has(dump, "scontrol-job.txt") || dump_has(dump, "time");
    for (struct dump_job *job = dump->jobs; has_queue && job < dump->jobs + dump->job_count; job++)
        if (has_run_away(dump, job))
            end_runaway(dump, job);
    if (!dump->job_count)
        diag_warn(dump->diag,
                  "there is no job in sacct.txt or scontrol-job.txt, so the site has no jobs.csv");
    dump->last_event = usec_max(dump->last_event, dump->time);
    return true;
}
