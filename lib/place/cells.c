#include "place/cells.h"

#include "base/parse.h"
#include "model/entities.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct option_spec cell_options[] = {
    {"cells", OPTION_LIST, .help = "TENANT/[Nx]SIZE[@TYPE]/...: N cells of SIZE GPUs"},
    {"entities", OPTION_TEXT, .help = "a table whose quota_gpus become the largest cells"},
    {"borrowers", OPTION_LIST, "opportunistic/best-effort/be/spot/low",
     .help = "the classes that use idle GPUs, outside any cell"},
    {0},
};

struct cell_builder {
    struct cell_owners *owners;
    struct buddy *buddy;
    const struct placer_setup *setup;
    const struct cluster *cluster;
    struct entities entities;
    uint32_t *tenant_of; /* by entity, or NO_NAME */
};

static struct tenant_cells *cells_of(const struct cell_builder *builder, uint32_t entity, int type)
{
    size_t types = (size_t)builder->cluster->type_count;
    return &builder->owners->owned[builder->tenant_of[entity] * types + (size_t)type];
}

static bool give_cell(struct cell_builder *builder, uint32_t entity, int type, int level)
{
    if (!buddy_promise(builder->buddy, type, level))
        return false;
    cells_of(builder, entity, type)->counts[level]++;
    return true;
}

/* In the largest cells that are left. Returns the GPUs that it could not give. */
static int64_t give_gpus(struct cell_builder *builder, uint32_t entity, int type, int64_t gpus)
{
    for (int level = CELL_LEVELS - 1; level >= 0; level--)
        while (gpus >> level && give_cell(builder, entity, type, level))
            gpus -= (int64_t)1 << level;
    return gpus;
}

static bool give_listed(struct cell_builder *builder, uint32_t entity, const char *item)
{
    struct diag *diag = builder->setup->diag;
    const char *at = strchrnul(item, '@');
    char text[64], *cross;
    int64_t count = 1, size = 0;
    snprintf(text, sizeof text, "%.*s", (int)(at - item), item);
    if ((cross = strchr(text, 'x')))
        *cross = '\0';
    if ((cross && (!parse_integer(text, &count) || count < 1)) ||
        !parse_integer(cross ? cross + 1 : text, &size) || size < 1 || size > MAX_GPUS ||
        size & (size - 1))
        return fail_usage(diag,
                          "hived: cells: expected cells of 1, 2, 4, 8... GPUs, such as 4, 2x8 or "
                          "2x8@a100, got \"%s\"",
                          escaped(item).text);
    type_set types = *at ? cluster_types(builder->cluster, at + 1) : ~(type_set)0;
    for (int type = 0; type < builder->cluster->type_count; type++)
        while (count && types & type_bit(type) &&
               give_cell(builder, entity, type, highest_bit((uint64_t)size)))
            count--;
    return !count || fail(diag, "hived: cells: the cluster has no room left for the %s of \"%s\"",
                          escaped(item).text, escaped(builder->entities.items[entity].path).text);
}

/* From each type in proportion to its size, and what is then missing from any. */
static bool give_quota(struct cell_builder *builder, uint32_t entity)
{
    const struct cluster *cluster = builder->cluster;
    const struct entity *row = &builder->entities.items[entity];
    int64_t quota = (int64_t)fmin(row->quota_gpus, MAX_GPUS + 1), left = quota;
    for (int type = 0; type < cluster->type_count; type++) {
        int64_t part = quota * cluster->types[type].gpus / cluster->gpus;
        left -= part - give_gpus(builder, entity, type, part);
    }
    for (int type = 0; type < cluster->type_count; type++)
        left = give_gpus(builder, entity, type, left);
    return !left ||
           fail(builder->setup->diag,
                "%s:%u: quota_gpus: hived needs quotas that add up to at most the "
                "cluster's %d GPUs",
                spec_value(builder->setup->spec, "entities")->text, row->line, cluster->gpus);
}

static bool is_borrower(const struct cell_builder *builder, const struct job_spec *spec)
{
    const struct option_value *list = spec_value(builder->setup->spec, "borrowers");
    const char *name = interned_text(&builder->setup->workload->jobs->classes, spec->class_name);
    for (size_t i = 0; *name && i < list->item_count; i++)
        if (!strcasecmp(name, list->items[i]))
            return true;
    return false;
}

/* For now of_job holds entities. Without an entity column, users stand for them. */
static bool resolve_jobs(struct cell_builder *builder)
{
    const struct jobs *jobs = builder->setup->workload->jobs;
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        const char *name = jobs->entities.count ? interned_text(&jobs->entities, spec->entity)
                                                : interned_text(&jobs->users, spec->user);
        uint32_t *entity = &builder->owners->of_job[j];
        *entity = NO_NAME;
        if (!is_borrower(builder, spec) &&
            !entities_resolve(&builder->entities, name, entity, builder->setup->diag))
            return false;
    }
    return true;
}

