#include "policy/queue/borrowing.h"

/* Who is preempted last. A guest frees no GPU, only CPUs and memory. */
enum tier { TIER_GUARANTEED, TIER_GUEST, TIER_BORROWED };

bool borrowing_init(struct borrowing *borrowing, const struct policy_setup *setup,
                    struct borrowing_rules rules)
{
    borrowing->rules = rules;
    borrowing->setup = *setup;
    return quotas_create(&borrowing->quotas, setup) &&
           pending_init(&borrowing->guaranteed, setup,
                        (struct pending_rules){.block = rules.block}) &&
           pending_init(&borrowing->borrowed, setup, (struct pending_rules){0}) &&
           queue_init(&borrowing->victims, setup, (struct queue_rules){.preempt = true});
}

void borrowing_destroy(void *self)
{
    struct borrowing *borrowing = self;
    tenants_free(&borrowing->quotas.tenants);
    pending_free(&borrowing->guaranteed);
    pending_free(&borrowing->borrowed);
    queue_free(&borrowing->victims);
}

static struct sort_key sort_key_of(struct job *job)
{
    const struct borrowing_job *state = job_state(job);
    return (struct sort_key){-state->class_priority, .value = -job->spec->priority};
}

static void leave_pending(struct borrowing *borrowing, struct borrowing_job *state)
{
    pending_remove(&borrowing->guaranteed, &state->claim);
    pending_remove(&borrowing->borrowed, &state->loan);
}

static void stake_claim(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = job_state(job);
    uint32_t owners[MAX_QUOTAS];
    if (state->may_claim)
        pending_add(
            &borrowing->guaranteed, &state->claim, job, sort_key_of(job),
            (struct pending_path){owners, quotas_over(&borrowing->quotas, state->tenant, owners),
                                  .variant = 2 * job->profile->demand.id + sched_staged(job)});
}

static void let_go(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = job_state(job);
    leave_pending(borrowing, state);
    queue_remove(&borrowing->victims, job);
    if (state->charged)
        quotas_charge(&borrowing->quotas, &borrowing->guaranteed, state->tenant,
                      -demand_share(&job->profile->demand));
    state->charged = false;
}

void borrowing_wait(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = job_state(job);
    bool by_profile = borrowing->rules.guests && job->profile->model != NO_NAME;
    let_go(borrowing, job);
    stake_claim(borrowing, job);
    if (state->may_borrow)
        pending_add(&borrowing->borrowed, &state->loan, job, sort_key_of(job),
                    (struct pending_path){.variant = by_profile ? job->profile->id + 1 : 0});
}

bool borrowing_arrive(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = job_state(job);
    if (!quotas_admit(&borrowing->quotas, &borrowing->guaranteed, job, &state->tenant))
        return false;
    state->may_claim = state->may_claim && quotas_allow(&borrowing->quotas, state->tenant,
                                                        demand_share(&job->profile->demand));
    if (state->may_claim || state->may_borrow) {
        borrowing_wait(borrowing, job);
        return true;
    }
    if (!borrowing->rejected++)
        borrowing->first_rejected = job->spec;
    state->next = borrowing->too_large;
    borrowing->too_large = job;
    return true;
}

void borrowing_complete(struct borrowing *borrowing, struct job *job)
{
    let_go(borrowing, job);
    for (struct job **at = &borrowing->too_large; *at;
         at = &((struct borrowing_job *)job_state(*at))->next)
        if (*at == job) {
            *at = ((struct borrowing_job *)job_state(job))->next;
            borrowing->rejected--;
            return;
        }
}

void borrowing_reject(struct borrowing *borrowing)
{
    for (struct job *job; (job = borrowing->too_large);) {
        borrowing->too_large = ((struct borrowing_job *)job_state(job))->next;
        sched_reject(borrowing->setup.sched, job);
    }
}

