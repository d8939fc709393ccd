/* The order among the tenants of a pending queue whose offsets all change at once, and a job's
 * place in it.
 *
 * A branch remembers where its first job stood. No job can have come further forward since then
 * than the sum of the largest falls of any offset. So the search for the first job enters only the
 * branches that were near the front, or that it has not entered for long. */
#include "policy/common/pending_tree.h"

/* More than the relative error of the sums that make up a bound. */
#define ROUNDING 1e-12

void pending_update_all(struct pending_queue *queue)
{
    queue->all_falls += queue->fall + queue->all_falls * 0x1p-51; /* rounded up */
    queue->fall = 0;
    queue->shifts += queue->shifts == UINT32_MAX ? 2 : 1;
    queue->frontier_stale = true;
}

static inline struct pending_lead lead_of(const struct pending_queue *queue,
                                          const struct pending_entry *entry)
{
    struct pending_rank rank = pending_rank_of(queue, entry);
    return (struct pending_lead){rank.tier, rank.value};
}

/* A lead that no job of the node is below. */
static inline struct pending_lead bound_of(const struct pending_queue *queue,
                                           const struct pending_node *node)
{
    if (node->bit >= PENDING_ID_BITS)
        return lead_of(queue, node->first);
    if (node->role != PENDING_BRANCH)
        return (struct pending_lead){-INFINITY, -INFINITY};
    double error = ROUNDING * (fabs(node->floor.value) + queue->all_falls);
    return (struct pending_lead){node->floor.tier, node->floor.value - queue->all_falls - error};
}

/* Whether the leads show that one job goes before another. */
static inline bool leads(const struct pending_queue *queue, struct pending_lead a,
                         struct pending_lead b)
{
    return !queue->rules.compare_tenants &&
           (a.tier != b.tier ? a.tier < b.tier : a.value < b.value);
}

/* NOLINTBEGIN(misc-no-recursion): each call goes down a level of the tree. */

static inline struct pending_lead exact_lead(const struct pending_queue *queue,
                                             struct pending_node *node)
{
    return pending_is_unordered(queue, node) ? pending_tree_order(queue, node)
                                             : lead_of(queue, node->first);
}

struct pending_lead pending_tree_order(const struct pending_queue *queue, struct pending_node *node)
{
    struct pending_node *near = node->children[0], *far = node->children[1];
    if (node->role == PENDING_TENANT_QUEUE) {
        struct pending_lead lead = exact_lead(queue, near);
        node->first = near->first;
        return lead;
    }
    struct pending_lead lead = bound_of(queue, near), other = bound_of(queue, far);
    if (leads(queue, other, lead)) {
        struct pending_lead lower = other;
        other = lead;
        lead = lower;
        near = far;
        far = node->children[0];
    }
    if (near->bit < PENDING_ID_BITS)
        lead = exact_lead(queue, near);
    if (!leads(queue, lead, other)) {
        other = exact_lead(queue, far);
        if (leads(queue, other, lead) ||
            (!leads(queue, lead, other) && pending_entry_before(queue, far->first, near->first))) {
            near = far;
            lead = other;
        }
    }
    node->first = near->first;
    node->ordered_in = queue->shifts;
    node->floor = (struct pending_lead){lead.tier, lead.value + queue->all_falls};
    return lead;
}

/* NOLINTEND(misc-no-recursion) */

bool pending_precedes(const struct pending_queue *queue, const struct pending_entry *a,
                      const struct pending_entry *b)
{
    return pending_entry_before(queue, a, b);
}

/* Fewer jobs than this are counted again. */
enum { WORTH_RECALLING = 32 };

struct count {
    const struct pending_queue *queue;
    const struct pending_entry *entry;
    struct pending_rank rank; /* the entry's */
    size_t left;              /* the count stops at 0 */
    bool recalls, recalled;   /* it may use, and has used, what leaves remember: a lower bound */
};

static inline bool is_ahead(const struct count *count, const struct pending_entry *other)
{
    if (other->tenant == count->entry->tenant)
        return pending_key_before(other, count->entry, count->queue->now);
    struct pending_rank rank = pending_rank_of(count->queue, other);
    return pending_rank_before(count->queue, &rank, &count->rank);
}

static inline bool has_any_ahead(const struct count *count, struct pending_node *node)
{
    struct pending_lead lead = {count->rank.tier, count->rank.value};
    if (pending_is_unordered(count->queue, node) &&
        leads(count->queue, lead, bound_of(count->queue, node)))
        return false;
    return is_ahead(count, pending_first_of(count->queue, node));
}

/* The leaf's first job is known to go before the entry. Those that do are the top of its heap. */
static void count_in_leaf(struct count *count, struct pending_node *leaf)
{
    if (count->recalls && leaf->counted >= WORTH_RECALLING && is_ahead(count, leaf->last_counted)) {
        count->left -= leaf->counted < count->left ? leaf->counted : count->left;
        count->recalled = true;
        return;
    }
    leaf->counted = 0;
    for (struct heap_node *node = &leaf->first->in_leaf; node && leaf->counted < count->left;
         node = heap_second(node, pending_heap_before, &count->queue->now)) {
        const struct pending_entry *entry = container_of(node, struct pending_entry, in_leaf);
        if (entry != leaf->first && !is_ahead(count, entry))
            break;
        leaf->counted++;
        leaf->last_counted = entry;
    }
    count->left -= leaf->counted;
}

/* The node's first job is known to go before the entry. */
/* NOLINTNEXTLINE(misc-no-recursion): each call goes down a level of the tree. */
static void count_in_tree(struct count *count, struct pending_node *node)
{
    if (node->role == PENDING_LEAF) {
        count_in_leaf(count, node);
        return;
    }
    for (int side = 0; side < 2 && node->children[side]; side++) {
        struct pending_node *child = node->children[side];
        if (count->left && (child->first == node->first || has_any_ahead(count, child)))
            count_in_tree(count, child);
    }
}

size_t pending_count_ahead(const struct pending_queue *queue, const struct pending_entry *entry,
                           size_t most)
{
    struct pending_node *root = &entry->leaf->subqueue->all.node;
    struct count count = {queue, entry, pending_rank_of(queue, entry), most, .recalls = true};
    if (!has_any_ahead(&count, root))
        return 0;
    count_in_tree(&count, root);
    if (!count.left || !count.recalled)
        return most - count.left;
    /* What the leaves remember of a longer count is still enough after some jobs have left. */
    size_t longer = most + most / 8;
    count.left = longer;
    count.recalls = false;
    count_in_tree(&count, root);
    return longer - count.left < most ? longer - count.left : most;
}
