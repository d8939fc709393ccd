/* slurm: Slurm's own scheduling, from the settings of a site. Written from Slurm's documents and
 * from runs of it. This file has its timers: a quick pass of the main loop follows each completion,
 * and each submission by at most batch_sched_delay; a full one comes every sched_interval, and a
 * backfill pass every bf_interval. A pass is left out if nothing has changed since the last. */
#include "policy/slurm/nodes.h"
#include "policy/slurm/queue.h"
#include "policy/slurm/requests.h"

#include "base/parse.h"
#include "model/fields.h"

#include <string.h>

static bool create(void *self, const struct policy_setup *setup)
{
    struct slurm *slurm = self;
    *slurm = (struct slurm){setup->sched,
                            setup->workload,
                            setup->workload->cluster,
                            sched_watch_capacity(setup->sched),
                            .quotas = setup->quotas,
                            .arena = setup->arena,
                            .diag = setup->diag,
                            .columns_seen = -1,
                            .priority_tick = TIME_NONE,
                            .decides_from = -TIME_NEVER,
                            .next_quick = TIME_NEVER,
                            .next_full = TIME_NEVER,
                            .next_backfill = TIME_NEVER,
                            .next_overrun = TIME_NEVER,
                            .last_main = -TIME_NEVER,
                            .last_backfill = -TIME_NEVER,
                            .backfill_idle = true};
    if (!slurm->capacity || !slurm_load_tables(slurm, setup->workload->site))
        return fail_memory(slurm->diag);
    if (spec_flag(setup->spec, "live")) {
        if (slurm->settings->dump_time == TIME_NEVER)
            return fail(slurm->diag, "slurm: the site has no dump_time, so it has no live queue");
        slurm->decides_from = slurm->settings->dump_time;
    }
    return slurm_create_queue(slurm, setup) &&
           ((slurm_prepare_selection(slurm) && slurm_plant_fair_tree(slurm)) ||
            fail_memory(slurm->diag));
}

static void destroy(void *self)
{
    struct slurm *slurm = self;
    struct intern_table *tables[] = {
        &slurm->node_names,    &slurm->qos_names,    &slurm->restrictions,
        &slurm->arrays,        &slurm->het_jobs,     &slurm->association_paths,
        &slurm->user_entities, &slurm->counted_keys, &slurm->tenant_keys};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_table_free(tables[i]);
    for (size_t i = 0; i < slurm->running_count; i++)
        mem_free(slurm->running[i]->selection.parts);
    pending_free(&slurm->queue);
    pending_free(&slurm->by_size);
}

/* The first time from now on that is a whole number of periods after `since`, and later than it. */
static usec next_period(const struct slurm *slurm, usec since, usec period)
{
    if (period == TIME_NEVER)
        return TIME_NEVER;
    period = usec_max(SECOND, period);
    return since + usec_max(1, (slurm->now - since + period - 1) / period) * period;
}

/* Backfill keeps its beat while jobs wait. Otherwise it looks each second for something to do. */
static void note_change(struct slurm *slurm)
{
    const struct site_settings *settings = slurm->settings;
    if (slurm->next_full == TIME_NEVER)
        slurm->next_full = next_period(slurm, slurm->epoch, settings->sched_interval);
    if (slurm->next_backfill != TIME_NEVER || settings->scheduler_type != SCHEDULER_BACKFILL ||
        settings->bf_interval == TIME_NEVER)
        return;
    slurm->next_backfill = slurm->backfill_idle
                               ? usec_max(slurm->now, slurm->last_backfill + settings->bf_interval)
                               : next_period(slurm, slurm->last_backfill, settings->bf_interval);
}

static void want_quick_pass(struct slurm *slurm, usec time)
{
    if (!slurm->settings->defer && slurm->settings->sched_interval != TIME_NEVER)
        slurm->next_quick = usec_min(slurm->next_quick, usec_max(slurm->now, time));
}

/* Jobs are acted on in decide, where actions are allowed. */
static bool make_due(struct slurm *slurm, struct slurm_job *job)
{
    if (!arena_reserve(slurm->arena, slurm->due, slurm->due_capacity, slurm->due_count + 1))
        return fail_memory(slurm->diag);
    slurm->due[slurm->due_count++] = job;
    return true;
}

/* When a job of the live queue started, or else when it last became free to start. */
static bool read_live_since(struct slurm *slurm, struct slurm_job *job, usec *since)
{
    job->pinned = *slurm_cell(slurm, job, COLUMN_RUNNING_SINCE);
    if (!job->pinned)
        return slurm_read_time(slurm, job, COLUMN_REQUEUED_AT, &job->submitted) &&
               slurm_read_time(slurm, job, COLUMN_ELIGIBLE_SINCE, since);
    bool read = slurm_read_time(slurm, job, COLUMN_RUNNING_SINCE, since);
    *since = usec_min(*since, slurm->decides_from);
    return read;
}

