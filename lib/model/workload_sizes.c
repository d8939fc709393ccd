/* The other sizes of an elastic job, and its speeds at the best batch size. */
#include "model/workload_parts.h"

enum { MOST_SIZES = 360 }; /* sixteen between one power of two and the next */

void profile_apply_gains(struct job_profile *profile, const struct job_request *request,
                         const struct gains *gains)
{
    profile->steps_per_work = 0;
    for (int phase = 0; phase < gains->phase_count; phase++)
        profile->steps_per_work +=
            phase_length(gains, phase) / gain_at(gains, request->batch_size, phase);
}

static void tune(const struct workload *workload, const struct job_profile *base,
                 const struct job_profile *size, const struct gains *gains,
                 const double *own_goodput, double *tuned)
{
    int32_t own_batch = workload->jobs->requests[base->id].batch_size;
    int types = workload->cluster->type_count;
    for (int at = 0; at < 2 * types; at++) {
        int type = at % types;
        double untuned = (at < types ? size->packed : size->spread)[type];
        for (int phase = 0; phase < gains->phase_count; phase++)
            tuned[phase * 2 * types + at] = untuned;
        struct rate_query query = {base->model, workload->table_types[type], size->gpus, own_batch,
                                   at >= types};
        /* The table models the best layout in 16 bits, and the job may have asked for another. */
        double usual = 0, rate;
        if (size->plans)
            throughputs_rate(workload->throughputs, query, &usual);
        for (int b = 0; untuned > 0 && b < gains->batch_count; b++) {
            query.batch_size = gains->batch_sizes[b];
            throughputs_rate(workload->throughputs, query, &rate);
            rate *= usual > 0 ? untuned * base->steps_per_sec / usual : 1;
            const double *gain = &gains->values[(ptrdiff_t)b * gains->phase_count];
            for (int phase = 0; phase < gains->phase_count; phase++) {
                double *best = &tuned[phase * 2 * types + at];
                double speed = rate * gain[phase] / own_goodput[phase];
                *best = speed > *best ? speed : *best;
            }
        }
    }
}

static bool add_phases(struct workload *workload, struct scaling *scaling,
                       struct job_profile *sizes, const struct job_profile *base,
                       const struct gains *gains)
{
    size_t count = (size_t)gains->phase_count, types = (size_t)workload->cluster->type_count;
    double *left = arena_array(&workload->arena, double, count);
    double *own_goodput = arena_array(&workload->arena, double, count); /* by phase */
    if (!left || !own_goodput)
        return false;
    int32_t own_batch = workload->jobs->requests[base->id].batch_size;
    for (int phase = gains->phase_count - 1; phase > 0; phase--)
        left[phase - 1] = left[phase] + phase_length(gains, phase) /
                                            gain_at(gains, own_batch, phase) / base->steps_per_work;
    for (int phase = 0; phase < gains->phase_count; phase++)
        own_goodput[phase] = base->steps_per_sec * gain_at(gains, own_batch, phase);
    scaling->left_after = left;
    scaling->phase_count = gains->phase_count;
    for (int i = 0; i < scaling->size_count; i++) {
        double *tuned = arena_array(&workload->arena, double, count * 2 * types);
        if (!tuned)
            return false;
        tune(workload, base, &sizes[i], gains, own_goodput, tuned);
        sizes[i].tuned = tuned;
    }
    return true;
}

static int32_t next_size(int32_t gpus, int32_t own, int32_t most)
{
    int32_t step = gpus < 32 ? 1 : 1 << (highest_bit((uint64_t)gpus) - 4);
    int32_t next = gpus / step * step + step;
    if (gpus < own && own < next)
        next = own;
    return gpus < most && most < next ? most : next;
}

/* Without rates of its own, a job speeds up in proportion to its GPUs. */
static bool bind_size(struct binder *binder, const struct job_profile *base, int32_t gpus,
                      struct job_profile *size)
{
    struct job_request request = binder->workload->jobs->requests[base->id];
    double part = (double)gpus / request.gpus;
    request.cpu_milli = (int64_t)((double)request.cpu_milli * part);
    request.memory_mb = (int64_t)((double)request.memory_mb * part);
    request.gpus = gpus;
    request.nodes = request.gpus_per_node ? 0 : request.nodes;
    return bind_request(binder, base->id, &request, size,
                        base->best_rate / (isnan(base->steps_per_sec) ? part : 1));
}

/* Sizes go up by whole nodes where gpus_per_node holds. */
static int32_t size_step(const struct binder *binder, const struct job_request *request)
{
    bool shaped = !binder->options.ignore_shapes && !binder->workload->cluster->pooled;
    return shaped && request->gpus_per_node ? request->gpus_per_node : 1;
}

bool bind_sizes(struct binder *binder, struct job_profile *base, const struct gains *gains)
{
    struct workload *workload = binder->workload;
    const struct job_request *request = &workload->jobs->requests[base->id];
    if (!request->gpus || request->share != WHOLE_GPU || request->required_rate > 0)
        return true;
    int32_t most = request->max_gpus ? request->max_gpus : request->gpus;
    int32_t least = request->min_gpus      ? request->min_gpus
                    : most < request->gpus ? most
                                           : request->gpus;
    most = most < least ? least : most;
    most = most < workload->cluster->gpus ? most : workload->cluster->gpus;
    struct job_profile found[MOST_SIZES];
    int count = 0;
    if (!request->gpus_per_node && least < base->demand.nodes) /* each keeps a GPU */
        least = base->demand.nodes;
    int32_t step = size_step(binder, request);
    for (int32_t steps = (least - 1) / step + 1; steps <= most / step;
         steps = next_size(steps, request->gpus / step, most / step)) {
        if (!bind_size(binder, base, steps * step, &found[count]))
            return false;
        count += found[count].reject_reason == REJECT_NONE;
    }
    if (!count)
        return true;
    struct scaling *scaling = arena_array(&workload->arena, struct scaling, 1);
    struct job_profile *sizes = arena_array(&workload->arena, struct job_profile, (size_t)count);
    if (!scaling || !sizes)
        return false;
    *scaling = (struct scaling){sizes, count, .phase_count = 1};
    for (int i = 0; i < count; i++) {
        sizes[i] = found[i];
        sizes[i].scaling = scaling;
        sizes[i].size = i;
    }
    base->scaling = scaling;
    return !gains || add_phases(workload, scaling, sizes, base, gains);
}
