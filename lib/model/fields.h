/* Kinds of cell that several tables have. */
#ifndef MODEL_FIELDS_H
#define MODEL_FIELDS_H

#include "base/intern_table.h"
#include "table/reader.h"

/* The cell's number in `names`; NO_NAME if it is empty. */
MUST_USE bool field_name(struct table *table, int column, struct intern_table *names, uint32_t *id);
/* As field_name, for a column in which NA and its like are empty cells and no names. */
MUST_USE bool field_optional_name(struct table *table, int column, struct intern_table *names,
                                  uint32_t *id);
MUST_USE bool field_required(struct table *table, int column);
MUST_USE bool field_gpu_type(struct table *table, int column);         /* checks its length */
MUST_USE bool field_flag(struct table *table, int column, bool *flag); /* empty is no */
/* A whole number up to `most` in the column of that name. An empty cell leaves `count` alone. */
MUST_USE bool field_count(struct table *table, const char *name, unsigned rule, int32_t most,
                          int32_t *count);
/* Reads a text as field_flag reads a cell. False if it is neither yes nor no. */
MUST_USE bool parse_flag(const char *text, bool *flag);

enum { MILLI_PER_CPU = 1000, MB_PER_GB = 1024 };
/* A count of CPUs or gigabytes as `number`, and as `amount` in whole smaller units. An empty cell
 * changes neither. */
MUST_USE bool field_amount(struct table *table, int column, int units, double *number,
                           int64_t *amount);

/* Steps through a list such as "a | b". False after the last item; empty ones are passed over. */
bool next_item(const char **list, const char **item, size_t *length);
/* Warns if the cell looks like such a list with another separator. */
void field_check_list(struct table *table, int column);
/* Whether such a list has the item. */
bool items_include(const char *list, const char *sought);

/* Whether a row of that name is what a spreadsheet adds below a table. */
bool is_total_label(const char *name);

#endif
