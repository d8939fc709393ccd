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

struct deal {
    struct cell_owners *owners;
    struct buddy *buddy;
    const struct placer_setup *setup;
    const struct cluster *cluster;
    struct entities entities;
    uint32_t *tenant_of; /* by entity, or NO_NAME */
};

static struct holding *holding_of(const struct deal *deal, uint32_t entity, int type)
{
    size_t types = (size_t)deal->cluster->type_count;
    return &deal->owners->holdings[deal->tenant_of[entity] * types + (size_t)type];
}

static bool give_cell(struct deal *deal, uint32_t entity, int type, int level)
{
    if (!buddy_promise(deal->buddy, type, level))
        return false;
    holding_of(deal, entity, type)->counts[level]++;
    return true;
}

/* In the largest cells that are left. Returns the GPUs that it could not give. */
static int64_t give_gpus(struct deal *deal, uint32_t entity, int type, int64_t gpus)
{
    for (int level = CELL_LEVELS - 1; level >= 0; level--)
        while (gpus >> level && give_cell(deal, entity, type, level))
            gpus -= (int64_t)1 << level;
    return gpus;
}

static bool give_listed(struct deal *deal, uint32_t entity, const char *item)
{
    struct diag *diag = deal->setup->diag;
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
    type_set types = *at ? cluster_types(deal->cluster, at + 1) : ~(type_set)0;
    for (int type = 0; type < deal->cluster->type_count; type++)
        while (count && types & type_bit(type) &&
               give_cell(deal, entity, type, highest_bit((uint64_t)size)))
            count--;
    return !count || fail(diag, "hived: cells: the cluster has no room left for the %s of \"%s\"",
                          escaped(item).text, escaped(deal->entities.items[entity].path).text);
}

/* From each type in proportion to its size, and what is then missing from any. */
static bool give_quota(struct deal *deal, uint32_t entity)
{
    const struct cluster *cluster = deal->cluster;
    const struct entity *row = &deal->entities.items[entity];
    int64_t quota = (int64_t)fmin(row->quota_gpus, MAX_GPUS + 1), left = quota;
    for (int type = 0; type < cluster->type_count; type++) {
        int64_t part = quota * cluster->types[type].gpus / cluster->gpus;
        left -= part - give_gpus(deal, entity, type, part);
    }
    for (int type = 0; type < cluster->type_count; type++)
        left = give_gpus(deal, entity, type, left);
    return !left || fail(deal->setup->diag,
                         "%s:%u: quota_gpus: hived needs quotas that add up to at most the "
                         "cluster's %d GPUs",
                         spec_value(deal->setup->spec, "entities")->text, row->line, cluster->gpus);
}

static bool is_borrower(const struct deal *deal, const struct job_spec *spec)
{
    const struct option_value *list = spec_value(deal->setup->spec, "borrowers");
    const char *name = interned_text(&deal->setup->workload->jobs->classes, spec->class_name);
    for (size_t i = 0; *name && i < list->item_count; i++)
        if (!strcasecmp(name, list->items[i]))
            return true;
    return false;
}

/* For now of_job holds entities. Without an entity column, users stand for them. */
static bool resolve_jobs(struct deal *deal)
{
    const struct jobs *jobs = deal->setup->workload->jobs;
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        const char *name = jobs->entities.count ? interned_text(&jobs->entities, spec->entity)
                                                : interned_text(&jobs->users, spec->user);
        uint32_t *entity = &deal->owners->of_job[j];
        *entity = NO_NAME;
        if (!is_borrower(deal, spec) &&
            !entities_resolve(&deal->entities, name, entity, deal->setup->diag))
            return false;
    }
    return true;
}

static void make_tenant(struct deal *deal, uint32_t entity)
{
    if (entity != NO_NAME && deal->tenant_of[entity] == NO_NAME)
        deal->tenant_of[entity] = (uint32_t)deal->owners->tenant_count++;
}

