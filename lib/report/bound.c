/* The cluster is relaxed to one machine as fast as all its GPUs, on which a job is its GPU-seconds.
 * There, shortest remaining first gives the least sum of completion times; and smallest first gives
 * the least sum of mean busy times, to which a job adds at least half its run time (Goemans). */
#include "report/bound.h"

#include "base/arena.h"

#include <stdlib.h>

struct bound_job {
    usec submit_time;
    double time, work; /* the least that it needs: seconds, and GPU-seconds */
    double tail;       /* the least time from the middle of its work to its end */
};

struct piece {
    double key, left;
    const struct bound_job *job;
};

/* A job that did better than its ideal, resized or paired, counts with what it did. */
bool bound_add(struct bound_sample *sample, const struct job_result *result)
{
    if (!result->done)
        return true;
    if (result->submit_time == TIME_NONE || isnan(result->ideal_time) || isnan(result->num_gpus)) {
        sample->incomplete = true;
        return true;
    }
    if (!array_reserve(sample->jobs, sample->capacity, sample->count + 1))
        return false;
    double work = fmin(result->ideal_time * result->num_gpus, result->gpu_seconds);
    double widest = fmax(result->num_gpus, result->max_gpus);
    double held = result->jct - (isnan(result->wait_time) ? 0 : result->wait_time);
    sample->jobs[sample->count++] =
        (struct bound_job){result->submit_time, fmin(result->ideal_time, held), work,
                           work > 0 ? work / widest / 2 : 0};
    return true;
}

static int by_submit(const void *left, const void *right)
{
    const struct bound_job *a = left, *b = right;
    return (a->submit_time > b->submit_time) - (a->submit_time < b->submit_time);
}

/* A binary heap from index 1, the lowest key first. */
static void push(struct piece *heap, size_t *count, struct piece piece)
{
    size_t at = ++*count;
    for (; at > 1 && piece.key < heap[at / 2].key; at /= 2)
        heap[at] = heap[at / 2];
    heap[at] = piece;
}

static void pop(struct piece *heap, size_t *count)
{
    struct piece last = heap[(*count)--];
    size_t at = 1;
    for (size_t child; (child = 2 * at) <= *count; at = child) {
        child += child < *count && heap[child + 1].key < heap[child].key;
        if (last.key <= heap[child].key)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

static double released(const struct bound_sample *sample, const struct bound_job *job)
{
    return to_seconds(job->submit_time - sample->jobs->submit_time);
}

/* The sum of the JCTs, or of the bounds on them from mean busy times. Sets when all is done. */
static double serve(const struct bound_sample *sample, double gpus, bool by_busy_time,
                    struct piece *heap, double *end)
{
    const struct bound_job *next = sample->jobs, *last = next + sample->count;
    double now = 0, sum = 0;
    for (size_t count = 0; count || next < last;) {
        double arrival = next < last ? released(sample, next) : INFINITY;
        if (!count || arrival <= now) {
            now = fmax(now, arrival);
            if (next->work > 0)
                push(heap, &count, (struct piece){next->work / gpus, next->work / gpus, next});
            else
                sum += next->time;
            next++;
            continue;
        }
        struct piece *first = &heap[1];
        double run = fmin(first->left, arrival - now), from = released(sample, first->job);
        if (by_busy_time)
            sum += (now + run / 2 - from) * run / first->key;
        now = run < first->left ? arrival : now + run;
        first->left -= run;
        first->key = by_busy_time ? first->key : first->left;
        if (first->left <= 0) {
            sum += by_busy_time ? first->job->tail : now - from;
            pop(heap, &count);
        }
    }
    *end = now;
    return sum;
}

bool bound_compute(struct bound_sample *sample, double cluster_gpus, struct bounds *bounds)
{
    *bounds = (struct bounds){NAN, NAN};
    if (sample->incomplete || !sample->count || !(cluster_gpus > 0))
        return true;
    struct piece *heap = mem_calloc(sample->count + 1, sizeof *heap);
    if (!heap)
        return false;
    qsort(sample->jobs, sample->count, sizeof *sample->jobs, by_submit);
    double sum = serve(sample, cluster_gpus, false, heap, &bounds->makespan), alone = 0;
    sum = fmax(sum, serve(sample, cluster_gpus, true, heap, &bounds->makespan));
    for (const struct bound_job *job = sample->jobs; job < sample->jobs + sample->count; job++) {
        alone += job->time;
        bounds->makespan = fmax(bounds->makespan, released(sample, job) + job->time);
    }
    bounds->avg_jct = fmax(sum, alone) / (double)sample->count;
    mem_free(heap);
    return true;
}

void bound_free(struct bound_sample *sample)
{
    mem_free(sample->jobs);
}
