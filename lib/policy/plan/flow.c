/* flow: order and placement together, as a min-cost flow of GPUs from jobs to types or to waiting
 * (Quincy: Isard et al., SOSP 2009), solved from the last flow (Firmament: Gog et al., OSDI 2016).
 *
 * A unit costs, in seconds: on a type, the part of an hour that the job loses there against its
 * best, a restart if it must move, and the after_delay of inputs that are elsewhere; waiting, an
 * hour, plus `aging` times the wait so far, plus the time that it has run if it is to be preempted.
 *
 * Departures: the placer chooses nodes, but for that of the largest input. A flow cannot keep a
 * gang whole, so one that is split loses an arc and the flow is solved again. */
#include "solve/flow.h"
#include "policy/common/pending_queue.h"

#include <stdlib.h>

#define HORIZON 3600.0
enum { MOST_WAITING = 64 };

struct flow_job {
    struct pending_entry entry; /* while it waits outside the flow */
    struct link link;           /* among the members */
    bool member;                /* it is in the flow */
};

struct quincy {
    struct policy_setup setup;
    double aging;
    bool preempt;
    int waiting_sink;
    struct link members;
    size_t member_count;
    struct pending_queue outside, cpu_jobs; /* the jobs that are not members */
    uint32_t *last_groups; /* by job: the GPU group where it last ran, plus 1; or 0 */
    size_t group_capacity;
    struct job **jobs;
    double *costs;
    int64_t *amounts;
    size_t job_capacity, cost_capacity, amount_capacity, waiting;
};

/* The GPU group of the input that is dearest to move, and what the others' moving costs from a
 * type. */
static uint32_t dearest_input_group(const struct quincy *self, const struct job *job, int type,
                                    double *cost)
{
    const struct workload *workload = self->setup.workload;
    const struct jobs *jobs = workload->jobs;
    uint32_t input_group = NO_NAME;
    usec dearest = 0, elsewhere = 0;
    bool has_inputs = workload->after_delay && job->first_start == TIME_NONE;
    for (uint32_t link = has_inputs ? jobs->after_start[job->index] : 0;
         has_inputs && link < jobs->after_start[job->index + 1]; link++) {
        uint32_t before = jobs->after[link];
        uint32_t gpu_group =
            before < self->group_capacity ? self->last_groups[before] - 1 : NO_NAME;
        if (gpu_group == NO_NAME || workload->cluster->gpu_groups[gpu_group].type != type) {
            elsewhere = usec_max(elsewhere, workload->after_delay[link]);
        } else if (workload->after_delay[link] > dearest) {
            dearest = workload->after_delay[link];
            input_group = gpu_group;
        }
    }
    *cost = to_seconds(elsewhere);
    return input_group;
}

static void set_costs(const struct quincy *self, const struct job *job, double *costs)
{
    usec now = sched_now(self->setup.sched), held = job_held(job, now);
    double restart = to_seconds(restart_time(job->profile, self->setup.overhead)) + 1, most = 0;
    for (int type = 0; type < self->waiting_sink; type++) {
        double inputs;
        dearest_input_group(self, job, type, &inputs);
        bool moves = job->running && type != job->type;
        most = fmax(most, inputs);
        costs[type] =
            !(job->profile->demand.types & type_bit(type)) || (moves && !self->preempt)
                ? INFINITY
                : HORIZON * (1 - job->profile->packed[type]) + inputs + (moves ? restart : 0);
    }
    double *waiting = &costs[self->waiting_sink];
    *waiting = HORIZON + most + self->aging * to_seconds(now - job->spec->submit_time - held);
    if (job->running)
        *waiting += self->preempt ? restart + to_seconds(held) : INFINITY;
}

/* The job's flow. One that is larger than any of its types counts as all of the smallest. */
static int64_t flow_of(const struct quincy *self, const struct job *job)
{
    const struct job_profile *profile = job->profile;
    int64_t amount = demand_share(&profile->demand);
    if (profile->demand.types & ~profile->too_small)
        return amount;
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1) {
        int64_t all =
            (int64_t)self->setup.workload->cluster->types[lowest_bit(rest)].gpus * WHOLE_GPU;
        amount = all < amount ? all : amount;
    }
    return amount;
}

static void put_back(const struct quincy *self, size_t count)
{
    size_t sinks = (size_t)self->waiting_sink + 1;
    int64_t *spare = self->amounts + count * sinks;
    spare[self->waiting_sink] = UNLIMITED;
    for (int type = 0; type < self->waiting_sink; type++)
        spare[type] = sched_free_share(self->setup.sched, NO_NAME, type);
    for (size_t i = 0; i < count; i++)
        for (size_t sink = 0; sink < sinks; sink++) {
            const struct job *job = self->jobs[i];
            bool here = (int)sink == (job->running ? job->type : self->waiting_sink);
            self->amounts[i * sinks + sink] = here ? flow_of(self, job) : 0;
        }
}

