/* One scheduling cycle of Kueue: the first job of each ClusterQueue is nominated, and admitted if
 * its quota is still there. */
#include "policy/kueue/kueue.h"

#include "policy/own_quotas.h"
#include "resource/capacity.h"

#include <stdlib.h>

/* A job of the live queue may have a flavor that has none of its types; it may then use any. */
static type_set flavor_types(const struct kueue *self, const struct kueue_job *state)
{
    type_set own = job_of_state(state)->profile->demand.types;
    type_set types = own & cohort_usage_types(&self->cluster.tree, &state->usage);
    return types ? types : own;
}

struct flavor_limit {
    const struct cluster *cluster;
    type_set types;
};

static int32_t limit_to_flavor(void *context, uint32_t node, uint32_t gpu_group)
{
    const struct flavor_limit *limit = context;
    (void)node;
    return gpu_group == NO_GROUP ||
                   limit->types & type_bit(limit->cluster->gpu_groups[gpu_group].type)
               ? INT32_MAX
               : 0;
}

/* A job spans only the types of its flavor. */
static bool assign_in_flavor(struct kueue *self, struct kueue_job *state, int type)
{
    struct job *job = job_of_state(state);
    struct flavor_limit limit = {self->setup.workload->cluster,
                                 cohort_usage_types(&self->cluster.tree, &state->usage)};
    bool may_stray =
        limit.types & type_bit(type) && profile_span_with(job->profile, type) & ~limit.types;
    return assign_pods(&self->pods, state, type, may_stray ? limit_to_flavor : NULL, &limit);
}

bool kueue_place(struct kueue *self, struct kueue_job *state)
{
    struct job *job = job_of_state(state);
    type_set types = flavor_types(self, state);
    if (!types)
        return sched_assign(self->setup.sched, job, NO_TYPE);
    if (state->topology != TOPOLOGY_ANY && assign_within_rack(&self->racks, state, types))
        return true;
    for (int i = 0; state->topology != TOPOLOGY_REQUIRED && i < job->profile->type_count; i++)
        if (types & type_bit(job->profile->fastest_first[i]) &&
            assign_in_flavor(self, state, job->profile->fastest_first[i]))
            return true;
    return false;
}

static enum pending_result offer_nodes(void *self, struct job *job)
{
    return kueue_place(self, job_state(job)) ? PENDING_TAKEN : PENDING_NO_ROOM;
}

void kueue_place_admitted(struct kueue *self)
{
    pending_offer_fitting(&self->unplaced, offer_nodes, self);
}

/* False if the first of some jobs, which may preempt the most, would be refused with the least that
 * any of them asks for. */
static bool may_be_admitted(void *cluster, const struct pending_entry *first, type_set types,
                            const double *least)
{
    (void)types;
    struct kueue_job *job = job_state(first->job);
    struct resources request = job->request;
    uint64_t evicted_in = job->evicted_in, unfit_flavors = job->unfit_flavors;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        job->request.of[resource] = (int64_t)least[resource];
    type_set own_types = job->types;
    job->evicted_in = job->unfit_flavors = 0;
    job->types = first->job->profile->demand.types;
    enum fit_mode mode = assign_flavors(cluster, job).mode;
    job->types = own_types;
    job->request = request;
    job->evicted_in = evicted_in;
    job->unfit_flavors = unfit_flavors;
    return mode > NO_CANDIDATES;
}

/* The cycles that a queue spends on refused jobs matter only if there is another queue. */
void kueue_begin_cycles(struct kueue *self)
{
    for (size_t i = 0; i < self->head_count; i++) {
        struct queue_head *head = self->heads[i];
        size_t long_queue =
            self->head_count > 1 || self->long_queue == SIZE_MAX ? self->long_queue : 0;
        head->skips = !head->queue->settings.strict && head->waiting.count > long_queue;
        pending_begin_pass(&head->waiting, head->skips ? may_be_admitted : NULL, &self->cluster);
    }
}

/* Under BestEffortFIFO, moves on from a job that is not admitted. A job that has just been
 * preempted may not preempt, so its refusal says nothing about larger jobs. */
static void pass_over(const struct kueue *self, struct queue_head *head, struct kueue_job *job)
{
    if (!head->skips || job->evicted_in == self->cluster.decision)
        pending_pass_over(&head->waiting, &job->entry);
    else
        pending_rule_out(&head->waiting, &job->entry);
}

