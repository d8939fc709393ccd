#include "sim/wait_reasons.h"

#include "model/services.h"
#include "resource/group_span.h"
#include "sim/wait_classes.h"

#include <string.h>

/* A start or a stop of some job. */
struct job_event {
    usec time;
    uint32_t job; /* its index; from MAX_JOBS on, the number of a service */
    int64_t key;  /* what a list of starts is searched by */
};

/* The starts that no later start with a key at most as large has replaced: keys and times rise. */
struct start_list {
    struct job_event *items;
    size_t count, capacity;
};

/* What has happened on the GPUs of one type in one partition, or to CPU jobs there. */
struct pool_history {
    struct start_list by_order; /* keyed by submit order */
    struct start_list by_size;  /* keyed by minus the job's size */
    struct job_event last_stop; /* its job is NO_NAME before the first */
};

/* A start that joins its pool's history once the instant's decisions are over. */
struct new_start {
    struct pool_history *pool;
    uint32_t job, submit_order;
    int64_t size;
};

struct waiting_job {
    struct class_member member;
    usec since;
    uint32_t submit_order;
    const struct job_profile *profile;
    struct waiting_job *next_spare;
};

struct wait_reasons {
    struct writer *out;
    const char *policy;
    const struct workload *workload;
    struct arena *arena;
    struct wait_classes classes;
    struct waiting_job **waiting; /* by index; NULL unless the job waits at a scheduler */
    size_t waiting_capacity;
    struct waiting_job *spare;
    struct pool_history **pools;     /* by partition and type; NULL until something happens there */
    struct job_event last_host_stop; /* of any job with CPUs or memory */
    usec *returned_at;               /* by node: when it last came back into service, or 0 */
    bool has_returns;                /* some node has come back */
    struct new_start *starts;
    size_t start_count, start_capacity;
};

static struct pool_history **pool_slot(const struct wait_reasons *reasons, uint32_t partition,
                                       int type)
{
    size_t types = (size_t)reasons->workload->cluster->type_count + 1;
    return &reasons->pools[(uint32_t)(partition + 1) * types + (size_t)(type + 1)];
}

struct wait_reasons *wait_reasons_new(struct writer *out, const char *policy,
                                      const struct workload *workload, struct arena *arena)
{
    const struct cluster *cluster = workload->cluster;
    struct wait_reasons *reasons = arena_array(arena, struct wait_reasons, 1);
    struct pool_history **pools =
        arena_array(arena, struct pool_history *,
                    (cluster->partitions.count + 1) * ((size_t)cluster->type_count + 1));
    usec *returned_at = arena_array(arena, usec, cluster->node_count);
    if (!reasons || !pools || !returned_at)
        return NULL;
    *reasons = (struct wait_reasons){out,
                                     policy,
                                     workload,
                                     arena,
                                     .pools = pools,
                                     .returned_at = returned_at,
                                     .last_host_stop = {-TIME_NEVER, NO_NAME, 0}};
    wait_classes_init(&reasons->classes, workload, arena);
    return reasons;
}

void wait_reasons_free(struct wait_reasons *reasons)
{
    if (reasons)
        wait_classes_free(&reasons->classes);
}

static const char *id_of(const struct wait_reasons *reasons, uint32_t job)
{
    if (job >= MAX_JOBS)
        return job == NO_NAME ? "" : reasons->workload->services->items[job - MAX_JOBS].name;
    return job_id(&reasons->workload->jobs->specs[job]);
}

static void write_row(const struct wait_reasons *reasons, uint32_t job, usec start, usec end,
                      const char *reason, const char *blocked_by)
{
    if (end <= start)
        return;
    write_text(reasons->out, reasons->policy);
    write_text(reasons->out, id_of(reasons, job));
    write_time(reasons->out, start);
    write_time(reasons->out, end);
    write_text(reasons->out, reason);
    write_text(reasons->out, blocked_by);
    write_end_row(reasons->out);
}

