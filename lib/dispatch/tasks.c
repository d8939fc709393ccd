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
    struct ledger_rate row; /* for its reports; it has no model while the GPUs are shared */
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
        tasks->leavers[task->placement.gpus[i]] += is_leaving(phase) - is_leaving(task->phase);
    task->phase = phase;
}

static void order_parts(struct tasks *tasks, struct task *task, enum phase phase)
{
    static const uint32_t orders[] = {
        [RUNNING] = ORDER_RESUME, [ENDING] = ORDER_END, [PAUSING] = ORDER_PAUSE};
    set_phase(tasks, task, phase);
    for (uint32_t part = 0; part < task->part_count; part++)
        if (task->parts[part] != PART_GONE) {
            task->parts[part] = PART_AWAKE;
            crew_order(tasks->crew, tasks->machines->ranks[task->nodes[part]],
                       (struct message){orders[phase], task->job, part, 0, 0}, NULL);
        }
}

static bool record_spell(struct task *task, const struct launch *launch, usec now)
{
    const struct entry *entry = &launch->ledger->entries[task->job];
    const struct workload *workload = sched_workload(launch->sched);
    const struct job *job = launch->running;
    const char *model = entry_cell(launch->ledger, entry, "model");
    task->share = sched_gpu_share(job);
    task->row.rate.model = NULL;
    if (job->type != NO_TYPE && task->share == 1 && !job->partner)
        task->row = (struct ledger_rate){
            {*model ? model : entry->id, workload->cluster->types[job->type].name,
             job->profile->gpus, workload->jobs->requests[job->profile->id].batch_size,
             sched_is_spread(job), 0},
            *model != '\0'};
    return launch_record(launch, now);
}

static struct task *new_task(struct tasks *tasks, const struct launch *launch)
{
    const struct placement *placement = sched_placement(launch->running);
    size_t room = (size_t)placement->count + 1;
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
    if (!task || !record_spell(task, launch, now))
        return fail_memory(tasks->ledger->diag);
    for (uint32_t part = 0; part < task->part_count; part++) {
        tasks->texts.length = 0;
        launch_texts(launch, task->nodes, task->part_count, part, &tasks->texts);
        if (tasks->texts.failed)
            return fail_memory(tasks->ledger->diag);
        task->parts[part] = PART_AWAKE;
        crew_order(tasks->crew, tasks->machines->ranks[task->nodes[part]],
                   (struct message){ORDER_START, task->job, part, (uint32_t)tasks->texts.length, 0},
                   tasks->texts.at);
    }
    return true;
}

static bool is_vacated(const struct tasks *tasks, const struct placement *placement)
{
    for (int32_t i = 0; i < placement->count; i++)
        if (tasks->leavers[placement->gpus[i]])
            return false;
    return true;
}

static bool bring_on(struct tasks *tasks, const struct launch *launch, usec now)
{
    struct task *task = tasks->by_job[launch->job];
    if (task && task->phase == RUNNING)
        return task->share == sched_gpu_share(launch->running) || record_spell(task, launch, now);
    if ((task && task->phase != PAUSED) || !is_vacated(tasks, sched_placement(launch->running)))
        return true;
    if (!task)
        return start(tasks, launch, now);
    order_parts(tasks, task, RUNNING);
    return record_spell(task, launch, now);
}

static void send_off(struct tasks *tasks, struct task *task, const struct job *wanted)
{
    bool moved = wanted && !same_placement(sched_placement(wanted), &task->placement);
    bool must_end = moved || tasks->ledger->entries[task->job].ended || (!wanted && !tasks->pause);
    if (must_end && task->phase != ENDING)
        order_parts(tasks, task, ENDING);
    else if (!wanted && task->phase == RUNNING)
        order_parts(tasks, task, PAUSING);
}

bool tasks_follow(struct tasks *tasks, const struct stage *stage, usec now)
{
    if (!tasks->leavers)
        tasks->leavers = calloc((size_t)tasks->cluster->gpus + 1, sizeof *tasks->leavers);
    if (!tasks->leavers || !array_reserve(tasks->by_job, tasks->job_capacity, stage->seat_count))
        return fail_memory(tasks->ledger->diag);
    while (tasks->job_count < stage->seat_count)
        tasks->by_job[tasks->job_count++] = NULL;
    for (size_t i = 0; i < tasks->count; i++)
        send_off(tasks, tasks->all[i], stage_running(stage, tasks->all[i]->job));
    struct launch launch = {tasks->ledger, tasks->folder, tasks->machines, stage->sched, NULL, 0};
    while (stage->sched && (launch.running = sched_next_running(stage->sched, launch.running))) {
        launch.job = stage->binding.ledger_jobs[launch.running->index];
        if (!bring_on(tasks, &launch, now))
            return false;
    }
    return true;
}

static bool record_failure(struct tasks *tasks, const struct task *task, usec now)
{
    const struct entry *entry = &tasks->ledger->entries[task->job];
    if (entry->outcome.failures < tasks->retries)
        return ledger_retry(tasks->ledger, now, task->job, task->failure);
    if (++tasks->failures <= FAILURES_SHOWN)
        diag_warn(tasks->ledger->diag, "job \"%s\" failed with %s; see %s%s",
                  escaped(entry->id).text, status_words(task->failure).text,
                  job_log_path(tasks->folder, job_file_name(entry->id, task->job).text, 0).text,
                  tasks->failures == FAILURES_SHOWN ? " (further failures are not shown)" : "");
    return ledger_end(tasks->ledger, now, task->job, STATUS_FAILED, task->failure);
}

static bool conclude(struct tasks *tasks, struct task *task, usec now)
{
    struct ledger *ledger = tasks->ledger;
    bool recorded = ledger->entries[task->job].ended ||
                    (task->failure     ? record_failure(tasks, task, now)
                     : task->cut_short ? ledger_stop(ledger, now, task->job)
                                       : ledger_end(ledger, now, task->job, STATUS_DONE, 0));
    set_phase(tasks, task, PAUSED);
    tasks->by_job[task->job] = NULL;
    (tasks->all[task->position] = tasks->all[--tasks->count])->position = task->position;
    free(task);
    return recorded;
}

/* A part that fails while its gang is being ended has most likely lost its peers. */
static void lose_part(struct tasks *tasks, struct task *task, struct message news)
{
    task->parts[news.part] = PART_GONE;
    if (news.kind == NEWS_EXITED && news.number == 0)
        return;
    task->cut_short = true;
    if (task->phase == ENDING)
        return;
    task->failure = news.kind == NEWS_EXITED ? (int)news.number : 0;
    order_parts(tasks, task, ENDING);
}

bool tasks_hear(struct tasks *tasks, struct message news, usec now)
{
    struct task *task = tasks->by_job[news.job];
    if (news.kind == NEWS_RATE) {
        task->row.rate.steps_per_sec = news.number;
        return !task->row.rate.model || ledger_rate(tasks->ledger, now, task->row);
    }
    if (news.kind != NEWS_PAUSED)
        lose_part(tasks, task, news);
    else if (task->phase == PAUSING)
        task->parts[news.part] = PART_PAUSED;
    if (!count_parts(task, PART_PAUSED))
        return conclude(tasks, task, now);
    if (task->phase != PAUSING || count_parts(task, PART_AWAKE))
        return true;
    set_phase(tasks, task, PAUSED);
    return tasks->ledger->entries[task->job].ended || ledger_stop(tasks->ledger, now, task->job);
}

void tasks_free(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        free(tasks->all[i]);
    free(tasks->all);
    free(tasks->by_job);
    free(tasks->leavers);
    free(tasks->texts.at);
}
