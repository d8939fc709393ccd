/* A site's jobs table: what each job asked for, and under recorded_ names what became of it. */
#include "trace/import/slurm_site/dump.h"

#include "base/format.h"
#include "base/order.h"
#include "model/fields.h"

#define HEADER                                                                                     \
    "job_id,submit_time,duration,estimate,num_gpus,nodes,gpus_per_node,gpu_types,span_types,"      \
    "ran_on,cpus,memory_gb,user,entity,class,partition,reservation,after,cancel_time,nice,"        \
    "requeue,exclusive,constraint,node_list,excluded_nodes,array,array_limit,het_job,live_state,"  \
    "running_since,running_on,requeued_at,eligible_since,"                                         \
    "recorded_submit,recorded_start,recorded_end,recorded_wait,"                                   \
    "recorded_nodes,recorded_runs,recorded_state,recorded_priority"

/* Slurm stamps a job as eligible a moment after its submission even if nothing holds it. */
#define ELIGIBLE_LAG (2 * SECOND)
/* A busy Slurm may take this long to stop a job at its time limit. */
#define LATEST_STOP (300 * SECOND)
/* A smaller share of the GPU time gets no warning. */
#define NOTABLE_SHARE 0.01

struct row_writer {
    struct dump *dump;
    struct writer *out;
    double used_share; /* of its time limit that the median job ran */
    char *text;        /* the list that is being built */
    size_t bytes, capacity;
    bool follows_held, follows_live; /* what the last list of dependencies met */
    struct dump_attempt **firsts;    /* the first attempt of each of a job's later rows */
    size_t first_capacity;
};

static void append(struct row_writer *rows, const char *separator, const char *item, size_t length)
{
    if (!arena_reserve(&rows->dump->arena, rows->text, rows->capacity, rows->bytes + length + 2) ||
        !rows->text)
        return;
    char *end = stpcpy(rows->text + rows->bytes, rows->bytes ? separator : "");
    rows->bytes = (size_t)((char *)mempcpy(end, item, length) - rows->text);
    rows->text[rows->bytes] = '\0';
}

static void write_list(struct row_writer *rows)
{
    write_text(rows->out, rows->bytes ? rows->text : "");
    rows->bytes = 0;
}

static usec first_start(const struct dump_job *job)
{
    return first_attempt(job)->start;
}

static usec run_time(const struct dump *dump, const struct dump_attempt *attempt)
{
    usec end = attempt->end == TIME_NONE ? dump->time : attempt->end;
    return attempt->start == TIME_NONE ? 0 : usec_max(0, end - attempt->start);
}

/* Adds the job to the list `after`, if the log agrees that it came first. */
static bool follow(struct row_writer *rows, const struct dump_job *job,
                   const struct dump_job *before)
{
    usec end = before->last->end;
    bool ran = end == TIME_NONE || before->last->start != TIME_NONE; /* or it has a cancel_time */
    rows->follows_held |= before->held;
    if (first_attempt(before) == first_attempt(job) || before->held || !ran ||
        first_attempt(before)->submit > first_attempt(job)->submit ||
        (first_attempt(before)->submit == first_attempt(job)->submit &&
         strverscmp(before->id, job->id) > 0) ||
        (first_start(job) != TIME_NONE && (end == TIME_NONE || end > first_start(job))))
        return false;
    append(rows, "|", before->id, strlen(before->id));
    rows->follows_live |= end == TIME_NONE;
    return true;
}

static bool follow_id(struct row_writer *rows, const struct dump_job *job, const char *id,
                      size_t length, bool same_task)
{
    struct dump *dump = rows->dump;
    char task[64];
    const char *own = strchr(job->id, '_');
    if (same_task && own) {
        snprintf(task, sizeof task, "%.*s%.*s", (int)strcspn(id, "_:,("), id,
                 (int)strcspn(own, "#"), own);
        length = strlen(id = task);
    }
    if (length > 2 && id[length - 1] == '*')
        length -= 2;
    uint32_t key = intern_find(&dump->job_keys, id, length);
    if (key == NO_NAME)
        return false;
    uint32_t before = dump->keys[key].first_task;
    if (before == NO_NAME)
        return follow(rows, job, &dump->jobs[dump->keys[key].job]);
    bool all = true;
    for (; before != NO_NAME; before = dump->jobs[before].next_task)
        all &= follow(rows, job, &dump->jobs[before]);
    return all;
}

