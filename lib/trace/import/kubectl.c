/* kubectl get pods -o json, and kubectl get nodes -o json, by the core/v1 types of k8s.io/api. */
#include "trace/import/json.h"

#define BYTES_PER_GB 1073741824.0
#define MIG_PREFIX "nvidia.com/mig-"

struct amounts {
    double cpus, memory_gb, gpus;
};

/* The first object decides: a pod may name a Node as its owner. */
static bool starts_with_kind(const struct sample *sample, const char *kind, const char *other_kind)
{
    const char *first = json_sample_find(sample, kind),
               *other = json_sample_find(sample, other_kind);
    return first && (!other || first < other) && strstr(sample->text, "\"items\"");
}

static bool detect_pods(const struct sample *sample)
{
    return starts_with_kind(sample, "\"Pod", "\"Node");
}

static bool detect_nodes(const struct sample *sample)
{
    return starts_with_kind(sample, "\"Node", "\"Pod");
}

/* A number, perhaps with a decimal suffix such as m or G, or a binary one such as Gi. */
static bool read_quantity(struct import *import, const struct json *value, double *quantity)
{
    static const char suffixes[] = "num kMGTPE";
    char number[64];
    size_t length = strspn(value->text, "+0123456789.");
    const char *rest = value->text + length,
               *suffix = *rest ? strchr(suffixes, strcmp(rest, "Ki") ? *rest : 'k') : NULL;
    snprintf(number, sizeof number, "%.*s", (int)length, value->text);
    if (parse_number(value->text, quantity) && *quantity >= 0)
        return true;
    if (!suffix || (rest[1] && strcmp(rest + 1, "i") != 0) || !parse_number(number, quantity))
        return import_fail(import, "%s: expected a quantity such as 2, 500m or 4Gi, got \"%s\"",
                           escaped(value->key).text, escaped(value->text).text);
    int power = (int)(suffix - suffixes) - 3;
    *quantity =
        power < 0 ? *quantity / pow(1000, -power) : *quantity * pow(rest[1] ? 1024 : 1000, power);
    return true;
}

static bool is_gpu(const char *resource)
{
    const char *slash = strrchr(resource, '/');
    return (slash && (!strcmp(slash, "/gpu") || !strcmp(slash, "/gpu.shared"))) ||
           !strcmp(resource, "gpu.intel.com/i915") || !strcmp(resource, "gpu.intel.com/xe") ||
           !strncmp(resource, MIG_PREFIX, strlen(MIG_PREFIX));
}

/* Replaces the amounts that the list gives. */
static bool read_amounts(struct import *import, const struct json *item, struct amounts *amounts)
{
    for (double gpus = 0, quantity = 0; item; item = item->next) {
        bool is_cpu = !strcmp(item->key, "cpu"), is_memory = !strcmp(item->key, "memory");
        if ((is_cpu || is_memory || is_gpu(item->key)) && !read_quantity(import, item, &quantity))
            return false;
        if (is_cpu)
            amounts->cpus = quantity;
        else if (is_memory)
            amounts->memory_gb = quantity / BYTES_PER_GB;
        else if (is_gpu(item->key))
            amounts->gpus = gpus += quantity;
    }
    return true;
}

/* A request that is not given is the limit. */
static bool add_request(struct import *import, const struct json *container, struct amounts *total)
{
    struct amounts own = {0};
    if (!read_amounts(import, json_first(container, "resources limits"), &own) ||
        !read_amounts(import, json_first(container, "resources requests"), &own))
        return false;
    *total = (struct amounts){total->cpus + own.cpus, total->memory_gb + own.memory_gb,
                              total->gpus + own.gpus};
    return true;
}

static void raise_to(struct imported_job *job, struct amounts amounts)
{
    job->cpus = fmax(job->cpus, amounts.cpus);
    job->memory_gb = fmax(job->memory_gb, amounts.memory_gb);
    job->gpus = fmax(job->gpus, amounts.gpus);
}

/* The most that the pod holds at once. Init containers run one by one; sidecars stay. */
static bool read_request(struct import *import, const struct json *pod, struct imported_job *job)
{
    struct amounts staying = {0};
    for (const struct json *init = json_first(pod, "spec initContainers"); init;
         init = init->next) {
        struct amounts held = staying;
        if (!add_request(import, init, &held))
            return false;
        raise_to(job, held);
        if (!strcmp(json_text(init, "restartPolicy"), "Always"))
            staying = held;
    }
    for (const struct json *item = json_first(pod, "spec containers"); item; item = item->next)
        if (!add_request(import, item, &staying))
            return false;
    raise_to(job, staying);
    /* The pod's own request replaces that of its containers. */
    struct amounts whole = {job->cpus, job->memory_gb, job->gpus}, overhead = {0};
    if (!read_amounts(import, json_first(pod, "spec resources requests"), &whole) ||
        !read_amounts(import, json_first(pod, "spec overhead"), &overhead))
        return false;
    job->cpus = whole.cpus + overhead.cpus;
    job->memory_gb = whole.memory_gb + overhead.memory_gb;
    return true;
}

static bool read_end(struct import *import, const struct json *pod, const char *path, usec *end)
{
    for (const struct json *status = json_first(pod, path); status; status = status->next) {
        usec finished = TIME_NONE;
        if (!import_time(import, "finishedAt", json_text(status, "state terminated finishedAt"),
                         &finished))
            return false;
        *end = usec_max(*end, finished);
    }
    return true;
}

static const char *const product_labels[] = {
    "nvidia.com/gpu.product", "cloud.google.com/gke-accelerator", "amd.com/gpu.product-name",
    "k8s.amazonaws.com/accelerator"};

