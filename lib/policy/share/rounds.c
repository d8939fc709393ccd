/* The start of a round: a choice by counting GPUs, and then its staging on real nodes. */
#include "policy/share/share.h"

#include "policy/room_bounds.h"

#define FALLING_BEHIND 1.5 /* rounds of credit on a candidate that was passed over */
#define KEY_MARGIN 0.05f   /* no key is so far above one that is sorted before it */
#define MOST_SIZES 8
#define FULL_ROUNDS 16 /* after so many in a row, the gentler choices are tried once in so many */

static bool gather(struct share *share)
{
    struct credit_table *credits = &share->credits;
    if (!candidates_reset(&share->rounds.candidates,
                          credits->active_count * credits->type_count + credits->pair_count))
        return false;
    candidates_add_jobs(share, credits->active_jobs, credits->active_count, ~(type_set)0);
    for (size_t i = 0; i < credits->pair_count; i++)
        if (credits->pairs[i].members[0])
            candidates_add_pair(share, &credits->pairs[i]);
    candidates_sort(&share->rounds.candidates);
    return true;
}

static bool is_open(const struct candidate *candidate)
{
    return candidate->member->choice == NO_CANDIDATE &&
           (!candidate->pair || candidate->pair->members[1]->choice == NO_CANDIDATE);
}

