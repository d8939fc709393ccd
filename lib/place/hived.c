/* hived: tenants own cells, not GPU counts (Zhao et al., "HiveD: Sharing a GPU Cluster for Deep
 * Learning with Guarantees", OSDI 2020). A job is packed into as few of its tenant's cells as could
 * ever hold it, and waits otherwise. A cell is bound to GPUs while it is in use, by buddy
 * allocation, which always has room. So a tenant runs as on a private cluster of its cells.
 * Borrowers take any idle GPUs, and a policy that preempts takes those back.
 *
 * Departures: the largest cell is a node, and a cell has no structure inside. */
#include "place/cells.h"
#include "place/pool_nodes.h"

#include <stdlib.h>

/* The cell in which a placement, known by its note, has a GPU. */
struct cell_binding {
    struct logical_cell *cell;
    uint32_t at, note;
};

struct gpu_use {
    struct cell_binding proposed, booked;
    int32_t jobs; /* of the tenant */
};

struct hived {
    const struct workload *workload;
    struct buddy buddy;
    struct cell_owners owners;
    struct gpu_use *gpus;
    uint32_t note;
};

/* A job of the tenant comes to (sign 1) or leaves (-1) a GPU. */
static void use(struct hived *self, struct cell_binding binding, uint32_t gpu, int sign)
{
    struct logical_cell *cell = binding.cell;
    if (cell->at == NO_GPU)
        buddy_bind(&self->buddy, cell->level, cell->at = binding.at);
    cell->idle -= !self->gpus[gpu].jobs;
    self->gpus[gpu].jobs += sign;
    cell->idle += !self->gpus[gpu].jobs;
    mask_tree_set(&cell->owned->by_idle, (size_t)(cell - cell->owned->cells),
                  (uint64_t)1 << idle_bit(cell->idle));
    if (cell->idle == 1 << cell->level) {
        buddy_unbind(&self->buddy, cell->level, cell->at);
        cell->at = NO_GPU;
    }
}

static bool gpu_node_serves(const struct place_request *request, uint32_t gpu, int32_t count)
{
    const struct capacity *capacity = request->capacity;
    uint32_t node = capacity->cluster->gpu_groups[capacity->group_of[gpu]].node;
    return node_in_partition(&capacity->cluster->nodes[node], request->profile->demand.partition) &&
           node_serves(request, &(struct pool_node){.node = node}) >= count;
}

static bool take_at(struct hived *self, const struct place_request *request,
                    struct cell_binding binding, int32_t count, struct placement *placement)
{
    const struct capacity *capacity = request->capacity;
    uint32_t *gpus = placement->gpus + placement->count,
             end = binding.at + (1u << binding.cell->level);
    if (!gpu_node_serves(request, binding.at, count))
        return false;
    int32_t found = 0;
    for (uint32_t gpu = binding.at;
         found < count && gpu < end && (gpu = capacity_next_idle(capacity, gpu)) < end; gpu++)
        gpus[found++] = gpu;
    if (found < count)
        return false;
    for (int32_t i = 0; i < count; i++)
        use(self, self->gpus[gpus[i]].proposed = binding, gpus[i], 1);
    placement->count += count;
    return true;
}

static bool take(struct hived *self, const struct place_request *request, struct logical_cell *cell,
                 int32_t count, struct placement *placement)
{
    struct cell_binding binding = {cell, cell->at, placement->note};
    if (cell->at != NO_GPU)
        return take_at(self, request, binding, count, placement);
    while ((binding.at = buddy_next(&self->buddy, request->pool->type, cell->level, binding.at)) !=
           NO_GPU)
        if (take_at(self, request, binding, count, placement))
            return true;
    return false;
}

/* The rest of the job from the fullest cell that has it, or with `whole` all of the roomiest. */
static bool take_next(struct hived *self, const struct place_request *request,
                      struct tenant_cells *owned, bool whole, struct placement *placement)
{
    int32_t needed = request->profile->demand.gpus - placement->count;
    uint32_t unbound_tried = 0; /* by level: such cells are all alike */
    uint64_t bits = mask_tree_union(&owned->by_idle) & bits_from(whole ? 1 : idle_bit(needed));
    for (uint64_t bit; bits; bits ^= bit) {
        bit = (uint64_t)1 << (whole ? highest_bit(bits) : lowest_bit(bits));
        for (uint32_t c = 0; (c = mask_tree_next(&owned->by_idle, c, bit)) != NO_LEAF; c++) {
            struct logical_cell *cell = &owned->cells[c];
            uint32_t alike = cell->at == NO_GPU ? 1u << cell->level : 0;
            if ((cell->idle < needed) != whole || unbound_tried & alike)
                continue;
            if (take(self, request, cell, whole ? cell->idle : needed, placement))
                return true;
            unbound_tried |= alike;
        }
    }
    return false;
}

