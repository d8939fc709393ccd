#include "dispatch/sched_driver.h"

#include "policy/actions.h"

#include <stdlib.h>

enum { MOST_REPLAYED = 200000 };
#define RATE_TOLERANCE 0.1

static void warn_once(void *context, const char *text)
{
    struct decider *decider = context;
    size_t known = decider->warnings.count;
    if (intern(&decider->warnings, text, strlen(text)) == known)
        diag_warn(decider->diag, "%s", text);
}

static struct stage *new_stage(struct decider *decider)
{
    struct diag diag = {.warn = warn_once, .context = decider};
    struct stage *stage = stage_create(decider->store, decider->settings, decider->left_out, &diag);
    if (!stage)
        diag_record(decider->diag, diag.failure, "%s", diag.error);
    return stage;
}

static bool play(struct decider *decider, struct cue cue)
{
    struct stage *stage = decider->stage;
    cue.time = decider->now;
    if (!array_reserve(decider->cues, decider->cue_capacity, decider->cue_count + 1))
        return fail_memory(decider->diag);
    decider->cues[decider->cue_count++] = cue;
    if (!stage_play(stage, &cue)) {
        diag_record(decider->diag, stage->diag.failure ? stage->diag.failure : FAILURE_INPUT, "%s",
                    stage->diag.failure ? stage->diag.error : "the scheduler lost track of a job");
        return false;
    }
    while (stage->rejected_count)
        if (!job_store_end(decider->store, decider->now, stage->rejected[--stage->rejected_count],
                           STATUS_REJECTED, -1))
            return false;
    return true;
}

static uint32_t job_at(const struct stage *stage, uint32_t rank)
{
    return stage->binding.store_jobs[stage->binding.workload.by_submit[rank]];
}

static bool submit(struct decider *decider, uint32_t job)
{
    const struct stage *stage = decider->stage;
    const struct workload *workload = &stage->binding.workload;
    struct job_record entry = job_record_as_of(&decider->store->jobs[job], decider->now);
    if (!sched_accepts(stage->sched,
                       &workload->jobs->specs[workload->by_submit[stage->seats[job].rank]]))
        return job_store_end(decider->store, decider->now, job, STATUS_REJECTED, -1);
    return play(decider, (struct cue){CUE_SUBMIT, .job = job,
                                      .past = {entry.outcome.start_time, entry.outcome.held,
                                               entry.outcome.preemptions, entry.work_done}});
}

static bool carry_home(struct decider *decider, const struct stage *old, uint32_t job)
{
    const struct job *running = stage_running(old, job);
    struct pinned_placement from =
        running ? (struct pinned_placement){*sched_placement(running), running->type, true}
                : old->seats[job].home;
    if (!from.only || (!running && !old->jobs_stay))
        return true;
    struct pinned_placement *home = arena_array(&decider->homes, struct pinned_placement, 1);
    uint32_t *gpus = arena_array(&decider->homes, uint32_t, (size_t)from.placement.count);
    if (!home || !gpus)
        return fail_memory(decider->diag);
    *home = from;
    home->placement.gpus = gpus;
    for (int32_t i = 0; i < from.placement.count; i++)
        gpus[i] = from.placement.gpus[i];
    return play(decider, (struct cue){CUE_HOME, .job = job, .home = home}) &&
           (!running || submit(decider, job));
}

/* The running jobs come first and alone, so that a policy that never preempts finds them running.
 */
static bool start_afresh(struct decider *decider, const struct stage *old, usec now)
{
    const struct job_store *store = decider->store;
    for (size_t job = 0; job < store->count; job++)
        decider->left_out[job] = store->jobs[job].ended;
    decider->cue_count = 0;
    decider->now = usec_max(decider->now + 1, now - 1);
    arena_free(&decider->homes);
    if (!(decider->stage = new_stage(decider)))
        return false;
    for (uint32_t rank = 0; old && rank < decider->stage->binding.jobs.count; rank++) {
        uint32_t job = job_at(decider->stage, rank);
        if (job < old->seat_count && !carry_home(decider, old, job))
            return false;
    }
    return (!decider->cue_count || play(decider, (struct cue){.kind = CUE_DECIDE})) &&
           play(decider, (struct cue){.kind = CUE_SETTLED});
}

static bool agrees(const struct stage *new, const struct stage *old)
{
    for (uint32_t job = 0; job < old->seat_count; job++) {
        const struct job *was = stage_running(old, job), *is = stage_running(new, job);
        const struct pinned_placement *home = &old->seats[job].home;
        if (!old->seats[job].job != !new->seats[job].job || !was != !is ||
            (was && !same_placement(sched_placement(was), sched_placement(is))) ||
            (old->jobs_stay && home->only &&
             !same_placement(&home->placement, &new->seats[job].home.placement)))
            return false;
    }
    return true;
}

/* Leaves no stage if the new scheduler disagrees. */
static bool replay(struct decider *decider, const struct stage *old)
{
    struct stage *new = new_stage(decider);
    size_t played = 0;
    while (new &&played < decider->cue_count && stage_play(new, &decider->cues[played]))
        played++;
    if (new &&played == decider->cue_count && agrees(new, old))
        (decider->stage = new)->rejected_count = 0;
    else
        stage_free(new);
    return new;
}