static bool arrive(struct slurm *slurm, struct slurm_job *job)
{
    job->submitted = job->job->spec->submit_time;
    if (!slurm_read_request(slurm, job))
        return false;
    bool live = slurm->now <= slurm->decides_from && job->job->first_start == TIME_NONE;
    usec since = slurm->now;
    if (live && !read_live_since(slurm, job, &since))
        return false;
    if (since <= slurm->now)
        return make_due(slurm, job);
    sched_wake_at(slurm->sched, job->job, since);
    return true;
}

static void forget(struct slurm *slurm, struct slurm_job *job)
{
    size_t kept = 0;
    for (size_t i = 0; i < slurm->due_count; i++)
        if (slurm->due[i] != job)
            slurm->due[kept++] = slurm->due[i];
    slurm->due_count = kept;
    if (job->state == SLURM_RUNNING) {
        slurm_vacate(slurm, job);
        want_quick_pass(slurm, slurm->now);
    }
    job->state = SLURM_HELD;
    slurm_dequeue(slurm, job);
    slurm_leave_components(slurm, job);
}

static void read_clock(struct slurm *slurm)
{
    slurm->now = sched_now(slurm->sched);
    if (slurm->epoch == TIME_NONE)
        slurm->epoch = slurm->now;
}

static bool notify(void *self, struct event event)
{
    struct slurm *slurm = self;
    read_clock(slurm);
    if (!event.job)
        return true;
    struct slurm_job *job = job_state(event.job);
    job->job = event.job;
    note_change(slurm);
    if (event.type == EVENT_ARRIVAL)
        return arrive(slurm, job);
    if (event.type != EVENT_TIMER)
        forget(slurm, job);
    else if (job->state == SLURM_RUNNING && !job->in_grace) /* it may now be preempted */
        slurm->tested_holds = slurm->reach_holds = false;
    else
        return make_due(slurm, job);
    return true;
}

static void capacity_changed(void *self)
{
    struct slurm *slurm = self;
    slurm->up_is_stale = true;
    slurm->tested_holds = false;
    if (slurm->epoch == TIME_NONE)
        return;
    read_clock(slurm);
    note_change(slurm);
    want_quick_pass(slurm, slurm->now);
}

/* Reads running_on as NODE:GPUS|..., into slurm->chosen. False if it is not that. */
static bool choose_counted(struct slurm *slurm, const struct slurm_job *job, const char *list)
{
    const char *name;
    int64_t missing = job->demand->gpus;
    slurm->chosen.count = 0;
    for (size_t length; next_item(&list, &name, &length);) {
        const char *colon = memchr(name, ':', length);
        uint32_t node =
            colon ? intern_find(&slurm->node_names, name, (size_t)(colon - name)) : NO_NAME;
        long gpus = colon ? strtol(colon + 1, NULL, 10) : 0;
        if (node == NO_NAME || slurm->nodes[node].group_count != 1 || gpus < 1 || gpus > missing ||
            (slurm->chosen.count && node <= slurm->chosen.parts[slurm->chosen.count - 1].node))
            return false;
        slurm_choose_part(slurm, job->demand, node, slurm->nodes[node].first_group, (int32_t)gpus);
        missing -= gpus;
    }
    return slurm->chosen.count && !missing;
}

/* Starts a job of the live queue on the nodes that it runs on, if they are of this partition. */
static void start_pinned(struct slurm *slurm, struct slurm_entry entry)
{
    const char *list = slurm_cell(slurm, entry.job, COLUMN_RUNNING_ON), *name;
    bool counted = choose_counted(slurm, entry.job, list), inside = true;
    memset(slurm->usable, 0, slurm->words * sizeof *slurm->usable);
    for (size_t length; next_item(&list, &name, &length);) {
        uint32_t node = intern_find(&slurm->node_names, name, strcspn(name, ":| "));
        inside &= node != NO_NAME && node_set_has(entry.partition->nodes, node);
        if (inside)
            node_set_put(slurm->usable, node, true);
    }
    if (entry.job->state != SLURM_RUNNING && inside &&
        (counted || slurm_select_all(slurm, &entry, slurm->usable)))
        slurm_start(slurm, &entry);
}

static void start_anywhere(struct slurm *slurm, struct slurm_entry entry)
{
    slurm_usable_nodes(slurm, &entry, slurm->now, slurm->usable);
    if (entry.job->state != SLURM_RUNNING && slurm_select(slurm, &entry, slurm->usable))
        slurm_start(slurm, &entry);
}

static void act_on(struct slurm *slurm, struct slurm_job *job)
{
    if (job->in_grace) {
        slurm_stop_victim(slurm, job);
        want_quick_pass(slurm, slurm->now);
        return;
    }
    if (job->pinned) {
        job->pinned = false;
        slurm_leave_components(slurm, job);
        sched_waive_rules(slurm->sched, true);
        slurm_each_partition(slurm, job, start_pinned);
        slurm_each_partition(slurm, job, start_anywhere);
        sched_waive_rules(slurm->sched, false);
        if (job->state == SLURM_RUNNING)
            return;
    }
    job->eligible = slurm->now;
    slurm_each_partition(slurm, job, slurm_enqueue);
    if (job->state != SLURM_PENDING) {
        job->is_unfit = true;
        sched_reject(slurm->sched, job->job);
        slurm->unfit_jobs++;
    } else if (!slurm->settings->defer_batch) {
        want_quick_pass(slurm,
                        slurm->last_main + usec_min(slurm->settings->batch_sched_delay, DAY));
    }
}

