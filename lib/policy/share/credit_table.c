#include "policy/share/credit_table.h"

#include <stdlib.h>
#include <string.h>

#define LARGE_GROUP 16
/* In a long queue, how often a group puts a job forward for each round that it is due. */
#define OFFERS_PER_TURN 2

static struct job_group *find_group(const struct credit_table *credits,
                                    const struct group_identity *identity)
{
    struct job_group *group = identity->profile < credits->profile_capacity
                                  ? credits->by_profile[identity->profile]
                                  : NULL;
    if (group && group->weight == identity->weight && group->group_key == identity->key &&
        group->placer_class == identity->placer_class &&
        group->limit_class == identity->limit_class && group->types == identity->types)
        return group;
    uint32_t name = intern_find(&credits->keys, identity, sizeof *identity);
    return name == NO_NAME ? NULL : credits->named[name];
}

bool credit_table_has_group(const struct credit_table *credits, struct group_identity identity)
{
    return find_group(credits, &identity);
}

static struct job_group *new_group(struct credit_table *credits, struct job *job,
                                   struct group_identity identity, uint32_t name)
{
    if (!array_reserve(credits->groups, credits->group_capacity, credits->group_count + 1) ||
        !array_reserve(credits->offers, credits->offer_capacity, credits->group_count + 1))
        return NULL;
    struct job_group *group = credits->free_groups;
    size_t bytes = sizeof *group + credits->slot_count * sizeof *group->slots;
    struct timers overflow_jobs = {0};
    if (group) {
        credits->free_groups = group->next_free;
        overflow_jobs = group->overflow_jobs;
        memset(group, 0, bytes);
    } else {
        group = arena_alloc(credits->arena, 1, bytes);
        if (!group)
            return NULL;
    }
    *group = (struct job_group){.profile = job->profile,
                                .weight = job->spec->weight,
                                .group_key = identity.key,
                                .placer_class = identity.placer_class,
                                .limit_class = identity.limit_class,
                                .types = identity.types,
                                .name = name,
                                .position = (uint32_t)credits->group_count,
                                .first_submit_order = job->submit_order,
                                .job = identity.key == SOLO ? job : NULL,
                                .overflow_jobs = overflow_jobs};
    list_append(&credits->in_order, &group->in_order);
    credits->offers[credits->group_count] = (struct offer_clock){0};
    return credits->groups[credits->group_count++] = group;
}

static struct job_group *group_for(struct credit_table *credits, struct job *job,
                                   struct group_identity identity)
{
    if (identity.key == SOLO)
        return new_group(credits, job, identity, NO_NAME);
    struct job_group *group = find_group(credits, &identity);
    if (group)
        return group;
    if (!arena_reserve(credits->arena, credits->by_profile, credits->profile_capacity,
                       (size_t)identity.profile + 1))
        return NULL;
    if (!credits->by_profile[identity.profile])
        return credits->by_profile[identity.profile] = new_group(credits, job, identity, NO_NAME);
    if (!array_reserve(credits->named, credits->named_capacity, credits->keys.count + 1))
        return NULL;
    uint32_t name = intern(&credits->keys, &identity, sizeof identity);
    return name == NO_NAME ? NULL
                           : (credits->named[name] = new_group(credits, job, identity, name));
}

/* A group without active jobs is left unsettled until it is needed. */
static void settle_group(const struct credit_table *credits, struct job_group *group, usec now)
{
    if (group->settled == now)
        return;
    for (int slot = 0; slot < credits->slot_count; slot++)
        group->slots[slot].due += group->slots[slot].fraction * (double)(now - group->settled);
    group->settled = now;
}

static bool activate(struct credit_table *credits, struct share_job *member)
{
    if (!array_reserve(credits->active_jobs, credits->active_capacity, credits->active_count + 1) ||
        !array_reserve(credits->listed, credits->listed_capacity, credits->active_count + 1))
        return false;
    member->active_position = (uint32_t)credits->active_count;
    credits->active_jobs[credits->active_count++] = member;
    return true;
}