static const char *gpu_product(const struct json *labels)
{
    for (size_t i = 0; i < COUNT_OF(product_labels); i++)
        if (*json_text(labels, product_labels[i]))
            return json_text(labels, product_labels[i]);
    return "";
}

/* The first of the products to which a term of node affinity confines the pod, or NULL. */
static const struct json *products_of(const struct json *term)
{
    for (const struct json *rule = json_first(term, "matchExpressions"); rule; rule = rule->next)
        for (size_t i = 0; i < COUNT_OF(product_labels); i++)
            if (!strcmp(json_text(rule, "key"), product_labels[i]) &&
                !strcmp(json_text(rule, "operator"), "In"))
                return json_first(rule, "values");
    return NULL;
}

/* The terms are alternatives, so one that names no product allows all. */
static const char *affine_products(const struct json *pod, char *list, size_t room)
{
    size_t used = 0;
    for (const struct json *term =
             json_first(pod, "spec affinity nodeAffinity "
                             "requiredDuringSchedulingIgnoredDuringExecution nodeSelectorTerms");
         term; term = term->next) {
        const struct json *product = products_of(term);
        if (!product)
            return "";
        for (; product && used < room; product = product->next)
            used +=
                (size_t)snprintf(list + used, room - used, "%s%s", used ? "|" : "", product->text);
    }
    return used && used < room ? list : "";
}

static bool read_pod(struct import *import, const char *section, const struct json *pod,
                     void *context)
{
    (void)section, (void)context;
    if (!json_at(pod, "spec containers") || !*json_text(pod, "metadata creationTimestamp"))
        return import_skip(import, "are not pods");
    struct imported_job job = new_job();
    usec end = TIME_NONE;
    char id[512], products[4096];
    job.user = job.entity = json_text(pod, "metadata namespace");
    snprintf(id, sizeof id, "%s/%s", job.user, json_text(pod, "metadata name"));
    job.id = id;
    job.may_repeat = true;
    job.state = json_text(pod, "status phase");
    job.class_name = json_text(pod, "spec priorityClassName");
    job.gpu_types = gpu_product(json_at(pod, "spec nodeSelector"));
    if (!*job.gpu_types)
        job.gpu_types = affine_products(pod, products, sizeof products);
    job.ran_on = strchr(job.gpu_types, '|') ? NULL : job.gpu_types;
    if (!parse_number(json_text(pod, "spec priority"), &job.priority))
        job.priority = NAN;
    bool ended = !strcmp(job.state, "Succeeded") || !strcmp(job.state, "Failed");
    if (!read_request(import, pod, &job) ||
        !import_time(import, "creationTimestamp", json_text(pod, "metadata creationTimestamp"),
                     &job.submit_time) ||
        !import_time(import, "startTime", json_text(pod, "status startTime"), &job.start_time) ||
        !import_duration(import, "activeDeadlineSeconds",
                         json_text(pod, "spec activeDeadlineSeconds"), &job.estimate) ||
        !read_end(import, pod, "status initContainerStatuses", &end) ||
        !read_end(import, pod, "status containerStatuses", &end))
        return false;
    if (job.gpus == 0 && json_first(pod, "spec resourceClaims"))
        return import_skip(import, "have resource claims, whose devices a pod does not list");
    if (ended && end == TIME_NONE)
        return import_skip(import, "ended without a container that finished");
    return import_job_until(import, &job, ended ? end : TIME_NONE);
}

static bool add_node_gpus(struct import *import, const struct json *item, const char *product,
                          struct gpu_counts *counts)
{
    for (; item; item = item->next) {
        if (!is_gpu(item->key))
            continue;
        char type[256];
        bool is_slice = !strncmp(item->key, MIG_PREFIX, strlen(MIG_PREFIX));
        snprintf(type, sizeof type, "%s%s%s", product, is_slice && *product ? "_" : "",
                 is_slice ? item->key + strlen(MIG_PREFIX) : "");
        double gpus;
        if (!read_quantity(import, item, &gpus) ||
            !gpu_counts_add(import, counts, type, strlen(type), gpus))
            return false;
    }
    return true;
}

static bool read_node(struct import *import, const char *section, const struct json *item,
                      void *context)
{
    (void)section, (void)context;
    const struct json *resources = json_first(item, "status allocatable"),
                      *labels = json_at(item, "metadata labels");
    if (!resources && !(resources = json_first(item, "status capacity")))
        return import_skip(import, "are not nodes");
    struct amounts amounts = {NAN, NAN, 0};
    struct imported_node node = {.name = json_text(item, "metadata name")};
    if (!read_amounts(import, resources, &amounts) ||
        !add_node_gpus(import, resources, gpu_product(labels), &node.gpus))
        return false;
    node.cpus = amounts.cpus;
    node.memory_gb = amounts.memory_gb;
    if (!strcmp(json_text(item, "spec unschedulable"), "true"))
        node.state = "cordoned";
    double replicas;
    if (parse_number(json_text(labels, "nvidia.com/gpu.replicas"), &replicas) && replicas > 1)
        import_note(import, "share their GPUs in time; each replica counts as a GPU");
    return import_plain_node(import, &node, "", 0);
}

static bool read_pods(struct import *import)
{
    return import_json(import, (struct json_records){2, "items", read_pod, NULL});
}

static bool read_nodes(struct import *import)
{
    return import_json(import, (struct json_records){2, "items", read_node, NULL});
}

const struct format kubectl_pods_format = {"kubectl-pods", "jobs", "kubectl get pods -A -o json",
                                           .detect = detect_pods, .read = read_pods};
const struct format kubectl_nodes_format = {"kubectl-nodes", "cluster", "kubectl get nodes -o json",
                                            .detect = detect_nodes, .read = read_nodes};
