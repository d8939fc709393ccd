/* fgd: fragmentation gradient descent (Weng et al., ATC 2023, and their simulator). A node's
 * fragmentation is the free GPU share that a typical job could not use, on average: all of it if
 * the job does not fit the node or wants no GPU, else what is on GPUs with less free than it asks.
 * A job goes to the node, and the GPU, where that grows least, ranked by the sigmoid of the
 * decrease in GPUs, rounded down to 100 steps.
 *
 * Departures: ties go to the cluster's order, where the authors shuffle it; at most 256 shapes are
 * typical; each GPU type of a node counts apart; a job that no node holds is packed. */
#include "place/scoring.h"
#include "place/target_workload.h"

struct fgd {
    struct scoring scoring;
    struct target_workload target;
};

static bool create(void *self, struct placer_setup *setup)
{
    struct fgd *fgd = self;
    const struct option_value *cover = spec_value(setup->spec, "cover");
    if (cover->number <= 0 || cover->number > 1)
        return fail_usage(setup->diag, "fgd: cover: expected above 0 and at most 1, got \"%s\"",
                          escaped(cover->text).text);
    return scoring_init(&fgd->scoring, setup) &&
           (target_workload_find(&fgd->target, setup->workload, cover->number, setup->arena) ||
            fail_memory(setup->diag));
}

/* A piece is what is free on one partly used GPU, or all the idle GPUs of a GPU group together. A
 * job can use the pieces that are at least its size. This is the piece times the jobs that can. */
static double usable(const struct fgd *fgd, const uint32_t *row, int64_t piece)
{
    return (double)piece * row[count_at_most(&fgd->target.sizes, piece)];
}

/* A GPU group once the job has its CPUs there. */
struct group_after {
    const uint32_t *row;
    int64_t idle_share;
    double gain; /* in usable share, summed over the typical jobs */
};

static struct group_after take_cpus(const struct fgd *fgd, const struct place_request *request,
                                    uint32_t group_number)
{
    const struct capacity *capacity = request->capacity;
    const struct gpu_group *gpu_group = &capacity->cluster->gpu_groups[group_number];
    const struct group_state *state = &capacity->gpu_groups[group_number];
    int64_t cpu_milli = capacity->nodes[gpu_group->node].cpu_milli;
    const uint32_t *before = target_row(&fgd->target, gpu_group->type, cpu_milli);
    struct group_after after = {
        target_row(&fgd->target, gpu_group->type, cpu_milli - request->profile->demand.cpu_milli),
        (int64_t)state->idle * WHOLE_GPU, 0};
    if (after.row == before)
        return after;
    int64_t unseen = state->free_share, piece = after.idle_share;
    for (uint32_t gpu = gpu_group->first_gpu;; gpu++) {
        if (piece)
            after.gain += usable(fgd, after.row, piece) - usable(fgd, before, piece);
        if (!(unseen -= piece))
            return after;
        piece = capacity->used[gpu] ? WHOLE_GPU - capacity->used[gpu] : 0;
    }
}

static double gain_of_idle(const struct fgd *fgd, const struct group_after *after, int32_t gpus)
{
    return usable(fgd, after->row, after->idle_share - (int64_t)gpus * WHOLE_GPU) -
           usable(fgd, after->row, after->idle_share);
}

/* By how much fragmentation falls, in GPUs, when `taken` of the free share goes. */
static double decrease(const struct fgd *fgd, int64_t taken, double gain)
{
    return ((double)taken + gain / fgd->target.jobs) / WHOLE_GPU;
}

static uint32_t cost_of_decrease(const struct fgd *fgd, double gpus)
{
    return scoring_cost(&fgd->scoring, 1 / (1 + exp(-gpus)));
}

struct gpu_choice {
    uint32_t gpu, cost;
};

/* The first of the pool node's cheapest GPUs for a fraction. */
static struct gpu_choice choose_gpu(const struct fgd *fgd, const struct place_request *request,
                                    const struct pool_node *pool_node)
{
    const struct capacity *capacity = request->capacity;
    const struct gpu_group *gpu_group = &capacity->cluster->gpu_groups[pool_node->gpu_group];
    struct group_after after = take_cpus(fgd, request, pool_node->gpu_group);
    struct gpu_choice best = {NO_GPU, UINT32_MAX};
    int32_t asked = request->profile->demand.share;
    int32_t taken = gpu_group->mig ? mig_slice(0, asked).share : asked, last_used = -1;
    double most = -INFINITY;
    for (uint32_t gpu = gpu_group->first_gpu;
         gpu < gpu_group->first_gpu + (uint32_t)gpu_group->gpus; gpu++) {
        int32_t used = capacity->used[gpu], free = WHOLE_GPU - used;
        if (used == last_used || !gpu_has_room(capacity, gpu_group, gpu, asked))
            continue;
        last_used = used;
        double gain = after.gain + usable(fgd, after.row, free - taken) +
                      (used ? -usable(fgd, after.row, free) : gain_of_idle(fgd, &after, 1));
        if (gain <= most)
            continue;
        most = gain;
        uint32_t cost = cost_of_decrease(fgd, decrease(fgd, taken, gain));
        if (cost < best.cost)
            best = (struct gpu_choice){gpu, cost};
    }
    return best;
}

static uint32_t growth(const void *self, const struct place_request *request,
                       const struct pool_node *pool_node)
{
    const struct fgd *fgd = self;
    const struct demand *demand = &request->profile->demand;
    if (wants_fraction(demand))
        return choose_gpu(fgd, request, pool_node).cost;
    double gain = 0;
    for (struct group_range at = pool_node_groups(request->capacity, pool_node); at.first < at.end;
         at.first++) {
        struct group_after after = take_cpus(fgd, request, at.first);
        gain += after.gain + gain_of_idle(fgd, &after, demand->gpus);
    }
    return cost_of_decrease(fgd, decrease(fgd, (int64_t)demand->gpus * WHOLE_GPU, gain));
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    const struct fgd *fgd = self;
    if (!wants_fraction(&request->profile->demand))
        return scoring_place(&fgd->scoring, request, growth, self, placement);
    const struct pool_node *pool_node = scoring_best(request, growth, self, placement);
    if (pool_node)
        placement_add_share(placement, request, choose_gpu(fgd, request, pool_node).gpu);
    return pool_node;
}

static const struct option_spec options[] = {
    {"cover", OPTION_NUMBER, "0.95", .help = "the share of the jobs whose shapes are typical"},
    STEPS_OPTION("100"),
    STRICT_OPTION,
    {0},
};

const struct placer fgd_placer = {
    .name = "fgd",
    .summary = "where GPU fragmentation grows least",
    .options = options,
    .state_bytes = sizeof(struct fgd),
    .needs_trace = true,
    .create = create,
    .place = place,
};
