#include "sim/shared_state.h"

bool shared_state_init(struct shared_state *shared, const struct workload *workload, int schedulers,
                       struct arena *arena)
{
    *shared = (struct shared_state){.everyone = UINT64_MAX >> (64 - schedulers), .arena = arena};
    list_init(&shared->unheard);
    list_init(&shared->spare);
    return capacity_init(&shared->truth, workload->cluster, arena);
}

bool shared_state_has_room(const struct shared_state *shared, const struct placement *placement,
                           const struct demand *demand)
{
    return capacity_gpus_free(&shared->truth, placement) &&
           capacity_hosts_free(&shared->truth, placement, demand);
}

static bool is_heard(const struct shared_alloc *shared_alloc)
{
    return shared_alloc->booked == (shared_alloc->alive ? shared_alloc->others : 0);
}

static void relist(struct shared_state *shared, struct shared_alloc *shared_alloc)
{
    if (shared_alloc->listed)
        list_remove(&shared_alloc->link);
    shared_alloc->listed = !is_heard(shared_alloc);
    if (shared_alloc->listed || !shared_alloc->alive)
        list_append(shared_alloc->listed ? &shared->unheard : &shared->spare, &shared_alloc->link);
}

static void book(struct shared_state *shared, struct shared_alloc *shared_alloc, int sign)
{
    shared_alloc->alive = sign > 0;
    if (shared_alloc->demand) {
        capacity_book_gpus(&shared->truth, &shared_alloc->placement, sign);
        capacity_book_hosts(&shared->truth, &shared_alloc->placement, shared_alloc->demand, sign);
    } else {
        capacity_book_node(&shared->truth, shared_alloc->placement.node, sign);
    }
    relist(shared, shared_alloc);
}

struct shared_alloc *shared_state_take(struct shared_state *shared,
                                       const struct placement *placement,
                                       const struct demand *demand, int owner)
{
    struct shared_alloc *shared_alloc;
    if (list_empty(&shared->spare)) {
        shared_alloc = arena_array(shared->arena, struct shared_alloc, 1);
    } else {
        shared_alloc = container_of(shared->spare.next, struct shared_alloc, link);
        list_remove(&shared_alloc->link);
    }
    if (!shared_alloc)
        return NULL;
    uint32_t *gpus = shared_alloc->placement.gpus;
    size_t entries = (size_t)placement_entries(placement);
    if (shared_alloc->room < entries)
        gpus = arena_array(shared->arena, uint32_t, shared_alloc->room = 2 * entries);
    if (shared->arena->failed)
        return NULL;
    for (size_t i = 0; i < entries; i++)
        gpus[i] = placement->gpus[i];
    shared_alloc->placement = *placement;
    shared_alloc->placement.gpus = gpus;
    shared_alloc->demand = demand;
    shared_alloc->others = shared->everyone & ~(owner < 0 ? 0 : (uint64_t)1 << owner);
    book(shared, shared_alloc, 1);
    return shared_alloc;
}

void shared_state_release(struct shared_state *shared, struct shared_alloc *shared_alloc)
{
    book(shared, shared_alloc, -1);
}

/* What has ended goes first, since what began after it may be on the same GPUs. */
void shared_state_sync(struct shared_state *shared, int scheduler, struct sched *sched)
{
    uint64_t bit = (uint64_t)1 << scheduler;
    for (int sign = -1; sign <= 1; sign += 2)
        for (struct link *at = shared->unheard.next, *next; at != &shared->unheard; at = next) {
            struct shared_alloc *shared_alloc = container_of(at, struct shared_alloc, link);
            next = at->next;
            if (!(shared_alloc->others & bit) || shared_alloc->alive != (sign > 0) ||
                !(shared_alloc->booked & bit) != shared_alloc->alive)
                continue;
            if (shared_alloc->demand)
                sched_book_foreign(sched, &shared_alloc->placement, shared_alloc->demand, sign);
            else
                sched_node_down(sched, shared_alloc->placement.node, sign);
            shared_alloc->booked ^= bit;
            if (is_heard(shared_alloc))
                relist(shared, shared_alloc);
        }
}
