/* Who borrows how much, down the entity tree, and which borrowed job should give way to another.
 *
 * The leaves are tenants: users within entities. A tenant's excess is the GPUs of its borrowed
 * jobs. An entity's is what it holds beyond its nominal quota, or without one the sum of its
 * children's. A share is an excess over a weight, and is compared only among siblings. */
#ifndef POLICY_QUEUE_BORROW_TREE_H
#define POLICY_QUEUE_BORROW_TREE_H

#include "base/heap.h"
#include "policy/common/tenants.h"

/* GPUs are counted in millionths. */
struct borrow_node {
    struct borrow_node *parent; /* NULL for the root */
    uint32_t depth;
    double weight;
    const struct quota_account *account; /* an entity's, which has its nominal quota; or NULL */
    int64_t held;                        /* by all running jobs below it */
    int64_t excess, child_excess;        /* its own, and the sum of its children's */
    int64_t smallest;                    /* no borrowed job below it has fewer GPUs */
    size_t borrowers;                    /* the borrowed jobs below it */
    struct heap_node *children; /* those with borrowers, by the share that they can spare */
    struct heap_node in_parent;
    struct link jobs; /* a tenant's borrowed jobs, in the order in which they started */
};

/* A borrowed job's place in the tree. */
struct borrower {
    struct link link;
    struct job *job;
};

/* A zeroed tree is empty and ready. Its nodes live in the tenants' arena. */
struct borrow_tree {
    struct borrow_node **of_entity, **of_tenant; /* NULL where no job has arrived */
    size_t entity_capacity, tenant_capacity;
};

/* Adds the tenant of an arriving job, and its entities. Returns false if memory runs out. */
MUST_USE bool borrow_tree_admit(struct borrow_tree *tree, const struct tenants *tenants,
                                uint32_t tenant, const struct job *job);
/* A job of the tenant starts (sign 1) or stops (-1). `borrower` is NULL for a guaranteed job. */
void borrow_tree_charge(struct borrow_tree *tree, uint32_t tenant, const struct job *job,
                        struct borrower *borrower, int sign);
/* Whether any job runs on borrowed GPUs. */
bool borrow_tree_has_borrowers(const struct borrow_tree *tree);
/* Below 0 if tenant `a` has the lower shares, compared from the root down; 0 if they are equal. */
int borrow_tree_compare(const struct borrow_tree *tree, uint32_t a, uint32_t b);

/* Which borrowed jobs a search may return. */
struct victim_test {
    bool (*accepts)(const void *context, struct job *job);
    bool (*yields_before)(struct job *a, struct job *b); /* orders the jobs of one tenant */
    const void *context;
};

/* A borrowed job of those who have the highest shares, or NULL. */
struct job *borrow_tree_any_victim(struct borrow_tree *tree, const struct victim_test *test);
/* A borrowed job that should give way to the tenant's job of `gpus`, or NULL. Where their paths
 * part, the victim's side must keep a share at least as high as the tenant's side would get. */
struct job *borrow_tree_fair_victim(struct borrow_tree *tree, uint32_t tenant, int64_t gpus,
                                    const struct victim_test *test);
/* A quick test: false if that search would find no job, whatever its test accepts. */
bool borrow_tree_may_have_victim(const struct borrow_tree *tree, uint32_t tenant, int64_t gpus);

#endif