bool credit_table_join(struct credit_table *credits, struct job *job,
                       struct group_identity identity)
{
    struct share_job *member = share_job_of(job);
    int slots = credits->slot_count;
    struct account *accounts = credits->free_accounts;
    if (accounts)
        memcpy(&credits->free_accounts, accounts, sizeof credits->free_accounts);
    else if (slots)
        accounts = arena_array(credits->arena, struct account, slots);
    member->accounts = accounts;
    member->group = group_for(credits, job, identity);
    if ((slots && !accounts) || !member->group)
        return false;
    settle_group(credits, member->group, credits->settled);
    for (int slot = 0; slot < slots; slot++)
        accounts[slot] = (struct account){member->group->slots[slot].due, 0};
    member->need = (int64_t)job->profile->demand.gpus * job->profile->demand.share;
    member->slot = NO_SLOT;
    member->group->count++;
    credits->job_count++;
    return activate(credits, member);
}

static void end_pairs(struct credit_table *credits, struct share_job *member, usec now)
{
    struct job_pair *pair = member->pair;
    if (pair)
        credit_table_charge_to(credits, pair->members[pair->members[0] == member], pair->type, NULL,
                               now);
    for (pair = credits->pairs; pair != credits->pairs + credits->pair_count; pair++)
        if (pair->members[0] == member || pair->members[1] == member)
            pair->members[0] = pair->members[1] = NULL;
}

void credit_table_leave(struct credit_table *credits, struct job *job, usec now)
{
    struct share_job *member = share_job_of(job);
    if (credits->pair_count)
        end_pairs(credits, member, now);
    pending_remove(&credits->resting, &member->pending);
    if (member->heap_entry.position) {
        timers_set(&member->group->overflow_jobs, &member->heap_entry, TIME_NEVER);
        credits->overflow_count--;
    } else {
        credits->active_jobs[member->active_position] = NULL;
    }
    credits->job_count--;
    memcpy(member->accounts, &credits->free_accounts, sizeof credits->free_accounts);
    credits->free_accounts = member->accounts;

    struct job_group *group = member->group;
    if (--group->count)
        return;
    if (group->name != NO_NAME)
        credits->named[group->name] = NULL;
    else if (group->group_key != SOLO)
        credits->by_profile[group->profile->id] = NULL;
    list_remove(&group->in_order);
    struct job_group *last = credits->groups[--credits->group_count];
    credits->offers[group->position] = credits->offers[last->position];
    last->position = group->position;
    credits->groups[last->position] = last;
    group->next_free = credits->free_groups;
    credits->free_groups = group;
}

void credit_table_free(struct credit_table *credits)
{
    for (size_t c = 0; c < credits->group_count; c++)
        timers_free(&credits->groups[c]->overflow_jobs);
    for (struct job_group *group = credits->free_groups; group; group = group->next_free)
        timers_free(&group->overflow_jobs);
    pending_free(&credits->resting);
    intern_table_free(&credits->keys);
    mem_free(credits->groups);
    mem_free(credits->offers);
    mem_free(credits->named);
    mem_free(credits->active_jobs);
    mem_free(credits->listed);
    mem_free(credits->pairs);
    mem_free(credits->by_group);
    mem_free(credits->member_starts);
}

static void charge(struct share_job *member, double time)
{
    if (member->slot != NO_SLOT)
        member->accounts[member->slot].received += time;
    if (member->pair)
        member->pair->received += time / 2;
}

/* The next settling will charge the new slot for all the time since the last, so the part that has
 * passed is moved to the old slot now. */
void credit_table_charge_to(const struct credit_table *credits, struct share_job *member, int slot,
                            struct job_pair *pair, usec now)
{
    double passed = (double)(now - credits->settled);
    charge(member, passed);
    member->slot = slot;
    member->pair = pair;
    charge(member, -passed);
}

/* What to take off a credit to bring it within the limit. A job that was started late in the round
 * has not had its turn, and keeps all that it is owed. */
static double beyond_limit(double credit, double limit, const struct share_job *member, usec since)
{
    if (credit < -limit)
        return credit + limit;
    return credit > limit && job_of_state(member)->started <= since ? credit - limit : 0;
}

