/* fair-share: Slurm's multifactor priority, a weighted sum of factors from 0 to 1: the job's age,
 * its association's fair share, its size, its class (QOS) and its own priority. Age and fair share
 * are computed once a period. Jobs start by priority and are never preempted; one that does not fit
 * blocks its partition, unless later ones are backfilled.
 *
 * From Slurm's priority/multifactor plug-in. Usage and size count GPUs, where Slurm counts CPUs and
 * nodes, and priorities are not rounded to whole numbers. */
#include "policy/common/pending_queue.h"
#include "policy/queue/backfill_pass.h"
#include "policy/queue/fair_factors.h"

/* Within one phase all of a tenant's jobs gain alike, so each is an owner that shifts them. */
enum phase { NEW, AGEING, AGED, PHASES };

struct fair_job {
    struct pending_entry place, by_length;
    struct backfill_job backfill;
    struct link in_phase;
    struct job *next_aside;
    enum phase phase;
    usec eligible; /* since the origin */
};

struct weights {
    double age, share, size, class, priority;
};

/* Of one partition, in one decision. */
struct scan {
    uint64_t decision;
    size_t jobs;
};

struct fair_share {
    struct policy_setup setup;
    struct tenants tenants;
    struct fair_factors factors;
    struct weights weights;
    const double *classes;
    double highest_class, lowest_priority, highest_priority, cpu_cost;
    bool favour_small, skip;
    usec origin, period, max_age;
    struct pending_queue waiting;
    struct pending_queue profiles; /* the same jobs by what they ask for, the shortest first */
    struct link phases[PHASES];    /* and by age */

    size_t depth, scan_limit; /* 0 reservations: no backfill */
    struct backfill_pass pass;
    struct scan *scans;
    uint64_t decision;
    struct job *aside;
};

static usec now_of(const struct fair_share *self)
{
    return sched_now(self->setup.sched) - self->origin;
}

/* The start of the current period. */
static usec tick_of(const struct fair_share *self)
{
    return self->period ? now_of(self) / self->period * self->period : now_of(self);
}

/* The part of the priority that never changes. */
static double fixed_priority(const struct fair_share *self, const struct job *job)
{
    const struct weights *weights = &self->weights;
    double size = job->profile->gpus / fmax(1, self->setup.workload->cluster->gpus);
    double range = self->highest_priority - self->lowest_priority;
    return weights->size * (self->favour_small ? 1 - size : size) +
           weights->class * class_priority(self->classes, job->spec) / self->highest_class +
           (range > 0 ? weights->priority * ((job->spec->priority - self->lowest_priority) / range)
                      : 0);
}

static double age_points(const struct fair_share *self, usec age)
{
    return self->weights.age * (double)age / (double)self->max_age;
}

static void line_up(struct fair_share *self, struct job *job)
{
    struct fair_job *state = job_state(job);
    uint32_t owner = self->tenants.of_job[job->index] * PHASES + state->phase;
    double lost = state->phase == AGEING ? age_points(self, state->eligible) : 0;
    pending_add(&self->waiting, &state->place, job,
                (struct sort_key){.value = lost - fixed_priority(self, job)},
                (struct pending_path){&owner, 1, .any_demand = !self->skip});
}

static void enter_phase(struct fair_share *self, struct job *job, enum phase phase)
{
    struct fair_job *state = job_state(job);
    state->phase = phase;
    list_append(&self->phases[phase], &state->in_phase);
    line_up(self, job);
}

static void leave_phase(struct fair_share *self, struct fair_job *state)
{
    list_remove(&state->in_phase);
    pending_remove(&self->waiting, &state->place);
}

/* Moves on the jobs that were eligible by then. */
static void end_phase(struct fair_share *self, enum phase phase, usec time)
{
    while (!list_empty(&self->phases[phase])) {
        struct fair_job *state = container_of(self->phases[phase].next, struct fair_job, in_phase);
        if (state->eligible > time)
            return;
        leave_phase(self, state);
        enter_phase(self, job_of_state(state), phase + 1);
    }
}

