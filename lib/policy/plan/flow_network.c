#include "policy/plan/flow_network.h"

#include "resource/capacity.h"
#include "solve/flow.h"

#include <string.h>

#define HORIZON 3600.0

/* A place is a GPU type with all its machines, or waiting. */
enum { WAITING = MAX_TYPES, SPLIT };

enum { MOST_FAILURES = 5 }; /* so a pause lasts at most 31 decisions */

static const struct cluster *cluster_of(const struct flow_network *network)
{
    return network->setup->workload->cluster;
}

static int waiting_sink(const struct flow_network *network)
{
    return network->type_count + network->machine_count;
}

/* Where a job's row begins. */
static size_t row_of(const struct flow_network *network, size_t job)
{
    return job * ((size_t)waiting_sink(network) + 1);
}

static const struct gpu_group *machine_of(const struct flow_network *network, int sink)
{
    return &cluster_of(network)->gpu_groups[network->machines[sink - network->type_count]];
}

static int place_of_sink(const struct flow_network *network, int sink)
{
    if (sink == waiting_sink(network))
        return WAITING;
    return sink < network->type_count ? sink : machine_of(network, sink)->type;
}

/* The sink of a GPU group: its own, or its type's. */
static int sink_of_group(const struct flow_network *network, uint32_t gpu_group)
{
    for (int i = 0; i < network->machine_count; i++)
        if (network->machines[i] == gpu_group)
            return network->type_count + i;
    return cluster_of(network)->gpu_groups[gpu_group].type;
}

static bool holds_whole(const struct flow_network *network, const struct gpu_group *group,
                        const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    return demand->types & type_bit(group->type) && group->gpus >= demand->gpus &&
           demand->nodes <= 1 &&
           node_in_partition(&cluster_of(network)->nodes[group->node], demand->partition);
}

static bool is_in_group(const struct flow_network *network, const struct gpu_group *group)
{
    return partition_group_has_node(&network->groups, network->leader, group->node);
}

static int64_t free_on(const struct flow_network *network, uint32_t gpu_group)
{
    const struct node_state *node =
        &network->capacity->nodes[cluster_of(network)->gpu_groups[gpu_group].node];
    return node->drains || node->cpu_milli < 0
               ? 0
               : network->capacity->gpu_groups[gpu_group].free_share;
}

static bool has_spare_sinks(const struct flow_network *network)
{
    return network->machine_count < MOST_MACHINES && waiting_sink(network) + 1 < MAX_SINKS;
}

/* The machine with room that is furthest ahead of its type's slowest, and is no sink yet. */
static uint32_t fastest_free_machine(const struct flow_network *network)
{
    const struct cluster *cluster = cluster_of(network);
    uint32_t best = NO_NAME;
    double most = 1;
    for (uint32_t at = 0; at < cluster->gpu_group_count; at++) {
        const struct gpu_group *group = &cluster->gpu_groups[at];
        double lead = group->speed / cluster->types[group->type].least_speed;
        if (lead > most && is_in_group(network, group) && free_on(network, at) &&
            sink_of_group(network, at) == group->type) {
            most = lead;
            best = at;
        }
    }
    return best;
}

static bool has_uneven_types(const struct cluster *cluster)
{
    for (int type = 0; type < cluster->type_count; type++)
        if (cluster->types[type].least_speed < cluster->types[type].speed)
            return true;
    return false;
}

/* Each job that waits adds the machine with its input, and a fast one. */
static void choose_machines(struct flow_network *network)
{
    const struct cluster *cluster = cluster_of(network);
    size_t waiting = 0;
    network->machine_count = 0;
    for (size_t i = 0; network->capacity && i < network->job_count; i++) {
        const struct job *job = network->jobs[i];
        uint32_t group = job->running ? NO_NAME : job_locality(&network->inputs, job).gpu_group;
        waiting += !job->running;
        if (group != NO_NAME && holds_whole(network, &cluster->gpu_groups[group], job) &&
            has_spare_sinks(network) && sink_of_group(network, group) < network->type_count)
            network->machines[network->machine_count++] = group;
    }
    for (uint32_t group; network->uneven && waiting-- && has_spare_sinks(network) &&
                         (group = fastest_free_machine(network)) != NO_NAME;)
        network->machines[network->machine_count++] = group;
}

