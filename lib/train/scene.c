#include "train/scene.h"

#include "place/sight.h"

enum { MOST_TRIES = 1000 };

static int32_t task_count(const struct workload *workload, const struct job_profile *profile)
{
    return profile->demand.gpus + profile_param_servers(workload, profile);
}

static void clear(struct scene *scene)
{
    while (scene->resident_count)
        resident_free(&scene->interference, scene->residents[--scene->resident_count]);
}

static const struct job_profile *draw_profile(const struct scene *scene, struct rng *rng)
{
    return scene->profiles[rng_below(rng, scene->profile_count)];
}

/* Mostly as many as the cluster has, and sometimes more, so that the network meets other sizes.
 * Returns their GPUs. */
static int32_t draw_nodes(struct scene *scene, struct rng *rng, int *type)
{
    const struct cluster *cluster = scene->workload->cluster;
    struct draft *draft = &scene->draft;
    int32_t gpus = 0;
    *type = cluster->gpu_groups[rng_below(rng, (uint32_t)cluster->gpu_group_count)].type;
    draft->count = (int)fmin(fmax((double)cluster->gpu_group_count / cluster->type_count, 2),
                             SCENE_NODES / 2.0);
    if (!rng_below(rng, 4))
        draft->count += (int)rng_below(rng, (uint32_t)(SCENE_NODES - draft->count + 1));
    for (int i = 0; i < draft->count; i++) {
        size_t gpu_group = rng_below(rng, (uint32_t)cluster->gpu_group_count);
        while (cluster->gpu_groups[gpu_group].type != *type)
            gpu_group = (gpu_group + 1) % cluster->gpu_group_count;
        gpus += scene->nodes[i].gpus = cluster->gpu_groups[gpu_group].gpus;
        draft->candidates[i] =
            (struct candidate){.node = (uint32_t)i, .room = scene->nodes[i].gpus};
    }
    return gpus;
}

static bool open_draft(struct scene *scene, const struct job_profile *profile, int type)
{
    struct draft *draft = &scene->draft;
    for (int i = 0; i < draft->count; i++)
        draft->candidates[i].workers = draft->candidates[i].param_servers = 0;
    draft->workers_left = profile->demand.gpus;
    draft->servers_left = profile_param_servers(scene->workload, profile);
    if (!(draft->resident = resident_new(&scene->interference, profile, type, NULL)))
        return false;
    scene->residents[scene->resident_count++] = draft->resident;
    return true;
}

int scene_random_action(const struct draft *draft, struct rng *rng)
{
    bool server = !draft->workers_left;
    int at;
    do
        at = (int)rng_below(rng, (uint32_t)draft->count);
    while (!server && !draft->candidates[at].room);
    return (at + 1) * ACTIONS + server;
}

/* As placers tend to: a task stays with the one before it, and a job seeks a node that holds it. */
static void scatter(struct draft *draft, struct rng *rng)
{
    for (int at = -1; draft->workers_left || draft->servers_left;) {
        bool server = !draft->workers_left;
        if (at < 0 || (!server && !draft->candidates[at].room) || !rng_below(rng, 6)) {
            int tries = 3;
            do
                at = scene_random_action(draft, rng) / ACTIONS - 1;
            while (--tries && draft->candidates[at].room < draft->workers_left);
        }
        draft_task(draft, at, server, 1);
    }
}

static bool runs_in(const struct job_profile *profile, int type, int32_t gpus)
{
    return profile->demand.types & type_bit(type) && profile->demand.gpus <= gpus;
}

bool scene_draw(struct scene *scene, struct rng *rng)
{
    const struct job_profile *arriving;
    int type;
    int32_t gpus;
    clear(scene);
    do
        gpus = draw_nodes(scene, rng, &type);
    while (!runs_in(arriving = draw_profile(scene, rng), type, gpus));
    /* A choice is worth most on a cluster that is nearly full. */
    int32_t room = (int32_t)rint((gpus - arriving->demand.gpus) * sqrt(rng_uniform(rng)));
    for (int tries = 0; room && tries < 2 * SCENE_JOBS && scene->resident_count + 1 < SCENE_JOBS;
         tries++) {
        const struct job_profile *profile = draw_profile(scene, rng);
        if (!runs_in(profile, type, room))
            continue;
        if (!open_draft(scene, profile, type))
            return false;
        scatter(&scene->draft, rng);
        room -= profile->demand.gpus;
    }
    return open_draft(scene, arriving, type) && !scene->interference.arena->failed;
}

bool scene_init(struct scene *scene, const struct workload *workload, struct arena *arena,
                struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    *scene = (struct scene){workload, arena_array(arena, const struct job_profile *, jobs->count),
                            .interference = {workload, .nodes = scene->nodes, .arena = arena},
                            .draft.interference = &scene->interference};
    if (!scene->profiles)
        return fail_memory(diag);
    for (int i = 0; i < SCENE_NODES; i++)
        list_init(&scene->nodes[i].tasks);
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_profile *profile = workload_profile(workload, &jobs->specs[j]);
        if (profile->demand.types && task_count(workload, profile) <= SCENE_TASKS)
            scene->profiles[scene->profile_count++] = profile;
    }
    struct rng rng = {0};
    for (int tries = 0, type; scene->profile_count && tries < MOST_TRIES; tries++) {
        int32_t gpus = draw_nodes(scene, &rng, &type);
        if (runs_in(draw_profile(scene, &rng), type, gpus))
            return true;
    }
    return fail(diag, "%s: no job of up to %d workers and parameter servers runs on this cluster",
                jobs->source, SCENE_TASKS);
}