void borrowing_finish(void *self)
{
    const struct borrowing *borrowing = self;
    named_numbers_warn(&borrowing->quotas.users, &borrowing->setup);
    named_numbers_warn(&borrowing->quotas.entities, &borrowing->setup);
    if (borrowing->rejected)
        diag_warn(borrowing->setup.diag,
                  "%s: rejected %zu %s for more GPUs than a quota allows; the first is \"%s\"",
                  escaped(borrowing->setup.spec->typed).text, borrowing->rejected,
                  borrowing->rejected == 1 ? "job that asks" : "jobs that ask",
                  escaped(job_id(borrowing->first_rejected)).text);
}

/* The order is even, which leaves room for a claim just behind its equals. */
static struct queue_key key_of(struct job *job, enum tier tier)
{
    struct sort_key key = sort_key_of(job);
    double thousandths = fmax(-1e18, fmin(1e18, key.value * 1000));
    return (struct queue_key){tier, key.tier, .order = 2 * llrint(thousandths)};
}

void borrowing_list_victim(struct borrowing *borrowing, struct job *job)
{
    const struct borrowing_job *state = job_state(job);
    const struct demand *demand = &job->profile->demand;
    enum tier tier = state->charged ? TIER_GUARANTEED : job->partner ? TIER_GUEST : TIER_BORROWED;
    if (tier == TIER_BORROWED || (tier == TIER_GUEST ? demand->cpu_milli || demand->memory_mb
                                                     : borrowing->rules.preemption != PREEMPT_NONE))
        queue_set(&borrowing->victims, job, key_of(job, tier));
}

void borrowing_list_victim_later(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = job_state(job);
    queue_remove(&borrowing->victims, job);
    if (state->unlisted)
        return;
    state->unlisted = true;
    state->next = borrowing->unlisted;
    borrowing->unlisted = job;
}

bool borrowing_applied(void *self)
{
    struct borrowing *borrowing = self;
    for (struct job *job; (job = borrowing->unlisted);) {
        struct borrowing_job *state = job_state(job);
        borrowing->unlisted = state->next;
        state->unlisted = false;
        if (job->running)
            borrowing_list_victim(borrowing, job);
    }
    return !(borrowing->guaranteed.failed || borrowing->borrowed.failed ||
             borrowing->victims.pending.failed) ||
           fail_memory(borrowing->setup.diag);
}

void borrowing_start_guaranteed(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = job_state(job);
    leave_pending(borrowing, state);
    quotas_charge(&borrowing->quotas, &borrowing->guaranteed, state->tenant,
                  demand_share(&job->profile->demand));
    state->charged = true;
    borrowing_list_victim_later(borrowing, job);
}

void borrowing_start_borrowed(struct borrowing *borrowing, struct job *job)
{
    leave_pending(borrowing, job_state(job));
    stake_claim(borrowing, job);
    borrowing_list_victim_later(borrowing, job);
}

static bool put_back(struct sched *sched, struct job *job)
{
    return job->partner ? sched_assign_behind(sched, job, job->partner)
                        : sched_assign_back(sched, job);
}

bool borrowing_seize(struct borrowing *borrowing, struct job *job, type_set types)
{
    struct queue_key key = key_of(job, TIER_GUARANTEED);
    key.order = borrowing->rules.preemption == PREEMPT_LOWER ? key.order + 1 : INT64_MAX;
    bool assigned = queue_take(&borrowing->victims, job, key, types);
    size_t count = queue_take_changed(&borrowing->victims);
    for (size_t i = 0; i < count; i++) {
        struct job *victim = borrowing->victims.changed[i];
        if (put_back(borrowing->setup.sched, victim)) {
            borrowing_list_victim(borrowing, victim);
            continue;
        }
        borrowing_wait(borrowing, victim);
        if (borrowing->rules.preempted)
            borrowing->rules.preempted(borrowing, victim);
        /* It may go elsewhere, and has left room in its quotas. */
        if (assigned)
            pending_restart(&borrowing->guaranteed);
    }
    return assigned;
}
