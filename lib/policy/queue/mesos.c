/* mesos: scheduling on two levels. The master offers all that is free on a node to the framework
 * with the lowest dominant share, and the framework fills it with its jobs, the oldest first. Only
 * then are the shares compared again. A framework may decline: for up to `delay`, a job waits for
 * the node that has its input, and a gang for nodes on which it is packed (delay scheduling). What
 * one framework declines is offered to the next.
 *
 * Hindman et al., "Mesos: A Platform for Fine-Grained Resource Sharing in the Data Center", NSDI
 * 2011. Departures: offers take no time, the placer orders them, and nothing is revoked. */
#include "policy/common/job_inputs.h"
#include "policy/queue/dominant_share.h"

#include "place/pool_nodes.h"

#define FIRST_IN_TURN (-1.0) /* stands for the share of a framework that has an offer open */

struct mesos_job {
    struct pending_entry entry;
    bool has_declined;
    usec patient_until; /* set when it first declines */
    struct job *next_started;
};

/* The node that a framework is filling. */
struct offer {
    uint32_t framework; /* NO_NAME if no offer is open */
    uint32_t gpu_group;
    double share; /* the framework's, with what it has accepted */
};

struct mesos {
    struct dominant dominant;
    struct pending_queue waiting;
    struct job_inputs inputs;
    const struct capacity *capacity;
    usec delay;
    struct offer offer;
    struct job *started; /* in this decision */
};

static void set_share(struct mesos *self, uint32_t framework, double share)
{
    self->waiting.tenants[framework].value = share;
    pending_update(&self->waiting, framework);
}

static bool has_room(const struct mesos *self, const struct job *job, uint32_t gpu_group)
{
    const struct capacity *capacity = self->capacity;
    const struct demand *demand = &job->profile->demand;
    const struct gpu_group *group = &capacity->cluster->gpu_groups[gpu_group];
    const struct node_state *node = &capacity->nodes[group->node];
    if (!(demand->types & type_bit(group->type)) || demand->nodes > 1)
        return false;
    struct place_request request = {capacity, .spec = job->spec, .profile = job->profile,
                                    .pool =
                                        capacity_pool(capacity, demand->partition, group->type)};
    for (const struct membership *at = node->members; at < node->members + node->member_count; at++)
        if (at->pool == request.pool)
            return node_room(&request, at->pool_node) >= demand->gpus;
    return false;
}

static bool assign_to_group(struct mesos *self, struct job *job, uint32_t gpu_group)
{
    return has_room(self, job, gpu_group) && sched_assign_near(self->waiting.sched, job, gpu_group);
}

/* The GPU group that has the job's input, if it could ever hold the job; else NO_NAME. */
static uint32_t input_group(const struct mesos *self, const struct job *job,
                            struct locality locality)
{
    if (locality.gpu_group == NO_NAME)
        return NO_NAME;
    const struct gpu_group *group = &self->capacity->cluster->gpu_groups[locality.gpu_group];
    const struct demand *demand = &job->profile->demand;
    bool holds =
        demand->types & type_bit(group->type) && group->gpus >= demand->gpus && demand->nodes <= 1;
    return holds ? locality.gpu_group : NO_NAME;
}

static bool is_slowed_by_spreading(const struct job *job)
{
    int type = sched_staged_type(job);
    return type != NO_TYPE && job->profile->spread[type] < job->profile->packed[type] &&
           placement_is_spread(sched_staged_placement(job), job->profile, type);
}

/* Whether a staged job would rather wait, which it does for no more than `most`. */
static bool declines(struct mesos *self, struct job *job, usec most)
{
    struct sched *sched = self->waiting.sched;
    struct mesos_job *state = job_state(job);
    usec now = sched_now(sched);
    if (!state->has_declined)
        state->patient_until = now + self->delay;
    if (now >= state->patient_until)
        return false;
    state->has_declined = true;
    sched_release(sched, job);
    sched_wake_at(sched, job, now + usec_min(state->patient_until - now, most));
    return true;
}

