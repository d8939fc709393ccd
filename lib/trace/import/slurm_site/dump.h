/* What the readers of a dump's files share. Private to this folder. */
#ifndef IMPORT_SLURM_SITE_DUMP_H
#define IMPORT_SLURM_SITE_DUMP_H

#include "base/arena_text.h"
#include "model/site_fields.h"
#include "trace/import/slurm.h"

enum { MAX_RECORD_FIELDS = 256, MAX_DUMP_NOTES = 16 };

/* Named values: a block of KEY=VALUE words, or a row of a table. */
struct dump_record {
    const char *keys[MAX_RECORD_FIELDS], *values[MAX_RECORD_FIELDS];
    size_t count;
};

/* The state of an attempt whose end is only a guess, since the log never heard of it. */
#define RUNAWAY "RUNAWAY"

/* A stay in the queue, and the run that followed it. */
struct dump_attempt {
    usec submit, eligible;
    usec start, end; /* TIME_NONE where it has not come */
    const char *state, *nodes;
    const char *gpu_type; /* the commonest of its GPUs, or NULL */
    usec time_limit;
    struct dump_attempt *previous;
    usec suspended; /* for how much of the run */
    bool resized;   /* it is made of several records, one for each size */
};

/* What a submit line or the live queue says of a job, beyond the accounting log. A text that is
 * not known is NULL, and a number 0. */
struct submit_options {
    const char *partitions, *dependency, *gpu_type, *node_list, *excluded_nodes;
    double cpus_per_gpu, memory_per_gpu, nice, array_limit;
    bool counts_job_gpus; /* --gpus or --gpus-per-task, which may be split freely */
    bool counts_nodes;    /* --nodes, or a single task */
    bool shares_with_few; /* --exclusive=user, mcs or topo */
    bool memory_per_cpu, exclusive, requeue, no_requeue;
};

/* The totals of a list of trackable resources. What it does not list is NaN. */
struct dump_request {
    double gpus, cpus, memory_gb, nodes, shards;
    const char *gpu_type; /* the commonest, or NULL */
    bool has_others;      /* a license, or a GRES that is no GPU and no share of one */
};

struct dump_job {
    const char *id, *user, *account, *qos, *partition, *reservation, *constraint;
    struct dump_attempt *last;
    struct dump_request requested, allocated;
    struct submit_options options;
    usec time_limit;
    double priority;
    uint32_t next_task; /* of the same array or heterogeneous job, or NO_NAME */
    /* In a row for some of a job's attempts: the id of the row for those before, or NULL. */
    const char *continues;
    bool held;     /* in the live queue, until something happens that the table cannot give */
    bool in_queue; /* scontrol lists it */
    bool has_open_dependency; /* in the live queue */
    /* dump_reconcile sets these. */
    const struct site_partition *rules; /* of its partition, or NULL if the site lacks that */
    const char *wall_qos; /* the QOS whose MaxWall binds it; "" for its association's */
    usec wall_time;       /* the site's limits stop it after this long, or TIME_NEVER */
};

struct node_size {
    double cpus, memory_gb; /* the memory is NaN where it is not counted */
};

/* The nodes of some partitions. */
struct node_range {
    double most_cpus, most_gpus;             /* 0 if there are none */
    struct node_size least, least_with_gpus; /* each amount by itself; NaN if there are none */
    bool types_differ;                       /* they have several GPU types */
    bool has_shards;                         /* some node offers shards or MPS shares */
};

struct dump;
typedef bool record_reader(struct dump *dump, const struct dump_record *record);

struct dump {
    const char *folder;
    struct diag *diag;
    struct site site;
    struct import import;       /* of the file that is being read */
    const char *first_key;      /* of its blocks */
    record_reader *read_record; /* receives its blocks or rows */
    struct arena arena;
    struct intern_table texts;      /* one copy of each text that is kept */
    struct intern_table unmodelled; /* the settings that have been reported */
    struct dump_note {
        const char *text;
        size_t jobs;
    } notes[MAX_DUMP_NOTES];

    const char *cluster; /* its name, or NULL */
    const char *version; /* of its Slurm, or NULL */
    usec time;           /* of the live queue, or TIME_NONE */
    bool enforces_limits, counts_memory;

    struct intern_table node_names;
    struct dump_node {
        size_t first_row, row_count; /* in the cluster table */
        struct node_size size;
        double gpus, shards_per_gpu;
        bool out_of_service; /* at the dump's time */
    } * nodes;
    size_t node_capacity;
    const char *shard_types; /* the GPU types that have shards; "" if all or none have */
    bool has_shard_feature;  /* some type has shards on only some of its nodes, which are marked */
    struct intern_table partition_lists; /* those for which `node_ranges` has been worked out */
    struct node_range *node_ranges;
    size_t range_capacity;

    struct intern_table account_names;
    struct dump_account {
        uint32_t parent; /* NO_NAME below the root */
        const char *path;
    } * accounts;
    size_t account_capacity;
    const char *ancestors[64]; /* by depth, while sshare is read */
    bool knows_parents;
    size_t unenforced_limits;
    struct intern_table association_ids; /* as sacctmgr numbers them */
    size_t *association_rows, association_capacity;
    struct intern_table entity_rows; /* paths, in the order of the entities table */

    struct dump_job *jobs;
    size_t job_count, job_capacity;
    struct intern_table job_keys; /* ids, raw ids, and the ids of whole arrays */
    struct dump_key {
        uint32_t job;        /* the latest with this id or raw id, or NO_NAME */
        uint32_t first_task; /* of the array or heterogeneous job, or NO_NAME */
        usec first_eligible; /* of any of its tasks, or TIME_NONE */
    } * keys;
    size_t key_capacity;
    usec first_submit, last_event;
    usec first_end; /* the log lacks the jobs that ended before this; TIME_NEVER if none ended */
    usec first_arrival;     /* the least submit_time in the jobs table, once that is written */
    size_t current_windows; /* the rows of the reservations table that come from scontrol */
};

