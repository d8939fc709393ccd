/* Kueue's ClusterQueues, Cohorts, ResourceFlavors, LocalQueues and priority classes, in v1beta1 or
 * v1beta2, as the queues table of the policy kueue. */
#include "trace/import/kubernetes/objects.h"

#include "base/format.h"

#define HEADER                                                                                     \
    "name,kind,parent,flavor,gpu_types,gpus,borrow_gpus,lend_gpus,cpus,borrow_cpus,lend_cpus,"     \
    "memory_gb,borrow_memory_gb,lend_memory_gb,strategy,when_can_borrow,when_can_preempt,"         \
    "preference,preempt_within,reclaim,borrow_preempt,max_priority,weight,priority\n"

enum { GPUS, CPUS, MEMORY, RESOURCES, MAX_QUEUE_ROWS = 100000 };
enum { NOMINAL, BORROW, LEND, AMOUNTS };

static const char *const setting_paths[] = {
    "spec queueingStrategy",
    "spec flavorFungibility whenCanBorrow",
    "spec flavorFungibility whenCanPreempt",
    "spec flavorFungibility preference",
    "spec preemption withinClusterQueue",
    "spec preemption reclaimWithinCohort",
    "spec preemption borrowWithinCohort policy",
    "spec preemption borrowWithinCohort maxPriorityThreshold",
    "spec fairSharing weight",
    "value",
};
enum { WEIGHT = 8 };

/* A row waits until the ResourceFlavors, which may come later, have told their GPU types. */
struct queue_row {
    const char *name, *kind, *parent, *flavor, *resource_type;
    enum gpu_vendor vendor; /* of its GPUs, unless `resource_type` names them */
    double amounts[RESOURCES][AMOUNTS];
    const char *settings[COUNT_OF(setting_paths)];
};

/* What a ResourceFlavor says of its nodes. */
struct flavor_nodes {
    const char *product; /* the GPU model that its labels name, or "" */
    uint32_t selector;   /* its node labels */
    size_t line;
};

struct queue_rows {
    struct queue_row *items;
    size_t count, capacity;
    struct intern_table flavors;
    struct flavor_nodes *flavor_nodes;
    size_t flavor_capacity;
    struct node_selectors selectors;
    struct intern_table vendor_flavors; /* the names of the flavors with quotas of a vendor */
    unsigned *flavor_vendors;           /* by those names: a bit for each vendor */
    size_t vendor_capacity;
    bool has_queues; /* some object is a ClusterQueue */
    bool has_slices; /* some quota is of MIG slices */
};

static bool detect(const struct sample *sample)
{
    static const char *const kinds[] = {"\"ClusterQueue\"",          "\"Cohort\"",
                                        "\"ResourceFlavor\"",        "\"LocalQueue\"",
                                        "\"WorkloadPriorityClass\"", "\"PriorityClass\""};
    const char *first = json_sample_find(sample, "\"kind\"");
    if (!first || !strstr(sample->text, "\"items\""))
        return false;
    first += strlen("\"kind\"");
    first += strspn(first, ": \t\r\n");
    if (starts_with(first, "\"List\""))
        return strstr(sample->text, "\"nominalQuota\"");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(first, kinds[i]))
            return true;
    return false;
}

static const char *keep(struct import *import, const char *text)
{
    const char *copy = *text ? arena_text(&import->arena, text, strlen(text)) : NULL;
    return copy ? copy : "";
}

static bool add_row(struct import *import, struct queue_rows *rows, const struct queue_row *row)
{
    if (rows->count == MAX_QUEUE_ROWS)
        return import_fail(import, "more than the limit of 100,000 rows in a queues table");
    if (import->arena.failed || !array_reserve(rows->items, rows->capacity, rows->count + 1))
        return fail_memory(import->diag);
    rows->items[rows->count++] = *row;
    return true;
}

