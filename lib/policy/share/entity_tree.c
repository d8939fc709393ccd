#include "policy/share/entity_tree.h"

#include "base/parse.h"

#include <stdlib.h>

struct tree_node {
    uint32_t parent, first_child, last_child, next_sibling; /* 0 for none */
    uint32_t entity, class;                                 /* one is NO_NAME */
    double weight;
    double most, amount; /* the share that it could use, and that it gets */
};

const struct option_spec tree_options[] = {
    {"weights", OPTION_LIST, .help = "NAME/WEIGHT/NAME/WEIGHT...; any other has weight 1"},
    {"entities", OPTION_TEXT, .help = "a table of entities, with weight and within"},
    {"within", OPTION_CHOICE, "fair", "among the jobs of an entity that has no rule of its own",
     .words = "fair|fifo"},
    {.type = OPTION_GROUP, .group = share_options},
    {0},
};

static bool resolve_names(struct entity_tree *tree, const struct policy_setup *setup)
{
    const struct jobs *jobs = setup->workload->jobs;
    const struct intern_table *names = tree->by_user ? &jobs->users : &jobs->entities;
    tree->entity_of = arena_array(setup->arena, uint32_t, names->count);
    if (!tree->entity_of)
        return fail_memory(setup->diag);
    for (uint32_t id = 0; id < names->count; id++)
        if (!entities_resolve(&tree->entities, interned_text(names, id), &tree->entity_of[id],
                              setup->diag))
            return false;
    return entities_resolve(&tree->entities, "(none)", &tree->unnamed, setup->diag);
}

static bool apply_weights(struct entity_tree *tree, const struct policy_setup *setup)
{
    const struct option_value *list = spec_value(setup->spec, "weights");
    size_t known = tree->entities.count;
    for (size_t i = 0; i < list->item_count; i += 2) {
        double weight;
        uint32_t entity;
        if (i + 1 == list->item_count || !parse_number(list->items[i + 1], &weight) || weight <= 0)
            return fail_usage(setup->diag,
                              "%s: weights: expected a positive number after \"%s\" "
                              "(write org\\/team for a path)",
                              setup->spec->name, escaped(list->items[i]).text);
        if (!entities_resolve(&tree->entities, list->items[i], &entity, setup->diag))
            return false;
        if (entity >= known)
            diag_warn(setup->diag, "%s: weights: no job belongs to \"%s\"", setup->spec->name,
                      escaped(list->items[i]).text);
        tree->entities.items[entity].weight = weight;
    }
    return true;
}

static bool settle_rules(struct entity_tree *tree, const struct policy_setup *setup)
{
    tree->in_order = arena_array(setup->arena, bool, tree->entities.count);
    tree->node_of = arena_array(setup->arena, uint32_t, tree->entities.count);
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    bool fifo = spec_value(setup->spec, "within")->word == 1;
    for (size_t e = ROOT_ENTITY + 1; e < tree->entities.count; e++) {
        struct entity *entity = &tree->entities.items[e];
        if (entity->within == WITHIN_UNSET)
            entity->within = fifo && entity->first_child == NO_NAME ? WITHIN_FIFO : WITHIN_FAIR;
        tree->in_order[e] = entity->within == WITHIN_FIFO || tree->in_order[entity->parent];
    }
    return true;
}

bool tree_create(struct entity_tree *tree, const struct policy_setup *setup,
                 const struct objective *objective, bool by_user)
{
    tree->by_user = by_user;
    return entities_load(&tree->entities, spec_value(setup->spec, "entities")->text, setup->diag) &&
           resolve_names(tree, setup) && apply_weights(tree, setup) && settle_rules(tree, setup) &&
           share_create(&tree->share, setup, objective);
}

void tree_destroy(void *self)
{
    struct entity_tree *tree = self;
    entities_free(&tree->entities);
    mem_free(tree->nodes);
    share_destroy(self);
}

uint32_t tree_entity(const struct entity_tree *tree, const struct job_spec *spec)
{
    uint32_t name = tree->by_user ? spec->user : spec->entity;
    return name == NO_NAME ? tree->unnamed : tree->entity_of[name];
}

uint32_t tree_group(struct share *share, const struct job *job)
{
    const struct entity_tree *tree = (struct entity_tree *)share;
    uint32_t entity = tree_entity(tree, job->spec);
    return tree->in_order[entity] ? SOLO : entity;
}

double tree_level(const struct share *share, size_t class)
{
    return share->solution->rate[class] / share_fair_slope(share, class);
}

static uint32_t add_node(struct entity_tree *tree, struct tree_node node)
{
    uint32_t index = (uint32_t)tree->node_count++;
    struct tree_node *parent = &tree->nodes[node.parent];
    *(parent->last_child ? &tree->nodes[parent->last_child].next_sibling : &parent->first_child) =
        index;
    parent->last_child = index;
    tree->nodes[index] = node;
    return index;
}

