/* The account tree and what each user is billed, for the fair-share factor. The tree has every
 * association of the site, with jobs or without, since Fair Tree ranks them all. */
#include "policy/slurm/queue.h"

#include "model/billing.h"
#include "model/fields.h"

#include <stdio.h>
#include <string.h>

#define BILLING_UNIT 1024.0 /* fair_factors counts in whole numbers */

/* By path. */
struct association_state {
    const struct site_association *row; /* or NULL */
    uint32_t fair_node;                 /* 0 until it is in the tree */
    double priority;                    /* its own, else that of the account above */
};

static uint32_t state_of(struct slurm *slurm, const char *path, size_t length)
{
    uint32_t id = intern(&slurm->association_paths, path, length);
    return id != NO_NAME && arena_reserve(slurm->arena, slurm->association_states,
                                          slurm->association_capacity, id + 1)
               ? id
               : NO_NAME;
}

static size_t parent_length(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash ? (size_t)(slash - path) : 0;
}

static double first_usage(const struct slurm *slurm, const struct site_association *row)
{
    return !row
               ? 0
               : (slurm->epoch == TIME_NONE ? row->usage : row->live_usage) * BILLING_UNIT * SECOND;
}

/* Puts the association and its ancestors into the tree. An account with Fairshare=parent leaves its
 * children to its parent. */
static uint32_t plant(struct slurm *slurm, const char *path, size_t length, bool is_user, int depth)
{
    uint32_t id = state_of(slurm, path, length);
    if (id == NO_NAME || !length || slurm->association_states[id].fair_node)
        return id;
    uint32_t above = plant(slurm, path, depth < MAX_ENTITY_DEPTH ? parent_length(path, length) : 0,
                           false, depth + 1);
    if (above == NO_NAME)
        return NO_NAME;
    struct association_state *state = &slurm->association_states[id];
    const struct association_state *parent = &slurm->association_states[above];
    const struct site_association *row = state->row;
    double shares = row ? row->shares : 1;
    struct fair_member member = {parent->fair_node, shares > NO_SHARES_WEIGHT ? shares : 0, is_user,
                                 first_usage(slurm, row), row && row->inherits};
    state->priority = row && row->priority > 0 ? row->priority : parent->priority;
    slurm->top_association = fmax(slurm->top_association, state->priority);
    state->fair_node =
        member.inherits && !is_user ? parent->fair_node : fair_factors_add(&slurm->fair, member);
    return state->fair_node == NO_NAME ? NO_NAME : id;
}

bool slurm_plant_fair_tree(struct slurm *slurm)
{
    const struct site_rules *rules = slurm->rules;
    const struct site_association *end = rules->associations + rules->association_count, *row;
    struct fair_rules fair_rules = {slurm->settings->priority_flags & PRIORITY_NO_FAIR_TREE,
                                    fmax(1e-9, slurm->settings->dampening),
                                    slurm->settings->half_life % TIME_NEVER};
    slurm->epoch = TIME_NONE;
    for (row = rules->associations; row < end; row++)
        if (slurm->decides_from > -TIME_NEVER && row->live_usage > 0)
            slurm->epoch = slurm->decides_from;
    for (row = rules->associations; row < end; row++) {
        uint32_t id = state_of(slurm, row->path, strlen(row->path));
        if (id == NO_NAME)
            return false;
        slurm->association_states[id].row = row;
    }
    if (!fair_factors_init(&slurm->fair, fair_rules, slurm->arena))
        return false;
    for (row = rules->associations; row < end; row++)
        if (plant(slurm, row->path, strlen(row->path), *row->user, 0) == NO_NAME)
            return false;
    return true;
}

/* The path of the job's entity in the table, which a job may also name by its last part. */
static const char *entity_path(const struct slurm *slurm, const char *name)
{
    const struct entities *entities = &slurm->workload->entities;
    uint32_t last = intern_find(&entities->last_names, name, strlen(name));
    bool is_path = intern_find(&entities->paths, name, strlen(name)) != NO_NAME;
    return is_path || last == NO_NAME || entities->by_last_name[last] == NO_NAME
               ? name
               : entities->items[entities->by_last_name[last]].path;
}