/* The job's flow. One that is larger than any of its types counts as all of the smallest. */
static int64_t flow_of(const struct flow_network *network, const struct job *job)
{
    const struct job_profile *profile = job->profile;
    int64_t amount = demand_share(&profile->demand);
    if (profile->demand.types & ~profile->too_small)
        return amount;
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1) {
        int64_t all = (int64_t)cluster_of(network)->types[lowest_bit(rest)].gpus * WHOLE_GPU;
        amount = all < amount ? all : amount;
    }
    return amount;
}

/* Fills in where the job's flow is now. Returns the speed of its slowest machine, if it runs. */
static double set_home(const struct flow_network *network, const struct job *job, int64_t *home)
{
    const struct cluster *cluster = cluster_of(network);
    home[job->running ? job->type : waiting_sink(network)] = flow_of(network, job);
    if (!job->running)
        return NAN;
    const struct placement *placement = network->capacity ? sched_last_placement(job) : NULL;
    double slowest = cluster->types[job->type].speed;
    for (int32_t i = 0; placement && i < placement->count; i++) {
        uint32_t group = network->capacity->group_of[placement->gpus[i]];
        int64_t share = job->profile->demand.share;
        if (cluster->gpu_groups[group].type != job->type || home[job->type] < share)
            continue;
        slowest = fmin(slowest, cluster->gpu_groups[group].speed);
        home[job->type] -= share;
        home[sink_of_group(network, group)] += share;
    }
    return slowest;
}

/* What the job loses in an hour on a machine of the type that has this speed. */
static double slowness_cost(const struct flow_network *network, const struct job *job, int type,
                            double speed)
{
    const struct job_profile *profile = job->profile;
    double pace = network->uneven && profile->node_paced & type_bit(type)
                      ? speed / cluster_of(network)->types[type].speed
                      : 1;
    return HORIZON * (1 - profile->packed[type] * pace);
}

/* A machine is like the rest of its type for a job that it cannot hold whole, and for one that runs
 * on that type already, which moves there only to make way. */
static double start_cost(const struct flow_network *network, const struct job *job,
                         struct locality locality, int sink)
{
    int type = place_of_sink(network, sink);
    double speed = cluster_of(network)->types[type].least_speed;
    usec inputs = locality.elsewhere;
    if (sink != type && holds_whole(network, machine_of(network, sink), job) &&
        !(job->running && job->type == type)) {
        speed = machine_of(network, sink)->speed;
        if (network->machines[sink - network->type_count] == locality.gpu_group)
            inputs = locality.there;
    }
    return slowness_cost(network, job, type, speed) + to_seconds(inputs);
}

static void set_arcs(const struct flow_network *network, const struct job *job, double *costs,
                     int64_t *home)
{
    usec now = sched_now(network->setup->sched), held = job_held(job, now);
    double restart = to_seconds(sched_preemption_time(network->setup->sched, job)) + 1;
    double own_speed = set_home(network, job, home);
    struct locality locality = job_locality(&network->inputs, job);
    for (int sink = 0; sink < waiting_sink(network); sink++)
        if (home[sink])
            costs[sink] = slowness_cost(network, job, job->type, own_speed);
        else if (!(job->profile->demand.types & type_bit(place_of_sink(network, sink))) ||
                 (job->running && !network->preempt))
            costs[sink] = INFINITY;
        else
            costs[sink] = start_cost(network, job, locality, sink) + (job->running ? restart : 0);
    double *waiting = &costs[waiting_sink(network)];
    *waiting = HORIZON + to_seconds(locality.elsewhere) +
               network->aging * to_seconds(now - job->spec->submit_time - held);
    if (job->running)
        *waiting += network->preempt ? restart + to_seconds(held) : INFINITY;
}

