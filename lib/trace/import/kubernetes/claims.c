/* DRA claims and their templates: the GPUs of each, and which of them a pod names. */
#include "trace/import/kubernetes/object_reader.h"

enum { MAX_CLAIMS = 64 };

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

bool read_resource_claim(struct object_reader *reader, const struct json *requests,
                         bool is_template)
{
    double allocated = 0;
    for (const struct json *device =
             json_first(reader->object, "status allocation devices results");
         device; device = device->next)
        allocated += is_gpu_device_class(json_text(device, "driver"));
    struct name_facts *facts = reader_facts_of(reader, is_template ? "template " : "claim ",
                                               json_text(reader->metadata, "name"));
    if (facts) {
        facts->is_listed = true;
        facts->gpus = (float)(allocated > 0 ? allocated : requested_devices(requests));
    }
    return import_skip(reader->import, "are resource claims, which tell the pods' GPUs");
}

uint32_t keep_pod_claims(struct object_reader *reader, const struct json *pod)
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
        ids[count++] = *claim ? reader_keep_name(reader, "claim ", claim) : NO_NAME;
        ids[count++] = *template ? reader_keep_name(reader, "template ", template) : NO_NAME;
    }
    uint32_t id = count ? intern(&reader->objects->texts, ids, count * sizeof *ids) : NO_NAME;
    reader->out_of_memory |= count && id == NO_NAME;
    return id;
}
