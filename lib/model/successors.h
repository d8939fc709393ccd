/* The links of the `after` column, the other way round. */
#ifndef MODEL_SUCCESSORS_H
#define MODEL_SUCCESSORS_H

#include "model/jobs.h"

/* Job j is followed by jobs[start[j]] to jobs[start[j + 1] - 1]. Both are NULL without any link. */
struct successors {
    uint32_t *start, *jobs;
};

MUST_USE bool successors_list(struct successors *successors, const struct jobs *jobs,
                              struct arena *arena);

#endif
