#include "model/workload_parts.h"

#include "model/fields.h"

#include "base/suggest.h"
#include "model/job_clock.h"
#include "model/job_columns.h"
#include "model/site_rules.h"
#include "model/workload_topology.h"

#include <stdlib.h>
#include <string.h>

static type_set allowed_types(const struct binder *binder, const struct job_request *request)
{
    const struct cluster *cluster = binder->workload->cluster;
    if (request->gpu_types == NO_NAME || binder->options.ignore_gpu_types)
        return cluster->type_count ? UINT64_MAX >> (MAX_TYPES - cluster->type_count) : 0;
    type_set types = 0;
    for (const char *next = interned_text(&binder->workload->jobs->type_names, request->gpu_types);
         *next;) {
        char name[256] = "";
        next += strspn(next, " ");
        size_t length = strcspn(next, "|"), kept = length;
        while (kept && next[kept - 1] == ' ')
            kept--;
        memcpy(name, next, kept < sizeof name ? kept : sizeof name - 1);
        types |= cluster_types(cluster, name);
        next += length + (next[length] == '|');
    }
    return types;
}

static bool find_partition(struct binder *binder, const struct job_request *request,
                           uint32_t *partition)
{
    const struct intern_table *known = &binder->workload->cluster->partitions;
    if (request->partition == NO_NAME || binder->options.ignore_partitions)
        return true;
    if (!known->count) {
        if (!binder->warned_partitions)
            diag_warn(binder->diag, "the cluster has no partitions, so the jobs' are ignored");
        binder->warned_partitions = true;
        return true;
    }
    const char *name = interned_text(&binder->workload->jobs->partitions, request->partition);
    *partition = intern_find(known, name, strlen(name));
    /* A job in several partitions is bound to none of them, but for a policy that reads the list.
     */
    const char *item;
    for (size_t length; *partition == NO_NAME && next_item(&name, &item, &length);)
        if (intern_find(known, item, length) != NO_NAME)
            return true;
    return *partition != NO_NAME;
}

static void set_shape(struct binder *binder, const struct job_request *request,
                      struct demand *demand)
{
    int32_t nodes =
        request->gpus_per_node ? request->gpus / request->gpus_per_node : request->nodes;
    bool always_met = nodes == 1 && request->gpus <= 1;
    if (!nodes || always_met || binder->options.ignore_shapes)
        return;
    if (binder->workload->cluster->pooled) {
        if (nodes > 1 && !binder->warned_shapes)
            diag_warn(binder->diag, "the cluster has no nodes, as in 8x4, so the jobs' nodes and "
                                    "gpus_per_node are ignored");
        binder->warned_shapes |= nodes > 1;
        return;
    }
    demand->nodes = nodes;
    demand->gpus_per_node = (request->gpus + nodes - 1) / nodes;
}

static bool is_exclusive(const struct binder *binder, const struct job_request *request)
{
    const struct workload *workload = binder->workload;
    const char *partitions = workload->ignores_partitions
                                 ? ""
                                 : interned_text(&workload->jobs->partitions, request->partition);
    return !workload->cluster->pooled &&
           (request->exclusive ||
            (workload->site && site_gives_whole_nodes(workload->site, partitions)));
}

/* The arrays by type that a profile points to, while they are filled. */
struct profile_arrays {
    double *packed, *spread;
    int32_t *fewest_nodes;
    uint8_t *order;
    type_set *span_with; /* NULL unless the job may span types */
};