void wait_reasons_held(struct wait_reasons *reasons, uint32_t job, uint32_t last, usec now)
{
    write_row(reasons, job, reasons->workload->jobs->specs[job].submit_time, now, "dependency",
              id_of(reasons, last));
}

/* The later of `event` and the last start whose key is at most `most`. */
static struct job_event later_start(struct job_event event, const struct start_list *list,
                                    int64_t most)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].key <= most)
            low = middle + 1;
        else
            high = middle;
    }
    return low && list->items[low - 1].time > event.time ? list->items[low - 1] : event;
}

static int64_t size_of(const struct job_profile *profile)
{
    return profile->demand.gpus ? demand_share(&profile->demand) : profile->demand.cpu_milli;
}

/* The last time after `after` at which one of the job's nodes came back into service, or at which a
 * reservation began or ended there; else `after`. */
static usec last_opening(const struct wait_reasons *reasons, const struct class_member *member,
                         usec after)
{
    const struct reservations *reservations = &reasons->workload->reservations;
    const struct placement *placement = sched_placement(member->job);
    usec now = sched_now(member->sched);
    if (!placement || !(reasons->has_returns || reservations->count))
        return after;
    for (struct group_span at = {0};
         after < now && placement_next_span(sched_capacity(member->sched), placement, &at);) {
        after = usec_max(after, reasons->returned_at[at.node]);
        for (usec edge; reservations->count &&
                        (edge = reservations_next_on_node(reservations, at.node, after)) <= now;)
            after = edge;
    }
    return after;
}

/* Where the parts of a wait for room end. */
struct turning_points {
    struct job_event overtaken, freed;
};

/* The last stop tells when a job had room only if the job then started. */
static struct turning_points find_turning_points(const struct wait_reasons *reasons,
                                                 const struct waiting_job *waiting, bool starts)
{
    const struct job_event never = {-TIME_NEVER, NO_NAME, 0};
    const struct demand *demand = &waiting->profile->demand;
    struct turning_points points = {never, never};
    type_set rest = demand->types;
    do {
        const struct pool_history *pool =
            *pool_slot(reasons, demand->partition, rest ? lowest_bit(rest) : NO_TYPE);
        if (!pool)
            continue;
        points.overtaken =
            later_start(points.overtaken, &pool->by_order, (int64_t)waiting->submit_order - 1);
        points.overtaken =
            later_start(points.overtaken, &pool->by_size, -size_of(waiting->profile));
        if (pool->last_stop.job != NO_NAME && pool->last_stop.time > points.freed.time)
            points.freed = pool->last_stop;
    } while ((rest &= rest - 1));
    if (demand_needs_hosts(demand) && reasons->last_host_stop.time > points.freed.time)
        points.freed = reasons->last_host_stop;
    usec stopped = usec_max(points.freed.time, waiting->since);
    usec opened = starts ? last_opening(reasons, &waiting->member, stopped) : TIME_NEVER;
    if (opened > stopped)
        points.freed = (struct job_event){opened, NO_NAME, 0};
    return points;
}

static void write_stretch(const struct wait_reasons *reasons, uint32_t job,
                          const struct waiting_job *waiting, struct turning_points points,
                          struct obstacle obstacle, usec end)
{
    static const char *const names[] = {[WAIT_LIMIT] = "limit",
                                        [WAIT_POWER] = "power",
                                        [WAIT_RESERVATION] = "reservation",
                                        [WAIT_NODE_DOWN] = "node_down"};
    usec start = usec_max(obstacle.time, waiting->since);
    if (obstacle.reason != WAIT_NONE) {
        struct account_name name = {""};
        if (obstacle.account && start < end)
            name = sched_account_name(waiting->member.sched, obstacle.account);
        write_row(reasons, job, start, end, names[obstacle.reason], name.text);
        return;
    }
    usec next_in_line = usec_min(end, usec_max(start, points.overtaken.time));
    usec has_room = usec_min(end, usec_max(next_in_line, points.freed.time));
    write_row(reasons, job, start, next_in_line, "priority", id_of(reasons, points.overtaken.job));
    write_row(reasons, job, next_in_line, has_room, "resources", id_of(reasons, points.freed.job));
    write_row(reasons, job, has_room, end, "policy", "");
}

