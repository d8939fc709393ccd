#include "policy/common/tenants.h"

#include <string.h>

const struct option_spec tenant_weight_options[] = {
    {"entities", OPTION_TEXT, .help = "a table of entities or users, with their weights"},
    {"weights", OPTION_LIST, .help = "NAME/WEIGHT/NAME/WEIGHT... of users or entities"},
    {0},
};

bool tenants_find_number(const struct tenants *tenants, struct named_numbers *list, uint32_t entity,
                         double *number)
{
    const char *path = tenants->entities->items[entity].path, *slash = strrchr(path, '/');
    bool found = slash && list->count && entities_find(tenants->entities, slash + 1) == entity &&
                 named_numbers_find(list, slash + 1, number);
    return named_numbers_find(list, path, number) || found;
}

/* Applies `weights` to the entities that are new. */
static bool weigh_entities(struct tenants *tenants)
{
    struct entities *entities = tenants->entities;
    if (!arena_reserve(tenants->setup.arena, tenants->reweighed, tenants->reweighed_capacity,
                       entities->count))
        return fail_memory(tenants->setup.diag);
    for (uint32_t e = (uint32_t)tenants->reweighed_count; e < entities->count; e++)
        tenants->reweighed[e] =
            tenants_find_number(tenants, &tenants->weights, e, &entities->items[e].weight);
    tenants->reweighed_count = entities->count;
    return true;
}

bool tenants_create(struct tenants *tenants, const struct policy_setup *setup, enum tenancy tenancy)
{
    *tenants =
        (struct tenants){tenancy, *setup, &setup->quotas->entities, .weights = {.key = "weights"}};
    return (!spec_find(setup->spec, "weights") || named_numbers_read(&tenants->weights, setup)) &&
           weigh_entities(tenants);
}

void tenants_free(struct tenants *tenants)
{
    intern_table_free(&tenants->ids);
}

/* A name in `weights` that means an entity does not also mean the user of that name. */
static void weigh_tenant(struct tenants *tenants, struct tenant *tenant, const char *user)
{
    const struct entity *entity = &tenants->entities->items[tenant->entity];
    if (*user && entities_find(tenants->entities, user) == NO_NAME &&
        named_numbers_find(&tenants->weights, user, &tenant->weight))
        return;
    if (tenants->tenancy != BY_ASSOCIATION && (entity->line || tenants->reweighed[tenant->entity]))
        tenant->weight = entity->weight;
}

static bool add_tenant(struct tenants *tenants, uint32_t user, uint32_t entity, double weight)
{
    const struct jobs *jobs = tenants->setup.workload->jobs;
    struct tenant tenant = {user, .weight = weight};
    if (!arena_reserve(tenants->setup.arena, tenants->items, tenants->capacity, tenants->count + 1))
        return fail_memory(tenants->setup.diag);
    if (!entities_resolve(tenants->entities, interned_text(&jobs->entities, entity), &tenant.named,
                          tenants->setup.diag) ||
        !weigh_entities(tenants))
        return false;
    const char *name = interned_text(&jobs->users, user);
    tenant.entity = entities_row_of_user(tenants->entities, tenant.named, name);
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
