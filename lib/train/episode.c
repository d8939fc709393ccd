#include "train/episode.h"

#include "place/features.h"

enum { MOST_TRIES = 1000 };

static int32_t task_count(const struct workload *workload, const struct job_profile *profile)
{
    return profile->demand.gpus + profile_param_servers(workload, profile);
}

static void clear(struct episode *episode)
{
    while (episode->resident_count)
        resident_free(&episode->interference, episode->residents[--episode->resident_count]);
}

static const struct job_profile *draw_profile(const struct episode *episode, struct rng *rng)
{
    return episode->profiles[rng_below(rng, episode->profile_count)];
}

/* Mostly as many as the cluster has, and sometimes more, so that the network meets other sizes.
 * Returns their GPUs. */
static int32_t draw_nodes(struct episode *episode, struct rng *rng, int *type)
{
    const struct cluster *cluster = episode->workload->cluster;
    struct partial_placement *partial = &episode->partial;
    int32_t gpus = 0;
    *type = cluster->gpu_groups[rng_below(rng, (uint32_t)cluster->gpu_group_count)].type;
    partial->count = (int)fmin(fmax((double)cluster->gpu_group_count / cluster->type_count, 2),
                               EPISODE_NODES / 2.0);
    if (!rng_below(rng, 4))
        partial->count += (int)rng_below(rng, (uint32_t)(EPISODE_NODES - partial->count + 1));
    for (int i = 0; i < partial->count; i++) {
        size_t gpu_group = rng_below(rng, (uint32_t)cluster->gpu_group_count);
        while (cluster->gpu_groups[gpu_group].type != *type)
            gpu_group = (gpu_group + 1) % cluster->gpu_group_count;
        gpus += episode->nodes[i].gpus = cluster->gpu_groups[gpu_group].gpus;
        partial->candidates[i] =
            (struct candidate_node){.node = (uint32_t)i, .room = episode->nodes[i].gpus};
    }
    return gpus;
}

static bool open_partial(struct episode *episode, const struct job_profile *profile, int type)
{
    struct partial_placement *partial = &episode->partial;
    for (int i = 0; i < partial->count; i++)
        partial->candidates[i].workers = partial->candidates[i].param_servers = 0;
    partial->workers_left = profile->demand.gpus;
    partial->servers_left = profile_param_servers(episode->workload, profile);
    if (!(partial->resident = resident_new(&episode->interference, profile, type, NULL)))
        return false;
    episode->residents[episode->resident_count++] = partial->resident;
    return true;
}

int episode_random_action(const struct partial_placement *partial, struct rng *rng)
{
    bool server = !partial->workers_left;
    int at;
    do
        at = (int)rng_below(rng, (uint32_t)partial->count);
    while (!server && !partial->candidates[at].room);
    return (at + 1) * ACTIONS + server;
}

/* As placers tend to: a task stays with the one before it, and a job seeks a node that holds it. */
static void scatter(struct partial_placement *partial, struct rng *rng)
{
    for (int at = -1; partial->workers_left || partial->servers_left;) {
        bool server = !partial->workers_left;
        if (at < 0 || (!server && !partial->candidates[at].room) || !rng_below(rng, 6)) {
            int tries = 3;
            do
                at = episode_random_action(partial, rng) / ACTIONS - 1;
            while (--tries && partial->candidates[at].room < partial->workers_left);
        }
        partial_add_task(partial, at, server, 1);
    }
}

static bool runs_in(const struct job_profile *profile, int type, int32_t gpus)
{
    return profile->demand.types & type_bit(type) && profile->demand.gpus <= gpus;
}

bool episode_draw(struct episode *episode, struct rng *rng)
{
    const struct job_profile *arriving;
    int type;
    int32_t gpus;
    clear(episode);
    do
        gpus = draw_nodes(episode, rng, &type);
    while (!runs_in(arriving = draw_profile(episode, rng), type, gpus));
    /* A choice is worth most on a cluster that is nearly full. */
    int32_t room = (int32_t)rint((gpus - arriving->demand.gpus) * sqrt(rng_uniform(rng)));
    for (int tries = 0;
         room && tries < 2 * EPISODE_JOBS && episode->resident_count + 1 < EPISODE_JOBS; tries++) {
        const struct job_profile *profile = draw_profile(episode, rng);
        if (!runs_in(profile, type, room))
            continue;
        if (!open_partial(episode, profile, type))
            return false;
        scatter(&episode->partial, rng);
        room -= profile->demand.gpus;
    }
    return open_partial(episode, arriving, type) && !episode->interference.arena->failed;
}

bool episode_init(struct episode *episode, const struct workload *workload, struct arena *arena,
                  struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    *episode =
        (struct episode){workload, arena_array(arena, const struct job_profile *, jobs->count),
                         .interference = {workload, .nodes = episode->nodes, .arena = arena},
                         .partial.interference = &episode->interference};
    if (!episode->profiles)
        return fail_memory(diag);
    for (int i = 0; i < EPISODE_NODES; i++)
        list_init(&episode->nodes[i].tasks);
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_profile *profile = workload_profile(workload, &jobs->specs[j]);
        if (profile->demand.types && task_count(workload, profile) <= EPISODE_TASKS)
            episode->profiles[episode->profile_count++] = profile;
    }
    struct rng rng = {0};
    for (int tries = 0, type; episode->profile_count && tries < MOST_TRIES; tries++) {
        int32_t gpus = draw_nodes(episode, &rng, &type);
        if (runs_in(draw_profile(episode, &rng), type, gpus))
            return true;
    }
    return fail(diag, "%s: no job of up to %d workers and parameter servers runs on this cluster",
                jobs->source, EPISODE_TASKS);
}
