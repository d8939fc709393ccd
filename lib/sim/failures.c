#include "sim/failures.h"

#define FAILURE_STREAM 0x6661696c

static void draw_failure(struct failures *failures, usec after)
{
    double gap = rng_exponential(&failures->rng, failures->mean_gap);
    failures->next_failure = failures->mean_gap > 0
                                 ? usec_min(after + usec_max(1, usec_round(gap)), TIME_NEVER)
                                 : TIME_NEVER;
}

bool failures_init(struct failures *failures, const struct sim_config *config, struct arena *arena)
{
    const struct workload *workload = config->sched.workload;
    size_t nodes = workload->cluster->node_count;
    *failures = (struct failures){
        .next = TIME_NEVER,
        .table = &workload->outages,
        .node_count = (uint32_t)nodes,
        .nodes = arena_array(arena, struct node_causes, nodes),
        .rng = rng_seeded(config->sched.seed, FAILURE_STREAM),
        .mean_gap = (double)config->options.mtbf / (double)nodes,
        .repair = usec_max(1, config->options.repair),
        .repairs = arena_array(arena, struct outage_edge, config->options.mtbf ? nodes : 0),
    };
    return !arena->failed;
}

static usec next_listed(const struct failures *failures)
{
    const struct outages *table = failures->table;
    return failures->next_edge < table->count ? table->edges[failures->next_edge].time : TIME_NEVER;
}

static usec next_repair(const struct failures *failures)
{
    return failures->repair_count ? failures->repairs[failures->first_repair].time : TIME_NEVER;
}

static void find_next(struct failures *failures)
{
    failures->next =
        usec_min(usec_min(next_listed(failures), next_repair(failures)), failures->next_failure);
}

void failures_start(struct failures *failures, usec start)
{
    draw_failure(failures, start);
    find_next(failures);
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
            (struct outage_edge){0, node, 1, status == NODE_DRAINING};
    if (old != NODE_UP)
        failures->requests[failures->request_count++] =
            (struct outage_edge){0, node, -1, old == NODE_DRAINING};
    failures->nodes[node].requested = status;
    return true;
}

/* A node that is down cannot fail; the edge then has no sign. */
static struct outage_edge take_edge(struct failures *failures, usec now)
{
    usec time = failures->next;
    if (time > now)
        return failures->requests[failures->next_request++];
    if (time == next_listed(failures))
        return failures->table->edges[failures->next_edge++];
    if (time == next_repair(failures)) {
        struct outage_edge edge = failures->repairs[failures->first_repair];
        failures->first_repair = (failures->first_repair + 1) % failures->node_count;
        failures->repair_count--;
        return edge;
    }
    uint32_t node = rng_below(&failures->rng, failures->node_count);
    draw_failure(failures, now);
    if (failures->nodes[node].down)
        return (struct outage_edge){now, node, .sign = 0};
    uint32_t last = (failures->first_repair + failures->repair_count++) % failures->node_count;
    failures->repairs[last] = (struct outage_edge){now + failures->repair, node, .sign = -1};
    return (struct outage_edge){now, node, .sign = 1};
}

bool failures_pop(struct failures *failures, usec now, struct outage_edge *change)
{
    while (failures->next <= now || failures->next_request < failures->request_count) {
        *change = take_edge(failures, now);
        find_next(failures);
        struct node_causes *node = &failures->nodes[change->node];
        int32_t causes = *(change->drain ? &node->draining : &node->down) += change->sign;
        if (change->sign && causes == (change->sign > 0)) {
            failures->states_in_force += change->sign;
            return true;
        }
    }
    failures->next_request = failures->request_count = 0;
    return false;
}
