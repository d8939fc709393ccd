/* Turns another tool's log, node list or profile into one of our tables. A format is one file that
 * defines a `struct format`, and one line in registry.def. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "table/reader.h"
#include "table/writer.h"

/* For how long after a dump's time a reservation or an outage is followed. */
#define DUMP_HORIZON (60 * DAY)

struct import;
struct sample;

/* One input format. It is recognised by `columns` or by `detect`; either may be NULL. */
struct format {
    const char *name;                            /* as --format takes it */
    const char *table;                           /* "jobs", "cluster", "throughputs", "entities" */
    const char *summary;                         /* for --list-formats */
    const char *const *columns;                  /* the columns that its header has */
    bool (*detect)(const struct sample *sample); /* whether the input starts as this format does */
    bool (*read)(struct import *import);         /* reads the whole input */
    bool takes_with;                             /* it reads options.with */
    bool gives_outages;                          /* it writes options.outages */
};

/* Every format, in the order in which they are tried, then NULL. */
extern const struct format *const import_formats[];
/* The format of that name; NULL, with an error of usage, if there is none. */
const struct format *import_format_named(const char *name, struct diag *diag);

/* The flags of trace-import(1). Zero or NULL means that a flag was not given. */
struct import_options {
    const struct format *format; /* instead of detecting it */
    const char *columns;         /* of sacct output without a header: "JobID,User,..." */
    const char *map;             /* of any CSV's columns to ours: "job_id=Id,duration=Hours*3600" */
    const char *with;            /* a second input, for the formats that are spread over several */
    const char *cluster;         /* the one cluster to keep, of an input that covers several */
    const char *gpu_type;        /* of GPUs whose type the input does not give */
    const char *gpus_per_node;   /* for an input that counts only nodes: "4" or "gpu=4,big=8" */
    const char *gpu_resources;   /* Kubernetes resources to count as GPUs, split by commas */
    const char *rack_label;      /* Kubernetes labels of a node's switches, from its rack up */
    const char *domain_label;    /* the Kubernetes label of a node's NVLink domain */
    const char *model;           /* of a profile */
    double gpu_memory_gb;        /* of one GPU, for requests of GPU memory */
    double procs_per_gpu;        /* the processors of an SWF log that count as one GPU */
    usec until;                  /* when the jobs that had not ended are taken to end */
    bool keep_cpu_jobs;          /* keep the jobs that used no GPU */
    bool ignore_eligible;        /* submit a held job when it was submitted, not when released */
    bool live_queue;             /* of Kubernetes: keep the jobs that run or wait, and mark them */
    char *const *more_files;     /* of a JSON format: read after the input; NULL-terminated */
    struct writer *outages;      /* receives an outages table; the caller closes it */
    struct writer *topology;     /* receives a node list's topology table; the caller closes it */
};

/* Checks the syntax of --gpus-per-node, with an error of usage. NULL passes. */
MUST_USE bool import_check_gpus_per_node(const char *text, struct diag *diag);

enum { MAX_REASONS = 48, MAX_REASON_BYTES = 256 };

/* The rows that have one thing to be said about them. */
struct reason {
    char text[MAX_REASON_BYTES]; /* completes "N rows that ..." */
    size_t rows;                 /* how many there are */
    size_t first_line;           /* where the first of them starts */
};

/* Rows counted by reason. Past MAX_REASONS, the last entry stands for all further reasons. */
struct tally {
    struct reason reasons[MAX_REASONS]; /* in order of first use */
    size_t count;                       /* of `reasons` */
    size_t rows;                        /* the sum over all reasons */
};

/* What became of each row of the input. */
struct import_account {
    const char *source;   /* the input's name */
    const char *format;   /* its format's name; NULL until one is chosen */
    size_t kept;          /* the rows that went into the output */
    bool all_skipped;     /* the input was read to its end, and failed for having no row left */
    size_t switches;      /* the rows that went to options.topology */
    usec until;           /* with options.live_queue, the time of that queue */
    struct tally skipped; /* the rows that were left out */
    struct tally noted;   /* remarks on rows that were kept */
};

/* Imports the source. Writes nothing until the whole input has been read without an error. */
MUST_USE bool import_trace(struct table_source source, const struct import_options *options,
                           struct writer *writer, struct import_account *account,
                           struct diag *diag);

#endif
