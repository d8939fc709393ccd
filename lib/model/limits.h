/* A limits table: the most that the jobs of a user, an entity, a class or a partition may hold at
 * once. Plain data, constant once loaded; resource/quota_tree.h counts usage against it. */
#ifndef MODEL_LIMITS_H
#define MODEL_LIMITS_H

#include "model/cluster.h"

/* The columns that choose a row's jobs. */
enum limit_scope { SCOPE_USER, SCOPE_ENTITY, SCOPE_CLASS, SCOPE_PARTITION, SCOPE_COUNT };
/* In place of a name: an empty cell, which counts all jobs together, and `*`, which gives each name
 * a limit of its own. */
#define SCOPE_ALL NO_NAME
#define SCOPE_EACH (NO_NAME - 1)

/* In millionths of a GPU, thousandths of a CPU, megabytes, running jobs and distinct nodes. */
enum limited {
    LIMITED_GPUS,
    LIMITED_CPUS,
    LIMITED_MEMORY,
    LIMITED_JOBS,
    LIMITED_NODES,
    LIMITED_COUNT
};

struct limit {
    uint32_t scope[SCOPE_COUNT]; /* in limits.names, SCOPE_ALL or SCOPE_EACH */
    bool typed;                  /* it counts only jobs on GPUs of `types` */
    type_set types;
    int64_t most[LIMITED_COUNT]; /* UNLIMITED for an empty cell */
    usec wall_time;              /* of one job; TIME_NEVER for an empty cell */
    /* In limits.names: the lists of those whose jobs are counted but never refused. */
    uint32_t exempt_classes, exempt_partitions;
    uint32_t line; /* in the table */
};

/* A zeroed table has no limit. */
struct limits {
    struct limit *rows;
    size_t count, capacity;
    struct intern_table names;
};

/* Free the result whether or not it succeeds. */
MUST_USE bool limits_read(struct limits *limits, struct table_source source,
                          const struct cluster *cluster, struct diag *diag);
void limits_free(struct limits *limits);

/* A number of GPUs in millionths; UNLIMITED for infinity. */
int64_t limit_of_gpus(double gpus);

#endif
