/* The pods, Kueue Workloads, DRA claims and nodes of a kubectl listing, in compact form. They refer
 * to each other and come in any order, so jobs are made of them only once all have been read. */
#ifndef KUBERNETES_OBJECTS_H
#define KUBERNETES_OBJECTS_H

#include "trace/import/kubernetes/node_selectors.h"
#include "trace/import/kubernetes/resources.h"

enum { MAX_OBJECTS = 10000000 };

/* What the pods of one template have in common. Texts are ids in `texts`, or NO_NAME. */
struct pod_template {
    double cpus, memory_gb, gpus, memory_gpus, gpu_memory_gb, least_gpus; /* see pod_request */
    double priority;                                                      /* NaN if it has none */
    usec estimate;                     /* its time limit, or TIME_NONE */
    uint32_t user, entity, class_name; /* the jobs table's columns */
    uint32_t local_queue;              /* in `names`: that of a Workload that is not admitted */
    uint32_t gpu_types;                /* the types that it may use */
    uint32_t selector;                 /* its node selector, in `selectors` */
    uint32_t vendor;                   /* an enum gpu_vendor */
    uint32_t required_level;           /* the label of the topology that it requires */
    uint32_t unknown;                  /* an unknown resource that it asks for */
    uint32_t flavors;                  /* those that its Workload was admitted in, as a|b */
    uint32_t gpu_flavor;               /* in `names`: of those, the flavor of its GPUs */
    uint32_t state;                    /* its phase, or why its Workload finished */
};

/* How close together the pods of a set have to be, by Kueue's topology request. */
enum pod_topology { ANYWHERE, PREFERS_RACK, REQUIRES_RACK, REQUIRES_NODE };

/* A pod, or one pod set of a Workload. Names are ids in `names`, or NO_NAME. */
struct pod {
    usec submit_time;  /* when it was created */
    usec start_time;   /* TIME_NONE if it never started */
    usec end_time;     /* TIME_NONE if it had not ended */
    double gpus;       /* of each pod, set once claims and memory sizes are known */
    uint32_t job;      /* NAMESPACE/NAME of its gang, or its own */
    uint32_t owner;    /* NAMESPACE/NAME by which a Workload may stand for it */
    uint32_t claims;   /* in `texts`: an array of its DRA claims' and templates' names */
    uint32_t node;     /* where it ran */
    uint32_t template; /* in `templates` */
    uint32_t count;    /* of pods: 1, or the pod set's */
    uint32_t line;     /* in the input */
    uint32_t key;      /* half of the hash that identifies it; pod_index has the other */
    bool is_workload;  /* it is a pod set */
    bool is_row;       /* it is a pod, or the first pod set of its Workload */
    bool in_gang;      /* `job` names a gang */
    uint8_t topology;  /* an enum pod_topology */
    bool is_pending;   /* it waits to start */
    bool was_evicted;  /* its Workload had earlier runs */
};

/* What is known of a name. */
struct name_facts {
    float gpus;        /* of a claim or claim template; of a node, its GPU memory in GB */
    uint32_t product;  /* of a node or flavor, its GPU model in `texts`, plus 1 */
    uint32_t selector; /* of a flavor, its node labels in `selectors`, plus 1 */
    uint32_t queue;    /* of a LocalQueue, its ClusterQueue in `texts`, plus 1 */
    bool is_listed;    /* the input has the claim or template */
    bool has_workload; /* a Workload stands for the pods of this name */
};

/* All that has been read. Start with all zeros. */
struct kubernetes_objects {
    struct pod *pods;                /* in input order */
    size_t pod_count;                /* of `pods` */
    size_t pod_capacity;             /* of `pods` */
    struct intern_table names;       /* of jobs, claims, LocalQueues, flavors and nodes */
    struct name_facts *facts;        /* by name */
    size_t fact_capacity;            /* of `facts` */
    struct intern_table texts;       /* the other texts */
    struct intern_table templates;   /* each a struct pod_template */
    struct hash_index pod_index;     /* finds a pod that is listed again */
    struct node_selectors selectors; /* of the pods, with the nodes that they choose from */
    usec latest_time;                /* of any object, a node's heartbeat included */
    bool has_queues;                 /* some object is a ClusterQueue */
    bool has_slices;                 /* some pod asks for a MIG slice */
};

/* 1 if the listing starts with nodes or their devices, 0 if with pods, Workloads or claims, and -1
 * if it is no such listing. */
int first_kind_is_node(const struct sample *sample);
/* Adds the objects of the input, and of --with. */
MUST_USE bool kubernetes_read(struct import *import, struct kubernetes_objects *objects);
/* The pod's template. */
struct pod_template pod_template(const struct kubernetes_objects *objects, const struct pod *pod);
/* Frees the objects. */
void kubernetes_free(struct kubernetes_objects *objects);

#endif
