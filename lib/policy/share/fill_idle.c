/* Idle GPUs go first to waiting jobs that have a fraction there, by credit; then to any job with a
 * share, by its credit on all types; then to jobs that await the next solve. */
#include "policy/share/share.h"

#include "policy/room_bounds.h"

static type_set types_with_room(const struct share *share)
{
    type_set open = 0;
    for (int k = 0; k < share->credits.type_count; k++)
        open |= (type_set)(sched_free_share(share->setup.sched, NO_NAME, k) > 0) << k;
    return open;
}

type_set bound_room(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    for (int k = 0; k < share->credits.type_count; k++)
        rounds->room[k] = rounds->any_spans ? INT64_MAX : sched_most_room(share->setup.sched, k);
    return types_with_room(share);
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

static int64_t most_room(const struct share *share)
{
    int64_t most = 0;
    for (int k = 0; k < share->credits.type_count; k++)
        most = share->rounds.room[k] > most ? share->rounds.room[k] : most;
    return most;
}

/* Sets `starters` to the waiting jobs that are small enough for the room on some type. */
static void list_small_enough(struct rounds *rounds, int64_t room)
{
    struct share_job *const *waiting = rounds->waiting.items, **starters = rounds->starters.items;
    size_t kept = 0;
    for (size_t i = 0, count = rounds->waiting.count; i < count; i++) {
        const struct share_job *member = starters[kept] = waiting[i];
        kept += (member->need <= room) & (member->slot == NO_SLOT);
    }
    rounds->starters.count = kept;
}

/* Call bound_room first. Returns the types that still have room. */
static type_set serve_waiting(struct share *share, type_set open, bool anywhere)
{
    struct rounds *rounds = &share->rounds;
    int64_t room = most_room(share);
    list_small_enough(rounds, room);
    rounds->candidates.end = FIRST_CANDIDATE;
    if (!anywhere)
        candidates_add_jobs(share, rounds->starters.items, rounds->starters.count, open);
    for (size_t i = 0; anywhere && i < rounds->starters.count; i++)
        if (spare_types_of(share, job_of_state(rounds->starters.items[i])) & open)
            add_for_any_type(share, rounds->starters.items[i]);
    candidates_sort(&rounds->candidates);
    for (size_t i = 0; open && i < candidates_count(&rounds->candidates); i++) {
        const struct candidate *candidate = candidates_at(&rounds->candidates, i);
        struct job *job = job_of_state(candidate->member);
        if (candidate->member->slot == NO_SLOT &&
            candidate->member->need <= (anywhere ? room : rounds->room[candidate->type]) &&
            (anywhere ? start_on_spare(share, job) : share_assign(share, job, candidate->type))) {
            charge_from_now(share, candidate->member);
            open = bound_room(share);
            room = most_room(share);
        }
    }
    return open;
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
    type_set open = bound_room(share);
    if (!open)
        return true;
    if (!candidates_reset(&rounds->candidates, rounds->waiting.count * share->credits.type_count))
        return false;
    open = serve_waiting(share, open, false);
    if (open)
        open = serve_waiting(share, open, true);
    drop_served(rounds);
    if (open && share->credits.overflow_count)
        pending_offer_fitting(&share->credits.resting, start_resting, share);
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
        pending_offer_fitting(&share->newcomers, start_pending, share);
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
    for (struct job *job = NULL;
         share->newcomers.count && (job = sched_next_running(share->setup.sched, job));)
        if (!share_job_of(job)->group && !sched_staged(job) &&
            sched_assign_back(share->setup.sched, job))
            pending_remove(&share->newcomers, &share_job_of(job)->pending);
}
