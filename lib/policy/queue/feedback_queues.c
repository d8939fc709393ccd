#include "policy/queue/feedback_queues.h"

#include "base/parse.h"

#include <stdlib.h>

/* A job's place is a number. After each decision the running jobs of a queue stand before its
 * waiting ones, so the two count in separate ranges, and only jobs that change sides are
 * renumbered: one that starts goes behind the running, and one that is preempted before the
 * waiting. */
#define RUNNING_PLACES (INT64_MIN / 2)

static bool is_running_place(int64_t place)
{
    return place < RUNNING_PLACES / 2;
}

const struct option_spec feedback_options[] = {
    {"thresholds", OPTION_LIST, "3600", "GPU-seconds at which a job goes to the next queue",
     .words = "none"},
    {"order", OPTION_CHOICE, "queue",
     "inside a queue: running jobs first, or by first start, entry or submission",
     .words = "queue|start|entry|submit"},
    {"promote", OPTION_NUMBER, "0",
     .help = "return a job to queue 0 once it has waited this many times as long as it ran"},
    {"tick", OPTION_TIME, "0", .help = "demote, or with thresholds=none reorder, at its multiples"},
    {.type = OPTION_GROUP, .group = queue_move_options},
    {0},
};

static bool read_thresholds(struct feedback *feedback, const struct policy_setup *setup)
{
    const struct option_value *list = spec_value(setup->spec, "thresholds");
    if (list->word >= 0)
        return true;
    feedback->thresholds = arena_array(setup->arena, double, list->item_count);
    if (!feedback->thresholds)
        return fail_memory(setup->diag);
    usec last = 0;
    for (size_t i = 0; i < list->item_count; i++) {
        usec threshold;
        if (!parse_duration(list->items[i], &threshold) || threshold <= last)
            return fail_usage(setup->diag,
                              "%s: thresholds: expected rising GPU-seconds such as 3600/36000, or "
                              "none, got \"%s\"",
                              setup->spec->name, escaped(list->text).text);
        feedback->thresholds[feedback->threshold_count++] = (double)(last = threshold);
    }
    return true;
}

bool feedback_create(void *self, const struct policy_setup *setup)
{
    struct feedback *feedback = self;
    const struct spec *spec = setup->spec;
    feedback->order = (enum feedback_order)spec_value(spec, "order")->word;
    feedback->promote = spec_value(spec, "promote")->number;
    feedback->tick = spec_value(spec, "tick")->time;
    feedback->last_running = RUNNING_PLACES;
    feedback->arena = setup->arena;
    if (!read_thresholds(feedback, setup))
        return false;
    if (!feedback->threshold_count && feedback->promote > 0)
        return fail_usage(setup->diag, "%s: promote needs thresholds", spec->name);
    if (!feedback->threshold_count && feedback->tick && feedback->tick <= setup->overhead)
        return fail_usage(setup->diag,
                          "%s: with thresholds=none, tick must be longer than --overhead, or "
                          "jobs would take turns without doing any work",
                          spec->name);
    struct queue_rules rules = {.preempt = true,
                                .move = spec_flag(spec, "move"),
                                .steady_keys = feedback->threshold_count && !feedback->score};
    return queue_init(&feedback->queue, setup, rules);
}

void feedback_destroy(void *self)
{
    struct feedback *feedback = self;
    queue_free(&feedback->queue);
    mem_free(feedback->due);
}

static usec now_of(const struct feedback *feedback)
{
    return sched_now(feedback->queue.sched);
}

static usec time_run(const struct feedback *feedback, struct job *job)
{
    const struct feedback_job *state = job_state(job);
    return job_held(job, now_of(feedback)) - state->held_before;
}

double feedback_service(const struct feedback *feedback, struct job *job)
{
    return (double)time_run(feedback, job) * job->profile->gpus;
}

static void enter(struct feedback *feedback, struct job *job, int tier, int64_t place)
{
    struct queue_key key = {.tier = tier, .order = place};
    if (feedback->order == ORDER_START)
        key.order = job->first_start == TIME_NONE ? TIME_NEVER : job->first_start;
    else if (feedback->order == ORDER_SUBMIT)
        key.order = 0;
    if (feedback->score) {
        feedback->score(feedback, job, &key);
    } else if (!feedback->threshold_count) {
        key.value = feedback_service(feedback, job);
        key.drift = job->profile->gpus;
        key.order = feedback->order == ORDER_START ? key.order : 0;
    }
    queue_set(&feedback->queue, job, key);
}

void feedback_rescore(struct feedback *feedback, struct job *job)
{
    struct queue_key key = queue_key_of(job);
    enter(feedback, job, key.tier, key.order);
}

/* The first multiple of the tick at or after `time`. */
static usec on_tick(const struct feedback *feedback, usec time)
{
    if (!feedback->tick || time >= TIME_NEVER)
        return time;
    usec past = (time % feedback->tick + feedback->tick) % feedback->tick;
    return past ? time - past + feedback->tick : time;
}

/* How much longer the job must run to leave queue `tier`; at most 0 if it has done so. */
static usec run_to_leave(const struct feedback *feedback, struct job *job, int tier)
{
    if (tier >= feedback->threshold_count || job->profile->gpus <= 0)
        return TIME_NEVER;
    usec needed = usec_round(ceil(feedback->thresholds[tier] / job->profile->gpus));
    return needed < TIME_NEVER ? needed - time_run(feedback, job) : TIME_NEVER;
}

