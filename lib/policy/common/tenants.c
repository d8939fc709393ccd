#include "policy/common/tenants.h"

#include "base/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct option_spec tenant_weight_options[] = {
    {"entities", OPTION_TEXT, .help = "a table of entities or users, with their weights"},
    {"weights", OPTION_LIST, .help = "NAME/WEIGHT/NAME/WEIGHT... of users or entities"},
    {0},
};

const struct option_spec class_options[] = {
    {"classes", OPTION_LIST, "high/2/guaranteed/2/low/0/opportunistic/0",
     .help = "CLASS/PRIORITY/...; any other class, or none, has 1"},
    {0},
};

uint32_t tenants_find_entity(const struct tenants *tenants, const char *name)
{
    const struct entities *entities = &tenants->entities;
    uint32_t entity = intern_find(&entities->paths, name, strlen(name));
    uint32_t last_name = intern_find(&entities->last_names, name, strlen(name));
    return entity == NO_NAME && last_name != NO_NAME ? entities->by_last_name[last_name] : entity;
}

/* The table's row for a user inside an entity, or without one anywhere; else the entity. */
static uint32_t row_of_user(const struct tenants *tenants, uint32_t entity, const char *user)
{
    const struct entity *items = tenants->entities.items;
    char path[4096];
    int length = snprintf(path, sizeof path, "%s%s%s", items[entity].path,
                          entity == ROOT_ENTITY ? "" : "/", user);
    uint32_t row =
        *user && length < (int)sizeof path ? tenants_find_entity(tenants, path) : NO_NAME;
    return row != NO_NAME && items[row].line ? row : entity;
}

static bool add_tenant(struct tenants *tenants, const struct policy_setup *setup,
                       const uint32_t names[2], double weight)
{
    const struct jobs *jobs = setup->workload->jobs;
    uint32_t entity;
    if (!array_reserve(tenants->items, tenants->capacity, tenants->count + 1))
        return fail_memory(setup->diag);
    if (!entities_resolve(&tenants->entities, interned_text(&jobs->entities, names[1]), &entity,
                          setup->diag))
        return false;
    uint32_t row = row_of_user(tenants, entity, interned_text(&jobs->users, names[0]));
    tenants->items[tenants->count++] = (struct tenant){names[0], entity, row, weight};
    return true;
}

static bool find_tenants(struct tenants *tenants, const struct policy_setup *setup,
                         struct intern_table *seen)
{
    const struct jobs *jobs = setup->workload->jobs;
    for (size_t j = 0; j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        uint32_t names[] = {tenants->tenancy == BY_ENTITY ? NO_NAME : spec->user,
                            tenants->tenancy == BY_USER ? NO_NAME : spec->entity};
        uint32_t id = tenants->of_job[j] = intern(seen, names, sizeof names);
        if (id == NO_NAME)
            return fail_memory(setup->diag);
        if (id == tenants->count && !add_tenant(tenants, setup, names, spec->weight))
            return false;
    }
    return true;
}

bool tenants_create(struct tenants *tenants, const struct policy_setup *setup, enum tenancy tenancy)
{
    *tenants = (struct tenants){
        tenancy, .of_job = arena_array(setup->arena, uint32_t, setup->workload->jobs->count)};
    if (!tenants->of_job)
        return fail_memory(setup->diag);
    struct intern_table seen = {0};
    bool found =
        entities_load(&tenants->entities, spec_value(setup->spec, "entities")->text, setup->diag) &&
        find_tenants(tenants, setup, &seen);
    intern_table_free(&seen);
    return found;
}

void tenants_free(struct tenants *tenants)
{
    entities_free(&tenants->entities);
    mem_free(tenants->items);
}

