#include "policy/kueue/cohorts.h"

/* Stands for a weight of 0: small enough to put its node above every other that borrows. */
#define LEAST_WEIGHT 1e-100

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t positive_part(int64_t amount)
{
    return amount > 0 ? amount : 0;
}

void cohort_sum_quotas(struct cohort *node, size_t quota_count)
{
    for (struct cohort *child = node->first_child; child; child = child->next_sibling) {
        cohort_sum_quotas(child, quota_count);
        node->height = child->height >= node->height ? child->height + 1 : node->height;
        for (size_t i = 0; i < quota_count; i++)
            node->quotas[i].subtree += child->quotas[i].subtree - child->quotas[i].reserved;
    }
    for (struct quota *quota = node->quotas; quota < node->quotas + quota_count; quota++) {
        quota->subtree += quota->nominal;
        quota->reserved =
            quota->lend_limit == UNLIMITED ? 0 : positive_part(quota->subtree - quota->lend_limit);
    }
}

void cohort_charge(struct cohort *queue, const struct flavor_usage *usage, int sign)
{
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t change = sign * usage->amounts[resource];
        for (struct cohort *node = queue; node && change; node = node->parent) {
            struct quota *quota = &node->quotas[quota_index(usage, resource)];
            int64_t in_parent = positive_part(quota->usage - quota->reserved);
            quota->usage += change;
            change = positive_part(quota->usage - quota->reserved) - in_parent;
        }
    }
}

int64_t cohort_unused_reserve(const struct cohort *node, size_t index)
{
    return positive_part(node->quotas[index].reserved - node->quotas[index].usage);
}

int64_t cohort_available(const struct cohort *node, size_t index)
{
    const struct quota *quota = &node->quotas[index];
    if (!node->parent)
        return quota->subtree - quota->usage;
    int64_t available = cohort_unused_reserve(node, index) + cohort_available(node->parent, index);
    return quota->borrow_limit == UNLIMITED
               ? available
               : smaller(available, quota->subtree + quota->borrow_limit - quota->usage);
}

int64_t cohort_potential(const struct cohort *node, size_t index)
{
    const struct quota *quota = &node->quotas[index];
    if (!node->parent)
        return quota->subtree;
    int64_t potential = quota->reserved + cohort_potential(node->parent, index);
    return quota->borrow_limit == UNLIMITED
               ? potential
               : smaller(potential, quota->subtree + quota->borrow_limit);
}

unsigned cohort_lacks(const struct cohort *queue, const struct flavor_usage *usage)
{
    unsigned lacking = 0;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (usage->amounts[resource] &&
            usage->amounts[resource] > cohort_available(queue, quota_index(usage, resource)))
            lacking |= 1U << resource;
    return lacking;
}

static bool exceeds(const struct cohort *node, size_t index, int64_t amount)
{
    return node->quotas[index].usage + amount > node->quotas[index].subtree;
}

bool cohort_would_borrow(const struct cohort *node, const struct flavor_usage *usage)
{
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (usage->amounts[resource] &&
            exceeds(node, quota_index(usage, resource), usage->amounts[resource]))
            return true;
    return false;
}

bool cohort_borrows(const struct cohort *node, const struct flavor_usage *usage, unsigned resources)
{
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (resources >> resource & 1 && usage->amounts[resource] &&
            exceeds(node, quota_index(usage, resource), 0))
            return true;
    return false;
}

int cohort_borrow_height(const struct cohort *queue, size_t index, int64_t amount,
                         bool *may_reclaim)
{
    const struct cohort *node = queue;
    for (; node->parent && exceeds(node, index, amount); node = node->parent)
        amount -= cohort_unused_reserve(node, index);
    *may_reclaim = node->parent;
    return node->height;
}

double cohort_share(const struct cohort_tree *tree, const struct cohort *node)
{
    double share = 0;
    for (size_t resource = 0; node->parent && resource < RESOURCE_COUNT; resource++) {
        double borrowed = 0, lendable = 0;
        size_t end = tree->flavors.count * RESOURCE_COUNT;
        for (size_t i = resource; i < end; i += RESOURCE_COUNT)
            borrowed += (double)positive_part(node->quotas[i].usage - node->quotas[i].subtree);
        for (size_t i = resource; borrowed > 0 && i < end; i += RESOURCE_COUNT)
            lendable += (double)cohort_potential(node->parent, i);
        if (lendable > 0)
            share = fmax(share, borrowed / (lendable * fmax(node->weight, LEAST_WEIGHT)));
    }
    return share;
}

static bool holds(const struct cohort *cohort, const struct cohort *node)
{
    while (node && node != cohort)
        node = node->parent;
    return node;
}

struct cohort *cohort_below_common(struct cohort *node, const struct cohort *other)
{
    while (node->parent && !holds(node->parent, other))
        node = node->parent;
    return node;
}
