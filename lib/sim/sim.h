/* A simulation: drives the scheduler from a virtual clock, jumping from event to event.
 *
 * It starts with the jobs of its configuration's workload, which it never changes, so simulations
 * on several threads may share one. More jobs can be submitted between steps. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "model/outcome.h"
#include "sched/sched.h"
#include "table/writer.h"

#include <stdatomic.h>

enum architecture { CENTRAL, OFFERS, SHARED, SAMPLING, HYBRID };
enum contention { CONTENTION_AUTO, CONTENTION_ON, CONTENTION_OFF };
enum preempted { PREEMPTED_RESUME, PREEMPTED_RESTART };
enum { MAX_SCHEDULERS = 64 };

/* As sim_options.checkpoint: the best interval for each run of each job. */
#define CHECKPOINT_AUTO ((usec)-1)

/* Failure, preemption, contention and scheduler settings. Zero disables each. */
struct sim_options {
    usec mtbf;   /* mean time between a node's random failures */
    usec repair; /* how long a failed node stays down */
    /* How often jobs save their work. 0: continuously. TIME_NEVER: only when preempted, and under
     * PREEMPTED_RESTART never. It may also be CHECKPOINT_AUTO. */
    usec checkpoint;
    usec checkpoint_cost;     /* what each save takes */
    double checkpoint_gbps;   /* a save also writes the model's state at this rate, if above 0 */
    usec restart_cost;        /* what a start after the loss of a node takes beyond the overhead */
    bool reports_goodput;     /* measure it even if nothing else calls for that */
    uint32_t spare_nodes;     /* of each GPU type: see sim/spares.h */
    usec straggler_gap;       /* mean time between a node's random slow spells */
    usec straggler_time;      /* how long one lasts */
    double straggler_speed;   /* the factor on the speed of a job that has a slow node */
    uint32_t spot_nodes;      /* so many last nodes are spot nodes, besides those that say so */
    usec spot_life;           /* mean time until a spot node is taken back */
    usec spot_return;         /* how long it then stays away */
    usec spot_notice;         /* the warning that its jobs get */
    enum preempted preempted; /* whether a preempted job keeps the work since its last checkpoint */
    bool
        policy_restarts; /* only the policy chose PREEMPTED_RESTART, so it adds no result columns */
    usec decision_delay; /* what a scheduler takes to place one job */
    bool decide_in_rounds; /* schedulers decide only at multiples of the round's length */
    int schedulers;        /* 0 is 1 */
    enum architecture architecture;
    usec long_job;              /* for HYBRID: the shortest that goes to the central scheduler */
    enum contention contention; /* whether jobs on one node slow each other down */
};

struct sim_config {
    struct sched_config sched;
    struct sim_options options;
    struct writer *timeline; /* NULL for none; the caller writes the header */
    struct writer *reasons; /* of sim/wait_reasons.h; NULL for none; the caller writes the header */
    /* Called every few thousand ended jobs, if not NULL. */
    void (*progress)(void *context, size_t ended, size_t total);
    void *progress_context;
};

#define TIMELINE_HEADER "policy,job_id,start_time,end_time,node,gpu,gpu_type,gpu_share"

static inline bool sim_has_failures(const struct sim_config *config)
{
    return config->options.mtbf || config->options.spot_life ||
           config->sched.workload->outages.count;
}

/* Whether the results count the work that jobs lose. */
static inline bool sim_has_losses(const struct sim_config *config)
{
    return sim_has_failures(config) ||
           (config->options.preempted == PREEMPTED_RESTART && !config->options.policy_restarts);
}

/* Whether the run measures each job's useful GPU time. */
static inline bool sim_has_goodput(const struct sim_config *config)
{
    const struct sim_options *options = &config->options;
    return sim_has_losses(config) || options->reports_goodput || options->checkpoint_cost ||
           options->checkpoint == CHECKPOINT_AUTO || options->checkpoint_gbps > 0 ||
           options->straggler_gap || config->sched.workload->services;
}

static inline bool sim_has_contention(const struct sim_config *config)
{
    return config->options.contention == CONTENTION_AUTO
               ? jobs_have_column(config->sched.workload->jobs, "num_ps")
               : config->options.contention == CONTENTION_ON;
}

/* `config` is copied. What it points to, and `diag`, must outlive the simulation. NULL on failure.
 */
struct sim *sim_new(const struct sim_config *config, struct diag *diag);
void sim_free(struct sim *sim);

/* Why sim_steps returned. */
enum sim_stop {
    SIM_DECISION, /* events have been delivered; the next step begins with the policy's decision */
    SIM_UNTIL,    /* the clock is at `until`, and the events of that instant are still to come */
    SIM_END,      /* `until` is TIME_NEVER, and all jobs have ended or none can make progress */
};

/* A step makes the decision that is due, if any, and goes on to the next event before `until`. This
 * takes one step, and unless `pause` is NULL, more until that is set. At SIM_DECISION the caller
 * may stage actions (policy/actions.h), which join the policy's. After a failure, the simulation
 * can only be freed. */
MUST_USE bool sim_steps(struct sim *sim, usec until, const atomic_bool *pause, enum sim_stop *stop);
/* Steps until SIM_UNTIL or SIM_END. */
MUST_USE bool sim_advance(struct sim *sim, usec until);
/* Stops the jobs that still run, completes the outcomes and gives the summary warnings. No step may
 * follow. */
void sim_finish(struct sim *sim);

/* The next three take effect in the next step, at the present time: before the decision that is
 * due, or after it if actions are staged. Bad input changes nothing, and the simulation can go on
 * once the caller has cleared the diag. */

/* Adds the jobs of a table; they get the next indexes. Without a submit time a job arrives now, and
 * none may arrive earlier. Without ids, jobs are numbered from 1. */
MUST_USE bool sim_submit(struct sim *sim, struct table_source source);
/* Withdraws a job at any stage. One that has ended by then stays as it is. */
MUST_USE bool sim_cancel(struct sim *sim, uint32_t index);
enum node_status { NODE_UP, NODE_DOWN, NODE_DRAINING };
/* NODE_UP undoes only this call's earlier states, not an outage or a random failure. */
MUST_USE bool sim_set_node_state(struct sim *sim, uint32_t node, enum node_status status);

/* The clock. It is 0 until the first event or step. */
usec sim_now(const struct sim *sim);
/* The configuration, whose workload has all jobs submitted so far. */
const struct sim_config *sim_config_of(const struct sim *sim);
/* An outcome per job, by index. sim_submit moves the array. A job's outcome is set when it arrives,
 * and is complete when the job has ended; energy for idle GPUs is added by sim_finish. */
const struct outcome *sim_outcomes(const struct sim *sim);
/* The job while it is at JOB_PRESENT, else NULL. */
struct job *sim_job(const struct sim *sim, uint32_t index);
/* The first scheduler: the only one unless the options ask for more. */
struct sched *sim_sched(const struct sim *sim);
/* What is free in the cluster: see sched_capacity. With several schedulers, the truth. */
const struct capacity *sim_capacity(const struct sim *sim);
/* How many jobs of the workload's by_submit have arrived. */
uint32_t sim_arrived(const struct sim *sim);
/* For any cause. A node that is both down and draining is down. */
enum node_status sim_node_state(const struct sim *sim, uint32_t node);

/* A whole run, from sim_new to sim_free. Fills an outcome per job, by index. */
MUST_USE bool sim_run(const struct sim_config *config, struct outcome *outcomes, struct diag *diag);

#endif
