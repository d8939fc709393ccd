#include "policy/common/pending_tree.h"

#include <string.h>

/* The sizes are doubles, so that each is split on a logarithmic scale, whatever its unit. Of the
 * work, only the leading bits count. Jobs of about the same work then stand in the order of
 * submission, so that a new job changes few nodes, and those were used lately. */
enum {
    ID_BITS = PENDING_ID_BITS,
    WORK_BITS = 14, /* sign, exponent and two more */
    FIRST_ORDER_BIT = ID_BITS + 64 * PENDING_SIZES,
    NO_BIT = FIRST_ORDER_BIT + 32,
};

static uint64_t bits_of(double size)
{
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return bits;
}

static inline int side_of(const struct pending_node *node, unsigned bit)
{
    if (bit < ID_BITS)
        return (int)(node->id >> (ID_BITS - 1 - bit) & 1);
    if (bit >= FIRST_ORDER_BIT)
        return (int)(node->order >> (NO_BIT - 1 - bit) & 1);
    bit -= ID_BITS;
    return (int)(bits_of(node->least[bit % PENDING_SIZES]) >> (63 - bit / PENDING_SIZES) & 1);
}

static int first_difference(const struct pending_node *a, const struct pending_node *b)
{
    if (a->id != b->id)
        return __builtin_clz(a->id ^ b->id);
    int first =
        a->order != b->order ? FIRST_ORDER_BIT + __builtin_clz(a->order ^ b->order) : NO_BIT;
    for (int s = 0; s < PENDING_SIZES; s++) {
        uint64_t differing = bits_of(a->least[s]) ^ bits_of(b->least[s]);
        if (s == PENDING_WORK)
            differing &= UINT64_MAX << (64 - WORK_BITS);
        int bit = differing ? ID_BITS + __builtin_clzll(differing) * PENDING_SIZES + s : NO_BIT;
        first = bit < first ? bit : first;
    }
    return first;
}

/* The leaf or tenant queue that shares the most leading bits with `like`; NULL in an empty tree. */
static struct pending_node *closest(const struct tenant_queue *owner,
                                    const struct pending_node *like)
{
    struct pending_node *node = owner->node.children[0];
    while (node && node->role == PENDING_BRANCH)
        node = node->children[side_of(like, node->bit)];
    return node;
}

static struct pending_node *new_node(struct pending_queue *queue)
{
    struct pending_node *node = queue->unused_nodes;
    if (!node)
        return arena_array(queue->arena, struct pending_node, 1);
    queue->unused_nodes = node->parent;
    return node;
}

static void recycle(struct pending_queue *queue, struct pending_node *node)
{
    node->parent = queue->unused_nodes;
    queue->unused_nodes = node;
}

static void replace(const struct pending_node *old, struct pending_node *with)
{
    old->parent->children[old->parent->children[0] != old] = with;
    if (with)
        with->parent = old->parent;
}

/* A node has joined the tree, so those above it have jobs that the filter has not seen. */
static void forget_refusals(const struct pending_queue *queue, struct pending_node *node)
{
    if (!queue->filter_version)
        return;
    node->verdict_in = 0;
    while ((node = node->parent))
        node->verdict = node->verdict == PENDING_REFUSED ? PENDING_SPLIT : node->verdict;
}

/* `sibling` is the closest to the node. */
static bool attach(struct pending_queue *queue, struct tenant_queue *owner,
                   struct pending_node *node, struct pending_node *sibling)
{
    if (!sibling) {
        owner->node.children[0] = node;
        node->parent = &owner->node;
        forget_refusals(queue, node);
        return true;
    }
    struct pending_node *branch = new_node(queue);
    if (!branch)
        return false;
    int bit = first_difference(sibling, node), side = side_of(node, bit);
    while (sibling->parent->role == PENDING_BRANCH && sibling->parent->bit > bit)
        sibling = sibling->parent;
    *branch = (struct pending_node){
        .subqueue = node->subqueue, .bit = (uint16_t)bit, .role = PENDING_BRANCH};
    replace(sibling, branch);
    branch->children[side] = node;
    branch->children[!side] = sibling;
    node->parent = sibling->parent = branch;
    forget_refusals(queue, node);
    return true;
}

/* Puts another node, or NULL, in the place of one at the top of the frontier. */
static void replace_top(struct pending_queue *queue, const struct pending_node *old,
                        struct pending_node *with)
{
    if (queue->frontier_count && queue->frontier->node == old)
        queue->frontier->node = with;
}

