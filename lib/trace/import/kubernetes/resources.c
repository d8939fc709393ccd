#include "trace/import/kubernetes/resources.h"

#define DIGITS "0123456789"

bool read_quantity(struct import *import, const struct json *value, double *quantity)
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

static bool is_listed(const char *name, const char *list)
{
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (strlen(name) == length && !memcmp(name, list, length))
            return true;
    }
    return false;
}

/* Whether a word of the name is a GPU model, such as a100, rtx4090 or mi300x. The vendors' domains
 * also hold network adapters. */
static bool names_gpu_model(const char *name)
{
    static const char *const series[] = {"a",  "b",  "h",   "k",   "l",   "m",  "p",
                                         "t",  "v",  "ad",  "ga",  "gb",  "gh", "gv",
                                         "mi", "tu", "gtx", "rtx", "rtxa"};
    for (const char *word = name; *word; word += strcspn(word, "-_."), word += *word != '\0') {
        size_t letters = strcspn(word, DIGITS "-_.");
        for (size_t i = 0; i < COUNT_OF(series) && strspn(word + letters, DIGITS); i++)
            if (strlen(series[i]) == letters && !strncasecmp(word, series[i], letters))
                return true;
    }
    return strcasestr(name, "rtx") || strcasestr(name, "tesla");
}

static bool is_plain_device(const char *name)
{
    static const char *const words[] = {
        "rdma", "sriov", "/efa", "mlnx", "roce",       "hostdev",   "/fuse",
        "/kvm", "/tun",  "-eni", "ib-",  "infiniband", "/priority", "networking.gke.io"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

enum resource_kind resource_kind(const struct import *import, const char *name)
{
    static const struct {
        const char *name;
        enum resource_kind kind;
    } known[] = {
        {"cpu", RESOURCE_CPU},
        {"memory", RESOURCE_MEMORY},
        {"nvidia.com/gpu", RESOURCE_GPU},
        {"gpu.intel.com/i915", RESOURCE_GPU},
        {"gpu.intel.com/xe", RESOURCE_GPU},
        {"nvidia.com/vgpu", RESOURCE_GPU},
        {"volcano.sh/gpu-number", RESOURCE_GPU},
        {"volcano.sh/vgpu-number", RESOURCE_GPU},
        {"koordinator.sh/gpu", RESOURCE_GPU_PERCENT},
        {"nvidia.com/gpucores", RESOURCE_CORE_PERCENT},
        {"volcano.sh/vgpu-cores", RESOURCE_CORE_PERCENT},
        {"nvidia.com/gpumem-percentage", RESOURCE_MEMORY_PERCENT},
        {"volcano.sh/vgpu-memory-percentage", RESOURCE_MEMORY_PERCENT},
        {"nvidia.com/gpumem", RESOURCE_GPU_MEMORY_MB},
        {"volcano.sh/vgpu-memory", RESOURCE_GPU_MEMORY_MB},
        {"volcano.sh/gpu-memory", RESOURCE_GPU_MEMORY_MB},
    };
    if (is_listed(name, import->options->gpu_resources))
        return RESOURCE_GPU;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(name, known[i].name))
            return known[i].kind;
    const char *slash = strrchr(name, '/');
    if (!slash || is_plain_device(name))
        return RESOURCE_OTHER;
    bool of_vendor = starts_with(name, "nvidia.com/") || starts_with(name, "amd.com/");
    return !strcmp(slash, "/gpu") || !strcmp(slash, "/gpu.shared") ||
                   starts_with(name, MIG_PREFIX) || (of_vendor && names_gpu_model(slash + 1))
               ? RESOURCE_GPU
               : RESOURCE_UNKNOWN;
}

const char *resource_gpu_type(const char *name)
{
    const char *slash = strrchr(name, '/');
    if (starts_with(name, MIG_PREFIX))
        return name + strlen(MIG_PREFIX);
    if (!slash || !names_gpu_model(slash + 1))
        return "";
    return slash + 1 + (starts_with(slash + 1, "gpu-") || starts_with(slash + 1, "gpu_") ? 4 : 0);
}

const char *vendor_resource(enum gpu_vendor vendor)
{
    static const char *const names[GPU_VENDORS] = {"", "nvidia.com/gpu", "amd.com/gpu",
                                                   "gpu.intel.com/i915"};
    return names[vendor];
}

enum gpu_vendor gpu_vendor(const char *name)
{
    for (enum gpu_vendor vendor = NVIDIA; vendor < GPU_VENDORS; vendor++)
        if (!strncmp(name, vendor_resource(vendor), strcspn(vendor_resource(vendor), "/") + 1))
            return vendor;
    return ANY_VENDOR;
}

bool is_gpu_device_class(const char *name)
{
    return strcasestr(name, "gpu") || starts_with(name, "mig.");
}

/* The amounts that a list of resources gives, by kind. */
struct resource_list {
    double amounts[RESOURCE_GPU_MEMORY_MB + 1];
};

/* Replaces the amounts that the list gives. */
static bool read_list(struct import *import, const struct json *item, struct resource_list *list,
                      struct pod_request *request)
{
    for (double gpus = 0, quantity; item; item = item->next) {
        enum resource_kind kind = resource_kind(import, item->key);
        if (kind == RESOURCE_UNKNOWN && strcmp(item->text, "0") != 0)
            request->unknown = item->key;
        if (kind <= RESOURCE_UNKNOWN)
            continue;
        if (!read_quantity(import, item, &quantity))
            return false;
        list->amounts[kind] = kind == RESOURCE_GPU ? gpus += quantity : quantity;
        if (kind != RESOURCE_GPU || quantity == 0)
            continue;
        request->vendor = gpu_vendor(item->key);
        if (*resource_gpu_type(item->key))
            request->typed = resource_gpu_type(item->key);
    }
    return true;
}

/* What several containers hold together. The fields are those of struct pod_request. */
struct usage {
    double cpus, memory_gb, gpus, memory_gpus, gpu_memory_gb, least_gpus;
};

/* Under HAMi and Volcano the cores and memory are those of each GPU, and a container that states
 * no memory gets all of it. The scarcer of the two decides how many containers share a GPU. */
static void add_gpus(struct usage *total, const double *amounts)
{
    double count = amounts[RESOURCE_GPU], cores = fmin(1, amounts[RESOURCE_CORE_PERCENT] / 100);
    double memory = fmin(1, amounts[RESOURCE_MEMORY_PERCENT] / 100);
    if (count == 0 && (cores > 0 || memory > 0 || amounts[RESOURCE_GPU_MEMORY_MB] > 0))
        count = 1;
    total->gpus += amounts[RESOURCE_GPU_PERCENT] / 100;
    if (amounts[RESOURCE_GPU_MEMORY_MB] > 0) {
        total->memory_gpus += count;
        total->gpu_memory_gb += count * amounts[RESOURCE_GPU_MEMORY_MB] / 1024;
        total->least_gpus += count * cores;
    } else {
        total->gpus += count * (memory > 0 ? fmax(memory, cores) : 1);
    }
}

/* A request that is not given is the limit. */
static bool add_container(struct import *import, const struct json *container, struct usage *total,
                          struct pod_request *request)
{
    struct resource_list own = {{0}};
    if (!read_list(import, json_first(container, "resources limits"), &own, request) ||
        !read_list(import, json_first(container, "resources requests"), &own, request))
        return false;
    total->cpus += own.amounts[RESOURCE_CPU];
    total->memory_gb += own.amounts[RESOURCE_MEMORY] / BYTES_PER_GB;
    add_gpus(total, own.amounts);
    return true;
}

static void raise_to(struct pod_request *request, struct usage usage)
{
    request->cpus = fmax(request->cpus, usage.cpus);
    request->memory_gb = fmax(request->memory_gb, usage.memory_gb);
    request->gpus = fmax(request->gpus, usage.gpus);
    request->memory_gpus = fmax(request->memory_gpus, usage.memory_gpus);
    request->gpu_memory_gb = fmax(request->gpu_memory_gb, usage.gpu_memory_gb);
    request->least_gpus = fmax(request->least_gpus, usage.least_gpus);
}

/* Init containers run one by one; sidecars stay. */
static bool read_containers(struct import *import, const struct json *spec,
                            struct pod_request *request)
{
    struct usage staying = {0};
    for (const struct json *init = json_first(spec, "initContainers"); init; init = init->next) {
        struct usage held = staying;
        if (!add_container(import, init, &held, request))
            return false;
        raise_to(request, held);
        if (!strcmp(json_text(init, "restartPolicy"), "Always"))
            staying = held;
    }
    for (const struct json *item = json_first(spec, "containers"); item; item = item->next)
        if (!add_container(import, item, &staying, request))
            return false;
    raise_to(request, staying);
    /* The pod's own request replaces that of its containers. */
    struct resource_list overhead = {{0}},
                         whole = {{[RESOURCE_CPU] = request->cpus,
                                   [RESOURCE_MEMORY] = request->memory_gb * BYTES_PER_GB}};
    if (!read_list(import, json_first(spec, "resources requests"), &whole, request) ||
        !read_list(import, json_first(spec, "overhead"), &overhead, request))
        return false;
    request->cpus = whole.amounts[RESOURCE_CPU] + overhead.amounts[RESOURCE_CPU];
    request->memory_gb =
        (whole.amounts[RESOURCE_MEMORY] + overhead.amounts[RESOURCE_MEMORY]) / BYTES_PER_GB;
    return true;
}

/* KAI and Run:ai take a share of a GPU from annotations. */
static bool read_fraction(struct import *import, const struct json *annotations,
                          struct pod_request *request)
{
    static const char *const names[] = {"gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"};
    double values[] = {0, 0, 1};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!import_number(import, names[i], json_text(annotations, names[i]), &values[i]))
            return false;
    if (values[0] > 0) {
        request->gpus = values[0] * values[2];
    } else if (values[1] > 0 && request->gpus == 0) {
        request->memory_gpus = values[2];
        request->gpu_memory_gb = values[2] * values[1] / 1024;
    }
    return true;
}