static void set_choice(const struct candidates *candidates, const struct candidate *candidate)
{
    candidate->member->choice = (int32_t)(candidate - candidates->items);
    if (candidate->pair)
        candidate->pair->members[1]->choice = candidate->member->choice;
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

/* From a position of the order on, takes each candidate that is open and fits. None is a pair.
 * Which are taken is hard to predict, so it has no branch. */
static void choose_singles(struct rounds *rounds, size_t first)
{
    const struct candidate *items = rounds->candidates.items;
    const struct candidate_rank *order = rounds->candidates.order;
#pragma GCC unroll 2
    for (size_t i = first, count = candidates_count(&rounds->candidates); i < count; i++) {
        size_t index = order[i].index;
        struct share_job *member = items[index].member;
        int64_t *room = &rounds->room[items[index].type], need = member->need;
        /* All ones if both differences are negative. */
        int64_t taken = ((need - 1 - *room) & ((int64_t)member->choice - FIRST_CANDIDATE)) >> 63;
        *room -= need & taken;
        member->choice |= (int32_t)((int64_t)index & taken);
    }
}

static void choose(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    const struct cluster *cluster = share->setup.workload->cluster;
    for (int k = 0; k < cluster->type_count; k++)
        rounds->room[k] = (int64_t)sched_gpus_up(share->setup.sched, k) * WHOLE_GPU;
    struct laggards laggards = {.count = 0};
    float behind = rounds->by_ratio ? INFINITY : (float)(FALLING_BEHIND + rounds->slack);
    size_t i = 0;
    for (; i < candidates_count(&rounds->candidates); i++) {
        const struct candidate *candidate = candidates_at(&rounds->candidates, i);
        if (!share->credits.pair_count && candidate->key < behind - KEY_MARGIN)
            break;
        if (is_open(candidate) && candidate->member->need <= rounds->room[candidate->type]) {
            rounds->room[candidate->type] -= candidate->member->need;
            set_choice(&rounds->candidates, candidate);
        } else if (candidate->key > behind) {
            note_laggard(&laggards, candidate->member->need);
        }
    }
    choose_singles(rounds, i);
    for (int size = 0; size < laggards.count; size++)
        swap_for_credit(rounds, cluster->type_count, laggards.needs[size]);
}

static bool stage_pair(struct share *share, struct job *host, struct job *guest, int type)
{
    struct sched *sched = share->setup.sched;
    if (!share->objective->assign)
        return sched_assign_pair(sched, host, guest, type);
    if (!share_assign(share, host, type))
        return false;
    if (sched_assign_beside(sched, guest, host))
        return true;
    sched_release(sched, host);
    return false;
}

static inline bool stage(struct share *share, const struct candidate *candidate)
{
    struct job *job = job_of_state(candidate->member);
    if (candidate->pair)
        return stage_pair(share, job, job_of_state(candidate->pair->members[1]), candidate->type);
    return share_assign(share, job, candidate->type);
}

static const struct candidate *choice_of(const struct rounds *rounds,
                                         const struct share_job *member)
{
    return &rounds->candidates.items[member->choice];
}

/* Charges each job to its candidate, and sets `waiting`, `leavers` and `starters`. Each job is
 * written to all three, and counted only where it belongs. */
static void record_choice(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    const struct candidate *items = rounds->candidates.items;
    struct share_job **waiting = rounds->waiting.items, **leavers = rounds->leavers.items;
    struct share_job **starters = rounds->starters.items;
    size_t waits = 0, leaves = 0, starts = 0;
    struct share_job *const *active = share->credits.active_jobs;
    for (size_t i = 0, count = share->credits.active_count; i < count; i++) {
        struct share_job *member = waiting[waits] = leavers[leaves] = starters[starts] = active[i];
        const struct candidate *candidate = &items[member->choice];
        size_t stays = candidate->stays, chosen = member->choice != NO_CANDIDATE;
        waits += 1 - chosen;
        leaves += job_of_state(member)->running - stays;
        starts += chosen - stays;
        member->pair = candidate->pair;
        member->slot = candidate->slot;
    }
    rounds->waiting.count = waits;
    rounds->leavers.count = leaves;
    rounds->starters.count = starts;
}

/* Large jobs first, while there are whole nodes for them. */
static bool stage_by_size(struct share *share)
{
    const struct rounds *rounds = &share->rounds;
    for (int64_t size = INT64_MAX, next; size >= 0; size = next) {
        next = -1;
        for (size_t i = 0; i < rounds->starters.count; i++) {
            const struct share_job *member = rounds->starters.items[i];
            if (sched_staged(job_of_state(member)))
                continue;
            int64_t gpus = member->need / WHOLE_GPU;
            if (gpus < size)
                next = gpus > next ? gpus : next;
            else if (!stage(share, choice_of(rounds, member)))
                return false;
        }
    }
    return true;
}

/* Where counts suffice, the scheduler sees to the order itself. False if a job does not fit after
 * all. */
static bool stage_starters(struct share *share)
{
    const struct rounds *rounds = &share->rounds;
    if (!sched_counts_suffice(share->setup.sched))
        return stage_by_size(share);
    for (size_t i = 0, count = rounds->starters.count; i < count; i++) {
        const struct share_job *member = rounds->starters.items[i];
        const struct candidate *candidate = choice_of(rounds, member);
        bool came_with_partner = candidate->pair && sched_staged(job_of_state(member));
        if (!came_with_partner && !stage(share, candidate))
            return false;
    }
    return true;
}

/* Whether a candidate needs GPUs of other types than its own. */
static bool any_candidate_spans(const struct share *share)
{
    const struct candidates *candidates = &share->rounds.candidates;
    if (sched_counts_suffice(share->setup.sched))
        return false;
    for (size_t i = FIRST_CANDIDATE; i < candidates->end; i++)
        if (job_of_state(candidates->items[i].member)->profile->too_small &
            type_bit(candidates->items[i].type))
            return true;
    return false;
}

static bool choose_by_counts(struct share *share)
{
    if (any_candidate_spans(share))
        return false;
    choose(share);
    record_choice(share);
    const struct share_jobs *leavers = &share->rounds.leavers;
    for (size_t i = 0; i < leavers->count; i++)
        sched_release(share->setup.sched, job_of_state(leavers->items[i]));
    return stage_starters(share);
}

static void release_all(struct share *share)
{
    for (size_t i = 0; i < share->credits.active_count; i++) {
        struct job *job = job_of_state(share->credits.active_jobs[i]);
        if (sched_staged(job))
            sched_release(share->setup.sched, job);
    }
}

static type_set types_too_tight(struct share *share, const struct job *job, type_set types)
{
    type_set tight = 0;
    for_each_type (k, types)
        tight |= (type_set)!sched_fits(share->setup.sched, job, (int)k) << k;
    return tight;
}

/* A reservation, a placer's rule or an outage in one partition may keep a job off a type for long.
 * Once it has fallen behind there, the program leaves that type out for it, so that it gets a share
 * of another. An objective that confines jobs to some types has them wait instead. */
static void find_blocked_types(struct share *share)
{
    share->rounds.any_blocked = false;
    if (share->objective->spare_types)
        return;
    release_all(share);
    struct sched *sched = share->setup.sched;
    bool empty = sched_is_empty(sched);
    for (size_t i = 0; i < share->credits.active_count; i++) {
        const struct share_job *member = share->credits.active_jobs[i];
        struct job_group *group = member->group;
        if (empty && !group->blocked && sched_fits_when_empty(sched, job_of_state(member)))
            continue;
        type_set suspects = group->blocked;
        for_each_type (k, group->support)
            suspects |= (type_set)(excess_credit(&share->credits, member, k) > 0) << k;
        if (!suspects || !(group->types & (group->types - 1)))
            continue;
        type_set tight = types_too_tight(share, job_of_state(member), group->types);
        type_set blocked = tight == group->types ? 0 : tight;
        share->stale |= blocked != group->blocked;
        group->blocked = blocked;
        share->rounds.any_blocked |= blocked != 0;
    }
}

/* When nodes, partitions or CPUs spoil the count, the cluster is emptied and each candidate is
 * tried in its order, which lets the job with most credit have whatever it needs. */
static void choose_on_nodes(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    release_all(share);
    for (size_t i = 0; i < share->credits.active_count; i++)
        share->credits.active_jobs[i]->choice = NO_CANDIDATE;
    for (int k = 0; k < share->credits.type_count; k++)
        rounds->room[k] = INT64_MAX;
    for (size_t i = 0; i < candidates_count(&rounds->candidates); i++) {
        const struct candidate *candidate = candidates_at(&rounds->candidates, i);
        if (candidate->member->need > rounds->room[candidate->type] || !is_open(candidate))
            continue;
        if (stage(share, candidate))
            set_choice(&rounds->candidates, candidate);
        else
            bound_room(share);
    }
}

/* That choice may have pushed running jobs off their GPUs for nothing. This stages it again with
 * those first, and is false if it then does not fit. */
static bool stage_stayers_first(struct share *share)
{
    const struct rounds *rounds = &share->rounds;
    release_all(share);
    for (size_t i = 0; i < share->credits.active_count; i++) {
        const struct share_job *member = share->credits.active_jobs[i];
        if (choice_of(rounds, member)->stays && !sched_staged(job_of_state(member)) &&
            !stage(share, choice_of(rounds, member)))
            return false;
    }
    record_choice(share);
    return stage_starters(share);
}

/* A job is served exactly if one candidate gives it all of its time, or if it is due none. */
static bool serves_all_exactly(const struct credit_table *credits)
{
    for (size_t i = 0; i < credits->active_count; i++) {
        const struct share_job *member = credits->active_jobs[i];
        const struct job_group *group = member->group;
        if (member->slot == NO_SLOT
                ? group->time != 0
                : (member->pair ? member->pair->fraction : group->slots[member->slot].fraction) < 1)
            return false;
    }
    return true;
}

static bool reserve_lists(struct rounds *rounds, size_t jobs)
{
    return array_reserve(rounds->waiting.items, rounds->waiting.capacity, jobs) &&
           array_reserve(rounds->leavers.items, rounds->leavers.capacity, jobs) &&
           array_reserve(rounds->starters.items, rounds->starters.capacity, jobs);
}

/* While nothing runs, all jobs are looked at, so that a round can tell that none fits. */
static bool is_crowded(const struct share *share)
{
    return share->credits.job_count > share->long_queue && !share->credits.with_pairs &&
           sched_next_running(share->setup.sched, NULL);
}

/* Chooses by counts, or else on nodes with the running jobs left where they are. In a long queue
 * the nodes may be so full that both fail round after round, and they are then seldom tried. */
static void choose_and_stage(struct share *share, bool crowded)
{
    struct rounds *rounds = &share->rounds;
    unsigned failures = crowded ? rounds->full_rounds : 0;
    bool tries = failures < FULL_ROUNDS || failures % FULL_ROUNDS == 0;
    rounds->full_rounds = 0;
    if (tries && !share->objective->assign && !rounds->any_blocked && choose_by_counts(share))
        return;
    find_blocked_types(share);
    if (tries)
        choose_on_nodes(share);
    if (!tries || !stage_stayers_first(share)) {
        choose_on_nodes(share);
        rounds->full_rounds = failures + 1;
    }
    record_choice(share);
}

bool round_start(struct share *share)
{
    struct rounds *rounds = &share->rounds;
    bool crowded = is_crowded(share);
    rounds->withheld = false;
    if (!(crowded ? credit_table_rotate_crowded : credit_table_rotate)(&share->credits) ||
        !gather(share) || !reserve_lists(rounds, share->credits.active_count))
        return false;
    choose_and_stage(share, crowded);
    rounds->all_served = !crowded && serves_all_exactly(&share->credits);
    rounds->freed = true;
    if (!round_fill(share))
        return false;
    round_return_unused(share);
    /* If no job fits an empty cluster, none will until the jobs or the nodes change. */
    bool blocked = rounds->waiting.count == share->credits.active_count && !rounds->withheld;
    rounds->steady = rounds->all_served || (blocked && !crowded);
    return true;
}

void rounds_forget(struct rounds *rounds, const struct share_job *member)
{
    size_t kept = 0;
    for (size_t i = 0; i < rounds->waiting.count; i++)
        if (rounds->waiting.items[i] != member)
            rounds->waiting.items[kept++] = rounds->waiting.items[i];
    rounds->waiting.count = kept;
}

void rounds_free(struct rounds *rounds)
{
    mem_free(rounds->candidates.items);
    mem_free(rounds->candidates.order);
    mem_free(rounds->waiting.items);
    mem_free(rounds->leavers.items);
    mem_free(rounds->starters.items);
}
