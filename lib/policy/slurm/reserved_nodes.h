/* The advance reservations as sets of nodes, so that a test costs a few words for each reservation
 * in a job's way, and not a search for each node. */
#ifndef POLICY_SLURM_RESERVED_NODES_H
#define POLICY_SLURM_RESERVED_NODES_H

#include "model/reservations.h"
#include "policy/slurm/node_set.h"

/* The nodes of one reservation. */
struct reserved_set {
    const struct reservation *row;
    struct reserved_word {
        size_t at; /* in a node set */
        node_word nodes;
    } * words; /* those that are not empty */
    size_t word_count;
    struct reserved_set *next;
};

struct reserved_nodes {
    const struct reservations *table;
    struct reserved_set *first; /* a list by start, which drops those that are over */
    size_t words;               /* of a node set */
    node_word *within;          /* scratch */
};

/* It lives in `arena`. False when out of memory. */
MUST_USE bool reserved_nodes_init(struct reserved_nodes *reserved, const struct reservations *table,
                                  size_t words, struct arena *arena);
/* Drops from `nodes` those that reservations_allow would refuse. True if there were any. `start` is
 * not before `now`, which never goes back. */
bool reserved_nodes_drop(struct reserved_nodes *reserved, const struct reservation_rights *rights,
                         usec now, usec start, usec end, node_word *nodes);

#endif
