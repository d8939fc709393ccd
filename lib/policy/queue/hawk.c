/* hawk: short jobs probe random nodes, as under sparrow. A central scheduler queues each long job
 * at the node with the least long work ahead, outside a part of the nodes that is reserved for
 * short jobs. A node with an idle GPU and an empty queue asks a few random nodes, and steals the
 * first run of short jobs' probes that waits behind a long job.
 *
 * Delgado et al., "Hawk: Hybrid Datacenter Scheduling", USENIX ATC 2015, and its simulator.
 * Departures: those of sparrow. A long job that only reserved nodes could hold may use them. */
#include "policy/common/run_times.h"
#include "policy/queue/node_queues.h"

enum { MOST_ATTEMPTS = 1000, STEALING_STREAM = 0x73746561 };

struct hawk {
    struct node_queues queues;
    struct run_times run_times;
    usec long_job;
    int attempts;
    double *drained_at; /* by node: when its long work would end, if spread over all its GPUs */
    uint32_t *general;  /* the nodes that are not reserved */
    uint32_t general_count;
    struct rng rng;
};

/* A node for a long job. */
struct choice {
    const struct pool_node *pool_node;
    int type;
    double wait;
};

static int32_t gpus_of(const struct hawk *self, const struct pool_node *pool_node)
{
    return self->queues.capacity->cluster->gpu_groups[pool_node->gpu_group].gpus;
}

/* As far as the central scheduler knows, which does not see short jobs. */
static double expected_wait(const struct hawk *self, const struct job *job,
                            const struct pool_node *pool_node, int type)
{
    int64_t part = demand_share(&job->profile->demand) / nodes_needed(job, type);
    if (self->queues.nodes[pool_node->node].long_share + part <=
        (int64_t)gpus_of(self, pool_node) * WHOLE_GPU)
        return 0;
    return fmax(1, self->drained_at[pool_node->node] - (double)sched_now(self->queues.setup.sched));
}

/* Of the nodes that the job has not chosen yet. Ties go to the faster type, then to the first. */
static struct choice least_waiting(const struct hawk *self, const struct job *job, type_set types,
                                   bool use_reserved)
{
    const struct node_queues *queues = &self->queues;
    struct choice best = {.wait = INFINITY};
    for (int i = 0; i < job->profile->type_count; i++) {
        int type = job->profile->fastest_first[i];
        const struct pool *pool =
            capacity_pool(queues->capacity, job->profile->demand.partition, type);
        for (uint32_t n = 0; types & type_bit(type) && best.wait > 0 && n < pool->node_count; n++) {
            const struct pool_node *at = &pool->pool_nodes[n];
            const struct node_queue *node = &queues->nodes[at->node];
            double wait = expected_wait(self, job, at, type);
            if (wait < best.wait && node->marked_in != queues->marks &&
                (use_reserved || !node->reserved) && could_hold(queues, job, at, type))
                best = (struct choice){at, type, wait};
        }
    }
    return best;
}

/* Probes the nodes of one type that a long job needs, or none. */
static bool choose_nodes(struct hawk *self, struct batch *batch, bool use_reserved)
{
    struct node_queues *queues = &self->queues;
    const struct job *job = batch_first(batch);
    for (type_set types = probe_types(job); types;) {
        queues->marks++;
        struct choice choice = least_waiting(self, job, types, use_reserved);
        int type = choice.type;
        if (!choice.pool_node)
            return false;
        while (choice.pool_node && probe_add(queues, batch, choice.pool_node, type)) {
            if (batch->probe_count == (size_t)nodes_needed(job, type))
                return true;
            choice = least_waiting(self, job, type_bit(type), use_reserved);
        }
        while (batch->probe_count)
            probe_remove(queues, probe_in_batch(batch->probes.next));
        types &= ~type_bit(type);
    }
    return false;
}

/* How long the rest of the job would keep all GPUs of the probe's node busy. */
static double node_time(const struct hawk *self, const struct job *job, const struct probe *probe)
{
    double part = (double)probe->long_share / WHOLE_GPU / gpus_of(self, probe->pool_node);
    return part * estimated_left(&self->run_times, job, sched_now(self->queues.setup.sched)) /
           job->profile->packed[probe->type];
}

/* Takes back the work that a long job leaves undone at its nodes. */
static void withdraw_long(struct hawk *self, struct job *job)
{
    struct probing_job *state = job_state(job);
    struct link *probes =
        state->batch && state->batch->is_long ? &state->batch->probes : &state->claims;
    list_for_each (link, probes)
        self->drained_at[probe_in_batch(link)->pool_node->node] -=
            node_time(self, job, probe_in_batch(link));
}

static void send_long(struct hawk *self, struct batch *batch)
{
    struct job *job = batch_first(batch);
    struct probing_job *state = job_state(job);
    usec now = sched_now(self->queues.setup.sched);
    state->keeps_off_reserved = choose_nodes(self, batch, false);
    if (!state->keeps_off_reserved)
        choose_nodes(self, batch, true);
    list_for_each (link, &batch->probes) {
        const struct probe *probe = probe_in_batch(link);
        uint32_t node = probe->pool_node->node;
        bool alone = self->queues.nodes[node].long_share == probe->long_share;
        self->drained_at[node] = fmax(alone ? -INFINITY : self->drained_at[node], (double)now) +
                                 node_time(self, job, probe);
    }
}

static void send_probes(struct node_queues *queues, struct batch *batch)
{
    if (batch->is_long)
        send_long(container_of(queues, struct hawk, queues), batch);
    else
        probes_send_at_random(queues, batch);
}

/* Moves the probe to the thief, if that could run its job alone; with `at_once`, if it could now.
 */
