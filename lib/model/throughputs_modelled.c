#include "model/throughputs_modelled.h"

#include <math.h>
#include <string.h>

#define LARGEST_LISTED_GPUS 16384 /* for a model with a shape */

/* A shape takes the place of a small model, and the user's that of a built-in one, in any case of
 * its name. */
static bool add_model(struct throughputs *table, const char *name, const struct small_model *small)
{
    const struct model_shape *shape = model_catalog_shape(&table->modelled->catalog, name);
    uint32_t id = intern(&table->models, name, strlen(name));
    if (id != NO_NAME)
        table->modelled->models[id] = (struct modelled_model){shape, .small = shape ? NULL : small};
    return id != NO_NAME;
}

static bool add_shapes(struct throughputs *table, const struct models *models)
{
    for (uint32_t id = 0; id < models->names.count; id++)
        if (models->shapes[id].params > 0 &&
            !add_model(table, interned_text(&models->names, id), NULL))
            return false;
    return true;
}

static bool add_names(struct throughputs *table)
{
    struct modelled_rates *rates = table->modelled;
    const struct model_catalog *catalog = &rates->catalog;
    size_t most =
        catalog->small.names.count + catalog->built_in.names.count + catalog->own.names.count;
    bool ok = (rates->models = arena_array(&table->arena, struct modelled_model, most));
    for (uint32_t id = 0; ok && id < catalog->small.names.count; id++)
        ok = add_model(table, interned_text(&catalog->small.names, id), &catalog->small.items[id]);
    ok = ok && add_shapes(table, &catalog->built_in) && add_shapes(table, &catalog->own);
    rates->model_count = table->models.count;
    for (size_t type = 0; ok && type < catalog->gpus.count; type++) {
        const char *key = catalog->gpus.items[type].key.text;
        ok = intern(&table->types, key, strlen(key)) != NO_NAME;
    }
    return ok;
}

static bool model_one_gpu_steps(struct modelled_rates *rates, struct arena *arena)
{
    const struct gpu_specs *gpus = &rates->catalog.gpus;
    for (uint32_t id = 0; id < rates->model_count; id++) {
        struct modelled_model *model = &rates->models[id];
        if (model->small &&
            !(model->on_one_gpu = arena_array(arena, struct one_gpu_step, gpus->count)))
            return false;
        for (uint32_t type = 0; model->small && type < gpus->count; type++) {
            struct small_run run = {&gpus->items[type], 1, PRECISION_DEFAULT,
                                    &rates->catalog.constants};
            struct modelled_step step;
            modelled_step(rates, (struct rate_query){id, type, .gpus = 1}, (struct step_setup){0},
                          &step);
            model->on_one_gpu[type] =
                (struct one_gpu_step){step.packed, small_model_usage(model->small, run)};
        }
    }
    return true;
}

bool throughputs_built_in(struct throughputs *table, struct table_source gpu_specs,
                          struct table_source models, struct diag *diag)
{
    *table = (struct throughputs){.source = "the built-in table", .has_pairs = true};
    if (!(table->modelled = arena_array(&table->arena, struct modelled_rates, 1)))
        return fail_memory(diag);
    return model_catalog_load(&table->modelled->catalog, gpu_specs, models, diag) &&
           ((add_names(table) && model_one_gpu_steps(table->modelled, &table->arena)) ||
            fail_memory(diag)) &&
           throughputs_sort(table, diag);
}

/* A job's batch_size is the global batch. */
static bool plan_shape(const struct modelled_rates *rates, struct rate_query query,
                       const struct gpu_spec *gpu, struct parallel_layout layout,
                       struct modelled_step *step)
{
    struct training_run run = {*rates->models[query.model].shape, gpu, (int32_t)ceil(query.gpus),
                               layout, .suite = NO_NAME};
    struct layout_choice choice = {.memory_bytes = INFINITY};
    if (query.batch_size)
        run.shape.global_batch = query.batch_size;
    if (!*layout_check(layout, run.gpus, &run.shape).text)
        layout_search(&run, &rates->catalog.constants, &choice);
    step->plan = choice.plan;
    step->least_bytes = choice.memory_bytes;
    return choice.fits;
}

