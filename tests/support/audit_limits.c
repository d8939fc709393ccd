/* The auditor's rules about the limits table, the entities' quotas and the power cap. Jobs must
 * name their entities by whole paths. */
#include "audit_internal.h"

#include <string.h>

/* The job's user, entity, class or partition; "" if it has none. */
static const char *name_in_scope(const struct auditor *a, uint32_t job, int scope)
{
    const struct jobs *jobs = a->jobs;
    const struct job_spec *spec = &jobs->specs[job];
    return scope == SCOPE_USER     ? interned_text(&jobs->users, spec->user)
           : scope == SCOPE_ENTITY ? interned_text(&jobs->entities, spec->entity)
           : scope == SCOPE_CLASS
               ? interned_text(&jobs->classes, spec->class_name)
               : interned_text(&jobs->partitions, audit_request(a, job)->partition);
}

/* Whether the row's user, entity, class and partition cells choose the job. */
static bool chooses(const struct auditor *a, const struct limit *limit, uint32_t job)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        uint32_t cell = limit->scope[scope];
        if (cell == SCOPE_ALL)
            continue;
        const char *own = name_in_scope(a, job, scope);
        const char *named =
            cell == SCOPE_EACH ? own : interned_text(&a->in->workload->limits.names, cell);
        if (!*own || !(scope == SCOPE_ENTITY ? audit_is_inside(own, named) : !strcmp(own, named)))
            return false;
    }
    return true;
}

enum { WALL_TIME = LIMITED_COUNT };

static bool states(const struct limit *limit, int kind)
{
    return kind == WALL_TIME ? limit->wall_time < TIME_NEVER : limit->most[kind] < UNLIMITED;
}

/* Whether `narrow` has the job's very name where `wide` has `*`, and is otherwise the same. */
static bool narrows(const struct auditor *a, const struct limit *narrow, const struct limit *wide,
                    uint32_t job)
{
    int named = 0;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        if (narrow->scope[scope] == wide->scope[scope])
            continue;
        if (wide->scope[scope] != SCOPE_EACH || narrow->scope[scope] == SCOPE_ALL ||
            strcmp(name_in_scope(a, job, scope),
                   interned_text(&a->in->workload->limits.names, narrow->scope[scope])) != 0)
            return false;
        named++;
    }
    return named && narrow->typed == wide->typed && narrow->types == wide->types;
}

/* The part of the run's GPUs that are of the row's types. */
static double counted_part(const struct limit *limit, const struct audit_run *run)
{
    int counted = 0;
    for (int i = 0; i < run->size; i++)
        counted += !limit->typed || (run->rows[i].gpu_group &&
                                     limit->types & type_bit(run->rows[i].gpu_group->type));
    return (double)counted / run->size;
}

/* Whether the row's limit of that kind, an enum limited or WALL_TIME, applies to the run. */
static bool applies(const struct auditor *a, const struct limit *limit, int kind,
                    const struct audit_run *run)
{
    const struct limits *limits = &a->in->workload->limits;
    if (!states(limit, kind) || counted_part(limit, run) == 0 || !chooses(a, limit, run->job))
        return false;
    for (const struct limit *other = limits->rows; other < limits->rows + limits->count; other++)
        if (states(other, kind) && narrows(a, other, limit, run->job) &&
            chooses(a, other, run->job))
            return false;
    return true;
}

usec audit_wall_time(const struct auditor *a, const struct audit_run *run, usec used)
{
    const struct limits *limits = &a->in->workload->limits;
    usec least = TIME_NEVER;
    for (size_t i = 0; i < limits->count; i++)
        if (applies(a, &limits->rows[i], WALL_TIME, run))
            least = usec_min(least, limits->rows[i].wall_time - (limits->rows[i].typed ? 0 : used));
    return least;
}

static double amount_held(const struct auditor *a, const struct audit_run *run, int kind)
{
    const struct job_request *request = audit_request(a, run->job);
    double growth = run->size / audit_units(a, request);
    return kind == LIMITED_GPUS     ? growth * request->gpus * request->share
           : kind == LIMITED_CPUS   ? growth * (double)request->cpu_milli
           : kind == LIMITED_MEMORY ? growth * (double)request->memory_mb
                                    : 1;
}

/* Whether the two jobs have the same name wherever the row has `*`. */
static bool share_account(const struct auditor *a, const struct limit *limit, uint32_t job,
                          uint32_t other)
{
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        if (limit->scope[scope] == SCOPE_EACH &&
            strcmp(name_in_scope(a, job, scope), name_in_scope(a, other, scope)) != 0)
            return false;
    return true;
}

bool audit_shares_node_limit(const struct auditor *a, const struct audit_run *run, uint32_t job)
{
    const struct limits *limits = &a->in->workload->limits;
    for (const struct limit *limit = limits->rows; limit < limits->rows + limits->count; limit++)
        if (applies(a, limit, LIMITED_NODES, run) && chooses(a, limit, job) &&
            share_account(a, limit, job, run->job))
            return true;
    return false;
}

static bool is_on_node(const struct auditor *a, const struct audit_instant *instant,
                       const struct audit_run *run, const struct limit *limit, uint32_t node)
{
    for (size_t i = 0; i < instant->count; i++) {
        const struct audit_run *other = instant->runs[i];
        if (audit_rows_on(other->rows, other->size, node) && chooses(a, limit, other->job) &&
            share_account(a, limit, run->job, other->job))
            return true;
    }
    return false;
}

