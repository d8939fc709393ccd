/* Opening a dump's files, and reading Slurm's two layouts: KEY=VALUE words, and tables. */
#include "trace/import/slurm_site/dump.h"

#include "base/hostlist.h"
#include "trace/import/slurm_conf_entries.h"

#include <sys/stat.h>

const char *dump_keep(struct dump *dump, const char *text, size_t length)
{
    uint32_t id = intern(&dump->texts, text, length);
    dump->arena.failed |= id == NO_NAME;
    return interned_text(&dump->texts, id);
}

const char *dump_list_with(struct dump *dump, const char *list, const char *item)
{
    return word_position(list, item, strlen(item)) >= 0
               ? list
               : dump_format(dump, "%s%s%s", list, *list ? "|" : "", item);
}

const char *dump_list(struct dump *dump, const char *list)
{
    char *copy = strchr(list, ',') ? strdup(list) : NULL;
    for (char *comma = copy; comma && (comma = strchr(comma, ','));)
        *comma = '|';
    const char *kept = dump_keep(dump, copy ? copy : list, strlen(list));
    free(copy);
    return kept;
}

struct host_joiner {
    struct dump *dump;
    char separator;
    bool known_only;
    char *text;
    size_t bytes, capacity, count;
};

static bool join_host(void *context, const char *name)
{
    struct host_joiner *joiner = context;
    size_t length = strlen(name);
    if (++joiner->count > MAX_LISTED_HOSTS ||
        !array_reserve(joiner->text, joiner->capacity, joiner->bytes + length + 1))
        return false;
    if (joiner->known_only && intern_find(&joiner->dump->node_names, name, length) == NO_NAME)
        return true;
    *(char *)mempcpy(joiner->text + joiner->bytes, name, length) = joiner->separator;
    joiner->bytes += length + 1;
    return true;
}

const char *dump_hosts(struct dump *dump, const char *list, char separator, bool known_only)
{
    struct host_joiner joiner = {dump, separator, .known_only = known_only};
    const char *joined = NULL;
    if (!*list || hostlist_expand(list, join_host, &joiner) == HOSTLIST_OK)
        joined = joiner.bytes ? dump_keep(dump, joiner.text, joiner.bytes - 1) : "";
    else
        (void)import_fail(&dump->import, HOSTLIST_EXPECTED ", at most 1,000,000, got \"%s\"",
                          escaped(list).text);
    mem_free(joiner.text);
    return joined;
}

void dump_unmodelled(struct dump *dump, const char *what, const char *owner, const char *value)
{
    size_t known = dump->unmodelled.count;
    if (intern(&dump->unmodelled, what, strlen(what)) == known)
        diag_warn(dump->diag, "not modelled: %s=%s%s%s", escaped(what).text, escaped(value).text,
                  *owner ? ", first at " : "", escaped(owner).text);
}

void dump_note(struct dump *dump, const char *text)
{
    struct dump_note *note = dump->notes;
    while (note + 1 < dump->notes + MAX_DUMP_NOTES && note->text && note->text != text)
        note++;
    *note = (struct dump_note){text, note->jobs + 1};
}

/* NULL if the dump has no such file, or only an empty one. */
static const char *find_file(struct dump *dump, const char *name)
{
    const char *slash = dump->folder[strlen(dump->folder) - 1] == '/' ? "" : "/";
    struct stat status;
    for (int zipped = 0; zipped < 2; zipped++) {
        const char *path =
            dump_format(dump, "%s%s%s%s", dump->folder, slash, name, zipped ? ".gz" : "");
        if (!stat(path, &status) && status.st_size)
            return path;
    }
    return NULL;
}

bool dump_has(struct dump *dump, const char *name)
{
    return find_file(dump, name);
}

bool dump_read(struct dump *dump, const char *name, bool (*read)(struct dump *dump))
{
    struct table_source source = {.path = find_file(dump, name)};
    struct stream stream;
    if (!source.path)
        return true;
    dump->import.stream = &stream;
    dump->import.sample = (struct sample){0};
    dump->import.dates = (struct date_parser){0};
    dump->import.line = 0;
    bool ok = import_open(&stream, source, dump->diag) && read(dump) && !stream.failed;
    stream_close(&stream);
    dump->import.stream = NULL;
    return ok;
}

const char *record_value(const struct dump_record *record, const char *keys)
{
    for (size_t i = 0; i < record->count; i++)
        if (word_position(keys, record->keys[i], strlen(record->keys[i])) >= 0)
            return slurm_unset(record->values[i]) ? "" : record->values[i];
    return "";
}

/* Cuts the text into KEY=VALUE words. A value may be quoted, and other words are passed over. */
static void cut_words(char *text, struct dump_record *record)
{
    record->count = 0;
    while (*(text += strspn(text, " \t")) && record->count < MAX_RECORD_FIELDS) {
        char *key = text, *value = text + strcspn(text, "= \t");
        if (*(text = value) != '=')
            continue;
        *value++ = '\0';
        bool quoted = *value == '"' && strchr(value + 1, '"');
        value += quoted;
        text = value + strcspn(value, quoted ? "\"" : " \t");
        if (*text)
            *text++ = '\0';
        record->keys[record->count] = key;
        record->values[record->count++] = value;
    }
}

