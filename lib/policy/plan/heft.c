/* heft: take jobs by upward rank, the longest path of mean run times and after_delay to the end of
 * their graph, and put each where it finishes earliest, gaps included (Topcuoglu, Hariri and Wu,
 * IEEE TPDS 2002).
 *
 * Departures: jobs submitted together are one graph, planned around those before them; a processor
 * is a node, of which those of the job's predecessors and 16 others of each type are tried; and a
 * gang that no node holds is planned by type alone. */
#include "policy/plan/plan.h"

#include "base/order.h"

#include <stdlib.h>

enum { OTHER_NODES = 16, STEPS_KEPT = 256 };

struct heft {
    struct plan plan;
    /* The free GPUs of each group, where after_delay makes nodes matter to a plan that counts. */
    struct step_function *gpu_groups;
    uint32_t *next_of_type; /* with after_delay, by GPU group: a ring of the groups of its type */
    uint32_t last_tried[MAX_TYPES]; /* of the other nodes of each type */
    usec *recent_starts;            /* in a plan by node: those of the tasks since the last trim */
    size_t recent_count, recent_limit;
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
        double weight = type == NO_TYPE ? 1 : plan->trace->cluster->types[type].gpus;
        sum += weight * (double)task_length(plan, job, type);
        weights += weight;
    }
    return sum / weights;
}

