/* chronus: time is cut into leases. A job with a deadline is accepted only if it and all accepted
 * jobs can have enough leases before their deadlines; among jobs that arrive together, for the
 * greatest value. Best-effort jobs get the rest, shortest first (Gao et al., SoCC 2021).
 *
 * This file books where a refusal is final: the bare run time, early if it can. With
 * refused=wait, chronus_late.c follows its authors' code instead.
 *
 * Departures: free leases are tried first, then booking all jobs afresh, early and then late, and
 * only then the paper's integer program (chronus_program.c), if it is small.
 * Deadlines are strict, and nodes left to the placer.
 */
#include "policy/plan/chronus.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW = 256, FEW_JOBS = 16 };

/* Drafts the earliest free leases. */
static bool draft(struct chronus *self, struct bookings *bookings, struct admission_job *state,
                  int type)
{
    const struct job *job = job_of_state(state);
    const struct step_function *gpus = bookings_room(bookings, job, type);
    usec left = time_needed(self, job, type), deadline = job->spec->deadline;
    int64_t need = share_booked(self, job, type);
    state->draft.count = 0;
    state->draft.late = false;
    struct step_cursor at = step_function_seek(gpus, now_of(self));
    while (find_room(gpus, &at, need, deadline)) {
        usec start = at.start, from = start + restart_at(self, job, type, start);
        if (from + left > deadline)
            return false;
        usec end = end_of_room(gpus, &at, need, boundary(self, from + left));
        if (end <= from)
            continue;
        self->failed |= !terms_add(&state->draft, (struct term){start, end, job->profile, need});
        if ((left -= end - from) <= 0)
            return true;
    }
    return false;
}

static inline int by_key(const void *left, const void *right)
{
    const struct contender *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return job_of_state(a->job)->submit_order < job_of_state(b->job)->submit_order ? -1 : 1;
}

enum direction { EARLY, LATE };

static bool booked_first(const struct heap_node *a, const struct heap_node *b, const void *context)
{
    (void)context;
    return by_key(container_of(a, struct contender, in_order),
                  container_of(b, struct contender, in_order)) < 0;
}

/* Books the accepted jobs afresh, with a new one. EARLY takes them by deadline. LATE takes the
 * longest first, since a job cannot make up time by using more GPUs. A job that is late already is
 * not booked again. */
static bool rebook(struct chronus *self, struct admission_job *job, int type,
                   enum direction direction)
{
    size_t count = 0;
    add_accepted(self, &count, type);
    add_contender(self, &count, job, type, true);
    /* With many jobs to a GPU, the order of deadlines leaves few gaps for late bookings to use. */
    size_t gpus = (size_t)self->admission.queue.cluster->types[type].gpus;
    if ((direction == LATE && count > FEW_JOBS + 2 * gpus) || !open_trial(self, type))
        return false;
    /* Many trials fail after a few jobs, so the jobs are not sorted beforehand. */
    struct heap_node *order = NULL;
    for (struct contender *at = self->contenders; at < self->contenders + count; at++) {
        if (direction == LATE)
            at->key = -(double)time_needed(self, job_of_state(at->job), type);
        heap_insert(&order, &at->in_order, booked_first, NULL);
    }
    for (; order; heap_remove(&order, order, booked_first, NULL)) {
        struct admission_job *other = container_of(order, struct contender, in_order)->job;
        if (!(direction == LATE && chronus_draft_late(self, &self->admission.trial, other, type)) &&
            !draft(self, &self->admission.trial, other, type) &&
            (other == job || job_of_state(other)->spec->deadline > now_of(self)))
            return false;
        self->failed |= !terms_book(&self->admission.trial, other, type, &other->draft, 1);
    }
    for (size_t i = 0; i < count; i++)
        admission_accept(&self->admission, self->contenders[i].job, type);
    adopt_trial(self, type);
    return true;
}

static bool book_early(struct chronus *self, struct admission_job *job)
{
    const struct job_profile *profile = job_of_state(job)->profile;
    type_set types = bookable_types(self, job_of_state(job));
    for (int i = 0; i < profile->type_count; i++) {
        int type = profile->fastest_first[i];
        if (types & type_bit(type) && draft(self, &self->admission.booked, job, type)) {
            self->failed |= !terms_book(&self->admission.booked, job, type, &job->draft, 1);
            admission_accept(&self->admission, job, type);
            return true;
        }
    }
    return false;
}

static bool book_afresh(struct chronus *self, struct admission_job *job, enum direction direction)
{
    const struct job_profile *profile = job_of_state(job)->profile;
    type_set types = bookable_types(self, job_of_state(job));
    for (int i = 0; i < profile->type_count; i++) {
        int type = profile->fastest_first[i];
        if (types & type_bit(type) && open_trial(self, type) &&
            draft(self, &self->admission.trial, job, type) && rebook(self, job, type, direction))
            return true;
    }
    return false;
}

/* Beyond the window, booking afresh would cost too much. Late bookings make it less needed, as they
 * leave the nearest leases free. */
static bool book(struct chronus *self, struct admission_job *job)
{
    if (self->admission.accepted_count > self->window)
        return chronus_book_late(self, job) || book_early(self, job);
    return book_early(self, job) || book_afresh(self, job, EARLY) || book_afresh(self, job, LATE);
}

