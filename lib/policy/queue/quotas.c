#include "policy/queue/quotas.h"

#include "base/parse.h"

#include <string.h>

const struct option_spec quota_options[] = {
    {"user_quota", OPTION_LIST, .help = "GPUs that a user may hold: N for each, and/or NAME/N/..."},
    {"entity_quota", OPTION_LIST, .help = "the same for the entities that jobs name"},
    {"entities", OPTION_TEXT, .help = "a table of entities or users, with quota_gpus"},
    {0},
};

static int64_t limit_of(double gpus)
{
    return gpus < 1e12 ? llrint(gpus * WHOLE_GPU) : UNLIMITED;
}

/* A list of odd length begins with the quota of all that it does not name. */
static bool read_usual(const struct policy_setup *setup, const char *key, const char *column,
                       int64_t *limit, size_t *first)
{
    const struct option_value *list = spec_value(setup->spec, key);
    const struct jobs *jobs = setup->workload->jobs;
    double gpus = INFINITY;
    *first = list->item_count % 2;
    if (*first && (!parse_number(list->items[0], &gpus) || gpus < 0))
        return fail_usage(setup->diag,
                          "%s: %s: expected GPUs such as 8, alice/16 or 8/alice/16, got \"%s\"",
                          setup->spec->name, key, escaped(list->text).text);
    *limit = limit_of(gpus);
    return !list->given || !jobs_lack_column(jobs, column) ||
           fail(setup->diag, "%s: %s:%s needs the column %s", jobs->source, setup->spec->name, key,
                column);
}

bool quotas_create(struct quotas *quotas, const struct policy_setup *setup)
{
    quotas->users = (struct named_numbers){"user_quota", .zero_allowed = true};
    quotas->entities = (struct named_numbers){"entity_quota", .zero_allowed = true};
    return read_usual(setup, "user_quota", "user", &quotas->per_user, &quotas->users.first) &&
           read_usual(setup, "entity_quota", "entity", &quotas->per_entity,
                      &quotas->entities.first) &&
           tenants_create(&quotas->tenants, setup, BY_ASSOCIATION, false) &&
           named_numbers_read(&quotas->users, setup) &&
           named_numbers_read(&quotas->entities, setup);
}

static bool add_quota(struct quotas *quotas, struct pending_queue *pending, size_t id,
                      int64_t limit)
{
    if (!arena_reserve(quotas->tenants.setup.arena, quotas->items, quotas->capacity, id + 1) ||
        !pending_reserve_tenants(pending, id + 1))
        return fail_memory(quotas->tenants.setup.diag);
    if (!quotas->items[id].known)
        pending->tenants[id].headroom = quotas->items[id].limit = limit;
    quotas->items[id].known = true;
    return true;
}

bool quotas_admit(struct quotas *quotas, struct pending_queue *pending, const struct job *job,
                  uint32_t *id)
{
    struct tenants *tenants = &quotas->tenants;
    size_t known = tenants->count;
    if (!tenants_admit(tenants, job->spec, id))
        return false;
    if (*id < known)
        return true;
    const struct tenant *tenant = &tenants->items[*id];
    for (uint32_t at = tenant->entity; at != NO_NAME; at = tenants->entities.items[at].parent) {
        double gpus = tenants->entities.items[at].quota_gpus;
        bool usual = !tenants_find_number(tenants, &quotas->entities, at, &gpus) && isinf(gpus) &&
                     at == tenant->named && at != ROOT_ENTITY;
        if (!add_quota(quotas, pending, 2 * (size_t)at,
                       usual ? quotas->per_entity : limit_of(gpus)))
            return false;
    }
    if (tenant->user == NO_NAME)
        return true;
    double gpus;
    bool named = named_numbers_find(
        &quotas->users, interned_text(&tenants->setup.workload->jobs->users, tenant->user), &gpus);
    return add_quota(quotas, pending, 2 * (size_t)tenant->user + 1,
                     named ? limit_of(gpus) : quotas->per_user);
}

size_t quotas_over(const struct quotas *quotas, uint32_t id, uint32_t owners[MAX_QUOTAS])
{
    const struct entities *entities = &quotas->tenants.entities;
    const struct tenant *tenant = &quotas->tenants.items[id];
    size_t count = 0;
    for (uint32_t at = tenant->entity; at != NO_NAME; at = entities->items[at].parent)
        if (quotas->items[2 * at].limit < UNLIMITED) {
            memmove(owners + 1, owners, count++ * sizeof *owners);
            owners[0] = 2 * at;
        }
    if (tenant->user != NO_NAME && quotas->items[2 * tenant->user + 1].limit < UNLIMITED)
        owners[count++] = 2 * tenant->user + 1;
    return count;
}

bool quotas_allow(const struct quotas *quotas, uint32_t tenant, int64_t share)
{
    uint32_t owners[MAX_QUOTAS];
    for (size_t i = quotas_over(quotas, tenant, owners); i--;)
        if (share > quotas->items[owners[i]].limit)
            return false;
    return true;
}

void quotas_charge(const struct quotas *quotas, struct pending_queue *pending, uint32_t tenant,
                   int64_t share)
{
    uint32_t owners[MAX_QUOTAS];
    for (size_t i = quotas_over(quotas, tenant, owners); i--;) {
        pending->tenants[owners[i]].headroom -= share;
        pending_update(pending, owners[i]);
    }
}
