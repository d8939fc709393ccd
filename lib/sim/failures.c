#include "sim/failures.h"

#define FAILURE_STREAM 0x6661696c

static void draw_strike(struct hazard *hazard, usec after)
{
    double gap = rng_exponential(&hazard->rng, hazard->mean_gap);
    hazard->next = hazard->mean_gap > 0 ? usec_min(after + usec_max(1, usec_round(gap)), TIME_NEVER)
                                        : TIME_NEVER;
}

/* `gap` is the mean time between strikes on one node, or 0 for none. */
static struct hazard hazard_of(enum outage_kind kind, uint32_t node_count, usec gap, usec length,
                               struct arena *arena)
{
    return (struct hazard){
        .kind = kind,
        .node_count = node_count,
        .mean_gap = node_count ? (double)gap / node_count : 0,
        .length = usec_max(1, length),
        .ends = arena_array(arena, struct outage_edge, gap ? node_count : 0),
    };
}

/* Marks the spot nodes, and returns the hazard that reclaims them. */
static struct hazard spot_hazard(struct failures *failures, const struct sim_config *config,
                                 struct arena *arena)
{
    const struct sim_options *options = &config->options;
    const struct cluster *cluster = config->sched.workload->cluster;
    uint32_t count = 0;
    uint32_t *nodes = arena_array(arena, uint32_t, options->spot_life ? cluster->node_count : 0);
    for (uint32_t node = 0; !arena->failed && node < failures->node_count; node++) {
        if (!cluster->nodes[node].spot && failures->node_count - node > options->spot_nodes)
            continue;
        failures->nodes[node].spot = true;
        if (options->spot_life)
            nodes[count++] = node;
    }
    struct hazard hazard =
        hazard_of(OUTAGE_RECLAIM, count, options->spot_life, options->spot_return, arena);
    hazard.nodes = nodes;
    return hazard;
}

static bool has_known_state(const struct workload *workload)
{
    for (size_t id = 0; id < workload->profile_count; id++)
        if (workload->profiles[id].facts.checkpoint_gb > 0)
            return true;
    return !workload->profile_count;
}

static void warn_of_unused_flags(const struct failures *failures, const struct sim_config *config,
                                 struct diag *diag)
{
    const struct sim_options *options = &config->options;
    if (options->spot_life && !failures->hazards[HAZARD_RECLAIM].node_count)
        diag_warn(diag,
                  "--spot-life: no node is a spot node; give --spot-nodes, or a cluster table "
                  "with a spot column");
    if (options->checkpoint == CHECKPOINT_AUTO && !sim_has_failures(config))
        diag_warn(diag, "--checkpoint auto has no failures to go by; give --mtbf");
    if (options->checkpoint_gbps > 0 && !has_known_state(config->sched.workload))
        diag_warn(diag, "--checkpoint-gbps: no job's model has a shape, so none has anything to "
                        "write; give --checkpoint-cost, or shapes with --models");
}

bool failures_init(struct failures *failures, const struct sim_config *config, struct arena *arena,
                   struct diag *diag)
{
    const struct workload *workload = config->sched.workload;
    const struct sim_options *options = &config->options;
    uint32_t nodes = (uint32_t)workload->cluster->node_count;
    *failures = (struct failures){
        .next = TIME_NEVER,
        .table = &workload->outages,
        .node_count = nodes,
        .nodes = arena_array(arena, struct node_causes, nodes),
        .failure_rate = options->mtbf ? 1 / (double)options->mtbf : 0,
        .reclaim_rate = options->spot_life ? 1 / (double)options->spot_life : 0,
    };
    struct hazard *hazards = failures->hazards;
    hazards[HAZARD_FAILURE] = hazard_of(OUTAGE_DOWN, nodes, options->mtbf, options->repair, arena);
    hazards[HAZARD_RECLAIM] = spot_hazard(failures, config, arena);
    hazards[HAZARD_STRAGGLER] =
        hazard_of(OUTAGE_SLOW, nodes, options->straggler_gap, options->straggler_time, arena);
    for (unsigned i = 0; i < HAZARD_COUNT; i++)
        hazards[i].rng = rng_seeded(config->sched.seed, FAILURE_STREAM + i);
    if (arena->failed)
        return fail_memory(diag);
    warn_of_unused_flags(failures, config, diag);
    return !options->spare_nodes || spares_init(&failures->spares, workload, failures->nodes,
                                                options->spare_nodes, arena, diag);
}

static usec next_listed(const struct failures *failures)
{
    const struct outages *table = failures->table;
    return failures->next_edge < table->count ? table->edges[failures->next_edge].time : TIME_NEVER;
}

static usec next_end(const struct hazard *hazard)
{
    return hazard->end_count ? hazard->ends[hazard->first_end].time : TIME_NEVER;
}

static void find_next(struct failures *failures)
{
    failures->next = next_listed(failures);
    for (const struct hazard *at = failures->hazards; at < failures->hazards + HAZARD_COUNT; at++)
        failures->next = usec_min(failures->next, usec_min(next_end(at), at->next));
}

/* Takes the mean rates of the listed outages from `start` until the last of them begins. Their ends
 * say nothing of how long the nodes were watched: that of a retired node may lie years ahead.
 * Failures are spread over all nodes, and reclaims over the nodes that have any. */
