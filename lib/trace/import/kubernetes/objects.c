#include "trace/import/kubernetes/objects.h"

#include "base/hash_index.h"
#include "model/site_queues.h"

enum { MAX_CLAIMS = 64 };

/* One object while it is read. */
struct object_reader {
    struct import *import;
    struct kubernetes_objects *objects;
    const struct json *object, *metadata;
    const char *namespace;
    bool out_of_memory;
};

int first_kind_is_node(const struct sample *sample)
{
    static const char *const kinds[] = {"\"Node", "\"ResourceSlice", "\"Pod", "\"Workload",
                                        "\"ResourceClaim"};
    const char *first = NULL;
    int is_node = -1;
    /* The first object decides: a pod may name a Node as its owner. */
    for (size_t i = 0; i < COUNT_OF(kinds) && strstr(sample->text, "\"items\""); i++) {
        const char *found = json_sample_find(sample, kinds[i]);
        if (found && (!first || found < first)) {
            first = found;
            is_node = i < 2;
        }
    }
    return is_node;
}

static uint32_t keep_text(struct object_reader *reader, const char *text)
{
    uint32_t id = text && *text ? intern(&reader->objects->texts, text, strlen(text)) : NO_NAME;
    reader->out_of_memory |= text && *text && id == NO_NAME;
    return id;
}

/* The id of KIND NAMESPACE/NAME, where `kind` is "" for jobs. 0 when out of memory. */
static uint32_t keep_name(struct object_reader *reader, const char *kind, const char *name)
{
    struct kubernetes_objects *objects = reader->objects;
    char key[768];
    char *end = stpcpy(key, kind);
    end = mempcpy(end, reader->namespace, strnlen(reader->namespace, 255));
    *end++ = '/';
    end = mempcpy(end, name, strnlen(name, 255));
    size_t known = objects->names.count;
    uint32_t id = array_reserve(objects->facts, objects->fact_capacity, known + 1)
                      ? intern(&objects->names, key, (size_t)(end - key))
                      : NO_NAME;
    if (id == known)
        objects->facts[id] = (struct name_facts){0};
    reader->out_of_memory |= id == NO_NAME;
    return id == NO_NAME ? 0 : id;
}

static struct name_facts *facts_of(struct object_reader *reader, const char *kind, const char *name)
{
    uint32_t id = keep_name(reader, kind, name);
    return reader->out_of_memory ? NULL : &reader->objects->facts[id];
}

/* The id of an object that is in no namespace. */
static uint32_t keep_global(struct object_reader *reader, const char *kind, const char *name)
{
    struct object_reader global = *reader;
    global.namespace = "";
    uint32_t id = *name ? keep_name(&global, kind, name) : NO_NAME;
    reader->out_of_memory |= global.out_of_memory;
    return id;
}

static bool read_node(struct object_reader *reader)
{
    const struct json *labels = json_at(reader->metadata, "labels");
    uint32_t id = keep_global(reader, "node ", json_text(reader->metadata, "name"));
    uint32_t product = keep_text(reader, gpu_product(labels));
    double memory_mb;
    usec heartbeat = 0;
    if (!parse_number(json_text(labels, "nvidia.com/gpu.memory"), &memory_mb) || memory_mb > 1e9 ||
        memory_mb < 0)
        memory_mb = 0;
    if (id != NO_NAME && !reader->out_of_memory)
        reader->objects->facts[id] =
            (struct name_facts){(float)(memory_mb / 1024), .product = product + 1};
    for (const struct json *item = json_first(reader->object, "status conditions"); item;
         item = item->next) {
        if (!import_time(reader->import, "lastHeartbeatTime", json_text(item, "lastHeartbeatTime"),
                         &heartbeat))
            return false;
        reader->objects->latest_time = usec_max(reader->objects->latest_time, heartbeat);
    }
    selectors_add_node(&reader->objects->selectors, reader->import, reader->object);
    return import_skip(reader->import, "are nodes, which tell the pods' GPU type and memory");
}

