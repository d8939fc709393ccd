#include "dispatch/tasks.h"

#include "policy/actions.h"
#include "proc/child.h"

#include <stdlib.h>

enum { FAILURES_SHOWN = 10 };

enum phase { RUNNING, ENDING, PAUSING, PAUSED };

struct task {
    uint32_t job;
    size_t position; /* in tasks.all */
    enum phase phase;
    struct placement placement;
    double share;
    struct reported_rate row; /* for its reports; it has no model while the GPUs are shared */
    uint32_t *nodes, part_count;
    enum part_state { PART_GONE, PART_PAUSED, PART_AWAKE } * parts;
    int failure;    /* the first status other than 0 */
    bool cut_short; /* some part did not run to its end */
};

static uint32_t count_parts(const struct task *task, enum part_state least)
{
    uint32_t count = 0;
    for (uint32_t part = 0; part < task->part_count; part++)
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
    for (uint32_t part = 0; part < task->part_count; part++)
        if (task->parts[part] != PART_GONE) {
            task->parts[part] = PART_AWAKE;
            agent_links_queue(tasks->links, tasks->machines->ranks[task->nodes[part]],
                              (struct message){requests[phase], task->job, part, 0, 0}, NULL);
        }
}

static bool record_interval(struct task *task, const struct launch *launch, usec now)
{
    const struct job_record *record = &launch->store->jobs[task->job];
    const struct workload *workload = sched_workload(launch->sched);
    const struct job *job = launch->running;
    const char *model = job_record_cell(launch->store, record, "model");
    task->share = sched_gpu_share(job);
    task->row.rate.model = NULL;
    if (job->type != NO_TYPE && task->share == 1 && !job->partner)
        task->row = (struct reported_rate){
            {*model ? model : record->id, workload->cluster->types[job->type].name,
             job->profile->gpus, workload->jobs->requests[job->profile->id].batch_size,
             sched_is_spread(job), 0},
            *model != '\0'};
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
    *task = (struct task){launch->job, tasks->count, RUNNING, .placement = *placement};
    task->placement.gpus = (uint32_t *)(task + 1);
    task->nodes = task->placement.gpus + room;
    task->parts = (enum part_state *)(task->nodes + room);
    memcpy(task->placement.gpus, placement->gpus, (room - 1) * sizeof(uint32_t));
    task->part_count = launch_nodes(launch, task->nodes);
    return tasks->all[tasks->count++] = tasks->by_job[task->job] = task;
}

static bool start(struct tasks *tasks, const struct launch *launch, usec now)
{
    struct task *task = new_task(tasks, launch);
    if (!task || !record_interval(task, launch, now))
        return fail_memory(tasks->store->diag);
    for (uint32_t part = 0; part < task->part_count; part++) {
        tasks->texts.length = 0;
        launch_texts(launch, task->nodes, task->part_count, part, &tasks->texts);
        if (tasks->texts.failed)
            return fail_memory(tasks->store->diag);
        task->parts[part] = PART_AWAKE;
        agent_links_queue(
            tasks->links, tasks->machines->ranks[task->nodes[part]],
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

static void stop_if_unwanted(struct tasks *tasks, struct task *task, const struct job *wanted)
{
    bool moved = wanted && !same_placement(sched_placement(wanted), &task->placement);
    bool must_end = moved || tasks->store->jobs[task->job].ended || (!wanted && !tasks->pause);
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
    if (++tasks->failures <= FAILURES_SHOWN)
        diag_warn(tasks->store->diag, "job \"%s\" failed with %s; see %s%s",
                  escaped(record->id).text, status_words(task->failure).text,
                  job_log_path(tasks->dir, job_file_name(record->id, task->job).text, 0).text,
                  tasks->failures == FAILURES_SHOWN ? " (further failures are not shown)" : "");
    return job_store_end(tasks->store, now, task->job, STATUS_FAILED, task->failure);
}

static bool conclude(struct tasks *tasks, struct task *task, usec now)
{
    struct job_store *store = tasks->store;
    bool recorded = store->jobs[task->job].ended ||
                    (task->failure     ? record_failure(tasks, task, now)
                     : task->cut_short ? job_store_stop(store, now, task->job)
                                       : job_store_end(store, now, task->job, STATUS_DONE, 0));
    set_phase(tasks, task, PAUSED);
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

void tasks_free(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        free(tasks->all[i]);
    free(tasks->all);
    free(tasks->by_job);
    free(tasks->stopping_counts);
    free(tasks->texts.at);
}
