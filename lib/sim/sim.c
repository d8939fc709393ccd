#include "sim/sim.h"

#include "sim/dependencies.h"
#include "sim/failures.h"
#include "sim/overload.h"
#include "sim/scheduler_set.h"

#include <stdlib.h>

enum { REPORT_EVERY = 4096, PATIENCE = 1000000 };

struct sim {
    struct execution execution;
    struct scheduler_set set;
    struct failures failures;
    struct interference interference;
    struct dependencies dependencies;
    struct arena arena;
    struct diag *diag;
    uint32_t next_order;
    size_t present, ended, orphans;
    double job_time; /* the integral of `present`, in job-microseconds */
};

static const struct job_spec *spec_at(const struct sim *sim, uint32_t submit_order)
{
    const struct workload *workload = sim->execution.workload;
    return &workload->jobs->specs[workload->by_submit[submit_order]];
}

static struct outcome *outcome_at(const struct sim *sim, uint32_t submit_order)
{
    return &sim->execution.outcomes[sim->execution.workload->by_submit[submit_order]];
}

static void end_job(struct sim *sim, uint32_t submit_order, enum job_status status)
{
    const struct sim_config *config = sim->execution.config;
    outcome_at(sim, submit_order)->status = (uint8_t)status;
    sim->present--;
    sim->execution.idle_steps = 0;
    dependencies_end(&sim->dependencies, submit_order);
    if (++sim->ended % REPORT_EVERY == 0 && config->progress)
        config->progress(config->progress_context, sim->ended,
                         sim->execution.workload->jobs->count);
}

static void on_rejected(void *context, struct job *job)
{
    end_job(context, job->submit_order, STATUS_REJECTED);
}

double finish_time_fairness(const struct workload *workload, const struct job_spec *spec, usec end,
                            double job_time)
{
    double jct = (double)(end - spec->submit_time), ideal = workload_work(workload, spec);
    if (jct <= 0 || ideal <= 0 || isinf(ideal))
        return NAN;
    double crowding =
        job_time / jct * workload_profile(workload, spec)->gpus / workload->cluster->gpus;
    return jct / (ideal * (crowding > 1 ? crowding : 1));
}

/* Until a job ends, its outcome's ftf holds job_time as of its submission. */
static bool complete_jobs(struct sim *sim)
{
    struct execution *execution = &sim->execution;
    for (struct timer *end; (end = timers_pop(&execution->ends, execution->now));) {
        struct job *job = sched_job_of_driver_state(execution->sched,
                                                    container_of(end, struct execution_job, end));
        if (execution_next_phase(execution, job))
            continue;
        struct outcome *outcome = &execution->outcomes[job->index];
        outcome->end_time = execution->now;
        outcome->ftf = finish_time_fairness(execution->workload, job->spec, execution->now,
                                            sim->job_time - outcome->ftf);
        end_job(sim, job->submit_order, STATUS_DONE);
        if (!scheduler_set_complete(&sim->set, job))
            return false;
    }
    return true;
}

static bool follows_a_rejected_job(const struct sim *sim, uint32_t submit_order)
{
    const struct jobs *jobs = sim->execution.workload->jobs;
    if (!jobs->after)
        return false;
    const uint32_t *edges = &jobs->after_start[sim->execution.workload->by_submit[submit_order]];
    for (uint32_t edge = edges[0]; edge < edges[1]; edge++)
        if (sim->execution.outcomes[jobs->after[edge]].status == STATUS_REJECTED)
            return true;
    return false;
}

static bool hand_over(struct sim *sim, uint32_t submit_order)
{
    bool can_run = sched_accepts(sim->execution.sched, spec_at(sim, submit_order));
    if (!can_run || follows_a_rejected_job(sim, submit_order)) {
        sim->orphans += can_run;
        end_job(sim, submit_order, STATUS_REJECTED);
        return true;
    }
    sim->execution.idle_steps = 0;
    return scheduler_set_submit(&sim->set, submit_order, sim->present);
}

static int later_first(const void *left, const void *right)
{
    return *(const uint32_t *)left > *(const uint32_t *)right ? -1 : 1;
}

static bool hand_over_ready(struct sim *sim)
{
    struct dependencies *dependencies = &sim->dependencies;
    if (dependencies->ready_count > 1)
        qsort(dependencies->ready, dependencies->ready_count, sizeof(uint32_t), later_first);
    while (dependencies->ready_count)
        if (!hand_over(sim, dependencies->ready[--dependencies->ready_count]))
            return false;
    return true;
}

static usec next_arrival(const struct sim *sim)
{
    if (sim->dependencies.ready_count)
        return sim->execution.now;
    bool more = sim->next_order < sim->execution.workload->jobs->count;
    return more ? spec_at(sim, sim->next_order)->submit_time : TIME_NEVER;
}

