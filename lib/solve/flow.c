#include "solve/flow.h"

#define TOLERANCE 1e-6
#define ROUNDING 1e-15 /* bounds the relative error of a sum */

/* The cheapest way to shift flow from one sink to another. */
struct shift {
    double cost;
    size_t source;
};

struct residual {
    struct shift shifts[MAX_SINKS][MAX_SINKS];
    int before[MAX_SINKS];
};

static void find_shifts(const struct flow *flow, struct residual *graph)
{
    int sinks = flow->sink_count;
    for (int from = 0; from < sinks; from++)
        for (int to = 0; to < sinks; to++)
            graph->shifts[from][to] = (struct shift){INFINITY, 0};
    for (size_t source = 0; source < flow->source_count; source++) {
        const double *costs = flow->costs + source * (size_t)sinks;
        for (int from = 0; from < sinks; from++)
            for (int to = 0; flow->amounts[source * (size_t)sinks + from] && to < sinks; to++)
                if (to != from && costs[to] - costs[from] < graph->shifts[from][to].cost)
                    graph->shifts[from][to] = (struct shift){costs[to] - costs[from], source};
    }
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
            for (int to = 0; to < sinks; to++) {
                double cost = graph->shifts[from][to].cost, reach = distance[from] + cost;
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

static int64_t *amounts_into(const struct flow *flow, const struct residual *graph, int to)
{
    return flow->amounts + graph->shifts[graph->before[to]][to].source * (size_t)flow->sink_count;
}

void flow_improve(const struct flow *flow)
{
    struct residual graph;
    for (;;) {
        find_shifts(flow, &graph);
        int start = negative_cycle(&graph, flow->sink_count), to = start;
        if (start < 0)
            return;
        int64_t most = INT64_MAX;
        do {
            int64_t there = amounts_into(flow, &graph, to)[graph.before[to]];
            most = there < most ? there : most;
        } while ((to = graph.before[to]) != start);
        do {
            amounts_into(flow, &graph, to)[graph.before[to]] -= most;
            amounts_into(flow, &graph, to)[to] += most;
        } while ((to = graph.before[to]) != start);
    }
}
