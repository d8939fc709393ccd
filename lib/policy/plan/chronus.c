/* chronus: time is cut into leases. A job with a deadline is accepted only if it and all accepted
 * jobs can have enough leases before their deadlines; among jobs that arrive together, for the
 * greatest value. Best-effort jobs get the rest, shortest first (Gao et al., SoCC 2021).
 *
 * This file books where a refusal is final: the bare run time, early if it can. With
 * refused=wait, chronus_late.c follows its authors' code instead.
 *
 * Departures: free leases are tried first, then booking all jobs afresh, early and then late, and
 * only then the paper's integer program, if it is small. Deadlines are strict, and nodes left to
 * the placer.
 */
#include "policy/plan/chronus.h"

#include "solve/milp.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VARIABLES = 400, MOST_NODES = 50, WINDOW = 256, FEW_JOBS = 16 };

/* What a term that begins then may lose to a restart. */
static usec restart_at(const struct chronus *self, const struct job *job, int type, usec start)
{
    if (start == now_of(self) && job->first_start == TIME_NONE)
        return sched_start_delay(self->admission.setup.sched, job);
    if (start == now_of(self) && job->running && sched_staged(job) && job->type == type)
        return usec_max(0, job->progress_from - start);
    return admission_start_delay(&self->admission, job);
}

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

static void add_contender(struct chronus *self, size_t *count, struct admission_job *job, int type,
                          bool is_new)
{
    if (array_reserve(self->contenders, self->contender_capacity, *count + 1))
        self->contenders[(*count)++] = (struct contender){
            job, (double)job_of_state(job)->spec->deadline, .type = type, .is_new = is_new};
    else
        self->failed = true;
}

static void add_accepted(struct chronus *self, size_t *count, int type)
{
    list_for_each (link, &self->admission.accepted)
        if (admission_job_at(link)->type == type)
            add_contender(self, count, admission_job_at(link), type, false);
}

static bool open_trial(struct chronus *self, int type)
{
    self->failed |= !bookings_reset(&self->admission.trial, type, now_of(self), NULL);
    return !self->failed;
}

