/* flow: order and placement together, as a min-cost flow of GPUs from jobs to machines or to
 * waiting (Quincy: Isard et al., SOSP 2009), solved from the last flow (Firmament: Gog et al., OSDI
 * 2016). flow_network.h has the graph and its costs.
 *
 * Departures: among machines that are alike for a job, the placer chooses. A flow cannot keep a
 * gang whole, so one that is split loses an arc and the flow is solved again. */
#include "policy/common/pending_queue.h"
#include "policy/plan/flow_network.h"

enum { MOST_WAITING = 64 };

struct flow_job {
    struct pending_entry entry; /* while it waits outside the flow */
    struct link link;           /* among the members */
    bool member;                /* it is in the flow */
};

struct quincy {
    struct policy_setup setup;
    struct flow_network network;
    struct link members;
    size_t member_count, waiting;
    struct pending_queue outside, cpu_jobs; /* the jobs that are not members */
};

static bool start_anyhow(struct sched *sched, struct job *job, bool may_move)
{
    return may_move ? sched_assign_fastest(sched, job) : sched_assign_back(sched, job);
}

/* A job that is too large for the type that the flow gave it takes the rest of its GPUs from jobs
 * whose waiting costs less, the last to join first. */
static void make_room_to_span(const struct flow_network *network, size_t i, int type)
{
    struct sched *sched = network->setup->sched;
    struct job *job = network->jobs[i];
    type_set types = type_bit(type) | profile_span_with(job->profile, type);
    for (size_t other = job->profile->too_small & type_bit(type) ? network->job_count : 0;
         other--;) {
        struct job *victim = network->jobs[other];
        if (!sched_staged(victim) || !(types & type_bit(sched_staged_type(victim))) ||
            flow_waiting_cost(network, other) >= flow_waiting_cost(network, i))
            continue;
        sched_release(sched, victim);
        if (sched_assign(sched, job, type))
            return;
    }
}

/* Starts the jobs that the flow sends to a certain machine, or else those that it sends to a type.
 */
static void start_targets(const struct flow_network *network, bool on_machines)
{
    struct sched *sched = network->setup->sched;
    for (size_t i = 0; i < network->job_count; i++) {
        struct job *job = network->jobs[i];
        if (sched_staged(job))
            continue;
        struct flow_target target = flow_target_of(network, i);
        if (target.type == NO_TYPE || on_machines != (target.machine != NO_NAME))
            continue;
        if (!(on_machines ? sched_assign_near(sched, job, target.machine)
                          : sched_assign(sched, job, target.type)))
            make_room_to_span(network, i, target.type);
    }
}

static void apply(const struct flow_network *network)
{
    struct sched *sched = network->setup->sched;
    for (size_t i = 0; i < network->job_count; i++)
        if (network->jobs[i]->running && !flow_target_of(network, i).stays)
            sched_release(sched, network->jobs[i]);
    if (network->machine_count)
        start_targets(network, true);
    start_targets(network, false);
}

/* Starts jobs in order on what nodes or split gangs have left over. */
static void start_others(const struct flow_network *network)
{
    struct sched *sched = network->setup->sched;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < network->job_count; i++)
            if (!sched_staged(network->jobs[i]))
                start_anyhow(sched, network->jobs[i], pass);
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

/* Beyond the jobs that the flow takes in, the rest start in order on what it leaves. They then join
 * it, unless fractions have made it larger than jobs of whole GPUs could. */
static enum pending_result start_outside_flow(void *state, struct job *job)
{
    struct quincy *self = state;
    self->waiting = 0;
    if (!sched_assign_fastest(self->setup.sched, job))
        return PENDING_NO_ROOM;
    size_t most = MOST_WAITING + (size_t)self->setup.workload->cluster->gpus;
    return self->member_count < most ? admit(self, job) : PENDING_TAKEN;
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

/* Solves and applies the flow of the members in a group of partitions. */
static bool serve_group(struct quincy *self, uint32_t leader)
{
    struct flow_network *network = &self->network;
    network->leader = leader;
    network->job_count = 0;
    list_for_each (link, &self->members) {
        struct job *job = job_of_state(container_of(link, struct flow_job, link));
        if (partition_group_of(&network->groups, job) == leader)
            network->jobs[network->job_count++] = job;
    }
    if (leader != NO_NAME && !network->job_count)
        return true;
    if (!flow_network_solve(network))
        return false;
    if (network->has_flow)
        apply(network);
    start_others(network);
    return true;
}

static bool serve_members(struct quincy *self)
{
    struct flow_network *network = &self->network;
    if (!array_reserve(network->jobs, network->job_capacity, self->member_count))
        return fail_memory(self->setup.diag);
    if (network->groups.united)
        return serve_group(self, NO_NAME);
    for (uint32_t p = 0; p < self->setup.workload->cluster->partitions.count; p++)
        if (network->groups.partitions[p].leader == p && !serve_group(self, p))
            return false;
    return true;
}

static bool decide(void *state)
{
    struct quincy *self = state;
    choose_members(self);
    if (!serve_members(self))
        return false;
    pending_offer_fitting(&self->outside, start_outside_flow, self);
    pending_start_all(&self->cpu_jobs);
    return pending_check(&self->outside) && pending_check(&self->cpu_jobs);
}

static bool applied(void *state)
{
    struct quincy *self = state;
    struct sched *sched = self->setup.sched;
    for (struct job *job = NULL; (job = sched_next_running(sched, job));)
        if (job->started == sched_now(sched) && !job_inputs_started(&self->network.inputs, job))
            return false;
    return true;
}

static bool notify(void *state, struct event event)
{
    struct quincy *self = state;
    struct flow_job *own = job_state(event.job);
    if (event.type == EVENT_ARRIVAL) {
        if (!flow_network_admit(&self->network, event.job))
            return false;
        wait_outside(self, event.job);
        return true;
    }
    if (event.type == EVENT_COMPLETION)
        job_inputs_completed(&self->network.inputs, event.job);
    if (own->member)
        leave_flow(self, own);
    else
        pending_remove(queue_for(self, event.job), &own->entry);
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct quincy *self = state;
    const struct option_value *solves = spec_value(setup->spec, "solves");
    if (solves->word < 0 && solves->number < 1)
        return fail_usage(setup->diag, "flow: solves: expected at least 1");
    self->setup = *setup;
    self->network =
        (struct flow_network){&self->setup, fmin(spec_value(setup->spec, "aging")->number, 1e3),
                              .preempt = spec_flag(setup->spec, "preempt"),
                              .most_solves = solves->word < 0 ? solves->number : INFINITY};
    list_init(&self->members);
    return flow_network_init(&self->network) &&
           pending_init(&self->outside, setup, (struct pending_rules){0}) &&
           pending_init(&self->cpu_jobs, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct quincy *self = state;
    pending_free(&self->outside);
    pending_free(&self->cpu_jobs);
    flow_network_free(&self->network);
}

static const struct option_spec options[] = {
    {"aging", OPTION_NUMBER, "0.5", .help = "what a second of waiting adds to the cost of more"},
    {"preempt", OPTION_FLAG, "yes", .help = "let the flow move and stop running jobs"},
    {"solves", OPTION_COUNT, "8", "the most solves in a decision, to keep gangs whole",
     .words = "all"},
    {0},
};

const struct policy flow_policy = {
    .name = "flow",
    .shape = "plan",
    .summary = "who runs and on which machine, as one min-cost flow (Quincy, Firmament)",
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