/* Keeps the types where the profile runs, fastest first, with speeds relative to the fastest. */
static enum reject_reason rank_types(struct job_profile *profile,
                                     const struct profile_speeds *speeds, double unit,
                                     struct profile_arrays arrays)
{
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1) {
        int type = lowest_bit(rest), at = profile->type_count;
        if (speeds->packed[type] <= 0) {
            profile->demand.types &= ~type_bit(type);
            continue;
        }
        for (; at && type_goes_before(profile, speeds->packed, type, arrays.order[at - 1]); at--)
            arrays.order[at] = arrays.order[at - 1];
        arrays.order[at] = (uint8_t)type;
        profile->type_count++;
    }
    if (!profile->type_count)
        return REJECT_NO_RATE;
    double best = profile->best_rate = unit > 0 ? unit : speeds->packed[arrays.order[0]];
    for (type_set rest = profile->demand.types | profile->demand.span_types; rest;
         rest &= rest - 1) {
        int type = lowest_bit(rest);
        arrays.packed[type] = speeds->packed[type] / best;
        arrays.spread[type] = speeds->spread[type] / best;
        if (arrays.spread[type] <= 0 && profile->demand.gpus > 1 && !profile->demand.nodes)
            profile->demand.packed_only |= type_bit(type);
    }
    if (profile->model != NO_NAME || profile->plans)
        profile->steps_per_sec = best;
    if (speeds->reference > 0 && profile->required_rate <= 0)
        profile->pace = best / speeds->reference;
    return REJECT_NONE;
}

/* fit_demand for a GPU job. Requests in a row often differ only in their models. */
static enum reject_reason fit_gpus(struct binder *binder, struct demand *demand,
                                   int32_t *fewest_nodes)
{
    struct last_fit *last = &binder->last_fit;
    size_t bytes = (size_t)binder->workload->cluster->type_count * sizeof *fewest_nodes;
    if (demand->types && !memcmp(demand, &last->asked, sizeof *demand)) {
        demand->types = last->types;
        memcpy(fewest_nodes, last->fewest_nodes, bytes);
        return REJECT_NONE;
    }
    struct demand asked = *demand;
    enum reject_reason reason = fit_demand(&binder->survey, demand, fewest_nodes);
    if (reason == REJECT_NONE) {
        last->asked = asked;
        last->types = demand->types;
        memcpy(last->fewest_nodes, fewest_nodes, bytes);
    }
    return reason;
}

/* Finds where the profile may run, and how fast. */
static enum reject_reason place_profile(struct binder *binder, const struct job_request *request,
                                        const char *model, struct job_profile *profile, double unit,
                                        struct profile_arrays arrays)
{
    struct demand *demand = &profile->demand;
    set_shape(binder, request, demand);
    demand->exclusive = is_exclusive(binder, request);
    if (!find_partition(binder, request, &demand->partition))
        return REJECT_PARTITION;
    if (!request->gpus)
        return request->has_steps && !request->has_duration
                   ? REJECT_NO_RATE
                   : fit_demand(&binder->survey, demand, arrays.fewest_nodes);
    demand->types = allowed_types(binder, request);
    if (!demand->types && request->gpu_types != NO_NAME)
        return REJECT_TYPE;
    bool spans = arrays.span_with && demand->types & (demand->types - 1);
    enum reject_reason reason = spans ? REJECT_NONE : fit_gpus(binder, demand, arrays.fewest_nodes);
    if (reason != REJECT_NONE)
        return reason;
    struct profile_speeds speeds = {0};
    profile_rates(&binder->rules, request, model, profile, &speeds);
    if (spans)
        reason = fit_across_types(binder, profile, &speeds, arrays.fewest_nodes, arrays.span_with);
    return reason == REJECT_NONE ? rank_types(profile, &speeds, unit, arrays) : reason;
}

static const char *model_of(const struct binder *binder, const struct job_request *request)
{
    const char *model = interned_text(&binder->workload->jobs->models, request->model);
    return !*model && binder->options.assume_model ? binder->options.assume_model : model;
}

