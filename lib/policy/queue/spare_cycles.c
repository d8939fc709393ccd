#include "policy/queue/spare_cycles.h"

#define MOST_TRIES 32 /* partners that are asked for room, for one job */

enum role { HOST, GUEST };

/* Jobs of one profile that are alone on their GPUs, on one type, the longest so first. */
struct partner_group {
    const struct job_profile *profile;
    int type;
    struct link jobs, listed;
    uint64_t tried_in;
};

static struct spare_cycles_job *state_of(struct job *job)
{
    return job_state(job);
}

static void unlist_partner(struct job *job)
{
    struct spare_cycles_job *state = state_of(job);
    if (!state->group)
        return;
    list_remove(&state->in_group);
    if (list_empty(&state->group->jobs))
        list_remove(&state->group->listed);
    state->group = NULL;
}

static struct partner_group *group_for(struct spare_cycles *self, const struct job *job,
                                       enum role role)
{
    int type = sched_staged_type(job);
    uint32_t key[] = {job->profile->id, (uint32_t)type, role};
    size_t known = self->group_ids.count;
    if (!array_reserve(self->groups, self->group_capacity, known + 1))
        return NULL;
    uint32_t id = intern(&self->group_ids, key, sizeof key);
    if (id == known &&
        (self->groups[id] = arena_array(self->borrowing.setup.arena, struct partner_group, 1))) {
        *self->groups[id] = (struct partner_group){.profile = job->profile, .type = type};
        list_init(&self->groups[id]->jobs);
    }
    return id == NO_NAME ? NULL : self->groups[id];
}

static bool can_share(const struct spare_cycles *self, const struct job *job)
{
    return self->borrowing.rules.guests && job->profile->model != NO_NAME &&
           job->profile->gpus >= 1;
}

/* The job is staged alone. */
static void list_partner(struct spare_cycles *self, struct job *job)
{
    struct spare_cycles_job *state = state_of(job);
    enum role role = state->borrowing.may_be_guaranteed ? HOST : GUEST;
    if (!can_share(self, job))
        return;
    if (!(state->group = group_for(self, job, role))) {
        self->failed = true;
        return;
    }
    if (list_empty(&state->group->jobs))
        list_append(&self->listed[role], &state->group->listed);
    list_append(&state->group->jobs, &state->in_group);
}

static bool may_spread(const struct spare_cycles *self, const struct job_profile *profile)
{
    const struct cluster *cluster = self->borrowing.setup.workload->cluster;
    return profile->demand.gpus > 1 && cluster->gpu_group_count > (size_t)cluster->type_count;
}

/* The place of two profiles on a type in `pair_speeds`, or NO_NAME if memory runs out. */
static uint32_t pair_id(struct spare_cycles *self, const struct job_profile *guest,
                        const struct job_profile *host, int type)
{
    uint32_t key[] = {guest->id, host->id, (uint32_t)type};
    uint32_t id = array_reserve(self->pair_speeds, self->pair_capacity, self->pair_ids.count + 1)
                      ? intern(&self->pair_ids, key, sizeof key)
                      : NO_NAME;
    self->failed |= id == NO_NAME;
    return id;
}

/* What the host would leave the guest wherever it is, or 0 if that is too little. */
static double guest_speed(struct spare_cycles *self, const struct job_profile *guest,
                          const struct job_profile *host, int type)
{
    if (guest->demand.gpus != host->demand.gpus ||
        guest->demand.partition != host->demand.partition)
        return 0;
    size_t known = self->pair_ids.count;
    uint32_t id = pair_id(self, guest, host, type);
    if (id != known)
        return id == NO_NAME ? 0 : self->pair_speeds[id];
    const struct workload *workload = self->borrowing.setup.workload;
    double speed = workload_guest_speed(workload, guest, host, type, false);
    bool enough = speed >= self->spare * guest->packed[type] * (1 - 1e-9);
    if (may_spread(self, guest))
        enough &= workload_guest_speed(workload, guest, host, type, true) >=
                  self->spare * guest->spread[type] * (1 - 1e-9);
    return self->pair_speeds[id] = enough ? speed : 0;
}

/* Of the groups of partners in `role` that this search has not tried, the best for the guest. */
static struct partner_group *best_group(struct spare_cycles *self, const struct job *job,
                                        enum role role, type_set types)
{
    struct partner_group *best = NULL;
    double best_speed = 0;
    list_for_each (link, &self->listed[role]) {
        struct partner_group *group = container_of(link, struct partner_group, listed);
        if (group->tried_in == self->search || !(types & type_bit(group->type)))
            continue;
        double speed = role == HOST ? guest_speed(self, job->profile, group->profile, group->type)
                                    : guest_speed(self, group->profile, job->profile, group->type);
        if (speed > best_speed) {
            best = group;
            best_speed = speed;
        }
    }
    return best;
}

