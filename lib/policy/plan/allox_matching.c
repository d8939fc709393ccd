#include "policy/plan/allox_matching.h"

#include "base/order.h"
#include "solve/program.h"

#include <stdlib.h>
#include <string.h>

struct place {
    int type;
    int32_t gpu;   /* counted from the one that is free soonest */
    int32_t depth; /* 1 for the last job on it */
    double wait;
};

static size_t first_not_after(const struct busy_gpus *busy, usec end)
{
    size_t low = 0;
    for (size_t high = busy->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        *(busy->ends[middle] > end ? &low : &high) = middle + (busy->ends[middle] > end);
    }
    return low;
}

bool matching_occupy(struct matching *matching, int type, int32_t gpus, usec end)
{
    struct busy_gpus *busy = &matching->busy[type];
    if (!array_reserve(busy->ends, busy->capacity, busy->count + (size_t)gpus))
        return false;
    size_t at = first_not_after(busy, end);
    memmove(busy->ends + at + gpus, busy->ends + at, (busy->count - at) * sizeof *busy->ends);
    for (int32_t i = 0; i < gpus; i++)
        busy->ends[at + (size_t)i] = end;
    busy->count += (size_t)gpus;
    return true;
}

void matching_vacate(struct matching *matching, int type, int32_t gpus, usec end)
{
    struct busy_gpus *busy = &matching->busy[type];
    size_t at = first_not_after(busy, end);
    busy->count -= (size_t)gpus;
    memmove(busy->ends + at, busy->ends + at + gpus, (busy->count - at) * sizeof *busy->ends);
}

/* Fractions count as a GPU each, so there may be more ends than busy GPUs. */
static double wait_for(const struct matching *matching, int type, int32_t gpu)
{
    const struct busy_gpus *busy = &matching->busy[type];
    int32_t idle = sched_idle_gpus(matching->sched, type);
    if (gpu < idle || !busy->count)
        return 0;
    size_t later = (size_t)(gpu - idle) < busy->count ? busy->count - 1 - (size_t)(gpu - idle) : 0;
    return (double)usec_max(1, busy->ends[later] - sched_now(matching->sched));
}

/* A gang cannot start before all of its GPUs are free. */
static double gang_wait(const struct matching *matching, const struct job *job, int type)
{
    int32_t gpus = job->profile->demand.gpus;
    return gpus > 1 ? wait_for(matching, type, gpus - 1) : 0;
}

static double run_on(const struct matched_job *matched, int type)
{
    return matched->work / matched->job->profile->packed[type];
}

static void set_type(struct matched_job *matched, int type)
{
    matched->type = type;
    matched->run = type == NO_TYPE ? INFINITY : run_on(matched, type);
}

static int by_run(const void *left, const void *right)
{
    const struct matched_job *a = left, *b = right;
    return a->run != b->run ? COMPARE(a->run, b->run) : COMPARE(a->submit_order, b->submit_order);
}

static void costs(void *context, int32_t row, double *cost)
{
    const struct matching *matching = context;
    const struct matched_job *matched = &matching->jobs[row];
    double run[MAX_TYPES], least_wait[MAX_TYPES];
    for (int k = 0; k < matching->type_count; k++) {
        run[k] = matched->usable >> k & 1 ? run_on(matched, k) : INFINITY;
        least_wait[k] = gang_wait(matching, matched->job, k);
    }
    for (size_t c = 0; c < matching->assignment.column_count; c++) {
        const struct place *place = &matching->places[c];
        double wait = place->wait > least_wait[place->type] ? place->wait : least_wait[place->type];
        cost[c] = place->depth * run[place->type] + wait;
    }
}

static bool open_place(struct matching *matching, int type, int32_t gpu, int32_t depth)
{
    size_t column = matching->assignment.column_count;
    if (gpu >= sched_gpus_up(matching->sched, type))
        return true;
    if (!array_reserve(matching->places, matching->place_capacity, column + 1))
        return false;
    matching->places[column] = (struct place){type, gpu, depth, wait_for(matching, type, gpu)};
    return assignment_add_column(&matching->assignment);
}

