#include "trace/import/kubernetes/objects.h"

#include "trace/import/kubernetes/object_reader.h"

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
               (is_pod ? read_pod_object(reader, pod) : read_workload_object(reader, pod));
    if ((requests = json_first(object, "spec devices requests")))
        return read_resource_claim(reader, requests, false);
    if ((requests = json_first(object, "spec spec devices requests")))
        return read_resource_claim(reader, requests, true);
    if (json_at(object, "status allocatable"))
        return read_node_facts(reader);
    if (json_at(object, "spec nodeLabels"))
        return read_flavor_facts(reader, json_at(object, "spec nodeLabels"));
    if (json_at(object, "spec clusterQueue"))
        return read_local_queue_facts(reader, json_text(object, "spec clusterQueue"));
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
    reader.objects->has_queues |= !strcmp(json_text(object, "kind"), "ClusterQueue");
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