/* A host that is only starting may get the very GPUs that the job has just lost. The job is
 * therefore stopped, and looks again in a second. */
static bool comes_too_soon(const struct spare_cycles *self, const struct job *job,
                           const struct job *host)
{
    struct sched *sched = self->borrowing.setup.sched;
    if (!job->running || host->running)
        return false;
    sched_wake_at(sched, NULL, sched_now(sched) + SECOND);
    return true;
}

/* Stages the job on the GPUs of a partner in `role`, as its equal, and returns the partner. */
static struct job *join_partner(struct spare_cycles *self, struct job *job, enum role role,
                                type_set types)
{
    int tries = can_share(self, job) ? MOST_TRIES : 0;
    self->search++;
    for (struct partner_group *group; tries && (group = best_group(self, job, role, types));) {
        group->tried_in = self->search;
        for (struct link *at = group->jobs.next; tries && at != &group->jobs; at = at->next) {
            struct job *partner = job_of_state(container_of(at, struct spare_cycles_job, in_group));
            tries--;
            if (!comes_too_soon(self, job, partner) &&
                sched_assign_beside(self->borrowing.setup.sched, job, partner))
                return partner;
        }
    }
    return NULL;
}

static void preempted(void *state, struct job *job)
{
    struct spare_cycles *self = state;
    unlist_partner(job);
    pending_remove(&self->guests, &state_of(job)->as_guest);
    if (job->partner)
        list_partner(self, job->partner);
}

/* Turns a job that is staged beside a host into its guest. Whether a move would speed it up depends
 * on the host and the type, so other guests do not speak for it. */
static void pair_up(struct spare_cycles *self, struct job *guest, struct job *host)
{
    sched_release(self->borrowing.setup.sched, guest);
    if (!sched_assign_behind(self->borrowing.setup.sched, guest, host)) {
        borrowing_preempt(&self->borrowing, guest);
        return;
    }
    unlist_partner(guest);
    unlist_partner(host);
    borrowing_start_borrowed(&self->borrowing, guest);
    pending_add(&self->guests, &state_of(guest)->as_guest, guest,
                (struct sort_key){.value = -guest->spec->priority},
                (struct pending_path){.variant = pair_id(self, guest->profile, host->profile,
                                                         sched_staged_type(guest))});
}

/* The opportunistic job stays on its GPUs, and so need not restart. A gang does not take over nodes
 * that may be slower for it than those that it would be given. */
static bool move_in(struct spare_cycles *self, struct job *job, type_set types)
{
    for (type_set rest = may_spread(self, job->profile) ? types : 0; rest; rest &= rest - 1) {
        int type = __builtin_ctzll(rest);
        if (job->profile->spread[type] < job->profile->packed[type])
            types &= ~type_bit(type);
    }
    struct job *guest = join_partner(self, job, GUEST, types);
    if (guest)
        pair_up(self, guest, job);
    return guest;
}

static enum pending_result start_guaranteed(void *state, struct job *job)
{
    struct spare_cycles *self = state;
    struct borrowing *borrowing = &self->borrowing;
    bool started = !job->profile->demand.gpus && reclaim_for_guaranteed(borrowing, job, 0);
    for (int next = 0; !started && next < job->profile->type_count;) {
        type_set tier = next_speed_tier(job->profile, &next);
        started = sched_assign_any(borrowing->setup.sched, job, tier) ||
                  (!self->rules.settle && move_in(self, job, tier)) ||
                  reclaim_for_guaranteed(borrowing, job, tier);
    }
    if (!started)
        return PENDING_NO_ROOM;
    borrowing_start_guaranteed(borrowing, job);
    if (self->rules.settle)
        sched_wake_at(borrowing->setup.sched, job,
                      sched_now(borrowing->setup.sched) + self->rules.settle);
    else if (!sched_staged_partner(job))
        list_partner(self, job);
    return PENDING_TAKEN;
}

/* Without a host, an opportunistic job needs room or victims. The first has the strongest claim. */
static bool has_a_chance(void *state, const struct pending_entry *first, type_set types,
                         const double *least)
{
    struct spare_cycles *self = state;
    if (!list_empty(&self->listed[HOST]))
        return true;
    if (!self->rules.lower_give_way)
        return pending_may_fit(self->borrowing.setup.sched, first, types, least);
    return queue_key_has_a_chance(&self->borrowing.victims, first,
                                  borrowing_borrower_key(first->job), types, least);
}

