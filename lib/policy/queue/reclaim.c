/* Takes borrowed GPUs back, for a guaranteed job or for a borrower with a lower share. Victims are
 * released one by one until the job fits, and each that then still fits is put back. */
#include "policy/queue/borrowing.h"

/* One attempt to start a job on one type. */
struct reclaim {
    struct borrowing *borrowing;
    struct job *job;
    int type;
    const struct quota_account *account; /* that refuses the job now, or NULL */
    struct job *released;                /* the victims so far, the last first */
};

static bool put_back(struct sched *sched, struct job *job)
{
    return job->partner ? sched_assign_behind(sched, job, job->partner)
                        : sched_assign_back(sched, job);
}

/* The types of a running job's GPUs. */
static type_set types_held(const struct job *job)
{
    return job->type == NO_TYPE ? 0 : type_bit(job->type) | sched_spanned_types(job);
}

static bool counts_against(const struct job *job, const struct quota_account *account)
{
    if (account->typed && !(account->types & types_held(job)))
        return false;
    for (size_t i = 0; job->quotas && i < job->quotas->count; i++)
        if (job->quotas->accounts[i] == account)
            return true;
    return false;
}

/* Whether a borrowed job holds what the claimant lacks. One that started in this decision stays. */
static bool is_in_the_way(const void *context, struct job *job)
{
    const struct reclaim *reclaim = context;
    const struct job_profile *wanted = reclaim->job->profile;
    if (borrowing_job_of(job)->unlisted)
        return false;
    if (reclaim->account)
        return counts_against(job, reclaim->account);
    return job->profile->demand.partition == wanted->demand.partition &&
           types_held(job) & (type_bit(reclaim->type) | profile_span_with(wanted, reclaim->type));
}

static bool has_lower_priority(struct job *a, struct job *b)
{
    double left = borrowing_job_of(a)->class_priority, right = borrowing_job_of(b)->class_priority;
    if (left != right)
        return left < right;
    return a->spec->priority != b->spec->priority ? a->spec->priority < b->spec->priority
                                                  : a->submit_order > b->submit_order;
}

static void release(struct reclaim *reclaim, struct job *victim)
{
    sched_release(reclaim->borrowing->setup.sched, victim);
    victims_drop_steps(&reclaim->borrowing->victims.victims);
    queue_remove(&reclaim->borrowing->victims, victim);
    borrowing_set_tenure(reclaim->borrowing, victim, TENURE_NONE);
    borrowing_job_of(victim)->next_released = reclaim->released;
    reclaim->released = victim;
}

static void settle_released(const struct reclaim *reclaim)
{
    struct borrowing *borrowing = reclaim->borrowing;
    for (struct job *job = reclaim->released; job; job = borrowing_job_of(job)->next_released)
        if (put_back(borrowing->setup.sched, job)) {
            borrowing_set_tenure(borrowing, job, TENURE_BORROWED);
            borrowing_list_victim(borrowing, job);
        } else {
            borrowing_preempt(borrowing, job);
        }
}

/* Preempts the jobs of the claimant's own pool, from the worst, as far as that helps. */
static bool take_by_key(struct borrowing *borrowing, struct job *job, struct queue_key key,
                        type_set types)
{
    bool assigned = queue_take(&borrowing->victims, job, key, types);
    size_t count = queue_take_changed(&borrowing->victims);
    for (size_t i = 0; i < count; i++) {
        struct job *victim = borrowing->victims.changed[i];
        if (put_back(borrowing->setup.sched, victim))
            borrowing_list_victim(borrowing, victim);
        else
            borrowing_preempt(borrowing, victim);
    }
    return assigned;
}

static bool take(struct borrowing *borrowing, struct job *job, type_set types)
{
    return take_by_key(borrowing, job, borrowing_claim_key(borrowing, job), types);
}

bool reclaim_from_lower(struct borrowing *borrowing, struct job *job)
{
    return take_by_key(borrowing, job, borrowing_borrower_key(job), job->profile->demand.types);
}

/* Borrowers in any pool may hold the room under a limit that the job needs on this type. */
static bool reclaim_limit(struct borrowing *borrowing, struct job *job, int type)
{
    struct reclaim reclaim = {borrowing, job, .type = type};
    struct victim_test test = {is_in_the_way, has_lower_priority, &reclaim};
    for (struct job *victim;
         (reclaim.account = sched_refusing_account(borrowing->setup.sched, job, type)) &&
         borrowing->accounts[reclaim.account->id].borrowers &&
         (victim = borrow_tree_any_victim(&borrowing->tree, &test));)
        release(&reclaim, victim);
    bool assigned = reclaim.released && !reclaim.account &&
                    take(borrowing, job, type == NO_TYPE ? 0 : type_bit(type));
    settle_released(&reclaim);
    return assigned;
}

bool reclaim_for_guaranteed(struct borrowing *borrowing, struct job *job, type_set types)
{
    const struct job_profile *profile = job->profile;
    if (take(borrowing, job, types))
        return true;
    for (int i = 0; job->quotas && i < profile->type_count; i++)
        if (types & type_bit(profile->fastest_first[i]) &&
            reclaim_limit(borrowing, job, profile->fastest_first[i]))
            return true;
    return job->quotas && !profile->demand.gpus && reclaim_limit(borrowing, job, NO_TYPE);
}

static bool rebalance(struct borrowing *borrowing, struct job *job, int type)
{
    struct sched *sched = borrowing->setup.sched;
    struct reclaim reclaim = {borrowing, job, .type = type};
    struct victim_test test = {is_in_the_way, has_lower_priority, &reclaim};
    bool assigned = false;
    while (!assigned) {
        reclaim.account = sched_refusing_account(sched, job, type);
        struct job *victim =
            borrow_tree_fair_victim(&borrowing->tree, borrowing_job_of(job)->tenant,
                                    demand_share(&job->profile->demand), &test);
        if (!victim)
            break;
        release(&reclaim, victim);
        assigned = sched_assign(sched, job, type);
    }
    settle_released(&reclaim);
    return assigned;
}

bool reclaim_for_borrower(struct borrowing *borrowing, struct job *job)
{
    for (int i = 0; i < job->profile->type_count; i++)
        if (rebalance(borrowing, job, job->profile->fastest_first[i]))
            return true;
    return false;
}