void modelled_step(const struct modelled_rates *rates, struct rate_query query,
                   struct step_setup setup, struct modelled_step *step)
{
    struct gpu_spec gpu = rates->catalog.gpus.items[query.type];
    if (setup.domain_gpus > 0)
        gpu.domain_gpus = (int32_t)setup.domain_gpus;
    if (setup.nic_bytes_per_sec > 0)
        gpu.nic_bytes_per_sec = setup.nic_bytes_per_sec;
    const struct small_model *small = rates->models[query.model].small;
    struct small_run run = {&gpu, (int32_t)ceil(query.gpus), setup.layout.precision,
                            &rates->catalog.constants};
    *step = (struct modelled_step){0};
    if (small ? !small_model_plan(small, run, &step->plan)
              : !plan_shape(rates, query, &gpu, setup.layout, step))
        return;
    double steps = small ? query.gpus : fmin(query.gpus, 1);
    step->packed = steps / step->plan.packed_sec;
    step->spread = steps / plan_spread_seconds(&step->plan);
}

bool modelled_is_extrapolated(const struct modelled_rates *rates, uint32_t model, double gpus)
{
    return gpus < 1 || gpus > (rates->models[model].small ? SMALL_MODEL_GPUS : CHECKED_GPUS);
}

enum rate_basis modelled_rate(const struct modelled_rates *rates, struct rate_query query,
                              double *steps_per_sec)
{
    *steps_per_sec = 0;
    if (query.type >= rates->catalog.gpus.count)
        return RATE_MISSING;
    const struct one_gpu_step *known = rates->models[query.model].on_one_gpu;
    if (known && query.gpus == 1 && !query.spread) {
        *steps_per_sec = known[query.type].steps_per_sec;
        return RATE_LISTED;
    }
    struct modelled_step step;
    modelled_step(rates, query, (struct step_setup){0}, &step);
    *steps_per_sec = query.spread ? step.spread : step.packed;
    return modelled_is_extrapolated(rates, query.model, query.gpus) ? RATE_EXTRAPOLATED
                                                                    : RATE_LISTED;
}

double modelled_beside(const struct modelled_rates *rates, struct rate_query query,
                       uint32_t partner)
{
    if (query.gpus != 1 || query.type >= rates->catalog.gpus.count || partner >= rates->model_count)
        return 0;
    const struct one_gpu_step *own = rates->models[query.model].on_one_gpu;
    const struct one_gpu_step *other = rates->models[partner].on_one_gpu;
    return own && other ? small_model_beside(&own[query.type].usage, &other[query.type].usage,
                                             &rates->catalog.gpus.items[query.type])
                        : 0;
}

bool modelled_rows(const struct modelled_rates *rates, uint32_t model, uint32_t type,
                   bool (*take)(void *context, struct throughput_row row), void *context)
{
    int32_t largest = rates->models[model].small ? SMALL_MODEL_GPUS : LARGEST_LISTED_GPUS;
    bool ok = true;
    for (int32_t gpus = 1; ok && gpus <= largest; gpus *= 2) {
        struct modelled_step step;
        modelled_step(rates, (struct rate_query){model, type, .gpus = gpus}, (struct step_setup){0},
                      &step);
        struct throughput_row row = {model, type, NO_NAME, .gpus = gpus,
                                     .steps_per_sec = step.packed};
        ok = take(context, row);
        row.spread = true;
        row.steps_per_sec = step.spread;
        ok = ok && (gpus == 1 || take(context, row));
    }
    for (uint32_t partner = 0; ok && partner < rates->model_count; partner++) {
        double rate = modelled_beside(rates, (struct rate_query){model, type, .gpus = 1}, partner);
        ok = rate <= 0 || take(context, (struct throughput_row){model, type, partner, .gpus = 1,
                                                                .steps_per_sec = rate});
    }
    return ok;
}
