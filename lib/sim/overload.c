/* The queue is estimated as that of one server, as fast as the whole cluster, which takes the jobs
 * in order of submission. */
#include "sim/overload.h"

enum { LONG_QUEUE = 1024, LONG_QUEUE_PER_GPU = 4, MOST_BEHIND = 10000 };

/* A place in the order of submission, and the time by which the jobs before it are served. */
struct cursor {
    size_t next;
    double end;
};

/* Passes the next job that takes GPUs, of `gpus` by type. NULL at the end of the trace. */
static const struct job_spec *serve_next(struct cursor *cursor, const struct workload *workload,
                                         const double *gpus)
{
    while (cursor->next < workload->jobs->count) {
        const struct job_spec *spec = &workload->jobs->specs[workload->by_submit[cursor->next++]];
        const struct job_profile *profile = workload_profile(workload, spec);
        if (profile->reject_reason != REJECT_NONE || !profile->demand.types)
            continue;
        double gpu_time =
            workload_work(workload, spec) * profile->gpus / profile_mean_speed(profile, gpus);
        cursor->end =
            fmax(cursor->end, (double)spec->submit_time) + gpu_time / workload->cluster->gpus;
        return spec;
    }
    return NULL;
}

/* A job finds `length` others present if the one that came `length` before it has not ended. */
static size_t arrivals_behind(const struct workload *workload, size_t length)
{
    double gpus[MAX_TYPES] = {0};
    for (int type = 0; type < workload->cluster->type_count; type++)
        gpus[type] = workload->cluster->types[type].gpus;
    struct cursor arriving = {.end = -INFINITY}, leaving = arriving;
    size_t seen = 0, behind = 0;
    for (const struct job_spec *spec; (spec = serve_next(&arriving, workload, gpus));)
        if (seen++ >= length && serve_next(&leaving, workload, gpus))
            behind += leaving.end > (double)spec->submit_time;
    return behind;
}

bool overload_check(const struct policy_choice *choice, const struct workload *workload,
                    struct diag *diag)
{
    if (!choice->policy->slow_in_overload || spec_flag(&choice->spec, "overload"))
        return true;
    size_t length = LONG_QUEUE + LONG_QUEUE_PER_GPU * (size_t)workload->cluster->gpus;
    size_t behind = arrivals_behind(workload, length);
    return behind <= MOST_BEHIND ||
           fail(diag,
                "%s: about %zu jobs would arrive behind a queue of %zu or more, and the limit of "
                "policy %s is %d; lower the load, or add :overload=yes and allow minutes",
                workload->jobs->source, behind, length, choice->policy->name, MOST_BEHIND);
}
