#include "place/cell_placement.h"

#include "place/pool_nodes.h"
#include "resource/node_search.h"

/* After this many cells, or shared GPUs, without an answer, cells_may_place gives up. */
enum { MOST_LOOKS = 32 };

bool cell_state_init(struct cell_state *self, const struct capacity *capacity, struct arena *arena)
{
    *self = (struct cell_state){
        .gpus = arena_array(arena, struct gpu_use, capacity->cluster->gpus),
        .rooms = arena_array(arena, struct binding_room,
                             (size_t)capacity->cluster->type_count * CELL_LEVELS)};
    return buddy_init(&self->buddy, capacity, arena);
}

/* A job of the tenant comes to (sign 1) or leaves (-1) a GPU. */
static void use(struct cell_state *self, struct cell_binding binding, uint32_t gpu, int sign)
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

/* How many of the job's GPUs the node of this GPU can serve. */
static int32_t served_beside(const struct place_request *request, uint32_t gpu)
{
    const struct capacity *capacity = request->capacity;
    uint32_t node = capacity->cluster->gpu_groups[capacity->group_of[gpu]].node;
    return node_in_partition(&capacity->cluster->nodes[node], request->profile->demand.partition)
               ? node_serves(request, &(struct pool_node){.node = node})
               : 0;
}

static bool has_node_of(const struct capacity *capacity, const struct placement *placement,
                        uint32_t gpu)
{
    uint32_t node = capacity_node_of(capacity, gpu);
    for (int32_t i = placement->count; i--;)
        if (capacity_node_of(capacity, placement->gpus[i]) == node)
            return true;
    return false;
}