static bool submit_jobs(struct sim *sim)
{
    while (hand_over_ready(sim)) {
        if (next_arrival(sim) > sim->execution.now)
            return true;
        uint32_t submit_order = sim->next_order++;
        sim->present++;
        *outcome_at(sim, submit_order) =
            (struct outcome){.start_time = TIME_NONE,
                             .end_time = TIME_NONE,
                             .ftf = sim->job_time,
                             .cost = sim->execution.priced ? 0 : NAN,
                             .energy_kwh = sim->execution.metered ? 0 : NAN};
        if (dependencies_submit(&sim->dependencies, submit_order) && !hand_over(sim, submit_order))
            break;
    }
    return false;
}

static bool change_nodes(struct sim *sim)
{
    for (struct outage_edge change; failures_pop(&sim->failures, sim->execution.now, &change);)
        if (!scheduler_set_change_node(&sim->set, change))
            return false;
    return true;
}

/* When the next thing happens. Timers and failures are not waited for once they have led to no work
 * for a long time: jobs may be taking turns that are shorter than a restart, or always fail. */
static usec next_event(const struct sim *sim)
{
    const struct execution *execution = &sim->execution;
    if (execution->idle_steps > PATIENCE + 16 * sim->present)
        return next_arrival(sim);
    usec next = usec_min(next_arrival(sim), timers_next(&execution->ends));
    if (sim->set.contended || sim->failures.node_count)
        next = usec_min(
            next, usec_min(scheduler_set_next_launch(&sim->set), failures_next(&sim->failures)));
    return usec_min(next, scheduler_set_next_wake(&sim->set));
}

static bool run_events(struct sim *sim)
{
    struct execution *execution = &sim->execution;
    size_t total = execution->workload->jobs->count;
    usec start = execution->now;
    for (usec now; sim->ended < total && (now = next_event(sim)) < TIME_NEVER;) {
        now = usec_max(now, start); /* an outage may begin before the first job */
        sim->job_time += (double)sim->present * (double)(now - execution->now);
        execution->now = now;
        execution->idle_steps += !execution->ends.count;
        scheduler_set_advance(&sim->set);
        if (!complete_jobs(sim) || (sim->failures.node_count && !change_nodes(sim)) ||
            (sim->set.contended && !scheduler_set_launch(&sim->set)) || !submit_jobs(sim) ||
            !scheduler_set_decide(&sim->set))
            return false;
    }
    return true;
}

static void close_books(struct sim *sim)
{
    struct execution *execution = &sim->execution;
    const char *policy = execution->config->sched.policy->spec.typed;
    size_t total = execution->workload->jobs->count;
    scheduler_set_finish(&sim->set);
    for (size_t j = 0; j < total; j++)
        if (execution->outcomes[j].status != STATUS_DONE)
            execution->outcomes[j].ftf = NAN;
    if (execution->metered)
        execution_charge_idle(execution);
    if (sim->orphans)
        diag_warn(sim->diag, "%s: rejected %zu jobs that come after a rejected one",
                  escaped(policy).text, sim->orphans);
    if (sim->ended < total)
        diag_warn(sim->diag, "%s: %zu jobs are unfinished: the run could make no more progress",
                  escaped(policy).text, total - sim->ended);
}

static bool prepare(struct sim *sim)
{
    struct execution *execution = &sim->execution;
    const struct workload *workload = execution->workload;
    execution->now = next_arrival(sim);
    if (workload->after_delay)
        execution->last_nodes = arena_array(&sim->arena, uint32_t, workload->jobs->count);
    if (sim_has_contention(execution->config) && !execution->as_recorded) {
        execution->interference = &sim->interference;
        execution->left_nodes = arena_array(&sim->arena, uint32_t, workload->cluster->node_count);
        if (!interference_init(&sim->interference, workload, sched_groups_by_gpu(execution->sched),
                               &sim->arena))
            return false;
    }
    return dependencies_init(&sim->dependencies, workload, &sim->arena) &&
           failures_init(&sim->failures, execution->config, execution->now, &sim->arena);
}

bool sim_run(const struct sim_config *config, struct outcome *outcomes, struct diag *diag)
{
    const struct workload *workload = config->sched.workload;
    if (!overload_check(config->sched.policy, workload, diag))
        return false;
    struct sim sim = {
        .execution = {.config = config,
                      .workload = workload,
                      .outcomes = outcomes,
                      .as_recorded = config->sched.policy->policy->needs & NEEDS_RECORD,
                      .priced = cluster_has_prices(workload->cluster),
                      .metered = cluster_has_watts(workload->cluster)},
        .set = {&sim.execution, .diag = diag, .rejected = on_rejected, .context = &sim},
        .diag = diag,
    };
    bool ok = scheduler_set_start(&sim.set, &sim.arena) && (prepare(&sim) || fail_memory(diag)) &&
              run_events(&sim);
    if (ok)
        close_books(&sim);
    scheduler_set_free(&sim.set);
    timers_free(&sim.execution.ends);
    arena_free(&sim.arena);
    return ok;
}