/* Lists the jobs that must end first. False if the job waited for something else too. */
static bool list_dependencies(struct row_writer *rows, const struct dump_job *job)
{
    const char *at = job->options.dependency;
    rows->follows_held = rows->follows_live = false;
    if (!at || strchr(at, '?'))
        return false;
    bool all = true;
    for (; *at; at += *at == ',') {
        size_t length = strcspn(at, ":,");
        int kind = word_position("aftercorr|afterok|afterany|afternotok", at, length);
        all &= kind >= 0;
        for (at += length; *at == ':'; at += 1 + strcspn(at + 1, ":,"))
            all &= kind >= 0 && follow_id(rows, job, at + 1, strcspn(at + 1, ":,("), kind == 0);
    }
    return all;
}

/* Whether the job waits for a held job, or for something that `after` cannot say, such as
 * singleton. In the table it would be free to start at once. */
static bool is_blocked(struct row_writer *rows, const struct dump_job *job)
{
    if (!job->has_open_dependency || job->last->start != TIME_NONE || job->last->end != TIME_NONE)
        return false;
    bool explained = list_dependencies(rows, job);
    rows->bytes = 0;
    return rows->follows_held || (!explained && !rows->follows_live);
}

/* A task that waits for its array's limit becomes eligible only after that wait, so what counts is
 * when the array's first task did. */
static usec release_time(const struct dump *dump, const struct dump_job *job)
{
    if (job->options.array_limit <= 0)
        return first_attempt(job)->eligible;
    uint32_t key = intern_find(&dump->job_keys, job->id, strcspn(job->id, "_"));
    return key == NO_NAME ? TIME_NONE : dump->keys[key].first_eligible;
}

/* A job that was held for a reason that the table cannot give arrives when it was released. */
static usec arrival(const struct dump *dump, const struct dump_job *job, bool explained)
{
    const struct dump_attempt *first = first_attempt(job);
    usec released = release_time(dump, job);
    if (explained || released <= first->submit + ELIGIBLE_LAG)
        return first->submit;
    return first->start == TIME_NONE ? released : usec_min(released, first->start);
}

/* A suspended job gives up its CPUs and keeps its GPUs. Slurm does not count that time against the
 * limit, but a simulation would, so it counts only as far as the limit has room for it. */
static usec held_time(const struct dump *dump, const struct dump_job *job)
{
    usec time = run_time(dump, job->last), running = time - job->last->suspended;
    if (job->allocated.gpus == 0 && job->allocated.shards == 0)
        return running;
    return job->time_limit == TIME_NONE ? time : usec_min(time, usec_max(running, job->time_limit));
}

/* A job that Slurm stopped late must end by itself in a simulation, which would otherwise reject
 * the jobs after it. */
static usec within_limits(const struct dump *dump, const struct dump_job *job, usec time)
{
    const struct site_settings *settings = &dump->site.rules.settings;
    if (job->time_limit == TIME_NONE)
        return time;
    usec limit = job->time_limit + (job->rules ? site_over_time_limit(settings, job->rules)
                                               : settings->over_time_limit);
    if (time <= limit + LATEST_STOP)
        time = usec_min(time, limit + TIME_LIMIT_PERIOD);
    return usec_min(time, job->wall_time);
}

/* A job that never ended by itself ran at least as long as its longest attempt. If it was cancelled
 * in the queue or is still there, it is taken to use the usual share of its limit. */
