#include "dispatch/stage.h"

#include "policy/actions.h"

#include <stdlib.h>

static struct seat *seat_of(const struct stage *stage, const struct job *job)
{
    return &stage->seats[stage->binding.store_jobs[job->index]];
}

static void set_home(struct stage *stage, struct seat *seat, const struct placement *placement,
                     int type)
{
    uint32_t *gpus = seat->home.placement.gpus;
    if (seat->home_room < placement->count)
        gpus = arena_array(&stage->arena, uint32_t, (size_t)(seat->home_room = placement->count));
    if (stage->arena.failed)
        return;
    for (int32_t i = 0; i < placement->count; i++)
        gpus[i] = placement->gpus[i];
    seat->home = (struct pinned_placement){*placement, type, true};
    seat->home.placement.gpus = gpus;
}

static const struct pinned_placement *on_home(void *context, const struct job *job)
{
    const struct stage *stage = context;
    const struct pinned_placement *home = &seat_of(stage, job)->home;
    return home->only && (stage->jobs_stay || !stage->settled) ? home : NULL;
}

/* Progress is modelled, as in a simulation: only the end of the command is real. */
static void on_started(void *context, struct job *job, bool stayed)
{
    struct stage *stage = context;
    bool restarts = !stayed && stage->settled && job->first_start < job->started;
    if (!stayed)
        job->progress_from = job->started + restarts * restart_time(job->profile, stage->overhead);
    job->speed = sched_job_speed(stage->sched, job, 1);
    if (stage->jobs_stay)
        set_home(stage, seat_of(stage, job), sched_placement(job), job->type);
}

static void on_stopping(void *context, struct job *job)
{
    usec now = sched_now(((struct stage *)context)->sched);
    job->work_left = job_work_left(job, now);
    job->progress_from = usec_max(job->progress_from, now);
    job->speed = 0;
}

static void on_rejected(void *context, struct job *job)
{
    struct stage *stage = context;
    seat_of(stage, job)->job = NULL;
    stage->rejected[stage->rejected_count++] = stage->binding.store_jobs[job->index];
}

static bool set_up(struct stage *stage, const struct job_store *store,
                   const struct driver_settings *settings, const bool *left_out)
{
    /* Real jobs fetch their own inputs, and a paused one cannot change its size. */
    static const char *const hidden[] = {"min_gpus", "max_gpus", "after_delay", NULL};
    struct selection selection = {left_out, settings->jobs_stay ? hidden : hidden + 2, true};
    if (!binding_make(&stage->binding, store, &settings->bind, selection, &stage->diag))
        return false;
    const struct workload *workload = &stage->binding.workload;
    stage->seats = arena_array(&stage->arena, struct seat, store->count);
    stage->rejected = arena_array(&stage->arena, uint32_t, store->count);
    if (stage->arena.failed)
        return fail_memory(&stage->diag);
    stage->seat_count = store->count;
    for (uint32_t rank = 0; rank < stage->binding.jobs.count; rank++)
        stage->seats[stage->binding.store_jobs[workload->by_submit[rank]]].rank = rank;
    struct sched_config config = settings->sched;
    struct sched_driver driver = {
        stage, 0, on_stopping, on_started, on_rejected, on_home, .jobs_stay = settings->jobs_stay};
    config.workload = workload;
    return !stage->binding.jobs.count ||
           (stage->sched = sched_create(&config, &driver, &stage->diag));
}

bool stage_check_usage(const struct driver_settings *settings, struct diag *diag)
{
    static const char table[] = "job_id,num_gpus,duration,deadline,user\nany,1,1,1,any\n";
    struct diag trial = {0};
    struct jobs jobs;
    struct workload workload = {0};
    struct sched_config config = settings->sched;
    config.workload = &workload;
    if (jobs_read(&jobs, (struct table_source){"", table, sizeof table - 1}, 0, &trial) &&
        workload_bind(&workload, &jobs, settings->bind.cluster, settings->bind.throughputs,
                      &settings->bind.options, &trial))
        sched_free(sched_create(&config, &(struct sched_driver){0}, &trial));
    workload_free(&workload);
    jobs_free(&jobs);
    return trial.failure != FAILURE_USAGE || fail_usage(diag, "%s", trial.error);
}

struct stage *stage_create(const struct job_store *store, const struct driver_settings *settings,
                           const bool *left_out, struct diag *diag)
{
    struct stage *stage = calloc(1, sizeof *stage);
    if (!stage) {
        (void)fail_memory(diag);
        return NULL;
    }
    stage->overhead = settings->sched.overhead;
    stage->jobs_stay = settings->jobs_stay;
    stage->diag = (struct diag){.warn = diag->warn, .context = diag->context};
    if (set_up(stage, store, settings, left_out))
        return stage;
    diag_record(diag, stage->diag.failure, "%s", stage->diag.error);
    stage_free(stage);
    return NULL;
}

void stage_free(struct stage *stage)
{
    if (!stage)
        return;
    sched_free(stage->sched);
    binding_free(&stage->binding);
    arena_free(&stage->arena);
    free(stage);
}

static bool submit(struct stage *stage, struct seat *seat, const struct job_past *past)
{
    const struct workload *workload = &stage->binding.workload;
    seat->submitted = true;
    return sched_accepts(stage->sched, &workload->jobs->specs[workload->by_submit[seat->rank]]) &&
           (seat->job = sched_resume(stage->sched, seat->rank, past));
}

static bool complete(struct stage *stage, struct seat *seat)
{
    bool completed = seat->job && seat->job->running && sched_complete(stage->sched, seat->job);
    seat->job = NULL;
    return completed;
}

bool stage_play(struct stage *stage, const struct cue *cue)
{
    if (stage->sched)
        sched_advance(stage->sched, cue->time);
    switch (cue->kind) {
    case CUE_HOME:
        set_home(stage, &stage->seats[cue->job], &cue->home->placement, cue->home->type);
        return true;
    case CUE_SETTLED:
        return stage->settled = true;
    case CUE_SUBMIT:
        return submit(stage, &stage->seats[cue->job], &cue->past);
    case CUE_COMPLETE:
        return complete(stage, &stage->seats[cue->job]);
    default:
        return (!stage->sched || sched_decide(stage->sched)) &&
               (!stage->arena.failed || fail_memory(&stage->diag));
    }
}
