/* For placers that put a job down task by task, a worker or a parameter server at a time, and that
 * look at who runs beside it. */
#ifndef PLACE_PARTIAL_PLACEMENT_H
#define PLACE_PARTIAL_PLACEMENT_H

#include "model/interference.h"
#include "place/placer.h"

enum { MAX_CANDIDATES = 64, MAX_WORKERS = 16 };

struct candidate_node {
    const struct pool_node *pool_node;
    uint32_t node;
    int32_t room;                   /* for workers, beyond those placed */
    int32_t workers, param_servers; /* placed */
};

struct partial_placement {
    struct interference *interference;
    struct resident_job *resident;
    struct candidate_node candidates[MAX_CANDIDATES];
    int count;
    int32_t workers_left, servers_left;
};

/* Lists all pool nodes of a small pool, and of a large one the emptiest and the fullest with room.
 * False, with nothing to close, if there is no choice to make or the job is one for place_packed.
 */
bool partial_open(struct partial_placement *partial, struct interference *interference,
                  const struct place_request *request);
/* Adds (sign 1) or takes back (-1) one task. */
void partial_add_task(struct partial_placement *partial, int candidate, bool server, int sign);
/* Every task must be placed. */
void partial_close(struct partial_placement *partial, const struct place_request *request,
                   struct placement *placement);

/* The `booked` hook of a placer whose state begins with its neighbours. */
void interference_booked(void *self, const struct job_spec *spec, const struct placement *placement,
                         int sign);

#endif
