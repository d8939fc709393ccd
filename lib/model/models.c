#include "model/models.h"

#include "model/model_shape.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct model_facts unknown = {NAN, NAN, NAN, TIME_NONE, NAN, false, {NAN, NAN, NAN}};

struct columns {
    int model, size, tensor, checkpoint;
};

static bool read_curves(struct table *table, struct model_facts *facts)
{
    static const char *const pressures[] = {"cpu_pressure", "pcie_pressure", "network_pressure"};
    for (size_t i = 0; i < COUNT_OF(pressures); i++)
        if (!table_number(table, table_column(table, pressures[i]), NON_NEGATIVE,
                          &facts->intensity[i]))
            return false;
    int column = table_column(table, "loss_curve");
    const char *curve = table_text(table, column);
    facts->geometric = !strcasecmp(curve, "geometric");
    if (*curve && !facts->geometric && strcasecmp(curve, "sublinear") != 0)
        return table_fail(table, column, "expected sublinear or geometric, got \"%s\"",
                          escaped(curve).text);
    return table_number(table, table_column(table, "loss_rate"), POSITIVE, &facts->loss_rate);
}

/* params_b alone is no shape: a table may have it only as a remark. */
static bool read_shape(struct table *table, const struct model_shape *known,
                       struct model_shape *shape)
{
    bool given =
        !table_is_missing(table, table_column(table, "params_b")) &&
        (table_column(table, "layers") != NO_COLUMN || table_column(table, "hidden") != NO_COLUMN);
    *shape = known ? *known : (struct model_shape){0};
    return (!known && !given) || (shape_read(table, shape) && shape_complete(table, shape));
}

static bool read_row(struct models *models, struct table *table, struct columns at,
                     const struct models *built_in, struct diag *diag)
{
    struct model_facts facts = unknown;
    struct model_shape shape;
    const char *name = table_text(table, at.model);
    if (!read_shape(table, built_in ? models_shape(built_in, name) : NULL, &shape) ||
        !table_number(table, at.size, POSITIVE, &facts.size_mb) ||
        !table_number(table, at.tensor, POSITIVE, &facts.largest_tensor_mb) ||
        !table_duration(table, at.checkpoint, NON_NEGATIVE, &facts.checkpoint) ||
        !read_curves(table, &facts))
        return false;
    if (facts.largest_tensor_mb > facts.size_mb)
        return table_fail(table, at.tensor, "is larger than size_mb");
    if (!*name)
        return table_fail(table, at.model, "expected a name, got an empty cell");
    size_t known = models->names.count;
    uint32_t id = intern(&models->names, name, strlen(name));
    if (id == NO_NAME || !array_reserve(models->facts, models->capacity, known + 1) ||
        !array_reserve(models->shapes, models->shape_capacity, known + 1))
        return fail_memory(diag);
    if (id < known)
        return table_fail(table, at.model, "\"%s\" has a row already", escaped(name).text);
    if (shape.params > 0)
        facts.checkpoint_gb = shape.params * CHECKPOINT_BYTES / 1e9;
    models->facts[id] = facts;
    models->shapes[id] = shape;
    return true;
}

bool models_read(struct models *models, struct table_source source, const struct models *built_in,
                 struct diag *diag)
{
    static const char *const required[] = {"model", NULL};
    static const char *const optional[] = {"params_b",
                                           "layers",
                                           "hidden",
                                           "seq_len",
                                           "global_batch",
                                           "active_params_b",
                                           "experts",
                                           "experts_per_token",
                                           "size_mb",
                                           "largest_tensor_mb",
                                           "checkpoint_seconds",
                                           "loss_curve",
                                           "loss_rate",
                                           "cpu_pressure",
                                           "pcie_pressure",
                                           "network_pressure",
                                           NULL};
    static const struct table_schema schema = {"models", required, .max_rows = 1000000,
                                               .optional = optional};
    *models = (struct models){0};
    struct table *table = table_open(source, &schema, diag);
    if (!table)
        return false;
    struct columns at = {table_column(table, "model"), table_column(table, "size_mb"),
                         table_column(table, "largest_tensor_mb"),
                         table_column(table, "checkpoint_seconds")};
    bool ok = true;
    while (ok && table_next(table))
        ok = read_row(models, table, at, built_in, diag);
    ok = ok && !table_failed(table);
    table_close(table);
    return ok;
}

void models_free(struct models *models)
{
    intern_table_free(&models->names);
    mem_free(models->facts);
    mem_free(models->shapes);
    *models = (struct models){0};
}

static const unsigned char built_in_text[] = {
#include "builtin_models.inc"
};

bool models_built_in(struct models *models, struct diag *diag)
{
    struct table_source source = {"the built-in models", (const char *)built_in_text,
                                  sizeof built_in_text};
    return models_read(models, source, NULL, diag);
}

/* The exact name goes before one in another case. NO_NAME if the table has neither. */
static uint32_t id_of(const struct models *models, const char *name)
{
    uint32_t id = intern_find(&models->names, name, strlen(name));
    for (uint32_t other = 0; id == NO_NAME && other < models->names.count; other++)
        if (!strcasecmp(interned_text(&models->names, other), name))
            id = other;
    return id;
}

static const struct model_facts *facts_of(const struct models *models, const char *name,
                                          const struct model_facts *otherwise)
{
    uint32_t id = id_of(models, name);
    return id == NO_NAME ? otherwise : &models->facts[id];
}

struct model_facts models_find(const struct models *models, const struct models *built_in,
                               const char *name)
{
    struct model_facts facts = *facts_of(models, name, &unknown);
    const struct model_facts *usual =
        facts_of(built_in, name, facts_of(built_in, "resnet50", &unknown));
    if (isnan(facts.checkpoint_gb))
        facts.checkpoint_gb = usual->checkpoint_gb;
    if (isnan(facts.loss_rate))
        facts.loss_rate = usual->loss_rate;
    for (size_t i = 0; i < COUNT_OF(facts.intensity); i++)
        if (isnan(facts.intensity[i]))
            facts.intensity[i] = usual->intensity[i];
    return facts;
}

const struct model_shape *models_shape(const struct models *models, const char *name)
{
    uint32_t id = id_of(models, name);
    return id != NO_NAME && models->shapes[id].params > 0 ? &models->shapes[id] : NULL;
}