static void compute_priorities(struct fair_share *self, usec tick)
{
    if (self->weights.age > 0) {
        end_phase(self, NEW, tick - 1);
        end_phase(self, AGEING, tick - self->max_age);
    }
    fair_factors_compute(&self->factors, tick);
    const double ages[PHASES] = {[AGEING] = age_points(self, tick), [AGED] = self->weights.age};
    struct pending_tenant *owner = self->waiting.tenants;
    for (size_t t = 0; t < self->tenants.count; t++)
        for (int phase = 0; phase < PHASES; phase++)
            owner++->offset.value = -self->weights.share * self->factors.of_tenant[t] - ages[phase];
    pending_update_all(&self->waiting);
}

static void bill(struct fair_share *self, const struct job *job, int sign)
{
    double cpus = (double)self->setup.workload->jobs->requests[job->profile->id].cpu_milli / 1000;
    int64_t cost = demand_share(&job->profile->demand) +
                   llrint(fmin(cpus * self->cpu_cost, MAX_GPUS) * WHOLE_GPU);
    fair_factors_bill(&self->factors, self->tenants.of_job[job->index], sign * cost, tick_of(self),
                      now_of(self));
}

static void arrive(struct fair_share *self, struct job *job)
{
    struct fair_job *state = job_state(job);
    state->eligible = now_of(self);
    enter_phase(self, job, NEW);
    if (self->depth)
        backfill_arrived(&self->pass, &state->backfill, job);
    pending_add(&self->profiles, &state->by_length, job,
                (struct sort_key){.value = state->backfill.work},
                (struct pending_path){.variant = self->depth ? job->profile->id : 0});
}

static bool notify(void *state, struct event event)
{
    struct fair_share *self = state;
    if (event.type == EVENT_ARRIVAL)
        arrive(self, event.job);
    if (!event_is_stop(event))
        return true;
    bill(self, event.job, -1);
    return !self->depth ||
           backfill_completed(&self->pass, &((struct fair_job *)job_state(event.job))->backfill,
                              event.type == EVENT_EVICTION);
}

static void note_start(struct fair_share *self, struct job *job)
{
    struct fair_job *state = job_state(job);
    leave_phase(self, state);
    pending_remove(&self->profiles, &state->by_length);
    bill(self, job, 1);
}

static bool start(void *state, struct job *job)
{
    struct fair_share *self = state;
    if (!sched_assign_fastest(self->setup.sched, job))
        return false;
    note_start(self, job);
    return true;
}

/* Whether the reservations so far leave room for any job of the partition, wherever it stands. */
static bool gap_left(const struct fair_share *self, uint32_t partition)
{
    list_for_each (link, &self->profiles.subqueues) {
        const struct pending_entry *shortest = &subqueue_of(link)->entry;
        if (shortest->job->profile->demand.partition == partition &&
            shortest->key.value <= backfill_most_work(&self->pass, shortest->job, true))
            return true;
    }
    return false;
}

/* A job that cannot start is set aside for the rest of the pass, to get at those behind it. */
static bool backfill(void *context, struct job *job)
{
    struct fair_share *self = context;
    struct fair_job *state = job_state(job);
    uint32_t partition = job->profile->demand.partition;
    struct scan *scan = &self->scans[(uint32_t)(partition + 1)];
    if (scan->decision != self->decision)
        *scan = (struct scan){.decision = self->decision};
    if (scan->jobs >= self->scan_limit)
        return false;
    bool started = backfill_start(&self->pass, &state->backfill) == BACKFILL_STARTED;
    bool reserves = !started && backfill_reservations(&self->pass, job) < self->depth;
    if (reserves)
        backfill_reserve(&self->pass, &state->backfill);
    if (started) {
        note_start(self, job);
    } else {
        pending_remove(&self->waiting, &state->place);
        state->next_aside = self->aside;
        self->aside = job;
        scan->jobs++;
    }
    if (scan->jobs && (started || reserves) && !gap_left(self, partition))
        scan->jobs = self->scan_limit;
    return true;
}

