/* The scheduler's part in limits on nodes. What a job adds to such a limit depends on where it is
 * placed, since the nodes that its account already holds cost nothing. */
#include "sched/internal.h"

#include "place/pool_nodes.h"

static int32_t fewest_nodes(const struct job_profile *profile, int type)
{
    int32_t nodes = type == NO_TYPE ? profile->demand.nodes : profile->fewest_nodes[type];
    return nodes ? nodes : 1;
}

/* The types whose GPUs the job may take; none for a CPU job. */
static type_set usable_types(const struct job_profile *profile, int type)
{
    return type == NO_TYPE ? 0 : type_bit(type) | profile_span_with(profile, type);
}

/* How many of the job's units a placer could put on the node now. */
static int32_t room_on(const struct sched *sched, const struct job_profile *profile, int type,
                       uint32_t index)
{
    const struct node_state *node = &sched->capacity.nodes[index];
    struct place_request request = {&sched->capacity, .profile = profile};
    type_set rest = usable_types(profile, type);
    int32_t room = 0;
    do {
        request.pool = capacity_pool(&sched->capacity, profile->demand.partition,
                                     rest ? lowest_bit(rest) : NO_TYPE);
        for (const struct membership *at = node->members; at < node->members + node->member_count;
             at++)
            room += at->pool == request.pool ? node_room(&request, at->pool_node) : 0;
    } while ((rest &= rest - 1));
    return room;
}

/* Whether the account's nodes have room for what the nodes that it may add could never hold. */
static bool has_room_on_held(const struct sched *sched, const struct quota_account *account,
                             const struct job_profile *profile, int type)
{
    const struct demand *demand = &profile->demand;
    int32_t part = demand->nodes && demand->gpus ? demand->gpus / demand->nodes : 1;
    int64_t need = demand->nodes ? demand->nodes : demand_units(demand),
            room = quota_spare_nodes(account);
    if (room && !demand->nodes)
        room *= cluster_largest_node(sched->capacity.cluster, usable_types(profile, type));
    for (int64_t i = 0; i < account->used[LIMITED_NODES] && room < need; i++) {
        uint32_t node = account->nodes[i];
        int32_t here = is_too_busy(sched, demand, node) ? 0 : room_on(sched, profile, type, node);
        room += demand->nodes ? here >= part : here;
    }
    return room >= need;
}

const struct quota_account *node_refusal(const struct sched *sched,
                                         const struct quota_class *quotas,
                                         const struct job_profile *profile, int type, bool alone)
{
    int32_t fewest = fewest_nodes(profile, type);
    for (size_t i = 0; i < quotas->enforced_count; i++) {
        const struct quota_account *account = quotas->accounts[i];
        if (fewest > account->most[LIMITED_NODES] ||
            (!alone && fewest > quota_spare_nodes(account) &&
             !has_room_on_held(sched, account, profile, type)))
            return account;
    }
    return NULL;
}

/* Hides the nodes that the account does not hold, but for as many of the roomiest as it may add. */
static size_t hide_for(struct sched *sched, const struct quota_account *account, size_t hidden)
{
    int32_t *rooms = sched->node_rooms;
    size_t count = 0;
    for (uint32_t n = 0; n < sched->capacity.cluster->node_count; n++)
        if (rooms[n] && !account->parts_on_node[n])
            sched->hidden_nodes[hidden + count++] = n;
    uint32_t *others = sched->hidden_nodes + hidden;
    for (int64_t spare = quota_spare_nodes(account); spare && count; spare--) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = rooms[others[i]] > rooms[others[best]] ? i : best;
        memmove(others + best, others + best + 1, (--count - best) * sizeof *others);
    }
    for (size_t i = 0; i < count; i++) {
        capacity_drain_node(&sched->capacity, others[i], 1);
        rooms[others[i]] = 0;
    }
    return hidden + count;
}

/* The accounts that may add no node go first, since they leave no choice. */
size_t hide_surplus_nodes(struct sched *sched, const struct job *job, int type)
{
    size_t hidden = 0;
    for (uint32_t n = 0; n < sched->capacity.cluster->node_count; n++)
        sched->node_rooms[n] = room_on(sched, job->profile, type, n);
    for (int has_spare = 0; has_spare < 2; has_spare++)
        for (size_t i = 0; i < job->quotas->enforced_count; i++) {
            const struct quota_account *account = job->quotas->accounts[i];
            if (account->parts_on_node && (quota_spare_nodes(account) > 0) == has_spare)
                hidden = hide_for(sched, account, hidden);
        }
    return hidden;
}
