/* Throughputs from their table. */
#include "model/throughput_row.h"

#include "model/fields.h"
#include "model/throughputs_modelled.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_ROWS 10000000

enum { MODEL, TYPE, RATE, GPUS, PLACEMENT, PARTNER, BATCH_SIZE, SOURCE, COLUMNS };

static const char *const column_names[] = {"model",      "gpu_type",  "steps_per_sec",
                                           "num_gpus",   "placement", "partner",
                                           "batch_size", "source",    NULL};

struct spelling {
    uint32_t type;
    uint32_t next; /* the spelling that last followed it, or NO_NAME */
};

struct loader {
    struct throughputs *result;
    struct table *table;
    int at[COLUMNS];
    bool allows_empty_rates;
    size_t row_capacity;
    /* The model of the rows from `first_of_model` on. It is numbered only after the last of them,
     * by when its place in the table of models has been fetched. */
    char *model;
    size_t model_length, model_capacity, first_of_model;
    struct intern_table spellings; /* of types */
    struct spelling *by_spelling;
    size_t spelling_capacity;
    uint32_t last_spelling;       /* that of the row before, or NO_NAME */
    struct intern_table partners; /* kept apart until all models are known */
};

/* Whether the cell holds that name, which may be NO_NAME. */
static inline bool cell_is(const struct table *table, int column, const struct intern_table *names,
                           uint32_t id)
{
    return id != NO_NAME && names->items[id].length == table_text_length(table, column) &&
           !memcmp(names->items[id].text, table_text(table, column), names->items[id].length);
}

static bool number_model(struct loader *loader)
{
    struct throughputs *result = loader->result;
    if (!result->row_count)
        return true;
    uint32_t model = intern(&result->models, loader->model, loader->model_length);
    for (; loader->first_of_model < result->row_count; loader->first_of_model++)
        result->rows[loader->first_of_model].model = model;
    return model != NO_NAME;
}

static bool read_model(struct loader *loader)
{
    struct table *table = loader->table;
    const char *name = table_text(table, loader->at[MODEL]);
    size_t length = table_text_length(table, loader->at[MODEL]);
    if (length && length == loader->model_length && !memcmp(name, loader->model, length))
        return true;
    if (!field_required(table, loader->at[MODEL]))
        return false;
    if (!number_model(loader) || !array_reserve(loader->model, loader->model_capacity, length))
        return table_fail(table, NO_COLUMN, "out of memory");
    memcpy(loader->model, name, loader->model_length = length);
    intern_prefetch(&loader->result->models, name, length);
    return true;
}

static bool find_spelling(struct loader *loader, uint32_t *spelling)
{
    if (!field_gpu_type(loader->table, loader->at[TYPE]))
        return false;
    const char *name = table_text(loader->table, loader->at[TYPE]);
    size_t known = loader->spellings.count;
    *spelling = array_reserve(loader->by_spelling, loader->spelling_capacity, known + 1)
                    ? intern(&loader->spellings, name, strlen(name))
                    : NO_NAME;
    if (*spelling == known) {
        struct type_key key = gpu_type_key(name);
        loader->by_spelling[known] =
            (struct spelling){intern(&loader->result->types, key.text, strlen(key.text)), NO_NAME};
    }
    return (*spelling != NO_NAME && loader->by_spelling[*spelling].type != NO_NAME) ||
           table_fail(loader->table, NO_COLUMN, "out of memory");
}

/* Most tables list the types in the same order for each model, which saves the search. */
static bool read_type(struct loader *loader, uint32_t *type)
{
    uint32_t last = loader->last_spelling;
    uint32_t spelling = last == NO_NAME ? NO_NAME : loader->by_spelling[last].next;
    if (!cell_is(loader->table, loader->at[TYPE], &loader->spellings, spelling) &&
        !find_spelling(loader, &spelling))
        return false;
    if (last != NO_NAME)
        loader->by_spelling[last].next = spelling;
    loader->last_spelling = spelling;
    *type = loader->by_spelling[spelling].type;
    return true;
}

