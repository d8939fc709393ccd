/* The steps that jobs fall back on when their nodes would split their usual tensor groups. */
#ifndef MODEL_NARROW_PLANS_H
#define MODEL_NARROW_PLANS_H

#include "model/step_plan.h"
#include "model/workload.h"

/* Those that have been modelled, since the search for a layout is slow. Set `arena` only. */
struct narrow_plans {
    struct arena *arena;       /* holds them */
    struct narrow_plan *first; /* there are as few as the sizes of the large models */
};

/* The best step of a job that has a plan on this type, if its tensor groups were `tensor` GPUs. Its
 * packed_sec is that of the job's usual plan. NULL if the job's row gives tp, if no such layout
 * fits as well as the usual one, or when out of memory, which shows in the arena. */
const struct step_plan *narrow_plan(struct narrow_plans *plans, const struct workload *workload,
                                    const struct job_profile *profile, int type, int32_t tensor);

#endif