static void suppose_targets_ended(const struct kueue *self, bool ended)
{
    for (size_t i = 0; i < self->cluster.target_count; i++)
        if (sched_staged(job_of_state(self->cluster.targets[i])))
            sched_suppose_ended(self->setup.sched, job_of_state(self->cluster.targets[i]), ended);
}

/* Whether the job would have a rack, if it requires one, once the targets are gone. */
static bool would_have_rack(struct kueue *self, struct kueue_job *job,
                            const struct flavor_usage *usage)
{
    if (job->topology != TOPOLOGY_REQUIRED)
        return true;
    job->usage = *usage;
    suppose_targets_ended(self, true);
    bool found = types_with_a_rack(&self->racks, job, flavor_types(self, job), false);
    suppose_targets_ended(self, false);
    return found;
}

static void evict_targets(struct kueue *self)
{
    self->evicted = true;
    for (size_t i = 0; i < self->cluster.target_count; i++) {
        struct kueue_job *victim = self->cluster.targets[i];
        kueue_forget(self, victim);
        if (sched_staged(job_of_state(victim)))
            sched_release(self->setup.sched, job_of_state(victim));
        victim->evicted_in = self->cluster.decision;
        kueue_enqueue(self, &victim->queue->head->waiting, victim, 0);
    }
    for (size_t i = 0; i < self->head_count; i++) {
        pending_restart(&self->heads[i]->waiting);
        self->heads[i]->outdated = true;
    }
}

void kueue_take_quota(struct kueue *self, struct kueue_job *job, bool placed)
{
    job->admission = ++self->admissions;
    cohort_charge(job->queue, &job->usage, 1);
    list_append(&job->queue->admitted, &job->link);
    if (placed)
        return;
    kueue_enqueue(self, &self->unplaced, job, flavor_types(self, job));
    sched_set_quota_group(self->setup.sched, job_of_state(job), 0);
}

/* Kueue checks the nodes only for a job with a topology request. False if that job does not fit. */
static bool admit(struct kueue *self, struct kueue_job *job, const struct flavor_usage *usage,
                  bool preempted)
{
    job->usage = *usage;
    bool placed = kueue_place(self, job);
    if (!placed && !preempted && job->topology != TOPOLOGY_ANY)
        return false;
    kueue_forget(self, job);
    kueue_take_quota(self, job, placed);
    return true;
}

/* A job that cannot preempt keeps its own quota from being borrowed in this cycle, unless it could
 * reclaim that later whatever the borrowers' priority. */
static void hold_back(struct queue_head *head)
{
    struct flavor_usage *held = &head->held_back;
    if (head->queue->settings.reclaim == PREEMPT_ANY)
        return;
    *held = head->assignment.usage;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct quota_account *account = cohort_account(head->queue, held, resource);
        const int64_t *limits = head->assignment.borrowing ? account->most : account->nominal;
        int64_t room = limits[resource] - account->used[resource];
        if (room < held->amounts[resource])
            held->amounts[resource] = room > 0 ? room : 0;
    }
    cohort_charge(head->queue, held, 1);
}

static void charge_held_back(const struct kueue *self, int sign)
{
    for (size_t i = 0; i < self->head_count; i++)
        cohort_charge(self->heads[i]->queue, &self->heads[i]->held_back, sign);
}

/* Targets are chosen as if no quota were held back. False if they then free too little. */
static bool find_enough_targets(struct kueue *self, const struct kueue_job *job,
                                const struct flavor_usage *usage)
{
    charge_held_back(self, -1);
    bool found = cohort_lacks(job->queue, usage) && find_targets(&self->cluster, job, usage);
    charge_held_back(self, 1);
    if (!found)
        return false;
    charge_targets(&self->cluster, -1);
    bool enough = !cohort_lacks(job->queue, usage);
    charge_targets(&self->cluster, 1);
    return enough;
}

/* Notes that the nodes of the job's flavor have no room. True if it has other types to try. */
static bool try_other_types(struct kueue *self, struct kueue_job *job)
{
    type_set known = job->tried_in == self->cluster.decision ? job->full_types : 0;
    job->tried_in = self->cluster.decision;
    job->full_types = known | flavor_types(self, job);
    return job->full_types != known && job->types & ~job->full_types;
}

