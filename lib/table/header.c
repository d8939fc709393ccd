/* Finding the header below any title, its separator, and columns by name. */
#include "table/table.h"

#include "base/intern_table.h"
#include "base/suggest.h"

#include <stdio.h>
#include <string.h>

enum { MAX_TITLE_LINES = 100 };

static bool is_word_gap(char c)
{
    return c == ' ' || c == '_' || c == '-';
}

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + 'a' - 'A') : c;
}

static char folded(char c)
{
    return is_word_gap(c) ? (char)'_' : lower(c);
}

bool column_names_match(const char *a, const char *b)
{
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return !*a && !*b;
}

/* Whether the text is the name but for case, gaps and quotes: "JobID" spells job_id. */
static bool spells(const char *text, size_t length, const char *name)
{
    for (const char *end = text + length;; text++, name++) {
        while (text < end && (is_word_gap(*text) || *text == '"' || *text == '\t'))
            text++;
        while (is_word_gap(*name))
            name++;
        if (text == end || lower(*text) != lower(*name))
            return text == end && !*name;
    }
}

int table_column(const struct table *table, const char *name)
{
    for (int i = 0; i < table->column_count; i++)
        if (column_names_match(table->columns[i].name, name))
            return i;
    for (int i = 0; i < table->column_count; i++)
        if (spells(table->columns[i].name, strlen(table->columns[i].name), name))
            return i;
    return NO_COLUMN;
}

/* How well a line would serve as the header, cut at one separator. */
struct fit {
    char separator;
    size_t found, missing, fields;
};

static bool has_field(const char *line, char separator, const char *name)
{
    for (const char *stop;; line = stop + 1) {
        stop = strchrnul(line, separator);
        if (spells(line, (size_t)(stop - line), name))
            return true;
        if (!*stop)
            return false;
    }
}

static struct fit best_fit(const char *line, const char *const *required)
{
    struct fit best = {0};
    for (const char *separator = ",\t;|"; *separator; separator++) {
        struct fit fit = {*separator, .fields = 1};
        for (const char *at = line; (at = strchr(at, *separator)); at++)
            fit.fields++;
        for (const char *const *name = required; name && *name; name++)
            ++*(has_field(line, *separator, *name) ? &fit.found : &fit.missing);
        if (fit.found > best.found || (fit.found == best.found && fit.fields > best.fields))
            best = fit;
    }
    return best;
}

char table_header_separator(const char *line, const char *const *required)
{
    struct fit fit = best_fit(line, required);
    return fit.missing ? (char)0 : fit.separator;
}

static bool refuse_header(struct table *table, const char *line, size_t number, char separator)
{
    const char *const *name = table->schema.required;
    while (name[1] && has_field(line, separator, *name))
        name++;
    return stream_fail(table->stream, number,
                       "missing column \"%s\", which a %s table needs; the header is \"%s\"", *name,
                       table->schema.what, escaped(line).text);
}

/* Splits the first line that has every required column. */
static bool find_header(struct table *table)
{
    const char *nearest = NULL;
    struct fit nearest_fit = {0};
    size_t nearest_line = 0, length;
    for (char *line;
         table->stream->line <= MAX_TITLE_LINES && (line = stream_line(table->stream, &length));) {
        if (!line[strspn(line, " \t,;|")])
            continue;
        struct fit fit = best_fit(line, table->schema.required);
        /* Where no column is required, any line would pass for the header. */
        if (!fit.found && !fit.missing && is_remark(line))
            continue;
        if (!fit.missing) {
            table->separator = fit.separator;
            return table_split(table, line, length);
        }
        if (!nearest || fit.found > nearest_fit.found) {
            nearest = arena_text(&table->arena, line, length);
            nearest_fit = fit;
            nearest_line = table->stream->line;
        }
    }
    if (nearest)
        return refuse_header(table, nearest, nearest_line, nearest_fit.separator);
    return stream_fail(table->stream, 0, "empty input: expected a %s table", table->schema.what);
}

static bool name_columns(struct table *table, struct intern_table *seen)
{
    for (int i = 0; i < table->column_count; i++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "column_%d", i + 1);
        const char *text = table->cells[i].length ? table->cells[i].text : numbered;
        size_t length = strlen(text);
        char *name = arena_text(&table->arena, text, length);
        table->columns[i].typed = arena_text(&table->arena, text, length);
        if (!name || !table->columns[i].typed)
            return table_fail(table, NO_COLUMN, "out of memory");
        for (size_t at = 0; at < length; at++)
            name[at] = folded(text[at]);
        uint32_t first = intern(seen, name, length);
        if (first == NO_NAME)
            return table_fail(table, NO_COLUMN, "out of memory");
        if (first != (uint32_t)i)
            return table_fail(table, NO_COLUMN, "duplicate column \"%s\" (fields %u and %d)",
                              escaped(text).text, first + 1, i + 1);
        for (size_t at = 0; at < length; at++)
            name[at] = lower(text[at]);
        table->columns[i].name = name;
    }
    return true;
}