static bool read_settings(struct import *import, const struct json *object, struct queue_row *row)
{
    for (size_t i = 0; i < COUNT_OF(setting_paths); i++) {
        const char *text = json_text(object, setting_paths[i]);
        bool is_old_name = !strcmp(text, "Borrow") || !strcmp(text, "Preempt");
        row->settings[i] = is_old_name ? "MayStopSearch" : keep(import, text);
    }
    for (int resource = 0; resource < RESOURCES; resource++)
        for (int i = 0; i < AMOUNTS; i++)
            row->amounts[resource][i] = NAN;
    double weight;
    char text[FORMAT_BYTES];
    if (!*row->settings[WEIGHT])
        return true;
    if (!read_quantity(import, json_at(object, setting_paths[WEIGHT]), &weight))
        return false;
    *format_exact(text, weight) = '\0';
    row->settings[WEIGHT] = keep(import, text);
    return true;
}

/* Quotas that only stand for "no limit" are cut down to what a table can hold. */
static bool read_amounts(struct import *import, const struct json *quota, int resource,
                         double *amounts)
{
    static const char *const keys[AMOUNTS] = {"nominalQuota", "borrowingLimit", "lendingLimit"};
    for (int i = 0; i < AMOUNTS; i++) {
        double amount = i == NOMINAL ? 0 : NAN;
        if (*json_text(quota, keys[i]) && !read_quantity(import, json_at(quota, keys[i]), &amount))
            return false;
        amount /= resource == MEMORY ? BYTES_PER_GB : 1;
        double most = resource == GPUS ? MAX_GPUS : 1e9;
        amounts[i] = amount > most ? most : amount;
    }
    return true;
}

/* A flavor with several GPU resources, such as MIG profiles, gives a flavor for each. */
static bool read_flavor_quotas(struct import *import, struct queue_rows *rows, struct queue_row row,
                               const struct json *flavor)
{
    size_t first = rows->count;
    row.flavor = keep(import, json_text(flavor, "name"));
    for (int for_gpus = 0; for_gpus < 2; for_gpus++)
        for (const struct json *quota = json_first(flavor, "resources"); quota;
             quota = quota->next) {
            const char *name = json_text(quota, "name");
            enum resource_kind kind = resource_kind(import, name);
            int resource = kind == RESOURCE_CPU ? CPUS : kind == RESOURCE_MEMORY ? MEMORY : GPUS;
            if (resource == GPUS && kind != RESOURCE_GPU && for_gpus) {
                char remark[MAX_REASON_BYTES];
                snprintf(remark, sizeof remark, "have a quota of %s, which is not modelled",
                         escaped(name).text);
                import_note(import, remark);
            }
            if (for_gpus ? kind != RESOURCE_GPU : resource == GPUS)
                continue;
            row.resource_type = for_gpus ? keep(import, resource_gpu_type(name)) : "";
            row.vendor = for_gpus && !*row.resource_type ? gpu_vendor(name) : ANY_VENDOR;
            rows->has_slices |= gpu_slice_profile(row.resource_type) != NULL;
            if (!read_amounts(import, quota, resource, row.amounts[resource]) ||
                (for_gpus && !add_row(import, rows, &row)))
                return false;
        }
    if (rows->count > first + 1 &&
        !(isnan(row.amounts[CPUS][NOMINAL]) && isnan(row.amounts[MEMORY][NOMINAL])))
        import_note(
            import,
            "have several GPU resources in a flavor; each gets its whole CPU and memory quota");
    return rows->count > first || add_row(import, rows, &row);
}

static bool read_queue(struct import *import, struct queue_rows *rows, const struct json *object,
                       struct queue_row row)
{
    static const char *const parents[] = {"spec cohortName", "spec cohort", "spec parentName",
                                          "spec parent"};
    static const char *const unmodelled[] = {"spec admissionChecks", "spec admissionChecksStrategy",
                                             "spec admissionScope"};
    size_t first = rows->count;
    for (size_t i = 0; i < COUNT_OF(parents) && !*row.parent; i++)
        row.parent = keep(import, json_text(object, parents[i]));
    for (size_t i = 0; i < COUNT_OF(unmodelled); i++)
        if (json_first(object, unmodelled[i]))
            import_note(import,
                        "have admission checks or an admission scope, which are not modelled");
    if (starts_with(json_text(object, "spec stopPolicy"), "Hold"))
        import_note(import, "are stopped now; they are included");
    for (const struct json *group = json_first(object, "spec resourceGroups"); group;
         group = group->next)
        for (const struct json *flavor = json_first(group, "flavors"); flavor;
             flavor = flavor->next)
            if (!read_flavor_quotas(import, rows, row, flavor))
                return false;
    return rows->count > first || add_row(import, rows, &row);
}

