/* kueue: Kubernetes' job queueing (kueue.sigs.k8s.io, the concept pages). In each cycle the first
 * waiting job of every ClusterQueue is given flavors. These jobs are then admitted in turn if their
 * quota is still there: those that do not borrow first, or under fair sharing those of the lowest
 * share. An admitted job holds its quota, and starts as soon as nodes have room for it. */
#include "policy/kueue/kueue.h"

#include "base/parse.h"
#include "model/site_rules.h"
#include "policy/common/request_kinds.h"
#include "policy/own_quotas.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool create(void *state, const struct policy_setup *setup)
{
    struct kueue *self = state;
    self->setup = *setup;
    self->cluster.arena = setup->arena;
    self->cluster.fair = spec_flag(setup->spec, "fair");
    self->strict_first = spec_flag(setup->spec, "strict_first");
    const struct option_value *long_queue = spec_value(setup->spec, "long");
    self->long_queue = long_queue->word >= 0 ? SIZE_MAX : (size_t)long_queue->number;
    list_init(&self->hopeless);
    list_init(&self->live);
    self->decides_from = -TIME_NEVER;
    if (spec_flag(setup->spec, "live")) {
        if (!setup->workload->site || setup->workload->site->settings.dump_time == TIME_NEVER)
            return fail(setup->diag, "kueue: live=yes needs a site with a dump_time");
        self->decides_from = setup->workload->site->settings.dump_time;
    }
    struct table_source queues = {.path = spec_value(setup->spec, "queues")->text};
    if (!queues.path && setup->workload->site)
        queues = setup->workload->site->queues;
    self->has_queues = queues.path;
    return cohort_tree_load(&self->cluster.tree, queues, setup->workload->cluster, setup->arena,
                            setup->diag) &&
           pod_placer_init(&self->pods, setup) &&
           rack_chooser_init(&self->racks, &self->pods, setup) &&
           pending_init(&self->unplaced, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct kueue *self = state;
    for (size_t i = 0; i < self->head_count; i++)
        pending_free(&self->heads[i]->waiting);
    pending_free(&self->unplaced);
    intern_table_free(&self->kinds);
    intern_table_free(&self->quota_groups);
    cohort_tree_free(&self->cluster.tree);
}

/* The entity names a ClusterQueue, or a LocalQueue in the user's namespace. */
static struct cohort *find_queue(const struct kueue *self, const struct job_spec *spec)
{
    const struct jobs *jobs = self->setup.workload->jobs;
    const struct cohort_tree *tree = &self->cluster.tree;
    const char *user = interned_text(&jobs->users, spec->user);
    const char *entity = interned_text(&jobs->entities, spec->entity);
    char local[512], usual[512];
    snprintf(local, sizeof local, "%s/%s", user, entity);
    snprintf(usual, sizeof usual, "%s/" DEFAULT_QUEUE, user);
    const char *const names[] = {entity, local, usual, DEFAULT_QUEUE};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint32_t id = intern_find(&tree->queue_names, names[i], strlen(names[i]));
        if (id != NO_NAME)
            return tree->queues[id];
    }
    return NULL;
}

/* The job's cell in a column, or "". It lives in `arena`. */
static const char *cell_of(const struct kueue *self, const struct job *job, const char *name,
                           struct arena *arena)
{
    const struct jobs *jobs = self->setup.workload->jobs;
    int column = jobs_column(jobs, name);
    char *buffer = column == NO_COLUMN ? NULL : arena_alloc(arena, job_cell_bytes(job->spec), 1);
    self->setup.arena->failed |= arena->failed;
    return buffer ? job_cell(jobs, job->spec, column, buffer) : "";
}

static bool fail_cell(const struct kueue *self, const struct job *job, const char *expected,
                      const char *text)
{
    return fail(self->setup.diag, "%s:%u: %s, got \"%s\"", self->setup.workload->jobs->source,
                job->spec->line, expected, escaped(text).text);
}

