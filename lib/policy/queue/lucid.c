/* qssf and lucid: the least estimated GPU time first, without preemption.
 *
 * qssf is that order alone, and a job that does not fit blocks those behind it (Hu et al., SC
 * 2021).
 *
 * lucid passes over such a job, and adds two things (Hu et al., ASPLOS 2023). A small job first
 * runs briefly on GPUs set aside for profiling, the fewest GPUs first, so that a short one ends
 * without joining the queue; a longer one is stopped and begins again. And a job may be packed
 * beside one of its size if their sharing scores sum to at most 2, and its estimate is at most
 * twice the other's.
 *
 * Departures: estimates are means over like jobs, not a fitted model. A score comes from the job's
 * speed beside its own model, not from a classifier. Where the authors forecast the load, a job
 * here is packed only if it finds no room alone, and the profiler borrows GPUs that are left idle.
 */
#include "estimate/runtime.h"
#include "policy/common/pending_queue.h"
#include "policy/common/request_kinds.h"

enum { TINY, MEDIUM, JUMBO }; /* sharing scores */
enum { MOST_PACKED_GPUS = 8, GPUS_PER_PROFILER_GPU = 64 };
#define TINY_SPEED 0.95 /* the part of its speed that such a job keeps when it is packed */
#define MEDIUM_SPEED 0.85

struct lucid {
    struct pending_queue queue;      /* jobs that need no profiling, or have had it */
    struct pending_queue unprofiled; /* the others */
    struct runtime runtime;
    struct intern_table kinds; /* of the requests that may be packed */
    struct sched *sched;
    const struct workload *workload;
    bool packs;
    usec profile_time;
    int64_t profiler_share, main_share; /* the two parts of the cluster, in millionths of a GPU */
    int64_t profiler_held, main_held;   /* what their jobs hold */
    /* By GPUs: the jobs that may be packed and run alone, in the order in which they came to. */
    struct link hosts[MOST_PACKED_GPUS + 1];
    uint64_t hosts_added; /* so far */
    struct link expired;  /* jobs whose time in the profiler is up */
};

enum stage { WAITING, PROFILING, EXPIRED, RUNNING, HOSTING, PACKED };

struct lucid_job {
    struct pending_entry entry;
    struct link link;          /* among the hosts at HOSTING, and the expired at EXPIRED */
    struct job *next_released; /* from the profiler, in this decision */
    enum stage stage;
    bool packable;
    int score;            /* for sharing, at HOSTING and PACKED */
    uint64_t host_number; /* at HOSTING: lucid.hosts_added with it */
    uint64_t hosts_seen;  /* while it waits: no host up to this number suits it */
    double gpu_time;      /* as estimated */
    /* While it waits: the types on which its score is known, and those where it is at least MEDIUM
     * and JUMBO. */
    type_set scored, medium, jumbo;
};

static struct lucid_job *state_of(struct job *job)
{
    return job_state(job);
}

