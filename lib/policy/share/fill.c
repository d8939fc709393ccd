/* Idle GPUs go first to waiting jobs that have a fraction there, by credit; then to any job with a
 * share, by its credit on all types; then to jobs that await the next solve. */
#include "policy/share/share.h"

static type_set types_with_room(const struct share *share)
{
    type_set open = 0;
    for (int k = 0; k < share->roster.type_count; k++)
        open |= (type_set)(sched_free_share(share->setup.sched, NO_NAME, k) > 0) << k;
    return open;
}

static bool start_on_spare(struct share *share, struct job *job)
{
    type_set spare = spare_types_of(share, job);
    for (int next = 0; next < job->profile->type_count;)
        if (sched_assign_any(share->setup.sched, job, spare & next_speed_tier(job->profile, &next)))
            return true;
    return false;
}

static void charge_from_now(struct share *share, struct seat *seat)
{
    roster_charge_to(&share->roster, seat, sched_staged_type(job_of_state(seat)), NULL,
                     sched_now(share->setup.sched));
}

static void enter_anywhere(struct share *share, struct seat *seat)
{
    double credit = 0;
    for (int slot = 0; slot < share->roster.slot_count; slot++)
        credit += seat_due(seat, slot) - seat->accounts[slot].received;
    float key = (float)(credit / (double)share->rounds.clock.length + seat->cohort->time);
    struct ballot *ballot = &share->rounds.ballot;
    ballot->entries[ballot->count++] = (struct entry){seat, NULL, key, NO_TYPE};
}

/* Returns the types that still have room. */
static type_set serve_standby(struct share *share, type_set open, bool anywhere)
{
    struct rounds *rounds = &share->rounds;
    rounds->ballot.count = 0;
    for (size_t i = 0; i < rounds->standby_count; i++) {
        struct seat *seat = rounds->standby[i];
        if (!anywhere)
            ballot_enter(share, seat, open);
        else if (seat->slot == NO_SLOT && seat->cohort->profile->demand.types & open)
            enter_anywhere(share, seat);
    }
    ballot_sort(&rounds->ballot);
    for (size_t i = 0; open && i < rounds->ballot.count; i++) {
        const struct entry *entry = ballot_at(&rounds->ballot, i);
        struct job *job = job_of_state(entry->seat);
        if (entry->seat->slot == NO_SLOT &&
            (anywhere ? start_on_spare(share, job)
                      : sched_assign(share->setup.sched, job, entry->type))) {
            charge_from_now(share, entry->seat);
            open = types_with_room(share);
        }
    }
    return open;
}

static bool serve_reserves(struct share *share)
{
    struct roster *roster = &share->roster;
    for (size_t c = 0; roster->reserve_count && c < roster->cohort_count; c++) {
        struct cohort *cohort = roster->cohorts[c];
        while (cohort->reserve.count &&
               start_on_spare(share, job_of_state(first_in_reserve(cohort)))) {
            charge_from_now(share, first_in_reserve(cohort));
            if (!roster_call_up(roster, cohort))
                return false;
        }
    }
    return true;
}

static bool serve_roster(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    type_set open = types_with_room(share);
    if (!open)
        return true;
    if (!ballot_open(&rounds->ballot, rounds->standby_count * share->roster.type_count))
        return false;
    open = serve_standby(share, open, false);
    if (open)
        open = serve_standby(share, open, true);
    size_t kept = 0;
    for (size_t i = 0; i < rounds->standby_count; i++)
        if (rounds->standby[i]->slot == NO_SLOT)
            rounds->standby[kept++] = rounds->standby[i];
    rounds->standby_count = kept;
    return !open || serve_reserves(share);
}

static enum offer_result start_newcomer(void *self, struct job *job)
{
    if (!types_with_room(self))
        return OFFER_STOP;
    return start_on_spare(self, job) ? OFFER_TAKEN : OFFER_PASSED;
}

bool round_fill(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    if (rounds->freed && (rounds->standby_count || share->roster.reserve_count) &&
        !serve_roster(share))
        return false;
    rounds->freed = false;
    backlog_offer(&share->newcomers, start_newcomer, share);
    return true;
}
