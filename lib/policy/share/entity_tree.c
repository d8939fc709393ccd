#include "policy/share/entity_tree.h"

#include "base/parse.h"
#include "resource/quota_tree.h"

#include <stdlib.h>
#include <string.h>

struct entity_state {
    uint32_t node; /* in the tree of the jobs present, or 0 */
    bool has_jobs; /* a job of it, or of an entity below it, has arrived */
};

struct tree_node {
    uint32_t parent, first_child, last_child, next_sibling; /* 0 for none */
    uint32_t entity, class;                                 /* one is NO_NAME */
    double weight;
    double most, amount; /* the share that it could use, and that it gets */
    double level;        /* the last finite result of water_level */
};

const struct option_spec tree_options[] = {
    {"weights", OPTION_LIST, .help = "NAME/WEIGHT/NAME/WEIGHT...; any other has weight 1"},
    {"entities", OPTION_TEXT, .help = "a table of entities, with weight and within"},
    {"within", OPTION_CHOICE, "fair", "among the jobs of an entity that has no rule of its own",
     .words = "fair|fifo"},
    {.type = OPTION_GROUP, .group = share_options},
    {0},
};

static bool resolve(struct entity_tree *tree, const char *name, uint32_t *entity)
{
    const struct policy_setup *setup = &tree->share.setup;
    return entities_resolve(&tree->entities, name, entity, setup->diag) &&
           (arena_reserve(setup->arena, tree->states, tree->state_capacity, tree->entities.count) ||
            fail_memory(setup->diag));
}

static bool apply_weights(struct entity_tree *tree, const struct policy_setup *setup)
{
    const struct option_value *list = spec_value(setup->spec, "weights");
    for (size_t i = 0; i < list->item_count; i += 2) {
        double weight;
        uint32_t entity;
        if (i + 1 == list->item_count || !parse_number(list->items[i + 1], &weight) || weight <= 0)
            return fail_usage(setup->diag,
                              "%s: weights: expected a positive number after \"%s\" "
                              "(write org\\/team for a path)",
                              setup->spec->name, escaped(list->items[i]).text);
        if (!resolve(tree, list->items[i], &entity))
            return false;
        tree->entities.items[entity].weight = weight;
    }
    return true;
}

bool tree_create(struct entity_tree *tree, const struct policy_setup *setup,
                 const struct objective *objective, enum entity_column column)
{
    tree->column = column;
    tree->fifo_leaves = spec_value(setup->spec, "within")->word == 1;
    if (!share_create(&tree->share, setup, objective) ||
        !entities_copy(&tree->entities, &setup->quotas->entities, setup->diag))
        return false;
    tree->listed = tree->entities.count;
    return resolve(tree, "(none)", &tree->unnamed) && apply_weights(tree, setup);
}

void tree_finish(void *self)
{
    struct entity_tree *tree = self;
    const struct policy_setup *setup = &tree->share.setup;
    const struct option_value *list = spec_value(setup->spec, "weights");
    for (size_t i = 0; i < list->item_count; i += 2) {
        uint32_t entity;
        if (resolve(tree, list->items[i], &entity) && entity >= tree->listed &&
            !tree->states[entity].has_jobs)
            diag_warn(setup->diag, "%s: weights: no job belongs to \"%s\"", setup->spec->name,
                      escaped(list->items[i]).text);
    }
    share_finish(self);
}

void tree_destroy(void *self)
{
    struct entity_tree *tree = self;
    entities_free(&tree->entities);
    mem_free(tree->nodes);
    mem_free(tree->caps);
    share_destroy(self);
}

static uint32_t name_of(const struct entity_tree *tree, const struct job *job)
{
    return tree->column == BY_USER ? job->spec->user : job->spec->entity;
}

static uint32_t entity_of(const struct entity_tree *tree, const struct job *job)
{
    uint32_t name = name_of(tree, job);
    return name == NO_NAME ? tree->unnamed : tree->entity_of[name] - 1;
}

static bool learn_name(struct entity_tree *tree, uint32_t name)
{
    const struct policy_setup *setup = &tree->share.setup;
    const struct jobs *jobs = setup->workload->jobs;
    if (!arena_reserve(setup->arena, tree->entity_of, tree->name_capacity, name + 1))
        return fail_memory(setup->diag);
    if (tree->entity_of[name])
        return true;
    uint32_t entity;
    if (!resolve(tree,
                 interned_text(tree->column == BY_USER ? &jobs->users : &jobs->entities, name),
                 &entity))
        return false;
    tree->entity_of[name] = entity + 1;
    return true;
}

bool tree_arrive(struct share *share, const struct job *job)
{
    struct entity_tree *tree = (struct entity_tree *)share;
    if (tree->column == BY_ENTITY_OR_USER)
        tree->column =
            jobs_have_column(share->setup.workload->jobs, "entity") ? BY_ENTITY : BY_USER;
    if (name_of(tree, job) != NO_NAME && !learn_name(tree, name_of(tree, job)))
        return false;
    for (uint32_t e = entity_of(tree, job); e != NO_NAME && !tree->states[e].has_jobs;
         e = tree->entities.items[e].parent)
        tree->states[e].has_jobs = true;
    return true;
}

