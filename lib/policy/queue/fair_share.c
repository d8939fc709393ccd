/* fair-share: Slurm's multifactor priority, a weighted sum of factors from 0 to 1: the job's age,
 * its association's fair share, its size, its class (QOS) and its own priority. Age and fair share
 * are computed once a period. Jobs start by priority and are never preempted; one that does not fit
 * blocks its partition, unless later ones are backfilled. As in Slurm, a backfill pass ends after
 * `scan` jobs of a partition that do not start.
 *
 * From Slurm's priority/multifactor plug-in. Usage and size count GPUs, where Slurm counts CPUs and
 * nodes, and priorities are not rounded to whole numbers. */
#include "policy/common/backfill_queue.h"
#include "policy/common/fair_factors.h"
#include "policy/common/tenants.h"

/* How a waiting job's age counts: not yet, more each period, or in full. Within one phase all of a
 * tenant's jobs gain alike, so each phase is a tenant of the pending queue, with one offset. */
enum age_phase { NEW, AGEING, AGED, PHASES };

struct fair_job {
    struct backfill_entry entry;
    struct link in_phase; /* in fair_share.phases */
    uint32_t tenant;
    enum age_phase phase;
    double class_priority;
    usec eligible; /* when it arrived, since the origin */
};

/* The weight of each factor in a job's priority. */
struct factor_weights {
    double age, share, size, class, priority;
};

/* A range of values of the priority column. It always includes 0. */
struct priority_range {
    double lowest, highest;
};

struct fair_share {
    struct policy_setup setup;
    struct tenants tenants; /* users within entities */
    struct fair_factors factors;
    uint32_t *account_nodes; /* by entity: its node in `factors`, or 0 until it is added */
    uint32_t *user_nodes;    /* by tenant: its node in `factors` */
    size_t account_capacity, user_capacity;
    struct factor_weights weights;
    struct class_priorities classes;
    struct priority_range seen;  /* over the jobs so far */
    struct priority_range keyed; /* that the waiting jobs' keys are scaled to */
    double cpu_cost;             /* the GPUs that one CPU is billed as */
    bool favour_small, skip;     /* the options `favor` and `skip` */
    usec origin;                 /* the first arrival, from which periods count */
    usec period, max_age;        /* the options of these names */

    /* Without backfill its depth is 0, and its jobs by size have no priorities. */
    struct backfill_queue queue;
    struct link phases[PHASES]; /* the waiting jobs of each phase, the oldest first */
};

/* Waiting jobs get new keys when the range of the priority column has grown by this factor. */
#define RANGE_GROWTH 1.01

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
static double fixed_priority(const struct fair_share *self, struct job *job)
{
    const struct fair_job *state = job_state(job);
    const struct factor_weights *weights = &self->weights;
    double size = job->profile->gpus / fmax(1, self->setup.workload->cluster->gpus);
    double range = self->keyed.highest - self->keyed.lowest;
    return weights->size * (self->favour_small ? 1 - size : size) +
           weights->class * state->class_priority / self->classes.highest +
           (range > 0 ? weights->priority * ((job->spec->priority - self->keyed.lowest) / range)
                      : 0);
}

static double age_points(const struct fair_share *self, usec age)
{
    return self->weights.age * (double)age / (double)self->max_age;
}

static void enqueue(struct fair_share *self, struct job *job)
{
    struct fair_job *state = job_state(job);
    uint32_t tenant = state->tenant * PHASES + state->phase;
    double lost = state->phase == AGEING ? age_points(self, state->eligible) : 0;
    pending_add(&self->queue.in_order, &state->entry.in_order, job,
                (struct sort_key){.value = lost - fixed_priority(self, job)},
                (struct pending_path){&tenant, .depth = 1});
    struct pending_path path = backfill_size_path(&state->entry.backfill);
    path.tenants = &tenant;
    path.depth = 1;
    if (self->queue.depth)
        pending_add(&self->queue.by_size, &state->entry.by_size, job, state->entry.in_order.key,
                    path);
}

