/* Simulation: drives the scheduler from a virtual clock, jumping from event to event. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "sched/sched.h"
#include "table/writer.h"

enum job_status { STATUS_UNFINISHED, STATUS_DONE, STATUS_REJECTED, STATUS_FAILED };

/* What became of one job. Times that never came are TIME_NONE, unknown figures NaN. */
struct outcome {
    usec start_time, end_time;
    usec held;   /* time with GPUs */
    usec served; /* time for which a service met its required rate */
    usec lost;   /* time worked that failures undid */
    double gpu_seconds, ftf, cost, energy_kwh;
    int32_t preemptions, failures, conflicts;
    uint8_t status;      /* an enum job_status */
    int16_t exit_status; /* of a real process */
};

enum architecture { CENTRAL, OFFERS, SHARED, SAMPLING, HYBRID };
enum contention { CONTENTION_AUTO, CONTENTION_ON, CONTENTION_OFF };
enum { MAX_SCHEDULERS = 64 };

/* How the simulated world falls short of an ideal one. Zeroed, it does not. */
struct sim_options {
    usec mtbf, repair; /* of a node; no random failures for 0 */
    usec checkpoint;   /* 0: no work is ever lost; TIME_NEVER: all since the job last started */
    usec decision_delay;
    int schedulers; /* 0 is 1 */
    enum architecture architecture;
    usec long_job;              /* for HYBRID: the shortest that goes to the central scheduler */
    enum contention contention; /* whether jobs on one node slow each other down */
};

struct sim_config {
    struct sched_config sched;
    struct sim_options options;
    struct writer *timeline; /* NULL for none; the caller writes the header */
    /* Called every few thousand ended jobs, if not NULL. */
    void (*progress)(void *context, size_t ended, size_t total);
    void *progress_context;
};

#define TIMELINE_HEADER "policy,job_id,start_time,end_time,node,gpu,gpu_type,gpu_share"

static inline bool sim_has_failures(const struct sim_config *config)
{
    return config->options.mtbf || config->sched.workload->outages.count;
}

static inline bool sim_has_contention(const struct sim_config *config)
{
    return config->options.contention == CONTENTION_AUTO
               ? jobs_have_column(config->sched.workload->jobs, "num_ps")
               : config->options.contention == CONTENTION_ON;
}

/* `job_time` is the integral, over the job's life, of the number of jobs present. */
double finish_time_fairness(const struct workload *workload, const struct job_spec *spec, usec end,
                            double job_time);

/* Fills an outcome per job, in input order. Runs that share a workload may be concurrent. */
MUST_USE bool sim_run(const struct sim_config *config, struct outcome *outcomes, struct diag *diag);

#endif
