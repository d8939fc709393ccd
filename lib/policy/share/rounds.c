/* The start of a round: a choice by counting GPUs, and then its staging on real nodes. */
#include "policy/share/share.h"

#include <stdlib.h>

#define FALLING_BEHIND 1.5 /* rounds of credit on an entry that was passed over */
#define MOST_SIZES 8

static bool gather(struct share *share)
{
    struct roster *roster = &share->roster;
    if (!ballot_open(&share->rounds.ballot,
                     roster->bench_count * roster->type_count + roster->duo_count))
        return false;
    for (size_t i = 0; i < roster->bench_count; i++) {
        roster->bench[i]->choice = NO_ENTRY;
        ballot_enter(share, roster->bench[i], ~(type_set)0);
    }
    for (size_t i = 0; i < roster->duo_count; i++)
        if (roster->duos[i].seats[0])
            ballot_enter_duo(share, &roster->duos[i]);
    ballot_sort(&share->rounds.ballot);
    return true;
}

static bool is_open(const struct entry *entry)
{
    return entry->seat->choice == NO_ENTRY &&
           (!entry->duo || entry->duo->seats[1]->choice == NO_ENTRY);
}

static void set_choice(const struct ballot *ballot, const struct entry *entry)
{
    entry->seat->choice = (int32_t)(entry - ballot->entries);
    if (entry->duo)
        entry->duo->seats[1]->choice = entry->seat->choice;
}

/* The sizes of the jobs that were passed over although they are behind. */
struct laggards {
    int64_t needs[MOST_SIZES];
    int count;
};

static void note_laggard(struct laggards *laggards, int64_t need)
{
    for (int i = 0; i < laggards->count; i++)
        if (laggards->needs[i] == need)
            return;
    if (laggards->count < MOST_SIZES)
        laggards->needs[laggards->count++] = need;
}

static void choose(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    const struct cluster *cluster = share->setup.workload->cluster;
    for (int k = 0; k < cluster->type_count; k++)
        rounds->room[k] = (int64_t)sched_gpus_up(share->setup.sched, k) * WHOLE_GPU;
    struct laggards laggards = {.count = 0};
    float behind = rounds->by_ratio ? INFINITY : (float)(FALLING_BEHIND + rounds->slack);
    for (size_t i = 0; i < rounds->ballot.count; i++) {
        const struct entry *entry = ballot_at(&rounds->ballot, i);
        if (is_open(entry) && entry->seat->need <= rounds->room[entry->type]) {
            rounds->room[entry->type] -= entry->seat->need;
            set_choice(&rounds->ballot, entry);
        } else if (entry->key > behind) {
            note_laggard(&laggards, entry->seat->need);
        }
    }
    for (int i = 0; i < laggards.count; i++)
        swap_for_credit(rounds, cluster->type_count, laggards.needs[i]);
}

static struct job *partner_in(const struct entry *entry, const struct seat *seat)
{
    return entry->duo ? job_of_state(entry->duo->seats[entry->duo->seats[0] == seat]) : NULL;
}

static bool stage(struct share *share, const struct entry *entry)
{
    struct job *job = job_of_state(entry->seat);
    if (entry->duo)
        return sched_assign_pair(share->setup.sched, job, partner_in(entry, entry->seat),
                                 entry->type);
    return sched_assign(share->setup.sched, job, entry->type);
}

static bool stays(const struct rounds *rounds, const struct seat *seat)
{
    if (seat->choice == NO_ENTRY)
        return false;
    const struct entry *entry = &rounds->ballot.entries[seat->choice];
    const struct job *job = job_of_state(seat);
    return entry->type == job->type && partner_in(entry, seat) == job->partner;
}

/* Releases the jobs that are not to stay as they are, and lists in `standby` all that do not. */
static void release_leavers(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    rounds->standby_count = 0;
    for (size_t i = 0; i < share->roster.bench_count; i++) {
        struct seat *seat = share->roster.bench[i];
        if (stays(rounds, seat))
            continue;
        if (job_of_state(seat)->running)
            sched_release(share->setup.sched, job_of_state(seat));
        rounds->standby[rounds->standby_count++] = seat;
    }
}