/* Slurm takes a heterogeneous job whole or not at all. */
static void reject_components(struct slurm *slurm, struct slurm_job *first)
{
    while (first->next_component) {
        struct slurm_job *job = first->next_component;
        slurm_leave_components(slurm, job);
        if (job->is_unfit)
            continue;
        job->state = SLURM_HELD;
        slurm_dequeue(slurm, job);
        sched_reject(slurm->sched, job->job);
        slurm->unfit_components++;
    }
}

static void act_on_due(struct slurm *slurm)
{
    for (size_t i = 0; i < slurm->due_count; i++)
        act_on(slurm, slurm->due[i]);
    for (size_t i = 0; i < slurm->due_count; i++)
        if (slurm->due[i]->next_component && !slurm_components_can_run(slurm, slurm->due[i]))
            reject_components(slurm, slurm->due[i]);
    slurm->due_count = 0;
}

static void run_due_passes(struct slurm *slurm)
{
    bool full = slurm->next_full <= slurm->now;
    if (full || slurm->next_quick <= slurm->now) {
        slurm->next_quick = TIME_NEVER;
        slurm->next_full = full ? TIME_NEVER : slurm->next_full;
        slurm->last_main = slurm->now;
        size_t waiting = slurm->by_size.count;
        slurm_main_pass(slurm, full);
        if (slurm->by_size.count != waiting)
            note_change(slurm);
    }
    if (slurm->next_backfill <= slurm->now) {
        size_t waiting = slurm->by_size.count;
        slurm->next_backfill = TIME_NEVER;
        slurm->last_backfill = slurm->now;
        slurm_backfill_pass(slurm);
        slurm->backfill_idle = !slurm->by_size.count;
        if (slurm->by_size.count != waiting)
            note_change(slurm);
    }
}

/* Backfill then expects the job to end later, which may leave a gap for another. Without
 * OverTimeLimit that gap is too short to matter. */
static usec next_overrun(const struct slurm *slurm)
{
    size_t at = 0;
    while (at < slurm->running_count && slurm->running[at]->expected_end <= slurm->now)
        at++;
    return at < slurm->running_count && slurm->allows_overruns ? slurm->running[at]->expected_end
                                                               : TIME_NEVER;
}

static bool decide(void *self)
{
    struct slurm *slurm = self;
    read_clock(slurm);
    if (slurm->by_size.count &&
        (slurm_tick(slurm) != slurm->priority_tick || slurm->next_overrun <= slurm->now))
        note_change(slurm);
    slurm_update_queue(slurm);
    act_on_due(slurm);
    if (slurm->now < slurm->decides_from) {
        sched_wake_at(slurm->sched, NULL, slurm->decides_from);
        return true;
    }
    run_due_passes(slurm);
    usec next = usec_min(slurm->next_quick, usec_min(slurm->next_full, slurm->next_backfill));
    slurm->next_overrun = next_overrun(slurm);
    if (slurm->by_size.count)
        next = usec_min(usec_min(next, slurm->next_overrun),
                        slurm_tick(slurm) +
                            usec_max(SECOND, usec_min(slurm->settings->calc_period, MAX_SPAN)));
    sched_wake_at(slurm->sched, NULL, usec_max(next, slurm->now + 1));
    return pending_check(&slurm->queue) && pending_check(&slurm->by_size);
}

static const struct quota_account *refusing_throttle(void *self, const struct job *job)
{
    const struct slurm_job *state = (const void *)job->state;
    (void)self;
    return slurm_is_throttled(state) ? state->array->throttle : NULL;
}

static void finish(void *self)
{
    const struct slurm *slurm = self;
    if (slurm->unfit_jobs)
        diag_warn(slurm->diag,
                  "slurm: rejected %zu jobs that none of their partitions can run, for "
                  "its state, its MaxTime, its switches, or their constraints",
                  slurm->unfit_jobs);
    if (slurm->unfit_components)
        diag_warn(slurm->diag,
                  "slurm: rejected %zu parts of heterogeneous jobs that the cluster or their "
                  "limits can never hold together",
                  slurm->unfit_components);
}

static const struct option_spec options[] = {
    {"live", OPTION_FLAG, "no",
     .help = "take the running jobs from the live queue, and decide from dump_time"},
    {0},
};

const struct policy slurm_policy = {
    .name = "slurm",
    .shape = "other",
    .summary = "Slurm's main loop, backfill, priorities and preemption, as --site sets them",
    .options = options,
    .restarts = true,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct slurm),
    .job_bytes = sizeof(struct slurm_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .capacity_changed = capacity_changed,
    .refusing_account = refusing_throttle,
    .finish = finish,
    .destroy = destroy,
};