/* Returns the lowest node that has lost jobs. */
static struct pending_node *detach(struct pending_queue *queue, struct pending_node *node)
{
    struct pending_node *parent = node->parent, *changed = parent;
    if (parent->role == PENDING_BRANCH) {
        struct pending_node *sibling = parent->children[parent->children[0] == node];
        changed = parent->parent;
        replace(parent, sibling);
        replace_top(queue, parent, sibling);
        recycle(queue, parent);
    } else {
        parent->children[0] = NULL;
    }
    node->parent = NULL;
    return changed;
}

/* Returns whether the branch's least sizes or fit class have changed. */
static inline bool sum_up_sizes(struct pending_node *branch)
{
    const struct pending_node *a = branch->children[0], *b = branch->children[1];
    struct fit_class *fit_class = a->fit_class == b->fit_class ? a->fit_class : NULL;
    bool changed = fit_class != branch->fit_class;
    branch->fit_class = fit_class;
    for (int s = 0; s < PENDING_SIZES; s++) {
        double least = a->least[s] < b->least[s] ? a->least[s] : b->least[s];
        changed |= bits_of(least) != bits_of(branch->least[s]);
        branch->least[s] = least;
    }
    return changed;
}

/* Sums up the branches between sizes from `node` upwards, after an entry has come or gone below it.
 * Returns the node above them, or NULL if the change does not reach it. */
static struct pending_node *climb_sizes(const struct pending_queue *queue,
                                        struct pending_node *node, struct pending_entry *entry)
{
    for (; node->role == PENDING_BRANCH && node->bit >= ID_BITS; node = node->parent) {
        struct pending_entry *first = node->first;
        if (!first || first == entry) {
            struct pending_entry *a = node->children[0]->first, *b = node->children[1]->first;
            first = pending_entry_before(queue, b, a) ? b : a;
        } else if (entry->leaf &&
                   (node->children[0]->first == entry || node->children[1]->first == entry) &&
                   pending_entry_before(queue, entry, first)) {
            first = entry;
        }
        if (!sum_up_sizes(node) && first == node->first)
            return NULL;
        node->first = first;
    }
    return node;
}

/* The same for branches between tenants, whose offsets may have changed. */
static struct tenant_queue *climb_tenants(const struct pending_queue *queue,
                                          struct pending_node *node)
{
    for (; node->role == PENDING_BRANCH; node = node->parent) {
        struct pending_entry *a = node->children[0]->first, *b = node->children[1]->first;
        node->first = !queue->shifts && pending_entry_before(queue, b, a) ? b : a;
        node->ordered_in = 0;
        node->floor.tier = -INFINITY;
        sum_up_sizes(node);
    }
    return container_of(node, struct tenant_queue, node);
}

static void sum_up_tenant_queue(struct pending_node *node)
{
    const struct pending_node *content = node->children[0];
    node->first = content ? content->first : NULL;
    if (!content)
        return;
    node->fit_class = content->fit_class;
    node->bit = content->role == PENDING_TENANT_QUEUE ? 0 : content->bit;
    memcpy(node->least, content->least, sizeof node->least);
}

static void list_with_tenant(struct pending_queue *queue, struct tenant_queue *item)
{
    struct tenant_queue **head = &queue->tenants[item->tenant].queues;
    if (item->node.first && !item->listed) {
        item->previous = NULL;
        item->next = *head;
        if (*head)
            (*head)->previous = item;
        *head = item;
    } else if (!item->node.first && item->listed) {
        *(item->previous ? &item->previous->next : head) = item->next;
        if (item->next)
            item->next->previous = item->previous;
    }
    item->listed = item->node.first;
}

/* The frontier outlasts a change that lies within its first subtree. */
static void note_change(struct pending_queue *queue, struct subqueue *subqueue, bool within_top)
{
    subqueue->closed = false;
    if (within_top || (queue->frontier_count && queue->frontier->node == &subqueue->all.node))
        queue->top_changed = true;
    else
        queue->frontier_stale = true;
}

static void settle_subqueue(struct pending_queue *queue, struct subqueue *subqueue)
{
    struct tenant_queue *all = &subqueue->all;
    sum_up_tenant_queue(&all->node);
    if (all->node.first && !all->listed)
        list_append(&queue->subqueues, &subqueue->link);
    else if (!all->node.first && all->listed)
        list_remove(&subqueue->link);
    all->listed = all->node.first;
}

static bool is_offered(const struct pending_queue *queue, const struct tenant_queue *item)
{
    if (item->tenant == NO_NAME)
        return item->node.first && !item->held;
    return item->node.first && demand_share(&item->node.first->job->profile->demand) <=
                                   queue->tenants[item->tenant].headroom;
}

