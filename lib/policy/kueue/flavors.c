/* Kueue's flavor assignment. In each resource group the flavors are tried in order, until one is
 * good enough for the ClusterQueue's flavor fungibility; failing that, the best of them is taken.
 */
#include "policy/kueue/admission.h"

#include "model/fields.h"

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
                        has_type_for(cluster->tree.flavor_types[offered.flavor], job));
}

bool could_ever_admit(const struct kueue_cluster *cluster, const struct kueue_job *job)
{
    const struct cohort *queue = job->queue;
    unsigned needed = 1U << RESOURCE_GPUS, possible = 0;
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
        int rank = !possible ? 1 : cohort_lacks(queue, &usage) ? 2 : 3;
        /* A job with slices also names the flavor of whole GPUs, for its CPUs. */
        if (items_include(names, interned_text(&cluster->tree.flavors, offered.flavor)))
            rank = has_type_for(cluster->tree.flavor_types[offered.flavor], job) ? 5 : 4;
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

/* Sets the height of the borrowing. Returns whether the job may preempt for all that it lacks. */
static bool measure_borrowing(const struct kueue_cluster *cluster, const struct cohort *queue,
                              struct flavor_assignment *assignment)
{
    const struct flavor_usage *usage = &assignment->usage;
    unsigned lacking = cohort_lacks(queue, usage);
    bool may_preempt = true;
    assignment->borrowing = 0;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        if (!usage->amounts[resource])
            continue;
        bool may_reclaim;
        int height = cohort_borrow_height(queue, usage, resource, &may_reclaim);
        assignment->borrowing = height > assignment->borrowing ? height : assignment->borrowing;
        may_preempt &=
            !(lacking >> resource & 1) || may_reclaim ||
            usage->amounts[resource] <= cohort_account(queue, usage, resource)->nominal[resource];
    }
    return may_preempt || queue->settings.preempts_to_borrow ||
           (cluster->fair && queue->settings.reclaim != PREEMPT_NEVER);
}

static struct flavor_assignment try_flavor(struct kueue_cluster *cluster,
                                           const struct kueue_job *job,
                                           struct offered_flavor offered)
{
    struct flavor_assignment assignment = {.mode = NO_FIT};
    if (!usage_in(cluster, job, offered, &assignment.usage))
        return assignment;
    bool may_preempt = measure_borrowing(cluster, job->queue, &assignment);
    if (!cohort_lacks(job->queue, &assignment.usage)) {
        assignment.mode = FITS;
    } else if (may_preempt && !find_targets(cluster, job, &assignment.usage)) {
        assignment.mode = NO_CANDIDATES;
    } else if (may_preempt) {
        assignment.mode = BY_RECLAIMING;
        for (size_t i = 0; i < cluster->target_count; i++)
            if (cluster->targets[i]->queue == job->queue)
                assignment.mode = BY_PREEMPTING;
        charge_targets(cluster, -1);
        measure_borrowing(cluster, job->queue, &assignment);
        charge_targets(cluster, 1);
    }
    return assignment;
}

static bool is_good_enough(const struct queue_settings *settings,
                           const struct flavor_assignment *assignment)
{
    return assignment->mode > NO_CANDIDATES &&
           (assignment->mode == FITS || !settings->next_before_preempting) &&
           (!assignment->borrowing || !settings->next_before_borrowing);
}

static bool is_better(const struct queue_settings *settings, const struct flavor_assignment *a,
                      const struct flavor_assignment *b)
{
    bool both_possible = a->mode > NO_CANDIDATES && b->mode > NO_CANDIDATES;
    bool by_borrowing = a->mode == b->mode || (settings->prefers_preemption && both_possible);
    return by_borrowing && a->borrowing != b->borrowing ? a->borrowing < b->borrowing
                                                        : a->mode > b->mode;
}

static struct flavor_assignment assign_group(struct kueue_cluster *cluster,
                                             const struct kueue_job *job, unsigned group)
{
    const struct cohort *queue = job->queue;
    struct flavor_assignment best = {.mode = NO_FIT};
    for (size_t i = 0; i < queue->flavor_count; i++) {
        if (queue->flavors[i].resources != group)
            continue;
        struct flavor_assignment tried = try_flavor(cluster, job, queue->flavors[i]);
        if (is_good_enough(&queue->settings, &tried))
            return tried;
        if (is_better(&queue->settings, &tried, &best))
            best = tried;
    }
    return best;
}

struct flavor_assignment assign_flavors(struct kueue_cluster *cluster, const struct kueue_job *job)
{
    struct flavor_assignment whole = {.mode = FITS};
    int groups = 0;
    for (unsigned left = requested(job); left && whole.mode != NO_FIT;) {
        int first = __builtin_ctz(left);
        unsigned group = group_of(job->queue, first);
        left &= ~(group | 1U << first);
        if (!group)
            continue;
        struct flavor_assignment part = assign_group(cluster, job, group);
        groups++;
        whole.mode = part.mode < whole.mode ? part.mode : whole.mode;
        whole.borrowing = part.borrowing > whole.borrowing ? part.borrowing : whole.borrowing;
        for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
            whole.usage.amounts[resource] += part.usage.amounts[resource];
            whole.usage.flavors[resource] += part.usage.flavors[resource];
        }
    }
    /* What each group could preempt for alone may not do for all of them together. */
    if (groups > 1 && whole.mode > NO_CANDIDATES && whole.mode != FITS &&
        !find_targets(cluster, job, &whole.usage))
        whole.mode = NO_CANDIDATES;
    return whole;
}