/* Charges a running job for the time that has passed, and cuts its credit to the limit. */
static inline void settle_running(struct credit_table *credits, struct share_job *member,
                                  double passed, double limit, bool with_pairs)
{
    int slot = member->slot;
    int type = with_pairs && slot >= credits->type_count ? slot - credits->type_count : slot;
    member->accounts[slot].received += passed;
    if (with_pairs && member->pair)
        member->pair->received += passed / 2;
    double credit = credit_in(member, slot);
    if (fabs(credit) > limit)
        member->accounts[slot].joined += beyond_limit(credit, limit, member, credits->settled);
    if (credit > credits->most_owed[type] && member->group->slots[slot].fraction > 0)
        credits->most_owed[type] = credit < limit ? credit : limit;
}

/* Closes the gaps in active_jobs. Returns how many of them run, and puts those in `listed`. */
static size_t list_running(struct credit_table *credits)
{
    struct share_job **active = credits->active_jobs, **running = credits->listed;
    size_t kept = 0, running_count = 0;
    for (size_t i = 0, count = credits->active_count; i < count; i++) {
        struct share_job *member = active[i];
        if (!member)
            continue;
        member->active_position = (uint32_t)kept;
        active[kept++] = running[running_count] = member;
        running_count += member->slot != NO_SLOT;
    }
    credits->active_count = kept;
    return running_count;
}

/* While no job waits in an overflow heap, every group has an active job. */
static void settle_active_groups(struct credit_table *credits, usec now)
{
    if (credits->overflow_count)
        for (size_t i = 0; i < credits->active_count; i++)
            settle_group(credits, credits->active_jobs[i]->group, now);
    else
        for (size_t c = 0; c < credits->group_count; c++)
            settle_group(credits, credits->groups[c], now);
}

void credit_table_settle(struct credit_table *credits, usec now, double limit)
{
    double passed = (double)(now - credits->settled);
    memset(credits->most_owed, 0, (size_t)credits->type_count * sizeof *credits->most_owed);
    for (size_t i = 0; i < credits->pair_count; i++)
        credits->pairs[i].due += credits->pairs[i].fraction * passed;
    size_t running_count = list_running(credits);
    settle_active_groups(credits, now);
    if (credits->with_pairs)
        for (size_t i = 0; i < running_count; i++)
            settle_running(credits, credits->listed[i], passed, limit, true);
    else
        for (size_t i = 0; i < running_count; i++)
            settle_running(credits, credits->listed[i], passed, limit, false);
    for (size_t i = 0; i < credits->pair_count; i++) {
        struct job_pair *pair = &credits->pairs[i];
        if (pair->members[0] && pair->members[0]->pair == pair)
            pair->due -=
                beyond_limit(pair->due - pair->received, limit, pair->members[0], credits->settled);
    }
    credits->settled = now;
}

void credit_table_adopt(struct credit_table *credits, const struct solution *solution)
{
    const double *alone = solution->alone;
    for (size_t c = 0; c < credits->group_count; c++, alone += credits->type_count) {
        struct job_group *group = credits->groups[c];
        settle_group(credits, group, credits->settled);
        group->support = 0;
        group->time = 0;
        for (int k = 0; k < credits->type_count; k++) {
            group->slots[k].fraction = alone[k];
            group->time += alone[k];
            group->support |= (type_set)(alone[k] > 0) << k;
        }
        credits->offers[c].pace = (float)(group->count * group->time);
    }
    if (credits->with_pairs)
        set_pair_fractions(credits, solution);
}

void credit_table_catch_up(const struct credit_table *credits, struct share_job *member,
                           type_set types, double threshold)
{
    for_each_type (k, types)
        for (int slot = (int)k; slot < credits->slot_count; slot += credits->type_count)
            if (credits->most_owed[k] > threshold && member->group->slots[slot].fraction > 0)
                member->accounts[slot].joined -= credits->most_owed[k];
}

/* One more than run at once, on average. */
static size_t active_target(const struct job_group *group)
{
    return 2 + (size_t)(group->count * group->time);
}

