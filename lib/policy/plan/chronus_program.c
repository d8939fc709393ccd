/* The integer program of chronus: which arrivals to accept, and in which leases every job runs, for
 * the greatest value. */
#include "policy/plan/chronus.h"

#include "solve/milp.h"

enum { MOST_VARIABLES = 400, MOST_NODES = 50 };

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
bool chronus_solve_programs(struct chronus *self)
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