static int by_number(const void *left, const void *right)
{
    return *(const uint32_t *)left < *(const uint32_t *)right ? -1 : 1;
}

static bool take_cells(struct hived *self, const struct place_request *request,
                       struct tenant_cells *owned, struct placement *placement)
{
    int32_t gpus = request->profile->demand.gpus, held = 0;
    /* Each step stands for the next of the largest cells, so the job gets no more than those. */
    for (uint32_t step = 0; held < gpus && step < owned->cell_count; step++) {
        held += 1 << owned->cells[step].level;
        if (take_next(self, request, owned, false, placement) || held >= gpus ||
            !take_next(self, request, owned, true, placement))
            break;
    }
    for (int32_t i = placement->count; i--;)
        use(self, self->gpus[placement->gpus[i]].proposed, placement->gpus[i], -1);
    return placement->count == gpus;
}

static bool share_last_gpu(struct hived *self, const struct place_request *request,
                           const struct tenant_cells *owned, struct placement *placement)
{
    const struct capacity *capacity = request->capacity;
    uint32_t gpu = owned->last_shared;
    if (gpu == NO_GPU || !self->gpus[gpu].jobs || self->gpus[gpu].booked.cell->owned != owned ||
        !gpu_node_serves(request, gpu, 1) ||
        !gpu_has_room(capacity, &capacity->cluster->gpu_groups[capacity->group_of[gpu]], gpu,
                      request->profile->demand.share))
        return false;
    self->gpus[gpu].proposed = self->gpus[gpu].booked;
    self->gpus[gpu].proposed.note = placement->note;
    placement->gpus[0] = gpu;
    return true;
}

static bool place_for(struct hived *self, const struct place_request *request, uint32_t tenant,
                      struct placement *placement)
{
    const struct capacity *capacity = request->capacity;
    const struct job_profile *profile = request->profile;
    int type = request->pool->type;
    struct tenant_cells *owned =
        &self->owners.owned[(size_t)tenant * (size_t)capacity->cluster->type_count + type];
    placement->note = self->note = self->note % UINT32_MAX + 1;
    if (wants_fraction(&profile->demand)) {
        bool placed = share_last_gpu(self, request, owned, placement) ||
                      take_cells(self, request, owned, placement);
        if (placed)
            placement_add_share(placement, request, placement->gpus[0]);
        return placed;
    }
    if (!take_cells(self, request, owned, placement))
        return false;
    qsort(placement->gpus, (size_t)placement->count, sizeof *placement->gpus, by_number);
    placement->share = WHOLE_GPU;
    for (int32_t i = 0; i < placement->count; i++)
        placement->node_count += !i || capacity->group_of[placement->gpus[i]] !=
                                           capacity->group_of[placement->gpus[i - 1]];
    return capacity_hosts_free(capacity, placement, &profile->demand) &&
           !(profile->demand.packed_only & type_bit(type) &&
             placement_is_spread(placement, profile, type));
}

static uint32_t class_of(void *state, const struct job_spec *spec,
                         const struct job_profile *profile)
{
    const struct hived *self = state;
    return profile->demand.gpus ? self->owners.of_job[spec - self->workload->jobs->specs] + 1 : 0;
}

static bool place(void *self, const struct place_request *request, struct placement *placement)
{
    uint32_t class = class_of(self, request->spec, request->profile);
    return class ? place_for(self, request, class - 1, placement)
                 : place_packed(request, placement);
}

static struct cell_binding binding_on(struct hived *self, const struct placement *placement,
                                      int32_t i)
{
    struct gpu_use *gpu = &self->gpus[placement->gpus[i]];
    return gpu->proposed.note == placement->note ? gpu->proposed : gpu->booked;
}

