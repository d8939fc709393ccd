#include "policy/queue/lending.h"

/* Who is preempted last. A guest frees no GPU, only CPUs and memory. */
enum tier { TIER_CLAIM, TIER_GUEST, TIER_LOAN };

bool lending_init(struct lending *lending, const struct policy_setup *setup,
                  struct lending_rules rules)
{
    lending->rules = rules;
    lending->setup = *setup;
    if (!quotas_create(&lending->quotas, setup) ||
        !lineup_init(&lending->claims, setup, lending->quotas.count,
                     (struct lineup_rules){rules.block, .offer_all = true}) ||
        !lineup_init(&lending->loans, setup, 0, (struct lineup_rules){.offer_all = rules.guests}))
        return false;
    for (size_t i = 0; i < lending->quotas.count; i++)
        lending->claims.owners[i].room = lending->quotas.limits[i];
    return queue_init(&lending->seats, setup, (struct queue_rules){.preempt = true});
}

void lending_destroy(void *self)
{
    struct lending *lending = self;
    tenants_free(&lending->quotas.tenants);
    lineup_free(&lending->claims);
    lineup_free(&lending->loans);
    queue_free(&lending->seats);
}

static struct standing standing_of(struct job *job)
{
    const struct lending_job *state = job_state(job);
    return (struct standing){-state->class_priority, -job->spec->priority};
}

static void leave_lineups(struct lending *lending, struct lending_job *state)
{
    lineup_remove(&lending->claims, &state->claim);
    lineup_remove(&lending->loans, &state->loan);
}

static void stake_claim(struct lending *lending, struct job *job)
{
    struct lending_job *state = job_state(job);
    uint32_t owners[MAX_QUOTAS];
    if (state->may_claim)
        lineup_add(&lending->claims, &state->claim, job, standing_of(job),
                   (struct lineup_path){owners, quotas_over(&lending->quotas, job, owners),
                                        .variant = sched_staged(job)});
}

static void let_go(struct lending *lending, struct job *job)
{
    struct lending_job *state = job_state(job);
    leave_lineups(lending, state);
    queue_remove(&lending->seats, job);
    if (state->charged)
        quotas_charge(&lending->quotas, &lending->claims, job, -1);
    state->charged = false;
}

void lending_wait(struct lending *lending, struct job *job)
{
    struct lending_job *state = job_state(job);
    bool by_profile = lending->rules.guests && job->profile->model != NO_NAME;
    let_go(lending, job);
    stake_claim(lending, job);
    if (state->may_borrow)
        lineup_add(&lending->loans, &state->loan, job, standing_of(job),
                   (struct lineup_path){.variant = by_profile ? job->profile->id + 1 : 0});
}

void lending_arrive(struct lending *lending, struct job *job)
{
    struct lending_job *state = job_state(job);
    state->may_claim = state->may_claim && quotas_allow(&lending->quotas, job);
    if (state->may_claim || state->may_borrow) {
        lending_wait(lending, job);
        return;
    }
    if (!lending->rejected++)
        lending->first_rejected = job->spec;
    state->next = lending->too_large;
    lending->too_large = job;
}

void lending_complete(struct lending *lending, struct job *job)
{
    let_go(lending, job);
}

void lending_reject(struct lending *lending)
{
    for (struct job *job; (job = lending->too_large);) {
        lending->too_large = ((struct lending_job *)job_state(job))->next;
        sched_reject(lending->setup.sched, job);
    }
}

void lending_finish(void *self)
{
    const struct lending *lending = self;
    if (lending->rejected)
        diag_warn(lending->setup.diag,
                  "%s: rejected %zu %s for more GPUs than a quota allows; the first is \"%s\"",
                  escaped(lending->setup.spec->typed).text, lending->rejected,
                  lending->rejected == 1 ? "job that asks" : "jobs that ask",
                  escaped(job_id(lending->first_rejected)).text);
}

/* The order is even, which leaves room for a claim just behind its equals. */
static struct queue_key key_of(struct job *job, enum tier tier)
{
    struct standing standing = standing_of(job);
    double thousandths = fmax(-1e18, fmin(1e18, standing.value * 1000));
    return (struct queue_key){tier, standing.tier, .order = 2 * llrint(thousandths)};
}

void lending_seat(struct lending *lending, struct job *job)
{
    const struct lending_job *state = job_state(job);
    const struct demand *demand = &job->profile->demand;
    enum tier tier = state->charged ? TIER_CLAIM : job->partner ? TIER_GUEST : TIER_LOAN;
    if (tier == TIER_LOAN || (tier == TIER_GUEST ? demand->cpu_milli || demand->memory_mb
                                                 : lending->rules.preemption != PREEMPT_NONE))
        queue_set(&lending->seats, job, key_of(job, tier));
}

void lending_seat_later(struct lending *lending, struct job *job)
{
    struct lending_job *state = job_state(job);
    queue_remove(&lending->seats, job);
    if (state->unseated)
        return;
    state->unseated = true;
    state->next = lending->unseated;
    lending->unseated = job;
}

bool lending_applied(void *self)
{
    struct lending *lending = self;
    for (struct job *job; (job = lending->unseated);) {
        struct lending_job *state = job_state(job);
        lending->unseated = state->next;
        state->unseated = false;
        if (job->running)
            lending_seat(lending, job);
    }
    return !(lending->claims.failed || lending->loans.failed || lending->seats.failed) ||
           fail_memory(lending->setup.diag);
}

void lending_grant(struct lending *lending, struct job *job)
{
    struct lending_job *state = job_state(job);
    leave_lineups(lending, state);
    quotas_charge(&lending->quotas, &lending->claims, job, 1);
    state->charged = true;
    lending_seat_later(lending, job);
}

void lending_lend(struct lending *lending, struct job *job)
{
    leave_lineups(lending, job_state(job));
    stake_claim(lending, job);
    lending_seat_later(lending, job);
}

static bool put_back(struct sched *sched, struct job *job)
{
    return job->partner ? sched_assign_behind(sched, job, job->partner)
                        : sched_assign_back(sched, job);
}

bool lending_seize(struct lending *lending, struct job *job, type_set types)
{
    struct queue_key key = key_of(job, TIER_CLAIM);
    key.order = lending->rules.preemption == PREEMPT_LOWER ? key.order + 1 : INT64_MAX;
    bool assigned = queue_take(&lending->seats, job, key, types);
    size_t count = queue_take_changed(&lending->seats);
    for (size_t i = 0; i < count; i++) {
        struct job *victim = lending->seats.changed[i];
        if (put_back(lending->setup.sched, victim)) {
            lending_seat(lending, victim);
            continue;
        }
        lending_wait(lending, victim);
        if (lending->rules.preempted)
            lending->rules.preempted(lending, victim);
        /* It may go elsewhere, and has left room in its quotas. */
        if (assigned)
            lineup_restart(&lending->claims);
    }
    return assigned;
}