static bool read_topology(const struct kueue *self, const struct job *job,
                          enum topology_request *topology)
{
    if (!self->racks.capacity || !job->profile->demand.gpus)
        return true;
    struct arena arena = {0};
    const char *text = cell_of(self, job, "topology", &arena);
    *topology = !strcasecmp(text, "required")    ? TOPOLOGY_REQUIRED
                : !strcasecmp(text, "preferred") ? TOPOLOGY_PREFERRED
                                                 : TOPOLOGY_ANY;
    bool read = *topology != TOPOLOGY_ANY || !*text ||
                fail_cell(self, job, "topology: expected required or preferred", text);
    arena_free(&arena);
    return read;
}

/* A shape settles the GPUs on each node already. */
static bool read_pod_gpus(const struct kueue *self, const struct job *job, int32_t *pod_gpus)
{
    const struct demand *demand = &job->profile->demand;
    if (!self->pods.capacity || demand->gpus < 2 || demand->nodes)
        return true;
    struct arena arena = {0};
    const char *text = cell_of(self, job, POD_GPUS_COLUMN, &arena);
    int64_t gpus = 0;
    bool read = !*text ||
                (parse_integer(text, &gpus) && gpus >= 0 && (!gpus || demand->gpus % gpus == 0)) ||
                fail_cell(self, job,
                          POD_GPUS_COLUMN ": expected a whole number that divides num_gpus", text);
    *pod_gpus = read && gpus > 1 ? (int32_t)gpus : 0;
    arena_free(&arena);
    return read;
}

/* Under live=yes, has a job with a running_since started at that time. */
static bool read_running_since(struct kueue *self, struct job *job)
{
    struct kueue_job *state = job_state(job);
    if (self->decides_from == -TIME_NEVER || job->first_start != TIME_NONE)
        return true;
    struct arena arena = {0};
    const char *text = cell_of(self, job, "running_since", &arena);
    usec since = 0;
    bool read = !*text || parse_seconds(text, &since) ||
                fail_cell(self, job, "running_since: expected seconds", text);
    state->live = read && *text;
    arena_free(&arena);
    list_init(&state->link);
    if (state->live && since > sched_now(self->setup.sched))
        sched_wake_at(self->setup.sched, job, since);
    else if (state->live)
        list_append(&self->live, &state->link);
    return read;
}

static bool add_head(struct kueue *self, struct cohort *queue)
{
    struct queue_head *head = arena_array(self->setup.arena, struct queue_head, 1);
    if (!head ||
        !arena_reserve(self->setup.arena, self->heads, self->head_capacity, self->head_count + 1))
        return fail_memory(self->setup.diag);
    head->queue = queue;
    self->strict_heads += queue->settings.strict;
    self->heads[self->head_count++] = queue->head = head;
    return pending_init(&head->waiting, &self->setup, (struct pending_rules){.by_request = true});
}

/* Equal for the jobs of one ClusterQueue that ask for the same. */
static uint32_t quota_group(struct kueue *self, const struct kueue_job *state)
{
    uint64_t key[] = {(uintptr_t)state->queue, job_of_state(state)->spec->request, state->types,
                      state->unfit_flavors};
    uint32_t id = intern(&self->quota_groups, key, sizeof key);
    self->setup.arena->failed |= id == NO_NAME;
    return id + 1;
}

void kueue_enqueue(struct kueue *self, struct pending_queue *queue, struct kueue_job *state,
                   type_set types)
{
    struct job *job = job_of_state(state);
    uint32_t kind = request_kind(&self->kinds, self->setup.workload, job);
    if (state->pod_gpus && kind != NO_NAME) {
        uint32_t with_pods[] = {kind, (uint32_t)state->pod_gpus};
        kind = intern(&self->kinds, with_pods, sizeof with_pods);
    }
    uint32_t variant = kind * TOPOLOGY_REQUESTS + state->topology;
    queue->failed |= kind == NO_NAME;
    if (self->has_queues && queue != &self->unplaced)
        sched_set_quota_group(self->setup.sched, job, quota_group(self, state));
    pending_add(queue, &state->entry, job, (struct sort_key){.value = -state->priority},
                (struct pending_path){.variant = variant, .types = types});
}

