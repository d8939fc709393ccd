/* kubectl get nodes -o json, with resourceslices for the GPUs that DRA drivers publish. */
#include "trace/import/kubernetes/network_labels.h"
#include "trace/import/kubernetes/objects.h"

/* The devices of ResourceSlices, which may come before their nodes. */
struct node_list {
    struct intern_table texts, warned;
    struct published_gpu {
        uint32_t node, type; /* in `texts` */
        bool counts;
    } * gpus;
    size_t count, capacity;
};

static bool detect(const struct sample *sample)
{
    return first_kind_is_node(sample) > 0;
}

/* HAMi and Volcano offer each GPU several times over, and list the real ones in an annotation. */
static double registered_gpus(const struct json *node)
{
    const struct json *annotations = json_at(node, "metadata annotations");
    const char *list = json_text(annotations, "hami.io/node-nvidia-register");
    if (!*list)
        list = json_text(annotations, "volcano.sh/node-vgpu-register");
    double gpus = 0;
    for (; (list = strstr(list, "GPU-")); list++)
        gpus++;
    return gpus;
}

static void warn_of_unknown(struct import *import, struct node_list *list, const struct json *item)
{
    enum { MAX_WARNINGS = 8 };
    size_t known = list->warned.count;
    if (strcmp(item->text, "0") != 0 && known < MAX_WARNINGS &&
        intern(&list->warned, item->key, strlen(item->key)) == known)
        diag_warn(import->diag, "nodes have %s, which is not known to be a GPU; see --gpu-resource",
                  escaped(item->key).text);
}

static bool add_gpu_resource(struct import *import, const struct json *object, const char *name,
                             double gpus, struct gpu_counts *counts)
{
    const char *product = gpu_product(json_at(object, "metadata labels"));
    const char *typed = resource_gpu_type(name);
    bool is_slice = starts_with(name, MIG_PREFIX);
    char type[256];
    snprintf(type, sizeof type, "%s%s%s", product, is_slice && *product ? "_" : "",
             is_slice || !*product ? typed : "");
    double registered = is_slice ? 0 : registered_gpus(object);
    if (registered > 0 && registered < gpus) {
        gpus = registered;
        import_note(import, "offer each GPU several times; the registered devices are counted");
    } else if (!strcmp(name, "volcano.sh/vgpu-number") && gpus > 0 && registered == 0) {
        import_note(import, "register no devices; each vGPU counts as a GPU");
    }
    return gpu_counts_add(import, counts, type, strlen(type), gpus);
}

static bool read_node(struct import *import, struct node_list *list, const struct json *object,
                      const struct json *item)
{
    struct imported_node node = {json_text(object, "metadata name"), .cpus = NAN, .memory_gb = NAN};
    for (double quantity; item; item = item->next) {
        enum resource_kind kind = resource_kind(import, item->key);
        if (kind == RESOURCE_UNKNOWN)
            warn_of_unknown(import, list, item);
        if (kind < RESOURCE_CPU || kind > RESOURCE_GPU)
            continue;
        if (!read_quantity(import, item, &quantity) ||
            (kind == RESOURCE_GPU &&
             !add_gpu_resource(import, object, item->key, quantity, &node.gpus)))
            return false;
        if (kind == RESOURCE_CPU)
            node.cpus = quantity;
        if (kind == RESOURCE_MEMORY)
            node.memory_gb = quantity / BYTES_PER_GB;
    }
    for (item = json_first(object, "status conditions"); item; item = item->next)
        if (!strcmp(json_text(item, "type"), "Ready") &&
            strcmp(json_text(item, "status"), "True") != 0)
            node.state = "not_ready";
    if (!strcmp(json_text(object, "spec unschedulable"), "true"))
        node.state = "cordoned";
    double replicas;
    if (parse_number(json_text(object, "metadata labels nvidia.com/gpu.replicas"), &replicas) &&
        replicas > 1)
        import_note(import, "share their GPUs in time; each replica counts as a GPU");
    return import_plain_node(import, &node, "", 0) &&
           read_network_labels(import, node.name, json_at(object, "metadata labels"));
}

static bool read_slice(struct import *import, struct node_list *list, const struct json *slice)
{
    const char *node = json_text(slice, "spec nodeName");
    if (!*node || !is_gpu_device_class(json_text(slice, "spec driver"))) {
        char reason[MAX_REASON_BYTES];
        snprintf(reason, sizeof reason, "list devices of %s, which are not a node's known GPUs",
                 escaped(json_text(slice, "spec driver")).text);
        return import_skip(import, reason);
    }
    for (const struct json *item = json_first(slice, "spec devices"); item; item = item->next) {
        const struct json *device = json_at(item, "basic") ? json_at(item, "basic") : item;
        const char *profile = json_text(device, "attributes profile string");
        char type[256];
        snprintf(type, sizeof type, "%s%s%s", json_text(device, "attributes productName string"),
                 *profile ? "_" : "", profile);
        if (list->count == MAX_GPUS || !array_reserve(list->gpus, list->capacity, list->count + 1))
            return import_fail(import, "more than the limit of 10,000,000 GPUs");
        struct published_gpu gpu = {intern(&list->texts, node, strlen(node)),
                                    .type = intern(&list->texts, type, strlen(type))};
        if (gpu.node == NO_NAME || gpu.type == NO_NAME)
            return fail_memory(import->diag);
        list->gpus[list->count++] = gpu;
    }
    import->account->kept++;
    return true;
}

static bool read_object(struct import *import, const char *section, const struct json *object,
                        void *list)
{
    (void)section;
    const struct json *resources = json_first(object, "status allocatable");
    if (resources || (resources = json_first(object, "status capacity")))
        return read_node(import, list, object, resources);
    if (json_at(object, "spec driver"))
        return read_slice(import, list, object);
    return import_skip(import, "are not nodes");
}

/* A node whose device plug-in offers GPUs too has the same ones. */
static bool add_published(struct import *import, struct node_list *list)
{
    for (struct published_gpu *gpu = list->gpus; gpu < list->gpus + list->count; gpu++)
        gpu->counts = !(imported_node_gpus(import, interned_text(&list->texts, gpu->node)) > 0);
    for (const struct published_gpu *gpu = list->gpus; gpu < list->gpus + list->count; gpu++) {
        struct imported_node node = {interned_text(&list->texts, gpu->node), .cpus = NAN,
                                     .memory_gb = NAN};
        const char *type = interned_text(&list->texts, gpu->type);
        if (gpu->counts && (!gpu_counts_add(import, &node.gpus, type, strlen(type), 1) ||
                            !import_node_gpus(import, &node)))
            return false;
    }
    return true;
}

static bool read_nodes(struct import *import)
{
    struct node_list list = {0};
    bool read = import_json(import, (struct json_records){2, "items", read_object, &list}) &&
                (!list.count || add_published(import, &list)) &&
                switch_tree_finish(import, &import->nodes.network);
    intern_table_free(&list.texts);
    intern_table_free(&list.warned);
    free(list.gpus);
    return read;
}

const struct format kubectl_nodes_format = {"kubectl-nodes", "cluster", "kubectl get nodes -o json",
                                            .detect = detect, .read = read_nodes};