static void add_listed_rates(struct failures *failures, usec start)
{
    const struct outages *table = failures->table;
    double downs = 0, reclaims = 0, reclaimed_nodes = 0, span = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct outage_edge *edge = &table->edges[i];
        if (edge->time <= start || edge->sign < 0)
            continue;
        span = (double)(edge->time - start);
        downs += edge->kind == OUTAGE_DOWN;
        if (edge->kind != OUTAGE_RECLAIM)
            continue;
        reclaims++;
        reclaimed_nodes += !failures->nodes[edge->node].has_listed_reclaims;
        failures->nodes[edge->node].has_listed_reclaims = true;
    }
    if (downs > 0)
        failures->failure_rate += downs / failures->node_count / span;
    if (reclaims > 0)
        failures->listed_reclaim_rate = reclaims / reclaimed_nodes / span;
}

void failures_start(struct failures *failures, usec start)
{
    for (struct hazard *at = failures->hazards; at < failures->hazards + HAZARD_COUNT; at++)
        draw_strike(at, start);
    add_listed_rates(failures, start);
    find_next(failures);
    if (failures->spares.change_count)
        failures->next = usec_min(failures->next, start);
}

static enum outage_kind kind_of(enum node_status status)
{
    return status == NODE_DRAINING ? OUTAGE_DRAIN : OUTAGE_DOWN;
}

bool failures_request(struct failures *failures, uint32_t node, enum node_status status,
                      struct arena *arena)
{
    enum node_status old = failures->nodes[node].requested;
    if (!arena_reserve(arena, failures->requests, failures->request_capacity,
                       failures->request_count + 2))
        return false;
    if (status != NODE_UP)
        failures->requests[failures->request_count++] =
            (struct outage_edge){0, node, 1, kind_of(status)};
    if (old != NODE_UP)
        failures->requests[failures->request_count++] =
            (struct outage_edge){0, node, -1, kind_of(old)};
    failures->nodes[node].requested = status;
    return true;
}

static int32_t *causes_of(struct failures *failures, uint32_t node, enum outage_kind kind)
{
    struct node_causes *causes = &failures->nodes[node];
    return kind == OUTAGE_DRAIN  ? &causes->draining
           : kind == OUTAGE_SLOW ? &causes->slow
                                 : &causes->down;
}

static struct outage_edge take_end(struct hazard *hazard)
{
    struct outage_edge edge = hazard->ends[hazard->first_end];
    hazard->first_end = (hazard->first_end + 1) % hazard->node_count;
    hazard->end_count--;
    return edge;
}

/* A node that is in the hazard's state already is not struck; the edge then has no sign. */
static struct outage_edge strike(struct failures *failures, struct hazard *hazard, usec now)
{
    uint32_t node = rng_below(&hazard->rng, hazard->node_count);
    node = hazard->nodes ? hazard->nodes[node] : node;
    draw_strike(hazard, now);
    if (*causes_of(failures, node, hazard->kind))
        return (struct outage_edge){now, node, 0, hazard->kind};
    hazard->ends[(hazard->first_end + hazard->end_count++) % hazard->node_count] =
        (struct outage_edge){now + hazard->length, node, -1, hazard->kind};
    return (struct outage_edge){now, node, 1, hazard->kind};
}

static struct outage_edge take_edge(struct failures *failures, usec now)
{
    usec time = failures->next;
    if (failures->spares.change_count)
        return failures->spares.changes[--failures->spares.change_count];
    if (time > now)
        return failures->requests[failures->next_request++];
    if (time == next_listed(failures))
        return failures->table->edges[failures->next_edge++];
    struct hazard *hazard = failures->hazards;
    while (time != next_end(hazard) && time != hazard->next)
        hazard++;
    return time == next_end(hazard) ? take_end(hazard) : strike(failures, hazard, now);
}

/* Lets the spares answer an edge that leaves a node with `down` reasons to be down. Returns whether
 * the node, though repaired, stays out of service as a spare. */
static bool tell_spares(struct failures *failures, struct outage_edge edge, int32_t down, usec now)
{
    struct node_causes *node = &failures->nodes[edge.node];
    if (node->replaceable && !down) {
        node->replaceable = false;
        return spares_repaired(&failures->spares, edge.node, now);
    }
    /* A spare that is called on while it has an outage of its own has failed too. */
    bool fails = edge.kind == OUTAGE_SPARE ? edge.sign < 0 && down : edge.sign > 0 && down == 1;
    if (fails && !node->spot) {
        node->replaceable = true;
        spares_failed(&failures->spares, edge.node, now);
    }
    return false;
}

bool failures_pop(struct failures *failures, usec now, struct outage_edge *change)
{
    while (failures->next <= now || failures->spares.change_count ||
           failures->next_request < failures->request_count) {
        *change = take_edge(failures, now);
        find_next(failures);
        int32_t *causes = causes_of(failures, change->node, change->kind);
        *causes += change->sign;
        if (failures->spares.wanted && outage_takes_down(change->kind) &&
            tell_spares(failures, *change, *causes, now)) {
            *causes = 1;
        } else if (change->sign && *causes == (change->sign > 0)) {
            *(change->kind == OUTAGE_SLOW ? &failures->stragglers : &failures->states_in_force) +=
                change->sign;
            return true;
        }
    }
    failures->next_request = failures->request_count = 0;
    return false;
}
