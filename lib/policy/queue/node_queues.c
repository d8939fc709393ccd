#include "policy/queue/node_queues.h"

#include "place/pool_nodes.h"

enum { MOST_PROBE_RATIO = 100 };

const struct option_spec probe_options[] = {
    {"d", OPTION_COUNT, "2", .help = "nodes to probe for each that the jobs need"},
    {0},
};

static struct probing_job *state_of(struct job *job)
{
    return job_state(job);
}

static struct node_queue *queue_of(const struct node_queues *queues, const struct probe *probe)
{
    return &queues->nodes[probe->pool_node->node];
}

static void make_due(struct node_queues *queues, struct node_queue *node)
{
    if (!node->is_due)
        list_append(&queues->due, &node->due);
    node->is_due = true;
}

static void enqueue(struct node_queues *queues, struct probe *probe)
{
    struct node_queue *node = queue_of(queues, probe);
    if (!node->length++)
        make_due(queues, node);
    if (probe->batch->is_long)
        node->long_probes++;
    else
        list_append(&node->short_probes, &probe->as_short);
    list_append(&node->probes, &probe->at_node);
}

static void dequeue(struct node_queues *queues, struct probe *probe)
{
    struct node_queue *node = queue_of(queues, probe);
    if (node->probes.next == &probe->at_node)
        make_due(queues, node);
    node->length--;
    if (probe->batch->is_long)
        node->long_probes--;
    else
        list_remove(&probe->as_short);
    list_remove(&probe->at_node);
}

struct probe *probe_add(struct node_queues *queues, struct batch *batch,
                        const struct pool_node *pool_node, int type)
{
    const struct job *job = batch_first(batch);
    struct probe *probe;
    if (list_empty(&queues->spare_probes))
        probe = arena_array(queues->setup.arena, struct probe, 1);
    else
        list_remove(&(probe = probe_in_batch(queues->spare_probes.next))->link);
    if (!probe)
        return NULL;
    int64_t share = demand_share(&job->profile->demand) / nodes_needed(job, type);
    *probe = (struct probe){batch, pool_node, type, .long_share = batch->is_long ? share : 0};
    list_append(&batch->probes, &probe->link);
    batch->probe_count++;
    queue_of(queues, probe)->marked_in = queues->marks;
    queue_of(queues, probe)->long_share += probe->long_share;
    enqueue(queues, probe);
    return probe;
}

void probe_remove(struct node_queues *queues, struct probe *probe)
{
    if (!probe->runs) {
        dequeue(queues, probe);
        probe->batch->probe_count--;
    } else {
        queue_of(queues, probe)->long_running--;
    }
    queue_of(queues, probe)->long_share -= probe->long_share;
    list_remove(&probe->link);
    list_append(&queues->spare_probes, &probe->link);
}

void probe_move(struct node_queues *queues, struct probe *probe, const struct pool_node *pool_node,
                int type)
{
    dequeue(queues, probe);
    probe->pool_node = pool_node;
    probe->type = type;
    enqueue(queues, probe);
}

static void remove_probes(struct node_queues *queues, struct link *probes)
{
    while (!list_empty(probes))
        probe_remove(queues, probe_in_batch(probes->next));
}

/* The batch ends with its last job. */
static void leave_batch(struct node_queues *queues, struct job *job)
{
    struct batch *batch = state_of(job)->batch;
    state_of(job)->batch = NULL;
    list_remove(&state_of(job)->in_batch);
    if (--batch->job_count)
        return;
    remove_probes(queues, &batch->probes);
    if (batch->arriving)
        list_remove(&batch->link);
    list_append(&queues->spare_batches, &batch->link);
}

static void make_stray(struct node_queues *queues, struct job *job)
{
    struct probing_job *state = state_of(job);
    leave_batch(queues, job);
    pending_add(&queues->strays, &state->stray, job, (struct sort_key){0},
                (struct pending_path){.variant = state->keeps_off_reserved});
}

static bool needs_one_node(const struct job *job)
{
    for (type_set rest = probe_types(job); rest; rest &= rest - 1)
        if (nodes_needed(job, lowest_bit(rest)) > 1)
            return false;
    return job->profile->demand.nodes <= 1;
}

