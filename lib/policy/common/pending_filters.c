/* The filters that tell from what is free whether any job of a subtree might start. */
#include "policy/common/pending_tree.h"

#include "policy/room_bounds.h"

static __attribute__((noinline)) bool nodes_may_hold(const struct sched *sched,
                                                     const struct pending_entry *first,
                                                     type_set types, const double *least)
{
    struct demand demand = pending_least_demand(first, least);
    struct timed_class timed = pending_timed_class(first, least);
    do {
        int type = types ? lowest_bit(types) : NO_TYPE;
        if (sched_within_power(sched, &demand, type) &&
            sched_placer_may_hold(sched, first->job, &demand, type) &&
            sched_may_hold(sched, &demand, type, timed))
            return true;
    } while ((types &= types - 1));
    return false;
}

bool pending_may_fit(void *sched, const struct pending_entry *first, type_set types,
                     const double *least)
{
    types = pending_types_with_room(sched, first, types);
    return (types || !first->job->profile->demand.gpus) &&
           (sched_counts_suffice(sched) || nodes_may_hold(sched, first, types, least));
}

uint32_t pending_timed_id(const struct pending_entry *first)
{
    return first->leaf->subqueue->timed_class;
}

bool pending_has_unreserved_node(const struct sched *sched, const struct pending_entry *first,
                                 type_set types, const double *least)
{
    struct timed_class timed = pending_timed_class(first, least);
    if (!timed.id || !types)
        return true;
    for (; types; types &= types - 1)
        if (sched_leaves_any_node(sched, &first->job->profile->demand, lowest_bit(types), timed))
            return true;
    return false;
}

bool pending_entry_may_fit(struct sched *sched, const struct pending_entry *entry)
{
    return pending_may_fit(sched, entry, entry->leaf->subqueue->types, entry->leaf->least);
}
