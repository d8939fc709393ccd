/* Slurm's fair-share factor, from 0 to 1, of each user in a tree of accounts: by Fair Tree or by
 * the classic formula, over usage that decays. The tree may grow at any time. Times count from 0.
 */
#ifndef POLICY_COMMON_FAIR_FACTORS_H
#define POLICY_COMMON_FAIR_FACTORS_H

#include "base/intern_table.h"
#include "base/usec.h"

#define FAIR_ROOT 0 /* the root account, which always exists */

struct fair_rules {
    bool classic;     /* 2^(-usage/shares), instead of Fair Tree */
    double dampening; /* divides the classic exponent */
    usec half_life;   /* of usage; 0 for no decay */
};

/* What a span of time leaves of earlier usage, and adds at a rate of 1. */
struct fair_decay {
    usec span;
    double left, added;
};

struct fair_factors {
    struct fair_rules rules;
    double *of_node;   /* the factors of the users, as last computed; moves as the tree grows */
    usec computed_for; /* TIME_NONE at first */
    bool grown;        /* nodes were added since then */
    size_t node_count, user_count;

    /* The rest is private. */
    struct arena *arena;
    struct fair_decay usual; /* between the last two computations */
    struct fair_node *nodes;
    struct fair_level *levels; /* children by parent, as last sorted */
    struct fair_level *merged; /* scratch for the children of accounts that tie */
    size_t factor_capacity, node_capacity, level_capacity, merged_capacity;
};

/* An account, or a user inside one. */
struct fair_member {
    uint32_t parent; /* an account's node */
    double weight;   /* its shares among its siblings */
    bool is_user;
    double usage;  /* a user's at time 0, in billed units times microseconds */
    bool inherits; /* a user with Fairshare=parent, whose weight does not count */
};

/* Makes a tree of only the root, in `arena`. Returns false if memory runs out. */
MUST_USE bool fair_factors_init(struct fair_factors *factors, struct fair_rules rules,
                                struct arena *arena);
/* Adds a node and returns its number, or NO_NAME if memory runs out. */
uint32_t fair_factors_add(struct fair_factors *factors, struct fair_member member);

/* From `now`, the user is billed `change` more per microsecond. The factors may still be computed
 * for `tick`, which is at or before now, or for any time from now on. */
void fair_factors_bill(struct fair_factors *factors, uint32_t user, int64_t change, usec tick,
                       usec now);
/* Computes the factors of all users from their usage at `tick`. */
void fair_factors_compute(struct fair_factors *factors, usec tick);

#endif
