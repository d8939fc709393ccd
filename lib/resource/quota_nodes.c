/* Counts the nodes that an account's jobs are on. A node counts once, however many are there. */
#include "resource/quota_tree.h"

#include "resource/group_span.h"

static void drop_node(struct quota_account *account, uint32_t node)
{
    uint32_t *last = &account->nodes[--account->used[LIMITED_NODES]], *at = last;
    while (*at != node)
        at--;
    *at = *last;
}

static void count_nodes(struct quota_account *account, const struct capacity *capacity,
                        const struct placement *placement, int sign)
{
    for (struct group_span at = {0}; placement_next_span(capacity, placement, &at);) {
        int32_t *parts = &account->parts_on_node[at.node];
        if (!*parts)
            account->nodes[account->used[LIMITED_NODES]++] = at.node;
        if (!(*parts += sign))
            drop_node(account, at.node);
    }
}

void quota_charge_nodes(const struct quota_class *class, const struct capacity *capacity,
                        const struct placement *placement, int sign)
{
    for (size_t i = 0; i < class->count; i++)
        if (class->accounts[i]->parts_on_node)
            count_nodes(class->accounts[i], capacity, placement, sign);
}

int64_t quota_most_nodes(const struct quota_class *class)
{
    int64_t most = UNLIMITED;
    for (size_t i = 0; quota_counts_nodes(class) && i < class->enforced_count; i++)
        if (class->accounts[i]->most[LIMITED_NODES] < most)
            most = class->accounts[i]->most[LIMITED_NODES];
    return most;
}

bool quota_allows_nodes(const struct quota_class *class, const struct capacity *capacity,
                        const struct placement *placement)
{
    bool allows = true;
    for (size_t i = 0; allows && i < class->enforced_count; i++) {
        struct quota_account *account = class->accounts[i];
        if (!account->parts_on_node)
            continue;
        int64_t most = account->used[LIMITED_NODES] + quota_spare_nodes(account);
        count_nodes(account, capacity, placement, 1);
        allows = account->used[LIMITED_NODES] <= most;
        count_nodes(account, capacity, placement, -1);
    }
    return allows;
}

void quota_tree_note_room(struct quota_tree *tree, const struct capacity *capacity,
                          const struct placement *placement)
{
    for (struct group_span span = {0}; placement_next_span(capacity, placement, &span);)
        for (struct quota_account *at = tree->node_accounts; at; at = at->next_node_account)
            at->releases += at->parts_on_node[span.node] > 0;
}

void quota_tree_note_any_room(struct quota_tree *tree)
{
    for (struct quota_account *at = tree->node_accounts; at; at = at->next_node_account)
        at->releases++;
}