/* The batch that a short job joins, or NULL. */
static struct batch *open_batch(const struct node_queues *queues, const struct job *job)
{
    if (list_empty(&queues->arrived))
        return NULL;
    struct batch *last = container_of(queues->arrived.previous, struct batch, link);
    const struct job_spec *first = batch_first(last)->spec;
    bool alike = first->request == job->spec->request && first->user == job->spec->user &&
                 first->submit_time == job->spec->submit_time;
    return alike && !last->is_long && needs_one_node(job) ? last : NULL;
}

static struct batch *new_batch(struct node_queues *queues, bool is_long)
{
    struct batch *batch;
    if (list_empty(&queues->spare_batches))
        batch = arena_array(queues->setup.arena, struct batch, 1);
    else
        list_remove(&(batch = container_of(queues->spare_batches.next, struct batch, link))->link);
    if (!batch)
        return NULL;
    *batch = (struct batch){.arriving = true, .is_long = is_long};
    list_init(&batch->jobs);
    list_init(&batch->probes);
    list_append(&queues->arrived, &batch->link);
    return batch;
}

static bool arrive(struct node_queues *queues, struct job *job, bool is_long)
{
    struct probing_job *state = state_of(job);
    list_init(&state->claims);
    state->batch = is_long ? NULL : open_batch(queues, job);
    if (!state->batch && !(state->batch = new_batch(queues, is_long)))
        return fail_memory(queues->setup.diag);
    list_append(&state->batch->jobs, &state->in_batch);
    state->batch->job_count++;
    return true;
}

bool node_queues_notify(struct node_queues *queues, struct event event, bool is_long)
{
    if (event.type == EVENT_ARRIVAL)
        return arrive(queues, event.job, is_long);
    struct probing_job *state = state_of(event.job);
    queues->running -= event_is_stop(event);
    remove_probes(queues, &state->claims);
    pending_remove(&queues->strays, &state->stray);
    if (state->batch)
        leave_batch(queues, event.job);
    return true;
}

/* Every job of a batch needs a probe, and a gang one for each of its nodes. */
static void shed_unprobed(struct node_queues *queues, struct batch *batch)
{
    size_t each =
        batch->probe_count
            ? (size_t)nodes_needed(batch_first(batch), probe_in_batch(batch->probes.next)->type)
            : 1;
    for (size_t left = batch->job_count, served = batch->probe_count / each; left > served; left--)
        make_stray(queues, batch_first(batch));
}

static bool is_at_head(const struct node_queues *queues, const struct probe *probe)
{
    return queue_of(queues, probe)->probes.next == &probe->at_node;
}

/* Whether waiting longer at the node would gain nothing. */
static bool is_empty_or_closed(const struct capacity *capacity, uint32_t node)
{
    const struct node *row = &capacity->cluster->nodes[node];
    const struct node_state *state = &capacity->nodes[node];
    bool empty = state->cpu_milli == row->cpu_milli && state->memory_mb == row->memory_mb;
    for (uint32_t at = row->first_group; at < row->first_group + row->gpu_group_count; at++)
        empty &= capacity->gpu_groups[at].idle == capacity->cluster->gpu_groups[at].gpus;
    return empty || node_is_closed(capacity, node);
}

/* The nodes on which a batch may start a job now. */
struct headed_nodes {
    const struct node_queues *queues;
    const struct batch *batch;
    uint32_t only; /* NO_NAME: all whose queues it heads */
};

static int32_t on_headed_nodes(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct headed_nodes *headed = context;
    const struct node_queue *queue = &headed->queues->nodes[node];
    (void)gpu_group;
    if (headed->only != NO_NAME)
        return node == headed->only ? INT32_MAX : 0;
    return queue->length && probe_at_node(queue->probes.next)->batch == headed->batch ? INT32_MAX
                                                                                      : 0;
}

/* A long job keeps its probes, so that its nodes know of it while it runs. */
static void claim_nodes(struct node_queues *queues, struct job *job, struct batch *batch)
{
    for (struct link *at = batch->probes.next, *next; at != &batch->probes; at = next) {
        struct probe *probe = probe_in_batch(at);
        next = at->next;
        dequeue(queues, probe);
        probe->runs = true;
        queue_of(queues, probe)->long_running++;
        list_append(&state_of(job)->claims, at);
    }
    list_init(&batch->probes);
}

static void note_start(struct node_queues *queues, struct job *job)
{
    if (state_of(job)->batch->is_long)
        claim_nodes(queues, job, state_of(job)->batch);
    queues->running++;
    leave_batch(queues, job);
}

