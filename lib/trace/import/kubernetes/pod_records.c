/* Fills in and stores a struct pod, which stands for a pod or for a pod set of a Workload. */
#include "trace/import/kubernetes/object_reader.h"

#include "base/hash_index.h"

bool pod_begin_template(struct object_reader *reader, const char *limit,
                        struct pod_template *shared)
{
    const struct json *spec = json_at(reader->object, "spec");
    *shared = (struct pod_template){
        .estimate = TIME_NONE, .local_queue = NO_NAME, .flavors = NO_NAME, .gpu_flavor = NO_NAME};
    const char *priority = json_text(spec, "priority");
    if (!*priority)
        shared->priority = NAN;
    else if (!parse_number(priority, &shared->priority))
        return import_fail(reader->import, "priority: expected a number, got \"%s\"",
                           escaped(priority).text);
    const char *class_name = json_text(spec, "priorityClassRef name");
    shared->user = shared->entity = reader_keep_text(reader, reader->namespace);
    shared->class_name =
        reader_keep_text(reader, *class_name ? class_name : json_text(spec, "priorityClassName"));
    return import_duration(reader->import, limit, json_text(spec, limit), &shared->estimate);
}

void pod_set_topology(struct object_reader *reader, const char *required, const char *preferred,
                      struct pod_template *shared, struct pod *pod)
{
    shared->required_level = reader_keep_text(reader, required);
    if (*required)
        pod->topology = strcmp(required, "kubernetes.io/hostname") ? REQUIRES_RACK : REQUIRES_NODE;
    else
        pod->topology = *preferred ? PREFERS_RACK : ANYWHERE;
}

bool pod_describe(struct object_reader *reader, const struct json *spec, struct pod_template shared,
                  struct pod *pod)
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
    shared.gpu_types = reader_keep_text(reader, request.gpu_types);
    shared.selector =
        selectors_add(&reader->objects->selectors, json_first(spec, "spec nodeSelector"));
    shared.vendor = request.vendor;
    shared.unknown = reader_keep_text(reader, request.unknown);
    reader->objects->has_slices |= gpu_slice_profile(request.typed) != NULL;
    const struct json *annotations = json_at(spec, "metadata annotations");
    if (!pod->topology)
        pod_set_topology(reader, json_text(annotations, "kueue.x-k8s.io/podset-required-topology"),
                         json_text(annotations, "kueue.x-k8s.io/podset-preferred-topology"),
                         &shared, pod);
    pod->claims = keep_pod_claims(reader, spec);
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

bool pod_add(struct object_reader *reader, struct pod pod, uint64_t part)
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