/* A place is opened only once the one that is cheaper for every job is taken. */
bool matching_solve(struct matching *matching)
{
    struct assignment *assignment = &matching->assignment;
    assignment->costs = costs;
    assignment->context = matching;
    assignment_clear(assignment);
    for (int k = 0; k < matching->type_count; k++)
        if (!open_place(matching, k, 0, 1))
            return false;
    for (size_t row = matching->count; row-- > 0;) {
        set_type(&matching->jobs[row], NO_TYPE);
        int32_t column = assignment_add_row(assignment, (int32_t)row);
        if (column == UNASSIGNED)
            continue;
        struct place taken = matching->places[column];
        if (!open_place(matching, taken.type, taken.gpu, taken.depth + 1) ||
            (taken.depth == 1 && !open_place(matching, taken.type, taken.gpu + 1, 1)))
            return false;
    }
    for (size_t c = 0; c < assignment->column_count; c++)
        if (assignment->columns[c].row != UNASSIGNED)
            set_type(&matching->jobs[assignment->columns[c].row], matching->places[c].type);
    qsort(matching->jobs, matching->count, sizeof *matching->jobs, by_run);
    return true;
}

/* When the GPUs of a type become free, as jobs take them in order of run time. Such jobs also end
 * in that order, so the times lie in two sorted lists. */
struct free_times {
    const double *waits, *waits_end; /* of the GPUs that no job has taken */
    double *ends, *ends_end;         /* of the last job on each of the others */
};

/* Runs a job on the GPU that is free first. Returns its end. */
static double run_next(struct free_times *times, double run)
{
    bool reuses = times->ends < times->ends_end &&
                  (times->waits == times->waits_end || *times->ends < *times->waits);
    double end = (reuses ? *times->ends++ : *times->waits++) + run;
    *times->ends_end++ = end;
    return end;
}

/* What a job adds to the completion times on a type, where the shortest runs first. The first
 * `placed` jobs have types. */
static double added_cost(const struct matching *matching, size_t placed,
                         const struct matched_job *new, int type)
{
    size_t gpus = (size_t)sched_gpus_up(matching->sched, type), most = placed + 1, i = 0;
    gpus = gpus < most ? gpus : most;
    if (!gpus)
        return INFINITY;
    const struct matched_job *jobs = matching->jobs;
    double *waits = matching->free_times, run = run_on(new, type);
    for (size_t gpu = 0; gpu < gpus; gpu++)
        waits[gpu] = wait_for(matching, type, (int32_t)gpu);
    struct free_times without = {waits, waits + gpus, waits + most, waits + most};
    for (; i < placed && jobs[i].run <= run; i++)
        if (jobs[i].type == type)
            run_next(&without, jobs[i].run);
    struct free_times with = {without.waits, without.waits_end, without.ends + most,
                              without.ends_end + most};
    memcpy(with.ends, without.ends, (size_t)(with.ends_end - with.ends) * sizeof *waits);
    double cost = fmax(run_next(&with, run), gang_wait(matching, new->job, type) + run);
    for (; i < placed; i++)
        if (jobs[i].type == type)
            cost += run_next(&with, jobs[i].run) - run_next(&without, jobs[i].run);
    return cost;
}

static int cheapest_type(const struct matching *matching, size_t placed,
                         const struct matched_job *new)
{
    if (!(new->usable &(new->usable - 1)))
        return new->usable ? lowest_bit(new->usable) : NO_TYPE;
    int best = NO_TYPE;
    double least = INFINITY;
    for_each_type (k, new->usable) {
        double cost = added_cost(matching, placed, new, (int)k);
        best = cost < least ? (int)k : best;
        least = fmin(least, cost);
    }
    return best;
}

bool matching_place(struct matching *matching)
{
    struct matched_job *jobs = matching->jobs;
    size_t placed = matching->count;
    if (!array_reserve(matching->free_times, matching->free_time_capacity, 3 * placed))
        return false;
    while (placed && jobs[placed - 1].type == NO_TYPE)
        placed--;
    for (size_t i = placed; i < matching->count; i++) {
        struct matched_job new = jobs[i];
        set_type(&new, cheapest_type(matching, placed, &new));
        if (new.type == NO_TYPE)
            continue;
        jobs[i] = jobs[placed];
        size_t at = placed++;
        for (; at && by_run(&new, &jobs[at - 1]) < 0; at--)
            jobs[at] = jobs[at - 1];
        jobs[at] = new;
    }
    return true;
}

void matching_free(struct matching *matching)
{
    for (int k = 0; k < MAX_TYPES; k++)
        mem_free(matching->busy[k].ends);
    assignment_free(&matching->assignment);
    mem_free(matching->jobs);
    mem_free(matching->places);
    mem_free(matching->free_times);
}