static bool steal_probe(struct node_queues *queues, struct probe *probe, uint32_t thief,
                        bool at_once)
{
    const struct job *job = batch_first(probe->batch);
    const struct demand *demand = &job->profile->demand;
    const struct node_state *node = &queues->capacity->nodes[thief];
    for (const struct membership *at = node->members;
         nodes_needed(job, probe->type) == 1 && at < node->members + node->member_count; at++) {
        int type = at->pool->type;
        if (type == NO_TYPE || !(probe_types(job) & type_bit(type)) ||
            at->pool != capacity_pool(queues->capacity, demand->partition, type) ||
            nodes_needed(job, type) > 1 || !could_hold(queues, job, at->pool_node, type) ||
            (at_once && room_for(queues, job, at->pool_node) < demand->gpus))
            continue;
        probe_move(queues, probe, at->pool_node, type);
        return true;
    }
    return false;
}

/* The first short job's probe that is behind a long job, or the end of the queue. */
static struct link *first_held_up(struct node_queue *node)
{
    struct link *end = &node->short_probes, *probe = end->next;
    if (!node->long_running && !node->long_probes)
        return &node->probes;
    for (struct link *at = node->probes.next;
         !node->long_running && !probe_at_node(at)->batch->is_long; at = at->next)
        probe = probe->next;
    return probe == end ? &node->probes : &container_of(probe, struct probe, as_short)->at_node;
}

static bool steal_from(struct node_queues *queues, struct node_queue *victim, uint32_t thief)
{
    struct link *at = first_held_up(victim), *end = &victim->probes;
    bool stole = false;
    for (struct link *next; at != end && !probe_at_node(at)->batch->is_long; at = next) {
        next = at->next;
        stole |= steal_probe(queues, probe_at_node(at), thief, !stole);
    }
    return stole;
}

static void steal(struct node_queues *queues, uint32_t thief)
{
    struct hawk *self = container_of(queues, struct hawk, queues);
    for (int attempt = 0; self->general_count && attempt < self->attempts; attempt++) {
        uint32_t victim = self->general[rng_below(&self->rng, self->general_count)];
        if (steal_from(queues, &queues->nodes[victim], thief))
            return;
    }
}

/* A job without GPUs holds up no GPU, and is short however long it runs. */
static bool notify(void *state, struct event event)
{
    struct hawk *self = state;
    if (!run_times_notify(&self->run_times, event))
        return false;
    if (event.type == EVENT_CANCELLATION || event.type == EVENT_EVICTION)
        withdraw_long(self, event.job);
    bool is_long = event.type == EVENT_ARRIVAL && event.job->profile->demand.gpus &&
                   estimated_work(&self->run_times, event.job->spec) >= (double)self->long_job;
    return node_queues_notify(&self->queues, event, is_long);
}

/* The first nodes of each type, but never all of them. */
static void reserve_nodes(struct hawk *self, double part)
{
    const struct capacity *capacity = self->queues.capacity;
    for (int type = 0; type < capacity->cluster->type_count; type++) {
        const struct pool *pool = capacity_pool(capacity, NO_NAME, type);
        double count = fmin(round(part * pool->node_count), pool->node_count - 1.0);
        for (uint32_t n = 0; n < count; n++)
            self->queues.nodes[pool->pool_nodes[n].node].reserved = true;
    }
    for (uint32_t node = 0; node < capacity->cluster->node_count; node++)
        if (!self->queues.nodes[node].reserved)
            self->general[self->general_count++] = node;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct hawk *self = state;
    size_t nodes = setup->workload->cluster->node_count;
    double reserved = spec_value(setup->spec, "reserved")->number;
    double attempts = spec_value(setup->spec, "steal")->number;
    if (reserved >= 1)
        return fail_usage(setup->diag, "hawk: reserved: expected a number below 1, got %g",
                          reserved);
    if (attempts > MOST_ATTEMPTS)
        return fail_usage(setup->diag, "hawk: steal: expected at most %d, got %g", MOST_ATTEMPTS,
                          attempts);
    self->attempts = (int)attempts;
    self->long_job = spec_value(setup->spec, "long")->time;
    self->rng = rng_seeded(setup->seed, STEALING_STREAM);
    self->drained_at = arena_array(setup->arena, double, nodes);
    self->general = arena_array(setup->arena, uint32_t, nodes);
    run_times_init(&self->run_times, setup);
    if (!self->drained_at || !self->general)
        return fail_memory(setup->diag);
    if (!node_queues_init(&self->queues, setup, (struct probing_rules){send_probes, steal}))
        return false;
    reserve_nodes(self, reserved);
    return true;
}

static void destroy(void *state)
{
    node_queues_destroy(state);
    run_times_free(&((struct hawk *)state)->run_times);
}

static const struct option_spec options[] = {
    {"long", OPTION_TIME, "1h", .help = "the shortest run time that is scheduled centrally"},
    {"reserved", OPTION_NUMBER, "0.1", .help = "the part of the nodes that is kept for short jobs"},
    {"steal", OPTION_COUNT, "10", .help = "how many nodes an idle one asks for work; 0 for none"},
    {.type = OPTION_GROUP, .group = probe_options},
    RUN_TIME_OPTIONS,
    {0},
};

const struct policy hawk_policy = {
    .name = "hawk",
    .shape = "queue",
    .summary = "long jobs centrally, short ones by probes, with reserved nodes and work stealing",
    .options = options,
    .needs = NEEDS_RUN_TIME,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct hawk),
    .job_bytes = sizeof(struct probing_job),
    .create = create,
    .notify = notify,
    .decide = node_queues_decide,
    .destroy = destroy,
};