static bool rebuild(struct decider *decider, usec now, bool afresh)
{
    struct stage *old = decider->stage;
    size_t count = decider->store->count;
    if (!array_reserve(decider->left_out, decider->left_out_capacity, count + 1) ||
        !array_reserve(decider->blocked, decider->blocked_capacity, count + 1))
        return fail_memory(decider->diag);
    for (size_t job = old ? old->seat_count : 0; job < count; job++)
        decider->left_out[job] = false;
    decider->stage = NULL;
    decider->next_rank = 0;
    decider->blocked_count = 0;
    bool ok = (afresh || decider->cue_count > MOST_REPLAYED || replay(decider, old)) &&
              (decider->stage || start_afresh(decider, old, now));
    stage_free(old);
    return ok;
}

static bool rates_differ(struct decider *decider)
{
    const struct job_store *store = decider->store;
    const struct throughputs *table = &decider->stage->binding.throughputs;
    if (decider->rates_seen == store->rate_records || !decider->stage->sched)
        return false;
    decider->rates_seen = store->rate_records;
    for (size_t i = 0; i < store->rate_count; i++) {
        const struct measured_rate *rate = &store->rates[i].rate;
        struct rate_query query = {throughputs_model(table, rate->model),
                                   throughputs_type(table, rate->type), rate->gpus,
                                   rate->batch_size, rate->spread};
        double used = 0;
        throughputs_rate(table, query, &used);
        if (store->rates[i].of_model && fabs(rate->steps_per_sec - used) > RATE_TOLERANCE * used)
            return true;
    }
    return false;
}

static bool a_waiting_job_ended(const struct decider *decider)
{
    for (size_t i = decider->ends_seen; i < decider->store->ended_count; i++) {
        uint32_t job = decider->store->ended[i];
        if (job < decider->stage->seat_count && decider->stage->seats[job].job &&
            !stage_running(decider->stage, job))
            return true;
    }
    return false;
}

/* Submits the job, or rejects it, or adds it to the blocked. */
static bool release(struct decider *decider, uint32_t job)
{
    const struct job_record *entries = decider->store->jobs, *entry = &entries[job];
    bool blocked = false;
    if (entry->ended || decider->stage->seats[job].submitted)
        return true;
    for (size_t i = 0; i < entry->after_count; i++) {
        const struct job_record *before = &entries[entry->after[i]];
        blocked |= !before->ended;
        if (before->ended && before->outcome.status != STATUS_DONE) {
            warn_once(decider, "jobs that come after one that was not done are rejected");
            return job_store_end(decider->store, decider->now, job, STATUS_REJECTED, -1);
        }
    }
    if (blocked)
        decider->blocked[decider->blocked_count++] = job;
    return blocked || submit(decider, job);
}

static usec next_arrival(const struct decider *decider)
{
    const struct stage *stage = decider->stage;
    return decider->next_rank < stage->binding.jobs.count
               ? decider->store->jobs[job_at(stage, decider->next_rank)].submit_time
               : TIME_NEVER;
}

usec decider_next(const struct decider *decider)
{
    const struct sched *sched = decider->stage->sched;
    return usec_min(next_arrival(decider), sched ? sched_next_wake(sched) : TIME_NEVER);
}

static bool take_instant(struct decider *decider)
{
    const struct job_store *store = decider->store;
    size_t blocked = decider->ends_seen < store->ended_count ? decider->blocked_count : 0;
    size_t cues = decider->cue_count;
    while (decider->ends_seen < store->ended_count) {
        uint32_t job = store->ended[decider->ends_seen++];
        if (stage_running(decider->stage, job) &&
            !play(decider, (struct cue){CUE_COMPLETE, .job = job}))
            return false;
    }
    decider->blocked_count -= blocked;
    for (size_t i = 0; i < blocked; i++)
        if (!release(decider, decider->blocked[i]))
            return false;
    while (next_arrival(decider) <= decider->now)
        if (!release(decider, job_at(decider->stage, decider->next_rank++)))
            return false;
    const struct sched *sched = decider->stage->sched;
    bool due = decider->cue_count > cues || (sched && sched_next_wake(sched) <= decider->now);
    return !due || play(decider, (struct cue){.kind = CUE_DECIDE});
}

/* Timers and arrivals are taken at their own times, as in a simulation. An end that is noticed
 * together with one of them comes first. */
bool decider_step(struct decider *decider, usec now)
{
    bool afresh = !decider->stage || a_waiting_job_ended(decider);
    if ((afresh || decider->stage->seat_count < decider->store->count || rates_differ(decider)) &&
        !rebuild(decider, now, afresh))
        return false;
    while (decider_next(decider) <= now || decider->ends_seen < decider->store->ended_count) {
        decider->now = usec_max(decider->now + 1, usec_min(decider_next(decider), now));
        if (!take_instant(decider))
            return false;
    }
    return true;
}

void decider_free(struct decider *decider)
{
    stage_free(decider->stage);
    free(decider->cues);
    free(decider->left_out);
    free(decider->blocked);
    arena_free(&decider->homes);
    intern_table_free(&decider->warnings);
}