/* NaN if a request is for all devices of a node, or of a class that may be an accelerator. */
static double requested_devices(const struct json *requests)
{
    double gpus = 0;
    for (const struct json *item = requests; item; item = item->next) {
        const struct json *request = json_at(item, "exactly");
        if (!request && !(request = json_first(item, "firstAvailable")))
            request = item;
        const char *class_name = json_text(request, "deviceClassName");
        double count;
        if (!parse_number(json_text(request, "count"), &count) || count < 0 || count > MAX_GPUS)
            count = strcmp(json_text(request, "allocationMode"), "All") ? 1 : NAN;
        if (is_gpu_device_class(class_name))
            gpus += count;
        else if (!strstr(class_name, "compute-domain") && !strstr(class_name, "net") &&
                 !strstr(class_name, "rdma"))
            gpus = NAN;
    }
    return gpus;
}

static bool read_claim(struct object_reader *reader, const struct json *requests, bool is_template)
{
    double allocated = 0;
    for (const struct json *device =
             json_first(reader->object, "status allocation devices results");
         device; device = device->next)
        allocated += is_gpu_device_class(json_text(device, "driver"));
    struct name_facts *facts =
        facts_of(reader, is_template ? "template " : "claim ", json_text(reader->metadata, "name"));
    if (facts) {
        facts->is_listed = true;
        facts->gpus = (float)(allocated > 0 ? allocated : requested_devices(requests));
    }
    return import_skip(reader->import, "are resource claims, which tell the pods' GPUs");
}

static bool read_flavor(struct object_reader *reader, const struct json *labels)
{
    struct kubernetes_objects *objects = reader->objects;
    uint32_t id = keep_global(reader, "flavor ", json_text(reader->metadata, "name"));
    if (id != NO_NAME && !reader->out_of_memory)
        objects->facts[id] =
            (struct name_facts){.product = keep_text(reader, gpu_product(labels)) + 1,
                                .selector = selectors_add(&objects->selectors, labels->first) + 1};
    return import_skip(reader->import, "are flavors, which tell the Workloads' GPU type");
}

static bool read_local_queue(struct object_reader *reader, const char *cluster_queue)
{
    struct name_facts *facts = facts_of(reader, "queue ", json_text(reader->metadata, "name"));
    if (facts)
        facts->queue = keep_text(reader, cluster_queue) + 1;
    return import_skip(reader->import, "are LocalQueues, which tell the Workloads' ClusterQueue");
}

/* Two ids for each claim: that of the claim itself, then that of its template. */
static uint32_t keep_claims(struct object_reader *reader, const struct json *pod)
{
    uint32_t ids[2 * MAX_CLAIMS];
    size_t count = 0;
    for (const struct json *item = json_first(pod, "spec resourceClaims");
         item && count < COUNT_OF(ids); item = item->next) {
        const struct json *source = json_at(item, "source") ? json_at(item, "source") : item;
        const char *claim = json_text(source, "resourceClaimName");
        const char *template = json_text(source, "resourceClaimTemplateName");
        for (const struct json *made = json_first(pod, "status resourceClaimStatuses"); made;
             made = made->next)
            if (!strcmp(json_text(made, "name"), json_text(item, "name")))
                claim = json_text(made, "resourceClaimName");
        ids[count++] = *claim ? keep_name(reader, "claim ", claim) : NO_NAME;
        ids[count++] = *template ? keep_name(reader, "template ", template) : NO_NAME;
    }
    uint32_t id = count ? intern(&reader->objects->texts, ids, count * sizeof *ids) : NO_NAME;
    reader->out_of_memory |= count && id == NO_NAME;
    return id;
}

/* `required` and `preferred` are the labels of levels, or "". One above the node counts as the rack
 * until the nodes are known. */
static void set_topology(struct object_reader *reader, const char *required, const char *preferred,
                         struct pod_template *shared, struct pod *pod)
{
    shared->required_level = keep_text(reader, required);
    if (*required)
        pod->topology = strcmp(required, "kubernetes.io/hostname") ? REQUIRES_RACK : REQUIRES_NODE;
    else
        pod->topology = *preferred ? PREFERS_RACK : ANYWHERE;
}

