/* The simulated side of a running job: its speed, its end, and the books of each run interval that
 * it runs in one place. Work is settled only when its speed changes. */
#ifndef SIM_EXECUTION_H
#define SIM_EXECUTION_H

#include "model/interference.h"
#include "sim/sim.h"

struct execution {
    const struct sim_config *config;
    const struct workload *workload;
    struct sched *sched; /* any of them: they lay out jobs and number GPUs alike */
    struct outcome *outcomes;
    usec now;
    struct timers ends;
    bool as_recorded, priced, metered;
    uint32_t *last_nodes; /* by job, if the workload has after_delay */
    double spared_joules; /* what busy GPUs would have drawn idle */
    uint64_t idle_steps;  /* stops and decisions since any job was last seen to do work */
    struct interference *interference; /* NULL without contention */
    uint32_t *left_nodes;              /* scratch for it, by node */
};

/* The driver's state for a job. */
struct execution_job {
    struct timer end; /* of the job, or of its phase */
    usec since; /* of the run interval; later than now while its scheduler is still deciding */
    usec working_from;
    double saved_work_left; /* at the last checkpoint */
    double slowdown;        /* by its neighbours, at least 1 */
    bool meets_rate, ended;
    bool counted; /* this run, in its outcome */
    /* For sim/set.c. */
    uint8_t scheduler;
    struct timer launch;
    struct shared_alloc *shared_alloc;
    /* For sim/contention.c. */
    struct resident_job *resident;
};

static inline struct execution_job *execution_job_of(const struct execution *execution,
                                                     struct job *job)
{
    return sched_driver_state(execution->sched, job);
}

/* The speed of a running job, by the rates of `workload`. */
double execution_speed(const struct sched *sched, const struct workload *workload,
                       const struct job *job);

/* The job has its GPUs from `since`, which is now or later. */
void execution_started(struct execution *execution, struct job *job, bool stayed, usec since);
void execution_stopping(struct execution *execution, struct job *job);
/* Its slowdown has changed. */
void execution_respeed(struct execution *execution, struct job *job);
/* Its timer has fired. False if that was its end. */
bool execution_next_phase(struct execution *execution, struct job *job);
/* A failure is about to stop it. Returns the work left at its last checkpoint. */
double execution_fail(struct execution *execution, struct job *job);

/* At the end: shares out what idle GPUs drew among the jobs, by their GPU time. */
void execution_charge_idle(const struct execution *execution);

#endif