static bool passes_row(const struct auditor *a, const struct audit_instant *instant,
                       const struct audit_run *run, const struct limit *limit, int kind)
{
    if (!applies(a, limit, kind, run))
        return false;
    double sum = 0;
    for (uint32_t n = 0; kind == LIMITED_NODES && n < a->cluster->node_count; n++)
        sum += is_on_node(a, instant, run, limit, n);
    for (size_t i = 0; kind != LIMITED_NODES && i < instant->count; i++) {
        const struct audit_run *other = instant->runs[i];
        double part = counted_part(limit, other);
        if (chooses(a, limit, other->job) && share_account(a, limit, run->job, other->job))
            /* A job on several types counts in part. CPUs and memory are rounded down. */
            sum += floor(amount_held(a, other, kind) * (kind == LIMITED_JOBS ? ceil(part) : part) +
                         1e-6);
    }
    return sum > (double)limit->most[kind];
}

static double gpus_held_under(const struct auditor *a, const struct audit_instant *instant,
                              const struct entity *entity)
{
    double sum = 0;
    for (size_t i = 0; i < instant->count; i++)
        if (audit_is_inside(name_in_scope(a, instant->runs[i]->job, SCOPE_ENTITY), entity->path))
            sum += amount_held(a, instant->runs[i], LIMITED_GPUS) / WHOLE_GPU;
    return sum;
}

/* The idle GPUs that the entities below this one keep for themselves. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static double gpus_kept_below(const struct auditor *a, const struct audit_instant *instant,
                              const struct entity *entity)
{
    const struct entity *items = a->in->workload->entities.items;
    double kept = 0;
    for (uint32_t id = entity->first_child; id != NO_NAME; id = items[id].next_sibling) {
        double unlent =
            isfinite(items[id].lend_gpus) ? items[id].quota_gpus - items[id].lend_gpus : 0;
        kept += fmax(gpus_kept_below(a, instant, &items[id]),
                     unlent - gpus_held_under(a, instant, &items[id]));
    }
    return kept;
}

static bool any_limits_lending(const struct entities *entities)
{
    for (size_t id = 0; id < entities->count; id++)
        if (isfinite(entities->items[id].lend_gpus))
            return true;
    return false;
}

static const char *passed_quota(const struct auditor *a, const struct audit_instant *instant,
                                const struct audit_run *run)
{
    const struct entities *entities = &a->in->workload->entities;
    for (size_t id = entities->count; id--;) {
        const struct entity *entity = &entities->items[id];
        if (!audit_is_inside(name_in_scope(a, run->job, SCOPE_ENTITY), entity->path))
            continue;
        double borrowed = !isnan(entity->borrow_gpus)      ? entity->borrow_gpus
                          : a->in->traits & BORROWS_FREELY ? INFINITY
                                                           : 0;
        double held = gpus_held_under(a, instant, entity) - 1e-9;
        double kept = gpus_kept_below(a, instant, entity), most = entity->quota_gpus + borrowed;
        if (held > most)
            return "its entity is over its quota";
        if (held + kept >
            (id == ROOT_ENTITY && any_limits_lending(entities) ? a->cluster->gpus : most))
            return "it takes GPUs that another entity does not lend";
    }
    return NULL;
}

static double idle_watts(const struct auditor *a)
{
    double watts = 0;
    for (size_t g = 0; g < a->cluster->gpu_group_count; g++)
        watts += a->cluster->gpu_groups[g].gpus * a->cluster->gpu_groups[g].idle_watts;
    return watts;
}

bool audit_draws_too_much(const struct auditor *a, const struct gpu_group *group, int gpus)
{
    double cap = a->in->flags->power_cap;
    return cap > 0 && idle_watts(a) + gpus * (group->watts - group->idle_watts) > cap + 1e-3;
}

static bool passes_power_cap(const struct auditor *a, const struct audit_instant *instant)
{
    double watts = idle_watts(a);
    for (size_t i = 0; i < instant->count; i++)
        for (int r = 0; r < instant->runs[i]->size; r++) {
            const struct audit_row *row = &instant->runs[i]->rows[r];
            if (row->gpu_group)
                watts += row->share * (row->gpu_group->watts - row->gpu_group->idle_watts);
        }
    return watts > a->in->flags->power_cap + 1e-3;
}

const char *audit_passed_limit(const struct auditor *a, const struct audit_instant *instant,
                               const struct audit_run *run)
{
    static const char *const faults[LIMITED_COUNT] = {
        "a limit on GPUs is passed", "a limit on CPUs is passed", "a limit on memory is passed",
        "a limit on running jobs is passed", "a limit on nodes is passed"};
    const struct limits *limits = &a->in->workload->limits;
    for (size_t i = 0; i < limits->count; i++)
        for (int kind = 0; kind < LIMITED_COUNT; kind++)
            if (passes_row(a, instant, run, &limits->rows[i], kind))
                return faults[kind];
    if (a->jobs->specs[run->job].estimate > audit_wall_time(a, run, 0))
        return "its estimate is above its wall time";
    if (a->in->flags->power_cap > 0 && passes_power_cap(a, instant))
        return "the power cap is passed";
    return passed_quota(a, instant, run);
}
