/* Kueue's two ways to choose whom to preempt. Both take candidates until the job fits, and then
 * give back those that were not needed.
 *
 * Classic: first the borrowers of quota that is the job's subtree's own, then other borrowers, then
 * the jobs of its own ClusterQueue. Fair sharing: from the ClusterQueue with the highest share, as
 * long as that stays at or above the preemptor's, or failing that was above it. */
#include "policy/kueue/admission.h"

#include <stdlib.h>

enum { OWN_QUOTA, OTHERS_QUOTA, SAME_QUEUE };

struct preemption {
    struct kueue_cluster *cluster;
    const struct kueue_job *job;
    struct cohort *queue;
    const struct flavor_usage *usage;
    unsigned lacking; /* the resources for which it preempts */
};

static bool policy_allows(enum preemption_policy policy, const struct kueue_job *job,
                          const struct kueue_job *victim)
{
    if (policy == PREEMPT_NEVER || policy == PREEMPT_ANY)
        return policy == PREEMPT_ANY;
    return victim->priority < job->priority ||
           (policy == PREEMPT_LOWER_OR_NEWER && victim->priority == job->priority &&
            job_of_state(victim)->spec->submit_time > job_of_state(job)->spec->submit_time);
}

static bool holds_what_is_lacking(const struct preemption *search, const struct kueue_job *victim)
{
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (search->lacking >> resource & 1 && victim->usage.amounts[resource] &&
            victim->usage.flavors[resource] == search->usage->flavors[resource])
            return true;
    return false;
}

static void collect_from_queue(const struct preemption *search, struct cohort *queue, int rank)
{
    struct kueue_cluster *cluster = search->cluster;
    const struct queue_settings *settings = &search->queue->settings;
    enum preemption_policy policy = rank == SAME_QUEUE ? settings->within : settings->reclaim;
    for (struct link *at = queue->admitted.next; policy != PREEMPT_NEVER && at != &queue->admitted;
         at = at->next) {
        struct kueue_job *victim = container_of(at, struct kueue_job, link);
        if (!policy_allows(policy, search->job, victim) || !holds_what_is_lacking(search, victim))
            continue;
        size_t count = cluster->candidate_count + 1;
        if (!arena_reserve(cluster->arena, cluster->candidates, cluster->candidate_capacity,
                           count) ||
            !arena_reserve(cluster->arena, cluster->targets, cluster->target_capacity, count))
            return;
        bool yields_to_borrower = settings->preempts_to_borrow &&
                                  victim->priority < search->job->priority &&
                                  victim->priority <= settings->max_priority;
        cluster->candidates[cluster->candidate_count++] = (struct preemption_candidate){
            victim, rank, .needs_nominal = rank == OTHERS_QUOTA && !yields_to_borrower};
    }
}

static void collect_from_borrowers(const struct preemption *search, struct cohort *node, int rank)
{
    bool borrows = cohort_borrows(node, search->usage, search->lacking);
    if (node->is_queue && borrows)
        collect_from_queue(search, node, rank);
    for (struct cohort *child = node->first_child; child && (borrows || search->cluster->fair);
         child = child->next_sibling)
        collect_from_borrowers(search, child, rank);
}

/* The lowest priority first, and of equals the one that was admitted last. */
static int by_preemption_order(const void *left, const void *right)
{
    const struct preemption_candidate *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    if (a->job->priority != b->job->priority)
        return a->job->priority < b->job->priority ? -1 : 1;
    return (a->job->admission < b->job->admission) - (a->job->admission > b->job->admission);
}

