/* backfill: EASY. Jobs go in the order of submission. The first that does not fit gets a
 * reservation, and a later one starts if it ends by then, or uses only GPUs that are spare then.
 * depth=N reserves for N jobs, and depth=all is conservative backfilling. Reservations are made
 * afresh at each event, as Slurm does, and a job that outruns its estimate is not killed.
 *
 * The queue is never scanned. Jobs of one profile stand in a tree that finds the first one short
 * enough, and reservations are made only as far as the next job that could start. */
#include "policy/queue/backfill_pass.h"

#include <stdlib.h>

/* Waiting jobs that fit alike and run alike. */
struct line {
    struct tree_node *jobs;
    struct link active;
    /* In a decision: */
    struct line *next_hopeful;
    bool may_use_spare;
};

struct waiting {
    struct backfill_job backfill;
    struct tree_node in_line, in_partition;
    struct line *line;
};

struct partition_queue {
    struct tree_node *jobs;
    const struct tree_node *last_reserved;
    uint64_t pass; /* in which that holds */
};

struct backfill {
    struct backfill_pass pass;
    struct arena *arena;
    size_t depth;
    bool conservative; /* no job may pass one that is beyond the depth */
    struct partition_queue *partitions;
    struct intern_table line_ids;
    struct line **lines;
    size_t line_capacity;
    struct link active_lines;
    struct line *hopeful;
};

static bool create(void *self, const struct policy_setup *setup)
{
    struct backfill *backfill = self;
    const struct option_value *depth = spec_value(setup->spec, "depth");
    const struct option_value *scan = spec_value(setup->spec, "scan");
    backfill->conservative = depth->word >= 0;
    const struct option_value *limit = backfill->conservative ? scan : depth;
    backfill->depth = limit->word >= 0 ? SIZE_MAX : (size_t)limit->number;
    if (!backfill->depth)
        return fail_usage(setup->diag, "backfill: %s: expected at least 1, or all",
                          limit->option->key);
    if (scan->given && !backfill->conservative)
        return fail_usage(setup->diag, "backfill: scan needs depth=all");
    backfill->arena = setup->arena;
    backfill->partitions = arena_array(setup->arena, struct partition_queue,
                                       setup->workload->cluster->partitions.count + 1);
    list_init(&backfill->active_lines);
    return backfill->partitions ? backfill_init(&backfill->pass, setup) : fail_memory(setup->diag);
}

static void destroy(void *self)
{
    struct backfill *backfill = self;
    backfill_free(&backfill->pass);
    intern_table_free(&backfill->line_ids);
    mem_free(backfill->lines);
}

static struct partition_queue *queue_of(const struct backfill *backfill, const struct job *job)
{
    return &backfill->partitions[(uint32_t)(job->profile->demand.partition + 1)];
}

