/* What the readers of each kind of object share. Only kubernetes_read calls them. */
#ifndef KUBERNETES_OBJECT_READER_H
#define KUBERNETES_OBJECT_READER_H

#include "trace/import/kubernetes/objects.h"

/* One object while it is read. */
struct object_reader {
    struct import *import;
    struct kubernetes_objects *objects;
    const struct json *object, *metadata;
    const char *namespace;
    bool out_of_memory;
};

/* The id of a text in objects->texts; NO_NAME for NULL or "". */
uint32_t reader_keep_text(struct object_reader *reader, const char *text);
/* The id of KIND NAMESPACE/NAME, where `kind` is "" for jobs. 0 when out of memory. */
uint32_t reader_keep_name(struct object_reader *reader, const char *kind, const char *name);
/* The facts of that name. NULL when out of memory. */
struct name_facts *reader_facts_of(struct object_reader *reader, const char *kind,
                                   const char *name);
/* The id of an object that is in no namespace. */
uint32_t reader_keep_global(struct object_reader *reader, const char *kind, const char *name);

/* Each of these reads the object as one kind, and counts its row. */
MUST_USE bool read_node_facts(struct object_reader *reader);
MUST_USE bool read_flavor_facts(struct object_reader *reader, const struct json *labels);
MUST_USE bool read_local_queue_facts(struct object_reader *reader, const char *cluster_queue);
MUST_USE bool read_resource_claim(struct object_reader *reader, const struct json *requests,
                                  bool is_template);
/* These two start from a pod that has its submit time. Its row is counted with its gang. */
MUST_USE bool read_pod_object(struct object_reader *reader, struct pod pod);
MUST_USE bool read_workload_object(struct object_reader *reader, struct pod pod);

/* Keeps two ids for each claim of the pod: that of the claim itself, then that of its template. */
uint32_t keep_pod_claims(struct object_reader *reader, const struct json *pod);

/* Starts a template with the object's namespace, priority and time limit, whose key is `limit`. */
MUST_USE bool pod_begin_template(struct object_reader *reader, const char *limit,
                                 struct pod_template *shared);
/* `required` and `preferred` are the labels of levels, or "". One above the node counts as the rack
 * until the nodes are known. */
void pod_set_topology(struct object_reader *reader, const char *required, const char *preferred,
                      struct pod_template *shared, struct pod *pod);
/* Gives the pod its template. `shared` has the fields that do not come from its containers. */
MUST_USE bool pod_describe(struct object_reader *reader, const struct json *spec,
                           struct pod_template shared, struct pod *pod);
/* An object that is listed again, as in joined dumps, replaces its earlier state unless that one
 * had ended. `part` tells the pod sets of a Workload apart. */
MUST_USE bool pod_add(struct object_reader *reader, struct pod pod, uint64_t part);

#endif