static void dequeue(struct fair_share *self, struct fair_job *state)
{
    pending_remove(&self->queue.in_order, &state->entry.in_order);
    if (self->queue.depth)
        pending_remove(&self->queue.by_size, &state->entry.by_size);
}

static void enter_phase(struct fair_share *self, struct job *job, enum age_phase phase)
{
    struct fair_job *state = job_state(job);
    state->phase = phase;
    list_append(&self->phases[phase], &state->in_phase);
    enqueue(self, job);
}

static void leave_phase(struct fair_share *self, struct fair_job *state)
{
    list_remove(&state->in_phase);
    dequeue(self, state);
}

/* Moves on the jobs that were eligible by then. */
static void end_phase(struct fair_share *self, enum age_phase phase, usec time)
{
    while (!list_empty(&self->phases[phase])) {
        struct fair_job *state = container_of(self->phases[phase].next, struct fair_job, in_phase);
        if (state->eligible > time)
            return;
        leave_phase(self, state);
        enter_phase(self, job_of_state(state), phase + 1);
    }
}

static void shift_tenants(const struct fair_share *self, struct pending_queue *queue, usec tick)
{
    double ageing = age_points(self, tick), aged = self->weights.age, weight = self->weights.share;
    for (uint32_t t = 0; t < self->tenants.count; t++) {
        double value = -weight * self->factors.of_node[self->user_nodes[t]];
        pending_shift(queue, t * PHASES + NEW, value);
        pending_shift(queue, t * PHASES + AGEING, value - ageing);
        pending_shift(queue, t * PHASES + AGED, value - aged);
    }
    pending_update_all(queue);
}

static void compute_priorities(struct fair_share *self, usec tick)
{
    fair_factors_compute(&self->factors, tick);
    shift_tenants(self, &self->queue.in_order, tick);
    if (self->queue.depth)
        shift_tenants(self, &self->queue.by_size, tick);
    if (self->weights.age > 0) {
        end_phase(self, NEW, tick - 1);
        end_phase(self, AGEING, tick - self->max_age);
    }
}

static void bill(struct fair_share *self, struct job *job, int sign)
{
    const struct fair_job *state = job_state(job);
    double cpus = (double)self->setup.workload->jobs->requests[job->profile->id].cpu_milli / 1000;
    int64_t cost = demand_share(&job->profile->demand) +
                   llrint(fmin(cpus * self->cpu_cost, MAX_GPUS) * WHOLE_GPU);
    fair_factors_bill(&self->factors, self->user_nodes[state->tenant], sign * cost, tick_of(self),
                      now_of(self));
}

/* An entity's node in the tree of fair shares, added with its ancestors if it is new. NO_NAME if
 * memory runs out. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is at most MAX_ENTITY_DEPTH. */
static uint32_t account_node(struct fair_share *self, uint32_t entity)
{
    if (!arena_reserve(self->setup.arena, self->account_nodes, self->account_capacity, entity + 1))
        return NO_NAME;
    if (entity == ROOT_ENTITY || self->account_nodes[entity])
        return self->account_nodes[entity];
    const struct entity *row = &self->tenants.entities->items[entity];
    struct fair_member account = {account_node(self, row->parent), .weight = row->weight};
    return account.parent == NO_NAME
               ? NO_NAME
               : (self->account_nodes[entity] = fair_factors_add(&self->factors, account));
}

/* The table's rows hold shares whether or not they have jobs. */
static bool add_table(struct fair_share *self)
{
    for (uint32_t e = 0; e < self->tenants.entities->count; e++)
        if (self->tenants.entities->items[e].line && account_node(self, e) == NO_NAME)
            return false;
    return true;
}

