#include "policy/plan/admission.h"

#include "model/job_columns.h"

#include <stdlib.h>

enum tier { IN_TERM, BEST_EFFORT, GETTING_AHEAD };

const struct option_spec admission_options[] = {
    {"refused", OPTION_CHOICE, "reject", "what becomes of a job that is not accepted",
     .words = "reject|wait"},
    {0},
};

bool admission_create(struct admission *admission, const struct policy_setup *setup,
                      bool (*admit)(struct admission *admission))
{
    const struct cluster *cluster = setup->workload->cluster;
    admission->setup = *setup;
    admission->admit = admit;
    admission->refused_wait = spec_value(setup->spec, "refused")->word == 1;
    list_init(&admission->arrivals);
    list_init(&admission->accepted);
    for (int type = 0; type < cluster->type_count; type++)
        if (!calendar_reset(&admission->calendars[type], -TIME_NEVER,
                            (int64_t)cluster->types[type].gpus * WHOLE_GPU))
            return fail_memory(setup->diag);
    return jobs_number_column(setup->workload->jobs, "value", setup->arena, &admission->values,
                              setup->diag) &&
           queue_init(&admission->queue, setup, (struct queue_rules){.preempt = true});
}

static void free_terms(struct admission_job *job)
{
    mem_free(job->terms.items);
    mem_free(job->draft.items);
    job->terms = job->draft = (struct terms){0};
}

void admission_destroy(void *self)
{
    struct admission *admission = self;
    for (int list = 0; admission->admit && list < 2; list++)
        list_for_each (link, list ? &admission->accepted : &admission->arrivals)
            free_terms(admission_job_at(link));
    for (int type = 0; type < MAX_TYPES; type++)
        calendar_free(&admission->calendars[type]);
    queue_free(&admission->queue);
}

bool terms_add(struct terms *terms, struct term term)
{
    if (!array_reserve(terms->items, terms->capacity, terms->count + 1))
        return false;
    struct term *next = &terms->items[terms->count];
    if (terms->count && next[-1].end == term.start && next[-1].size == term.size)
        next[-1].end = term.end;
    else
        terms->items[terms->count++] = term;
    return true;
}

bool terms_book(struct calendar *calendar, const struct terms *terms, int sign)
{
    for (size_t i = 0; i < terms->count; i++)
        if (!calendar_book(calendar, terms->items[i].start, terms->items[i].end,
                           sign * terms->items[i].share))
            return false;
    return true;
}

double admission_value(const struct admission *admission, const struct job_spec *spec)
{
    const struct workload *workload = admission->setup.workload;
    double value = admission->values ? admission->values[spec - workload->jobs->specs] : NAN;
    return isnan(value) ? workload_work(workload, spec) * workload_profile(workload, spec)->gpus /
                              (double)HOUR
                        : value;
}

/* Gives the job its place in the queue as of now, and a timer for when that changes. */
static void enter(struct admission *admission, struct job *job)
{
    struct sched *sched = admission->setup.sched;
    const struct admission_job *state = job_state(job);
    usec now = sched_now(sched);
    size_t i = 0;
    while (i < state->terms.count && state->terms.items[i].end <= now)
        i++;
    const struct term *term = i < state->terms.count ? &state->terms.items[i] : NULL;
    struct queue_key key = {BEST_EFFORT, .value = job_work_left(job, now)};
    if (term)
        key = (struct queue_key){term->start <= now ? IN_TERM : GETTING_AHEAD,
                                 .types = type_bit(state->type)};
    /* One that is left waiting after its terms goes back to the size that it asked for. */
    const struct job_profile *size = term ? term->size
                                     : sched_staged(job)
                                         ? job->profile
                                         : workload_profile(admission->setup.workload, job->spec);
    if (size->gpus != job->profile->gpus) {
        queue_remove(&admission->queue, job);
        if (sched_staged(job))
            sched_release(sched, job);
        sched_resize(sched, job, size);
    }
    queue_set(&admission->queue, job, key);
    sched_wake_at(sched, job, !term ? TIME_NEVER : term->start <= now ? term->end : term->start);
}

void admission_accept(struct admission *admission, struct admission_job *job, int type)
{
    struct terms old = job->terms;
    job->terms = job->draft;
    job->draft = old;
    job->type = type;
    if (!job->accepted) {
        list_remove(&job->link);
        list_append(&admission->accepted, &job->link);
    }
    job->accepted = true;
    enter(admission, job_of_state(job));
}

void admission_withdraw(struct admission *admission, struct admission_job *job)
{
    queue_remove(&admission->queue, job_of_state(job));
    list_remove(&job->link);
    list_append(&admission->arrivals, &job->link);
    job->accepted = false;
}

void admission_skip(struct admission *admission, struct admission_job *job, bool refused)
{
    list_remove(&job->link);
    free_terms(job);
    admission->refused += refused;
    if (refused && !admission->refused_wait && job_of_state(job)->first_start == TIME_NONE)
        sched_reject(admission->setup.sched, job_of_state(job));
    else
        enter(admission, job_of_state(job));
}

bool admission_notify(void *self, struct event event)
{
    struct admission *admission = self;
    struct admission_job *job = job_state(event.job);
    if (event.type == EVENT_ARRIVAL)
        list_append(&admission->arrivals, &job->link);
    else if (event.type == EVENT_TIMER)
        enter(admission, event.job);
    else
        queue_remove(&admission->queue, event.job);
    if (!event_is_stop(event) || !job->accepted)
        return true;
    usec deadline = event.job->spec->deadline;
    admission->late += event.type == EVENT_COMPLETION && deadline != TIME_NONE &&
                       sched_now(admission->setup.sched) > deadline;
    bool freed = terms_book(&admission->calendars[job->type], &job->terms, -1);
    list_remove(&job->link);
    free_terms(job);
    return freed || fail_memory(admission->setup.diag);
}

bool admission_decide(void *self)
{
    struct admission *admission = self;
    if (list_empty(&admission->arrivals))
        return queue_schedule_pass(&admission->queue);
    for (int type = 0; type < admission->queue.cluster->type_count; type++)
        calendar_forget(&admission->calendars[type], sched_now(admission->setup.sched));
    return admission->admit(admission) && queue_schedule_pass(&admission->queue);
}

bool admission_applied(void *self)
{
    struct admission *admission = self;
    size_t count = queue_take_changed(&admission->queue);
    for (size_t i = 0; i < count; i++)
        enter(admission, admission->queue.changed[i]);
    return true;
}

void admission_finish(void *self)
{
    const struct admission *admission = self;
    const char *name = admission->setup.spec->name;
    if (admission->refused)
        diag_warn(admission->setup.diag, "%s: jobs that were not accepted, and %s: %zu", name,
                  admission->refused_wait ? "ran as best they could" : "are rejected",
                  admission->refused);
    if (admission->late)
        diag_warn(
            admission->setup.diag,
            "%s: accepted jobs that ended late, through placement, failures or wrong speeds: %zu",
            name, admission->late);
}
