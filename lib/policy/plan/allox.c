/* allox: match the waiting jobs to places (GPU, k-th from last) at least total cost, where a place
 * costs k x the job's run time there, plus the wait for that GPU. This minimises the sum of their
 * completion times. On the GPUs of one type, the shortest first is such an order, so the matching
 * has only to give each job a type. Nothing is preempted.
 *
 * Le et al., "AlloX: Compute Allocation in Hybrid Clusters", EuroSys 2020. The paper has no gangs:
 * here one takes a place on one GPU, and waits until enough of the type are free. */
#include "policy/common/pending_queue.h"
#include "policy/common/plannable.h"
#include "policy/common/run_times.h"
#include "policy/plan/allox_matching.h"
#include "solve/program.h"

#include <string.h>

enum {
    LARGEST_WINDOW = 4096,
    RECONSIDERED = 3,   /* jobs in a decision that keeps the matching */
    ALWAYS_MATCHED = 16 /* so few jobs are matched anew at every change */
};

struct allox_job {
    struct pending_entry entry; /* in a queue while it is outside the matching */
    usec end;                   /* as expected at its start */
};

struct allox {
    struct policy_setup setup;
    struct run_times run_times;
    struct pending_queue waiting, cpu_jobs;
    struct matching matching; /* of the oldest jobs that nothing but room keeps from starting */
    type_set *wanted;         /* scratch, by partition + 1: the types that matched jobs may use */
    size_t window;
    double alpha;
    bool always_match;
    size_t joined, left; /* the jobs that have joined the matching since it was solved, and ended */
};

static struct allox_job *own_state(struct job *job)
{
    return job_state(job);
}

static void queue_job(struct pending_queue *queue, struct job *job)
{
    pending_add(queue, &own_state(job)->entry, job, (struct sort_key){0}, (struct pending_path){0});
}

static void drop_matched(struct matching *matching, size_t at)
{
    memmove(matching->jobs + at, matching->jobs + at + 1,
            (--matching->count - at) * sizeof *matching->jobs);
}

static void return_to_queue(struct allox *self, size_t at)
{
    queue_job(&self->waiting, self->matching.jobs[at].job);
    drop_matched(&self->matching, at);
}

static type_set usable_types(const struct allox *self, const struct job *job)
{
    type_set types = job->profile->demand.types;
    for_each_type (k, job->quotas ? types : 0)
        if (sched_refusing_account(self->setup.sched, job, (int)k))
            types &= ~type_bit((int)k);
    type_set spanning = types & job->profile->too_small;
    return spanning |
           types_in_service(self->setup.sched, types & ~spanning, job->profile->demand.gpus);
}

/* A job whose limits now allow it other types goes back to the queue, to join anew if it may. */
static void return_restricted(struct allox *self)
{
    for (size_t i = self->matching.count; i-- > 0;) {
        const struct matched_job *matched = &self->matching.jobs[i];
        if (matched->job->quotas && usable_types(self, matched->job) != matched->usable)
            return_to_queue(self, i);
    }
}

static void return_youngest(struct allox *self)
{
    const struct matched_job *jobs = self->matching.jobs;
    size_t youngest = 0;
    for (size_t i = 1; i < self->matching.count; i++)
        youngest = jobs[i].submit_order > jobs[youngest].submit_order ? i : youngest;
    return_to_queue(self, youngest);
}

static size_t jobs_to_match(const struct allox *self)
{
    double idle = 0, waiting = (double)(self->waiting.count + self->matching.count);
    for (int k = 0; k < self->matching.type_count; k++)
        idle += sched_idle_gpus(self->setup.sched, k);
    return (size_t)fmin((double)self->window, fmax(self->alpha * waiting, fmax(1, idle)));
}

static bool fill_window(struct allox *self)
{
    struct matching *matching = &self->matching;
    if (self->setup.quotas->active)
        return_restricted(self);
    size_t most = jobs_to_match(self);
    if (!array_reserve(matching->jobs, matching->capacity, most))
        return false;
    while (matching->count > most)
        return_youngest(self);
    pending_begin_pass(&self->waiting, NULL, NULL);
    for (struct pending_entry *entry;
         matching->count < most && (entry = pending_next(&self->waiting));) {
        struct job *job = entry->job;
        if (sched_awaits_reservation(self->setup.sched, job)) {
            pending_set_aside(&self->waiting, entry);
            continue;
        }
        pending_remove(&self->waiting, entry);
        matching->jobs[matching->count++] = (struct matched_job){
            job, estimated_left(&self->run_times, job, -TIME_NEVER), usable_types(self, job),
            NO_TYPE, .submit_order = job->submit_order};
        self->joined++;
    }
    pending_restore(&self->waiting);
    return true;
}