/* within=fifo orders the jobs of an entity without a rule, until an entity below it appears. */
static bool is_fifo(const struct entity_tree *tree, uint32_t e)
{
    const struct entity *entity = &tree->entities.items[e];
    if (entity->within == WITHIN_UNSET)
        return tree->fifo_leaves && entity->first_child == NO_NAME;
    return entity->within == WITHIN_FIFO;
}

uint32_t tree_group(struct share *share, const struct job *job)
{
    const struct entity_tree *tree = (struct entity_tree *)share;
    uint32_t entity = entity_of(tree, job);
    for (uint32_t e = entity; e != ROOT_ENTITY; e = tree->entities.items[e].parent)
        if (is_fifo(tree, e))
            return SOLO;
    return entity;
}

uint32_t tree_entity_of_class(const struct entity_tree *tree, size_t class)
{
    const struct job_group *group = share_group(&tree->share, class);
    return group->job ? entity_of(tree, group->job) : group->group_key;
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
    if (e != ROOT_ENTITY && !tree->states[e].node)
        tree->states[e].node =
            add_node(tree, (struct tree_node){node_for(tree, entity->parent), .entity = e,
                                              .class = NO_NAME, .weight = entity->weight});
    return tree->states[e].node;
}

/* Classes are added oldest first, so siblings stand in the order of their oldest jobs. */
static bool grow(struct entity_tree *tree)
{
    struct share *share = &tree->share;
    size_t count = share->program.class_count;
    for (size_t n = 1; n < tree->node_count; n++)
        if (tree->nodes[n].entity != NO_NAME)
            tree->states[tree->nodes[n].entity].node = 0;
    struct class_key *class_keys = share_class_keys(share);
    if (!class_keys || !array_reserve(tree->caps, tree->cap_capacity, count) ||
        !array_reserve(tree->nodes, tree->node_capacity, tree->entities.count + count))
        return fail_memory(share->setup.diag);
    class_keys_sort(class_keys, count);
    tree->nodes[0] = (struct tree_node){.entity = ROOT_ENTITY, .class = NO_NAME};
    tree->node_count = 1;
    tree->has_caps = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t c = class_keys[i].class;
        const struct job_group *group = share_group(share, c);
        add_node(tree, (struct tree_node){node_for(tree, tree_entity_of_class(tree, c)),
                                          .entity = NO_NAME, .class = c,
                                          .weight = group->weight * group->count});
    }
    return true;
}

/* The share per weight for the children that are not full at a level, if the others were full. It
 * is never above the water level. */
static double level_beside_full(const struct tree_node *nodes, const struct tree_node *parent,
                                double level)
{
    double left = parent->amount, weight = 0;
    for (uint32_t n = parent->first_child; n; n = nodes[n].next_sibling) {
        bool full = nodes[n].most <= level * nodes[n].weight;
        left -= full ? nodes[n].most : 0;
        weight += full ? 0 : nodes[n].weight;
    }
    return weight > 0 && left > 0 ? left / weight : 0;
}

/* The share per weight at which the children use up their parent's. The search starts from the last
 * result, which is mostly near. */
static double water_level(const struct tree_node *nodes, struct tree_node *parent)
{
    if (parent->amount >= parent->most)
        return INFINITY;
    double level = level_beside_full(nodes, parent, parent->level), next;
    while ((next = level_beside_full(nodes, parent, level)) > level)
        level = next;
    return parent->level = level;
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

/* Finds the share that each node could use. */
static void sum_caps(struct entity_tree *tree, const double *cap)
{
    struct tree_node *nodes = tree->nodes;
    const struct job_class *classes = tree->share.program.classes;
    for (size_t n = 0; n < tree->node_count; n++) {
        uint32_t c = nodes[n].class;
        nodes[n].most = c == NO_NAME ? 0 : classes[c].count * cap[c] / classes[c].slope;
    }
    for (size_t n = tree->node_count - 1; n; n--)
        nodes[nodes[n].parent].most += nodes[n].most;
    memcpy(tree->caps, cap, tree->share.program.class_count * sizeof *cap);
    tree->has_caps = true;
}

static void demands(void *context, double level, const double *cap, double *rate)
{
    struct entity_tree *tree = context;
    struct tree_node *nodes = tree->nodes;
    size_t bytes = tree->share.program.class_count * sizeof *cap;
    if (level == INFINITY) {
        memcpy(rate, cap, bytes);
        return;
    }
    if (!tree->has_caps || memcmp(cap, tree->caps, bytes) != 0)
        sum_caps(tree, cap);
    divide(nodes, nodes, false, level);
    for (struct tree_node *node = nodes + 1; node < nodes + tree->node_count; node++) {
        uint32_t c = node->class;
        if (c != NO_NAME)
            rate[c] = node->amount < node->most ? cap[c] * node->amount / node->most : cap[c];
        else if (node->first_child == node->last_child)
            nodes[node->first_child].amount = node->amount;
        else if (is_fifo(tree, node->entity))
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