static bool any_could_fit(const struct fair_share *self)
{
    list_for_each (link, &self->profiles.subqueues)
        if (could_fit(self->setup.sched, subqueue_of(link)->entry.job))
            return true;
    return false;
}

/* Priorities are computed, and periods waited for, only while some job has room. */
static bool decide(void *state)
{
    struct fair_share *self = state;
    usec tick = tick_of(self);
    if (any_could_fit(self)) {
        if (tick != self->factors.computed_for)
            compute_priorities(self, tick);
        self->decision++;
        pending_schedule_pass(&self->waiting, self->depth ? backfill : start, self);
    }
    for (struct job *job; (job = self->aside);) {
        self->aside = ((struct fair_job *)job_state(job))->next_aside;
        line_up(self, job);
    }
    bool order_matters = self->period && !self->skip && any_could_fit(self);
    sched_wake_at(self->setup.sched, NULL,
                  order_matters ? self->origin + tick + self->period : TIME_NEVER);
    return !(self->waiting.failed || self->profiles.failed) || fail_memory(self->setup.diag);
}

static bool applied(void *state)
{
    struct fair_share *self = state;
    return !self->depth || backfill_applied(&self->pass);
}

static bool read_number(const struct policy_setup *setup, const char *key, double *number)
{
    *number = spec_value(setup->spec, key)->number;
    return *number <= UINT32_MAX ||
           fail_usage(setup->diag, "fair-share: %s: expected at most 4294967295, got %g", key,
                      *number);
}

static bool read_priority_options(struct fair_share *self, const struct policy_setup *setup)
{
    const struct jobs *jobs = setup->workload->jobs;
    struct weights *weights = &self->weights;
    self->favour_small = spec_value(setup->spec, "favor")->word == 1;
    self->period = spec_value(setup->spec, "period")->time;
    self->max_age = spec_value(setup->spec, "max_age")->time;
    if (self->max_age <= 0)
        return fail_usage(setup->diag, "fair-share: max_age: expected a time above 0");
    if (self->period && self->period < SECOND)
        return fail_usage(setup->diag, "fair-share: period: expected at least a second, or 0");
    for (size_t j = 0; j < jobs->count; j++) {
        self->lowest_priority = fmin(self->lowest_priority, jobs->specs[j].priority);
        self->highest_priority = fmax(self->highest_priority, jobs->specs[j].priority);
    }
    return read_number(setup, "age", &weights->age) &&
           read_number(setup, "share", &weights->share) &&
           read_number(setup, "size", &weights->size) &&
           read_number(setup, "class", &weights->class) &&
           read_number(setup, "priority", &weights->priority) &&
           read_number(setup, "cpu_cost", &self->cpu_cost) &&
           (self->classes = read_classes(setup, &self->highest_class));
}