static bool has_room_on(const struct allox *self, const struct matched_job *matched, type_set types)
{
    return pending_has_room(self->setup.sched, &own_state(matched->job)->entry, types, 0);
}

static bool any_has_room(const struct allox *self)
{
    for (size_t i = 0; i < self->matching.count; i++)
        if (has_room_on(self, &self->matching.jobs[i], self->matching.jobs[i].usable))
            return true;
    return false;
}

/* A matching of n jobs costs about n^3, so a large one is kept through more changes. It is never
 * kept while all GPUs are idle, as no event might follow. */
static bool matching_is_due(const struct allox *self)
{
    const struct matching *matching = &self->matching;
    size_t busy = 0, count = matching->count;
    for (int k = 0; k < matching->type_count; k++)
        busy += matching->busy[k].count;
    return self->always_match || !busy || self->joined >= count ||
           self->joined + self->left >=
               count * count * count / ALWAYS_MATCHED / ALWAYS_MATCHED / ALWAYS_MATCHED;
}

/* A job's best type changes as GPUs fall idle, above all a gang's. So the shortest jobs that have
 * room only on other types than their own lose their types, to be placed anew. */
static void reconsider_shortest(struct allox *self)
{
    struct matching *matching = &self->matching;
    int left = RECONSIDERED;
    for (size_t i = 0; left && i < matching->count && matching->jobs[i].type != NO_TYPE;) {
        struct matched_job matched = matching->jobs[i];
        if (!has_room_on(self, &matched, matched.usable) ||
            has_room_on(self, &matched, type_bit(matched.type))) {
            i++;
            continue;
        }
        drop_matched(matching, i);
        matched.type = NO_TYPE;
        matching->jobs[matching->count++] = matched;
        left--;
    }
}

static bool choose_types(struct allox *self)
{
    if (self->matching.type_count == 1 || !any_has_room(self))
        return matching_place(&self->matching);
    if (!matching_is_due(self)) {
        reconsider_shortest(self);
        return matching_place(&self->matching);
    }
    self->joined = self->left = 0;
    return matching_solve(&self->matching);
}

/* Enters a staged job among the busy GPUs. */
static void note_start(struct allox *self, struct job *job, double work)
{
    int type = sched_staged_type(job);
    usec end = own_state(job)->end =
        sched_now(self->setup.sched) + usec_round(work / job->profile->packed[type]);
    self->waiting.failed |= !matching_occupy(&self->matching, type, job->profile->demand.gpus, end);
}

static bool start_as_matched(const struct allox *self, const struct matched_job *matched)
{
    return has_room_on(self, matched, type_bit(matched->type)) &&
           sched_assign(self->setup.sched, matched->job, matched->type);
}

/* The matching counts on idle GPUs that may be in another partition, lack CPUs or be reserved. A
 * job that cannot have them takes another type. */
static bool start_elsewhere(const struct allox *self, const struct matched_job *matched)
{
    return sched_idle_gpus(self->setup.sched, matched->type) >=
               matched->job->profile->demand.gpus &&
           has_room_on(self, matched, matched->usable & ~type_bit(matched->type)) &&
           sched_assign_fastest(self->setup.sched, matched->job);
}

/* Offers the matched jobs a start, the shortest first. */
static void start_shortest(struct allox *self, bool (*start)(const struct allox *self,
                                                             const struct matched_job *matched))
{
    struct matching *matching = &self->matching;
    size_t kept = 0;
    for (size_t i = 0; i < matching->count; i++) {
        const struct matched_job *matched = &matching->jobs[i];
        if (matched->type != NO_TYPE && start(self, matched))
            note_start(self, matched->job, matched->work);
        else if (kept++ != i)
            matching->jobs[kept - 1] = *matched;
    }
    matching->count = kept;
}

static type_set *wanted_beside(const struct allox *self, const struct job *job)
{
    return &self->wanted[(uint32_t)(job->profile->demand.partition + 1)];
}

static bool may_start_unmatched(void *state, const struct pending_entry *first, type_set types,
                                const double *least)
{
    const struct allox *self = state;
    types &= ~*wanted_beside(self, first->job);
    return types && pending_may_fit(self->setup.sched, first, types, least);
}

static enum pending_result start_unmatched(void *state, struct job *job)
{
    struct allox *self = state;
    for (int next = 0; next < job->profile->type_count;)
        if (sched_assign_any(self->setup.sched, job,
                             next_speed_tier(job->profile, &next) & ~*wanted_beside(self, job))) {
            note_start(self, job, estimated_left(&self->run_times, job, -TIME_NEVER));
            return PENDING_TAKEN;
        }
    return PENDING_NO_ROOM;
}

