#include "solve/flow.h"

#define TOLERANCE 1e-6
#define ROUNDING 1e-15 /* bounds the relative error of a sum */

/* The cheapest way to shift flow from one sink to another. */
struct shift {
    double cost;
    size_t source;
};

enum { MOST_SHIFTS = 2 * MAX_SINKS * MAX_SINKS, LEAST_RUN = 16 };

/* A tournament tree over the sources, so that a cycle does not cost a look at them all. Node 1 is
 * the root. Each leaf stands for a run of sources, and the first source wins a tie. */
struct residual {
    const struct flow *flow;
    size_t leaves, run;
    struct shift shifts[MOST_SHIFTS]; /* by node, and then by the two sinks */
    int before[MAX_SINKS];
};

/* A node's shifts from one sink to each. */
static struct shift *shifts_from(struct residual *graph, size_t node, int from)
{
    size_t sinks = (size_t)graph->flow->sink_count;
    return graph->shifts + ((node - 1) * sinks + (size_t)from) * sinks;
}

static void scan_run(struct residual *graph, size_t leaf, int from)
{
    const struct flow *flow = graph->flow;
    struct shift *shifts = shifts_from(graph, graph->leaves + leaf, from);
    size_t sinks = (size_t)flow->sink_count, end = (leaf + 1) * graph->run;
    for (size_t to = 0; to < sinks; to++)
        shifts[to] = (struct shift){INFINITY, 0};
    for (size_t source = leaf * graph->run; source < end && source < flow->source_count; source++) {
        if (!flow->amounts[source * sinks + (size_t)from])
            continue;
        const double *costs = flow->costs + source * sinks;
        for (size_t to = 0; to < sinks; to++)
            if (costs[to] - costs[from] < shifts[to].cost)
                shifts[to] = (struct shift){costs[to] - costs[from], source};
    }
    shifts[from].cost = INFINITY;
}

static void play_off(struct residual *graph, size_t node, int from)
{
    const struct shift *left = shifts_from(graph, 2 * node, from),
                       *right = shifts_from(graph, 2 * node + 1, from);
    struct shift *shifts = shifts_from(graph, node, from);
    for (int to = 0; to < graph->flow->sink_count; to++)
        shifts[to] = *(right[to].cost < left[to].cost ? &right[to] : &left[to]);
}

static void find_shifts(struct residual *graph, const struct flow *flow)
{
    size_t pairs = (size_t)flow->sink_count * (size_t)flow->sink_count, leaves = 1;
    while (4 * leaves * pairs <= MOST_SHIFTS && 2 * leaves * LEAST_RUN <= flow->source_count)
        leaves *= 2;
    graph->flow = flow;
    graph->leaves = leaves;
    graph->run = (flow->source_count + leaves - 1) / leaves;
    for (size_t node = 2 * leaves; --node;)
        for (int from = 0; from < flow->sink_count; from++)
            if (node >= leaves)
                scan_run(graph, node - leaves, from);
            else
                play_off(graph, node, from);
}

/* Only an arc that fills or empties changes the shifts. */
static void add_flow(struct residual *graph, size_t source, int sink, int64_t change)
{
    int64_t *amount =
        &graph->flow->amounts[source * (size_t)graph->flow->sink_count + (size_t)sink];
    bool was_empty = !*amount;
    if ((*amount += change) && !was_empty)
        return;
    scan_run(graph, source / graph->run, sink);
    for (size_t node = graph->leaves + source / graph->run; node /= 2;)
        play_off(graph, node, sink);
}

/* Bellman-Ford. Returns a sink on a cycle of negative cost, or -1. Distances are rounded up, or a
 * cycle of large costs that add up to 0 could pass for negative each time. */
static int negative_cycle(struct residual *graph, int sinks)
{
    double distance[MAX_SINKS] = {0};
    int last = 0;
    for (int sink = 0; sink < MAX_SINKS; sink++)
        graph->before[sink] = -1;
    for (int pass = 0; pass <= sinks && last >= 0; pass++) {
        last = -1;
        for (int from = 0; from < sinks; from++) {
            const struct shift *shifts = shifts_from(graph, 1, from);
            for (int to = 0; to < sinks; to++) {
                double cost = shifts[to].cost, reach = distance[from] + cost;
                if (!(reach < distance[to] - TOLERANCE))
                    continue;
                reach += ROUNDING * (fabs(distance[from]) + fabs(cost));
                if (reach < distance[to] - TOLERANCE) {
                    distance[to] = reach;
                    graph->before[last = to] = from;
                }
            }
        }
    }
    for (int step = 0; last >= 0 && step < sinks; step++)
        last = graph->before[last];
    return last;
}

/* Shifts as much as it can around the cycle through `start`. */
static void cancel_cycle(struct residual *graph, int start)
{
    const struct flow *flow = graph->flow;
    size_t sources[MAX_SINKS]; /* by the sink that each shifts to */
    int64_t most = INT64_MAX;
    int to = start;
    do {
        int from = graph->before[to];
        sources[to] = shifts_from(graph, 1, from)[to].source;
        int64_t there = flow->amounts[sources[to] * (size_t)flow->sink_count + (size_t)from];
        most = there < most ? there : most;
    } while ((to = graph->before[to]) != start);
    do {
        add_flow(graph, sources[to], graph->before[to], -most);
        add_flow(graph, sources[to], to, most);
    } while ((to = graph->before[to]) != start);
}

void flow_improve(const struct flow *flow)
{
    struct residual graph;
    find_shifts(&graph, flow);
    for (int start; (start = negative_cycle(&graph, flow->sink_count)) >= 0;)
        cancel_cycle(&graph, start);
}