/* `shared` has the fields that do not come from the pod's containers. */
static bool describe(struct object_reader *reader, const struct json *spec,
                     struct pod_template shared, struct pod *pod)
{
    struct pod_request request;
    if (!read_pod_request(reader->import, spec, &request))
        return false;
    shared.cpus = request.cpus;
    shared.memory_gb = request.memory_gb;
    shared.gpus = request.gpus;
    shared.memory_gpus = request.memory_gpus;
    shared.gpu_memory_gb = request.gpu_memory_gb;
    shared.least_gpus = request.least_gpus;
    shared.gpu_types = keep_text(reader, request.gpu_types);
    shared.selector =
        selectors_add(&reader->objects->selectors, json_first(spec, "spec nodeSelector"));
    shared.unknown = keep_text(reader, request.unknown);
    reader->objects->has_slices |= gpu_slice_profile(request.typed) != NULL;
    const struct json *annotations = json_at(spec, "metadata annotations");
    if (!pod->topology)
        set_topology(reader, json_text(annotations, "kueue.x-k8s.io/podset-required-topology"),
                     json_text(annotations, "kueue.x-k8s.io/podset-preferred-topology"), &shared,
                     pod);
    pod->claims = keep_claims(reader, spec);
    pod->template = intern(&reader->objects->templates, &shared, sizeof shared);
    pod->line = (uint32_t)reader->import->line;
    reader->out_of_memory |= pod->template == NO_NAME;
    return true;
}

struct sought_pod {
    const struct pod *pods;
    uint32_t key;
};

static bool has_key(const void *context, uint32_t position)
{
    const struct sought_pod *sought = context;
    return sought->pods[position].key == sought->key;
}

/* An object that is listed again, as in joined dumps, replaces its earlier state unless that one
 * had ended. `part` tells the pod sets of a Workload apart. */
static bool add_pod(struct object_reader *reader, struct pod pod, uint64_t part)
{
    struct kubernetes_objects *objects = reader->objects;
    const char *name = json_text(reader->metadata, "name");
    uint64_t parts[] = {hash_bytes(name, strlen(name)), pod.job, (uint64_t)pod.submit_time, part};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (objects->pod_count == MAX_OBJECTS)
        return import_fail(reader->import, "more than the limit of 10,000,000 pods");
    if (!hash_index_reserve(&objects->pod_index, objects->pod_count + 1) ||
        !array_reserve(objects->pods, objects->pod_capacity, objects->pod_count + 1))
        return fail_memory(reader->import->diag);
    pod.key = (uint32_t)(key >> 32);
    objects->latest_time = usec_max(usec_max(objects->latest_time, pod.submit_time),
                                    usec_max(pod.start_time, pod.end_time));
    struct sought_pod sought = {objects->pods, pod.key};
    struct hash_slot *slot = hash_index_find(&objects->pod_index, (uint32_t)key, has_key, &sought);
    if (!slot->item_plus_1) {
        objects->pods[objects->pod_count++] = pod;
        *slot = (struct hash_slot){(uint32_t)objects->pod_count, (uint32_t)key};
        return true;
    }
    if (objects->pods[slot->item_plus_1 - 1].end_time == TIME_NONE)
        objects->pods[slot->item_plus_1 - 1] = pod;
    return !pod.is_row || import_skip(reader->import, "repeat an earlier row");
}

static bool read_limit_and_priority(struct object_reader *reader, const char *limit,
                                    struct pod_template *shared)
{
    const struct json *spec = json_at(reader->object, "spec");
    *shared = (struct pod_template){
        .estimate = TIME_NONE, .local_queue = NO_NAME, .flavors = NO_NAME, .gpu_flavor = NO_NAME};
    if (!parse_number(json_text(spec, "priority"), &shared->priority))
        shared->priority = NAN;
    const char *class_name = json_text(spec, "priorityClassRef name");
    shared->user = shared->entity = keep_text(reader, reader->namespace);
    shared->class_name =
        keep_text(reader, *class_name ? class_name : json_text(spec, "priorityClassName"));
    return import_duration(reader->import, limit, json_text(spec, limit), &shared->estimate);
}