static const char *const product_labels[] = {
    "nvidia.com/gpu.product", "cloud.google.com/gke-accelerator", "amd.com/gpu.product-name",
    "k8s.amazonaws.com/accelerator", "karpenter.k8s.aws/instance-gpu-name"};

const char *gpu_product(const struct json *labels)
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

/* A slice is named as kubectl-nodes names it, or by its bare profile if the model is not known. */
static void settle_types(const struct json *pod, struct pod_request *request)
{
    char *types = request->gpu_types, affine[sizeof request->gpu_types];
    const char *product = gpu_product(json_at(pod, "spec nodeSelector"));
    if (!*product)
        product = affine_products(pod, affine, sizeof affine);
    if (gpu_slice_profile(request->typed) && *product && !strchr(product, '|'))
        snprintf(types, sizeof affine, "%.255s_%.255s", product, request->typed);
    else
        snprintf(types, sizeof affine, "%s",
                 *product && !gpu_slice_profile(request->typed) ? product : request->typed);
}

bool read_pod_request(struct import *import, const struct json *pod, struct pod_request *request)
{
    memset(request, 0, offsetof(struct pod_request, gpu_types));
    request->typed = "";
    if (!read_containers(import, json_at(pod, "spec"), request) ||
        !read_fraction(import, json_at(pod, "metadata annotations"), request))
        return false;
    settle_types(pod, request);
    return true;
}