/* Where all of the job's flow goes, or -1. */
static int sink_of(const struct quincy *self, size_t i)
{
    const int64_t *amounts = self->amounts + i * ((size_t)self->waiting_sink + 1);
    for (int sink = 0; sink <= self->waiting_sink; sink++)
        if (amounts[sink])
            return amounts[sink] == flow_of(self, self->jobs[i]) ? sink : -1;
    return -1;
}

/* Each split gang loses its arc with the least flow, other than the one that it began on. */
static bool narrow_split_gangs(const struct quincy *self, size_t count)
{
    size_t sinks = (size_t)self->waiting_sink + 1;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const int64_t *amounts = self->amounts + i * sinks;
        int own = self->jobs[i]->running ? self->jobs[i]->type : self->waiting_sink, least = -1;
        for (int sink = 0; sink_of(self, i) < 0 && sink < (int)sinks; sink++)
            if (sink != own && amounts[sink] && (least < 0 || amounts[sink] < amounts[least]))
                least = sink;
        if (least >= 0)
            self->costs[i * sinks + (size_t)least] = INFINITY;
        any |= least >= 0;
    }
    return any;
}

static bool start_on(const struct quincy *self, struct job *job, int type)
{
    double unused;
    uint32_t gpu_group = dearest_input_group(self, job, type, &unused);
    return gpu_group == NO_NAME ? sched_assign(self->setup.sched, job, type)
                                : sched_assign_near(self->setup.sched, job, gpu_group);
}

static bool start_anyhow(struct sched *sched, struct job *job, bool may_move)
{
    return may_move ? sched_assign_fastest(sched, job) : sched_assign_back(sched, job);
}

static double waiting_cost(const struct quincy *self, size_t i)
{
    return self->costs[i * ((size_t)self->waiting_sink + 1) + (size_t)self->waiting_sink];
}

/* A job that is too large for the type that the flow gave it takes the rest of its GPUs from jobs
 * whose waiting costs less, the last to join first. */
static void make_room_to_span(const struct quincy *self, size_t count, size_t i, int type)
{
    struct sched *sched = self->setup.sched;
    struct job *job = self->jobs[i];
    type_set types = type_bit(type) | profile_span_with(job->profile, type);
    for (size_t other = job->profile->too_small & type_bit(type) ? count : 0; other--;) {
        struct job *victim = self->jobs[other];
        if (!sched_staged(victim) || !(types & type_bit(sched_staged_type(victim))) ||
            waiting_cost(self, other) >= waiting_cost(self, i))
            continue;
        sched_release(sched, victim);
        if (start_on(self, job, type))
            return;
    }
}

