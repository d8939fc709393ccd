/* Kueue's flavor assignment. In each resource group the flavors are tried in order, until one is
 * good enough for the ClusterQueue's flavor fungibility; failing that, the best of them is taken.
 */
#include "policy/kueue/admission.h"

#include "model/fields.h"

#include <stdio.h>
#include <string.h>

static unsigned requested(const struct kueue_job *job)
{
    unsigned resources = 0;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        resources |= (unsigned)(job->request.of[resource] > 0) << resource;
    return resources;
}

/* The resources of the group that covers the resource; 0 if the ClusterQueue has no quota of it. */
static unsigned group_of(const struct cohort *queue, int resource)
{
    for (size_t i = 0; i < queue->flavor_count; i++)
        if (queue->flavors[i].resources >> resource & 1)
            return queue->flavors[i].resources;
    return 0;
}

/* A type that is too small for the job serves only with another that the job spans. */
static bool has_type_for(type_set flavor, const struct kueue_job *job)
{
    const struct job_profile *profile = job_of_state(job)->profile;
    for (type_set rest = flavor & job->types & profile->too_small; rest; rest &= rest - 1)
        if (flavor & profile_span_with(profile, lowest_bit(rest)))
            return true;
    return flavor & job->types & ~profile->too_small;
}

/* Fills in what the job would take of the flavor. False if it could never have that. */
static bool usage_in(const struct kueue_cluster *cluster, const struct kueue_job *job,
                     struct offered_flavor offered, struct flavor_usage *usage)
{
    *usage = (struct flavor_usage){.amounts = {0}};
    bool possible = true;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        if (!(offered.resources >> resource & 1) || !job->request.of[resource])
            continue;
        usage->amounts[resource] = job->request.of[resource];
        usage->flavors[resource] = offered.flavor;
        possible &= usage->amounts[resource] <=
                    quota_account_room(cohort_account(job->queue, usage, resource), resource, true);
    }
    return possible && (!usage->amounts[RESOURCE_GPUS] ||
                        (has_type_for(cluster->tree.flavor_types[offered.flavor], job) &&
                         !(job->unfit_flavors >> offered.flavor & 1)));
}

bool could_ever_admit(const struct kueue_cluster *cluster, const struct kueue_job *job)
{
    const struct cohort *queue = job->queue;
    unsigned needed = queue == cluster->tree.unmanaged ? 0 : 1U << RESOURCE_GPUS, possible = 0;
    for (size_t i = 0; i < queue->flavor_count; i++) {
        struct flavor_usage usage;
        needed |= queue->flavors[i].resources;
        possible |=
            usage_in(cluster, job, queue->flavors[i], &usage) ? queue->flavors[i].resources : 0;
    }
    return !(needed & requested(job) & ~possible);
}

/* NULL if some flavor of the resource group has the quota; else what refuses the first. */
static const struct quota_account *group_refusal(const struct kueue_cluster *cluster,
                                                 const struct kueue_job *job, unsigned group)
{
    const struct cohort *queue = job->queue;
    const struct quota_account *first = NULL;
    for (size_t i = 0; i < queue->flavor_count; i++) {
        struct flavor_usage usage;
        if (queue->flavors[i].resources != group ||
            !usage_in(cluster, job, queue->flavors[i], &usage))
            continue;
        unsigned lacking = cohort_lacks(queue, &usage);
        if (!lacking)
            return NULL;
        int resource = lowest_bit(lacking);
        if (!first)
            first = quota_account_refusal(cohort_account(queue, &usage, resource), resource,
                                          usage.amounts[resource], false);
    }
    return first;
}

const struct quota_account *refusing_account(const struct kueue_cluster *cluster,
                                             const struct kueue_job *job)
{
    const struct quota_account *refusal = NULL;
    for (int resource = 0; !refusal && resource < RESOURCE_COUNT; resource++)
        if (job->request.of[resource])
            refusal = group_refusal(cluster, job, group_of(job->queue, resource));
    return refusal;
}

/* 0 unless the list names the flavor; a surer match ranks higher. A job with slices also names the
 * flavor of whole GPUs, for its CPUs. One vendor's part of a flavor goes by the flavor's name. */
static int naming_rank(const struct cohort_tree *tree, uint32_t flavor, const struct kueue_job *job,
                       const char *names)
{
    const char *name = interned_text(&tree->flavors, flavor);
    bool has_type = has_type_for(tree->flavor_types[flavor], job);
    if (items_include(names, name))
        return has_type ? 3 : 1;
    char whole[256];
    snprintf(whole, sizeof whole, "%.*s", (int)strcspn(name, "/"), name);
    return has_type && items_include(names, whole) ? 2 : 0;
}

struct flavor_usage usage_in_flavors(const struct kueue_cluster *cluster,
                                     const struct kueue_job *job, const char *names)
{
    const struct cohort *queue = job->queue;
    struct flavor_usage whole = {.amounts = {0}};
    int best[RESOURCE_COUNT] = {0};
    for (size_t i = 0; i < queue->flavor_count; i++) {
        struct offered_flavor offered = queue->flavors[i];
        struct flavor_usage usage;
        bool possible = usage_in(cluster, job, offered, &usage);
        int named = naming_rank(&cluster->tree, offered.flavor, job, names);
        int rank = named ? 3 + named : !possible ? 1 : cohort_lacks(queue, &usage) ? 2 : 3;
        for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
            if (!usage.amounts[resource] || rank <= best[resource])
                continue;
            best[resource] = rank;
            whole.amounts[resource] = usage.amounts[resource];
            whole.flavors[resource] = offered.flavor;
        }
    }
    return whole;
}

