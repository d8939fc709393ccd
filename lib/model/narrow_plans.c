#include "model/narrow_plans.h"

#include "model/workload_parts.h"

struct narrow_plan {
    const struct step_plan *usual; /* profiles with the same step share it */
    int32_t tensor;
    struct modelled_step step;
    struct narrow_plan *next;
};

static void model_narrow(struct narrow_plan *narrow, const struct workload *workload,
                         const struct job_profile *profile, int type)
{
    const struct throughputs *table = workload->binder->built_in;
    const struct job_request *request = &workload->jobs->requests[profile->id];
    const char *model = request->model == NO_NAME
                            ? workload->binder->options.assume_model
                            : interned_text(&workload->jobs->models, request->model);
    struct rate_query query = {throughputs_model(table, model),
                               throughputs_type(table, workload->cluster->types[type].name),
                               profile->gpus, .batch_size = request->batch_size};
    struct step_setup setup = {request->layout, narrow->usual->domain_gpus,
                               narrow->usual->nic_bytes_per_sec};
    setup.layout.tp = (uint8_t)narrow->tensor;
    setup.layout.precision = narrow->usual->layout.precision;
    modelled_step(table->modelled, query, setup, &narrow->step);
    narrow->step.plan.packed_sec = narrow->usual->packed_sec;
}

const struct step_plan *narrow_plan(struct narrow_plans *plans, const struct workload *workload,
                                    const struct job_profile *profile, int type, int32_t tensor)
{
    if (workload->jobs->requests[profile->id].layout.tp)
        return NULL;
    struct narrow_plan *narrow = plans->first;
    while (narrow && (narrow->usual != profile->plans[type] || narrow->tensor != tensor))
        narrow = narrow->next;
    if (!narrow) {
        if (!(narrow = arena_array(plans->arena, struct narrow_plan, 1)))
            return NULL;
        *narrow = (struct narrow_plan){profile->plans[type], tensor, .next = plans->first};
        model_narrow(plans->first = narrow, workload, profile, type);
    }
    bool usable = narrow->step.packed > 0 && narrow->step.plan.flaws <= narrow->usual->flaws;
    return usable ? &narrow->step.plan : NULL;
}
