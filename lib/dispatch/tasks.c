#include "dispatch/tasks.h"

#include "base/parse.h"
#include "policy/actions.h"
#include "proc/child.h"

#include <stdio.h>
#include <stdlib.h>

enum { FAILURES_SHOWN = 10, NOT_STARTED = 127 };

enum phase { RUNNING, ENDING, PAUSING, PAUSED };

struct task {
    uint32_t job;
    size_t position; /* in tasks.all */
    enum phase phase;
    struct placement placement;
    double share;
    struct reported_rate row; /* for its reports; it has no model if they are not to be kept */
    struct gang gang;
    usec timeout;     /* when its present run reaches its time limit, or TIME_NEVER */
    int32_t requeues; /* the record's count at its start */
    enum part_state { PART_GONE, PART_PAUSED, PART_AWAKE } * parts;
    int failure;    /* the first status other than 0 */
    bool cut_short; /* some part did not run to its end */
};

static uint32_t count_parts(const struct task *task, enum part_state least)
{
    uint32_t count = 0;
    for (uint32_t part = 0; part < task->gang.count; part++)
        count += task->parts[part] >= least;
    return count;
}

static bool is_leaving(enum phase phase)
{
    return phase == ENDING || phase == PAUSING;
}

static void set_phase(struct tasks *tasks, struct task *task, enum phase phase)
{
    for (int32_t i = 0; i < task->placement.count; i++)
        tasks->stopping_counts[task->placement.gpus[i]] +=
            is_leaving(phase) - is_leaving(task->phase);
    task->phase = phase;
}

static void request_phase(struct tasks *tasks, struct task *task, enum phase phase)
{
    static const uint32_t requests[] = {
        [RUNNING] = REQUEST_RESUME, [ENDING] = REQUEST_END, [PAUSING] = REQUEST_PAUSE};
    set_phase(tasks, task, phase);
    for (uint32_t part = 0; part < task->gang.count; part++)
        if (task->parts[part] != PART_GONE) {
            task->parts[part] = PART_AWAKE;
            agent_links_queue(tasks->links, tasks->machines->ranks[task->gang.nodes[part]],
                              (struct message){requests[phase], task->job, part, 0, 0}, NULL);
        }
}

static bool spans_types(const struct launch *launch)
{
    const struct placement *placement = sched_placement(launch->running);
    for (int32_t i = 0; i < placement->count; i++)
        if (sched_group_of(launch->sched, placement->gpus[i])->type != launch->running->type)
            return true;
    return false;
}

/* How long a job that is not running may run, by the limits table, the policy and its own limit. */
static usec time_allowed(const struct launch *launch)
{
    const struct job_record *record = &launch->store->jobs[launch->job];
    usec own, used = record->outcome.held - record->held_before_try;
    usec allowed = sched_wall_time(launch->running, used);
    if (launch->running->run_limit)
        allowed = usec_min(allowed, launch->running->run_limit);
    if (parse_duration(job_record_cell(launch->store, record, "time_limit"), &own) && own > 0)
        allowed = usec_min(allowed, own - used);
    return allowed;
}

/* Only the rate of a job that has GPUs of one type to itself is kept. */
static bool record_interval(struct task *task, const struct launch *launch, usec now)
{
    const struct job_record *record = &launch->store->jobs[task->job];
    const struct workload *workload = sched_workload(launch->sched);
    const struct job *job = launch->running;
    const char *model = job_record_cell(launch->store, record, "model");
    task->share = sched_gpu_share(job);
    task->row.rate.model = NULL;
    if (job->type != NO_TYPE && task->share == 1 && !job->partner && !spans_types(launch))
        task->row = (struct reported_rate){
            {*model ? model : record->id, workload->cluster->types[job->type].name,
             job->profile->gpus, workload->jobs->requests[job->profile->id].batch_size,
             sched_is_spread(job), 0},
            *model != '\0'};
    if (!record->interval)
        task->timeout = usec_min(now + time_allowed(launch), TIME_NEVER);
    return launch_record(launch, now);
}

