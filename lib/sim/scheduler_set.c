#include "sim/scheduler_set.h"

#include "base/sort.h"
#include "policy/actions.h"
#include "sched/withhold.h"
#include "sim/contention.h"
#include "sim/goodput.h"
#include "sim/network.h"

static void tell_everyone(struct scheduler_set *set)
{
    for (int i = 0; i < set->count; i++)
        set->schedulers[i].has_news = true;
}

static void occupy(struct scheduler *scheduler, struct job *job)
{
    struct scheduler_set *set = scheduler->set;
    struct execution *execution = set->execution;
    const struct placement *placement = sched_placement(job);
    if (execution->interference && !contention_enter(execution, job))
        (void)fail_memory(set->diag);
    if (execution->network && !network_enter(execution, job))
        (void)fail_memory(set->diag);
    if (!set->contended || !placement)
        return;
    scheduler->share += demand_share(&job->profile->demand);
    execution_job_of(execution, job)->shared_alloc = shared_state_take(
        &set->shared, placement, &job->profile->demand, (int)(scheduler - set->schedulers));
    if (!execution_job_of(execution, job)->shared_alloc)
        (void)fail_memory(set->diag);
}

static void on_started(void *context, struct job *job, bool stayed)
{
    struct scheduler *scheduler = context;
    struct scheduler_set *set = scheduler->set;
    struct execution *execution = set->execution;
    bool at_once = stayed || !set->options.decision_delay || execution->as_recorded;
    if (!at_once)
        scheduler->busy_until =
            usec_max(scheduler->busy_until, execution->now) + set->options.decision_delay;
    if (execution->reasons && !stayed)
        wait_reasons_started(execution->reasons, scheduler->sched, job);
    if (at_once) {
        execution_started(execution, job, stayed, execution->now);
        occupy(scheduler, job);
        return;
    }
    struct execution_job *running = execution_job_of(execution, job);
    execution_started(execution, job, false, scheduler->busy_until);
    timers_set(&execution->ends, &running->end, TIME_NEVER); /* until it launches */
    running->launch.order = job->submit_order;
    timers_set(&set->launches, &running->launch, scheduler->busy_until);
}

/* All schedulers count against the same limits, from a job's decision on. The others may never have
 * had that job in their view, so the shared state does not tell them that it has gone. */
static void note_freed_limits(struct scheduler_set *set, const struct scheduler *owner)
{
    for (struct scheduler *at = set->schedulers; at < set->schedulers + set->count; at++)
        at->limits_freed |= at != owner;
    if (!set->deciding)
        tell_everyone(set);
}

static void on_stopping(void *context, struct job *job)
{
    struct scheduler *scheduler = context;
    struct scheduler_set *set = scheduler->set;
    struct execution_job *running = execution_job_of(set->execution, job);
    bool restarts = set->options.preempted == PREEMPTED_RESTART && sched_is_preempted(job);
    double saved_work_left = restarts ? execution_roll_back(set->execution, job) : 0;
    if (set->execution->goodput && !restarts && sched_is_preempted(job))
        execution_save(set->execution, job);
    if (set->execution->reasons && (running->ended || sched_is_preempted(job)))
        wait_reasons_stopping(set->execution->reasons, scheduler->sched, job, !running->ended);
    execution_stopping(set->execution, job);
    if (restarts)
        sched_set_work_left(scheduler->sched, job, saved_work_left);
    if (running->resident)
        contention_leave(set->execution, job);
    if (running->step)
        network_leave(set->execution, job);
    if (job->quotas && set->count > 1)
        note_freed_limits(set, scheduler);
    if (!running->shared_alloc)
        return;
    scheduler->share -= demand_share(running->shared_alloc->demand);
    shared_state_release(&set->shared, running->shared_alloc);
    running->shared_alloc = NULL;
    if (set->deciding)
        set->has_preempted = true;
    else if (set->count > 1)
        tell_everyone(set);
}

static void on_rejected(void *context, struct job *job)
{
    struct scheduler_set *set = ((struct scheduler *)context)->set;
    set->rejected(set->context, job);
}

static double work_after_restart(void *context, struct job *job)
{
    return execution_saved_work_left(((struct scheduler *)context)->set->execution, job);
}

static usec save_time(void *context, const struct job *job)
{
    return goodput_save_time(((struct scheduler *)context)->set->execution, job);
}

