/* tetris: of the jobs that fit, start the one with the highest a - e * w, again and again. Its
 * alignment a is the dot product of its demand and what is free where it would go; w is its run
 * time times the sum of its demands; and e is the candidates' mean a over their mean w. Tenants
 * outside the 1 - fairness with the lowest dominant shares get only what those cannot use.
 *
 * After Grandl et al., "Multi-Resource Packing for Cluster Schedulers", SIGCOMM 2014. There a job
 * is many tasks, and each machine chooses among them. Here a job is one gang, fairness is between
 * tenants, and the placer proposes the nodes. The candidates are the shortest job of each demand,
 * up to the `window` shortest that fit. */
#include "estimate/runtime.h"
#include "policy/common/pending_queue.h"
#include "policy/queue/dominant_share.h"

#include <stdlib.h>

enum side { FAVOURED, OTHERS };

/* A tenant. While it has waiting jobs it is on one side. */
struct tetris_tenant {
    double share;
    uint64_t turn; /* breaks ties: when it began to wait, or was last served */
    size_t waiting;
    enum side side;
    uint32_t id;
    struct heap_node node;
};

struct candidate {
    struct pending_entry *entry;
    double alignment;
    type_set types;
};

struct tetris {
    struct dominant dominant;
    struct pending_queue waiting; /* the tier is the tenant's side, the value the job's work */
    struct runtime runtime;
    struct diag *diag;
    double fairness, shortness;
    struct tetris_tenant **tenants; /* by tenant */
    size_t tenant_capacity, window;
    struct heap_node *sides[2]; /* each with its tenant nearest to the other side first */
    size_t side_counts[2];
    uint64_t turn;
    struct candidate *candidates;
    uint64_t search;    /* counts the searches for candidates */
    uint64_t *found_in; /* by demand: the last search in which it had a candidate */
    size_t candidate_capacity, demand_capacity;
};

