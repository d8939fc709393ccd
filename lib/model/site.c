/* Reading and writing a site's folder, and turning its tables into rules. */
#include "model/site.h"

#include "base/intern_table.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "model/jobs.h"
#include "model/site_fields.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SITE_ROWS = 2000000, MAX_SITE_COLUMNS = 24 };

static const struct site_file_kind {
    const char *name;
    const char *required[5];            /* NULL-terminated */
    const struct site_field *fields;    /* the columns that site_finish reads, or NULL */
    const char *const other_columns[8]; /* that --set writes */
} kinds[SITE_FILES] = {
    [SITE_SETTINGS] = {"settings", .required = {"name", "value"}},
    [SITE_CLUSTER] = {"cluster", .required = {"node", "gpu_type", "num_gpus"},
                      .fields = node_fields, .other_columns = {"partition"}},
    [SITE_PARTITIONS] = {"partitions", .required = {"partition"}, .fields = partition_fields},
    [SITE_QOS] = {"qos", .required = {"qos"}, .fields = qos_fields},
    [SITE_ENTITIES] = {"entities", .required = {"entity"}, .fields = association_fields},
    [SITE_LIMITS] = {"limits",
                     .other_columns = {"gpu_type", "running_jobs", "wall_time", "memory_gb"}},
    [SITE_RESERVATIONS] = {"reservations",
                           .required = {"reservation", "start_time", "end_time", "nodes"}},
    [SITE_OUTAGES] = {"outages", .required = {"node", "start_time", "end_time"}},
    [SITE_QUEUES] = {"queues", .required = {"name"}},
    [SITE_TOPOLOGY] = {"topology", .required = {"switch"}},
};

bool site_init(struct site *site, const char *folder, struct diag *diag)
{
    *site = (struct site){0};
    size_t length = strlen(folder);
    for (int file = 0; file < SITE_FILES; file++) {
        size_t bytes = length + strlen(kinds[file].name) + sizeof "/.csv";
        char *path = arena_alloc(&site->arena, bytes, 1);
        if (!path)
            return fail_memory(diag);
        snprintf(path, bytes, "%s%s%s.csv", folder, !length || folder[length - 1] == '/' ? "" : "/",
                 kinds[file].name);
        site->tables[file] = (struct site_table){.arena = &site->arena, .path = path};
        for (const char *const *column = kinds[file].required; *column; column++)
            site_table_column(&site->tables[file], *column);
    }
    return !site->arena.failed || fail_memory(diag);
}

void site_free(struct site *site)
{
    if (site->jobs) {
        intern_table_free(&site->jobs->classes);
        intern_table_free(&site->jobs->partitions);
    }
    arena_free(&site->arena);
}

static bool read_file(struct site *site, enum site_file file, struct diag *diag)
{
    const struct site_file_kind *kind = &kinds[file];
    const char *optional[MAX_SITE_COLUMNS] = {0};
    size_t count = 0;
    for (const struct site_field *field = kind->fields; field && field->keys; field++)
        optional[count++] = field->column;
    for (const char *const *column = kind->other_columns; *column; column++)
        optional[count++] = *column;
    struct table_schema schema = {kind->name, kind->required, MAX_SITE_ROWS, .optional = optional};
    return site_table_read(&site->tables[file], &schema, diag);
}

static bool check_version(const struct site_table *settings, struct diag *diag)
{
    size_t row = site_table_find(settings, "name", "format_version");
    int64_t version;
    if (row == NO_ROW)
        return fail(diag, "%s: there is no row format_version,%d", settings->path,
                    SITE_FORMAT_VERSION);
    const char *text = site_cell(settings, row, "value");
    return (parse_integer(text, &version) && version >= 1 && version <= SITE_FORMAT_VERSION) ||
           fail(diag, "%s:%zu: this release reads sites up to format_version %d, got \"%s\"",
                settings->path, settings->rows[row].line, SITE_FORMAT_VERSION, escaped(text).text);
}

bool site_load(struct site *site, const char *folder, struct diag *diag)
{
    struct stat status;
    if (!site_init(site, folder, diag))
        return false;
    if (stat(folder, &status))
        return fail(diag, "%s: %s", folder, strerror(errno));
    if (access(site->tables[SITE_SETTINGS].path, F_OK))
        return fail(diag,
                    "%s is no site: it has no settings.csv; make one of a dump with "
                    "trace-import --output SITE DUMP",
                    folder);
    for (int file = 0; file < SITE_FILES; file++) {
        bool optional = file > SITE_CLUSTER && access(site->tables[file].path, F_OK);
        if (!optional && !read_file(site, (enum site_file)file, diag))
            return false;
        if (file == SITE_SETTINGS && !check_version(&site->tables[file], diag))
            return false;
    }
    return true;
}

