#include "policy/share/deadlines.h"

/* Rounds deliver a rate only to within a few of them, so a simulation aims this many early. */
#define ROUNDS_EARLY 3
/* After so many deadlines that do not fit, the ones that need still more are not tried. */
#define MOST_REFUSALS 8

static double best_speed(const struct job_class *class)
{
    double best = 0;
    for_each_type (k, class->types)
        best = fmax(best, class->speed[k]);
    return best;
}

/* The rate that ends the job `early` before its deadline; INFINITY if not even that can be met. */
static double rate_needed(const struct share *share, size_t c, usec early)
{
    const struct job *job = share_group(share, c)->job;
    if (!job)
        return 0;
    usec from = usec_max(sched_now(share->setup.sched), job->spec->submit_time);
    double left = share_seconds_left(share, job), best = best_speed(&share->program.classes[c]);
    if (best == 0 || left > best * to_seconds(job->spec->deadline - from) * (1 + 1e-9))
        return INFINITY;
    return fmin(best, left / fmax(0, to_seconds(job->spec->deadline - early - from)));
}

/* Solves with the deadlines of the first `count` class keys, except those whose key is INFINITY. */
static enum solve_status try_first(struct share *share, const struct class_key *class_keys,
                                   size_t count, usec early)
{
    for (size_t i = 0; i < share->program.class_count; i++) {
        size_t c = class_keys[i].class;
        share->program.classes[c].floor =
            i < count && class_keys[i].key < INFINITY ? rate_needed(share, c, early) : 0;
    }
    return solve(share->solver, &share->program, &share->solution, share->setup.diag);
}

/* All the deadlines together do not fit. Finds by bisection the first that does not, drops it, and
 * goes on. */
static enum solve_status drop_deadlines(struct share *share, struct class_key *class_keys)
{
    size_t count = share->program.class_count, fitting = 0;
    for (int refusals = 0; refusals < MOST_REFUSALS; refusals++) {
        for (size_t too_many = count; fitting + 1 < too_many;) {
            size_t middle = fitting + (too_many - fitting) / 2;
            enum solve_status status = try_first(share, class_keys, middle, 0);
            if (status == SOLVE_FAILED)
                return status;
            *(status == SOLVED ? &fitting : &too_many) = middle;
        }
        class_keys[fitting].key = INFINITY;
        enum solve_status status = try_first(share, class_keys, count, 0);
        if (status != SOLVE_INFEASIBLE)
            return status;
    }
    return try_first(share, class_keys, fitting, 0);
}

static void note_miss(struct deadlines *deadlines, const struct job *job)
{
    if (!deadlines->missed++ || job->spec->index < deadlines->first_missed->index)
        deadlines->first_missed = job->spec;
}

bool deadlines_solve(struct deadlines *deadlines, struct share *share)
{
    struct job_class *classes = share->program.classes;
    size_t count = share->program.class_count;
    struct class_key *class_keys = share_class_keys(share);
    if (!class_keys)
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t c = class_keys[i].class;
        class_keys[i].key =
            classes[c].types ? rate_needed(share, c, 0) * classes[c].gpus / best_speed(&classes[c])
                             : INFINITY;
    }
    class_keys_sort(class_keys, count);
    enum solve_status status = SOLVE_INFEASIBLE;
    if (!share->allocating)
        status = try_first(share, class_keys, count, ROUNDS_EARLY * share->rounds.clock.length);
    if (status == SOLVE_INFEASIBLE)
        status = try_first(share, class_keys, count, 0);
    if (status == SOLVE_INFEASIBLE)
        status = drop_deadlines(share, class_keys);
    if (share->allocating)
        deadlines->missed = 0;
    for (size_t c = 0; c < count; c++) {
        share->stale |= classes[c].floor > 0;
        if (share->allocating && share_group(share, c)->job && classes[c].floor == 0)
            note_miss(deadlines, share_group(share, c)->job);
    }
    return status == SOLVED || fail(share->setup.diag, "the solver could not settle the deadlines");
}

void deadlines_note_end(struct deadlines *deadlines, const struct share *share,
                        const struct job *job)
{
    if (job->spec->deadline != TIME_NONE && sched_now(share->setup.sched) > job->spec->deadline)
        note_miss(deadlines, job);
}

void deadlines_report(const struct deadlines *deadlines, const struct share *share)
{
    if (deadlines->missed)
        diag_warn(share->setup.diag, "%s: %zu deadline%s %s be met, the first that of job \"%s\"",
                  share->setup.spec->name, deadlines->missed, deadlines->missed == 1 ? "" : "s",
                  share->allocating ? "cannot" : "could not",
                  escaped(job_id(deadlines->first_missed)).text);
}
