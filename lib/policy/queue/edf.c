/* edf: earliest deadline first. At each event all jobs take GPUs by deadline, those without one
 * last. admit=yes rejects on arrival a job that would put its own deadline, or one already
 * accepted, at risk.
 *
 * Admission rests on this: a job of g GPUs in a pool of C waits only while more than C - g GPUs
 * serve earlier deadlines. So it waits at most their GPU-time over C - g + 1, and not at all if
 * they all fit beside it. On one GPU that test is exact. An accepted job keeps to one type. */
#include "estimate/runtime.h"
#include "policy/common/plannable.h"
#include "policy/common/queue.h"

#include <stdlib.h>
#include <string.h>

struct promise {
    struct job *job;
    usec deadline;
    double gpus, speed;
    double error; /* the estimate less the truth, in work */
};

/* The jobs accepted for one type in one partition, by deadline. */
struct promise_list {
    double gpus;
    struct promise *promises;
    size_t count, capacity;
};

struct edf {
    struct queue queue;
    struct runtime runtime;
    bool admit;
    struct promise_list *lists; /* by partition and type */
    struct link arrivals;
    size_t refused, late;
};

struct edf_job {
    struct queue_entry entry;
    struct link arrival; /* in edf.arrivals, until it is received */
    bool received;
    struct promise_list *list;
};

static size_t list_count(const struct cluster *cluster)
{
    return (cluster->partitions.count + 1) * (size_t)cluster->type_count;
}

static struct promise_list *promises_of(const struct edf *edf, uint32_t partition, int type)
{
    size_t row = (uint32_t)(partition + 1);
    return &edf->lists[row * (size_t)edf->queue.cluster->type_count + (size_t)type];
}

static void count_gpus(const struct edf *edf, const struct cluster *cluster)
{
    for (size_t g = 0; g < cluster->gpu_group_count; g++) {
        const struct gpu_group *group = &cluster->gpu_groups[g];
        const struct node *node = &cluster->nodes[group->node];
        promises_of(edf, NO_NAME, group->type)->gpus += group->gpus;
        for (uint32_t p = 0; p < node->partition_count; p++)
            promises_of(edf, node->partitions[p], group->type)->gpus += group->gpus;
    }
}

static bool create(void *self, const struct policy_setup *setup)
{
    struct edf *edf = self;
    const struct workload *workload = setup->workload;
    edf->admit = spec_flag(setup->spec, "admit");
    list_init(&edf->arrivals);
    runtime_init(&edf->runtime, setup->spec, workload, setup->seed, setup->diag);
    struct queue_rules rules = {.preempt = spec_flag(setup->spec, "preempt"),
                                .move = spec_flag(setup->spec, "move")};
    if (edf->admit && !rules.preempt)
        return fail_usage(setup->diag, "edf: admit=yes needs preemption to keep its promises");
    if (!queue_init(&edf->queue, setup, rules))
        return false;
    edf->lists = arena_array(setup->arena, struct promise_list, list_count(workload->cluster));
    if (!edf->lists)
        return fail_memory(setup->diag);
    count_gpus(edf, workload->cluster);
    return true;
}

static void destroy(void *self)
{
    struct edf *edf = self;
    for (size_t i = 0; edf->lists && i < list_count(edf->queue.cluster); i++)
        mem_free(edf->lists[i].promises);
    queue_free(&edf->queue);
    runtime_free(&edf->runtime);
}

static size_t place_of(const struct promise_list *list, const struct job *job)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct promise *other = &list->promises[middle];
        if (other->deadline != job->spec->deadline ? other->deadline < job->spec->deadline
                                                   : other->job->submit_order < job->submit_order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void withdraw(struct promise_list *list, const struct job *job)
{
    struct promise *promise = &list->promises[place_of(list, job)];
    memmove(promise, promise + 1,
            (size_t)(list->promises + --list->count - promise) * sizeof *promise);
}

/* Whether the promises from `first` on are safe. One that cannot be kept anyway holds up nobody. */
static bool all_safe(const struct promise_list *list, size_t first, usec now)
{
    double gpus_ahead = 0, service_ahead = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct promise *promise = &list->promises[i];
        double run = fmax(0, job_work_left(promise->job, now) + promise->error) / promise->speed;
        double slack = (double)(promise->deadline - now) - run + 0.5;
        bool waits = gpus_ahead + promise->gpus > list->gpus;
        double wait = waits ? service_ahead / (list->gpus - ceil(promise->gpus) + 1) : 0;
        if (wait > slack && (i == first || (i > first && slack >= 0)))
            return false;
        gpus_ahead += promise->gpus;
        service_ahead += promise->gpus * run;
    }
    return true;
}

/* Whether the job could run on the type alone, without spanning and within its limits. */
static bool can_keep_to(const struct edf *edf, const struct job *job, int type)
{
    const struct job_profile *profile = job->profile;
    return profile->gpus <= promises_of(edf, profile->demand.partition, type)->gpus &&
           !(job->quotas &&
             quota_refusal(job->quotas, quota_usage_of(edf->runtime.workload, profile, type),
                           job->spec->estimate, true));
}