static struct task *new_task(struct tasks *tasks, const struct launch *launch)
{
    const struct placement *placement = sched_placement(launch->running);
    size_t room = (size_t)placement_entries(placement) + 1;
    if (!array_reserve(tasks->all, tasks->capacity, tasks->count + 1))
        return NULL;
    struct task *task =
        calloc(1, sizeof *task + room * (2 * sizeof(uint32_t) + sizeof *task->parts));
    if (!task)
        return NULL;
    *task = (struct task){launch->job, tasks->count, RUNNING, .placement = *placement,
                          .requeues = tasks->store->jobs[launch->job].requeues};
    task->placement.gpus = (uint32_t *)(task + 1);
    task->gang.nodes = task->placement.gpus + room;
    task->parts = (enum part_state *)(task->gang.nodes + room);
    for (size_t i = 0; i + 1 < room; i++)
        task->placement.gpus[i] = placement->gpus[i];
    launch_find_nodes(launch, &task->gang);
    task->gang.port = port_pool_take(&tasks->ports);
    return tasks->all[tasks->count++] = tasks->by_job[task->job] = task;
}

static void warn_of_failure(struct tasks *tasks, uint32_t job, const char *what, const char *detail)
{
    if (++tasks->failures <= FAILURES_SHOWN)
        diag_warn(tasks->store->diag, "job \"%s\" %s%s%s", escaped(tasks->store->jobs[job].id).text,
                  what, detail,
                  tasks->failures == FAILURES_SHOWN ? " (further failures are not shown)" : "");
}

static bool record_timeout(struct tasks *tasks, uint32_t job, usec now)
{
    warn_of_failure(tasks, job, "has reached its time limit", "");
    return job_store_end(tasks->store, now, job, STATUS_TIMEOUT, -1);
}

static bool start(struct tasks *tasks, const struct launch *launch, usec now)
{
    struct diag diag = {0};
    tasks->texts.length = 0;
    if (!launch_shared_texts(launch, &tasks->texts, &diag)) {
        warn_of_failure(tasks, launch->job, "has lost its environment: ", diag.error);
        return job_store_end(tasks->store, now, launch->job, STATUS_FAILED, NOT_STARTED);
    }
    size_t shared_length = tasks->texts.length;
    struct task *task = new_task(tasks, launch);
    if (!task || !record_interval(task, launch, now))
        return fail_memory(tasks->store->diag);
    for (uint32_t part = 0; part < task->gang.count; part++) {
        tasks->texts.length = shared_length;
        launch_variables(launch, &task->gang, part, &tasks->texts);
        if (tasks->texts.failed)
            return fail_memory(tasks->store->diag);
        task->parts[part] = PART_AWAKE;
        agent_links_queue(
            tasks->links, tasks->machines->ranks[task->gang.nodes[part]],
            (struct message){REQUEST_START, task->job, part, (uint32_t)tasks->texts.length, 0},
            tasks->texts.at);
    }
    return true;
}

static bool is_vacated(const struct tasks *tasks, const struct placement *placement)
{
    for (int32_t i = 0; i < placement->count; i++)
        if (tasks->stopping_counts[placement->gpus[i]])
            return false;
    return true;
}

static bool start_if_wanted(struct tasks *tasks, const struct launch *launch, usec now)
{
    struct task *task = tasks->by_job[launch->job];
    if (task && task->phase == RUNNING)
        return task->share == sched_gpu_share(launch->running) ||
               record_interval(task, launch, now);
    if ((task && task->phase != PAUSED) || !is_vacated(tasks, sched_placement(launch->running)))
        return true;
    if (time_allowed(launch) <= 0)
        return record_timeout(tasks, launch->job, now);
    if (!task)
        return start(tasks, launch, now);
    request_phase(tasks, task, RUNNING);
    return record_interval(task, launch, now);
}

static bool same_placement(const struct placement *a, const struct placement *b)
{
    size_t bytes = (size_t)placement_entries(a) * sizeof *a->gpus;
    return a->count == b->count && a->node_count == b->node_count &&
           (bytes ? !memcmp(a->gpus, b->gpus, bytes) : a->node == b->node);
}

static bool is_requeued(const struct tasks *tasks, const struct task *task)
{
    return task->requeues != tasks->store->jobs[task->job].requeues;
}

static void stop_if_unwanted(struct tasks *tasks, struct task *task, const struct job *wanted)
{
    bool moved = wanted && !same_placement(sched_placement(wanted), &task->placement);
    bool must_end = moved || tasks->store->jobs[task->job].ended || is_requeued(tasks, task) ||
                    (!wanted && !tasks->pause);
    if (must_end && task->phase != ENDING)
        request_phase(tasks, task, ENDING);
    else if (!wanted && task->phase == RUNNING)
        request_phase(tasks, task, PAUSING);
}

