/* Places a job on GPUs of several types. The placer is asked for one type's part at a time, as if
 * that part were a job of its own. */
#include "place/placer_call.h"

#include "place/pool_nodes.h"
#include "resource/group_span.h"

struct spanning {
    const struct placer_call *call;
    const struct place_request *request;
    const int32_t *most_gpus;
    struct placement *placement; /* the parts so far */
    struct placement part;       /* the last one tried, after those in the same array */
};

/* The GPUs of one type, and for a job with a shape their nodes. */
struct part_size {
    int32_t gpus, nodes;
};

static const struct pool *pool_of(const struct spanning *self, int type)
{
    return capacity_pool(self->call->capacity, self->request->profile->demand.partition, type);
}

static int32_t gpus_on_offer(const struct spanning *self, int type)
{
    int32_t idle = pool_of(self, type)->idle;
    return self->most_gpus && self->most_gpus[type] < idle ? self->most_gpus[type] : idle;
}

/* A part never counts as spread, so a strict placer does not hold it back. */
static bool try_part(struct spanning *self, int type, struct part_size size)
{
    const struct demand *whole = &self->request->profile->demand;
    int32_t fewest_nodes[MAX_TYPES];
    fewest_nodes[type] = size.gpus;
    struct job_profile profile = *self->request->profile;
    profile.fewest_nodes = fewest_nodes;
    profile.demand = (struct demand){
        .cpu_milli = demand_part(whole, whole->cpu_milli, size.gpus),
        .memory_mb = demand_part(whole, whole->memory_mb, size.gpus),
        .gpus = size.gpus,
        .share = WHOLE_GPU,
        .nodes = whole->nodes ? size.nodes : 0,
        .gpus_per_node = whole->nodes ? (size.gpus + size.nodes - 1) / size.nodes : 0,
        .partition = whole->partition,
        .id = NO_NAME,
        .types = type_bit(type),
    };
    struct place_request request = *self->request;
    request.profile = &profile;
    request.pool = pool_of(self, type);
    self->part = (struct placement){.gpus = self->placement->gpus + self->placement->count,
                                    .note = self->placement->note};
    return placer_place(self->call, &request, &self->part);
}

static struct part_size grown(struct part_size size, int32_t steps, int32_t step_gpus)
{
    return (struct part_size){size.gpus + steps * step_gpus, size.nodes + steps};
}

/* Grows a part that fits by as many steps as still fit, and at most `most_steps`. */
static struct part_size grow_part(struct spanning *self, int type, struct part_size size,
                                  int32_t most_steps, int32_t step_gpus)
{
    int32_t on_offer = (gpus_on_offer(self, type) - size.gpus) / step_gpus;
    int32_t fits = 0, too_many = (on_offer < most_steps ? on_offer : most_steps) + 1;
    for (int32_t steps = too_many - 1; steps > fits; steps = fits + (too_many - fits) / 2)
        *(try_part(self, type, grown(size, steps, step_gpus)) ? &fits : &too_many) = steps;
    return grown(size, fits, step_gpus);
}

static struct part_size largest_part(struct spanning *self, int type)
{
    const struct demand *whole = &self->request->profile->demand;
    const struct placement *done = self->placement;
    if (!whole->nodes)
        return grow_part(self, type, (struct part_size){0}, whole->gpus - done->count, 1);
    int32_t small = whole->gpus / whole->nodes;
    int32_t large_left = whole->gpus % whole->nodes - (done->count - small * done->node_count);
    struct part_size large = grow_part(self, type, (struct part_size){0}, large_left, small + 1);
    return grow_part(self, type, large, whole->nodes - done->node_count - large_left, small);
}

/* On a node with several types, a part leaves fewer CPUs and less memory to the next. For a job
 * with a shape it leaves nothing, since each of its nodes gives GPUs of one type. */
static void hold_mixed_nodes(const struct spanning *self, const struct placement *held, int sign)
{
    struct capacity *capacity = self->call->capacity;
    struct demand whole = self->request->profile->demand;
    whole.exclusive = false;
    for (struct group_span at = {0}; held->count && placement_next_span(capacity, held, &at);) {
        if (capacity->cluster->nodes[at.node].gpu_group_count == 1)
            continue;
        struct placement span = {.gpus = held->gpus + at.first, .count = at.count};
        if (whole.nodes)
            capacity_drain_node(capacity, at.node, sign);
        else
            capacity_book_hosts(capacity, &span, &whole, sign);
    }
}

static void add_type(struct spanning *self, int type)
{
    struct part_size size = largest_part(self, type);
    if (!size.gpus || !try_part(self, type, size))
        return;
    hold_mixed_nodes(self, &self->part, 1);
    self->placement->count += self->part.count;
    self->placement->node_count += self->part.node_count;
    self->placement->note = self->part.note;
}

/* Whether any one of the types that the job may span has room for all of it, even if only spread.
 * It overwrites `scratch`, which has room for the job's GPUs. */
static bool one_type_holds(const struct placer_call *call, const struct place_request *request,
                           const int32_t *most_gpus, struct placement *scratch)
{
    const struct job_profile *profile = request->profile;
    struct spanning self = {call, request, most_gpus, .placement = scratch};
    placement_clear(scratch);
    struct part_size whole = {profile->demand.gpus, profile->demand.nodes};
    for (type_set rest = profile->demand.span_types & ~profile->too_small; rest; rest &= rest - 1)
        if (gpus_on_offer(&self, lowest_bit(rest)) >= whole.gpus &&
            try_part(&self, lowest_bit(rest), whole))
            return true;
    return false;
}

bool placer_span_types(const struct placer_call *call, const struct place_request *request,
                       const int32_t *most_gpus, bool type_is_fixed, struct placement *placement)
{
    const struct job_profile *profile = request->profile;
    struct spanning self = {call, request, most_gpus, .placement = placement};
    int type = request->pool->type;
    /* A policy that insists on a type that is too small would otherwise wait for ever. */
    bool must_span = type_is_fixed && profile->too_small & type_bit(type);
    if (!must_span && one_type_holds(call, request, most_gpus, placement))
        return false;
    type_set others = profile_span_with(profile, type);
    placement_clear(placement);
    if (!others)
        return false;
    add_type(&self, type);
    if (!placement->count)
        return false;
    /* The slowest first. Types that are not in fastest_first are faster than all that are. */
    for (int i = profile->type_count; i--;)
        if (others & type_bit(profile->fastest_first[i]))
            add_type(&self, profile->fastest_first[i]);
    for (others &= ~profile->demand.types; others; others &= others - 1)
        add_type(&self, lowest_bit(others));
    hold_mixed_nodes(&self, placement, -1);
    placement->share = WHOLE_GPU;
    placement_sort(placement, call->capacity);
    placement->cost = placement->node_count;
    return placement->count == profile->demand.gpus;
}