/* How a job could get one resource in one flavor. */
struct resource_fit {
    enum fit_mode mode;
    int borrowing; /* its cohort_borrow_height, after any preemption */
};

/* How the job could get one resource of the usage, as if it asked for no other. */
static struct resource_fit try_resource(struct kueue_cluster *cluster, const struct kueue_job *job,
                                        const struct flavor_usage *whole, int resource)
{
    const struct cohort *queue = job->queue;
    struct flavor_usage usage = {.amounts = {0}};
    usage.amounts[resource] = whole->amounts[resource];
    usage.flavors[resource] = whole->flavors[resource];
    bool may_reclaim;
    struct resource_fit fit = {FITS, cohort_borrow_height(queue, &usage, resource, &may_reclaim)};
    if (!cohort_lacks(queue, &usage))
        return fit;
    bool may_preempt =
        may_reclaim ||
        usage.amounts[resource] <= cohort_account(queue, &usage, resource)->nominal[resource] ||
        queue->settings.preempts_to_borrow ||
        (cluster->fair && queue->settings.reclaim != PREEMPT_NEVER);
    if (!may_preempt || !find_targets(cluster, job, &usage))
        return (struct resource_fit){may_preempt ? NO_CANDIDATES : NO_FIT, fit.borrowing};
    fit.mode = BY_RECLAIMING;
    for (size_t i = 0; i < cluster->target_count; i++)
        if (cluster->targets[i]->queue == queue)
            fit.mode = BY_PREEMPTING;
    charge_targets(cluster, -1);
    fit.borrowing = cohort_borrow_height(queue, &usage, resource, &may_reclaim);
    charge_targets(cluster, 1);
    return fit;
}

static bool is_good_enough(const struct queue_settings *settings, struct resource_fit fit)
{
    return fit.mode > NO_CANDIDATES && (fit.mode == FITS || !settings->next_before_preempting) &&
           (!fit.borrowing || !settings->next_before_borrowing);
}

static bool is_better(const struct queue_settings *settings, struct resource_fit a,
                      struct resource_fit b)
{
    bool both_possible = a.mode > NO_CANDIDATES && b.mode > NO_CANDIDATES;
    bool by_borrowing = a.mode == b.mode || (settings->prefers_preemption && both_possible);
    return by_borrowing && a.borrowing != b.borrowing ? a.borrowing < b.borrowing : a.mode > b.mode;
}

/* A flavor is as good as its worst resource, which is returned. */
static struct resource_fit try_flavor(struct kueue_cluster *cluster, const struct kueue_job *job,
                                      struct offered_flavor offered,
                                      struct flavor_assignment *assignment)
{
    *assignment = (struct flavor_assignment){.mode = NO_FIT};
    struct resource_fit worst = {.mode = FITS};
    if (!usage_in(cluster, job, offered, &assignment->usage))
        return (struct resource_fit){.mode = NO_FIT};
    assignment->mode = FITS;
    for (int resource = 0; resource < RESOURCE_COUNT && worst.mode != NO_FIT; resource++) {
        if (!assignment->usage.amounts[resource])
            continue;
        struct resource_fit fit = try_resource(cluster, job, &assignment->usage, resource);
        if (fit.mode < assignment->mode)
            assignment->mode = fit.mode;
        if (fit.borrowing > assignment->borrowing)
            assignment->borrowing = fit.borrowing;
        if (is_better(&job->queue->settings, worst, fit))
            worst = fit;
    }
    return worst;
}

static struct flavor_assignment assign_group(struct kueue_cluster *cluster,
                                             const struct kueue_job *job, unsigned group)
{
    const struct cohort *queue = job->queue;
    struct flavor_assignment best = {.mode = NO_FIT}, tried;
    struct resource_fit best_fit = {.mode = NO_FIT};
    for (size_t i = 0; i < queue->flavor_count; i++) {
        if (queue->flavors[i].resources != group)
            continue;
        struct resource_fit fit = try_flavor(cluster, job, queue->flavors[i], &tried);
        if (is_good_enough(&queue->settings, fit))
            return tried;
        if (is_better(&queue->settings, fit, best_fit)) {
            best = tried;
            best_fit = fit;
        }
    }
    return best;
}

struct flavor_assignment assign_flavors(struct kueue_cluster *cluster, const struct kueue_job *job)
{
    struct flavor_assignment whole = {.mode = FITS};
    for (unsigned left = requested(job); left && whole.mode != NO_FIT;) {
        int first = __builtin_ctz(left);
        unsigned group = group_of(job->queue, first);
        left &= ~(group | 1U << first);
        if (!group)
            continue;
        struct flavor_assignment part = assign_group(cluster, job, group);
        whole.mode = part.mode < whole.mode ? part.mode : whole.mode;
        whole.borrowing = part.borrowing > whole.borrowing ? part.borrowing : whole.borrowing;
        for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
            whole.usage.amounts[resource] += part.usage.amounts[resource];
            whole.usage.flavors[resource] += part.usage.flavors[resource];
        }
    }
    /* The search for all resources together may end otherwise than those for each. It need not be
     * repeated if it has failed for the only resource that lacks. */
    if (whole.mode == NO_CANDIDATES
            ? __builtin_popcount(cohort_lacks(job->queue, &whole.usage)) > 1
            : whole.mode != NO_FIT && whole.mode != FITS && __builtin_popcount(requested(job)) > 1)
        whole.mode = find_targets(cluster, job, &whole.usage) ? BY_PREEMPTING : NO_CANDIDATES;
    return whole;
}