static bool create_qssf(void *state, const struct policy_setup *setup)
{
    struct lucid *self = state;
    runtime_init(&self->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    return pending_init(&self->queue, setup,
                        (struct pending_rules){.block = !spec_flag(setup->spec, "skip")});
}

static bool create_lucid(void *state, const struct policy_setup *setup)
{
    struct lucid *self = state;
    const struct option_value *profiler = spec_value(setup->spec, "profiler");
    int32_t gpus = setup->workload->cluster->gpus, usual = gpus / GPUS_PER_PROFILER_GPU;
    double set_aside = profiler->given ? profiler->number : usual;
    self->profile_time = spec_value(setup->spec, "profile")->time;
    if (set_aside > 0 && set_aside >= gpus) {
        diag_warn(setup->diag, "lucid: profiler=%g would take all %d GPUs, so no job is profiled",
                  set_aside, gpus);
        set_aside = 0;
    }
    if (self->profile_time <= 0)
        return fail_usage(setup->diag, "lucid: profile: expected a time above 0");
    self->sched = setup->sched;
    self->workload = setup->workload;
    self->packs = spec_flag(setup->spec, "pairs") && setup->workload->throughputs->has_pairs;
    self->profiler_share = (int64_t)set_aside * WHOLE_GPU;
    self->main_share = (int64_t)gpus * WHOLE_GPU - self->profiler_share;
    for (size_t i = 0; i < COUNT_OF(self->hosts); i++)
        list_init(&self->hosts[i]);
    list_init(&self->expired);
    runtime_init(&self->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    return pending_init(&self->queue, setup, (struct pending_rules){0}) &&
           pending_init(&self->unprofiled, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct lucid *self = state;
    pending_free(&self->queue);
    pending_free(&self->unprofiled);
    runtime_free(&self->runtime);
    intern_table_free(&self->kinds);
}

static int64_t share_of(const struct job *job)
{
    return demand_share(&job->profile->demand);
}

static bool is_packable(const struct lucid *self, const struct job_profile *profile)
{
    return self->packs && profile->gpus >= 1 && profile->demand.gpus <= MOST_PACKED_GPUS &&
           throughputs_may_share(self->workload->throughputs, profile->model, profile->gpus);
}

/* Jobs of different models or batch sizes never rule each other out, since they have different
 * hosts. */
static void enqueue(struct lucid *self, struct job *job)
{
    struct lucid_job *state = job_state(job);
    double gpus = job->profile->demand.gpus ? job->profile->gpus : 1;
    state->stage = WAITING;
    state->packable = is_packable(self, job->profile);
    state->hosts_seen = 0;
    state->scored = state->medium = state->jumbo = 0;
    state->gpu_time = runtime_left(&self->runtime, job->spec, job->work_left) * gpus;
    uint32_t kind = state->packable ? request_kind(&self->kinds, self->workload, job) : 0;
    self->queue.failed |= kind == NO_NAME;
    pending_add(&self->queue, &state->entry, job, (struct sort_key){.value = state->gpu_time},
                (struct pending_path){.variant = state->packable + kind});
}

static bool notify_qssf(void *state, struct event event)
{
    struct lucid *self = state;
    if (event.type == EVENT_ARRIVAL)
        enqueue(self, event.job);
    else if (event.type == EVENT_CANCELLATION)
        pending_remove(&self->queue, job_state(event.job));
    return event.type != EVENT_COMPLETION || runtime_learn(&self->runtime, event.job->spec) ||
           fail_memory(self->queue.diag);
}

/* The profiler takes jobs of up to half of its GPUs, or of one. */
static bool needs_profiling(const struct lucid *self, const struct job *job)
{
    return self->profiler_share && job->first_start == TIME_NONE && job->profile->demand.gpus &&
           (share_of(job) <= WHOLE_GPU || 2 * share_of(job) <= self->profiler_share);
}

static void add_host(struct lucid *self, struct job *job)
{
    struct lucid_job *state = job_state(job);
    state->stage = HOSTING;
    state->host_number = ++self->hosts_added;
    list_append(&self->hosts[job->profile->demand.gpus], &state->link);
}

static void leave_gpus(struct lucid *self, struct job *job)
{
    struct lucid_job *state = job_state(job);
    if (state->stage == PROFILING || state->stage == EXPIRED)
        self->profiler_held -= share_of(job);
    else if (!job->partner)
        self->main_held -= share_of(job);
    if (state->stage == EXPIRED || state->stage == HOSTING)
        list_remove(&state->link);
    if (job->partner)
        add_host(self, job->partner);
}

static bool notify_lucid(void *state, struct event event)
{
    struct lucid *self = state;
    struct lucid_job *job = job_state(event.job);
    if (event.type == EVENT_ARRIVAL && needs_profiling(self, event.job)) {
        job->stage = PROFILING;
        pending_add(&self->unprofiled, &job->entry, event.job,
                    (struct sort_key){.value = event.job->profile->gpus}, (struct pending_path){0});
        return true;
    }
    if (event.type == EVENT_TIMER) {
        job->stage = EXPIRED;
        list_append(&self->expired, &job->link);
    } else if (event_is_stop(event)) {
        leave_gpus(self, event.job);
    } else if (event.type == EVENT_CANCELLATION && job->stage == PROFILING) {
        pending_remove(&self->unprofiled, &job->entry);
    }
    return notify_qssf(self, event);
}

static enum pending_result profile_on_any_gpus(void *state, struct job *job)
{
    struct lucid *self = state;
    if (!sched_assign_fastest(self->sched, job))
        return PENDING_NO_ROOM;
    self->profiler_held += share_of(job);
    sched_wake_at(self->sched, job,
                  sched_now(self->sched) + sched_start_delay(self->sched, job) +
                      self->profile_time);
    return PENDING_TAKEN;
}

static enum pending_result profile_within_share(void *state, struct job *job)
{
    const struct lucid *self = state;
    return self->profiler_held + share_of(job) > self->profiler_share
               ? PENDING_STOP
               : profile_on_any_gpus(state, job);
}

static int sharing_score(const struct lucid *self, const struct job_profile *profile, int type)
{
    double kept = workload_paired_speed(self->workload, profile, profile, type, false) /
                  profile->packed[type];
    return kept >= TINY_SPEED ? TINY : kept >= MEDIUM_SPEED ? MEDIUM : JUMBO;
}

/* A waiting job is compared with many hosts, and a modelled pair speed is slow to find. Its score
 * cannot go stale, since rates change only while the scheduler has no job. */
static int waiting_score(const struct lucid *self, struct job *job, int type)
{
    struct lucid_job *own = job_state(job);
    type_set bit = type_bit(type);
    if (!(own->scored & bit)) {
        int score = sharing_score(self, job->profile, type);
        own->scored |= bit;
        own->medium |= score >= MEDIUM ? bit : 0;
        own->jumbo |= score == JUMBO ? bit : 0;
    }
    return own->jumbo & bit ? JUMBO : own->medium & bit ? MEDIUM : TINY;
}

static bool suits(const struct lucid *self, struct job *job, const struct lucid_job *candidate)
{
    const struct job *host = job_of_state(candidate);
    const struct demand *demand = &job->profile->demand;
    if (state_of(job)->gpu_time > 2 * candidate->gpu_time)
        return false;
    int type = sched_staged_type(host);
    return demand->types & type_bit(type) && demand->partition == host->profile->demand.partition &&
           (candidate->score == TINY || candidate->score + waiting_score(self, job, type) <= JUMBO);
}

/* Looks only at the hosts that have come since it last found none. */
static bool has_suitable_host(struct lucid *self, struct job *job)
{
    struct lucid_job *own = job_state(job);
    struct link *hosts = &self->hosts[job->profile->demand.gpus];
    for (struct link *at = hosts->previous; at != hosts; at = at->previous) {
        const struct lucid_job *host = container_of(at, struct lucid_job, link);
        if (host->host_number <= own->hosts_seen)
            break;
        if (suits(self, job, host))
            return true;
    }
    own->hosts_seen = self->hosts_added;
    return false;
}

static bool pack(struct lucid *self, struct job *job)
{
    list_for_each (link, &self->hosts[job->profile->demand.gpus]) {
        struct lucid_job *host = container_of(link, struct lucid_job, link);
        if (suits(self, job, host) && sched_assign_beside(self->sched, job, job_of_state(host))) {
            list_remove(link);
            host->stage = PACKED;
            return true;
        }
    }
    return false;
}

/* A job that is too large for the main part runs once that is empty. */
static bool has_share(const struct lucid *self, int64_t share)
{
    return !self->main_held || !share || self->main_held + share <= self->main_share;
}

static bool has_a_chance(void *state, const struct pending_entry *first, type_set types,
                         const double *least)
{
    struct lucid *self = state;
    struct demand smallest = pending_least_demand(first, least);
    return (has_share(self, demand_share(&smallest)) &&
            pending_may_fit(self->sched, first, types, least)) ||
           (state_of(first->job)->packable && has_suitable_host(self, first->job));
}

static void note_start(struct lucid *self, struct job *job, bool alone)
{
    struct lucid_job *own = job_state(job);
    self->main_held += alone ? share_of(job) : 0;
    own->stage = alone ? RUNNING : PACKED;
    if (own->packable)
        own->score = sharing_score(self, job->profile, sched_staged_type(job));
    if (own->packable && alone)
        add_host(self, job);
}

static enum pending_result start(void *state, struct job *job)
{
    struct lucid *self = state;
    bool alone = has_share(self, share_of(job)) && sched_assign_fastest(self->sched, job);
    if (!alone && !(state_of(job)->packable && pack(self, job)))
        return PENDING_NO_ROOM;
    note_start(self, job, alone);
    return PENDING_TAKEN;
}

/* A job that has left the profiler may keep GPUs that no other could take, as on a node that
 * drains. */
static void keep_unused(struct lucid *self, struct job *released)
{
    for (struct job *job = released; job; job = state_of(job)->next_released)
        if (!sched_staged(job) && has_share(self, share_of(job)) &&
            sched_assign_back(self->sched, job)) {
            pending_remove(&self->queue, job_state(job));
            note_start(self, job, true);
        }
}

static bool decide_lucid(void *state)
{
    struct lucid *self = state;
    struct job *released = NULL;
    while (!list_empty(&self->expired)) {
        struct job *job = job_of_state(container_of(self->expired.next, struct lucid_job, link));
        leave_gpus(self, job);
        sched_release(self->sched, job);
        enqueue(self, job);
        state_of(job)->next_released = released;
        released = job;
    }
    pending_offer_fitting(&self->unprofiled, profile_within_share, self);
    pending_offer_filtered(&self->queue, has_a_chance, start, self);
    keep_unused(self, released);
    pending_offer_fitting(&self->unprofiled, profile_on_any_gpus, self);
    return pending_check(&self->queue) && pending_check(&self->unprofiled);
}

static const struct option_spec qssf_options[] = {
    {"skip", OPTION_FLAG, "no", .help = "pass over a job that does not fit"},
    {.type = OPTION_GROUP, .group = runtime_predicted_options},
    {0},
};

const struct policy qssf_policy = {
    .name = "qssf",
    .shape = "queue",
    .summary = "the least predicted GPU time first, without preemption",
    .options = qssf_options,
    .state_bytes = sizeof(struct lucid),
    .job_bytes = sizeof(struct lucid_job),
    .create = create_qssf,
    .notify = notify_qssf,
    .decide = pending_policy_decide,
    .destroy = destroy,
};

static const struct option_spec lucid_options[] = {
    {"profiler", OPTION_COUNT, .help = "GPUs set aside for profiling (default: one in 64)"},
    {"profile", OPTION_TIME, "200", .help = "the longest that a job is profiled"},
    {"pairs", OPTION_FLAG, "yes", .help = "pack jobs that slow each other little"},
    {.type = OPTION_GROUP, .group = runtime_predicted_options},
    {0},
};

const struct policy lucid_policy = {
    .name = "lucid",
    .shape = "queue",
    .summary = "qssf behind a short profiling run, packing jobs that slow each other little",
    .options = lucid_options,
    .restarts = true,
    .state_bytes = sizeof(struct lucid),
    .job_bytes = sizeof(struct lucid_job),
    .create = create_lucid,
    .notify = notify_lucid,
    .decide = decide_lucid,
    .destroy = destroy,
};
