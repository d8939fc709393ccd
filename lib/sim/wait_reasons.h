/* Writes why each job waited: a row for each stretch of waiting, when the wait ends.
 *
 * Limits, power, reservations and unavailable nodes are tested after each decision, once for all
 * waiting jobs that fit alike (sim/wait_classes.h). The rest of a wait is divided afterwards:
 *
 *   priority   until the last start, on GPUs that the job could use, of a job that was submitted
 *              earlier or is at least as large;
 *   resources  from then until room was last freed there, or until one of the nodes that it
 *              then got came out of an outage or a reservation;
 *   policy     from then until its own start. */
#ifndef SIM_WAIT_REASONS_H
#define SIM_WAIT_REASONS_H

#include "sched/sched.h"
#include "table/writer.h"

#define REASONS_HEADER "policy,job_id,start_time,end_time,reason,blocked_by"

/* NULL when out of memory. Later, a lack of memory shows in the arena. */
struct wait_reasons *wait_reasons_new(struct writer *out, const char *policy,
                                      const struct workload *workload, struct arena *arena);
void wait_reasons_free(struct wait_reasons *reasons);

/* Jobs in the `after` column have held the job from its submit time until `now`. `last` is the
 * index of the one that ended last, or NO_NAME. */
void wait_reasons_held(struct wait_reasons *reasons, uint32_t job, uint32_t last, usec now);
/* The job has arrived at `sched`, for the first time or after an eviction. */
void wait_reasons_arrived(struct wait_reasons *reasons, struct sched *sched, struct job *job);
/* The job has a new quota group (policy/own_quotas.h). It need not be waiting. */
void wait_reasons_regrouped(struct wait_reasons *reasons, struct sched *sched, struct job *job);
/* The job has been given GPUs. */
void wait_reasons_started(struct wait_reasons *reasons, const struct sched *sched,
                          const struct job *job);
/* The job has waited for its launch from `chosen_at` until `now`. */
void wait_reasons_delayed(struct wait_reasons *reasons, uint32_t job, usec chosen_at, usec now);
/* The running job is about to leave its GPUs. With `waits`, the policy has preempted it. */
void wait_reasons_stopping(struct wait_reasons *reasons, struct sched *sched, struct job *job,
                           bool waits);
/* A replica of the workload's service of that number is about to leave its GPUs. */
void wait_reasons_released(struct wait_reasons *reasons, const struct sched *sched,
                           const struct placement *placement, uint32_t service);
/* The node is no longer down, or no longer draining. */
void wait_reasons_node_returned(struct wait_reasons *reasons, uint32_t node, usec now);
/* The job has ended, or the run has; its wait, if any, ends at `now`. */
void wait_reasons_ended(struct wait_reasons *reasons, uint32_t job, usec now);
/* Called after the decisions of an instant. With `nodes_out`, some node is down or draining. */
void wait_reasons_decided(struct wait_reasons *reasons, usec now, bool nodes_out);

#endif
