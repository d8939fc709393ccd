#include "model/successors.h"

bool successors_list(struct successors *successors, const struct jobs *jobs, struct arena *arena)
{
    *successors = (struct successors){0};
    if (!jobs->after)
        return true;
    uint32_t *start = successors->start = arena_array(arena, uint32_t, jobs->count + 2);
    successors->jobs = arena_array(arena, uint32_t, jobs->after_start[jobs->count]);
    if (!start || !successors->jobs)
        return false;
    /* A counting sort: counts go two entries ahead, so that filling leaves the starts in place. */
    for (uint32_t link = 0; link < jobs->after_start[jobs->count]; link++)
        start[jobs->after[link] + 2]++;
    for (size_t job = 2; job < jobs->count + 2; job++)
        start[job] += start[job - 1];
    for (uint32_t job = 0; job < jobs->count; job++)
        for (uint32_t link = jobs->after_start[job]; link < jobs->after_start[job + 1]; link++)
            successors->jobs[start[jobs->after[link] + 1]++] = job;
    return true;
}
