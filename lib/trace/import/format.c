#include "trace/import/format.h"

#include "table/dates.h"

#include <assert.h>

enum { MAX_NAMED_COLUMNS = 32 };

static struct reason *find_reason(struct tally *tally, const char *text)
{
    for (size_t i = 0; i < tally->count; i++)
        if (!strncmp(tally->reasons[i].text, text, MAX_REASON_BYTES - 1))
            return &tally->reasons[i];
    return tally->count == MAX_REASONS ? &tally->reasons[MAX_REASONS - 1] : NULL;
}

static bool add_to_tally(struct tally *tally, const char *text, size_t line)
{
    struct reason *reason = find_reason(tally, text);
    if (!reason) {
        reason = &tally->reasons[tally->count++];
        *reason = (struct reason){.first_line = line};
        snprintf(reason->text, sizeof reason->text, "%s",
                 tally->count < MAX_REASONS ? text : "have further reasons, too many to list");
    }
    reason->rows++;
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

void import_retract_note(struct import *import, const char *remark)
{
    struct reason *reason = find_reason(&import->account->noted, remark);
    if (reason && reason->rows) {
        reason->rows--;
        import->account->noted.rows--;
    }
}

bool import_wants_cluster(const struct import *import, const char *cluster)
{
    const char *wanted = import->options->cluster;
    return !wanted || !cluster || !*cluster || !strcasecmp(cluster, wanted);
}

/* One item of --gpus-per-node. */
struct node_size {
    const char *partition;
    size_t length; /* of `partition`; 0 for an item that holds for all partitions */
    long gpus;     /* 0 if the item is malformed */
};

static struct node_size next_node_size(const char **list)
{
    const char *item = *list, *end = item + strcspn(item, ",");
    const char *equals = memchr(item, '=', (size_t)(end - item));
    char *stop;
    long gpus = strtol(equals ? equals + 1 : item, &stop, 10);
    *list = *end ? end + 1 : NULL;
    bool valid = stop == end && equals != item && gpus > 0 && gpus <= MAX_GPUS;
    return (struct node_size){item, equals ? (size_t)(equals - item) : 0, valid ? gpus : 0};
}

bool import_check_gpus_per_node(const char *text, struct diag *diag)
{
    for (const char *list = text; list;)
        if (!next_node_size(&list).gpus)
            return fail_usage(diag, "--gpus-per-node: expected N or PARTITION=N,..., got \"%s\"",
                              escaped(text).text);
    return true;
}

double import_gpus_per_node(const struct import *import, const char *partitions)
{
    long fallback = 0;
    for (const char *list = import->options->gpus_per_node; list;) {
        struct node_size size = next_node_size(&list);
        if (!size.length)
            fallback = size.gpus;
        for (const char *name = partitions; size.length && name && *name;) {
            size_t length = strcspn(name, ",*");
            if (length == size.length && !memcmp(name, size.partition, length))
                return (double)size.gpus;
            name += length + (name[length] != '\0');
        }
    }
    return (double)fallback;
}

double import_processors_as_gpus(const struct import *import, double processors)
{
    double per_gpu = import->options->procs_per_gpu > 0 ? import->options->procs_per_gpu : 1;
    return processors > per_gpu ? ceil(processors / per_gpu) : processors / per_gpu;
}

const char *sample_find_line(const struct sample *sample, bool (*test)(const char *line))
{
    for (size_t i = 0; i < sample->line_count; i++)
        if (test(sample->lines[i]))
            return sample->lines[i];
    return NULL;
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

void import_warn_of_unread(struct import *import, const struct table *table, const int *at,
                           size_t count, const char *const *ignored)
{
    char names[512];
    size_t used = 0;
    for (int column = 0; column < table_column_count(table) && used < sizeof names; column++) {
        const char *name = table_column_as_typed(table, column);
        bool known = false;
        for (size_t i = 0; i < count; i++)
            known |= at[i] == column;
        for (const char *const *other = ignored; other && *other; other++)
            known |= column_names_match(name, *other);
        if (!known)
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "",
                                     escaped(name).text);
    }
    if (used)
        diag_warn(import->diag, DIAG_NOTE "these columns are left out: %s", names);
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
    enum date_result result = stream_date(import->stream, &import->dates, text, time);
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
