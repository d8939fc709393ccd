/* round-robin: jobs stand in one queue, and take GPUs in its order. A job joins its tail when it
 * arrives, and again each time that it has worked for a quantum. A restart's overhead is not part
 * of the quantum, so every turn makes progress; and a large job keeps its place while it waits, so
 * it cannot starve. */
#include "policy/common/queue.h"

struct round_robin {
    struct queue queue;
    usec quantum;
    int64_t tail, old_tail; /* the last place, now and after the last decision */
};

static bool create(void *self, const struct policy_setup *setup)
{
    struct round_robin *robin = self;
    const struct option_value *quantum = spec_value(setup->spec, "quantum");
    robin->quantum = quantum->given ? quantum->time : setup->round;
    if (robin->quantum <= 0)
        return fail_usage(setup->diag, "round-robin: quantum: expected a time above 0");
    struct queue_rules rules = {.preempt = true, .move = spec_flag(setup->spec, "move")};
    return queue_init(&robin->queue, setup, rules);
}

static void join_tail(struct round_robin *robin, struct job *job)
{
    queue_set(&robin->queue, job, (struct queue_key){.order = ++robin->tail});
}

static bool notify(void *self, struct event event)
{
    struct round_robin *robin = self;
    if (event.type == EVENT_ARRIVAL)
        join_tail(robin, event.job);
    else if (event.type == EVENT_TIMER)
        queue_mark(&robin->queue, event.job);
    else
        queue_forget(&robin->queue, event.job);
    return true;
}

/* Jobs whose turns end together keep their order. */
static bool decide(void *self)
{
    struct round_robin *robin = self;
    struct queue *queue = &robin->queue;
    queue_sort(queue->changed, queue->changed_count);
    for (size_t i = 0; i < queue->changed_count; i++)
        join_tail(robin, queue->changed[i]);
    return queue_schedule_pass(queue);
}

static bool applied(void *self)
{
    struct round_robin *robin = self;
    struct queue *queue = &robin->queue;
    usec now = sched_now(queue->sched);
    size_t count = queue_take_changed(queue);
    for (size_t i = 0; i < count; i++) {
        struct job *job = queue->changed[i];
        struct queue_key key = queue_key_of(job);
        queue_set(queue, job, key);
        usec from = job->progress_from < TIME_NEVER ? job->progress_from : now;
        if (!job->running)
            sched_wake_at(queue->sched, job, TIME_NEVER);
        else if (job->started == now || key.order > robin->old_tail)
            sched_wake_at(queue->sched, job, usec_max(from, now) + robin->quantum);
    }
    robin->old_tail = robin->tail;
    return true;
}

static const struct option_spec options[] = {
    {"quantum", OPTION_TIME, .help = "the length of a turn (default: --round)"},
    {.type = OPTION_GROUP, .group = queue_move_options},
    {0},
};

const struct policy round_robin_policy = {
    .name = "round-robin",
    .shape = "queue",
    .summary = "jobs take turns",
    .options = options,
    .state_bytes = sizeof(struct round_robin),
    .job_bytes = sizeof(struct queue_entry),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .destroy = queue_policy_destroy,
};
