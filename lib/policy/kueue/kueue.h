/* The state of the policy kueue, shared by its events (kueue.c) and its cycle (cycle.c). */
#ifndef KUEUE_KUEUE_H
#define KUEUE_KUEUE_H

#include "policy/kueue/admission.h"
#include "policy/kueue/racks.h"

/* The waiting jobs of a ClusterQueue, and its first one in the current cycle. */
struct queue_head {
    struct pending_queue waiting;
    struct cohort *queue;
    struct kueue_job *job; /* NULL once the cycle has dealt with it */
    struct flavor_assignment assignment;
    bool outdated; /* jobs were evicted since that assignment, so it cannot refuse the job */
    struct flavor_usage held_back; /* from later jobs of the cycle */
    bool skips; /* in this decision, a refusal also skips the jobs that ask for at least as much */
};

/* The policy's state. */
struct kueue {
    struct kueue_cluster cluster;
    struct policy_setup setup;
    struct pod_placer pods;
    struct rack_chooser racks;
    struct pending_queue unplaced; /* admitted, and waiting for room on nodes */
    struct link hopeless;
    struct link live;  /* jobs that run in the live queue, and whose running_since has come */
    usec decides_from; /* before this, only those start */
    bool has_queues;   /* a table gives the quotas */
    struct queue_head **heads; /* of the ClusterQueues that have had jobs */
    size_t head_count, head_capacity;
    size_t strict_heads; /* how many of them are StrictFIFO */
    bool strict_first;   /* the option of that name */
    bool has_freed;      /* a job has stopped since the last decision */
    bool strict_only;    /* no other queue takes part in the present cycles */
    struct intern_table kinds, quota_groups;
    size_t long_queue; /* the option `long`; SIZE_MAX for never */
    uint64_t admissions;
    bool evicted; /* this decision has preempted a job */
    bool warned;
};

/* Adds a job to a ClusterQueue's waiting jobs, or with the `types` of its flavor to `unplaced`. */
void kueue_enqueue(struct kueue *self, struct pending_queue *queue, struct kueue_job *state,
                   type_set types);
/* Takes a job out of whichever list holds it, and gives back its quota. */
void kueue_forget(struct kueue *self, struct kueue_job *job);

/* Starts a job on nodes of the flavor in its `usage`. False if they have no room. */
bool kueue_place(struct kueue *self, struct kueue_job *state);
/* Charges job->usage. A job that is not `placed` goes on to wait for nodes. */
void kueue_take_quota(struct kueue *self, struct kueue_job *job, bool placed);
/* Starts the admitted jobs for which nodes now have room. */
void kueue_place_admitted(struct kueue *self);
/* Makes every waiting job due for a try, for the cycles of one decision. */
void kueue_begin_cycles(struct kueue *self);
/* Runs one cycle. Returns whether anything changed for the next. */
bool kueue_run_cycle(struct kueue *self);

#endif