/* Enters the job in the list of the fastest type on which all is safe, or `anyway`, and sets that
 * type. */
static bool try_promise(struct edf *edf, struct job *job, bool anyway, type_set *types)
{
    const struct job_profile *profile = job->profile;
    double error = runtime_left(&edf->runtime, job->spec, job->work_left) - job->work_left;
    type_set plannable = plannable_types(edf->queue.sched, job);
    for (int i = 0; !*types && i < profile->type_count; i++) {
        int type = profile->fastest_first[i];
        struct promise_list *list = promises_of(edf, profile->demand.partition, type);
        if (!(plannable & type_bit(type)) || !can_keep_to(edf, job, type))
            continue;
        if (!array_reserve(list->promises, list->capacity, list->count + 1))
            return fail_memory(edf->queue.diag);
        size_t at = place_of(list, job);
        memmove(&list->promises[at + 1], &list->promises[at],
                (list->count++ - at) * sizeof *list->promises);
        list->promises[at] =
            (struct promise){job, job->spec->deadline, profile->gpus, profile->packed[type], error};
        if (anyway || all_safe(list, at, sched_now(edf->queue.sched))) {
            ((struct edf_job *)job_state(job))->list = list;
            *types = type_bit(type);
        } else {
            withdraw(list, job);
        }
    }
    return true;
}

static bool receive(struct edf *edf, struct job *job)
{
    usec deadline = job->spec->deadline;
    struct queue_key key = {.order = deadline == TIME_NONE ? TIME_NEVER : deadline};
    bool tested = edf->admit && deadline != TIME_NONE && job->profile->demand.gpus;
    ((struct edf_job *)job_state(job))->received = true;
    if (tested && !try_promise(edf, job, false, &key.types))
        return false;
    /* A job that was evicted runs even if it is late, so later jobs must reckon with it. */
    if (tested && !key.types && job->first_start != TIME_NONE &&
        !try_promise(edf, job, true, &(type_set){0}))
        return false;
    if (tested && !key.types && job->first_start == TIME_NONE &&
        !awaits_repair(edf->queue.sched, job)) {
        sched_reject(edf->queue.sched, job);
        edf->refused++;
    } else {
        queue_set(&edf->queue, job, key);
    }
    return true;
}

static bool notify(void *self, struct event event)
{
    struct edf *edf = self;
    struct edf_job *state = job_state(event.job);
    if (event.type == EVENT_ARRIVAL) {
        list_append(&edf->arrivals, &state->arrival);
        return true;
    }
    queue_forget(&edf->queue, event.job);
    if (!state->received)
        list_remove(&state->arrival);
    if (state->list) {
        withdraw(state->list, event.job);
        edf->late += event.type == EVENT_COMPLETION &&
                     sched_now(edf->queue.sched) > event.job->spec->deadline;
    }
    return event.type != EVENT_COMPLETION || runtime_learn(&edf->runtime, event.job->spec) ||
           fail_memory(edf->queue.diag);
}

static bool decide(void *self)
{
    struct edf *edf = self;
    list_for_each (link, &edf->arrivals)
        if (!receive(edf, job_of_state(container_of(link, struct edf_job, arrival))))
            return false;
    list_init(&edf->arrivals);
    return queue_schedule_pass(&edf->queue);
}

static bool applied(void *self)
{
    struct queue *queue = self;
    size_t count = queue_take_changed(queue);
    for (size_t i = 0; i < count; i++)
        queue_set(queue, queue->changed[i], queue_key_of(queue->changed[i]));
    return true;
}

static void finish(void *self)
{
    const struct edf *edf = self;
    if (edf->refused)
        diag_warn(edf->queue.diag,
                  "edf: jobs rejected as their deadlines could not be promised: %zu", edf->refused);
    if (edf->late)
        diag_warn(edf->queue.diag,
                  "edf: accepted jobs that ended late, through failures, restarts, placement, "
                  "limits or wrong estimates: %zu",
                  edf->late);
}

static const struct option_spec options[] = {
    {"preempt", OPTION_FLAG, "yes", .help = "an earlier deadline takes GPUs from a later one"},
    {"admit", OPTION_FLAG, "no", .help = "reject a job unless all deadlines can be promised"},
    {.type = OPTION_GROUP, .group = runtime_exact_options},
    {.type = OPTION_GROUP, .group = queue_move_options},
    {0},
};

const struct policy edf_policy = {
    .name = "edf",
    .shape = "queue",
    .summary = "earliest deadline first; only admit=yes reads run times",
    .options = options,
    .needs = NEEDS_DEADLINES | NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct edf),
    .job_bytes = sizeof(struct edf_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .finish = finish,
    .destroy = destroy,
};