static void on_regrouped(void *context, struct job *job)
{
    struct scheduler *scheduler = context;
    if (scheduler->set->execution->reasons)
        wait_reasons_regrouped(scheduler->set->execution->reasons, scheduler->sched, job);
}

static bool start_scheduler(struct scheduler_set *set, int index)
{
    struct scheduler *scheduler = &set->schedulers[index];
    const struct sim_config *whole = set->execution->config;
    struct sched_config config = whole->sched;
    config.seed += (uint64_t)index << 32;
    config.rounds_only = set->round;
    if (set->options.architecture == SAMPLING || (set->options.architecture == HYBRID && index))
        config.placer = &set->sampler;
    struct sched_driver driver = {
        scheduler,
        sizeof(struct execution_job),
        on_stopping,
        on_started,
        on_rejected,
        .regrouped = on_regrouped,
        .work_after_move = set->options.preempted == PREEMPTED_RESTART ? work_after_restart : NULL,
        .save_time = set->options.preempted == PREEMPTED_RESTART ? NULL : save_time,
        .books_nodes = set->contended || sim_has_failures(whole) || whole->sched.workload->services,
        .no_pairs = set->contended,
        .shares_limits_with = index ? set->schedulers->sched : NULL,
        .speed_changes = &set->execution->speed_changes,
        .any_gpus = !whole->timeline && !sim_has_contention(whole)};
    /* All would give the same warnings at their start. */
    struct diag *diag = set->diag, loud = *diag;
    diag->warn = index ? NULL : diag->warn;
    *scheduler = (struct scheduler){set, sched_create(&config, &driver, diag), -TIME_NEVER,
                                    .decided_at = -TIME_NEVER};
    diag->warn = loud.warn;
    return scheduler->sched;
}

bool scheduler_set_start(struct scheduler_set *set, struct arena *arena)
{
    struct execution *execution = set->execution;
    const struct workload *workload = execution->workload;
    set->options = execution->config->options;
    /* What was recorded has had its delays already. */
    set->count = set->options.schedulers && !execution->as_recorded ? set->options.schedulers : 1;
    set->contended = set->count > 1 || (set->options.decision_delay && !execution->as_recorded);
    if (set->options.decide_in_rounds && !execution->as_recorded)
        set->round = execution->config->sched.round;
    set->deferred = set->contended || set->round;
    if (set->count > 1 && workload->power.capped)
        return fail_usage(set->diag, "--power-cap needs a single scheduler");
    if (!placer_choose(&set->sampler, "sample", arena, set->diag))
        return false;
    if (set->contended &&
        (!(set->down = arena_array(arena, struct shared_alloc *, workload->cluster->node_count)) ||
         !shared_state_init(&set->shared, workload, set->count, arena)))
        return fail_memory(set->diag);
    for (int i = 0; i < set->count; i++)
        if (!start_scheduler(set, i))
            return false;
    execution->sched = set->schedulers->sched;
    return network_start(execution, arena) || fail_memory(set->diag);
}

void scheduler_set_free(struct scheduler_set *set)
{
    for (int i = 0; i < set->count; i++)
        sched_free(set->schedulers[i].sched);
    timers_free(&set->launches);
}

void scheduler_set_advance(struct scheduler_set *set)
{
    for (int i = 0; i < set->count; i++)
        sched_advance(set->schedulers[i].sched, set->execution->now);
}

static struct scheduler *scheduler_of(struct scheduler_set *set, struct job *job)
{
    return &set->schedulers[execution_job_of(set->execution, job)->scheduler];
}

static bool give(struct scheduler *scheduler, uint32_t submit_order, const struct job_past *past)
{
    struct scheduler_set *set = scheduler->set;
    struct job *job = sched_resume(scheduler->sched, submit_order, past);
    scheduler->has_news = true;
    if (!job)
        return false;
    execution_job_of(set->execution, job)->scheduler = (uint8_t)(scheduler - set->schedulers);
    set->execution->records[job->index].job = job;
    if (set->execution->reasons)
        wait_reasons_arrived(set->execution->reasons, scheduler->sched, job);
    return true;
}

static bool requeue(struct scheduler_set *set, struct job *job, double work_left,
                    int32_t preemptions)
{
    struct scheduler *scheduler = scheduler_of(set, job);
    const struct outcome *outcome = &set->execution->outcomes[job->index];
    double work = workload_work(set->execution->workload, job->spec);
    uint32_t submit_order = job->submit_order;
    if (set->execution->reasons)
        wait_reasons_stopping(set->execution->reasons, scheduler->sched, job, false);
    return sched_evict(scheduler->sched, job) &&
           give(scheduler, submit_order,
                &(struct job_past){outcome->start_time, outcome->held, preemptions,
                                   work - work_left});
}