static bool take_at(struct cell_state *self, const struct place_request *request,
                    struct cell_binding binding, int32_t count, struct placement *placement)
{
    const struct capacity *capacity = request->capacity;
    uint32_t *gpus = placement->gpus + placement->count,
             end = binding.at + (1u << binding.cell->level);
    if (served_beside(request, binding.at) < count ||
        (request->profile->demand.nodes && has_node_of(capacity, placement, binding.at)))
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

static bool take(struct cell_state *self, const struct place_request *request,
                 struct logical_cell *cell, int32_t count, struct placement *placement)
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

/* Takes `needed` GPUs from the fullest cell that has them, or with `whole` all of the roomiest cell
 * that has fewer. */
static bool take_next(struct cell_state *self, const struct place_request *request,
                      struct tenant_cells *owned, int32_t needed, bool whole,
                      struct placement *placement)
{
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

/* Each step stands for the next of the largest cells, so the job gets no more cells than those. */
static void take_fewest_cells(struct cell_state *self, const struct place_request *request,
                              struct tenant_cells *owned, struct placement *placement)
{
    int32_t gpus = request->profile->demand.gpus, held = 0;
    for (uint32_t step = 0; held < gpus && step < owned->cell_count; step++) {
        int32_t needed = gpus - placement->count;
        held += 1 << owned->cells[step].level;
        if (take_next(self, request, owned, needed, false, placement) || held >= gpus ||
            !take_next(self, request, owned, needed, true, placement))
            break;
    }
}

/* A job with a shape takes a cell for each of its nodes. */
static bool take_cells(struct cell_state *self, const struct place_request *request,
                       struct tenant_cells *owned, struct placement *placement)
{
    const struct demand *demand = &request->profile->demand;
    if (!demand->nodes)
        take_fewest_cells(self, request, owned, placement);
    for (int32_t i = 0; i < demand->nodes; i++)
        if (!take_next(self, request, owned, demand_node_gpus(demand, i), false, placement))
            break;
    for (int32_t i = placement->count; i--;)
        use(self, self->gpus[placement->gpus[i]].proposed, placement->gpus[i], -1);
    return placement->count == demand->gpus;
}

/* The fullest of the tenant's shared GPUs that has room for the fraction, to within a 64th of a
 * GPU, or NO_GPU. With `quick`, it may be one that it has not looked at. */
static uint32_t fullest_shared_gpu(const struct place_request *request,
                                   const struct tenant_cells *owned, bool quick)
{
    const struct capacity *capacity = request->capacity;
    int32_t share = request->profile->demand.share, looks = 0;
    for (uint64_t bits = mask_tree_union(&owned->by_share) & bits_from(share_bit(share)); bits;
         bits &= bits - 1)
        for (uint32_t slot = 0;
             (slot = mask_tree_next(&owned->by_share, slot, bits & -bits)) != NO_LEAF; slot++) {
            uint32_t gpu = owned->slot_gpus[slot];
            const struct gpu_group *group = &capacity->cluster->gpu_groups[capacity->group_of[gpu]];
            if ((quick && ++looks > MOST_LOOKS) ||
                (gpu_has_room(capacity, group, gpu, share) && served_beside(request, gpu) >= 1))
                return gpu;
        }
    return NO_GPU;
}

static bool share_gpu(struct cell_state *self, const struct place_request *request,
                      const struct tenant_cells *owned, struct placement *placement)
{
    uint32_t gpu = fullest_shared_gpu(request, owned, false);
    if (gpu == NO_GPU)
        return false;
    self->gpus[gpu].proposed = self->gpus[gpu].booked;
    self->gpus[gpu].proposed.note = placement->note;
    placement->gpus[0] = gpu;
    return true;
}

static struct tenant_cells *cells_of(const struct cell_state *self,
                                     const struct place_request *request, uint32_t tenant)
{
    size_t types = (size_t)request->capacity->cluster->type_count;
    return &self->owned[tenant * types + (size_t)request->pool->type];
}

static bool any_node_holds(const struct place_request *request, int32_t gpus)
{
    struct node_search search;
    node_search_start(&search, request->capacity, request->pool, &request->profile->demand, gpus,
                      bits_from(idle_bit(gpus)));
    for (uint32_t at = 0; (at = node_search_next(&search, at)) != NO_LEAF; at++)
        if (node_serves(request, &request->pool->pool_nodes[at]) >= gpus)
            return true;
    return false;
}

/* The GPUs without any job, of a cell or block of the level that begins at `at`. */
static int32_t idle_within(const struct capacity *capacity, int level, uint32_t at)
{
    int32_t idle = 0;
    for (uint32_t gpu = at, end = at + (1u << level);
         gpu < end && (gpu = capacity_next_idle(capacity, gpu)) < end; gpu++)
        idle++;
    return idle;
}

/* Borrowers may hold nearly all unbound blocks, so one walk over them serves every tenant. It
 * counts whole blocks, since a job that starts earlier in a pass may split one. */
static const struct binding_room *binding_room(struct cell_state *self, int type, int level)
{
    const struct capacity *capacity = self->buddy.capacity;
    struct binding_room *room = &self->rooms[type * CELL_LEVELS + level];
    if (capacity->clock < room->known_until)
        return room;
    *room = (struct binding_room){.known_until = capacity->clock + 1};
    const struct buddy_type *blocks = &self->buddy.types[type];
    for (uint32_t leaf = 0;
         (leaf = mask_tree_next(&blocks->unbound, leaf, bits_from(level))) != NO_LEAF; leaf++) {
        uint32_t at = blocks->gpus[leaf];
        int32_t idle = idle_within(capacity, lowest_bit(blocks->unbound.leaves[leaf]), at);
        if (!idle)
            continue;
        const struct node_state *node = &capacity->nodes[capacity_node_of(capacity, at)];
        room->idle = idle > room->idle ? idle : room->idle;
        room->cpu_milli = node->cpu_milli > room->cpu_milli ? node->cpu_milli : room->cpu_milli;
        room->memory_mb = node->memory_mb > room->memory_mb ? node->memory_mb : room->memory_mb;
    }
    return room;
}

/* A bound on how many of the job's GPUs a cell could hold. */
static int32_t most_in_cell(struct cell_state *self, const struct place_request *request,
                            const struct logical_cell *cell, bool is_only_cell)
{
    int32_t idle = cell->idle, served = idle;
    if (cell->at != NO_GPU) {
        idle = idle_within(request->capacity, cell->level, cell->at);
        served = idle ? served_beside(request, cell->at) : 0;
    } else if (is_only_cell) {
        const struct binding_room *room = binding_room(self, request->pool->type, cell->level);
        idle = room->idle < idle ? room->idle : idle;
        served = demand_most_served(&request->profile->demand, room->cpu_milli, room->memory_mb);
    }
    return served < idle ? served : idle;
}

/* A job without a shape that is no larger than the largest cell gets all its GPUs from one. */
bool cells_may_place(struct cell_state *self, const struct place_request *request, uint32_t tenant)
{
    const struct tenant_cells *owned = cells_of(self, request, tenant);
    const struct demand *demand = &request->profile->demand;
    int32_t needed = demand->gpus, looks = 0;
    bool in_one_cell = !demand->nodes && owned->cell_count && needed <= 1 << owned->cells->level;
    if (needed > 1 && in_one_cell && !any_node_holds(request, needed))
        return false;
    for (uint32_t c = 0; (c = mask_tree_next(&owned->by_idle, c, bits_from(1))) != NO_LEAF; c++) {
        needed -= most_in_cell(self, request, &owned->cells[c], in_one_cell);
        if (needed <= 0 || ++looks > MOST_LOOKS)
            return true;
    }
    return wants_fraction(demand) && fullest_shared_gpu(request, owned, true) != NO_GPU;
}

bool cells_place(struct cell_state *self, const struct place_request *request, uint32_t tenant,
                 struct placement *placement)
{
    const struct capacity *capacity = request->capacity;
    const struct job_profile *profile = request->profile;
    int type = request->pool->type;
    struct tenant_cells *owned = cells_of(self, request, tenant);
    if (!placement->note) /* The parts of a job on several types have one note. */
        placement->note = self->note = self->note % UINT32_MAX + 1;
    if (wants_fraction(&profile->demand)) {
        bool placed = share_gpu(self, request, owned, placement) ||
                      take_cells(self, request, owned, placement);
        if (placed)
            placement_add_share(placement, request, placement->gpus[0]);
        return placed;
    }
    if (!take_cells(self, request, owned, placement))
        return false;
    placement->share = WHOLE_GPU;
    placement_sort(placement, capacity);
    return capacity_hosts_free(capacity, placement, &profile->demand) &&
           !(profile->demand.packed_only & type_bit(type) &&
             placement_is_spread(placement, profile, type));
}

static struct cell_binding binding_on(struct cell_state *self, const struct placement *placement,
                                      int32_t i)
{
    struct gpu_use *gpu = &self->gpus[placement->gpus[i]];
    return gpu->proposed.note == placement->note ? gpu->proposed : gpu->booked;
}

bool cells_allow(struct cell_state *self, uint32_t tenant, const struct placement *placement)
{
    if (!placement->note)
        return tenant == NO_NAME || !placement->count;
    size_t types = (size_t)self->buddy.capacity->cluster->type_count;
    int32_t done = 0;
    for (; done < placement->count; done++) {
        struct cell_binding binding = binding_on(self, placement, done);
        if ((size_t)(binding.cell->owned - self->owned) / types != tenant ||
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

static void book_share(struct cell_state *self, uint32_t gpu, int32_t change)
{
    struct gpu_use *on = &self->gpus[gpu];
    struct tenant_cells *owned = on->booked.cell->owned;
    uint32_t slot = on->booked.cell->first_slot + gpu - on->booked.at;
    on->shared += change;
    owned->slot_gpus[slot] = gpu;
    mask_tree_set(&owned->by_share, slot,
                  on->shared ? (uint64_t)1 << share_bit(WHOLE_GPU - on->shared) : 0);
}

void cells_book(struct cell_state *self, const struct placement *placement, int sign)
{
    for (int32_t i = 0; placement->note && i < placement->count; i++) {
        struct gpu_use *gpu = &self->gpus[placement->gpus[i]];
        if (sign > 0 && !gpu->jobs)
            gpu->booked = binding_on(self, placement, i);
        use(self, gpu->booked, placement->gpus[i], sign);
        if (placement->share < WHOLE_GPU)
            book_share(self, placement->gpus[i], sign * placement->share);
    }
}