static void write_wait(const struct wait_reasons *reasons, uint32_t job,
                       const struct waiting_job *waiting, usec now, bool starts)
{
    const struct wait_class *class = waiting->member.class;
    struct turning_points points = find_turning_points(reasons, waiting, starts);
    struct obstacle obstacle = {waiting->since, WAIT_NONE, NULL};
    for (size_t i = waiting->member.first; class && i < class->count; i++) {
        write_stretch(reasons, job, waiting, points, obstacle, class->history[i].time);
        obstacle = class->history[i];
    }
    write_stretch(reasons, job, waiting, points, obstacle, now);
}

static void end_wait(struct wait_reasons *reasons, uint32_t job, usec now, bool starts)
{
    struct waiting_job *waiting = job < reasons->waiting_capacity ? reasons->waiting[job] : NULL;
    if (!waiting)
        return;
    if (waiting->since < now)
        write_wait(reasons, job, waiting, now, starts);
    wait_classes_leave(&waiting->member);
    reasons->waiting[job] = NULL;
    waiting->next_spare = reasons->spare;
    reasons->spare = waiting;
}

void wait_reasons_ended(struct wait_reasons *reasons, uint32_t job, usec now)
{
    end_wait(reasons, job, now, false);
}

void wait_reasons_arrived(struct wait_reasons *reasons, struct sched *sched, struct job *job)
{
    struct waiting_job *waiting =
        reasons->spare ? reasons->spare : arena_array(reasons->arena, struct waiting_job, 1);
    if (!waiting || !arena_reserve(reasons->arena, reasons->waiting, reasons->waiting_capacity,
                                   reasons->workload->jobs->count))
        return;
    reasons->spare = waiting->next_spare;
    *waiting = (struct waiting_job){
        {.sched = sched, .job = job}, sched_now(sched), job->submit_order, job->profile, NULL};
    reasons->waiting[job->index] = waiting;
    wait_classes_join(&reasons->classes, &waiting->member);
}

/* A walk over the histories that a placement is part of: for each of its types, that of the whole
 * cluster and that of each partition of its nodes. One may come several times. */
struct pool_walk {
    const struct placement *placement; /* may be NULL */
    int type;                          /* the job's, and then the span's */
    bool spans_types;
    struct group_span span;
    const struct node *node; /* of the span; NULL before the first */
    uint32_t pools_left; /* of that node's partitions, and of the whole cluster for a new type */
    bool begun;
};

static struct pool_walk walk_of(const struct job *job)
{
    return (struct pool_walk){sched_placement(job), job->type,
                              .spans_types = job->profile->demand.span_types != 0};
}

static bool have_same_partitions(const struct node *a, const struct node *b)
{
    return a->partition_count == b->partition_count &&
           (!a->partition_count ||
            !memcmp(a->partitions, b->partitions, a->partition_count * sizeof *a->partitions));
}

/* NULL after the last, and when out of memory. */
static struct pool_history *next_pool(struct wait_reasons *reasons, const struct sched *sched,
                                      struct pool_walk *walk)
{
    const struct cluster *cluster = reasons->workload->cluster;
    if (!walk->placement)
        return NULL;
    while (walk->begun && !walk->pools_left) {
        if (!(cluster->partitions.count || walk->spans_types) ||
            !placement_next_span(sched_capacity(sched), walk->placement, &walk->span))
            return NULL;
        const struct node *node = &cluster->nodes[walk->span.node];
        int type = walk->span.count ? cluster->gpu_groups[walk->span.gpu_group].type : NO_TYPE;
        if (type != walk->type)
            walk->pools_left = node->partition_count + 1;
        else if (!walk->node || !have_same_partitions(node, walk->node))
            walk->pools_left = node->partition_count;
        walk->node = node;
        walk->type = type;
    }
    uint32_t partition = walk->begun && --walk->pools_left < walk->node->partition_count
                             ? walk->node->partitions[walk->pools_left]
                             : NO_NAME;
    struct pool_history **slot = pool_slot(reasons, partition, walk->type);
    walk->begun = true;
    if (!*slot && (*slot = arena_array(reasons->arena, struct pool_history, 1)))
        (*slot)->last_stop.job = NO_NAME;
    return *slot;
}

