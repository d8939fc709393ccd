/* Turns the nodes or GPUs that a caller names into a placement. */
#ifndef API_CHOSEN_NODES_H
#define API_CHOSEN_NODES_H

#include "model/reservations.h"
#include "place/placer.h"

/* A job's run if it started now, as far as that rules out nodes. Zeroed, it may use any node. */
struct expected_run {
    const struct reservations *reservations;
    struct reservation_rights rights;
    usec start, end;
    const struct capacity *idle_in; /* for an exclusive job: where its nodes must be idle */
};

static inline bool expected_run_may_use(const struct expected_run *run, uint32_t node)
{
    return (!run->idle_in || capacity_node_is_idle(run->idle_in, node)) &&
           (!run->reservations ||
            reservations_allow(run->reservations, &run->rights, node, run->start, run->end));
}

/* Either nodes or GPUs. They exist, none is repeated, and any counts add up to the job's. */
struct chosen_nodes {
    const uint32_t *nodes;
    const int32_t
        *node_gpus;          /* by entry of `nodes`; NULL takes all the room of one after another */
    const uint32_t *gpus;    /* in place of nodes, or NULL */
    size_t count;            /* of nodes or GPUs */
    type_set further_types;  /* whose GPUs the job may have beside those of the request's type */
    struct expected_run run; /* nodes that it may not use have no room */
};

/* Fills the empty placement, taking nothing. False if the request's job cannot run there now. */
bool place_on_chosen(const struct place_request *request, const struct chosen_nodes *chosen,
                     struct placement *placement);
/* Whether the choice allows a placement that the job already has. */
bool chosen_allows(const struct chosen_nodes *chosen, const struct capacity *capacity,
                   const struct placement *placement);
/* The type on which a job counts as running if it has the chosen GPUs: the slowest of theirs. */
int chosen_type(const struct chosen_nodes *chosen, const struct capacity *capacity,
                const struct job_profile *profile);

#endif
