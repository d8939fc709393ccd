/* The choice of nodes under topology/tree. A job stays within one fabric, which is a top switch
 * with all below it. It takes all the nodes that are lighter than the heaviest that it needs, and
 * more from the leaf switches of those. Then it takes the leaf switch with the fewest nodes that
 * are enough, else the one with the most, and goes on with the closest. Within a leaf switch it
 * takes nodes in order, however full they are. */
#include "policy/slurm/offers.h"

#include "base/order.h"
#include "model/topology.h"

/* What a choice knows of a switch. It is zeroed between choices, but for `fabric`. */
struct slurm_switch {
    int32_t nodes;    /* below it, that the job could still take */
    int32_t own;      /* of a leaf: those of them that hang on it directly */
    int64_t distance; /* of a leaf: the sum of its hops to the leaves that the job has */
    bool used;        /* of a leaf: the job has nodes there */
    bool listed;      /* in slurm->leaves */
    uint32_t fabric;  /* of a leaf */
};

/* The offers that one choice draws on. */
struct tree_choice {
    struct slurm *slurm;
    struct node_offer *end;
    int64_t weight;    /* of the nodes among which switches decide */
    int32_t need;      /* in the unit of slurm_need */
    int32_t nodes;     /* the fewest that the job still needs */
    size_t leaf_count; /* in slurm->leaves */
};

static uint32_t root_of(const struct slurm *slurm)
{
    return slurm->workload->topology->count - 1;
}

static uint32_t parent_of(const struct slurm *slurm, uint32_t id)
{
    return slurm->workload->topology->switches[id].parent;
}

/* The nodes without a rack count as one more leaf, and as a fabric of their own. */
static uint32_t leaf_of(const struct slurm *slurm, uint32_t node)
{
    uint32_t rack = slurm->cluster->nodes[node].rack;
    return rack == NO_NAME ? root_of(slurm) : rack;
}

static uint32_t top_of(const struct slurm *slurm, uint32_t id)
{
    while (id != root_of(slurm) && parent_of(slurm, id) != root_of(slurm))
        id = parent_of(slurm, id);
    return id;
}

static bool list_fabrics(struct slurm *slurm, uint32_t *by_top)
{
    size_t capacity = 0;
    for (uint32_t node = 0; node < slurm->cluster->node_count; node++) {
        uint32_t leaf = leaf_of(slurm, node), *number = &by_top[top_of(slurm, leaf)];
        if (!*number) {
            if (!arena_reserve(slurm->arena, slurm->fabrics, capacity, slurm->fabric_count + 1))
                return false;
            *number = (uint32_t)++slurm->fabric_count;
            if (!(slurm->fabrics[*number - 1].nodes =
                      arena_array(slurm->arena, node_word, slurm->words)))
                return false;
        }
        slurm->switches[leaf].fabric = *number - 1;
        node_set_put(slurm->fabrics[*number - 1].nodes, node, true);
    }
    return true;
}

bool slurm_prepare_switches(struct slurm *slurm)
{
    const struct topology *topology = slurm->workload->topology;
    if (slurm->settings->topology_plugin != TOPOLOGY_TREE ||
        slurm->settings->topology_flags & TOPOLOGY_OPTIONAL)
        return true;
    if (!topology || !topology->has_table) {
        diag_warn(slurm->diag, "slurm: topology/tree has no effect without a table of switches");
        return true;
    }
    slurm->switches = arena_array(slurm->arena, struct slurm_switch, topology->count);
    slurm->leaves = arena_array(slurm->arena, uint32_t, topology->count);
    slurm->in_fabric = arena_array(slurm->arena, node_word, slurm->words);
    uint32_t *by_top = arena_array(slurm->arena, uint32_t, topology->count);
    return !slurm->arena->failed && list_fabrics(slurm, by_top);
}

struct slurm_fabric *slurm_fabric_of(const struct slurm *slurm, uint32_t node)
{
    return &slurm->fabrics[slurm->switches[leaf_of(slurm, node)].fabric];
}

/* Of the fabrics that are enough, it is the last of those with the lightest node. */
struct node_offer *slurm_keep_one_fabric(struct slurm *slurm, const struct slurm_job *job,
                                         struct node_offer *end)
{
    for (struct node_offer *at = slurm->offers; at < end; at++)
        *slurm_fabric_of(slurm, at->node) =
            (struct slurm_fabric){slurm_fabric_of(slurm, at->node)->nodes, 0, INT64_MAX};
    for (struct node_offer *at = slurm->offers; at < end; at++) {
        struct slurm_fabric *fabric = slurm_fabric_of(slurm, at->node);
        fabric->offered += at->amount;
        fabric->lightest = at->weight < fabric->lightest ? at->weight : fabric->lightest;
    }
    const struct slurm_fabric *best = NULL;
    for (struct node_offer *at = slurm->offers; at < end; at++) {
        const struct slurm_fabric *fabric = slurm_fabric_of(slurm, at->node);
        if (fabric->offered >= slurm_need(job) &&
            (!job->required || node_set_has(job->required, at->node)) &&
            (!best || fabric->lightest < best->lightest ||
             (fabric->lightest == best->lightest && fabric > best)))
            best = fabric;
    }
    struct node_offer *kept = slurm->offers;
    for (struct node_offer *at = slurm->offers; at < end; at++)
        if (slurm_fabric_of(slurm, at->node) == best)
            *kept++ = *at;
    return best ? kept : NULL;
}

