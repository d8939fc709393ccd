#include "policy/common/run_times.h"

void run_times_init(struct run_times *times, const struct policy_setup *setup)
{
    *times = (struct run_times){
        .runtime.workload = setup->workload, .arena = setup->arena, .diag = setup->diag};
    if (spec_find(setup->spec, "noise"))
        runtime_init(&times->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    times->estimated = !runtime_is_exact(&times->runtime);
}

void run_times_free(struct run_times *times)
{
    runtime_free(&times->runtime);
}

bool run_times_add(struct run_times *times, const struct job_spec *spec)
{
    if (!times->estimated)
        return true;
    if (!arena_reserve(times->arena, times->estimates, times->capacity, spec->index + 1))
        return fail_memory(times->diag);
    if (times->estimates[spec->index] == 0)
        times->estimates[spec->index] = fmax(1, runtime_estimate(&times->runtime, spec));
    return true;
}

double run_times_left(const struct run_times *times, const struct job_spec *spec, double true_left)
{
    double whole = times->estimates[spec->index];
    double work = workload_work(times->runtime.workload, spec);
    if (whole == work)
        return true_left;
    double done = true_left < work ? work - true_left : 0;
    while (whole - done < 1)
        whole = fmax(2 * whole, (double)SECOND);
    return whole - done;
}
