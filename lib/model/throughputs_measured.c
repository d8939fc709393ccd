/* A throughput table corrected by what running jobs report. */
#include "model/throughput_row.h"

#include "model/throughputs_modelled.h"

#include <stdlib.h>
#include <string.h>

struct corrector {
    struct throughputs *table;
    const struct throughputs *given;
    const struct cluster *cluster;
    size_t capacity;
};

static struct rate_query query_of(const struct throughputs *table, const struct measured_rate *rate,
                                  const char *type)
{
    return (struct rate_query){throughputs_model(table, rate->model), throughputs_type(table, type),
                               rate->gpus, rate->batch_size, rate->spread};
}

/* The geometric mean of the model's measured rates over its listed ones. */
static double model_scale(const struct throughputs *given, uint32_t model,
                          const struct measured_rate *rates, size_t count)
{
    double sum = 0, compared = 0, listed;
    for (const struct measured_rate *rate = rates; rate < rates + count; rate++) {
        struct rate_query query = query_of(given, rate, rate->type);
        if (query.model == model && throughputs_rate(given, query, &listed) && listed > 0) {
            sum += log(rate->steps_per_sec / listed);
            compared++;
        }
    }
    return compared > 0 ? exp(sum / compared) : 1;
}

static bool add_row(void *context, struct throughput_row row)
{
    struct corrector *corrector = context;
    struct throughputs *table = corrector->table;
    if (!array_reserve(table->rows, corrector->capacity, table->row_count + 1))
        return false;
    table->rows[table->row_count++] = row;
    return true;
}

/* A modelled model gets rows first, among which the measured ones can take their places. */
static bool scale_model(struct corrector *corrector, uint32_t model, double scale)
{
    const struct throughputs *given = corrector->given;
    struct throughputs *table = corrector->table;
    const struct cluster *cluster = corrector->cluster;
    for (uint32_t type = 0; throughputs_is_modelled(given, model) && type < given->types.count;
         type++) {
        bool here = false;
        for (int own = 0; own < cluster->type_count; own++)
            here |= throughputs_type(given, cluster->types[own].name) == type;
        if (here && !modelled_rows(given->modelled, model, type, add_row, corrector))
            return false;
    }
    for (size_t i = 0; i < table->row_count; i++)
        if (table->rows[i].model == model)
            table->rows[i].steps_per_sec *= scale;
    return true;
}

static bool is_first_of_model(const struct throughputs *given, const struct measured_rate *rates,
                              size_t index)
{
    uint32_t model = throughputs_model(given, rates[index].model);
    for (size_t i = 0; i < index; i++)
        if (throughputs_model(given, rates[i].model) == model)
            return false;
    return model != NO_NAME;
}

static bool set_row(struct corrector *corrector, const struct measured_rate *rate, const char *type,
                    double steps_per_sec)
{
    struct throughputs *table = corrector->table;
    struct type_key key = gpu_type_key(type);
    struct rate_query query = query_of(corrector->given, rate, type);
    if (query.model == NO_NAME)
        query.model = intern(&table->models, rate->model, strlen(rate->model));
    if (query.type == NO_NAME)
        query.type = intern(&table->types, key.text, strlen(key.text));
    if (query.model == NO_NAME || query.type == NO_NAME ||
        !array_reserve(table->rows, corrector->capacity, table->row_count + 1))
        return false;
    struct throughput_row row = {query.model,           query.type, NO_NAME,
                                 rate->batch_size,      rate->gpus, steps_per_sec,
                                 .spread = rate->spread};
    struct throughput_row *old = table->rows, *end = old + table->row_count;
    while (old < end && (compare_series(old, &row) || old->gpus != row.gpus ||
                         old->spread != row.spread || old->batch_size != row.batch_size))
        old++;
    *old = row;
    table->row_count += old == end;
    return true;
}

static bool is_listed_here(const struct corrector *corrector, const struct measured_rate *rate)
{
    const struct cluster *cluster = corrector->cluster;
    double listed;
    for (int type = 0; type < cluster->type_count; type++) {
        struct rate_query query = query_of(corrector->given, rate, cluster->types[type].name);
        if (throughputs_rate(corrector->given, query, &listed) != RATE_MISSING)
            return true;
    }
    return false;
}

/* Without a row, a type would be closed to the model, and so never be measured. */
static bool guess_other_types(struct corrector *corrector, const struct measured_rate *rate)
{
    const struct cluster *cluster = corrector->cluster;
    int own = cluster_type(cluster, rate->type);
    if (own == NO_TYPE || is_listed_here(corrector, rate))
        return true;
    for (int type = 0; type < cluster->type_count; type++) {
        double ratio = cluster->types[type].speed / cluster->types[own].speed;
        if (!set_row(corrector, rate, cluster->types[type].name, rate->steps_per_sec * ratio))
            return false;
    }
    return true;
}

bool throughputs_corrected(struct throughputs *table, const struct throughputs *given,
                           const struct measured_rate *rates, size_t count,
                           const struct cluster *cluster, struct diag *diag)
{
    *table = (struct throughputs){
        .source = given->source, .has_pairs = given->has_pairs, .row_count = given->row_count};
    struct corrector corrector = {table, given, cluster, 0};
    if (!intern_table_copy(&table->models, &given->models) ||
        !intern_table_copy(&table->types, &given->types) ||
        !array_reserve(table->rows, corrector.capacity, given->row_count + 1))
        return fail_memory(diag);
    if (given->modelled) {
        if (!(table->modelled = arena_array(&table->arena, struct modelled_rates, 1)))
            return fail_memory(diag);
        *table->modelled = *given->modelled;
        table->modelled->borrowed = true;
    }
    for (size_t i = 0; i < given->row_count; i++)
        table->rows[i] = given->rows[i];
    for (size_t i = 0; i < count; i++) {
        uint32_t model = throughputs_model(given, rates[i].model);
        if (is_first_of_model(given, rates, i) &&
            !scale_model(&corrector, model, model_scale(given, model, rates, count)))
            return fail_memory(diag);
    }
    for (size_t i = 0; i < count; i++)
        if (!guess_other_types(&corrector, &rates[i]))
            return fail_memory(diag);
    for (size_t i = 0; i < count; i++)
        if (!set_row(&corrector, &rates[i], rates[i].type, rates[i].steps_per_sec))
            return fail_memory(diag);
    return throughputs_sort(table, diag);
}
