/* A site's scheduling rules, as read from its tables. The fields mean what Slurm's settings of the
 * same name mean; gpusched-site(5) lists them. A time without a limit is TIME_NEVER. */
#ifndef MODEL_SITE_RULES_H
#define MODEL_SITE_RULES_H

#include "base/usec.h"
#include "table/stream.h"

#include <stdbool.h>
#include <stddef.h>

/* Each set of flags below is in the order of its words in site_fields.c. */
enum priority_flag {
    PRIORITY_ACCRUE_ALWAYS = 1 << 0,
    PRIORITY_NO_FAIR_TREE = 1 << 1,
    PRIORITY_INCR_ONLY = 1 << 2,
    PRIORITY_MAX_TRES = 1 << 3,
    PRIORITY_MAX_TRES_GRES = 1 << 4,
    PRIORITY_NO_NORMAL_ALL = 1 << 5,
    PRIORITY_NO_NORMAL_ASSOC = 1 << 6,
    PRIORITY_NO_NORMAL_PART = 1 << 7,
    PRIORITY_NO_NORMAL_QOS = 1 << 8,
    PRIORITY_NO_NORMAL_TRES = 1 << 9,
    PRIORITY_SMALL_RELATIVE_TO_TIME = 1 << 10,
};

enum preempt_mode {
    PREEMPT_CANCEL = 1 << 0,
    PREEMPT_REQUEUE = 1 << 1,
    PREEMPT_WITHIN = 1 << 2,
    PREEMPT_OFF = 1 << 3,
    PREEMPT_PRIORITY = 1 << 4, /* only by a job of a higher priority */
};

/* Slurm looks this often for jobs that are past their time limit. */
#define TIME_LIMIT_PERIOD (30 * SECOND)

enum qos_flag {
    QOS_NO_RESERVE = 1 << 0,
    QOS_PARTITION_TIME_LIMIT = 1 << 1,
    QOS_OVER_PARTITION = 1 << 2
};
enum select_flag { SELECT_LLN = 1 << 0 };
enum topology_flag { TOPOLOGY_OPTIONAL = 1 << 0 };

enum scheduler_type { SCHEDULER_BACKFILL, SCHEDULER_BUILTIN };
enum priority_type { PRIORITY_BASIC, PRIORITY_MULTIFACTOR };
enum preempt_type { PREEMPT_NONE, PREEMPT_BY_QOS, PREEMPT_BY_PARTITION };
enum select_type { SELECT_CONS_TRES, SELECT_CONS_RES, SELECT_LINEAR };
enum topology_plugin { TOPOLOGY_FLAT, TOPOLOGY_NONE, TOPOLOGY_DEFAULT, TOPOLOGY_TREE };
enum partition_status { PARTITION_UP, PARTITION_DOWN, PARTITION_DRAIN, PARTITION_INACTIVE };

/* A list such as CPU=1,Mem=0.25G,GRES/gpu:a100=8. */
struct tres_weights {
    bool given;
    double cpu, node, gpu;
    double memory; /* per megabyte */
    struct type_weight {
        const char *type;
        double weight;
    } * by_type;
    size_t type_count;
};

struct site_settings {
    usec dump_time; /* when the live queue was saved; TIME_NEVER if there is none */
    int scheduler_type, priority_type, preempt_type, select_type, topology_plugin;
    unsigned priority_flags, preempt_mode, select_flags, topology_flags;

    usec sched_interval, batch_sched_delay;
    int64_t default_queue_depth, partition_job_depth, sched_max_job_start;
    bool defer, defer_batch, assoc_limit_stop;

    usec bf_interval, bf_resolution, bf_window, bf_window_linear, bf_min_age_reserve;
    int64_t bf_max_job_test, bf_max_job_start, bf_max_job_part, bf_max_job_user, bf_max_job_assoc;
    int64_t bf_max_job_user_part, bf_max_job_array_resv, bf_job_part_count_reserve;
    int64_t bf_node_space_size; /* 0 stands for bf_max_job_test */
    int64_t bf_min_prio_reserve;
    bool bf_busy_nodes, bf_one_resv_per_job;

    double weight_age, weight_assoc, weight_fair_share, weight_job_size, weight_partition;
    double weight_qos, dampening;
    struct tres_weights weight_tres;
    usec half_life, calc_period, max_age;
    bool favor_small;

    usec preempt_exempt_time, cred_expire, requeue_delay, over_time_limit, kill_wait;
    int64_t reorder_count, min_exempt_priority;
    bool youngest_first, strict_order, job_requeue;
};

struct site_partition {
    const char *name;
    const char *qos; /* whose limits hold in the partition; "" for none */
    int64_t tier;
    double priority;
    usec max_time, default_time, grace_time;
    usec over_time_limit;  /* TIME_NONE: the site's */
    unsigned preempt_mode; /* 0: the site's */
    int state;
    bool is_default, least_loaded, exclusive;
    struct tres_weights billing;
};

struct site_qos {
    const char *name;
    const char *preempts; /* names, split by `|` */
    double priority, usage_factor;
    usec grace_time;
    usec exempt_time;      /* TIME_NONE: the site's */
    unsigned preempt_mode; /* 0: the site's */
    unsigned flags;
    int64_t min_prio_reserve;
};

/* A row of the entities table: an account, or a user within one. */
struct site_association {
    const char *path;
    const char *user; /* "" for an account */
    const char *qos;  /* that all its jobs get; "" leaves them their own */
    double shares, priority;
    double usage;      /* billing seconds, decayed, before the first job */
    double live_usage; /* billing seconds, decayed, at dump_time */
    bool inherits;     /* Fairshare=parent */
};

/* The import gives this feature to nodes with shards. Slurm does not know it. */
#define SHARD_FEATURE "gres/shard"

/* What the cluster table says of a node beyond its resources. */
struct site_node {
    const char *name;
    const char *features; /* split by `|` */
    int64_t weight;
};

struct site_rules {
    struct site_settings settings;
    struct site_partition *partitions;
    struct site_qos *qos;
    struct site_association *associations;
    struct site_node *nodes;
    size_t partition_count, qos_count, association_count, node_count;
    struct table_source queues; /* Kueue's queues table; its path is NULL if the site has none */
};

/* How long a job of the partition may run past its time limit. */
static inline usec site_over_time_limit(const struct site_settings *settings,
                                        const struct site_partition *partition)
{
    return partition->over_time_limit == TIME_NONE ? settings->over_time_limit
                                                   : partition->over_time_limit;
}

/* Whether the site makes a job exclusive in each of these partitions, which are split by `|`. */
bool site_gives_whole_nodes(const struct site_rules *rules, const char *partitions);

#endif
