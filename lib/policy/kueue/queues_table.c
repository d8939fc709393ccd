/* The tree of cohorts from a queues table: a row for each flavor of a ClusterQueue or cohort, and
 * one for each LocalQueue and priority class. */
#include "policy/kueue/cohorts.h"

#include "base/arena_text.h"
#include "model/fields.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_QUEUE_ROWS = 100000, MAX_TREE_NODES = 10000 };
enum row_kind { QUEUE, COHORT, LOCAL, CLASS };

/* Three for each resource come first: its quota, its borrowing limit and its lending limit. */
static const char *const optional[] = {
    "gpus",           "borrow_gpus",    "lend_gpus",       "cpus",
    "borrow_cpus",    "lend_cpus",      "memory_gb",       "borrow_memory_gb",
    "lend_memory_gb", "kind",           "parent",          "flavor",
    "gpu_types",      "strategy",       "when_can_borrow", "when_can_preempt",
    "preference",     "preempt_within", "reclaim",         "borrow_preempt",
    "max_priority",   "weight",         "priority",        NULL};

/* What a row says of one resource. The limits are UNLIMITED where it has none. */
struct stated_quota {
    int64_t nominal, borrow_limit, lend_limit;
};

/* A row's quotas, kept until the number of flavors is known. */
struct quota_row {
    struct cohort *node;
    struct offered_flavor offered;
    struct stated_quota quotas[RESOURCE_COUNT];
    size_t line;
};

struct tree_loader {
    struct cohort_tree *tree;
    const struct cluster *cluster;
    struct arena *arena;
    struct diag *diag;
    struct table *table;
    struct intern_table cohort_names;
    struct intern_table stated; /* the addresses of the settings that some row has given */
    struct cohort **cohorts, **nodes;
    size_t cohort_capacity, queue_capacity, class_capacity, node_count, node_capacity;
    struct quota_row *rows;
    size_t row_count, row_capacity;
};

static bool out_of_memory(struct tree_loader *loader)
{
    return table_fail(loader->table, NO_COLUMN, "out of memory");
}

static const char *cell(const struct tree_loader *loader, const char *name)
{
    return table_text(loader->table, table_column(loader->table, name));
}

/* An imported table repeats a setting on several rows, of which a user may edit only one. `setting`
 * is where it is kept, and `changed` whether this row has just changed it. */
static bool note_setting(struct tree_loader *loader, const char *name, const void *setting,
                         bool changed)
{
    int column = table_column(loader->table, name);
    if (!*cell(loader, name))
        return true;
    size_t known = loader->stated.count;
    uint32_t id = intern(&loader->stated, (const void *)&setting, sizeof setting);
    if (id < known && changed)
        table_warn(loader->table, column, "\"%s\" replaces what an earlier row gives",
                   escaped(cell(loader, name)).text);
    return id != NO_NAME || out_of_memory(loader);
}

/* Sets *choice to the cell's position among `words`, which are split by `|`, unless it is empty. */
static bool read_choice(struct tree_loader *loader, const char *name, const char *words,
                        int *choice)
{
    const char *text = cell(loader, name), *list = words, *word;
    size_t length;
    for (int position = 0; *text && next_item(&list, &word, &length); position++)
        if (strlen(text) == length && !strncasecmp(text, word, length)) {
            *choice = position;
            return true;
        }
    return !*text || table_fail(loader->table, table_column(loader->table, name),
                                "expected %s, got \"%s\"", words, escaped(text).text);
}

static bool read_switch(struct tree_loader *loader, const char *name, const char *off_and_on,
                        bool *on)
{
    int choice = *on;
    bool read = read_choice(loader, name, off_and_on, &choice) &&
                note_setting(loader, name, on, choice != *on);
    *on = choice;
    return read;
}

static bool read_policy(struct tree_loader *loader, const char *name,
                        enum preemption_policy *policy)
{
    int choice = (int)*policy;
    bool read =
        read_choice(loader, name, "Never|LowerPriority|LowerOrNewerEqualPriority|Any", &choice) &&
        note_setting(loader, name, policy, choice != (int)*policy);
    *policy = (enum preemption_policy)choice;
    return read;
}

static bool read_number(struct tree_loader *loader, const char *name, unsigned rules,
                        double *number)
{
    double before = *number;
    return table_number(loader->table, table_column(loader->table, name), rules, number) &&
           note_setting(loader, name, number, *number != before);
}