static void make_tenant(struct cell_builder *builder, uint32_t entity)
{
    if (entity != NO_NAME && builder->tenant_of[entity] == NO_NAME)
        builder->tenant_of[entity] = (uint32_t)builder->owners->tenant_count++;
}

static bool find_tenants(struct cell_builder *builder, uint32_t *listed, bool equal_parts)
{
    const struct placer_setup *setup = builder->setup;
    const struct option_value *list = spec_value(setup->spec, "cells");
    if (list->item_count % 2)
        return fail_usage(setup->diag, "hived: cells: expected TENANT/CELLS/..., got \"%s\"",
                          escaped(list->text).text);
    for (size_t i = 0; i < list->item_count; i += 2)
        if (!entities_resolve(&builder->entities, list->items[i], &listed[i], setup->diag))
            return false;
    if (!(builder->tenant_of = arena_array(setup->arena, uint32_t, builder->entities.count)))
        return fail_memory(setup->diag);
    memset(builder->tenant_of, 0xff, builder->entities.count * sizeof *builder->tenant_of);
    for (size_t i = 0; i < list->item_count; i += 2)
        make_tenant(builder, listed[i]);
    for (uint32_t entity = 0; entity < builder->entities.count; entity++)
        if (isfinite(builder->entities.items[entity].quota_gpus))
            make_tenant(builder, entity);
    for (size_t j = 0; equal_parts && j < setup->workload->jobs->count; j++)
        make_tenant(builder, builder->owners->of_job[j]);
    builder->owners->owned =
        arena_array(setup->arena, struct tenant_cells,
                    builder->owners->tenant_count * builder->cluster->type_count);
    return builder->owners->owned || fail_memory(setup->diag);
}

static bool assign_cells(struct cell_builder *builder)
{
    const struct option_value *list = spec_value(builder->setup->spec, "cells");
    bool equal_parts = !list->given && !spec_value(builder->setup->spec, "entities")->given;
    builder->owners->equal_parts = equal_parts;
    uint32_t *listed = arena_array(builder->setup->arena, uint32_t, list->item_count);
    if (!listed)
        return fail_memory(builder->setup->diag);
    if (!find_tenants(builder, listed, equal_parts))
        return false;
    for (size_t i = 0; i < list->item_count; i += 2)
        if (!give_listed(builder, listed[i], list->items[i + 1]))
            return false;
    for (uint32_t entity = 0; entity < builder->entities.count; entity++) {
        if (isfinite(builder->entities.items[entity].quota_gpus) && !give_quota(builder, entity))
            return false;
        for (int type = 0; equal_parts && builder->tenant_of[entity] != NO_NAME &&
                           type < builder->cluster->type_count;
             type++)
            give_gpus(builder, entity, type,
                      builder->cluster->types[type].gpus / (int64_t)builder->owners->tenant_count);
    }
    return true;
}

static bool lay_out(struct tenant_cells *owned, struct arena *arena)
{
    size_t count = 0;
    for (int level = 0; level < CELL_LEVELS; level++)
        count += (size_t)owned->counts[level];
    owned->last_shared = NO_GPU;
    owned->cells = arena_array(arena, struct logical_cell, count);
    mask_tree_init(&owned->by_idle, count, arena);
    for (int level = CELL_LEVELS - 1; level >= 0 && !arena->failed; level--)
        for (int64_t i = 0; i < owned->counts[level]; i++) {
            owned->cells[owned->cell_count] =
                (struct logical_cell){owned, level, 1 << level, NO_GPU};
            mask_tree_set(&owned->by_idle, owned->cell_count++,
                          (uint64_t)1 << idle_bit(1 << level));
        }
    return !arena->failed;
}

bool cell_owners_create(struct cell_owners *owners, struct buddy *buddy,
                        const struct placer_setup *setup)
{
    const struct jobs *jobs = setup->workload->jobs;
    struct cell_builder builder = {owners, buddy, setup, .cluster = setup->workload->cluster};
    *owners = (struct cell_owners){.of_job = arena_array(setup->arena, uint32_t, jobs->count)};
    bool ok =
        (owners->of_job || fail_memory(setup->diag)) &&
        entities_load(&builder.entities, spec_value(setup->spec, "entities")->text, setup->diag) &&
        resolve_jobs(&builder) && assign_cells(&builder);
    /* A job uses the cells of the nearest entity above it that has any. */
    for (size_t j = 0; ok && j < jobs->count; j++) {
        uint32_t entity = owners->of_job[j];
        while (entity != NO_NAME && builder.tenant_of[entity] == NO_NAME)
            entity = builder.entities.items[entity].parent;
        owners->of_job[j] = entity == NO_NAME ? NO_NAME : builder.tenant_of[entity];
    }
    for (size_t i = 0; ok && i < owners->tenant_count * (size_t)builder.cluster->type_count; i++)
        ok = lay_out(&owners->owned[i], setup->arena) || fail_memory(setup->diag);
    entities_free(&builder.entities);
    return ok;
}
