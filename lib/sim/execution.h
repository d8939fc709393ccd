/* The simulated side of a running job: its speed, its end, and the accounting for each interval
 * that it runs in one place. Work is settled only when its speed changes. */
#ifndef SIM_EXECUTION_H
#define SIM_EXECUTION_H

#include "model/interference.h"
#include "sim/extra_outcomes.h"
#include "sim/sim.h"
#include "sim/wait_reasons.h"

/* What is kept of a job beside its outcome, whose stage says which member holds. */
union execution_record {
    struct job *job;    /* at JOB_PRESENT */
    uint32_t last_node; /* once it is done: the first node of its last run */
};

struct execution {
    const struct sim_config *config;
    const struct workload *workload;
    struct sched *sched;             /* any of them: they lay out jobs and number GPUs alike */
    struct outcome *outcomes;        /* by index */
    union execution_record *records; /* by index */
    usec now;
    struct timers ends;     /* of running jobs and of their phases */
    bool as_recorded;       /* jobs last their recorded durations */
    bool priced, metered;   /* jobs have a cost, and the cluster gives watts */
    double spared_joules;   /* what busy GPUs would have drawn idle */
    struct bill spared;     /* the bill for that, under a tariff */
    uint64_t idle_steps;    /* stops and decisions since any job was last seen to do work */
    uint64_t speed_changes; /* counts the calls of execution_respeed */
    struct interference *interference; /* NULL without contention */
    struct network *network;           /* of sim/network.h; NULL if none is modelled */
    struct wait_reasons *reasons;      /* NULL unless they are written */
    const struct failures *failures;   /* the nodes' states: see sim/failures.h */
    struct goodput_job *goodput;       /* by index; NULL unless sim_has_goodput */
    struct job_extras *extras;         /* by index; NULL without that or a tariff */
    struct service_outcome *services;  /* by service */
    size_t service_count;              /* of `services` */
    uint32_t *left_nodes;              /* scratch for sim/contention.c, by node */
};

/* The driver's state for a job. */
struct execution_job {
    struct timer end; /* of the job, or of its phase */
    usec since; /* of the run interval; later than now while its scheduler is still deciding */
    usec working_from;      /* when this run's restart overhead ended */
    usec stop_at;           /* when it reaches its wall time limit, or TIME_NEVER */
    double saved_work_left; /* at the last checkpoint */
    double slowdown;        /* by the jobs on its nodes, at least 1 */
    bool meets_rate;        /* it is a service, and runs at its required rate or faster */
    bool times_out;         /* its timer is set to stop_at */
    bool ended;             /* it has finished its work */
    bool counted;           /* this run is in its outcome's start_time or preemptions */
    /* For sim/scheduler_set.c. */
    uint8_t scheduler;
    bool met_drain; /* one of its nodes began to drain before its launch */
    struct timer launch;
    struct shared_alloc *shared_alloc;
    /* For sim/contention.c. */
    struct resident_job *resident;
    /* For sim/network.c. NULL unless the job's speed depends on the network. */
    struct placed_step *step;
};

static inline struct execution_job *execution_job_of(const struct execution *execution,
                                                     struct job *job)
{
    return sched_driver_state(execution->sched, job);
}

/* The job has its GPUs from `since`, which is now or later. `stayed` is as in sched_driver. */
void execution_started(struct execution *execution, struct job *job, bool stayed, usec since);
/* Ends the job's run interval and adds it to the outcome and the timeline. */
void execution_stopping(struct execution *execution, struct job *job);
/* Called when the job's slowdown or step has changed. */
void execution_respeed(struct execution *execution, struct job *job);
/* Called when the job's timer fires. False if that was its end, and not the end of a phase. */
bool execution_next_phase(struct execution *execution, struct job *job);
/* The work that execution_roll_back would leave a running job now. */
double execution_saved_work_left(const struct execution *execution, struct job *job);
/* Called before a job stops without saving. Counts the time since its last checkpoint as lost, and
 * returns the work that was left then. */
double execution_roll_back(struct execution *execution, struct job *job);
/* Called before a job stops with its work saved. Returns the work that is left. */
double execution_save(struct execution *execution, struct job *job);
/* A running job's first node in the cluster's order; NO_NAME outside the cluster. */
uint32_t execution_first_node(const struct execution *execution, const struct job *job);

#endif
