#include "model/fields.h"

#include "model/gpu_names.h"

#include <string.h>
#include <strings.h>

#define MAX_AMOUNT 1e9

bool field_name(struct table *table, int column, struct intern_table *names, uint32_t *id)
{
    size_t length = table_text_length(table, column);
    *id = length ? intern(names, table_text(table, column), length) : NO_NAME;
    return !length || *id != NO_NAME || table_fail(table, column, "out of memory");
}

bool field_optional_name(struct table *table, int column, struct intern_table *names, uint32_t *id)
{
    return field_name(table, table_is_missing(table, column) ? NO_COLUMN : column, names, id);
}

bool field_required(struct table *table, int column)
{
    return table_text_length(table, column) || table_fail(table, column, "the cell is empty");
}

bool field_gpu_type(struct table *table, int column)
{
    return field_required(table, column) &&
           (table_text_length(table, column) <= MAX_TYPE_NAME ||
            table_fail(table, column, "longer than the limit of %d bytes", MAX_TYPE_NAME));
}

bool parse_flag(const char *text, bool *flag)
{
    static const char *const words[] = {"no", "yes", "false", "true", "0", "1", ""};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcasecmp(text, words[i])) {
            *flag = i % 2;
            return true;
        }
    return false;
}

bool field_flag(struct table *table, int column, bool *flag)
{
    const char *text = table_text(table, column);
    return parse_flag(text, flag) ||
           table_fail(table, column, "expected yes or no, got \"%s\"", escaped(text).text);
}

bool field_count(struct table *table, const char *name, unsigned rule, int32_t most, int32_t *count)
{
    int column = table_column(table, name);
    int64_t number = *count;
    if (!table_integer(table, column, rule, &number))
        return false;
    if (number > most)
        return table_fail(table, column, "\"%s\" is past the limit of %d",
                          escaped(table_text(table, column)).text, most);
    *count = (int32_t)number;
    return true;
}

bool field_amount(struct table *table, int column, int units, double *number, int64_t *amount)
{
    if (table_is_missing(table, column))
        return true;
    if (!table_number(table, column, NON_NEGATIVE, number))
        return false;
    if (*number > MAX_AMOUNT)
        return table_fail(table, column, "\"%s\" is past the limit of 1,000,000,000",
                          escaped(table_text(table, column)).text);
    *amount = llrint(*number * units);
    return true;
}

bool next_item(const char **list, const char **item, size_t *length)
{
    *item = *list + strspn(*list, "| ");
    *length = strcspn(*item, "|");
    *list = *item + *length;
    while (*length && (*item)[*length - 1] == ' ')
        --*length;
    return *length > 0;
}

void field_check_list(struct table *table, int column)
{
    const char *text = table_text(table, column);
    if (strpbrk(text, ",;"))
        table_warn(table, column, "\"%s\" is read as one name; split a list with |",
                   escaped(text).text);
}

bool items_include(const char *list, const char *sought)
{
    const char *item;
    for (size_t length; next_item(&list, &item, &length);)
        if (length == strlen(sought) && !strncmp(item, sought, length))
            return true;
    return false;
}

bool is_total_label(const char *name)
{
    static const char *const labels[] = {"total", "totals", "total:", "sum", "grand total"};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (!strcasecmp(name, labels[i]))
            return true;
    return false;
}
