#include "model/interference.h"

#define UNIT 1e6
#define NETWORK_COST 0.57 /* of leaving one node, per unit of network intensity */
#define SERVER_CPU 0.5    /* a parameter server's CPU intensity, per unit of network intensity */

bool interference_init(struct interference *interference, const struct workload *workload,
                       const uint32_t *group_of, struct arena *arena)
{
    const struct cluster *cluster = workload->cluster;
    *interference = (struct interference){workload, group_of,
                                          arena_array(arena, struct node_load, cluster->node_count),
                                          .arena = arena};
    for (size_t n = 0; interference->nodes && n < cluster->node_count; n++)
        list_init(&interference->nodes[n].tasks);
    for (size_t b = 0; interference->nodes && b < cluster->gpu_group_count; b++)
        interference->nodes[cluster->gpu_groups[b].node].gpus += cluster->gpu_groups[b].gpus;
    return interference->nodes;
}

struct resident_job *resident_new(struct interference *interference,
                                  const struct job_profile *profile, int type, const void *owner)
{
    struct resident_job *resident = interference->spare_residents;
    if (resident)
        interference->spare_residents = resident->next_spare;
    else
        resident = arena_array(interference->arena, struct resident_job, 1);
    if (resident)
        *resident = (struct resident_job){profile, owner, .type = type};
    return resident;
}

static void update_intensity(struct interference *interference, struct node_tasks *at)
{
    const struct resident_job *resident = at->resident;
    const double *of = resident->profile->facts.intensity;
    double workers = at->workers * (double)resident->profile->demand.share / WHOLE_GPU;
    double intensity[INTENSITY_COUNT] = {
        [INTENSITY_CPU] =
            workers * of[INTENSITY_CPU] + at->param_servers * SERVER_CPU * of[INTENSITY_NETWORK],
        [INTENSITY_PCIE] = workers * of[INTENSITY_PCIE],
        [INTENSITY_NETWORK] =
            resident->nodes > 1 ? (workers + at->param_servers) * of[INTENSITY_NETWORK] : 0,
    };
    for (int r = 0; r < INTENSITY_COUNT; r++) {
        int64_t now = llrint(fmin(intensity[r], 1e6) * UNIT);
        interference->nodes[at->node].intensity[r] += now - at->intensity[r];
        at->intensity[r] = now;
    }
}

static struct node_tasks *node_tasks_new(struct interference *interference,
                                         struct resident_job *resident, uint32_t node)
{
    struct node_tasks *at = interference->spare_tasks;
    if (at)
        interference->spare_tasks = at->next;
    else if (!(at = arena_array(interference->arena, struct node_tasks, 1)))
        return NULL;
    *at = (struct node_tasks){.resident = resident, .node = node};
    list_append(&interference->nodes[node].tasks, &at->on_node);
    resident->nodes++;
    return at;
}

void resident_change(struct interference *interference, struct resident_job *resident,
                     uint32_t node, int32_t workers, int32_t param_servers)
{
    bool was_local = resident->nodes <= 1;
    struct node_tasks **link = &resident->tasks;
    while (*link && (*link)->node != node)
        link = &(*link)->next;
    struct node_tasks *at = *link ? *link : (*link = node_tasks_new(interference, resident, node));
    if (!at)
        return;
    resident->worker_nodes += (at->workers + workers > 0) - (at->workers > 0);
    resident->workers += workers;
    resident->param_servers += param_servers;
    at->workers += workers;
    at->param_servers += param_servers;
    update_intensity(interference, at);
    if (!at->workers && !at->param_servers) {
        list_remove(&at->on_node);
        *link = at->next;
        at->next = interference->spare_tasks;
        interference->spare_tasks = at;
        resident->nodes--;
    }
    for (at = resident->tasks; was_local != (resident->nodes <= 1) && at; at = at->next)
        update_intensity(interference, at);
}

