/* Spare nodes: some of each GPU type are kept out of service. When a node fails, a spare of its
 * type takes its place at once, and the repaired node becomes a spare. Spot nodes take no part.
 *
 * A place is named after the node that has it at first. Only a node that offers all that this one
 * does may take it, so a job that fits at first fits again once the repairs are over. */
#ifndef SIM_SPARES_H
#define SIM_SPARES_H

#include "model/workload.h"

struct node_causes;

/* The spares of one type. */
struct spare_pool {
    uint32_t *nodes; /* those that are out of service as spares */
    uint32_t count;  /* of `nodes` */
    int32_t gpus;    /* of the type, in service when no node has failed */
};

struct spares {
    const struct cluster *cluster; /* borrowed */
    uint32_t wanted;               /* spares of each type while no node has failed; 0 for none */
    struct spare_pool *pools;      /* by type */
    struct outage_edge *changes;   /* due at once; the caller takes them from the end */
    size_t change_count;           /* of `changes` */
    uint32_t *places;              /* by node: the place that it has, or had last */
    uint32_t *vacant;              /* the places of failed nodes that no other has taken */
    uint32_t vacant_count;         /* of `vacant` */
    const struct reservations *reservations; /* borrowed */
    bool ignores_partitions;                 /* as in the workload */
    const struct fit_survey *others;         /* the nodes that are not spares at first */
};

/* Chooses the last `wanted` nodes of each type, and lists the changes that take them out. */
MUST_USE bool spares_init(struct spares *spares, const struct workload *workload,
                          const struct node_causes *causes, uint32_t wanted, struct arena *arena,
                          struct diag *diag);
/* A node has failed. Lists the change that brings in a spare, if one can take its place. */
void spares_failed(struct spares *spares, uint32_t node, usec now);
/* A failed node is repaired. Returns whether it becomes a spare. */
bool spares_repaired(struct spares *spares, uint32_t node, usec now);

#endif
