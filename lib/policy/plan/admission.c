#include "policy/plan/admission.h"

#include "model/job_columns.h"

#include <stdlib.h>

enum { BEST_EFFORT = IN_TERM + 1, GETTING_AHEAD };

const struct option_spec admission_options[] = {
    {"refused", OPTION_CHOICE, "reject", "what becomes of a job that is not accepted",
     .words = "reject|wait"},
    RUN_TIME_OPTIONS,
    {0},
};

bool admission_create(struct admission *admission, const struct policy_setup *setup,
                      const struct admission_rules *rules)
{
    admission->setup = *setup;
    admission->rules = rules;
    run_times_init(&admission->run_times, setup);
    admission->refused_wait = spec_value(setup->spec, "refused")->word == 1;
    list_init(&admission->arrivals);
    list_init(&admission->accepted);
    if (!queue_init(&admission->queue, setup, (struct queue_rules){.preempt = true}))
        return false;
    bool ok = partition_groups_init(&admission->groups, setup) &&
              gpu_pools_init(&admission->pools, setup) &&
              bookings_init(&admission->booked, &admission->pools, setup->arena) &&
              bookings_init(&admission->trial, &admission->pools, setup->arena);
    admission->gpus_up = arena_array(setup->arena, int32_t, admission->pools.count);
    for (int type = 0; ok && type < setup->workload->cluster->type_count; type++)
        ok = bookings_reset(&admission->booked, type, -TIME_NEVER, NULL);
    return (ok && !setup->arena->failed) || fail_memory(setup->diag);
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
    for (int list = 0; admission->rules && list < 2; list++)
        list_for_each (link, list ? &admission->accepted : &admission->arrivals)
            free_terms(admission_job_at(link));
    run_times_free(&admission->run_times);
    bookings_free(&admission->booked);
    bookings_free(&admission->trial);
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

bool terms_book(struct bookings *bookings, const struct admission_job *job, int type,
                const struct terms *terms, int sign)
{
    for (size_t i = 0; i < terms->count; i++)
        if (!bookings_add(bookings, job_of_state(job), type, terms->items[i].start,
                          terms->items[i].end, sign * terms->items[i].share))
            return false;
    return true;
}

/* The key falls steadily until a restart's overhead ends or the estimate runs out. */
struct queue_key admission_shortest_key(const struct admission *admission, const struct job *job,
                                        int32_t tier, usec *changes_at)
{
    usec now = sched_now(admission->setup.sched);
    struct queue_key key = {tier, .value = estimated_left(&admission->run_times, job, now)};
    if (job->running && now < job->progress_from) {
        *changes_at = usec_min(*changes_at, job->progress_from);
    } else if (job->running && job->speed > 0) {
        key.drift = -job->speed;
        if (key.value < job_work_left(job, now) - 1)
            *changes_at =
                usec_min(*changes_at, now + usec_max(1, usec_round(ceil(key.value / job->speed))));
    }
    return key;
}

/* A job of a smaller pool comes first, since one of a pool that contains it can move aside. */
static struct queue_key key_in_term(const struct admission *admission, const struct job *job,
                                    int type)
{
    const struct gpu_pools *pools = &admission->pools;
    int32_t outside =
        pools->items[pools->first[type]].gpus - pools->items[gpu_pool_of(pools, job, type)].gpus;
    return (struct queue_key){IN_TERM, .value = -outside};
}

/* The key of a job outside its terms. Lowers *changes_at to when it must be asked for again. */
static struct queue_key spare_key(struct admission *admission, const struct job *job,
                                  bool has_terms, usec *changes_at)
{
    if (admission->rules->spare_key)
        return admission->rules->spare_key(admission, job, changes_at);
    if (has_terms)
        return (struct queue_key){.tier = GETTING_AHEAD};
    return admission_shortest_key(admission, job, BEST_EFFORT, changes_at);
}

static const struct job_profile *size_without_terms(const struct admission *admission,
                                                    const struct job *job)
{
    if (sched_staged(job))
        return job->profile;
    const struct job_profile *own = workload_profile(admission->setup.workload, job->spec);
    return admission->rules->waits_smallest && own->scaling && own->required_rate <= 0
               ? own->scaling->sizes
               : own;
}

/* Booking all jobs afresh leaves most of the waiting ones where they stand. */
static bool waits_with_key(struct job *job, struct queue_key key)
{
    struct queue_key old = queue_key_of(job);
    return !job->running && queue_entry_of(job)->victim.pending.leaf && old.tier == key.tier &&
           old.value == key.value && old.order == key.order && old.types == key.types;
}

/* Gives the job its place in the queue as of now, and a timer for when that changes. */
static void enter(void *self, struct job *job)
{
    struct admission *admission = self;
    struct sched *sched = admission->setup.sched;
    const struct admission_job *state = job_state(job);
    usec now = sched_now(sched);
    size_t i = 0;
    while (i < state->terms.count && state->terms.items[i].end <= now)
        i++;
    const struct term *term = i < state->terms.count ? &state->terms.items[i] : NULL;
    bool in_term = term && term->start <= now;
    usec changes_at = !term ? TIME_NEVER : in_term ? term->end : term->start;
    struct queue_key key = in_term ? key_in_term(admission, job, state->type)
                                   : spare_key(admission, job, term, &changes_at);
    key.types = in_term || (term && !state->terms.late) ? type_bit(state->type) : 0;
    const struct job_profile *size = term ? term->size : size_without_terms(admission, job);
    /* The GPUs of other types may be booked by other jobs. */
    bool one_type = key.types & ~size->too_small;
    sched_keep_to_one_type(job, one_type);
    bool moves =
        in_term && sched_staged(job) &&
        (sched_staged_type(job) != state->type || (one_type && sched_staged_on_several_types(job)));
    bool resizes = size->gpus != job->profile->gpus;
    if (moves || resizes) {
        queue_remove(&admission->queue, job);
        if (sched_staged(job))
            sched_release(sched, job);
        if (resizes)
            sched_resize(sched, job, size);
    }
    if (sched_staged(job) || !waits_with_key(job, key))
        queue_set(&admission->queue, job, key);
    sched_wake_at(sched, job, changes_at);
    if (admission->rules->keyed)
        admission->rules->keyed(admission, job);
}

static void trim_and_enter(struct admission *admission, struct job *job)
{
    struct admission_job *state = job_state(job);
    if (state->accepted && admission->rules->trim)
        admission->rules->trim(admission, state);
    enter(admission, job);
}

void admission_accept(struct admission *admission, struct admission_job *job, int type)
{
    struct terms old = job->terms;
    job->terms = job->draft;
    job->draft = old;
    job->type = type;
    if (!job->accepted) {
        if (job->listed)
            list_remove(&job->link);
        list_append(&admission->accepted, &job->link);
        admission->accepted_count++;
    }
    job->accepted = job->listed = true;
    enter(admission, job_of_state(job));
}

void admission_withdraw(struct admission *admission, struct admission_job *job)
{
    queue_remove(&admission->queue, job_of_state(job));
    list_remove(&job->link);
    list_append(&admission->arrivals, &job->link);
    job->accepted = false;
    admission->accepted_count--;
}

/* The bookings leave out all reserved nodes, even those that this job may use before its deadline.
 */
static bool may_use_reserved_nodes(const struct admission *admission, const struct job *job)
{
    const struct workload *workload = admission->setup.workload;
    usec deadline = job->spec->deadline;
    struct reservation_rights rights;
    return workload->reservations.count &&
           reservation_rights_of(&workload->reservations, workload->jobs, job->spec, &rights) &&
           reservations_are_open_to(&workload->reservations, &rights,
                                    sched_now(admission->setup.sched),
                                    deadline == TIME_NONE ? TIME_NEVER : deadline);
}

static type_set types_with_too_few(const struct admission *admission, const struct job *job,
                                   type_set types, int32_t gpus)
{
    for (type_set rest = types; rest; rest &= rest - 1)
        if (admission->gpus_up[gpu_pool_of(&admission->pools, job, lowest_bit(rest))] >= gpus)
            types &= ~type_bit(lowest_bit(rest));
    return types;
}

type_set admission_types_up(const struct admission *admission, const struct job *job,
                            type_set types, int32_t gpus)
{
    type_set up = types & ~types_with_too_few(admission, job, types, gpus);
    return up ? up : types;
}

/* Nobody knows when GPUs come back, so a job that lacks them for its deadline is not rejected. */
static bool pool_awaits_repair(const struct admission *admission, const struct job *job)
{
    type_set types = sched_allowed_types(admission->setup.sched, job) & ~job->profile->too_small;
    return types_with_too_few(admission, job, types, job->profile->demand.gpus);
}

static bool was_promised(const struct admission *admission, const struct job *job)
{
    return job->index < admission->promised_capacity && admission->promised[job->index];
}

void admission_skip(struct admission *admission, struct admission_job *job, bool refused)
{
    list_remove(&job->link);
    job->listed = false;
    free_terms(job);
    refused = refused && !may_use_reserved_nodes(admission, job_of_state(job)) &&
              !pool_awaits_repair(admission, job_of_state(job));
    admission->refused += refused && !was_promised(admission, job_of_state(job)) &&
                          job_of_state(job)->first_start == TIME_NONE;
    if (refused && admission_rejects(admission, job_of_state(job)))
        sched_reject(admission->setup.sched, job_of_state(job));
    else
        enter(admission, job_of_state(job));
}

/* Preempting across partitions is slow, so it begins only once jobs of two partitions can meet. */
static void note_partition(struct admission *admission, const struct job *job)
{
    struct partition_groups *groups = &admission->groups;
    uint32_t partition = job->profile->demand.partition;
    if (!job->profile->demand.gpus)
        return;
    if (!admission->partitions_seen || partition != admission->last_partition)
        admission->partitions_seen = admission->partitions_seen ? 2 : 1;
    admission->last_partition = partition;
    partition_groups_add(groups, job);
    admission->queue.rules.first_tier_crosses |=
        groups->united ? admission->partitions_seen > 1
                       : partition_group_is_joined(groups, partition_group_of(groups, job));
}

static bool arrive(struct admission *admission, struct job *job)
{
    const struct workload *workload = admission->setup.workload;
    struct admission_job *state = job_state(job);
    if (!job_number(workload->jobs, job->spec, "value", &state->value, admission->setup.diag))
        return false;
    state->has_value = !isnan(state->value);
    if (!state->has_value)
        state->value =
            estimated_work(&admission->run_times, job->spec) * job->profile->gpus / (double)HOUR;
    list_append(&admission->arrivals, &state->link);
    state->listed = true;
    note_partition(admission, job);
    return true;
}

bool admission_notify(void *self, struct event event)
{
    struct admission *admission = self;
    struct admission_job *job = job_state(event.job);
    if (!run_times_notify(&admission->run_times, event))
        return false;
    if (event.type == EVENT_ARRIVAL)
        return arrive(admission, event.job);
    if (event.type == EVENT_TIMER) {
        trim_and_enter(admission, event.job);
        return true;
    }
    queue_forget(&admission->queue, event.job);
    usec deadline = event.job->spec->deadline;
    bool promised = (job->accepted && !job->unpromised) || was_promised(admission, event.job);
    admission->late += promised && event.type == EVENT_COMPLETION && deadline != TIME_NONE &&
                       sched_now(admission->setup.sched) > deadline;
    if (promised && event.type == EVENT_EVICTION) {
        if (!arena_reserve(admission->setup.arena, admission->promised,
                           admission->promised_capacity, (size_t)event.job->index + 1))
            return fail_memory(admission->setup.diag);
        admission->promised[event.job->index] = true;
    }
    bool freed = !job->accepted || terms_book(&admission->booked, job, job->type, &job->terms, -1);
    admission->accepted_count -= job->accepted;
    if (job->listed)
        list_remove(&job->link);
    free_terms(job);
    return freed || fail_memory(admission->setup.diag);
}

bool admission_can_promise(const struct admission *admission, const struct job *job)
{
    const struct sched *sched = admission->setup.sched;
    return sched_within_limits(sched, job) &&
           sched_confinement(sched, job).reservation == NO_NAME &&
           (!job->profile->too_small || job->profile->demand.types & ~job->profile->too_small);
}

static void skip_held_jobs(struct admission *admission)
{
    for (struct link *at = admission->arrivals.next, *next; at != &admission->arrivals; at = next) {
        next = at->next;
        if (!admission_can_promise(admission, job_of_state(admission_job_at(at))))
            admission_skip(admission, admission_job_at(at), false);
    }
}

void admission_count_gpus(struct admission *admission)
{
    if (!list_empty(&admission->arrivals))
        gpu_pools_count(&admission->pools, NULL, admission->gpus_up);
}

bool admission_admit(struct admission *admission)
{
    admission_count_gpus(admission);
    queue_follow_speeds(&admission->queue, enter, admission);
    skip_held_jobs(admission);
    if (list_empty(&admission->arrivals))
        return true;
    bookings_forget(&admission->booked, sched_now(admission->setup.sched));
    return admission->rules->admit(admission) &&
           (!admission_has_failed(admission) || fail_memory(admission->setup.diag));
}

bool admission_decide(void *self)
{
    struct admission *admission = self;
    return admission_admit(admission) && queue_schedule_pass(&admission->queue);
}

bool admission_applied(void *self)
{
    struct admission *admission = self;
    size_t count = queue_take_changed(&admission->queue);
    for (size_t i = 0; i < count; i++)
        trim_and_enter(admission, admission->queue.changed[i]);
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
        diag_warn(admission->setup.diag,
                  "%s: accepted jobs that ended late, through placement, failures, checkpoints or "
                  "wrong speeds%s: %zu",
                  name, admission->run_times.estimated ? " and run times" : "", admission->late);
}