static void respell(struct table *table, const char *const *names)
{
    for (; names && *names; names++) {
        int column = table_column(table, *names);
        if (column != NO_COLUMN)
            table->columns[column].name = *names;
    }
}

static bool is_listed(const char *name, const char *const *names)
{
    for (; names && *names; names++)
        if (!strcmp(name, *names))
            return true;
    return false;
}

/* Whether other tools use the typed name for the known column. */
static bool is_synonym(const char *typed, const char *known)
{
    static const struct {
        const char *known, *synonyms[16];
    } columns[] = {
        {"submit_time",
         {"arrival_time", "arrival", "arrive_time", "arrived_at", "submitted", "submitted_at",
          "submitted_time", "submission_time", "submission", "submit_date", "subtime", "created_at",
          "creation_time", "release_time", "timestamp"}},
        {"deadline", {"ddl", "due", "due_date", "due_time"}},
        {"estimate", {"time_limit", "walltime", "requested_time"}},
        {"user", {"username", "user_id", "owner"}},
        {"memory_gb", {"mem", "mem_gb", "ram", "ram_gb", "memory_mb", "mem_mb"}},
        {"cpus", {"cpu", "cores", "num_cpus", "ncpus"}},
        {"after", {"depends_on", "dependencies", "dependency"}},
        {"nodes", {"num_nodes", "nnodes"}},
        {"num_gpus", {"gpus", "ngpus", "gpu_count"}},
        {"users", {"user"}},
        {"entities", {"entity", "account", "accounts"}},
        {"state", {"status"}},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        for (const char *const *name = columns[i].synonyms; *name; name++)
            if (!strcmp(known, columns[i].known) && spells(typed, strcspn(typed, "(["), *name))
                return true;
    return false;
}

/* A synonym, a slip of the keys, a unit after the name, or the name without its last word. */
static bool resembles(const char *typed, const char *known)
{
    static const char *const units[] = {"s",   "sec", "secs", "seconds", "ms",
                                        "min", "h",   "utc",  NULL};
    size_t length = strlen(known), typed_length = strlen(typed);
    if (spells(typed, strcspn(typed, "(["), known) || is_synonym(typed, known))
        return true;
    if (typed_length < length && known[typed_length] == '_' && typed_length > 3)
        return !strncmp(typed, known, typed_length);
    if (typed_length > length && typed[length] == '_' && !strncmp(typed, known, length))
        return is_listed(typed + length + 1, units);
    if (length < 6 || typed_length > length + 2)
        return false;
    struct suggestion suggestion = {.typed = typed};
    suggestion_offer(&suggestion, known);
    return suggestion.distance <= (length < 10 ? 1U : 2U);
}

static void warn_of_slips(struct table *table)
{
    const struct table_schema *schema = &table->schema;
    for (const char *const *known = schema->optional; known && *known; known++) {
        bool settled = table_column(table, *known) != NO_COLUMN;
        for (int i = 0; i < table->column_count && !settled; i++) {
            const char *name = table->columns[i].name;
            settled = !is_listed(name, schema->required) && !is_listed(name, schema->optional) &&
                      resembles(name, *known);
            if (settled)
                diag_warn(table->stream->diag,
                          "%s:%zu: column \"%s\" has no effect; did you mean \"%s\"?",
                          table_name(table), table->line, escaped(name).text, *known);
        }
    }
}

static bool allocate_columns(struct table *table, size_t count)
{
    table->columns = arena_array(&table->arena, struct column, count);
    table->column_count = table->columns ? (int)count : 0;
    return table->columns || table_fail(table, NO_COLUMN, "out of memory");
}

static bool assume_header(struct table *table)
{
    const char *const *names = table->schema.headerless;
    size_t count = 0;
    while (names[count])
        count++;
    table->separator = table->schema.separator;
    if (!allocate_columns(table, count))
        return false;
    for (size_t i = 0; i < count; i++)
        table->columns[i].name = table->columns[i].typed = names[i];
    return true;
}

bool table_read_header(struct table *table)
{
    if (table->schema.headerless)
        return assume_header(table);
    if (!find_header(table))
        return false;
    table->has_header = true;
    while (table->cell_count > 1 && !table->cells[table->cell_count - 1].length)
        table->cell_count--;
    struct intern_table seen = {0};
    bool named = allocate_columns(table, table->cell_count) && name_columns(table, &seen);
    intern_table_free(&seen);
    if (!named)
        return false;
    respell(table, table->schema.required);
    respell(table, table->schema.optional);
    for (const char *const *name = table->schema.required; name && *name; name++)
        if (table_column(table, *name) == NO_COLUMN)
            return table_fail(table, NO_COLUMN, "missing column \"%s\"", *name);
    warn_of_slips(table);
    return true;
}
