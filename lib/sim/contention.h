/* Keeps the speeds of running jobs in step with their neighbours, by model/interference.h. */
#ifndef SIM_CONTENTION_H
#define SIM_CONTENTION_H

#include "sim/execution.h"

/* Called when the job has just started; false when out of memory. */
MUST_USE bool contention_enter(struct execution *execution, struct job *job);
/* Called when the job is stopping. */
void contention_leave(struct execution *execution, struct job *job);

#endif