static bool bind_as_given(struct binder *binder, uint32_t id, const struct job_request *request,
                          struct job_profile *profile, double unit)
{
    struct workload *workload = binder->workload;
    size_t types = (size_t)workload->cluster->type_count;
    double *packed = arena_array(&workload->arena, double, 2 * types + 1);
    int32_t *fewest_nodes = arena_array(&workload->arena, int32_t, types + 1);
    uint8_t *order = arena_array(&workload->arena, uint8_t, types + 1);
    bool may_span = request->gpus > 1 && (request->spans_types || binder->options.span_types);
    type_set *span_with = may_span ? arena_array(&workload->arena, type_set, types) : NULL;
    if (workload->arena.failed)
        return false;
    const char *model = model_of(binder, request);
    const struct model_catalog *catalog = &binder->built_in->modelled->catalog;
    *profile = (struct job_profile){
        .id = id,
        .demand = {.cpu_milli = binder->survey.limits_cpus ? request->cpu_milli : 0,
                   .memory_mb = binder->survey.limits_memory ? request->memory_mb : 0,
                   .gpus = request->gpus,
                   .share = request->share,
                   .partition = NO_NAME},
        .gpus = request_gpus(request),
        .packed = packed,
        .spread = packed + types,
        .fastest_first = order,
        .fewest_nodes = fewest_nodes,
        .facts = models_find(&catalog->own, &catalog->built_in, model),
        .model = NO_NAME,
        .steps_per_sec = NAN,
        .required_rate = request->required_rate,
        .pace = 1,
        .steps_per_work = 1,
        .size = OWN_SIZE,
    };
    profile->reject_reason = place_profile(
        binder, request, model, profile, unit,
        (struct profile_arrays){packed, packed + types, fewest_nodes, order, span_with});
    if (profile->reject_reason != REJECT_NONE)
        profile->demand.types = 0;
    profile->demand.id = intern(&binder->demands, &profile->demand, sizeof profile->demand);
    return profile->demand.id != NO_NAME && !binder->steps.arena.failed;
}

bool bind_request(struct binder *binder, uint32_t id, const struct job_request *request,
                  struct job_profile *profile, double unit)
{
    if (!bind_as_given(binder, id, request, profile, unit))
        return false;
    if (!binder->options.run_unrated || profile->reject_reason != REJECT_NO_RATE ||
        !request->has_steps)
        return true;
    struct job_request without_steps = *request;
    without_steps.has_steps = false;
    return bind_as_given(binder, id, &without_steps, profile, unit);
}

static bool bind_profile(struct binder *binder, uint32_t id)
{
    const struct job_request *request = &binder->workload->jobs->requests[id];
    struct job_profile *profile = &binder->workload->profiles[id];
    if (!bind_request(binder, id, request, profile, 0))
        return false;
    if (profile->reject_reason != REJECT_NONE)
        return true;
    const struct gains *gains =
        profile->model == NO_NAME ? NULL
                                  : efficiency_find(&binder->efficiency, model_of(binder, request));
    if (gains)
        profile_apply_gains(profile, request, gains);
    if (!request->min_gpus && !request->max_gpus)
        return true;
    /* Sizes that no job asked for are no reason to warn. */
    struct speed_rules loud = binder->rules;
    struct diag quiet = {0};
    binder->rules.diag = &quiet;
    bool bound = bind_sizes(binder, profile, gains);
    binder->rules = loud;
    return bound;
}

/* With a model for each job, the search for it in the throughput table would wait for memory. */
static void prefetch_model(const struct binder *binder, size_t id)
{
    const struct workload *workload = binder->workload;
    if (id < workload->jobs->request_count) {
        const char *model = model_of(binder, &workload->jobs->requests[id]);
        intern_prefetch(&workload->throughputs->models, model, strlen(model));
    }
}

bool bind_new_requests(struct binder *binder)
{
    struct workload *workload = binder->workload;
    size_t count = workload->jobs->request_count;
    if (!arena_reserve(&workload->arena, workload->profiles, workload->profile_capacity, count))
        return false;
    for (; workload->profile_count < count; workload->profile_count++) {
        prefetch_model(binder, workload->profile_count + 1);
        if (!bind_profile(binder, (uint32_t)workload->profile_count))
            return false;
    }
    workload->demand_count = binder->demands.count;
    return true;
}

struct arrival {
    usec time;
    uint32_t job;
};

static int by_time_then_job(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->job < b->job ? -1 : 1;
}

bool sort_by_submit(const struct jobs *jobs, size_t first, uint32_t *order)
{
    size_t count = jobs->count - first;
    const struct job_spec *specs = jobs->specs + first;
    bool sorted = true;
    for (size_t j = 0; j < count; j++) {
        order[j] = specs[j].index;
        sorted &= !j || specs[j - 1].submit_time <= specs[j].submit_time;
    }
    if (sorted)
        return true;
    struct arrival *arrivals = mem_calloc(count, sizeof *arrivals);
    if (!arrivals)
        return false;
    for (size_t j = 0; j < count; j++)
        arrivals[j] = (struct arrival){specs[j].submit_time, specs[j].index};
    qsort(arrivals, count, sizeof *arrivals, by_time_then_job);
    for (size_t j = 0; j < count; j++)
        order[j] = arrivals[j].job;
    mem_free(arrivals);
    return true;
}