/* The name of the group whose pods start together, or "". */
static const char *gang_name(const struct json *metadata)
{
    static const char *const keys[] = {"kueue.x-k8s.io/pod-group-name",
                                       "jobset.sigs.k8s.io/jobset-name",
                                       "training.kubeflow.org/job-name",
                                       "ray.io/cluster",
                                       "scheduling.x-k8s.io/pod-group",
                                       "pod-group.scheduling.sigs.k8s.io",
                                       "volcano.sh/job-name",
                                       "scheduling.k8s.io/group-name",
                                       "pod-group-name"};
    static const char *const owners[] = {"PyTorchJob", "TFJob",     "MPIJob",
                                         "XGBoostJob", "PaddleJob", "JAXJob",
                                         "JobSet",     "RayJob",    "RayCluster"};
    const struct json *labels = json_at(metadata, "labels");
    const struct json *annotations = json_at(metadata, "annotations");
    const struct json *owner = json_first(metadata, "ownerReferences");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *name = json_text(labels, keys[i]);
        /* Volcano makes a group of this name for pods that have none, and does not gang them. */
        if ((*name || *(name = json_text(annotations, keys[i]))) && !starts_with(name, "podgroup-"))
            return name;
    }
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        if (!strcmp(json_text(owner, "kind"), owners[i]))
            return json_text(owner, "name");
    return "";
}

/* The cluster of the RayJob NAME is NAME-xxxxx or NAME-raycluster-xxxxx. */
static uint32_t keep_ray_job(struct object_reader *reader, const char *cluster)
{
    char name[256];
    snprintf(name, sizeof name, "%s", cluster);
    char *suffix = strstr(name, "-raycluster-") ? strstr(name, "-raycluster-") : strrchr(name, '-');
    if (suffix)
        *suffix = '\0';
    return keep_name(reader, "", name);
}