bool tasks_follow(struct tasks *tasks, const struct live_sched *live, usec now)
{
    if (!tasks->stopping_counts)
        tasks->stopping_counts =
            calloc((size_t)tasks->cluster->gpus + 1, sizeof *tasks->stopping_counts);
    if (!tasks->stopping_counts ||
        !array_reserve(tasks->by_job, tasks->job_capacity, live->job_count))
        return fail_memory(tasks->store->diag);
    while (tasks->job_count < live->job_count)
        tasks->by_job[tasks->job_count++] = NULL;
    for (size_t i = 0; i < tasks->count; i++)
        stop_if_unwanted(tasks, tasks->all[i], live_sched_running(live, tasks->all[i]->job));
    struct launch launch = {tasks->store, tasks->dir, tasks->machines, live->sched, NULL, 0};
    while (live->sched && (launch.running = sched_next_running(live->sched, launch.running))) {
        launch.job = live->store_jobs[launch.running->index];
        if (!start_if_wanted(tasks, &launch, now))
            return false;
    }
    return true;
}

static bool record_failure(struct tasks *tasks, const struct task *task, usec now)
{
    const struct job_record *record = &tasks->store->jobs[task->job];
    if (record->outcome.failures < tasks->retries)
        return job_store_retry(tasks->store, now, task->job, task->failure);
    char what[160];
    snprintf(what, sizeof what, "failed with %s; see ", status_words(task->failure).text);
    warn_of_failure(tasks, task->job, what,
                    job_log_path(tasks->dir, job_file_name(record->id, task->job).text, 0).text);
    return job_store_end(tasks->store, now, task->job, STATUS_FAILED, task->failure);
}

static bool conclude(struct tasks *tasks, struct task *task, usec now)
{
    struct job_store *store = tasks->store;
    if (is_requeued(tasks, task)) {
        task->failure = 0;
        task->cut_short = true;
    }
    bool recorded = store->jobs[task->job].ended ||
                    (task->failure     ? record_failure(tasks, task, now)
                     : task->cut_short ? job_store_stop(store, now, task->job)
                                       : job_store_end(store, now, task->job, STATUS_DONE, 0));
    set_phase(tasks, task, PAUSED);
    port_pool_return(&tasks->ports, task->gang.port);
    tasks->by_job[task->job] = NULL;
    (tasks->all[task->position] = tasks->all[--tasks->count])->position = task->position;
    free(task);
    return recorded;
}

/* A part that fails while its gang is being ended has most likely lost its peers. */
static void lose_part(struct tasks *tasks, struct task *task, struct message reply)
{
    task->parts[reply.part] = PART_GONE;
    if (reply.kind == REPLY_EXITED && reply.number == 0)
        return;
    task->cut_short = true;
    if (task->phase == ENDING)
        return;
    task->failure = reply.kind == REPLY_EXITED ? (int)reply.number : 0;
    request_phase(tasks, task, ENDING);
}

bool tasks_handle_reply(struct tasks *tasks, struct message reply, usec now)
{
    struct task *task = tasks->by_job[reply.job];
    if (reply.kind == REPLY_RATE) {
        task->row.rate.steps_per_sec = reply.number;
        return !task->row.rate.model || job_store_rate(tasks->store, now, task->row);
    }
    if (reply.kind != REPLY_PAUSED)
        lose_part(tasks, task, reply);
    else if (task->phase == PAUSING)
        task->parts[reply.part] = PART_PAUSED;
    if (!count_parts(task, PART_PAUSED))
        return conclude(tasks, task, now);
    if (task->phase != PAUSING || count_parts(task, PART_AWAKE))
        return true;
    set_phase(tasks, task, PAUSED);
    return tasks->store->jobs[task->job].ended || job_store_stop(tasks->store, now, task->job);
}

static usec timeout_of(const struct tasks *tasks, const struct task *task)
{
    bool goes_on =
        task->phase == RUNNING && !tasks->store->jobs[task->job].ended && !is_requeued(tasks, task);
    return goes_on ? task->timeout : TIME_NEVER;
}

usec tasks_next_timeout(const struct tasks *tasks)
{
    usec first = TIME_NEVER;
    for (size_t i = 0; i < tasks->count; i++)
        first = usec_min(first, timeout_of(tasks, tasks->all[i]));
    return first;
}

bool tasks_time_out(struct tasks *tasks, usec now)
{
    for (size_t i = 0; i < tasks->count; i++)
        if (timeout_of(tasks, tasks->all[i]) <= now &&
            !record_timeout(tasks, tasks->all[i]->job, now))
            return false;
    return true;
}

void tasks_free(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        free(tasks->all[i]);
    free(tasks->all);
    free(tasks->by_job);
    free(tasks->stopping_counts);
    free(tasks->texts.at);
}