static usec duration(const struct row_writer *rows, const struct dump_job *job)
{
    const struct dump_attempt *last = job->last;
    usec time = held_time(rows->dump, job);
    if (last->start != TIME_NONE && last->end != TIME_NONE && strcmp(last->state, "PREEMPTED") != 0)
        return within_limits(rows->dump, job, time);
    for (const struct dump_attempt *attempt = last; attempt; attempt = attempt->previous)
        time = usec_max(time, run_time(rows->dump, attempt));
    if (last->start != TIME_NONE && last->end != TIME_NONE)
        return time;
    double limit = job->time_limit == TIME_NONE ? 3600 : to_seconds(job->time_limit);
    return usec_max(time, from_seconds(ceil(limit * rows->used_share)));
}

static void write_request(struct row_writer *rows, const struct dump_job *job)
{
    struct dump_request needs = dump_job_needs(rows->dump, job);
    const char *type = job->requested.gpu_type ? job->requested.gpu_type : job->options.gpu_type;
    bool splits = needs.gpus > 0 && ((job->options.counts_job_gpus && !job->options.counts_nodes) ||
                                     job->requested.nodes < needs.nodes || needs.gpus < 1 ||
                                     fmod(needs.gpus, needs.nodes) != 0);
    if (job->requested.has_others)
        dump_note(rows->dump, "ask for a license or a GRES other than GPUs, which is not modelled; "
                              "they run without it");
    write_decimal(rows->out, needs.gpus, 6);
    write_exact(rows->out, splits ? NAN : needs.nodes);
    write_exact(rows->out, splits || needs.gpus == 0 ? NAN : needs.gpus / needs.nodes);
    write_text(rows->out, type ? type : dump_shard_types(rows->dump, job));
    write_text(rows->out, !type && needs.gpus > 1 && (splits || needs.nodes > 1) ? "yes" : "");
    write_text(rows->out, dump_type_run_on(rows->dump, job, type));
    write_exact(rows->out, needs.cpus);
    write_decimal(rows->out, needs.memory_gb, 10);
}

static void write_hosts(struct row_writer *rows, const char *list)
{
    struct diag quiet = {0};
    struct stream stream = {.name = "", .diag = &quiet};
    rows->dump->import.stream =
        &stream; /* a list that Slurm accepted and we cannot read is dropped */
    const char *hosts = list ? dump_hosts(rows->dump, list, '|', true) : NULL;
    rows->dump->import.stream = NULL;
    write_text(rows->out, hosts ? hosts : "");
}

static void write_options(struct row_writer *rows, const struct dump_job *job)
{
    const struct submit_options *options = &job->options;
    size_t stem = strcspn(job->id, "_+");
    if (options->shares_with_few)
        dump_note(rows->dump, "have --exclusive=user or the like, which is not modelled; they "
                              "share their nodes with any job");
    write_exact(rows->out, options->nice != 0 ? options->nice : NAN);
    write_text(rows->out, options->no_requeue ? "no" : options->requeue ? "yes" : "");
    write_text(rows->out,
               options->exclusive || dump_took_whole_nodes(rows->dump, job) ? "yes" : "");
    write_text(rows->out, dump_constraint(rows->dump, job));
    write_hosts(rows, options->node_list);
    write_hosts(rows, options->excluded_nodes);
    append(rows, "", job->id, job->id[stem] == '_' ? stem : 0);
    write_list(rows);
    write_exact(rows->out, options->array_limit > 0 ? options->array_limit : NAN);
    append(rows, "", job->id, job->id[stem] == '+' ? stem : 0);
    write_list(rows);
}

/* START-END@NODE+NODE for each run, the first first. */
static void list_runs(struct row_writer *rows, const struct dump_attempt *attempt)
{
    if (attempt->previous)
        list_runs(rows, attempt->previous);
    if (attempt->start == TIME_NONE)
        return;
    char times[2 * FORMAT_BYTES + 3], *end = format_time(times, attempt->start);
    end = stpcpy(format_time(stpcpy(end, "-"), attempt->end), "@");
    append(rows, "|", times, (size_t)(end - times));
    const char *nodes = attempt->nodes, *node, *separator = "";
    for (size_t length; next_item(&nodes, &node, &length); separator = "+")
        append(rows, separator, node, length);
}