static void collect(const struct preemption *search)
{
    struct kueue_cluster *cluster = search->cluster;
    struct flavor_usage remaining = *search->usage;
    bool is_own = false;
    cluster->candidate_count = cluster->target_count = 0;
    collect_from_queue(search, search->queue, SAME_QUEUE);
    for (struct cohort *node = search->queue; node->parent && search->queue->settings.reclaim;
         node = node->parent) {
        is_own |= !cluster->fair && !cohort_would_borrow(node, &remaining);
        for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
            int64_t reserve =
                quota_account_reserve(cohort_account(node, &remaining, resource), resource, false);
            remaining.amounts[resource] -=
                reserve < remaining.amounts[resource] ? reserve : remaining.amounts[resource];
        }
        for (struct cohort *other = node->parent->first_child; other; other = other->next_sibling)
            if (other != node)
                collect_from_borrowers(search, other, is_own ? OWN_QUOTA : OTHERS_QUOTA);
    }
    if (cluster->candidate_count)
        qsort(cluster->candidates, cluster->candidate_count, sizeof *cluster->candidates,
              by_preemption_order);
}

static bool fits(const struct preemption *search, bool may_borrow)
{
    return !cohort_lacks(search->queue, search->usage) &&
           (may_borrow || !cohort_would_borrow(search->queue, search->usage));
}

static void take(struct kueue_cluster *cluster, struct kueue_job *victim)
{
    cohort_charge(victim->queue, &victim->usage, -1);
    cluster->targets[cluster->target_count++] = victim;
}

void charge_targets(const struct kueue_cluster *cluster, int sign)
{
    for (size_t i = 0; i < cluster->target_count; i++)
        cohort_charge(cluster->targets[i]->queue, &cluster->targets[i]->usage, sign);
}

/* Restores the usage. If the job fits, the targets that it does not need are dropped first, from
 * the last taken; otherwise all are. */
static bool end_attempt(const struct preemption *search, bool may_borrow)
{
    struct kueue_cluster *cluster = search->cluster;
    bool succeeded = cluster->target_count && fits(search, may_borrow);
    for (size_t i = succeeded ? cluster->target_count - 1 : 0; i--;) {
        struct kueue_job *victim = cluster->targets[i];
        cohort_charge(victim->queue, &victim->usage, 1);
        if (fits(search, may_borrow))
            cluster->targets[i] = cluster->targets[--cluster->target_count];
        else
            cohort_charge(victim->queue, &victim->usage, -1);
    }
    charge_targets(cluster, 1);
    cluster->target_count = succeeded ? cluster->target_count : 0;
    return succeeded;
}

/* Whether the victim's ClusterQueue, and each cohort up to the common one, still borrows. */
static bool still_borrows(const struct preemption *search, struct cohort *queue)
{
    const struct cohort *common = cohort_below_common(queue, search->queue)->parent;
    for (const struct cohort *node = queue; node != common; node = node->parent)
        if (!cohort_borrows(node, search->usage, search->lacking))
            return false;
    return true;
}

static bool attempt_classic(const struct preemption *search, bool may_borrow)
{
    struct kueue_cluster *cluster = search->cluster;
    for (size_t i = 0; i < cluster->candidate_count && !fits(search, may_borrow); i++) {
        const struct preemption_candidate *candidate = &cluster->candidates[i];
        if (candidate->rank == SAME_QUEUE || (!(may_borrow && candidate->needs_nominal) &&
                                              still_borrows(search, candidate->job->queue)))
            take(cluster, candidate->job);
    }
    return end_attempt(search, may_borrow);
}

static bool preempt_classically(const struct preemption *search)
{
    int first_rank = search->cluster->candidates[0].rank;
    bool under_nominal = true, preempts_to_borrow = search->queue->settings.preempts_to_borrow;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct quota_account *account =
            cohort_account(search->queue, search->usage, resource);
        under_nominal &= !(search->lacking >> resource & 1) ||
                         account->used[resource] < account->nominal[resource];
    }
    if (first_rank == SAME_QUEUE || (!preempts_to_borrow && !under_nominal))
        return attempt_classic(search, true);
    bool borrows_first = preempts_to_borrow || first_rank == OWN_QUOTA;
    return attempt_classic(search, borrows_first) || attempt_classic(search, !borrows_first);
}

/* The ClusterQueue's first candidate that has not been tried, or NULL. */
static struct preemption_candidate *next_of(const struct kueue_cluster *cluster,
                                            struct cohort *queue)
{
    for (; queue->next_candidate < cluster->candidate_count; queue->next_candidate++) {
        struct preemption_candidate *candidate = &cluster->candidates[queue->next_candidate];
        if (candidate->job->queue == queue && !candidate->tried)
            return candidate;
    }
    return NULL;
}

