/* Idle GPUs go first to waiting jobs that have a fraction there, by credit; then to any job with a
 * share, by its credit on all types; then to jobs that await the next solve. */
#include "policy/share/share.h"

static type_set types_with_room(const struct share *share)
{
    type_set open = 0;
    for (int k = 0; k < share->credits.type_count; k++)
        open |= (type_set)(sched_free_share(share->setup.sched, NO_NAME, k) > 0) << k;
    return open;
}

static bool start_on_any(struct share *share, struct job *job, type_set types)
{
    if (!share->objective->assign)
        return sched_assign_any(share->setup.sched, job, types);
    for_each_type (k, types)
        if (share_assign(share, job, (int)k))
            return true;
    return false;
}

static bool start_on_spare(struct share *share, struct job *job)
{
    type_set spare = spare_types_of(share, job);
    for (int next = 0; next < job->profile->type_count;)
        if (start_on_any(share, job, spare & next_speed_tier(job->profile, &next)))
            return true;
    return false;
}

static void charge_from_now(struct share *share, struct share_job *member)
{
    credit_table_charge_to(&share->credits, member, sched_staged_type(job_of_state(member)), NULL,
                           sched_now(share->setup.sched));
}

static void add_for_any_type(struct share *share, struct share_job *member)
{
    double credit = 0;
    for (int slot = 0; slot < share->credits.slot_count; slot++)
        credit += credit_in(member, slot) - excess_credit(&share->credits, member, slot);
    float key = (float)(credit / (double)share->rounds.clock.length + member->group->time);
    struct candidates *candidates = &share->rounds.candidates;
    candidates->items[candidates->end++] =
        (struct candidate){member, .key = key, .slot = NO_SLOT, .type = NO_TYPE};
}

/* Returns the types that still have room. */
static type_set serve_waiting(struct share *share, type_set open, bool anywhere)
{
    struct rounds *rounds = &share->rounds;
    rounds->candidates.end = FIRST_CANDIDATE;
    if (!anywhere)
        candidates_add_jobs(share, rounds->waiting.items, rounds->waiting.count, open);
    for (size_t i = 0; anywhere && i < rounds->waiting.count; i++) {
        struct share_job *member = rounds->waiting.items[i];
        if (member->slot == NO_SLOT && member->group->profile->demand.types & open)
            add_for_any_type(share, member);
    }
    candidates_sort(&rounds->candidates);
    for (size_t i = 0; open && i < candidates_count(&rounds->candidates); i++) {
        const struct candidate *candidate = candidates_at(&rounds->candidates, i);
        struct job *job = job_of_state(candidate->member);
        if (candidate->member->slot == NO_SLOT &&
            (anywhere ? start_on_spare(share, job) : share_assign(share, job, candidate->type))) {
            charge_from_now(share, candidate->member);
            open = types_with_room(share);
        }
    }
    return open;
}

static bool may_fit(void *self, const struct pending_entry *first, type_set types,
                    const double *least)
{
    return pending_may_fit(((struct share *)self)->setup.sched, first, types, least);
}

/* An objective that chooses nodes may let a larger job use nodes that a smaller one may not. */
static enum pending_result start_pending(void *self, struct job *job)
{
    struct share *share = self;
    if (!types_with_room(share))
        return PENDING_STOP;
    if (start_on_spare(share, job))
        return PENDING_TAKEN;
    return share->objective->assign ? PENDING_PASSED : PENDING_NO_ROOM;
}

static enum pending_result start_resting(void *self, struct job *job)
{
    struct share *share = self;
    struct share_job *member = share_job_of(job);
    if (!member->heap_entry.position) /* it is active, and has had its chance */
        return PENDING_TAKEN;
    enum pending_result result = start_pending(share, job);
    if (result == PENDING_TAKEN) {
        charge_from_now(share, member);
        share->credits.resting.failed |= !credit_table_wake(&share->credits, member);
    }
    return result;
}

static void drop_served(struct rounds *rounds)
{
    size_t kept = 0;
    for (size_t i = 0; i < rounds->waiting.count; i++)
        if (rounds->waiting.items[i]->slot == NO_SLOT)
            rounds->waiting.items[kept++] = rounds->waiting.items[i];
    rounds->waiting.count = kept;
}

static bool serve_members(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    type_set open = types_with_room(share);
    if (!open)
        return true;
    if (!candidates_reset(&rounds->candidates, rounds->waiting.count * share->credits.type_count))
        return false;
    open = serve_waiting(share, open, false);
    if (open)
        open = serve_waiting(share, open, true);
    drop_served(rounds);
    if (open && share->credits.overflow_count)
        pending_offer_filtered(&share->credits.resting, may_fit, start_resting, share);
    return !share->credits.resting.failed;
}

bool round_fill(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    if (rounds->freed && (rounds->waiting.count || share->credits.overflow_count) &&
        !serve_members(share))
        return false;
    rounds->freed = false;
    if (share->newcomers.count)
        pending_offer_filtered(&share->newcomers, may_fit, start_pending, share);
    return true;
}

void round_return_unused(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    /* An objective that chooses nodes may have taken a job off its own on purpose. */
    if (sched_counts_suffice(share->setup.sched) || share->objective->assign)
        return;
    for (size_t i = 0; i < rounds->waiting.count; i++) {
        struct job *job = job_of_state(rounds->waiting.items[i]);
        if (job->running && spare_types_of(share, job) & type_bit(job->type) &&
            sched_assign_back(share->setup.sched, job))
            charge_from_now(share, rounds->waiting.items[i]);
    }
    drop_served(rounds);
}