static bool start_backfill(struct fair_share *self, const struct policy_setup *setup)
{
    static const char *const needs_backfill[] = {"depth", "scan", "estimate", "noise"};
    const struct spec *spec = setup->spec;
    self->skip = spec_flag(spec, "skip");
    if (!spec_flag(spec, "backfill")) {
        for (size_t i = 0; i < COUNT_OF(needs_backfill); i++)
            if (spec_value(spec, needs_backfill[i])->given)
                return fail_usage(setup->diag, "fair-share: %s needs backfill=yes",
                                  needs_backfill[i]);
        return true;
    }
    const struct option_value *depth = spec_value(spec, "depth");
    self->scan_limit = (size_t)spec_value(spec, "scan")->number;
    self->depth = depth->word >= 0 ? SIZE_MAX : (size_t)depth->number;
    if (self->skip)
        return fail_usage(setup->diag, "fair-share: choose either skip=yes or backfill=yes");
    if (!self->depth || !self->scan_limit)
        return fail_usage(setup->diag, "fair-share: %s: expected at least 1",
                          self->depth ? "scan" : "depth");
    self->scans =
        arena_array(setup->arena, struct scan, setup->workload->cluster->partitions.count + 1);
    return self->scans ? backfill_init(&self->pass, setup) : fail_memory(setup->diag);
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct fair_share *self = state;
    const struct workload *workload = setup->workload;
    self->setup = *setup;
    self->origin = workload->jobs->specs[workload->by_submit[0]].submit_time;
    for (int phase = 0; phase < PHASES; phase++)
        list_init(&self->phases[phase]);
    struct fair_rules rules = {spec_value(setup->spec, "algorithm")->word == 1,
                               spec_value(setup->spec, "dampening")->number,
                               spec_value(setup->spec, "half_life")->time};
    if (rules.dampening <= 0)
        return fail_usage(setup->diag, "fair-share: dampening: expected a number above 0");
    if (!rules.classic && spec_value(setup->spec, "dampening")->given)
        return fail_usage(setup->diag, "fair-share: dampening needs algorithm=classic");
    return read_priority_options(self, setup) && start_backfill(self, setup) &&
           tenants_create(&self->tenants, setup, BY_ASSOCIATION) &&
           tenants_weigh(&self->tenants, setup) &&
           (fair_factors_init(&self->factors, &self->tenants, rules, setup->arena) ||
            fail_memory(setup->diag)) &&
           pending_init(&self->waiting, setup, self->tenants.count * PHASES,
                        (struct pending_rules){.block = !self->skip}) &&
           pending_init(&self->profiles, setup, 0, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct fair_share *self = state;
    tenants_free(&self->tenants);
    pending_free(&self->waiting);
    pending_free(&self->profiles);
    backfill_free(&self->pass);
}

static const struct option_spec options[] = {
    {"age", OPTION_NUMBER, "1000", .help = "the weight of the time waited"},
    {"share", OPTION_NUMBER, "10000", .help = "the weight of the fair-share factor"},
    {"size", OPTION_NUMBER, "1000", .help = "the weight of the job's part of all GPUs"},
    {"class", OPTION_NUMBER, "1000", .help = "the weight of its class's priority (QOS)"},
    {"priority", OPTION_NUMBER, "0", .help = "the weight of its priority column"},
    {"max_age", OPTION_TIME, "7d", .help = "the wait that earns all of the age weight"},
    {"favor", OPTION_CHOICE, "large", "which size earns more", .words = "large|small"},
    {.type = OPTION_GROUP, .group = class_options},
    {"algorithm", OPTION_CHOICE, "tree", "Fair Tree, or 2^(-usage/shares)",
     .words = "tree|classic"},
    {"dampening", OPTION_NUMBER, "1", .help = "divides the classic exponent"},
    {"half_life", OPTION_TIME, "7d", .help = "of usage; 0 for no decay"},
    {"period", OPTION_TIME, "5m", .help = "between computations of priority; 0 for every event"},
    {"cpu_cost", OPTION_NUMBER, "0", .help = "the GPUs that one CPU is billed as"},
    {.type = OPTION_GROUP, .group = tenant_weight_options},
    {"skip", OPTION_FLAG, "no", .help = "pass over a job that does not fit"},
    {"backfill", OPTION_FLAG, "no", .help = "reserve for it, and start later jobs in the gaps"},
    {"depth", OPTION_COUNT, "1", "how many waiting jobs get a reservation", .words = "all"},
    {"scan", OPTION_COUNT, "500", .help = "how many that do not start a backfill pass looks at"},
    {.type = OPTION_GROUP, .group = runtime_column_options},
    {0},
};

const struct policy fair_share_policy = {
    .name = "fair-share",
    .shape = "queue",
    .summary = "Slurm's multifactor priority: past usage against shares, age, size and class",
    .options = options,
    .state_bytes = sizeof(struct fair_share),
    .job_bytes = sizeof(struct fair_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .destroy = destroy,
};
