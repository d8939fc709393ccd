/* An ordered set with its links inside the items (a treap), which can also find the next item whose
 * size is within a limit. A tree is a pointer to its root, NULL when empty. */
#ifndef BASE_SEARCH_TREE_H
#define BASE_SEARCH_TREE_H

#include <stdint.h>

/* Items are ordered by key and then by id, which must be distinct. The owner sets these two and the
 * size, and changes none of them while the item is in a tree. */
struct tree_node {
    int64_t key;
    uint32_t id, height;
    double size, least; /* its own, and the least in its subtree */
    struct tree_node *left, *right;
};

void tree_insert(struct tree_node **tree, struct tree_node *node);
void tree_remove(struct tree_node **tree, const struct tree_node *node);

/* The first item after `last` (NULL: of all), which need not be in this tree; or NULL. */
struct tree_node *tree_next(struct tree_node *tree, const struct tree_node *last);
/* The first item after `last` whose size is at most `limit`; or NULL. */
struct tree_node *tree_next_within(struct tree_node *tree, const struct tree_node *last,
                                   double limit);

static inline int tree_before(const struct tree_node *a, const struct tree_node *b)
{
    return a->key != b->key ? a->key < b->key : a->id < b->id;
}

#endif
