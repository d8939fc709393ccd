#include "model/small_models.h"

#include "model/fields.h"

#include <math.h>
#include <string.h>

/* These are assumed. docs/throughput-model.md gives the formulas. */
#define BANDWIDTH_SHARE 0.75     /* of the memory's peak, as small kernels reach it */
#define ACTIVATION_PASSES 20     /* reads and writes of each activation in a step */
#define ACTIVATIONS_KEPT 3       /* copies of each in memory */
#define LAYER_SECONDS 50e-6      /* the GPU waits for the host to launch a layer */
#define IMAGE_SECONDS 100e-6     /* and to deliver an image */
#define SWITCHING_COST 1.05      /* on the GPU's time, when two jobs take turns */
#define BLOCK_LAYERS 4           /* layers with weights in a transformer block */
#define EXPOSED_SHARE 0.5        /* of the exchange of gradients, which nothing hides */
#define BACKWARD_SHARE (2.0 / 3) /* of a step, beside which gradients travel */

static bool read_row(struct small_models *models, struct table *table)
{
    static const char *const names[] = {"parameters_m",  "trained_m", "gmacs",
                                        "activations_m", "layers",    "batch"};
    enum { PARAMS, TRAINED, MACS, ACTIVATIONS, LAYERS, BATCH };
    double cell[COUNT_OF(names)] = {0};
    uint32_t id;
    bool sharded;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!table_number(table, table_column(table, names[i]), POSITIVE | REQUIRED, &cell[i]))
            return false;
    if (!field_name(table, table_column(table, "model"), &models->names, &id) ||
        !field_flag(table, table_column(table, "sharded"), &sharded))
        return false;
    if (!array_reserve(models->items, models->capacity, models->names.count))
        return table_fail(table, NO_COLUMN, "out of memory");
    bool images = !strcmp(table_text(table, table_column(table, "input")), "image");
    models->items[id] = (struct small_model){.params = cell[PARAMS] * 1e6,
                                             .trained = cell[TRAINED] * 1e6,
                                             .macs = cell[MACS] * 1e9 * cell[BATCH],
                                             .activations = cell[ACTIVATIONS] * 1e6 * cell[BATCH],
                                             .layers = cell[LAYERS],
                                             .images = images ? cell[BATCH] : 0,
                                             .sharded = sharded};
    return true;
}

static const unsigned char built_in[] = {
#include "builtin_small_models.inc"
};

bool small_models_built_in(struct small_models *models, struct diag *diag)
{
    static const char *const required[] = {"model", NULL};
    static const struct table_schema schema = {"models", .required = required};
    struct table_source source = {"the built-in models", (const char *)built_in, sizeof built_in};
    *models = (struct small_models){0};
    struct table *table = table_open(source, &schema, diag);
    bool ok = table;
    while (ok && table_next(table))
        ok = read_row(models, table);
    ok = ok && !table_failed(table);
    table_close(table);
    return ok;
}

void small_models_free(struct small_models *models)
{
    intern_table_free(&models->names);
    mem_free(models->items);
    *models = (struct small_models){0};
}

static double number_bytes(struct small_run run)
{
    return gpu_precision(run.gpu, run.precision) == PRECISION_FP32 ? 4 : 2;
}

static double memory_bytes(const struct small_model *model, struct small_run run)
{
    double numbers = model->params - model->trained + ACTIVATIONS_KEPT * model->activations;
    return STATE_BYTES * model->trained / (model->sharded ? run.gpus : 1) +
           numbers * number_bytes(run) + BYTES_PER_GB;
}

/* A frozen weight needs no gradient, which saves one of three passes. */
static double busy_seconds(const struct small_model *model, struct small_run run)
{
    double operations = 2 * model->macs * (2 + model->trained / model->params);
    double bytes = ACTIVATION_PASSES * model->activations * number_bytes(run) +
                   2 * STATE_BYTES * model->trained / (model->sharded ? run.gpus : 1);
    return operations *
               operation_seconds(run.gpu, gpu_precision(run.gpu, run.precision), run.constants) +
           bytes / (run.gpu->memory_bytes_per_sec * BANDWIDTH_SHARE);
}

static double idle_seconds(const struct small_model *model)
{
    return model->layers * LAYER_SECONDS + model->images * IMAGE_SECONDS;
}

bool small_model_plan(const struct small_model *model, struct small_run run, struct step_plan *plan)
{
    if (memory_bytes(model, run) > run.gpu->memory_bytes)
        return false;
    double busy = busy_seconds(model, run), rings = model->sharded ? 3 : 2;
    double gradients = model->trained * number_bytes(run);
    /* Sharded weights are gathered block by block. The buckets of an all-reduce travel together. */
    double in_turn = model->sharded ? model->layers / BLOCK_LAYERS : 1;
    *plan = plan_begin(run.gpu, run.constants);
    plan->layout.precision = (uint8_t)run.precision;
    plan->compute_sec = (busy + idle_seconds(model)) * slowest_of(run.gpus, run.constants);
    plan->groups[GROUP_DATA] =
        (struct collective){.size = run.gpus,
                            .stride = 1,
                            .bytes = rings * gradients * (run.gpus - 1) / run.gpus,
                            .messages = rings * in_turn * ring_exchanges(run.gpus),
                            .exposed = EXPOSED_SHARE,
                            .overlap_sec = model->sharded ? busy : BACKWARD_SHARE * busy,
                            .bubble_scale = 1};
    plan_finish(plan, 1);
    return true;
}

struct small_usage small_model_usage(const struct small_model *model, struct small_run run)
{
    return (struct small_usage){memory_bytes(model, run), busy_seconds(model, run),
                                idle_seconds(model)};
}

/* The GPU serves one job at a time, so work stretches by the share of time the partner wants it. */
double small_model_beside(const struct small_usage *model, const struct small_usage *partner,
                          const struct gpu_spec *gpu)
{
    if (model->memory_bytes + partner->memory_bytes > gpu->memory_bytes)
        return 0;
    double wanted = partner->busy_sec / (partner->busy_sec + partner->idle_sec);
    return 1 / (model->busy_sec * (1 + wanted) * SWITCHING_COST + model->idle_sec);
}