static bool admit(struct admission *admission)
{
    struct chronus *self = (struct chronus *)admission;
    self->arrival_count = 0;
    for (struct link *at = admission->arrivals.next, *next; at != &admission->arrivals; at = next) {
        const struct job *job = job_of_state(admission_job_at(at));
        next = at->next;
        if (job->spec->deadline == TIME_NONE || !job->profile->demand.gpus)
            admission_skip(admission, admission_job_at(at), false);
        else if (array_reserve(self->arrivals, self->arrival_capacity, self->arrival_count + 1))
            self->arrivals[self->arrival_count++] = (struct contender){
                admission_job_at(at),
                .key = -admission_job_at(at)->value /
                       (job->profile->gpus *
                        fmax(1, estimated_left(&self->admission.run_times, job, -TIME_NEVER)))};
        else
            return fail_memory(admission->setup.diag);
    }
    if (self->arrival_count > 1)
        qsort(self->arrivals, self->arrival_count, sizeof *self->arrivals, by_key);
    for (size_t i = 0; i < self->arrival_count; i++)
        (admission->refused_wait ? chronus_book_late : book)(self, self->arrivals[i].job);
    if (!admission->refused_wait && !chronus_solve_programs(self))
        return false;
    while (!list_empty(&admission->arrivals))
        admission_skip(admission, admission_job_at(admission->arrivals.next), true);
    return true;
}

/* Best-effort jobs go shortest first, then the jobs that are booked early, and then by deadline
 * those that are booked late. */
static struct queue_key spare_key(struct admission *admission, const struct job *job,
                                  usec *changes_at)
{
    const struct admission_job *state = (const void *)job->state;
    if (*changes_at < TIME_NEVER) /* it has a term ahead */
        return (struct queue_key){GETTING_AHEAD, .value = state->terms.late
                                                              ? (double)job->spec->deadline
                                                              : -(double)TIME_NEVER};
    return admission_shortest_key(admission, job, UNPROMISED, changes_at);
}

static bool create(void *state, const struct policy_setup *setup)
{
    static const struct admission_rules early = {admit, spare_key, .trim = chronus_trim},
                                        late = {admit, chronus_spare_key, chronus_trim,
                                                .keyed = chronus_keyed};
    struct chronus *self = state;
    const struct option_value *lease = spec_value(setup->spec, "lease");
    self->lease = lease->given ? lease->time : setup->round;
    self->origin = TIME_NONE;
    self->next_trim = -TIME_NEVER;
    if (self->lease <= 0)
        return fail_usage(setup->diag, "chronus: lease: expected a time above 0");
    self->lease = whole_rounds(setup, self->lease);
    self->margin = spec_value(setup->spec, "margin")->number;
    bool waits = spec_value(setup->spec, "refused")->word == 1;
    if (!waits && spec_value(setup->spec, "margin")->given)
        return fail_usage(setup->diag, "chronus: margin needs refused=wait");
    const struct option_value *window = spec_value(setup->spec, "window");
    if (waits && window->given)
        return fail_usage(setup->diag, "chronus: window needs refused=reject");
    self->window = window->word < 0 ? (size_t)fmin(window->number, UINT32_MAX)
                   : window->word   ? UINT32_MAX
                                    : WINDOW + (size_t)setup->workload->cluster->gpus;
    self->clock = (struct round_clock){setup->sched, self->lease, TIME_NONE, false};
    return admission_create(&self->admission, setup, waits ? &late : &early) &&
           pending_init(&self->fillers, setup, (struct pending_rules){0});
}

static bool notify(void *state, struct event event)
{
    struct chronus *self = state;
    if (event.type == EVENT_CANCELLATION)
        pending_remove(&self->fillers, &((struct chronus_job *)job_state(event.job))->filler);
    return !event.job || admission_notify(state, event);
}

static bool decide(void *state)
{
    struct chronus *self = state;
    struct admission *admission = &self->admission;
    if (self->origin == TIME_NONE) {
        usec now = now_of(self), into_lease = (now % self->lease + self->lease) % self->lease;
        self->origin = self->clock.next = admission->refused_wait ? now - into_lease : now;
    }
    return admission_admit(admission) &&
           (admission->refused_wait ? chronus_hand_out_gpus(self)
                                    : queue_schedule_pass(&admission->queue)) &&
           (!self->failed || fail_memory(admission->setup.diag));
}

static void destroy(void *state)
{
    struct chronus *self = state;
    admission_destroy(state);
    pending_free(&self->fillers);
    mem_free(self->arrivals);
    mem_free(self->contenders);
}

static const struct option_spec options[] = {
    {"lease", OPTION_TIME, .help = "the length of a lease (default: --round)"},
    {"margin", OPTION_NUMBER, "0.1", .help = "with refused=wait, the part added to run times"},
    {"window", OPTION_COUNT, "auto",
     "with more accepted jobs, never book them afresh; auto: 256 + GPUs", .words = "auto|all"},
    {.type = OPTION_GROUP, .group = admission_options},
    {0},
};

const struct policy chronus_policy = {
    .name = "chronus",
    .summary = "accept a deadline only with enough leases for it; the rest go shortest first",
    .options = options,
    .needs = NEEDS_RUN_TIME | NEEDS_SPEEDS | NEEDS_DEADLINES,
    .evidence = EVIDENCE_AUTHORS_RESULTS,
    .state_bytes = sizeof(struct chronus),
    .create = create,
    .destroy = destroy,
    .decide = decide,
    .notify = notify,
    .job_bytes = sizeof(struct chronus_job),
    ADMISSION_POLICY,
};