/* job_needs.c */
/* The partitions in which the job may run. */
const char *dump_partitions_of(struct dump *dump, const struct dump_job *job);
/* Whether the job's allocation shows that it had whole nodes, as by --exclusive. */
bool dump_took_whole_nodes(const struct dump *dump, const struct dump_job *job);
struct dump_request dump_job_needs(struct dump *dump, const struct dump_job *job);
/* The GPU type of its last run, or "". It notes a job whose request for a type may be lost. */
const char *dump_type_run_on(struct dump *dump, const struct dump_job *job, bool type_is_known);

/* shards.c */
/* Sets shard_types and has_shard_feature, once the nodes are read. */
void dump_mark_shard_nodes(struct dump *dump);
/* Those of the job's node, or else of the first node that has any; 1 if none has. */
double dump_shards_per_gpu(const struct dump *dump, const struct dump_job *job);
/* The GPU types to which its shards confine the job; "" for any. */
const char *dump_shard_types(struct dump *dump, const struct dump_job *job);
/* The job's constraint, with the feature that its shards need. */
const char *dump_constraint(struct dump *dump, const struct dump_job *job);

/* dump_files.c */
bool dump_has(struct dump *dump, const char *name);
/* Calls `read` with dump->import open on the file NAME or NAME.gz, unless it is missing or empty.
 */
MUST_USE bool dump_read(struct dump *dump, const char *name, bool (*read)(struct dump *dump));
/* Reads scontrol's blocks of KEY=VALUE words, which begin with `first_key`. */
MUST_USE bool dump_read_blocks(struct dump *dump, const char *name, const char *first_key,
                               record_reader *read);
/* Reads the lines of slurm.conf or gres.conf, as slurm_conf_read gives them. */
MUST_USE bool dump_read_conf(struct dump *dump, const char *name, record_reader *read);
/* Reads the rows of sacctmgr -P or sshare -P, but for those of other clusters. */
MUST_USE bool dump_read_rows(struct dump *dump, const char *name, record_reader *read);
/* The value of the first of the keys, which are split by `|`; "" if it is missing or not set. */
const char *record_value(const struct dump_record *record, const char *keys);
/* A copy that lasts as long as the dump; "" when out of memory, which fails the import later. */
const char *dump_keep(struct dump *dump, const char *text, size_t length);
#define dump_format(dump, ...) arena_format(&(dump)->arena, __VA_ARGS__)
/* The names of a host list with `separator` between them; NULL after an error. With `known_only`,
 * nodes that the cluster lacks are left out. */
const char *dump_hosts(struct dump *dump, const char *list, char separator, bool known_only);
/* A list with `|` in place of its commas. */
const char *dump_list(struct dump *dump, const char *list);
/* A list split by `|`, with the item at its end. A list that has the item is returned itself. */
const char *dump_list_with(struct dump *dump, const char *list, const char *item);
/* Warns, once for each `what`, that a setting is not modelled. */
void dump_unmodelled(struct dump *dump, const char *what, const char *owner, const char *value);
/* Counts a job under a constant text that completes "N jobs ...". */
void dump_note(struct dump *dump, const char *text);
/* Stores every value of the record that is one of the fields. */
MUST_USE bool dump_store_fields(struct dump *dump, enum site_file file, size_t row,
                                const struct site_field *fields, const struct dump_record *record);

/* The readers, in the order in which they must run. */
MUST_USE bool dump_read_settings(struct dump *dump);
MUST_USE bool dump_read_nodes(struct dump *dump);
MUST_USE bool dump_read_topology(struct dump *dump);
MUST_USE bool dump_read_accounts(struct dump *dump);
MUST_USE bool dump_read_jobs(struct dump *dump);
MUST_USE bool dump_read_calendar(struct dump *dump);

/* nodes.c: the range of the nodes in a list of partitions. */
struct node_range dump_node_range(struct dump *dump, const char *partitions);
/* nodes.c: the first node of the job's last run; NULL if it has not run, or the node is gone. */
const struct dump_node *dump_first_node(const struct dump *dump, const struct dump_job *job);
/* nodes.c: the GPU type of that node; NULL unless it has exactly one, and that has a name. */
const char *dump_type_of_first_node(const struct dump *dump, const struct dump_job *job);
/* accounts.c: the path of an account in the entity tree; "" for the root. */
const char *account_path(struct dump *dump, const char *account);
/* accounts.c: a row of the limits table counts one partition, but a QOS may span several. Call it
 * after dump_reconcile. */
void dump_warn_of_shared_qos(struct dump *dump);
/* submit_options.c: reads with whom a job shares no node: NODE for all, USER, MCS or TOPO. Any
 * other word changes nothing. */
void read_exclusivity(const char *word, struct submit_options *options);
/* Reads the options of one component of a submit line. */
void read_submit_line(struct dump *dump, const char *line, int component,
                      struct submit_options *options);
/* The type in a request such as gres/gpu:a100:2, or NULL. */
const char *requested_gpu_type(struct dump *dump, const char *request);

/* history.c: corrects the tables for what the log shows. Call it after site_read_rules. */
void dump_reconcile(struct dump *dump);
/* Sets each user's usage before the first job. Call it after dump_write_jobs. */
void dump_derive_usage(struct dump *dump);
/* job_rows.c */
void dump_write_jobs(struct dump *dump, struct writer *writer);

static inline const struct dump_attempt *first_attempt(const struct dump_job *job)
{
    const struct dump_attempt *attempt = job->last;
    while (attempt->previous)
        attempt = attempt->previous;
    return attempt;
}

#endif
