/* Applies the net change of a decision: all stops, then the choice of nodes, then all starts. */
#include "sched/internal.h"

#include "base/sort.h"

#include <string.h>

void stop_running(struct sched *sched, struct job *job)
{
    struct gpu_alloc *alloc = job->alloc;
    job->held += sched->now - job->started;
    job->running = false;
    job->alloc = NULL;
    list_remove(&job->running_link);
    alloc->users--;
    alloc_drop(sched, alloc);
}

void recycle_job(struct sched *sched, struct job *job)
{
    timers_set(&sched->timers, &job->wake, TIME_NEVER);
    job->next_touched = sched->free_jobs;
    sched->free_jobs = job;
}

static enum sharing staged_sharing(const struct job *job)
{
    if (!job->staged || !sched_staged_partner(job))
        return SHARING_NONE;
    if (!job->staged->spare_cycles)
        return SHARING_EQUAL;
    return job->staged->holders[0] == job ? SHARING_HOST : SHARING_GUEST;
}

/* For a job that keeps its GPUs. If they are of several types, it may now count as on another. */
static bool partner_or_type_changes(const struct job *job)
{
    return job->partner != sched_staged_partner(job) || job->sharing != staged_sharing(job) ||
           job->type != sched_staged_type(job);
}

/* Whether two placements of one size have the same GPUs, in any order. */
static bool have_same_gpus(const struct placement *a, const struct placement *b)
{
    for (int32_t i = 0; i < a->count; i++) {
        int32_t at = a->gpus[i] == b->gpus[i] ? i : 0;
        while (at < b->count && b->gpus[at] != a->gpus[i])
            at++;
        if (at == b->count)
            return false;
    }
    return true;
}

/* A placer may hand a job its own GPUs as a new allocation. That is no move, so they keep their
 * order. */
static void keep_same_gpus(struct sched *sched, struct job *job)
{
    struct gpu_alloc *old = job->alloc, *new = job->staged;
    if (!old || !new || old == new || !old->placed || !new->placed || !old->gpus ||
        old->gpus != new->gpus || old->placement.share != new->placement.share ||
        !have_same_gpus(&old->placement, &new->placement))
        return;
    memcpy(new->placement.gpus, old->placement.gpus, (size_t)old->gpus * sizeof(uint32_t));
    job->alloc = new;
    new->users++;
    old->users--;
    alloc_drop(sched, old);
}

static void apply_stops(struct sched *sched)
{
    for (struct job *job = sched->touched; job; job = job->next_touched) {
        if (!sched->counts_suffice)
            keep_same_gpus(sched, job);
        bool leaves = job->staged != job->alloc;
        if (job->running && (leaves || partner_or_type_changes(job)))
            tell_stopping(sched, job);
        if (job->running && leaves) {
            stop_running(sched, job);
            job->preemptions++;
            job->type = NO_TYPE;
            job->partner = NULL;
            job->sharing = SHARING_NONE;
        }
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct unplaced *a = left, *b = right;
    if (a->alloc->gpus != b->alloc->gpus)
        return a->alloc->gpus > b->alloc->gpus ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

bool fail_placer_refused(struct sched *sched, const struct job *job)
{
    return fail(sched->diag, "placer %s refused job \"%s\", for which there is room",
                sched->placer->name, escaped(job_id(job->spec)).text);
}

bool place_counted(struct sched *sched)
{
    size_t count = 0;
    bool sorted = true;
    for (struct job *job = sched->touched; job; job = job->next_touched) {
        struct gpu_alloc *alloc = job->staged;
        if (!alloc || alloc->placed || alloc->outside || alloc->holders[0] != job)
            continue;
        sorted &= !count || sched->unplaced[count - 1].alloc->gpus >= alloc->gpus;
        sched->unplaced[count] = (struct unplaced){alloc, count};
        count++;
    }
    const struct cluster *cluster = sched->capacity.cluster;
    if (!sorted && cluster->gpu_group_count > (size_t)cluster->type_count)
        sort_few(sched->unplaced, count, sizeof *sched->unplaced, largest_first);
    for (size_t i = 0; i < count; i++) {
        struct gpu_alloc *alloc = sched->unplaced[i].alloc;
        if (!alloc_settle(sched, alloc))
            return fail_placer_refused(sched, alloc->holders[0]);
    }
    return true;
}

static void apply_start(struct sched *sched, struct job *job)
{
    bool stayed = job->running;
    if (stayed && !partner_or_type_changes(job))
        return;
    job->partner = sched_staged_partner(job);
    job->sharing = (uint8_t)staged_sharing(job);
    job->type = (int8_t)job->staged->type;
    if (!stayed) {
        job->alloc = job->staged;
        job->alloc->users++;
        job->running = true;
        job->started = sched->now;
        if (job->first_start == TIME_NONE)
            job->first_start = sched->now;
        list_append(&sched->running, &job->running_link);
    }
    tell_started(sched, job, stayed);
}

bool commit(struct sched *sched)
{
    if (!sched->touched)
        return true;
    apply_stops(sched);
    if (sched->counts_suffice && !place_counted(sched))
        return false;
    for (struct job *job = sched->touched, *next; job; job = next) {
        next = job->next_touched;
        job->touched = false;
        if (job->staged) {
            apply_start(sched, job);
        } else if (job->rejected) {
            if (sched->driver.rejected)
                sched->driver.rejected(sched->driver.context, job);
            recycle_job(sched, job);
        }
    }
    sched->touched = NULL;
    sched->touched_end = &sched->touched;
    return true;
}
