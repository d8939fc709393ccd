#include "policy/queue/quota_options.h"

#include "base/parse.h"

const struct option_spec quota_options[] = {
    {"user_quota", OPTION_LIST, .help = "GPUs that a user may hold: N for each, and/or NAME/N/..."},
    {"entity_quota", OPTION_LIST, .help = "GPUs that an entity may hold, in the same form"},
    {0},
};

/* A list of odd length begins with the quota of all that it does not name. */
static bool read_quotas(struct named_numbers *list, const struct policy_setup *setup,
                        enum limit_scope scope, const char *column)
{
    const struct option_value *value = spec_value(setup->spec, list->key);
    const struct jobs *jobs = setup->workload->jobs;
    double usual = INFINITY;
    list->first = value->item_count % 2;
    if (list->first && (!parse_number(value->items[0], &usual) || usual < 0))
        return fail_usage(setup->diag,
                          "%s: %s: expected GPUs such as 8, alice/16 or 8/alice/16, got \"%s\"",
                          setup->spec->name, list->key, escaped(value->text).text);
    if (value->given && jobs_lack_column(jobs, column))
        return fail(setup->diag, "%s: %s:%s needs the column %s", jobs->source, setup->spec->name,
                    list->key, column);
    if (!named_numbers_read(list, setup) ||
        !quota_tree_set_nominal(setup->quotas, scope, NULL, usual))
        return false;
    for (struct named_number *item = list->items; item < list->items + list->count; item++) {
        const struct entities *entities = &setup->quotas->entities;
        uint32_t entity = scope == SCOPE_ENTITY ? entities_find(entities, item->name) : NO_NAME;
        item->used = entity != NO_NAME && entities->items[entity].line;
        if (!quota_tree_set_nominal(setup->quotas, scope, item->name, item->number))
            return false;
    }
    return true;
}

bool quota_options_read(struct quota_names *names, const struct policy_setup *setup)
{
    names->users = (struct named_numbers){"user_quota", .zero_allowed = true};
    names->entities = (struct named_numbers){"entity_quota", .zero_allowed = true};
    return read_quotas(&names->users, setup, SCOPE_USER, "user") &&
           read_quotas(&names->entities, setup, SCOPE_ENTITY, "entity");
}

void quota_options_warn(struct quota_names *names, const struct tenants *tenants)
{
    const struct intern_table *users = &tenants->setup.workload->jobs->users;
    double gpus;
    for (size_t t = 0; t < tenants->count; t++) {
        const struct tenant *tenant = &tenants->items[t];
        named_numbers_find(&names->users, interned_text(users, tenant->user), &gpus);
        for (uint32_t at = tenant->entity; at != NO_NAME; at = tenants->entities->items[at].parent)
            tenants_find_number(tenants, &names->entities, at, &gpus);
    }
    named_numbers_warn(&names->users, &tenants->setup);
    named_numbers_warn(&names->entities, &tenants->setup);
}
