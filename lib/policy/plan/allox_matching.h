/* AlloX's choice of a GPU type for each waiting job, for the least sum of completion times.
 *
 * A place is a GPU and a position k from the last on it. It costs k times the job's run time there,
 * plus the wait for that GPU. Times are in microseconds from now. */
#ifndef POLICY_PLAN_ALLOX_MATCHING_H
#define POLICY_PLAN_ALLOX_MATCHING_H

#include "policy/actions.h"
#include "solve/assignment.h"

/* A waiting job. */
struct matched_job {
    struct job *job;
    double work; /* its estimated time on its fastest type */
    type_set
        usable; /* the types that its limits allow it now, and that have enough GPUs in service */
    int type;   /* the one chosen for it, or NO_TYPE */
    double run; /* its time on that type */
    uint32_t submit_order; /* the job's */
};

/* When each busy GPU of a type is expected to be free. */
struct busy_gpus {
    usec *ends; /* the latest first */
    size_t count, capacity;
};

/* Set `sched` and `type_count`, and zero the rest. */
struct matching {
    struct sched *sched;
    int type_count;
    struct busy_gpus busy[MAX_TYPES]; /* by type */
    struct matched_job *jobs;         /* those with a type, the shortest run first; then the rest */
    size_t count, capacity;

    struct assignment assignment; /* of jobs to places */
    struct place *places;         /* by its column */
    size_t place_capacity;
    double *free_times; /* scratch for matching_place */
    size_t free_time_capacity;
};

/* Notes that GPUs are busy until `end`. False when out of memory. */
MUST_USE bool matching_occupy(struct matching *matching, int type, int32_t gpus, usec end);
/* Takes that note back. */
void matching_vacate(struct matching *matching, int type, int32_t gpus, usec end);

/* Chooses the types of all jobs by a min-cost assignment to places. False when out of memory. */
MUST_USE bool matching_solve(struct matching *matching);
/* Gives each job without a type the one on which it adds least, and leaves the others on theirs.
 * False when out of memory. */
MUST_USE bool matching_place(struct matching *matching);
/* Frees the arrays. */
void matching_free(struct matching *matching);

#endif