static bool end_block(struct dump *dump, char *text, size_t *bytes, size_t line)
{
    struct dump_record record;
    if (!*bytes)
        return true;
    *bytes = 0;
    dump->import.line = line;
    cut_words(text, &record);
    return !record.count || dump->read_record(dump, &record);
}

static bool read_blocks(struct dump *dump)
{
    char *text = NULL;
    size_t bytes = 0, capacity = 0, first_line = 0;
    bool ok = true;
    for (char *line; ok && (line = import_line(&dump->import));) {
        line += strspn(line, " \t");
        size_t length = strlen(trim_spaces(line));
        if (starts_with(line, dump->first_key)) {
            ok = end_block(dump, text, &bytes, first_line);
            first_line = dump->import.stream->line;
        }
        ok = ok && ((bytes < MAX_LINE_BYTES && array_reserve(text, capacity, bytes + length + 2)) ||
                    import_fail(&dump->import, "a block is longer than the limit of 16 MiB"));
        if (ok && first_line)
            bytes = (size_t)(stpcpy(mempcpy(text + bytes, line, length), " ") - text);
    }
    ok = ok && end_block(dump, text, &bytes, first_line);
    mem_free(text);
    return ok;
}

bool dump_read_blocks(struct dump *dump, const char *name, const char *first_key,
                      record_reader *read)
{
    dump->first_key = first_key;
    dump->read_record = read;
    return dump_read(dump, name, read_blocks);
}

/* A record has each key once, with its last value. */
static bool read_conf_line(struct import *import, const struct conf_line *line, void *context)
{
    struct dump *dump = context;
    struct dump_record record = {.count = 0};
    if (conf_line_is(line, "Include"))
        dump_unmodelled(dump, "Include", import->stream->name, line->settings[0].value);
    for (const struct setting *at = line->settings; at < line->settings + line->count; at++)
        if (at == line->settings || conf_value(line, at->key, NULL) == at->value) {
            record.keys[record.count] = at->key;
            record.values[record.count++] = at->value;
        }
    return dump->read_record(dump, &record);
}

static bool read_conf(struct dump *dump)
{
    return slurm_conf_read(&dump->import, read_conf_line, dump);
}

bool dump_read_conf(struct dump *dump, const char *name, record_reader *read)
{
    dump->first_key = NULL;
    dump->read_record = read;
    return dump_read(dump, name, read_conf);
}

/* Nothing is quoted. Free text, which may hold a `|`, comes after the fields that are read. */
static bool read_rows(struct dump *dump)
{
    struct dump_record record;
    char *pieces[MAX_RECORD_FIELDS], *line = import_line(&dump->import);
    if (!line)
        return true;
    if (!strchr(line, '|'))
        return import_fail(&dump->import, "expected columns split by |; export with -P");
    record.count = split_line(line, "|", pieces, MAX_RECORD_FIELDS);
    if (record.count > MAX_RECORD_FIELDS)
        return import_fail(&dump->import, "more than the limit of %d columns", MAX_RECORD_FIELDS);
    for (size_t i = 0; i < record.count; i++)
        record.keys[i] = dump_keep(dump, pieces[i], strlen(pieces[i]));
    while ((line = import_line(&dump->import))) {
        size_t count = split_line(line, "|", pieces, MAX_RECORD_FIELDS);
        if (count < record.count)
            return import_fail(&dump->import, "short row: expected %zu fields, got %zu",
                               record.count, count);
        memcpy(record.values, pieces, record.count * sizeof *pieces);
        const char *cluster = record_value(&record, "Cluster");
        if (*cluster && !dump->cluster)
            dump->cluster = dump_keep(dump, cluster, strlen(cluster));
        if ((!*cluster || !strcasecmp(cluster, dump->cluster)) && !dump->read_record(dump, &record))
            return false;
    }
    return true;
}

bool dump_read_rows(struct dump *dump, const char *name, record_reader *read)
{
    dump->read_record = read;
    return dump_read(dump, name, read_rows);
}

bool dump_store_fields(struct dump *dump, enum site_file file, size_t row,
                       const struct site_field *fields, const struct dump_record *record)
{
    struct site_table *table = &dump->site.tables[file];
    for (size_t i = 0; i < record->count; i++) {
        const char *key = record->keys[i], *value = record->values[i];
        const struct site_field *field = site_field_named(fields, key);
        if (!field || slurm_unset(value))
            continue;
        enum field_result result = site_store(table, row, field, value);
        if (result == FIELD_INVALID && field->type != FIELD_CHOICE)
            return import_fail(&dump->import, "%s: expected %s, got \"%s\"", escaped(key).text,
                               site_field_expected(field), escaped(value).text);
        if (result != FIELD_OK)
            dump_unmodelled(dump, dump_format(dump, "part of %s", key),
                            row == NO_ROW ? "" : site_cell(table, row, table->columns[0]), value);
    }
    return true;
}
