/* Fits a site to a log. Evidence in the log proposes each rule, and a simulation under the policy
 * `slurm` decides among the few settings that the evidence leaves open. */
#ifndef CALIBRATE_FIT_H
#define CALIBRATE_FIT_H

#include "calibrate/evidence.h"
#include "model/cluster.h"
#include "report/accuracy.h"

/* What is known before the fit. Several fits may share it. */
struct fit_inputs {
    const struct jobs *jobs;
    const struct cluster *cluster; /* that of `site` */
    const char *site;              /* the folder of the site that the findings are added to */
    void (*tick)(void *context);   /* called after each simulation, on the fit's thread */
    void *context;
};

/* The findings, in the order in which they are reported. */
enum finding {
    FINDING_OPENING,
    FINDING_SCHEDULER,
    FINDING_JOB_LIMIT,
    FINDING_GPU_LIMIT,
    FINDING_CHAINS,
    FINDING_CAPACITY,
    FINDING_SHORT_NODES,
    FINDING_PRIORITY,
    FINDING_COUNT,
};

enum backfilling {
    BACKFILL_ALL,   /* every waiting job books its start, as Slurm does by default */
    BACKFILL_FIRST, /* only the first does (EASY) */
    BACKFILL_NONE,
};

/* One choice of rules. Zero adds nothing to the site. */
struct rule_choice {
    bool late_opening; /* nothing starts before the log's first start */
    enum backfilling backfilling;
    bool exact_estimates; /* jobs without a time limit are planned by their run time */
    bool limits[HELD_UNITS];
    bool chains;
    enum capacity_reading capacity;
    int spare_nodes;                  /* added to each capacity that is read from the log */
    int short_nodes;                  /* kept for short jobs */
    usec short_limit;                 /* the longest time limit of a short job */
    double share_weight, size_weight; /* priority weights, beside AGE_WEIGHT */
};

#define AGE_WEIGHT 1000

struct fit {
    struct fit_inputs inputs;
    uint32_t *gpu_nodes; /* the cluster's nodes that have GPUs */
    size_t gpu_node_count;
    struct job_history history;
    bool open[FINDING_COUNT]; /* the site leaves this to be found */
    struct user_limit limits[HELD_UNITS];
    struct job_chains chains;
    struct queue_states states;
    struct idle_evidence idling;
    struct idle_evidence known_idling; /* in a simulation, before any capacity is taken away */
    struct short_job_signs short_jobs;
    struct order_signs order;
    struct rule_choice rules; /* the best so far */
    double loss, job_loss;    /* of `rules` */
    usec until;               /* the fit sees the jobs submitted before this */
    char *folder;             /* where each choice is written to be simulated */
    struct arena arena;
    struct diag diag; /* holds the reason for a failure, and drops warnings */
};

/* A fit needs this many GPU jobs with a recorded start and a duration. */
enum { FEWEST_FITTED_JOBS = 20 };

/* Fits the rules to the jobs submitted before `until`. Free the fit whether or not this succeeds.
 */
MUST_USE bool fit_run(struct fit *fit, struct fit_inputs inputs, usec until);
void fit_free(struct fit *fit);

/* Simulates the jobs submitted before period.until, and scores those submitted in the period. */
MUST_USE bool fit_score(struct fit *fit, const struct rule_choice *rules, struct period period,
                        struct accuracy *accuracy);
/* The period that a fit is scored on. */
struct period fit_period(const struct fit *fit);

/* Writes the site with these rules, and the jobs submitted before `until`, into a folder that
 * exists. It is in site_writer.c. */
MUST_USE bool fit_write_site(struct fit *fit, const struct rule_choice *rules, usec until,
                             const char *folder);
/* Whether it writes that job. A table with links of its own is kept whole, so that none of them
 * dangles. */
static inline bool fit_writes_job(const struct jobs *jobs, size_t index, usec until)
{
    return jobs->specs[index].submit_time < until || jobs->after;
}
/* How many GPU nodes, from the last, are out of service in a quarter of a day. */
size_t fit_nodes_out(const struct fit *fit, const struct rule_choice *rules, size_t quarter);

#endif