/* Large jobs first, while there are whole nodes for them. Where counts suffice the scheduler sees
 * to that itself. False if a job does not fit after all. */
static bool stage_choice(struct share *share)
{
    const struct rounds *rounds = &share->rounds;
    bool any_order = sched_counts_suffice(share->setup.sched);
    for (int64_t size = any_order ? 0 : INT64_MAX, next; size >= 0; size = next) {
        next = -1;
        for (size_t i = 0; i < rounds->standby_count; i++) {
            const struct seat *seat = rounds->standby[i];
            if (seat->choice == NO_ENTRY || sched_staged(job_of_state(seat)))
                continue;
            int64_t gpus = seat->need / WHOLE_GPU;
            if (gpus < size)
                next = gpus > next ? gpus : next;
            else if (!stage(share, &rounds->ballot.entries[seat->choice]))
                return false;
        }
    }
    return true;
}

static void release_all(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    rounds->standby_count = share->roster.bench_count;
    for (size_t i = 0; i < share->roster.bench_count; i++) {
        struct seat *seat = rounds->standby[i] = share->roster.bench[i];
        if (sched_staged(job_of_state(seat)))
            sched_release(share->setup.sched, job_of_state(seat));
    }
}

/* When nodes, partitions or CPUs spoil the count, the cluster is emptied and each entry is tried in
 * its order, which lets the job with most credit have whatever it needs. */
static void choose_on_nodes(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    release_all(share);
    for (size_t i = 0; i < share->roster.bench_count; i++)
        share->roster.bench[i]->choice = NO_ENTRY;
    for (size_t i = 0; i < rounds->ballot.count; i++) {
        const struct entry *entry = ballot_at(&rounds->ballot, i);
        if (is_open(entry) && stage(share, entry))
            set_choice(&rounds->ballot, entry);
    }
}

/* That choice may have pushed running jobs off their GPUs for nothing. This stages it again with
 * those first, and is false if it then does not fit. */
static bool stage_stayers_first(struct share *share)
{
    const struct rounds *rounds = &share->rounds;
    release_all(share);
    for (size_t i = 0; i < rounds->standby_count; i++) {
        const struct seat *seat = rounds->standby[i];
        if (stays(rounds, seat) && !sched_staged(job_of_state(seat)) &&
            !stage(share, &rounds->ballot.entries[seat->choice]))
            return false;
    }
    return stage_choice(share);
}

/* Charges each job to its entry, and leaves in `standby` those without one. The round is steady
 * if every job is given all of its time, or none, by one entry. */
static void record_choice(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    rounds->steady = true;
    rounds->standby_count = 0;
    for (size_t i = 0; i < share->roster.bench_count; i++) {
        struct seat *seat = share->roster.bench[i];
        if (seat->choice == NO_ENTRY) {
            seat->slot = NO_SLOT;
            seat->duo = NULL;
            rounds->standby[rounds->standby_count++] = seat;
            rounds->steady &= seat->cohort->time == 0;
            continue;
        }
        const struct entry *entry = &rounds->ballot.entries[seat->choice];
        seat->duo = entry->duo;
        seat->slot = entry->type + (entry->duo ? share->roster.type_count : 0);
        rounds->steady &=
            (entry->duo ? entry->duo->fraction : seat->cohort->slots[entry->type].fraction) >= 1;
    }
}

bool round_start(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    if (!roster_rotate(&share->roster) || !gather(share) ||
        !array_reserve(rounds->standby, rounds->standby_capacity, share->roster.bench_count))
        return false;
    choose(share);
    release_leavers(share);
    if (!stage_choice(share)) {
        choose_on_nodes(share);
        if (!stage_stayers_first(share))
            choose_on_nodes(share);
    }
    record_choice(share);
    rounds->freed = true;
    return round_fill(share);
}

void rounds_free(struct rounds *rounds)
{
    mem_free(rounds->ballot.entries);
    mem_free(rounds->ballot.order);
    mem_free(rounds->standby);
}