static bool add_association(struct fair_share *self, uint32_t id)
{
    const struct tenant *tenant = &self->tenants.items[id];
    struct fair_member user = {account_node(self, tenant->entity), tenant->weight, .is_user = true};
    return user.parent != NO_NAME &&
           arena_reserve(self->setup.arena, self->user_nodes, self->user_capacity, id + 1) &&
           (self->user_nodes[id] = fair_factors_add(&self->factors, user)) != NO_NAME &&
           pending_reserve_tenants(&self->queue.in_order, self->tenants.count * PHASES) &&
           pending_reserve_tenants(&self->queue.by_size, self->tenants.count * PHASES);
}

static bool arrive(struct fair_share *self, struct job *job)
{
    struct fair_job *state = job_state(job);
    if (!class_priority(&self->classes, &self->setup, job->spec, &state->class_priority) ||
        !tenants_admit(&self->tenants, job->spec, &state->tenant))
        return false;
    if (self->tenants.count > self->factors.user_count && !add_association(self, state->tenant))
        return fail_memory(self->setup.diag);
    if (self->origin == TIME_NONE)
        self->origin = sched_now(self->setup.sched);
    self->seen.lowest = fmin(self->seen.lowest, job->spec->priority);
    self->seen.highest = fmax(self->seen.highest, job->spec->priority);
    state->eligible = now_of(self);
    if (self->queue.depth)
        backfill_arrived(&self->queue.pass, &state->entry.backfill, job);
    else
        pending_add(&self->queue.by_size, &state->entry.by_size, job, (struct sort_key){0},
                    (struct pending_path){0});
    enter_phase(self, job, NEW);
    return true;
}

static void stop_waiting(struct fair_share *self, struct fair_job *state)
{
    leave_phase(self, state);
    pending_remove(&self->queue.by_size, &state->entry.by_size);
}

static bool notify(void *state, struct event event)
{
    struct fair_share *self = state;
    if (event.type == EVENT_ARRIVAL)
        return arrive(self, event.job);
    if (event.type == EVENT_CANCELLATION)
        stop_waiting(self, job_state(event.job));
    if (!event_is_stop(event))
        return true;
    bill(self, event.job, -1);
    return !self->queue.depth ||
           backfill_completed(&self->queue.pass,
                              &((struct fair_job *)job_state(event.job))->entry.backfill,
                              event.type == EVENT_EVICTION);
}

static void started(struct backfill_queue *queue, struct job *job)
{
    struct fair_share *self = container_of(queue, struct fair_share, queue);
    stop_waiting(self, job_state(job));
    bill(self, job, 1);
}

static void start_in_order(struct fair_share *self)
{
    pending_begin_pass(&self->queue.in_order, pending_may_fit, self->setup.sched);
    for (struct pending_entry *entry; (entry = pending_next(&self->queue.in_order));)
        if (sched_assign_fastest(self->setup.sched, entry->job))
            started(&self->queue, entry->job);
        else
            pending_rule_out(&self->queue.in_order, entry);
}

/* Scales the priority column to its range so far. */
static void rescale_priorities(struct fair_share *self)
{
    if (self->weights.priority == 0 ||
        self->seen.highest - self->seen.lowest <=
            (self->keyed.highest - self->keyed.lowest) * RANGE_GROWTH)
        return;
    self->keyed = self->seen;
    for (int phase = 0; phase < PHASES; phase++)
        list_for_each (link, &self->phases[phase]) {
            struct fair_job *state = container_of(link, struct fair_job, in_phase);
            dequeue(self, state);
            enqueue(self, job_of_state(state));
        }
}

/* Priorities are computed, and periods waited for, only while some job has room. */
static bool decide(void *state)
{
    struct fair_share *self = state;
    usec wake = TIME_NEVER;
    bool has_room = pending_any_has_room(&self->queue.by_size);
    if (has_room)
        rescale_priorities(self);
    if (has_room && pending_any_may_fit(&self->queue.by_size)) {
        usec tick = tick_of(self);
        size_t waiting = self->queue.in_order.count;
        if (tick != self->factors.computed_for || self->factors.grown)
            compute_priorities(self, tick);
        if (self->queue.depth)
            backfill_fill_gaps(&self->queue, backfill_serve_head(&self->queue));
        else
            start_in_order(self);
        if (self->period && !self->skip &&
            (self->queue.in_order.count == waiting || pending_any_has_room(&self->queue.by_size)))
            wake = self->origin + tick + self->period;
    }
    sched_wake_at(self->setup.sched, NULL, wake);
    return pending_check(&self->queue.in_order) && pending_check(&self->queue.by_size);
}