static enum pending_result start_opportunistic(void *state, struct job *job)
{
    struct spare_cycles *self = state;
    struct sched *sched = self->borrowing.setup.sched;
    if (!sched_assign_back(sched, job) && !sched_assign_fastest(sched, job)) {
        struct job *host = join_partner(self, job, HOST, job->profile->demand.types);
        if (host) {
            pair_up(self, job, host);
            return PENDING_TAKEN;
        }
        if (!self->rules.lower_give_way || !reclaim_from_lower(&self->borrowing, job))
            return PENDING_NO_ROOM;
    }
    borrowing_start_borrowed(&self->borrowing, job);
    list_partner(self, job);
    return PENDING_TAKEN;
}

/* Moves a guest to idle GPUs on which it is faster. Returns whether it has left its host. */
static bool move_out(struct spare_cycles *self, struct job *job)
{
    struct sched *sched = self->borrowing.setup.sched;
    const struct job_profile *profile = job->profile;
    struct job *host = sched_staged_partner(job);
    double speed = guest_speed(self, profile, host->profile, sched_staged_type(job));
    sched_release(sched, job);
    for (int next = 0;
         next < profile->type_count && profile->packed[profile->fastest_first[next]] > speed;)
        if (sched_assign_any(sched, job, next_speed_tier(profile, &next))) {
            pending_remove(&self->guests, &state_of(job)->as_guest);
            borrowing_list_victim_later(&self->borrowing, job);
            list_partner(self, job);
            list_partner(self, host);
            return true;
        }
    if (sched_assign_behind(sched, job, host))
        return false;
    borrowing_preempt(&self->borrowing, job);
    return true;
}

/* Returns whether any guest moved. */
static bool move_guests(struct spare_cycles *self)
{
    bool moved = false;
    pending_begin_pass(&self->guests, pending_has_room, self->borrowing.setup.sched);
    for (struct pending_entry *entry; (entry = pending_next(&self->guests));)
        if (move_out(self, entry->job))
            moved = true;
        else
            pending_rule_out(&self->guests, entry);
    return moved;
}

bool spare_cycles_decide(void *state)
{
    struct spare_cycles *self = state;
    borrowing_reject(&self->borrowing);
    pending_offer(&self->borrowing.guaranteed, start_guaranteed, self);
    do {
        victims_begin_pass(&self->borrowing.victims.victims);
        pending_offer_filtered(&self->borrowing.borrowed, has_a_chance, start_opportunistic, self);
        victims_end_pass(&self->borrowing.victims.victims);
    } while (move_guests(self));
    return !(self->failed || self->guests.failed) || fail_memory(self->borrowing.setup.diag);
}

static void complete(struct spare_cycles *self, struct job *job)
{
    borrowing_forget(&self->borrowing, job);
    pending_remove(&self->guests, &state_of(job)->as_guest);
    unlist_partner(job);
    if (!job->partner)
        return;
    pending_remove(&self->guests, &state_of(job->partner)->as_guest);
    borrowing_list_victim(&self->borrowing, job->partner);
    list_partner(self, job->partner);
}

bool spare_cycles_arrive(struct spare_cycles *self, struct job *job, bool guaranteed)
{
    borrowing_job_of(job)->may_be_guaranteed = guaranteed;
    borrowing_job_of(job)->may_borrow = !guaranteed;
    return borrowing_arrive(&self->borrowing, job);
}

/* A job's timer says that it has settled. */
void spare_cycles_notify(struct spare_cycles *self, struct event event)
{
    if (event.type != EVENT_TIMER)
        complete(self, event.job);
    else if (event.job)
        list_partner(self, event.job);
}

bool spare_cycles_init(struct spare_cycles *self, const struct policy_setup *setup,
                       struct spare_cycles_rules rules)
{
    self->rules = rules;
    self->spare = spec_value(setup->spec, "spare")->number;
    if (self->spare < 0.001 || self->spare > 1)
        return fail_usage(setup->diag, "%s: spare: expected a number from 0.001 to 1, got %g",
                          setup->spec->name, self->spare);
    list_init(&self->listed[HOST]);
    list_init(&self->listed[GUEST]);
    struct borrowing_rules terms = {
        PREEMPT_NONE, .borrow = true, .block = !spec_flag(setup->spec, "skip"),
        .guests = rules.guests && setup->workload->throughputs->has_pairs, .preempted = preempted};
    return borrowing_init(&self->borrowing, setup, terms) &&
           pending_init(&self->guests, setup, (struct pending_rules){0});
}

void spare_cycles_destroy(void *state)
{
    struct spare_cycles *self = state;
    borrowing_destroy(state);
    pending_free(&self->guests);
    intern_table_free(&self->group_ids);
    intern_table_free(&self->pair_ids);
    mem_free(self->groups);
    mem_free(self->pair_speeds);
}