static void queue_or_reject(struct kueue *self, struct kueue_job *state)
{
    const struct job *job = job_of_state(state);
    bool needs_rack = state->topology == TOPOLOGY_REQUIRED;
    state->types =
        job->profile->span_with ? state->types : sched_allowed_types(self->setup.sched, job);
    if (state->pod_gpus)
        confine_to_pods(&self->pods, &self->cluster.tree, state);
    if (needs_rack)
        state->types = types_with_a_rack(&self->racks, state, state->types, true);
    state->hopeless = !state->queue || ((needs_rack || state->pod_gpus) && !state->types) ||
                      !could_ever_admit(&self->cluster, state);
    if (state->hopeless)
        list_append(&self->hopeless, &state->link);
    else
        kueue_enqueue(self, &state->queue->head->waiting, state, 0);
}

static bool has_priority(const struct kueue *self, const struct job *job)
{
    struct arena arena = {0};
    bool given = job->spec->priority != 0 || *cell_of(self, job, "priority", &arena);
    arena_free(&arena);
    return given;
}

static bool arrive(struct kueue *self, struct job *job)
{
    const struct jobs *jobs = self->setup.workload->jobs;
    const struct cohort_tree *tree = &self->cluster.tree;
    const struct job_request *request = &jobs->requests[job->spec->request];
    const char *class_name = interned_text(&jobs->classes, job->spec->class_name);
    uint32_t class = intern_find(&tree->class_names, class_name, strlen(class_name));
    struct kueue_job *state = job_state(job);
    *state = (struct kueue_job){.queue = find_queue(self, job->spec),
                                .request = {{(int64_t)request->gpus * request->share,
                                             request->cpu_milli, request->memory_mb}},
                                .types = job->profile->demand.types,
                                .priority = class != NO_NAME && !has_priority(self, job)
                                                ? tree->class_priorities[class]
                                                : job->spec->priority};
    if (!read_topology(self, job, &state->topology) ||
        !read_pod_gpus(self, job, &state->pod_gpus) || !read_running_since(self, job) ||
        (state->queue && !state->queue->head && !add_head(self, state->queue)))
        return false;
    if (!state->live)
        queue_or_reject(self, state);
    return true;
}

void kueue_forget(struct kueue *self, struct kueue_job *job)
{
    if (job->hopeless || job->live) {
        list_remove(&job->link);
    } else if (job->admission) {
        list_remove(&job->link);
        cohort_charge(job->queue, &job->usage, -1);
        pending_remove(&self->unplaced, &job->entry);
        job->admission = 0;
    } else if (job->queue) {
        pending_remove(&job->queue->head->waiting, &job->entry);
    }
}

static bool notify(void *state, struct event event)
{
    struct kueue *self = state;
    self->has_freed |= event_is_stop(event);
    if (event_is_stop(event) || event.type == EVENT_CANCELLATION)
        kueue_forget(self, job_state(event.job));
    if (event.type == EVENT_TIMER && event.job)
        list_append(&self->live, &((struct kueue_job *)job_state(event.job))->link);
    return event.type != EVENT_ARRIVAL || arrive(self, event.job);
}

static void reject_hopeless(struct kueue *self)
{
    while (!list_empty(&self->hopeless)) {
        struct kueue_job *state = container_of(self->hopeless.next, struct kueue_job, link);
        if (!self->warned)
            diag_warn(self->setup.diag, "kueue: job \"%s\" is rejected, as are any like it: %s",
                      escaped(job_id(job_of_state(state)->spec)).text,
                      state->queue
                          ? "no flavor's quota, rack or nodes could ever hold it"
                          : "its entity names no queue, and there is no queue \"default\"");
        self->warned = true;
        list_remove(&state->link);
        sched_reject(self->setup.sched, job_of_state(state));
    }
}

/* The nodes of running jobs are chosen anew, which may leave no room for the whole pods of one.
 * It must hold its GPUs all the same. */
static bool place_live_job(struct kueue *self, struct kueue_job *state)
{
    int32_t pod_gpus = state->pod_gpus;
    bool placed = kueue_place(self, state);
    state->pod_gpus = 0;
    placed = placed || (pod_gpus && kueue_place(self, state));
    state->pod_gpus = pod_gpus;
    return placed;
}