static bool create(void *state, const struct policy_setup *setup)
{
    struct tetris *self = state;
    self->diag = setup->diag;
    self->fairness = spec_value(setup->spec, "fairness")->number;
    self->shortness = spec_value(setup->spec, "short")->number;
    if (self->fairness > 1)
        return fail_usage(setup->diag, "tetris: fairness: expected a number from 0 to 1, got %g",
                          self->fairness);
    const struct option_value *window = spec_value(setup->spec, "window");
    self->window = window->word >= 0 ? SIZE_MAX : (size_t)window->number;
    if (!self->window)
        return fail_usage(setup->diag, "tetris: window: expected at least 1, or all");
    runtime_init(&self->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    return dominant_create(&self->dominant, setup) &&
           pending_init(&self->waiting, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct tetris *self = state;
    tenants_free(&self->dominant.tenants);
    pending_free(&self->waiting);
    runtime_free(&self->runtime);
    mem_free(self->candidates);
}

static struct tetris_tenant *tenant_at(const struct heap_node *node)
{
    return container_of(node, struct tetris_tenant, node);
}

static bool has_lower_share(const struct tetris_tenant *a, const struct tetris_tenant *b)
{
    return a->share != b->share ? a->share < b->share : a->turn < b->turn;
}

static bool border_first(const struct heap_node *a, const struct heap_node *b, const void *unused)
{
    (void)unused;
    return has_lower_share(tenant_at(a), tenant_at(b)) == (tenant_at(a)->side == OTHERS);
}

static void leave_side(struct tetris *self, struct tetris_tenant *tenant)
{
    heap_remove(&self->sides[tenant->side], &tenant->node, border_first, NULL);
    self->side_counts[tenant->side]--;
}

static void join_side(struct tetris *self, struct tetris_tenant *tenant)
{
    heap_insert(&self->sides[tenant->side], &tenant->node, border_first, NULL);
    self->side_counts[tenant->side]++;
}

static void cross_over(struct tetris *self, enum side from)
{
    struct tetris_tenant *tenant = tenant_at(self->sides[from]);
    leave_side(self, tenant);
    tenant->side = from == FAVOURED ? OTHERS : FAVOURED;
    join_side(self, tenant);
    self->waiting.tenants[tenant->id].tier = tenant->side;
    pending_update(&self->waiting, tenant->id);
}

static void balance_sides(struct tetris *self)
{
    double tenants = (double)(self->side_counts[FAVOURED] + self->side_counts[OTHERS]);
    size_t wanted = (size_t)fmax(1, ceil((1 - self->fairness) * tenants - 1e-9));
    for (;;) {
        struct heap_node *last = self->sides[FAVOURED], *next = self->sides[OTHERS];
        if (self->side_counts[FAVOURED] > wanted)
            cross_over(self, FAVOURED);
        else if (next && (self->side_counts[FAVOURED] < wanted ||
                          has_lower_share(tenant_at(next), tenant_at(last))))
            cross_over(self, OTHERS);
        else
            return;
    }
}

static struct tetris_tenant *tenant_of(const struct tetris *self, struct job *job)
{
    return self->tenants[((const struct pending_entry *)job_state(job))->tenant];
}

/* The job starts (sign 1) or ends (-1). */
static void book(struct tetris *self, struct job *job, int sign)
{
    struct tetris_tenant *tenant = tenant_of(self, job);
    if (tenant->waiting)
        leave_side(self, tenant);
    tenant->share = dominant_book(&self->dominant, tenant->id, job, sign);
    if (sign > 0) {
        tenant->waiting--;
        tenant->turn = ++self->turn;
    }
    if (tenant->waiting)
        join_side(self, tenant);
}

/* Of the job's demand and `other`, both relative to the largest node. */
static double dot_product(const struct tetris *self, const struct job *job, struct resources other)
{
    struct resources asked = resources_of(&job->profile->demand);
    double sum = 0;
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        double unit = (double)self->dominant.largest.of[r];
        if (unit > 0)
            sum += (double)asked.of[r] / unit * fmin(1, (double)other.of[r] / unit);
    }
    return sum;
}

/* The tenant of a job that arrives; NULL on failure. */
static struct tetris_tenant *admit(struct tetris *self, const struct job *job)
{
    struct arena *arena = self->dominant.tenants.setup.arena;
    uint32_t id;
    if (!dominant_admit(&self->dominant, &self->waiting, job, &id))
        return NULL;
    if (!arena_reserve(arena, self->tenants, self->tenant_capacity, id + 1) ||
        (!self->tenants[id] &&
         !(self->tenants[id] = arena_array(arena, struct tetris_tenant, 1)))) {
        (void)fail_memory(self->diag);
        return NULL;
    }
    self->tenants[id]->id = id;
    return self->tenants[id];
}

static bool arrive(struct tetris *self, struct job *job)
{
    struct tetris_tenant *tenant = admit(self, job);
    if (!tenant)
        return false;
    double work = 0;
    if (self->shortness > 0)
        work = runtime_left(&self->runtime, job->spec, job->work_left) *
               dot_product(self, job, self->dominant.largest);
    pending_add(&self->waiting, job_state(job), job, (struct sort_key){.value = work},
                (struct pending_path){&tenant->id, .depth = 1});
    if (!tenant->waiting++) {
        tenant->turn = ++self->turn;
        join_side(self, tenant);
    }
    return true;
}

static void cancel(struct tetris *self, struct job *job)
{
    struct tetris_tenant *tenant = tenant_of(self, job);
    pending_remove(&self->waiting, job_state(job));
    if (!--tenant->waiting)
        leave_side(self, tenant);
}

static bool notify(void *state, struct event event)
{
    struct tetris *self = state;
    if (event.type == EVENT_ARRIVAL)
        return arrive(self, event.job);
    if (event.type == EVENT_CANCELLATION)
        cancel(self, event.job);
    if (!event_is_stop(event))
        return true;
    book(self, event.job, -1);
    return event.type == EVENT_EVICTION || runtime_learn(&self->runtime, event.job->spec) ||
           fail_memory(self->diag);
}

/* On the fastest types that have room, and among those the best aligned. */
static bool align(const struct tetris *self, struct candidate *candidate)
{
    struct sched *sched = self->waiting.sched;
    const struct job *job = candidate->entry->job;
    struct resources room;
    if (!job->profile->demand.gpus) {
        bool fits = sched_room_at(sched, job, NO_TYPE, &room);
        candidate->alignment = fits ? dot_product(self, job, room) : 0;
        return fits;
    }
    for (int next = 0; next < job->profile->type_count && !candidate->types;)
        for (type_set tier = next_speed_tier(job->profile, &next); tier; tier &= tier - 1) {
            int type = __builtin_ctzll(tier);
            if (!sched_room_at(sched, job, type, &room))
                continue;
            double alignment = dot_product(self, job, room);
            if (!candidate->types || alignment > candidate->alignment)
                *candidate = (struct candidate){candidate->entry, alignment, type_bit(type)};
        }
    return candidate->types;
}

/* The candidates of the favoured side, or if it has none, those of the other. Limits and advance
 * reservations make the queue offer several jobs of one demand. The window counts them all. */
static size_t find_candidates(struct tetris *self)
{
    struct pending_queue *waiting = &self->waiting;
    size_t count = 0, seen = 0;
    self->search++;
    pending_rewind(waiting);
    for (struct pending_entry *entry; seen < self->window && (entry = pending_next(waiting));) {
        if (count && self->tenants[entry->tenant]->side !=
                         self->tenants[self->candidates->entry->tenant]->side)
            break;
        uint32_t demand = entry->job->profile->demand.id;
        if (!array_reserve(self->candidates, self->candidate_capacity, count + 1) ||
            !arena_reserve(self->dominant.tenants.setup.arena, self->found_in,
                           self->demand_capacity, (size_t)demand + 1)) {
            waiting->failed = true;
            return 0;
        }
        self->candidates[count] = (struct candidate){.entry = entry};
        bool repeated = self->found_in[demand] == self->search;
        if (repeated || align(self, &self->candidates[count])) {
            pending_pass_over(waiting, entry);
            self->found_in[demand] = self->search;
            count += !repeated;
            seen++;
        } else {
            pending_rule_out(waiting, entry);
        }
    }
    return count;
}

static const struct candidate *best_of(const struct tetris *self, size_t count)
{
    const struct candidate *first = self->candidates, *best = first;
    double alignments = 0, works = 0, best_score = -INFINITY;
    for (const struct candidate *one = first; one < first + count; one++) {
        alignments += one->alignment;
        works += one->entry->key.value;
    }
    double epsilon = works > 0 ? self->shortness * alignments / works : 0;
    for (const struct candidate *one = first; one < first + count; one++) {
        double score = one->alignment - epsilon * one->entry->key.value;
        /* Sums in another order round otherwise, and must not decide a tie. */
        bool tied = fabs(score - best_score) <= 1e-12 * alignments;
        if (tied ? one->entry->submit_order < best->entry->submit_order : score > best_score) {
            best = one;
            best_score = score;
        }
    }
    return best;
}

static void start(struct tetris *self, const struct candidate *chosen)
{
    struct sched *sched = self->waiting.sched;
    struct job *job = chosen->entry->job;
    if (!sched_assign(sched, job, chosen->types ? __builtin_ctzll(chosen->types) : NO_TYPE)) {
        /* A placer that draws lots need not find room twice. */
        pending_rule_out(&self->waiting, chosen->entry);
        return;
    }
    pending_remove(&self->waiting, job_state(job));
    book(self, job, 1);
}

static bool decide(void *state)
{
    struct tetris *self = state;
    pending_begin_pass(&self->waiting, pending_may_fit, self->waiting.sched);
    for (;;) {
        balance_sides(self);
        size_t count = find_candidates(self);
        if (!count)
            return pending_check(&self->waiting);
        start(self, best_of(self, count));
    }
}

static void finish(void *state)
{
    tenants_warn(&((struct tetris *)state)->dominant.tenants);
}

static const struct option_spec options[] = {
    {"fairness", OPTION_NUMBER, "0.25",
     .help = "the part of the waiting tenants, the best served, that must yield to the rest"},
    {"short", OPTION_NUMBER, "1", .help = "the weight of little work against alignment"},
    {"window", OPTION_COUNT, "64", "how many candidates are compared", .words = "all"},
    {.type = OPTION_GROUP, .group = dominant_options},
    {.type = OPTION_GROUP, .group = runtime_exact_options},
    {0},
};

const struct policy tetris_policy = {
    .name = "tetris",
    .shape = "queue",
    .summary = "the job that best matches the free GPUs, CPUs and memory, favouring short ones",
    .options = options,
    .needs = NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct tetris),
    .job_bytes = sizeof(struct pending_entry),
    .create = create,
    .notify = notify,
    .decide = decide,
    .finish = finish,
    .destroy = destroy,
};