static bool read_settings(struct tree_loader *loader, struct cohort *node)
{
    struct queue_settings *settings = &node->settings;
    return read_switch(loader, "strategy", "BestEffortFIFO|StrictFIFO", &settings->strict) &&
           read_switch(loader, "when_can_borrow", "MayStopSearch|TryNextFlavor",
                       &settings->next_before_borrowing) &&
           read_switch(loader, "when_can_preempt", "MayStopSearch|TryNextFlavor",
                       &settings->next_before_preempting) &&
           read_switch(loader, "preference", "BorrowingOverPreemption|PreemptionOverBorrowing",
                       &settings->prefers_preemption) &&
           read_policy(loader, "preempt_within", &settings->within) &&
           read_policy(loader, "reclaim", &settings->reclaim) &&
           read_switch(loader, "borrow_preempt", "Never|LowerPriority",
                       &settings->preempts_to_borrow) &&
           read_number(loader, "max_priority", ANY_SIGN, &settings->max_priority) &&
           read_number(loader, "weight", NON_NEGATIVE, &node->weight);
}

/* The ClusterQueue or cohort of that name, which is made if it is new. NULL on an error. */
static struct cohort *find_node(struct tree_loader *loader, const char *name, bool is_queue)
{
    struct cohort_tree *tree = loader->tree;
    struct intern_table *names = is_queue ? &tree->queue_names : &loader->cohort_names;
    size_t known = names->count;
    uint32_t id = intern(names, name, strlen(name));
    if (id < known)
        return is_queue ? tree->queues[id] : loader->cohorts[id];
    struct cohort *node = arena_array(loader->arena, struct cohort, 1);
    if (loader->node_count > MAX_TREE_NODES) { /* NO_QUEUE does not count */
        table_record(loader->table, NO_COLUMN, "more than the limit of 10,000 queues and cohorts");
        return NULL;
    }
    if (id == NO_NAME || !node ||
        !arena_reserve(loader->arena, tree->queues, loader->queue_capacity,
                       tree->queue_names.count) ||
        !array_reserve(loader->cohorts, loader->cohort_capacity, loader->cohort_names.count) ||
        !array_reserve(loader->nodes, loader->node_capacity, loader->node_count + 1)) {
        (void)out_of_memory(loader);
        return NULL;
    }
    *node = (struct cohort){arena_text(loader->arena, name, strlen(name)), is_queue, .weight = 1,
                            .settings = {.next_before_preempting = true, .max_priority = INFINITY}};
    list_init(&node->admitted);
    *(is_queue ? &tree->queues[id] : &loader->cohorts[id]) = node;
    return loader->nodes[loader->node_count++] = node;
}

static bool read_parent(struct tree_loader *loader, struct cohort *node)
{
    int column = table_column(loader->table, "parent"), depth = 0;
    if (!*table_text(loader->table, column))
        return true;
    struct cohort *parent = find_node(loader, table_text(loader->table, column), false);
    if (!parent)
        return false;
    if (node->parent && node->parent != parent)
        return table_fail(loader->table, column, "an earlier row gives another one");
    for (const struct cohort *above = parent; above; above = above->parent)
        if (above == node || ++depth > MAX_COHORT_DEPTH)
            return table_fail(loader->table, column,
                              "the cohorts form a cycle, or are over 32 deep");
    node->parent = parent;
    return true;
}

static bool read_flavor(struct tree_loader *loader, uint32_t *flavor)
{
    struct cohort_tree *tree = loader->tree;
    const char *name = cell(loader, "flavor"), *list = cell(loader, "gpu_types"), *item;
    size_t known = tree->flavors.count, length;
    if ((*flavor = intern(&tree->flavors, name, strlen(name))) >= MAX_FLAVORS)
        return table_fail(loader->table, NO_COLUMN, "more than the limit of 64 flavors");
    type_set *types = &tree->flavor_types[*flavor], before = *types;
    if (*flavor == known || *list)
        *types = *list ? 0 : ~(type_set)0;
    for (char type[MAX_TYPE_NAME + 1]; next_item(&list, &item, &length);) {
        *(char *)mempcpy(type, item, length < MAX_TYPE_NAME ? length : MAX_TYPE_NAME) = '\0';
        *types |= cluster_types(loader->cluster, type);
    }
    return note_setting(loader, "gpu_types", types, *types != before);
}