static void adopt_trial(struct chronus *self, int type)
{
    bookings_swap(&self->admission.booked, &self->admission.trial, type);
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

static struct term lease_of(const struct chronus *self, const struct job *job, int type,
                            int64_t number)
{
    usec end = boundary(self, now_of(self) + 1) + number * self->lease;
    return (struct term){usec_max(now_of(self), end - self->lease), end, job->profile,
                         share_booked(self, job, type)};
}

static int64_t leases_before(const struct chronus *self, usec deadline)
{
    return deadline > now_of(self)
               ? (boundary(self, deadline) - boundary(self, now_of(self) + 1)) / self->lease + 1
               : 0;
}

/* Adds a row for each of the type's pools in each lease, and returns the first. */
static int add_capacity(struct chronus *self, struct milp *milp, int type, int64_t leases)
{
    const struct gpu_pools *pools = &self->admission.pools;
    int first = (int)milp->row_count;
    for (int64_t number = 0; number < leases; number++) {
        struct term lease = lease_of(self, job_of_state(self->contenders->job), type, number);
        for (uint32_t pool = pools->first[type]; pool < pools->first[type + 1]; pool++) {
            int64_t room =
                step_function_least(&self->admission.trial.free[pool], lease.start, lease.end);
            milp_row(milp, -INFINITY, (double)room / WHOLE_GPU);
        }
    }
    return first;
}

static int capacity_row(const struct gpu_pools *pools, int type, uint32_t pool, int64_t number)
{
    return (int)(number * (pools->first[type + 1] - pools->first[type]) + pool -
                 pools->first[type]);
}

/* Each lease allows for a restart. */
static void add_rows(struct chronus *self, struct milp *milp, struct contender *contender,
                     int first_capacity)
{
    const struct job *job = job_of_state(contender->job);
    int type = contender->type;
    const struct gpu_pools *pools = &self->admission.pools;
    const struct gpu_pool *pool = &pools->items[gpu_pool_of(pools, job, type)];
    int enough = milp_row(milp, 0, INFINITY);
    contender->column = milp_column(milp, contender->is_new ? -contender->job->value : 0, 1, true);
    milp_entry(milp, enough, contender->column,
               -(double)time_needed(self, job, type) / (double)self->lease);
    if (!contender->is_new)
        milp_entry(milp, milp_row(milp, 1, 1), contender->column, 1);
    for (int64_t number = 0; number < leases_before(self, job->spec->deadline); number++) {
        struct term lease = lease_of(self, job, type, number);
        usec useful = usec_min(lease.end, job->spec->deadline) - lease.start -
                      restart_at(self, job, type, lease.start);
        int column = milp_column(milp, 0, useful > 0, true);
        milp_entry(milp, enough, column, (double)useful / (double)self->lease);
        for (uint32_t i = 0; i < pool->within_count; i++)
            milp_entry(milp, first_capacity + capacity_row(pools, type, pool->within[i], number),
                       column, (double)lease.share / WHOLE_GPU);
    }
}

/* An arrival may contend on several types, and gets at most one. */
static void add_choice_of_type(const struct chronus *self, struct milp *milp, size_t count)
{
    for (size_t a = 0; a < self->arrival_count; a++) {
        int row = milp_row(milp, -INFINITY, 1);
        for (const struct contender *at = self->contenders; at < self->contenders + count; at++)
            if (at->job == self->arrivals[a].job)
                milp_entry(milp, row, at->column, 1);
    }
}

static bool is_taken(const struct milp *milp, const struct contender *contender)
{
    return milp->columns[contender->column].value > 0.5;
}

static bool is_booked(const struct contender *contender)
{
    return contender->job->accepted && contender->job->type == contender->type;
}

/* False if GLPK's tolerances left the job short. */
static bool read_leases(struct chronus *self, const struct milp *milp,
                        const struct contender *contender)
{
    const struct job *job = job_of_state(contender->job);
    int type = contender->type;
    usec left = time_needed(self, job, type);
    contender->job->draft.count = 0;
    contender->job->draft.late = false;
    for (int64_t number = 0; left > 0 && number < leases_before(self, job->spec->deadline);
         number++) {
        struct term lease = lease_of(self, job, type, number);
        if (milp->columns[contender->column + 1 + number].value < 0.5)
            continue;
        left -= usec_min(lease.end, job->spec->deadline) - lease.start -
                restart_at(self, job, type, lease.start);
        self->failed |= !terms_add(&contender->job->draft, lease);
    }
    self->failed |=
        !terms_book(&self->admission.trial, contender->job, type, &contender->job->draft, 1);
    return left <= 0;
}

static void adopt_solution(struct chronus *self, const struct milp *milp, size_t count,
                           type_set types)
{
    const struct contender *first = self->contenders, *end = first + count;
    double before = 0, after = 0;
    for (const struct contender *at = first; at < end; at++) {
        if (is_taken(milp, at) && !read_leases(self, milp, at))
            return;
        before += is_booked(at) && !is_taken(milp, at) ? at->job->value : 0;
        after += is_taken(milp, at) && !is_booked(at) ? at->job->value : 0;
    }
    if (after <= before * (1 + 1e-12))
        return;
    for (const struct contender *at = first; at < end; at++)
        if (is_booked(at) && !is_taken(milp, at))
            admission_withdraw(&self->admission, at->job);
    for (const struct contender *at = first; at < end; at++)
        if (is_taken(milp, at))
            admission_accept(&self->admission, at->job, at->type);
    for (type_set rest = types; rest; rest &= rest - 1)
        adopt_trial(self, lowest_bit(rest));
}

static int64_t variables_of(const struct chronus *self, struct admission_job *job)
{
    return 1 + leases_before(self, job_of_state(job)->spec->deadline);
}

/* Whether the accepted jobs alone need too many variables, which a few of them often show. */
static bool accepted_are_too_many(const struct chronus *self, type_set types)
{
    const struct link *accepted = &self->admission.accepted;
    int64_t variables = 0;
    for (const struct link *at = accepted->next; at != accepted && variables <= MOST_VARIABLES;
         at = at->next)
        if (types & type_bit(admission_job_at(at)->type))
            variables += variables_of(self, admission_job_at(at));
    return variables > MOST_VARIABLES;
}

/* Adds the jobs that are accepted on the type, and the arrivals that could move there from another
 * of `types` or are refused so far. Returns whether it added a refused one. */
static bool add_contenders(struct chronus *self, size_t *count, int type, type_set types)
{
    size_t first = *count;
    add_accepted(self, count, type);
    size_t end = *count;
    bool any_refused = false;
    for (size_t a = 0; a < self->arrival_count; a++) {
        struct admission_job *job = self->arrivals[a].job;
        if ((!job->accepted || types & ~type_bit(type) & type_bit(job->type)) &&
            bookable_types(self, job_of_state(job)) & type_bit(type)) {
            add_contender(self, count, job, type, true);
            any_refused |= !job->accepted;
        }
        for (size_t i = first; i < end; i++)
            self->contenders[i].is_new |= self->contenders[i].job == job;
    }
    return any_refused;
}

/* Jobs that were accepted at this very instant may still give way to ones of more value, or change
 * to another of the types. */
static bool solve_program(struct chronus *self, type_set types)
{
    if (self->admission.accepted_count > self->window || accepted_are_too_many(self, types))
        return true;
    size_t count = 0;
    bool any_refused = false;
    for (type_set rest = types; rest; rest &= rest - 1)
        any_refused |= add_contenders(self, &count, lowest_bit(rest), types);
    int64_t variables = 0, leases = 0;
    for (size_t i = 0; i < count && variables <= MOST_VARIABLES; i++) {
        int64_t own = variables_of(self, self->contenders[i].job);
        variables += own;
        leases = own - 1 > leases ? own - 1 : leases;
    }
    if (!any_refused || variables > MOST_VARIABLES || self->failed)
        return true;
    struct milp milp = {0};
    int first_capacity[MAX_TYPES] = {0};
    for (type_set rest = types; rest && open_trial(self, lowest_bit(rest)); rest &= rest - 1)
        first_capacity[lowest_bit(rest)] = add_capacity(self, &milp, lowest_bit(rest), leases);
    for (size_t i = 0; i < count; i++)
        add_rows(self, &milp, &self->contenders[i], first_capacity[self->contenders[i].type]);
    if (types & (types - 1))
        add_choice_of_type(self, &milp, count);
    milp.failed |= self->failed;
    /* Choosing among arrivals needs a longer search, which a smaller program can afford. */
    int64_t nodes = MOST_NODES * (self->arrival_count > 1 ? MOST_VARIABLES / variables : 1);
    bool solved = milp_solve(&milp, (int)nodes, self->admission.setup.diag);
    if (solved && milp.found)
        adopt_solution(self, &milp, count, types);
    milp_free(&milp);
    return solved;
}

/* Solves each type by itself first, since the program for all types is more often too large. */
static bool solve_programs(struct chronus *self)
{
    const struct link *refused = &self->admission.arrivals;
    int type_count = self->admission.queue.cluster->type_count;
    type_set all = 0;
    for (int type = 0; type < type_count && !list_empty(refused); type++) {
        if (!solve_program(self, type_bit(type)))
            return false;
        all |= type_bit(type);
    }
    return list_empty(refused) || type_count == 1 || self->arrival_count == 1 ||
           solve_program(self, all);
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
    if (!admission->refused_wait && !solve_programs(self))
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
