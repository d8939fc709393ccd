#include "policy/queue/borrow_tree.h"

#include "base/order.h"

/* NOLINTBEGIN(misc-no-recursion): the depth is at most MAX_ENTITY_DEPTH + 1. */

static struct borrow_node *new_node(struct arena *arena, struct borrow_node *parent, double weight)
{
    struct borrow_node *node = arena_array(arena, struct borrow_node, 1);
    if (node) {
        *node = (struct borrow_node){parent, parent ? parent->depth + 1 : 0, .weight = weight};
        list_init(&node->jobs);
    }
    return node;
}

static struct borrow_node *entity_node(struct borrow_tree *tree, const struct tenants *tenants,
                                       uint32_t id)
{
    const struct entity *entity = &tenants->entities->items[id];
    if (tree->of_entity[id])
        return tree->of_entity[id];
    struct borrow_node *parent = NULL;
    if (id != ROOT_ENTITY && !(parent = entity_node(tree, tenants, entity->parent)))
        return NULL;
    return tree->of_entity[id] = new_node(tenants->setup.arena, parent, entity->weight);
}

bool borrow_tree_admit(struct borrow_tree *tree, const struct tenants *tenants, uint32_t tenant,
                       const struct job *job)
{
    struct arena *arena = tenants->setup.arena;
    if (!arena_reserve(arena, tree->of_entity, tree->entity_capacity, tenants->entities->count) ||
        !arena_reserve(arena, tree->of_tenant, tree->tenant_capacity, tenants->count))
        return false;
    if (tree->of_tenant[tenant])
        return true;
    struct borrow_node *parent = entity_node(tree, tenants, tenants->items[tenant].entity);
    if (!parent)
        return false;
    for (size_t i = 0; job->quotas && i < job->quotas->entity_count; i++)
        tree->of_entity[job->quotas->accounts[i]->entity]->account = job->quotas->accounts[i];
    tree->of_tenant[tenant] = new_node(arena, parent, tenants->items[tenant].weight);
    return tree->of_tenant[tenant];
}

static double share_without(const struct borrow_node *node, int64_t gpus)
{
    return (double)(node->excess > gpus ? node->excess - gpus : 0) / node->weight;
}

static struct borrow_node *node_of(const struct heap_node *in_parent)
{
    return container_of(in_parent, struct borrow_node, in_parent);
}

/* The highest share that the node could be left with after losing one job. */
static double spare_share(const struct borrow_node *node)
{
    return share_without(node, node->smallest);
}

static bool richest_first(const struct heap_node *a, const struct heap_node *b, const void *unused)
{
    (void)unused;
    return spare_share(node_of(a)) > spare_share(node_of(b));
}

static void enter_parent(struct borrow_node *node)
{
    if (node->parent && node->borrowers)
        heap_insert(&node->parent->children, &node->in_parent, richest_first, NULL);
}

static void leave_parent(struct borrow_node *node)
{
    if (node->parent && node->borrowers)
        heap_remove(&node->parent->children, &node->in_parent, richest_first, NULL);
}

/* The node's excess if it held `gpus` more, and its children's excess were `child_gain` more. */
static int64_t excess_with(const struct borrow_node *node, int64_t gpus, int64_t child_gain)
{
    if (!node->account || node->account->nominal[LIMITED_GPUS] == UNLIMITED)
        return node->child_excess + child_gain;
    int64_t beyond = node->held + gpus - node->account->nominal[LIMITED_GPUS];
    return beyond > 0 ? beyond : 0;
}

/* The fewest GPUs of a tenant's borrowed jobs, which are no fewer than before one left. */
static int64_t smallest_left(const struct borrow_node *node)
{
    int64_t smallest = INT64_MAX;
    for (const struct link *at = node->jobs.next; at != &node->jobs && smallest > node->smallest;
         at = at->next) {
        int64_t gpus = demand_share(&container_of(at, struct borrower, link)->job->profile->demand);
        smallest = gpus < smallest ? gpus : smallest;
    }
    return smallest;
}

void borrow_tree_charge(struct borrow_tree *tree, uint32_t tenant, const struct job *job,
                        struct borrower *borrower, int sign)
{
    struct borrow_node *node = tree->of_tenant[tenant];
    int64_t gpus = demand_share(&job->profile->demand), gain = borrower ? sign * gpus : 0;
    if (borrower && sign > 0)
        list_append(&node->jobs, &borrower->link);
    else if (borrower)
        list_remove(&borrower->link);
    for (; node; node = node->parent) {
        leave_parent(node);
        int64_t excess = excess_with(node, sign * gpus, gain);
        node->held += sign * gpus;
        node->child_excess += gain;
        gain = excess - node->excess;
        node->excess = excess;
        if (borrower && sign > 0 && (!node->borrowers || gpus < node->smallest))
            node->smallest = gpus;
        else if (borrower && sign < 0 && gpus == node->smallest && !list_empty(&node->jobs))
            node->smallest = smallest_left(node);
        node->borrowers += borrower ? (size_t)sign : 0;
        enter_parent(node);
    }
}

