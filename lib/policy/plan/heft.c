/* heft: take jobs by upward rank, the longest path of mean run times and after_delay to the end of
 * their graph, and put each where it finishes earliest, gaps included (Topcuoglu, Hariri and Wu,
 * IEEE TPDS 2002).
 *
 * Departures: jobs submitted together are one graph, planned around those before them; a processor
 * is a node, of which those of the job's predecessors and 16 others are tried; and a gang that no
 * node holds is planned by type alone. */
#include "policy/plan/plan.h"

#include <stdlib.h>

enum { OTHER_NODES = 16, STEPS_KEPT = 256 };

struct heft {
    struct plan plan;
    struct calendar *gpu_groups; /* only where after_delay makes nodes matter */
    uint32_t next_group;
};

struct ranked {
    usec batch; /* when it and all that it follows are submitted */
    double rank;
    uint32_t place; /* in plan.tasks */
};

static double mean_length(const struct plan *plan, uint32_t job)
{
    const struct job_profile *profile = task_profile(plan, job);
    double sum = 0, weights = 0;
    for (int i = 0; i < task_type_count(profile); i++) {
        int type = task_type(profile, i);
        double weight = type == NO_TYPE ? 1 : plan->setup.workload->cluster->types[type].gpus;
        sum += weight * (double)task_length(plan, job, type);
        weights += weight;
    }
    return sum / weights;
}

static void rank_tasks(const struct plan *plan, struct ranked *by_job)
{
    const usec *delays = plan->setup.workload->after_delay;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        by_job[job] = (struct ranked){plan->jobs->specs[job].submit_time, 0, (uint32_t)t};
        for (uint32_t link = first_link(plan, job); link < first_link(plan, job + 1); link++)
            by_job[job].batch = usec_max(by_job[job].batch, by_job[plan->jobs->after[link]].batch);
    }
    for (size_t t = plan->task_count; t--;) {
        uint32_t job = plan->tasks[t];
        by_job[job].rank += mean_length(plan, job);
        for (uint32_t link = first_link(plan, job); link < first_link(plan, job + 1); link++) {
            struct ranked *before = &by_job[plan->jobs->after[link]];
            if (before->batch == by_job[job].batch)
                before->rank =
                    fmax(before->rank, by_job[job].rank + (double)(delays ? delays[link] : 0));
        }
    }
}

/* Ranks that differ by rounding alone are equal. */
static int by_rank(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    if (rint(a->rank) != rint(b->rank))
        return a->rank > b->rank ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static void try_group(const struct heft *self, uint32_t job, uint32_t gpu_group,
                      struct plan_slot *best)
{
    const struct plan *plan = &self->plan;
    const struct cluster *cluster = plan->setup.workload->cluster;
    const struct demand *demand = &task_profile(plan, job)->demand;
    int type = cluster->gpu_groups[gpu_group].type;
    if (!(demand->types & type_bit(type)) || cluster->gpu_groups[gpu_group].gpus < demand->gpus ||
        !node_in_partition(&cluster->nodes[cluster->gpu_groups[gpu_group].node], demand->partition))
        return;
    usec length = task_length(plan, job, type), start = task_ready(plan, job, type, gpu_group),
         from;
    do {
        from = calendar_earliest(&self->gpu_groups[gpu_group], start, demand_share(demand), length);
        start = calendar_earliest(&plan->calendars[type], from, demand_share(demand), length);
    } while (start != from);
    if (start + length < best->end)
        *best = (struct plan_slot){start, start + length, type, gpu_group};
}

static struct plan_slot best_slot(struct heft *self, uint32_t job)
{
    const struct plan *plan = &self->plan;
    const struct job_profile *profile = task_profile(plan, job);
    size_t gpu_groups = self->gpu_groups ? plan->setup.workload->cluster->gpu_group_count : 0;
    struct plan_slot best = {.end = TIME_NEVER + 1};
    for (uint32_t link = first_link(plan, job); gpu_groups && link < first_link(plan, job + 1);
         link++)
        if (plan->slots[plan->jobs->after[link]].gpu_group != NO_NAME)
            try_group(self, job, plan->slots[plan->jobs->after[link]].gpu_group, &best);
    for (size_t i = 0; i < gpu_groups && i < OTHER_NODES; i++)
        try_group(self, job, self->next_group++ % gpu_groups, &best);
    bool on_a_node = best.end <= TIME_NEVER;
    for (int i = 0; !on_a_node && i < task_type_count(profile); i++) {
        struct plan_slot slot = plan_gap(plan, job, task_type(profile, i));
        best = slot.end < best.end ? slot : best;
    }
    return best;
}

/* Under overload the oldest gaps are given up, so that a search for one stays short. */
static void trim(struct calendar *calendar, usec now)
{
    size_t kept = STEPS_KEPT + 2 * (size_t)(calendar->whole / WHOLE_GPU);
    if (calendar->count > 2 * kept)
        calendar_forget(calendar, usec_max(now, calendar->steps[calendar->count - kept].time));
}

static void plan_task(struct heft *self, uint32_t job, usec now)
{
    struct plan *plan = &self->plan;
    struct plan_slot slot = plan->slots[job] = best_slot(self, job);
    plan_book(plan, job, 1);
    if (slot.type != NO_TYPE)
        trim(&plan->calendars[slot.type], now);
    if (slot.gpu_group == NO_NAME || !self->gpu_groups)
        return;
    plan->failed |= !calendar_book(&self->gpu_groups[slot.gpu_group], slot.start, slot.end,
                                   demand_share(&task_profile(plan, job)->demand));
    trim(&self->gpu_groups[slot.gpu_group], now);
}

static bool open_groups(struct heft *self, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    if (!setup->workload->after_delay)
        return true;
    self->gpu_groups = arena_array(setup->arena, struct calendar, cluster->gpu_group_count);
    for (size_t b = 0; self->gpu_groups && b < cluster->gpu_group_count; b++)
        if (!calendar_reset(&self->gpu_groups[b], self->plan.origin,
                            (int64_t)cluster->gpu_groups[b].gpus * WHOLE_GPU))
            return false;
    return self->gpu_groups;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct heft *self = state;
    struct plan *plan = &self->plan;
    if (!plan_create(plan, setup, MAX_JOBS, false))
        return false;
    struct ranked *by_job = mem_calloc(plan->jobs->count + plan->task_count, sizeof *by_job);
    plan->failed = !by_job || !open_groups(self, setup);
    if (!plan->failed) {
        struct ranked *order = by_job + plan->jobs->count;
        rank_tasks(plan, by_job);
        for (size_t t = 0; t < plan->task_count; t++)
            order[t] = by_job[plan->tasks[t]];
        qsort(order, plan->task_count, sizeof *order, by_rank);
        for (size_t t = 0; t < plan->task_count && !plan->failed; t++)
            plan_task(self, plan->tasks[order[t].place], order[t].batch);
        plan->best = plan->slots;
    }
    mem_free(by_job);
    return !plan->failed || fail_memory(setup->diag);
}

static void destroy(void *state)
{
    struct heft *self = state;
    for (size_t b = 0; self->gpu_groups && b < self->plan.setup.workload->cluster->gpu_group_count;
         b++)
        calendar_free(&self->gpu_groups[b]);
    plan_destroy(state);
}

const struct policy heft_policy = {
    .name = "heft",
    .summary = "job graphs by longest remaining path, each job where it finishes earliest",
    .state_bytes = sizeof(struct heft),
    .create = create,
    .destroy = destroy,
    PLANNED_POLICY,
};
