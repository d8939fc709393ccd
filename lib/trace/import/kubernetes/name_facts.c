/* What nodes, ResourceFlavors and LocalQueues tell about the pods and Workloads that name them. */
#include "trace/import/kubernetes/object_reader.h"

bool read_node_facts(struct object_reader *reader)
{
    const struct json *labels = json_at(reader->metadata, "labels");
    uint32_t id = reader_keep_global(reader, "node ", json_text(reader->metadata, "name"));
    uint32_t product = reader_keep_text(reader, gpu_product(labels));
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
    return selectors_add_node(&reader->objects->selectors, reader->import, reader->object) &&
           import_skip(reader->import, "are nodes, which tell the pods' GPU type and memory");
}

bool read_flavor_facts(struct object_reader *reader, const struct json *labels)
{
    struct kubernetes_objects *objects = reader->objects;
    uint32_t id = reader_keep_global(reader, "flavor ", json_text(reader->metadata, "name"));
    if (id != NO_NAME && !reader->out_of_memory)
        objects->facts[id] =
            (struct name_facts){.product = reader_keep_text(reader, gpu_product(labels)) + 1,
                                .selector = selectors_add(&objects->selectors, labels->first) + 1};
    return import_skip(reader->import, "are flavors, which tell the Workloads' GPU type");
}

bool read_local_queue_facts(struct object_reader *reader, const char *cluster_queue)
{
    struct name_facts *facts =
        reader_facts_of(reader, "queue ", json_text(reader->metadata, "name"));
    if (facts)
        facts->queue = reader_keep_text(reader, cluster_queue) + 1;
    return import_skip(reader->import, "are LocalQueues, which tell the Workloads' ClusterQueue");
}
