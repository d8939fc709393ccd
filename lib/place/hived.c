/* hived: tenants own cells, not GPU counts (Zhao et al., "HiveD: Sharing a GPU Cluster for Deep
 * Learning with Guarantees", OSDI 2020). A job is packed into as few of its tenant's cells as could
 * ever hold it, and waits otherwise. A cell is bound to GPUs while it is in use, by buddy
 * allocation, which always has room. So a tenant runs as on a private cluster of its cells.
 * Borrowers take any idle GPUs, and a policy that preempts takes those back.
 *
 * Departures: the largest cell is a node, and a cell has no structure inside. */
#include "place/cell_placement.h"
#include "place/placer_call.h"
#include "place/pool_nodes.h"

#include <string.h>

struct hived {
    struct placer_setup setup;
    struct cell_owners owners;
    struct cell_state cells;
    uint32_t *tenant_of; /* by job index; NO_NAME for a borrower */
    size_t job_capacity;

    /* A copy of the cluster and its cells that stays empty, to ask what could ever fit. */
    struct capacity empty_cluster;
    struct cell_state empty_cells;
    uint32_t *trial_gpus;
    struct intern_table asked; /* a tenant, a profile and the most nodes */
    bool *held;                /* by those: the tenant's cells can hold the profile */
    size_t held_capacity;
    bool warned;
};

static uint32_t class_of(void *state, const struct job_spec *spec,
                         const struct job_profile *profile)
{
    const struct hived *self = state;
    return profile->demand.gpus ? self->tenant_of[spec->index] + 1 : 0;
}

static bool place(void *state, const struct place_request *request, struct placement *placement)
{
    struct hived *self = state;
    uint32_t class = class_of(self, request->spec, request->profile);
    return class ? cells_place(&self->cells, request, class - 1, placement)
                 : place_packed(request, placement);
}

static bool may_place(void *state, const struct place_request *request)
{
    struct hived *self = state;
    uint32_t class = class_of(self, request->spec, request->profile);
    return !class || cells_may_place(&self->cells, request, class - 1);
}

static bool allows(void *state, const struct job_spec *spec, const struct placement *placement)
{
    struct hived *self = state;
    return cells_allow(&self->cells, self->tenant_of[spec->index], placement);
}

static void booked(void *state, const struct job_spec *spec, const struct placement *placement,
                   int sign)
{
    (void)spec;
    cells_book(&((struct hived *)state)->cells, placement, sign);
}

static bool place_on_empty(void *state, const struct place_request *request,
                           struct placement *placement)
{
    struct hived *self = state;
    return cells_place(&self->empty_cells, request, self->tenant_of[request->spec->index],
                       placement);
}

/* Whether the tenant's cells could hold the job on some type. Where nobody chose the cells, they
 * must hold it on every type, since a policy may insist on any. */
static bool ever_holds(struct hived *self, const struct job_spec *spec,
                       const struct job_profile *profile, int64_t most_nodes)
{
    struct capacity *capacity = &self->empty_cluster;
    static const struct placer on_empty = {.places_shapes = true, .place = place_on_empty};
    struct placer_call call = {&on_empty, self, capacity};
    int types = 0;
    for (int i = 0; i < profile->type_count; i++) {
        struct place_request request = {
            .capacity = capacity,
            .spec = spec,
            .profile = profile,
            .pool = capacity_pool(capacity, profile->demand.partition, profile->fastest_first[i])};
        struct placement trial = {.gpus = self->trial_gpus};
        bool placed = place_on_empty(self, &request, &trial) ||
                      placer_span_types(&call, &request, NULL, true, &trial);
        types += placed && trial.node_count <= most_nodes;
    }
    return types >= (self->owners.equal_parts ? profile->type_count : 1);
}

/* A job that its tenant's cells could never hold, within its limits on nodes, becomes a borrower.
 */
static bool admit(void *state, const struct job_spec *spec, const struct job_profile *profile,
                  int64_t most_nodes)
{
    struct hived *self = state;
    const struct placer_setup *setup = &self->setup;
    if (!arena_reserve(setup->arena, self->tenant_of, self->job_capacity, (size_t)spec->index + 1))
        return fail_memory(setup->diag);
    uint32_t *tenant = &self->tenant_of[spec->index];
    if (!cell_owners_find(&self->owners, setup, spec, tenant))
        return false;
    if (*tenant == NO_NAME || profile->reject_reason != REJECT_NONE || !profile->demand.gpus)
        return true;
    size_t known = self->asked.count;
    int64_t key[] = {*tenant, profile->id, most_nodes};
    uint32_t id = intern(&self->asked, key, sizeof key);
    if (id == NO_NAME || !capacity_admit(&self->empty_cluster, profile) ||
        !arena_reserve(setup->arena, self->held, self->held_capacity, (size_t)id + 1))
        return fail_memory(setup->diag);
    if (id == known)
        self->held[id] = ever_holds(self, spec, profile, most_nodes);
    if (self->held[id])
        return true;
    *tenant = NO_NAME;
    if (!self->warned)
        diag_warn(setup->diag,
                  "hived: jobs that do not fit their tenant's cells borrow idle GPUs; the first is "
                  "\"%s\"",
                  escaped(job_id(spec)).text);
    self->warned = true;
    return true;
}

static bool create(void *state, struct placer_setup *setup)
{
    struct hived *self = state;
    const struct cluster *cluster = setup->capacity->cluster;
    setup->may_refuse = true;
    self->setup = *setup;
    self->trial_gpus = arena_array(setup->arena, uint32_t, cluster->gpus);
    if (!capacity_init(&self->empty_cluster, cluster, setup->arena) ||
        !cell_state_init(&self->cells, setup->capacity, setup->arena) ||
        !cell_state_init(&self->empty_cells, &self->empty_cluster, setup->arena))
        return fail_memory(setup->diag);
    if (!cell_owners_create(&self->owners, &self->cells.buddy, setup))
        return false;
    for (int type = 0; type < cluster->type_count; type++) /* the same promises in both */
        memcpy(self->empty_cells.buddy.types[type].spare, self->cells.buddy.types[type].spare,
               sizeof self->cells.buddy.types[type].spare);
    self->cells.owned = cell_owners_lay_out(&self->owners, cluster->type_count, setup->arena);
    self->empty_cells.owned = cell_owners_lay_out(&self->owners, cluster->type_count, setup->arena);
    return !setup->arena->failed || fail_memory(setup->diag);
}

static void destroy(void *state)
{
    struct hived *self = state;
    cell_owners_free(&self->owners);
    intern_table_free(&self->asked);
}

const struct placer hived_placer = {
    .name = "hived",
    .summary = "within the cells that the job's tenant owns, as on its private cluster",
    .options = cell_options,
    .state_bytes = sizeof(struct hived),
    .places_shapes = true,
    .needs_trace = true,
    .create = create,
    .place = place,
    .admit = admit,
    .options_need_trace = cells_come_from_trace,
    .may_place = may_place,
    .class_of = class_of,
    .allows = allows,
    .booked = booked,
    .destroy = destroy,
};