static usec promotion_time(const struct feedback *feedback, struct job *job, int tier)
{
    const struct feedback_job *state = job_state(job);
    if (feedback->promote <= 0 || job->running || !tier)
        return TIME_NEVER;
    usec ran = time_run(feedback, job);
    return state->age_from + ran + usec_round((double)ran * feedback->promote);
}

static void set_timer(struct feedback *feedback, struct job *job)
{
    int tier = queue_key_of(job).tier;
    usec now = now_of(feedback), left = run_to_leave(feedback, job, tier);
    usec time = promotion_time(feedback, job, tier);
    if (left < TIME_NEVER && (job->running || left <= 0))
        time = usec_min(time, on_tick(feedback, now + usec_max(left, 1)));
    sched_wake_at(feedback->queue.sched, job, usec_max(time, now + 1));
}

/* A job that comes back from an eviction goes to the queue that its service has earned. */
static void arrive(struct feedback *feedback, struct job *job)
{
    struct feedback_job *state = job_state(job);
    int tier = 0;
    state->held_before =
        job->index < feedback->promoted_capacity ? feedback->held_at_promotion[job->index] : 0;
    usec ran = job->held - state->held_before;
    state->age_from = ran ? now_of(feedback) - ran : TIME_NONE;
    while (ran && run_to_leave(feedback, job, tier) <= 0)
        tier++;
    enter(feedback, job, tier, ++feedback->last_waiting);
    if (tier)
        queue_mark(&feedback->queue, job);
}

static void forget(struct feedback *feedback, struct job *job)
{
    queue_forget(&feedback->queue, job);
    if (!((struct feedback_job *)job_state(job))->due)
        return;
    struct job **at = feedback->due;
    while (*at != job)
        at++;
    *at = feedback->due[--feedback->due_count];
}

static bool remember_promotion(struct feedback *feedback, struct job *job)
{
    usec held = ((const struct feedback_job *)job_state(job))->held_before;
    if (!held)
        return true;
    if (!arena_reserve(feedback->arena, feedback->held_at_promotion, feedback->promoted_capacity,
                       (size_t)job->index + 1))
        return fail_memory(feedback->queue.diag);
    feedback->held_at_promotion[job->index] = held;
    return true;
}

bool feedback_notify(void *self, struct event event)
{
    struct feedback *feedback = self;
    if (event.type == EVENT_ARRIVAL) {
        arrive(feedback, event.job);
    } else if (event.type != EVENT_TIMER) {
        forget(feedback, event.job);
        return event.type != EVENT_EVICTION || remember_promotion(feedback, event.job);
    } else if (event.job) {
        if (!array_reserve(feedback->due, feedback->due_capacity, feedback->due_count + 1))
            return fail_memory(feedback->queue.diag);
        feedback->due[feedback->due_count++] = event.job;
        ((struct feedback_job *)job_state(event.job))->due = true;
    }
    return true;
}

static void change_queue(struct feedback *feedback, struct job *job)
{
    struct feedback_job *state = job_state(job);
    int tier = queue_key_of(job).tier;
    state->due = false;
    if (promotion_time(feedback, job, tier) <= now_of(feedback)) {
        tier = 0;
        state->held_before = job->held;
        state->age_from = TIME_NONE;
    }
    while (run_to_leave(feedback, job, tier) <= 0)
        tier++;
    enter(feedback, job, tier, ++feedback->last_waiting);
    queue_mark(&feedback->queue, job);
}

/* Sorts jobs that are out of the order by their queues and places, whatever their scores were. */
static void sort_by_place(struct job **jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        queue_entry_of(jobs[i])->victim.pending.key.value = 0;
    queue_sort(jobs, count);
}

void feedback_change_queues(struct feedback *feedback)
{
    for (size_t i = 0; i < feedback->due_count; i++)
        queue_remove(&feedback->queue, feedback->due[i]);
    sort_by_place(feedback->due, feedback->due_count);
    for (size_t i = 0; i < feedback->due_count; i++)
        change_queue(feedback, feedback->due[i]);
    feedback->due_count = 0;
}

bool feedback_decide(void *self)
{
    feedback_change_queues(self);
    return queue_schedule_pass(self);
}

bool feedback_applied(void *self)
{
    struct feedback *feedback = self;
    struct queue *queue = &feedback->queue;
    size_t count = queue_take_changed(queue);
    sort_by_place(queue->changed, count);
    int64_t front = feedback->first_waiting -= (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        struct job *job = queue->changed[i];
        struct feedback_job *state = job_state(job);
        int64_t place = queue_key_of(job).order;
        if (feedback->order != ORDER_ENTRY && job->running != is_running_place(place))
            place = job->running ? ++feedback->last_running : front++;
        if (job->running && state->age_from == TIME_NONE)
            state->age_from = now_of(feedback);
        enter(feedback, job, queue_key_of(job).tier, place);
        set_timer(feedback, job);
    }
    if (feedback->tick && !feedback->threshold_count) {
        bool could_change = queue->pending.count && sched_next_running(queue->sched, NULL);
        usec next = could_change ? on_tick(feedback, now_of(feedback) + 1) : TIME_NEVER;
        sched_wake_at(queue->sched, NULL, next);
    }
    return true;
}