/* Jobs beyond the window start on the types that no matched job of their partition may use. */
static void start_beyond_window(struct allox *self)
{
    size_t partitions = self->setup.workload->cluster->partitions.count;
    type_set all = UINT64_MAX >> (64 - self->matching.type_count);
    memset(self->wanted, 0, (partitions + 1) * sizeof *self->wanted);
    for (const struct matched_job *at = self->matching.jobs;
         at < self->matching.jobs + self->matching.count; at++)
        if ((*wanted_beside(self, at->job) |= at->usable) == all && !partitions)
            return;
    pending_offer_filtered(&self->waiting, may_start_unmatched, start_unmatched, self);
}

static bool any_gpu_has_room(const struct allox *self)
{
    for (int k = 0; k < self->matching.type_count; k++)
        if (sched_free_share(self->setup.sched, NO_NAME, k) > 0)
            return true;
    return false;
}

static bool decide(void *state)
{
    struct allox *self = state;
    for (bool again = true; again && any_gpu_has_room(self);) {
        if (!fill_window(self))
            return fail_memory(self->setup.diag);
        size_t before = self->matching.count;
        if (!choose_types(self))
            return fail_memory(self->setup.diag);
        start_shortest(self, start_as_matched);
        if (!sched_counts_suffice(self->setup.sched))
            start_shortest(self, start_elsewhere);
        again = self->matching.count < before &&
                (self->waiting.count || !sched_counts_suffice(self->setup.sched) ||
                 self->setup.quotas->active);
    }
    if (self->waiting.count && any_gpu_has_room(self))
        start_beyond_window(self);
    pending_start_all(&self->cpu_jobs);
    return pending_check(&self->waiting) && pending_check(&self->cpu_jobs);
}

/* The matching is void when GPUs come or go, or a reservation opens or closes. */
static void capacity_changed(void *state)
{
    struct allox *self = state;
    while (self->matching.count)
        return_to_queue(self, self->matching.count - 1);
}

static void cancel(struct allox *self, struct pending_queue *queue, struct job *job)
{
    pending_remove(queue, &own_state(job)->entry);
    for (size_t i = 0; i < self->matching.count; i++)
        if (self->matching.jobs[i].job == job)
            drop_matched(&self->matching, i);
}

static bool notify(void *state, struct event event)
{
    struct allox *self = state;
    struct job *job = event.job;
    int32_t gpus = job->profile->demand.gpus;
    struct pending_queue *queue = gpus ? &self->waiting : &self->cpu_jobs;
    if (!run_times_notify(&self->run_times, event))
        return false;
    self->left += event.type != EVENT_ARRIVAL;
    if (event.type == EVENT_ARRIVAL)
        queue_job(queue, job);
    else if (event.type == EVENT_CANCELLATION)
        cancel(self, queue, job);
    else if (gpus)
        matching_vacate(&self->matching, job->type, gpus, own_state(job)->end);
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct allox *self = state;
    self->setup = *setup;
    run_times_init(&self->run_times, setup);
    self->matching.sched = setup->sched;
    self->matching.type_count = setup->workload->cluster->type_count;
    double window = spec_value(setup->spec, "window")->number;
    if (window < 1 || window > LARGEST_WINDOW)
        return fail_usage(setup->diag, "allox: window: expected 1 to %d jobs", LARGEST_WINDOW);
    self->window = (size_t)window;
    self->alpha = spec_value(setup->spec, "alpha")->number;
    if (self->alpha > 1)
        return fail_usage(setup->diag, "allox: alpha: expected 0 to 1");
    self->always_match = spec_value(setup->spec, "match")->word == 1;
    if (!(self->wanted =
              arena_array(setup->arena, type_set, setup->workload->cluster->partitions.count + 1)))
        return fail_memory(setup->diag);
    return pending_init(&self->waiting, setup, (struct pending_rules){0}) &&
           pending_init(&self->cpu_jobs, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct allox *self = state;
    run_times_free(&self->run_times);
    pending_free(&self->waiting);
    pending_free(&self->cpu_jobs);
    matching_free(&self->matching);
}

static const struct option_spec options[] = {
    {"window", OPTION_COUNT, "128", .help = "how many of the oldest waiting jobs are matched"},
    {"alpha", OPTION_NUMBER, "1",
     .help = "match only this part of the queue, or one for each idle GPU"},
    {"match", OPTION_CHOICE, "auto", "always: match a long queue anew at every change, too",
     .words = "auto|always"},
    RUN_TIME_OPTIONS,
    {0},
};

const struct policy allox_policy = {
    .name = "allox",
    .shape = "plan",
    .summary = "least total completion time, by matching jobs to places on GPUs",
    .options = options,
    .needs = NEEDS_SPEEDS | NEEDS_RUN_TIME,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct allox),
    .job_bytes = sizeof(struct allox_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .capacity_changed = capacity_changed,
    .destroy = destroy,
};
