/* When nodes go down, drain, slow down and come back: by the outages table, at random, on request,
 * and as spares. The random changes depend on the seed alone, so every policy meets the same. */
#ifndef SIM_FAILURES_H
#define SIM_FAILURES_H

#include "base/random.h"
#include "sim/sim.h"
#include "sim/spares.h"

/* Outages may overlap, so a node counts the reasons for each state. */
struct node_causes {
    int32_t down, draining, slow; /* how many outages of each sort are in force */
    enum node_status requested;   /* by failures_request */
    bool spot;                    /* it may be reclaimed */
    bool has_listed_reclaims;     /* the outages table reclaims it during the run */
    bool replaceable;             /* it is down, and counts as failed among the spares */
};

/* Outages of one kind and length that strike nodes at random. */
struct hazard {
    enum outage_kind kind;         /* of its outages */
    struct rng rng;                /* its own stream */
    uint32_t *nodes;               /* those that it can strike; NULL for all */
    uint32_t node_count;           /* how many those are */
    double mean_gap;               /* between strikes anywhere; 0 for none */
    usec next;                     /* of the next strike; TIME_NEVER if there is none */
    usec length;                   /* of an outage */
    struct outage_edge *ends;      /* a ring of the ends of those in force, the earliest first */
    uint32_t first_end, end_count; /* the part of the ring that is in use */
};

enum { HAZARD_FAILURE, HAZARD_RECLAIM, HAZARD_STRAGGLER, HAZARD_COUNT };

struct failures {
    usec next;                   /* of the next listed or random change; TIME_NEVER if none */
    const struct outages *table; /* the listed outages */
    size_t next_edge;            /* in the table */
    uint32_t node_count;         /* of the cluster */
    struct node_causes *nodes;   /* by node */
    int64_t states_in_force;     /* nodes that are down, plus nodes that are draining */
    int64_t stragglers;          /* nodes that are slow */

    struct hazard hazards[HAZARD_COUNT]; /* the random outages */
    double failure_rate;                 /* of one node per microsecond, random and listed */
    double reclaim_rate;                 /* of one spot node per microsecond, at random */
    double listed_reclaim_rate;          /* of one node that has_listed_reclaims, per microsecond */
    struct spares spares;                /* zeroed without --spare-nodes */

    /* Requested changes, due at once. Those before `next_request` have been given out. */
    struct outage_edge *requests;
    size_t next_request, request_count, request_capacity;
};

/* Sets up the state in `arena`. Settings that the cluster cannot meet are an error of usage. */
MUST_USE bool failures_init(struct failures *failures, const struct sim_config *config,
                            struct arena *arena, struct diag *diag);
/* Sets the spares aside, and lets the hazards strike from this time on. */
void failures_start(struct failures *failures, usec start);
/* Replaces the state that was last requested for the node. False when out of memory. */
MUST_USE bool failures_request(struct failures *failures, uint32_t node, enum node_status status,
                               struct arena *arena);
/* The next change of a node's state that is due by `now`; false if there is none. */
bool failures_pop(struct failures *failures, usec now, struct outage_edge *change);

#endif