bool site_save(const struct site *site, struct diag *diag)
{
    for (const struct site_table *table = site->tables; table < site->tables + SITE_FILES;
         table++) {
        if (!table->count) {
            if (unlink(table->path) && errno != ENOENT)
                return fail(diag, "%s: %s", table->path, strerror(errno));
            continue;
        }
        struct writer *writer = writer_open(table->path, diag);
        if (!writer)
            return false;
        site_table_write(table, writer);
        if (!writer_close(writer))
            return false;
    }
    return true;
}

bool site_source(struct site *site, enum site_file file, struct table_source *source,
                 struct diag *diag)
{
    const struct site_table *table = &site->tables[file];
    *source = (struct table_source){.path = table->path};
    if (!table->changed)
        return true;
    char *text = NULL;
    struct writer *writer = writer_open_memory(&text, &source->text_bytes, diag);
    if (!writer)
        return false;
    site_table_write(table, writer);
    if (!writer_close(writer))
        return false;
    source->text = arena_text(&site->arena, text, source->text_bytes);
    mem_free(text);
    return source->text || fail_memory(diag);
}

static bool read_field(struct site_table *table, size_t row, const char *name,
                       const struct site_field *field, void *record, struct diag *diag)
{
    const char *text = site_cell(table, row, field->column ? field->column : "value");
    return site_field_parse(field, text, !field->column, record, table->arena) == FIELD_OK ||
           fail(diag, "%s:%zu: %s: expected %s, got \"%s\"", table->path,
                row < table->count ? table->rows[row].line : 0, name, site_field_expected(field),
                escaped(text).text);
}

static bool refuse_setting(struct site_table *table, size_t row, struct diag *diag)
{
    struct suggestion suggestion = {.typed = site_cell(table, row, "name")};
    for (const struct site_field *field = setting_fields; field->keys; field++) {
        const char *key = arena_text(table->arena, field->keys, strcspn(field->keys, "|"));
        suggestion_offer(&suggestion, key ? key : "");
    }
    return fail(diag, "%s:%zu: unknown setting \"%s\"; did you mean \"%s\"?", table->path,
                table->rows[row].line, escaped(suggestion.typed).text, suggestion.nearest);
}

static bool read_settings(struct site *site, struct diag *diag)
{
    static const char descriptive[] = "format_version|scheduler|scheduler_version|cluster_name";
    struct site_table *table = &site->tables[SITE_SETTINGS];
    struct site_settings *settings = &site->rules.settings;
    for (const struct site_field *field = setting_fields; field->keys; field++)
        (void)site_field_parse(field, "", true, settings, &site->arena);
    for (size_t row = 0; row < table->count; row++) {
        const char *name = site_cell(table, row, "name");
        const struct site_field *field = site_field_named(setting_fields, name);
        if (field ? !read_field(table, row, name, field, settings, diag)
                  : word_position(descriptive, name, strlen(name)) < 0 &&
                        !refuse_setting(table, row, diag))
            return false;
    }
    if (settings->requeue_delay == TIME_NONE)
        settings->requeue_delay = settings->cred_expire;
    return true;
}

/* Makes a record of each row. A record begins with its name, which is in the first column. */
static void *read_records(struct site *site, enum site_file file, size_t size, size_t *count,
                          struct diag *diag)
{
    struct site_table *table = &site->tables[file];
    struct intern_table names = {0};
    char *records = arena_alloc(&site->arena, table->count, size);
    bool ok = records || fail_memory(diag);
    *count = table->count;
    for (size_t row = 0; ok && row < table->count; row++) {
        const char *name = site_cell(table, row, table->columns[0]);
        memcpy(records + row * size, &name, sizeof name);
        if (file != SITE_CLUSTER && intern(&names, name, strlen(name)) < row)
            ok = fail(diag, "%s:%zu: %s \"%s\" has a row already", table->path,
                      table->rows[row].line, table->columns[0], escaped(name).text);
        for (const struct site_field *field = kinds[file].fields; ok && field->keys; field++)
            ok = read_field(table, row, field->column, field, records + row * size, diag);
    }
    intern_table_free(&names);
    return ok ? records : NULL;
}

bool site_read_rules(struct site *site, struct diag *diag)
{
    struct site_rules *rules = &site->rules;
    if (!read_settings(site, diag) ||
        !(rules->partitions = read_records(site, SITE_PARTITIONS, sizeof *rules->partitions,
                                           &rules->partition_count, diag)) ||
        !(rules->qos = read_records(site, SITE_QOS, sizeof *rules->qos, &rules->qos_count, diag)) ||
        !(rules->associations = read_records(site, SITE_ENTITIES, sizeof *rules->associations,
                                             &rules->association_count, diag)) ||
        !(rules->nodes =
              read_records(site, SITE_CLUSTER, sizeof *rules->nodes, &rules->node_count, diag)))
        return false;
    return !site->arena.failed || fail_memory(diag);
}

bool site_finish(struct site *site, struct diag *diag)
{
    if (!site_read_rules(site, diag))
        return false;
    site_derive_limits(site);
    if (site->tables[SITE_QUEUES].count &&
        !site_source(site, SITE_QUEUES, &site->rules.queues, diag))
        return false;
    return !site->arena.failed || fail_memory(diag);
}
