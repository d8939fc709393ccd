/* The scheduler's part in placing a job that may span GPU types: its limits are counted by type. */
#include "sched/internal.h"

#include <string.h>

static const struct pool *pool_of(const struct sched *sched, const struct demand *demand, int type)
{
    return capacity_pool(&sched->capacity, demand->partition, type);
}

int64_t sched_free_share_for(const struct sched *sched, const struct job *job, int type)
{
    const struct demand *demand = &job->profile->demand;
    int64_t share = sched_free_share(sched, demand->partition, type);
    for (type_set rest = profile_span_with(job->profile, type); rest; rest &= rest - 1)
        share += (int64_t)pool_of(sched, demand, lowest_bit(rest))->idle * WHOLE_GPU;
    return share;
}

type_set alloc_types(const struct sched *sched, const struct gpu_alloc *alloc)
{
    type_set types = 0;
    for (int32_t i = 0; i < alloc->placement.count; i++)
        types |= type_bit(sched_group_of(sched, alloc->placement.gpus[i])->type);
    return types;
}

struct quota_usage alloc_usage(const struct sched *sched, const struct gpu_alloc *alloc,
                               const struct job *job, int32_t *gpus_by_type)
{
    struct quota_usage usage = quota_usage_of(sched->seen, job->profile, alloc->type);
    if (!job->profile->demand.span_types || !alloc->placement.count)
        return usage;
    memset(gpus_by_type, 0, MAX_TYPES * sizeof *gpus_by_type);
    for (int32_t i = 0; i < alloc->placement.count; i++)
        gpus_by_type[sched_group_of(sched, alloc->placement.gpus[i])->type]++;
    usage.gpus_by_type = gpus_by_type;
    return usage;
}

/* Finds how many GPUs of each type a job's limits allow. */
struct limit_search {
    const struct quota_class *quotas;
    struct quota_usage usage; /* with the GPUs that are allowed so far */
    usec estimate;
    bool alone;                          /* as if no other job ran */
    int32_t step;                        /* GPUs come in multiples of this */
    const struct quota_account *refusal; /* the last account that allowed no more */
    int32_t gpus[MAX_TYPES];
};

static struct limit_search limit_search_of(const struct sched *sched,
                                           const struct quota_class *quotas,
                                           const struct job_spec *spec,
                                           const struct job_profile *profile, bool alone)
{
    const struct demand *demand = &profile->demand;
    bool even = demand->nodes && demand->gpus % demand->nodes == 0;
    return (struct limit_search){quotas, quota_usage_of(sched->seen, profile, NO_TYPE),
                                 spec->estimate, alone, .step = even ? demand->gpus_per_node : 1};
}

/* Allows as many GPUs of a type as the limits leave, and at most `wanted`. Returns how many. */
static int32_t allow_type(struct limit_search *search, int type, int32_t wanted)
{
    int32_t allowed = 0, too_many = wanted / search->step + 1;
    search->usage.gpus_by_type = search->gpus;
    for (int32_t steps = too_many - 1; steps > allowed;
         steps = allowed + (too_many - allowed) / 2) {
        search->gpus[type] = steps * search->step;
        const struct quota_account *refusal =
            quota_refusal(search->quotas, search->usage, search->estimate, search->alone);
        search->refusal = refusal ? refusal : search->refusal;
        *(refusal ? &too_many : &allowed) = steps;
    }
    return search->gpus[type] = allowed * search->step;
}

static int32_t lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

const struct quota_account *spanning_refusal(const struct sched *sched,
                                             const struct quota_class *quotas,
                                             const struct job_spec *spec,
                                             const struct job_profile *profile, int type,
                                             bool alone)
{
    const struct demand *demand = &profile->demand;
    struct limit_search search = limit_search_of(sched, quotas, spec, profile, alone);
    int32_t left = demand->gpus;
    left -= allow_type(
        &search, type,
        lesser(left, capacity_partition_gpus(&sched->capacity, demand->partition, type)));
    if (left == demand->gpus)
        return search.refusal;
    for (type_set rest = profile->span_with[type]; rest; rest &= rest - 1)
        left -= allow_type(&search, lowest_bit(rest),
                           lesser(left, capacity_partition_gpus(&sched->capacity, demand->partition,
                                                                lowest_bit(rest))));
    return left ? search.refusal : NULL;
}

/* Where several types count under one limit, the job's own type has the first claim on it. */
static void find_most_gpus(const struct sched *sched, const struct job *job, int type,
                           int32_t *most_gpus)
{
    const struct demand *demand = &job->profile->demand;
    struct limit_search search =
        limit_search_of(sched, job->quotas, job->spec, job->profile, false);
    type_set with = job->profile->span_with[type];
    const type_set turns[] = {type_bit(type), with, demand->span_types & ~with & ~type_bit(type)};
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++)
        for (type_set rest = turns[turn]; rest; rest &= rest - 1)
            allow_type(&search, lowest_bit(rest),
                       lesser(demand->gpus, pool_of(sched, demand, lowest_bit(rest))->idle));
    memcpy(most_gpus, search.gpus, sizeof search.gpus);
}

bool place_spanning(const struct sched *sched, const struct job *job,
                    const struct placer_call *call, const struct place_request *request,
                    struct placement *placement)
{
    int32_t gpus = job->profile->demand.gpus, most_gpus[MAX_TYPES];
    int type = request->pool->type;
    if (job->quotas)
        find_most_gpus(sched, job, type, most_gpus);
    if ((job->quotas ? most_gpus[type] : request->pool->idle) >= gpus &&
        placer_place(call, request, placement))
        return true;
    return placer_span_types(call, request, job->quotas ? most_gpus : NULL, !sched->types_open,
                             placement);
}