bool slurm_find_association(struct slurm *slurm, struct slurm_job *job)
{
    const struct jobs *jobs = slurm->workload->jobs;
    uint32_t key[] = {job->job->spec->user, job->job->spec->entity};
    size_t known = slurm->user_entities.count;
    uint32_t id = intern(&slurm->user_entities, key, sizeof key);
    if (id == NO_NAME ||
        !arena_reserve(slurm->arena, slurm->by_user_entity, slurm->user_entity_capacity, id + 1))
        return false;
    if (id == known) {
        const char *entity = entity_path(slurm, interned_text(&jobs->entities, key[1]));
        const char *user = key[0] == NO_NAME ? "?" : interned_text(&jobs->users, key[0]);
        size_t bytes = strlen(entity) + strlen(user) + 2;
        char *path = arena_alloc(slurm->arena, bytes, 1);
        if (!path)
            return false;
        int length = snprintf(path, bytes, "%s%s%s", entity, *entity ? "/" : "", user);
        uint32_t state = plant(slurm, path, (size_t)length, true, 0);
        if (state == NO_NAME)
            return false;
        slurm->by_user_entity[id] = (struct slurm_association){
            slurm->association_states[state].fair_node, slurm->association_states[state].priority};
    }
    job->association = slurm->by_user_entity[id];
    return true;
}

usec slurm_tick(const struct slurm *slurm)
{
    usec period = usec_max(SECOND, usec_min(slurm->settings->calc_period, MAX_SPAN));
    return slurm->now <= slurm->epoch ? slurm->epoch
                                      : slurm->now - (slurm->now - slurm->epoch) % period;
}

static bool counts_usage(const struct slurm *slurm)
{
    return slurm->settings->priority_type == PRIORITY_MULTIFACTOR &&
           slurm->settings->weight_fair_share > 0;
}

/* Slurm gives a job that has its nodes to itself all their CPUs, whatever it asked for. */
static int64_t billed_cpu_milli(const struct slurm *slurm, const struct slurm_job *job,
                                int64_t requested)
{
    int64_t sum = 0;
    for (size_t i = 0; job->holds_whole_nodes && i < job->selection.count; i++) {
        int64_t own = slurm->cluster->nodes[job->selection.parts[i].node].cpu_milli;
        if (own > UNLIMITED / 2)
            return requested;
        sum += own;
    }
    return sum ? sum : requested;
}

static int64_t billing_rate(const struct slurm *slurm, const struct slurm_job *job)
{
    const struct job_request *request = &slurm->workload->jobs->requests[job->job->spec->request];
    uint32_t group = job->selection.parts->gpu_group;
    double gpus = request_gpus(request);
    int64_t cpu_milli = billed_cpu_milli(slurm, job, request->cpu_milli);
    struct tres_amounts amounts = {
        cpu_milli ? (double)cpu_milli / MILLI_PER_CPU : fmax(1, gpus), (double)request->memory_mb,
        (double)job->selection.count, gpus,
        group == NO_GROUP ? NULL
                          : slurm->cluster->types[slurm->cluster->gpu_groups[group].type].name};
    double rate =
        tres_billing(&job->partition->rules->billing, slurm->settings->priority_flags, amounts);
    return llrint(fmin(1e12, rate * job->qos->rules->usage_factor * BILLING_UNIT));
}

void slurm_bill(struct slurm *slurm, struct slurm_job *job, int sign)
{
    if (!counts_usage(slurm))
        return;
    if (sign > 0)
        job->billing = billing_rate(slurm, job);
    fair_factors_bill(&slurm->fair, job->association.fair_node, sign * job->billing,
                      slurm_tick(slurm) - slurm->epoch, usec_max(0, slurm->now - slurm->epoch));
}

double slurm_fair_share(struct slurm *slurm, uint32_t fair_node)
{
    if (!counts_usage(slurm))
        return 0;
    usec tick = slurm_tick(slurm) - slurm->epoch;
    if (slurm->fair.computed_for != tick || slurm->fair.grown)
        fair_factors_compute(&slurm->fair, tick);
    return slurm->settings->weight_fair_share * slurm->fair.of_node[fair_node];
}
