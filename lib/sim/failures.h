/* When nodes go down, drain and come back: by the outages table, at random, and on request. The
 * random failures depend on the seed alone, so every policy meets the same. */
#ifndef SIM_FAILURES_H
#define SIM_FAILURES_H

#include "base/random.h"
#include "sim/sim.h"

/* Outages may overlap, so a node counts the reasons for each state. */
struct node_causes {
    int32_t down, draining;
    enum node_status requested; /* by failures_request */
};

struct failures {
    usec next; /* of the next listed or random change; TIME_NEVER if there is none */
    const struct outages *table;
    size_t next_edge; /* in the table */
    uint32_t node_count;
    struct node_causes *nodes;
    int64_t states_in_force; /* nodes that are down, plus nodes that are draining */

    struct rng rng;
    double mean_gap; /* between failures anywhere; 0 for none */
    usec next_failure, repair;
    /* A ring of the random failures under repair, the oldest first. */
    struct outage_edge *repairs;
    uint32_t first_repair, repair_count;

    /* Requested changes, due at once. Those before `next_request` have been given out. */
    struct outage_edge *requests;
    size_t next_request, request_count, request_capacity;
};

MUST_USE bool failures_init(struct failures *failures, const struct sim_config *config,
                            struct arena *arena);
/* Lets nodes fail at random from this time on. */
void failures_start(struct failures *failures, usec start);
/* Replaces the state that was last requested for the node. False when out of memory. */
MUST_USE bool failures_request(struct failures *failures, uint32_t node, enum node_status status,
                               struct arena *arena);
/* The next change of a node's state that is due by `now`; false if there is none. */
bool failures_pop(struct failures *failures, usec now, struct outage_edge *change);

#endif