static bool read_placement(struct table *table, int column, bool *spread)
{
    const char *text = table_text(table, column);
    *spread = !strcasecmp(text, "spread");
    return *spread || !*text || !strcasecmp(text, "packed") ||
           table_fail(table, column, "expected packed or spread, got \"%s\"", escaped(text).text);
}

static bool read_row(struct loader *loader)
{
    struct throughputs *result = loader->result;
    struct table *table = loader->table;
    const int *at = loader->at;
    if (!array_reserve(result->rows, loader->row_capacity, result->row_count + 1))
        return table_fail(table, NO_COLUMN, "out of memory");
    struct throughput_row *row = &result->rows[result->row_count];
    *row = (struct throughput_row){
        .partner = NO_NAME, .gpus = 1, .steps_per_sec = NAN, .line = (uint32_t)table_line(table)};
    int64_t batch_size = 0;
    if (!read_model(loader) ||
        (at[PARTNER] != NO_COLUMN &&
         !field_optional_name(table, at[PARTNER], &loader->partners, &row->partner)) ||
        !read_type(loader, &row->type) ||
        (at[PLACEMENT] != NO_COLUMN && !read_placement(table, at[PLACEMENT], &row->spread)) ||
        (at[GPUS] != NO_COLUMN && !table_number(table, at[GPUS], POSITIVE, &row->gpus)) ||
        (at[BATCH_SIZE] != NO_COLUMN &&
         !table_integer(table, at[BATCH_SIZE], NON_NEGATIVE, &batch_size)) ||
        !table_number(table, at[RATE], NON_NEGATIVE | (loader->allows_empty_rates ? 0 : REQUIRED),
                      &row->steps_per_sec))
        return false;
    if (row->gpus > MAX_GPUS || row->gpus < 1e-6 ||
        (row->gpus > 1 && row->gpus != floor(row->gpus)))
        return table_fail(
            table, at[GPUS],
            "expected a whole number up to 10,000,000 or a fraction below 1, got \"%s\"",
            escaped(table_text(table, at[GPUS])).text);
    if (batch_size > INT32_MAX)
        return table_fail(table, at[BATCH_SIZE], "past the limit of 2^31 - 1");
    if (row->steps_per_sec > 1e30 || (row->steps_per_sec > 0 && row->steps_per_sec < 1e-30))
        return table_fail(table, at[RATE], "expected 0, or a number from 1e-30 to 1e30, got \"%s\"",
                          escaped(table_text(table, at[RATE])).text);
    row->batch_size = (int32_t)batch_size;
    result->row_count++;
    return true;
}

static bool number_partners(struct loader *loader)
{
    struct throughputs *result = loader->result;
    result->has_pairs = loader->partners.count > 0;
    for (size_t i = 0; result->has_pairs && i < result->row_count; i++) {
        struct throughput_row *row = &result->rows[i];
        if (row->partner == NO_NAME)
            continue;
        const struct interned *name = &loader->partners.items[row->partner];
        row->partner = intern(&result->models, name->text, name->length);
        if (row->partner == NO_NAME)
            return false;
    }
    return true;
}

static inline int compare_keys(const struct throughput_row *a, const struct throughput_row *b)
{
    int order = compare_series(a, b);
    return order                    ? order
           : a->gpus != b->gpus     ? COMPARE(a->gpus, b->gpus)
           : a->spread != b->spread ? COMPARE(a->spread, b->spread)
                                    : COMPARE(a->batch_size, b->batch_size);
}

static int compare_rows(const void *left, const void *right)
{
    const struct throughput_row *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : COMPARE(a->line, b->line);
}