static struct flavor_assignment assign_untried(struct kueue *self, struct kueue_job *job)
{
    type_set types = job->types;
    if (job->tried_in == self->cluster.decision)
        job->types &= ~job->full_types;
    struct flavor_assignment assignment = assign_flavors(&self->cluster, job);
    job->types = types;
    return assignment;
}

/* Returns whether anything changed for the next cycle. */
static bool process(struct kueue *self, struct queue_head *head)
{
    struct kueue_job *job = head->job;
    const struct flavor_assignment *assignment = &head->assignment;
    head->job = NULL;
    if (assignment->mode > NO_CANDIDATES) {
        bool lacks = cohort_lacks(head->queue, &assignment->usage);
        if (!sched_within_limits(self->setup.sched, job_of_state(job)))
            return true;
        /* An earlier job of the cycle has taken the quota, or holds it back. */
        if (lacks &&
            (assignment->mode == FITS || !find_enough_targets(self, job, &assignment->usage)))
            return false;
        bool evicts = lacks && would_have_rack(self, job, &assignment->usage);
        if (evicts)
            evict_targets(self);
        if ((evicts == lacks && admit(self, job, &assignment->usage, evicts)) ||
            try_other_types(self, job))
            return true;
    }
    if (assignment->mode == NO_CANDIDATES)
        hold_back(head);
    if (!head->queue->settings.strict && !head->outdated)
        pass_over(self, head, job);
    return !head->queue->settings.strict;
}

static bool is_earlier(const struct kueue_job *a, const struct kueue_job *b)
{
    return a->priority != b->priority
               ? a->priority > b->priority
               : job_of_state(a)->submit_order < job_of_state(b)->submit_order;
}

static int by_classic_order(const void *left, const void *right)
{
    const struct queue_head *a = *(struct queue_head *const *)left,
                            *b = *(struct queue_head *const *)right;
    if (a->assignment.borrowing != b->assignment.borrowing)
        return a->assignment.borrowing - b->assignment.borrowing;
    return a == b ? 0 : is_earlier(a->job, b->job) ? -1 : 1;
}

/* Of the jobs below the siblings from `first` on, the one that leaves its sibling the lowest share.
 * One that does not make it borrow goes before any that does. */
static struct queue_head *fairest_head(const struct kueue *self, const struct cohort *first)
{
    struct queue_head *best = NULL;
    double best_share = 0;
    bool best_borrows = false;
    for (const struct cohort *node = first; node; node = node->next_sibling) {
        struct queue_head *head =
            node->is_queue ? node->head : fairest_head(self, node->first_child);
        if (!head || !head->job)
            continue;
        cohort_charge(head->queue, &head->assignment.usage, 1);
        double share = cohort_share(&self->cluster.tree, node);
        bool borrows = node->parent && cohort_borrows(node, &head->assignment.usage, ~0U);
        cohort_charge(head->queue, &head->assignment.usage, -1);
        if (best && (borrows != best_borrows ? borrows
                     : share != best_share   ? share > best_share
                                             : is_earlier(best->job, head->job)))
            continue;
        best = head;
        best_share = share;
        best_borrows = borrows;
    }
    return best;
}

/* Finds each ClusterQueue's first job, and moves those that have one to the front of `heads`. */
static size_t nominate(struct kueue *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->head_count; i++) {
        struct queue_head *head = self->heads[i];
        struct pending_entry *entry;
        if (self->strict_only && !head->queue->settings.strict)
            continue;
        while ((entry = pending_next(&head->waiting)) &&
               !sched_within_limits(self->setup.sched, entry->job))
            pending_pass_over(&head->waiting, entry);
        if (!entry)
            continue;
        head->job = job_state(entry->job);
        head->assignment = assign_untried(self, head->job);
        head->outdated = false;
        self->heads[i] = self->heads[count];
        self->heads[count++] = head;
    }
    return count;
}

bool kueue_run_cycle(struct kueue *self)
{
    size_t count = nominate(self);
    bool changed = false;
    if (count > 1 && !self->cluster.fair)
        qsort(self->heads, count, sizeof *self->heads, by_classic_order);
    for (size_t i = 0; i < count; i++)
        changed |=
            process(self, self->cluster.fair ? fairest_head(self, self->cluster.tree.first_root)
                                             : self->heads[i]);
    for (size_t i = 0; i < count; i++) {
        cohort_charge(self->heads[i]->queue, &self->heads[i]->held_back, -1);
        self->heads[i]->held_back = (struct flavor_usage){.amounts = {0}};
    }
    return changed;
}