/* A running job of the live queue is admitted in the flavors of its column running_on. One without
 * a queue or flavors is a pod that Kueue does not manage: it takes nodes, and no quota. */
static void start_live_jobs(struct kueue *self)
{
    while (!list_empty(&self->live)) {
        struct kueue_job *state = container_of(self->live.next, struct kueue_job, link);
        struct job *job = job_of_state(state);
        kueue_forget(self, state);
        state->live = false;
        struct arena arena = {0};
        const char *flavors = cell_of(self, job, "running_on", &arena);
        if (state->queue &&
            (strcmp(flavors, NO_FLAVORS) != 0 || state->queue == self->cluster.tree.unmanaged)) {
            state->usage = usage_in_flavors(&self->cluster, state, flavors);
            kueue_take_quota(self, state, place_live_job(self, state));
        } else if (!sched_assign_fastest(self->setup.sched, job)) {
            queue_or_reject(self, state);
        }
        arena_free(&arena);
    }
}

/* A job that is preempted may preempt in turn only in the next decision. That follows at once, but
 * only so often, since jobs can preempt each other in a circle. */
static void run_cycles(struct kueue *self, bool strict_only)
{
    enum { MOST_DECISIONS = 8 };
    self->strict_only = strict_only;
    self->evicted = true;
    for (int i = 0; self->evicted && i < MOST_DECISIONS; i++) {
        self->evicted = false;
        self->cluster.decision++;
        kueue_begin_cycles(self);
        while (kueue_run_cycle(self))
            continue;
    }
}

static bool decide(void *state)
{
    struct kueue *self = state;
    uint64_t admissions = self->admissions;
    sched_waive_rules(self->setup.sched, true);
    start_live_jobs(self);
    sched_waive_rules(self->setup.sched, false);
    reject_hopeless(self);
    kueue_place_admitted(self);
    bool admits = sched_now(self->setup.sched) >= self->decides_from;
    if (!admits)
        sched_wake_at(self->setup.sched, NULL, self->decides_from);
    /* Kueue tries the first job of a StrictFIFO queue all the time, and a job that another queue
     * has passed over only a second after quota is freed. */
    if (admits && self->has_freed && self->strict_first && self->strict_heads &&
        self->strict_heads < self->head_count)
        run_cycles(self, true);
    if (admits)
        run_cycles(self, false);
    self->has_freed = false;
    if (self->admissions > admissions) /* a preemption may have freed nodes */
        kueue_place_admitted(self);
    for (size_t i = 0; i < self->head_count; i++)
        if (!pending_check(&self->heads[i]->waiting))
            return false;
    return pending_check(&self->unplaced) &&
           (!self->setup.arena->failed || fail_memory(self->setup.diag));
}

static const struct quota_account *quota_refusal_of(void *self, const struct job *job)
{
    return refusing_account(&((struct kueue *)self)->cluster, (const void *)job->state);
}

static const struct option_spec options[] = {
    {"queues", OPTION_TEXT,
     .help = "a queues table (default: the site's, else one queue with all GPUs)"},
    {"fair", OPTION_FLAG, "no", .help = "order and preempt by fair sharing"},
    {"strict_first", OPTION_FLAG, "yes",
     .help = "StrictFIFO queues get freed quota first, as from Kueue 0.17"},
    {"long", OPTION_COUNT, "100", "in a longer queue, jobs that lack quota take no cycle",
     .words = "never"},
    {"live", OPTION_FLAG, "no",
     .help = "take the running jobs from the live queue, and decide from dump_time"},
    {0},
};

const struct policy kueue_policy = {
    .name = "kueue",
    .shape = "queue",
    .summary = "Kubernetes' Kueue: quotas by flavor, cohorts, borrowing and preemption",
    .options = options,
    .reads_priority = true,
    .state_bytes = sizeof(struct kueue),
    .job_bytes = sizeof(struct kueue_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .refusing_account = quota_refusal_of,
    .destroy = destroy,
};