static void name_pod(struct object_reader *reader, struct pod *pod)
{
    const struct json *metadata = reader->metadata;
    const char *gang = gang_name(metadata), *ray = json_text(metadata, "labels ray.io/cluster");
    const char *owner = json_text(metadata, "annotations kueue.x-k8s.io/workload");
    if (!*gang)
        gang = json_text(reader->object, "spec schedulingGroup podGroupName");
    if (!*owner && !*gang &&
        !strcmp(json_text(json_first(metadata, "ownerReferences"), "kind"), "Job"))
        owner = json_text(json_first(metadata, "ownerReferences"), "name");
    pod->in_gang = *gang;
    pod->job = keep_name(reader, "", *gang ? gang : json_text(metadata, "name"));
    pod->owner = *owner ? keep_name(reader, "", owner)
                 : *ray ? keep_ray_job(reader, ray)
                        : pod->job;
    pod->node = keep_global(reader, "node ", json_text(reader->object, "spec nodeName"));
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

/* A container that was evicted, or lost with its node, may have no time of its end. */
static bool lost_all_containers(const struct json *pod)
{
    const struct json *first = json_first(pod, "status containerStatuses");
    for (const struct json *status = first; status; status = status->next)
        if (!json_at(status, "state terminated") ||
            *json_text(status, "state terminated finishedAt"))
            return false;
    return first;
}

static bool read_pod(struct object_reader *reader, struct pod pod)
{
    struct import *import = reader->import;
    const struct json *object = reader->object;
    const char *phase = json_text(object, "status phase");
    if (!strcmp(reader->namespace, "kai-resource-reservation") ||
        !strcmp(reader->namespace, "runai-reservation"))
        return import_skip(import, "only hold a GPU for the pods that share it");
    bool ended = !strcmp(phase, "Succeeded") || !strcmp(phase, "Failed");
    struct pod_template shared;
    if (!read_limit_and_priority(reader, "activeDeadlineSeconds", &shared) ||
        !import_time(import, "startTime", json_text(object, "status startTime"), &pod.start_time) ||
        (ended && (!read_end(import, object, "status initContainerStatuses", &pod.end_time) ||
                   !read_end(import, object, "status containerStatuses", &pod.end_time))))
        return false;
    if (ended && (pod.end_time == TIME_NONE || lost_all_containers(object)))
        return import_skip(import, "ended without a container that finished");
    shared.state = keep_text(reader, phase);
    if (!json_at(reader->metadata, "labels kueue.x-k8s.io/queue-name") &&
        !json_at(reader->metadata, "annotations kueue.x-k8s.io/workload"))
        shared.flavors = keep_text(reader, NO_FLAVORS);
    pod.is_pending = pod.start_time == TIME_NONE && !strcmp(phase, "Pending");
    name_pod(reader, &pod);
    return describe(reader, object, shared, &pod) && add_pod(reader, pod, 0);
}

/* The Workload's condition of that type if it holds, else NULL. */
static const struct json *condition(const struct json *workload, const char *type)
{
    for (const struct json *item = json_first(workload, "status conditions"); item;
         item = item->next)
        if (!strcmp(json_text(item, "type"), type) && !strcmp(json_text(item, "status"), "True"))
            return item;
    return NULL;
}

/* A Workload goes by the name of its one owner. That of a pod group has the group's name. */
static uint32_t name_workload(struct object_reader *reader)
{
    const struct json *owner = json_first(reader->metadata, "ownerReferences");
    const char *own = json_text(reader->metadata, "name");
    bool is_group = *json_text(reader->metadata, "annotations kueue.x-k8s.io/is-group-workload");
    const char *name = owner && !owner->next && !is_group ? json_text(owner, "name") : own;
    const char *const names[] = {own, name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct name_facts *facts = facts_of(reader, "", names[i]);
        if (facts)
            facts->has_workload = true;
    }
    return keep_name(reader, "", name);
}

/* How many pods of the set have ended and will not be replaced; "" for none. */
static const char *reclaimable_count(const struct json *workload, const struct json *set)
{
    for (const struct json *item = json_first(workload, "status reclaimablePods"); item;
         item = item->next)
        if (!strcmp(json_text(item, "name"), json_text(set, "name")))
            return json_text(item, "count");
    return "";
}

/* Partial admission may have given the pod set fewer pods than it asked for. A Workload of the live
 * queue holds no quota for its reclaimable pods. */
static bool read_pod_count(struct object_reader *reader, const struct json *set,
                           const struct json *assignment, uint32_t *pods)
{
    struct import *import = reader->import;
    bool is_live = import->options->live_queue && !condition(reader->object, "Finished");
    double asked = 1, reclaimable = 0;
    if (!import_number(import, "count", json_text(set, "count"), &asked) ||
        (is_live &&
         !import_number(import, "count", reclaimable_count(reader->object, set), &reclaimable)))
        return false;
    double count = asked;
    if (!import_number(import, "count", json_text(assignment, "count"), &count))
        return false;
    if (reclaimable > 0)
        count = fmin(count, fmax(0, asked - reclaimable));
    *pods = (uint32_t)fmin(count, MAX_GPUS);
    return count <= MAX_GPUS ||
           import_fail(reader->import, "count: past the limit of 10,000,000 pods");
}

/* The flavors as the queues table names them. */
static uint32_t keep_flavors(struct object_reader *reader, const struct json *assignment)
{
    char names[1024] = "";
    size_t used = 0;
    for (const struct json *item = json_first(assignment, "flavors"); item && used < sizeof names;
         item = item->next) {
        bool is_gpu = resource_kind(reader->import, item->key) == RESOURCE_GPU;
        const char *typed = is_gpu ? resource_gpu_type(item->key) : "";
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s%s%s", used ? "|" : "",
                                 item->text, *typed ? "/" : "", typed);
    }
    return used < sizeof names ? keep_text(reader, names) : NO_NAME;
}

static uint32_t keep_gpu_flavor(struct object_reader *reader, const struct json *assignment)
{
    for (const struct json *item = json_first(assignment, "flavors"); item; item = item->next)
        if (resource_kind(reader->import, item->key) == RESOURCE_GPU)
            return keep_global(reader, "flavor ", item->text);
    return NO_NAME;
}

