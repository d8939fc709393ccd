/* Counts usage against the accounts of a quota class. */
#include "resource/quota_tree.h"

struct quota_usage quota_usage_of(const struct workload *workload,
                                  const struct job_profile *profile, int type)
{
    /* A demand leaves out CPUs and memory where the cluster does not limit them. */
    const struct job_request *request = &workload->jobs->requests[profile->id];
    double part = profile->size == OWN_SIZE ? 1 : (double)profile->demand.gpus / request->gpus;
    return (struct quota_usage){{[LIMITED_GPUS] = demand_share(&profile->demand),
                                 [LIMITED_CPUS] = (int64_t)((double)request->cpu_milli * part),
                                 [LIMITED_MEMORY] = (int64_t)((double)request->memory_mb * part),
                                 [LIMITED_JOBS] = 1},
                                .type = type};
}

static bool counts_type(const struct quota_account *account, int type)
{
    return !account->typed || (type != NO_TYPE && account->types & type_bit(type));
}

/* Narrows a usage to what an account counts of it. False if that is nothing. */
static bool counted_part(const struct quota_account *account, struct quota_usage *usage)
{
    if (!account->typed || !usage->gpus_by_type)
        return counts_type(account, usage->type);
    int64_t share = 0;
    for (type_set rest = account->types; rest; rest &= rest - 1)
        share += (int64_t)usage->gpus_by_type[lowest_bit(rest)] * WHOLE_GPU;
    double part = (double)share / (double)usage->of[LIMITED_GPUS];
    usage->of[LIMITED_GPUS] = share;
    usage->of[LIMITED_CPUS] = (int64_t)((double)usage->of[LIMITED_CPUS] * part);
    usage->of[LIMITED_MEMORY] = (int64_t)((double)usage->of[LIMITED_MEMORY] * part);
    return share > 0;
}

static bool has_room(const struct quota_account *account, struct quota_usage usage, bool alone)
{
    for (int i = 0; i < LIMITED_COUNT; i++)
        if (usage.of[i] && (alone ? 0 : account->used[i]) + usage.of[i] > account->most[i])
            return false;
    return true;
}

const struct quota_account *quota_refusal(const struct quota_class *class, struct quota_usage usage,
                                          usec estimate, bool alone)
{
    const struct quota_account *refusal =
        class->entity_count
            ? quota_account_refusal(class->accounts[0], LIMITED_GPUS, usage.of[LIMITED_GPUS], alone)
            : NULL;
    for (size_t i = class->entity_count; !refusal && i < class->enforced_count; i++) {
        const struct quota_account *account = class->accounts[i];
        struct quota_usage counted = usage;
        if (counted_part(account, &counted) &&
            (estimate > account->wall_time || !has_room(account, counted, alone)))
            refusal = account;
    }
    return refusal;
}

void quota_charge(const struct quota_class *class, struct quota_usage usage, int sign)
{
    if (class->entity_count)
        quota_account_charge(class->accounts[0], LIMITED_GPUS, sign * usage.of[LIMITED_GPUS]);
    for (size_t i = class->entity_count; i < class->count; i++) {
        struct quota_account *account = class->accounts[i];
        struct quota_usage counted = usage;
        if (!counted_part(account, &counted))
            continue;
        for (int resource = 0; resource < LIMITED_COUNT; resource++)
            account->used[resource] += sign * counted.of[resource];
        account->releases += sign < 0;
    }
}

usec quota_wall_time(const struct quota_class *class, int type, usec used)
{
    usec time = TIME_NEVER;
    for (size_t i = class->entity_count; i < class->enforced_count; i++) {
        const struct quota_account *account = class->accounts[i];
        if (account->wall_time < TIME_NEVER && counts_type(account, type))
            time = usec_min(time, account->wall_time - (account->typed ? 0 : used));
    }
    return time;
}
