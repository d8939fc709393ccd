#include "policy/common/tenants.h"

#include <stdio.h>
#include <string.h>

const struct option_spec tenant_weight_options[] = {
    {"entities", OPTION_TEXT, .help = "a table of entities or users, with their weights"},
    {"weights", OPTION_LIST, .help = "NAME/WEIGHT/NAME/WEIGHT... of users or entities"},
    {0},
};

/* The entity that a name means, or NO_NAME. */
static uint32_t find_entity(const struct entities *entities, const char *name)
{
    uint32_t entity = intern_find(&entities->paths, name, strlen(name));
    uint32_t last_name = intern_find(&entities->last_names, name, strlen(name));
    return entity == NO_NAME && last_name != NO_NAME ? entities->by_last_name[last_name] : entity;
}

bool tenants_find_number(const struct tenants *tenants, struct named_numbers *list, uint32_t entity,
                         double *number)
{
    const char *path = tenants->entities.items[entity].path, *slash = strrchr(path, '/');
    bool found = slash && list->count && find_entity(&tenants->entities, slash + 1) == entity &&
                 named_numbers_find(list, slash + 1, number);
    return named_numbers_find(list, path, number) || found;
}

/* Applies `weights` to the entities from `first` on. */
static bool weigh_entities(struct tenants *tenants, size_t first)
{
    struct entities *entities = &tenants->entities;
    if (!arena_reserve(tenants->setup.arena, tenants->reweighed, tenants->reweighed_capacity,
                       entities->count))
        return fail_memory(tenants->setup.diag);
    for (uint32_t e = (uint32_t)first; e < entities->count; e++)
        tenants->reweighed[e] =
            tenants_find_number(tenants, &tenants->weights, e, &entities->items[e].weight);
    return true;
}

bool tenants_create(struct tenants *tenants, const struct policy_setup *setup, enum tenancy tenancy,
                    bool weighed)
{
    *tenants = (struct tenants){tenancy, *setup, .weights = {.key = "weights"}};
    return entities_load(&tenants->entities, spec_value(setup->spec, "entities")->text,
                         setup->diag) &&
           (!weighed || named_numbers_read(&tenants->weights, setup)) && weigh_entities(tenants, 0);
}

void tenants_free(struct tenants *tenants)
{
    entities_free(&tenants->entities);
    intern_table_free(&tenants->ids);
}

/* The table's row for a user inside an entity, or without one anywhere; else the entity. */
static uint32_t row_of_user(const struct entities *entities, uint32_t entity, const char *user)
{
    char path[4096];
    int length = snprintf(path, sizeof path, "%s%s%s", entities->items[entity].path,
                          entity == ROOT_ENTITY ? "" : "/", user);
    uint32_t row = *user && length < (int)sizeof path ? find_entity(entities, path) : NO_NAME;
    return row != NO_NAME && entities->items[row].line ? row : entity;
}

/* A name in `weights` that means an entity does not also mean the user of that name. */
static void weigh_tenant(struct tenants *tenants, struct tenant *tenant, const char *user)
{
    const struct entity *entity = &tenants->entities.items[tenant->entity];
    if (*user && find_entity(&tenants->entities, user) == NO_NAME &&
        named_numbers_find(&tenants->weights, user, &tenant->weight))
        return;
    if (tenants->tenancy != BY_ASSOCIATION && (entity->line || tenants->reweighed[tenant->entity]))
        tenant->weight = entity->weight;
}

static bool add_tenant(struct tenants *tenants, uint32_t user, uint32_t entity, double weight)
{
    const struct jobs *jobs = tenants->setup.workload->jobs;
    size_t known = tenants->entities.count;
    struct tenant tenant = {user, .weight = weight};
    if (!arena_reserve(tenants->setup.arena, tenants->items, tenants->capacity, tenants->count + 1))
        return fail_memory(tenants->setup.diag);
    if (!entities_resolve(&tenants->entities, interned_text(&jobs->entities, entity), &tenant.named,
                          tenants->setup.diag) ||
        !weigh_entities(tenants, known))
        return false;
    const char *name = interned_text(&jobs->users, user);
    tenant.entity = row_of_user(&tenants->entities, tenant.named, name);
    weigh_tenant(tenants, &tenant, name);
    tenants->items[tenants->count++] = tenant;
    return true;
}

bool tenants_admit(struct tenants *tenants, const struct job_spec *spec, uint32_t *tenant)
{
    uint32_t names[] = {tenants->tenancy == BY_ENTITY ? NO_NAME : spec->user,
                        tenants->tenancy == BY_USER ? NO_NAME : spec->entity};
    if ((*tenant = intern(&tenants->ids, names, sizeof names)) == NO_NAME)
        return fail_memory(tenants->setup.diag);
    return *tenant < tenants->count || add_tenant(tenants, names[0], names[1], spec->weight);
}

void tenants_warn(const struct tenants *tenants)
{
    static const char *const columns[] = {"a user", "an entity", "a user or an entity"};
    named_numbers_warn(&tenants->weights, &tenants->setup);
    if (tenants->count == 1 && tenants->items->user == NO_NAME &&
        tenants->items->entity == ROOT_ENTITY)
        diag_warn(tenants->setup.diag, "%s: no job names %s, so all count as one tenant's",
                  tenants->setup.spec->name, columns[tenants->tenancy]);
}