static void rank_tasks(const struct plan *plan, struct ranked *by_job)
{
    const usec *delays = plan->trace->after_delay;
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

static void try_group(struct heft *self, uint32_t job, uint32_t gpu_group, struct plan_slot *best)
{
    struct plan *plan = &self->plan;
    const struct cluster *cluster = plan->trace->cluster;
    const struct demand *demand = &task_profile(plan, job)->demand;
    int type = cluster->gpu_groups[gpu_group].type;
    if (!(demand->types & type_bit(type)) || cluster->gpu_groups[gpu_group].gpus < demand->gpus ||
        !node_in_partition(&cluster->nodes[cluster->gpu_groups[gpu_group].node], demand->partition))
        return;
    struct plan_slot slot = plan_gap(plan, job, type, gpu_group);
    usec length = task_length(plan, job, type);
    for (usec from = TIME_NONE; self->gpu_groups && slot.start != from;) {
        from = step_function_earliest(&self->gpu_groups[gpu_group], slot.start,
                                      demand_share(demand), length);
        slot.start =
            step_function_earliest(&plan->profile.gpus[type], from, demand_share(demand), length);
        slot.end = slot.start + length;
    }
    if (slot.start < TIME_NEVER && slot.end < best->end)
        *best = slot;
}

static struct plan_slot best_slot(struct heft *self, uint32_t job)
{
    struct plan *plan = &self->plan;
    const struct job_profile *profile = task_profile(plan, job);
    size_t gpu_groups = plan->trace->after_delay ? plan->trace->cluster->gpu_group_count : 0;
    struct plan_slot best = {.end = TIME_NEVER + 1};
    for (uint32_t link = first_link(plan, job); gpu_groups && link < first_link(plan, job + 1);
         link++)
        if (plan->trial.slots[plan->jobs->after[link]].gpu_group != NO_NAME)
            try_group(self, job, plan->trial.slots[plan->jobs->after[link]].gpu_group, &best);
    for (type_set rest = gpu_groups ? profile->demand.types : 0; rest; rest &= rest - 1) {
        uint32_t *at = &self->last_tried[lowest_bit(rest)], before = *at;
        for (int i = 0; i < OTHER_NODES && (!i || *at != before); i++)
            try_group(self, job, *at = self->next_of_type[*at], &best);
    }
    bool on_a_node = best.end <= TIME_NEVER;
    for (int i = 0; !on_a_node && i < task_type_count(profile); i++) {
        struct plan_slot slot = plan_gap(plan, job, task_type(profile, i), NO_NAME);
        best = slot.end < best.end ? slot : best;
    }
    return best;
}

/* Under overload the oldest gaps are given up, so that a search for one stays short. */
static void trim(struct step_function *gpus, int32_t count, usec now)
{
    size_t kept = STEPS_KEPT + 2 * (size_t)count, steps = (size_t)gpus->step_count + 1;
    if (steps <= 2 * kept)
        return;
    struct step_cursor at = step_function_seek(gpus, gpus->origin);
    while (steps-- > kept)
        step_function_next(gpus, &at);
    step_function_forget(gpus, usec_max(now, at.start));
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(*(const usec *)left, *(const usec *)right);
}

/* By node, the gaps that are given up are those before nine in ten of the recent tasks. */
static void trim_nodes(struct heft *self, usec start, usec now)
{
    availability_advance(&self->plan.profile, now);
    self->recent_starts[self->recent_count++] = start;
    if (self->recent_count < self->recent_limit)
        return;
    qsort(self->recent_starts, self->recent_count, sizeof(usec), by_time);
    availability_advance(&self->plan.profile, self->recent_starts[self->recent_count / 10]);
    self->recent_count = 0;
}

static void plan_task(struct heft *self, uint32_t job, usec now)
{
    struct plan *plan = &self->plan;
    const struct cluster *cluster = plan->trace->cluster;
    struct plan_slot slot = plan->trial.slots[job] = best_slot(self, job);
    plan_book(plan, job, 1);
    if (plan->profile.by_node)
        trim_nodes(self, slot.start, now);
    else if (slot.type != NO_TYPE)
        trim(&plan->profile.gpus[slot.type], cluster->types[slot.type].gpus, now);
    if (slot.gpu_group == NO_NAME || !self->gpu_groups)
        return;
    plan->profile.failed |=
        !step_function_add(&self->gpu_groups[slot.gpu_group], slot.start, slot.end,
                           -demand_share(&task_profile(plan, job)->demand));
    trim(&self->gpu_groups[slot.gpu_group], cluster->gpu_groups[slot.gpu_group].gpus, now);
}

static bool link_groups(struct heft *self, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->trace->cluster;
    uint32_t *next = self->next_of_type =
        arena_array(setup->arena, uint32_t, cluster->gpu_group_count);
    type_set seen = 0;
    for (uint32_t g = 0; next && g < cluster->gpu_group_count; g++) {
        int type = cluster->gpu_groups[g].type;
        uint32_t last = seen & type_bit(type) ? self->last_tried[type] : g;
        next[g] = last == g ? g : next[last];
        next[last] = self->last_tried[type] = g;
        seen |= type_bit(type);
    }
    return next;
}

static bool open_nodes(struct heft *self, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->trace->cluster;
    if (setup->trace->after_delay && !link_groups(self, setup))
        return false;
    if (self->plan.profile.by_node) {
        self->recent_limit = 2 * (STEPS_KEPT + (size_t)cluster->gpus);
        return (self->recent_starts = arena_array(setup->arena, usec, self->recent_limit));
    }
    if (!setup->trace->after_delay)
        return true;
    self->gpu_groups = arena_array(setup->arena, struct step_function, cluster->gpu_group_count);
    for (size_t g = 0; self->gpu_groups && g < cluster->gpu_group_count; g++)
        step_function_reset(&self->gpu_groups[g], self->plan.origin,
                            (int64_t)cluster->gpu_groups[g].gpus * WHOLE_GPU);
    return self->gpu_groups;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct heft *self = state;
    struct plan *plan = &self->plan;
    if (!plan_create(plan, setup, MAX_JOBS, false))
        return false;
    struct ranked *by_job = mem_calloc(plan->jobs->count + plan->task_count, sizeof *by_job);
    plan->profile.failed = !by_job || !open_nodes(self, setup);
    if (!plan->profile.failed) {
        struct ranked *order = by_job + plan->jobs->count;
        rank_tasks(plan, by_job);
        for (size_t t = 0; t < plan->task_count; t++)
            order[t] = by_job[plan->tasks[t]];
        qsort(order, plan->task_count, sizeof *order, by_rank);
        for (size_t t = 0; t < plan->task_count && !plan->profile.failed; t++)
            plan_task(self, plan->tasks[order[t].place], order[t].batch);
        plan->best = plan->trial;
    }
    mem_free(by_job);
    return !plan->profile.failed || fail_memory(setup->diag);
}

static void destroy(void *state)
{
    struct heft *self = state;
    for (size_t b = 0; self->gpu_groups && b < self->plan.trace->cluster->gpu_group_count; b++)
        step_function_free(&self->gpu_groups[b]);
    plan_destroy(state);
}

const struct policy heft_policy = {
    .name = "heft",
    .summary = "job graphs by longest remaining path, each job where it finishes earliest",
    .options = runtime_exact_options,
    .state_bytes = sizeof(struct heft),
    .create = create,
    .destroy = destroy,
    PLANNED_POLICY,
};