static void write_outcome(struct row_writer *rows, const struct dump_job *job, usec submit)
{
    const struct dump_attempt *last = job->last;
    bool live = last->end == TIME_NONE, running = live && last->start != TIME_NONE;
    usec wait = live || last->start == TIME_NONE ? TIME_NONE : last->end - submit;
    for (const struct dump_attempt *at = last; wait != TIME_NONE && at; at = at->previous)
        wait -= run_time(rows->dump, at);
    write_text(rows->out, running ? "running" : live ? "pending" : "");
    write_time(rows->out, running ? last->start : TIME_NONE);
    write_text(rows->out, running ? last->nodes : "");
    write_time(rows->out, live && !running && last->previous ? last->submit : TIME_NONE);
    write_time(rows->out, live && !running && last->eligible > submit + ELIGIBLE_LAG
                              ? last->eligible
                              : TIME_NONE);
    write_time(rows->out, first_attempt(job)->submit);
    write_time(rows->out, first_start(job));
    write_time(rows->out, strcmp(last->state, RUNAWAY) ? last->end : TIME_NONE);
    write_time(rows->out, wait == TIME_NONE ? wait : usec_max(0, wait));
    write_text(rows->out, last->nodes);
    if (last->previous)
        list_runs(rows, last);
    write_list(rows);
    write_text(rows->out, last->state);
    write_exact(rows->out, job->priority);
}

static bool ran_on_missing_node(const struct dump *dump, const struct dump_job *job)
{
    const char *nodes = job->last->start == TIME_NONE ? "" : job->last->nodes, *node;
    for (size_t length; next_item(&nodes, &node, &length);)
        if (intern_find(&dump->node_names, node, length) == NO_NAME)
            return true;
    return false;
}

static void write_job(struct row_writer *rows, const struct dump_job *job)
{
    struct dump *dump = rows->dump;
    usec submit = arrival(dump, job, !job->continues && list_dependencies(rows, job));
    bool withdrawn = job->last->start == TIME_NONE && job->last->end != TIME_NONE;
    if (withdrawn && first_start(job) == TIME_NONE && job->last->eligible == TIME_NONE &&
        !rows->bytes)
        submit = job->last->end; /* it was held to the end */
    if (job->continues)
        append(rows, "", job->continues, strlen(job->continues));
    else if (submit != first_attempt(job)->submit)
        dump_note(dump, "were held, and arrive when they were released");
    if (withdrawn)
        dump_note(dump, "were cancelled in the queue");
    if (job->last->previous)
        dump_note(dump, "were preempted or failed to run; their attempts are joined");
    if (ran_on_missing_node(dump, job))
        dump_note(dump, "ran on nodes that the cluster no longer has, and must share the others");
    if (job->last->resized)
        dump_note(dump, "were resized, and have one size for their whole run");
    if (job->last->end == TIME_NONE)
        dump_note(dump, "had not ended; their duration is a guess from their time limit");
    usec arrives = withdrawn ? usec_min(submit, job->last->end) : submit;
    dump->first_arrival = usec_min(dump->first_arrival, arrives);
    write_text(rows->out, job->id);
    write_time(rows->out, arrives);
    write_time(rows->out, duration(rows, job));
    write_time(rows->out, job->time_limit);
    write_request(rows, job);
    write_text(rows->out, job->user);
    write_text(rows->out, account_path(dump, job->account));
    write_text(rows->out, job->qos);
    write_text(rows->out, dump_partitions_of(dump, job));
    write_text(rows->out, job->reservation);
    write_list(rows);
    write_time(rows->out, withdrawn ? job->last->end : TIME_NONE);
    write_options(rows, job);
    write_outcome(rows, job, submit);
    write_end_row(rows->out);
}

/* Whether a run was requeued on request, as by a job that saves its work at its time limit. No
 * simulation would stop it there, so it ends a row. The parts of a heterogeneous job have one row
 * each. */
static bool ends_a_row(const struct dump_job *job, const struct dump_attempt *run)
{
    return !strcmp(run->state, "REQUEUED") && run->start != TIME_NONE && run->end > run->start &&
           !strchr(job->id, '+');
}