static void take_node(struct tree_choice *choice, struct node_offer *offer)
{
    take_offer(offer, &choice->need, choice->need);
    choice->nodes--;
}

/* Takes the nodes of each weight for as long as they are too few, and notes the next weight. */
static void take_lighter_nodes(struct tree_choice *choice)
{
    for (;;) {
        int64_t offered = 0;
        choice->weight = INT64_MAX;
        for (const struct node_offer *at = choice->slurm->offers; at < choice->end; at++) {
            if (!at->amount || at->weight > choice->weight)
                continue;
            offered = at->amount + (at->weight == choice->weight ? offered : 0);
            choice->weight = at->weight;
        }
        if (offered >= choice->need)
            return;
        for (struct node_offer *at = choice->slurm->offers; at < choice->end; at++)
            if (at->amount && at->weight == choice->weight)
                take_node(choice, at);
    }
}

/* Adds to the nodes of a leaf and of the switches above it. */
static void count_nodes(struct slurm *slurm, uint32_t leaf, int32_t count)
{
    slurm->switches[leaf].own += count;
    for (uint32_t id = leaf; id != NO_NAME; id = parent_of(slurm, id))
        slurm->switches[id].nodes += count;
}

static void list_leaves(struct tree_choice *choice)
{
    struct slurm *slurm = choice->slurm;
    for (const struct node_offer *at = slurm->offers; at < choice->end; at++) {
        if (!at->taken && at->weight != choice->weight)
            continue;
        uint32_t id = leaf_of(slurm, at->node);
        struct slurm_switch *leaf = &slurm->switches[id];
        if (!leaf->listed)
            slurm->leaves[choice->leaf_count++] = id;
        leaf->listed = true;
        leaf->used |= at->taken > 0;
        count_nodes(slurm, id, !at->taken);
    }
}

/* A switch comes before all below it in the topology's order, so the later of two is no ancestor.
 */
static int hops_between(const struct slurm *slurm, uint32_t a, uint32_t b)
{
    const struct network_switch *all = slurm->workload->topology->switches;
    int hops = 0;
    for (; a != b; hops++)
        if (all[a].position > all[b].position)
            a = all[a].parent;
        else
            b = all[b].parent;
    return hops;
}

static void take_leaf(struct tree_choice *choice, uint32_t leaf)
{
    struct slurm *slurm = choice->slurm;
    for (struct node_offer *at = slurm->offers; choice->need > 0 && at < choice->end; at++)
        if (at->amount && at->weight == choice->weight && leaf_of(slurm, at->node) == leaf)
            take_node(choice, at);
    count_nodes(slurm, leaf, -slurm->switches[leaf].own);
    for (size_t i = 0; choice->need > 0 && i < choice->leaf_count; i++)
        slurm->switches[slurm->leaves[i]].distance += hops_between(slurm, slurm->leaves[i], leaf);
}

/* Whether a leaf is better than the best so far. If neither has enough nodes, the switches above
 * them are compared instead, up to those that have one parent. */
static bool is_better_leaf(const struct tree_choice *choice, uint32_t leaf, uint32_t best)
{
    const struct slurm *slurm = choice->slurm;
    const struct slurm_switch *all = slurm->switches;
    int closer = COMPARE(all[best].distance, all[leaf].distance);
    while (all[leaf].nodes < choice->nodes && all[best].nodes < choice->nodes &&
           parent_of(slurm, leaf) != parent_of(slurm, best)) {
        leaf = parent_of(slurm, leaf) == root_of(slurm) ? leaf : parent_of(slurm, leaf);
        best = parent_of(slurm, best) == root_of(slurm) ? best : parent_of(slurm, best);
    }
    bool enough = all[leaf].nodes >= choice->nodes, best_enough = all[best].nodes >= choice->nodes;
    if (closer)
        return closer > 0 && enough;
    return enough != best_enough ? enough
           : enough              ? all[leaf].nodes < all[best].nodes
                                 : all[leaf].nodes > all[best].nodes;
}

void slurm_take_by_switch(struct slurm *slurm, const struct slurm_job *job, struct node_offer *end,
                          int32_t need)
{
    /* Slurm looks for one node at a time for a job that may divide its GPUs freely. */
    struct tree_choice choice = {slurm, end, .need = need,
                                 .nodes = slurm_splits_freely(job->demand) ? 1 : need};
    take_lighter_nodes(&choice);
    list_leaves(&choice);
    for (size_t i = 0; i < choice.leaf_count; i++)
        if (slurm->switches[slurm->leaves[i]].used)
            take_leaf(&choice, slurm->leaves[i]);
    while (choice.need > 0) {
        uint32_t best = NO_NAME;
        for (size_t i = 0; i < choice.leaf_count; i++)
            if (slurm->switches[slurm->leaves[i]].own &&
                (best == NO_NAME || is_better_leaf(&choice, slurm->leaves[i], best)))
                best = slurm->leaves[i];
        take_leaf(&choice, best);
    }
    for (size_t i = 0; i < choice.leaf_count; i++) {
        struct slurm_switch *leaf = &slurm->switches[slurm->leaves[i]];
        count_nodes(slurm, slurm->leaves[i], -leaf->own);
        *leaf = (struct slurm_switch){leaf->nodes, .fabric = leaf->fabric};
    }
}
