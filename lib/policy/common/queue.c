/* Keeps the jobs of a preempting queue in order. schedule_pass.c decides with them. */
#include "policy/common/queue.h"

#include "base/sort.h"

#include <string.h>

const struct option_spec queue_move_options[] = {
    {"move", OPTION_FLAG, "yes", .help = "move a running job when a faster type has room"},
    {0},
};

bool queue_init(struct queue *queue, const struct policy_setup *setup, struct queue_rules rules)
{
    *queue = (struct queue){rules, setup->sched, setup->diag, .cluster = setup->workload->cluster};
    return pending_init(&queue->pending, setup, (struct pending_rules){.files_late = true}) &&
           victims_init(&queue->victims, setup);
}

void queue_free(struct queue *queue)
{
    pending_free(&queue->pending);
    victims_free(&queue->victims);
    mem_free(queue->changed);
    mem_free(queue->in_the_way);
}

void queue_policy_destroy(void *self)
{
    queue_free(self);
}

void queue_remove(struct queue *queue, struct job *job)
{
    struct victim_entry *victim = &queue_entry_of(job)->victim;
    pending_remove(&queue->pending, &victim->pending);
    if (!victim->group)
        return;
    victims_remove(&queue->victims, victim);
    pending_note_gain(&queue->pending, job->type);
}

void queue_forget(struct queue *queue, struct job *job)
{
    queue_remove(queue, job);
    if (!queue_entry_of(job)->changed)
        return;
    struct job **end = queue->changed + --queue->changed_count, **at = end;
    while (*at != job)
        at--;
    memmove(at, at + 1, (size_t)(end - at) * sizeof *at);
    queue_entry_of(job)->changed = false;
}

void queue_set(struct queue *queue, struct job *job, struct queue_key key)
{
    struct victim_entry *victim = &queue_entry_of(job)->victim;
    bool running = sched_staged(job);
    queue_remove(queue, job);
    key.drift = running ? key.drift : 0;
    queue_give_key(job, key, sched_now(queue->sched));
    type_set types = key.types;
    if (running) {
        queue->pending.failed |= !victims_add(&queue->victims, victim);
        type_set faster = queue->rules.move ? faster_types(job) : 0;
        types = types ? types & faster : faster;
    }
    if (running && !types)
        return;
    uint32_t variant = running ? 1 + sched_mover_class(queue->sched, job) : 0;
    pending_add_keyed(&queue->pending, &victim->pending,
                      &(struct pending_path){.variant = variant, .types = types, .moves = running});
}

void queue_follow_speeds(struct queue *queue, void (*enter)(void *context, struct job *job),
                         void *context)
{
    if (queue->speed_changes == sched_speed_changes(queue->sched))
        return;
    queue->speed_changes = sched_speed_changes(queue->sched);
    for (struct job *job = NULL; (job = sched_next_running(queue->sched, job));) {
        const struct pending_entry *entry = &queue_entry_of(job)->victim.pending;
        if (sched_staged(job) && pending_drifts(entry) && job->progress_from >= entry->keyed_at)
            enter(context, job);
    }
}

void queue_mark(struct queue *queue, struct job *job)
{
    if (queue_entry_of(job)->changed)
        return;
    if (!array_reserve(queue->changed, queue->changed_capacity, queue->changed_count + 1)) {
        queue->pending.failed = true;
        return;
    }
    queue_entry_of(job)->changed = true;
    queue->changed[queue->changed_count++] = job;
}

size_t queue_take_changed(struct queue *queue)
{
    size_t count = queue->changed_count;
    for (size_t i = 0; i < count; i++) {
        struct queue_entry *entry = queue_entry_of(queue->changed[i]);
        struct pending_entry *pending = &entry->victim.pending;
        queue_remove(queue, queue->changed[i]);
        pending->key.value = pending_value_at(pending, sched_now(queue->sched));
        pending->key.drift = 0;
        entry->changed = false;
    }
    queue->changed_count = 0;
    return count;
}

static int by_key(const void *left, const void *right)
{
    const struct pending_entry *a = &queue_entry_of(*(struct job *const *)left)->victim.pending;
    const struct pending_entry *b = &queue_entry_of(*(struct job *const *)right)->victim.pending;
    return pending_key_before(a, b, usec_max(a->keyed_at, b->keyed_at)) ? -1 : 1;
}

void queue_sort(struct job **jobs, size_t count)
{
    sort_few(jobs, count, sizeof *jobs, by_key);
}