bool borrow_tree_has_borrowers(const struct borrow_tree *tree)
{
    return tree->of_entity && tree->of_entity[ROOT_ENTITY]->borrowers;
}

/* A path that has ended counts as a share of 0 at each further depth. */
static int compare_nodes(const struct borrow_node *a, const struct borrow_node *b)
{
    if (a == b)
        return 0;
    bool has_a = a->depth >= b->depth, has_b = b->depth >= a->depth;
    int above = compare_nodes(has_a ? a->parent : a, has_b ? b->parent : b);
    double left = has_a ? share_without(a, 0) : 0, right = has_b ? share_without(b, 0) : 0;
    return above ? above : COMPARE(left, right);
}

int borrow_tree_compare(const struct borrow_tree *tree, uint32_t a, uint32_t b)
{
    return compare_nodes(tree->of_tenant[a], tree->of_tenant[b]);
}

struct victim_search {
    const struct victim_test *test;
    const struct borrow_node *level; /* whose children are compared, or NULL */
    const struct borrow_node *side;  /* the child of `level` that is being searched */
    double floor;                    /* the share that `side` must keep */
};

/* Shares that are equal but for rounding count as equal. */
static bool can_spare(const struct victim_search *search, int64_t gpus)
{
    const struct borrow_node *side = search->side;
    return !side || (share_without(side, gpus) >= search->floor * (1 - 1e-12) &&
                     share_without(side, 0) > search->floor * (1 + 1e-12));
}

static bool is_too_poor(const struct borrow_node *node, double floor)
{
    return spare_share(node) < floor * (1 - 1e-12);
}

static struct job *victim_of_tenant(const struct borrow_node *node,
                                    const struct victim_search *search)
{
    struct job *victim = NULL;
    for (const struct link *at = node->jobs.previous; at != &node->jobs; at = at->previous) {
        struct job *job = container_of(at, struct borrower, link)->job;
        if ((!victim || search->test->yields_before(job, victim)) &&
            can_spare(search, demand_share(&job->profile->demand)) &&
            search->test->accepts(search->test->context, job))
            victim = job;
    }
    return victim;
}

/* Searches the children from the richest. They leave the heap for a while to get at the next. */
static struct job *victim_below(struct borrow_node *node, struct victim_search search)
{
    struct job *victim = victim_of_tenant(node, &search);
    struct heap_node *searched = NULL;
    while (!victim && node->children) {
        struct borrow_node *child = node_of(node->children);
        if (node == search.level && is_too_poor(child, search.floor))
            break;
        search.side = node == search.level ? child : search.side;
        if (can_spare(&search, child->smallest) && (victim = victim_below(child, search)))
            break;
        leave_parent(child);
        child->in_parent.next = searched;
        searched = &child->in_parent;
    }
    for (struct heap_node *next; searched; searched = next) {
        next = searched->next;
        enter_parent(node_of(searched));
    }
    return victim;
}

struct job *borrow_tree_any_victim(struct borrow_tree *tree, const struct victim_test *test)
{
    return victim_below(tree->of_entity[ROOT_ENTITY], (struct victim_search){.test = test});
}

/* Searches the siblings of the node's ancestors, from the root down, and then its own. */
static struct job *fair_victim_beside(struct borrow_node *node, int64_t gpus, int64_t child_gain,
                                      const struct victim_test *test)
{
    if (!node->parent)
        return NULL;
    int64_t excess = excess_with(node, gpus, child_gain);
    struct job *victim = fair_victim_beside(node->parent, gpus, excess - node->excess, test);
    struct victim_search search = {test, node->parent, .floor = (double)excess / node->weight};
    return victim ? victim : victim_below(node->parent, search);
}

struct job *borrow_tree_fair_victim(struct borrow_tree *tree, uint32_t tenant, int64_t gpus,
                                    const struct victim_test *test)
{
    return fair_victim_beside(tree->of_tenant[tenant], gpus, gpus, test);
}

bool borrow_tree_may_have_victim(const struct borrow_tree *tree, uint32_t tenant, int64_t gpus)
{
    int64_t child_gain = gpus;
    for (const struct borrow_node *node = tree->of_tenant[tenant]; node->parent;
         node = node->parent) {
        int64_t excess = excess_with(node, gpus, child_gain);
        const struct heap_node *richest = node->parent->children;
        if (richest && !is_too_poor(node_of(richest), (double)excess / node->weight))
            return true;
        child_gain = excess - node->excess;
    }
    return false;
}

/* NOLINTEND(misc-no-recursion) */