static void count_free_room(const struct flow_network *network, int64_t *room)
{
    const struct cluster *cluster = cluster_of(network);
    bool joined = partition_group_is_joined(&network->groups, network->leader);
    for (int type = 0; !joined && type < network->type_count; type++)
        room[type] = sched_free_share(network->setup->sched, network->leader, type);
    for (uint32_t g = 0; joined && g < cluster->gpu_group_count; g++)
        if (is_in_group(network, &cluster->gpu_groups[g]))
            room[cluster->gpu_groups[g].type] += free_on(network, g);
}

/* The free room is a source that costs nothing anywhere. */
static void set_free_room(const struct flow_network *network, double *costs, int64_t *room)
{
    for (int sink = 0; sink <= waiting_sink(network); sink++)
        costs[sink] = 0;
    room[waiting_sink(network)] = UNLIMITED;
    count_free_room(network, room);
    for (int i = 0; i < network->machine_count; i++) {
        int sink = network->type_count + i;
        room[sink] = free_on(network, network->machines[i]);
        room[place_of_sink(network, sink)] -= room[sink];
    }
}

static int64_t amount_in(const struct flow_network *network, size_t job, int place)
{
    const int64_t *amounts = network->amounts + row_of(network, job);
    int64_t sum = amounts[place == WAITING ? waiting_sink(network) : place];
    for (int sink = network->type_count; sink < waiting_sink(network); sink++)
        sum += place_of_sink(network, sink) == place ? amounts[sink] : 0;
    return sum;
}

/* Where all of the job's flow goes, or SPLIT. */
static int place_of(const struct flow_network *network, size_t job)
{
    const int64_t *amounts = network->amounts + row_of(network, job);
    int place = SPLIT;
    for (int sink = 0; sink <= waiting_sink(network); sink++) {
        if (!amounts[sink])
            continue;
        if (place != SPLIT && place != place_of_sink(network, sink))
            return SPLIT;
        place = place_of_sink(network, sink);
    }
    return place;
}

/* A gang that is split loses its arcs to the place with the least flow, other than its own. */
static void drop_least_place(const struct flow_network *network, size_t i)
{
    const struct job *job = network->jobs[i];
    int own = job->running ? job->type : WAITING, least = SPLIT;
    for (int at = 0; at <= network->type_count; at++) {
        int place = at < network->type_count ? at : WAITING;
        int64_t amount = amount_in(network, i, place);
        if (place != own && amount && (least == SPLIT || amount < amount_in(network, i, least)))
            least = place;
    }
    for (int sink = 0; sink <= waiting_sink(network); sink++)
        if (place_of_sink(network, sink) == least)
            network->costs[row_of(network, i) + (size_t)sink] = INFINITY;
}

/* A machine with flow of the job, which is new to it and cheaper for it than the rest of the type;
 * else -1. */
static int favored_sink(const struct flow_network *network, size_t job)
{
    size_t row = row_of(network, job);
    const double *costs = network->costs + row;
    for (int sink = network->type_count; sink < waiting_sink(network); sink++)
        if (network->amounts[row + (size_t)sink] && !network->homes[row + (size_t)sink] &&
            costs[sink] < costs[place_of_sink(network, sink)])
            return sink;
    return -1;
}

/* A flow cannot keep a gang whole. One that has only a part on a machine gains nothing there. */
static bool narrow_split_gangs(const struct flow_network *network)
{
    bool any = false;
    for (size_t i = 0; i < network->job_count; i++) {
        size_t row = row_of(network, i);
        int sink = favored_sink(network, i);
        if (place_of(network, i) == SPLIT)
            drop_least_place(network, i);
        else if (sink >= 0 &&
                 network->amounts[row + (size_t)sink] < flow_of(network, network->jobs[i]))
            network->costs[row + (size_t)sink] =
                network->costs[row + (size_t)place_of_sink(network, sink)];
        else
            continue;
        any = true;
    }
    return any;
}

