/* For placers that put a job down task by task, a worker or a parameter server at a time, and that
 * look at who runs beside it. */
#ifndef PLACE_DRAFT_H
#define PLACE_DRAFT_H

#include "model/interference.h"
#include "place/placer.h"

enum { MAX_CANDIDATES = 64, MAX_WORKERS = 16 };

struct candidate {
    const struct pool_node *pool_node;
    uint32_t node;
    int32_t room;                   /* for workers, beyond those drafted */
    int32_t workers, param_servers; /* drafted */
};

struct draft {
    struct interference *interference;
    struct resident_job *resident;
    struct candidate candidates[MAX_CANDIDATES];
    int count;
    int32_t workers_left, servers_left;
};

/* Lists all pool nodes of a small pool, and of a large one the emptiest and the fullest with room.
 * False, with nothing to close, if there is no choice to make or the job is one for place_packed.
 */
bool draft_open(struct draft *draft, struct interference *interference,
                const struct place_request *request);
/* Adds (sign 1) or takes back (-1) one task. */
void draft_task(struct draft *draft, int candidate, bool server, int sign);
/* Every task must be drafted. */
void draft_close(struct draft *draft, const struct place_request *request,
                 struct placement *placement);

/* The `booked` hook of a placer whose state begins with its neighbours. */
void interference_booked(void *self, const struct job_spec *spec, const struct placement *placement,
                         int sign);

#endif
