/* Places a tenant's jobs within its cells, and binds those cells to GPUs while they are in use. */
#ifndef PLACE_CELL_PLACEMENT_H
#define PLACE_CELL_PLACEMENT_H

#include "place/cells.h"

/* The cell through which a placement uses a GPU. */
struct cell_binding {
    struct logical_cell *cell;
    uint32_t at;   /* the first GPU that the cell is, or would be, bound to */
    uint32_t note; /* placement.note, which identifies the placement */
};

struct gpu_use {
    struct cell_binding proposed; /* by the last placement that was offered with this GPU */
    struct cell_binding booked;   /* by the last one that took it */
    int32_t jobs;                 /* tenants' jobs that are on it */
    int32_t shared;               /* what their fractions take of it */
};

/* Bounds on what is free in any one unbound block of a type, of some level or above. */
struct binding_room {
    uint64_t known_until; /* they hold while capacity.clock is below this */
    int32_t idle;
    int64_t cpu_milli, memory_mb;
};

struct cell_state {
    struct buddy buddy;
    struct tenant_cells *owned; /* by tenant and type; set by the caller */
    struct gpu_use *gpus;       /* by GPU */
    struct binding_room *rooms; /* by type and level */
    uint32_t note;              /* of the last placement */
};

/* Starts with nothing promised and nothing bound. False when out of memory. */
MUST_USE bool cell_state_init(struct cell_state *self, const struct capacity *capacity,
                              struct arena *arena);
/* Chooses GPUs for a job in the tenant's cells, and takes nothing. */
bool cells_place(struct cell_state *self, const struct place_request *request, uint32_t tenant,
                 struct placement *placement);
/* A quick test: false if the tenant's cells lack the GPUs, or the CPUs and memory beside them. */
bool cells_may_place(struct cell_state *self, const struct place_request *request, uint32_t tenant);
/* Whether a job of the tenant (NO_NAME: a borrower) may have these GPUs back. Their cells must be
 * bound where they were, or be free to bind there. */
bool cells_allow(struct cell_state *self, uint32_t tenant, const struct placement *placement);
/* Records that a job took (sign 1) or left (-1) its GPUs. */
void cells_book(struct cell_state *self, const struct placement *placement, int sign);

#endif