size_t submit_position(const struct workload *workload, size_t count, const struct job_spec *spec)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        const struct job_spec *other = &workload->jobs->specs[workload->by_submit[middle]];
        if (other->submit_time != spec->submit_time ? other->submit_time < spec->submit_time
                                                    : other->index < spec->index)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

uint32_t workload_submit_order(const struct workload *workload, const struct job_spec *spec)
{
    return (uint32_t)submit_position(workload, workload->jobs->count, spec);
}

static bool check_assumed_model(const struct binder *binder, struct diag *diag)
{
    const struct throughputs *table = binder->workload->throughputs;
    const char *model = binder->options.assume_model;
    if (!model || throughputs_model(table, model) != NO_NAME ||
        models_shape(&binder->built_in->modelled->catalog.own, model))
        return true;
    struct suggestion suggestion = {.typed = model};
    for (uint32_t id = 0; id < table->models.count; id++)
        suggestion_offer(&suggestion, interned_text(&table->models, id));
    return fail_usage(diag, "--assume-model: %s has no model \"%s\"; did you mean \"%s\"?",
                      table->source, escaped(model).text,
                      escaped(suggestion.nearest ? suggestion.nearest : "").text);
}

bool check_run_times(const struct workload *workload, struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    for (const struct job_spec *spec = jobs->specs; spec < jobs->specs + jobs->count; spec++) {
        const struct job_profile *profile = workload_profile(workload, spec);
        if (profile->reject_reason == REJECT_NONE &&
            (profile->by_steps || spec->duration != TIME_NONE) &&
            !(workload_work(workload, spec) <= (double)MAX_SPAN))
            return fail(diag, "%s:%u: %s: the job would run for longer than the limit of 100 years",
                        jobs->source, spec->line, profile->by_steps ? "steps" : "duration");
    }
    return true;
}

static bool read_side_tables(struct binder *binder)
{
    struct workload *workload = binder->workload;
    const struct workload_options *given = &binder->options;
    struct diag *diag = binder->diag;
    return (!given->efficiency.path ||
            efficiency_read(&binder->efficiency, given->efficiency, &workload->arena, diag)) &&
           (!given->outages.path ||
            outages_read(&workload->outages, given->outages, workload->cluster, diag)) &&
           (!given->entities.path || entities_read(&workload->entities, given->entities, diag)) &&
           (!given->reservations.path ||
            (reservations_read(&workload->reservations, given->reservations, workload->cluster,
                               &workload->entities, diag) &&
             reservations_check_jobs(&workload->reservations, workload->jobs, diag))) &&
           (!given->limits.path ||
            limits_read(&workload->limits, given->limits, workload->cluster, diag));
}

static void warn_of_other_clocks(const struct binder *binder)
{
    const struct workload *workload = binder->workload;
    const struct outages *outages = &workload->outages;
    const struct reservations *reserved = &workload->reservations;
    if (outages->count)
        jobs_warn_of_other_clock(workload->jobs, binder->options.outages.path,
                                 outages->edges[0].time, outages->edges[outages->count - 1].time,
                                 binder->diag);
    if (reserved->count)
        jobs_warn_of_other_clock(workload->jobs, binder->options.reservations.path,
                                 reserved->edges[0], reserved->edges[2 * reserved->count - 1],
                                 binder->diag);
}

/* The built-in table gives way to the binder's own, if the user has added GPU types or shapes. */
static bool choose_table(struct binder *binder)
{
    struct workload *workload = binder->workload;
    const struct workload_options *given = &binder->options;
    bool is_built_in = workload->throughputs->modelled && !workload->throughputs->row_count;
    binder->built_in = workload->throughputs;
    if (!is_built_in || given->gpu_specs.path || given->models.path) {
        binder->built_in = &binder->own_built_in;
        if (!throughputs_built_in(&binder->own_built_in, given->gpu_specs, given->models,
                                  binder->diag))
            return false;
    }
    if (is_built_in)
        workload->throughputs = binder->built_in;
    for (int type = 0; type < workload->cluster->type_count; type++)
        workload->table_types[type] =
            throughputs_type(workload->throughputs, workload->cluster->types[type].name);
    return true;
}