static bool find_tenants(struct deal *deal, uint32_t *listed, bool equal_parts)
{
    const struct placer_setup *setup = deal->setup;
    const struct option_value *list = spec_value(setup->spec, "cells");
    if (list->item_count % 2)
        return fail_usage(setup->diag, "hived: cells: expected TENANT/CELLS/..., got \"%s\"",
                          escaped(list->text).text);
    for (size_t i = 0; i < list->item_count; i += 2)
        if (!entities_resolve(&deal->entities, list->items[i], &listed[i], setup->diag))
            return false;
    if (!(deal->tenant_of = arena_array(setup->arena, uint32_t, deal->entities.count)))
        return fail_memory(setup->diag);
    memset(deal->tenant_of, 0xff, deal->entities.count * sizeof *deal->tenant_of);
    for (size_t i = 0; i < list->item_count; i += 2)
        make_tenant(deal, listed[i]);
    for (uint32_t entity = 0; entity < deal->entities.count; entity++)
        if (isfinite(deal->entities.items[entity].quota_gpus))
            make_tenant(deal, entity);
    for (size_t j = 0; equal_parts && j < setup->workload->jobs->count; j++)
        make_tenant(deal, deal->owners->of_job[j]);
    deal->owners->holdings = arena_array(setup->arena, struct holding,
                                         deal->owners->tenant_count * deal->cluster->type_count);
    return deal->owners->holdings || fail_memory(setup->diag);
}

static bool deal_cells(struct deal *deal)
{
    const struct option_value *list = spec_value(deal->setup->spec, "cells");
    bool equal_parts = !list->given && !spec_value(deal->setup->spec, "entities")->given;
    deal->owners->equal_parts = equal_parts;
    uint32_t *listed = arena_array(deal->setup->arena, uint32_t, list->item_count);
    if (!listed)
        return fail_memory(deal->setup->diag);
    if (!find_tenants(deal, listed, equal_parts))
        return false;
    for (size_t i = 0; i < list->item_count; i += 2)
        if (!give_listed(deal, listed[i], list->items[i + 1]))
            return false;
    for (uint32_t entity = 0; entity < deal->entities.count; entity++) {
        if (isfinite(deal->entities.items[entity].quota_gpus) && !give_quota(deal, entity))
            return false;
        for (int type = 0;
             equal_parts && deal->tenant_of[entity] != NO_NAME && type < deal->cluster->type_count;
             type++)
            give_gpus(deal, entity, type,
                      deal->cluster->types[type].gpus / (int64_t)deal->owners->tenant_count);
    }
    return true;
}

static bool lay_out(struct holding *holding, struct arena *arena)
{
    size_t count = 0;
    for (int level = 0; level < CELL_LEVELS; level++)
        count += (size_t)holding->counts[level];
    holding->last_shared = NO_GPU;
    holding->cells = arena_array(arena, struct cell, count);
    mask_tree_init(&holding->by_idle, count, arena);
    for (int level = CELL_LEVELS - 1; level >= 0 && !arena->failed; level--)
        for (int64_t i = 0; i < holding->counts[level]; i++) {
            holding->cells[holding->cell_count] = (struct cell){holding, level, 1 << level, NO_GPU};
            mask_tree_set(&holding->by_idle, holding->cell_count++,
                          (uint64_t)1 << idle_bit(1 << level));
        }
    return !arena->failed;
}

bool cell_owners_create(struct cell_owners *owners, struct buddy *buddy,
                        const struct placer_setup *setup)
{
    const struct jobs *jobs = setup->workload->jobs;
    struct deal deal = {owners, buddy, setup, .cluster = setup->workload->cluster};
    *owners = (struct cell_owners){.of_job = arena_array(setup->arena, uint32_t, jobs->count)};
    bool ok =
        (owners->of_job || fail_memory(setup->diag)) &&
        entities_load(&deal.entities, spec_value(setup->spec, "entities")->text, setup->diag) &&
        resolve_jobs(&deal) && deal_cells(&deal);
    /* A job uses the cells of the nearest entity above it that has any. */
    for (size_t j = 0; ok && j < jobs->count; j++) {
        uint32_t entity = owners->of_job[j];
        while (entity != NO_NAME && deal.tenant_of[entity] == NO_NAME)
            entity = deal.entities.items[entity].parent;
        owners->of_job[j] = entity == NO_NAME ? NO_NAME : deal.tenant_of[entity];
    }
    for (size_t i = 0; ok && i < owners->tenant_count * (size_t)deal.cluster->type_count; i++)
        ok = lay_out(&owners->holdings[i], setup->arena) || fail_memory(setup->diag);
    entities_free(&deal.entities);
    return ok;
}