static struct line *line_for(struct backfill *backfill, const struct job *job)
{
    uint32_t key[] = {job->profile->id, sched_placer_class(backfill->pass.sched, job)};
    size_t known = backfill->line_ids.count;
    if (!array_reserve(backfill->lines, backfill->line_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&backfill->line_ids, key, sizeof key);
    if (id == known)
        backfill->lines[id] = arena_array(backfill->arena, struct line, 1);
    return id == NO_NAME ? NULL : backfill->lines[id];
}

static bool notify(void *self, struct event event)
{
    struct backfill *backfill = self;
    struct waiting *waiting = job_state(event.job);
    if (event_is_stop(event))
        return backfill_completed(&backfill->pass, &waiting->backfill,
                                  event.type == EVENT_EVICTION);
    backfill_arrived(&backfill->pass, &waiting->backfill, event.job);
    struct line *line = waiting->line = line_for(backfill, event.job);
    if (!line)
        return fail_memory(backfill->pass.diag);
    if (!line->jobs)
        list_append(&backfill->active_lines, &line->active);
    waiting->in_line =
        (struct tree_node){.id = event.job->submit_order, .size = waiting->backfill.work};
    waiting->in_partition = (struct tree_node){.id = event.job->submit_order};
    tree_insert(&line->jobs, &waiting->in_line);
    tree_insert(&queue_of(backfill, event.job)->jobs, &waiting->in_partition);
    return true;
}

static void leave(struct backfill *backfill, struct waiting *waiting)
{
    tree_remove(&waiting->line->jobs, &waiting->in_line);
    tree_remove(&queue_of(backfill, job_of_state(waiting))->jobs, &waiting->in_partition);
    if (!waiting->line->jobs)
        list_remove(&waiting->line->active);
}

static const struct tree_node *last_reserved(const struct backfill *backfill, const struct job *job)
{
    const struct partition_queue *queue = queue_of(backfill, job);
    return queue->pass == backfill->pass.number ? queue->last_reserved : NULL;
}

static struct waiting *waiting_in_line(struct tree_node *node)
{
    return node ? container_of(node, struct waiting, in_line) : NULL;
}

/* The first job of the line that the reservations so far would let start. */
static struct waiting *hope_of(const struct backfill *backfill, const struct line *line)
{
    if (!line->jobs)
        return NULL;
    const struct job *sample = job_of_state(waiting_in_line(line->jobs));
    double most = backfill_most_work(&backfill->pass, sample, line->may_use_spare);
    return waiting_in_line(tree_next_within(line->jobs, last_reserved(backfill, sample), most));
}

/* Room only shrinks during a pass, so a line without hope is dropped for the rest of it. */
static struct waiting *first_hope(struct backfill *backfill)
{
    struct waiting *first = NULL;
    for (struct line **at = &backfill->hopeful; *at;) {
        struct waiting *hope = hope_of(backfill, *at);
        if (!hope) {
            *at = (*at)->next_hopeful;
            continue;
        }
        if (!first || hope->in_line.id < first->in_line.id)
            first = hope;
        at = &(*at)->next_hopeful;
    }
    return first;
}

static void drop_line(struct backfill *backfill, const struct line *line)
{
    struct line **at = &backfill->hopeful;
    while (*at != line)
        at = &(*at)->next_hopeful;
    *at = line->next_hopeful;
}

/* Reserves for the jobs ahead of this one, which cannot start. False once that leaves it no room.
 */
static bool reserve_ahead(struct backfill *backfill, const struct waiting *hope)
{
    struct backfill_pass *pass = &backfill->pass;
    const struct job *job = job_of_state(hope);
    struct partition_queue *queue = queue_of(backfill, job);
    for (struct tree_node *next;
         (next = tree_next(queue->jobs, last_reserved(backfill, job))) != &hope->in_partition;) {
        if (backfill_reservations(pass, job) >= backfill->depth) {
            if (backfill->conservative)
                drop_line(backfill, hope->line);
            return !backfill->conservative;
        }
        backfill_reserve(pass, &container_of(next, struct waiting, in_partition)->backfill);
        queue->last_reserved = next;
        queue->pass = pass->number;
        if (hope->backfill.work > backfill_most_work(pass, job, hope->line->may_use_spare))
            return false;
    }
    return true;
}

static bool decide(void *self)
{
    struct backfill *backfill = self;
    backfill->hopeful = NULL;
    list_for_each (link, &backfill->active_lines) {
        struct line *line = container_of(link, struct line, active);
        line->may_use_spare = true;
        line->next_hopeful = backfill->hopeful;
        backfill->hopeful = line;
    }
    for (struct waiting *hope; (hope = first_hope(backfill));) {
        if (!reserve_ahead(backfill, hope))
            continue;
        enum backfill_result result = backfill_start(&backfill->pass, &hope->backfill);
        if (result == BACKFILL_STARTED)
            leave(backfill, hope);
        else if (result == BACKFILL_IN_THE_WAY && hope->line->may_use_spare)
            hope->line->may_use_spare = false;
        else
            drop_line(backfill, hope->line);
    }
    return true;
}

static bool applied(void *self)
{
    return backfill_applied(&((struct backfill *)self)->pass);
}

static const struct option_spec options[] = {
    {"depth", OPTION_COUNT, "1", "how many waiting jobs get a reservation", .words = "all"},
    {"scan", OPTION_COUNT, "500", "with depth=all, how far into the queue a pass looks",
     .words = "all"},
    {.type = OPTION_GROUP, .group = runtime_column_options},
    {0},
};

const struct policy backfill_policy = {
    .name = "backfill",
    .shape = "queue",
    .summary = "first come, first served, with later jobs filling the gaps (EASY)",
    .options = options,
    .needs = NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct backfill),
    .job_bytes = sizeof(struct waiting),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .destroy = destroy,
};