void wait_reasons_regrouped(struct wait_reasons *reasons, struct sched *sched, struct job *job)
{
    if (job->index >= reasons->waiting_capacity || !reasons->waiting[job->index])
        return;
    end_wait(reasons, job->index, sched_now(sched), false);
    wait_reasons_arrived(reasons, sched, job);
}

void wait_reasons_started(struct wait_reasons *reasons, const struct sched *sched,
                          const struct job *job)
{
    end_wait(reasons, job->index, sched_now(sched), true);
    wait_classes_note_usage(&reasons->classes, job);
    struct pool_walk walk = walk_of(job);
    for (struct pool_history *pool; (pool = next_pool(reasons, sched, &walk));)
        if (arena_reserve(reasons->arena, reasons->starts, reasons->start_capacity,
                          reasons->start_count + 1))
            reasons->starts[reasons->start_count++] =
                (struct new_start){pool, job->index, job->submit_order, size_of(job->profile)};
}

void wait_reasons_delayed(struct wait_reasons *reasons, uint32_t job, usec chosen_at, usec now)
{
    write_row(reasons, job, chosen_at, now, "scheduler", "");
}

void wait_reasons_stopping(struct wait_reasons *reasons, struct sched *sched, struct job *job,
                           bool waits)
{
    const struct job_event stop = {sched_now(sched), job->index, 0};
    const struct placement *placement = sched_placement(job);
    struct pool_walk walk = walk_of(job);
    for (struct pool_history *pool; (pool = next_pool(reasons, sched, &walk));)
        pool->last_stop = stop;
    /* CPUs and memory that it frees may be what a job of another type lacked. */
    if (placement && demand_needs_hosts(&job->profile->demand))
        reasons->last_host_stop = stop;
    wait_classes_note_usage(&reasons->classes, job);
    if (waits)
        wait_reasons_arrived(reasons, sched, job);
}

void wait_reasons_released(struct wait_reasons *reasons, const struct sched *sched,
                           const struct placement *placement, uint32_t service)
{
    struct pool_walk walk = {placement, .type = sched_group_of(sched, *placement->gpus)->type};
    for (struct pool_history *pool; (pool = next_pool(reasons, sched, &walk));)
        pool->last_stop = (struct job_event){sched_now(sched), MAX_JOBS + service, 0};
}

void wait_reasons_node_returned(struct wait_reasons *reasons, uint32_t node, usec now)
{
    reasons->returned_at[node] = now;
    reasons->has_returns = true;
}

static void add_start(struct start_list *list, struct job_event start, struct arena *arena)
{
    while (list->count && list->items[list->count - 1].key >= start.key)
        list->count--;
    if (arena_reserve(arena, list->items, list->capacity, list->count + 1))
        list->items[list->count++] = start;
}

void wait_reasons_decided(struct wait_reasons *reasons, usec now, bool nodes_out)
{
    for (size_t i = 0; i < reasons->start_count; i++) {
        const struct new_start *start = &reasons->starts[i];
        add_start(&start->pool->by_order, (struct job_event){now, start->job, start->submit_order},
                  reasons->arena);
        add_start(&start->pool->by_size, (struct job_event){now, start->job, -start->size},
                  reasons->arena);
    }
    reasons->start_count = 0;
    wait_classes_test(&reasons->classes, now, nodes_out);
}
