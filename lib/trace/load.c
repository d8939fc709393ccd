#include "trace/load.h"

#include <stdlib.h>

enum { BALANCING_ROUNDS = 500 };

/* Profiles that may use the same types are routed alike. */
struct route {
    type_set types;
    double seconds[MAX_TYPES]; /* for which they occupy the whole of a type, if all go there */
};

struct routes {
    struct route *items;
    size_t count, capacity;
    struct intern_table index;
};

static struct route *route_for(struct routes *routes, type_set types)
{
    uint32_t id = intern(&routes->index, &types, sizeof types);
    if (id == NO_NAME || !array_reserve(routes->items, routes->capacity, (size_t)id + 1))
        return NULL;
    if (id == routes->count)
        routes->items[routes->count++] = (struct route){.types = types};
    return &routes->items[id];
}

static bool gather_routes(struct routes *routes, const struct workload *workload,
                          const double *shares)
{
    const struct cluster *cluster = workload->cluster;
    double paced_gpus[MAX_TYPES] = {0}; /* slow nodes count for less */
    for (const struct gpu_group *gpu_group = cluster->gpu_groups;
         gpu_group < cluster->gpu_groups + cluster->gpu_group_count; gpu_group++)
        paced_gpus[gpu_group->type] +=
            gpu_group->gpus * gpu_group->speed / cluster->types[gpu_group->type].speed;

    for (size_t j = 0; j < workload->jobs->count; j++) {
        const struct job_spec *spec = &workload->jobs->specs[j];
        const struct job_profile *profile = workload_profile(workload, spec);
        if (profile->reject_reason != REJECT_NONE || !profile->demand.types)
            continue;
        struct route *route = route_for(routes, profile->demand.types);
        if (!route)
            return false;
        double share = shares ? shares[j] : 1 / (double)workload->jobs->count;
        double gpu_seconds = share * profile->gpus * workload_work(workload, spec) / SECOND;
        for (int i = 0; i < profile->type_count; i++) {
            int type = profile->fastest_first[i];
            double gpus =
                profile->node_paced & type_bit(type) ? paced_gpus[type] : cluster->types[type].gpus;
            route->seconds[type] += gpu_seconds / profile->packed[type] / gpus;
        }
    }
    return true;
}

/* The seconds of each type that an arrival takes, if jobs choose types in proportion to `pull`. */
static void spread_work(const struct routes *routes, int type_count, const double *pull,
                        double *busy)
{
    for (int type = 0; type < type_count; type++)
        busy[type] = 0;
    for (const struct route *route = routes->items; route < routes->items + routes->count;
         route++) {
        double total = 0;
        for (int type = 0; type < type_count; type++)
            total += route->types & type_bit(type) ? pull[type] : 0;
        for (int type = 0; type < type_count; type++)
            busy[type] += route->seconds[type] * (pull[type] / total);
    }
}

/* Turns jobs away from the busier types until all are level, or until no job can move. The
 * busiest then sets the limit. */
static double seconds_per_arrival(const struct routes *routes, int type_count)
{
    double pull[MAX_TYPES], busy[MAX_TYPES], busiest = 0;
    for (int type = 0; type < type_count; type++)
        pull[type] = 1;
    for (int round = 0; round < BALANCING_ROUNDS; round++) {
        spread_work(routes, type_count, pull, busy);
        busiest = 0;
        for (int type = 0; type < type_count; type++)
            busiest = fmax(busiest, busy[type]);
        for (int type = 0; type < type_count; type++)
            if (busy[type] > 0)
                pull[type] = fmin(pull[type] * sqrt(busiest / busy[type]), 1e100);
    }
    return busiest;
}

bool saturation_rate(const struct workload *workload, const double *shares, double *jobs_per_hour,
                     struct diag *diag)
{
    struct routes routes = {0};
    bool gathered = gather_routes(&routes, workload, shares);
    double seconds =
        gathered && routes.count ? seconds_per_arrival(&routes, workload->cluster->type_count) : 0;
    mem_free(routes.items);
    intern_table_free(&routes.index);
    if (!gathered)
        return fail_memory(diag);
    if (seconds <= 0)
        return fail(diag, "--load: none of these jobs can use a GPU of this cluster");
    *jobs_per_hour = 3600 / seconds;
    return true;
}
