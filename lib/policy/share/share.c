/* The hooks of a share policy: who is in the program, and when it is solved. */
#include "policy/share/share.h"

#include <stdlib.h>

/* A simulation solves again and again, so its programs take at most this many classes beyond four
 * for each GPU. With pairs each job counts. */
#define WINDOW 1024

const struct option_spec share_options[] = {
    {"pairs", OPTION_FLAG, "no", .help = "let two jobs share GPUs, at their co-located rates"},
    {"rounds", OPTION_CHOICE, "credit", "gavel: by due / received, with no start within a round",
     .words = "credit|gavel"},
    {"resolve", OPTION_TIME, "0", .help = "the least time from one solve to the next"},
    {"slack", OPTION_NUMBER, "0", .help = "rounds of credit for a job that stays where it is"},
    {0},
};

bool share_create(struct share *share, const struct policy_setup *setup,
                  const struct objective *objective)
{
    const struct cluster *cluster = setup->workload->cluster;
    bool pairs = spec_flag(setup->spec, "pairs");
    share->setup = *setup;
    share->objective = objective;
    share->window = WINDOW + 4 * (size_t)cluster->gpus;
    share->resolve = spec_value(setup->spec, "resolve")->time;
    share->next_solve = -TIME_NEVER;
    share->rounds = (struct rounds){.clock = clock_start(setup),
                                    .by_ratio = spec_value(setup->spec, "rounds")->word == 1,
                                    .slack = fmin(spec_value(setup->spec, "slack")->number, 1e5)};
    share->program.type_count = cluster->type_count;
    for (int k = 0; k < cluster->type_count; k++)
        share->program.capacity[k] = cluster->types[k].gpus;
    share->solver = solver_create(setup->solver == SOLVER_GLPK);
    if (!share->solver)
        return fail_memory(setup->diag);
    if (!class_speeds_init(&share->class_speeds, setup, pairs, &share->program))
        return false;
    pairs = share->program.beside;
    share->credits = (struct credit_table){.type_count = cluster->type_count,
                                           .slot_count = cluster->type_count * (1 + pairs),
                                           .with_pairs = pairs,
                                           .arena = setup->arena};
    return backlog_init(&share->newcomers, setup) && backlog_init(&share->cpu_jobs, setup);
}

void share_destroy(void *self)
{
    struct share *share = self;
    credit_table_free(&share->credits);
    rounds_free(&share->rounds);
    class_speeds_free(&share->class_speeds);
    backlog_free(&share->newcomers);
    backlog_free(&share->cpu_jobs);
    timers_free(&share->admissions);
    solver_free(share->solver);
    mem_free(share->program.classes);
    mem_free(share->worth);
    mem_free(share->class_keys);
}

static bool arrive(struct share *share, struct job *job)
{
    if (!job->profile->demand.gpus)
        return backlog_add(&share->cpu_jobs, job, 0);
    if (!timers_reserve(&share->admissions, share->admissions.count + 1))
        return false;
    usec key = share->objective->order ? share->objective->order(job) : 0;
    share_job_of(job)->heap_entry.order = job->submit_order;
    timers_set(&share->admissions, &share_job_of(job)->heap_entry, key);
    share->gpu_jobs++;
    share->stale = true;
    return backlog_add(&share->newcomers, job, key);
}

void share_capacity_changed(void *self)
{
    struct share *share = self;
    share->rounds.freed = true;
    share->rounds.steady = false;
}

static void depart(struct share *share, struct job *job)
{
    share_capacity_changed(share);
    if (!job->profile->demand.gpus)
        return;
    if (share_job_of(job)->group)
        credit_table_leave(&share->credits, job, sched_now(share->setup.sched));
    else
        timers_set(&share->admissions, &share_job_of(job)->heap_entry, TIME_NEVER);
    share->gpu_jobs--;
    share->stale = true;
}

bool share_notify(void *self, struct event event)
{
    struct share *share = self;
    if (event_is_stop(event))
        depart(share, event.job);
    return event.type != EVENT_ARRIVAL || arrive(share, event.job) ||
           fail_memory(share->setup.diag);
}

static void warn_window_full(struct share *share)
{
    if (!share->window_was_full)
        diag_warn(share->setup.diag,
                  "%s: more than %zu distinct jobs are present at once; the rest wait their turn "
                  "for a share",
                  share->setup.spec->name, share->window);
    share->window_was_full = true;
}

bool share_admit(struct share *share, size_t most)
{
    struct credit_table *credits = &share->credits;
    while (share->admissions.count) {
        struct share_job *member =
            container_of(share->admissions.entries[1].timer, struct share_job, heap_entry);
        struct job *job = job_of_state(member);
        uint32_t group_key =
            share->objective->group_key ? share->objective->group_key(share, job) : 0;
        if (credits->with_pairs ? credits->job_count >= most
                                : credits->group_count >= most &&
                                      !credit_table_has_group(credits, job, group_key)) {
            warn_window_full(share);
            break;
        }
        timers_set(&share->admissions, &member->heap_entry, TIME_NEVER);
        backlog_remove(&share->newcomers, job);
        if (!credit_table_join(credits, job, group_key))
            return fail_memory(share->setup.diag);
    }
    return true;
}

bool share_plan(struct share *share)
{
    struct program *program = &share->program;
    program->class_count = share->credits.group_count;
    if (!array_reserve(program->classes, share->class_capacity, program->class_count))
        return fail_memory(share->setup.diag);
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_group *group = share_group(share, c);
        program->classes[c] = (struct job_class){.types = group->profile->demand.types,
                                                 .count = group->count,
                                                 .gpus = group->profile->gpus};
    }
    if (!class_speeds_apply(&share->class_speeds, &share->credits, program))
        return fail_memory(share->setup.diag);
    program->goal = GOAL_LEVELS;
    share->stale = false;
    return share->objective->solve(share);
}

/* Those that run without a share make way for those with one. */
static bool recall_newcomers(struct share *share)
{
    struct sched *sched = share->setup.sched;
    for (struct job *job = NULL; (job = sched_next_running(sched, job));) {
        if (share_job_of(job)->group || !job->profile->demand.gpus)
            continue;
        sched_release(sched, job);
        if (!backlog_add(&share->newcomers, job,
                         share->admissions.entries[share_job_of(job)->heap_entry.position].time))
            return false;
    }
    return true;
}

static bool begin_round(struct share *share, usec now)
{
    credit_table_settle(&share->credits, now);
    if (share->stale && now >= share->next_solve && share->gpu_jobs) {
        share->next_solve = now + share->resolve;
        if (!share_admit(share, share->window) || !share_plan(share))
            return false;
        if (!credit_table_adopt(&share->credits, share->solution))
            return fail_memory(share->setup.diag);
    }
    return ((!share->admissions.count || recall_newcomers(share)) && round_start(share)) ||
           fail_memory(share->setup.diag);
}

/* Rounds that could change nothing are skipped. */
bool share_decide(void *self)
{
    struct share *share = self;
    struct rounds *rounds = &share->rounds;
    struct sched *sched = share->setup.sched;
    bool new_round = round_begins(&rounds->clock);
    if (new_round && !begin_round(share, sched_now(sched)))
        return false;
    if (!new_round && !rounds->by_ratio && !round_fill(share))
        return fail_memory(share->setup.diag);
    backlog_offer(&share->cpu_jobs, start_cpu_job, sched);
    clock_await(&rounds->clock, share->gpu_jobs && (share->stale || !rounds->steady));
    return true;
}