static bool applied(void *state)
{
    struct fair_share *self = state;
    return !self->queue.depth || backfill_applied(&self->queue.pass);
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
    struct factor_weights *weights = &self->weights;
    self->favour_small = spec_value(setup->spec, "favor")->word == 1;
    self->period = spec_value(setup->spec, "period")->time;
    self->max_age = spec_value(setup->spec, "max_age")->time;
    if (self->max_age <= 0)
        return fail_usage(setup->diag, "fair-share: max_age: expected a time above 0");
    if (self->period && self->period < SECOND)
        return fail_usage(setup->diag, "fair-share: period: expected at least a second, or 0");
    return read_number(setup, "age", &weights->age) &&
           read_number(setup, "share", &weights->share) &&
           read_number(setup, "size", &weights->size) &&
           read_number(setup, "class", &weights->class) &&
           read_number(setup, "priority", &weights->priority) &&
           read_number(setup, "cpu_cost", &self->cpu_cost) &&
           class_priorities_read(&self->classes, setup);
}

static bool read_backfill_options(struct fair_share *self, const struct policy_setup *setup)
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
    self->queue.scan_limit = (size_t)spec_value(spec, "scan")->number;
    self->queue.depth = depth->word >= 0 ? SIZE_MAX : (size_t)depth->number;
    if (self->skip)
        return fail_usage(setup->diag, "fair-share: choose either skip=yes or backfill=yes");
    if (!self->queue.depth || !self->queue.scan_limit)
        return fail_usage(setup->diag, "fair-share: %s: expected at least 1",
                          self->queue.depth ? "scan" : "depth");
    self->queue.started = started;
    return backfill_queue_init(&self->queue, setup);
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct fair_share *self = state;
    self->setup = *setup;
    self->origin = TIME_NONE;
    for (int phase = 0; phase < PHASES; phase++)
        list_init(&self->phases[phase]);
    struct fair_rules rules = {spec_value(setup->spec, "algorithm")->word == 1,
                               spec_value(setup->spec, "dampening")->number,
                               spec_value(setup->spec, "half_life")->time};
    if (rules.dampening <= 0)
        return fail_usage(setup->diag, "fair-share: dampening: expected a number above 0");
    if (!rules.classic && spec_value(setup->spec, "dampening")->given)
        return fail_usage(setup->diag, "fair-share: dampening needs algorithm=classic");
    return read_priority_options(self, setup) && read_backfill_options(self, setup) &&
           tenants_create(&self->tenants, setup, BY_ASSOCIATION) &&
           ((fair_factors_init(&self->factors, rules, setup->arena) && add_table(self)) ||
            fail_memory(setup->diag)) &&
           pending_init(&self->queue.in_order, setup,
                        (struct pending_rules){.block = !self->skip}) &&
           pending_init(&self->queue.by_size, setup,
                        self->queue.depth ? backfill_size_rules(setup)
                                          : (struct pending_rules){.sizes_decide = true});
}

static void finish(void *state)
{
    const struct fair_share *self = state;
    named_numbers_warn(&self->classes.list, &self->setup);
    tenants_warn(&self->tenants);
}

static void destroy(void *state)
{
    struct fair_share *self = state;
    tenants_free(&self->tenants);
    backfill_queue_free(&self->queue);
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
    .reads_priority = true,
    .state_bytes = sizeof(struct fair_share),
    .job_bytes = sizeof(struct fair_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .finish = finish,
    .destroy = destroy,
};