/* The job no longer waits for its launch. Its scheduler has made no decision since it chose it. */
static void end_delay(struct scheduler_set *set, struct job *job)
{
    if (set->execution->reasons)
        wait_reasons_delayed(set->execution->reasons, job->index,
                             scheduler_of(set, job)->decided_at, set->execution->now);
}

bool scheduler_set_launch(struct scheduler_set *set)
{
    struct execution *execution = set->execution;
    for (struct timer *timer; (timer = timers_pop(&set->launches, execution->now));) {
        struct job *job = sched_job_of_driver_state(
            execution->sched, container_of(timer, struct execution_job, launch));
        end_delay(set, job);
        if (!execution_job_of(execution, job)->met_drain &&
            shared_state_has_room(&set->shared, sched_placement(job), &job->profile->demand)) {
            execution_started(execution, job, false, execution->now);
            occupy(scheduler_of(set, job), job);
            continue;
        }
        execution->outcomes[job->index].conflicts++;
        if (!requeue(set, job, job->work_left, job->preemptions))
            return false;
    }
    return true;
}

bool scheduler_set_complete(struct scheduler_set *set, struct job *job)
{
    struct scheduler *scheduler = scheduler_of(set, job);
    scheduler->has_news = execution_job_of(set->execution, job)->ended = true;
    return sched_complete(scheduler->sched, job);
}

bool scheduler_set_cancel(struct scheduler_set *set, struct job *job)
{
    struct execution *execution = set->execution;
    struct scheduler *scheduler = scheduler_of(set, job);
    uint32_t index = job->index;
    scheduler->has_news = true;
    if (execution_job_of(execution, job)->launch.position)
        end_delay(set, job);
    timers_set(&set->launches, &execution_job_of(execution, job)->launch, TIME_NEVER);
    return (!job->running ||
            requeue(set, job, job_work_left(job, execution->now), job->preemptions)) &&
           sched_cancel(scheduler->sched, execution->records[index].job);
}

static bool is_on_node(const struct scheduler_set *set, const struct job *job, uint32_t node)
{
    const struct placement *placement = sched_placement(job);
    const struct cluster *cluster = set->execution->workload->cluster;
    const struct node *row = &cluster->nodes[node];
    if (row->gpu_group_count) {
        const struct gpu_group *first = &cluster->gpu_groups[row->first_group];
        const struct gpu_group *last = first + row->gpu_group_count - 1;
        uint32_t gpus = last->first_gpu + (uint32_t)last->gpus - first->first_gpu;
        for (int32_t i = 0; i < placement->count; i++)
            if (placement->gpus[i] - first->first_gpu < gpus)
                return true;
    }
    for (int32_t i = 0; !placement->count && i < placement->node_count; i++)
        if (placement_node(placement, i) == node)
            return true;
    return false;
}

struct job *scheduler_set_next_running(struct scheduler_set *set, struct job *job)
{
    for (int i = job ? execution_job_of(set->execution, job)->scheduler : 0; i < set->count; i++)
        while ((job = sched_next_running(set->schedulers[i].sched, job)))
            if (sched_placement(job) && !execution_job_of(set->execution, job)->launch.position)
                return job;
    return NULL;
}

bool scheduler_set_evict(struct scheduler_set *set, struct job *job, enum eviction_cause cause)
{
    struct execution *execution = set->execution;
    bool saves = cause == EVICTED_FOR_SERVICE
                     ? set->options.preempted == PREEMPTED_RESUME
                     : cause == EVICTED_BY_RECLAIM && goodput_saves_in_notice(execution, job);
    double work_left = saves ? execution_save(execution, job) : execution_roll_back(execution, job);
    if (execution->goodput && cause != EVICTED_FOR_SERVICE)
        goodput_lost_node(execution, job, saves);
    if (!saves && cause != EVICTED_FOR_SERVICE) {
        execution->outcomes[job->index].failures++;
        if (!set->failed(set->context, job, work_left))
            return false;
    }
    return requeue(set, job, work_left, job->preemptions + 1);
}

