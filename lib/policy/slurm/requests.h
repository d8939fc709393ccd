/* What a job asks of Slurm, and the site's partitions and QOS that it names. */
#ifndef POLICY_SLURM_REQUESTS_H
#define POLICY_SLURM_REQUESTS_H

#include "policy/slurm/slurm.h"

/* site_tables.c */
MUST_USE bool slurm_load_tables(struct slurm *slurm, const struct site_rules *rules);
/* NULL if the cluster has partitions, but none of that name. */
struct slurm_partition *slurm_partition_named(struct slurm *slurm, const char *name, size_t length);
const struct slurm_qos *slurm_qos_named(const struct slurm *slurm, const char *name);

/* requests.c */
/* An empty cell leaves `time` as it is. */
MUST_USE bool slurm_read_time(struct slurm *slurm, const struct slurm_job *job,
                              enum slurm_column column, usec *time);
/* Fills in a job that has arrived. */
MUST_USE bool slurm_read_request(struct slurm *slurm, struct slurm_job *job);
/* The job's cell, valid until the next call; "" without such a column. */
const char *slurm_cell(struct slurm *slurm, const struct slurm_job *job, enum slurm_column column);
const char *slurm_spec_cell(struct slurm *slurm, const struct job_spec *spec,
                            enum slurm_column column);
/* Calls `add` with an entry for each partition in which the job could ever run. */
void slurm_each_partition(struct slurm *slurm, struct slurm_job *job,
                          void (*add)(struct slurm *slurm, struct slurm_entry entry));

/* het_jobs.c */
/* Adds a job that has arrived to its heterogeneous job, if it is in one. */
MUST_USE bool slurm_join_components(struct slurm *slurm, struct slurm_job *job);
/* Takes it out again. */
void slurm_leave_components(struct slurm *slurm, struct slurm_job *job);
/* False if the components could not start together even on an idle cluster. */
bool slurm_components_can_run(struct slurm *slurm, struct slurm_job *first);

/* constraint.c: whether a node with these features, split by `|`, meets a --constraint. */
bool constraint_met(const char *constraint, const char *features);

#endif