/* The job's last row has its id, and the earlier ones ID#run1, ID#run2 and so on. */
static void write_rows_of(struct row_writer *rows, const struct dump_job *job)
{
    size_t count = 0;
    for (struct dump_attempt *at = job->last; at->previous; at = at->previous)
        if (ends_a_row(job, at->previous) &&
            arena_reserve(&rows->dump->arena, rows->firsts, rows->first_capacity, count + 1))
            rows->firsts[count++] = at;
    if (count)
        dump_note(rows->dump, "were requeued on request, and have a row for each such run");
    const char *continues = NULL;
    for (size_t later = count + 1; later--;) {
        struct dump_job part = *job;
        part.continues = continues;
        if (later) {
            part.last = rows->firsts[later - 1]->previous;
            part.time_limit = part.last->time_limit;
            part.allocated.gpu_type = part.last->gpu_type;
            continues = part.id = dump_format(rows->dump, "%s#run%zu", job->id, count - later + 1);
        }
        /* The row sees no earlier attempt, but the jobs that depend on this one see them all. */
        struct dump_attempt *earlier = NULL;
        if (part.continues) {
            earlier = rows->firsts[later]->previous;
            rows->firsts[later]->previous = NULL;
        }
        write_job(rows, &part);
        if (part.continues)
            rows->firsts[later]->previous = earlier;
    }
}

static double median_used_share(struct dump *dump)
{
    double *shares = arena_array(&dump->arena, double, dump->job_count);
    size_t count = 0;
    for (const struct dump_job *job = dump->jobs; shares && job < dump->jobs + dump->job_count;
         job++)
        if (job->time_limit != TIME_NONE && job->last->start != TIME_NONE &&
            job->last->end != TIME_NONE)
            shares[count++] = (double)run_time(dump, job->last) / (double)job->time_limit;
    if (count)
        qsort(shares, count, sizeof *shares, compare_numbers);
    return count ? fmin(1, shares[count / 2]) : 1;
}

/* A simulation has only each row's last run, and repeats no other cause of a requeue than
 * preemption. */
static void warn_of_lost_runs(struct dump *dump)
{
    double lost = 0, total = 0;
    for (const struct dump_job *job = dump->jobs; job < dump->jobs + dump->job_count; job++)
        for (const struct dump_attempt *run = job->last; run; run = run->previous) {
            double gpu_seconds = job->allocated.gpus * to_seconds(run_time(dump, run));
            total += gpu_seconds;
            if (run != job->last && job->last->start != TIME_NONE &&
                strcmp(run->state, "PREEMPTED") != 0 && !ends_a_row(job, run))
                lost += gpu_seconds;
        }
    if (lost > NOTABLE_SHARE * total)
        diag_warn(
            dump->diag,
            "%.0f%% of the log's GPU time is in runs that a node's failure ended, or in earlier "
            "runs of heterogeneous jobs; a simulation has only those jobs' last run, but "
            "importing sacct.txt alone keeps every run",
            100 * lost / total);
}

static int by_id(const void *left, const void *right)
{
    return strverscmp((*(const struct dump_job *const *)left)->id,
                      (*(const struct dump_job *const *)right)->id);
}

void dump_write_jobs(struct dump *dump, struct writer *writer)
{
    struct row_writer rows = {dump, writer, .used_share = median_used_share(dump)};
    struct dump_job **order = arena_array(&dump->arena, struct dump_job *, dump->job_count);
    if (!order)
        return;
    for (size_t j = 0; j < dump->job_count; j++)
        order[j] = &dump->jobs[j];
    qsort(order, dump->job_count, sizeof *order, by_id);
    write_cells(writer, HEADER, strlen(HEADER));
    write_end_row(writer);
    for (size_t j = 0; j < dump->job_count; j++) {
        struct dump_job *job = order[j];
        job->held = job->held || is_blocked(&rows, job);
        if (job->held && job->last->previous)
            job->last = job->last->previous; /* the runs that it has had stay in the log */
        if (job->held && job->last->end == TIME_NONE)
            dump_note(dump,
                      "are held, or have a dependency that cannot be simulated, and are left out");
        else
            write_rows_of(&rows, job);
    }
    warn_of_lost_runs(dump);
}
