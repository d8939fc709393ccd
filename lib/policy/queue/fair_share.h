/* The state of the policy fair-share, which fair_share.c and fair_share_backfill.c share. */
#ifndef POLICY_QUEUE_FAIR_SHARE_H
#define POLICY_QUEUE_FAIR_SHARE_H

#include "policy/common/backfill_pass.h"
#include "policy/common/fair_factors.h"
#include "policy/common/pending_queue.h"
#include "policy/common/tenants.h"

/* How a waiting job's age counts: not yet, more each period, or in full. Within one phase all of a
 * tenant's jobs gain alike, so each phase is a tenant of the pending queue, with one offset. */
enum age_phase { NEW, AGEING, AGED, PHASES };

struct fair_job {
    struct pending_entry entry;   /* in fair_share.waiting */
    struct pending_entry by_size; /* in fair_share.by_size */
    struct backfill_job backfill;
    struct link in_phase; /* in fair_share.phases */
    uint32_t tenant;
    enum age_phase phase;
    double class_priority;
    usec eligible; /* when it arrived, since the origin */
};

/* The weight of each factor in a job's priority. */
struct factor_weights {
    double age, share, size, class, priority;
};

/* A range of values of the priority column. It always includes 0. */
struct priority_range {
    double lowest, highest;
};

struct fair_share {
    struct policy_setup setup;
    struct tenants tenants; /* users within entities */
    struct fair_factors factors;
    uint32_t *account_nodes; /* by entity: its node in `factors`, or 0 until it is added */
    uint32_t *user_nodes;    /* by tenant: its node in `factors` */
    size_t account_capacity, user_capacity;
    struct factor_weights weights;
    struct class_priorities classes;
    struct priority_range seen;  /* over the jobs so far */
    struct priority_range keyed; /* that the waiting jobs' keys are scaled to */
    double cpu_cost;             /* the GPUs that one CPU is billed as */
    bool favour_small, skip;     /* the options `favor` and `skip` */
    usec origin;                 /* the first arrival, from which periods count */
    usec period, max_age;        /* the options of these names */

    struct pending_queue waiting; /* by priority */
    struct pending_queue by_size; /* the waiting jobs by size; with backfill also by priority */
    struct link phases[PHASES];   /* the waiting jobs of each phase, the oldest first */

    size_t depth;      /* reservations for each partition; 0 without backfill */
    size_t scan_limit; /* the option `scan` */
    struct backfill_pass pass;
    struct scan *scans; /* by partition + 1 */
    uint64_t decision;  /* counts the backfill passes */
};

/* Takes a job that is staged out of the queues, and bills its tenant. */
void fair_share_started(struct fair_share *self, struct job *job);

/* Reads the options `skip`, `backfill`, `depth` and `scan`, and prepares the backfill pass. */
MUST_USE bool fair_share_read_backfill(struct fair_share *self, const struct policy_setup *setup);
/* Starts the jobs that fit or delay no reservation. The priorities must be up to date. */
void fair_share_backfill(struct fair_share *self);

#endif
