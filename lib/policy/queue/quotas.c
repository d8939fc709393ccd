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

struct reading {
    struct quotas *quotas;
    const struct intern_table *users;
};

static bool set_user(void *context, const char *name, double gpus)
{
    struct reading *reading = context;
    uint32_t user = intern_find(reading->users, name, strlen(name));
    if (user != NO_NAME)
        reading->quotas->limits[reading->quotas->tenants.entities.count + user] = limit_of(gpus);
    return user != NO_NAME;
}

static bool set_entity(void *context, const char *name, double gpus)
{
    struct quotas *quotas = ((struct reading *)context)->quotas;
    uint32_t entity = tenants_find_entity(&quotas->tenants, name);
    if (entity != NO_NAME)
        quotas->limits[entity] = limit_of(gpus);
    return entity != NO_NAME;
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
    return !list->given || jobs_have_column(jobs, column) ||
           fail(setup->diag, "%s: %s:%s needs the column %s", jobs->source, setup->spec->name, key,
                column);
}

bool quotas_create(struct quotas *quotas, const struct policy_setup *setup)
{
    struct tenants *tenants = &quotas->tenants;
    struct reading reading = {quotas, &setup->workload->jobs->users};
    struct named_numbers users = {"user_quota", 0, true, set_user, &reading};
    struct named_numbers entities = {"entity_quota", 0, true, set_entity, &reading};
    int64_t per_user, per_entity;
    if (!read_usual(setup, users.key, "user", &per_user, &users.first) ||
        !read_usual(setup, entities.key, "entity", &per_entity, &entities.first) ||
        !tenants_create(tenants, setup, BY_ASSOCIATION))
        return false;
    size_t entity_count = tenants->entities.count;
    quotas->count = entity_count + reading.users->count;
    if (!(quotas->limits = arena_array(setup->arena, int64_t, quotas->count)))
        return fail_memory(setup->diag);
    for (size_t i = 0; i < quotas->count; i++)
        quotas->limits[i] =
            i < entity_count ? limit_of(tenants->entities.items[i].quota_gpus) : per_user;
    for (size_t t = 0; t < tenants->count; t++) {
        uint32_t entity = tenants->items[t].named;
        if (entity != ROOT_ENTITY && quotas->limits[entity] == UNLIMITED)
            quotas->limits[entity] = per_entity;
    }
    return read_named_numbers(setup, users) && read_named_numbers(setup, entities);
}

size_t quotas_over(const struct quotas *quotas, const struct job *job, uint32_t owners[MAX_QUOTAS])
{
    const struct entities *entities = &quotas->tenants.entities;
    const struct tenant *tenant = &quotas->tenants.items[quotas->tenants.of_job[job->index]];
    size_t count = 0;
    for (uint32_t at = tenant->entity; at != NO_NAME; at = entities->items[at].parent)
        if (quotas->limits[at] < UNLIMITED) {
            memmove(owners + 1, owners, count++ * sizeof *owners);
            owners[0] = at;
        }
    if (tenant->user != NO_NAME && quotas->limits[entities->count + tenant->user] < UNLIMITED)
        owners[count++] = (uint32_t)entities->count + tenant->user;
    return count;
}

bool quotas_allow(const struct quotas *quotas, const struct job *job)
{
    uint32_t owners[MAX_QUOTAS];
    for (size_t i = quotas_over(quotas, job, owners); i--;)
        if (demand_share(&job->profile->demand) > quotas->limits[owners[i]])
            return false;
    return true;
}

void quotas_charge(const struct quotas *quotas, struct pending_queue *pending,
                   const struct job *job, int sign)
{
    uint32_t owners[MAX_QUOTAS];
    for (size_t i = quotas_over(quotas, job, owners); i--;) {
        pending->tenants[owners[i]].headroom -= sign * demand_share(&job->profile->demand);
        pending_update(pending, owners[i]);
    }
}