/* Sets first_rows for sorted rows. True if each row's key is above the one before. */
static bool index_rows(struct throughputs *result)
{
    const struct throughput_row *rows = result->rows;
    bool rising = true;
    uint32_t model = 0;
    for (uint32_t row = 0; row < result->row_count; row++) {
        rising &= !row || compare_keys(&rows[row - 1], &rows[row]) < 0;
        while (model <= rows[row].model)
            result->first_rows[model++] = row;
    }
    while (model <= result->models.count)
        result->first_rows[model++] = (uint32_t)result->row_count;
    return rising;
}

bool throughputs_sort(struct throughputs *result, struct diag *diag)
{
    if (!(result->first_rows = arena_array(&result->arena, uint32_t, result->models.count + 1)))
        return fail_memory(diag);
    if (index_rows(result))
        return true;
    qsort(result->rows, result->row_count, sizeof *result->rows, compare_rows);
    if (index_rows(result))
        return true;
    for (size_t i = 1; i < result->row_count; i++) {
        const struct throughput_row *row = &result->rows[i], *earlier = row - 1;
        if (!compare_keys(earlier, row) &&
            islessgreater(earlier->steps_per_sec, row->steps_per_sec))
            return fail(diag, "%s:%u: duplicate row for \"%s\" on %s: line %u gives another rate",
                        result->source, row->line,
                        escaped(interned_text(&result->models, row->model)).text,
                        escaped(interned_text(&result->types, row->type)).text, earlier->line);
    }
    return true;
}

static bool read_rows(struct loader *loader, struct diag *diag)
{
    struct throughputs *result = loader->result;
    const char *name = table_name(loader->table);
    for (int i = 0; i < COLUMNS; i++)
        loader->at[i] = table_column(loader->table, column_names[i]);
    while (table_next(loader->table))
        if (!read_row(loader))
            return false;
    if (table_failed(loader->table))
        return false;
    if (!result->row_count)
        return fail(diag, "%s: no rates below the header", name);
    result->source = arena_text(&result->arena, name, strlen(name));
    if (!result->source || !number_model(loader) || !number_partners(loader))
        return fail_memory(diag);
    return throughputs_sort(result, diag);
}

static const char *const required[] = {"model", "gpu_type", "steps_per_sec", NULL};
const struct table_schema throughputs_schema = {"throughputs", required, MAX_ROWS,
                                                .optional = column_names + GPUS};

static bool load(struct throughputs *table, struct table_source source, bool allows_empty_rates,
                 struct diag *diag)
{
    *table = (struct throughputs){0};
    struct loader loader = {.result = table,
                            .table = table_open(source, &throughputs_schema, diag),
                            .allows_empty_rates = allows_empty_rates,
                            .last_spelling = NO_NAME};
    bool loaded = loader.table && read_rows(&loader, diag);
    table_close(loader.table);
    intern_table_free(&loader.partners);
    intern_table_free(&loader.spellings);
    mem_free(loader.by_spelling);
    mem_free(loader.model);
    return loaded;
}

bool throughputs_read(struct throughputs *table, struct table_source source, struct diag *diag)
{
    return load(table, source, false, diag);
}

bool throughputs_read_with_holes(struct throughputs *table, struct table_source source,
                                 struct diag *diag)
{
    return load(table, source, true, diag);
}

bool throughputs_load(struct throughputs *table, const char *path, struct diag *diag)
{
    struct table_source none = {0};
    return path ? throughputs_read(table, (struct table_source){.path = path}, diag)
                : throughputs_built_in(table, none, none, diag);
}

void throughputs_free_rates(struct throughputs *table)
{
    mem_free(table->rows);
    table->rows = NULL;
}

void throughputs_free(struct throughputs *table)
{
    if (table->modelled && !table->modelled->borrowed)
        model_catalog_free(&table->modelled->catalog);
    intern_table_free(&table->models);
    intern_table_free(&table->types);
    mem_free(table->rows);
    arena_free(&table->arena);
    *table = (struct throughputs){0};
}