static bool bind_all(struct binder *binder)
{
    struct workload *workload = binder->workload;
    const struct workload_options *options = &binder->options;
    struct diag *diag = binder->diag;
    if (!choose_table(binder) || !check_assumed_model(binder, diag) || !speed_rules_make(binder))
        return false;
    if (!read_side_tables(binder) ||
        (options->power_cap > 0 &&
         !power_set_cap(&workload->power, workload->cluster, options->power_cap, diag)))
        return false;
    size_t delay_capacity = 0;
    workload->by_submit = arena_array(&workload->arena, uint32_t, workload->jobs->count);
    if (workload->arena.failed || !sort_by_submit(workload->jobs, 0, workload->by_submit) ||
        !jobs_after_delays(workload->jobs, 0, &workload->arena, &workload->after_delay,
                           &delay_capacity) ||
        !fit_survey_make(&binder->survey, workload, NULL, &workload->arena) ||
        !bind_new_requests(binder))
        return fail_memory(diag);
    warn_of_other_clocks(binder);
    warn_if_speeds_unused(&binder->rules);
    return check_layouts(binder, diag) && check_run_times(workload, diag) &&
           bind_topology(binder) &&
           (!options->estimated.path || workload_estimate(workload, options->estimated, diag));
}

bool workload_bind(struct workload *workload, const struct jobs *jobs,
                   const struct cluster *cluster, const struct throughputs *throughputs,
                   const struct workload_options *options, struct diag *diag)
{
    *workload = (struct workload){.jobs = jobs,
                                  .cluster = cluster,
                                  .throughputs = throughputs,
                                  .site = options->site,
                                  .ignores_partitions = options->ignore_partitions};
    struct binder *binder = workload->binder = arena_array(&workload->arena, struct binder, 1);
    if (!binder)
        return fail_memory(diag);
    *binder = (struct binder){workload, *options, .diag = diag};
    const char *model = options->assume_model;
    if (model &&
        !(binder->options.assume_model = arena_text(&workload->arena, model, strlen(model))))
        return fail_memory(diag);
    return bind_all(binder);
}

void workload_free(struct workload *workload)
{
    struct binder *binder = workload->binder;
    if (binder) {
        throughputs_free(&binder->own_built_in);
        step_cache_free(&binder->steps);
        intern_table_free(&binder->efficiency.models);
        intern_table_free(&binder->demands);
    }
    entities_free(&workload->entities);
    limits_free(&workload->limits);
    outages_free(&workload->outages);
    reservations_free(&workload->reservations);
    throughputs_free(&workload->estimated_table);
    arena_free(&workload->arena);
    workload->binder = NULL;
}

double workload_work(const struct workload *workload, const struct job_spec *spec)
{
    const struct job_profile *profile = workload_profile(workload, spec);
    if (profile->by_steps && profile->reject_reason == REJECT_NONE)
        return spec->steps * profile->steps_per_work / profile->steps_per_sec * 1e6;
    return spec->duration == TIME_NONE ? INFINITY : (double)spec->duration / profile->pace;
}

double workload_stated_work(const struct workload *workload, const struct job_spec *spec)
{
    if (spec->estimate == TIME_NONE)
        return workload_work(workload, spec);
    if (spec->duration <= 0)
        return (double)spec->estimate;
    return workload_work(workload, spec) / (double)spec->duration * (double)spec->estimate;
}

double workload_stated_work_left(const struct workload *workload, const struct job_spec *spec,
                                 double work_left)
{
    double work = workload_work(workload, spec), done = work_left < work ? work - work_left : 0;
    return fmax(workload_stated_work(workload, spec) - done, 0);
}

usec workload_stated_time(const struct workload *workload, const struct job_spec *spec,
                          const struct job_profile *profile, int type, double work_left)
{
    double left = workload_stated_work_left(workload, spec, work_left);
    usec time = usec_round(left / profile_worst_speed(workload->cluster, profile, type));
    return usec_min(usec_max(time, 1), MAX_SPAN);
}