/* Room that is too small for any job splits each in turn, so the solves have a limit. A solve that
 * reaches it would mostly do so again, so each one in a row doubles the pause before the next. */
static bool solve_whole(struct flow_network *network, struct flow_retries *retries)
{
    size_t sources = network->job_count + 1;
    for (int64_t solves = 0; (double)solves < network->most_solves; solves++) {
        memcpy(network->amounts, network->homes, row_of(network, sources) * sizeof(int64_t));
        flow_improve(
            &(struct flow){sources, waiting_sink(network) + 1, network->costs, network->amounts});
        if (!narrow_split_gangs(network)) {
            retries->failures = 0;
            return true;
        }
    }
    retries->pause = (1 << retries->failures) - 1;
    retries->failures += retries->failures < MOST_FAILURES;
    return false;
}

bool flow_network_solve(struct flow_network *network)
{
    struct flow_retries *retries = &network->retries[(uint32_t)(network->leader + 1)];
    network->has_flow = false;
    if (retries->pause) {
        retries->pause--;
        return true;
    }
    choose_machines(network);
    size_t count = network->job_count, cells = row_of(network, count + 1);
    if (!array_reserve(network->costs, network->cost_capacity, cells) ||
        !array_reserve(network->amounts, network->amount_capacity, cells) ||
        !array_reserve(network->homes, network->home_capacity, cells))
        return fail_memory(network->setup->diag);
    memset(network->homes, 0, cells * sizeof *network->homes);
    for (size_t i = 0; i < count; i++)
        set_arcs(network, network->jobs[i], network->costs + row_of(network, i),
                 network->homes + row_of(network, i));
    set_free_room(network, network->costs + row_of(network, count),
                  network->homes + row_of(network, count));
    network->has_flow = solve_whole(network, retries);
    return true;
}

struct flow_target flow_target_of(const struct flow_network *network, size_t job)
{
    size_t row = row_of(network, job);
    int place = place_of(network, job), sink = favored_sink(network, job);
    return (struct flow_target){
        !memcmp(network->amounts + row, network->homes + row, row_of(network, 1) * sizeof(int64_t)),
        place == WAITING ? NO_TYPE : place,
        sink < 0 ? NO_NAME : network->machines[sink - network->type_count]};
}

double flow_waiting_cost(const struct flow_network *network, size_t job)
{
    return network->costs[row_of(network, job) + (size_t)waiting_sink(network)];
}

static bool watch_machines(struct flow_network *network)
{
    return (network->capacity = sched_watch_capacity(network->setup->sched));
}

bool flow_network_admit(struct flow_network *network, const struct job *job)
{
    bool nodes_matter = job_locality(&network->inputs, job).gpu_group != NO_NAME;
    if (job->profile->demand.gpus) {
        partition_groups_add(&network->groups, job);
        uint32_t leader = partition_group_of(&network->groups, job);
        nodes_matter |= partition_group_is_joined(&network->groups, leader);
    }
    return network->capacity || !nodes_matter || watch_machines(network);
}

bool flow_network_init(struct flow_network *network)
{
    network->inputs.setup = network->setup;
    network->type_count = cluster_of(network)->type_count;
    network->uneven = network->setup->aware && has_uneven_types(cluster_of(network));
    network->retries = arena_array(network->setup->arena, struct flow_retries,
                                   cluster_of(network)->partitions.count + 1);
    if (!network->retries || !partition_groups_init(&network->groups, network->setup))
        return fail_memory(network->setup->diag);
    return !network->uneven || watch_machines(network);
}

void flow_network_free(struct flow_network *network)
{
    mem_free(network->jobs);
    mem_free(network->costs);
    mem_free(network->amounts);
    mem_free(network->homes);
}