static bool read_quotas(struct tree_loader *loader, struct cohort *node)
{
    static const int units[RESOURCE_COUNT] = {WHOLE_GPU, MILLI_PER_CPU, MB_PER_GB};
    struct table *table = loader->table;
    struct quota_row row = {node, .line = table_line(table)};
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t amounts[] = {-1, UNLIMITED, UNLIMITED};
        for (int i = 0; i < 3; i++) {
            int column = table_column(table, optional[3 * resource + i]);
            double number = 0;
            if (!field_amount(table, column, units[resource], &number, &amounts[i]))
                return false;
            if (resource == RESOURCE_GPUS && number > MAX_GPUS)
                return table_fail(table, column, "it is past the limit of 10,000,000 GPUs");
        }
        row.offered.resources |= (unsigned)(amounts[0] >= 0) << resource;
        row.quotas[resource] = (struct stated_quota){amounts[0], amounts[1], amounts[2]};
    }
    if (!row.offered.resources)
        return true;
    if (!array_reserve(loader->rows, loader->row_capacity, loader->row_count + 1))
        return out_of_memory(loader);
    node->flavor_count++;
    loader->rows[loader->row_count] = row;
    return read_flavor(loader, &loader->rows[loader->row_count++].offered.flavor);
}

static bool read_local_queue(struct tree_loader *loader, const char *name)
{
    struct cohort_tree *tree = loader->tree;
    if (!strchr(name, '/') || strchr(cell(loader, "parent"), '/') || !*cell(loader, "parent"))
        return table_fail(loader->table, NO_COLUMN,
                          "a local queue needs the name NAMESPACE/NAME, and a queue as its parent");
    struct cohort *queue = find_node(loader, cell(loader, "parent"), true);
    uint32_t id = queue ? intern(&tree->queue_names, name, strlen(name)) : NO_NAME;
    if (id == NO_NAME ||
        !arena_reserve(loader->arena, tree->queues, loader->queue_capacity, id + 1))
        return out_of_memory(loader);
    tree->queues[id] = queue;
    return true;
}

static bool read_class(struct tree_loader *loader, const char *name)
{
    struct cohort_tree *tree = loader->tree;
    uint32_t id = intern(&tree->class_names, name, strlen(name));
    if (id == NO_NAME ||
        !arena_reserve(loader->arena, tree->class_priorities, loader->class_capacity, id + 1))
        return out_of_memory(loader);
    return table_number(loader->table, table_column(loader->table, "priority"), ANY_SIGN | REQUIRED,
                        &tree->class_priorities[id]);
}

static bool read_row(struct tree_loader *loader)
{
    const char *name = cell(loader, "name");
    int kind = QUEUE;
    if (!field_required(loader->table, table_column(loader->table, "name")) ||
        !read_choice(loader, "kind", "queue|cohort|local|class", &kind))
        return false;
    if (kind == LOCAL || kind == CLASS)
        return kind == LOCAL ? read_local_queue(loader, name) : read_class(loader, name);
    struct cohort *node = find_node(loader, name, kind == QUEUE);
    return node && read_parent(loader, node) && read_settings(loader, node) &&
           read_quotas(loader, node);
}

/* A resource is in one resource group of a ClusterQueue, and has one quota in each flavor. */
static bool apply_row(struct tree_loader *loader, const struct quota_row *row)
{
    struct cohort *node = row->node;
    for (const struct offered_flavor *other = node->flavors;
         other < node->flavors + node->flavor_count; other++)
        if (other->resources & row->offered.resources &&
            (other->flavor == row->offered.flavor ||
             (node->is_queue && other->resources != row->offered.resources)))
            return fail(loader->diag,
                        "%s:%zu: rows of \"%s\" that share a resource must have different flavors "
                        "and quotas for the same resources",
                        table_name(loader->table), row->line, escaped(node->name).text);
    node->flavors[node->flavor_count++] = row->offered;
    for (const struct cohort *at = node; at; at = at->parent)
        for (int resource = 0; resource < RESOURCE_COUNT; resource++)
            if (row->offered.resources >> resource & 1)
                at->accounts[row->offered.flavor].nominal[resource] +=
                    row->quotas[resource].nominal;
    return true;
}