static bool move_to_overflow(struct credit_table *credits, struct share_job *member)
{
    struct timers *overflow_jobs = &member->group->overflow_jobs;
    if (!timers_reserve(overflow_jobs, overflow_jobs->count + 1))
        return false;
    double served = 0;
    for (int slot = 0; slot < credits->slot_count; slot++)
        served += member->accounts[slot].joined + member->accounts[slot].received +
                  excess_credit(credits, member, slot);
    timers_set(overflow_jobs, &member->heap_entry, usec_round(served));
    member->put_forward = false;
    credits->overflow_count++;
    if (!member->pending.leaf)
        pending_add(&credits->resting, &member->pending, job_of_state(member),
                    (struct sort_key){.order = credits->settled},
                    (struct pending_path){.types = member->group->spare});
    return !credits->resting.failed;
}

bool credit_table_wake(struct credit_table *credits, struct share_job *member)
{
    struct job_group *group = member->group;
    timers_set(&group->overflow_jobs, &member->heap_entry, TIME_NEVER);
    credits->overflow_count--;
    settle_group(credits, group, credits->settled);
    return activate(credits, member);
}

/* A waiting job that was put forward and has not had its turn would only come straight back. */
static inline bool stays_in_crowd(struct credit_table *credits, struct share_job *member)
{
    uint32_t *wanted = &credits->offers[member->group->position].wanted;
    bool running = job_of_state(member)->running;
    member->put_forward &= !running & (*wanted > 0);
    *wanted -= member->put_forward;
    return running | member->put_forward;
}

/* Moves the waiting jobs of large groups, or in a long queue of all, to their overflow heaps. Which
 * those are is hard to predict, so they are first listed without a branch. */
static inline bool rest_waiting(struct credit_table *credits, bool crowded)
{
    struct share_job **active = credits->active_jobs, **leaving = credits->listed;
    size_t kept = 0, left = 0;
    for (size_t i = 0, count = credits->active_count; i < count; i++) {
        struct share_job *member = active[kept] = leaving[left] = active[i];
        bool stays = crowded ? stays_in_crowd(credits, member)
                             : job_of_state(member)->running | !member->group->is_large;
        member->active_position = (uint32_t)kept;
        kept += stays;
        left += !stays;
    }
    credits->active_count = kept;
    for (size_t i = 0; i < left; i++)
        if (!move_to_overflow(credits, leaving[i]))
            return false;
    return true;
}

static bool put_forward(struct credit_table *credits, struct job_group *group, size_t jobs,
                        bool crowded)
{
    for (; jobs && group->overflow_jobs.count; jobs--) {
        struct share_job *member =
            container_of(group->overflow_jobs.entries[1].timer, struct share_job, heap_entry);
        member->put_forward = crowded;
        if (!credit_table_wake(credits, member))
            return false;
    }
    return true;
}

bool credit_table_rotate(struct credit_table *credits)
{
    bool any = credits->overflow_count;
    for (size_t c = 0; !credits->with_pairs && c < credits->group_count; c++) {
        struct job_group *group = credits->groups[c];
        group->is_large =
            group->count > LARGE_GROUP && group->count > LARGE_GROUP + 3 * active_target(group);
        any |= group->is_large;
    }
    if (any && !rest_waiting(credits, false))
        return false;
    for (size_t c = 0; any && c < credits->group_count; c++) {
        struct job_group *group = credits->groups[c];
        if (!put_forward(credits, group, group->is_large ? active_target(group) : SIZE_MAX, false))
            return false;
    }
    return true;
}

/* Few groups are due in a round, so they are listed without a branch. */
bool credit_table_rotate_crowded(struct credit_table *credits)
{
    struct offer_clock *clocks = credits->offers;
    size_t due = 0;
    for (uint32_t c = 0, count = (uint32_t)credits->group_count; c < count; c++) {
        clocks[c].unoffered += clocks[c].pace;
        clocks[due].listed = c;
        due += OFFERS_PER_TURN * clocks[c].unoffered >= 1;
    }
    for (size_t i = 0; i < due; i++) {
        struct offer_clock *clock = &clocks[clocks[i].listed];
        clock->unoffered = 0;
        clock->wanted = 1 + (uint32_t)(2 * clock->pace);
    }
    if (!rest_waiting(credits, true))
        return false;
    for (size_t i = 0; i < due; i++) {
        uint32_t c = clocks[i].listed;
        if (!put_forward(credits, credits->groups[c], clocks[c].wanted, true))
            return false;
        clocks[c].wanted = 0;
    }
    return true;
}