static void serve_gang(struct node_queues *queues, struct batch *batch, int type)
{
    struct job *job = batch_first(batch);
    int64_t room = 0;
    bool hopeless = true;
    list_for_each (link, &batch->probes) {
        const struct probe *probe = probe_in_batch(link);
        bool heads = is_at_head(queues, probe);
        room += heads ? room_for(queues, job, probe->pool_node) : 0;
        hopeless &= heads && is_empty_or_closed(queues->capacity, probe->pool_node->node);
    }
    if (room >= demand_units(&job->profile->demand) &&
        sched_assign_where(queues->setup.sched, job, type, on_headed_nodes,
                           &(struct headed_nodes){queues, batch, NO_NAME}))
        note_start(queues, job);
    else if (hopeless || sched_refusing_account(queues->setup.sched, job, type))
        make_stray(queues, job);
}

static bool has_room(const struct node_queues *queues, const struct job *job,
                     const struct probe *probe)
{
    return room_for(queues, job, probe->pool_node) >= demand_units(&job->profile->demand);
}

static bool assign_to_node(struct node_queues *queues, struct job *job, const struct probe *probe)
{
    const struct pool_node *pool_node = probe->pool_node;
    if (!has_room(queues, job, probe))
        return false;
    if (probe->type != NO_TYPE)
        return sched_assign_near(queues->setup.sched, job, pool_node->gpu_group);
    return sched_assign_where(queues->setup.sched, job, NO_TYPE, on_headed_nodes,
                              &(struct headed_nodes){queues, probe->batch, pool_node->node});
}

/* Whatever changes the node's head makes the node due again. */
static void serve_head(struct node_queues *queues, struct node_queue *node)
{
    struct sched *sched = queues->setup.sched;
    struct probe *probe = probe_at_node(node->probes.next);
    struct batch *batch = probe->batch;
    struct job *job = batch_first(batch);
    if (!sched_within_limits(sched, job) || sched_awaits_reservation(sched, job)) {
        make_stray(queues, job);
        make_due(queues, node);
    } else if (nodes_needed(job, probe->type) > 1) {
        serve_gang(queues, batch, probe->type);
    } else if (assign_to_node(queues, job, probe)) {
        if (!batch->is_long)
            probe_remove(queues, probe);
        note_start(queues, job);
    } else if (is_empty_or_closed(queues->capacity, probe->pool_node->node) ||
               has_room(queues, job, probe)) {
        /* More room would not help, as with a limit on this type or a reservation of the node. */
        probe_remove(queues, probe);
        shed_unprobed(queues, batch);
    }
}

static bool has_idle_gpu(const struct capacity *capacity, uint32_t node)
{
    const struct node *row = &capacity->cluster->nodes[node];
    for (uint32_t at = row->first_group; at < row->first_group + row->gpu_group_count; at++)
        if (capacity->gpu_groups[at].idle)
            return !node_is_closed(capacity, node);
    return false;
}

static void serve_due_nodes(struct node_queues *queues)
{
    while (!list_empty(&queues->due)) {
        struct node_queue *queue = container_of(queues->due.next, struct node_queue, due);
        uint32_t node = (uint32_t)(queue - queues->nodes);
        list_remove(&queue->due);
        queue->is_due = false;
        if (queue->length) {
            serve_head(queues, queue);
        } else if (queues->rules.idle && queues->idle_in[node] != queues->decisions &&
                   has_idle_gpu(queues->capacity, node)) {
            queues->idle_in[node] = queues->decisions;
            queues->rules.idle(queues, node);
        }
    }
}

static uint64_t room_fingerprint(const struct capacity *capacity, size_t node)
{
    const struct node_state *state = &capacity->nodes[node];
    const struct node *row = &capacity->cluster->nodes[node];
    uint64_t bits = scramble(scramble((uint64_t)state->cpu_milli) + (uint64_t)state->memory_mb) +
                    (uint64_t)state->drains;
    for (uint32_t at = row->first_group; at < row->first_group + row->gpu_group_count; at++)
        bits = scramble(bits) + (uint64_t)capacity->gpu_groups[at].free_share;
    return bits;
}

/* Notes the room of the nodes that have changed since the last call, and with `wakes` makes them
 * due. A fit test between two decisions may touch a node and leave it as it was. */