/* Borrowing and lending limits are relative to the nominal quota, so that must be complete. */
static void apply_limits(const struct quota_row *row)
{
    struct quota_account *account = &row->node->accounts[row->offered.flavor];
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct stated_quota *quota = &row->quotas[resource];
        if (!(row->offered.resources >> resource & 1))
            continue;
        if (quota->borrow_limit < UNLIMITED)
            account->most[resource] = account->nominal[resource] + quota->borrow_limit;
        if (quota->lend_limit < account->nominal[resource])
            account->withheld[resource] = account->nominal[resource] - quota->lend_limit;
    }
}

/* Sets the heights and links the accounts, from the leaves up. A root cannot borrow. */
static void link_accounts(struct cohort *node, size_t flavor_count)
{
    for (struct cohort *child = node->first_child; child; child = child->next_sibling) {
        link_accounts(child, flavor_count);
        node->height = child->height >= node->height ? child->height + 1 : node->height;
    }
    for (size_t flavor = 0; flavor < flavor_count; flavor++) {
        struct quota_account *account = &node->accounts[flavor];
        account->parent = node->parent ? &node->parent->accounts[flavor] : NULL;
        if (!node->parent)
            memcpy(account->most, account->nominal, sizeof account->most);
        quota_account_withhold(account);
    }
}

/* Gives the node an account with no quota in each flavor. One is spare, for a table without any. */
static bool open_accounts(struct tree_loader *loader, struct cohort *node)
{
    const struct intern_table *flavors = &loader->tree->flavors;
    if (!(node->accounts = arena_array(loader->arena, struct quota_account, flavors->count + 1)))
        return false;
    for (uint32_t flavor = 0; flavor < flavors->count; flavor++) {
        struct quota_account *account = &node->accounts[flavor];
        const char *name = interned_text(flavors, flavor);
        *account = quota_account_unlimited();
        memset(account->nominal, 0, sizeof account->nominal);
        account->name = arena_format(loader->arena, "%s=%.110s%s%.110s",
                                     node->is_queue ? "clusterQueue" : "cohort", node->name,
                                     *name ? " flavor=" : "", name);
    }
    return true;
}

static bool build_tree(struct tree_loader *loader)
{
    struct cohort_tree *tree = loader->tree;
    for (size_t i = loader->node_count; i--;) {
        struct cohort *node = loader->nodes[i],
                      **first = node->parent ? &node->parent->first_child : &tree->first_root;
        node->next_sibling = *first;
        *first = node;
        node->flavors = arena_array(loader->arena, struct offered_flavor, node->flavor_count);
        node->flavor_count = 0;
        if (!open_accounts(loader, node) || loader->arena->failed)
            return out_of_memory(loader);
    }
    for (size_t i = 0; i < loader->row_count; i++)
        if (!apply_row(loader, &loader->rows[i]))
            return false;
    for (size_t i = 0; i < loader->row_count; i++)
        apply_limits(&loader->rows[i]);
    for (struct cohort *root = tree->first_root; root; root = root->next_sibling)
        link_accounts(root, tree->flavors.count);
    return true;
}

bool cohort_tree_load(struct cohort_tree *tree, struct table_source source,
                      const struct cluster *cluster, struct arena *arena, struct diag *diag)
{
    static const char *const required[] = {"name", NULL};
    static const struct table_schema schema = {"queues", required, MAX_QUEUE_ROWS,
                                               .optional = optional};
    char text[64];
    int bytes = snprintf(text, sizeof text, "name,gpus\n" DEFAULT_QUEUE ",%d\n", cluster->gpus);
    if (!source.path)
        source = (struct table_source){"the default queue", text, (size_t)bytes};
    struct tree_loader loader = {tree, cluster, arena, diag,
                                 .table = table_open(source, &schema, diag)};
    bool read = loader.table && (tree->unmanaged = find_node(&loader, NO_QUEUE, true));
    while (read && table_next(loader.table))
        read = read_row(&loader);
    read = read && !table_failed(loader.table) && build_tree(&loader);
    table_close(loader.table);
    intern_table_free(&loader.cohort_names);
    intern_table_free(&loader.stated);
    mem_free(loader.cohorts);
    mem_free(loader.nodes);
    mem_free(loader.rows);
    return read;
}

void cohort_tree_free(struct cohort_tree *tree)
{
    intern_table_free(&tree->queue_names);
    intern_table_free(&tree->flavors);
    intern_table_free(&tree->class_names);
}
