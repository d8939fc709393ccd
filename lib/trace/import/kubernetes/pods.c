/* Reads a Pod: its times, and the gang or Workload that it belongs to. */
#include "trace/import/kubernetes/object_reader.h"

#include "model/site_queues.h"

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
    return reader_keep_name(reader, "", name);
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
    pod->job = reader_keep_name(reader, "", *gang ? gang : json_text(metadata, "name"));
    pod->owner = *owner ? reader_keep_name(reader, "", owner)
                 : *ray ? keep_ray_job(reader, ray)
                        : pod->job;
    pod->node = reader_keep_global(reader, "node ", json_text(reader->object, "spec nodeName"));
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

bool read_pod_object(struct object_reader *reader, struct pod pod)
{
    struct import *import = reader->import;
    const struct json *object = reader->object;
    const char *phase = json_text(object, "status phase");
    if (!strcmp(reader->namespace, "kai-resource-reservation") ||
        !strcmp(reader->namespace, "runai-reservation"))
        return import_skip(import, "only hold a GPU for the pods that share it");
    bool ended = !strcmp(phase, "Succeeded") || !strcmp(phase, "Failed");
    struct pod_template shared;
    if (!pod_begin_template(reader, "activeDeadlineSeconds", &shared) ||
        !import_time(import, "startTime", json_text(object, "status startTime"), &pod.start_time) ||
        (ended && (!read_end(import, object, "status initContainerStatuses", &pod.end_time) ||
                   !read_end(import, object, "status containerStatuses", &pod.end_time))))
        return false;
    if (ended && (pod.end_time == TIME_NONE || lost_all_containers(object)))
        return import_skip(import, "ended without a container that finished");
    shared.state = reader_keep_text(reader, phase);
    if (!json_at(reader->metadata, "labels kueue.x-k8s.io/queue-name") &&
        !json_at(reader->metadata, "annotations kueue.x-k8s.io/workload"))
        shared.flavors = reader_keep_text(reader, NO_FLAVORS);
    pod.is_pending = pod.start_time == TIME_NONE && !strcmp(phase, "Pending");
    name_pod(reader, &pod);
    return pod_describe(reader, object, shared, &pod) && pod_add(reader, pod, 0);
}