static int by_submit_order(const void *left, const void *right)
{
    const struct job *a = *(struct job *const *)left, *b = *(struct job *const *)right;
    return a->submit_order < b->submit_order ? -1 : 1;
}

/* Evicts the jobs of a node that goes down. Some policies queue them in the order in which they are
 * told, so that is the submit order. */
static bool evict_from(struct scheduler_set *set, uint32_t node, enum eviction_cause cause)
{
    struct job **jobs = NULL;
    size_t count = 0, capacity = 0;
    bool ok = true;
    for (struct job *job = NULL; ok && (job = scheduler_set_next_running(set, job));)
        if (is_on_node(set, job, node) &&
            (ok = array_reserve(jobs, capacity, count + 1) || fail_memory(set->diag)))
            jobs[count++] = job;
    sort_few(jobs, count, sizeof *jobs, by_submit_order);
    for (size_t i = 0; ok && i < count; i++)
        ok = scheduler_set_evict(set, jobs[i], cause);
    mem_free(jobs);
    return ok;
}

/* A node that starts to drain takes none of the jobs that are still to launch there. */
static void bar_launches(struct scheduler_set *set, uint32_t node)
{
    for (size_t i = 1; i <= set->launches.count; i++) {
        struct execution_job *chosen =
            container_of(set->launches.entries[i].timer, struct execution_job, launch);
        chosen->met_drain |=
            is_on_node(set, sched_job_of_driver_state(set->execution->sched, chosen), node);
    }
}

/* Evicts the jobs of a node that goes down, and sets the pace of those on one that straggles. */
static bool tell_jobs(struct scheduler_set *set, struct outage_edge change)
{
    if (change.kind != OUTAGE_SLOW)
        return change.sign < 0 || change.kind == OUTAGE_DRAIN ||
               evict_from(set, change.node,
                          change.kind == OUTAGE_RECLAIM ? EVICTED_BY_RECLAIM : EVICTED_BY_FAILURE);
    for (struct job *job = NULL; (job = scheduler_set_next_running(set, job));)
        if (is_on_node(set, job, change.node))
            goodput_repace(set->execution, job);
    return true;
}

bool scheduler_set_withhold(struct scheduler_set *set, const struct placement *placement,
                            struct shared_alloc **shared, int sign)
{
    static const struct demand gpus_alone = {.gpus = 1, .share = WHOLE_GPU, .partition = NO_NAME};
    for (int i = 0; i < set->count; i++)
        sched_withhold(set->schedulers[i].sched, placement, sign);
    tell_everyone(set);
    if (!set->contended)
        sched_book_foreign(set->schedulers->sched, placement, &gpus_alone, sign);
    else if (sign > 0 && !(*shared = shared_state_take(&set->shared, placement, &gpus_alone, -1)))
        return fail_memory(set->diag);
    else if (sign < 0 && *shared)
        shared_state_release(&set->shared, *shared);
    return true;
}

const struct capacity *scheduler_set_capacity(const struct scheduler_set *set)
{
    return set->contended ? &set->shared.truth : sched_capacity(set->execution->sched);
}

bool scheduler_set_change_node(struct scheduler_set *set, struct outage_edge change)
{
    for (int i = 0; i < set->count; i++) {
        struct sched *sched = set->schedulers[i].sched;
        if (!sched_track_nodes(sched))
            return false;
        if (change.kind == OUTAGE_DRAIN)
            sched_node_drain(sched, change.node, change.sign);
    }
    if (change.kind == OUTAGE_DRAIN && change.sign > 0)
        bar_launches(set, change.node);
    if (!tell_jobs(set, change))
        return false;
    if (change.kind == OUTAGE_SLOW)
        return true;
    tell_everyone(set);
    if (change.sign < 0 && set->execution->reasons)
        wait_reasons_node_returned(set->execution->reasons, change.node, set->execution->now);
    if (change.kind == OUTAGE_DRAIN)
        return true;
    if (!set->contended)
        sched_node_down(set->schedulers->sched, change.node, change.sign);
    else if (change.sign < 0)
        shared_state_release(&set->shared, set->down[change.node]);
    else if (!(set->down[change.node] = shared_state_take(
                   &set->shared, &(struct placement){.node = change.node}, NULL, -1)))
        return fail_memory(set->diag);
    return true;
}

static bool is_long(const struct scheduler_set *set, uint32_t submit_order)
{
    const struct workload *workload = set->execution->workload;
    const struct job_spec *spec = &workload->jobs->specs[workload->by_submit[submit_order]];
    double time =
        spec->estimate == TIME_NONE ? workload_work(workload, spec) : (double)spec->estimate;
    return time >= (double)set->options.long_job;
}