static bool read_workload(struct object_reader *reader, struct pod pod)
{
    struct import *import = reader->import;
    const struct json *object = reader->object, *finished = condition(object, "Finished");
    const struct json *admitted = condition(object, "Admitted");
    const struct json *assignment = json_first(object, "status admission podSetAssignments");
    struct pod_template shared;
    if (!read_limit_and_priority(reader, "maximumExecutionTimeSeconds", &shared) ||
        !import_time(import, "Admitted", json_text(admitted, "lastTransitionTime"),
                     &pod.start_time) ||
        !import_time(import, "Finished", json_text(finished, "lastTransitionTime"), &pod.end_time))
        return false;
    const char *queue = json_text(object, "status admission clusterQueue");
    if (!*queue && *(queue = json_text(object, "spec queueName")))
        shared.local_queue = keep_name(reader, "queue ", queue);
    if (*queue)
        shared.entity = keep_text(reader, queue);
    shared.state = keep_text(reader, finished   ? json_text(finished, "reason")
                                     : admitted ? "Running"
                                                : "Pending");
    pod.is_pending =
        !finished && !admitted && strcmp(json_text(object, "spec active"), "false") != 0;
    pod.is_workload = pod.in_gang = true;
    pod.was_evicted =
        json_at(object, "status schedulingStats evictions") || condition(object, "Requeued");
    pod.job = pod.owner = name_workload(reader);
    uint64_t part = 0;
    for (const struct json *set = json_first(object, "spec podSets"); set; set = set->next) {
        set_topology(reader, json_text(set, "topologyRequest required"),
                     json_text(set, "topologyRequest preferred"), &shared, &pod);
        shared.flavors = finished ? NO_NAME : keep_flavors(reader, assignment);
        shared.gpu_flavor = keep_gpu_flavor(reader, assignment);
        if (!read_pod_count(reader, set, assignment, &pod.count) ||
            !describe(reader, json_at(set, "template"), shared, &pod) ||
            !add_pod(reader, pod, ++part))
            return false;
        pod.is_row = false;
        assignment = assignment ? assignment->next : NULL;
    }
    return true;
}

static bool read_by_shape(struct object_reader *reader)
{
    const struct json *object = reader->object, *requests;
    const char *created = json_text(reader->metadata, "creationTimestamp");
    struct pod pod = {.start_time = TIME_NONE,
                      .end_time = TIME_NONE,
                      .node = NO_NAME,
                      .count = 1,
                      .is_row = true};
    bool is_pod = json_at(object, "spec containers");
    if (*created && (is_pod || json_first(object, "spec podSets")))
        return import_time(reader->import, "creationTimestamp", created, &pod.submit_time) &&
               (is_pod ? read_pod(reader, pod) : read_workload(reader, pod));
    if ((requests = json_first(object, "spec devices requests")))
        return read_claim(reader, requests, false);
    if ((requests = json_first(object, "spec spec devices requests")))
        return read_claim(reader, requests, true);
    if (json_at(object, "status allocatable"))
        return read_node(reader);
    if (json_at(object, "spec nodeLabels"))
        return read_flavor(reader, json_at(object, "spec nodeLabels"));
    if (json_at(object, "spec clusterQueue"))
        return read_local_queue(reader, json_text(object, "spec clusterQueue"));
    return import_skip(reader->import, "are not pods");
}

static bool read_object(struct import *import, const char *section, const struct json *object,
                        void *objects)
{
    (void)section;
    const struct json *metadata = json_at(object, "metadata");
    struct object_reader reader = {import, objects, object, metadata,
                                   .namespace = json_text(metadata, "namespace")};
    if (reader.objects->names.count > 3 * (size_t)MAX_OBJECTS)
        return import_fail(import, "more than the limit of 30,000,000 names");
    return read_by_shape(&reader) && (!reader.out_of_memory || fail_memory(import->diag));
}

bool kubernetes_read(struct import *import, struct kubernetes_objects *objects)
{
    struct json_records records = {2, "items", read_object, objects};
    return import_json(import, records) &&
           (!import->options->with || import_json_file(import, import->options->with, records));
}

struct pod_template pod_template(const struct kubernetes_objects *objects, const struct pod *pod)
{
    struct pod_template template;
    memcpy(&template, interned_text(&objects->templates, pod->template), sizeof template);
    return template;
}

void kubernetes_free(struct kubernetes_objects *objects)
{
    free(objects->pods);
    free(objects->facts);
    hash_index_free(&objects->pod_index);
    intern_table_free(&objects->names);
    intern_table_free(&objects->texts);
    intern_table_free(&objects->templates);
    selectors_free(&objects->selectors);
}