static void settle(struct pending_queue *queue, struct tenant_queue *changed, bool within_top)
{
    while (changed->outer) {
        struct pending_node *node = &changed->node;
        sum_up_tenant_queue(node);
        if (changed->tenant != NO_NAME)
            list_with_tenant(queue, changed);
        bool offered = is_offered(queue, changed);
        within_top &= offered || !node->first;
        if (offered && !node->parent &&
            !attach(queue, changed->outer, node, closest(changed->outer, node)))
            queue->failed = true;
        if (!node->parent)
            return;
        changed = climb_tenants(queue, offered ? node->parent : detach(queue, node));
    }
    settle_subqueue(queue, changed->node.subqueue);
    note_change(queue, changed->node.subqueue, within_top);
}

void pending_tree_settle(struct pending_queue *queue, struct tenant_queue *changed)
{
    settle(queue, changed, false);
}

/* Carries the coming or going of a leaf's first job up from `node`. */
static void carry_up(struct pending_queue *queue, struct pending_node *node,
                     struct pending_entry *entry, bool within_top)
{
    struct pending_node *above = climb_sizes(queue, node, entry);
    if (above)
        settle(queue, climb_tenants(queue, above), within_top);
    else
        note_change(queue, node->subqueue, within_top);
}

bool pending_tree_insert(struct pending_queue *queue, struct tenant_queue *owner,
                         struct pending_entry *entry, struct fit_class *fit_class, double work)
{
    struct pending_node *leaf = owner->node.children[0];
    uint32_t order = work != 0 ? entry->submit_order + 1 : 0;
    if (!leaf || leaf->role != PENDING_LEAF || leaf->fit_class != fit_class ||
        leaf->order != order) {
        struct pending_node *fresh = new_node(queue);
        if (!fresh)
            return false;
        fresh->first = NULL;
        fresh->fit_class = fit_class;
        fresh->subqueue = fit_class->subqueue;
        fresh->id = 0;
        fresh->order = order;
        fresh->bit = NO_BIT;
        fresh->role = PENDING_LEAF;
        memcpy(fresh->least, fit_class->size, sizeof fit_class->size);
        fresh->least[PENDING_WORK] = work;
        struct pending_node *sibling = closest(owner, fresh);
        leaf = sibling && first_difference(sibling, fresh) == NO_BIT ? sibling : fresh;
        if (leaf != fresh)
            recycle(queue, fresh);
        else if (!attach(queue, owner, fresh, sibling))
            return false;
    }
    /* Jobs that come in order form a chain, from which each leaves at no cost. */
    struct heap_node *heap = leaf->first ? &leaf->first->in_leaf : NULL;
    if (heap && leaf->newest != heap &&
        !pending_heap_before(&entry->in_leaf, leaf->newest, &queue->now))
        heap_insert(&leaf->newest, &entry->in_leaf, pending_heap_before, &queue->now);
    else
        heap_insert(&heap, &entry->in_leaf, pending_heap_before, &queue->now);
    leaf->newest = &entry->in_leaf;
    entry->leaf = leaf;
    if (heap == &entry->in_leaf) {
        leaf->first = entry;
        carry_up(queue, leaf->parent, entry, false);
    }
    return true;
}

void pending_tree_remove(struct pending_queue *queue, struct pending_entry *entry)
{
    struct pending_node *leaf = entry->leaf, *changed = leaf->parent;
    struct heap_node *heap = &leaf->first->in_leaf;
    heap_remove(&heap, &entry->in_leaf, pending_heap_before, &queue->now);
    entry->leaf = NULL;
    leaf->subqueue->lost_since_count++;
    if (leaf->newest == &entry->in_leaf)
        leaf->newest = entry == leaf->first ? heap : entry->in_leaf.previous;
    if (entry != leaf->first)
        return;
    bool within_top = !queue->frontier_stale && queue->frontier_count && queue->frontier->node &&
                      queue->frontier->node->first == entry;
    if (heap) {
        leaf->first = container_of(heap, struct pending_entry, in_leaf);
    } else {
        changed = detach(queue, leaf);
        replace_top(queue, leaf, NULL);
        recycle(queue, leaf);
    }
    carry_up(queue, changed, entry, within_top);
}

struct tenant_queue *pending_tree_owner(const struct pending_node *node)
{
    while (node->role != PENDING_TENANT_QUEUE)
        node = node->parent;
    return container_of(node, struct tenant_queue, node);
}