/* Jobs are dealt out in turn. */
bool scheduler_set_submit(struct scheduler_set *set, uint32_t submit_order, size_t present)
{
    uint64_t index = 0, first = set->options.architecture == HYBRID;
    if (set->count > 1 && !(first && is_long(set, submit_order)))
        index = first + set->submitted++ % ((uint64_t)set->count - first);
    if (!timers_reserve(&set->execution->ends, present) ||
        (set->contended && !timers_reserve(&set->launches, present)))
        return fail_memory(set->diag);
    return give(&set->schedulers[index], submit_order, NULL);
}

/* None decides twice in an instant. Under OFFERS all that is free is offered to one scheduler at a
 * time. */
static usec free_to_decide(const struct scheduler_set *set, const struct scheduler *scheduler)
{
    usec time = usec_max(scheduler->busy_until, scheduler->decided_at + 1);
    for (int i = 0; set->options.architecture == OFFERS && i < set->count; i++)
        time = usec_max(time, set->schedulers[i].busy_until);
    return time;
}

static usec wants_to_decide(const struct scheduler_set *set, const struct scheduler *scheduler)
{
    usec time = scheduler->has_news || scheduler->saw_preemption
                    ? set->execution->now
                    : sched_next_wake(scheduler->sched);
    time = usec_max(time, free_to_decide(set, scheduler));
    return set->round && time < TIME_NEVER ? time + (set->round - time % set->round) % set->round
                                           : time;
}

/* Of those that are due, the one that holds least. */
static struct scheduler *next_to_decide(struct scheduler_set *set)
{
    struct scheduler *next = NULL;
    for (struct scheduler *at = set->schedulers; at < set->schedulers + set->count; at++)
        if ((!next || at->share < next->share) && wants_to_decide(set, at) <= set->execution->now)
            next = at;
    return next;
}

/* A preemption has the other schedulers decide. One that only answers another's does so only if it
 * leaves them more GPUs, or two schedulers could swap jobs in turn every microsecond. */
static bool decide_once(struct scheduler_set *set, struct scheduler *scheduler)
{
    bool answers = !scheduler->has_news && sched_next_wake(scheduler->sched) > set->execution->now;
    int64_t share = scheduler->share;
    if (set->contended)
        shared_state_sync(&set->shared, (int)(scheduler - set->schedulers), scheduler->sched);
    const struct policy *policy = set->execution->config->sched.policy->policy;
    if (scheduler->limits_freed && policy->capacity_changed)
        policy->capacity_changed(sched_policy_state(scheduler->sched));
    scheduler->limits_freed = set->has_preempted = false;
    set->deciding = true;
    bool decided = sched_decide(scheduler->sched);
    set->deciding = false;
    for (int i = 0; set->has_preempted && (!answers || scheduler->share < share) && i < set->count;
         i++)
        set->schedulers[i].saw_preemption = true;
    scheduler->has_news = scheduler->saw_preemption = false;
    scheduler->decided_at = set->execution->now;
    return decided;
}

static bool decide_in_turn(struct scheduler_set *set)
{
    for (struct scheduler *next; (next = next_to_decide(set));)
        if (!decide_once(set, next))
            return false;
    return true;
}

bool scheduler_set_decide(struct scheduler_set *set)
{
    bool decided = set->deferred ? decide_in_turn(set) : sched_decide(set->schedulers->sched);
    if (decided && set->execution->network)
        network_share(set->execution);
    return decided && !set->diag->failure;
}

usec scheduler_set_next_launch(const struct scheduler_set *set)
{
    return timers_next(&set->launches);
}

usec scheduler_set_next_wake(const struct scheduler_set *set)
{
    if (!set->deferred)
        return sched_next_wake(set->schedulers->sched);
    usec time = TIME_NEVER;
    for (int i = 0; i < set->count; i++)
        time = usec_min(time, wants_to_decide(set, &set->schedulers[i]));
    return time;
}

void scheduler_set_finish(struct scheduler_set *set)
{
    for (int i = 0; i < set->count; i++) {
        struct sched *sched = set->schedulers[i].sched;
        for (struct job *job = NULL; (job = sched_next_running(sched, job));)
            execution_stopping(set->execution, job);
        sched_finish(sched);
    }
}