static bool read_flavor(struct import *import, struct queue_rows *rows, const struct json *object,
                        const char *name)
{
    uint32_t id = intern(&rows->flavors, name, strlen(name));
    if (id >= MAX_QUEUE_ROWS || !array_reserve(rows->flavor_nodes, rows->flavor_capacity, id + 1))
        return import_fail(import, "more than the limit of 100,000 flavors");
    rows->flavor_nodes[id] = (struct flavor_nodes){
        keep(import, gpu_product(json_at(object, "spec nodeLabels"))),
        selectors_add(&rows->selectors, json_first(object, "spec nodeLabels")), import->line};
    return true;
}

/* Notes each flavor whose GPU models are told neither by its labels nor by the nodes with them. */
static void note_unknown_models(struct import *import, struct queue_rows *rows)
{
    for (size_t id = 0; id < rows->flavors.count && !rows->selectors.arena.failed; id++) {
        const struct flavor_nodes *nodes = &rows->flavor_nodes[id];
        import->line = nodes->line;
        if (!*nodes->product && !selected_types(&rows->selectors, nodes->selector))
            import_note(import,
                        "are flavors whose node labels name no GPU model; fill in their gpu_types");
    }
}

static bool list_vendors(struct import *import, struct queue_rows *rows)
{
    unsigned all = 0;
    for (const struct queue_row *row = rows->items; row && row < rows->items + rows->count; row++) {
        if (!row->vendor)
            continue;
        size_t known = rows->vendor_flavors.count;
        uint32_t id = intern(&rows->vendor_flavors, row->flavor, strlen(row->flavor));
        if (id == NO_NAME || !array_reserve(rows->flavor_vendors, rows->vendor_capacity, id + 1))
            return fail_memory(import->diag);
        rows->flavor_vendors[id] = (id < known ? rows->flavor_vendors[id] : 0) | 1U << row->vendor;
        all |= 1U << row->vendor;
    }
    if (all & (all - 1) && !rows->selectors.node_count)
        diag_warn(import->diag, "the quotas are of several vendors' GPUs, which only gpu_types "
                                "keeps apart; list nodes too, or fill that in");
    return true;
}

/* What follows the flavor's name in a row: its GPU resource, unless that is the only one. */
static const char *flavor_suffix(const struct queue_rows *rows, const struct queue_row *row)
{
    if (!row->vendor)
        return row->resource_type;
    uint32_t id = intern_find(&rows->vendor_flavors, row->flavor, strlen(row->flavor));
    return rows->flavor_vendors[id] == 1U << row->vendor ? "" : vendor_resource(row->vendor);
}

/* The GPU models of the row's flavor that are of its vendor; "" for any. */
static const char *row_products(struct queue_rows *rows, const struct queue_row *row)
{
    uint32_t id = intern_find(&rows->flavors, row->flavor, strlen(row->flavor));
    struct flavor_nodes nodes =
        id == NO_NAME ? (struct flavor_nodes){"", .selector = NO_NAME} : rows->flavor_nodes[id];
    if (*nodes.product)
        return nodes.product;
    const char *types = vendor_types(&rows->selectors, nodes.selector, row->vendor);
    return types ? types : "";
}

