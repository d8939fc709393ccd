/* Reads a Workload of Kueue: its conditions, its admission and its pod sets. */
#include "trace/import/kubernetes/object_reader.h"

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
        struct name_facts *facts = reader_facts_of(reader, "", names[i]);
        if (facts)
            facts->has_workload = true;
    }
    return reader_keep_name(reader, "", name);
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
    return used < sizeof names ? reader_keep_text(reader, names) : NO_NAME;
}

static uint32_t keep_gpu_flavor(struct object_reader *reader, const struct json *assignment)
{
    for (const struct json *item = json_first(assignment, "flavors"); item; item = item->next)
        if (resource_kind(reader->import, item->key) == RESOURCE_GPU)
            return reader_keep_global(reader, "flavor ", item->text);
    return NO_NAME;
}

bool read_workload_object(struct object_reader *reader, struct pod pod)
{
    struct import *import = reader->import;
    const struct json *object = reader->object, *finished = condition(object, "Finished");
    const struct json *admitted = condition(object, "Admitted");
    const struct json *assignment = json_first(object, "status admission podSetAssignments");
    struct pod_template shared;
    if (!pod_begin_template(reader, "maximumExecutionTimeSeconds", &shared) ||
        !import_time(import, "Admitted", json_text(admitted, "lastTransitionTime"),
                     &pod.start_time) ||
        !import_time(import, "Finished", json_text(finished, "lastTransitionTime"), &pod.end_time))
        return false;
    const char *queue = json_text(object, "status admission clusterQueue");
    if (!*queue && *(queue = json_text(object, "spec queueName")))
        shared.local_queue = reader_keep_name(reader, "queue ", queue);
    if (*queue)
        shared.entity = reader_keep_text(reader, queue);
    shared.state = reader_keep_text(reader, finished   ? json_text(finished, "reason")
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
        pod_set_topology(reader, json_text(set, "topologyRequest required"),
                         json_text(set, "topologyRequest preferred"), &shared, &pod);
        shared.flavors = finished ? NO_NAME : keep_flavors(reader, assignment);
        shared.gpu_flavor = keep_gpu_flavor(reader, assignment);
        if (!read_pod_count(reader, set, assignment, &pod.count) ||
            !pod_describe(reader, json_at(set, "template"), shared, &pod) ||
            !pod_add(reader, pod, ++part))
            return false;
        pod.is_row = false;
        assignment = assignment ? assignment->next : NULL;
    }
    return true;
}
