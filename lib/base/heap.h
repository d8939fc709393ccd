/* A pairing heap, with its links inside the items: it never allocates, and any item can be removed.
 * A heap is a pointer to its first item, NULL when empty. Everything is inlined, so that each user
 * gets a copy with its own comparison built in. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdbool.h>
#include <stddef.h>

struct heap_node {
    struct heap_node *child, *next;
    struct heap_node *previous; /* the sibling before it, or the parent of a first child */
};

typedef bool heap_order(const struct heap_node *a, const struct heap_node *b, const void *context);

#define HEAP_INLINE static inline __attribute__((always_inline))

HEAP_INLINE struct heap_node *heap_meld(struct heap_node *a, struct heap_node *b,
                                        heap_order *before, const void *context)
{
    if (!a || !b)
        return a ? a : b;
    struct heap_node *parent = before(b, a, context) ? b : a, *child = parent == a ? b : a;
    child->previous = parent;
    child->next = parent->child;
    if (child->next)
        child->next->previous = child;
    parent->child = child;
    return parent;
}

HEAP_INLINE void heap_insert(struct heap_node **heap, struct heap_node *node, heap_order *before,
                             const void *context)
{
    node->child = NULL;
    *heap = heap_meld(*heap, node, before, context);
}

/* Melds the children of a node into one heap. */
HEAP_INLINE struct heap_node *heap_of_children(const struct heap_node *node, heap_order *before,
                                               const void *context)
{
    struct heap_node *pairs = NULL;
    for (struct heap_node *a = node->child, *after; a; a = after) {
        struct heap_node *b = a->next;
        after = b ? b->next : NULL;
        struct heap_node *pair = heap_meld(a, b, before, context);
        pair->next = pairs;
        pairs = pair;
    }
    struct heap_node *children = NULL;
    for (struct heap_node *after; pairs; pairs = after) {
        after = pairs->next;
        children = heap_meld(children, pairs, before, context);
    }
    return children;
}

/* The item after the first of a heap, or NULL. It becomes the first's only child, so a walk in
 * order leaves a chain that is quick to walk again. */
HEAP_INLINE struct heap_node *heap_second(struct heap_node *first, heap_order *before,
                                          const void *context)
{
    if (first->child && first->child->next) {
        first->child = heap_of_children(first, before, context);
        first->child->previous = first;
        first->child->next = NULL;
    }
    return first->child;
}

HEAP_INLINE void heap_remove(struct heap_node **heap, struct heap_node *node, heap_order *before,
                             const void *context)
{
    struct heap_node *rest = NULL;
    if (node != *heap) {
        *(node->previous->child == node ? &node->previous->child : &node->previous->next) =
            node->next;
        if (node->next)
            node->next->previous = node->previous;
        rest = *heap;
    }
    *heap = heap_meld(rest, heap_of_children(node, before, context), before, context);
}

#endif
