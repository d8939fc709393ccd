/* Copies of a workload with other speeds, for a policy that does not know the true ones. Work keeps
 * its true unit, and jobs fit where they truly do. */
#include "model/workload_parts.h"

#include <string.h>

#define LEAST_ESTIMATED_SPEED                                                                      \
    1e-6 /* the speed on a type where a job is wrongly thought not to run */

struct view {
    struct workload *copy;
    const struct workload *truth;
    bool speed_agnostic;
    struct arena *arena;
};

static double estimated_speed(const struct view *view, const struct job_profile *base,
                              const struct job_profile *profile, int type, bool spread)
{
    struct rate_query query = {profile->model, view->copy->table_types[type], profile->gpus,
                               view->truth->jobs->requests[profile->id].batch_size, spread};
    double rate;
    if (throughputs_rate(view->copy->throughputs, query, &rate) == RATE_MISSING)
        return profile->gpus / base->gpus;
    return fmax(rate / base->best_rate, LEAST_ESTIMATED_SPEED);
}

/* A speed-agnostic policy sees on every type what the fastest does, spread or not. */
static double seen_speed(const struct view *view, const struct job_profile *base,
                         const struct job_profile *true_profile, const struct job_profile *profile,
                         int type, bool spread)
{
    double speed = (spread ? true_profile->spread : true_profile->packed)[type];
    if (speed <= 0)
        return 0;
    if (view->speed_agnostic)
        return true_profile->packed[true_profile->fastest_first[0]];
    return true_profile->model == NO_NAME ? speed
                                          : estimated_speed(view, base, profile, type, spread);
}

static bool copy_tuned(const struct view *view, struct job_profile *profile,
                       const struct job_profile *true_profile)
{
    int types = view->truth->cluster->type_count, phases = true_profile->scaling->phase_count;
    double *tuned = arena_array(view->arena, double, (size_t)phases * 2 * (size_t)types);
    for (int phase = 0; tuned && phase < phases; phase++)
        for (int at = 0; at < 2 * types; at++) {
            int from = view->speed_agnostic ? true_profile->fastest_first[0] : at;
            if (true_profile->packed[at] > 0)
                tuned[phase * 2 * types + at] = true_profile->tuned[phase * 2 * types + from] /
                                                true_profile->packed[from] * profile->packed[at];
        }
    return (profile->tuned = tuned);
}

static bool copy_profile(const struct view *view, const struct job_profile *base,
                         const struct job_profile *true_profile, struct job_profile *profile)
{
    size_t types = (size_t)view->truth->cluster->type_count;
    double *packed = arena_array(view->arena, double, 2 * types + 1), *spread = packed + types;
    uint8_t *order = arena_array(view->arena, uint8_t, types + 1);
    if (view->arena->failed)
        return false;
    *profile = *true_profile;
    if (!view->speed_agnostic && profile->model != NO_NAME)
        profile->model =
            throughputs_model(view->copy->throughputs,
                              interned_text(&view->truth->throughputs->models, profile->model));
    int count = 0;
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1) {
        int type = lowest_bit(rest), at = count++;
        packed[type] = seen_speed(view, base, true_profile, profile, type, false);
        spread[type] = seen_speed(view, base, true_profile, profile, type, true);
        for (; at && type_goes_before(profile, packed, type, order[at - 1]); at--)
            order[at] = order[at - 1];
        order[at] = (uint8_t)type;
    }
    profile->packed = packed;
    profile->spread = spread;
    profile->fastest_first = order;
    return !profile->tuned || copy_tuned(view, profile, true_profile);
}

static bool copy_sizes(const struct view *view, const struct job_profile *base,
                       struct job_profile *profile)
{
    struct scaling *scaling = arena_array(view->arena, struct scaling, 1);
    struct job_profile *sizes =
        arena_array(view->arena, struct job_profile, (size_t)base->scaling->size_count);
    if (!scaling || !sizes)
        return false;
    *scaling = *base->scaling;
    scaling->sizes = sizes;
    profile->scaling = scaling;
    for (int i = 0; i < scaling->size_count; i++) {
        if (!copy_profile(view, base, &base->scaling->sizes[i], &sizes[i]))
            return false;
        sizes[i].scaling = scaling;
    }
    return true;
}

/* Brings the copy up to date with the jobs that have been added. */
static bool copy_profiles(const struct view *view)
{
    struct workload *copy = view->copy;
    const struct workload *truth = view->truth;
    if (view->speed_agnostic && copy->throughputs != truth->throughputs) {
        copy->throughputs = truth->throughputs;
        memcpy(copy->table_types, truth->table_types, sizeof copy->table_types);
    }
    copy->by_submit = truth->by_submit;
    copy->after_delay = truth->after_delay;
    copy->demand_count = truth->demand_count;
    if (!arena_reserve(view->arena, copy->profiles, copy->profile_capacity, truth->profile_count))
        return false;
    for (; copy->profile_count < truth->profile_count; copy->profile_count++) {
        const struct job_profile *base = &truth->profiles[copy->profile_count];
        struct job_profile *profile = &copy->profiles[copy->profile_count];
        if (!copy_profile(view, base, base, profile) ||
            (base->scaling && !copy_sizes(view, base, profile)))
            return false;
    }
    return true;
}

/* A copy that has no profiles yet and owns nothing. */
static struct workload empty_view(const struct workload *workload)
{
    struct workload view = *workload;
    view.profiles = NULL;
    view.profile_count = view.profile_capacity = 0;
    view.arena = (struct arena){0};
    return view;
}

bool workload_update_estimated(struct workload *estimated, const struct workload *truth,
                               struct arena *arena)
{
    return copy_profiles(&(struct view){estimated, truth, false, arena});
}

bool workload_speed_agnostic(struct workload *speed_agnostic, const struct workload *workload,
                             struct arena *arena)
{
    if (!speed_agnostic->jobs)
        *speed_agnostic = empty_view(workload);
    return copy_profiles(&(struct view){speed_agnostic, workload, true, arena});
}

bool workload_estimate(struct workload *workload, struct table_source source, struct diag *diag)
{
    struct workload *copy = arena_array(&workload->arena, struct workload, 1);
    if (!copy)
        return fail_memory(diag);
    if (!throughputs_read(&workload->estimated_table, source, diag))
        return false;
    *copy = empty_view(workload);
    copy->throughputs = &workload->estimated_table;
    for (int type = 0; type < workload->cluster->type_count; type++)
        copy->table_types[type] =
            throughputs_type(copy->throughputs, workload->cluster->types[type].name);
    workload->estimated = copy;
    if (!workload_update_estimated(copy, workload, &workload->arena))
        return fail_memory(diag);
    for (size_t id = 0; id < workload->profile_count; id++)
        if (workload->profiles[id].model != NO_NAME && copy->profiles[id].model == NO_NAME) {
            diag_warn(
                diag, "%s has no model \"%s\"; policies take such to run alike on all types",
                source.path,
                escaped(interned_text(&workload->throughputs->models, workload->profiles[id].model))
                    .text);
            break;
        }
    return true;
}