static void apply(const struct quincy *self, size_t count)
{
    struct sched *sched = self->setup.sched;
    for (size_t i = 0; i < count; i++)
        if (self->jobs[i]->running && sink_of(self, i) != self->jobs[i]->type)
            sched_release(sched, self->jobs[i]);
    for (size_t i = 0; i < count; i++) {
        int sink = sink_of(self, i);
        if (!sched_staged(self->jobs[i]) && sink >= 0 && sink < self->waiting_sink &&
            !start_on(self, self->jobs[i], sink))
            make_room_to_span(self, count, i, sink);
    }
    /* What nodes or split gangs have left over. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++)
            if (!sched_staged(self->jobs[i]))
                start_anyhow(sched, self->jobs[i], pass);
}

static enum pending_result admit(void *state, struct job *job)
{
    struct quincy *self = state;
    struct flow_job *own = job_state(job);
    if (self->waiting >= MOST_WAITING)
        return PENDING_STOP;
    list_append(&self->members, &own->link);
    own->member = true;
    self->member_count++;
    self->waiting++;
    return PENDING_TAKEN;
}

/* A job that could not start even on free GPUs must not push others out of the flow. */
static bool is_held(const struct quincy *self, const struct job *job)
{
    return !sched_within_limits(self->setup.sched, job) ||
           sched_awaits_reservation(self->setup.sched, job);
}

static enum pending_result admit_unless_held(void *state, struct job *job)
{
    return is_held(state, job) ? PENDING_PASSED : admit(state, job);
}

/* Beyond the jobs that the flow takes in, the rest start in order on what it leaves. */
static enum pending_result start_outside_flow(void *state, struct job *job)
{
    struct quincy *self = state;
    self->waiting = 0;
    return sched_assign_fastest(self->setup.sched, job) ? admit(self, job) : PENDING_NO_ROOM;
}

static void leave_flow(struct quincy *self, struct flow_job *own)
{
    list_remove(&own->link);
    own->member = false;
    self->member_count--;
}

static struct pending_queue *queue_for(struct quincy *self, const struct job *job)
{
    return job->profile->demand.gpus ? &self->outside : &self->cpu_jobs;
}

static void wait_outside(struct quincy *self, struct job *job)
{
    pending_add(queue_for(self, job), &((struct flow_job *)job_state(job))->entry, job,
                (struct sort_key){0}, (struct pending_path){0});
}

static void choose_members(struct quincy *self)
{
    self->waiting = 0;
    for (struct link *at = self->members.next, *next; at != &self->members; at = next) {
        struct flow_job *own = container_of(at, struct flow_job, link);
        struct job *job = job_of_state(own);
        next = at->next;
        if (job->running || !is_held(self, job)) {
            self->waiting += !job->running;
            continue;
        }
        leave_flow(self, own);
        wait_outside(self, job);
    }
    pending_offer(&self->outside, admit_unless_held, self);
}

static bool decide(void *state)
{
    struct quincy *self = state;
    choose_members(self);
    size_t sinks = (size_t)self->waiting_sink + 1, count = 0,
           cells = (self->member_count + 1) * sinks;
    if (!array_reserve(self->jobs, self->job_capacity, self->member_count) ||
        !array_reserve(self->costs, self->cost_capacity, cells) ||
        !array_reserve(self->amounts, self->amount_capacity, cells))
        return fail_memory(self->setup.diag);
    list_for_each (link, &self->members) {
        self->jobs[count] = job_of_state(container_of(link, struct flow_job, link));
        set_costs(self, self->jobs[count], self->costs + count * sinks);
        count++;
    }
    for (size_t sink = 0; sink < sinks; sink++)
        self->costs[count * sinks + sink] = 0;
    do {
        put_back(self, count);
        flow_improve(&(struct flow){count + 1, (int)sinks, self->costs, self->amounts});
    } while (narrow_split_gangs(self, count));
    apply(self, count);
    pending_offer(&self->outside, start_outside_flow, self);
    pending_start_all(&self->cpu_jobs);
    return pending_check(&self->outside) && pending_check(&self->cpu_jobs);
}

/* A job that is submitted later may name any of these as its input. */
static bool applied(void *state)
{
    struct quincy *self = state;
    struct sched *sched = self->setup.sched;
    for (struct job *job = NULL; (job = sched_next_running(sched, job));) {
        if (job->started != sched_now(sched))
            continue;
        if (!arena_reserve(self->setup.arena, self->last_groups, self->group_capacity,
                           job->index + 1))
            return fail_memory(self->setup.diag);
        self->last_groups[job->index] = sched_first_group(sched, job) + 1;
    }
    return true;
}

static bool notify(void *state, struct event event)
{
    struct quincy *self = state;
    struct flow_job *own = job_state(event.job);
    if (event.type == EVENT_ARRIVAL)
        wait_outside(self, event.job);
    else if (own->member)
        leave_flow(self, own);
    else
        pending_remove(queue_for(self, event.job), &own->entry);
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct quincy *self = state;
    *self = (struct quincy){*setup, fmin(spec_value(setup->spec, "aging")->number, 1e3),
                            spec_flag(setup->spec, "preempt"),
                            .waiting_sink = setup->workload->cluster->type_count};
    list_init(&self->members);
    return pending_init(&self->outside, setup, (struct pending_rules){0}) &&
           pending_init(&self->cpu_jobs, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct quincy *self = state;
    pending_free(&self->outside);
    pending_free(&self->cpu_jobs);
    mem_free(self->jobs);
    mem_free(self->costs);
    mem_free(self->amounts);
}

static const struct option_spec options[] = {
    {"aging", OPTION_NUMBER, "0.5", .help = "what a second of waiting adds to the cost of more"},
    {"preempt", OPTION_FLAG, "yes", .help = "let the flow move and stop running jobs"},
    {0},
};

const struct policy flow_policy = {
    .name = "flow",
    .shape = "plan",
    .summary = "who runs and on which type, as one min-cost flow (Quincy, Firmament)",
    .options = options,
    .needs = NEEDS_SPEEDS,
    .state_bytes = sizeof(struct quincy),
    .job_bytes = sizeof(struct flow_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .destroy = destroy,
};
