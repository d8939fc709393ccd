/* Who owns which cells, as the options of the hived placer say. */
#ifndef PLACE_CELLS_H
#define PLACE_CELLS_H

#include "place/buddy.h"
#include "place/placer.h"

/* The cells of one tenant on one type. */
struct tenant_cells {
    int64_t counts[CELL_LEVELS];
    struct logical_cell *cells; /* the largest first */
    uint32_t cell_count;
    struct mask_tree by_idle; /* the bit is idle_bit of the cell's GPUs that the tenant is not on */
    uint32_t last_shared;     /* the GPU of its last fraction, or NO_GPU */
};

struct logical_cell {
    struct tenant_cells *owned;
    int level;
    int32_t idle;
    uint32_t at; /* its first GPU; NO_GPU while it is not bound */
};

struct cell_owners {
    struct tenant_cells *owned; /* by tenant and type */
    size_t tenant_count;
    bool equal_parts; /* no option names any cells */
    uint32_t *of_job; /* by index: its tenant, or NO_NAME if it can only borrow */
};

extern const struct option_spec cell_options[];

/* Promises every cell in `buddy`. Everything lives in the setup's arena. */
MUST_USE bool cell_owners_create(struct cell_owners *owners, struct buddy *buddy,
                                 const struct placer_setup *setup);

#endif