static void unprune(struct cohort *node)
{
    node->pruned = false;
    node->next_candidate = 0;
    for (struct cohort *child = node->first_child; child; child = child->next_sibling)
        unprune(child);
}

static bool is_above(const struct cohort *node, const struct cohort *queue)
{
    while (queue && queue != node)
        queue = queue->parent;
    return queue;
}

/* The ClusterQueue with candidates that is reached by going down to the highest share, or NULL. */
static struct cohort *next_victim_queue(const struct preemption *search, struct cohort *node)
{
    const struct kueue_cluster *cluster = search->cluster;
    if (node->is_queue)
        return !node->pruned && next_of(cluster, node) ? node : NULL;
    for (;;) {
        struct cohort *highest = NULL, *found;
        double highest_share = -1;
        for (struct cohort *child = node->first_child; child; child = child->next_sibling) {
            double share = child->pruned ? 0 : cohort_share(&cluster->tree, child);
            child->pruned |= (share == 0 && !is_above(child, search->queue)) ||
                             (child->is_queue && !next_of(cluster, child));
            if (child->pruned || share < highest_share)
                continue;
            if (!highest || share > highest_share || !child->is_queue ||
                (highest->is_queue && child->next_candidate < highest->next_candidate))
                highest = child;
            highest_share = share;
        }
        if (!highest || (found = next_victim_queue(search, highest)))
            return highest ? found : NULL;
        highest->pruned = true;
    }
}

/* Compares shares below the lowest common cohort: the victim's after it has gone, or before. */
static bool is_fair(const struct preemption *search, struct kueue_job *victim, bool by_final_share)
{
    const struct cohort_tree *tree = &search->cluster->tree;
    const struct cohort *theirs = cohort_below_common(victim->queue, search->queue);
    double own = cohort_share(tree, cohort_below_common(search->queue, victim->queue));
    if (!by_final_share)
        return own < cohort_share(tree, theirs);
    cohort_charge(victim->queue, &victim->usage, -1);
    double final_share = cohort_share(tree, theirs);
    cohort_charge(victim->queue, &victim->usage, 1);
    return own <= final_share;
}

/* Shares are those with the job admitted. */
static bool attempt_fair(const struct preemption *search, bool by_final_share)
{
    struct kueue_cluster *cluster = search->cluster;
    struct cohort *root = search->queue;
    while (root->parent)
        root = root->parent;
    unprune(root);
    for (size_t i = 0; i < cluster->candidate_count; i++)
        cluster->candidates[i].tried = cluster->candidates[i].taken;
    cohort_charge(search->queue, search->usage, 1);
    bool reclaims =
             by_final_share && !cohort_borrows(search->queue, search->usage, search->lacking),
         done = false;
    for (struct cohort *queue; !done && (queue = next_victim_queue(search, root));) {
        struct preemption_candidate *candidate = next_of(cluster, queue);
        candidate->tried = true;
        queue->pruned = !by_final_share;
        if (queue != search->queue && !reclaims && !is_fair(search, candidate->job, by_final_share))
            continue;
        candidate->taken = true;
        take(cluster, candidate->job);
        cohort_charge(search->queue, search->usage, -1);
        done = fits(search, true);
        cohort_charge(search->queue, search->usage, 1);
    }
    cohort_charge(search->queue, search->usage, -1);
    return done;
}

bool find_targets(struct kueue_cluster *cluster, const struct kueue_job *job,
                  const struct flavor_usage *usage)
{
    struct preemption search = {cluster, job, job->queue, usage, cohort_lacks(job->queue, usage)};
    /* A job that has just been preempted does not preempt in turn, or a decision might not end. */
    if (job->evicted_in == cluster->decision)
        return false;
    collect(&search);
    if (!cluster->candidate_count)
        return false;
    if (!cluster->fair)
        return preempt_classically(&search);
    if (!attempt_fair(&search, true))
        attempt_fair(&search, false);
    return end_attempt(&search, true);
}