static bool read_object(struct import *import, const char *section, const struct json *object,
                        void *rows)
{
    (void)section;
    const char *kind = json_text(object, "kind"), *name = json_text(object, "metadata name");
    bool is_queue = !strcmp(kind, "ClusterQueue"), is_local = !strcmp(kind, "LocalQueue");
    bool is_class = !strcmp(kind, "WorkloadPriorityClass") || !strcmp(kind, "PriorityClass");
    bool is_flavor = !strcmp(kind, "ResourceFlavor");
    if (json_at(object, "status allocatable") &&
        !selectors_add_node(&((struct queue_rows *)rows)->selectors, import, object))
        return false;
    if (!*name || !(is_queue || is_local || is_class || is_flavor || !strcmp(kind, "Cohort")))
        return import_skip(import, "are not queues, cohorts, flavors or priority classes");
    import->account->kept++;
    ((struct queue_rows *)rows)->has_queues |= is_queue;
    if (is_flavor)
        return read_flavor(import, rows, object, name);
    if (is_queue && json_at(object, "status fairSharing weightedShare"))
        import_note(import, "show that fair sharing is on; simulate with --policy kueue:fair=yes");
    char full_name[512];
    snprintf(full_name, sizeof full_name, "%s%s%s",
             is_local ? json_text(object, "metadata namespace") : "", is_local ? "/" : "", name);
    struct queue_row row = {keep(import, full_name),
                            is_queue   ? "queue"
                            : is_local ? "local"
                            : is_class ? "class"
                                       : "cohort",
                            keep(import, json_text(object, "spec clusterQueue")), "",
                            .resource_type = ""};
    return read_settings(import, object, &row) && read_queue(import, rows, object, row);
}

static void write_row(struct queue_rows *rows, const struct queue_row *row, struct writer *writer)
{
    const char *product = row_products(rows, row), *typed = row->resource_type;
    const char *suffix = flavor_suffix(rows, row);
    bool is_slice = gpu_slice_profile(typed);
    char flavor[512], types[4096];
    if (*typed && strchr(product, '|'))
        product = "";
    if (rows->has_slices && !*product && !*typed && !isnan(row->amounts[GPUS][NOMINAL]))
        product = WHOLE_GPUS;
    snprintf(flavor, sizeof flavor, "%s%s%s", row->flavor, *suffix ? "/" : "", suffix);
    snprintf(types, sizeof types, "%s%s%s", product, is_slice && *product ? "_" : "",
             is_slice || !*product ? typed : "");
    write_text(writer, row->name);
    write_text(writer, row->kind);
    write_text(writer, row->parent);
    write_text(writer, flavor);
    write_text(writer, types);
    for (int resource = 0; resource < RESOURCES; resource++)
        for (int i = 0; i < AMOUNTS; i++)
            write_decimal(writer, row->amounts[resource][i], 6);
    for (size_t i = 0; i < COUNT_OF(setting_paths); i++)
        write_text(writer, row->settings[i]);
    write_end_row(writer);
}

static void warn_of_unlisted_flavor(struct import *import, const struct queue_rows *rows)
{
    for (const struct queue_row *row = rows->items; row && row < rows->items + rows->count; row++)
        if (!isnan(row->amounts[GPUS][NOMINAL]) && !*row->resource_type &&
            intern_find(&rows->flavors, row->flavor, strlen(row->flavor)) == NO_NAME) {
            diag_warn(import->diag,
                      "the flavor \"%s\" is not in the input, so it stands for any GPU type; list "
                      "resourceflavors too",
                      escaped(row->flavor).text);
            return;
        }
}

static bool read_queues(struct import *import)
{
    struct queue_rows rows = {0};
    bool read = import_json(import, (struct json_records){2, "items", read_object, &rows}) &&
                list_vendors(import, &rows);
    /* A site's table without a ClusterQueue would have every job rejected. */
    for (; import->options->live_queue && !rows.has_queues && import->account->kept;
         import->account->kept--)
        import_skip(import, "are of no use without a ClusterQueue");
    write_raw(import->rows, HEADER, strlen(HEADER));
    for (size_t i = 0; read && i < rows.count; i++)
        write_row(&rows, &rows.items[i], import->rows);
    if (read) {
        note_unknown_models(import, &rows);
        warn_of_unlisted_flavor(import, &rows);
    }
    read = read && (!rows.selectors.arena.failed || fail_memory(import->diag));
    free(rows.flavor_vendors);
    intern_table_free(&rows.vendor_flavors);
    free(rows.items);
    free(rows.flavor_nodes);
    selectors_free(&rows.selectors);
    intern_table_free(&rows.flavors);
    return read;
}

const struct format kueue_format = {"kueue", "queues",
                                    "Kueue's queues and flavors from kubectl get -o json",
                                    .detect = detect, .read = read_queues};
