/* The flow network of the policy flow: GPUs flow from jobs to machines, to GPU types, or to
 * waiting.
 *
 * As in Quincy, a machine has arcs of its own only where it differs for some job: it has the input
 * of a job that waits, or it is faster than others of its type and has room. The other machines of
 * a type are one sink. A machine here is a GPU group.
 *
 * A unit costs, in seconds: on GPUs, the part of an hour that the job loses there against its best,
 * the wait for its inputs, and a restart if it must move; waiting, an hour, plus `aging` times the
 * wait so far, plus a restart and the time that it has run if it is to be preempted. */
#ifndef POLICY_PLAN_FLOW_NETWORK_H
#define POLICY_PLAN_FLOW_NETWORK_H

#include "policy/common/job_inputs.h"
#include "policy/common/partition_groups.h"

enum { MOST_MACHINES = 32 };

/* Each group of partitions has a flow of its own, and one of these. */
struct flow_retries {
    int failures; /* decisions in a row that found no flow with whole gangs */
    int pause;    /* decisions before the next try */
};

/* Set the first four fields, call flow_network_init, and set `jobs` and `leader` before each solve.
 */
struct flow_network {
    const struct policy_setup *setup; /* borrowed */
    double aging;                     /* what a second of waiting adds to the cost of more */
    bool preempt;                     /* running jobs may move and stop */
    double most_solves;               /* in one decision */
    struct job **jobs;                /* the sources; freed by flow_network_free */
    size_t job_count;                 /* how many there are */
    size_t job_capacity;              /* of `jobs` */
    uint32_t leader;                  /* of the jobs' group; NO_NAME for the whole cluster */
    struct partition_groups groups;   /* of the jobs that have arrived */
    struct flow_retries *retries;     /* by leader + 1 */
    struct job_inputs inputs;         /* the policy tells it of starts and completions */

    const struct capacity *capacity; /* NULL until machines can differ */
    bool uneven;                     /* the policy sees that machines of one type differ in speed */
    int type_count;                  /* the first sinks are the types */
    int machine_count;               /* then come the machines, and last waiting */
    uint32_t machines[MOST_MACHINES]; /* their GPU groups */
    double *costs;                    /* by job and sink; the last row is the free room's */
    int64_t *amounts;                 /* the flow, in the same form */
    int64_t *homes;                   /* the flow before the decision, in the same form */
    size_t cost_capacity, amount_capacity, home_capacity; /* of those three */
    bool has_flow; /* the last solve found a flow with whole gangs */
};

/* Where the flow sends a job. */
struct flow_target {
    bool stays;       /* it goes on running or waiting as it is */
    int type;         /* NO_TYPE: it waits */
    uint32_t machine; /* NO_NAME: any of the type */
};

/* Call flow_network_free whether or not it succeeds. */
MUST_USE bool flow_network_init(struct flow_network *network);
/* Frees the arrays. */
void flow_network_free(struct flow_network *network);
/* Call it for each job that arrives. */
MUST_USE bool flow_network_admit(struct flow_network *network, const struct job *job);
/* Finds a flow of least cost in which each gang keeps to one type. If most_solves do not find one,
 * or did not lately, it leaves `has_flow` false. */
MUST_USE bool flow_network_solve(struct flow_network *network);
/* The result for jobs[job]. This and the next need `has_flow`. */
struct flow_target flow_target_of(const struct flow_network *network, size_t job);
/* What a unit of jobs[job] costs if it waits. */
double flow_waiting_cost(const struct flow_network *network, size_t job);

#endif
