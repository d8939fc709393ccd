#include "trace/import/format.h"

#include <assert.h>

enum { MAX_NAMED_COLUMNS = 32 };

static bool add_to_tally(struct tally *tally, const char *text, size_t line)
{
    size_t i = 0;
    while (i < tally->count && strcmp(tally->reasons[i].text, text) != 0)
        i++;
    assert(i < MAX_REASONS);
    if (i == tally->count)
        tally->reasons[tally->count++] = (struct reason){text, 0, line};
    tally->reasons[i].rows++;
    tally->rows++;
    return true;
}

bool import_skip(struct import *import, const char *reason)
{
    return add_to_tally(&import->account->skipped, reason, import->line);
}

bool import_note(struct import *import, const char *remark)
{
    return add_to_tally(&import->account->noted, remark, import->line);
}

char *import_line(struct import *import)
{
    size_t length;
    for (size_t blank = 0; blank < MAX_JOBS; blank++) {
        char *line = stream_line(import->stream, &length);
        import->line = import->stream->line;
        if (!line || (line[strspn(line, " \t|")] && strncmp(line, "```", 3) != 0))
            return line;
    }
    stream_record(import->stream, import->line, "more than the limit of 20,000,000 blank rows");
    return NULL;
}

/* The length of the first field, and in *next the one after it, or NULL. */
static size_t field_length(const char *line, const char *separator, const char **next)
{
    const char *stop = !separator     ? line + strcspn(line, " \t")
                       : separator[1] ? strstr(line, separator)
                                      : strchr(line, *separator);
    *next = !stop ? NULL : stop + (separator ? strlen(separator) : strspn(stop, " \t"));
    if (!separator && !**next)
        *next = NULL;
    return stop ? (size_t)(stop - line) : strlen(line);
}

size_t split_line(char *line, const char *separator, char **pieces, size_t most)
{
    size_t count = 0;
    for (const char *next = line + (separator ? 0 : strspn(line, " \t")); next; count++) {
        char *piece = line + (next - line);
        piece[field_length(piece, separator, &next)] = '\0';
        if (count < most)
            pieces[count] = piece;
    }
    return count;
}

char *trim_spaces(char *text)
{
    while (*text == ' ')
        text++;
    for (char *end = text + strlen(text); end > text && end[-1] == ' ';)
        *--end = '\0';
    return text;
}

size_t count_fields(const char *line, const char *separator)
{
    size_t count = 0;
    for (line += separator ? 0 : strspn(line, " \t"); line; count++)
        field_length(line, separator, &line);
    return count;
}

bool import_table(struct import *import, const struct table_schema *schema, row_reader *read_row,
                  void *context)
{
    struct table_schema without_hints = *schema;
    without_hints.optional = NULL;
    struct table *table = table_on_stream(import->stream, &without_hints);
    if (!table)
        return false;
    const char *const *lists[] = {schema->required, schema->optional};
    int at[MAX_NAMED_COLUMNS], count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *name = lists[i]; name && *name; name++) {
            assert(count < MAX_NAMED_COLUMNS);
            at[count++] = table_column(table, *name);
        }
    bool read = true;
    while (read && table_next(table)) {
        import->line = table_line(table);
        read = read_row(import, table, at, context);
    }
    read = read && !table_failed(table);
    table_close(table);
    return read;
}

bool import_columns(struct import *import, const char *const *optional, row_reader *read_row)
{
    struct table_schema schema = {import->format->name, import->format->columns,
                                  .optional = optional};
    return import_table(import, &schema, read_row, NULL);
}

bool import_number(struct import *import, const char *name, const char *text, double *number)
{
    return !*text || (parse_number(text, number) && *number >= 0) ||
           import_fail(import, "%s: expected a number of at least 0, got \"%s\"", name,
                       escaped(text).text);
}

bool import_duration(struct import *import, const char *name, const char *text, usec *duration)
{
    return !*text || parse_duration(text, duration) ||
           import_fail(import, "%s: expected a time from 0 to 100 years, got \"%s\"", name,
                       escaped(text).text);
}

bool import_time(struct import *import, const char *name, const char *text, usec *time)
{
    if (!*text || (*text > '9' && (!strcasecmp(text, "None") || !strcasecmp(text, "Unknown"))))
        return true;
    enum date_result result = parse_date(text, &import->date_order, time);
    if (result == DATE_AMBIGUOUS)
        return import_fail(import, "%s: the date \"%s\" is ambiguous: day or month could be first",
                           name, escaped(text).text);
    double seconds;
    if ((result == DATE_OK || (parse_number(text, &seconds) && parse_seconds(text, time))) &&
        *time >= 0)
        return true;
    return import_fail(import,
                       "%s: expected a date or seconds since 1970, got \"%s\" (for Slurm, export "
                       "with SLURM_TIME_FORMAT=%%s)",
                       name, escaped(text).text);
}

bool import_not_serial(struct import *import, const char *name, const char *text)
{
    return strspn(text, "0123456789") != 5 || (text[5] != '.' && text[5] != ',') ||
           import_fail(import,
                       "%s: \"%s\" looks like a spreadsheet's count of days; save it as a date",
                       name, escaped(text).text);
}