/* The type that sets a job's speed. A job that spans types is on several. */
static int slowest_type(const struct interference *interference, const struct job_profile *profile,
                        const struct placement *placement)
{
    const struct gpu_group *gpu_groups = interference->workload->cluster->gpu_groups;
    int slowest = gpu_groups[interference->group_of[*placement->gpus]].type;
    for (int32_t i = 1; profile->demand.span_types && i < placement->count; i++) {
        int type = gpu_groups[interference->group_of[placement->gpus[i]]].type;
        if (profile->demand.types & type_bit(type) &&
            (!(profile->demand.types & type_bit(slowest)) ||
             profile->packed[type] < profile->packed[slowest]))
            slowest = type;
    }
    return slowest;
}

struct resident_job *resident_place(struct interference *interference,
                                    const struct job_profile *profile,
                                    const struct placement *placement, const void *owner)
{
    const struct cluster *cluster = interference->workload->cluster;
    const struct gpu_group *gpu_groups = cluster->gpu_groups;
    const uint32_t *group_of = interference->group_of;
    struct resident_job *resident =
        resident_new(interference, profile, slowest_type(interference, profile, placement), owner);
    for (int32_t first = 0, end = 0; resident && first < placement->count; first = end) {
        uint32_t gpu_group = group_of[placement->gpus[first]];
        while (end < placement->count && group_of[placement->gpus[end]] == gpu_group)
            end++;
        resident_change(interference, resident, gpu_groups[gpu_group].node, end - first, 0);
    }
    for (int32_t s = 0; resident && s < profile_param_servers(interference->workload, profile); s++)
        resident_change(interference, resident, param_server_node(cluster, group_of, placement, s),
                        0, 1);
    return resident;
}

struct resident_job *resident_find(const struct interference *interference, uint32_t node,
                                   const void *owner)
{
    list_for_each (link, &interference->nodes[node].tasks)
        if (node_tasks_at(link)->resident->owner == owner)
            return node_tasks_at(link)->resident;
    return NULL;
}

void resident_free(struct interference *interference, struct resident_job *resident)
{
    for (const struct node_tasks *at; (at = resident->tasks);)
        resident_change(interference, resident, at->node, -at->workers, -at->param_servers);
    resident->next_spare = interference->spare_residents;
    interference->spare_residents = resident;
}

static double slowdown_at(const struct interference *interference, const struct node_tasks *at)
{
    const struct node_load *node = &interference->nodes[at->node];
    const struct node_tasks *partner = at->resident->partner ? at->resident->partner->tasks : NULL;
    while (partner && partner->node != at->node)
        partner = partner->next;
    double sum = 0;
    for (int r = 0; r < INTENSITY_COUNT; r++) {
        int64_t others =
            node->intensity[r] - at->intensity[r] - (partner ? partner->intensity[r] : 0);
        sum += (double)at->intensity[r] / (at->workers ? at->workers : at->param_servers) *
               (double)others;
    }
    return 1 + sum / (UNIT * UNIT * fmax(1, node->gpus - 1));
}

/* What the table says of its placement, relative to a packed one. */
static double table_speed(const struct resident_job *resident)
{
    const struct job_profile *profile = resident->profile;
    return resident->worker_nodes > profile->fewest_nodes[resident->type] &&
                   profile->packed[resident->type] > 0
               ? profile->spread[resident->type] / profile->packed[resident->type]
               : 1;
}

double resident_slowdown(const struct interference *interference,
                         const struct resident_job *resident)
{
    double worst = 1;
    for (const struct node_tasks *at = resident->tasks; at; at = at->next)
        worst = fmax(worst, slowdown_at(interference, at));
    bool strays = resident->nodes > resident->profile->fewest_nodes[resident->type];
    if (strays && table_speed(resident) == 1)
        worst *= 1 + NETWORK_COST * resident->profile->facts.intensity[INTENSITY_NETWORK];
    return worst;
}

double resident_speed(const struct interference *interference, const struct resident_job *resident)
{
    return table_speed(resident) / resident_slowdown(interference, resident);
}
