#include "model/outcome.h"

double finish_time_fairness(const struct workload *workload, const struct job_spec *spec, usec end,
                            double job_time)
{
    double jct = (double)(end - spec->submit_time), ideal = workload_work(workload, spec);
    if (jct <= 0 || ideal <= 0 || isinf(ideal))
        return NAN;
    double crowding =
        job_time / jct * workload_profile(workload, spec)->gpus / workload->cluster->gpus;
    return jct / (ideal * (crowding > 1 ? crowding : 1));
}