bool read_named_numbers(const struct policy_setup *setup, struct named_numbers list)
{
    const struct option_value *value = spec_value(setup->spec, list.key);
    for (size_t i = list.first; i < value->item_count; i += 2) {
        double number;
        if (i + 1 == value->item_count || !parse_number(value->items[i + 1], &number) ||
            number > 1e12 || number < (list.zero_allowed ? 0 : 1e-12))
            return fail_usage(setup->diag, "%s: %s: expected a number %s after \"%s\"%s",
                              setup->spec->name, list.key,
                              list.zero_allowed ? "from 0 to 1e12" : "above 0, up to 1e12,",
                              escaped(value->items[i]).text,
                              i + 2 < value->item_count ? " (write a/b in a name as a\\/b)" : "");
        if (!list.set(list.context, value->items[i], number) && value->given)
            diag_warn(setup->diag, "%s: %s: no job belongs to \"%s\"", setup->spec->name, list.key,
                      escaped(value->items[i]).text);
    }
    return true;
}

struct weighing {
    struct tenants *tenants;
    const struct intern_table *users;
    double *by_user, *by_entity; /* 0 if not named */
};

static bool set_weight(void *context, const char *name, double weight)
{
    struct weighing *weighing = context;
    uint32_t user = intern_find(weighing->users, name, strlen(name));
    uint32_t entity = tenants_find_entity(weighing->tenants, name);
    if (entity != NO_NAME)
        weighing->by_entity[entity] = weighing->tenants->entities.items[entity].weight = weight;
    else if (user != NO_NAME && weighing->tenants->tenancy != BY_ENTITY)
        weighing->by_user[user] = weight;
    else
        return false;
    return true;
}

bool tenants_weigh(struct tenants *tenants, const struct policy_setup *setup)
{
    static const char *const columns[] = {"a user", "an entity", "a user or an entity"};
    const struct intern_table *users = &setup->workload->jobs->users;
    struct weighing weighing = {tenants, users, arena_array(setup->arena, double, users->count),
                                arena_array(setup->arena, double, tenants->entities.count)};
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    if (!read_named_numbers(
            setup, (struct named_numbers){"weights", .set = set_weight, .context = &weighing}))
        return false;
    for (struct tenant *tenant = tenants->items; tenant < tenants->items + tenants->count;
         tenant++) {
        const struct entity *entity = &tenants->entities.items[tenant->entity];
        if (tenant->user != NO_NAME && weighing.by_user[tenant->user] > 0)
            tenant->weight = weighing.by_user[tenant->user];
        else if (tenants->tenancy != BY_ASSOCIATION &&
                 (entity->line || weighing.by_entity[tenant->entity] > 0))
            tenant->weight = entity->weight;
    }
    if (tenants->count == 1 && tenants->items->user == NO_NAME &&
        tenants->items->entity == ROOT_ENTITY)
        diag_warn(setup->diag, "%s: no job names %s, so all count as one tenant's",
                  setup->spec->name, columns[tenants->tenancy]);
    return true;
}

struct class_list {
    const struct intern_table *names;
    double *priorities, highest;
};

static bool set_class(void *context, const char *name, double priority)
{
    struct class_list *list = context;
    bool known = false;
    for (uint32_t id = 0; id < list->names->count; id++)
        if (!strcasecmp(interned_text(list->names, id), name)) {
            list->priorities[id + 1] = priority;
            known = true;
        }
    list->highest = fmax(list->highest, priority);
    return known;
}

const double *read_classes(const struct policy_setup *setup, double *highest)
{
    const struct intern_table *names = &setup->workload->jobs->classes;
    struct class_list list = {names, arena_array(setup->arena, double, names->count + 1), 1};
    if (!list.priorities) {
        (void)fail_memory(setup->diag);
        return NULL;
    }
    for (size_t i = 0; i <= names->count; i++)
        list.priorities[i] = 1;
    if (!read_named_numbers(setup, (struct named_numbers){"classes", 0, true, set_class, &list}))
        return NULL;
    if (highest)
        *highest = list.highest;
    return list.priorities;
}
