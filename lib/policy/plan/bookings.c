#include "policy/plan/bookings.h"

#include "model/job_columns.h"

#include <stdlib.h>

enum tier { IN_TERM, BEST_EFFORT, GETTING_AHEAD };

const struct option_spec booking_options[] = {
    {"refused", OPTION_CHOICE, "reject", "what becomes of a job that is not accepted",
     .words = "reject|wait"},
    {0},
};

bool bookings_create(struct bookings *bookings, const struct policy_setup *setup,
                     bool (*admit)(struct bookings *bookings))
{
    const struct cluster *cluster = setup->workload->cluster;
    bookings->setup = *setup;
    bookings->admit = admit;
    bookings->refused_wait = spec_value(setup->spec, "refused")->word == 1;
    list_init(&bookings->arrivals);
    list_init(&bookings->accepted);
    for (int type = 0; type < cluster->type_count; type++)
        if (!calendar_reset(&bookings->calendars[type], -TIME_NEVER,
                            (int64_t)cluster->types[type].gpus * WHOLE_GPU))
            return fail_memory(setup->diag);
    return jobs_number_column(setup->workload->jobs, "value", setup->arena, &bookings->values,
                              setup->diag) &&
           queue_init(&bookings->queue, setup, (struct queue_rules){.preempt = true});
}

static void free_terms(struct booked_job *job)
{
    mem_free(job->terms.items);
    mem_free(job->draft.items);
    job->terms = job->draft = (struct terms){0};
}

void bookings_destroy(void *self)
{
    struct bookings *bookings = self;
    for (int list = 0; bookings->admit && list < 2; list++)
        list_for_each (link, list ? &bookings->accepted : &bookings->arrivals)
            free_terms(booked_at(link));
    for (int type = 0; type < MAX_TYPES; type++)
        calendar_free(&bookings->calendars[type]);
    queue_free(&bookings->queue);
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

double bookings_value(const struct bookings *bookings, const struct job_spec *spec)
{
    const struct workload *workload = bookings->setup.workload;
    double value = bookings->values ? bookings->values[spec - workload->jobs->specs] : NAN;
    return isnan(value) ? workload_work(workload, spec) * workload_profile(workload, spec)->gpus /
                              (double)HOUR
                        : value;
}

/* Gives the job its place in the queue as of now, and a timer for when that changes. */
static void enter(struct bookings *bookings, struct job *job)
{
    struct sched *sched = bookings->setup.sched;
    const struct booked_job *state = job_state(job);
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
                                         : workload_profile(bookings->setup.workload, job->spec);
    if (size->gpus != job->profile->gpus) {
        queue_remove(&bookings->queue, job);
        if (sched_staged(job))
            sched_release(sched, job);
        sched_resize(sched, job, size);
    }
    queue_set(&bookings->queue, job, key);
    sched_wake_at(sched, job, !term ? TIME_NEVER : term->start <= now ? term->end : term->start);
}

void bookings_accept(struct bookings *bookings, struct booked_job *job, int type)
{
    struct terms old = job->terms;
    job->terms = job->draft;
    job->draft = old;
    job->type = type;
    if (!job->accepted) {
        list_remove(&job->link);
        list_append(&bookings->accepted, &job->link);
    }
    job->accepted = true;
    enter(bookings, job_of_state(job));
}

void bookings_withdraw(struct bookings *bookings, struct booked_job *job)
{
    queue_remove(&bookings->queue, job_of_state(job));
    list_remove(&job->link);
    list_append(&bookings->arrivals, &job->link);
    job->accepted = false;
}

void bookings_pass(struct bookings *bookings, struct booked_job *job, bool refused)
{
    list_remove(&job->link);
    free_terms(job);
    bookings->refused += refused;
    if (refused && !bookings->refused_wait && job_of_state(job)->first_start == TIME_NONE)
        sched_reject(bookings->setup.sched, job_of_state(job));
    else
        enter(bookings, job_of_state(job));
}

bool bookings_notify(void *self, struct event event)
{
    struct bookings *bookings = self;
    struct booked_job *job = job_state(event.job);
    if (event.type == EVENT_ARRIVAL)
        list_append(&bookings->arrivals, &job->link);
    else if (event.type == EVENT_TIMER)
        enter(bookings, event.job);
    else
        queue_remove(&bookings->queue, event.job);
    if (!event_is_stop(event) || !job->accepted)
        return true;
    usec deadline = event.job->spec->deadline;
    bookings->late += event.type == EVENT_COMPLETION && deadline != TIME_NONE &&
                      sched_now(bookings->setup.sched) > deadline;
    bool freed = terms_book(&bookings->calendars[job->type], &job->terms, -1);
    list_remove(&job->link);
    free_terms(job);
    return freed || fail_memory(bookings->setup.diag);
}

bool bookings_decide(void *self)
{
    struct bookings *bookings = self;
    if (list_empty(&bookings->arrivals))
        return queue_schedule_pass(&bookings->queue);
    for (int type = 0; type < bookings->queue.cluster->type_count; type++)
        calendar_forget(&bookings->calendars[type], sched_now(bookings->setup.sched));
    return bookings->admit(bookings) && queue_schedule_pass(&bookings->queue);
}

bool bookings_applied(void *self)
{
    struct bookings *bookings = self;
    size_t count = queue_take_changed(&bookings->queue);
    for (size_t i = 0; i < count; i++)
        enter(bookings, bookings->queue.changed[i]);
    return true;
}

void bookings_finish(void *self)
{
    const struct bookings *bookings = self;
    const char *name = bookings->setup.spec->name;
    if (bookings->refused)
        diag_warn(bookings->setup.diag, "%s: jobs that were not accepted, and %s: %zu", name,
                  bookings->refused_wait ? "ran as best they could" : "are rejected",
                  bookings->refused);
    if (bookings->late)
        diag_warn(
            bookings->setup.diag,
            "%s: accepted jobs that ended late, through placement, failures or wrong speeds: %zu",
            name, bookings->late);
}