static void note_changed_nodes(struct node_queues *queues, bool wakes)
{
    const struct capacity *capacity = queues->capacity;
    for (struct link *at = capacity->recent.previous; at != &capacity->recent; at = at->previous) {
        const struct node_state *state = container_of(at, struct node_state, recent);
        if (state->changed <= queues->seen_clock)
            break;
        size_t node = (size_t)(state - capacity->nodes);
        uint64_t room = room_fingerprint(capacity, node);
        if (wakes && room != queues->nodes[node].seen_room)
            make_due(queues, &queues->nodes[node]);
        queues->nodes[node].seen_room = room;
    }
    queues->seen_clock = capacity->clock;
}

/* An advance reservation opens and closes nodes without changing what is free on them. */
static void wake_at_reservation_edge(struct node_queues *queues)
{
    usec now = sched_now(queues->setup.sched);
    if (now < queues->next_edge)
        return;
    queues->next_edge = reservations_next_edge(&queues->setup.workload->reservations, now);
    for (size_t node = 0; node < queues->capacity->cluster->node_count; node++)
        if (queues->nodes[node].length)
            make_due(queues, &queues->nodes[node]);
}

static int32_t off_reserved_nodes(void *context, uint32_t node, uint32_t gpu_group)
{
    (void)gpu_group;
    return ((const struct node_queues *)context)->nodes[node].reserved ? 0 : INT32_MAX;
}

/* A long job takes reserved nodes only if nothing runs, when waiting would gain nothing. */
static enum pending_result start_stray(void *self, struct job *job)
{
    struct node_queues *queues = self;
    struct sched *sched = queues->setup.sched;
    const struct job_profile *profile = job->profile;
    bool confined = state_of(job)->keeps_off_reserved, started = false;
    for (int i = 0; confined && !started && i < profile->type_count; i++)
        started =
            sched_assign_where(sched, job, profile->fastest_first[i], off_reserved_nodes, queues);
    if (!started && !((!confined || !queues->running) && sched_assign_fastest(sched, job)))
        return PENDING_NO_ROOM;
    queues->running++;
    return PENDING_TAKEN;
}

bool node_queues_decide(void *self)
{
    struct node_queues *queues = self;
    queues->decisions++;
    note_changed_nodes(queues, true);
    wake_at_reservation_edge(queues);
    serve_due_nodes(queues);
    while (!list_empty(&queues->arrived)) {
        struct batch *batch = container_of(queues->arrived.next, struct batch, link);
        list_remove(&batch->link);
        batch->arriving = false;
        queues->marks++;
        queues->rules.send(queues, batch);
        shed_unprobed(queues, batch);
        serve_due_nodes(queues);
    }
    pending_offer_fitting(&queues->strays, start_stray, queues);
    note_changed_nodes(queues, false);
    return pending_check(&queues->strays);
}

bool node_queues_init(struct node_queues *queues, const struct policy_setup *setup,
                      struct probing_rules rules)
{
    size_t nodes = setup->workload->cluster->node_count;
    double ratio = spec_value(setup->spec, "d")->number;
    if (ratio < 1 || ratio > MOST_PROBE_RATIO)
        return fail_usage(setup->diag, "%s: d: expected 1 to %d, got %g", setup->spec->name,
                          MOST_PROBE_RATIO, ratio);
    *queues = (struct node_queues){rules,
                                   *setup,
                                   sched_watch_capacity(setup->sched),
                                   arena_array(setup->arena, struct node_queue, nodes),
                                   arena_array(setup->arena, uint64_t, nodes),
                                   .probe_ratio = (size_t)ratio,
                                   .next_edge = -TIME_NEVER};
    if (!queues->capacity || !queues->nodes || !queues->idle_in)
        return fail_memory(setup->diag);
    for (size_t node = 0; node < nodes; node++) {
        list_init(&queues->nodes[node].probes);
        list_init(&queues->nodes[node].short_probes);
        queues->nodes[node].seen_room = room_fingerprint(queues->capacity, node);
    }
    list_init(&queues->arrived);
    list_init(&queues->due);
    list_init(&queues->spare_batches);
    list_init(&queues->spare_probes);
    if (setup->workload->cluster->pooled)
        diag_warn(setup->diag,
                  "%s: the cluster names no nodes, so each GPU type has one queue; write it as "
                  "v100:16x4 for 16 nodes",
                  setup->spec->name);
    return pending_init(&queues->strays, setup, (struct pending_rules){0});
}

void node_queues_destroy(void *self)
{
    pending_free(&((struct node_queues *)self)->strays);
}