static void accept_offer(struct mesos *self, struct pending_entry *entry)
{
    struct job *job = entry->job;
    const struct placement *placement = sched_staged_placement(job);
    double share = dominant_book(&self->dominant, entry->tenant, job, 1);
    pending_remove(&self->waiting, entry);
    sched_wake_at(self->waiting.sched, job, TIME_NEVER);
    ((struct mesos_job *)job_state(job))->next_started = self->started;
    self->started = job;
    if (!placement->count) {
        set_share(self, entry->tenant, share);
        return;
    }
    if (self->offer.framework == NO_NAME)
        set_share(self, entry->tenant, FIRST_IN_TURN);
    self->offer = (struct offer){
        entry->tenant, self->capacity->group_of[placement->gpus[placement->count - 1]], share};
}

static void close_offer(struct mesos *self)
{
    set_share(self, self->offer.framework, self->offer.share);
    self->offer.framework = NO_NAME;
}

static void fill_offer(struct mesos *self, struct pending_entry *entry)
{
    uint32_t wanted = input_group(self, entry->job, job_locality(&self->inputs, entry->job));
    if (entry->tenant == self->offer.framework &&
        (wanted == NO_NAME || wanted == self->offer.gpu_group) &&
        assign_to_group(self, entry->job, self->offer.gpu_group))
        accept_offer(self, entry);
    else
        close_offer(self);
}

static void make_offer(struct mesos *self, struct pending_entry *entry)
{
    struct job *job = entry->job;
    struct locality locality = job_locality(&self->inputs, job);
    uint32_t wanted = input_group(self, job, locality);
    bool local = wanted != NO_NAME && assign_to_group(self, job, wanted);
    if (!local && !sched_assign_fastest(self->waiting.sched, job))
        pending_rule_out(&self->waiting, entry);
    else if (wanted != NO_NAME ? !local && declines(self, job, locality.elsewhere)
                               : is_slowed_by_spreading(job) && declines(self, job, self->delay))
        pending_set_aside(&self->waiting, entry);
    else
        accept_offer(self, entry);
}

static bool decide(void *state)
{
    struct mesos *self = state;
    pending_begin_pass(&self->waiting, pending_may_fit, self->waiting.sched);
    for (struct pending_entry *entry; (entry = pending_next(&self->waiting));)
        (self->offer.framework == NO_NAME ? make_offer : fill_offer)(self, entry);
    if (self->offer.framework != NO_NAME)
        close_offer(self);
    pending_restore(&self->waiting);
    return pending_check(&self->waiting);
}

static bool applied(void *state)
{
    struct mesos *self = state;
    for (; self->started;
         self->started = ((struct mesos_job *)job_state(self->started))->next_started)
        if (!job_inputs_started(&self->inputs, self->started))
            return false;
    return true;
}

static bool notify(void *state, struct event event)
{
    struct mesos *self = state;
    struct pending_entry *entry = job_state(event.job);
    uint32_t framework;
    if (event.type == EVENT_COMPLETION)
        job_inputs_completed(&self->inputs, event.job);
    if (event.type == EVENT_CANCELLATION)
        pending_remove(&self->waiting, entry);
    if (event_is_stop(event))
        set_share(self, entry->tenant,
                  dominant_book(&self->dominant, entry->tenant, event.job, -1));
    if (event.type != EVENT_ARRIVAL)
        return true;
    if (!dominant_admit(&self->dominant, &self->waiting, event.job, &framework))
        return false;
    pending_add(&self->waiting, entry, event.job, (struct sort_key){0},
                (struct pending_path){&framework, .depth = 1});
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct mesos *self = state;
    self->delay = spec_value(setup->spec, "delay")->time;
    self->offer.framework = NO_NAME;
    self->inputs.setup = &self->dominant.tenants.setup;
    return (self->capacity = sched_watch_capacity(setup->sched)) &&
           dominant_create(&self->dominant, setup) &&
           pending_init(&self->waiting, setup, (struct pending_rules){0});
}

static void finish(void *state)
{
    tenants_warn(&((struct mesos *)state)->dominant.tenants);
}

static void destroy(void *state)
{
    struct mesos *self = state;
    tenants_free(&self->dominant.tenants);
    pending_free(&self->waiting);
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = dominant_options},
    {"delay", OPTION_TIME, "5m", .help = "how long a job declines offers of worse nodes"},
    {0},
};

const struct policy mesos_policy = {
    .name = "mesos",
    .shape = "queue",
    .summary = "nodes are offered to users by dominant share, who may decline them",
    .options = options,
    .state_bytes = sizeof(struct mesos),
    .job_bytes = sizeof(struct mesos_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = applied,
    .finish = finish,
    .destroy = destroy,
};
