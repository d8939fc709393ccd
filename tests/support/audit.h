/* The auditor. From a timeline and the inputs alone, with none of the scheduler's code and its own
 * reading of the speed rules, it checks that
 *   - no GPU, CPU or memory is over-booked, and only jobs with pair rates share a whole GPU;
 *   - every run is a whole gang, of one allowed type, in the job's partition;
 *   - no job runs twice at once, before its submit time or before those it comes after;
 *   - no job runs on a node that is down;
 *   - each job that appears does exactly its work, with restarts, waits for its inputs and what
 *     failures undid paid. */
#ifndef SUPPORT_AUDIT_H
#define SUPPORT_AUDIT_H

#include "model/jobs.h"
#include "model/outages.h"
#include "model/throughputs.h"

struct audit_inputs {
    const struct jobs *jobs;
    const struct cluster *cluster;
    const struct throughputs *throughputs;
    usec overhead;
    const struct outages *outages; /* may be NULL */
    usec checkpoint;
    const usec *after_delay;  /* may be NULL */
    const usec *cancel_times; /* by job, TIME_NEVER for none; may be NULL */
};

/* What the timeline says of a job. The times are TIME_NONE if it never ran. */
struct audited_job {
    usec start_time, end_time, held;
    double gpu_seconds;
    int restarts;
    uint32_t last_node;
    bool done; /* it did all of its work */
};

/* The timeline holds one policy. Fills an entry per job; false, with the fault, if it finds one. */
MUST_USE bool audit_timeline(const struct audit_inputs *inputs, struct table_source timeline,
                             struct audited_job *audited, struct diag *diag);

#endif