/* Whether a job may have its GPUs back: their cells must be where they were, or bind there. */
static bool allows(void *state, const struct job_spec *spec, const struct placement *placement)
{
    struct hived *self = state;
    uint32_t tenant = self->owners.of_job[spec - self->workload->jobs->specs];
    if (!placement->note)
        return tenant == NO_NAME || !placement->count;
    size_t types = (size_t)self->workload->cluster->type_count;
    int32_t done = 0;
    for (; done < placement->count; done++) {
        struct cell_binding binding = binding_on(self, placement, done);
        if ((size_t)(binding.cell->owned - self->owners.owned) / types != tenant ||
            (binding.cell->at == NO_GPU
                 ? !buddy_may_bind(&self->buddy, binding.cell->level, binding.at)
                 : binding.cell->at != binding.at))
            break;
        use(self, binding, placement->gpus[done], 1);
    }
    for (int32_t i = done; i--;)
        use(self, binding_on(self, placement, i), placement->gpus[i], -1);
    return done == placement->count;
}

static void booked(void *state, const struct job_spec *spec, const struct placement *placement,
                   int sign)
{
    struct hived *self = state;
    (void)spec;
    for (int32_t i = 0; placement->note && i < placement->count; i++) {
        struct gpu_use *gpu = &self->gpus[placement->gpus[i]];
        if (sign > 0 && !gpu->jobs)
            gpu->booked = binding_on(self, placement, i);
        use(self, gpu->booked, placement->gpus[i], sign);
        if (sign > 0 && placement->share < WHOLE_GPU)
            gpu->booked.cell->owned->last_shared = placement->gpus[i];
    }
}

/* On some type; or, with cells that nobody chose, on whichever a policy may insist on. */
static bool ever_holds(struct hived *self, const struct placer_setup *setup, uint32_t tenant,
                       const struct job_spec *spec, uint32_t *gpus)
{
    const struct job_profile *profile = workload_profile(setup->workload, spec);
    int types = 0;
    for (int i = 0; i < profile->type_count; i++) {
        struct place_request request = {
            setup->capacity,
            NULL,
            spec,
            profile,
            capacity_pool(setup->capacity, profile->demand.partition, profile->fastest_first[i]),
            NULL};
        types += place_for(self, &request, tenant, &(struct placement){.gpus = gpus});
    }
    return types >= (self->owners.equal_parts ? profile->type_count : 1);
}

/* Jobs that their tenant's cells could never hold become borrowers. */
static bool find_oversized(struct hived *self, const struct placer_setup *setup,
                           struct intern_table *held)
{
    const struct jobs *jobs = setup->workload->jobs;
    uint32_t *gpus = arena_array(setup->arena, uint32_t, setup->workload->cluster->gpus);
    size_t oversized = 0;
    const struct job_spec *first = NULL;
    for (size_t j = 0; gpus && j < jobs->count; j++) {
        const struct job_profile *profile = workload_profile(setup->workload, &jobs->specs[j]);
        uint32_t key[] = {self->owners.of_job[j], profile->id};
        if (key[0] == NO_NAME || profile->reject_reason != REJECT_NONE || !profile->demand.gpus ||
            intern_find(held, key, sizeof key) != NO_NAME)
            continue;
        if (!capacity_admit(setup->capacity, profile))
            return false;
        if (!ever_holds(self, setup, key[0], &jobs->specs[j], gpus)) {
            self->owners.of_job[j] = NO_NAME;
            first = oversized++ ? first : &jobs->specs[j];
        } else if (intern(held, key, sizeof key) == NO_NAME) {
            return false;
        }
    }
    if (first)
        diag_warn(setup->diag,
                  "hived: jobs that do not fit their tenant's cells, and so borrow idle GPUs: %zu, "
                  "the first \"%s\"",
                  oversized, escaped(job_id(first)).text);
    return gpus;
}

static bool create(void *state, struct placer_setup *setup)
{
    struct hived *self = state;
    setup->may_refuse = true;
    self->workload = setup->workload;
    self->gpus = arena_array(setup->arena, struct gpu_use, setup->workload->cluster->gpus);
    if (!buddy_init(&self->buddy, setup->capacity, setup->arena))
        return fail_memory(setup->diag);
    struct intern_table held = {0};
    bool ok = cell_owners_create(&self->owners, &self->buddy, setup) &&
              (find_oversized(self, setup, &held) || fail_memory(setup->diag));
    intern_table_free(&held);
    return ok;
}

const struct placer hived_placer = {
    .name = "hived",
    .summary = "within the cells that the job's tenant owns, as on its private cluster",
    .options = cell_options,
    .state_bytes = sizeof(struct hived),
    .create = create,
    .place = place,
    .class_of = class_of,
    .allows = allows,
    .booked = booked,
};
