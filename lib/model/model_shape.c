#include "model/model_shape.h"

#include "model/fields.h"

#include <math.h>

#define USUAL_SEQ_LEN 4096
#define USUAL_BATCH_TOKENS 4194304
#define USUAL_EXPERTS_PER_TOKEN 8

static bool read_count(struct table *table, const char *name, int32_t most, double *count)
{
    int32_t whole = 0;
    bool read = field_count(table, name, POSITIVE, most, &whole);
    *count = whole ? whole : *count;
    return read;
}

static bool read_billions(struct table *table, const char *name, double *params)
{
    int column = table_column(table, name);
    double billions = NAN;
    if (!table_number(table, column, POSITIVE, &billions))
        return false;
    if (billions < 1e-6 || billions > 1e5)
        return table_fail(table, column,
                          "expected billions of parameters, from 0.000001 to 100,000, got \"%s\"",
                          escaped(table_text(table, column)).text);
    *params = isnan(billions) ? *params : billions * 1e9;
    return true;
}

/* The share of active parameters in a shape that was made from a known one, or 0 if it must be
 * estimated. A mixture keeps the share of its parameters that lie outside the experts. */
static double inherited_active_share(const struct model_shape *known,
                                     const struct model_shape *shape)
{
    double share = known->params > 0 ? known->active_params / known->params : 0;
    if (shape->experts == known->experts && shape->experts_per_token == known->experts_per_token)
        return share;
    if (known->experts_per_token >= known->experts)
        return 0;
    double in_experts = fmin(1, (1 - share) / (1 - known->experts_per_token / known->experts));
    return 1 - in_experts * fmax(0, 1 - shape->experts_per_token / shape->experts);
}

bool shape_read(struct table *table, struct model_shape *shape)
{
    const struct model_shape known = *shape;
    if (!read_billions(table, "params_b", &shape->params) ||
        !read_count(table, "layers", 10000, &shape->layers) ||
        !read_count(table, "hidden", 1000000, &shape->hidden) ||
        !read_count(table, "seq_len", 100000000, &shape->seq_len) ||
        !read_count(table, "global_batch", INT32_MAX, &shape->global_batch) ||
        !read_count(table, "experts", 65535, &shape->experts) ||
        !read_count(table, "experts_per_token", 65535, &shape->experts_per_token))
        return false;
    shape->active_params = inherited_active_share(&known, shape) * shape->params;
    return read_billions(table, "active_params_b", &shape->active_params);
}

/* Attention is taken to hold a third of a dense model's parameters, and the experts the rest. */
static void complete_experts(struct model_shape *shape)
{
    double shared = fmin(shape_dense_params(shape) / 3, shape->params / 2);
    if (shape->active_params <= 0 && shape->experts > 0 && shape->experts_per_token > 0)
        shape->active_params =
            shared + (shape->params - shared) * shape->experts_per_token / shape->experts;
    if (shape->active_params <= 0)
        shape->active_params = shape->experts > 1 || shape->experts_per_token > 0
                                   ? fmin(shape_dense_params(shape), shape->params)
                                   : shape->params;
    if (shape->active_params >= shape->params) {
        shape->experts = shape->experts_per_token = 0;
        return;
    }
    shared = fmin(shared, shape->active_params / 2);
    double sparsity = (shape->params - shared) / (shape->active_params - shared);
    if (shape->experts_per_token <= 0)
        shape->experts_per_token =
            shape->experts > 0 ? fmax(1, rint(shape->experts / sparsity)) : USUAL_EXPERTS_PER_TOKEN;
    if (shape->experts <= 0)
        shape->experts = ceil(shape->experts_per_token * sparsity);
}

bool shape_complete(struct table *table, struct model_shape *shape)
{
    const char *missing = shape->params <= 0   ? "params_b"
                          : shape->layers <= 0 ? "layers"
                          : shape->hidden <= 0 ? "hidden"
                                               : NULL;
    if (missing)
        return table_fail(table, NO_COLUMN,
                          "%s is missing; a model's shape needs params_b, layers and hidden",
                          missing);
    if (shape->active_params > shape->params)
        return table_fail(table, table_column(table, "active_params_b"), "it is above params_b");
    if (shape->experts > 0 && shape->experts_per_token > shape->experts)
        return table_fail(table, table_column(table, "experts_per_token"), "it is above experts");
    bool lacks_one = (shape->experts > 1 && shape->experts_per_token <= 0) ||
                     (shape->experts <= 0 && shape->experts_per_token > 0);
    if (lacks_one && shape->active_params <= 0 && shape_dense_params(shape) >= shape->params)
        return table_fail(table, NO_COLUMN,
                          "the active parameters cannot be estimated; give active_params_b, or "
                          "both experts and experts_per_token");
    if (shape->seq_len <= 0)
        shape->seq_len = USUAL_SEQ_LEN;
    if (shape->global_batch <= 0)
        shape->global_batch = ceil(USUAL_BATCH_TOKENS / shape->seq_len);
    complete_experts(shape);
    return true;
}
