/* Keeps the speeds of running jobs in step with their neighbours, by model/interference.h. */
#ifndef SIM_CONTENTION_H
#define SIM_CONTENTION_H

#include "sim/execution.h"

/* The job has just started, or is stopping. The first is false when out of memory. */
MUST_USE bool contention_enter(struct execution *execution, struct job *job);
void contention_leave(struct execution *execution, struct job *job);

#endif