static uint32_t node_for(struct entity_tree *tree, uint32_t e)
{
    const struct entity *entity = &tree->entities.items[e];
    if (e != ROOT_ENTITY && !tree->node_of[e])
        tree->node_of[e] =
            add_node(tree, (struct tree_node){node_for(tree, entity->parent), .entity = e,
                                              .class = NO_NAME, .weight = entity->weight});
    return tree->node_of[e];
}

/* Classes are added oldest first, so siblings stand in the order of their oldest jobs. */
static bool grow(struct entity_tree *tree)
{
    struct share *share = &tree->share;
    size_t count = share->program.class_count;
    for (size_t n = 1; n < tree->node_count; n++)
        if (tree->nodes[n].entity != NO_NAME)
            tree->node_of[tree->nodes[n].entity] = 0;
    struct class_key *class_keys = share_class_keys(share);
    if (!class_keys ||
        !array_reserve(tree->nodes, tree->node_capacity, tree->entities.count + count))
        return fail_memory(share->setup.diag);
    class_keys_sort(class_keys, count);
    tree->nodes[0] = (struct tree_node){.entity = ROOT_ENTITY, .class = NO_NAME};
    tree->node_count = 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t c = class_keys[i].class;
        const struct job_group *group = share_group(share, c);
        add_node(tree, (struct tree_node){node_for(tree, tree_entity_of_class(tree, c)),
                                          .entity = NO_NAME, .class = c,
                                          .weight = group->weight * group->count});
    }
    return true;
}

/* The share per weight at which the children use up their parent's. Each pass counts out those
 * that are full at the last pass's level, so it can only rise. */
static double water_level(const struct tree_node *nodes, const struct tree_node *parent)
{
    if (parent->amount >= parent->most)
        return INFINITY;
    for (double level = 0;;) {
        double left = parent->amount, weight = 0;
        for (uint32_t n = parent->first_child; n; n = nodes[n].next_sibling) {
            bool full = nodes[n].most <= level * nodes[n].weight;
            left -= full ? nodes[n].most : 0;
            weight += full ? 0 : nodes[n].weight;
        }
        if (!(weight > 0 && left / weight > level))
            return level;
        level = left / weight;
    }
}

static void divide(struct tree_node *nodes, const struct tree_node *parent, bool fifo, double level)
{
    double left = parent->amount < parent->most ? parent->amount : INFINITY;
    for (uint32_t n = parent->first_child; n; n = nodes[n].next_sibling) {
        double offered = fifo ? left : level * nodes[n].weight;
        nodes[n].amount = offered < nodes[n].most ? offered : nodes[n].most;
        left -= nodes[n].amount;
    }
}

static void demands(void *context, double level, const double *cap, double *rate)
{
    struct entity_tree *tree = context;
    struct tree_node *nodes = tree->nodes;
    const struct job_class *classes = tree->share.program.classes;
    for (size_t n = 0; n < tree->node_count; n++) {
        uint32_t c = nodes[n].class;
        nodes[n].most = c == NO_NAME ? 0 : classes[c].count * cap[c] / classes[c].slope;
    }
    for (size_t n = tree->node_count - 1; n; n--)
        nodes[nodes[n].parent].most += nodes[n].most;
    divide(nodes, nodes, false, level);
    for (const struct tree_node *node = nodes + 1; node < nodes + tree->node_count; node++) {
        uint32_t c = node->class;
        if (c != NO_NAME)
            rate[c] = node->amount < node->most ? cap[c] * node->amount / node->most : cap[c];
        else if (tree->entities.items[node->entity].within == WITHIN_FIFO)
            divide(nodes, node, true, 0);
        else
            divide(nodes, node, false, water_level(nodes, node));
    }
}

bool tree_solve(struct entity_tree *tree)
{
    tree->share.program.demands = demands;
    tree->share.program.context = tree;
    return grow(tree) && share_solve(&tree->share);
}

double tree_lowest_level(struct share *share)
{
    struct entity_tree *tree = (struct entity_tree *)share;
    struct tree_node *nodes = tree->nodes;
    for (size_t n = 0; n < tree->node_count; n++) {
        uint32_t c = nodes[n].class;
        nodes[n].amount = c == NO_NAME ? 0 : tree_level(share, c) * nodes[n].weight;
    }
    double lowest = NAN;
    for (size_t n = tree->node_count - 1; n; n--) {
        nodes[nodes[n].parent].amount += nodes[n].amount;
        if (!nodes[n].parent)
            lowest = fmin(lowest, nodes[n].amount / nodes[n].weight);
    }
    return lowest;
}
